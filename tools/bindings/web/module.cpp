// What src/native.ts declares. Each engine has an instance of the module to itself. A failure is returned,
// since an exception that crossed into JavaScript would leave the stack and the heap untidy.

#include <emscripten/bind.h>
#include <malloc.h>

#include <tessera/ops/kernel.hpp>

#include "tools/bindings/web/values.hpp"

namespace tessera::web {
namespace {

val failure(ErrorCode code, const char* message) {
  return val::module_property("failure")(static_cast<int>(code), text_of(message));
}

template <class Function, class Result, class... Values>
void bind(const char* name, Result (Function::* /*call*/)(Values...) const) {
  const auto guarded = [](Values... values) {
    try {
      if constexpr (std::is_void_v<Result>) {
        Function()(values...);
        return val::undefined();
      } else {
        return val(Function()(values...));
      }
    } catch (const Error& error) {
      return failure(error.code(), error.what());
    } catch (const std::bad_alloc&) {
      return failure(ErrorCode::OutOfMemory, "the module has run out of memory");
    } catch (const std::exception& error) {
      return failure(ErrorCode::Driver, error.what());
    }
  };
  emscripten::function(name, +guarded);
}

/// Exports a lambda that captures nothing.
template <class Function>
void bind(const char* name, Function /*function*/) {
  bind(name, &Function::operator());
}

void bind_engine() {
  bind("attach", [](const val& load, const val& options) {
    EngineOptions chosen{.precision = precision_from(options["precision"]),
                         .arithmetic = precision_from(options["arithmetic"])};
    if (const val given = options["hostThreshold"]; !is_absent(given))
      chosen.host_threshold = integer_from(given);
    if (const val given = options["memoryBudget"]; !is_absent(given))
      chosen.memory_budget_bytes = integer_from<std::size_t>(given);
    const auto load_gl = [&](const char* name) {
      return reinterpret_cast<HostContext::Function>(load(text_of(name)).as<std::uintptr_t>());
    };
    return Engine::attach({load_gl}, chosen);
  });
  bind("renderer", [](const Engine& engine) { return engine.device().renderer; });
  bind("statistics", [](const Engine& engine) {
    const Statistics counts = engine.statistics();
    return object_of({{"passes", number_of(counts.passes)},
                      {"programs", number_of(counts.programs_compiled)},
                      {"textureBytes", number_of(counts.used_texture_bytes + counts.idle_texture_bytes)},
                      {"heapBytes", number_of(mallinfo().uordblks)}});
  });
  bind("close", [](const Engine& engine) { engine.close(); });
  bind("glFormat", [](const val& name) { return format_from(name).gl; });
  bind("tensor", [](const Engine& engine, const val& bytes, const val& shape, const val& dtype) {
    return engine.tensor(Array{shape_from(shape), dtype_from(dtype), bytes_from(bytes)});
  });
  bind("snapshot", [](const Engine& engine, const val& view) { return engine.snapshot(texture_from(view)); });
  bind("input", [](const Engine& engine, const val& shape, const val& dtype, const val& name) {
    return engine.input(shape_from(shape), dtype_from(dtype), text_from(name));
  });
  bind("imageInput",
       [](const Engine& engine, const val& width, const val& height, const val& format, const val& name) {
         return engine.image_input({integer_from<int>(width), integer_from<int>(height),
                                    format_from(format).format, text_from(name)});
       });
  bind("scalarInput",
       [](const Engine& engine, const val& name) { return engine.scalar_input(text_from(name)); });
  bind("vectorInput", [](const Engine& engine, const val& size, const val& name) {
    return engine.vector_input(integer_from<int>(size), text_from(name));
  });
  bind("state", [](const Engine& engine, const Tensor& initial) { return engine.state(initial); });
}

void bind_tensors() {
  bind("shape", [](const Tensor& x) { return list_of(x.shape(), number_of); });
  bind("dtype", [](const Tensor& x) { return text_of(to_string(x.dtype())); });
  bind("evaluate", [](const Tensor& x) { x.eval(); });
  bind("draw", [](const Tensor& x, const val& target, const val& options) {
    draw(x, target_from(target), draw_options_from(options));
  });
  bind("startRead", [](const Tensor& x) { return x.read_async(); });
  bind("finishRead", [](const Readback& reading) {
    const Array values = reading.get();
    return view_of(values.bytes).call<val>("slice");
  });
  bind("ops", [] {
    val ops = val::array();
    for (const unstable::OpFamily& family : unstable::op_families())
      ops = ops.call<val>("concat", list_of(family.ops, describe_op));
    return ops;
  });
  bind("op", [](const std::string& name, const Tensor& x, const val& arguments) {
    bindings::OpCall call(*unstable::find_op(name));
    for (const val& pair : vector_from(arguments, [](const val& each) { return each; })) {
      const unstable::Parameter& parameter = call.parameter(text_from(pair[0]));
      for (const auto& item : vector_from(pair[1], item_from)) call.add(parameter, item);
    }
    return list_of(call(x).tensors);
  });
  bind("kernel", [](const val& text) { return CustomKernel::parse(text_from(text)); });
  bind("applyKernel", [](const CustomKernel& kernel, const Engine& engine, const val& inputs,
                         const val& uniforms, const val& shape) {
    KernelCall call{vector_from(uniforms, argument_from)};
    if (!is_absent(shape)) call.shape = shape_from(shape);
    const std::vector<Tensor> given = vector_from(inputs, tensor_from);
    return list_of(given.empty() ? kernel.generate(engine, call) : kernel(given, call));
  });
}

void bind_plans() {
  bind("compile", [](const Engine& engine, const val& inputs, const val& outputs, const val& updates) {
    const auto output_from = [](const val& output) -> PlanOutput {
      if (is_tensor(output)) return tensor_from(output);
      return drawing(tensor_from(output[0]), draw_options_from(output[1]));
    };
    const auto update_from = [](const val& pair) {
      return StateUpdate{tensor_from(pair[0]), tensor_from(pair[1])};
    };
    return engine.compile(vector_from(inputs, tensor_from), vector_from(outputs, output_from),
                          {.updates = vector_from(updates, update_from), .deferred = true});
  });
  bind("prepare", [](const Plan& plan, int milliseconds) {
    return plan.prepare(std::chrono::milliseconds(milliseconds));
  });
  bind("run", [](const Plan& plan, const val& arguments, const val& targets, const val& steps) {
    return list_of(plan.run(vector_from(arguments, argument_from), vector_from(targets, target_from),
                            integer_from(steps)));
  });
  bind("planState", [](const Plan& plan, const Tensor& state) { return plan.state(state); });
  bind("setState",
       [](const Plan& plan, const Tensor& state, const Tensor& value) { plan.set_state(state, value); });
  bind("reset", [](const Plan& plan) { plan.reset(); });
}

void bind_networks() {
  using models::Network;
  bind("network", [](const Engine& engine, const val& file, const val& any_size) {
    return Network(engine, models::Model::parse(bytes_from(file)), {.any_size = any_size.isTrue()});
  });
  bind("inputs", [](const Network& net) { return list_of(net.model().inputs(), describe_port); });
  bind("outputs", [](const Network& net) { return list_of(net.model().outputs(), describe_port); });
  bind("applyNetwork", [](const Network& net, const val& inputs) {
    return list_of(net.apply(vector_from(inputs, tensor_from)));
  });
  bind("runNetwork", [](const Network& net, const val& inputs) {
    return list_of(net.run(vector_from(inputs, tensor_from)));
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(tessera) {
  emscripten::class_<Engine>("Engine");
  emscripten::class_<Tensor>("Tensor");
  emscripten::class_<Readback>("Readback");
  emscripten::class_<CustomKernel>("Kernel");
  emscripten::class_<Plan>("Plan");
  emscripten::class_<models::Network>("Network");
  bind_engine();
  bind_tensors();
  bind_plans();
  bind_networks();
}

}  // namespace tessera::web
