#include <cmath>

#include "tests/ops/cases.hpp"
#include "tests/ops/reference/signal.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using enum Accuracy;

Input matrices(const Shape& shape, std::vector<double> values) {
  return {.shape = shape, .listed = std::move(values)};
}

TEST_CASE("determinants of any size and batch", "[det]") {
  check_cases({
      {OP(det(a)), Summed, {floats({3, 5, 3, 3})}},
      {OP(det(a)), Summed, {integers({2, 2})}},
      {OP(det(a)), Summed, {typed(DType::Float16, {3, 4, 4})}},
      {OP(det(a)), Summed, {floats({3, 21, 21}, -1, 1)}, true},
      {OP(det(a)), Exact, {floats({5, 1, 1})}},
      {OP(det(a)), Exact, {floats({5, 0, 0})}},
      {OP(det(a)), Exact, {floats({0, 2, 2})}},
  });
}

TEST_CASE("det pivots past zeros and tiny elements, and keeps NaN to its matrix", "[det]") {
  const Input input = matrices({5, 3, 3}, {0,    1, 0,
                                           0,    0, 2,
                                           3,    0, 0,  // Two swaps.
                                           0,    0, 1,
                                           0,    2, 0,
                                           3,    0, 0,  // One.
                                           1e-9, 1, 2,
                                           1,    1, 1,
                                           1,    3, 1,  // A pivot that would lose the rest.
                                           0,    1, 2,
                                           0,    3, 4,
                                           0,    5, 7,  // No pivot.
                                           1,    0, not_a_number,
                                           0,    1, 0,
                                           0,    0, 1});
  check_cases({{OP(det(a)), Close, {input}}});
}

TEST_CASE("the steps of det share their programs", "[det]") {
  const Engine engine = make_engine(Configuration{});
  const Tensor reversal = flip(eye(engine, 42, 42), {0}).eval();
  const std::int64_t before = engine.statistics().programs_compiled;
  CHECK(read_computed(det(reversal)).values<float>() == std::vector{-1.0F});
  CHECK(engine.statistics().programs_compiled - before <= 5);
}

TEST_CASE("det refuses what is not a real square matrix", "[det]") {
  const Engine engine = shared_engine();
  CHECK_ERROR(det(engine.input({3})), InvalidArgument, "det", "[3]");
  CHECK_ERROR(det(engine.input({3, 3, 2})), InvalidArgument, "det", "[3, 3, 2]");
  CHECK_ERROR(det(engine.input({2, 2}, DType::Complex64)), InvalidArgument, "det", "complex64");
  CHECK_ERROR(det(engine.input({1025, 1025})), LimitExceeded, "det", "1024");
}

}  // namespace
}  // namespace tessera::testing
