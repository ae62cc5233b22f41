#include <cmath>
#include <numeric>
#include <vector>

#include <tessera/array.hpp>
#include <tessera/tex_util.hpp>

#include "tests/support/support.hpp"

namespace tessera::tex_util {
namespace {

using Floats = std::vector<float>;

Floats from_one(std::int64_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

TEST_CASE("sizes of textures and arrays") {
  CHECK(unpacked_texture_size(3, 5) == TextureSize{5, 3});
  CHECK(colour_matrix_texture_size(3, 5) == TextureSize{20, 3});
  CHECK(packed_texture_size(3, 5) == TextureSize{3, 2});
  CHECK(packed_texture_size(4, 6) == TextureSize{3, 2});
  CHECK(packed_texture_size(0, 0) == TextureSize{1, 1});
  CHECK(packed_array_size(3, 5) == 24);
  CHECK(unpacked_array_size(7, 4) == 28);
  CHECK(unpacked_matrix_size(28, 4) == 7);
  CHECK_ERROR(unpacked_matrix_size(27, 4), InvalidArgument, "27", "4");
  CHECK_ERROR(unpacked_matrix_size(4, 0), InvalidArgument);
  CHECK_ERROR(packed_texture_size(-1, 2), InvalidArgument, "-1");
}

TEST_CASE("the unpacked codec") {
  Floats texels(8, -1);
  encode_unpacked(from_one(2), texels, 4);
  CHECK(texels == Floats{1, 0, 0, 0, 2, 0, 0, 0});

  std::vector<std::uint8_t> bytes(6, 9);
  encode_unpacked(std::vector<std::uint8_t>{255, 7}, bytes, 3);
  CHECK(bytes == std::vector<std::uint8_t>{255, 0, 0, 7, 0, 0});

  Floats matrix(2);
  decode_unpacked(from_one(8), matrix, 4);
  CHECK(matrix == Floats{1, 5});
  decode_unpacked(from_one(2), matrix, 1);
  CHECK(matrix == Floats{1, 2});
}

TEST_CASE("decoding keeps the first channels of a colour") {
  const Floats expected = GENERATE(Floats{1, 5}, Floats{1, 2, 5, 6}, Floats{1, 2, 3, 5, 6, 7}, from_one(8));
  Floats matrix(expected.size());
  decode_unpacked_colour(from_one(8), matrix, static_cast<int>(expected.size() / 2));
  CHECK(matrix == expected);
}

TEST_CASE("the packed codec") {
  struct Example {
    std::int64_t batches, rows, columns;
    Floats packed;
  };
  for (const auto& [batches, rows, columns, packed] : {
           Example{1, 2, 4, {1, 2, 5, 6, 3, 4, 7, 8}},
           Example{1, 3, 3, {1, 2, 4, 5, 3, 0, 6, 0, 7, 8, 0, 0, 9, 0, 0, 0}},
           Example{2, 1, 3, {1, 2, 0, 0, 3, 0, 0, 0, 4, 5, 0, 0, 6, 0, 0, 0}},
           Example{2, 3, 1, {1, 0, 2, 0, 3, 0, 0, 0, 4, 0, 5, 0, 6, 0, 0, 0}},
       }) {
    const Floats matrices = from_one(batches * rows * columns);
    Floats texels(packed.size(), -1);
    encode_packed(matrices, texels, batches, rows, columns);
    CHECK(texels == packed);
    Floats decoded(matrices.size());
    decode_packed(packed, decoded, batches, rows, columns);
    CHECK(decoded == matrices);
  }
}

TEST_CASE("each element is packed where the formula says") {
  for (int size = 0; size < 49; ++size) {
    const int rows = size / 7 + 1;
    const int columns = size % 7 + 1;
    const int width = (columns + 1) / 2;
    const int height = (rows + 1) / 2;
    const Floats matrices = from_one(3 * rows * columns);
    Floats expected(3 * 4 * width * height);
    for (int i = 0; i < std::ssize(matrices); ++i) {
      const int b = i / (rows * columns);
      const int y = i / columns % rows;
      const int x = i % columns;
      expected[4 * ((b * height + y / 2) * width + x / 2) + 2 * (y % 2) + x % 2] = matrices[i];
    }
    Floats texels(expected.size(), -1);
    encode_packed(matrices, texels, 3, rows, columns);
    CHECK(texels == expected);
  }
}

TEST_CASE("codecs report the length that they needed") {
  Floats seven(7);
  Floats sixteen(16);
  CHECK_ERROR(encode_unpacked(from_one(3), seven, 4), InvalidArgument, "12");
  CHECK_ERROR(decode_unpacked(from_one(12), seven, 4), InvalidArgument);
  CHECK_ERROR(decode_unpacked_colour(from_one(12), seven, 3), InvalidArgument);
  CHECK_ERROR(decode_unpacked_colour(from_one(4), seven, 7), InvalidArgument, "7");
  CHECK_ERROR(encode_packed(from_one(18), sixteen, 2, 3, 3), InvalidArgument, "32");
  CHECK_ERROR(encode_packed(from_one(8), sixteen, 1, 3, 3), InvalidArgument, "9");
  CHECK_ERROR(decode_packed(sixteen, seven, 1, 3, 3), InvalidArgument, "9");
  CHECK_ERROR(decode_packed(from_one(15), seven, 1, 1, 7), InvalidArgument, "16");
  CHECK(seven == Floats(7));
}

TEST_CASE("each usage gets its physical type") {
  const auto number = [](TextureUsage usage, Layout layout, Precision precision) {
    return static_cast<int>(physical_type(usage, layout, precision));
  };
  using enum TextureUsage;
  CHECK(number(Render, Layout::Unpacked, Precision::Float16) == 0);
  CHECK(number(Render, Layout::Unpacked, Precision::Float32) == 1);
  CHECK(number(Render, Layout::Packed, Precision::Float32) == 3);
  CHECK(number(Render, Layout::Packed, Precision::Float16) == 4);
  CHECK(number(Upload, Layout::Unpacked, Precision::Float32) == 1);
  CHECK(number(Upload, Layout::Packed, Precision::Float32) == 3);
  CHECK(number(Pixels, Layout::Packed, Precision::Float16) == 2);
  CHECK(number(Download, Layout::Unpacked, Precision::Float32) == 2);
}

TEST_CASE("every float16 converts both ways, and ties go to even") {
  int wrong = 0;
  for (std::uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const auto value_of = [](int half) {
      const int exponent = half >> 10;
      return std::ldexp(static_cast<float>((half & 1023) + (exponent > 0 ? 1024 : 0)),
                        std::max(exponent, 1) - 25);
    };
    const float value = value_of(bits);
    const float tie = (value + value_of(bits + 1)) / 2;
    const bool right = from_float16_bits(bits) == value && to_float16_bits(-value) == (bits | 0x8000) &&
                       to_float16_bits(tie) == bits + bits % 2 &&
                       to_float16_bits(std::nextafter(tie, 0.0F)) == bits &&
                       to_float16_bits(std::nextafter(tie, INFINITY)) == bits + 1;
    wrong += right ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(to_float16_bits(1e30F) == 0x7c00);
  CHECK(from_float16_bits(0xfc00) == -INFINITY);
  CHECK(std::isnan(from_float16_bits(to_float16_bits(NAN))));
}

TEST_CASE("shapes") {
  const Shape shape{2, 3, 5};
  CHECK(shape.elements() == 30);
  CHECK(shape[-1] == 5);
  CHECK(to_string(shape) == "[2, 3, 5]");
  CHECK(Shape().elements() == 1);
  CHECK(Shape{1 << 15, 1 << 15, 0}.elements() == 0);
  CHECK_ERROR(shape[3], InvalidArgument, "3");
  CHECK_ERROR(shape[-4], InvalidArgument, "-4");
  CHECK_ERROR((Shape{2, -3}.elements()), InvalidArgument, "-3");
}

TEST_CASE("arrays widen their elements, and never narrow them") {
  const std::vector<std::int32_t> values{16777217, -2};
  const Array array = Array::of<std::int32_t>({2}, values);
  CHECK(array.values<std::int64_t>() == std::vector<std::int64_t>{16777217, -2});
  CHECK(array.values<double>() == std::vector<double>{16777217, -2});
  CHECK_ERROR(array.values<float>(), InvalidArgument, "int32", "float32");
  CHECK_ERROR(array.values<std::uint8_t>(), InvalidArgument, "int32");
  CHECK_ERROR(Array::of<std::int32_t>({3}, values), InvalidArgument, "[3]");
  CHECK(Array::zeros({3}, DType::Float16).values<float>() == Floats(3));
}

}  // namespace
}  // namespace tessera::tex_util
