#include "tests/ops/cases.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using enum Accuracy;
using enum DType;

constexpr bool float32_only = true;

Input specials() {
  return listed({not_a_number, inf, -inf, 0, 1, -1, 0.5, -0.5, 2, -2, 50, -50, 200, -200, 1e-3});
}
Input tiny() { return listed({1e-20, -1e-12, 1e-7, -1e-6, 1e-5, -1e-4, 1e-3, -0.01, 0.03, -0.1, 0.3}); }
Input column(Input input) {
  input.shape.push_back(1);
  return input;
}
Input edge_integers() {
  return listed({0, 1, -1, 2, 3, -3, 7, -7, 16777217, -16777217, 2147483647, -2147483647}, Int32);
}

/// Each function on random values in a range, and on the special values.
void check_functions(const std::vector<Expression>& functions, Accuracy accuracy, const Input& usual,
                     const Input& special = specials()) {
  std::vector<Case> cases;
  for (const Expression& function : functions) {
    cases.push_back({function, accuracy, {usual}});
    // In the shape of the usual values, they need no other program.
    Input padded = usual;
    padded.listed = special.listed;
    cases.push_back({function, accuracy, {padded}, float32_only});
  }
  check_cases(cases);
}

void check_pairs(const std::vector<Expression>& functions, Accuracy accuracy, const Input& a,
                 const Input& b) {
  std::vector<Case> cases;
  cases.reserve(functions.size());
  for (const Expression& function : functions) cases.push_back({function, accuracy, {a, b}});
  check_cases(cases);
}

TEST_CASE("arithmetic broadcasts", "[quick]") {
  check_cases({
      {OP(a + b), Close, {odd(), odd()}},
      {OP(a - b), Close, {odd(), floats({7})}},
      {OP(a * b), Close, {floats({3, 1, 7}), floats({5, 1})}},
      {OP(a / b), Relative, {floats({}), odd(0.5, 3)}},
      {OP(a + b), Close, {floats({}), floats({})}},
      {OP(a + b), Close, {floats({2, 1, 3, 1, 2, 1, 3, 1}), floats({3, 1, 2, 1, 3, 1, 3})}},
      {OP(a + b), Close, {floats({0, 3}), floats({1, 3})}},
      {OP(2 - a * 0.5), Close, {odd()}},
      {OP(tanh(sigmoid(relu(a * b + c)))), Close, {odd(), odd(), floats({5, 1})}},
  });
}

TEST_CASE("dtypes are promoted") {
  check_cases({
      {OP(a + b), Exact, {odd(Boolean), odd(UInt8)}},
      {OP(a + b), Exact, {odd(UInt8), odd(Int32)}},
      {OP(a - b), Exact, {odd(Int32), odd(Int64)}},
      {OP(a * b), Close, {integers({3, 5, 7}), odd(Float16)}},
      {OP(a * b), Close, {odd(Float16), odd()}},
      {OP(a * 0.5), Exact, {odd(Float16)}},
      {OP(a * 0.5), Exact, {odd(UInt8)}},
      {OP(a + 200), Exact, {odd(UInt8)}},
      {OP(a + 16777217), Exact, {odd(Boolean)}},
      {OP(a / b), Relative, {integers({3, 5, 7}), integers({7}, 1, 9)}},
      {OP(sqrt(a)), Relative, {odd(UInt8)}},
      {OP(relu(a)), Exact, {odd(Int32)}},
      {OP(prelu(a, 3)), Exact, {integers({3, 5, 7})}},
  });
}

TEST_CASE("integer arithmetic is exact and wraps") {
  const std::vector<Expression> functions{
      OP(a + b),      OP(a * b),         OP(floor_divide(a, b)), OP(mod(a, b)),     OP(truncate_divide(a, b)),
      OP(fmod(a, b)), OP(minimum(a, b)), OP(maximum(a, b)),      OP(greater(a, b)), OP(equal(a, b - 1))};
  check_pairs(functions, Exact, column(edge_integers()), edge_integers());
  check_pairs({OP(a - b), OP(a * b), OP(floor_divide(a * b, 3)), OP(mod(a, b))}, Exact, odd(UInt8),
              odd(UInt8));
  check_cases({
      {OP(pow(a, b)), Exact, {integers({9, 1}, -5, 5), listed({-3, -2, -1, 0, 1, 2, 3, 11, 13, 31}, Int32)}},
      {OP(abs(a) * sign(a) + negative(a) + square(a)), Exact, {edge_integers()}},
      {OP(floor(a) + round(a) - ceil(a)), Exact, {odd(Int32)}},
      {OP(clip(a, -16777217, 16777217)), Exact, {odd(Int32)}},
      {OP(negative(a)), Exact, {odd(UInt8)}},
  });
}

TEST_CASE("division of floats rounds as NumPy does") {
  const Input dividends = column(listed({-7, 7, 0, 5.5, -5.5, 6, -6, 0.25, 1000, not_a_number, 21}));
  const Input divisors = listed({3, -3, 2, -2, 0.5, 7, 1.5});
  check_pairs({OP(floor_divide(a, b)), OP(mod(a, b)), OP(truncate_divide(a, b)), OP(fmod(a, b))}, Exact,
              dividends, divisors);
  check_pairs({OP(mod(a, b)), OP(fmod(a, b))}, Close, odd(-9, 9), odd(0.5, 3));
}

TEST_CASE("pow, atan2, minimum and maximum are defined everywhere") {
  const Input values = listed({0, 1, -1, 2, -2, 3, -4, 0.5, -0.5, 1.5, inf, -inf, not_a_number});
  check_pairs({OP(pow(a, b)), OP(atan2(a, b)), OP(a / b)}, Close, column(values), values);
  check_pairs({OP(minimum(a, b)), OP(maximum(a, b)), OP(clip(a, b, 1))}, Exact, column(values), values);
  check_cases({
      {OP(pow(a, b)), Relative, {odd(0.1, 4), odd()}},
      {OP(pow(a, 2)), Relative, {odd()}},
      {OP(pow(a, 3)), Relative, {odd()}},
      {OP(pow(2, a)), Relative, {odd()}},
      {OP(atan2(a, b)), Close, {odd(), odd()}},
      {OP(clip(a, b, c)), Exact, {odd(), floats({7}, -2, 0), floats({5, 1}, 0, 2)}},
  });
}

TEST_CASE("signs and rounding") {
  check_functions(
      {OP(negative(a)), OP(abs(a)), OP(sign(a)), OP(floor(a)), OP(ceil(a)), OP(trunc(a)), OP(round(a)),
       OP(relu(a))},
      Exact, odd(),
      listed({0.5, 1.5, 2.5, -0.5, -1.5, -2.5, 0.49999997, 8388609, -3e10, 0, inf, -inf, not_a_number}));
}

TEST_CASE("exponentials, logarithms and roots") {
  check_functions({OP(exp(a)), OP(expm1(a)), OP(square(a)), OP(reciprocal(a)), OP(cbrt(a))}, Relative, odd());
  check_functions({OP(sqrt(a)), OP(rsqrt(a))}, Relative, odd(0.01, 90));
  check_functions({OP(log(a)), OP(log2(a)), OP(log10(a)), OP(log1p(a))}, Close, odd(0.01, 90));
}

TEST_CASE("trigonometric and hyperbolic functions") {
  check_functions({OP(sin(a)), OP(cos(a))}, Close, odd(-9, 9));
  check_functions({OP(tan(a))}, Close, odd(-1.3, 1.3), listed({0, 2, -4, not_a_number, inf}));
  check_functions({OP(asin(a)), OP(acos(a)), OP(atanh(a))}, Close, odd(-0.99, 0.99));
  check_functions({OP(atan(a)), OP(sinh(a)), OP(cosh(a)), OP(tanh(a)), OP(asinh(a)), OP(erf(a))}, Close,
                  odd());
  check_functions({OP(acosh(a))}, Close, odd(1.01, 9));
}

TEST_CASE("functions that pass through 0 keep their digits near it") {
  check_functions({OP(expm1(a)), OP(log1p(a)), OP(sinh(a)), OP(tanh(a)), OP(asinh(a)), OP(atanh(a)),
                   OP(asin(a)), OP(atan(a)), OP(erf(a))},
                  Relative, odd(-0.5, 0.5), tiny());
}

TEST_CASE("activations") {
  const Input special = listed({not_a_number, 0, 1, -1, 3, -3, 20, -20, 50, -50, 200, -200, 1e4, -1e4, inf});
  check_functions(
      {OP(leaky_relu(a)), OP(elu(a)), OP(selu(a)), OP(celu(a, 2)), OP(gelu(a)), OP(gelu_tanh(a)),
       OP(sigmoid(a)), OP(hard_sigmoid(a)), OP(hard_swish(a)), OP(silu(a)), OP(mish(a)), OP(softplus(a))},
      Close, odd(-6, 6), special);
  check_cases({
      {OP(softsign(a)), Close, {odd()}},
      {OP(prelu(a, b)), Close, {odd(), floats({3, 1, 1})}},
      {OP(leaky_relu(a, 1.5) + elu(a, 2) + selu(a, 2, 3) + hard_sigmoid(a, 0.5, 0.25)), Close, {odd()}},
  });
}

TEST_CASE("comparisons and logic") {
  check_pairs({OP(equal(a, b)), OP(not_equal(a, b)), OP(less(a, b)), OP(less_equal(a, b)), OP(greater(a, b)),
               OP(greater_equal(a, b)), OP(logical_and(a, b))},
              Exact, column(specials()), specials());
  check_pairs({OP(logical_and(a, b)), OP(logical_or(a, b)), OP(logical_xor(a, b)), OP(equal(a, b))}, Exact,
              odd(Boolean), typed(Boolean, {5, 1}));
  check_cases({
      {OP(is_nan(a)), Exact, {specials()}},
      {OP(is_inf(a)), Exact, {specials()}},
      {OP(is_finite(a)), Exact, {specials()}},
      {OP(is_nan(a / a)), Exact, {specials()}},
      {OP(not_equal(a, a)), Exact, {specials()}},
      {OP(is_nan(a)), Exact, {listed({1, not_a_number, inf}, Float16)}},
      {OP(logical_not(a)), Exact, {integers({3, 5}, -1, 1)}},
      {OP(where(a, b, c)), Exact, {typed(Boolean, {3, 1, 1}), specials(), column(specials())}},
      {OP(where(greater(a, 0), sqrt(a), 0)), Close, {odd()}},
      {OP(where(a, b, c)), Exact, {integers({7}, -1, 1), odd(Int32), odd(UInt8)}},
  });
}

TEST_CASE("bitwise ops") {
  for (const DType dtype : {Int32, UInt8, Boolean}) {
    check_pairs({OP(bitwise_and(a, b)), OP(bitwise_or(a, b)), OP(bitwise_xor(a, b)), OP(bitwise_not(a))},
                Exact, odd(dtype), typed(dtype, {7}));
  }
  const std::vector<Expression> shifts{OP(left_shift(a, b)), OP(right_shift(a, b))};
  check_pairs(shifts, Exact, column(edge_integers()), listed({0, 1, 7, 31, 32, 33, 100, -1}, Int32));
  check_pairs(shifts, Exact, typed(UInt8, {5, 1}), listed({0, 1, 7, 8, 33}, UInt8));
}

TEST_CASE("casts") {
  const Input halves = listed({1.0009, 1.00048828125, 1.00146484375, 65519, 65520, 70000, -1e9, 6e-8, 2.9e-8,
                               3e-5, inf, not_a_number, 0.1});
  check_cases({
      {OP(cast(a, Int32)), Exact, {listed({1.9, -1.9, 0.5, -0.5, 2048, not_a_number})}},
      {OP(cast(a, UInt8)), Exact, {odd(0, 255)}},
      {OP(cast(a, Boolean)), Exact, {specials()}},
      {OP(cast(a, Float16)), Exact, {halves}, float32_only},
      {OP(cast(cast(a, Float16), Float32) * 2), Exact, {halves}, float32_only},
      {OP(cast(a, Float16)), Exact, {listed({2049, 2051, 65519, 65520, -70000}, Int32)}},
      {OP(cast(a, Float32)), Exact, {odd(Int32)}, float32_only},
      {OP(cast(a, UInt8)), Exact, {odd(Int32)}},
      {OP(cast(a, Boolean)), Exact, {listed({0, 256, -1, 16777216}, Int32)}},
      {OP(cast(a, Int64)), Exact, {odd(Int32)}},
      {OP(cast(a, Int32)), Exact, {odd(UInt8)}},
      {OP(cast(a, Float32)), Exact, {odd(Boolean)}},
      {OP(cast(a, Float32)), Exact, {odd(Float16)}},
      {OP(cast(a, Complex64)), Exact, {odd(UInt8)}},
  });
}

TEST_CASE("complex arithmetic") {
  const Input z = odd(Complex64);
  const Input away_from_zero{Complex64, {5, 1}, 0.5, 3};
  check_pairs({OP(a + b), OP(a - b), OP(a * b), OP(a / b)}, Summed, z, away_from_zero);
  check_cases({
      {OP(complex(a, b)), Exact, {odd(), odd()}},
      {OP(complex(a, b)), Exact, {odd(), floats({7})}},
      {OP(real(a)), Exact, {z}},
      {OP(imag(a)), Exact, {z}},
      {OP(imag(a) + real(a) + conj(a)), Exact, {odd()}},
      {OP(conj(a)), Exact, {z}},
      {OP(negative(a)), Exact, {z}},
      {OP(abs(a)), Relative, {z}},
      {OP(abs(complex(a, a))), Relative, {listed({0, 3e30, 4e-30, inf})}, float32_only},
      {OP(square(a)), Summed, {z}},
      {OP(reciprocal(a)), Close, {away_from_zero}},
      {OP(a * b + 2), Summed, {z, floats({7})}},
      {OP(equal(a, where(b, a, conj(a)))), Exact, {z, odd(Boolean)}},
      {OP(not_equal(a, where(b, a, real(a)))), Exact, {z, odd(Boolean)}},
  });
}

TEST_CASE("creation") {
  check_cases({
      {OP(full(engine, {3, 5}, 2.5)), Exact},
      {OP(full(engine, {7}, 17378479)), Exact},
      {OP(full(engine, {2, 3, 1}, 200, UInt8)), Exact},
      {OP(zeros(engine, {3, 3}, Boolean)), Exact},
      {OP(zeros(engine, {0, 3})), Exact},
      {OP(ones(engine, {1, 2, 1, 2, 1, 2, 1, 3}, Float16)), Exact},
      {OP(ones(engine, {5}, Complex64)), Exact},
      {OP(arange(engine, 0, 11)), Exact},
      {OP(arange(engine, 16777230, 16777210, -3)), Exact},
      {OP(arange(engine, 5, 2)), Exact},
      {OP(arange(engine, -1.0, 2.0, 0.35)), Close},
      {OP(arange(engine, 1, 9, 1, Float32)), Exact},
      {OP(linspace(engine, -1, 0.7, 13)), Close},
      {OP(slice(linspace(engine, 0.1, 0.7, 43), 0, {.step = 42})), Exact},
      {OP(eye(engine, 5, 7)), Exact},
      {OP(eye(engine, 7, 5, {.diagonal = -2, .dtype = Int32})), Exact},
      {OP(one_hot(a, 5)), Exact, {integers({3, 7}, -7, 7)}},
      {OP(one_hot(a, 3, {.axis = 1, .dtype = Boolean})), Exact, {integers({3, 7}, 0, 2)}},
  });
}

}  // namespace
}  // namespace tessera::testing
