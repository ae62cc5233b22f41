#include "glsl/launch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "glsl/work_group.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::glsl {
namespace {

/// Every device allows this.
constexpr std::int64_t max_groups_across = 65535;

Coord built_in(Builder& builder, std::string_view expression, std::int64_t count) {
  return to_coord(builder.pure(Type::Int, expression), {0, count - 1});
}

/// gl_WorkGroupID or gl_GlobalInvocationID along an axis, as it would be if the whole grid were dispatched.
/// It grows by `per_group` from one work group to the next.
Value dispatch_id(Builder& builder, const Shader& shader, std::string_view name, int axis,
                  std::int64_t per_group = 1) {
  const Value id = builder.pure(Type::Int, fmt::format("int({}.{})", name, "xyz"[axis]));
  if (!shader.slice_words) return id;
  return id + builder.word(*shader.slice_words + axis, Type::Int) * static_cast<std::int32_t>(per_group);
}

/// Elements of a block along each axis: whole texels, and no more than the output has.
Shape block_extent(const Schedule& schedule, const TextureLayout& output) {
  const int rank = output.shape.rank();
  Shape extent;
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t lanes = output.packing.lanes(axis, rank);
    const bool is_free = schedule.stage == ShaderStage::Compute && schedule.block.rank() == rank;
    extent.push_back(is_free ? round_up(std::min(schedule.block[axis], output.shape[axis]), lanes)
                             : lanes * output.planes[axis]);
  }
  return extent;
}

Shape blocks_in(const Shape& shape, const Shape& extent) {
  Shape blocks;
  for (int axis = 0; axis < shape.rank(); ++axis) blocks.push_back(ceil_div(shape[axis], extent[axis]));
  return blocks;
}

/// Adds the positions along the next axis: `count` from `first`, in runs of `run` that lie `pitch` apart.
/// Those that are past the edge for every invocation are left out.
void add_axis(Block& block, const Coord& first, std::int64_t count, std::int64_t run, std::int64_t pitch,
              std::int64_t size) {
  std::vector<Coord>& positions = block.along.emplace_back();
  for (std::int64_t i = 0; i < count && i / run * pitch + i % run < size; ++i) {
    positions.push_back(first + (i / run * pitch + i % run));
  }
}

void place_block(Block& block, const Coord& position, const Shape& shape, const Shape& extent) {
  const Index at = unflatten(position, blocks_in(shape, extent));
  for (int axis = 0; axis < shape.rank(); ++axis)
    add_axis(block, at[axis] * extent[axis], extent[axis], 1, 1, shape[axis]);
}

Launch launch_fragment(Builder& builder, const TextureLayout& output, const Shape& extent, Shader& shader) {
  const TextureSize& size = output.size;
  shader.grid = {size.width, size.height, size.layers / output.planes.elements()};
  Coord row = size.height > 1 ? built_in(builder, "int(gl_FragCoord.y)", size.height) : 0;
  if (size.layers > output.planes.elements()) {
    shader.layer_word = builder.reserve_words(1);
    row = row + to_coord(builder.word(*shader.layer_word, Type::Int), {0, size.layers - 1}) * size.height;
  }
  const Coord column = size.width > 1 ? built_in(builder, "int(gl_FragCoord.x)", size.width) : 0;
  Launch result;
  place_block(result.block, row * size.width + column, output.shape, extent);
  return result;
}

/// One texel an invocation, in tiles of the texture, which is how drivers store it.
Launch launch_tiles(Builder& builder, const TextureSize& tile, const TextureLayout& output,
                    const Shape& extent, Shader& shader) {
  const TextureSize& size = output.size;
  builder.declare(fmt::format("layout(local_size_x = {}, local_size_y = {}) in;", tile.width, tile.height));
  shader.grid = {ceil_div(size.width, tile.width), ceil_div(size.height, tile.height), size.layers};
  shader.cell_elements *= tile.width * tile.height;
  const auto along = [&](int axis, std::int64_t per_group, std::int64_t count) {
    return to_coord(dispatch_id(builder, shader, "gl_GlobalInvocationID", axis, per_group), {0, count - 1});
  };
  const Coord x = along(0, tile.width, size.width);
  const Coord y = along(1, tile.height, size.height);
  const Coord layer = size.layers > 1 ? along(2, 1, size.layers) : 0;
  Launch result{.stores = to_value(x) < builder.size(size.width) && to_value(y) < builder.size(size.height),
                .texel = {{to_value(x), to_value(y), to_value(layer)}}};
  place_block(result.block, (layer * size.height + y) * size.width + x, output.shape, extent);
  return result;
}

/// Starts `count` work groups of `slots` blocks, and returns this invocation's group and its slot there. Some
/// groups may be spare. None returns early, since its kernel may have barriers.
std::pair<Coord, Coord> start_groups(Builder& builder, std::int64_t count, std::int64_t slots, Launch& result,
                                     Shader& shader) {
  Block& block = result.block;
  const std::int64_t team = block.schedule.team;
  block.group_size = slots * team;
  builder.declare(fmt::format("layout(local_size_x = {}) in;", block.group_size));
  const std::int64_t rows = ceil_div(count, max_groups_across);
  shader.grid = {ceil_div(count, rows), rows, 1};
  shader.cell_elements *= slots;
  const auto along = [&](int axis) {
    return to_coord(dispatch_id(builder, shader, "gl_WorkGroupID", axis), {0, shader.grid.at(axis) - 1});
  };
  Coord group = along(0);
  if (rows > 1) group = group + along(1) * shader.grid[0];

  block.local_index = built_in(builder, "int(gl_LocalInvocationID.x)", block.group_size);
  const bool adjacent = block.schedule.team_is_adjacent;
  block.team_member = adjacent ? block.local_index % team : block.local_index / slots;
  result.stores = equal(block.team_member, Coord(0));
  return {group, adjacent ? block.local_index / team : block.local_index % slots};
}

Launch launch_runs(Builder& builder, const Schedule& schedule, const Shape& shape, const Shape& extent,
                   Shader& shader) {
  Launch result{.block = {.schedule = schedule}};
  const std::int64_t blocks = blocks_in(shape, extent).elements();
  const std::int64_t slots = std::max<std::int64_t>(1, schedule.run_length / schedule.team);
  const auto [group, slot] = start_groups(builder, ceil_div(blocks, slots), slots, result, shader);
  const Coord position = group * slots + slot;
  result.stores = result.stores && to_value(position) < builder.size(blocks);
  place_block(result.block, position, shape, extent);
  return result;
}

bool is_small(const TextureSize& size) {
  static_assert(max_groups_across < exact_reciprocal_limit);
  return size.layers == 1 && size.width * size.height <= max_groups_across;
}

/// One texel an invocation, row after row, in a small texture that tiles would overhang. All sizes give one
/// text.
Launch launch_texels(Builder& builder, const Schedule& schedule, const TextureLayout& output,
                     const Shape& extent, Shader& shader) {
  const TextureSize& size = output.size;
  builder.declare(fmt::format("layout(local_size_x = {}) in;", schedule.run_length));
  shader.grid = {ceil_div(size.width * size.height, schedule.run_length), 1, 1};
  shader.cell_elements *= schedule.run_length;
  const Value position = dispatch_id(builder, shader, "gl_GlobalInvocationID", 0, schedule.run_length);
  const Value y = divide_by_reciprocal(position, size.width);
  const Value x = position - y * builder.size(size.width);
  Launch result{.stores = y < builder.size(size.height), .texel = {{x, y, 0}}};
  place_block(result.block, to_coord(y, {0, size.height - 1}) * size.width + to_coord(x, {0, size.width - 1}),
              output.shape, extent);
  return result;
}

Launch launch_groups(Builder& builder, const Schedule& schedule, const TextureLayout& output,
                     const Shape& extent, Shader& shader) {
  const int rank = output.shape.rank();
  Launch result{.block = {.schedule = schedule}};
  Block& block = result.block;
  Shape span = extent;
  for (int axis = 0; axis < rank; ++axis) span[axis] *= schedule.group[axis];
  const Shape groups = blocks_in(output.shape, span);
  const auto [group, slot] =
      start_groups(builder, groups.elements(), schedule.group.elements(), result, shader);
  block.group_start = unflatten(group, groups);
  for (int axis = 0; axis < rank; ++axis)
    block.in_group.push_back(slot / group_stride(schedule, axis) % schedule.group[axis]);
  for (int axis = 0; axis < rank; ++axis) {
    // Runs of two at least, so that a kernel finds its pairs whatever the output's packing.
    const std::int64_t lanes = std::max(2, output.packing.lanes(axis, rank));
    const std::int64_t run = schedule.interleaved && extent[axis] % lanes == 0 ? lanes : extent[axis];
    block.group_start[axis] = block.group_start[axis] * span[axis];
    add_axis(block, block.group_start[axis] + block.in_group[axis] * run, extent[axis], run,
             run * schedule.group[axis], output.shape[axis]);
  }
  return result;
}

std::vector<Index> combinations(const std::vector<std::vector<Coord>>& along) {
  std::vector<Index> elements{{}};
  for (const std::vector<Coord>& positions : along) {
    std::vector<Index> longer;
    for (const Index& prefix : elements) {
      for (const Coord& position : positions) longer.emplace_back(prefix).push_back(position);
    }
    elements = std::move(longer);
  }
  return elements;
}

}  // namespace

Cooperation::Member launch_cooperating(Builder& builder, const Pass& pass, std::int64_t groups,
                                       Shader& shader) {
  if (pass.is_sliced) shader.slice_words = builder.reserve_words(3);
  Launch result;
  const auto [group, index] = start_groups(builder, groups, pass.schedule.group.elements(), result, shader);
  return {group, index};
}

Block block_of(const Patch& patch, const Shape& output) {
  Block block;
  for (int axis = 0; axis < output.rank(); ++axis)
    add_axis(block, patch.first[axis], patch.extent[axis], patch.extent[axis], 0, output[axis]);
  block.elements = combinations(block.along);
  return block;
}

Launch launch(Builder& builder, const Pass& pass, Shader& shader) {
  const Schedule& schedule = pass.schedule;
  const TextureLayout& output = pass.outputs.front();
  const Shape extent = block_extent(schedule, output);
  shader.cell_elements = extent.elements();
  if (pass.is_sliced && schedule.stage == ShaderStage::Compute) shader.slice_words = builder.reserve_words(3);
  const bool one_texel = schedule.team == 1 && extent == block_extent({}, output);
  const TextureSize tile{schedule.tile[0], schedule.tile[1]};
  Launch result;
  if (schedule.stage == ShaderStage::Fragment) {
    result = launch_fragment(builder, output, extent, shader);
  } else if (schedule.group.rank() > 0) {
    result = launch_groups(builder, schedule, output, extent, shader);
  } else if (one_texel && output.size.width >= tile.width && output.size.height >= tile.height) {
    result = launch_tiles(builder, tile, output, extent, shader);
  } else if (one_texel && is_small(output.size)) {
    result = launch_texels(builder, schedule, output, extent, shader);
  } else {
    result = launch_runs(builder, schedule, output.shape, extent, shader);
  }
  result.block.schedule = schedule;
  result.block.elements = combinations(result.block.along);
  return result;
}

}  // namespace tessera::glsl
