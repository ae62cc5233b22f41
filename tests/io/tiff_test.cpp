#include <tiffio.h>

#include <fstream>
#include <numeric>

#include "tests/io/pictures.hpp"

namespace tessera::testing {
namespace {

/// One directory of a file to write. `tags` are set after the others, and can replace them.
struct StoredPage {
  template <class Sample>
  StoredPage(const Shape& size, const std::vector<Sample>& values, std::vector<std::pair<int, int>> more = {})
      : shape(size),
        bits(8 * sizeof(Sample)),
        is_float(std::is_floating_point_v<Sample>),
        tags(std::move(more)) {
    const auto stored = std::as_bytes(std::span(values));
    bytes.assign(stored.begin(), stored.end());
  }

  Shape shape;
  int bits;
  bool is_float;
  std::vector<std::pair<int, int>> tags;
  io::Bytes bytes;  ///< In the order of the file's strips or tiles.
  std::string description;
};

struct Tiffs : Files {
  void write(std::vector<StoredPage> pages, const char* mode = "w") const {
    TIFF* tiff = TIFFOpen((*this / "a.tif").c_str(), mode);
    for (StoredPage& page : pages) {
      TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<int>(page.shape[0]));
      TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<int>(page.shape[1]));
      TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(page.shape[2]));
      TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, page.bits);
      TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, page.is_float ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
      TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, page.shape[2] < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
      TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
      if (!page.description.empty()) TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, page.description.c_str());
      for (const auto& [tag, value] : page.tags) {
        const auto kind = static_cast<std::uint16_t>(value);
        REQUIRE((tag == TIFFTAG_EXTRASAMPLES ? TIFFSetField(tiff, tag, 1, &kind)
                                             : TIFFSetField(tiff, tag, value)) == 1);
      }
      const bool is_tiled = TIFFIsTiled(tiff) != 0;
      const auto write_piece = is_tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
      const std::uint32_t pieces = is_tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
      const tmsize_t size = std::ssize(page.bytes) / pieces;
      for (std::uint32_t i = 0; i < pieces; ++i)
        REQUIRE(write_piece(tiff, i, &page.bytes[i * size], size) > 0);
      TIFFWriteDirectory(tiff);
    }
    TIFFClose(tiff);
  }

  [[nodiscard]] std::vector<float> read(std::optional<int> page = {}) const {
    const auto values = io::read_image(*this / "a.tif", {.page = page}).pixels.values<double>();
    return {values.begin(), values.end()};
  }
};

using Floats = std::vector<float>;
using Octets = std::vector<std::uint8_t>;
using Words = std::vector<std::uint16_t>;

TEST_CASE_METHOD(Tiffs, "a TIFF's associated alpha is divided out at every depth") {
  const std::pair associated{TIFFTAG_EXTRASAMPLES, EXTRASAMPLE_ASSOCALPHA};
  const Floats stored{0.2F, 0.4F, 0.6F, 1, 0.125F, 0.25F, 3, 0.5F, 1, 2, 3, 0};
  write({{{1, 3, 4}, stored, {associated}}});
  CHECK(read() == Floats{0.2F, 0.4F, 0.6F, 1, 0.25F, 0.5F, 6, 0.5F, 1, 2, 3, 0});
  write({{{1, 3, 4}, stored, {{TIFFTAG_EXTRASAMPLES, EXTRASAMPLE_UNASSALPHA}}}});
  CHECK(read() == stored);
  write({{{1, 1, 2}, Floats{0.125F, 0.25F}, {associated}}}, "wb");
  CHECK(read() == Floats{0.5F, 0.5F, 0.5F, 0.25F});
  write({{{1, 1, 4}, Octets{128, 64, 1, 128}, {associated}}});
  CHECK(read() == Floats{255, 128, 2, 128});
  write({{{1, 1, 2}, Words{13107, 13107}, {associated}}});
  CHECK(read() == Floats{1, 1, 1, 0.2F});
}

TEST_CASE_METHOD(Tiffs, "an extra sample is alpha unless the TIFF says otherwise") {
  const auto has_band = [&](std::vector<std::pair<int, int>> tags) {
    write({{{1, 1, 4}, Octets{1, 2, 3, 4}, std::move(tags)}});
    return io::read_image(*this / "a.tif").has_fourth_band;
  };
  CHECK(has_band({{TIFFTAG_EXTRASAMPLES, EXTRASAMPLE_UNSPECIFIED}}));
  CHECK_FALSE(has_band({{TIFFTAG_EXTRASAMPLES, EXTRASAMPLE_UNASSALPHA}}));
  CHECK_FALSE(has_band({}));
}

TEST_CASE_METHOD(Tiffs, "an ImageJ stack in one page is not taken for its first slice") {
  StoredPage page{{1, 2, 1}, Octets{1, 2}};
  page.description = "ImageJ=1.53\nimages=5\nslices=5\n";
  write({page});
  CHECK_ERROR(read(), Unsupported, "5 slices", "--page 0");
  CHECK(read(0) == Floats{1, 2});
}

TEST_CASE_METHOD(Tiffs, "a TIFF's depth is read, or named") {
  write({{{1, 2, 1}, Words{0x3400, 0x3C00}, {{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP}}}}, "wb");
  CHECK(read() == Floats{0.25F, 1});
  write({{{1, 2, 1}, std::vector{-0.5, 3000.0}}}, "w8");
  CHECK(read() == Floats{-0.5F, 3000});
  write({{{1, 2, 1}, Octets{0x0F}, {{TIFFTAG_BITSPERSAMPLE, 4}}}});
  CHECK(read() == Floats{0, 255});
  write({{{1, 2, 1}, Words{0, 65535}, {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE}}}});
  CHECK(read() == Floats{1, 0});

  write({{{1, 2, 1}, Octets{1, 2, 3}, {{TIFFTAG_BITSPERSAMPLE, 12}}}});
  CHECK_ERROR(read(), Unsupported, "12-bit unsigned");
  write({{{1, 2, 1}, Words{1, 2}, {{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT}}}});
  CHECK_ERROR(read(), Unsupported, "16-bit signed");
}

TEST_CASE_METHOD(Tiffs, "tiles and planes are put together, and YCbCr becomes RGB") {
  // Three planes of two by two tiles, of which the last reach past the picture.
  Floats stored(3 * 4 * 256);
  std::iota(stored.begin(), stored.end(), 0.0F);
  write(
      {{{18, 20, 3},
        stored,
        {{TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE}, {TIFFTAG_TILEWIDTH, 16}, {TIFFTAG_TILELENGTH, 16}}}});
  Floats want;
  for (int y = 0; y < 18; ++y) {
    for (int x = 0; x < 20; ++x) {
      for (int c = 0; c < 3; ++c)
        want.push_back(stored[(c * 4 + y / 16 * 2 + x / 16) * 256 + y % 16 * 16 + x % 16]);
    }
  }
  CHECK(read() == want);

  // By BT.601 at full range: 100 + 1.402 * 50, and 100 - 0.714 * 50.
  write({{{2, 2, 3}, Octets{100, 100, 100, 100, 128, 178}, {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_YCBCR}}}});
  CHECK(read() == Floats{170, 64, 100, 170, 64, 100, 170, 64, 100, 170, 64, 100});
}

TEST_CASE_METHOD(Tiffs, "a TIFF's pages count, but not its thumbnails, levels and masks") {
  const auto page = [](std::uint8_t value, int type) {
    return StoredPage({1, 1, 1}, Octets{value}, {{TIFFTAG_SUBFILETYPE, type}});
  };
  write({page(1, FILETYPE_REDUCEDIMAGE), page(2, 0), page(3, FILETYPE_REDUCEDIMAGE), page(4, FILETYPE_MASK)});
  CHECK(read() == Floats{2});
  write({page(1, 0),
         page(2, FILETYPE_REDUCEDIMAGE),
         page(3, FILETYPE_PAGE),
         {{1, 2, 1}, Octets{0x80}, {{TIFFTAG_BITSPERSAMPLE, 1}}}});
  CHECK_ERROR(read(), InvalidArgument, "3 pages", "--page");
  CHECK(read(0) == Floats{1});
  CHECK(read(1) == Floats{3});
  CHECK(read(2) == Floats{255, 0});
  CHECK_ERROR(read(3), InvalidArgument, "no page 3");

  write({page(1, 0), page(2, 0)});
  const io::Bytes file = unstable::read_file(*this / "a.tif");
  CHECK_ERROR(io::decode_image(std::span(file).first(file.size() - 40)), BadFormat, "pages");
}

TEST_CASE_METHOD(Tiffs, "a TIFF that lacks a strip is refused") {
  write({{{4, 7, 1}, Octets(28), {{TIFFTAG_ROWSPERSTRIP, 1}}}}, "wl");
  CHECK(read() == Floats(28));
  io::Bytes file = unstable::read_file(*this / "a.tif");
  // The sizes of the strips, of which the last becomes 0.
  const auto sizes =
      std::ranges::search(file, std::as_bytes(std::span(std::string_view("\7\0\7\0\7\0\7\0", 8))));
  REQUIRE(sizes.size() == 8);
  sizes[6] = {};
  CHECK_ERROR(io::decode_image(file), BadFormat, "damaged");
}

TEST_CASE_METHOD(Tiffs, "a TIFF whose codec only warns of lost data is refused") {
  Octets busy(64 * 64);
  for (std::size_t i = 0; i < busy.size(); ++i) busy[i] = static_cast<std::uint8_t>(i * i / 7);
  const std::pair jpeg{TIFFTAG_COMPRESSION, COMPRESSION_JPEG};
  for (const StoredPage& page : std::vector<StoredPage>{
           {{64, 64, 1}, busy, {jpeg}},
           {{64, 64, 1}, busy, {jpeg, {TIFFTAG_TILEWIDTH, 64}, {TIFFTAG_TILELENGTH, 64}}},
           {{64, 512, 1},
            busy,
            {{TIFFTAG_BITSPERSAMPLE, 1}, {TIFFTAG_COMPRESSION, COMPRESSION_CCITTFAX4}}}}) {
    write({page});
    CHECK(std::ssize(read()) == page.shape.elements());
    // It ends a JPEG, and is no code of a fax.
    std::fstream(*this / "a.tif").seekp(600).write("\xFF\xD9\0\0\0\0\0\0", 8);
    CHECK_ERROR(read(), BadFormat, "damaged");
  }
}

}  // namespace
}  // namespace tessera::testing
