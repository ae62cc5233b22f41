#pragma once

/// @file
/// How matrices lie in textures, and functions that encode and decode those layouts on the host. They make no
/// GL call, and run on any thread.
///
/// Each codec takes its source and then its destination, and borrows both for the call. If either has the
/// wrong length, it throws an error that gives the right one.

#include <cstdint>
#include <span>

#include <tessera/export.hpp>

namespace tessera {

/// How a tensor's elements are arranged in texels.
enum class Layout {
  Packed,    ///< A 2x2 block of the last two axes in each texel.
  Unpacked,  ///< One value in the red channel of each texel.
};

/// How float32 tensors are stored in textures. It does not affect arithmetic, for which there is
/// `EngineOptions::arithmetic`.
enum class Precision { Float32, Float16 };

/// What a texture is for; see `tex_util::physical_type`.
enum class TextureUsage { Render = 0, Upload = 1, Pixels = 2, Download = 3 };

/// What a texel holds. The numbers never change; later releases may add more.
enum class PhysicalType {
  UnpackedFloat16 = 0,        ///< RGBA16F with the value in red, or R16F.
  UnpackedFloat32 = 1,        ///< RGBA32F with the value in red, or R32F.
  Packed4x1UnsignedByte = 2,  ///< RGBA8: a pixel, or the four bytes of a float.
  Packed2x2Float32 = 3,
  Packed2x2Float16 = 4,
  UnpackedInt32 = 5,
  Packed2x2Int32 = 6,
  UnpackedUnsignedByte = 7,  ///< RGBA8 with the value in red, or R8. Holds uint8 and bool.
  Packed2x2UnsignedByte = 8,
  Packed4x1Float32 = 9,  ///< Four neighbours along one axis, usually the channels.
  Packed4x1Float16 = 10,
  Packed4x1Int32 = 11,
  UnpackedInt64 = 12,  ///< RGBA32I with the low word in red, and the high word in green.
};

/// The size of a texture, in texels.
struct TextureSize {
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::int64_t layers = 1;
  bool operator==(const TextureSize&) const = default;
};

namespace tex_util {

/// The type of a texture of floats that has this use.
TESSERA_API PhysicalType physical_type(TextureUsage usage, Layout layout, Precision precision);

/// The texture of an unpacked matrix: `columns` wide and `rows` high.
TESSERA_API TextureSize unpacked_texture_size(std::int64_t rows, std::int64_t columns);
/// The texture of a colour matrix: `4 * columns` wide and `rows` high.
TESSERA_API TextureSize colour_matrix_texture_size(std::int64_t rows, std::int64_t columns);
/// The texture of a packed matrix: half of `columns` by half of `rows`, rounded up and at least 1.
TESSERA_API TextureSize packed_texture_size(std::int64_t rows, std::int64_t columns);

/// How many channel values the texels of an unpacked texture hold.
TESSERA_API std::int64_t unpacked_array_size(std::int64_t values, int channels);
/// The inverse of `unpacked_array_size`. Throws unless `channels` divides `array_size`.
TESSERA_API std::int64_t unpacked_matrix_size(std::int64_t array_size, int channels);
/// How many channel values the texels of one packed matrix hold, padding included.
TESSERA_API std::int64_t packed_array_size(std::int64_t rows, std::int64_t columns);

/// Puts each value in the first of `channels` channels, and 0 in the others.
TESSERA_API void encode_unpacked(std::span<const float> matrix, std::span<float> texels, int channels);
TESSERA_API void encode_unpacked(std::span<const std::uint8_t> matrix, std::span<std::uint8_t> texels,
                                 int channels);
/// Takes the first of each texel's `channels` channels.
TESSERA_API void decode_unpacked(std::span<const float> texels, std::span<float> matrix, int channels);
/// Keeps the first `channels` (1 to 4) of each RGBA texel.
TESSERA_API void decode_unpacked_colour(std::span<const float> texels, std::span<float> matrix, int channels);

/// Packs each 2x2 block into a texel: R, G, B and A are its top left, top right, bottom left and bottom
/// right. Batches never share a texel, and padding is written as 0.
TESSERA_API void encode_packed(std::span<const float> matrices, std::span<float> texels, std::int64_t batches,
                               std::int64_t rows, std::int64_t columns);
/// The inverse of `encode_packed`.
TESSERA_API void decode_packed(std::span<const float> texels, std::span<float> matrices, std::int64_t batches,
                               std::int64_t rows, std::int64_t columns);

}  // namespace tex_util
}  // namespace tessera
