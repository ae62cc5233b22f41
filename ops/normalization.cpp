#include <algorithm>
#include <numeric>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/element_loop.hpp"
#include "ops/elementwise.hpp"
#include "ops/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Value;
using namespace ops;

namespace {

/// A map whose result is a statistic, or is about to be summed into one, and so may be too large for float16.
Elementwise wide(std::string_view op, double cost) { return {op, Domain::Reals, cost, true}; }

/// The normalisations work in float32, and round once at the end.
Tensor widened(std::string_view op, const Tensor& x) {
  require_real(op, x);
  return cast(x, DType::Float32);
}

Tensor inverse_deviation(std::string_view op, const Tensor& variance, float epsilon) {
  return elementwise(wide(op, 5), [](auto& v, auto& e) { return math::rsqrt(v + e); }, variance, epsilon);
}

Tensor centre_and_scale(std::string_view op, const Tensor& x, const Tensor& centre, const Tensor& factor) {
  return elementwise(
      {op, Domain::Reals, 2}, [](auto& v, auto& c, auto& f) { return (v - c) * f; }, x, centre, factor);
}

/// The variance is summed around the mean, which loses nothing when the mean is large.
Tensor standardize(std::string_view op, const Tensor& x, const AxesOrAll& axes, float epsilon) {
  const Tensor centre = mean(x, axes, {.keep_dims = true});
  const Tensor squares =
      elementwise(wide(op, 2), [](auto& v, auto& c) { return (v - c) * (v - c); }, x, centre);
  return centre_and_scale(op, x, centre,
                          inverse_deviation(op, mean(squares, axes, {.keep_dims = true}), epsilon));
}

/// The result for the input `x`. Either of `scale` and `bias` may be no tensor.
Tensor finish(const Tensor& x, Tensor normalized, const Tensor& scale, const Tensor& bias) {
  if (scale) normalized *= scale;
  if (bias) normalized += bias;
  return cast(normalized, float_dtype(x.dtype()));
}

int channel_axis(std::string_view op, const Tensor& x, bool channels_last, int least_rank) {
  require(x.rank() >= least_rank,
          "{}: the input {} has rank {}, but needs a batch axis, a channel axis and {} spatial axes or more",
          op, x.shape(), x.rank(), least_rank - 2);
  return channels_last ? x.rank() - 1 : 1;
}

/// `values`, shaped to broadcast along the channels of `x`.
Tensor per_channel(std::string_view op, std::string_view role, const Tensor& values, const Tensor& x,
                   int axis) {
  require(values.shape() == Shape{x.shape()[axis]}, "{}: the {} is {}, but the input {} has {} channels", op,
          role, values.shape(), x.shape(), x.shape()[axis]);
  require_real(op, values);
  require_same_engine(op, {x, values});
  return reshape(values, with_size(Shape::filled(x.rank() - axis, 1), 0, x.shape()[axis]));
}

Tensor finish_channels(std::string_view op, const Tensor& x, const Tensor& normalized, int axis,
                       const ChannelNormOptions& options) {
  return finish(x, normalized, options.scale ? per_channel(op, "scale", options.scale, x, axis) : Tensor(),
                options.bias ? per_channel(op, "bias", options.bias, x, axis) : Tensor());
}

/// Every axis but the batch's and this one.
Axes axes_within(int rank, int kept_axis) {
  Axes axes(rank - 1);
  std::iota(axes.begin(), axes.end(), 1);
  std::erase(axes, kept_axis);
  return axes;
}

void check_layer(std::string_view op, const Tensor& x, const LayerNormOptions& options) {
  axis_set(op, options.axes, x.shape());
  require_same_engine(op, {x, options.scale, options.bias});
  for (const auto& [role, values] : {std::pair{"scale", options.scale}, std::pair{"bias", options.bias}}) {
    if (!values) continue;
    require_real(op, values);
    require(broadcasts_to(values.shape(), x.shape()), "{}: the {} {} does not broadcast to the input {}", op,
            role, values.shape(), x.shape());
  }
}

}  // namespace

Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                  const ChannelNormOptions& options) {
  const std::string_view op = "batch_norm";
  const int axis = channel_axis(op, x, options.channels_last, 2);
  const Tensor centre = per_channel(op, "mean", mean, x, axis);
  const Tensor factor =
      inverse_deviation(op, widened(op, per_channel(op, "variance", variance, x, axis)), options.epsilon);
  return finish_channels(op, x, centre_and_scale(op, widened(op, x), centre, factor), axis, options);
}

Tensor instance_norm(const Tensor& x, const ChannelNormOptions& options) {
  const std::string_view op = "instance_norm";
  const int axis = channel_axis(op, x, options.channels_last, 3);
  return finish_channels(op, x, standardize(op, widened(op, x), axes_within(x.rank(), axis), options.epsilon),
                         axis, options);
}

Tensor group_norm(const Tensor& x, std::int64_t groups, const ChannelNormOptions& options) {
  const std::string_view op = "group_norm";
  const int axis = channel_axis(op, x, options.channels_last, 2);
  const std::int64_t channels = x.shape()[axis];
  require(groups > 0 && channels % groups == 0,
          "group_norm: the {} channels of the input {} do not divide into {} groups", channels, x.shape(),
          groups);
  Shape shape = x.shape();
  if (x.rank() == max_rank) {
    // Two spatial axes merge, to make room for the axis of groups.
    const int first = options.channels_last ? 1 : 2;
    shape = replace_axes(shape, first, first + 2, {shape[first] * shape[first + 1]});
  }
  const int group_axis = std::min(axis, shape.rank() - 1);
  shape = replace_axes(shape, group_axis, group_axis + 1, {groups, channels / groups});
  const Tensor grouped =
      standardize(op, reshape(widened(op, x), shape), axes_within(shape.rank(), group_axis), options.epsilon);
  return finish_channels(op, x, reshape(grouped, x.shape()), axis, options);
}

Tensor layer_norm(const Tensor& x, const LayerNormOptions& options) {
  const std::string_view op = "layer_norm";
  check_layer(op, x, options);
  return finish(x, standardize(op, widened(op, x), options.axes, options.epsilon), options.scale,
                options.bias);
}

Tensor rms_norm(const Tensor& x, const LayerNormOptions& options) {
  const std::string_view op = "rms_norm";
  check_layer(op, x, options);
  const Tensor values = widened(op, x);
  const Tensor power = mean(
      elementwise(wide(op, 1), [](auto& v) { return v * v; }, values), options.axes, {.keep_dims = true});
  return finish(x, values * inverse_deviation(op, power, options.epsilon), options.scale, options.bias);
}

Tensor local_response_norm(const Tensor& x, std::int64_t size, const LocalResponseOptions& options) {
  const std::string op = "local_response_norm";
  const int axis = channel_axis(op, x, options.channels_last, 2);
  require(size > 0, "{}: the size is {}, but must be positive", op, size);
  const std::int64_t before = std::min((size - 1) / 2, x.shape()[axis]);
  const std::int64_t span = before + 1 + std::min(size / 2, x.shape()[axis]);
  if (span > glsl::max_loop_steps) {
    fail(ErrorCode::LimitExceeded, "{}: a size of {} passes the limit of {} channels", op, size,
         glsl::max_loop_steps);
  }
  const auto sum_squares = [axis, before, span](glsl::Invocation& in, const glsl::Block& block) {
    return fold_each(
        in, block, {0, span}, [](const Index&) { return 0.0f; },
        [&](const Index& at, const Coord& offset, const Value& total) {
          const Coord channel = at[axis] + offset - before;
          const Value value = in.read(0, with_coord(at, axis, channel));
          return total + select(inside(channel, in.input_shape(0)[axis]), value * value, 0);
        });
  };
  const Tensor values = widened(op, x);
  const auto reads = static_cast<double>(span);
  const Tensor squares =
      graph::apply(glsl::block_kernel(op, {.reads = reads, .keeps_float32 = true}, sum_squares), {values},
                   x.shape(), DType::Float32);
  const auto damp = [](auto& v, auto& s, auto& alpha, auto& beta, auto& bias) {
    return v * math::pow(bias + alpha * s, -beta);
  };
  const float alpha = options.alpha / static_cast<float>(size);
  return finish(
      x, elementwise({op, Domain::Reals, 42}, damp, values, squares, alpha, options.beta, options.bias), {},
      {});
}

}  // namespace tessera
