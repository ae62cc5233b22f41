#include "tools/pipeline/made_up.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "tools/pipeline/model_picture.hpp"
#include "tools/pipeline/model_step.hpp"

namespace tessera::pipeline {
namespace {

constexpr std::int64_t made_up_length = 64;
/// Most networks halve their pictures a few times.
constexpr std::int64_t made_up_side = 256;

/// Gradients, a disc, colour bars and a chequerboard, which show flips, swapped channels and lost detail.
std::array<double, 3> test_card_colour(double x, double y) {
  if (y > 0.85) {
    const int bar = 7 - static_cast<int>(8 * x);
    return {static_cast<double>(bar / 2 % 2), bar >= 4 ? 1.0 : 0.0, static_cast<double>(bar % 2)};
  }
  if (x < 0.25 && y < 0.25) {
    const auto shade = static_cast<double>((static_cast<int>(32 * x) + static_cast<int>(32 * y)) % 2);
    return {shade, shade, shade};
  }
  const double radius = std::hypot(x - 0.55, y - 0.45) / 0.27;
  if (radius < 1) return {1, 0.85 - 0.45 * radius * radius, 0.6 - 0.5 * radius};
  return {0.1 + 0.4 * x, 0.2 + 0.5 * y, 0.75 - 0.35 * x};
}

Array test_card(std::int64_t height, std::int64_t width) {
  Array pixels = Array::zeros({height, width, 3}, DType::UInt8);
  auto byte = pixels.bytes.begin();
  for (std::int64_t y = 0; y < height; ++y) {
    for (std::int64_t x = 0; x < width; ++x) {
      for (const double value : test_card_colour((x + 0.5) / width, (y + 0.5) / height))
        *byte++ = static_cast<std::byte>(std::lround(255 * value));
    }
  }
  return pixels;
}

/// Three axes with a first of 1 are more often a batch of sequences than a grey picture.
std::optional<PicturePort> as_picture_port(const models::Port& port) try {
  const PicturePort picture = picture_port(port);
  const bool is_sequence = port.shape && port.shape->size() == 3 && picture.channels == 1;
  return is_sequence ? std::nullopt : std::optional(picture);
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

Array made_up_values(const models::Port& port) {
  Shape shape;
  for (const models::Dimension& axis : port.shape.value_or(std::vector<models::Dimension>(1)))
    shape.push_back(
        axis.size.value_or(shape.rank() == 0 && port.shape && port.shape->size() > 1 ? 1 : made_up_length));
  if (!is_float(port.dtype)) {
    Array ones = Array::zeros(shape, port.dtype);
    for (std::size_t i = 0; i < ones.bytes.size(); i += element_bytes(port.dtype))
      ones.bytes[i] = std::byte{1};
    return ones;
  }
  std::vector<float> noise(static_cast<std::size_t>(shape.elements()));
  std::minstd_rand random;
  for (float& value : noise) value = static_cast<float>(random() % 2001) / 1000 - 1;
  return Array::of<float>(shape, noise);
}

Input made_up_input(const std::string& path, const ModelOptions& options) {
  const models::Model model = models::Model::load(path);
  for (const models::Port& port : model.inputs()) {
    if (std::ranges::count(options.inputs, port.name, &Assignment::name) > 0 ||
        std::ranges::count(options.states, port.name, &Assignment::value) > 0)
      continue;
    if (const std::optional<PicturePort> picture = as_picture_port(port))
      return {test_card(picture->height.value_or(made_up_side), picture->width.value_or(made_up_side)), true};
    return {.values = made_up_values(port), .bits = 32};
  }
  fail_usage("{} has no input left to make up", path);
}

}  // namespace tessera::pipeline
