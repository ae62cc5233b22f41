#include <tessera/unstable/inspect.hpp>

#include "tests/ops/cases.hpp"
#include "tests/ops/reference/layers.hpp"
#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

using enum Accuracy;
using enum DType;

Input tokens(const Shape& shape) { return floats(shape, -1, 1); }

TEST_CASE("attention weighs values, with heads in groups", "[layers][quick]") {
  check_cases({
      {OP(attention(a, b, c)), Summed, {tokens({2, 3, 5, 7}), tokens({2, 3, 11, 7}), tokens({2, 3, 11, 3})}},
      {OP(attention(a, b, c, {.scale = 0.75F})),
       Summed,
       {tokens({3, 6, 1, 5}), tokens({1, 2, 7, 5}), tokens({1, 2, 7, 9})}},
      {OP(attention(a, b, c)),
       Summed,
       {typed(Float16, {3, 5}), typed(Float16, {7, 5}), typed(Float16, {7, 1})}},
      {OP(attention(a, b, c)), Exact, {tokens({3, 5}), tokens({0, 5}), tokens({0, 3})}},
      {OP(attention(a, b, c)), Exact, {tokens({2, 0, 5}), tokens({2, 7, 5}), tokens({2, 7, 3})}},
  });
}

TEST_CASE("hidden keys count for nothing, also under a softcap", "[layers]") {
  const Input queries = tokens({2, 5, 3});
  const Input keys = tokens({2, 11, 3});
  const Input bias = listed({-inf, -inf, 0.5, -inf, -1, 2, 0, 0, -inf, 1, -inf});
  const Input no_keys_for_some{.dtype = Boolean, .shape = {5, 1}, .listed = {1, 0, 1, 1, 0}};
  check_cases({
      {OP(attention(a, b, c, {.causal = true})), Summed, {queries, keys, keys}},
      {OP(attention(a, b, c, {.causal = true, .past = -2})), Summed, {queries, keys, keys}},
      {OP(attention(a, b, c, {.mask = d})), Summed, {queries, keys, keys, no_keys_for_some}},
      {OP(attention(a, b, c, {.mask = d, .bias = e, .causal = true, .past = 6, .softcap = 0.5F})),
       Summed,
       {queries, keys, keys, typed(Boolean, {2, 1, 11}), bias}},
      {OP(attention_scores(a, b, {.bias = c, .causal = true, .past = 4, .softcap = 2})),
       Summed,
       {queries, keys, bias}},
  });
}

TEST_CASE("attention takes memory in proportion to its tokens", "[layers]") {
  const Engine engine = shared_engine();
  const auto working_bytes = [&](std::int64_t count) {
    const Tensor x = engine.input({count, 32});
    return unstable::memory(engine.compile({x}, {attention(x, x, x)}, {.deferred = true})).working_bytes;
  };
  CHECK(working_bytes(32'000) < 4 * working_bytes(8000) + 4096);
}

TEST_CASE("attention in runs of queries keeps its mask and its diagonal", "[layers]") {
  // So many scores do not fit one run. Each query sees the keys up to its own, and the odd ones only key 0.
  constexpr std::int64_t count = 3000;
  const Engine engine = shared_engine();
  const Tensor positions = reshape(arange(engine, 0, count), {count, 1});
  const Tensor blank = zeros(engine, {count, 1});
  const Tensor mask = logical_or(equal(mod(positions, 2), 0), equal(transpose(positions), 0));
  const Values means = values_of(
      attention(blank, blank, cast(greater_equal(positions, 1000), Float32), {.mask = mask, .causal = true}));
  for (const int query : {0, 1000, 1498, 1501, 1502, 2998, 2999})
    CHECK(means[query] ==
          Approx(query % 2 == 1 ? 0 : std::max(query - 999.0, 0.0) / (query + 1)).epsilon(4e-3));
}

TEST_CASE("rotary embeddings turn halves or neighbours", "[layers]") {
  check_cases({
      {OP(rotary_embedding(a, b, c)), Close, {floats({2, 3, 5, 6}), tokens({5, 3}), tokens({5, 3})}},
      {OP(rotary_embedding(a, b, c)), Close, {floats({3, 5, 7}), tokens({3, 1, 2}), tokens({3, 1, 2})}},
      {OP(rotary_embedding(a, b, c, {.interleaved = true})),
       Close,
       {floats({3, 5, 9}), tokens({5, 3}), tokens({5, 3})}},
      {OP(rotary_embedding(a, b, c, {.interleaved = true})),
       Close,
       {integers({3, 3}), tokens({1}), tokens({1})}},
  });
}

TEST_CASE("attention and rotary embeddings refuse bad arguments", "[layers]") {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({4, 5, 6});
  const Tensor other = engine.input({3, 5, 6});
  CHECK_ERROR(attention(x, other, other), InvalidArgument, "attention", "[3, 5, 6]", "divide");
  CHECK_ERROR(attention(x, engine.input({4, 5, 7}), x), InvalidArgument, "attention", "[4, 5, 7]");
  CHECK_ERROR(attention(x, x, engine.input({4, 2, 6})), InvalidArgument, "attention", "[4, 2, 6]");
  CHECK_ERROR(attention(x, x, x, {.mask = engine.input({5, 5})}), InvalidArgument, "attention", "bias");
  CHECK_ERROR(attention(x, x, x, {.bias = x}), InvalidArgument, "attention", "[4, 5, 5]");
  CHECK_ERROR(attention_scores(x, x, {.softcap = -1}), InvalidArgument, "attention_scores", "-1");
  const Tensor many = engine.input({50000, 1});
  CHECK_ERROR(attention_scores(many, many), LimitExceeded, "attention", "[50000, 50000]");
  CHECK_ERROR(rotary_embedding(x, x, x), InvalidArgument, "rotary_embedding", "half");
  CHECK_ERROR(rotary_embedding(x, engine.input({3}), other), InvalidArgument, "rotary_embedding", "[3]");
}

}  // namespace
}  // namespace tessera::testing
