#include "engine/half_range.hpp"

#include <algorithm>
#include <cmath>

#include "tex_util/elements.hpp"

namespace tessera::detail {
namespace {

/// Drivers may flush what is smaller.
constexpr float least_normal_half = 0x1p-14F;
constexpr float largest_half = 65504;

float magnitude_at(const Array& values, std::int64_t index) {
  return std::abs(load<float>(values.bytes, index));
}

/// Whether it is on the host, and all of it is too small for a half.
bool is_epsilon(const Node& node) {
  bool is_zero = true;
  for (std::int64_t i = 0; node.host && i < node.shape.elements(); ++i) {
    if (!(magnitude_at(*node.host, i) < least_normal_half)) return false;
    is_zero = is_zero && magnitude_at(*node.host, i) == 0;
  }
  return !is_zero;
}

}  // namespace

bool is_delicate_leaf(const Node& leaf, const HalfStorage& halves) {
  if (!halves.are_stored || leaf.dtype != DType::Float32) return false;
  // A plan's number may turn out to be anything, and a tensor in float32 was kept so for a reason.
  if (leaf.placeholder) return leaf.is_uniform();
  if (!leaf.storages.empty()) return leaf.storages.front().layout.encoding == Encoding::Float32;
  // What the host computed may be an epsilon, or its reciprocal, in places. In larger data, one small element
  // means nothing.
  if (!leaf.is_uniform() && leaf.shape.elements() >= halves.host_threshold) return is_epsilon(leaf);
  for (std::int64_t i = 0; i < leaf.shape.elements(); ++i) {
    const float magnitude = magnitude_at(*leaf.host, i);
    if (magnitude > 0 && magnitude < least_normal_half) return true;
    if (magnitude > largest_half && std::isfinite(magnitude) && !leaf.is_uniform()) return true;
  }
  return false;
}

bool inherits_delicacy(const Node& pending, const Node& input) {
  const glsl::Kernel& kernel = pending.operation->kernel;
  if (pending.dtype != DType::Float32 || (kernel.block && !kernel.traits.keeps_float32)) return false;
  return input.is_uniform() || is_epsilon(input) ||
         std::ranges::all_of(pending.operation->inputs, [&](const NodePtr& other) {
           return other->shape.elements() <= input.shape.elements();
         });
}

}  // namespace tessera::detail
