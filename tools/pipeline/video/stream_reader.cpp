// Reads Y4M and raw frames.

#include <filesystem>

#include "tools/pipeline/video/frame_reader.hpp"
#include "tools/pipeline/video/y4m_frame.hpp"

namespace tessera::pipeline {
namespace {

constexpr std::size_t longest_line = 4096;

class StreamReader : public FrameReader {
 public:
  StreamReader(InputStream& input, const VideoOptions& options) : input_(input) {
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

  std::int64_t index() override {
    const auto size = static_cast<std::int64_t>(std::filesystem::file_size(input_.name()));
    const Y4mHeader& header = format_.header;
    const bool is_raw = format_.rgb_channels > 0;
    const std::int64_t bytes =
        is_raw ? header.width * header.height * format_.rgb_channels : frame_bytes(header);
    const auto line_length = [&](std::int64_t start) {
      input_.seek(start);
      return is_raw ? 0 : std::ssize(input_.read_line(longest_line));
    };
    for (std::int64_t start = line_length(0); start < size; start += line_length(start) + bytes)
      starts_.push_back(start);
    if (!starts_.empty()) input_.seek(starts_.front());
    return std::ssize(starts_);
  }

  bool seek(std::int64_t frame) override {
    input_.seek(starts_.at(frame));
    frames_ = frame;
    return true;
  }

 private:
  [[noreturn]] void fail_at_frame(const std::string& fault) const {
    throw Error(ErrorCode::BadFormat, fmt::format("{}: frame {} {}", input_.name(), frames_, fault));
  }

  InputStream& input_;
  FrameFormat format_;
  std::int64_t frames_ = 0;
  std::vector<std::int64_t> starts_;  ///< Of the frames, in bytes.
};

}  // namespace

std::unique_ptr<FrameReader> read_stream(InputStream& input, const VideoOptions& options) {
  return std::make_unique<StreamReader>(input, options);
}

}  // namespace tessera::pipeline
