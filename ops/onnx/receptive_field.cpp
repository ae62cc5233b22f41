// Follows the rows and the columns of a picture through a model, to learn whether it can run in patches.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include <tessera/unstable/onnx.hpp>

#include "ops/onnx/network.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::onnx::detail {
namespace {

/// Where one axis of the input lies in a value. With `step()` input pixels to an element, element j depends
/// on the pixels from `j * step - before` up to `(j + 1) * step + after`.
struct Track {
  int axis = 0;
  std::int64_t upscale = 1;
  std::int64_t downscale = 1;
  double before = 0;
  double after = 0;
  std::int64_t alignment = 1;
  /// An aligned input of n pixels gives `n / step + surplus` elements.
  std::int64_t surplus = 0;

  [[nodiscard]] double step() const { return static_cast<double>(downscale) / static_cast<double>(upscale); }

  void widen(std::int64_t elements_before, std::int64_t elements_after) {
    before += static_cast<double>(elements_before) * step();
    after += static_cast<double>(elements_after) * step();
  }

  void rescale(std::int64_t up, std::int64_t down) {
    const std::int64_t common = std::gcd(upscale * up, downscale * down);
    upscale = upscale * up / common;
    downscale = downscale * down / common;
    alignment = std::lcm(alignment, downscale);
  }

  void slide(std::int64_t extent, std::int64_t stride, Padding padding = {}, bool ceil_mode = false) {
    widen(padding.before, extent - padding.before - stride);
    surplus =
        floor_div(surplus + padding.before + padding.after - extent + (ceil_mode ? stride - 1 : 0), stride) +
        1;
    rescale(1, stride);
  }

  /// The transpose of `slide`.
  void spread(std::int64_t extent, std::int64_t stride, Padding padding = {}) {
    rescale(stride, 1);
    widen(extent - 1 - padding.before, padding.before + stride - 1);
    surplus = (surplus - 1) * stride + extent - padding.before - padding.after;
  }
};

/// Why a node cannot run in patches.
struct Obstacle {
  std::string reason;
};

void need(bool holds, const char* reason = "reads the whole image") {
  if (!holds) throw Obstacle{reason};
}

/// Changes a track by the ratio of two sizes.
void change_size(Track& track, std::int64_t from, std::int64_t to) {
  need(from > 0 && to > 0 && (to % from == 0 || from % to == 0),
       "changes the size by a ratio that is not whole");
  if (to > from) track.spread(to / from, to / from);
  if (to < from) track.slide(from / to, from / to);
}

bool is_elementwise(const Node& node) {
  return node.op == &channel_affine || is_in(elementwise_operators(), node);
}

void through_window(Track& track, const Call& call) {
  need(track.axis >= 2);
  const Window window = window_of(call);
  const auto i = static_cast<std::size_t>(track.axis - 2);
  if (call.node().type == "ConvTranspose") {
    need(!call.has("output_shape"), "has a fixed size");
    track.spread(window.extent(i), window.stride[i], window.padding[i]);
    track.surplus += window.output_padding[i];
    return;
  }
  const std::int64_t surplus = track.surplus;
  track.slide(window.extent(i), window.stride[i], window.padding[i], call.flag("ceil_mode"));
  // This padding is for the size at hand, which need not be aligned.
  if (call.node().attribute<std::string>("auto_pad").starts_with("SAME"))
    track.surplus = -floor_div(-surplus, window.stride[i]);
}

/// The n of a Resize that scales this axis by a constant 1 / n, whatever that leaves over. Otherwise 0.
std::int64_t constant_divisor(const Call& call, int axis) {
  const std::size_t input = call.node().opset < 11 ? 1 : 2;
  if (!call.has(input) || !call.binding(input).constant) return 0;
  const std::vector<float> scales = call.reals("scales", input);
  const Axes axes = checked_axes(call.integers("axes"), call[0].rank());
  const auto i = static_cast<std::size_t>(axes.empty() ? axis : std::ranges::find(axes, axis) - axes.begin());
  if (i >= scales.size()) return 0;
  const float divisor = std::round(1 / scales[i]);
  return divisor >= 1 && 1 / divisor == scales[i] ? std::llround(divisor) : 0;
}

void through_resize(Track& track, const Call& call, const Shape& result) {
  const auto coordinates = call.node().attribute<std::string>("coordinate_transformation_mode");
  need(coordinates != "align_corners" && coordinates != "tf_crop_and_resize",
       "places its samples by the corners of the image");
  need(!call.has(3) || !call.binding(3).constant || call[3].shape().elements() == 0, "has a fixed size");
  const std::int64_t to = result[track.axis];
  const std::int64_t divisor = constant_divisor(call, track.axis);
  const std::int64_t from = divisor > 0 ? to * divisor : call[0].shape()[track.axis];
  std::int64_t support = call.node().attribute<std::string>("mode") == "cubic" ? 2 : 1;
  if (call.flag("antialias") && to > 0) support *= ceil_div(from, to);
  track.widen(support, support);
  change_size(track, from, to);
}

/// The axis may gain or lose a factor at its inner end, as in a pixel shuffle.
void through_reshape(Track& track, const Shape& from, const Shape& to) {
  const std::int64_t outer = elements_between(from, 0, track.axis);
  for (int axis = to.rank() - 1; axis >= 0; --axis) {
    if (elements_between(to, 0, axis) == outer) {
      change_size(track, from[track.axis], to[axis]);
      track.axis = axis;
      return;
    }
  }
  need(false);
}

/// For a node that works along `axes`, and drops them unless it keeps the rank.
void beside_axes(Track& track, const Axes& axes, bool keeps_rank) {
  need(!axes.empty() && std::ranges::find(axes, track.axis) == axes.end());
  if (!keeps_rank)
    track.axis -= static_cast<int>(std::ranges::count_if(axes, [&](int axis) { return axis < track.axis; }));
}

/// From input `input` of a node to its result.
void follow(Track& track, const Call& call, std::size_t input, const Shape& result) {
  const Node& node = call.node();
  const Shape& shape = call[input].shape();
  const int rank = shape.rank();
  const bool keeps_rank = rank == result.rank();
  if (is_elementwise(node) || node.type == "Expand") {
    track.axis += result.rank() - rank;
    return;
  }
  if (node.type == "Concat") return beside_axes(track, {call.axis(1)}, true);

  need(input == 0);
  if (node.is_one_of({"Conv", "ConvTranspose", "AveragePool", "MaxPool"})) {
    through_window(track, call);
  } else if (node.is_one_of({"Resize", "Upsample"})) {
    through_resize(track, call, result);
  } else if (node.is_one_of({"DepthToSpace", "SpaceToDepth"})) {
    change_size(track, shape[track.axis], result[track.axis]);
  } else if (node.is_one_of({"Reshape", "Flatten", "Squeeze", "Unsqueeze"})) {
    through_reshape(track, shape, result);
  } else if (node.type == "Transpose") {
    const Axes order = checked_axes(call.integers("perm"), rank);
    track.axis = order.empty() ? rank - 1 - track.axis
                               : static_cast<int>(std::ranges::find(order, track.axis) - order.begin());
  } else if (node.type == "Pad") {
    const Padding padding = padding_of(call)[track.axis];
    need(node.attribute<std::string>("mode") != "wrap" && padding.before >= 0 && padding.after >= 0,
         "wraps or crops the image");
    track.slide(1, 1, padding);
  } else if (node.type == "Slice") {
    const Axes axes = checked_axes(call.integers("axes", 3), rank);
    beside_axes(track,
                axes.empty() ? axis_range(0, static_cast<int>(call.integers("starts", 1).size())) : axes,
                true);
  } else if (node.type.starts_with("Reduce")) {
    beside_axes(track, checked_axes(call.integers("axes", 1), rank), keeps_rank);
  } else if (node.is_one_of({"Split", "ArgMax", "ArgMin"}) ||
             (node.type == "Gather" && call[1].rank() <= 1)) {
    beside_axes(track, {call.axis(0)}, keeps_rank);
  } else if (node.is_one_of({"Softmax", "LogSoftmax", "Hardmax"})) {
    beside_axes(track, node.opset >= 13 ? Axes{call.axis(-1)} : axis_range(call.axis(1), rank), true);
  } else if (node.is_one_of({"LayerNormalization", "RMSNormalization"})) {
    beside_axes(track, axis_range(call.axis(-1), rank), true);
  } else if (node.type == "MatMul" && call[1].rank() == 2) {
    beside_axes(track, {rank - 1}, true);
  } else {
    need(node.type == "LRN" && track.axis != 1);
  }
}

void merge(Track& track, const Track& other) {
  need(track.axis == other.axis && track.upscale == other.upscale && track.downscale == other.downscale &&
           track.surplus == other.surplus,
       "combines parts of the image that do not line up");
  track.before = std::max(track.before, other.before);
  track.after = std::max(track.after, other.after);
  track.alignment = std::lcm(track.alignment, other.alignment);
}

/// Of a value that depends on the picture.
struct Reach {
  std::array<Track, 2> tracks;
  std::string obstacle;
  /// Operands on the way that follow from shapes, each with the node that reads it.
  std::map<ValueId, const Node*> shape_operands;
};
using Reaches = std::vector<std::optional<Reach>>;

/// Throws `Obstacle`.
std::optional<Reach> reach_of_result(const Call& call, const Reaches& reaches, const Shape& result) {
  const Node& node = call.node();
  std::optional<Reach> merged;
  std::vector<Shape> other_operands;
  std::map<ValueId, const Node*> shape_operands;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (!call.has(i) || node.op->use(i) != Use::Data) continue;
    std::optional<Reach> reach = reaches[node.inputs[i]];
    if (!reach) {
      if (is_elementwise(node) && node.op != &channel_affine) other_operands.push_back(call[i].shape());
      if (!call.binding(i).constant) shape_operands[node.inputs[i]] = &node;
      continue;
    }
    if (!reach->obstacle.empty()) return reach;
    for (std::size_t t = 0; t < 2; ++t) {
      follow(reach->tracks[t], call, i, result);
      if (merged) merge(reach->tracks[t], merged->tracks[t]);
    }
    need(reach->tracks[0].axis != reach->tracks[1].axis);
    shape_operands.merge(reach->shape_operands);
    merged = reach;
  }
  if (!merged) return merged;
  merged->shape_operands = std::move(shape_operands);

  const char* const positional = "uses a tensor that differs from place to place";
  need(node.type != "Concat" ||
           std::ranges::all_of(node.inputs, [&](ValueId id) { return reaches[id].has_value(); }),
       positional);
  // Before opset 7, operands do not line up at their ends.
  for (const Shape& operand : node.opset < 7 ? std::vector<Shape>{} : other_operands) {
    for (const Track& track : merged->tracks) {
      const int from_end = track.axis - result.rank();
      need(operand.rank() < -from_end || operand[from_end] == 1, positional);
    }
  }
  return merged;
}

/// A node with an operand that has other values for an input of the shape `other`, if there is one.
const Node* reader_of_size(NetworkState& network, const std::vector<Binding>& bindings, const Reach& reach,
                           const Shape& other) {
  if (reach.shape_operands.empty()) return nullptr;
  const std::vector<Binding> others =
      evaluate(network, {network.engine.input(other, network.graph().inputs[0].dtype)});
  for (const auto& [id, node] : reach.shape_operands) {
    if (!bindings[id].host || !others[id].host || bindings[id].host->bytes != others[id].host->bytes)
      return node;
  }
  return nullptr;
}

unstable::AxisReach summary_of(const Track& track) {
  constexpr double rounding_error = 1e-6;
  return {.output_axis = track.axis,
          .upscale = track.upscale,
          .downscale = track.downscale,
          .alignment = track.alignment,
          .radius = static_cast<std::int64_t>(
              std::ceil(std::max({0.0, track.before, track.after}) - rounding_error))};
}

unstable::ReceptiveField trace(NetworkState& network, const Shape& input, int row_axis, int column_axis,
                               int output) {
  const Graph& graph = network.graph();
  require(output >= 0 && output < std::ssize(graph.outputs), "receptive_field: the model has no output {}",
          output);
  if (graph.inputs.size() != 1) return {.obstacle = "the model does not have exactly one input"};
  const std::vector<Binding> bindings =
      evaluate(network, {network.engine.input(input, graph.inputs[0].dtype)});

  Reaches reaches(graph.values.size());
  reaches[graph.input_values[0]] = {.tracks = {Track{checked_axis(row_axis, input.rank())},
                                               Track{checked_axis(column_axis, input.rank())}}};
  for (const Node& node : graph.nodes) {
    if (is_constant(node, bindings)) continue;
    const Call call(network, node, inputs_of(node, bindings));
    for (const ValueId id : node.outputs) {
      if (id == no_value) continue;
      try {
        reaches[id] = reach_of_result(call, reaches, bindings[id].tensor.shape());
      } catch (const Obstacle& obstacle) {
        reaches[id] = {.obstacle = node.label() + " " + obstacle.reason};
      }
    }
  }

  const std::string& name = graph.outputs[output].name;
  const std::optional<Reach>& reach = reaches[graph.output_values[output]];
  if (!reach) return {.obstacle = fmt::format("the output '{}' does not depend on the pixels", name)};
  if (!reach->obstacle.empty()) return {.obstacle = reach->obstacle};
  unstable::ReceptiveField field{.rows = summary_of(reach->tracks[0]),
                                 .columns = summary_of(reach->tracks[1])};
  if (reach->tracks[0].surplus != 0 || reach->tracks[1].surplus != 0) {
    field.obstacle = fmt::format("the output '{}' loses or gains a border", name);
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
}  // namespace tessera::onnx::detail

namespace tessera::unstable {

ReceptiveField receptive_field(const onnx::Network& network, const Shape& input, int row_axis,
                               int column_axis, int output) {
  return onnx::detail::trace(onnx::detail::Access::state(network), input, row_axis, column_axis, output);
}

}  // namespace tessera::unstable
