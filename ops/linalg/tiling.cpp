#include "ops/linalg/tiling.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <cstring>

#include "ops/linalg/shared_matrix.hpp"

namespace tessera::ops {
namespace {

constexpr std::int64_t quad_bytes = 16;

glsl::Schedule schedule_for(const DeviceProfile& device, const Tiling& tiling) {
  return {.name = fmt::format("{}-{}x{}", tiling.is_winograd ? "winograd-tiles" : "tiles", tiling.rows,
                              tiling.columns),
          .stage = glsl::ShaderStage::Compute,
          .block = {tiling.rows, tiling.columns, tiling.depth, tiling.stages},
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

Tiling Tiling::of(const glsl::Schedule& schedule) {
  return {schedule.block[0], schedule.block[1], schedule.group[1], schedule.group[2],
          schedule.group[0], schedule.block[2], schedule.form != 0, schedule.block[3]};
}

static double cycles_of(const Tiling& t, const ProductSize& size, const double* p) {
  const double T = t.invocations(), warps = std::ceil(T / 32), rc = t.rows * t.columns;
  const int together = size.pairs ? 2 : 1;
  const double fetches =
      (t.is_winograd ? 4 : 1) * together * std::ceil(t.tile_rows() / together * (t.step() / 4) / T) +
      (t.is_winograd ? 3 : 1) * together * std::ceil(t.step() / together * t.tile_quads() / T);
  const double regs = rc + 4 * t.rows + 2 * t.columns + 4 * fetches + 24;
  if (regs > 190 || regs * warps > 2048) return 1e30;
  const double groups = size.batches * ceil_div(size.rows, t.tile_rows()) * ceil_div(size.columns, 4 * t.tile_quads());
  const double each = std::ceil(groups / 132);
  const double n = std::max(1.0, std::min({each, std::floor(2048 / (warps * regs)), std::floor(p[16] * 64 / t.shared_quads())}));
  const double all = n * warps + p[14] * (std::ceil(n * warps / 4) * 4 - n * warps);
  const double W = all * (rc * t.depth * p[0] + t.depth * (t.rows + t.columns) * (p[1] + (t.down * t.across % 32 != 0) * p[12] + (t.across % 8 != 0) * p[13]) + fetches * (p[2] + t.is_winograd * p[11] + size.gathers * p[9]));
  const double lat = p[3] + rc * t.depth * p[4] + fetches * p[5] + (t.stages == 1) * p[10];
  const double E = all * rc * (p[6] + p[7] / t.slices * (1 + t.is_winograd)) + p[8];
  const double rounds = each / n + p[15] * (std::ceil(each / n) - each / n);
  return rounds * (ceil_div(size.depth, t.step()) * std::hypot(W, lat) + E);
}

Schedules tiled_schedules(const DeviceProfile& device, const ProductSize& size,
                          const std::optional<ProductSize>& winograd) {
  if (!device.has_work_groups()) return {};
  if (const char* e = getenv("TILING")) {
    Tiling t;
    long w = 0;
    if (sscanf(e, "%ld %ld %ld %ld %ld %ld %ld %ld", &t.rows, &t.columns, &t.down, &t.across, &t.slices, &t.depth, &w, &t.stages) < 8)
      return {};
    t.is_winograd = w && winograd;
    auto s = schedule_for(device, t);
 s.run_length += strchr(e, 'n') != nullptr; return {s};
  }
  if (!size.pairs && size.rows * size.columns * size.depth < 2e7) return {};
  double p[17] = {.25,.03,7,100,.3,30,4,4,2300,10,300,2,.08,.07,.5,.2,64};
  if (const char* e = getenv("MODEL"))
    for (double& x : p) x = strtod(e, const_cast<char**>(&e));
  Tiling best;
  double least = 1e29;
  for (int w : {0, 1})
    for (int r : {4, 8})
      for (int c : {4, 8})
        for (int d : {2, 4, 5, 6, 7, 8, 10, 12, 16, 32})
          for (int a : {4, 8, 16})
            for (int s : {1, 2, 4, 8, 16})
              for (int kd : {4, 8, 16}) for (int st : {1, 2}) {
                const Tiling t{r, c, d, a, s, kd, w == 1, st};
                if ((w && (!winograd || s != 4)) || t.invocations() < 64 ||
                    t.invocations() > std::min(512, device.largest_group()) ||
                    t.shared_quads() * quad_bytes > device.limits.shared_memory_bytes)
                  continue;
                const double cycles = cycles_of(t, w ? *winograd : size, p);
                if (cycles < least) least = cycles, best = t;
              }
  return {schedule_for(device, best)};
}

}  // namespace tessera::ops
