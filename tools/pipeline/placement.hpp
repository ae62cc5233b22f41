#pragma once

// Where a step moves a picture, so that what is found in the result can be traced back.

#include <array>
#include <cstdint>
#include <optional>

#include <tessera/tensor.hpp>

namespace tessera::pipeline {

class OpArguments;

/// Maps places in a result to places in the picture that it was made from. Pixel i spans i to i + 1.
struct Placement {
  /// The place u on one of the result's axes is `offset + scale * u` on the picture's axis `from`.
  struct Axis {
    int from = 0;
    double scale = 1;
    double offset = 0;
  };
  /// A row and a column.
  using Point = std::array<double, 2>;

  std::array<Axis, 2> axes{Axis{0}, Axis{1}};

  [[nodiscard]] Point origin_of(const Point& point) const;
  /// Of this step and the next together.
  [[nodiscard]] Placement then(const Placement& next) const;
};

/// Of a result that shows all of the picture. Both shapes start with the rows and the columns.
Placement stretched(const Shape& picture, const Shape& result);

/// Of an op that turned `x` into `result`, both [H, W, C]. Nothing if these arguments allow no answer.
using PlacementRule = std::optional<Placement>(const Tensor& x, const Shape& result,
                                               const OpArguments& arguments);
PlacementRule place_unmoved, place_transpose, place_flip, place_slice, place_pad, place_resize,
    place_letterbox;

}  // namespace tessera::pipeline
