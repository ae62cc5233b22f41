#include <fmt/core.h>

#include "ops/conv_kernel.hpp"

namespace tessera::ops {
namespace {

using glsl::Schedule;
using glsl::ShaderStage;

/// Variants are named by their block: channels x rows x columns.
struct Tile {
  std::int64_t channels = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
};

class ConvTable {
 public:
  ConvTable(const glsl::Device& device, const Convolution& conv, const Shape& output)
      : device_(device), conv_(conv), output_(output) {}

  /// A larger shader has to earn its time in the compiler, so blocks grow with the work.
  Schedules for_software() && {
    for (const Tile& tile : {Tile{4, 2, 2}, Tile{8, 2, 2}, Tile{16, 2, 4}})
      add("registers", tile, ConvForm::Compact);
    add("looped", {4, 2, 2}, ConvForm::Looped);
    add("unrolled", {4, 4, 4}, ConvForm::WrittenOut);
    add("team", {8, 2, 2}, ConvForm::WrittenOut);
    add("shared", {8, 2, 1}, ConvForm::SharedWeights);
    add("winograd", {4, 4, 1}, ConvForm::Winograd);
    const bool overlaps = conv_.window.taps.elements() > 1 && conv_.window.stride.elements() == 1;
    const bool is_heavy = work() >= (is_depthwise() ? 1e7 : 1e8);
    const bool shares_windows = is_depthwise() || (overlaps && is_heavy);
    add("targets", shares_windows ? Tile{4, 2, 4} : Tile{8, 2, 2},
        shares_windows ? ConvForm::WrittenOut : ConvForm::Compact);
    prefer(schedules_, schedules_.back().name);
    if (overlaps && is_heavy) {
      prefer(schedules_, "unrolled-4x4x4");
    } else if (work() < (is_depthwise() ? 3e6 : 5e6)) {
      prefer(schedules_, "looped-4x2x2");
    } else if (is_depthwise() || work() < 2e7) {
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
      prefer(schedules_, output_.elements() < 16 * busy_invocations ? "team-4x1x1" : "team-4x2x1");
      return std::move(schedules_);
    }
    prefer(schedules_, "team-4x1x1");
    if (work() > 4e6) prefer(schedules_, "team-4x2x1");
    if (work() > 3e7) prefer(schedules_, "team-8x2x2");
    if (output_.elements() >= 16 * busy_invocations) prefer(schedules_, "shared-16x2x1");
    if (output_.elements() >= 32 * busy_invocations) {
      const bool has_few_outputs = conv_.group_outputs > 8 && conv_.group_outputs <= 12;
      prefer(schedules_, has_few_outputs ? "shared-16x4x1" : "shared-8x4x1");
      if (channels() >= 16) prefer(schedules_, has_few_outputs ? "winograd-16x4x1" : "winograd-8x4x1");
    }
    return std::move(schedules_);
  }

 private:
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

  void add(std::string_view family, Tile tile, ConvForm form) {
    Schedule schedule{.name = fmt::format("{}-{}x{}x{}", family, tile.channels, tile.rows, tile.columns),
                      .stage = family == "targets" ? ShaderStage::Fragment : ShaderStage::Compute,
                      .literal_sizes = device_.kind != glsl::DeviceClass::Software,
                      .form = static_cast<int>(form)};
    // Channels of different groups share no input, and blocks of equal length waste least.
    const std::int64_t sharing = round_up(conv_.group_outputs, 4);
    while (conv_.groups > 1 && tile.channels > 4 && sharing % tile.channels != 0) tile.channels /= 2;
    tile.channels = round_up(ceil_div(sharing, ceil_div(sharing, tile.channels)), 4);
    schedule.block = along_axes(tile);
    if (family == "team") {
      schedule.team = team_for(block_count(output_, schedule.block), channels() / conv_step_channels, 32);
    } else if (form == ConvForm::SharedWeights || form == ConvForm::Winograd) {
      if (is_depthwise() || staged_channels(conv_, form, tile.channels) == 0) return;
      if (form == ConvForm::Winograd && (!suits_winograd(conv_) || output_[conv_.window.axis(0)] < tile.rows))
        return;
      const std::int64_t width = ceil_div(output_[conv_.window.axis(conv_.window.rank() - 1)], tile.columns);
      const std::int64_t across =
          std::min<std::int64_t>(width % 32 == 0 || width > 128 ? 32 : 16, power_of_two_above(width));
      schedule.group = along_axes({1, 128 / across, across});
    }
    schedules_.push_back(std::move(schedule));
  }

  const glsl::Device& device_;
  const Convolution& conv_;
  const Shape& output_;
  Schedules schedules_;
};

}  // namespace

Schedules conv_schedules(const glsl::Device& device, const Convolution& conv, const Shape& output) {
  ConvTable table(device, conv, output);
  return device.kind == glsl::DeviceClass::Software ? std::move(table).for_software()
                                                    : std::move(table).for_gpu();
}

}  // namespace tessera::ops
