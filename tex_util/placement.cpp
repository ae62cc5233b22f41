#include "tex_util/placement.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "tex_util/arithmetic.hpp"

namespace tessera {
namespace {

/// Narrower textures waste the tiles in which drivers store and shade them.
constexpr std::int64_t comfortable_width = 16;

std::optional<TextureSize> unfolded_size(const Shape& grid, std::int64_t limit) {
  if (grid.rank() == 0) return TextureSize{1, 1};
  std::optional<TextureSize> widest;
  std::int64_t width = 1;
  for (int axis = grid.rank() - 1; axis >= std::min(1, grid.rank() - 1); --axis) {
    width *= grid[axis];
    const std::int64_t height = grid.elements() / width;
    if (width > limit || height > limit) continue;
    widest = TextureSize{width, height};
    if (width >= comfortable_width) break;
  }
  return widest;
}

/// Powers of two, so that a shader finds a texel with shifts.
TextureSize folded_size(std::int64_t texels, std::int64_t limit) {
  const auto side = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(limit)));
  const auto root = static_cast<std::uint64_t>(std::ceil(std::sqrt(static_cast<double>(texels))));
  const std::int64_t width = std::min(side, static_cast<std::int64_t>(std::bit_ceil(root)));
  const std::int64_t rows = ceil_div(texels, width);
  if (rows <= limit) return {width, rows};
  const std::int64_t layers = ceil_div(rows, limit);
  return {width, ceil_div(rows, layers), layers};
}

/// The texel order of a layout, as that of a stack of matrices in which `lanes` rows share texels. Two
/// layouts of one packing with equal sheets hold row-major elements in the same places.
struct Sheets {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t lanes = 1;
};

Sheets sheets_of(const Shape& shape, Packing packing) {
  const int rank = shape.rank();
  Sheets sheets;
  if (packing.kind == Packing::Kind::Square) {
    sheets = {rank >= 2 ? shape[-2] : 1, rank >= 1 ? shape[-1] : 1, 2};
  } else if (packing.kind == Packing::Kind::Quad) {
    sheets = {shape[packing.axis], 1, 4};
    for (int axis = packing.axis + 1; axis < rank; ++axis) sheets.columns *= shape[axis];
  }
  return sheets;
}

std::optional<std::int64_t> first_texel_of_view(const TextureLayout& source, const TextureLayout& view,
                                                std::int64_t first_element) {
  const Sheets from = sheets_of(source.shape, source.packing);
  const Sheets to = sheets_of(view.shape, view.packing);
  const bool square = source.packing.kind == Packing::Kind::Square;
  if (square && from.rows == 1 && to.rows == 1) {
    // Single rows: pairs of elements, as long as no row in between ends in padding.
    const std::int64_t column = first_element % from.columns;
    const bool view_is_row = view.shape.elements() == to.columns;
    const bool in_one_row = view_is_row && column + to.columns <= from.columns;
    const bool unpadded = from.columns % 2 == 0 && (to.columns % 2 == 0 || view_is_row);
    if (column % 2 == 0 && (in_one_row || unpadded)) {
      return first_element / from.columns * ceil_div(from.columns, 2) + column / 2;
    }
  }
  if (from.columns != to.columns || first_element % from.columns != 0) return std::nullopt;
  const std::int64_t sheet = first_element / from.columns / from.rows;
  const std::int64_t row = first_element / from.columns % from.rows;
  const bool view_is_sheet = view.shape.elements() == to.rows * to.columns;
  const bool same_sheets = from.rows == to.rows && row == 0;
  const bool in_one_sheet =
      (view_is_sheet || to.rows % to.lanes == 0) && row + view.shape.elements() / to.columns <= from.rows;
  const bool unpadded = from.rows % from.lanes == 0 && (to.rows % to.lanes == 0 || view_is_sheet);
  if (row % from.lanes != 0 || !(same_sheets || in_one_sheet || unpadded)) return std::nullopt;
  const std::int64_t texels_per_row = square ? ceil_div(from.columns, 2) : from.columns;
  return (sheet * ceil_div(from.rows, from.lanes) + row / from.lanes) * texels_per_row;
}

}  // namespace

TextureLayout unplaced_layout(const Shape& shape, Packing packing, Encoding encoding, int channels) {
  return {shape, packing, encoding, channels, Shape::filled(shape.rank(), 1)};
}

std::optional<TextureSize> texture_size_for(const TextureLayout& layout, const TextureLimits& limits) {
  const Shape grid = layout.grid();
  TextureSize size = unfolded_size(grid, limits.size).value_or(folded_size(grid.elements(), limits.size));
  if (const std::int64_t planes = layout.planes.elements(); planes > 1) {
    if (size.layers > 1) return std::nullopt;
    size.layers = planes;
  }
  return size.layers <= limits.layers ? std::optional(size) : std::nullopt;
}

std::optional<int> row_axis(const TextureLayout& layout) {
  if (layout.size.layers > layout.planes.elements() || layout.first_texel % layout.size.width != 0)
    return std::nullopt;
  const Shape grid = layout.grid();
  std::int64_t width = 1;
  int axis = grid.rank();
  while (axis > 0 && width < layout.size.width) width *= grid[--axis];
  return width == layout.size.width ? std::optional(axis) : std::nullopt;
}

std::optional<TextureLayout> view_layout(const TextureLayout& source, const Shape& shape,
                                         std::int64_t first_element) {
  if (source.planes.elements() > 1) return std::nullopt;
  TextureLayout view = unplaced_layout(shape, source.packing, source.encoding, source.channels);
  if (source.packing.kind == Packing::Kind::Quad) {
    view.packing.axis += shape.rank() - source.shape.rank();
    if (view.packing.axis < 0) return std::nullopt;
  }
  const auto first_texel = first_texel_of_view(source, view, first_element);
  if (!first_texel) return std::nullopt;
  view.size = source.size;
  view.first_texel = source.first_texel + *first_texel;
  return view;
}

}  // namespace tessera
