#include "engine/gl/drivers.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "engine/gl/functions.hpp"

namespace tessera::gl {

Driver recognise(const DeviceInfo& device) {
  // ANGLE passes on the names of what it runs on.
  const std::string text = device.vendor + ' ' + device.renderer;
  const auto names = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != text.npos; });
  };
  const bool is_software = names({"llvmpipe", "softpipe", "SwiftShader", "Microsoft Basic Render"});
  const bool is_nvidia = names({"NVIDIA"});
  const bool is_laptop = names({"Intel", "AMD", "Radeon", "Tegra"});
  const bool tiles_with_shared_memory = names({"Adreno", "freedreno", "PowerVR", "Apple"});
  const bool tiles_without = names({"Mali", "VideoCore", "V3D"});
  if (!is_software && !is_nvidia && !is_laptop && !tiles_with_shared_memory && !tiles_without) return {};

  using enum DeviceClass;
  const bool is_metal = names({"Metal", "Apple"});
  return {.kind = is_software ? Software
                  : is_laptop ? Integrated
                  : is_nvidia ? Discrete
                              : Tiled,
          // Only the software renderers are known not to drop them.
          .quirks = {.drops_cancelled_samplers = !is_software,
                     .assumes_finite_numbers = is_metal,
                     .binaries_lose_options = is_metal,
                     .emulates_shared_memory = is_software || tiles_without,
                     .stamps_time_when_queued = is_software,
                     .uploads_best_directly = is_software || is_webgl(device.version),
                     .spoils_special_halves = names({"SwiftShader"}),
                     .samples_faster_than_it_fetches = names({"llvmpipe"}) && is_webgl(device.version)}};
}

}  // namespace tessera::gl
