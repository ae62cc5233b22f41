#include "tools/cli/patches.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <tessera/unstable/inspect.hpp>

#include "tools/cli/pixels.hpp"
#include "tools/cli/run_options.hpp"
#include "tools/pipeline/stop.hpp"

namespace tessera::cli {
namespace {

struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  [[nodiscard]] std::int64_t size() const { return end - begin; }
};

/// Along one axis: the pixels that a patch reads, and those among them whose results it supplies.
struct Cut {
  Span read;
  Span kept;
};

std::int64_t round_down(std::int64_t value, std::int64_t multiple) { return value / multiple * multiple; }
std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return round_down(value + multiple - 1, multiple);
}

/// All patches read the same number of pixels, so that they share a plan. It differs from the picture's by a
/// multiple of the alignment, and no patch passes the edge, so a model pads and rounds as it would unpatched.
std::vector<Cut> cut_axis(std::int64_t length, std::int64_t stride, std::int64_t margin,
                          std::int64_t alignment) {
  const std::int64_t last_begin =
      round_down(std::max<std::int64_t>(length - stride - 2 * margin, 0), alignment);
  const std::int64_t window = length - last_begin;
  std::vector<Cut> cuts;
  std::int64_t done = 0;
  for (std::int64_t begin = 0; begin < last_begin; begin += stride) {
    cuts.push_back({{begin, begin + window}, {done, begin + margin + stride}});
    done = cuts.back().kept.end;
  }
  cuts.push_back({{last_begin, length}, {done, length}});
  // The last comes first, since its result tells how the steps round the size.
  std::ranges::reverse(cuts);
  return cuts;
}

/// Copies rows and columns of one [H, W, C] array to a place in another.
void copy_pixels(const Array& from, Span rows, Span columns, Array& to, std::int64_t top, std::int64_t left) {
  const std::int64_t pixel_bytes = from.shape[2] * static_cast<std::int64_t>(element_bytes(from.dtype));
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    std::memcpy(to.bytes.data() + ((top + row) * to.shape[1] + left) * pixel_bytes,
                from.bytes.data() + ((rows.begin + row) * from.shape[1] + columns.begin) * pixel_bytes,
                static_cast<std::size_t>(columns.size() * pixel_bytes));
  }
}

Input blank_like(const Input& input, std::int64_t height, std::int64_t width) {
  return {Array::zeros({height, width, input.values.shape[2]}, input.values.dtype),
          true,
          input.bits,
          {.has_fourth_band = input.source.has_fourth_band}};
}

/// For the picture's own size, unless that is too large for a tensor inside a model.
Footprint footprint_of(const Pipeline& steps, const Shape& shape) {
  try {
    return steps.footprint(shape);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::LimitExceeded) throw;
  }
  // This keeps what the usual strides leave over. The patches' own size is checked later.
  const auto smaller = [](std::int64_t side) { return side <= 512 ? side : 257 + (side - 257) % 256; };
  return steps.footprint({smaller(shape[0]), smaller(shape[1]), shape[2]});
}

/// Measures the plan for a small patch, and scales that up to half of what the weights leave of the budget.
/// The other half is for uploads, downloads and rounding.
std::int64_t stride_within_budget(Runner& runner, const Input& input, std::int64_t margin,
                                  std::int64_t alignment) {
  const std::int64_t probe = round_up(32, alignment) + 2 * margin;
  const unstable::PlanMemory memory = unstable::memory(runner.plan_for(blank_like(input, probe, probe)));
  const auto room =
      static_cast<double>(runner.steps().engine().options().memory_budget_bytes - memory.constant_bytes);
  const auto window = static_cast<std::int64_t>(
      static_cast<double>(probe) *
      std::sqrt(room / 2 / static_cast<double>(std::max<std::uint64_t>(memory.working_bytes, 1))));
  // Larger patches would save next to no overlap, and could pass the limit on a tensor's elements.
  return std::max(round_down(std::min<std::int64_t>(window - 2 * margin, 2048), alignment), alignment);
}

}  // namespace

Result run_in_patches(Runner& runner, const Input& input, std::int64_t stride) {
  if (!input.picture) throw Error(ErrorCode::InvalidArgument, "--patch takes images, and this is an array");
  const Shape& shape = input.values.shape;
  const Footprint footprint = footprint_of(runner.steps(), shape);
  const std::int64_t alignment = footprint.alignment;
  const std::int64_t margin = round_up(footprint.radius, alignment);
  stride = stride == automatic_patches ? stride_within_budget(runner, input, margin, alignment)
                                       : round_up(stride, alignment);
  const auto scaled = [&](std::int64_t pixels) -> std::int64_t {
    return std::llround(static_cast<double>(pixels) * footprint.scale);
  };

  Result whole;
  const std::vector<Cut> rows = cut_axis(shape[0], stride, margin, alignment);
  const std::vector<Cut> columns = cut_axis(shape[1], stride, margin, alignment);
  const Footprint of_patch =
      runner.steps().footprint({rows.front().read.size(), columns.front().read.size(), shape[2]});
  if (of_patch.scale != footprint.scale || alignment % of_patch.alignment != 0 || of_patch.radius > margin)
    fail_usage("--patch: the steps treat a patch otherwise than the whole image, because of its size");
  for (const Cut& row : rows) {
    for (const Cut& column : columns) {
      check_stop();
      Input patch = blank_like(input, row.read.size(), column.read.size());
      copy_pixels(input.values, row.read, column.read, patch.values, 0, 0);
      std::vector<Result> results = runner.start(patch);
      collect_values(results);
      Array& part = results.front().values;
      if (results.front().channels > 0) keep_channels(part, results.front().channels);

      const std::int64_t top = scaled(row.read.begin);
      const std::int64_t left = scaled(column.read.begin);
      if (whole.values.bytes.empty()) {
        whole = results.front();
        whole.values = Array::zeros({top + part.shape[0], left + part.shape[1], part.shape[2]}, part.dtype);
      }
      const auto kept_part = [&](const Cut& cut, int axis) {
        const std::int64_t origin = scaled(cut.read.begin);
        const Span kept{
            scaled(cut.kept.begin) - origin,
            (cut.kept.end == shape[axis] ? whole.values.shape[axis] : scaled(cut.kept.end)) - origin};
        if (kept.end > part.shape[axis] || origin + kept.end > whole.values.shape[axis]) {
          fail_usage("--patch: the steps crop the picture, so its patches do not meet");
        }
        return kept;
      };
      const Span kept_rows = kept_part(row, 0);
      const Span kept_columns = kept_part(column, 1);
      copy_pixels(part, kept_rows, kept_columns, whole.values, top + kept_rows.begin,
                  left + kept_columns.begin);
    }
  }
  return whole;
}

}  // namespace tessera::cli
