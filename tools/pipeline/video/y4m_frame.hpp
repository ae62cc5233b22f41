#pragma once

// Between the bytes of a Y4M frame and a picture, on the GPU. Planes travel as the plain bytes of an RGBA8
// texture, so that transfers are copies and the GPU sorts them.

#include <cstdint>
#include <vector>

#include "tools/pipeline/video/y4m.hpp"

namespace tessera::pipeline {

std::int64_t frame_bytes(const Y4mHeader& header);
/// The shape of the uint8 tensor that starts with those.
Shape frame_texels(const Y4mHeader& header);

/// [H, W, C] from the texels of a whole frame: grey, RGB or RGBA, as the format has it.
Tensor decode_frame(const Tensor& texels, const Y4mHeader& header, const YuvOptions& colour);
/// The texels of each plane.
std::vector<Tensor> encode_frame(const Tensor& picture, const Y4mHeader& header, const YuvOptions& colour);

}  // namespace tessera::pipeline
