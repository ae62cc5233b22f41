#include "tools/pipeline/model_options.hpp"

#include <algorithm>

#include <tessera/shape.hpp>

#include "tools/pipeline/operand.hpp"

namespace tessera::pipeline {
namespace {

std::vector<float> parse_divisors(const std::string& text) {
  std::vector<float> numbers = parse_numbers(text);
  if (std::ranges::find(numbers, 0.0F) != numbers.end()) fail_usage("'{}' must not be or hold 0", text);
  return numbers;
}

void parse_out_range(const std::string& text, ModelOptions& options) {
  options.auto_range = text == "auto";
  options.out_range = options.auto_range ? std::vector<float>{} : parse_numbers(text);
  if (!options.auto_range &&
      (options.out_range.size() != 2 || options.out_range[0] == options.out_range[1])) {
    fail_usage("'{}' is neither two different numbers nor 'auto'", text);
  }
}

}  // namespace

FlagGroup model_flags(const std::function<ModelOptions&()>& current, const std::string& folder) {
  using Text = const std::string&;
  const auto set_scale = [current](Text text) {
    current().scale = static_cast<float>(parse_number(text));
    if (current().scale == 0) fail_usage("'{}' must not be 0", text);
  };
  return {
      "For the --model before them, which gets (pixel * scale - mean) / std with pixels in 0..255",
      {
          {"--scale", "X", "By default 1/255", set_scale},
          {"--mean", "X[,X,X]", "In the order of the model's channels (0)",
           [current](Text text) { current().mean = parse_numbers(text); }},
          {"--std", "X[,X,X]", "Likewise (1)",
           [current](Text text) { current().deviation = parse_divisors(text); }},
          {"--bgr", "", "The model takes, and gives, blue first", [current](Text) { current().bgr = true; }},
          {"--keep-size", "", "Do not resize the picture to the size that the model declares",
           [current](Text) { current().keep_size = true; }},
          {"--pad-to", "N", "Pad the picture's sides to a multiple of N, and crop the result",
           [current](Text text) { current().pad_to = parse_integer(text, 1, 4096); }},
          {"--letterbox", "", "Keep the picture's proportions at the model's size, between grey bars",
           [current](Text) { current().letterbox = true; }},
          {"--model-precision", "f32|f16",
           "How this model's floats are stored and computed (as the engine's)",
           [current](Text text) {
             current().precision = static_cast<Precision>(parse_choice(text, "f32|f16"));
           }},
          {"--input", "NAME=FILE", "An image or an .npy for one of the model's inputs",
           [current, &folder](Text text) {
             current().inputs.emplace_back(parse_assignment(text)).folder = folder;
           }},
          {"--state", "OUT=IN", "Give this output to that input in a video's next frame",
           [current](Text text) { current().states.push_back(parse_assignment(text)); }},
          {"--output", "NAME", "Keep this output; may be repeated (all)",
           [current](Text text) { current().outputs.push_back(text); }},
          {"--channel", "N", "Keep this channel of an image-like output, from 0",
           [current](Text text) { current().channel = parse_integer(text, 0, max_elements); }},
          {"--out-range", "LOW,HIGH|auto", "The output's values for black and white (0,1)",
           [current](Text text) { parse_out_range(text, current()); }},
          {"--resize-back", "", "Resize an image-like output to the size of the picture",
           [current](Text) { current().resize_back = true; }},
      }};
}

std::vector<FlagUse> uses_for(const ModelOptions& options) {
  const ModelOptions usual;
  std::vector<FlagUse> uses;
  if (options.scale) uses.push_back({"--scale", number_text(*options.scale)});
  if (options.mean != usual.mean) uses.push_back({"--mean", numbers_text(options.mean)});
  if (options.deviation != usual.deviation) uses.push_back({"--std", numbers_text(options.deviation)});
  if (options.bgr) uses.push_back({"--bgr"});
  if (options.keep_size) uses.push_back({"--keep-size"});
  if (options.pad_to != usual.pad_to) uses.push_back({"--pad-to", std::to_string(options.pad_to)});
  if (options.letterbox) uses.push_back({"--letterbox"});
  if (options.precision)
    uses.push_back({"--model-precision", options.precision == Precision::Float16 ? "f16" : "f32"});
  for (const Assignment& input : options.inputs)
    uses.push_back({"--input", input.name + "=" + located(input.value, input.folder)});
  for (const Assignment& state : options.states) uses.push_back({"--state", state.name + "=" + state.value});
  for (const std::string& output : options.outputs) uses.push_back({"--output", output});
  if (options.channel) uses.push_back({"--channel", std::to_string(*options.channel)});
  if (options.auto_range) uses.push_back({"--out-range", "auto"});
  if (!options.out_range.empty()) uses.push_back({"--out-range", numbers_text(options.out_range)});
  if (options.resize_back) uses.push_back({"--resize-back"});
  return uses;
}

}  // namespace tessera::pipeline
