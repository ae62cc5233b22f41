#include "tools/pipeline/op_table.hpp"

#include <cmath>

#include <tessera/ops.hpp>

#include "tools/pipeline/command_line.hpp"

// Choices, in the order of their enumerations.
#define DTYPES "float32|float16|int32|int64|uint8|bool|complex64"
#define INTERPOLATIONS "nearest|linear|cubic"
#define SCATTER_MODES "replace|add|multiply|min|max"

namespace tessera::pipeline {

OpResults::OpResults(Tensor tensor) : tensors{std::move(tensor)}, names{""} {}

OpResults::OpResults(std::vector<Tensor> pieces) : tensors(std::move(pieces)) {
  for (std::size_t i = 0; i < tensors.size(); ++i) names.push_back(std::to_string(i));
}

OpResults::OpResults(Selection selection)
    : tensors{std::move(selection.values), std::move(selection.indices)}, names{"values", "indices"} {}

namespace {

using X = const Tensor&;
using A = const OpArguments&;

Axes to_axes(const std::vector<std::int64_t>& numbers) { return {numbers.begin(), numbers.end()}; }
Axes axes(A a) { return to_axes(a.integers()); }
AxesOrAll axes_or_all(A a) { return a.count() == 0 ? AxesOrAll(all_axes) : axes(a); }
Shape sizes(A a) { return Shape(a.integers()); }
Shape sizes_or_same(X x, A a) { return a.count() == 0 ? x.shape() : sizes(a); }
DType dtype(A a) { return a.choice("dtype", DType::Float32); }

std::vector<Tensor> with_files(X x, A a, std::size_t first = 0) {
  std::vector<Tensor> tensors{x};
  for (std::size_t i = first; i < a.count(); ++i) tensors.push_back(a.tensor(i));
  return tensors;
}

std::vector<Padding> pairs(const std::vector<std::int64_t>& amounts) {
  if (amounts.size() == 1) return {{amounts[0], amounts[0]}};
  if (amounts.size() % 2 != 0)
    fail_usage("padding is two numbers for each axis, not {} in all", amounts.size());
  std::vector<Padding> padding;
  for (std::size_t i = 0; i < amounts.size(); i += 2) padding.push_back({amounts[i], amounts[i + 1]});
  return padding;
}

template <Tensor (*Function)(const Tensor&)>
OpResults unary(X x, A /*a*/) {
  return Function(x);
}

template <Tensor (*Function)(const Operand&, const Operand&)>
OpResults binary(X x, A a) {
  return Function(x, a.operand(0));
}

constexpr std::string_view reduce_usage = "[AXIS...] keep_dims";
template <auto Function>
OpResults reduce(X x, A a) {
  return Function(x, axes_or_all(a), {.keep_dims = a.has("keep_dims")});
}

constexpr std::string_view arg_usage = "AXIS keep_dims last_index";
template <auto Function>
OpResults arg(X x, A a) {
  return Function(x, a.integer(0), {a.has("keep_dims"), a.has("last_index")});
}

constexpr std::string_view blocks_usage = "BLOCK order=block_first|channel_first channels_last";
template <auto Function>
OpResults blocks(X x, A a) {
  return Function(x, a.integer(0), {a.choice("order", BlockOrder::BlockFirst), a.has("channels_last")});
}

constexpr std::string_view pool_usage =
    "WINDOW... stride=N padding=N dilation=N ceil_mode count_include_pad channels_last";
template <auto Function>
OpResults pool(X x, A a) {
  return Function(x, a.integers(),
                  {a.integers("stride"), pairs(a.integers("padding")), a.integers("dilation"),
                   a.has("ceil_mode"), a.has("count_include_pad"), a.has("channels_last")});
}

template <class Options>
Options conv_options(A a) {
  return {.bias = a.tensor("bias"),
          .stride = a.integers("stride"),
          .padding = pairs(a.integers("padding")),
          .dilation = a.integers("dilation"),
          .groups = a.integer("groups", 1),
          .channels_last = a.has("channels_last")};
}

#define NORM_OPTIONS "scale=FILE bias=FILE epsilon=X"
ChannelNormOptions channel_norm_options(A a) {
  return {a.tensor("scale"), a.tensor("bias"), a.number("epsilon", ChannelNormOptions().epsilon),
          a.has("channels_last")};
}

template <auto Function>
OpResults norm_over_axes(X x, A a) {
  return Function(x, {a.count() == 0 ? Axes{-1} : axes(a), a.tensor("scale"), a.tensor("bias"),
                      a.number("epsilon", LayerNormOptions().epsilon)});
}

constexpr std::string_view image_usage =
    "layout=auto|hwc|chw|nhwc|nchw order=auto|grey|rgb|rgba|bgr|bgra|rbg scale=X bias=X linear_light "
    "premultiplied";
template <auto Function>
OpResults convert_image(X x, A a) {
  return Function(x, {a.choice("layout", ImageLayout::Auto),
                      a.choice("order", ChannelOrder::Auto),
                      {a.numbers("scale"), a.numbers("bias")},
                      a.has("linear_light"),
                      a.has("premultiplied")});
}

std::optional<int> alpha_axis(A a) {
  return a.has("alpha_axis") ? std::optional(a.integer("alpha_axis", 0)) : std::nullopt;
}

/// Weights with one tap look at no neighbour.
std::int64_t conv_radius(A a) {
  const Shape& weights = a.tensor(0).shape();
  return weights.rank() > 2 && weights.elements() == weights[0] * weights[1] ? 0 : -1;
}

int blur_radius(A a) {
  return a.integer("radius", static_cast<int>(std::fmin(std::ceil(3 * std::abs(a.number(0))), 1e9F)));
}

constexpr auto arithmetic_ops = std::to_array<Op>({
    {"add", "VALUE", binary<add>},
    {"subtract|sub", "VALUE", binary<subtract>},
    {"multiply|mul", "VALUE", binary<multiply>},
    {"divide|div", "VALUE", binary<divide>},
    {"floor_divide", "VALUE", binary<floor_divide>},
    {"mod", "VALUE", binary<mod>},
    {"truncate_divide", "VALUE", binary<truncate_divide>},
    {"fmod", "VALUE", binary<fmod>},
    {"pow", "VALUE", binary<pow>},
    {"minimum", "VALUE", binary<minimum>},
    {"maximum", "VALUE", binary<maximum>},
    {"atan2", "VALUE", binary<atan2>},
    {"complex", "VALUE", binary<complex>},
    {"clip", "VALUE VALUE", [](X x, A a) -> OpResults { return clip(x, a.operand(0), a.operand(1)); }},
    {"negative|neg", "", unary<negative>},
    {"abs", "", unary<abs>},
    {"square", "", unary<square>},
    {"reciprocal", "", unary<reciprocal>},
    {"sign", "", unary<sign>},
    {"floor", "", unary<floor>},
    {"ceil", "", unary<ceil>},
    {"trunc", "", unary<trunc>},
    {"round", "", unary<round>},
    {"real", "", unary<real>},
    {"imag", "", unary<imag>},
    {"conj", "", unary<conj>},
    {"exp", "", unary<exp>},
    {"expm1", "", unary<expm1>},
    {"log", "", unary<log>},
    {"log2", "", unary<log2>},
    {"log10", "", unary<log10>},
    {"log1p", "", unary<log1p>},
    {"sqrt", "", unary<sqrt>},
    {"rsqrt", "", unary<rsqrt>},
    {"cbrt", "", unary<cbrt>},
    {"sin", "", unary<sin>},
    {"cos", "", unary<cos>},
    {"tan", "", unary<tan>},
    {"asin", "", unary<asin>},
    {"acos", "", unary<acos>},
    {"atan", "", unary<atan>},
    {"sinh", "", unary<sinh>},
    {"cosh", "", unary<cosh>},
    {"tanh", "", unary<tanh>},
    {"asinh", "", unary<asinh>},
    {"acosh", "", unary<acosh>},
    {"atanh", "", unary<atanh>},
    {"erf", "", unary<erf>},
    {"cast", DTYPES, [](X x, A a) -> OpResults { return cast(x, a.choice<DType>(0)); }},
});

constexpr auto logic_ops = std::to_array<Op>({
    {"equal", "VALUE", binary<equal>},
    {"not_equal", "VALUE", binary<not_equal>},
    {"less", "VALUE", binary<less>},
    {"less_equal", "VALUE", binary<less_equal>},
    {"greater", "VALUE", binary<greater>},
    {"greater_equal", "VALUE", binary<greater_equal>},
    {"logical_and", "VALUE", binary<logical_and>},
    {"logical_or", "VALUE", binary<logical_or>},
    {"logical_xor", "VALUE", binary<logical_xor>},
    {"bitwise_and", "VALUE", binary<bitwise_and>},
    {"bitwise_or", "VALUE", binary<bitwise_or>},
    {"bitwise_xor", "VALUE", binary<bitwise_xor>},
    {"left_shift", "VALUE", binary<left_shift>},
    {"right_shift", "VALUE", binary<right_shift>},
    {"where", "VALUE VALUE", [](X x, A a) -> OpResults { return where(x, a.operand(0), a.operand(1)); }},
    {"logical_not", "", unary<logical_not>},
    {"bitwise_not", "", unary<bitwise_not>},
    {"is_nan", "", unary<is_nan>},
    {"is_inf", "", unary<is_inf>},
    {"is_finite", "", unary<is_finite>},
});

constexpr auto activation_ops = std::to_array<Op>({
    {"relu", "", unary<relu>},
    {"gelu", "", unary<gelu>},
    {"gelu_tanh", "", unary<gelu_tanh>},
    {"sigmoid", "", unary<sigmoid>},
    {"hard_swish", "", unary<hard_swish>},
    {"silu", "", unary<silu>},
    {"mish", "", unary<mish>},
    {"softplus", "", unary<softplus>},
    {"softsign", "", unary<softsign>},
    {"leaky_relu", "[SLOPE]",
     [](X x, A a) -> OpResults { return a.count() == 0 ? leaky_relu(x) : leaky_relu(x, a.number(0)); }},
    {"prelu", "VALUE", [](X x, A a) -> OpResults { return prelu(x, a.operand(0)); }},
    {"elu", "[ALPHA]", [](X x, A a) -> OpResults { return elu(x, a.number(0, 1)); }},
    {"celu", "[ALPHA]", [](X x, A a) -> OpResults { return celu(x, a.number(0, 1)); }},
    {"selu", "[ALPHA] [GAMMA]",
     [](X x, A a) -> OpResults { return selu(x, a.number(0, 1.67326324F), a.number(1, 1.05070099F)); }},
    {"hard_sigmoid", "[ALPHA] [BETA]",
     [](X x, A a) -> OpResults { return hard_sigmoid(x, a.number(0, 0.2F), a.number(1, 0.5F)); }},
});

constexpr auto movement_ops = std::to_array<Op>({
    {"transpose", "[AXIS...]", [](X x, A a) -> OpResults { return a.count() == 0 ? transpose(x) : transpose(x, axes(a)); }, place_transpose, Effect::Moves},
    {"tile", "VALUE...", [](X x, A a) -> OpResults { return a.count() == 1 && a.tensor(0) ? tile(x, a.tensor(0)) : tile(x, sizes(a)); }, nullptr, Effect::Moves},
    {"reshape", "[SIZE...]", [](X x, A a) -> OpResults { return reshape(x, sizes(a)); }, place_reshape, Effect::Moves},
    {"broadcast_to", "SIZE...", [](X x, A a) -> OpResults { return broadcast_to(x, sizes(a)); }, place_unmoved, Effect::Moves},
    {"squeeze", "[AXIS...]", [](X x, A a) -> OpResults { return squeeze(x, axes_or_all(a)); }, place_reshape, Effect::Moves},
    {"unsqueeze", "AXIS...", [](X x, A a) -> OpResults { return unsqueeze(x, axes(a)); }, place_reshape, Effect::Moves},
    {"flip", "[AXIS...]", [](X x, A a) -> OpResults { return flip(x, axes_or_all(a)); }, place_flip, Effect::Moves},
    {"slice", "RANGE...", [](X x, A a) -> OpResults { return slice(x, a.ranges()); }, place_slice, Effect::Moves},
    {"pad", "BEFORE AFTER... mode=constant|edge|reflect|wrap value=VALUE", [](X x, A a) -> OpResults { return pad(x, pairs(a.integers()), {a.choice("mode", PadMode::Constant), a.operand("value", 0)}); }, place_pad, Effect::Moves},
    {"concat", "FILE... axis=N", [](X x, A a) -> OpResults { return concat(with_files(x, a), a.integer("axis", 0)); }},
    {"stack", "FILE... axis=N", [](X x, A a) -> OpResults { return stack(with_files(x, a), a.integer("axis", 0)); }},
    {"split", "SIZE... axis=N", [](X x, A a) -> OpResults { return tessera::split(x, a.integers(), a.integer("axis", 0)); }},
    {"split_evenly", "COUNT axis=N", [](X x, A a) -> OpResults { return split_evenly(x, a.integer(0), a.integer("axis", 0)); }},
    {"depth_to_space", blocks_usage, blocks<depth_to_space>, place_stretched, Effect::Moves},
    {"space_to_depth", blocks_usage, blocks<space_to_depth>, place_stretched, Effect::Moves},
    {"triu", "[DIAGONAL]", [](X x, A a) -> OpResults { return triu(x, a.integer(0)); }},
    {"tril", "[DIAGONAL]", [](X x, A a) -> OpResults { return tril(x, a.integer(0)); }},
    {"gather", "FILE axis=N", [](X x, A a) -> OpResults { return gather(x, a.tensor(0), a.integer("axis", 0)); }},
    {"gather_elements", "FILE axis=N", [](X x, A a) -> OpResults { return gather_elements(x, a.tensor(0), a.integer("axis", 0)); }},
    {"gather_nd", "FILE batch_axes=N", [](X x, A a) -> OpResults { return gather_nd(x, a.tensor(0), a.integer("batch_axes", 0)); }},
    {"scatter_elements", "FILE FILE axis=N mode=" SCATTER_MODES, [](X x, A a) -> OpResults { return scatter_elements(x, a.tensor(0), a.tensor(1), a.integer("axis", 0), a.choice("mode", ScatterMode::Replace)); }},
    {"scatter_nd", "FILE FILE mode=" SCATTER_MODES, [](X x, A a) -> OpResults { return scatter_nd(x, a.tensor(0), a.tensor(1), a.choice("mode", ScatterMode::Replace)); }},
});

constexpr auto reduction_ops = std::to_array<Op>({
    {"sum", reduce_usage, reduce<sum>, place_reduce},
    {"mean", reduce_usage, reduce<mean>, place_reduce, Effect::Blends},
    {"prod", reduce_usage, reduce<prod>, place_reduce},
    {"min", reduce_usage, reduce<min>, place_reduce, Effect::Blends},
    {"max", reduce_usage, reduce<max>, place_reduce, Effect::Blends},
    {"any", reduce_usage, reduce<any>, place_reduce},
    {"all", reduce_usage, reduce<all>, place_reduce},
    {"l1_norm", reduce_usage, reduce<l1_norm>, place_reduce},
    {"l2_norm", reduce_usage, reduce<l2_norm>, place_reduce},
    {"logsumexp", reduce_usage, reduce<logsumexp>, place_reduce},
    {"variance", "[AXIS...] keep_dims correction=N",
     [](X x, A a) -> OpResults {
       return variance(x, axes_or_all(a), {a.has("keep_dims"), a.integer("correction", 0)});
     },
     place_reduce},
    {"argmin", arg_usage, arg<argmin>, place_reduce},
    {"argmax", arg_usage, arg<argmax>, place_reduce},
    {"softmax", "[AXIS]", [](X x, A a) -> OpResults { return softmax(x, a.integer(0, -1)); }},
    {"log_softmax", "[AXIS]", [](X x, A a) -> OpResults { return log_softmax(x, a.integer(0, -1)); }},
    {"cumsum", "AXIS exclusive reverse",
     [](X x, A a) -> OpResults { return cumsum(x, a.integer(0), {a.has("exclusive"), a.has("reverse")}); }},
    {"top_k", "K axis=N smallest",
     [](X x, A a) -> OpResults {
       return top_k(x, a.integer(0), {a.integer("axis", -1), !a.has("smallest")});
     }},
});

constexpr auto network_ops = std::to_array<Op>({
    {"matmul", "FILE transpose_a transpose_b",
     [](X x, A a) -> OpResults {
       return matmul(x, a.tensor(0), {a.has("transpose_a"), a.has("transpose_b")});
     }},
    {"einsum", "EQUATION [FILE...]",
     [](X x, A a) -> OpResults { return einsum(a.text(0), with_files(x, a, 1)); }, place_einsum},
    {"conv", "FILE bias=FILE stride=N padding=N dilation=N groups=N channels_last",
     [](X x, A a) -> OpResults { return conv(x, a.tensor(0), conv_options<ConvOptions>(a)); }, place_conv,
     Effect::Filters, conv_radius},
    {"conv_transpose", "FILE bias=FILE stride=N padding=N output_padding=N dilation=N groups=N channels_last",
     [](X x, A a) -> OpResults {
       auto options = conv_options<ConvTransposeOptions>(a);
       options.output_padding = a.integers("output_padding");
       return conv_transpose(x, a.tensor(0), options);
     },
     place_conv_transpose, Effect::Filters, conv_radius},
    {"average_pool", pool_usage, pool<average_pool>, place_pool, Effect::Blends},
    {"max_pool", pool_usage, pool<max_pool>, place_pool, Effect::Blends},
    {"max_pool_with_indices", pool_usage, pool<max_pool_with_indices>, place_pool, Effect::Blends},
    {"global_average_pool", "channels_last",
     [](X x, A a) -> OpResults { return global_average_pool(x, {a.has("channels_last")}); }, nullptr,
     Effect::Blends},
    {"global_max_pool", "channels_last",
     [](X x, A a) -> OpResults { return global_max_pool(x, {a.has("channels_last")}); }, nullptr,
     Effect::Blends},
    {"batch_norm", "FILE FILE channels_last " NORM_OPTIONS,
     [](X x, A a) -> OpResults { return batch_norm(x, a.tensor(0), a.tensor(1), channel_norm_options(a)); }},
    {"instance_norm", "channels_last " NORM_OPTIONS,
     [](X x, A a) -> OpResults { return instance_norm(x, channel_norm_options(a)); }},
    {"group_norm", "GROUPS channels_last " NORM_OPTIONS,
     [](X x, A a) -> OpResults { return group_norm(x, a.integer(0), channel_norm_options(a)); }},
    {"layer_norm", "[AXIS...] " NORM_OPTIONS, norm_over_axes<layer_norm>},
    {"rms_norm", "[AXIS...] " NORM_OPTIONS, norm_over_axes<rms_norm>},
    {"local_response_norm", "SIZE alpha=X beta=X bias=X channels_last",
     [](X x, A a) -> OpResults {
       const LocalResponseOptions usual;
       return local_response_norm(x, a.integer(0),
                                  {a.number("alpha", usual.alpha), a.number("beta", usual.beta),
                                   a.number("bias", usual.bias), a.has("channels_last")});
     }},
});

constexpr auto image_ops = std::to_array<Op>({
    {"resize",
     "[SIZE...] scale=X axes=N mode=" INTERPOLATIONS " antialias aspect=stretch|not_larger|not_smaller "
     "rounding=round_prefer_floor|round_prefer_ceil|floor|ceil "
     "coordinates=half_pixel|half_pixel_symmetric|pytorch_half_pixel|tf_half_pixel_for_nn|align_corners|"
     "asymmetric alpha_axis=N",
     [](X x, A a) -> OpResults { return resize(x, resize_options(x, a)); }, place_resize,
     Effect::BlendsItself},
    {"letterbox", "HEIGHT WIDTH fill=X antialias mode=" INTERPOLATIONS " alpha_axis=N",
     [](X x, A a) -> OpResults {
       return letterbox(x, {.width = a.integer(1),
                            .height = a.integer(0),
                            .interpolation = a.choice("mode", Interpolation::Linear),
                            .antialias = a.has("antialias"),
                            .fill = a.number("fill", 0),
                            .alpha_axis = alpha_axis(a)})
           .tensor;
     },
     place_letterbox, Effect::BlendsItself},
    {"gaussian_blur|blur", "SIGMA radius=N edge=clamp|wrap|mirror|constant alpha_axis=N",
     [](X x, A a) -> OpResults {
       return gaussian_blur(
           x, a.number(0),
           {.radius = blur_radius(a), .edge = a.choice("edge", Edge::Clamp), .alpha_axis = alpha_axis(a)});
     },
     place_unmoved, Effect::BlendsItself,
     [](A a) -> std::int64_t { return a.choice("edge", Edge::Clamp) == Edge::Wrap ? -1 : blur_radius(a); }},
    {"grid_sample", "FILE padding=zeros|border|reflection align_corners mode=" INTERPOLATIONS " alpha_axis=N",
     [](X x, A a) -> OpResults {
       return grid_sample(x, a.tensor(0),
                          {a.choice("mode", Interpolation::Linear), a.choice("padding", GridPadding::Zeros),
                           a.has("align_corners"), alpha_axis(a)});
     },
     place_stretched, Effect::BlendsItself},
    {"to_image", image_usage, convert_image<to_image>, place_to_image},
    {"from_image", image_usage, convert_image<from_image>, place_from_image},
});

constexpr auto creation_ops = std::to_array<Op>({
    {"one_hot", "DEPTH axis=N dtype=" DTYPES,
     [](X x, A a) -> OpResults { return one_hot(x, a.integer(0), {a.integer("axis", -1), dtype(a)}); }},
    {"zeros", "[SIZE...] dtype=" DTYPES,
     [](X x, A a) -> OpResults { return zeros(x.engine(), sizes_or_same(x, a), dtype(a)); }},
    {"ones", "[SIZE...] dtype=" DTYPES,
     [](X x, A a) -> OpResults { return ones(x.engine(), sizes_or_same(x, a), dtype(a)); }},
    {"full", "[SIZE...] value=X dtype=" DTYPES,
     [](X x, A a) -> OpResults {
       return full(x.engine(), sizes_or_same(x, a), a.operand("value", 0).number(), dtype(a));
     }},
    {"arange", "START STOP step=X",
     [](X x, A a) -> OpResults {
       return arange(x.engine(), a.operand(0).number(), a.operand(1).number(), a.operand("step", 1).number());
     }},
    {"linspace", "FIRST LAST COUNT",
     [](X x, A a) -> OpResults { return linspace(x.engine(), a.number(0), a.number(1), a.integer(2)); }},
    {"eye", "ROWS COLUMNS diagonal=N dtype=" DTYPES,
     [](X x, A a) -> OpResults {
       return eye(x.engine(), a.integer(0), a.integer(1), {a.integer("diagonal", 0), dtype(a)});
     }},
});

constexpr auto families = std::to_array<OpFamily>({
    {"Arithmetic and functions", arithmetic_ops, true},
    {"Comparisons, logic and bits", logic_ops, true},
    {"Activations", activation_ops, true},
    {"Movement", movement_ops},
    {"Reductions", reduction_ops},
    {"Products and layers", network_ops},
    {"Images", image_ops},
    {"Creation", creation_ops},
});

}  // namespace

ResizeOptions resize_options(const Tensor& x, const OpArguments& arguments) {
  ResizeOptions options{.sizes = arguments.integers(),
                        .scales = arguments.numbers("scale"),
                        .interpolation = arguments.choice("mode", Interpolation::Linear),
                        .coordinates = arguments.choice("coordinates", CoordinateMode::HalfPixel),
                        .nearest = arguments.choice("rounding", NearestMode::RoundPreferFloor),
                        .aspect = arguments.choice("aspect", AspectPolicy::Stretch),
                        .antialias = arguments.has("antialias"),
                        .alpha_axis = alpha_axis(arguments)};
  // Without axes, two numbers or one scale mean the height and the width.
  Axes listed = to_axes(arguments.integers("axes"));
  if (listed.empty() &&
      (options.sizes.size() == 2 || options.scales.size() == 1 || options.scales.size() == 2)) {
    listed = x.rank() > 3 ? Axes{-2, -1} : Axes{0, 1};
  }
  if (!listed.empty()) options.axes = listed;
  if (options.scales.size() == 1) options.scales.resize(listed.size(), float{options.scales[0]});
  return options;
}

std::span<const OpFamily> op_families() { return families; }

}  // namespace tessera::pipeline
