#pragma once

/// @file
/// Tensors that follow from a rule. Large ones are computed where they are used, and never uploaded.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <optional>

#include <tessera/engine.hpp>
#include <tessera/ops/operand.hpp>

namespace tessera {

/// A tensor that is filled with one value. Without a dtype, the value decides: a bool gives bool, an integer
/// int32 (or int64 if it needs that), and a real number float32.
TESSERA_API Tensor full(const Engine& engine, const Shape& shape, Number value,
                        std::optional<DType> dtype = {});
TESSERA_API Tensor zeros(const Engine& engine, const Shape& shape, DType dtype = DType::Float32);
TESSERA_API Tensor ones(const Engine& engine, const Shape& shape, DType dtype = DType::Float32);

/// start, start + step, ... up to but not including `stop`. Without a dtype, the numbers decide as in `full`.
TESSERA_API Tensor arange(const Engine& engine, Number start, Number stop, Number step = 1,
                          std::optional<DType> dtype = {});
/// `count` evenly spaced float32 values, with both ends exact.
TESSERA_API Tensor linspace(const Engine& engine, double first, double last, std::int64_t count);

struct EyeOptions {
  std::int64_t diagonal = 0;  ///< Positive is above the main one.
  DType dtype = DType::Float32;
};
/// A matrix with ones on a diagonal, and zeros elsewhere.
TESSERA_API Tensor eye(const Engine& engine, std::int64_t rows, std::int64_t columns,
                       const EyeOptions& options = {});

struct OneHotOptions {
  int axis = -1;  ///< Where the new axis is in the result.
  DType dtype = DType::Float32;
};
/// Adds an axis of `depth` elements, 1 at the index and 0 elsewhere. A negative index counts from the end,
/// and one out of range gives all zeros.
TESSERA_API Tensor one_hot(const Tensor& indices, std::int64_t depth, const OneHotOptions& options = {});

}  // namespace tessera
