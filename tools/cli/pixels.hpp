#pragma once

#include <tessera/tensor.hpp>

namespace tessera::cli {

/// Makes the transparent pixels of float [H, W, C] black.
void clear_hidden_colours(Array& pixels);

/// Keeps the first 1, 3 or 4 channels of uint8 [H, W, 4]. Leaves an array alone that has no more than that.
void keep_channels(Array& pixels, int channels);
/// From uint8 [H, W, 3] to [H, W, 4], which a texture takes as it is. The fourth channel means nothing.
Array pad_to_texels(const Array& pixels);

}  // namespace tessera::cli
