#include "ops/linalg/tiling.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <numeric>

#include "ops/linalg/shared_matrix.hpp"
#include "ops/linalg/winograd.hpp"

namespace tessera::ops {
namespace {

constexpr std::int64_t quad_bytes = 16;
constexpr std::int64_t warp_size = 32;

// The time of a tiling is estimated in one core's cycles. The figures were fitted to 1,067 timings of 46
// products and convolutions on an H200, where the estimate's choice is on average 6% slower than the best one
// timed.

/// GL leaves a core this much shared memory and so many registers, for all of its groups together.
constexpr double shared_bytes_of_core = 49152;
constexpr double registers_of_core = 65536;
/// The most that the compiler gives an invocation without spilling, and about what it needs besides the tile.
constexpr double most_registers = 176;
constexpr double other_registers = 8;

/// What a warp takes of the core: for a multiply-add, for a factor from shared memory, and for a texel.
constexpr double product_cycles = 0.285;
constexpr double factor_cycles = 0.111;
constexpr double fetch_cycles = 11.1;
/// A warp that spans two slices meets bank conflicts.
constexpr double conflict_cycles = 0.057;
/// With one stage, a group that has its core to itself idles for this part of a step.
constexpr double idle_share = 0.106;
/// The least that a step takes, however few warps there are: for each multiply-add, and for a second stage.
constexpr double product_latency = 0.368;
constexpr double second_stage_latency = 290;
/// The same two kinds for storing: a warp's share for each sum, and the least for a tile and for each result.
constexpr double store_cycles = 11.7;
constexpr double tile_latency = 3880;
constexpr double result_latency = 81;

/// Halves take half the memory, fetches and factors, and a partial sum in halves lies beside each float.
constexpr double half_share = 0.5;
/// In floats, deeper steps leave room for too few groups.
constexpr std::int64_t deepest_step_in_floats = 16;

const std::vector<Tiling>& all_tilings() {
  static const std::vector<Tiling> tilings = [] {
    std::vector<Tiling> all;
    const auto add = [&](Tiling tiling) {
      if (tiling.invocations() < 2 * warp_size || tiling.invocations() > 16 * warp_size) return;
      for (const std::int64_t stages : {1, 2}) {
        tiling.stages = stages;
        if (half_share * static_cast<double>(tiling.shared_quads(true) * quad_bytes) <= shared_bytes_of_core)
          all.push_back(tiling);
      }
    };
    for (const auto& [rows, columns] : {std::pair{8, 8}, {8, 4}, {4, 4}}) {
      for (const int down : {2, 4, 5, 6, 7, 8, 10, 12, 16}) {
        for (const int across : {4, 8, 16}) {
          for (const int depth : {8, 16, 32}) {
            for (const int slices : {1, 2, 4, 8, 16}) add({rows, columns, down, across, slices, depth});
            add({rows, columns, down, across, winograd::products, depth, true});
          }
        }
      }
    }
    return all;
  }();
  return tilings;
}

/// Texels that an invocation fetches in a step.
double fetches_of(const Tiling& tiling, std::int64_t together) {
  const auto share = [&](std::int64_t quads) {
    return together * ceil_div(quads / together, tiling.invocations());
  };
  const std::int64_t left = share(tiling.tile_rows() * tiling.step() / 4);
  const std::int64_t right = share(tiling.step() * tiling.tile_quads());
  return static_cast<double>(tiling.is_winograd ? winograd::products * left + winograd::taps * right
                                                : left + right);
}

/// Of something that takes a share of the core, but no less than its latency.
double smooth_max(double share, double latency) { return std::sqrt(share * share + latency * latency); }

double cycles_of(const Tiling& tiling, const ProductSize& size, const DeviceProfile& device) {
  const bool uses_halves = device.choices.arithmetic == Precision::Float16;
  const double width = uses_halves ? half_share : 1;
  const double bytes = width * static_cast<double>(tiling.shared_quads(uses_halves) * quad_bytes);
  if (bytes > device.limits.shared_memory_bytes || (!uses_halves && tiling.depth > deepest_step_in_floats))
    return HUGE_VAL;
  const auto sums = static_cast<double>(tiling.rows * tiling.columns);
  const auto depth = static_cast<double>(tiling.depth);
  const auto own_warps = static_cast<double>(ceil_div(tiling.invocations(), warp_size));
  const double fetches = fetches_of(tiling, size.rows_together);
  const double registers = (uses_halves ? 1 + half_share : 1) * sums +
                           static_cast<double>(4 * tiling.rows + 2 * tiling.columns) + 4 * fetches +
                           other_registers;
  const double room = std::floor(
      std::min(registers_of_core / (registers * own_warps * warp_size), shared_bytes_of_core / bytes));
  if (registers > most_registers || room < 1) return HUGE_VAL;

  const std::int64_t groups = size.batches * ceil_div(size.rows, tiling.tile_rows()) *
                              ceil_div(size.columns, 4 * tiling.tile_quads());
  const auto groups_of_core = static_cast<double>(ceil_div(groups, device.rules().cores));
  const double resident = std::min(groups_of_core, room);
  // A core has four schedulers, and half suffers where their loads differ.
  const double warps = std::midpoint(resident * own_warps, 4 * std::ceil(resident * own_warps / 4));

  const bool spans_slices = tiling.down * tiling.across % warp_size != 0;
  const double factors = width * depth * static_cast<double>(tiling.rows + tiling.columns);
  const double busy = warps * (sums * depth * product_cycles + fetches * width * fetch_cycles +
                               factors * (factor_cycles + (spans_slices ? conflict_cycles : 0)));
  const double step = tiling.stages == 1
                          ? smooth_max(busy * (1 + idle_share / resident), sums * depth * product_latency)
                          : smooth_max(busy, sums * depth * product_latency + second_stage_latency);
  const double results =
      sums / static_cast<double>(tiling.slices) * (tiling.is_winograd ? winograd::outputs : 1);
  const double store = smooth_max(warps * sums * store_cycles, tile_latency + results * result_latency);
  return groups_of_core / resident *
         (static_cast<double>(ceil_div(size.depth, tiling.step())) * step + store);
}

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
  return {schedule.block[0], schedule.block[1], schedule.group[1],  schedule.group[2],
          schedule.group[0], schedule.block[2], schedule.form != 0, schedule.block[3]};
}

Schedules tiled_schedules(const DeviceProfile& device, ProductSize size,
                          std::optional<ProductSize> winograd) {
  if (!device.has_work_groups()) return {};
  if (device.choices.shares_programs) {
    // All sizes within a factor of 16 get one tiling.
    const auto typical = [](std::int64_t rows) {
      return std::int64_t{4} << (std::bit_width(static_cast<std::uint64_t>(rows)) - 1) / 4 * 4;
    };
    const std::int64_t rows = typical(size.rows);
    if (winograd) winograd->rows = rows / winograd::outputs;
    size.rows = rows;
  }
  std::map<std::tuple<bool, std::int64_t, std::int64_t>, std::pair<double, const Tiling*>> best_of_kind;
  for (const Tiling& tiling : all_tilings()) {
    if ((tiling.is_winograd && !winograd) || tiling.invocations() > device.largest_group()) continue;
    const std::pair timed{cycles_of(tiling, tiling.is_winograd ? *winograd : size, device), &tiling};
    if (std::isinf(timed.first)) continue;
    auto& best =
        best_of_kind.try_emplace({tiling.is_winograd, tiling.rows, tiling.columns}, timed).first->second;
    best = std::min(best, timed);
  }
  std::vector<std::pair<double, const Tiling*>> ranked;
  ranked.reserve(best_of_kind.size());
  for (const auto& [kind, timed] : best_of_kind) ranked.push_back(timed);
  std::ranges::sort(ranked);
  Schedules schedules;
  for (const auto& [cycles, tiling] : ranked) schedules.push_back(schedule_for(device, *tiling));
  return schedules;
}

}  // namespace tessera::ops
