// Between floats and quantised integers, and products of integers. expansion.cpp has the other operators on
// quantised tensors.

#include <algorithm>
#include <array>
#include <bit>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/model/elements.hpp"
#include "ops/model/operator.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::models::detail {
namespace {

/// No tensor if it is absent or all zeros.
Tensor zero_point_in(const Call& call, std::size_t input) {
  if (!call.has(input)) return {};
  const Binding& value = call.binding(input);
  const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
  if (value.host) return std::ranges::all_of(value.host->bytes, is_zero) ? Tensor() : value.tensor;
  return value.tensor;
}

Quantization quantization_of(const Call& call) {
  return {call[1], zero_point_in(call, 2),
          static_cast<int>(std::clamp<std::int64_t>(call.integer("axis", 1), -99, 99)),
          call.integer("block_size", 0)};
}

Results dequantize_linear(const Call& call) { return dequantize(call[0], quantization_of(call)); }

Results quantize_linear(const Call& call) {
  using enum ElementType;
  ElementType type = type_attribute(call.node());
  if (type == Undefined && call.has(2)) type = call.binding(2).narrow_type;
  if (type == Undefined) type = call.has(2) && call[2].dtype() == DType::Int32 ? Int32 : UInt8;
  const bool is_signed = type == Int4 || type == Int8 || type == Int16 || type == Int32;
  require(is_signed || type == UInt4 || type == UInt8 || type == UInt16, "cannot quantise to {}",
          to_string(type));
  const std::int64_t levels = std::int64_t{1} << stored_bits(type);
  const std::int64_t low = is_signed ? -levels / 2 : 0;
  return cast(
      quantize(call[0], quantization_of(call), static_cast<int>(low), static_cast<int>(low + levels - 1)),
      *dtype_for(type));
}

Results quantize_dynamically(const Call& call) {
  const Tensor low = minimum(min(call[0]), 0);
  const Tensor range = maximum(max(call[0]), 0) - low;
  const Tensor scale = where(equal(range, 0), 1, range / 255);
  const Tensor zero_point = cast(quantize(-low, {scale}), DType::UInt8);
  return {cast(quantize(call[0], {scale, zero_point}), DType::UInt8), scale, zero_point};
}

/// Input i less its zero point, which lies along `axis` if it is a list.
Tensor centred(const Call& call, std::size_t i, int axis) {
  Tensor values = cast(call[i], DType::Int32);
  const Tensor zero_point = zero_point_in(call, i + 2);
  if (!zero_point) return values;
  if (zero_point.shape().elements() == 1) return values - reshape(zero_point, {});
  return values - (zero_point.rank() == 1 ? reshape(zero_point, with_trailing_axes(zero_point.shape(), -axis))
                                          : zero_point);
}

Results integer_matmul(const Call& call) { return matmul(centred(call, 0, -2), centred(call, 1, -1)); }

/// Convolution sums in float32, so the input is taken in digits small enough that each sum is exact.
Results integer_conv(const Call& call) {
  const Tensor weights = cast(centred(call, 1, -call[1].rank()), DType::Float32);
  const auto terms = static_cast<std::uint64_t>(
      elements_between(weights.shape(), std::min(1, weights.rank()), weights.rank()));
  constexpr int exact_bits = 22 - 8;
  const int digit_bits = std::clamp(exact_bits - static_cast<int>(std::bit_width(terms)), 1, 8);
  Node node = call.node();
  node.type = "Conv";
  const Tensor x = centred(call, 0, -1);
  Tensor sum;
  for (int shift = 0; shift < 8; shift += digit_bits) {
    const Tensor digit = cast(fmod(truncate_divide(x, 1 << shift), 1 << digit_bits), DType::Float32);
    const Tensor part =
        find_operator(node.type)->apply(Call(call.evaluation(), node, {{digit}, {weights}})).front();
    const Tensor scaled = cast(round(part), DType::Int32) * (1 << shift);
    sum = sum ? sum + scaled : scaled;
  }
  return sum;
}

/// The weights are [N, blocks, bytes], with fields of `bits` along K.
Results matmul_in_bits(const Call& call) {
  const std::int64_t depth = call.integer("K", 0);
  const std::int64_t columns = call.integer("N", 0);
  const std::int64_t block = call.integer("block_size", 0);
  const std::int64_t bits = call.integer("bits", 4);
  require(columns > 0 && depth > 0 && depth <= max_elements && block > 0 && block <= max_elements &&
              (bits == 2 || bits == 4 || bits == 8),
          "N is {}, K {}, block_size {} and bits {}", columns, depth, block, bits);
  if (call.has(4)) fail(ErrorCode::Unsupported, "the input g_idx is not supported");
  const std::int64_t blocks = ceil_div(depth, block);
  const auto fields = [&](std::size_t i, std::int64_t size) {
    const Shape rows{columns, call[i].shape().elements() / columns};
    return unpack_bits(call.reshaped(i, rows), {.bits = static_cast<int>(bits), .size = size});
  };
  const Tensor scales = call.reshaped(2, {columns, blocks});
  const bool has_real_zero = call.has(3) && is_float(call[3].dtype());
  const Tensor zero_point = has_real_zero ? Tensor()
                            : call.has(3) ? fields(3, blocks)
                                          : full(call.engine(), {}, 1 << (bits - 1));
  Tensor weights = dequantize(fields(1, depth), {scales, zero_point, 1, block});
  if (has_real_zero) {
    weights -= dequantize(ones(call.engine(), weights.shape(), DType::Int32),
                          {scales * call.reshaped(3, {columns, blocks}), {}, 1, block});
  }
  const Tensor product = matmul(call[0], weights, {.transpose_b = true});
  return call.has(5) ? product + call[5] : product;
}

constexpr auto quantization_table = std::to_array<Operator>({
    {"ConvInteger", integer_conv},
    {"DequantizeLinear", dequantize_linear},
    {"DynamicQuantizeLinear", quantize_dynamically},
    {"MatMulInteger", integer_matmul},
    {"QuantizeLinear", quantize_linear},
    {"com.microsoft.DequantizeLinear", dequantize_linear},
    {"com.microsoft.MatMulNBits", matmul_in_bits},
    {"com.microsoft.QuantizeLinear", quantize_linear},
});

}  // namespace

std::span<const Operator> quantization_operators() { return quantization_table; }

}  // namespace tessera::models::detail
