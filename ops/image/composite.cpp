#include <tessera/ops/colour.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/image/picture.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// Porter and Duff's "over". Its inputs are the top and the bottom.
struct Composite {
  static constexpr std::string_view name = "composite";
  int axis_from_end;  ///< Negative, since the inputs may differ in rank.
  bool premultiplied;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    const Shape& top = inputs[0].shape();
    const Shape& bottom = inputs[1].shape();
    const std::int64_t channels = bottom.rank() + axis_from_end >= 0 ? bottom[axis_from_end] : 0;
    require(top[axis_from_end] == 4 && (channels == 3 || channels == 4),
            "{}: along axis {}, the top {} must have 4 channels, and the bottom {} 3 or 4", name,
            axis_from_end, top, bottom);
    return {broadcast_shapes(name, with_size(top, top.rank() + axis_from_end, channels), bottom),
            DType::Float32};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [axis = op.shape().rank() + axis_from_end, premultiplied = premultiplied,
                      whites = std::array{full_scale(op[0].dtype()), full_scale(op[1].dtype())}](
                         Invocation& in, const Index& at) {
      const auto read = [&](int input, const Coord& channel) {
        return read_float(in, input, broadcast_index(with_coord(at, axis, channel), in.input_shape(input))) /
               whites.at(input);
      };
      // What a transparent pixel hides does not show, not even NaN.
      const auto weighted = [](const Value& colour, const Value& weight) {
        return select(weight <= 0.0F && !is_nan(weight), 0.0F, colour * weight);
      };
      const Value cover = clamp(read(0, 3), 0.0F, 1.0F);
      if (premultiplied) return read(0, at[axis]) + weighted(read(1, at[axis]), 1.0F - cover);
      const Value shown =
          in.output_shape()[axis] == 4 ? (1.0F - cover) * clamp(read(1, 3), 0.0F, 1.0F) : 1.0F - cover;
      const Value sum = weighted(read(0, at[axis]), cover) + weighted(read(1, at[axis]), shown);
      if (in.output_shape()[axis] == 3) return sum;
      const Value alpha = cover + shown;
      return select(at[axis] < 3, select(alpha > 0.0F, sum / alpha, sum), alpha);
    };
    return glsl::map_kernel(name, {.cost = 8, .reads = 2}, map);
  }

  [[nodiscard]] Placement place(const Signature& op, int input) const {
    return across(op, input, AxisSet().set(op.shape().rank() + axis_from_end));
  }
};

}  // namespace

Tensor composite(const Tensor& top, const Tensor& bottom, const CompositeOptions& options) {
  require_real(Composite::name, top);
  require_real(Composite::name, bottom);
  const int axis = normalize_axis(Composite::name, options.channel_axis, top.shape());
  return graph::make(Composite{axis - top.rank(), options.premultiplied}, {top, bottom});
}

Tensor with_alpha(const Tensor& picture, const Tensor& mask) {
  constexpr std::string_view op = "with_alpha";
  require_real(op, picture);
  require_real(op, mask);
  const std::int64_t channels = picture.rank() >= 3 ? picture.shape()[-1] : 0;
  require(channels == 1 || channels == 3 || channels == 4,
          "{}: the picture is {}, but must be [..., H, W, C] with 1, 3 or 4 channels", op, picture.shape());
  const int axis = picture.rank() - 1;
  const Shape plane = with_size(picture.shape(), axis, 1);
  const Tensor cover = mask.rank() == 2 ? unsqueeze(mask, {2}) : mask;
  bool fits = cover.rank() <= plane.rank();
  for (int i = -1; fits && i >= -cover.rank(); --i)
    fits = cover.shape()[i] == 1 || cover.shape()[i] == plane[i];
  require(fits, "{}: the mask {} is not one channel of the size of the picture {}", op, mask.shape(),
          picture.shape());

  const auto unit = [](const Tensor& x) { return cast(x, DType::Float32) / full_scale(x.dtype()); };
  const Tensor x = unit(picture);
  const Tensor alpha = channels == 4 ? unit(cover) * slice(x, axis, {.start = 3}) : unit(cover);
  return concat(
      {broadcast_to(slice(x, axis, {.stop = 3}), with_size(plane, axis, 3)), broadcast_to(alpha, plane)},
      axis);
}

OpEntries ops::composite_entries() {
  using enum Parameter::Kind;
  return {
      {"composite",
       "Lays x, which has alpha, over another picture",
       {required(File, "bottom"), named(Integer, "channel_axis"), flag("premultiplied")},
       [](First x, Rest a) -> OpResults {
         return composite(x, a.tensor("bottom"), {a.integer("channel_axis", -1), a.has("premultiplied")});
       }},
      {"with_alpha",
       "Cuts a picture out: RGBA, with a mask as its alpha",
       {required(File, "mask")},
       [](First x, Rest a) -> OpResults { return with_alpha(x, a.tensor("mask")); }},
  };
}

}  // namespace tessera
