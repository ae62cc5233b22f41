#pragma once

// Which encoder `--codec` means, and what `--quality` means to it.

#include <string>

#include "tools/cli/frames.hpp"
#include "tools/cli/movie/container.hpp"

namespace tessera::cli {

/// By its own name or its codec's. With no name, H.264 or else the container's usual one.
const AVCodec& find_video_encoder(const std::string& name, const Muxer& muxer);

bool is_lossless(const AVCodec& codec);

/// Changes a matrix or a range that neither the codec nor the container could tell to what players will
/// assume.
void fit_colour(FrameFormat& format, AVCodecID codec, const std::string& container);

/// Before the encoder is opened. `quality` is 1 to 100.
void set_quality(AVCodecContext& encoder, int quality);

}  // namespace tessera::cli
