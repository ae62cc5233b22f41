#pragma once

// How a matrix product is cut into tiles for work groups, and which cut is fastest for a shape.

#include "ops/support/schedules.hpp"

namespace tessera::ops {

struct Tiling {
  std::int64_t rows = 8;  ///< The sums of one invocation: 4 or 8 by 4 or 8.
  std::int64_t columns = 8;
  std::int64_t down = 16;  ///< The invocations that cover a tile.
  std::int64_t across = 16;
  /// So many such sets work on the tile, each on its own part of the depth. That fills a GPU with few tiles.
  std::int64_t slices = 1;
  std::int64_t depth = 16;  ///< The products that each sum takes between two barriers.
  /// The slices are the four products of winograd.hpp, and a row of the tile stands for two of the result.
  bool is_winograd = false;
  /// With two, one is filled while the other is used. That saves a barrier, and leaves room for fewer groups.
  std::int64_t stages = 2;

  [[nodiscard]] std::int64_t tile_rows() const { return rows * down; }
  [[nodiscard]] std::int64_t tile_quads() const { return columns / 4 * across; }
  [[nodiscard]] std::int64_t invocations() const { return slices * down * across; }
  /// The part of the depth that a group stages at one time.
  [[nodiscard]] std::int64_t step() const { return is_winograd ? depth : depth * slices; }

  /// These three are in vec4s of shared memory. The sums leave through it, four rows of each invocation at a
  /// time.
  [[nodiscard]] std::int64_t left_quads() const;
  [[nodiscard]] std::int64_t stage_quads() const;
  [[nodiscard]] std::int64_t exchange_quads() const;
  /// The sums stay floats, so in a memory of halves they take twice the places.
  [[nodiscard]] std::int64_t shared_quads(bool of_halves) const {
    return std::max(stages * stage_quads(), (of_halves ? 2 : 1) * exchange_quads());
  }

  static Tiling of(const glsl::Schedule& schedule);
};

struct ProductSize {
  std::int64_t batches = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t depth = 1;
  std::int64_t rows_together = 1;  ///< As in `Fetching`, for both operands.

  /// Below a few million multiply-adds, a kernel without tiles is as fast, and quicker to compile.
  [[nodiscard]] bool is_worth_tiles() const {
    return static_cast<double>(batches * rows * columns) * static_cast<double>(depth) >= 3e6;
  }
};

/// The fastest tiling for each size of an invocation's sums, best first: "tiles-8x8" and so on. None if the
/// device has no work groups. `winograd` is the size of each of the four products, if the op can be computed
/// so.
Schedules tiled_schedules(const DeviceProfile& device, ProductSize size,
                          std::optional<ProductSize> winograd = {});

}  // namespace tessera::ops
