#include "tools/viewer/view.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tessera::viewer {
namespace {

/// Of a normalised photograph, about a third or a half lies in 0..1.
constexpr float least_displayable = 0.7F;

void fit_range(Palette& palette, const Shown& shown, bool rgb) {
  const Summary& summary = shown.summary;
  const float largest = std::max(-summary.minimum, summary.maximum);
  // A picture keeps its own brightness, also where it overshoots. So does what looks like one.
  const bool keeps_brightness = rgb ? shown.is_picture || summary.displayable >= least_displayable
                                    : shown.is_picture && summary.displayable >= least_displayable;
  if (keeps_brightness && !shown.difference && palette.map != ColourMap::Diverging) {
    palette.low = 0;
    palette.high = palette.opaque;
  } else if (palette.map == ColourMap::Diverging || shown.difference) {
    palette.high = largest > 0 ? largest : 1;
    palette.low = -palette.high;
  } else if (summary.minimum < summary.maximum) {
    palette.low = summary.minimum;
    palette.high = summary.maximum;
  } else {
    palette.low = std::min(summary.minimum, 0.0F);
    palette.high = largest > 0 ? std::max(summary.maximum, 0.0F) : 1;
  }
}

}  // namespace

void View::adopt(const Shape& next, bool has_fourth_band) {
  if (next == shape) return;
  shape = next;
  slicing = Slicing::guess(shape);
  slicing.alpha &= !has_fourth_band;
  mark.reset();
  set_over_input(over_input);
}

void View::set_over_input(bool over) {
  over_input = over;
  if (over && slicing.mode == ChannelMode::Sheet) slicing.mode = ChannelMode::One;
}

void View::reveal(const Shape& index) {
  mark = slicing.position = index;
  if (slicing.mode == ChannelMode::Rgb && index[slicing.channel_axis()] >= 3) slicing.mode = ChannelMode::One;
  if (surface == Surface::Glsl) surface = Surface::Tensor;
  camera().fit();
}

void View::set_channels_last(bool last) {
  slicing.channels_last = last;
  slicing.alpha &= slicing.channels(shape) == 4;
  if (!slicing.allows(slicing.mode, shape)) slicing.mode = ChannelMode::One;
}

void View::next_channel_mode() {
  do {
    slicing.mode = static_cast<ChannelMode>((static_cast<int>(slicing.mode) + 1) % 3);
  } while (!slicing.allows(slicing.mode, shape));
}

void View::move_channel(int by) {
  if (slicing.channel_axis() < 0) return;
  std::int64_t& channel = slicing.position[slicing.channel_axis()];
  if (slicing.mode == ChannelMode::One) {
    channel = std::clamp<std::int64_t>(channel + by, 0, slicing.channels(shape) - 1);
  }
  slicing.mode = ChannelMode::One;
}

void View::next_colour_map(const Shown& shown) {
  ColourMap& map = colouring(shown).map;
  map = static_cast<ColourMap>((static_cast<std::size_t>(map) + 1) % colour_map_names.size());
}

void View::toggle_automatic_range(const Shown& shown) {
  const Palette now = palette(shown);
  Colouring& chosen = colouring(shown);
  chosen = {chosen.map, !chosen.automatic, now.low, now.high};
}

void View::set_range(const Shown& shown, float low, float high) {
  Colouring& chosen = colouring(shown);
  chosen = {chosen.map, false, low, high};
}

void View::change_exposure(const Shown& shown, float by) {
  float& exposure = colouring(shown).exposure;
  exposure = std::clamp(exposure + by, -most_exposure, most_exposure);
}

Picture View::picture(const Shown& shown) const {
  if (surface == Surface::Texture) return {shown.values.texture.layout, std::nullopt};
  Slicing chosen = slicing;
  chosen.alpha &= !shown.difference;
  return {shown.values.texture.layout, chosen};
}

Palette View::palette(const Shown& shown) const {
  const Colouring& chosen = shown.difference ? difference_colouring : value_colouring;
  const bool rgb = surface != Surface::Texture && slicing.mode == ChannelMode::Rgb;
  Palette result{rgb ? ColourMap::Grey : chosen.map, chosen.low, chosen.high, shown.float16_storage,
                 is_float(shown.values.tensor.dtype()) ? 1.0F : 255.0F};
  if (chosen.automatic) fit_range(result, shown, rgb);
  constexpr double largest = std::numeric_limits<float>::max();
  for (float* end : {&result.low, &result.high})
    *end = static_cast<float>(std::clamp(*end * std::exp2(-double{chosen.exposure}), -largest, largest));
  // Both ends of a typed range can be alike while it is being typed.
  if (result.low == result.high) result.high += std::max(1e-30F, std::abs(result.high) * 1e-6F);
  return result;
}

}  // namespace tessera::viewer
