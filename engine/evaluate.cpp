#include "engine/evaluate.hpp"

#include <numeric>
#include <unordered_map>

#include "engine/one_off_run.hpp"
#include "glsl/host.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

[[noreturn]] void refuse_placeholder(const Node& placeholder) {
  fail(ErrorCode::InvalidArgument,
       "this depends on {}, which only has a value while a plan runs; compile and run one",
       placeholder.name.empty() ? "a plan's input or state" : fmt::format("'{}'", placeholder.name));
}

std::vector<Storage> run_once(Core& core, Gpu& gpu, const Request& request, const Frame& frame) {
  Steps steps = plan_steps(core, request);
  for (const Buffer& buffer : steps.buffers) {
    if (buffer.origin == Buffer::Origin::Given) refuse_placeholder(*buffer.node);
  }
  for (Step& step : steps.steps) {
    for (const Binding& binding : step.bindings) {
      if (binding.placeholder && frame.arguments.empty()) refuse_placeholder(*binding.placeholder);
    }
    if (step.drawing && frame.targets[*step.drawing].image_format == 0) step.wants_compute = false;
  }
  std::vector<int> all(steps.steps.size());
  std::iota(all.begin(), all.end(), 0);
  OneOffRun run(gpu, steps, std::move(all), steps.results);
  for (Step& step : steps.steps) request_programs(gpu, step);
  run.complete(gpu, frame);
  std::vector<Storage> results;
  results.reserve(steps.results.size());
  for (const int result : steps.results) results.push_back(run.storage(result));
  return results;
}

}  // namespace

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
  return evaluate(core, {{node, Wanted::Form::Words}}).front();
}

void draw(const DrawRequest& drawing, const Target& target) {
  Core& core = *Access::node(drawing.rgba)->core;
  core.call([&](Gpu& gpu) {
    const Frame frame{.targets = {check_target(gpu, target, drawing.rgba.shape(), drawing.format, {})}};
    run_once(core, gpu, {.drawings = {drawing}}, frame);
  });
}

NodePtr snapshot(Core& core, const NodePtr& image_input, const TextureView& texture) {
  NodePtr copy = make_copy_node(image_input);
  core.call([&](Gpu& gpu) {
    const auto [name, words] = check_source(gpu, texture, image_input->shape, texture.format);
    run_once(core, gpu, {.wanted = {{copy}}},
             {.arguments = {{image_input.get(), name, {words.begin(), words.end()}}}});
  });
  return copy;
}

NodePtr evaluate_on_host(const NodePtr& node) {
  if (node->host) return node;
  if (!node->parts.empty())
    return make_complex_node(evaluate_on_host(node->parts[0]), evaluate_on_host(node->parts[1]));
  std::unordered_map<const Node*, Array> computed;
  const auto values_of = [&](const Node& needed) -> const Array* {
    if (needed.host) return needed.host.get();
    if (const auto found = computed.find(&needed); found != computed.end()) return &found->second;
    fail(ErrorCode::Unsupported, "the values of {} are only known on the GPU",
         needed.name.empty() ? fmt::format("a {} {} tensor", needed.dtype, needed.shape)
                             : fmt::format("'{}'", needed.name));
  };
  const std::vector<Node*> order = pending_order({node}, [](const Node&) { return true; });
  // Refused before any work, since that may be much.
  for (const Node* pending : order) {
    for (const NodePtr& input : pending->operation->inputs) {
      if (!input->operation) values_of(*input);
    }
  }
  for (const Node* pending : order) {
    const Operation& operation = *pending->operation;
    std::vector<const Array*> inputs;
    inputs.reserve(operation.inputs.size());
    for (const NodePtr& input : operation.inputs) inputs.push_back(values_of(*input));
    std::vector<DType> dtypes;
    std::size_t which = 0;
    for (const Operation::Output& output : operation.outputs) {
      if (output.node.lock().get() == pending) which = dtypes.size();
      dtypes.push_back(output.dtype);
    }
    if (dtypes.empty()) dtypes.push_back(pending->dtype);
    computed[pending] = std::move(glsl::run_on_host(operation.kernel, inputs, pending->shape, dtypes)[which]);
  }
  return make_host_node(node->core, *values_of(*node));
}

}  // namespace tessera::detail
