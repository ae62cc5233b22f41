// The example programs that are whole pipelines.

#include <algorithm>
#include <cmath>

#include "tests/cli/shell.hpp"

namespace tessera::testing {
namespace {

const std::string examples = "'" TESSERA_PROGRAM_FOLDER "/../examples'/";

/// The mean difference between neighbours in a square of a picture's first channel.
double roughness(const std::vector<double>& values, std::int64_t stride, std::int64_t channels,
                 std::int64_t top, std::int64_t left) {
  double sum = 0;
  for (std::int64_t i = 0; i < 32 * 32; ++i) {
    const std::int64_t at = ((top + i / 32) * stride + left + i % 32) * channels;
    sum += std::abs(values[at + channels] - values[at]);
  }
  return sum / (32 * 32);
}

TEST_CASE_METHOD(Shell, "the fluid carries its particles along") {
  CHECK(ok(examples + "fluid 1 first.png; " + examples + "fluid 40 later.png").err.find("never waits") !=
        std::string::npos);
  // Each jet has brought colours from further out to the row that it lies on.
  const auto green_over_blue = [&](const char* name, std::int64_t row) {
    const std::vector<double> pixels = values(name).values<double>();
    double balance = 0;
    for (std::int64_t i = 0; i < 8 * 64; ++i) {
      const std::int64_t at = ((row + i / 64) * 512 + 160 + i % 64) * 4;
      balance += (pixels[at + 1] - pixels[at + 2]) / (8 * 64);
    }
    return balance;
  };
  CHECK(green_over_blue("later.png", 242) < green_over_blue("first.png", 242) - 20);
}

TEST_CASE_METHOD(Shell, "the call filter blurs the flag and keeps the face") {
  SKIP_UNLESS(!shared_folder().empty(), "TESSERA_SHARED_DIR is not set");
  const Ran ran = ok(
      R"(ffmpeg -loop 1 -i "$TESSERA_SHARED_DIR/images/astronaut.png" -frames 2 -pix_fmt nv12 -f rawvideo in.nv12
    )" +
      examples +
      R"(call_filter "$TESSERA_SHARED_DIR/models/sinet_portrait/model.onnx" 512 512 <in.nv12 >out.nv12)");
  CHECK(ran.err.find("never waits") != std::string::npos);
  const auto second_frame = [&](const char* name) {
    const std::string bytes = text(name);
    REQUIRE(bytes.size() == 3 * 512 * 512);
    const std::vector<unsigned char> luma(bytes.begin() + std::ssize(bytes) / 2, bytes.end());
    return std::vector<double>(luma.begin(), luma.end());
  };
  const std::vector<double> before = second_frame("in.nv12");
  const std::vector<double> after = second_frame("out.nv12");
  CHECK(roughness(after, 512, 1, 20, 5) < 0.4 * roughness(before, 512, 1, 20, 5));
  CHECK(roughness(after, 512, 1, 95, 205) > 0.95 * roughness(before, 512, 1, 95, 205));
}

TEST_CASE_METHOD(Shell, "the face pipeline marks a face, also when it is turned") {
  SKIP_UNLESS(!shared_folder().empty(), "TESSERA_SHARED_DIR is not set");
  const Ran ran = ok(
      R"(cd "$TESSERA_SHARED_DIR"; folder=$OLDPWD
    tessera run images/astronaut.png --op rotate=-20 --op slice=:301,100:433 -o "$folder/turned.png"
    )" +
      examples +
      R"(faces models/yunet_n/model.onnx more-models/openseeface_lm0_opt/model.onnx "$folder/turned.png" "$folder/marked.png")");
  CHECK(ran.err.find("never waits") != std::string::npos);
  CHECK(std::ranges::count(ran.out, '\n') == 1);
  // The face's centre has gone from (224, 120) to about (172, 117).
  const std::vector<double> pixels = values("marked.png").values<double>();
  int dots = 0;
  for (std::int64_t i = 0; i < 301 * 333; ++i) {
    if (pixels[3 * i] != 255 || pixels[3 * i + 1] != 255 || pixels[3 * i + 2] != 0) continue;
    ++dots;
    CHECK(std::hypot(i % 333 - 172, i / 333 - 117) < 75);
  }
  CHECK(dots > 200);
}

}  // namespace
}  // namespace tessera::testing
