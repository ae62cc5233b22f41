#pragma once

// Between the pipeline's pictures and the tensors that a model takes and gives.

#include <cstdint>
#include <optional>

#include <tessera/model.hpp>
#include <tessera/ops/image.hpp>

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

/// The picture at the size that the model takes.
Tensor sized_for(const Value& input, const PicturePort& port, const ModelOptions& options);

/// What the model takes for a picture that has the port's size and number of channels.
Tensor to_model(const Tensor& picture, const PicturePort& port, const ModelOptions& options);

/// An output as [H, W, C] if it is like an image, and otherwise as it is. The model was given `fed`, which
/// was made from a picture of the shape `original`. Without its channels, that had no alpha.
Value from_model(const Tensor& output, const PicturePort& port, const Shape& fed, const Shape& original,
                 const ModelOptions& options);

}  // namespace tessera::pipeline
