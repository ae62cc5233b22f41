#include "tools/pipeline/model_controls.hpp"

#include <algorithm>

namespace tessera::pipeline {
namespace {

std::vector<float> for_each_channel(const std::vector<float>& numbers, int channels) {
  return numbers.size() == 1 ? std::vector<float>(channels, numbers.front()) : numbers;
}

std::vector<float> one_if_alike(const std::vector<float>& numbers) {
  return std::ranges::count(numbers, numbers.front()) == std::ssize(numbers) ? std::vector{numbers.front()}
                                                                             : numbers;
}

}  // namespace

ModelControls::ModelControls(const Engine& engine, const PicturePort& port, ModelOptions options)
    : port_(port), options_(std::move(options)) {
  static_cast<void>(pixel_scale(port, options_));  // It refuses lists of the wrong length.
  float scale = options_.scale.value_or(usual_scale(port, options_));
  std::vector<float> mean = options_.mean;
  const bool spans_integers = port.quantization && !is_float(port.dtype) && !options_.normalises();
  if (spans_integers) {
    // The normalisation that does the same.
    const auto [step, zero_point, low, high] = *port.quantization;
    scale = step * static_cast<float>(high - low) / 255;
    mean = {step * static_cast<float>(zero_point - low)};
  }
  using enum Control::Kind;
  list = {{Scale, "Scale", {scale}},
          {Mean, "Mean", for_each_channel(mean, port.channels)},
          {Deviation, "Deviation", for_each_channel(options_.deviation, port.channels)}};
  // Pictures that come by `--input` share the flags, and may have other channels.
  if (spans_integers || !options_.inputs.empty()) {
    for (Control& control : list) control.is_built_in = true;
  } else {
    inputs = {engine.vector_input(port.channels), engine.vector_input(port.channels)};
  }
  if (port.channels > 1)
    list.push_back({BlueFirst, "Blue first", {options_.bgr ? 1.0F : 0.0F}, DType::Boolean, {}, true});
}

ModelOptions ModelControls::present_options() const {
  ModelOptions options = options_;
  options.scale = list[0].numbers.front();
  options.mean = one_if_alike(list[1].numbers);
  options.deviation = one_if_alike(list[2].numbers);
  if (list.size() > 3) options.bgr = list[3].numbers.front() != 0;
  // For a quantised model, a scale that is not given means something else.
  if (!port_.quantization && options.scale == usual_scale(port_, options)) options.scale.reset();
  return options;
}

std::vector<std::pair<std::string, std::vector<float>>> ModelControls::arguments() const {
  if (inputs.empty()) return {};
  ModelOptions options = present_options();
  options.bgr = options_.bgr;
  PixelScale pixels = pixel_scale(port_, options);
  for (float& divisor : pixels.scale) divisor = static_cast<float>(double{divisor} / 255);
  return {{"pixel divisors", pixels.scale}, {"pixel biases", pixels.bias}};
}

}  // namespace tessera::pipeline
