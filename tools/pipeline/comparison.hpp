#pragma once

#include <string>

#include <tessera/array.hpp>

namespace tessera::pipeline {

/// An element is right if |got - want| <= atol + rtol * |want|. Integers and bools must be equal, and NaN
/// matches NaN.
struct Tolerance {
  double rtol = 1e-3;
  double atol = 1e-5;
  /// Puts one bound on a whole output in its place: rtol * max|want|.
  bool relative_to_max = false;
  /// Integers stand for real numbers, and may be off as floats may.
  bool is_quantized = false;
};

struct Comparison {
  std::string mismatch;  ///< Empty if all is right.
  double error = 0;      ///< max|got - want| / max|want|, of the output where that is largest.
};

Comparison compare(const Array& got, const Array& want, const Tolerance& tolerance);

}  // namespace tessera::pipeline
