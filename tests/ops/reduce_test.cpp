#include "tests/ops/cases.hpp"
#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

using enum Accuracy;
using enum DType;

Input with_ties() { return integers({3, 5, 7}, -2, 2); }
Input with_nan() {
  Input input = floats({3, 5});
  input.listed = {1, not_a_number, 3, not_a_number, -inf, inf, 2, -inf, inf, 0};
  return input;
}

TEST_CASE("sums over any axes", "[quick]") {
  check_cases({
      {OP(sum(a)), Summed, {odd(0, 3)}},
      {OP(sum(a, {0})), Summed, {odd()}},
      {OP(sum(a, {1}, {.keep_dims = true})), Summed, {odd()}},
      {OP(sum(a, {-1})), Summed, {odd()}},
      {OP(sum(a, {2, 0})), Summed, {odd()}},
      {OP(sum(a, {1, 2})), Summed, {floats({3, 4, 6})}},
      {OP(sum(a, {0, 3, 5, 7})), Summed, {floats({2, 1, 3, 2, 1, 2, 3, 3})}},
      {OP(sum(a)), Exact, {floats({})}},
      {OP(sum(a, {1})), Exact, {floats({3, 1, 5})}},
      {OP(sum(a, {1})), Exact, {typed(Int32, {3, 5, 7})}},
      {OP(sum(a)), Exact, {typed(UInt8, {3, 5, 7})}},
      {OP(sum(a, {0})), Exact, {typed(Boolean, {5, 7})}},
      {OP(sum(a, {1})), Summed, {typed(Float16, {5, 7})}},
      {OP(relu(sum(a * b, {1}) + c)), Summed, {odd(), floats({5, 1}), floats({7})}},
  });
}

TEST_CASE("other reductions") {
  check_cases({
      {OP(prod(a, {1})), Relative, {odd()}},
      {OP(prod(a, {2})), Exact, {integers({3, 5, 7})}},
      {OP(mean(a, {0, 2})), Summed, {odd()}},
      {OP(mean(a, {1})), Summed, {typed(UInt8, {5, 7})}},
      {OP(max(a)), Exact, {odd(-3, -1)}},
      {OP(max(a, {1})), Exact, {typed(Int32, {3, 5, 7})}},
      {OP(max(a, {0})), Exact, {typed(Boolean, {2, 7})}},
      {OP(min(a, {2}, {.keep_dims = true})), Exact, {odd(1, 3)}},
      {OP(min(a, {0})), Exact, {typed(UInt8, {5, 7})}},
      {OP(any(a, {0})), Exact, {typed(Boolean, {3, 5, 7})}},
      {OP(any(a)), Exact, {floats({3, 5}, 0, 0)}},
      {OP(all(a, {2})), Exact, {with_ties()}},
      {OP(l1_norm(a, {1})), Summed, {odd()}},
      {OP(l2_norm(a, {0, 1})), Summed, {odd()}},
      {OP(logsumexp(a, {2})), Summed, {odd()}},
      {OP(logsumexp(a, {0})), Summed, {odd(900, 1000)}},
      {OP(variance(a, {1})), Summed, {odd()}},
      {OP(variance(a, {0, 2}, {.keep_dims = true, .correction = 1})), Summed, {odd()}},
  });
}

TEST_CASE("the variance survives a large mean") {
  SKIP_UNLESS(best_precision() == Precision::Float32, "no float32 targets");
  // Halves about 4096 have exact sums, so only a formula that subtracts large squares can be wrong.
  check_cases({{OP(variance(a * 0.5 + 4096, {1})), Summed, {integers({3, 16})}, true}});
}

TEST_CASE("reductions pass NaN and Inf on") {
  check_cases({
      {OP(sum(a, {0})), Summed, {with_nan()}},
      {OP(max(a, {1})), Exact, {with_nan()}},
      {OP(min(a, {0})), Exact, {with_nan()}},
      {OP(argmax(a, -1)), Exact, {with_nan()}},
      {OP(argmin(a, -1)), Exact, {with_nan()}},
      {OP(top_k(a, 4).indices), Exact, {with_nan()}},
      {OP(top_k(a, 4, {.largest = false}).indices), Exact, {with_nan()}},
      {OP(logsumexp(a, {0})), Summed, {with_nan()}},
      {OP(logsumexp(a)), Exact, {listed({-inf, -inf, -inf})}},
      {OP(softmax(a)), Close, {listed({-inf, 1, -inf, 2, 0})}},
      {OP(softmax(a)), Close, {listed({0, inf, 0})}},
      {OP(softmax(a)), Close, {listed({0, inf, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})}},
      {OP(log_softmax(a)), Close, {listed({0, inf, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})}},
  });
}

TEST_CASE("reductions of no elements") {
  const Input empty = floats({3, 0, 5});
  check_cases({
      {OP(sum(a, {1})), Exact, {empty}},
      {OP(sum(a, {0})), Exact, {empty}},
      {OP(prod(a, {1})), Exact, {empty}},
      {OP(max(a, {1})), Exact, {empty}},
      {OP(min(a, {1})), Exact, {integers({3, 0, 5})}},
      {OP(all(a, {1})), Exact, {empty}},
      {OP(mean(a, {1})), Exact, {empty}},
      {OP(softmax(a, 1)), Exact, {empty}},
      {OP(cumsum(a, 1)), Exact, {empty}},
      {OP(matmul(a, b)), Exact, {floats({3, 0}), floats({0, 5})}},
  });
}

TEST_CASE("an empty list of axes means none") {
  const Engine engine = make_engine();
  const Tensor x = counting(engine, {2, 1, 2}, -1);
  const Axes none;
  const auto gives = [](const Tensor& result, const Shape& shape, const Values& values) {
    return result.shape() == shape && values_of(result) == values;
  };
  CHECK(count_passes(engine, [&] { CHECK(gives(sum(x, none), {2, 1, 2}, {-1, 0, 1, 2})); }) > 0);
  CHECK(gives(sum(x), {}, {2}));
  CHECK(gives(sum(x, all_axes, {.keep_dims = true}), {1, 1, 1}, {2}));
  CHECK(gives(squeeze(x, none), {2, 1, 2}, {-1, 0, 1, 2}));
  CHECK(gives(flip(x, none), {2, 1, 2}, {-1, 0, 1, 2}));
  CHECK(gives(resize(x, {.axes = none}), {2, 1, 2}, {-1, 0, 1, 2}));
  CHECK_ERROR(resize(x, {.axes = none, .sizes = {4, 1, 4}}), InvalidArgument, "3 sizes", "0 axes");
  CHECK_ERROR(transpose(x, none), InvalidArgument, "[] is not a permutation");
  // So `sum(x, {}, {.keep_dims = true})` does not compile.
  STATIC_REQUIRE_FALSE(std::is_default_constructible_v<AxesOrAll>);
}

TEST_CASE("over no axis, each element is reduced alone") {
  check_cases({
      {OP(sum(a, Axes{}, {.keep_dims = true})), Exact, {typed(UInt8, {3, 5, 7})}},
      {OP(max(a, Axes{})), Exact, {with_nan()}},
      {OP(any(a, Axes{})), Exact, {with_ties()}},
      {OP(mean(a, Axes{})), Summed, {odd()}},
      {OP(l2_norm(a, Axes{})), Summed, {odd()}},
      {OP(logsumexp(a, Axes{})), Summed, {odd()}},
      {OP(variance(a, Axes{})), Summed, {odd()}},
      {OP(rms_norm(a, {.axes = Axes{}})), Summed, {odd()}},
  });
}

TEST_CASE("positions of extremes") {
  check_cases({
      {OP(argmax(a, -1)), Exact, {odd(-3, -1)}},
      {OP(argmin(a, 0, {.keep_dims = true})), Exact, {odd(1, 3)}},
      {OP(argmax(a, 1)), Exact, {with_ties()}},
      {OP(argmin(a, 2, {.last_index = true})), Exact, {with_ties()}},
      {OP(argmax(a, -1)), Exact, {listed({16777216, 16777217, 16777216}, Int32)}},
      {OP(top_k(a, 3).values), Exact, {odd()}},
      {OP(top_k(a, 7).indices), Exact, {with_ties()}},
      {OP(top_k(a, 2, {.axis = 1, .largest = false}).indices), Exact, {with_ties()}},
      {OP(top_k(a, 1, {.axis = 0}).values), Exact, {typed(Int32, {5, 7})}},
      {OP(top_k(a, 0).values), Exact, {odd()}},
  });
}

TEST_CASE("softmax and running sums") {
  check_cases({
      {OP(softmax(a)), Close, {odd()}},
      {OP(softmax(a, 1)), Close, {odd(990, 1000)}},
      {OP(softmax(a, 0)), Close, {odd(-1000, -990)}},
      {OP(log_softmax(a)), Summed, {odd(-200, 200)}},
      {OP(log_softmax(a, 1)), Summed, {typed(Float16, {3, 5, 7})}},
      {OP(cumsum(a, -1)), Summed, {odd()}},
      {OP(cumsum(a, 0, {.exclusive = true})), Summed, {odd()}},
      {OP(cumsum(a, 1, {.reverse = true})), Exact, {typed(Int32, {3, 5, 7})}},
      {OP(cumsum(a, 1, {.exclusive = true, .reverse = true})), Exact, {typed(UInt8, {3, 37})}},
  });
}

TEST_CASE("axes longer than a shader may loop") {
  const Input row = floats({70001}, 0, 0.5);
  check_large_cases({
      {OP(sum(a)), Summed, {row}},
      {OP(sum(a, {0})), Exact, {integers({66001, 3})}},
      {OP(mean(a, {0, 2})), Summed, {floats({301, 3, 299}, 0, 3)}},
      {OP(max(a)), Exact, {floats({301, 299}, -9, -1)}},
      {OP(variance(a)), Summed, {row}},
      {OP(logsumexp(a)), Summed, {row}},
      {OP(argmax(a, 0, {.last_index = true})), Exact, {integers({70001}, 0, 999)}},
      {OP(argmin(a, 1)), Exact, {integers({3, 20011}, 0, 9999)}},
      {OP(softmax(a)), Relative, {row}},
      {OP(cumsum(a, -1)), Exact, {integers({70001})}},
      {OP(top_k(a, 5).indices), Exact, {integers({20011}, 0, 9999)}},
      {OP(top_k(a, 301).values), Exact, {floats({3, 301})}},
      {OP(matmul(a, b)), Exact, {integers({3, 70001}), integers({70001, 3})}},
  });
}

TEST_CASE("matmul", "[quick]") {
  check_cases({
      {OP(matmul(a, b)), Summed, {floats({5, 7}), floats({7, 3})}},
      {OP(matmul(a, b)), Summed, {floats({8, 12}), floats({12, 16})}},
      {OP(matmul(a, b)), Summed, {floats({5, 1}), floats({1, 3})}},
      {OP(matmul(a, b, {.transpose_a = true})), Summed, {floats({7, 5}), floats({7, 3})}},
      {OP(matmul(a, b, {.transpose_b = true})), Summed, {odd(), floats({3, 7})}},
      {OP(matmul(a, b, {true, true})), Summed, {odd(), floats({3, 9, 5})}},
      {OP(matmul(a, b)), Summed, {floats({2, 1, 5, 7}), floats({3, 7, 3})}},
      {OP(matmul(a, b)), Summed, {floats({2, 1, 2, 1, 1, 2, 3, 3}), floats({2, 1, 2, 1, 1, 3, 1})}},
      {OP(matmul(a, b)), Summed, {floats({5}), odd()}},
      {OP(matmul(a, b)), Summed, {odd(), floats({7})}},
      {OP(matmul(a, b)), Summed, {floats({7}, 0, 3), floats({7}, 0, 3)}},
      {OP(matmul(a, b)), Exact, {integers({5, 7}, -9999, 9999), integers({7, 3}, -9999, 9999)}},
      {OP(matmul(a, b)), Summed, {typed(Float16, {5, 7}), typed(Float16, {7, 3})}},
      {OP(relu(matmul(transpose(a), b * 2) + c)), Summed, {floats({7, 5}), floats({7, 3}), floats({3})}},
      {OP(matmul(a, b)), Summed, {with_nan(), floats({5, 3})}},
  });
}

TEST_CASE("einsum") {
  check_cases({
      {OP(einsum("bij,bjk->bik", {a, b})), Summed, {odd(), floats({3, 7, 3})}},
      {OP(einsum("ij,kj", {a, b})), Summed, {floats({5, 7}), floats({3, 7})}},
      {OP(einsum("kji", {a})), Exact, {odd()}},
      {OP(einsum("ijk->j", {a})), Summed, {odd()}},
      {OP(einsum("ii", {a})), Summed, {floats({5, 5}, 0, 3)}},
      {OP(einsum("...ii ->...i", {a})), Exact, {floats({3, 5, 5})}},
      {OP(einsum("i,j->ji", {a, b})), Close, {floats({5}), floats({3})}},
      {OP(einsum("...ij,...j->...i", {a, b})), Summed, {floats({2, 1, 5, 7}), floats({3, 7})}},
      {OP(einsum("bqhd,bkhd->bhqk", {a, b})), Summed, {floats({2, 3, 2, 5}), floats({2, 7, 2, 5})}},
      {OP(einsum("ij,jk,kl->li", {a, b, c})), Summed, {floats({3, 5}), floats({5, 7}), floats({7, 3})}},
      {OP(einsum("ij,ij->i", {a, b})), Exact, {integers({5, 7}), integers({5, 7})}},
  });
}

}  // namespace
}  // namespace tessera::testing
