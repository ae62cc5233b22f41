#pragma once

// Chooses the stage and variant of a pass.

#include <string>
#include <vector>

#include "engine/plan/profile.hpp"
#include "glsl/pass.hpp"

namespace tessera::detail {

/// A schedule, and the output layouts that go with it.
struct Choice {
  glsl::Schedule schedule;
  std::vector<TextureLayout> outputs;
};

/// Which fragment passes write planes. Temporaries with and without them cannot take turns in one texture.
enum class Planes : std::uint8_t { WhereFaster, Everywhere, Nowhere };

/// All that a pass can use on this device, with the table's choice first. `tuning` may be null. A pass that
/// `is_map` has no loop, and so can write any block.
std::vector<Choice> choices_for(const DeviceProfile& device, const glsl::Tuning* tuning,
                                const std::vector<TextureLayout>& outputs, Planes planes, bool is_map);

/// The advice for a large pass of elementwise maps, which reads its inputs in the order that it writes.
glsl::Tuning streaming_tuning(const DeviceProfile& device);

/// The stage that a map of so many texels runs in where either would do.
glsl::ShaderStage usual_stage(const DeviceProfile& device, std::int64_t texels);

/// How many of these, from the first, fit the targets of a draw.
std::size_t outputs_in_one_draw(const DeviceProfile& device, const std::vector<TextureLayout>& outputs);

/// Settles how a pass is written for this driver, once its sources are known.
void fit_to_driver(const DeviceProfile& device, glsl::Pass& pass);

}  // namespace tessera::detail
