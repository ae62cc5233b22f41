#pragma once

// What the kernels of suppression share: the test of two boxes, and sets of boxes as the bits of an int.

#include "glsl/kernel.hpp"
#include "ops/select/boxes.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera::ops {

inline constexpr std::int64_t word_bits = 32;

inline glsl::Value bit_at(const glsl::Coord& place) {
  return narrow(math::left_shift(1, to_value(place % word_bits)), DType::Int32);
}
inline glsl::Value has_any(const glsl::Value& word, const glsl::Value& bits) {
  return !equal(math::bitwise_and(word, bits), 0);
}

/// From `first_input` on, the kernel's inputs are the boxes, their classes and the limit of overlap.
inline glsl::Value boxes_overlap(glsl::Invocation& in, int first_input, const glsl::Coord& group,
                                 const glsl::Coord& a, const glsl::Coord& b) {
  const auto box = [&](const glsl::Coord& which) {
    const auto number = [&](int i) { return in.read(first_input, {group, which, i}); };
    return BoxCorners{number(0), number(1), number(2), number(3)};
  };
  const auto class_of = [&](const glsl::Coord& which) {
    return in.read(first_input + 1, glsl::broadcast_index({group, which}, in.input_shape(first_input + 1)));
  };
  const glsl::Value iou = intersection_over_union(box(a), box(b));
  return equal(class_of(a), class_of(b)) && iou > 0.0F && iou > in.read(first_input + 2, {});
}

}  // namespace tessera::ops
