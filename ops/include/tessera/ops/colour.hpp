#pragma once

// Colours looked up in tables, and laid over one another. In pictures and tables, floats span 0..1 and
// integers 0..255. Results are floats, and NaN passes through. <tessera/ops/operand.hpp> gives the rules of
// ownership, thread and blocking.

#include <tessera/ops/operand.hpp>

namespace tessera {

struct LutOptions {
  int channel_axis = -1;
};
/// Maps values through a curve whose N entries span 0..1, and interpolates between them. A `table` of [N] is
/// for all elements. One of [N, C] has a curve for each of the first C channels, and leaves the others, such
/// as alpha.
TESSERA_API Tensor apply_lut(const Tensor& x, const Tensor& table, const LutOptions& options = {});
/// Maps RGB through a cube, and interpolates trilinearly. `table` is [blue, green, red, 3], which is the
/// order of a .cube file. Further channels are left as they are.
TESSERA_API Tensor apply_lut_3d(const Tensor& x, const Tensor& table, const LutOptions& options = {});

/// Each is within 2 of 255 levels of Matplotlib's map of that name.
enum class ColourMap { Viridis, Inferno, Turbo, Coolwarm };

struct ColourMapOptions {
  ColourMap map = ColourMap::Viridis;
  /// The values that get its two ends, in the tensor's own units. `min(x)` and `max(x)` stretch it over all.
  Operand low = 0;
  Operand high = 1;
};
/// Adds a last axis of red, green and blue, in the place of the one channel of [H, W, 1].
TESSERA_API Tensor colour_map(const Tensor& x, const ColourMapOptions& options = {});

struct CompositeOptions {
  int channel_axis = -1;
  bool premultiplied = false;  ///< Both pictures and the result. Otherwise all have straight alpha.
};
/// Lays `top`, which is RGBA, over `bottom`, which is RGB or RGBA and gives the result's channels. The other
/// axes broadcast, so `bottom` may be one colour.
TESSERA_API Tensor composite(const Tensor& top, const Tensor& bottom, const CompositeOptions& options = {});

/// Cuts out a grey, RGB or RGBA picture, [..., H, W, C]: gives float RGBA in 0..1, whose alpha is the
/// picture's own times `mask`. That is [H, W], or broadcasts to [..., H, W, 1]. Integers span 0..255.
TESSERA_API Tensor with_alpha(const Tensor& picture, const Tensor& mask);

}  // namespace tessera
