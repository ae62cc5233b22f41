#include <fmt/core.h>

#include "ops/nn/conv_kernel.hpp"

namespace tessera::ops {
namespace {

using glsl::Schedule;
using glsl::ShaderStage;

// Work is in multiply-adds. On a software renderer a larger shader has to earn its time in the compiler, so
// blocks grow with the work. Depthwise layers do few products for each fetch, and so reach each step sooner.

/// Below this, compiling takes longer than running, and the least text wins.
constexpr double slight_work = 5e6;
constexpr double slight_depthwise_work = 3e6;
/// From here, eight channels a block repay their compile.
constexpr double moderate_work = 2e7;
/// From here, the largest blocks and written-out windows do.
constexpr double heavy_work = 1e8;
constexpr double heavy_depthwise_work = 1e7;

// On a GPU a block reuses its fetches, but leaves fewer invocations to fill the chip.

/// The work from which there are enough blocks of 4x2x1, and of 8x2x2.
constexpr double work_for_two_rows = 4e6;
constexpr double work_for_large_blocks = 3e7;
/// The outputs for each busy invocation from which blocks of two rows, and of four, need no teams.
constexpr std::int64_t outputs_for_two_rows = 16;
constexpr std::int64_t outputs_for_four_rows = 32;
/// With fewer input channels, Winograd's transform of the sums outweighs the products that it saves.
constexpr std::int64_t channels_for_winograd = 16;

/// Variants are named by their block: channels x rows x columns.
struct Tile {
  std::int64_t channels = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
};

class ConvTable {
 public:
  ConvTable(const DeviceProfile& device, const Convolution& conv, const Shape& output)
      : device_(device), conv_(conv), output_(output) {}

  Schedules for_software() && {
    for (const Tile& tile : {Tile{4, 2, 2}, Tile{8, 2, 2}, Tile{16, 2, 4}})
      add("registers", tile, ConvForm::Compact);
    add("looped", {4, 2, 2}, ConvForm::Looped);
    add("unrolled", {4, 4, 4}, ConvForm::WrittenOut);
    add("team", {8, 2, 2}, ConvForm::WrittenOut);
    add("shared", {8, 2, 1}, ConvForm::SharedWeights);
    add("winograd", {4, 4, 1}, ConvForm::Winograd);
    const bool overlaps = conv_.window.taps.elements() > 1 && conv_.window.stride.elements() == 1;
    const bool is_heavy = work() >= (is_depthwise() ? heavy_depthwise_work : heavy_work);
    const bool shares_windows = is_depthwise() || (overlaps && is_heavy);
    add("targets", shares_windows ? Tile{4, 2, 4} : Tile{8, 2, 2},
        shares_windows ? ConvForm::WrittenOut : ConvForm::Compact);
    prefer(schedules_, schedules_.back().name);
    if (overlaps && is_heavy) {
      prefer(schedules_, "unrolled-4x4x4");
    } else if (work() < (is_depthwise() ? slight_depthwise_work : slight_work)) {
      prefer(schedules_, "looped-4x2x2");
    } else if (is_depthwise() || work() < moderate_work) {
      prefer(schedules_, "registers-4x2x2");
    } else {
      prefer(schedules_, is_heavy ? "registers-16x2x4" : "registers-8x2x2");
    }
    return std::move(schedules_);
  }

  Schedules for_gpu() && {
    for (const Tile& tile : {Tile{4, 1, 1}, Tile{4, 2, 1}, Tile{4, 2, 2}, Tile{8, 2, 1}, Tile{8, 2, 2}})
      add("team", tile, ConvForm::WrittenOut);
    for (const Tile& tile : {Tile{8, 4, 1}, Tile{16, 2, 1}, Tile{16, 4, 1}, Tile{16, 2, 2}}) {
      add("shared", tile, ConvForm::SharedWeights);
    }
    for (const Tile& tile : {Tile{8, 2, 2}, Tile{8, 4, 1}, Tile{8, 4, 2}, Tile{16, 2, 1}, Tile{16, 4, 1}})
      add("winograd", tile, ConvForm::Winograd);
    add("targets", {8, 2, 2}, ConvForm::Compact);
    prefer(schedules_, "targets-8x2x2");
    if (is_depthwise()) {
      prefer(schedules_, fills_device(outputs_for_two_rows) ? "team-4x2x1" : "team-4x1x1");
      return std::move(schedules_);
    }
    prefer(schedules_, "team-4x1x1");
    if (work() > work_for_two_rows) prefer(schedules_, "team-4x2x1");
    if (work() > work_for_large_blocks) prefer(schedules_, "team-8x2x2");
    if (fills_device(outputs_for_two_rows)) prefer_if_suited("shared-16x2x1");
    if (fills_device(outputs_for_four_rows)) {
      // Nine to twelve channels fit one block of 16, and would half fill a second block of 8.
      const bool has_few_outputs = conv_.group_outputs > 8 && conv_.group_outputs <= 12;
      prefer_if_suited(has_few_outputs ? "shared-16x4x1" : "shared-8x4x1");
      if (channels() >= channels_for_winograd)
        prefer_if_suited(has_few_outputs ? "winograd-16x4x1" : "winograd-8x4x1");
    }
    return std::move(schedules_);
  }

  /// These have few registers, so a block is at most four texels, and most taps stay in a loop. Weights are
  /// not staged: a work group is too small to share them.
  Schedules for_tiled_gpu() && {
    const std::string family = device_.allows_shared_memory() ? "team" : "registers";
    for (const Tile& tile : {Tile{4, 1, 1}, Tile{4, 2, 1}, Tile{4, 2, 2}, Tile{8, 2, 1}, Tile{8, 2, 2}})
      add(family, tile, ConvForm::Compact);
    add("targets", {8, 2, 1}, ConvForm::Compact);
    prefer(schedules_, "targets-8x2x1");
    prefer(schedules_, family + (fills_device(outputs_for_two_rows) ? "-4x2x1" : "-4x1x1"));
    if (fills_device(outputs_for_four_rows) && !is_depthwise()) prefer(schedules_, family + "-8x2x1");
    return std::move(schedules_);
  }

 private:
  [[nodiscard]] bool fills_device(std::int64_t outputs_each) const {
    return output_.elements() >= outputs_each * device_.rules().busy_invocations;
  }
  [[nodiscard]] bool is_depthwise() const { return conv_.groups > 1 && conv_.group_outputs < 4; }
  [[nodiscard]] std::int64_t channels() const { return conv_.end_channel - conv_.first_channel; }
  [[nodiscard]] double work() const {
    return static_cast<double>(output_.elements()) *
           static_cast<double>(channels() * conv_.window.taps.elements());
  }

  [[nodiscard]] Shape along_axes(const Tile& tile) const {
    const Window& window = conv_.window;
    Shape sizes = Shape::filled(output_.rank(), 1);
    sizes[window.channel_axis()] = tile.channels;
    sizes[window.axis(window.rank() - 1)] = tile.columns;
    sizes[window.axis(std::max(0, window.rank() - 2))] *= tile.rows;
    return sizes;
  }

  /// For the forms that `add` leaves out of some layers.
  void prefer_if_suited(const std::string& name) {
    if (!offers(unsuited_, name)) prefer(schedules_, name);
  }

  void add(std::string_view family, Tile tile, ConvForm form) {
    Schedule schedule{.name = fmt::format("{}-{}x{}x{}", family, tile.channels, tile.rows, tile.columns),
                      .stage = family == "targets" ? ShaderStage::Fragment : ShaderStage::Compute,
                      .literal_sizes = !device_.is_software(),
                      .form = static_cast<int>(form)};
    // Channels of different groups share no input, and blocks of equal length waste least.
    const std::int64_t sharing = round_up(conv_.group_outputs, 4);
    while (conv_.groups > 1 && tile.channels > 4 && sharing % tile.channels != 0) tile.channels /= 2;
    tile.channels = round_up(ceil_div(sharing, ceil_div(sharing, tile.channels)), 4);
    schedule.block = along_axes(tile);
    if (family == "team") {
      // Such small layers gain nothing by literals, and without them they share programs.
      schedule.literal_sizes = false;
      schedule.team =
          team_for(device_, block_count(output_, schedule.block), channels() / conv_step_channels, 32);
    } else if (form == ConvForm::SharedWeights || form == ConvForm::Winograd) {
      const bool transforms = suits_winograd(conv_) && output_[conv_.window.axis(0)] >= tile.rows;
      if (is_depthwise() || staged_channels(conv_, form, tile.channels) == 0 ||
          (form == ConvForm::Winograd && !transforms))
        return unsuited_.push_back(std::move(schedule));
      const std::int64_t width = ceil_div(output_[conv_.window.axis(conv_.window.rank() - 1)], tile.columns);
      const std::int64_t across =
          std::min<std::int64_t>(width % 32 == 0 || width > 128 ? 32 : 16, power_of_two_above(width));
      schedule.group = along_axes({1, 128 / across, across});
    }
    schedules_.push_back(std::move(schedule));
  }

  const DeviceProfile& device_;
  const Convolution& conv_;
  const Shape& output_;
  Schedules schedules_;
  Schedules unsuited_;
};

}  // namespace

Schedules conv_schedules(const DeviceProfile& device, const Convolution& conv, const Shape& output) {
  ConvTable table(device, conv, output);
  if (device.kind == DeviceClass::Tiled) return std::move(table).for_tiled_gpu();
  if (device.is_software()) return std::move(table).for_software();
  return with_tilings(device, conv, output, std::move(table).for_gpu());
}

}  // namespace tessera::ops
