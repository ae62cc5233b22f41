// Wrong shapes, axes and dtypes throw at the call, naming the op and the values.

#include <tessera/ops.hpp>

#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

struct Operands {
  Engine engine = shared_engine();
  Tensor matrix = engine.input({4, 5});
  Tensor row = engine.input({3});
  Tensor indices = engine.input({2, 3}, DType::Int32);
  Tensor bytes = engine.input({3}, DType::UInt8);
  Tensor complex = engine.input({3}, DType::Complex64);
  Tensor image = engine.input({1, 6, 5, 7});
  Tensor weights = engine.input({4, 6, 3, 3});
};

struct Refusal {
  const char* call_text;
  void (*call)(const Operands&);
  std::string_view value;
};

#define REFUSAL(value, ...)                                                        \
  Refusal {                                                                        \
    #__VA_ARGS__, [](const Operands& x) { static_cast<void>(__VA_ARGS__); }, value \
  }

void check_refusals(std::initializer_list<Refusal> refusals) {
  const Operands operands;
  for (const Refusal& refusal : refusals) {
    const std::string_view text = refusal.call_text;
    INFO(text);
    CHECK_ERROR(refusal.call(operands), InvalidArgument, text.substr(0, text.find('(')), refusal.value);
  }
}

TEST_CASE("elementwise and creation ops refuse bad arguments") {
  check_refusals({
      REFUSAL("[4, 5]", add(x.matrix, x.row)),
      REFUSAL("[3]", where(x.row, x.matrix, 0)),
      REFUSAL("[3]", clip(x.matrix, x.row, 1)),
      REFUSAL("300", add(x.bytes, 300)),
      REFUSAL("float32", bitwise_and(x.row, 1)),
      REFUSAL("float32", left_shift(x.row, 1)),
      REFUSAL("complex64", log(x.complex)),
      REFUSAL("complex64", less(x.complex, 1)),
      REFUSAL("complex64", cast(x.complex, DType::Float32)),
      REFUSAL("-2", zeros(x.engine, {3, -2})),
      REFUSAL("step", arange(x.engine, 0, 5, 0)),
      REFUSAL("-3", linspace(x.engine, 0, 1, -3)),
      REFUSAL("-3", eye(x.engine, -3, 2)),
      REFUSAL("float32", one_hot(x.row, 3)),
      REFUSAL("5", one_hot(x.indices, 3, {.axis = 5})),
  });
}

TEST_CASE("movement ops refuse bad arguments") {
  check_refusals({
      REFUSAL("[4, 5]", reshape(x.matrix, {3, 7})),
      REFUSAL("-1", reshape(x.matrix, {-1, -1})),
      REFUSAL("[0, -1]", reshape(x.matrix, {0, -1})),
      REFUSAL("[4, 5]", squeeze(x.matrix, {0})),
      REFUSAL("7", unsqueeze(x.matrix, {7})),
      REFUSAL("[4, 6]", broadcast_to(x.matrix, {4, 6})),
      REFUSAL("-3", transpose(x.matrix, {0, -3})),
      REFUSAL("2", flip(x.matrix, {2})),
      REFUSAL("step", slice(x.matrix, 0, {.step = 0})),
      REFUSAL("[3]", slice(x.row, {{0, 1}, {0, 1}})),
      REFUSAL("[2, 3]", concat({x.matrix, x.indices})),
      REFUSAL("[3]", stack({x.matrix, x.row})),
      REFUSAL("5", split(x.matrix, {2, 2}, 1)),
      REFUSAL("3", split_evenly(x.matrix, 3)),
      REFUSAL("0", split_evenly(x.matrix, 0)),
      REFUSAL("[4, 5]", pad(x.matrix, {{1, 1}})),
      REFUSAL("[3]", pad(x.row, {{-2, -2}})),
      REFUSAL("6", depth_to_space(x.image, 2)),
      REFUSAL("5", space_to_depth(x.image, 2)),
      REFUSAL("0", space_to_depth(x.image, 0)),
      REFUSAL("[3]", triu(x.row)),
      REFUSAL("float32", gather(x.matrix, x.row)),
      REFUSAL("[2, 3]", gather_elements(x.row, x.indices)),
      REFUSAL("3", gather_nd(x.matrix, x.indices)),
      REFUSAL("[3]", scatter_elements(x.matrix, x.indices, x.row)),
      REFUSAL("[3]", scatter_nd(x.image, x.indices, x.row)),
  });
}

TEST_CASE("reductions and products refuse bad arguments") {
  check_refusals({
      REFUSAL("2", sum(x.matrix, {2})),
      REFUSAL("1", mean(x.matrix, {1, -1})),
      REFUSAL("complex64", max(x.complex)),
      REFUSAL("[0]", argmax(zeros(x.engine, {0}), 0)),
      REFUSAL("-3", softmax(x.matrix, -3)),
      REFUSAL("2", cumsum(x.matrix, 2)),
      REFUSAL("6", top_k(x.matrix, 6)),
      REFUSAL("[4, 5]", matmul(x.matrix, x.matrix)),
      REFUSAL("[]", matmul(x.matrix, zeros(x.engine, {}))),
      REFUSAL("[3] and [2]", matmul(zeros(x.engine, {3, 4, 5}), zeros(x.engine, {2, 5, 4}))),
      REFUSAL("ij,jk", einsum("ij,jk", {x.matrix})),
      REFUSAL("5", einsum("ij,j", {x.matrix, x.row})),
      REFUSAL("k", einsum("ij->k", {x.matrix})),
      REFUSAL("{}", einsum("{}", {x.matrix})),
  });
}

TEST_CASE("layers refuse bad arguments") {
  check_refusals({
      REFUSAL("[4, 5]", conv(x.matrix, x.weights)),
      REFUSAL("6", conv(x.image, x.weights, {.groups = 2})),
      REFUSAL("0", conv(x.image, x.weights, {.groups = 0})),
      REFUSAL("[3]", conv(x.image, x.weights, {.bias = x.row})),
      REFUSAL("stride", conv(x.image, x.weights, {.stride = {0}})),
      REFUSAL("stride", conv(x.image, x.weights, {.stride = {1, 1, 1}})),
      REFUSAL("5", conv(x.image, x.weights, {.dilation = {3}})),
      REFUSAL("6", conv_transpose(x.image, x.weights)),
      REFUSAL("0", max_pool(x.image, {0})),
      REFUSAL("9", average_pool(x.image, {9})),
      REFUSAL("[3]", global_average_pool(x.row)),
      REFUSAL("[3]", batch_norm(x.image, x.row, x.row)),
      REFUSAL("[3]", instance_norm(x.image, {.scale = x.row})),
      REFUSAL("4", group_norm(x.image, 4)),
      REFUSAL("[3]", layer_norm(x.image, {.scale = x.row})),
      REFUSAL("0", local_response_norm(x.image, 0)),
  });
}

}  // namespace
}  // namespace tessera::testing
