#include "ops/io/codecs/raster.hpp"

#include <cmath>
#include <limits>

#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

float divided(float colour, float alpha) { return is_divisor(alpha) ? colour / alpha : colour; }

template <class Integer>
Integer divided(Integer colour, Integer alpha) {
  constexpr std::uint32_t white = std::numeric_limits<Integer>::max();
  return alpha == 0 ? colour : static_cast<Integer>(std::min((colour * white + alpha / 2) / alpha, white));
}

template <class Sample>
void divide_colours(Raster& raster, int alpha_channel) {
  const std::span samples = samples_in<Sample>(raster.samples);
  for (std::size_t pixel = 0; pixel < samples.size(); pixel += raster.channels) {
    for (Sample& colour : samples.subspan(pixel, alpha_channel))
      colour = divided(colour, samples[pixel + alpha_channel]);
  }
}

}  // namespace

void fail_damaged(std::string_view detail) {
  fail(ErrorCode::BadFormat, "the image is truncated or damaged{}",
       detail.empty() ? "" : fmt::format(" ({})", detail));
}

void check_pixel_limit(std::int64_t width, std::int64_t height, const DecodeOptions& options) {
  if (width < 1 || height < 1) fail(ErrorCode::BadFormat, "the image's size, {}x{}, is empty", width, height);
  if (width > options.max_pixels / height) {
    fail(ErrorCode::LimitExceeded, "the image is {}x{}, past the limit of {} pixels", width, height,
         options.max_pixels);
  }
}

void check_raster_size(std::int64_t width, std::int64_t height, const DecodeOptions& options) {
  check_pixel_limit(width, height, options);
  if (std::max(width, height) > longest_side) {
    fail(ErrorCode::LimitExceeded, "the image is {}x{}, past the limit of {} pixels a side; save it as .npy",
         width, height, longest_side);
  }
}

void check_channel_count(int channels, bool is_cmyk) {
  if (channels > (is_cmyk ? 5 : 4)) {
    fail(ErrorCode::Unsupported, "the image has {} channels, and at most 4 can be read; save it as .npy",
         channels);
  }
}

int pick_page(std::int64_t count, const DecodeOptions& options) {
  if (!options.page && count > 1) {
    fail(ErrorCode::InvalidArgument,
         "the file has {} pages or frames; pick one from 0 to {} with --page N, or DecodeOptions::page",
         count, count - 1);
  }
  const int page = options.page.value_or(0);
  require(page >= 0 && page < count, "there is no page {}: the file has {}, counted from 0", page, count);
  return page;
}

bool is_divisor(float alpha) { return std::isnormal(alpha); }

void unpremultiply(Raster& raster, int alpha_channel) {
  if (raster.bits == 8) divide_colours<std::uint8_t>(raster, alpha_channel);
  if (raster.bits == 16) divide_colours<std::uint16_t>(raster, alpha_channel);
  if (raster.bits == 32) divide_colours<float>(raster, alpha_channel);
}

}  // namespace tessera::io
