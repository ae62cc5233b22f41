#include "engine/run/evaluate.hpp"

#include <numeric>

#include "engine/graph/graph.hpp"
#include "engine/run/one_off_run.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

[[noreturn]] void refuse_placeholder(const Vertex& placeholder) {
  fail(ErrorCode::InvalidArgument,
       "this depends on {}, which only has a value while a plan runs; compile and run one",
       placeholder.name.empty() ? "a plan's input or state" : fmt::format("'{}'", placeholder.name));
}

/// Notes which tensors were computed inside a pass though they may be asked for again.
void mark_fused(const LoweredGraph& lowered, const std::vector<Group>& groups) {
  const std::vector<Vertex>& vertices = lowered.graph.vertices;
  std::vector<bool> is_written(vertices.size());
  for (const Group& group : groups) {
    for (const int output : group.outputs) is_written[output] = true;
  }
  const auto mark = [&](std::size_t id, Node& node) {
    node.was_fused |= vertices[id].kernel && vertices[id].is_shared && !is_written[id];
  };
  for (std::size_t id = 0; id < lowered.nodes.size(); ++id) mark(id, *lowered.nodes[id]);
  for (const auto& [id, node] : lowered.replaced) mark(id, *node);
}

/// `frame` has an argument only if the request has one placeholder.
std::vector<Storage> run_once(Core& core, Gpu& gpu, const Request& request, Frame frame) {
  const LoweredGraph lowered = lower_for(core, request, core.profile());
  for (int id = 0; id < std::ssize(lowered.nodes); ++id) {
    const Vertex& vertex = lowered.graph.vertices[id];
    if (!vertex.placeholder || vertex.is_empty()) continue;
    if (frame.arguments.empty()) refuse_placeholder(vertex);
    frame.arguments.front().vertex = id;
  }
  const std::vector<Group> groups = fuse(lowered.graph, core.profile());
  Steps steps = plan_steps(lowered.graph, groups, core.profile(), core.variants());
  mark_fused(lowered, groups);

  std::vector<int> all(steps.steps.size());
  std::iota(all.begin(), all.end(), 0);
  OneOffRun run(gpu, lowered, steps, std::move(all), steps.results);
  std::vector<StepPrograms> programs;
  programs.reserve(steps.steps.size());
  for (Step& step : steps.steps) {
    if (step.drawing && frame.targets[*step.drawing].image_format == 0) step.wants_compute = false;
    programs.push_back(request_programs(gpu, step));
  }
  run.complete(gpu, programs, frame);
  std::vector<Storage> results;
  results.reserve(steps.results.size());
  for (const int result : steps.results) results.push_back(run.storage(result));
  return results;
}

}  // namespace

LoweredGraph lower_for(const Core& core, const Request& request, const DeviceProfile& device) {
  for (const Wanted& wanted : request.wanted)
    require(wanted.node->owner.get() == &core, "a tensor belongs to another engine");
  for (const DrawRequest& drawing : request.drawings) {
    const Node& picture = *Access::node(drawing.rgba);
    require(picture.owner.get() == &core, "a drawing belongs to another engine");
    require(
        picture.shape.rank() == 3 && picture.shape[2] == 4 && is_float(picture.dtype) && !picture.is_empty(),
        "a drawing is float [H, W, 4], not {} {}; make it with drawing()", picture.dtype, picture.shape);
  }
  return lower(request, shared_nodes(request.roots()), device);
}

std::vector<Storage> evaluate(Core& core, const std::vector<Wanted>& wanted) {
  Request request{.wanted = wanted};
  for (const Wanted& each : wanted) {
    if (each.node->fault) request.wanted.push_back({each.node->fault});
  }
  std::vector<Storage> results;
  core.call([&](Gpu& gpu) { results = run_once(core, gpu, request, {}); });
  results.resize(wanted.size());
  return results;
}

void evaluate_tensors(Core& core, const std::vector<Tensor>& tensors) {
  std::vector<Wanted> wanted;
  for (const Tensor& tensor : tensors) {
    for (const NodePtr& node : real_nodes(Access::node(tensor))) {
      if (!node->is_empty()) wanted.push_back({node});
    }
  }
  evaluate(core, wanted);
}

Storage readable_storage(Core& core, const NodePtr& node, const ReadOptions& options) {
  Storage storage = evaluate(core, {{node}}).front();
  const bool floats_are_unreadable = is_float(node->dtype) && !core.device().limits.float32_targets;
  const Encoding encoding = storage.layout.encoding;
  if (encoding == Encoding::Byte || encoding == Encoding::Int64 ||
      !(options.through_rgba8 || floats_are_unreadable))
    return storage;
  return evaluate(core, {{node, Form::Words}}).front();
}

NodePtr snapshot(Core& core, const NodePtr& image_input, const TextureView& texture) {
  NodePtr copy = make_copy_node(image_input);
  core.call([&](Gpu& gpu) {
    run_once(core, gpu, {.wanted = {{copy}}},
             {.arguments = {{.source = check_source(gpu, texture, *image_input)}}});
  });
  return copy;
}

}  // namespace tessera::detail

namespace tessera {

void graph::draw_now(const Drawing& drawing, const Target& target) {
  const detail::DrawRequest& drawn = detail::Access::request(drawing);
  detail::Core& core = core_of(*detail::Access::node(drawn.rgba));
  core.call([&](detail::Gpu& gpu) {
    detail::run_once(core, gpu, {.drawings = {drawn}},
                     {.targets = {check_target(gpu, target, drawn.rgba.shape(), drawn.style, {})}});
  });
}

}  // namespace tessera
