// Writes Y4M and raw frames.

#include <utility>

#include "tools/cli/frames.hpp"

namespace tessera::cli {
namespace {

class StreamWriter : public FrameWriter {
 public:
  StreamWriter(OutputStream& output, int rgb_channels) : output_(output), rgb_channels_(rgb_channels) {}

  FrameFormat open(FrameFormat wanted, int /*channels*/) override {
    // A movie's header has no such name yet.
    is_from_movie_ = wanted.header.parameter("C") == "?";
    if (is_from_movie_) wanted.header.name_format();
    header_ = wanted.header;
    return {header_, rgb_channels_};
  }

  void write(const std::vector<std::span<const std::byte>>& planes, const FrameTime& time) override {
    if (rgb_channels_ > 0) return output_.write(planes.front());
    if (!std::exchange(has_begun_, true)) output_.write(header_.line());
    for (std::int64_t i = 0; i < time.missed; ++i) output_.write(last_frame_);
    last_frame_.clear();
    const auto put = [&](std::span<const std::byte> bytes) {
      output_.write(bytes);
      if (is_from_movie_) last_frame_.insert(last_frame_.end(), bytes.begin(), bytes.end());
    };
    put(std::as_bytes(std::span(std::string_view("FRAME\n"))));
    const std::vector<Shape> shapes = header_.plane_shapes();
    for (std::size_t i = 0; i < shapes.size(); ++i)
      put(planes[i].first(static_cast<std::size_t>(shapes[i].elements())));
  }

 private:
  OutputStream& output_;
  int rgb_channels_;
  Y4mHeader header_;
  bool has_begun_ = false;
  bool is_from_movie_ = false;
  io::Bytes last_frame_;  ///< Of a movie, to fill a pause with.
};

}  // namespace

std::unique_ptr<FrameWriter> write_stream(OutputStream& output, const std::string& format) {
  return std::make_unique<StreamWriter>(output, format == "rgb" ? 3 : format == "rgba" ? 4 : 0);
}

}  // namespace tessera::cli
