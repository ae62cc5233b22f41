#pragma once

// FFmpeg's pixel formats and colour tags, in Tessera's terms.

#include <optional>

#include "tools/pipeline/ffmpeg.hpp"
#include "tools/pipeline/video/y4m.hpp"

namespace tessera::pipeline {

/// Nothing unless it is planes that the GPU converts. The siting is left at its default.
std::optional<Y4mFormat> planes_of(AVPixelFormat format);
/// The reverse, or the same with 16 bits where FFmpeg lacks that depth.
AVPixelFormat pixel_format_of(Y4mFormat planes);
/// Also a palette.
bool is_rgb(AVPixelFormat format);
/// The formats of JPEG, which have the full range by their name.
bool implies_full_range(AVPixelFormat format);

std::optional<YuvMatrix> matrix_of(AVColorSpace tag);
AVColorSpace tag_of(YuvMatrix matrix);

}  // namespace tessera::pipeline
