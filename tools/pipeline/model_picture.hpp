#pragma once

// Between the pipeline's pictures and the tensors that a model takes and gives.

#include <cstdint>
#include <optional>

#include <tessera/model.hpp>
#include <tessera/ops/image.hpp>
#include <tessera/ops/resample.hpp>

#include "tools/pipeline/model_step.hpp"

namespace tessera::pipeline {

/// How a model's input holds a picture.
struct PicturePort {
  ImageLayout layout = ImageLayout::Nchw;
  int channels = 3;
  std::optional<std::int64_t> height;  ///< Where the model fixes them.
  std::optional<std::int64_t> width;
  DType dtype = DType::Float32;
  std::optional<models::PortQuantization> quantization;

  /// The columns are on the next axis.
  [[nodiscard]] int row_axis() const;
};

/// Throws if no picture fits the port's shape.
PicturePort picture_port(const models::Port& port);

/// The picture at the size that the model takes, and where it lies among any bars or padding.
Letterbox sized_for(const Value& input, const PicturePort& port, const ModelOptions& options);

/// What a model was given.
struct Feed {
  Shape shape;
  Rect content;    ///< Where the picture lay in it.
  Shape original;  ///< Of the picture. Without its channels, it had no alpha.
};

/// What `--scale` is when it is not given.
float usual_scale(const PicturePort& port, const ModelOptions& options);
/// The options' normalisation for each of the picture's channels, as `from_image` takes it.
PixelScale pixel_scale(const PicturePort& port, const ModelOptions& options);

/// What the model takes for a picture that has the port's size and number of channels. `live` is empty, or
/// has the divisors and the biases that take the place of the options' normalisation.
Tensor to_model(const Tensor& picture, const PicturePort& port, const ModelOptions& options,
                const std::vector<Tensor>& live = {});

/// An output as [H, W, C] if it is like an image, and otherwise as it is.
Value from_model(const Tensor& output, const PicturePort& port, const Feed& fed, const ModelOptions& options);

}  // namespace tessera::pipeline
