#pragma once

/// @file
/// Where each element of a tensor lies in its texture. May change in any release.

#include <cstddef>
#include <cstdint>
#include <string>

#include <tessera/shape.hpp>
#include <tessera/tex_util.hpp>

namespace tessera::unstable {

/// Which elements share a texel.
struct TESSERA_API Packing {
  enum class Kind {
    Single,  ///< One element.
    Square,  ///< 2x2 of the last two axes.
    Quad,    ///< Four along `axis`.
  };
  Kind kind = Kind::Square;
  int axis = 0;

  static Packing single() { return {Kind::Single}; }
  static Packing square() { return {Kind::Square}; }
  static Packing quad(int axis) { return {Kind::Quad, axis}; }

  /// How many elements a texel spans along `along`, in a tensor of this rank.
  [[nodiscard]] int lanes(int along, int rank) const;
  /// How many channels apart two neighbours along `along` are.
  [[nodiscard]] int lane_stride(int along, int rank) const;
  bool operator==(const Packing&) const = default;
};

/// What a channel holds.
enum class Encoding {
  Float32,
  Float16,
  Int32,
  Byte,   ///< Normalised 8 bits that stand for 0..255.
  Word,   ///< The 32 bits of one element, spread over an RGBA8 texel.
  Int64,  ///< Half of one element: the low word in red, and the high word in green.
};

struct TexelAddress {
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t layer = 0;
  int channel = 0;
};

/// How a tensor lies in its texture.
///
/// Its texels form a grid with the tensor's rank. They are stored in row-major order, starting at
/// `first_texel`, in rows of `size.width` texels. After `size.height` rows they go on in the next layer.
///
/// A fragment shader can only write several texels if they are in different layers. So with `planes`,
/// neighbouring texels along an axis go to different layers, and the grid counts groups of them.
struct TESSERA_API TextureLayout {
  Shape shape;
  Packing packing;
  Encoding encoding = Encoding::Float32;
  int channels = 4;  ///< Of the texture: 4, or 1.
  Shape planes;      ///< One count for each axis.
  TextureSize size;  ///< The part that is used. The texture itself may be larger.
  std::int64_t first_texel = 0;

  [[nodiscard]] Shape grid() const;
  [[nodiscard]] std::size_t texel_bytes() const;
  [[nodiscard]] std::uint64_t bytes() const;
  [[nodiscard]] PhysicalType physical_type() const;
  /// The texel and channel of the element at `index`.
  [[nodiscard]] TexelAddress locate(const Shape& index) const;
  bool operator==(const TextureLayout&) const = default;
};

/// Such as "packed 2x2 float32, 64x32".
TESSERA_API std::string to_string(const TextureLayout& layout);

}  // namespace tessera::unstable
