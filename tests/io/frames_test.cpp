// Animations, and JPEGs that hold several pictures.

#include "tests/io/pictures.hpp"

namespace tessera::testing {
namespace {

TEST_CASE_METHOD(Files, "an animation is refused, unless a page picks a frame as it is shown") {
  // A square moves, so later frames are stored as changes to earlier ones.
  ffmpeg(
      "-f lavfi -i color=red:s=32x16,format=rgba -f lavfi -i color=blue:s=4x4,format=rgba -filter_complex "
      "'overlay=x=4*n:y=2*n:format=rgb' -frames 4 -start_number 0 -pix_fmt rgba %d.png");
  ffmpeg("-i %d.png a.apng -vf 'split[a][b];[a]palettegen[p];[b][p]paletteuse' a.gif");
  ffmpeg("-i %d.png -lossless 1 -pix_fmt bgra a.webp -pix_fmt rgba64be deep.apng");
  const auto colours = [](const Array& picture) {
    const std::vector<double> values = picture.values<double>();
    std::vector<long> rgb;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (i % picture.shape[2] < 3)
        rgb.push_back(std::lround(values[i] / (picture.dtype == DType::UInt8 ? 255 : 1)));
    }
    return rgb;
  };
  REQUIRE(colours(pixels("1.png")) != colours(pixels("2.png")));
  for (const char* name : {"a.apng", "deep.apng", "a.gif", "a.webp"}) {
    INFO(name);
    CHECK_ERROR(pixels(name), InvalidArgument, name, "4 pages", "--page");
    for (int page = 0; page < 4; ++page) {
      CHECK(colours(io::read_image(*this / name, {.page = page}).pixels) ==
            colours(pixels(std::to_string(page) + ".png")));
    }
    CHECK_ERROR(io::read_image(*this / name, {.page = 4}), InvalidArgument, "no page 4");
    const io::Bytes file = unstable::read_file(*this / name);
    CHECK_ERROR(io::decode_image(std::span(file).first(file.size() - 30), {.page = 3}), BadFormat);
  }
  CHECK(io::read_image(*this / "0.png", {.page = 0}).pixels.shape[0] == 16);
  CHECK_ERROR(io::read_image(*this / "0.png", {.page = 1}), InvalidArgument, "no page 1");
}

TEST_CASE_METHOD(Files, "of an animated AVIF only the first page is read") {
  ffmpeg("-f lavfi -i testsrc2=s=64x64 -frames 3 -cpu-used 8 a.avif -frames 1 -cpu-used 8 still.avif");
  CHECK(pixels("still.avif").shape == Shape{64, 64, 3});
  CHECK_ERROR(pixels("a.avif"), InvalidArgument, "3 pages");
  CHECK(io::read_image(*this / "a.avif", {.page = 0}).pixels.shape == Shape{64, 64, 3});
  CHECK_ERROR(io::read_image(*this / "a.avif", {.page = 1}), Unsupported, "page 0");
}

/// Two JPEGs in one file, with a list that gives them these types.
io::Bytes picture_pair(io::Bytes first, const io::Bytes& second, std::uint32_t first_type,
                       std::uint32_t second_type) {
  io::Bytes segment;
  const auto add = [&](std::initializer_list<std::size_t> numbers, int size) {
    for (const std::size_t number : numbers) {
      for (int i = size; i-- > 0;) segment.push_back(static_cast<std::byte>(number >> 8 * i));
    }
  };
  add({0xFFE2, 64, 0x4D50, 0x4600, 0x4D4D, 42, 0, 8, 1, 0xB002, 7}, 2);
  // The list starts at byte 10 of the file.
  add({32, 26, 0, first_type, first.size() + 66, 0, 0, second_type, second.size(), first.size() + 56, 0}, 4);
  first.insert(first.begin() + 2, segment.begin(), segment.end());
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TEST_CASE("the views of a stereo JPEG are pages, and a preview or a depth map is none") {
  const io::Bytes colour = io::encode_image({gradient(3)}, "jpg");
  const io::Bytes grey = io::encode_image({gradient(1)}, "jpg");
  for (const std::uint32_t type : {0, 0x010002, 0x020002}) {
    CHECK(difference(io::decode_image(picture_pair(colour, grey, 0x20030000, type)).pixels,
                     io::decode_image(colour).pixels) == 0);
  }
  const io::Bytes stereo = picture_pair(colour, grey, 0x20020002, 0x020002);
  CHECK_ERROR(io::decode_image(stereo), InvalidArgument, "2 pages");
  CHECK(difference(io::decode_image(stereo, {.page = 1}).pixels, io::decode_image(grey).pixels) == 0);
}

}  // namespace
}  // namespace tessera::testing
