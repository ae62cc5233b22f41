#include "tools/cli/y4m.hpp"

#include "tools/pipeline/command_line.hpp"

namespace tessera::cli {
namespace {

using namespace pipeline;

[[noreturn]] void fail_damaged(std::string_view cause) {
  throw Error(ErrorCode::BadFormat, fmt::format("the Y4M header is damaged: {}", cause));
}

std::int64_t parse_side(std::string_view text) try {
  return parse_integer(text, 1, max_elements);
} catch (const UsageError& error) {
  fail_damaged(error.what());
}

YuvFormat parse_pixel_format(std::string_view name) {
  // The forms of 4:2:0 differ only in where chroma is sited, which the output keeps.
  if (name == "420" || name == "420jpeg" || name == "420mpeg2" || name == "420paldv") return YuvFormat::I420;
  if (name == "444") return YuvFormat::I444;
  throw Error(
      ErrorCode::Unsupported,
      fmt::format("the Y4M pixel format {} is not supported; give ffmpeg -pix_fmt yuv420p or yuv444p", name));
}

}  // namespace

Y4mHeader Y4mHeader::parse(std::string_view line) {
  if (!line.starts_with(y4m_magic))
    throw Error(ErrorCode::BadFormat, "this is not Y4M video; raw frames need --size WxH");
  if (!line.ends_with('\n')) fail_damaged("it has no end");
  Y4mHeader header;
  for (const std::string& parameter : split(line.substr(y4m_magic.size()), ' ')) {
    if (parameter.starts_with('W')) {
      header.width = parse_side(parameter.substr(1));
    } else if (parameter.starts_with('H')) {
      header.height = parse_side(parameter.substr(1));
    } else if (!parameter.empty()) {
      if (parameter.starts_with('C')) header.format = parse_pixel_format(parameter.substr(1));
      if (parameter == "XCOLORRANGE=FULL") header.range = YuvRange::Full;
      header.parameters.push_back(parameter);
    }
  }
  if (header.width == 0 || header.height == 0) fail_damaged("it lacks the width or the height");
  return header;
}

std::string Y4mHeader::line() const {
  std::string text = fmt::format("{} W{} H{}", y4m_magic, width, height);
  for (const std::string& parameter : parameters) text += " " + parameter;
  return text + "\n";
}

std::vector<Shape> Y4mHeader::plane_shapes() const {
  const Shape luma{height, width};
  const Shape chroma = format == YuvFormat::I444 ? luma : Shape{(height + 1) / 2, (width + 1) / 2};
  return {luma, chroma, chroma};
}

}  // namespace tessera::cli
