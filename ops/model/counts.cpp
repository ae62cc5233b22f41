#include "ops/model/counts.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/selection.hpp>

#include "ops/model/evaluation.hpp"
#include "ops/model/narrow_types.hpp"

namespace tessera::models::detail {
namespace {

/// Where a node would grow its result past this, a wait for the count costs less than work on the room.
constexpr std::int64_t max_grown_capacity = 1 << 24;

void need_count_unless(bool holds) {
  if (!holds) throw NeedsWait("it needs the exact length of a result, which only the GPU knows");
}

/// Of rank 1, along the counted axis.
Tensor is_counted(const Binding& value, int axis) {
  const Tensor positions = arange(value.tensor.engine(), 0, value.tensor.shape()[axis]);
  return value.count ? less(positions, *value.count->length) : greater_equal(positions, 0);
}

Bindings apply_to(const Call& call, Bindings inputs) {
  return apply_in_wide_types(Call(call.evaluation(), call.node(), std::move(inputs)));
}

// ---- Shapes with a counted axis.

Binding shape_with_count(const Call& call) {
  const auto& [counted_axis, length] = *call.binding(0).count;
  const Shape shape = call[0].shape();
  const std::int64_t start = call.integer("start", 0);
  const std::int64_t first =
      std::clamp<std::int64_t>(start < 0 ? start + shape.rank() : start, 0, shape.rank());
  const Tensor capacities = apply_in_wide_types(call).front().tensor;
  auto sizes = std::make_shared<std::vector<Size>>();
  for (int axis = static_cast<int>(first); axis < first + capacities.shape()[0]; ++axis)
    sizes->push_back({shape[axis], axis == counted_axis ? length : nullptr});
  const Tensor axes = arange(call.engine(), first, first + std::ssize(*sizes));
  return {.tensor = where(equal(axes, counted_axis), *length, capacities), .sizes = std::move(sizes)};
}

/// The sizes that an operator picks from shapes, found by applying it to their numbers.
void pick_sizes(const Call& call, Binding& result) {
  const Node& node = call.node();
  if (node.type == "Cast" && is_integer(result.tensor.dtype())) result.sizes = call.binding(0).sizes;
  if (!node.is_one_of({"Concat", "Gather", "Reshape", "Slice", "Squeeze", "Unsqueeze"})) return;
  std::vector<Size> all;
  Bindings numbered = call.bindings();
  for (std::size_t i = 0; i < numbered.size(); ++i) {
    Binding& input = numbered[i];
    if (input.tensor && !input.host && !input.sizes) return;
    if (i > 0 && node.type != "Concat") continue;
    Integers numbers(static_cast<std::size_t>(input.tensor.shape().elements()));
    std::iota(numbers.begin(), numbers.end(), std::ssize(all));
    if (input.sizes) {
      all.insert(all.end(), input.sizes->begin(), input.sizes->end());
    } else {
      for (const std::int64_t size : input.host->values<std::int64_t>()) all.push_back({size});
    }
    input = on_host(call.engine(), Array::of<std::int64_t>(input.tensor.shape(), numbers));
  }
  auto picked = std::make_shared<std::vector<Size>>();
  Integers capacities;
  for (const std::int64_t number :
       apply_to(call, numbered).front().tensor.eval_on_host().read<std::int64_t>())
    capacities.push_back(picked->emplace_back(all.at(number)).capacity);
  if (std::ranges::any_of(*picked, [](const Size& size) { return size.length != nullptr; })) {
    result.sizes = std::move(picked);
  } else {
    const Tensor known = call.engine().tensor(result.tensor.shape(), capacities);
    result = on_host(call.engine(), cast(known, result.tensor.dtype()).eval_on_host().read_array());
  }
}

/// Puts capacities into a setting that is such a shape, and tells which of its entries is counted.
std::optional<Count> take_capacities(const Call& call, Bindings& inputs) {
  const Node& node = call.node();
  const std::size_t input = node.type == "ConstantOfShape" ? 0 : 1;
  if (!node.is_one_of({"ConstantOfShape", "Expand", "Range", "Reshape"}) || !call.has(input) ||
      !inputs[input].sizes)
    return std::nullopt;
  if (node.type == "Range") need_count_unless(call.integer(0) == 0 && call.integer(2) == 1);
  std::optional<Count> count;
  Integers capacities;
  for (const auto& [capacity, length] : *inputs[input].sizes) {
    need_count_unless(!length || !count);
    if (length) count = {static_cast<int>(capacities.size()), length};
    capacities.push_back(capacity);
  }
  inputs[input] = on_host(call.engine(), Array::of<std::int64_t>(call[input].shape(), capacities));
  return count;
}

// ---- Where a counted axis goes.

/// Follows one counted input through a node.
class CountFollower {
 public:
  CountFollower(const Call& call, std::size_t input, const Shape& result, std::optional<int> asked_axis)
      : call_(call),
        node_(call.node()),
        input_(input),
        from_(call[input].shape()),
        to_(result),
        axis_(call.binding(input).count->axis),
        length_(call.binding(input).count->length),
        asked_axis_(asked_axis) {}

  /// Nothing if the result has its exact shape.
  std::optional<Count> follow() && {
    if (is_in(elementwise_operators(), node_) || node_.type == "Expand") return broadcast();
    if (node_.type == "Gather") return gather();
    if (node_.type == "GatherND") return gather_nd();
    if (node_.type == "GatherElements" && input_ == 1 && call_.axis(0) == axis_) return along(axis_);
    if (node_.type == "RoiAlign" && input_ > 0 && axis_ == 0) return along(0);
    if (node_.type == "Concat") return concat();
    need_count_unless(input_ == 0);
    if (node_.type == "Transpose") return transpose();
    if (node_.is_one_of({"Reshape", "Flatten"})) return reshape();
    if (node_.type == "Unsqueeze") return unsqueeze();
    if (node_.type == "Squeeze" || node_.type.starts_with("Reduce"))
      return without(call_.integers("axes", 1));
    if (node_.is_one_of({"ArgMax", "ArgMin", "Split"})) return without({call_.axis(0)});
    if (node_.is_one_of({"Softmax", "LogSoftmax", "TopK"})) {
      const bool is_old_softmax = node_.type != "TopK" && node_.opset < 13;
      need_count_unless(!is_old_softmax || axis_ < call_.axis(1));
      return without({call_.axis(is_old_softmax ? 1 : -1)});
    }
    if (node_.type == "Slice") return slice();
    need_count_unless(treats_rows_alone());
    return along(axis_);
  }

 private:
  Count along(int axis) { return {axis, std::move(length_)}; }

  [[nodiscard]] bool treats_rows_alone() const {
    if (node_.type == "MatMul") return call_[1].rank() == 2 && axis_ < from_.rank() - 1;
    if (node_.type == "Gemm") return axis_ == 0 && !call_.flag("transA");
    if (node_.is_one_of({"QuantizeLinear", "DequantizeLinear"})) return call_[1].shape().elements() == 1;
    return axis_ == 0 && node_.outputs.size() == 1 &&
           (node_.is_one_of({"Conv", "ConvTranspose", "InstanceNormalization"}) ||
            node_.type.ends_with("Pool") || node_.op == &channel_affine);
  }

  Count broadcast() {
    const int from_end = axis_ - from_.rank();
    need_count_unless(to_[from_end] == from_[axis_]);
    for (std::size_t i = 0; i < call_.bindings().size(); ++i) {
      if (!call_.has(i) || node_.op->use(i) != Use::Data || call_[i].rank() < -from_end) continue;
      need_count_unless(call_[i].shape()[from_end] == 1 || call_.binding(i).count);
    }
    return along(to_.rank() + from_end);
  }

  std::optional<Count> gather() {
    const int picked = call_.axis(0);
    if (input_ == 1) return along(picked + axis_);
    if (axis_ == picked) return std::nullopt;
    return along(axis_ < picked ? axis_ : axis_ + call_[1].rank() - 1);
  }

  Count gather_nd() {
    need_count_unless(call_.integer("batch_dims", 0) == 0);
    need_count_unless(input_ == 1 ? axis_ < from_.rank() - 1 : axis_ >= call_[1].shape()[-1]);
    return along(input_ == 1 ? axis_ : axis_ + to_.rank() - from_.rank());
  }

  Count concat() {
    need_count_unless(
        std::ranges::all_of(call_.bindings(), [](const Binding& piece) { return piece.count.has_value(); }));
    return along(axis_);
  }

  Count transpose() {
    const Axes order = checked_axes(call_.integers("perm"), from_.rank());
    return along(order.empty() ? from_.rank() - 1 - axis_
                               : static_cast<int>(std::ranges::find(order, axis_) - order.begin()));
  }

  /// The axis may gain or lose factors at its inner end.
  Count reshape() {
    int axis = 0;
    if (node_.type == "Flatten") {
      const std::int64_t first = call_.integer("axis", 1);
      axis = axis_ < (first < 0 ? first + from_.rank() : first) ? 0 : 1;
    } else {
      const Integers asked = call_.integers("shape", 1);
      const bool is_copied = axis_ < std::ssize(asked) && asked[axis_] == 0;
      axis = asked_axis_.value_or(is_copied ? axis_
                                            : static_cast<int>(std::ranges::find(asked, -1) - asked.begin()));
    }
    need_count_unless(axis < to_.rank() && to_.elements() > 0 &&
                      elements_between(to_, 0, axis) == elements_between(from_, 0, axis_));
    if (to_[axis] == from_[axis_]) return along(axis);
    need_count_unless(to_[axis] % from_[axis_] == 0 || from_[axis_] % to_[axis] == 0);
    return count_along(axis, to_[axis] > from_[axis_] ? *length_ * (to_[axis] / from_[axis_])
                                                      : floor_divide(*length_, from_[axis_] / to_[axis]));
  }

  Count unsqueeze() {
    Axes added = checked_axes(call_.integers("axes", 1), to_.rank());
    std::ranges::sort(added);
    int axis = axis_;
    for (const int each : added) axis += each <= axis ? 1 : 0;
    return along(axis);
  }

  /// For an operator that works along other axes, and may drop them.
  Count without(const Integers& listed) {
    const Axes axes = checked_axes(listed, from_.rank());
    need_count_unless(!axes.empty() && std::ranges::count(axes, axis_) == 0);
    const auto earlier = std::ranges::count_if(axes, [&](int axis) { return axis < axis_; });
    return along(to_.rank() == from_.rank() ? axis_ : axis_ - static_cast<int>(earlier));
  }

  Count slice() {
    const Integers starts = call_.integers("starts", 1);
    Axes axes = checked_axes(call_.integers("axes", 3), from_.rank());
    if (axes.empty()) axes = axis_range(0, static_cast<int>(starts.size()));
    const auto i = static_cast<std::size_t>(std::ranges::find(axes, axis_) - axes.begin());
    if (i == axes.size()) return along(axis_);
    const Integers steps = call_.integers("steps", 4);
    need_count_unless(starts[i] == 0 && call_.integers("ends", 2)[i] >= 0 &&
                      (steps.empty() || steps[i] == 1));
    return to_[axis_] == from_[axis_] ? along(axis_) : count_along(axis_, minimum(*length_, to_[axis_]));
  }

  const Call& call_;
  const Node& node_;
  std::size_t input_;
  Shape from_;
  Shape to_;
  int axis_;
  std::shared_ptr<const Tensor> length_;
  std::optional<int> asked_axis_;
};

/// Along a counted axis, the pieces close up.
std::optional<Binding> join_counted(const Call& call) {
  const int axis = call.axis(1);
  const auto is_along = [&](const Binding& piece) { return piece.count && piece.count->axis == axis; };
  if (std::ranges::none_of(call.bindings(), is_along)) return std::nullopt;
  std::vector<Tensor> masks;
  for (const Binding& piece : call.bindings()) {
    need_count_unless(piece.tensor && piece.tensor.rank() > axis && (!piece.count || is_along(piece)));
    masks.push_back(is_counted(piece, axis));
  }
  const auto [values, count] = compress(concat(call.tensors(), axis), concat(masks), {.axis = axis});
  return Binding{
      .tensor = values, .narrow_type = call.binding(0).narrow_type, .count = count_along(axis, count)};
}

/// Where an operator reads along the counted axis of its first input, changes its inputs so that the room
/// past the count cannot matter.
void hide_room(const Call& call, Bindings& inputs) {
  const Node& node = call.node();
  if (!call.has(0) || !inputs[0].count) return;
  const Count count = *inputs[0].count;
  if (node.type == "Gather" && call.axis(0) == count.axis) {
    inputs[1].tensor = where(less(call[1], 0), call[1] + *count.length, call[1]);
    inputs[1].host.reset();
  }
  if (!node.is_one_of({"ReduceSum", "ReduceMax", "ReduceMin"}) || call.flag("noop_with_empty_axes")) return;
  const Axes axes = checked_axes(call.integers("axes", 1), call[0].rank());
  if (!axes.empty() && std::ranges::count(axes, count.axis) == 0) return;
  need_count_unless(node.type == "ReduceSum" || is_float(call[0].dtype()));
  constexpr float infinity = std::numeric_limits<float>::infinity();
  inputs[0].tensor = filled_past_count(inputs[0], node.type == "ReduceSum"   ? Operand(0)
                                                  : node.type == "ReduceMax" ? -infinity
                                                                             : infinity);
  inputs[0].count.reset();
}

}  // namespace

bool has_counts(const Bindings& values) {
  return std::ranges::any_of(values, [](const Binding& value) { return value.count || value.sizes; });
}

Bindings apply_with_counts(const Call& given) try {
  const Node& node = given.node();
  if (node.type == "Shape" && given.binding(0).count) return {shape_with_count(given)};
  if (node.type == "Size" && given.binding(0).count) {
    const Count& count = *given.binding(0).count;
    Shape slice = given[0].shape();
    slice[count.axis] = 1;
    return {{cast(*count.length, DType::Int64) * slice.elements()}};
  }
  if (const auto joined = node.type == "Concat" ? join_counted(given) : std::nullopt) return {*joined};

  Bindings inputs = given.bindings();
  const std::optional<Count> asked = take_capacities(given, inputs);
  hide_room(given, inputs);
  const Call call(given.evaluation(), node, inputs);
  Bindings results = apply_in_wide_types(call);
  for (Binding& result : results) {
    if (asked) {
      const int offset =
          node.type == "Expand" ? result.tensor.rank() - static_cast<int>(call[1].shape().elements()) : 0;
      result.count = {asked->axis + offset, asked->length};
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].count || (node.type == "CastLike" && i == 1)) continue;
      const std::optional<Count> count =
          CountFollower(call, i, result.tensor.shape(), asked ? std::optional(asked->axis) : std::nullopt)
              .follow();
      if (!count) continue;
      need_count_unless(!result.count ||
                        (result.count->axis == count->axis && result.count->length == count->length));
      result.count = count;
      need_count_unless(!call.evaluation().defers() ||
                        result.tensor.shape().elements() <=
                            std::max(max_grown_capacity, call[i].shape().elements()));
    }
  }
  if (!results[0].count &&
      std::ranges::any_of(inputs, [](const Binding& input) { return input.sizes != nullptr; }))
    pick_sizes(call, results[0]);
  return results;
} catch (const Error& error) {
  // What does not suit the capacity may suit the count.
  need_count_unless(error.code() != ErrorCode::InvalidArgument && error.code() != ErrorCode::LimitExceeded);
  throw;
}

Tensor filled_past_count(const Binding& value, const Operand& fill) {
  if (!value.count) return value.tensor;
  const Tensor mask = is_counted(value, value.count->axis);
  const Shape lined_up = with_trailing_axes(mask.shape(), value.tensor.rank() - value.count->axis);
  return cast(where(reshape(mask, lined_up), value.tensor, fill), value.tensor.dtype());
}

Binding without_count(Binding value) {
  need_count_unless(!value.count);
  return value;
}

Count count_along(int axis, Tensor length) { return {axis, std::make_shared<Tensor>(std::move(length))}; }

}  // namespace tessera::models::detail
