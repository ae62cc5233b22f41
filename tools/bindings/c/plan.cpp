// Drawings and plans.

#include <tessera/ops/draw.hpp>

#include "tools/bindings/c/handles.hpp"

using namespace tessera;
using namespace tessera::c;

namespace {

DrawOptions style_of(const TesseraDrawing& it) {
  return {.premultiply = it.premultiply != 0,
          .filter = it.smooth != 0 ? Filter::Linear : Filter::Nearest,
          .linear_light = it.linear_light != 0,
          .format = format_from(it.format),
          .blend = it.blend != 0};
}

const Plan& plan_of(const TesseraPlan* handle) { return given(handle, "the plan").value; }

}  // namespace

TesseraStatus tessera_draw(const TesseraDrawing* drawing, const TesseraSurface* target) {
  return status_of([&] {
    const TesseraDrawing& it = struct_of(drawing, "the drawing");
    draw(tensor_of(it.picture), target_from(target), style_of(it));
  });
}

TesseraTensor* tessera_input(TesseraEngine* engine, const char* name, TesseraDType dtype,
                             const int64_t* shape, int rank) {
  return made<TesseraTensor>([&] {
    return engine_of(engine).input(shape_from(shape, rank), dtype_from(dtype), text_or_nothing(name));
  });
}

TesseraTensor* tessera_image_input(TesseraEngine* engine, const char* name, const TesseraSurface* like) {
  return made<TesseraTensor>([&] {
    const TextureView view = texture_from(like);
    const Rect part = view.rect.value_or(Rect{0, 0, view.width, view.height});
    return engine_of(engine).image_input(
        {part.width, part.height, view.format, text_or_nothing(name), view.target});
  });
}

TesseraTensor* tessera_number_input(TesseraEngine* engine, const char* name, int count) {
  return made<TesseraTensor>([&] {
    const Engine& owner = engine_of(engine);
    return count == 1 ? owner.scalar_input(text_or_nothing(name))
                      : owner.vector_input(count, text_or_nothing(name));
  });
}

TesseraTensor* tessera_state(const TesseraTensor* initial) {
  return made<TesseraTensor>([&] { return tensor_of(initial).engine().state(tensor_of(initial)); });
}

TesseraPlan* tessera_plan(TesseraEngine* engine, const TesseraPlanParts* parts) {
  return made<TesseraPlan>([&] {
    const TesseraPlanParts& it = struct_of(parts, "the plan's parts");
    std::vector<Tensor> inputs;
    std::vector<PlanOutput> outputs;
    PlanOptions options{.deferred = it.deferred != 0};
    for (const TesseraTensor* input : list_of(it.inputs, it.input_count)) inputs.push_back(tensor_of(input));
    for (const TesseraTensor* output : list_of(it.outputs, it.output_count))
      outputs.emplace_back(tensor_of(output));
    for (const TesseraDrawing* each : list_of(it.drawings, it.drawing_count))
      outputs.emplace_back(drawing(tensor_of(struct_of(each, "a drawing").picture), style_of(*each)));
    for (std::size_t i = 0; i < it.state_count; ++i) {
      options.updates.push_back({tensor_of(list_of(it.states, it.state_count)[i]),
                                 tensor_of(list_of(it.next_states, it.state_count)[i])});
    }
    return TesseraPlan{engine_of(engine).compile(inputs, outputs, options), it.output_count};
  });
}

void tessera_plan_release(TesseraPlan* plan) { delete plan; }

int tessera_plan_prepare(TesseraPlan* plan, int64_t microseconds) {
  return guarded(-1, [&] { return plan_of(plan).prepare(std::chrono::microseconds(microseconds)) ? 1 : 0; });
}

int tessera_plan_run(TesseraPlan* plan, const TesseraValue* values, size_t count,
                     const TesseraSurface* const* targets, size_t target_count, TesseraTensor** results,
                     size_t room) {
  return guarded(-1, [&] {
    // Before the run, which moves the states on.
    require_room(given(plan, "the plan").output_count, results, room);
    std::vector<Target> views;
    for (const TesseraSurface* target : list_of(targets, target_count))
      views.push_back(target != nullptr ? target_from(target) : no_target);
    return hand_out(plan->value.run(arguments_from(list_of(values, count)), views), results, room);
  });
}

TesseraTensor* tessera_plan_state(const TesseraPlan* plan, const TesseraTensor* state) {
  return made<TesseraTensor>([&] { return plan_of(plan).state(tensor_of(state)); });
}

TesseraStatus tessera_plan_set_state(TesseraPlan* plan, const TesseraTensor* state,
                                     const TesseraTensor* value) {
  return status_of([&] { plan_of(plan).set_state(tensor_of(state), tensor_of(value)); });
}

TesseraStatus tessera_plan_reset(TesseraPlan* plan) {
  return status_of([&] { plan_of(plan).reset(); });
}
