#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tessera/engine.hpp>

#include "tools/pipeline/placement.hpp"

namespace tessera::pipeline {

class Controls;

/// What goes from step to step.
struct Value {
  Tensor tensor;
  /// The tensor is float [H, W, C] in 0..1 with 1, 3 or 4 channels, and comes from an image or a video. A
  /// model adapts a picture to its input, and takes anything else as it is.
  bool picture = false;
  /// Tells the results of one step apart, and names their files.
  std::string name;
  /// A model made it larger than what it was fed.
  bool upscaled = false;
  /// Where a picture's channels went, after steps that gave it another form, such as a batch axis.
  std::optional<int> channel_axis;
  /// A fourth channel is not alpha; see `io::Image`.
  bool has_fourth_band = false;
  /// The colours under its transparent pixels were made up by a step.
  bool is_filled = false;
  /// It is or follows from a model's table, such as boxes, which is not to be taken for a grey picture.
  bool is_table = false;
  /// How much of it counts along `counted_axis`, if a model's result has a length that depends on data.
  Tensor count;
  int counted_axis = 0;
  /// It follows from real data, and not from a plan's input, so a step may wait for its values.
  bool has_values = false;
  /// What the step that made it carries to the next frame.
  std::vector<StateUpdate> updates;

  /// The axis of the channels, if they are a picture's colours and its straight alpha.
  [[nodiscard]] std::optional<int> alpha_axis() const {
    const std::optional<int> axis = picture && !channel_axis ? 2 : channel_axis;
    return axis && !has_fourth_band && tensor.shape()[*axis] == 4 ? axis : std::nullopt;
  }
};

/// The operands that differ from input to input, by their words: "@NAME", or the path of a folder.
using Scope = std::map<std::string, Value>;

/// A result of a step on `input`. It stays a picture for as long as it has the form of one.
inline Value derive(const Value& input, const Tensor& result, const Placement& placement, std::string name) {
  const bool picture =
      input.picture && is_float(result.dtype()) && result.rank() == 3 && is_channel_count(result.shape()[2]);
  const int channels = input.channel_axis.value_or(2);
  return {.tensor = result,
          .picture = picture,
          .name = std::move(name),
          .channel_axis = input.picture || input.channel_axis ? placement.axis_from(channels) : std::nullopt,
          .has_fourth_band = input.has_fourth_band,
          .is_filled = input.is_filled,
          .is_table = input.is_table};
}

/// How far a step looks around each pixel, so that a large picture can be cut into patches.
struct Footprint {
  /// No result depends on input pixels that are further than this from its own place.
  std::int64_t radius = 0;
  /// The result's size over the input's, along both axes.
  double scale = 1;
  /// Shifting the input by a multiple of this only shifts the result.
  std::int64_t alignment = 1;
};

/// A picture as a detector gets it.
struct View {
  Placement placement;  ///< Of its rows and columns.
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// One `--op`, `--kernel` or `--model`. It reads its files when it is made, and belongs to one engine.
class Step {
 public:
  Step() = default;
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  /// Short, such as "relu" or "net.onnx". Results without a name get this one.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Builds the step's ops, once for each shape of input. The input is pending, and as a rule stands for a
  /// plan's input. The next step takes one result only.
  [[nodiscard]] virtual std::vector<Value> apply(const Value& input, const Scope& scope = {}) const = 0;
  /// For a picture like `input`. Throws, naming the cause, if a result depends on the whole picture.
  [[nodiscard]] virtual Footprint footprint(const Value& input, const Scope& scope = {}) const = 0;
  /// Of the first `result` that it gave for `input`.
  [[nodiscard]] virtual Placement placement(const Value& input, const Scope& scope,
                                            const Shape& result) const = 0;
  /// What it makes of a picture before it looks at it. Nothing if it takes it as it is.
  [[nodiscard]] virtual std::optional<View> view(const Value& /*input*/) const { return {}; }
  /// Whether it only moves or blends pixels, and so takes values outside 0..1 as well.
  [[nodiscard]] virtual bool only_resamples() const { return false; }
  /// What can be changed in how it treats `input`. Null unless the recipe is live and there is something.
  [[nodiscard]] virtual std::shared_ptr<Controls> controls(const Value& /*input*/) const { return {}; }
  /// The files that it read, and the words of what it takes from the scope.
  [[nodiscard]] virtual std::vector<std::string> sources() const = 0;
};

}  // namespace tessera::pipeline
