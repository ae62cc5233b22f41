#pragma once

// How ops move a picture, so that its rows, columns and channels can be followed to a result, and what is
// found there can be traced back. May change in any release.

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
    /// Otherwise it holds only for the size and the direction of elements, as in a picture that is tiled.
    bool exact = true;
    /// Its elements lie between the input's, or each covers several.
    bool resampled = false;
    /// The factor of `scale` that was not asked for, but comes from rounding a size.
    double rounding = 1;

    /// Why a part of this axis cannot be computed from a part of the input, in words that follow an op's
    /// name. The fields below only hold if this is empty.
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

  /// Of this step and the next together.
  [[nodiscard]] Placement then(const Placement& next) const;
  /// The result's axis that runs along this one of the input.
  [[nodiscard]] std::optional<int> axis_from(int input_axis) const;
};

/// Of a result whose elements stay where they are, or are broadcast.
TESSERA_API Placement unmoved(const Shape& input, const Shape& result);
/// Of a result of the same rank that shows all of the input.
TESSERA_API Placement stretched(const Shape& input, const Shape& result);
/// Of work that does not tell. Axes are taken to keep their order and the size of their elements.
TESSERA_API Placement guessed(const Shape& input, const Shape& result);
/// The same, with no axis exact, and an obstacle on each.
TESSERA_API Placement inexact(Placement placement);

/// Follows `input` through the pending ops that lead to each of `results`. There is no placement for one that
/// does not depend on it. Makes no GL call.
TESSERA_API std::vector<std::optional<Placement>> trace(const Tensor& input,
                                                        const std::vector<Tensor>& results);

}  // namespace tessera::unstable
