#pragma once

// The passes behind every reduction.

#include <string_view>

#include "ops/support/arguments.hpp"

namespace tessera::ops {

enum class Fold : std::uint8_t { Sum, Product, Least, Greatest };

struct Reduction {
  Fold fold = Fold::Sum;
  AxisSet axes;
  bool keep_dims = false;
  /// Gives the position of the least or greatest element along the one axis, instead of its value.
  bool gives_position = false;
  bool prefers_last = false;
};

/// These two are of the result of any op that reduces as this does.
Shape reduced_shape(const Shape& input, const Reduction& reduction);
Placement reduced_placement(const Shape& input, const Reduction& reduction);

/// The result has `dtype`, and partial results keep float32. Long reductions take several passes.
Tensor reduce(std::string_view op, const Tensor& x, const Reduction& reduction, DType dtype);

/// The sum of exp(x) is `scaled_sum * exp(shift)`, where the shift is the greatest x, made finite. Both are
/// float32.
struct ExpSum {
  Tensor shift;
  Tensor scaled_sum;
};
/// For a lowering. Reads `x` only once, by rescaling the sum whenever the shift grows.
ExpSum sum_exponentials(const DeviceProfile& device, std::string_view op, const Tensor& x,
                        const AxisSet& axes, bool keep_dims);

/// What leaves any other element of this dtype as it is.
glsl::Value identity_of(Fold fold, DType dtype);
glsl::Value fold_values(Fold fold, const glsl::Value& a, const glsl::Value& b);

/// Folds the candidate {value, position} into `best`. NaN wins, and a negative position marks no candidate.
void keep_better(Fold fold, bool prefers_last, std::span<glsl::Value, 2> best, const glsl::Value& value,
                 const glsl::Value& position);

/// For a lowering: a map around a reduction, with which it fuses. `x` has the result's shape, and `other`, if
/// given, broadcasts to it.
template <class Function>
Tensor around_reduction(std::string_view op, const Tensor& x, const Tensor& other, DType dtype, double cost,
                        const Function& function) {
  const auto map = [function](glsl::Invocation& in, const glsl::Index& at) {
    return function(in.read(0, at), in.input_count() > 1
                                        ? in.read(1, glsl::broadcast_index(at, in.input_shape(1)))
                                        : glsl::Value());
  };
  return graph::apply(glsl::map_kernel(op, {.elementwise = true, .cost = cost, .keeps_float32 = true}, map),
                      other ? std::vector{x, other} : std::vector{x}, x.shape(), dtype);
}

}  // namespace tessera::ops
