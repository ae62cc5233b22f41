// Each pass merges pairs of runs, and drops all but the lowest k of each.

#include "ops/reduce/merge_sort.hpp"

#include "ops/reduce/group_merge.hpp"
#include "ops/reduce/group_sort.hpp"
#include "ops/reduce/run_pair.hpp"
#include "ops/support/remap.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::Index;

/// One search for so many elements, where there are enough to fill the device.
constexpr std::int64_t serial_count = 16;

/// Its inputs are the keys and, once they have moved, any indices.
struct Merge : RunMerge {
  /// In the input, an element of the pair that the result's element `at` comes from.
  [[nodiscard]] Index source(const Index& at, const Coord& offset) const {
    return with_coord(at, sort.axis, at[sort.axis] / merged * (2 * run) + offset);
  }

  [[nodiscard]] RunPair pair_of(glsl::Invocation& in, const Index& at) const {
    const Coord rest = in.input_shape(0)[sort.axis] - source(at, 0)[sort.axis];
    return {[this, &in, &at](const Coord& offset) { return in.read(0, source(at, offset)); }, run,
            min(rest, Coord(2 * run)), at[sort.axis] % merged};
  }

  /// The block's elements along the axis share one search if they come from one pair.
  glsl::Values operator()(glsl::Invocation& in, const glsl::Block& block) const {
    const auto along = std::ssize(block.along[sort.axis]);
    const std::int64_t together = merged % along == 0 || in.output_shape()[sort.axis] <= merged ? along : 1;
    std::int64_t stride = 1;
    for (std::size_t later = sort.axis + 1; later < block.along.size(); ++later)
      stride *= std::ssize(block.along[later]);

    std::vector<std::int64_t> leaders;
    std::vector<RunPair> pairs;
    const auto count = std::ssize(block.elements);
    for (std::int64_t element = 0; element < count; ++element) {
      if (element / stride % together != 0) continue;
      leaders.push_back(element);
      pairs.push_back(pair_of(in, block.elements[element]));
    }
    const std::vector<Coord> passed =
        count_each(in, pairs.size(), run,
                   [&](std::size_t i, const Coord& offset) { return pairs[i].has_passed(offset); });
    glsl::Values results(sort.parts() * count);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      std::int64_t element = leaders[i];
      for (const auto& [key, offset] : pairs[i].take(passed[i], together)) {
        const Index from = source(block.elements[leaders[i]], offset);
        results[element] = key;
        if (sort.has_indices)
          results[count + element] = in.input_count() > 1 ? in.read(1, from) : to_value(from[sort.axis]);
        element += stride;
      }
    }
    return results;
  }
};

Tensors merge_runs(const DeviceProfile& device, const Tensors& parts, const RunMerge& merge) {
  if (Tensors merged = merge_in_groups(device, parts, merge); !merged.empty()) return merged;
  const int axis = merge.sort.axis;
  const Tensor& keys = parts.front();
  const Shape shape = merge.result_shape(keys);
  glsl::Tuning tuning{.output = {glsl::Packing::quad(axis)}};
  if (merge.merged % serial_count == 0) {
    tuning.schedules.push_back({.name = "serial",
                                .stage = glsl::ShaderStage::Compute,
                                .block = with_size(Shape::filled(shape.rank(), 1), axis, serial_count),
                                .literal_sizes = !device.is_software()});
  }
  if (shape.elements() < serial_count * device.rules().busy_invocations) prefer(tuning.schedules, "plain");
  const double reads = 2 * search_steps(merge.run) + 3;
  return graph::apply(
      tuned(glsl::block_kernel("top_k", {.reads = reads, .keeps_range = true}, Merge{merge}), tuning), parts,
      shape, merge.sort.dtypes(keys));
}

}  // namespace

Tensors merge_sort(const DeviceProfile& device, const Tensor& keys, const KeySort& sort) {
  auto [parts, run] = sort_in_groups(device, keys, sort);
  // Even a single key takes a pass, if that is to give its index.
  while (parts.front().shape()[sort.axis] > std::min(run, sort.k) || std::ssize(parts) < sort.parts()) {
    const std::int64_t merged = std::min(2 * run, sort.k);
    parts = merge_runs(device, parts, {sort, run, merged});
    run = merged;
  }
  return parts;
}

}  // namespace tessera::ops
