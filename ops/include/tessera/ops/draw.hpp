#pragma once

/// @file
/// Draws tensors as pictures into your framebuffers and textures.
///
/// @see operand.hpp for the rules that all ops share.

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
  /// The format of the targets that the plan will get. Any format of the same kind will do; the kinds are
  /// 8-bit, sRGB, wider normalised, and float. A 16F format rounds to float16, whatever the target. `draw`
  /// ignores this, and takes the format from its target.
  PixelFormat format = PixelFormat::Rgba8;
  /// Lays the picture over what the target holds. The picture has straight alpha, and the target is taken to
  /// be opaque or premultiplied. An sRGB target is blended in linear light.
  bool blend = false;
  ImageLayout layout = ImageLayout::Auto;
};

/// Makes a plan output that draws a picture. The target of each run gives the rectangle, and which way is up.
///
/// The picture has 1 channel (grey), 2 (red and green), 3 or 4. Floats span 0..1, and integers 0..255.
///
/// For a normalised target, values are clamped and NaN becomes 0. At 8 bits, ties round up. A float target
/// gets the values unclamped, at the engine's precision.
TESSERA_API Drawing drawing(const Tensor& x, const DrawOptions& options = {});

/// Draws a picture now, without a plan, by the rules of `drawing`. If it throws, the target is unchanged.
/// Calls GL, and blocks while any new shader compiles, but does not wait for the GPU.
TESSERA_API void draw(const Tensor& x, const Target& target, const DrawOptions& options = {});

}  // namespace tessera
