#pragma once

// What the tests of image files share.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include <tessera/io.hpp>
#include <tessera/unstable/files.hpp>

#include "tests/support/support.hpp"  // IWYU pragma: export

namespace tessera::testing {

inline constexpr int height = 70;
inline constexpr int width = 24;

/// Smooth, so that lossy formats keep it, and unlike itself when turned or flipped.
inline Array gradient(int channels) {
  Array pixels = Array::zeros({height, width, channels}, DType::UInt8);
  auto next = pixels.bytes.begin();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const std::array values{70 + x + y, 100 + 2 * x, 160 - y, 255 - 3 * x};
      for (int channel = 0; channel < channels; ++channel)
        *next++ = static_cast<std::byte>(values.at(channel));
    }
  }
  return pixels;
}

/// In steps of an 8-bit sample.
inline double difference(const Array& got, const Array& want) {
  REQUIRE(got.shape == want.shape);
  const auto scale = [](const Array& pixels) { return pixels.dtype == DType::UInt8 ? 1 : 255; };
  const std::vector<double> a = got.values<double>();
  const std::vector<double> b = want.values<double>();
  double most = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    most = std::max(most, std::abs(a[i] * scale(got) - b[i] * scale(want)));
  return most;
}

struct Files : TemporaryFolder {
  void ffmpeg(const std::string& arguments) const {
    REQUIRE(std::system(("cd " + path() + " && ffmpeg -v error -nostdin -y " + arguments).c_str()) == 0);
  }
  /// `outputs` are ffmpeg's arguments for one or more files.
  void convert(const Array& pixels, const std::string& pixel_format, const std::string& outputs) const {
    unstable::write_file(*this / "raw", pixels.bytes);
    ffmpeg("-f rawvideo -s 24x70 -pix_fmt " + pixel_format + " -i raw " + outputs);
  }
  [[nodiscard]] Array pixels(const std::string& name) const { return io::read_image(*this / name).pixels; }
};

}  // namespace tessera::testing
