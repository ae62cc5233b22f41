#include "ops/linalg/tiling.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "ops/linalg/shared_matrix.hpp"

namespace tessera::ops {
namespace {

constexpr std::int64_t quad_bytes = 16;
/// What GPUs offer a work group.
constexpr std::int64_t most_shared_quads = 48 * std::int64_t{1024} / quad_bytes;

glsl::Schedule schedule_for(const DeviceProfile& device, const Tiling& tiling) {
  return {.name = fmt::format("{}-{}x{}", tiling.is_winograd ? "winograd-tiles" : "tiles", tiling.rows,
                              tiling.columns),
          .stage = glsl::ShaderStage::Compute,
          .block = {tiling.rows, tiling.columns, tiling.depth},
          .group = {tiling.slices, tiling.down, tiling.across},
          .cooperates = true,
          .uses_halves = device.choices.arithmetic == Precision::Float16,
          .literal_sizes = true,
          .form = static_cast<int>(tiling.is_winograd)};
}

}  // namespace

std::int64_t Tiling::left_quads() const { return SharedMatrix::quads_for(tile_rows(), depth * slices / 4); }
std::int64_t Tiling::stage_quads() const {
  return left_quads() + SharedMatrix::quads_for(depth * slices, tile_quads());
}
std::int64_t Tiling::exchange_quads() const {
  return SharedMatrix::quads_for(slices * down * 4, tile_quads());
}
std::int64_t Tiling::stages() const { return 2 * stage_quads() <= most_shared_quads ? 2 : 1; }

Tiling Tiling::of(const glsl::Schedule& schedule) {
  return {schedule.block[0], schedule.block[1], schedule.group[1], schedule.group[2],
          schedule.group[0], schedule.block[2], schedule.form != 0};
}

Schedules tiled_schedules(const DeviceProfile& device, const ProductSize&,
                          const std::optional<ProductSize>& winograd) {
  if (!device.has_work_groups()) return {};
  Tiling t{4, 4, 8, 8, 4, 8};
  long w = 0;
  if (const char* e = getenv("TILING")) {
    if (sscanf(e, "%ld %ld %ld %ld %ld %ld %ld", &t.rows, &t.columns, &t.down, &t.across, &t.slices, &t.depth,
               &w) < 7)
      return {};
  }
  t.is_winograd = w && winograd;
  return {schedule_for(device, t)};
}

}  // namespace tessera::ops
