#include <tessera/tex_util.hpp>

#include <algorithm>

#include "tex_util/arithmetic.hpp"
#include "tex_util/codec.hpp"
#include "tex_util/require.hpp"

namespace tessera::tex_util {
namespace {

void require_length(const char* function, const char* span, std::size_t length, std::int64_t needed) {
  require(length == static_cast<std::size_t>(needed), "{}: {} has {} values but needs {}", function, span,
          length, needed);
}

void require_channels(int channels) {
  require(channels >= 1 && channels <= 4, "a texel has 1 to 4 channels, not {}", channels);
}

void require_matrix(std::int64_t rows, std::int64_t columns) {
  require(rows >= 0 && columns >= 0 && rows <= max_elements && columns <= max_elements,
          "a matrix cannot have {} rows and {} columns", rows, columns);
}

TextureLayout checked_unpacked(const char* function, std::size_t matrix, std::size_t texels, int channels) {
  const auto values = static_cast<std::int64_t>(matrix);
  require_length(function, "the texel array", texels, unpacked_array_size(values, channels));
  return unplaced_layout({values}, Packing::single(), Encoding::Float32, channels);
}

TextureLayout checked_packed(const char* function, std::size_t matrices, std::size_t texels,
                             const Shape& shape) {
  require_length(function, "the matrix array", matrices, shape.elements());
  const std::int64_t needed = Shape{shape[0], packed_array_size(shape[1], shape[2])}.elements();
  require_length(function, "the texel array", texels, needed);
  return unplaced_layout(shape, Packing::square(), Encoding::Float32);
}

template <class T>
void encode_unpacked_as(std::span<const T> matrix, std::span<T> texels, int channels) {
  encode_texels(checked_unpacked("encode_unpacked", matrix.size(), texels.size(), channels), sizeof(T),
                std::as_bytes(matrix), std::as_writable_bytes(texels));
}

}  // namespace

PhysicalType physical_type(TextureUsage usage, Layout layout, Precision precision) {
  if (usage == TextureUsage::Pixels || usage == TextureUsage::Download)
    return PhysicalType::Packed4x1UnsignedByte;
  return unplaced_layout({}, layout == Layout::Packed ? Packing::square() : Packing::single(),
                         precision == Precision::Float32 ? Encoding::Float32 : Encoding::Float16)
      .physical_type();
}

TextureSize unpacked_texture_size(std::int64_t rows, std::int64_t columns) {
  require_matrix(rows, columns);
  return {columns, rows};
}

TextureSize colour_matrix_texture_size(std::int64_t rows, std::int64_t columns) {
  require_matrix(rows, columns);
  return {4 * columns, rows};
}

TextureSize packed_texture_size(std::int64_t rows, std::int64_t columns) {
  require_matrix(rows, columns);
  return {std::max<std::int64_t>(1, ceil_div(columns, 2)), std::max<std::int64_t>(1, ceil_div(rows, 2))};
}

std::int64_t unpacked_array_size(std::int64_t values, int channels) {
  require_channels(channels);
  return Shape{values}.elements() * channels;
}

std::int64_t unpacked_matrix_size(std::int64_t array_size, int channels) {
  require_channels(channels);
  require(array_size >= 0 && array_size % channels == 0,
          "an unpacked array of {} values is not a multiple of its {} channels", array_size, channels);
  return array_size / channels;
}

std::int64_t packed_array_size(std::int64_t rows, std::int64_t columns) {
  const TextureSize size = packed_texture_size(rows, columns);
  return 4 * size.width * size.height;
}

void encode_unpacked(std::span<const float> matrix, std::span<float> texels, int channels) {
  encode_unpacked_as(matrix, texels, channels);
}

void encode_unpacked(std::span<const std::uint8_t> matrix, std::span<std::uint8_t> texels, int channels) {
  encode_unpacked_as(matrix, texels, channels);
}

void decode_unpacked(std::span<const float> texels, std::span<float> matrix, int channels) {
  require_length("decode_unpacked", "the matrix", matrix.size(),
                 unpacked_matrix_size(static_cast<std::int64_t>(texels.size()), channels));
  decode_texels(checked_unpacked("decode_unpacked", matrix.size(), texels.size(), channels), sizeof(float),
                std::as_bytes(texels), std::as_writable_bytes(matrix));
}

void decode_unpacked_colour(std::span<const float> texels, std::span<float> matrix, int channels) {
  require_channels(channels);
  const std::int64_t pixels = unpacked_matrix_size(static_cast<std::int64_t>(texels.size()), 4);
  require_length("decode_unpacked_colour", "the matrix", matrix.size(), pixels * channels);
  decode_texels(unplaced_layout({pixels, channels}, Packing::quad(1), Encoding::Float32), sizeof(float),
                std::as_bytes(texels), std::as_writable_bytes(matrix));
}

void encode_packed(std::span<const float> matrices, std::span<float> texels, std::int64_t batches,
                   std::int64_t rows, std::int64_t columns) {
  encode_texels(checked_packed("encode_packed", matrices.size(), texels.size(), {batches, rows, columns}),
                sizeof(float), std::as_bytes(matrices), std::as_writable_bytes(texels));
}

void decode_packed(std::span<const float> texels, std::span<float> matrices, std::int64_t batches,
                   std::int64_t rows, std::int64_t columns) {
  decode_texels(checked_packed("decode_packed", matrices.size(), texels.size(), {batches, rows, columns}),
                sizeof(float), std::as_bytes(texels), std::as_writable_bytes(matrices));
}

}  // namespace tessera::tex_util
