#include "tools/pipeline/video/y4m.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <sstream>
#include <utility>

#include "tools/pipeline/command_line.hpp"

namespace tessera::pipeline {
namespace {

using namespace pipeline;
using Parameters = std::vector<std::string>;

[[noreturn]] void fail_damaged(std::string_view cause) {
  throw Error(ErrorCode::BadFormat, fmt::format("the Y4M header is damaged: {}", cause));
}

std::int64_t parse_side(std::string_view text) try {
  return parse_integer(text, 1, max_elements);
} catch (const UsageError& error) {
  fail_damaged(error.what());
}

/// What follows `tag` in the last parameter that has it, or nothing.
std::string value_of(const Parameters& parameters, std::string_view tag) {
  std::string value;
  for (const std::string& parameter : parameters) {
    if (parameter.starts_with(tag)) value = parameter.substr(tag.size());
  }
  return value;
}

void set_value(Parameters& parameters, const std::string& tag, const std::string& value) {
  bool is_present = false;
  for (std::string& parameter : parameters) {
    if (!parameter.starts_with(tag)) continue;
    parameter = tag + value;
    is_present = true;
  }
  if (!is_present) parameters.push_back(tag + value);
}

/// Such as "420", "422p10" or "mono12".
std::string format_name(YuvFormat layout, int bits) {
  const std::string depth = bits == 8 ? "" : std::to_string(bits);
  if (layout == YuvFormat::Grey) return "mono" + depth;
  const std::string name = layout == YuvFormat::I420 ? "420" : layout == YuvFormat::I422 ? "422" : "444";
  return bits == 8 ? name : name + "p" + depth;
}

Y4mFormat parse_pixel_format(std::string_view name) {
  if (name == "420jpeg") return {};
  if (name == "420mpeg2") return {.siting = ChromaSiting::Left};
  if (name == "420paldv") return {.siting = ChromaSiting::TopLeft};
  if (name == "444alpha") return {.layout = YuvFormat::I444, .has_alpha = true};
  for (const YuvFormat layout : {YuvFormat::I420, YuvFormat::I422, YuvFormat::I444, YuvFormat::Grey}) {
    for (const int bits : {8, 9, 10, 12, 14, 16}) {
      if (name == format_name(layout, bits))
        return {layout, layout == YuvFormat::I422 ? ChromaSiting::Left : ChromaSiting::Centre, bits};
    }
  }
  throw Error(
      ErrorCode::Unsupported,
      fmt::format("the Y4M pixel format {} is not supported; give ffmpeg -pix_fmt yuv420p, yuv422p or "
                  "yuv444p",
                  name));
}

constexpr std::string_view unknown_aspect = "0:0";

/// The closest continued fraction whose terms fit 16 bits, as codecs need. ffmpeg also limits the header's
/// length.
std::string aspect_text(double aspect) {
  constexpr double greatest_term = 65535;
  std::array<double, 2> previous{0, 1};
  std::array<double, 2> ratio{1, 0};
  for (double rest = aspect; std::isfinite(rest); rest = 1 / (rest - std::floor(rest))) {
    const std::array next{std::floor(rest) * ratio[0] + previous[0],
                          std::floor(rest) * ratio[1] + previous[1]};
    if (std::max(next[0], next[1]) > greatest_term) break;
    previous = std::exchange(ratio, next);
  }
  return ratio[0] * ratio[1] == 0 ? std::string(unknown_aspect) : fmt::format("{}:{}", ratio[0], ratio[1]);
}

std::string aspect_after(const std::string& aspect, const Placement& sides) {
  std::array<std::int64_t, 2> pixel{};  // Its height and width.
  char colon = 0;
  std::istringstream(aspect) >> pixel[1] >> colon >> pixel[0];
  if (!keeps_sides(sides) || pixel[0] <= 0 || pixel[1] <= 0) return std::string(unknown_aspect);
  const double before = static_cast<double>(pixel[1]) / static_cast<double>(pixel[0]);
  const double now = pixel_aspect_after(before, sides);
  return std::abs(now / before - 1) < 1e-9 ? aspect : aspect_text(now);
}

/// For an order of "t" or "b". Fields last only while every other row is one of the input's top field.
std::string field_order_after(const std::string& order, const Placement::Axis& rows) {
  const double first_row = rows.offset + (rows.scale - 1) / 2;
  if (rows.from != 0 || rows.resampled || std::fmod(std::abs(rows.scale), 2) != 1 ||
      first_row != std::floor(first_row))
    return "p";
  return (std::fmod(first_row, 2) == 0) == (order == "t") ? "t" : "b";
}

bool has_fields(const Parameters& parameters) {
  const std::string order = value_of(parameters, "I");
  return order == "t" || order == "b";
}

}  // namespace

std::string matrix_name(YuvMatrix matrix) {
  return split(matrix_names, '|').at(static_cast<std::size_t>(matrix));
}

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
      header.parameters.push_back(parameter);
    }
  }
  if (header.width == 0 || header.height == 0) fail_damaged("it lacks the width or the height");

  Parameters& parameters = header.parameters;
  // XYSCSS is the older way to name the format, and counts only without the newer.
  if (std::string name = value_of(parameters, "XYSCSS=");
      !name.empty() && value_of(parameters, "C").empty()) {
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    set_value(parameters, "C", name);
  }
  if (const std::string name = value_of(parameters, "C"); !name.empty())
    header.format = parse_pixel_format(name);
  // As in ffmpeg, grey spans the full range unless it says otherwise.
  const std::string range = value_of(parameters, "XCOLORRANGE=");
  if (range == "FULL" || (range.empty() && header.format.layout == YuvFormat::Grey))
    header.range = YuvRange::Full;
  return header;
}

std::string Y4mHeader::line() const {
  std::string text = fmt::format("{} W{} H{}", y4m_magic, width, height);
  for (const std::string& parameter : parameters) text += " " + parameter;
  return text + "\n";
}

std::string Y4mHeader::parameter(std::string_view tag) const { return value_of(parameters, tag); }

void Y4mHeader::name_format() {
  std::string name = format.has_alpha ? "444alpha" : format_name(format.layout, format.bits);
  if (name == "420")
    name += format.siting == ChromaSiting::Left      ? "mpeg2"
            : format.siting == ChromaSiting::TopLeft ? "paldv"
                                                     : "jpeg";
  format = parse_pixel_format(name);
  std::erase_if(parameters, [](const std::string& text) { return text.starts_with("XYSCSS="); });
  set_value(parameters, "C", name);
  set_value(parameters, "XCOLORRANGE=", range == YuvRange::Full ? "FULL" : "LIMITED");
}

std::vector<Shape> Y4mHeader::plane_shapes() const {
  const Shape luma{height, width, format.bits > 8 ? 2 : 1};
  if (format.layout == YuvFormat::Grey) return {luma};
  Shape chroma = luma;
  if (format.layout == YuvFormat::I420) chroma[0] = (height + 1) / 2;
  if (format.layout != YuvFormat::I444) chroma[1] = (width + 1) / 2;
  if (format.has_alpha) return {luma, chroma, chroma, luma};
  return {luma, chroma, chroma};
}

YuvOptions Y4mHeader::colour(YuvMatrix matrix) const {
  return {.matrix = matrix,
          .range = range,
          .siting = format.siting,
          .bits = format.bits,
          .interlaced = has_fields(parameters)};
}

Y4mHeader Y4mHeader::after(const Shape& picture, const Placement& sides) const {
  Y4mHeader result = *this;
  result.height = picture[0];
  result.width = picture[1];
  if (const std::string aspect = value_of(parameters, "A"); !aspect.empty())
    set_value(result.parameters, "A", aspect_after(aspect, sides));
  const std::string order = value_of(parameters, "I");
  if (has_fields(parameters)) set_value(result.parameters, "I", field_order_after(order, sides.axes[0]));
  // Mixed video tells the order in each frame's line, which is not copied.
  if (order == "m") set_value(result.parameters, "I", "?");
  if (format.layout == YuvFormat::Grey && picture[2] > 1) {
    result.format.layout = YuvFormat::I444;
    result.name_format();
  }
  return result;
}

}  // namespace tessera::pipeline
