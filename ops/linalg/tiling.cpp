#include "ops/linalg/tiling.hpp"

#include <fmt/core.h>

#include <cmath>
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

static double cycles_of(const Tiling& t, const ProductSize& size, const double* p) {
  const double T = t.invocations(), warps = std::ceil(T / 32), rc = t.rows * t.columns;
  const int together = size.pairs ? 2 : 1;
  const double fetches =
      (t.is_winograd ? 4 : 1) * together * std::ceil(t.tile_rows() / together * (t.step() / 4) / T) +
      (t.is_winograd ? 3 : 1) * together * std::ceil(t.step() / together * t.tile_quads() / T);
  const double regs = rc + 4 * t.rows + 2 * t.columns + 4 * fetches + 24;
  if (regs > 200 || regs * warps * 32 > 65536) return 1e30;
  const double groups =
      size.batches * ceil_div(size.rows, t.tile_rows()) * ceil_div(size.columns, 4 * t.tile_quads());
  const double each = std::ceil(groups / 132);
  const double n = std::min({each, std::floor(65536 / (32 * warps * regs)),
                             std::max(1.0, std::floor(p[15] * 64 / t.shared_quads())), 32.0});
  const double W = warps * (rc * t.depth * p[0] +
                            t.depth * (t.rows + t.columns) *
                                (p[1] + (t.down * t.across % 32 != 0) * p[13] + (t.across % 8 != 0) * p[14]) +
                            fetches * (p[2] + t.is_winograd * p[12] + size.gathers * p[10]) + p[3]);
  const double lat = p[4] + rc * t.depth * p[5] + fetches * p[6] + (t.stages() == 1) * p[11];
  const double E = n * warps * rc * (p[7] + p[8] / t.slices * (1 + t.is_winograd)) + p[9];
  const double rounds = each / n + p[16] * (std::ceil(each / n) - each / n);
  return rounds * (ceil_div(size.depth, t.step()) * std::hypot(n * W, lat) + E);
}

Schedules tiled_schedules(const DeviceProfile& device, const ProductSize& size,
                          const std::optional<ProductSize>& winograd) {
  if (!device.has_work_groups()) return {};
  if (const char* e = getenv("TILING")) {
    Tiling t;
    long w = 0;
    if (sscanf(e, "%ld %ld %ld %ld %ld %ld %ld", &t.rows, &t.columns, &t.down, &t.across, &t.slices, &t.depth,
               &w) < 7)
      return {};
    t.is_winograd = w && winograd;
    return {schedule_for(device, t)};
  }
  if (!size.pairs && size.rows * size.columns * size.depth < 2e7) return {};
  double p[17] = {.25, .15, 7, 8, 500, 1.1, 20, .2, .8, 1500, 2, 100, 2, .1, .05, 227, .5};
  if (const char* e = getenv("MODEL"))
    for (double& x : p) x = strtod(e, const_cast<char**>(&e));
  Tiling best;
  double least = 1e29;
  for (int w : {0, 1})
    for (int r : {4, 8})
      for (int c : {4, 8})
        for (int d : {2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32})
          for (int a : {2, 4, 8, 12, 16})
            for (int s : {1, 2, 4, 8, 16})
              for (int kd : {4, 8, 16}) {
                const Tiling t{r, c, d, a, s, kd, w == 1};
                if ((w && (!winograd || s != 4)) || t.invocations() < 32 ||
                    t.invocations() > std::min(512, device.largest_group()) ||
                    t.shared_quads() * quad_bytes > device.limits.shared_memory_bytes)
                  continue;
                const double cycles = cycles_of(t, w ? *winograd : size, p);
                if (cycles < least) least = cycles, best = t;
              }
  return {schedule_for(device, best)};
}

}  // namespace tessera::ops
