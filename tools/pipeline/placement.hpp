#pragma once

// Where a step moves a picture, so that its rows, columns and channels can be followed to the result, and
// what is found there can be traced back.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include <tessera/shape.hpp>

namespace tessera::pipeline {

inline bool is_channel_count(std::int64_t size) { return size == 1 || size == 3 || size == 4; }

/// The axis of the rows, if this is the shape of one picture: [H, W], HWC or CHW, with or without a batch
/// axis of 1. The columns are on the next axis.
std::optional<int> row_axis_of(const Shape& shape);

/// Maps places in a result to places in the tensor that it was made from. Element i spans i to i + 1.
struct Placement {
  static constexpr int nowhere = -1;

  /// The place u on one of the result's axes is `offset + scale * u` on the input's axis `from`.
  struct Axis {
    int from = nowhere;
    double scale = 1;
    double offset = 0;
    /// Otherwise it holds only for the size and the direction of elements, as in a picture that is tiled.
    bool exact = true;
    /// Its elements lie between the input's, or each covers several.
    bool resampled = false;
    /// The factor of `scale` that was not asked for, but comes from rounding a size.
    double rounding = 1;
  };
  /// A row and a column.
  using Point = std::array<double, 2>;

  std::vector<Axis> axes;  ///< One for each of the result's.

  /// Of this step and the next together.
  [[nodiscard]] Placement then(const Placement& next) const;
  /// The result's axis that runs along this one of the input.
  [[nodiscard]] std::optional<int> axis_from(int input_axis) const;
  /// Of just the rows and the columns of a result that is a picture of this shape.
  [[nodiscard]] Placement of_sides(const Shape& result) const;
  /// Whether the first two axes run along the input's first two, in either order.
  [[nodiscard]] bool keeps_sides() const;
  /// On the first two axes, of a placement that `keeps_sides`.
  [[nodiscard]] Point origin_of(const Point& point) const;
};

/// Of a result whose elements stay where they are, or are broadcast.
Placement unmoved(const Shape& input, const Shape& result);
/// Of a result of the same rank that shows all of the input.
Placement stretched(const Shape& input, const Shape& result);
/// Of a step that does not tell. Axes are taken to keep their order and the size of their elements.
Placement guessed(const Shape& input, const Shape& result);
/// The same, with no axis exact.
Placement inexact(Placement placement);

}  // namespace tessera::pipeline
