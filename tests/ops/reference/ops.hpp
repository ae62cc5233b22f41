#pragma once

// The ops in double precision, as NumPy and ONNX define them, with no thought for speed or for bad arguments.
// They have the library's names and options, so that a test writes an expression once for both.

#include <optional>
#include <string_view>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/nn.hpp>
#include <tessera/ops/reduce.hpp>

#include "tests/ops/reference/tensor.hpp"

namespace tessera::reference {

// ---- elementwise.cpp

using Unary = Tensor(const Tensor&);
using Binary = Tensor(const Tensor&, const Tensor&);

Unary real, imag, conj, negative, abs, square, reciprocal, sign, floor, ceil, trunc, round, exp, expm1, log,
    log2, log10, log1p, sqrt, rsqrt, cbrt, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh,
    atanh, erf, is_nan, is_inf, is_finite, logical_not, bitwise_not, relu, gelu, gelu_tanh, sigmoid,
    hard_swish, silu, mish, softplus, softsign;
Binary complex, add, subtract, multiply, divide, floor_divide, mod, truncate_divide, fmod, pow, minimum,
    maximum, atan2, equal, not_equal, less, less_equal, greater, greater_equal, logical_and, logical_or,
    logical_xor, bitwise_and, bitwise_or, bitwise_xor, left_shift, right_shift,
    prelu, operator+, operator-, operator*, operator/;
Tensor cast(const Tensor& x, DType dtype);
Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high);
Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false);
Tensor leaky_relu(const Tensor& x, double slope = 0.01);
Tensor elu(const Tensor& x, double alpha = 1);
Tensor selu(const Tensor& x, double alpha = 1.6732632423543772, double gamma = 1.0507009873554805);
Tensor celu(const Tensor& x, double alpha = 1);
Tensor hard_sigmoid(const Tensor& x, double alpha = 0.2, double beta = 0.5);

// ---- movement.cpp

Tensor full(Engine engine, const Shape& shape, const Tensor& value, std::optional<DType> dtype = {});
Tensor zeros(Engine engine, const Shape& shape, DType dtype = DType::Float32);
Tensor ones(Engine engine, const Shape& shape, DType dtype = DType::Float32);
Tensor arange(Engine engine, const Tensor& start, const Tensor& stop, const Tensor& step = 1,
              std::optional<DType> dtype = {});
Tensor linspace(Engine engine, double first, double last, std::int64_t size);
Tensor eye(Engine engine, std::int64_t rows, std::int64_t columns, const EyeOptions& options = {});
Tensor one_hot(const Tensor& indices, std::int64_t depth, const OneHotOptions& options = {});

struct PadOptions {
  PadMode mode = PadMode::Constant;
  Tensor value = 0;
};

Tensor reshape(const Tensor& x, const Shape& shape);
Tensor squeeze(const Tensor& x, const AxesOrAll& axes = all_axes);
Tensor unsqueeze(const Tensor& x, const Axes& axes);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Tensor transpose(const Tensor& x, const Axes& permutation);
Tensor transpose(const Tensor& x);
Tensor flip(const Tensor& x, const AxesOrAll& axes = all_axes);
Tensor tile(const Tensor& x, const Shape& repeats);
Tensor slice(const Tensor& x, const std::vector<Slice>& slices);
Tensor slice(const Tensor& x, int axis, const Slice& range);
Tensor concat(const std::vector<Tensor>& tensors, int axis = 0);
Tensor stack(std::vector<Tensor> tensors, int axis = 0);
std::vector<Tensor> split(const Tensor& x, const Sizes& sizes, int axis = 0);
std::vector<Tensor> split_evenly(const Tensor& x, std::int64_t pieces, int axis = 0);
Tensor pad(const Tensor& x, const std::vector<Padding>& padding, const PadOptions& options = {});
Tensor depth_to_space(const Tensor& x, std::int64_t block, const BlockOptions& options = {});
Tensor space_to_depth(const Tensor& x, std::int64_t block, const BlockOptions& options = {});
Tensor triu(const Tensor& x, std::int64_t diagonal = 0);
Tensor tril(const Tensor& x, std::int64_t diagonal = 0);

Tensor gather(const Tensor& x, const Tensor& indices, int axis = 0);
Tensor gather_elements(const Tensor& x, const Tensor& indices, int axis = 0);
Tensor gather_nd(const Tensor& x, const Tensor& indices, int batch_axes = 0);
Tensor scatter_elements(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis = 0,
                        ScatterMode mode = ScatterMode::Replace);
Tensor scatter_nd(const Tensor& x, const Tensor& indices, const Tensor& updates,
                  ScatterMode mode = ScatterMode::Replace);

/// Whether each axis of `x` is one of `axes`.
std::vector<bool> chosen_axes(const Tensor& x, const AxesOrAll& axes);
/// From [N, spatial..., C] to [N, C, spatial...], and back. Both do nothing unless `channels_last`.
Tensor to_channels_first(const Tensor& x, bool channels_last);
Tensor from_channels_first(const Tensor& x, bool channels_last);

// ---- reduce.cpp

struct Selection {
  Tensor values;
  Tensor indices;
};

Tensor sum(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
Tensor prod(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
Tensor min(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
Tensor max(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
Tensor any(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
Tensor all(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
Tensor mean(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
Tensor l1_norm(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
Tensor l2_norm(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
Tensor logsumexp(const Tensor& x, const AxesOrAll& axes = all_axes, const ReduceOptions& options = {});
Tensor variance(const Tensor& x, const AxesOrAll& axes = all_axes, const VarianceOptions& options = {});
Tensor argmin(const Tensor& x, int axis, const ArgOptions& options = {});
Tensor argmax(const Tensor& x, int axis, const ArgOptions& options = {});
Tensor softmax(const Tensor& x, int axis = -1);
Tensor log_softmax(const Tensor& x, int axis = -1);
Tensor cumsum(const Tensor& x, int axis, const CumsumOptions& options = {});
Selection top_k(const Tensor& x, std::int64_t k, const TopKOptions& options = {});

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

// ---- nn.cpp

struct ConvOptions {
  Tensor bias = 0;
  Sizes stride;
  std::vector<Padding> padding;
  Sizes output_padding;  ///< Only for `conv_transpose`.
  Sizes dilation;
  std::int64_t groups = 1;
  bool channels_last = false;
};

struct NormOptions {
  AxesOrAll axes = {-1};  ///< Only for `layer_norm` and `rms_norm`.
  Tensor scale = 1;
  Tensor bias = 0;
  double epsilon = 1e-5;
  bool channels_last = false;
};

Tensor conv(const Tensor& input, const Tensor& weights, const ConvOptions& options = {});
Tensor conv_transpose(const Tensor& input, const Tensor& weights, const ConvOptions& options = {});
Tensor average_pool(const Tensor& input, const Sizes& window, const PoolOptions& options = {});
Tensor max_pool(const Tensor& input, const Sizes& window, const PoolOptions& options = {});
Selection max_pool_with_indices(const Tensor& input, const Sizes& window, const PoolOptions& options = {});
Tensor global_average_pool(const Tensor& x, const GlobalPoolOptions& options = {});
Tensor global_max_pool(const Tensor& x, const GlobalPoolOptions& options = {});
Tensor batch_norm(const Tensor& input, const Tensor& means, const Tensor& variances,
                  const NormOptions& options = {});
Tensor instance_norm(const Tensor& input, const NormOptions& options = {});
Tensor group_norm(const Tensor& input, std::int64_t groups, const NormOptions& options = {});
Tensor layer_norm(const Tensor& x, const NormOptions& options = {});
Tensor rms_norm(const Tensor& x, const NormOptions& options = {});
Tensor local_response_norm(const Tensor& input, std::int64_t size, const LocalResponseOptions& options = {});

inline Tensor widened(const Tensor& x) { return cast(x, DType::Float32); }

}  // namespace tessera::reference
