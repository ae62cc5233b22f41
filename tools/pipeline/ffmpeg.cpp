#include "tools/pipeline/ffmpeg.hpp"

#include <array>
#include <cstdio>
#include <mutex>
#include <utility>

#include <tessera/error.hpp>

#include "tools/pipeline/command_line.hpp"

namespace tessera::pipeline {
namespace {

thread_local std::string av_complaint;

void note_av_complaint(void* /*context*/, int level, const char* format, va_list arguments) {
  if (level > AV_LOG_ERROR) return;
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (av_complaint.size() < 4096) av_complaint += text.data();
}

}  // namespace

std::string take_av_complaint() {
  static std::once_flag once;
  std::call_once(once, av_log_set_callback, note_av_complaint);
  return std::exchange(av_complaint, {});
}

void check_av(int status, std::string_view what) {
  const std::string complaint = take_av_complaint();
  if (status >= 0) return;
  if (status == AVERROR(ENOMEM) && complaint.empty()) throw std::bad_alloc();
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  const std::vector<std::string> lines = split(complaint, '\n');
  throw Error(ErrorCode::BadFormat, fmt::format("{}: {}", what, lines.empty() ? text.data() : lines.front()));
}

AvFrame make_av_frame(AVPixelFormat format, int width, int height) {
  AvFrame frame(allocated(av_frame_alloc()));
  frame->format = format;
  frame->width = width;
  frame->height = height;
  check_av(av_frame_get_buffer(frame.get(), 0), "cannot make a frame");
  return frame;
}

void FrameConverter::convert(const AVFrame& from, AVFrame& to, AVColorSpace matrix, bool is_full_range) {
  context_.reset(sws_getCachedContext(
      context_.release(), from.width, from.height, static_cast<AVPixelFormat>(from.format), to.width,
      to.height, static_cast<AVPixelFormat>(to.format),
      SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP, nullptr, nullptr, nullptr));
  check_av(context_ ? 0 : AVERROR(EINVAL), "cannot convert the pixel format");
  constexpr int unchanged = 1 << 16;
  const int* coefficients = sws_getCoefficients(matrix);
  const int range = is_full_range ? 1 : 0;
  sws_setColorspaceDetails(context_.get(), coefficients, range, coefficients, range, 0, unchanged, unchanged);
  check_av(sws_scale(context_.get(), from.data, from.linesize, 0, from.height, to.data, to.linesize),
           "cannot convert the pixel format");
}

}  // namespace tessera::pipeline
