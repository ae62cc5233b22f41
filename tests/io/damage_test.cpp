// Files that have lost data are refused, and those that are only odd are read.

#include <future>

#include "tests/io/pictures.hpp"

namespace tessera::testing {
namespace {

Array decode_text(const std::string& file) { return io::decode_image(std::as_bytes(std::span(file))).pixels; }

std::string without(std::string file, std::size_t start, std::size_t size) { return file.erase(start, size); }

struct Damage : Files {
  /// A busy picture, so that every part of the file holds pixels.
  [[nodiscard]] std::string made(const std::string& name, const std::string& flags = "") const {
    ffmpeg("-f lavfi -i testsrc2=s=160x120,noise=alls=40 -frames 1 " + flags + " " + name);
    const io::Bytes bytes = unstable::read_file(*this / name);
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
};

TEST_CASE_METHOD(Damage, "a file with a piece cut out is refused") {
  for (const char* name : {"a.jpg", "a.gif", "a.webp", "a.png", "a.tif"}) {
    INFO(name);
    const std::string file = made(name);
    CHECK(decode_text(file).shape[0] == 120);
    CHECK_ERROR(decode_text(without(file, file.size() / 2, file.size() / 5)), BadFormat, "damaged");
    CHECK_ERROR(decode_text(file.substr(0, file.size() * 9 / 10)), BadFormat, "damaged");
  }
}

TEST_CASE_METHOD(Damage, "a JPEG whose download stopped, and left zeros, is refused") {
  const std::string file = made("a.jpg");
  for (const std::size_t tenths : {3, 5, 8}) {
    const std::size_t kept = file.size() * tenths / 10;
    CHECK_ERROR(decode_text(file.substr(0, kept) + std::string(10 * file.size(), 0)), BadFormat, "damaged");
  }
}

TEST_CASE_METHOD(Damage, "an odd JPEG is read, and its warnings hide no loss, on any thread") {
  const std::string clean = made("a.jpg");
  const std::size_t scan = clean.find("\xFF\xDA");
  std::string odd = clean;
  // The last coefficient of the scan, which some phones give as 0.
  REQUIRE(odd[scan + 12] == 63);
  odd[scan + 12] = 0;
  odd.insert(scan, "stray").insert(odd.size() - 2, 40, 'x').append("a trailer");
  // Its last row of blocks lacks the end.
  const std::string lossy = without(odd, odd.size() - 200, 189);

  const Array want = decode_text(clean);
  std::vector<std::future<int>> threads(4);
  for (std::future<int>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      int right = 0;
      for (int round = 0; round < 50; ++round) {
        right += decode_text(odd).bytes == want.bytes ? 1 : 0;
        right +=
            error_mismatch([&] { decode_text(lossy); }, ErrorCode::BadFormat, {"premature"}).empty() ? 1 : 0;
      }
      return right;
    });
  }
  for (std::future<int>& thread : threads) CHECK(thread.get() == 100);
}

TEST_CASE_METHOD(Damage, "a GIF needs all its pixels, but no trailer") {
  const std::string clean = made("a.gif");
  const std::string open_ended = clean.substr(0, clean.size() - 1);
  for (const std::string& odd : {open_ended, open_ended + '\0' + ';', clean + "more"})
    CHECK(difference(decode_text(odd), decode_text(clean)) == 0);

  // The screen and the frame both claim one more row than there is.
  std::string taller = clean;
  taller[8] = taller[clean.find(std::string_view(",\0\0\0\0\xA0\0\x78", 8)) + 7] = 121;
  CHECK_ERROR(decode_text(taller), BadFormat, "damaged");
}

TEST_CASE_METHOD(Damage, "a PNG's palette is checked") {
  std::string file = made("a.png", "-pix_fmt pal8");
  file[file.find("PLTE") + 10] ^= 1;
  CHECK_ERROR(decode_text(file), BadFormat, "checksum");
}

}  // namespace
}  // namespace tessera::testing
