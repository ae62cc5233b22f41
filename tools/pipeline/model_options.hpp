#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tessera/tex_util.hpp>

#include "tools/pipeline/command_line.hpp"

namespace tessera::pipeline {

/// How one model meets the pipeline.
struct ModelOptions {
  /// The model gets (pixel * scale - mean) / deviation, with pixels in 0..255. The lists have one number, or
  /// one for each of the model's channels. The scale is 1/255 by default, or 1 for a model of integers.
  std::optional<float> scale;
  std::vector<float> mean{0};
  std::vector<float> deviation{1};
  bool bgr = false;
  /// Feeds a picture at its own size, even if the model declares another.
  bool keep_size = false;
  std::int64_t pad_to = 1;  ///< The sides of the picture are padded to a multiple of this.
  bool letterbox = false;   ///< The picture keeps its proportions, between bars.
  /// Of storage and of arithmetic, if not the engine's.
  std::optional<Precision> precision;
  /// Files for the model's inputs. What comes down the pipeline goes to the first input that has none.
  std::vector<Assignment> inputs;
  /// Outputs, and the inputs that get them in the next frame.
  std::vector<Assignment> states;

  std::vector<std::string> outputs;  ///< All if empty.
  std::optional<std::int64_t> channel;
  /// The values of an output that become black and white, where given.
  std::vector<float> out_range;
  bool auto_range = false;  ///< They are its least and its greatest.
  bool resize_back = false;
  /// Inputs that nothing else gives get made-up values, but for the first.
  bool makes_up_inputs = false;

  [[nodiscard]] bool normalises() const {
    return scale || mean != std::vector<float>{0} || deviation != std::vector<float>{1};
  }
};

/// The flags write into `current()`: the options of the last `--model` so far or, before the first, those
/// that all models start from. Paths start at what `folder` then holds. It must outlive the flags.
FlagGroup model_flags(const std::function<ModelOptions&()>& current, const std::string& folder);
/// The flags that ask for these options.
std::vector<FlagUse> uses_for(const ModelOptions& options);

}  // namespace tessera::pipeline
