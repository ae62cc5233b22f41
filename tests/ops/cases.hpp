#pragma once

// A case is an expression and its operands. The library's result must be the reference's.

#include <limits>
#include <set>
#include <string>
#include <vector>

#include <tessera/ops.hpp>

#include "tests/ops/compare.hpp"
#include "tests/ops/reference/ops.hpp"

namespace tessera::testing {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// An operand: the values listed, or else random ones from `low` to `high`.
struct Input {
  DType dtype = DType::Float32;
  Shape shape;
  double low = 0;
  double high = 0;
  std::vector<double> listed;
};

Input floats(const Shape& shape, double low = -3, double high = 3);
Input integers(const Shape& shape, double low = -9, double high = 9);
/// Over a range that a narrower dtype could not hold.
Input typed(DType dtype, const Shape& shape);
Input listed(std::initializer_list<double> values, DType dtype = DType::Float32);
/// With no even size, so that every packing has padding.
inline Input odd(double low = -3, double high = 3) { return floats({3, 5, 7}, low, high); }
inline Input odd(DType dtype) { return typed(dtype, {3, 5, 7}); }

/// How near a float must be. With float16 storage, each bound is a few of its units in the last place.
enum class Accuracy {
  Exact,     ///< Equal, wherever the storage can hold the right value.
  Relative,  ///< 1e-5 of the value, however small.
  Close,     ///< 1e-5 of the value, or of 1.
  Summed,    ///< 1e-5 of the largest value in the result, or of 1.
};

template <class EngineType, class TensorType>
struct Operands {
  EngineType engine;
  TensorType a, b, c, d, e;
};

using LibraryOperands = Operands<Engine, Tensor>;
using ReferenceOperands = Operands<reference::Engine, reference::Tensor>;

struct Expression {
  const char* text;
  Tensor (*library)(const LibraryOperands&);
  reference::Tensor (*expected)(const ReferenceOperands&);
};

struct Case {
  Expression expression;
  Accuracy accuracy = Accuracy::Exact;
  std::vector<Input> inputs;
  /// Its operands or its result are beyond float16, so it is left out at that precision.
  bool needs_float32 = false;
};

/// Checks each case on the host, and on the GPU in the rotated configurations.
void check_cases(const std::vector<Case>& cases);
/// The same on the GPU alone, for work that the host would take long over.
void check_large_cases(const std::vector<Case>& cases);
/// Compiles each case with every variant that its passes offer, or those whose names start so, and checks
/// each. Returns their names.
std::set<std::string> check_variants(const std::vector<Case>& cases, const std::string& family = {});

}  // namespace tessera::testing

/// An expression over `engine` and the operands `a` to `e`, compiled for the library and for the reference.
#define OP(...)                                                            \
  ::tessera::testing::Expression {                                         \
    #__VA_ARGS__,                                                          \
        [](const ::tessera::testing::LibraryOperands& operands) {          \
          [[maybe_unused]] const auto& [engine, a, b, c, d, e] = operands; \
          return ::tessera::Tensor(__VA_ARGS__);                           \
        },                                                                 \
        [](const ::tessera::testing::ReferenceOperands& operands) {        \
          using namespace ::tessera::reference;                            \
          [[maybe_unused]] const auto& [engine, a, b, c, d, e] = operands; \
          return ::tessera::reference::Tensor(__VA_ARGS__);                \
        }                                                                  \
  }
