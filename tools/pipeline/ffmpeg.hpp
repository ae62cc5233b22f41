#pragma once

// Ownership and errors for FFmpeg's libraries.

#include <memory>
#include <string>
#include <string_view>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libswscale/swscale.h>
}

namespace tessera::pipeline {

/// FFmpeg frees most objects through the address of their pointer.
template <class T, void (*release)(T**)>
struct AvRelease {
  void operator()(T* object) const { release(&object); }
};
template <class T, void (*release)(T**)>
using AvOwned = std::unique_ptr<T, AvRelease<T, release>>;

using AvCodec = AvOwned<AVCodecContext, avcodec_free_context>;
using AvFrame = AvOwned<AVFrame, av_frame_free>;
using AvPacket = AvOwned<AVPacket, av_packet_free>;

template <class T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

/// The errors that FFmpeg has logged on this thread since the call before. From the first call on, FFmpeg
/// prints nothing.
std::string take_av_complaint();
/// If `status` is negative, throws `BadFormat` with `what` and FFmpeg's reason.
void check_av(int status, std::string_view what);

/// With memory for its pixels.
AvFrame make_av_frame(AVPixelFormat format, int width, int height);

/// Converts frames on the CPU, for the formats that the GPU's side does not know.
class FrameConverter {
 public:
  /// Fills `to`, which has its format and size. Any YUV on either side has this matrix and range.
  void convert(const AVFrame& from, AVFrame& to, AVColorSpace matrix, bool is_full_range);

 private:
  std::unique_ptr<SwsContext, decltype(&sws_freeContext)> context_{nullptr, sws_freeContext};
};

}  // namespace tessera::pipeline
