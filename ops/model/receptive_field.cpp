// Follows the rows and the columns of a picture through a model, to learn whether it can run in patches.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include <tessera/unstable/model.hpp>
#include <tessera/unstable/placement.hpp>

#include "ops/model/evaluation.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::models::detail {
namespace {

using unstable::Placement;

/// Of a value that depends on the picture.
struct Reach {
  Placement placement;
  /// Names the first node on the way that cannot run in patches, and says why.
  std::string obstacle;
  /// Operands on the way that follow from shapes, each with the node that reads it.
  std::map<ValueId, const Node*> shape_operands;
};
using Reaches = std::vector<std::optional<Reach>>;

Evaluation applied_to(NetworkState& network, const Tensor& picture) {
  check_inputs(network, {picture});
  Evaluation evaluation(network, Evaluation::Mode::Refuse);
  evaluation.run({Datum(picture)});
  return evaluation;
}

/// By value, with only their placements.
Reaches placements_of(const Tensor& picture, const std::vector<Binding>& bindings) {
  std::vector<Tensor> tensors;
  for (const Binding& binding : bindings) {
    if (binding.tensor) tensors.push_back(binding.tensor);
  }
  std::vector<std::optional<Placement>> placements = unstable::trace(picture, tensors);
  auto next = placements.begin();
  Reaches reaches(bindings.size());
  for (std::size_t id = 0; id < bindings.size(); ++id) {
    if (!bindings[id].tensor) continue;
    if (std::optional<Placement>& placement = *next++) reaches[id] = {std::move(*placement)};
  }
  return reaches;
}

/// The ops that a node becomes cannot tell whether their size was given or computed.
bool has_fixed_size(const Call& call) {
  if (call.node().type == "ConvTranspose") return call.has("output_shape");
  return call.node().type == "Resize" && call.has(3) && call.binding(3).constant &&
         call[3].shape().elements() > 0;
}

/// Adds what its inputs bring to the reach of a node's result, and any obstacle of the node's own.
void follow(const Call& call, const Reaches& reaches, const std::array<int, 2>& sides, Reach& result) {
  const Node& node = call.node();
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (!call.has(i) || node.op->use(i) != Use::Data) continue;
    if (const std::optional<Reach>& input = reaches[node.inputs[i]]) {
      if (result.obstacle.empty()) result.obstacle = input->obstacle;
      result.shape_operands.insert(input->shape_operands.begin(), input->shape_operands.end());
    } else if (!call.binding(i).constant) {
      result.shape_operands[node.inputs[i]] = &node;
    }
  }
  for (const int side : sides) {
    const std::optional<int> axis = result.placement.axis_from(side);
    std::string_view reason = axis ? result.placement.axes[*axis].obstacle : Placement::reads_all;
    if (!node.bodies.empty()) reason = "has a subgraph";
    if (has_fixed_size(call)) reason = "has a fixed size";
    if (result.obstacle.empty() && !reason.empty())
      result.obstacle = fmt::format("{} {}", node.label(), reason);
  }
}

/// A node with an operand that has other values for an input of the shape `other`, if there is one.
const Node* reader_of_size(NetworkState& network, const std::vector<Binding>& bindings, const Reach& reach,
                           const Shape& other) {
  if (reach.shape_operands.empty()) return nullptr;
  const Bindings others =
      applied_to(network, network.engine.input(other, network.graph().inputs[0].dtype)).bindings();
  for (const auto& [id, node] : reach.shape_operands) {
    if (!bindings[id].host || !others[id].host || bindings[id].host->bytes != others[id].host->bytes)
      return node;
  }
  return nullptr;
}

unstable::AxisReach summary_of(const Placement& placement, int output_axis) {
  const Placement::Axis& axis = placement.axes[output_axis];
  const std::int64_t results = std::llround(static_cast<double>(axis.alignment) / axis.scale);
  const std::int64_t common = std::gcd(results, axis.alignment);
  return {.output_axis = output_axis,
          .upscale = results / common,
          .downscale = axis.alignment / common,
          .alignment = axis.alignment,
          .radius = axis.radius()};
}

unstable::ReceptiveField field_of(NetworkState& network, const Shape& input, int row_axis, int column_axis,
                                  int output) {
  const Graph& graph = network.graph();
  require(output >= 0 && output < std::ssize(graph.outputs), "receptive_field: the model has no output {}",
          output);
  if (graph.inputs.size() != 1) return {.obstacle = "the model does not have exactly one input"};
  if (graph.draws_random_numbers) return {.obstacle = "the model draws random numbers"};
  const Tensor picture = network.engine.input(input, graph.inputs[0].dtype);
  Evaluation evaluation = applied_to(network, picture);
  const Bindings& bindings = evaluation.bindings();
  const std::array sides{checked_axis(row_axis, input.rank()), checked_axis(column_axis, input.rank())};

  Reaches reaches = placements_of(picture, bindings);
  for (const Node& node : graph.nodes) {
    if (evaluation.is_constant(node)) continue;
    const Call call(evaluation, node, evaluation.inputs_of(node));
    for (const ValueId id : node.outputs) {
      if (id == no_value) continue;
      if (std::optional<Reach>& reach = reaches[id]) follow(call, reaches, sides, *reach);
    }
  }

  const std::string& name = graph.outputs[output].name;
  const std::optional<Reach>& reach = reaches[graph.output_values[output]];
  if (!reach) return {.obstacle = fmt::format("the output '{}' does not depend on the pixels", name)};
  if (!reach->obstacle.empty()) return {.obstacle = reach->obstacle};
  const Placement& placement = reach->placement;
  unstable::ReceptiveField field{.rows = summary_of(placement, placement.axis_from(sides[0]).value_or(0)),
                                 .columns = summary_of(placement, placement.axis_from(sides[1]).value_or(0))};
  if (placement.axes[field.rows.output_axis].surplus() != 0 ||
      placement.axes[field.columns.output_axis].surplus() != 0) {
    // Automatic padding is for the size at hand, and may make up for the border at an aligned one.
    Shape aligned = input;
    aligned[row_axis] = round_up(input[row_axis], field.rows.alignment);
    aligned[column_axis] = round_up(input[column_axis], field.columns.alignment);
    field.obstacle = aligned != input ? field_of(network, aligned, row_axis, column_axis, output).obstacle
                                      : fmt::format("the output '{}' loses or gains a border", name);
  } else {
    Shape larger = input;
    larger[row_axis] += field.rows.alignment;
    larger[column_axis] += 2 * field.columns.alignment;
    if (const Node* node = reader_of_size(network, bindings, *reach, larger))
      return {.obstacle = node->label() + " computes with the size of the image"};
  }
  return field;
}

}  // namespace
}  // namespace tessera::models::detail

namespace tessera::unstable {

ReceptiveField receptive_field(const models::Network& network, const Shape& input, int row_axis,
                               int column_axis, int output) try {
  return models::detail::field_of(models::detail::Access::state(network), input, row_axis, column_axis,
                                  output);
} catch (const models::detail::NeedsWait& reason) {
  return {.obstacle = reason.what()};
}

}  // namespace tessera::unstable
