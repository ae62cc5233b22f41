#pragma once

// Between floats and small integers. A uint8 weight that only goes through `unpack_bits` and `dequantize`
// stays that small on the GPU: the convolution or product that reads it decodes it as it goes.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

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
  /// If not 0, the two have the rank of the values, and one entry for this many along `axis`.
  std::int64_t block = 0;
};

/// Gives float32.
TESSERA_API Tensor dequantize(const Tensor& q, const Quantization& quantization);
/// Gives int32 from `low` to `high`. Halves go to the even neighbour before the zero point is added.
TESSERA_API Tensor quantize(const Tensor& x, const Quantization& quantization, int low = 0, int high = 255);

struct UnpackOptions {
  int bits = 4;  ///< 1, 2, 4 or 8.
  int axis = -1;
  bool is_signed = false;            ///< In two's complement.
  std::optional<std::int64_t> size;  ///< Of the result along the axis, if the last byte is not full.
};
/// The fields of each uint8 as int32, along an axis, from the lowest bits up.
TESSERA_API Tensor unpack_bits(const Tensor& bytes, const UnpackOptions& options = {});

}  // namespace tessera
