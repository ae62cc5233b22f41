#include "engine/plan/scheduler.hpp"

#include <algorithm>

#include "engine/plan/layouts.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::detail {
namespace {

using glsl::Schedule;
using glsl::ShaderStage;

/// Where all temporaries have planes, they have as many as every device can write.
constexpr std::int64_t common_planes = 4;
/// As many as every device has, and as a kernel has outputs.
constexpr int output_image_units = Limits::minimum().image_units;
/// A software renderer runs every invocation of a group, wanted or not, and all on one device.
constexpr int software_run_length = 16;
/// It writes fragments faster than images, but takes longer to start a draw, and twice as long to compile
/// one.
constexpr std::int64_t worth_rasterising = std::int64_t{1} << 16;

Schedule plain(ShaderStage stage) {
  return {.name = stage == ShaderStage::Fragment ? "fragment" : "compute", .stage = stage};
}

/// ES has no one-channel image formats of fewer than 32 bits.
bool can_be_image(const TextureLayout& layout) { return layout.channels == 4 || layout.texel_bytes() == 4; }

bool fits_compute(const DeviceProfile& device, const Schedule& schedule,
                  const std::vector<TextureLayout>& outputs) {
  const auto takes_stores = [&](const TextureLayout& output) {
    return can_be_image(output) && device.stores_images_of(output.encoding);
  };
  return device.allows(ShaderStage::Compute) && std::ranges::all_of(outputs, takes_stores) &&
         schedule.group.elements() * schedule.team <= device.largest_group();
}

bool team_fits(const DeviceProfile& device, const Schedule& schedule, const TextureLayout& output) {
  std::int64_t bytes = std::int64_t{4} * schedule.team_values * std::max(schedule.run_length, schedule.team);
  for (int axis = 0; axis < schedule.block.rank(); ++axis) {
    bytes *= round_up(std::min(schedule.block[axis], output.shape[axis]),
                      output.packing.lanes(axis, output.shape.rank()));
  }
  return device.allows_shared_memory() && bytes <= device.limits.shared_memory_bytes;
}

std::int64_t texel_bits(const TextureLayout& layout) {
  return 8 * static_cast<std::int64_t>(layout.texel_bytes());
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

std::optional<Choice> with_planes(const DeviceProfile& device, const Schedule& schedule,
                                  const std::vector<TextureLayout>& outputs, std::int64_t draw_buffers) {
  std::int64_t bits = 0;
  for (const TextureLayout& output : outputs) bits += texel_bits(output);
  const std::int64_t most = std::min(draw_buffers / std::ssize(outputs), device.rules().target_bits / bits);
  const Shape planes = planes_for(schedule.block, outputs.front(), std::max<std::int64_t>(1, most));
  Choice choice{schedule};
  for (const TextureLayout& output : outputs) {
    const auto layout = try_layout(device, output.shape, output.packing, output.encoding, planes);
    if (!layout) return std::nullopt;
    choice.outputs.push_back(*layout);
  }
  return choice;
}

}  // namespace

glsl::Tuning streaming_tuning(const DeviceProfile& device) {
  std::vector<Schedule> schedules{{.name = "plain"},
                                  {.name = "rows", .stage = ShaderStage::Compute, .tile = {128, 1}}};
  // A rasteriser's square tiles defeat a CPU's prefetcher.
  if (device.is_software()) std::swap(schedules[0], schedules[1]);
  return {std::move(schedules)};
}

ShaderStage usual_stage(const DeviceProfile& device, std::int64_t texels) {
  const bool prefers_compute = device.kind == DeviceClass::Discrete ||
                               !device.allows(ShaderStage::Fragment) ||
                               (device.is_software() && texels < worth_rasterising);
  return prefers_compute && device.allows(ShaderStage::Compute) ? ShaderStage::Compute
                                                                : ShaderStage::Fragment;
}

std::size_t outputs_in_one_draw(const DeviceProfile& device, const std::vector<TextureLayout>& outputs) {
  std::int64_t room = device.rules().target_bits;
  std::size_t count = 0;
  for (; count < outputs.size(); ++count) {
    room -= texel_bits(outputs[count]) * outputs[count].planes.elements();
    if (room < 0) break;
  }
  return count;
}

void fit_to_driver(const DeviceProfile& device, glsl::Pass& pass) {
  const int largest = device.rules().group_invocations;
  auto& [across, down] = pass.schedule.tile;
  across = std::min(across, largest / down);
  pass.schedule.run_length = std::min(pass.schedule.run_length, largest);
  pass.calls_isnan = device.quirks.assumes_finite_numbers;
  pass.stores_no_inf = device.quirks.spoils_special_halves;
  pass.dialect = device.dialect;
  pass.keeps_samplers = device.quirks.drops_cancelled_samplers;
  if (!device.is_software() || pass.schedule.stage == ShaderStage::Vertex) return;
  // llvmpipe inlines an image load. A fetch is a call, and takes three times as long.
  const int units = std::min(device.limits.image_units, device.features.fragment_images);
  int unit = output_image_units;
  for (glsl::Source& source : pass.sources) {
    if (source.kind == glsl::Source::Kind::Texture && can_be_image(source.layout) && unit < units)
      source.image_unit = unit++;
    source.is_sampled = device.quirks.samples_faster_than_it_fetches;
  }
}

std::vector<Choice> choices_for(const DeviceProfile& device, const glsl::Tuning* tuning,
                                const std::vector<TextureLayout>& outputs, Planes planes, bool is_map) {
  const std::int64_t draw_buffers = planes == Planes::Everywhere ? common_planes : device.limits.draw_buffers;
  std::vector<Schedule> schedules;
  schedules.reserve((tuning != nullptr ? tuning->schedules.size() : 0) + 2);
  if (tuning != nullptr) schedules = tuning->schedules;
  auto place = std::ranges::find(schedules, "plain", &Schedule::name);
  if (place != schedules.end()) place = schedules.erase(place);
  const ShaderStage usual = outputs_in_one_draw(device, outputs) < outputs.size()
                                ? ShaderStage::Compute
                                : usual_stage(device, outputs.front().grid().elements());
  if (tuning == nullptr || !tuning->is_exclusive) {
    schedules.insert(place, plain(usual));
    schedules.push_back(plain(usual == ShaderStage::Compute ? ShaderStage::Fragment : ShaderStage::Compute));
  }

  std::vector<Choice> choices;
  choices.reserve(schedules.size());
  for (Schedule& schedule : schedules) {
    if (device.is_software()) schedule.run_length = software_run_length;
    if (planes == Planes::Everywhere && is_map && schedule.name == "fragment")
      schedule.block = block_of_planes(outputs.front());
    if (schedule.stage == ShaderStage::Compute) {
      if (schedule.team > 1 && !team_fits(device, schedule, outputs.front())) schedule.team = 1;
      if (fits_compute(device, schedule, outputs)) choices.push_back({schedule, outputs});
    } else if (device.allows(ShaderStage::Fragment) && schedule.block.rank() == 0) {
      choices.push_back({schedule, outputs});
    } else if (device.allows(ShaderStage::Fragment) && planes != Planes::Nowhere) {
      if (auto choice = with_planes(device, schedule, outputs, draw_buffers))
        choices.push_back(std::move(*choice));
    }
  }
  if (choices.empty()) choices.push_back({plain(ShaderStage::Fragment), outputs});
  return choices;
}

}  // namespace tessera::detail
