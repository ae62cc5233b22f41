#pragma once

/// @file
/// How ops move a picture. Tools use this to follow rows, columns and channels to a result, and to trace what
/// is found there, such as a box, back to the input. May change in any release.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <tessera/tensor.hpp>

namespace tessera::unstable {

/// Maps places in a result to places in a tensor that it was made from. Element i spans i to i + 1.
struct TESSERA_API Placement {
  static constexpr int nowhere = -1;
  static constexpr const char* reads_all = "reads the whole image";

  /// The place u on one of the result's axes is `offset + scale * u` on the input's axis `from`.
  struct TESSERA_API Axis {
    int from = nowhere;
    double scale = 1;
    double offset = 0;
    /// If false, the mapping only gives the size and the direction of elements, as in a tiled picture.
    bool exact = true;
    /// Its elements lie between the input's, or each covers several.
    bool resampled = false;
    /// The factor of `scale` that was not asked for, but comes from rounding a size.
    double rounding = 1;

    /// Why a part of this axis cannot be computed from a part of the input, such as "reads the whole image".
    /// The fields below are only valid if this is empty.
    std::string_view obstacle;
    /// Element j depends on the input from `j * scale - before` up to `(j + 1) * scale + after`.
    double before = 0;
    double after = 0;
    /// An input of n elements gives `(n + growth) / scale`, rounded down.
    double growth = 0;
    /// Shifting the input by a multiple of this only shifts the result.
    std::int64_t alignment = 1;

    /// The elements that an aligned input of n gives beyond `n / scale`. Negative where a border is lost.
    [[nodiscard]] std::int64_t surplus() const;
    /// How far a result depends on the input around its own place.
    [[nodiscard]] std::int64_t radius() const;
  };

  std::vector<Axis> axes;  ///< One for each of the result's.

  /// Combines this placement with that of the next step.
  [[nodiscard]] Placement then(const Placement& next) const;
  /// The result's axis that runs along this one of the input.
  [[nodiscard]] std::optional<int> axis_from(int input_axis) const;
};

/// The placement of a result whose elements stay where they are, or are broadcast.
TESSERA_API Placement unmoved(const Shape& input, const Shape& result);
/// The placement of a result of the same rank that shows all of the input.
TESSERA_API Placement stretched(const Shape& input, const Shape& result);
/// A placement for work that gives none. It assumes that axes keep their order and their scale.
TESSERA_API Placement guessed(const Shape& input, const Shape& result);
/// Marks every axis of a placement as not exact, and puts an obstacle on each.
TESSERA_API Placement inexact(Placement placement);

/// Follows `input` through the pending ops that lead to each of `results`. A result that does not depend on
/// `input` gets no placement. Makes no GL call.
TESSERA_API std::vector<std::optional<Placement>> trace(const Tensor& input,
                                                        const std::vector<Tensor>& results);

}  // namespace tessera::unstable
