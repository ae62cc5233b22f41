#include <array>

#include <tessera/unstable/texture_layout.hpp>

#include "tex_util/arithmetic.hpp"
#include "tex_util/require.hpp"

namespace tessera::unstable {

int Packing::lanes(int along, int rank) const {
  if (kind == Kind::Square) return along >= rank - 2 ? 2 : 1;
  return kind == Kind::Quad && along == axis ? 4 : 1;
}

int Packing::lane_stride(int along, int rank) const {
  return kind == Kind::Square && along == rank - 2 ? 2 : 1;
}

Shape TextureLayout::grid() const {
  Shape cells = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    cells[axis] = ceil_div(shape[axis], packing.lanes(axis, shape.rank()) * planes[axis]);
  }
  return cells;
}

std::size_t TextureLayout::texel_bytes() const {
  const auto count = static_cast<std::size_t>(channels);
  if (encoding == Encoding::Byte || encoding == Encoding::Word) return count;
  return count * (encoding == Encoding::Float16 ? 2 : 4);
}

std::uint64_t TextureLayout::bytes() const {
  return static_cast<std::uint64_t>(size.width * size.height * size.layers) * texel_bytes();
}

PhysicalType TextureLayout::physical_type() const {
  using enum PhysicalType;
  if (encoding == Encoding::Int64) return UnpackedInt64;
  static constexpr std::array<std::array<PhysicalType, 3>, 5> by_encoding_and_packing{{
      {UnpackedFloat32, Packed2x2Float32, Packed4x1Float32},
      {UnpackedFloat16, Packed2x2Float16, Packed4x1Float16},
      {UnpackedInt32, Packed2x2Int32, Packed4x1Int32},
      {UnpackedUnsignedByte, Packed2x2UnsignedByte, Packed4x1UnsignedByte},
      {Packed4x1UnsignedByte, Packed4x1UnsignedByte, Packed4x1UnsignedByte},
  }};
  return by_encoding_and_packing.at(static_cast<std::size_t>(encoding))
      .at(static_cast<std::size_t>(packing.kind));
}

TexelAddress TextureLayout::locate(const Shape& index) const {
  const Shape cells = grid();
  std::int64_t cell = 0;
  std::int64_t plane = 0;
  std::int64_t channel = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int lanes = packing.lanes(axis, shape.rank());
    cell = cell * cells[axis] + index[axis] / lanes / planes[axis];
    plane = plane * planes[axis] + index[axis] / lanes % planes[axis];
    channel += index[axis] % lanes * packing.lane_stride(axis, shape.rank());
  }
  cell += first_texel;
  const std::int64_t row = cell / size.width;
  return {cell % size.width, row % size.height, row / size.height + plane, static_cast<int>(channel)};
}

std::string to_string(const TextureLayout& layout) {
  static constexpr std::array encodings{"float32", "float16", "int32", "uint8", "RGBA8 words", "int64"};
  std::string packing = layout.packing.kind == Packing::Kind::Single ? "unpacked" : "packed 2x2";
  if (layout.packing.kind == Packing::Kind::Quad)
    packing = fmt::format("4 along axis {}", layout.packing.axis);
  return fmt::format("{} {}, {}x{}{}", packing, encodings.at(static_cast<std::size_t>(layout.encoding)),
                     layout.size.width, layout.size.height,
                     layout.size.layers > 1 ? fmt::format("x{}", layout.size.layers) : "");
}

}  // namespace tessera::unstable
