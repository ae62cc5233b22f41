#include "tests/ops/cases.hpp"
#include "tests/ops/reference/layers.hpp"
#include "tests/support/support.hpp"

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
  CHECK_ERROR(attention(many, many, many), LimitExceeded, "attention", "[50000, 50000]");
  CHECK_ERROR(rotary_embedding(x, x, x), InvalidArgument, "rotary_embedding", "half");
  CHECK_ERROR(rotary_embedding(x, engine.input({3}), other), InvalidArgument, "rotary_embedding", "[3]");
}

}  // namespace
}  // namespace tessera::testing
