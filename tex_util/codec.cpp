#include "tex_util/codec.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace tessera {
namespace {

/// An element's place among the texels, counted in channels, is the sum of one such term for each axis.
struct AxisTerm {
  std::int64_t size = 1;
  std::int64_t lanes = 1;
  std::int64_t planes = 1;
  std::int64_t lane_stride = 0;
  std::int64_t plane_stride = 0;
  std::int64_t cell_stride = 0;

  [[nodiscard]] std::int64_t offset(std::int64_t index) const {
    if (lanes == 1 && planes == 1) return index * cell_stride;
    const std::int64_t texel = index / lanes;
    return texel / planes * cell_stride + texel % planes * plane_stride + index % lanes * lane_stride;
  }
};

/// Padded in front to `max_rank` axes.
std::array<AxisTerm, max_rank> axis_terms(const TextureLayout& layout) {
  const int rank = layout.shape.rank();
  const Shape grid = layout.grid();
  std::array<AxisTerm, max_rank> terms;
  std::int64_t cell_stride = layout.channels;
  std::int64_t plane_stride = layout.channels * layout.size.width * layout.size.height;
  for (int axis = rank - 1; axis >= 0; --axis) {
    terms.at(max_rank - rank + axis) = {layout.shape[axis],  layout.packing.lanes(axis, rank),
                                        layout.planes[axis], layout.packing.lane_stride(axis, rank),
                                        plane_stride,        cell_stride};
    cell_stride *= grid[axis];
    plane_stride *= layout.planes[axis];
  }
  return terms;
}

/// Calls `move(element, channel, Run<n>)` for runs of n elements that are neighbours on both sides. The
/// lengths are compile-time constants so that each run becomes a single move.
template <std::size_t Length>
using Run = std::integral_constant<std::size_t, Length>;

template <class Move>
void walk_row(const AxisTerm& columns, std::int64_t element, std::int64_t channel, const Move& move) {
  const std::int64_t size = columns.size;
  const std::int64_t stride = columns.cell_stride;
  std::int64_t column = 0;
  if (columns.planes == 1 && columns.lanes == 1) {
    for (; column < size; ++column) move(element + column, channel + column * stride, Run<1>{});
  } else if (columns.planes == 1 && columns.lanes == 2) {
    for (; column + 2 <= size; column += 2) move(element + column, channel + column * 2, Run<2>{});
  } else if (columns.planes == 1) {
    for (; column + 4 <= size; column += 4) move(element + column, channel + column, Run<4>{});
  }
  for (; column < size; ++column) move(element + column, channel + columns.offset(column), Run<1>{});
}

template <class Move>
void walk(const TextureLayout& layout, const Move& move) {
  const auto terms = axis_terms(layout);
  const AxisTerm rows = terms[max_rank - 2];
  const AxisTerm columns = terms[max_rank - 1];
  const std::int64_t matrices = layout.shape.elements() / (rows.size * columns.size);
  for (std::int64_t matrix = 0; matrix < matrices; ++matrix) {
    std::int64_t channel = layout.first_texel * layout.channels;
    std::int64_t rest = matrix;
    for (int axis = max_rank - 3; rest > 0; --axis) {
      channel += terms.at(axis).offset(rest % terms.at(axis).size);
      rest /= terms.at(axis).size;
    }
    const std::int64_t element = matrix * rows.size * columns.size;
    for (std::int64_t row = 0; row < rows.size; ++row) {
      walk_row(columns, element + row * columns.size, channel + rows.offset(row), move);
    }
  }
}

template <bool Encodes, std::size_t Bytes>
void transfer(const TextureLayout& layout, const std::byte* from, std::byte* to) {
  walk(layout, [from, to](std::int64_t element, std::int64_t channel, auto run) {
    std::memcpy(to + (Encodes ? channel : element) * Bytes, from + (Encodes ? element : channel) * Bytes,
                run * Bytes);
  });
}

template <bool Encodes>
void transfer(const TextureLayout& layout, std::size_t element_bytes, const std::byte* from, std::byte* to) {
  if (layout.shape.elements() == 0) return;
  if (element_bytes == 1) transfer<Encodes, 1>(layout, from, to);
  if (element_bytes == 2) transfer<Encodes, 2>(layout, from, to);
  if (element_bytes == 4) transfer<Encodes, 4>(layout, from, to);
  if (element_bytes == 8) transfer<Encodes, 8>(layout, from, to);
}

/// Moves four bytes for each pixel but the last, of which the fourth is masked or is overwritten by the next.
template <std::size_t FromStride, std::size_t ToStride>
void move_rgb8(std::size_t pixels, const std::byte* from, std::byte* to) {
  constexpr auto mask = std::bit_cast<std::uint32_t>(std::array<std::uint8_t, 4>{255, 255, 255, 0});
  std::uint32_t pixel = 0;
#pragma GCC unroll 8
  for (std::size_t i = 1; i < pixels; ++i, from += FromStride, to += ToStride) {
    std::memcpy(&pixel, from, 4);
    pixel &= mask;
    std::memcpy(to, &pixel, 4);
  }
  std::memcpy(to, from, 3);
}

}  // namespace

bool is_rgb8(const TextureLayout& layout, std::size_t element_bytes) {
  return element_bytes == 1 && layout.packing == Packing::quad(layout.shape.rank() - 1) &&
         layout.shape[-1] == 3 && layout.planes.elements() == 1 && layout.first_texel == 0 &&
         layout.shape.elements() > 0;
}

bool texels_are_row_major(const TextureLayout& layout) {
  const bool in_order = layout.packing.kind == Packing::Kind::Single ||
                        layout.packing == Packing::quad(layout.shape.rank() - 1);
  const std::int64_t capacity = layout.size.width * layout.size.height * layout.size.layers * layout.channels;
  return in_order && layout.planes.elements() == 1 && capacity == layout.shape.elements();
}

void encode_texels(const TextureLayout& layout, std::size_t element_bytes,
                   std::span<const std::byte> elements, std::span<std::byte> texels) {
  if (is_rgb8(layout, element_bytes)) {
    move_rgb8<3, 4>(elements.size() / 3, elements.data(), texels.data());
    std::ranges::fill(texels.subspan(elements.size() / 3 * 4 - 1), std::byte{0});
    return;
  }
  if (texels.size() != elements.size()) std::memset(texels.data(), 0, texels.size());
  transfer<true>(layout, element_bytes, elements.data(), texels.data());
}

void decode_texels(const TextureLayout& layout, std::size_t element_bytes, std::span<const std::byte> texels,
                   std::span<std::byte> elements) {
  if (is_rgb8(layout, element_bytes))
    return move_rgb8<4, 3>(elements.size() / 3, texels.data(), elements.data());
  transfer<false>(layout, element_bytes, texels.data(), elements.data());
}

}  // namespace tessera
