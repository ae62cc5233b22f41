#pragma once

// From the bytes that a `FrameReader` gives to an upright picture.

#include "tools/pipeline/video/frame_reader.hpp"

namespace tessera::pipeline {

/// Throws `LimitExceeded`.
void refuse_large_frames(const FrameFormat& format, std::int64_t max_pixels);

/// Of the uint8 tensor that starts with a frame's `stored_bytes`.
Shape stored_shape(const FrameFormat& format);
std::size_t stored_bytes(const FrameFormat& format);

/// Float [H, W, C], upright, from that tensor. RGB frames ignore `colour`.
Tensor frame_picture(const Tensor& stored, const FrameFormat& format, const YuvOptions& colour);
/// Turns an upright picture back.
Tensor as_stored(const Tensor& picture, const Turn& turn);

}  // namespace tessera::pipeline
