#include <tessera/unstable/placement.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tessera::unstable {
namespace {

/// Scales such as a third are not exact.
constexpr double rounding_error = 1e-6;

/// Lengths that no tensor has may overflow on the way.
std::int64_t whole(double length) { return std::llround(std::clamp(length, -0x1p31, 0x1p31)); }

Placement::Axis composed(const Placement::Axis& first, const Placement::Axis& second) {
  Placement::Axis both{.from = first.from,
                       .scale = first.scale * second.scale,
                       .offset = first.offset + first.scale * second.offset,
                       .exact = first.exact && second.exact,
                       .resampled = first.resampled || second.resampled,
                       .rounding = first.rounding * second.rounding,
                       .obstacle = first.obstacle.empty() ? second.obstacle : first.obstacle};
  if (!both.obstacle.empty()) return both;
  both.before = first.before + first.scale * second.before;
  both.after = first.after + first.scale * second.after;
  both.growth = first.scale * (static_cast<double>(first.surplus()) + second.growth);
  const std::int64_t shift = whole(static_cast<double>(first.alignment) / first.scale);
  both.alignment =
      std::min(first.alignment * (second.alignment / std::gcd(shift, second.alignment)), max_elements);
  return both;
}

}  // namespace

std::int64_t Placement::Axis::surplus() const { return whole(std::floor(growth / scale + rounding_error)); }

std::int64_t Placement::Axis::radius() const {
  return whole(std::ceil(std::max({0.0, before, after}) - rounding_error));
}

Placement Placement::then(const Placement& next) const {
  Placement both = next;
  for (Axis& axis : both.axes) {
    if (axis.from != nowhere) axis = composed(axes.at(axis.from), axis);
  }
  return both;
}

std::optional<int> Placement::axis_from(int input_axis) const {
  const auto found = std::ranges::find(axes, input_axis, &Axis::from);
  return found == axes.end() ? std::nullopt : std::optional(static_cast<int>(found - axes.begin()));
}

Placement unmoved(const Shape& input, const Shape& result) {
  if (result.rank() < input.rank()) return guessed(input, result);
  Placement placement{std::vector<Placement::Axis>(result.rank() - input.rank())};
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool keeps_size = input[axis] == result[axis - input.rank()];
    placement.axes.push_back(
        {.from = axis, .exact = keeps_size, .obstacle = keeps_size ? "" : Placement::reads_all});
  }
  return placement;
}

Placement stretched(const Shape& input, const Shape& result) {
  Placement placement;
  for (int axis = 0; axis < result.rank(); ++axis) {
    const auto elements = static_cast<double>(std::max<std::int64_t>(result[axis], 1));
    placement.axes.push_back({.from = axis,
                              .scale = static_cast<double>(input[axis]) / elements,
                              .resampled = input[axis] != result[axis]});
  }
  return placement;
}

Placement guessed(const Shape& input, const Shape& result) {
  if (input.rank() == result.rank()) return inexact(unmoved(input, result));
  // Axes that were added or dropped show by their sizes.
  Placement placement{std::vector<Placement::Axis>(result.rank())};
  for (int from = 0, to = 0; from < input.rank() && to < result.rank();) {
    if (input[from] == result[to]) {
      placement.axes[to++].from = from++;
    } else {
      ++(input.rank() < result.rank() ? to : from);
    }
  }
  return inexact(placement);
}

Placement inexact(Placement placement) {
  for (Placement::Axis& axis : placement.axes) {
    axis.exact = false;
    axis.obstacle = Placement::reads_all;
  }
  return placement;
}

}  // namespace tessera::unstable
