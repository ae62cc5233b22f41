#pragma once

/// @file
/// Converts between floats and small integers.
///
/// A uint8 weight that only goes through `unpack_bits` and `dequantize` stays that small on the GPU. The
/// convolution or product that reads it decodes it as it goes.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <optional>

#include <tessera/ops/operand.hpp>

namespace tessera {

/// An integer q stands for `(q - zero_point) * scale`.
struct Quantization {
  /// One number; one for each position along `axis`; or any other tensor that broadcasts.
  Tensor scale;
  Tensor zero_point;  ///< Integers in one of those shapes, or none for 0.
  int axis = 1;
  /// If this is not 0, each scale and zero point serves this many positions along `axis`. Both tensors then
  /// have the rank of the values.
  std::int64_t block = 0;
};

/// Converts integers to the float32 values that they stand for.
TESSERA_API Tensor dequantize(const Tensor& q, const Quantization& quantization);
/// Converts to int32 from `low` to `high`. Ties round to even, before the zero point is added.
TESSERA_API Tensor quantize(const Tensor& x, const Quantization& quantization, int low = 0, int high = 255);

struct UnpackOptions {
  int bits = 4;  ///< 1, 2, 4 or 8.
  int axis = -1;
  bool is_signed = false;            ///< In two's complement.
  std::optional<std::int64_t> size;  ///< Of the result along the axis, if the last byte is not full.
};
/// Splits each uint8 into its fields, from the lowest bits up, and lays them along an axis as int32.
TESSERA_API Tensor unpack_bits(const Tensor& bytes, const UnpackOptions& options = {});

}  // namespace tessera
