#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "engine/graph/node.hpp"

namespace tessera::unstable {
namespace {

using detail::Access;
using detail::Node;
using detail::NodePtr;

using Placements = std::unordered_map<const Node*, Placement>;

void obstruct(Placement::Axis& axis, std::string_view obstacle) {
  if (axis.obstacle.empty()) axis.obstacle = obstacle;
}

bool is_near(double a, double b) { return std::abs(a - b) <= 1e-6 * std::max(1.0, std::abs(a)); }

/// For a result that the input reaches in two ways.
void join_ways(Placement::Axis& axis, Placement::Axis other) {
  if (axis.from == Placement::nowhere) std::swap(axis, other);
  const bool lines_up = axis.from == other.from && is_near(axis.scale, other.scale);
  axis.exact &= other.exact && lines_up && is_near(axis.offset, other.offset);
  axis.resampled |= other.resampled;
  obstruct(axis, other.obstacle);
  if (!axis.obstacle.empty()) return;
  if (!lines_up || axis.surplus() != other.surplus())
    obstruct(axis, "combines parts of the image that do not line up");
  axis.before = std::max(axis.before, other.before);
  axis.after = std::max(axis.after, other.after);
  axis.alignment = std::min(std::lcm(axis.alignment, other.alignment), max_elements);
}

std::optional<Placement> placement_after(const Node& node, const Placements& known) {
  const detail::Operation& operation = *node.operation;
  // The results of a loop differ in shape.
  const graph::Types result{operation.results[node.result]};
  const graph::Signature signature{operation.inputs, result};
  std::optional<Placement> joined;
  std::vector<int> others;
  for (int input = 0; input < std::ssize(operation.inputs); ++input) {
    const auto earlier = known.find(Access::node(signature[input]).get());
    if (earlier == known.end()) {
      others.push_back(input);
      continue;
    }
    const std::optional<Placement> own = operation.op->place(signature, input);
    const Placement way =
        earlier->second.then(own ? *own : guessed(signature[input].shape(), signature.shape()));
    for (std::size_t axis = 0; joined && axis < way.axes.size(); ++axis)
      join_ways(joined->axes[axis], way.axes[axis]);
    if (!joined) joined = way;
  }
  if (!joined) return joined;
  for (const int input : others) {
    const Placement own = operation.op->place(signature, input).value_or(Placement{});
    for (std::size_t axis = 0; axis < own.axes.size(); ++axis) {
      const Placement::Axis& along = own.axes[axis];
      if (along.from != Placement::nowhere && along.obstacle.empty() &&
          signature[input].shape()[along.from] > 1)
        obstruct(joined->axes[axis], "uses a tensor that differs from place to place");
    }
  }
  return joined;
}

}  // namespace

std::vector<std::optional<Placement>> trace(const Tensor& input, const std::vector<Tensor>& results) {
  Placements known;
  for (const NodePtr& part : real_nodes(Access::node(input)))
    known[part.get()] = unmoved(part->shape, part->shape);
  std::vector<NodePtr> roots;
  roots.reserve(results.size());
  for (const Tensor& result : results) roots.push_back(real_nodes(Access::node(result)).front());
  for (const Node* node :
       pending_order(roots, [&](const Node& behind) { return !known.contains(&behind); })) {
    if (auto placement = placement_after(*node, known)) known[node] = std::move(*placement);
  }
  std::vector<std::optional<Placement>> placements;
  placements.reserve(roots.size());
  for (const NodePtr& root : roots)
    placements.push_back(known.contains(root.get()) ? std::optional(known.at(root.get())) : std::nullopt);
  return placements;
}

}  // namespace tessera::unstable
