#include <tessera/ops/kernel.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/unstable/kernel.hpp>

#include "ops/custom/lowering.hpp"
#include "ops/reduce/fold.hpp"
#include "ops/support/arguments.hpp"

namespace tessera {

struct CustomKernel::State : ops::UserKernel {};

namespace {

constexpr std::size_t max_outputs = 4;
/// The most numbers in a tensor that still reaches shaders as uniforms.
constexpr std::size_t numbers_per_tensor = 4;

// ---- Definitions.

bool is_identifier(std::string_view name) {
  const std::string_view allowed = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return !name.empty() && name.find_first_not_of(allowed) == std::string_view::npos &&
         allowed.find(name[0]) > 9 && name.find("__") == std::string_view::npos && !name.starts_with("gl_");
}

void check_numbers(std::string_view op, const KernelUniform& uniform, const std::vector<float>& numbers) {
  require(std::ssize(numbers) == uniform.size, "{}: the uniform '{}' takes {} number(s), but has {}", op,
          uniform.name, uniform.size, numbers.size());
  for (const float number : numbers) {
    require(uniform.dtype != DType::Int32 || (number == std::trunc(number) && std::abs(number) < 0x1p24F),
            "{}: the uniform '{}' takes whole numbers below 16777216, or an int32 tensor, but has {}", op,
            uniform.name, number);
  }
}

void check_definition(const KernelDefinition& definition) {
  const std::string& op = definition.origin;
  require(!definition.name.empty(), "kernel: a kernel needs a name");
  require(!definition.inputs.empty(), "{}: the kernel declares no input, and needs one", op);
  require(!definition.outputs.empty(), "{}: the kernel declares no output, and needs one", op);
  require(definition.max_steps >= 0, "{}: max_steps is {}, but cannot be negative", op, definition.max_steps);
  const auto limit = [&](std::string_view what, std::size_t count, std::size_t most) {
    if (count <= most) return;
    fail(ErrorCode::LimitExceeded, "{}: the kernel declares {} {}, and the limit is {}; split it", op, count,
         what, most);
  };
  limit("inputs", definition.inputs.size(), graph::max_kernel_inputs);
  limit("outputs", definition.outputs.size(), max_outputs);
  // llvmpipe also counts the test that ends each inner loop, which can double the steps.
  limit("steps", definition.max_steps, glsl::max_loop_steps / 2);

  std::set<std::string> taken{"main", "position", "output_size", "void",   "float", "int",
                              "bool", "const",    "in",          "out",    "if",    "else",
                              "for",  "while",    "true",        "return", "false"};
  const auto declare = [&](const std::string& name, DType type) {
    require(is_identifier(name), "{}: '{}' cannot be a name in GLSL", op, name);
    require(taken.insert(name).second, "{}: the name '{}' is taken; choose another", op, name);
    require(type == DType::Float32 || type == DType::Int32 || type == DType::Boolean,
            "{}: '{}' is {}, but must be float32, int32 or bool", op, name, type);
  };
  for (const KernelInput& input : definition.inputs) {
    for (const char* suffix : {"", "_near", "_at", "_size"}) declare(input.name + suffix, input.dtype);
  }
  for (const KernelOutput& output : definition.outputs) declare(output.name, output.dtype);
  for (const KernelUniform& uniform : definition.uniforms) {
    declare(uniform.name, uniform.dtype);
    require(uniform.size >= 1 && uniform.size <= 4, "{}: the uniform '{}' has size {}, but must have 1 to 4",
            op, uniform.name, uniform.size);
    if (!uniform.value.empty()) check_numbers(op, uniform, uniform.value);
  }
}

std::uint64_t hash_of(const KernelDefinition& definition, const ops::KernelSource& source) {
  std::string text = definition.origin + '\n' + definition.source;
  for (const KernelInput& input : definition.inputs) {
    text += fmt::format("\ninput {} {} {} {}", input.dtype, input.name, static_cast<int>(input.edge),
                        input.constant);
  }
  for (const KernelUniform& uniform : definition.uniforms) {
    text += fmt::format("\nuniform {} {} {}", uniform.dtype, uniform.name, uniform.size);
  }
  for (const KernelOutput& output : definition.outputs)
    text += fmt::format("\noutput {} {}", output.dtype, output.name);
  if (source.counts_steps) text += fmt::format("\nmax_steps {}", definition.max_steps);
  return glsl::hash_bytes(std::as_bytes(std::span(text)));
}

// ---- Calls.

Shape output_shape(const ops::UserKernel& kernel, const std::vector<Tensor>& inputs,
                   std::optional<Shape> shape) {
  const std::string& op = kernel.definition.name;
  const bool given = shape.has_value();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!kernel.source.inputs[i].follows_output()) continue;
    const Shape& own = inputs[i].shape();
    if (!given) shape = ops::broadcast_shapes(op, shape.value_or(own), own);
    require(ops::broadcasts_to(own, *shape),
            "{0}: the input '{1}' is {2}, which does not broadcast to {3}; use {1}_at", op,
            kernel.definition.inputs[i].name, own, *shape);
  }
  const Shape result = shape.value_or(inputs.front().shape());
  ops::check_shape(op, result);
  return result;
}

void check_indexing(const ops::UserKernel& kernel, const std::vector<Tensor>& inputs, const Shape& shape) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ops::KernelSource::InputUse& use = kernel.source.inputs[i];
    const std::string& name = kernel.definition.inputs[i].name;
    require(use.most_indices <= inputs[i].rank(),
            "{}:{}: '{}' is read with {} indices, but the input {} has rank {}", kernel.definition.origin,
            use.line, name, use.most_indices, inputs[i].shape(), inputs[i].rank());
    require(use.most_indices == 0 || inputs[i].shape().elements() > 0 || shape.elements() == 0,
            "{}: the input '{}' is {}, which has nothing to read", kernel.definition.name, name,
            inputs[i].shape());
  }
}

/// What the call gives for each uniform, or else its default.
std::vector<Argument::Value> uniform_values(const KernelDefinition& definition,
                                            const std::vector<Argument>& given) {
  std::vector<Argument::Value> values;
  std::string names;
  for (const KernelUniform& uniform : definition.uniforms) {
    values.emplace_back(uniform.value);
    names += (names.empty() ? "" : ", ") + uniform.name;
  }
  for (const Argument& argument : given) {
    const auto found = std::ranges::find(definition.uniforms, argument.name, &KernelUniform::name);
    require(found != definition.uniforms.end(), "{}: there is no uniform '{}'; the kernel has {}",
            definition.name, argument.name, names.empty() ? "none" : names);
    require(std::ranges::count(given, argument.name, &Argument::name) == 1,
            "{}: the uniform '{}' is given twice", definition.name, argument.name);
    const auto* number = std::get_if<float>(&argument.value);
    values[found - definition.uniforms.begin()] =
        number ? std::vector<float>(found->size, *number) : argument.value;
  }
  return values;
}

/// Adds the tensors that hold the uniforms to `operands`. Numbers are packed, as a node has few inputs.
std::vector<ops::UniformSlot> bind_uniforms(const KernelDefinition& definition,
                                            const std::vector<Argument>& given,
                                            std::vector<Tensor>& operands) {
  const std::string& op = definition.name;
  const std::vector<Argument::Value> values = uniform_values(definition, given);
  const auto is_tensor = [](const Argument::Value& value) { return std::holds_alternative<Tensor>(value); };
  const std::size_t first_of_numbers = operands.size() + std::ranges::count_if(values, is_tensor);

  std::vector<ops::UniformSlot> slots;
  std::vector<float> packed;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const KernelUniform& uniform = definition.uniforms[i];
    if (const auto* tensor = std::get_if<Tensor>(&values[i])) {
      ops::require_real(op, *tensor);
      require(tensor->shape().elements() == uniform.size,
              "{}: the uniform '{}' takes {} number(s), but has {}", op, uniform.name, uniform.size,
              tensor->shape());
      for (int position = 0; position < uniform.size; ++position) {
        slots.push_back({static_cast<int>(operands.size()), position});
      }
      operands.push_back(*tensor);
      continue;
    }
    const auto* numbers = std::get_if<std::vector<float>>(&values[i]);
    require(numbers != nullptr && !numbers->empty(), "{}: the uniform '{}' needs numbers or a tensor", op,
            uniform.name);
    check_numbers(op, uniform, *numbers);
    for (const float number : *numbers) {
      slots.push_back({static_cast<int>(first_of_numbers + packed.size() / numbers_per_tensor),
                       static_cast<int>(packed.size() % numbers_per_tensor)});
      packed.push_back(number);
    }
  }
  for (std::size_t first = 0; first < packed.size(); first += numbers_per_tensor) {
    const auto numbers =
        std::span(packed).subspan(first, std::min(numbers_per_tensor, packed.size() - first));
    operands.push_back(operands.front().engine().tensor({std::ssize(numbers)}, numbers));
  }
  if (operands.size() > graph::max_kernel_inputs) {
    fail(ErrorCode::LimitExceeded,
         "{}: the inputs and uniforms take {} tensors, at four numbers to one, and the limit is {}; stack "
         "some",
         op, operands.size(), graph::max_kernel_inputs);
  }
  return slots;
}

glsl::Traits traits_of(const ops::UserKernel& kernel, const std::vector<Tensor>& operands,
                       const Shape& shape) {
  const ops::KernelSource& source = kernel.source;
  const double rounds = source.has_loop ? static_cast<double>(kernel.definition.max_steps) : 1;
  double reads = 1;
  for (int input = 0; input < std::ssize(source.inputs); ++input) {
    const ops::KernelSource::InputUse& use = source.inputs[input];
    const auto taps = std::ranges::count(source.taps, input, &ops::KernelSource::Tap::input);
    reads = std::max(reads, (use.value ? 1 : 0) + static_cast<double>(taps) + use.calls * rounds);
  }
  // A vector uniform is read whole, which only matters where it could be taken for an operand of the result's
  // shape.
  const bool ambiguous =
      shape.elements() > 1 &&
      std::ranges::count(operands | std::views::drop(source.inputs.size()), shape, &Tensor::shape) > 0;
  return {.elementwise = source.is_elementwise() && !ambiguous,
          .cost = source.cost * rounds,
          .reads = reads,
          .runs_on_host = false,
          .flops = 2 * source.cost * std::max(1.0, source.steps)};
}

/// An int64 as an `int`. Reads of what is made of it fail if a value does not fit.
Tensor checked_int32(const Tensor& x, const std::string& kernel, const std::string& input) {
  Tensor narrowed = cast(x, DType::Int32);
  const std::string message = fmt::format(
      "the kernel '{}' takes '{}' as an int, but an int64 value does not fit that", kernel, input);
  graph::add_check({narrowed}, any(not_equal(x, narrowed)), {ErrorCode::LimitExceeded, message});
  return narrowed;
}

/// Makes reads of `results` fail if any element of `overran` is true.
void check_steps(const KernelDefinition& definition, const std::vector<Tensor>& results,
                 const Tensor& overran) {
  const std::string op = definition.name + " (max_steps)";
  const Tensor failed = ops::reduce(
      op, overran, {ops::Fold::Greatest, ops::axis_set(op, all_axes, overran.shape())}, DType::Boolean);
  const std::string origin = definition.origin == definition.name ? "" : " in " + definition.origin;
  graph::add_check(
      results, failed,
      {ErrorCode::LimitExceeded,
       fmt::format("the kernel '{}'{} declares max_steps {}, but its loops did not end within that; "
                   "raise it, or split the work",
                   definition.name, origin, definition.max_steps)});
}

}  // namespace

CustomKernel::CustomKernel(KernelDefinition definition) {
  if (definition.origin.empty()) definition.origin = definition.name;
  check_definition(definition);
  const auto state = std::make_shared<State>();
  state->source = ops::read_source(definition);
  state->hash = hash_of(definition, state->source);
  state->definition = std::move(definition);
  state_ = state;
}

const KernelDefinition& CustomKernel::definition() const { return state_->definition; }

std::vector<Tensor> CustomKernel::operator()(const std::vector<Tensor>& inputs,
                                             const KernelCall& call) const {
  const KernelDefinition& declared = state_->definition;
  require(inputs.size() == declared.inputs.size(), "{}: the kernel takes {} input(s), but has {}",
          declared.name, declared.inputs.size(), inputs.size());
  for (const Tensor& input : inputs) ops::require_real(declared.name, input);
  const Shape shape = output_shape(*state_, inputs, call.shape);
  check_indexing(*state_, inputs, shape);
  std::vector<Tensor> operands = inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype() == DType::Int64 && declared.inputs[i].dtype == DType::Int32)
      operands[i] = checked_int32(inputs[i], declared.name, declared.inputs[i].name);
  }
  const std::vector<ops::UniformSlot> slots = bind_uniforms(declared, call.uniforms, operands);
  ops::require_same_engine(declared.name, operands);

  glsl::Kernel kernel{.name = declared.name,
                      .key = glsl::hash_bytes(std::as_bytes(std::span(slots)), state_->hash),
                      .traits = traits_of(*state_, operands, shape)};
  std::vector<int> outputs(declared.outputs.size());
  std::iota(outputs.begin(), outputs.end(), 0);
  if (!state_->source.is_elementwise()) {
    const auto pass = [&](const std::vector<int>& written) {
      glsl::Kernel one = kernel;
      one.key = glsl::hash_bytes(std::as_bytes(std::span(written)), kernel.key);
      one.block = [state = state_, slots, written](glsl::Invocation& in, const glsl::Block& block) {
        return run_user_kernel(in, *state, slots, block.elements, written);
      };
      std::vector<DType> dtypes(written.size());
      std::ranges::transform(written, dtypes.begin(), [&](int output) {
        return output == ops::overrun_output ? DType::Boolean : declared.outputs[output].dtype;
      });
      return graph::apply(std::move(one), operands, shape, dtypes);
    };
    if (!state_->source.counts_steps || shape.elements() == 0) return pass(outputs);
    // Where no target is left for the overruns, a second pass runs the loops again.
    const bool has_room = outputs.size() < max_outputs;
    if (has_room) outputs.push_back(ops::overrun_output);
    std::vector<Tensor> results = pass(outputs);
    const Tensor overran = has_room ? results.back() : pass({ops::overrun_output}).front();
    results.resize(declared.outputs.size());
    check_steps(declared, results, overran);
    return results;
  }

  // Each output is a map of its own, and the driver drops what only the others need.
  std::vector<Tensor> results;
  for (const int output : outputs) {
    glsl::Kernel one = kernel;
    one.key = glsl::hash_bytes(std::as_bytes(std::span(&output, 1)), kernel.key);
    one.map = [state = state_, slots, output](glsl::Invocation& in, const glsl::Index& at) {
      return run_user_kernel(in, *state, slots, {at}, {output}).front();
    };
    results.push_back(graph::apply(std::move(one), operands, shape, declared.outputs[output].dtype));
  }
  return results;
}

bool unstable::is_pointwise(const CustomKernel& kernel) {
  const ops::KernelSource source = ops::read_source(kernel.definition());
  return !source.uses_position && !source.uses_output_size &&
         std::ranges::none_of(source.inputs,
                              [](const auto& use) { return use.size || use.most_indices > 0; });
}

}  // namespace tessera
