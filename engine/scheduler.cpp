#include "engine/scheduler.hpp"

#include <algorithm>

#include "engine/layouts.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::detail {
namespace {

using glsl::Schedule;
using glsl::ShaderStage;

/// Where all temporaries have planes, they have as many as every device can write.
constexpr std::int64_t common_planes = 4;
/// As many as every device has, and as a kernel has outputs.
constexpr int output_image_units = Limits::minimum().image_units;
/// A software renderer runs every invocation of a group, wanted or not, and all on one core.
constexpr int software_run_length = 16;
/// It writes fragments faster than images, but takes longer to start a draw, and twice as long to compile
/// one.
constexpr std::int64_t worth_rasterising = std::int64_t{1} << 16;

Schedule plain(ShaderStage stage) {
  return {.name = stage == ShaderStage::Fragment ? "fragment" : "compute", .stage = stage};
}

/// ES has no one-channel image formats of fewer than 32 bits.
bool can_be_image(const TextureLayout& layout) { return layout.channels == 4 || layout.texel_bytes() == 4; }

bool fits_compute(const Core& core, const Schedule& schedule, const std::vector<TextureLayout>& outputs) {
  const Limits& limits = core.device().limits;
  return core.allows(ShaderStage::Compute) && std::ranges::all_of(outputs, can_be_image) &&
         schedule.group.elements() * schedule.team <= limits.group_invocations;
}

bool team_fits(const Core& core, const Schedule& schedule, const TextureLayout& output) {
  std::int64_t bytes = std::int64_t{4} * schedule.team_values * std::max(schedule.run_length, schedule.team);
  for (int axis = 0; axis < schedule.block.rank(); ++axis) {
    bytes *= round_up(std::min(schedule.block[axis], output.shape[axis]),
                      output.packing.lanes(axis, output.shape.rank()));
  }
  return bytes <= core.device().limits.shared_memory_bytes;
}

/// The planes with which a fragment writes as much of a block as the draw buffers allow.
Shape planes_for(const Shape& block, const TextureLayout& output, std::int64_t draw_buffers) {
  const int rank = output.shape.rank();
  Shape planes;
  for (int axis = 0; axis < rank; ++axis) {
    planes.push_back(ceil_div(std::min(block[axis], output.shape[axis]), output.packing.lanes(axis, rank)));
  }
  while (planes.elements() > draw_buffers) {
    const auto widest = static_cast<int>(std::ranges::max_element(planes) - planes.begin());
    planes[widest] = ceil_div(planes[widest], 2);
  }
  return planes;
}

/// A block that deals the longest axis out to the common planes.
Shape block_of_planes(const TextureLayout& output) {
  const Shape grid = output.grid();
  Shape block = Shape::filled(grid.rank(), 1);
  const auto longest = static_cast<int>(std::ranges::max_element(grid) - grid.begin());
  if (longest < grid.rank()) block[longest] = common_planes * output.packing.lanes(longest, grid.rank());
  return block;
}

std::optional<Choice> with_planes(const Core& core, const Schedule& schedule,
                                  const std::vector<TextureLayout>& outputs, std::int64_t draw_buffers) {
  const Shape planes = planes_for(schedule.block, outputs.front(), draw_buffers / std::ssize(outputs));
  Choice choice{schedule};
  for (const TextureLayout& output : outputs) {
    const auto layout = try_layout(core, output.shape, output.packing, output.encoding, planes);
    if (!layout) return std::nullopt;
    choice.outputs.push_back(*layout);
  }
  return choice;
}

}  // namespace

const glsl::Tuning& streaming_tuning() {
  // A rasteriser's square tiles defeat a CPU's prefetcher.
  static const glsl::Tuning tuning{.schedules = [](const glsl::Device& device) {
    std::vector<Schedule> schedules{{.name = "plain"},
                                    {.name = "rows", .stage = ShaderStage::Compute, .tile = {128, 1}}};
    if (device.kind == glsl::DeviceClass::Software) std::swap(schedules[0], schedules[1]);
    return schedules;
  }};
  return tuning;
}

ShaderStage usual_stage(const Core& core, std::int64_t texels) {
  const glsl::DeviceClass kind = core.schedule_device().kind;
  const bool prefers_compute = kind == glsl::DeviceClass::Nvidia || !core.allows(ShaderStage::Fragment) ||
                               (kind == glsl::DeviceClass::Software && texels < worth_rasterising);
  return prefers_compute && core.allows(ShaderStage::Compute) ? ShaderStage::Compute : ShaderStage::Fragment;
}

void fit_to_driver(const Core& core, glsl::Pass& pass) {
  pass.dialect = core.dialect();
  pass.keeps_samplers = core.schedule_device().kind == glsl::DeviceClass::Nvidia;
  if (!core.device().software) return;
  // llvmpipe inlines an image load. A fetch is a call, and takes three times as long.
  const int units = std::min(core.device().limits.image_units, core.features().fragment_images);
  int unit = output_image_units;
  for (glsl::Source& source : pass.sources) {
    if (source.kind == glsl::Source::Kind::Texture && can_be_image(source.layout) && unit < units)
      source.image_unit = unit++;
  }
}

std::vector<Choice> choices_for(const Core& core, const glsl::Tuning* tuning,
                                const std::vector<TextureLayout>& outputs, Planes planes, bool is_map) {
  const std::int64_t draw_buffers =
      planes == Planes::Everywhere ? common_planes : core.device().limits.draw_buffers;
  std::vector<Schedule> schedules;
  if (tuning != nullptr && tuning->schedules) schedules = tuning->schedules(core.schedule_device());
  auto place = std::ranges::find(schedules, "plain", &Schedule::name);
  if (place != schedules.end()) place = schedules.erase(place);
  const ShaderStage usual = usual_stage(core, outputs.front().grid().elements());
  schedules.insert(place, plain(usual));
  schedules.push_back(plain(usual == ShaderStage::Compute ? ShaderStage::Fragment : ShaderStage::Compute));

  std::vector<Choice> choices;
  for (Schedule& schedule : schedules) {
    if (core.device().software) schedule.run_length = software_run_length;
    if (planes == Planes::Everywhere && is_map && schedule.name == "fragment")
      schedule.block = block_of_planes(outputs.front());
    if (schedule.stage == ShaderStage::Compute) {
      if (schedule.team > 1 && !team_fits(core, schedule, outputs.front())) schedule.team = 1;
      if (fits_compute(core, schedule, outputs)) choices.push_back({schedule, outputs});
    } else if (core.allows(ShaderStage::Fragment) && schedule.block.rank() == 0) {
      choices.push_back({schedule, outputs});
    } else if (core.allows(ShaderStage::Fragment) && planes != Planes::Nowhere) {
      if (auto choice = with_planes(core, schedule, outputs, draw_buffers))
        choices.push_back(std::move(*choice));
    }
  }
  if (choices.empty()) choices.push_back({plain(ShaderStage::Fragment), outputs});
  return choices;
}

}  // namespace tessera::detail
