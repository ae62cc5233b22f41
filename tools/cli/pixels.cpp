#include "tools/cli/pixels.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tessera::cli {

void keep_channels(Array& pixels, int channels) {
  if (pixels.shape[2] <= channels) return;
  const std::size_t count = pixels.bytes.size() / 4;
  std::byte* bytes = pixels.bytes.data();
  if (channels == 1) {
    for (std::size_t i = 0; i < count; ++i) bytes[i] = bytes[4 * i];
  } else {
    // Whole words move fastest. The next pixel overwrites the byte too many.
    for (std::size_t i = 0; i < count; ++i) std::memmove(bytes + 3 * i, bytes + 4 * i, 4);
  }
  pixels.shape[2] = channels;
  pixels.bytes.resize(count * static_cast<std::size_t>(channels));
}

void clear_hidden_colours(Array& pixels) {
  const std::span values(reinterpret_cast<float*>(pixels.bytes.data()), pixels.bytes.size() / sizeof(float));
  for (std::size_t i = 0; pixels.shape[2] == 4 && i < values.size(); i += 4) {
    if (!std::isnormal(values[i + 3])) std::ranges::fill(values.subspan(i, 3), 0.0F);
  }
}

Array pad_to_texels(const Array& pixels) {
  Array texels = Array::zeros({pixels.shape[0], pixels.shape[1], 4}, DType::UInt8);
  const std::size_t last = pixels.bytes.size() / 3 - 1;
  const std::byte* from = pixels.bytes.data();
  std::byte* to = texels.bytes.data();
  for (std::size_t i = 0; i < last; ++i) std::memcpy(to + 4 * i, from + 3 * i, 4);
  std::memcpy(to + 4 * last, from + 3 * last, 3);
  return texels;
}

}  // namespace tessera::cli
