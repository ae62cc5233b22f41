#include "engine/plan/half_range.hpp"

#include <algorithm>
#include <cmath>

#include "tex_util/elements.hpp"

namespace tessera::detail {
namespace {

/// Drivers may flush what is smaller.
constexpr float least_normal_half = 0x1p-14F;
constexpr float largest_half = 65504;
/// A longer vector is taken for a signal.
constexpr std::int64_t most_channels = 16384;

float magnitude_at(const Array& values, std::int64_t index) {
  return std::abs(load<float>(values.bytes, index));
}

/// Whether it is on the host, and all of it is too small for a half.
bool is_epsilon(const Vertex& vertex) {
  bool is_zero = true;
  for (std::int64_t i = 0; vertex.values && i < vertex.shape.elements(); ++i) {
    if (!(magnitude_at(*vertex.values, i) < least_normal_half)) return false;
    is_zero = is_zero && magnitude_at(*vertex.values, i) == 0;
  }
  return !is_zero;
}

bool is_delicate_leaf(const Vertex& leaf, std::int64_t host_threshold) {
  const std::int64_t count = leaf.shape.elements();
  // A plan's number may turn out to be anything, and a tensor in float32 was kept so for a reason.
  if (leaf.placeholder) return leaf.is_uniform() || count == 1;
  if (!leaf.stored.empty()) return leaf.stored.front().encoding == Encoding::Float32;
  // What the host computed, or has for each channel, may be an epsilon in places. In other data, one small
  // element means nothing.
  const bool is_by_channel = count <= most_channels && std::ranges::count(leaf.shape, count) > 0;
  const bool may_guard = leaf.is_uniform() || count < host_threshold || is_by_channel;
  for (std::int64_t i = 0; i < count; ++i) {
    const float magnitude = magnitude_at(*leaf.values, i);
    if (may_guard && magnitude > 0 && magnitude < least_normal_half) return true;
    if (magnitude > largest_half && std::isfinite(magnitude) && !leaf.is_uniform()) return true;
  }
  return is_epsilon(leaf);
}

}  // namespace

bool is_delicate(const Vertex& vertex, const std::vector<Vertex>& vertices, const Choices& choices) {
  if (vertex.precision.value_or(choices.precision) != Precision::Float16 || vertex.dtype != DType::Float32)
    return false;
  if (!vertex.kernel) return is_delicate_leaf(vertex, choices.host_threshold);
  if (vertex.kernel->block && !vertex.kernel->traits.keeps_float32) return false;
  std::int64_t largest = 0;
  for (const int input : vertex.inputs) largest = std::max(largest, vertices[input].shape.elements());
  return std::ranges::any_of(vertex.inputs, [&](int id) {
    const Vertex& input = vertices[id];
    return input.is_delicate && (input.is_uniform() || input.placeholder ||
                                 input.shape.elements() == largest || is_epsilon(input));
  });
}

void keep_coordinates_exact(std::vector<Vertex>& vertices) {
  std::vector<bool> holds_coordinates(vertices.size());
  for (std::size_t id = vertices.size(); id-- > 0;) {
    Vertex& vertex = vertices[id];
    vertex.is_delicate |= holds_coordinates[id];
    if (!vertex.kernel) continue;
    const glsl::Traits& traits = vertex.kernel->traits;
    const bool moves_them = holds_coordinates[id] && vertex.kernel->map && traits.cost == 0;
    for (std::size_t input = 0; input < vertex.inputs.size(); ++input) {
      if (moves_them || (traits.coordinate_inputs >> input & 1) != 0)
        holds_coordinates[vertex.inputs[input]] = true;
    }
  }
}

}  // namespace tessera::detail
