// Y4M and raw frames.

#include <utility>

#include "tools/cli/frames.hpp"

namespace tessera::cli {
namespace {

constexpr std::size_t longest_line = 4096;

class StreamReader : public FrameReader {
 public:
  StreamReader(InputStream& input, const RunOptions& options) : input_(input) {
    if (!options.raw_size) {
      format_.header = Y4mHeader::parse(input.read_line(longest_line));
      return;
    }
    if (input.starts_with(y4m_magic))
      fail_usage("{} is Y4M, which has its own size; leave out --size", input.name());
    format_ = {{.width = options.raw_size->width,
                .height = options.raw_size->height,
                .parameters = {"F25:1", "Ip", "A1:1", "C420jpeg", "XCOLORRANGE=LIMITED"}},
               options.raw_channels};
  }

  [[nodiscard]] const FrameFormat& format() const override { return format_; }

  std::optional<FrameTime> read(std::span<std::byte> frame) override {
    const bool is_raw = format_.rgb_channels > 0;
    if (!is_raw) {
      const std::string line = input_.read_line(longest_line);
      if (line.empty()) return {};
      if (!line.starts_with("FRAME") || !line.ends_with('\n')) fail_at_frame("does not start with FRAME");
    }
    const std::size_t filled = input_.read(frame);
    if (filled == 0 && is_raw) return {};
    if (filled < frame.size()) {
      fail_at_frame(fmt::format("is truncated: it has {} of {} bytes{}", filled, frame.size(),
                                is_raw ? "; check --size and --pixel-format" : ""));
    }
    return FrameTime{frames_++};
  }

 private:
  [[noreturn]] void fail_at_frame(const std::string& fault) const {
    throw Error(ErrorCode::BadFormat, fmt::format("{}: frame {} {}", input_.name(), frames_, fault));
  }

  InputStream& input_;
  FrameFormat format_;
  std::int64_t frames_ = 0;
};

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

std::unique_ptr<FrameReader> read_stream(InputStream& input, const RunOptions& options) {
  return std::make_unique<StreamReader>(input, options);
}

std::unique_ptr<FrameWriter> write_stream(OutputStream& output, const std::string& format) {
  return std::make_unique<StreamWriter>(output, format == "rgb" ? 3 : format == "rgba" ? 4 : 0);
}

}  // namespace tessera::cli
