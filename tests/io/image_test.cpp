// Files are made by ffmpeg, or by libvips for what ffmpeg cannot write.

#include <vips/vips.h>

#include "tests/io/pictures.hpp"

namespace tessera::testing {
namespace {

using Picture = std::shared_ptr<VipsImage>;

Picture to_vips(const Array& pixels, VipsInterpretation space = VIPS_INTERPRETATION_sRGB) {
  REQUIRE(VIPS_INIT("test") == 0);
  Picture picture(vips_image_new_from_memory_copy(pixels.bytes.data(), pixels.bytes.size(), pixels.shape[1],
                                                  pixels.shape[0], pixels.shape[2], VIPS_FORMAT_UCHAR),
                  g_object_unref);
  picture->Type = space;
  return picture;
}

io::Bytes save(const Picture& picture, const char* suffix) {
  void* data = nullptr;
  std::size_t size = 0;
  REQUIRE(vips_image_write_to_buffer(picture.get(), suffix, &data, &size, nullptr) == 0);
  io::Bytes bytes(static_cast<std::byte*>(data), static_cast<std::byte*>(data) + size);
  g_free(data);
  return bytes;
}

TEST_CASE_METHOD(Files, "lossless formats give the pixels that were saved") {
  convert(gradient(3), "rgb24", "a.png -flags +ildct interlaced.png a.tif -lossless 1 -pix_fmt bgra a.webp");
  for (const char* name : {"a.png", "interlaced.png", "a.tif", "a.webp"}) {
    INFO(name);
    CHECK(difference(pixels(name), gradient(3)) == 0);
    CHECK(io::is_image_file(*this / name));
  }
  CHECK_FALSE(io::is_image_file(*this / "raw"));
  convert(gradient(4), "rgba", "a.png a.tif");
  CHECK(difference(pixels("a.png"), gradient(4)) == 0);
  CHECK(difference(pixels("a.tif"), gradient(4)) == 0);
}

TEST_CASE_METHOD(Files, "a palette and grey with alpha become RGB and RGBA") {
  convert(gradient(3), "rgb24",
          "-vf 'split[a][b];[a]palettegen=reserve_transparent=0[p];[b][p]paletteuse' palette.png");
  ffmpeg("-i palette.png -pix_fmt rgb24 plain.png");
  CHECK(difference(pixels("palette.png"), pixels("plain.png")) == 0);

  const Array grey = gradient(2);
  convert(grey, "ya8", "grey.png");
  Array want = gradient(4);
  for (std::size_t i = 0; i < want.bytes.size(); ++i) want.bytes[i] = grey.bytes[i / 4 * 2 + i % 4 / 3];
  CHECK(difference(pixels("grey.png"), want) == 0);
}

TEST_CASE_METHOD(Files, "16 bits and floats are kept, in and out") {
  Array raw = Array::zeros({height, width, 6}, DType::UInt8);
  std::vector<float> values(raw.bytes.size() / 2);
  for (std::size_t i = 0; i < values.size(); ++i) {
    raw.bytes[2 * i] = static_cast<std::byte>(13 * i);
    raw.bytes[2 * i + 1] = static_cast<std::byte>(13 * i >> 8);
    values[i] = static_cast<float>(13 * i) / 65535;
  }
  convert(raw, "rgb48le", "deep.png deep.tif");
  for (const char* name : {"deep.png", "deep.tif"}) {
    const io::Image image = io::read_image(*this / name);
    CHECK(image.bits == 16);
    CHECK(image.pixels.values<float>() == values);
  }
  io::write_image(*this / "again.png", io::read_image(*this / "deep.png"));
  ffmpeg("-i again.png -f rawvideo -pix_fmt rgb48le again");
  CHECK(unstable::read_file(*this / "again") == raw.bytes);

  values.resize(height * width);
  values[0] = -1234.567F;
  const Array floats = Array::of<float>({height, width, 1}, values);
  convert(floats, "grayf32le", "a.exr");
  CHECK(pixels("a.exr").bytes == floats.bytes);
  for (const char* format : {"exr", "tif"}) {
    CHECK(io::decode_image(io::encode_image({floats, 32}, format)).pixels.bytes == floats.bytes);
  }
}

TEST_CASE_METHOD(Files, "EXR has its channels in the order RGBA") {
  convert(gradient(4), "rgba", "-pix_fmt gbrapf32le -format half -compression zip16 a.exr");
  std::vector<float> premultiplied = pixels("a.exr").values<float>();
  for (std::size_t i = 0; i < premultiplied.size(); ++i)
    premultiplied[i] *= i % 4 == 3 ? 1 : premultiplied[i | 3];
  // ffmpeg widens bytes by shifting them, which makes them up to one step too dark.
  CHECK(difference(Array::of<float>({height, width, 4}, premultiplied), gradient(4)) < 1.1);
  CHECK(difference(io::decode_image(io::encode_image({gradient(4)}, "exr")).pixels, gradient(4)) < 1e-4);
}

TEST_CASE("each EXIF orientation is applied") {
  const Array stored = gradient(1);
  for (int orientation = 1; orientation <= 8; ++orientation) {
    INFO(orientation);
    const bool turned = orientation > 4;
    const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    Array want = Array::zeros(turned ? Shape{width, height, 1} : stored.shape, DType::UInt8);
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        want.bytes[turned ? x * height + y : y * width + x] =
            stored.bytes[(from_bottom ? height - 1 - y : y) * width + (from_right ? width - 1 - x : x)];
      }
    }
    const Picture picture = to_vips(stored, VIPS_INTERPRETATION_B_W);
    vips_image_set_int(picture.get(), VIPS_META_ORIENTATION, orientation);
    CHECK(difference(io::decode_image(save(picture, ".tif")).pixels, want) == 0);
    CHECK(difference(io::decode_image(save(picture, ".jpg[Q=100]")).pixels, want) <= 1);
  }
}

TEST_CASE("progressive and CMYK JPEG give RGB") {
  const Array rgb = gradient(3);
  CHECK(difference(io::decode_image(save(to_vips(rgb), ".jpg[Q=100,interlace]")).pixels,
                   io::decode_image(save(to_vips(rgb), ".jpg[Q=100]")).pixels) == 0);

  Array inks = gradient(4);
  for (std::size_t i = 0; i < inks.bytes.size(); ++i)
    inks.bytes[i] = i % 4 == 3 ? std::byte{0} : ~rgb.bytes[i / 4 * 3 + i % 4];
  CHECK(
      difference(io::decode_image(save(to_vips(inks, VIPS_INTERPRETATION_CMYK), ".jpg[Q=100,strip]")).pixels,
                 rgb) <= 2);

  VipsImage* printed = nullptr;
  REQUIRE(vips_icc_transform(to_vips(rgb).get(), &printed, "cmyk", "input_profile", "srgb", nullptr) == 0);
  const io::Image image = io::decode_image(save(Picture(printed, g_object_unref), ".jpg[Q=100]"));
  // A press cannot print every colour. Ignoring its profile is off by 40.
  CHECK(difference(image.pixels, rgb) <= 12);
}

TEST_CASE("CMYK keeps its alpha") {
  const Array inks = Array::of<std::uint8_t>({1, 1, 5}, std::vector<std::uint8_t>{255, 55, 0, 0, 77});
  CHECK(io::decode_image(save(to_vips(inks, VIPS_INTERPRETATION_CMYK), ".tif[strip]")).pixels.values<int>() ==
        std::vector{0, 200, 255, 77});
}

TEST_CASE("bytes are written at the depth that is asked for") {
  for (const int bits : {16, 32}) {
    const io::Image image = io::decode_image(io::encode_image({gradient(3), bits}, "tif"));
    CHECK(image.bits == bits);
    CHECK(difference(image.pixels, gradient(3)) < 1e-4);
  }
}

TEST_CASE("each format keeps the pixels and the RGB profile") {
  REQUIRE(VIPS_INIT("test") == 0);
  VipsBlob* blob = nullptr;
  REQUIRE(vips_profile_load("p3", &blob, nullptr) == 0);
  std::size_t size = 0;
  const auto* data = static_cast<const std::byte*>(vips_blob_get(blob, &size));
  const io::Image image{gradient(3), 8, {data, data + size}};
  vips_area_unref(VIPS_AREA(blob));

  for (const auto& [format, loss] : {std::pair{"PNG", 0}, {"tiff", 0}, {"jpg", 3}, {"webp", 5}}) {
    INFO(format);
    const io::Image again = io::decode_image(io::encode_image(image, format, {.quality = 100}));
    CHECK(difference(again.pixels, image.pixels) <= loss);
    CHECK(again.profile == image.profile);
  }
  CHECK(io::decode_image(io::encode_image({gradient(1), 8, image.profile}, "png")).profile.empty());
  CHECK(io::encode_image(image, "jpg", {.quality = 10}).size() < io::encode_image(image, "jpg").size());
}

TEST_CASE_METHOD(Files, "a data URL decodes to the same pixels") {
  const std::string url =
      io::data_url(Array::of<float>({1, 2, 4}, std::vector<float>{1, 0, 0, 0.5F, NAN, 2, -1, 1}));
  CHECK(url.starts_with("data:image/png;base64,"));
  ffmpeg("-i '" + url + "' -f rawvideo -pix_fmt rgba raw");
  CHECK(Array{{8}, DType::UInt8, unstable::read_file(*this / "raw")}.values<int>() ==
        std::vector{255, 0, 0, 128, 0, 255, 0, 255});
}

TEST_CASE("a truncated image is an error, and a huge one is refused from its header") {
  for (const char* format : {"png", "jpg", "webp", "tif", "exr"}) {
    INFO(format);
    const io::Bytes whole = io::encode_image({gradient(3)}, format, {.quality = 100});
    for (const std::size_t tenths : {0, 1, 5, 8, 9}) {
      INFO(tenths);
      CHECK_ERROR(io::decode_image(std::span(whole).first(whole.size() * tenths / 10)), BadFormat);
    }
    CHECK_ERROR(io::decode_image(whole, {.max_pixels = width * height - 1}), LimitExceeded, "24x70", "1679");
  }

  io::Bytes jpeg = io::encode_image({gradient(3)}, "jpg");
  const auto frame_header = std::ranges::search(jpeg, std::array{std::byte{0xFF}, std::byte{0xC0}}).begin();
  std::fill_n(frame_header + 5, 4, std::byte{0xEE});
  CHECK_ERROR(io::decode_image(jpeg), LimitExceeded, "61166x61166", "500000000");
}

TEST_CASE("a very long side is kept or refused") {
  Array row = Array::zeros({1, 9'999'999, 1}, DType::UInt8);
  row.bytes.back() = std::byte{7};
  for (const char* format : {"png", "tif"}) {
    const bool is_kept = io::decode_image(io::encode_image({row}, format)).pixels.bytes == row.bytes;
    CHECK(is_kept);
    CHECK_ERROR(io::encode_image({Array::zeros({1, 10'000'001, 1}, DType::UInt8)}, format), LimitExceeded,
                "10000001x1");
    CHECK_ERROR(io::encode_image({Array::zeros({10'000'001, 1, 1}, DType::UInt8)}, format), LimitExceeded,
                "1x10000001");
  }
  CHECK_ERROR(io::encode_image({row}, "jpg"), LimitExceeded, "65500");
  CHECK_ERROR(io::encode_image({row}, "webp"), LimitExceeded, "16383");
}

TEST_CASE("untrusted loaders are blocked, and wrong arguments are named") {
  const std::string_view svg = R"(<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4"></svg>)";
  CHECK_ERROR(io::decode_image(std::as_bytes(std::span(svg))), BadFormat, "PNG");
  CHECK_ERROR(io::encode_image({gradient(2)}, "png"), InvalidArgument, "[70, 24, 2]");
  CHECK_ERROR(io::encode_image({gradient(3)}, "png[Q=1]"), InvalidArgument, "png[Q=1]");
  CHECK_ERROR(io::encode_image({gradient(3)}, "jpg", {.quality = 0}), InvalidArgument, "quality");
}

}  // namespace
}  // namespace tessera::testing
