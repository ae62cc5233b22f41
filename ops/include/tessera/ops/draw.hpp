#pragma once

// Tensors as pictures in the host's framebuffers and textures.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

#include <tessera/ops/image.hpp>
#include <tessera/plan.hpp>
#include <tessera/tensor.hpp>
#include <tessera/views.hpp>

namespace tessera {

struct DrawOptions {
  /// Multiplies the alpha channel. From 0, transparent, to 1.
  float alpha = 1;
  /// Multiplies the colour by the final alpha. Otherwise alpha is straight.
  bool premultiply = false;
  /// How the picture is scaled to the target's rectangle.
  Filter filter = Filter::Nearest;
  /// The colours are linear light, and are written with the sRGB encoding.
  bool linear_light = false;
  /// The format of the targets that a plan will get, or any of the same kind: 8-bit, sRGB, wider normalised,
  /// or float. A 16F format rounds to float16 whatever the target. `draw` takes it from its target instead.
  PixelFormat format = PixelFormat::Rgba8;
  /// Lays the picture, whose alpha is straight, over what the target holds. That is taken to be opaque or
  /// premultiplied. An sRGB target is blended in linear light.
  bool blend = false;
  ImageLayout layout = ImageLayout::Auto;
};

/// A plan output that draws one picture, of 1 (grey), 2 (red and green), 3 or 4 channels. Floats span
/// 0..1 and integers 0..255. For a normalised target values clamp and NaN is 0, and at 8 bits halves round
/// up; a float target gets them unclamped, at the engine's precision. The target gives the rectangle and
/// which way is up.
TESSERA_API Drawing drawing(const Tensor& x, const DrawOptions& options = {});

/// Draws the same at once. A refused draw changes nothing. Calls
/// GL, and blocks while any new shader compiles, but does not wait for the GPU.
TESSERA_API void draw(const Tensor& x, const Target& target, const DrawOptions& options = {});

}  // namespace tessera
