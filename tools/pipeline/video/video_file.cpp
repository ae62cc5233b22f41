#include "tools/pipeline/video/video_file.hpp"

#include <cstdlib>
#include <utility>

#include "tools/pipeline/video/stored_frame.hpp"

namespace tessera::pipeline {
namespace {

/// Reading on for so many frames costs no more than starting again from a key frame.
constexpr std::int64_t frames_to_read_through = 16;

}  // namespace

VideoFile::VideoFile(std::string path, const VideoOptions& options, std::int64_t max_pixels)
    : path_(std::move(path)), options_(options) {
  open();
  refuse_large_frames(format_, max_pixels);
  if (count_ == 0) throw Error(ErrorCode::BadFormat, path_ + " has no frames");
  last_ = Array::zeros(stored_shape(format_), DType::UInt8);
}

void VideoFile::open() {
  reader_.reset();
  const bool is_stream = options_.raw_size || video_kind_of(path_) == VideoKind::Y4m;
  reader_ = is_stream ? read_stream(stream_.emplace(path_), options_) : read_movie(path_, options_);
  format_ = reader_->format();
  count_ = reader_->index();
}

double VideoFile::frames_per_second() const {
  const std::vector<std::string> rate = split(format_.header.parameter("F"), ':');
  const double frames = rate.size() == 2 ? std::strtod(rate[0].c_str(), nullptr) : 0;
  const double seconds = rate.size() == 2 ? std::strtod(rate[1].c_str(), nullptr) : 0;
  return frames > 0 && seconds > 0 ? frames / seconds : 25;
}

void VideoFile::read(std::int64_t frame) {
  std::optional<std::int64_t> next = std::exchange(next_, std::nullopt);
  if (!next) {
    open();
    next = 0;
  }
  if (frame + 1 < *next || frame > *next + frames_to_read_through) {
    const bool found = reader_->seek(frame);
    if (!found) open();
    next = found ? frame : 0;
  }
  for (; *next <= frame; ++*next) {
    if (!reader_->read(std::span(last_.bytes).first(stored_bytes(format_))))
      throw Error(ErrorCode::BadFormat, fmt::format("{} ends after {} frames", path_, *next));
  }
  next_ = next;
}

Tensor VideoFile::picture(const Engine& engine, std::int64_t frame) {
  read(frame);
  const Y4mHeader& header = format_.header;
  YuvOptions colour =
      header.colour(options_.input_matrix.value_or(format_.matrix.value_or(header.usual_matrix())));
  colour.clamp = true;
  return frame_picture(engine.tensor(last_), format_, colour);
}

}  // namespace tessera::pipeline
