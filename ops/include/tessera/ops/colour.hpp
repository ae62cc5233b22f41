#pragma once

/// @file
/// Colour tables, colour maps and compositing.
///
/// In pictures and tables, floats span 0..1 and integers 0..255. Results are floats, and NaN passes through.
///
/// @see operand.hpp for the rules that all ops share.

#include <tessera/ops/operand.hpp>

namespace tessera {

struct LutOptions {
  int channel_axis = -1;
};
/// Maps values through a curve. Its N entries span 0..1, and values between them are interpolated.
///
/// A `table` of [N] is one curve for all elements. A `table` of [N, C] has a curve for each of the first C
/// channels. Further channels, such as alpha, are left as they are.
TESSERA_API Tensor apply_lut(const Tensor& x, const Tensor& table, const LutOptions& options = {});
/// Maps RGB through a cube, and interpolates trilinearly. `table` is [blue, green, red, 3], which is the
/// order of a .cube file. Further channels are left as they are.
TESSERA_API Tensor apply_lut_3d(const Tensor& x, const Tensor& table, const LutOptions& options = {});

/// Each is within 2 of 255 levels of Matplotlib's map of that name.
enum class ColourMap { Viridis, Inferno, Turbo, Coolwarm };

struct ColourMapOptions {
  ColourMap map = ColourMap::Viridis;
  /// The value that gets the map's first colour, in the tensor's own units. It can be `min(x)`.
  Operand low = 0;
  /// The value that gets the map's last colour. It can be `max(x)`.
  Operand high = 1;
};
/// Shows values as colours, by adding a last axis of red, green and blue. For [H, W, 1], the new axis
/// replaces the single channel.
TESSERA_API Tensor colour_map(const Tensor& x, const ColourMapOptions& options = {});

struct CompositeOptions {
  int channel_axis = -1;
  /// Both pictures and the result are premultiplied. Otherwise all have straight alpha.
  bool premultiplied = false;
};
/// Lays `top` over `bottom`. `top` is RGBA. `bottom` is RGB or RGBA, and the result has the same channels.
/// The other axes broadcast, so `bottom` may be a single colour.
TESSERA_API Tensor composite(const Tensor& top, const Tensor& bottom, const CompositeOptions& options = {});

/// Cuts a picture out with a mask. The result is float RGBA in 0..1, and its alpha is the picture's own alpha
/// times `mask`.
///
/// `picture` is grey, RGB or RGBA, as [..., H, W, C]. `mask` is [H, W], or broadcasts to [..., H, W, 1].
/// Integers span 0..255.
TESSERA_API Tensor with_alpha(const Tensor& picture, const Tensor& mask);

}  // namespace tessera
