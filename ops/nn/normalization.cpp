#include <algorithm>
#include <numeric>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>
#include <tessera/ops/reduce.hpp>

#include "engine/plan/profile.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/nn/norm_kernel.hpp"
#include "ops/support/element_loop.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Value;
using namespace ops;

namespace {

/// A map whose result is a statistic, or is about to be summed into one, and so may be too large for float16.
Elementwise wide(std::string_view op, double cost) { return {op, Domain::Reals, cost, true}; }

/// The normalisations work in float32, and round once at the end.
Tensor widened(const Tensor& x) { return cast(x, DType::Float32); }

Tensor inverse_deviation(std::string_view op, const Tensor& variance, float epsilon) {
  return elementwise(wide(op, 5), [](auto& v, auto& e) { return math::rsqrt(v + e); }, variance, epsilon);
}

/// The same for a variance that has just been summed. A device with only half floats can store neither that,
/// which may be too large, nor the result, which a small epsilon may make so. The deviation between them
/// fits.
Tensor inverse_of_summed(std::string_view op, const Tensor& variance, float epsilon,
                         const DeviceProfile& device) {
  if (device.limits.float32_targets) return inverse_deviation(op, variance, epsilon);
  const Tensor deviation = elementwise(wide(op, 4), math::sqrt, variance);
  return elementwise(
      wide(op, 5), [](auto& d, auto& e) { return math::rsqrt(d * d + e); }, deviation, epsilon);
}

Tensor centre_and_scale(std::string_view op, const Tensor& x, const Tensor& centre, const Tensor& factor) {
  return elementwise(
      {op, Domain::Reals, 2}, [](auto& v, auto& c, auto& f) { return (v - c) * f; }, x, centre, factor);
}

/// The variance is summed around the mean, which loses nothing when the mean is large.
Tensor standardize(std::string_view op, const Tensor& x, const AxesOrAll& axes, float epsilon, int quad_axis,
                   const DeviceProfile& device) {
  const NormSettings settings{axis_set(op, axes, x.shape()), epsilon};
  if (Tensor result = normalize_in_one_pass(op, device, x, settings, quad_axis)) return result;
  const Tensor centre = mean(x, axes, {.keep_dims = true});
  const Tensor squares =
      elementwise(wide(op, 2), [](auto& v, auto& c) { return (v - c) * (v - c); }, x, centre);
  return centre_and_scale(op, x, centre,
                          inverse_of_summed(op, mean(squares, axes, {.keep_dims = true}), epsilon, device));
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

/// Every axis but the batch's and this one.
Axes axes_within(int rank, int kept_axis) {
  Axes axes(rank - 1);
  std::iota(axes.begin(), axes.end(), 1);
  std::erase(axes, kept_axis);
  return axes;
}

/// Its inputs are x, then any statistics that it is given, and then the scale and the bias if it has them.
/// All broadcast to x.
struct Normalization {
  std::string_view name;
  /// x in float32, without the scale and the bias.
  Tensor (*normalize)(const Normalization& self, const Lowering& op);
  AxisSet axes;  ///< Those that its statistics are taken over.
  float epsilon = 0;
  int channel_axis = 1;
  std::int64_t groups = 1;
  bool has_scale = false;
  bool has_bias = false;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    for (const Tensor& input : inputs) require_real(name, input);
    return {inputs[0].shape(), float_dtype(inputs[0].dtype())};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    Tensor normalized = normalize(*this, op);
    if (has_scale) normalized *= op.inputs.end()[has_bias ? -2 : -1];
    if (has_bias) normalized += op.inputs.back();
    return cast(normalized, op.dtype());
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const { return across(op, input, axes); }

  [[nodiscard]] Axes axis_list() const {
    Axes list;
    for (int axis = 0; axis < max_rank; ++axis) {
      if (axes[axis]) list.push_back(axis);
    }
    return list;
  }
};

Tensor by_given_statistics(const Normalization& self, const Lowering& op) {
  return centre_and_scale(self.name, widened(op[0]), op[1],
                          inverse_deviation(self.name, widened(op[2]), self.epsilon));
}

Tensor by_own_statistics(const Normalization& self, const Lowering& op) {
  return standardize(self.name, widened(op[0]), self.axis_list(), self.epsilon, self.channel_axis, op.device);
}

Tensor by_groups(const Normalization& self, const Lowering& op) {
  const Tensor& x = op[0];
  const int axis = self.channel_axis;
  Shape shape = x.shape();
  if (x.rank() == max_rank) {
    // Two spatial axes merge, to make room for the axis of groups.
    const int first = axis == 1 ? 2 : 1;
    shape = replace_axes(shape, first, first + 2, {shape[first] * shape[first + 1]});
  }
  const int group_axis = std::min(axis, shape.rank() - 1);
  shape = replace_axes(shape, group_axis, group_axis + 1, {self.groups, x.shape()[axis] / self.groups});
  return reshape(standardize(self.name, reshape(widened(x), shape), axes_within(shape.rank(), group_axis),
                             self.epsilon, group_axis + 1, op.device),
                 x.shape());
}

Tensor by_mean_square(const Normalization& self, const Lowering& op) {
  const Tensor values = widened(op[0]);
  if (Tensor result = normalize_in_one_pass(self.name, op.device, values, {self.axes, self.epsilon, false},
                                            self.channel_axis))
    return result;
  const Tensor power = mean(elementwise(
                                wide(self.name, 1), [](auto& v) { return v * v; }, values),
                            self.axis_list(), {.keep_dims = true});
  return values * inverse_of_summed(self.name, power, self.epsilon, op.device);
}

/// Either of `scale` and `bias` may be no tensor.
Tensor normalized_by(Normalization norm, Tensors inputs, const Tensor& scale, const Tensor& bias) {
  norm.has_scale = static_cast<bool>(scale);
  norm.has_bias = static_cast<bool>(bias);
  if (scale) inputs.push_back(scale);
  if (bias) inputs.push_back(bias);
  return graph::make(norm, std::move(inputs));
}

Tensor channel_norm(const Normalization& norm, const Tensors& inputs, const ChannelNormOptions& options) {
  const auto shaped = [&](std::string_view role, const Tensor& values) {
    return values ? per_channel(norm.name, role, values, inputs[0], norm.channel_axis) : values;
  };
  return normalized_by(norm, inputs, shaped("scale", options.scale), shaped("bias", options.bias));
}

Tensor norm_over_axes(std::string_view op, decltype(Normalization::normalize) normalize, const Tensor& x,
                      const LayerNormOptions& options) {
  require_same_engine(op, {x, options.scale, options.bias});
  for (const auto& [role, values] : {std::pair{"scale", options.scale}, std::pair{"bias", options.bias}}) {
    if (!values) continue;
    require(broadcasts_to(values.shape(), x.shape()), "{}: the {} {} does not broadcast to the input {}", op,
            role, values.shape(), x.shape());
  }
  Normalization norm{op, normalize, axis_set(op, options.axes, x.shape()), options.epsilon};
  norm.channel_axis = norm.axes.any() ? norm.axis_list().back() : x.rank() - 1;
  return normalized_by(norm, {x}, options.scale, options.bias);
}

struct LocalResponseNorm {
  static constexpr std::string_view name = "local_response_norm";
  int axis;
  std::int64_t size;
  LocalResponseOptions options;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    require_real(name, inputs[0]);
    require(size > 0, "{}: the size is {}, but must be positive", name, size);
    if (span_in(inputs[0].shape()) > glsl::max_loop_steps) {
      fail(ErrorCode::LimitExceeded, "{}: a size of {} passes the limit of {} channels", name, size,
           glsl::max_loop_steps);
    }
    return {inputs[0].shape(), float_dtype(inputs[0].dtype())};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const std::int64_t span = span_in(op.shape());
    const auto sum_squares = [axis = axis, before = before_in(op.shape()), span](glsl::Invocation& in,
                                                                                 const glsl::Block& block) {
      return fold_each(
          in, block, {0, span}, [](const Index&) { return 0.0f; },
          [&](const Index& at, const Coord& offset, const Value& total) {
            const Coord channel = at[axis] + offset - before;
            const Value value = in.read(0, with_coord(at, axis, channel));
            return total + select(inside(channel, in.input_shape(0)[axis]), value * value, 0);
          });
    };
    const Tensor values = widened(op[0]);
    const glsl::Traits traits{.reads = static_cast<double>(span), .keeps_float32 = true};
    const Tensor squares =
        graph::apply(glsl::block_kernel(name, traits, sum_squares), {values}, op.shape(), DType::Float32);
    const auto damp = [](auto& v, auto& s, auto& alpha, auto& beta, auto& bias) {
      return v * math::pow(bias + alpha * s, -beta);
    };
    const float alpha = options.alpha / static_cast<float>(size);
    return cast(
        elementwise({name, Domain::Reals, 42}, damp, values, squares, alpha, options.beta, options.bias),
        op.dtype());
  }

  [[nodiscard]] Placement place(const Signature& op, int input) const {
    return across(op, input, AxisSet().set(axis));
  }

  /// The channels of a window that come before its own, and all of them.
  [[nodiscard]] std::int64_t before_in(const Shape& shape) const {
    return std::min((size - 1) / 2, shape[axis]);
  }
  [[nodiscard]] std::int64_t span_in(const Shape& shape) const {
    return before_in(shape) + 1 + std::min(size / 2, shape[axis]);
  }
};

/// These, and then what every norm takes.
std::vector<Parameter> norm_parameters(std::vector<Parameter> own) {
  using enum Parameter::Kind;
  own.insert(own.end(), {named(File, "scale"), named(File, "bias"), named(Real, "epsilon")});
  return own;
}

ChannelNormOptions channel_norm_options(Rest a) {
  return {a.tensor("scale"), a.tensor("bias"), a.real("epsilon", ChannelNormOptions().epsilon),
          a.has("channels_last")};
}

template <auto Function>
OpResults call_layer_norm(First x, Rest a) {
  return Function(x, {a.has("axis") ? a.axes("axis") : Axes{-1}, a.tensor("scale"), a.tensor("bias"),
                      a.real("epsilon", LayerNormOptions().epsilon)});
}

OpResults call_local_response_norm(First x, Rest a) {
  const LocalResponseOptions usual;
  return local_response_norm(x, a.integer("size"),
                             {a.real("alpha", usual.alpha), a.real("beta", usual.beta),
                              a.real("bias", usual.bias), a.has("channels_last")});
}

}  // namespace

Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                  const ChannelNormOptions& options) {
  const std::string_view op = "batch_norm";
  const int axis = channel_axis(op, x, options.channels_last, 2);
  return channel_norm(
      {op, by_given_statistics, {}, options.epsilon, axis},
      {x, per_channel(op, "mean", mean, x, axis), per_channel(op, "variance", variance, x, axis)}, options);
}

Tensor instance_norm(const Tensor& x, const ChannelNormOptions& options) {
  const std::string_view op = "instance_norm";
  const int axis = channel_axis(op, x, options.channels_last, 3);
  const AxisSet pixels = axis_set(op, axes_within(x.rank(), axis), x.shape());
  return channel_norm({op, by_own_statistics, pixels, options.epsilon, axis}, {x}, options);
}

Tensor group_norm(const Tensor& x, std::int64_t groups, const ChannelNormOptions& options) {
  const std::string_view op = "group_norm";
  const int axis = channel_axis(op, x, options.channels_last, 2);
  const std::int64_t channels = x.shape()[axis];
  require(groups > 0 && channels % groups == 0,
          "group_norm: the {} channels of the input {} do not divide into {} groups", channels, x.shape(),
          groups);
  const AxisSet all_but_batch = axis_set(op, all_axes, x.shape()).reset(0);
  return channel_norm({op, by_groups, all_but_batch, options.epsilon, axis, groups}, {x}, options);
}

Tensor layer_norm(const Tensor& x, const LayerNormOptions& options) {
  return norm_over_axes("layer_norm", by_own_statistics, x, options);
}

Tensor rms_norm(const Tensor& x, const LayerNormOptions& options) {
  return norm_over_axes("rms_norm", by_mean_square, x, options);
}

Tensor local_response_norm(const Tensor& x, std::int64_t size, const LocalResponseOptions& options) {
  const int axis = channel_axis(LocalResponseNorm::name, x, options.channels_last, 2);
  return graph::make(LocalResponseNorm{axis, size, options}, {x});
}

OpEntries ops::normalization_entries() {
  using enum Parameter::Kind;
  return {
      {"batch_norm", "Normalises each channel by a given mean and variance",
       norm_parameters({required(File, "mean"), required(File, "variance"), flag("channels_last")}),
       [](First x, Rest a) -> OpResults {
         return batch_norm(x, a.tensor("mean"), a.tensor("variance"), channel_norm_options(a));
       }},
      {"instance_norm", "Normalises each channel of each picture", norm_parameters({flag("channels_last")}),
       [](First x, Rest a) -> OpResults { return instance_norm(x, channel_norm_options(a)); }},
      {"group_norm", "Normalises groups of channels",
       norm_parameters({required(Integer, "groups"), flag("channels_last")}),
       [](First x, Rest a) -> OpResults {
         return group_norm(x, a.integer("groups"), channel_norm_options(a));
       }},
      {"layer_norm", "Normalises over axes, by default the last",
       norm_parameters({optional(Integer, "axis").list()}), call_layer_norm<layer_norm>},
      {"rms_norm", "Divides by the root mean square over axes",
       norm_parameters({optional(Integer, "axis").list()}), call_layer_norm<rms_norm>},
      {"local_response_norm",
       "Damps each channel by the squares of those around it",
       {required(Integer, "size"), named(Real, "alpha"), named(Real, "beta"), named(Real, "bias"),
        flag("channels_last")},
       call_local_response_norm},
  };
}

}  // namespace tessera
