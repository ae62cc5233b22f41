// Operators that draw random numbers. Each run of a network draws others, and a new network the same again.

#include <array>
#include <bit>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/random.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/model/evaluation.hpp"

namespace tessera::models::detail {
namespace {

RandomOptions next_numbers(const Call& call) {
  const std::int64_t own_seed = std::bit_cast<std::int32_t>(call.real("seed", 0));
  return {.seed = call.evaluation().seed(),
          .stream = own_seed * (std::int64_t{1} << 31) + call.evaluation().next_stream()};
}

Shape shape_to_fill(const Call& call) {
  return call.has(0) ? call[0].shape() : Shape(call.integers("shape"));
}

DType asked_dtype(const Call& call, DType otherwise) {
  return dtype_for(type_attribute(call.node())).value_or(otherwise);
}

Results uniform_numbers(const Call& call) {
  const float low = call.real("low", 0);
  Tensor drawn = random_uniform(call.engine(), shape_to_fill(call), next_numbers(call));
  // A float16 must not round up to 1.
  if (type_attribute(call.node()) == ElementType::Float16 ||
      (call.has(0) && call.binding(0).narrow_type == ElementType::Float16))
    drawn = minimum(drawn, 1 - 0x1p-11F);
  return drawn * (call.real("high", 1) - low) + low;
}

Results normal_numbers(const Call& call) {
  return random_normal(call.engine(), shape_to_fill(call), next_numbers(call)) * call.real("scale", 1) +
         call.real("mean", 0);
}

Results bernoulli_trials(const Call& call) {
  const Tensor drawn = random_uniform(call.engine(), call[0].shape(), next_numbers(call));
  return cast(less(drawn, call[0]), asked_dtype(call, call[0].dtype()));
}

/// The class is the number of running sums that a uniform number has reached.
Results multinomial_samples(const Call& call) {
  require(call[0].rank() == 2 && call[0].shape()[1] > 0, "the input {} must be [batch, classes]",
          call[0].shape());
  const Tensor running = unsqueeze(cumsum(softmax(call[0]), 1), {1});
  const Tensor drawn = random_uniform(call.engine(), {call[0].shape()[0], call.integer("sample_size", 1), 1},
                                      next_numbers(call));
  const Tensor reached =
      less_equal(slice(running, 2, {.stop = -1}), drawn * slice(running, 2, {.start = -1}));
  return cast(sum(reached, {2}), asked_dtype(call, DType::Int32));
}

constexpr auto random_table = std::to_array<Operator>({
    {"Bernoulli", bernoulli_trials},
    {"Multinomial", multinomial_samples},
    {"RandomNormal", normal_numbers},
    {"RandomNormalLike", normal_numbers, "t"},
    {"RandomUniform", uniform_numbers},
    {"RandomUniformLike", uniform_numbers, "t"},
});

}  // namespace

std::span<const Operator> random_operators() { return random_table; }

}  // namespace tessera::models::detail
