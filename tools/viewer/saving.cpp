#include "tools/viewer/saving.hpp"

#include <fmt/core.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include <tessera/io.hpp>

namespace tessera::viewer {

void save_shown(const std::string& path, const Shown& shown, const View& view, TensorShaders& shaders) {
  if (path.size() >= 4 && strcasecmp(&path[path.size() - 4], ".npy") == 0) {
    io::write_npy(path, shown.values.tensor.read_array());
    return;
  }
  const Picture picture = view.picture(shown);
  const Texture target(GL_RGBA8, picture.sheet().size());
  Palette palette = view.palette(shown);
  palette.ground = Ground::Unknown;
  shaders.draw(shown.values, picture, {}, palette, target);
  if (picture.colours() == 4) return io::write_image(path, {.pixels = RenderScope(target).read()});
  save_pixels(path, RenderScope(target).read(), Origin::TopLeft);
}

void save_pixels(const std::string& path, const Array& rgba, Origin origin) {
  const std::int64_t height = rgba.shape[0];
  const std::int64_t width = rgba.shape[1];
  Array rgb = Array::zeros({height, width, 3}, DType::UInt8);
  for (std::int64_t y = 0; y < height; ++y) {
    const std::int64_t row = origin == Origin::TopLeft ? y : height - 1 - y;
    for (std::int64_t x = 0; x < width; ++x) {
      std::copy_n(&rgba.bytes[4 * (row * width + x)], 3, &rgb.bytes[3 * (y * width + x)]);
    }
  }
  io::write_image(path, {.pixels = std::move(rgb)});
}

std::string suggest_file_name(std::string tensor_name, const std::string& extension) {
  constexpr std::size_t longest_stem = 80;
  std::ranges::replace_if(tensor_name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  tensor_name.erase(0, tensor_name.find_first_not_of('_'));
  const std::string stem = tensor_name.empty() ? "tensor" : tensor_name.substr(0, longest_stem);
  std::string name = stem + extension;
  for (int copy = 2; access(name.c_str(), F_OK) == 0; ++copy)
    name = fmt::format("{}-{}{}", stem, copy, extension);
  return name;
}

}  // namespace tessera::viewer
