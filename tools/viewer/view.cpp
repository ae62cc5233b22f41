#include "tools/viewer/view.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::viewer {
namespace {

void fit_range(Palette& palette, const Shown& shown, bool rgb) {
  const Summary& summary = shown.summary;
  const float largest = std::max(-summary.minimum, summary.maximum);
  // A picture keeps its own brightness.
  const float white = is_float(shown.values.tensor.dtype()) ? 1 : 255;
  if (rgb && !shown.difference && summary.minimum >= 0 && summary.maximum <= white) {
    palette.low = 0;
    palette.high = white;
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

void View::adopt(const Shape& next) {
  if (next == shape) return;
  shape = next;
  slicing = Slicing::guess(shape);
  mark.reset();
}

void View::reveal(const Shape& index) {
  mark = slicing.position = index;
  if (slicing.mode == ChannelMode::Rgb && index[slicing.channel_axis()] >= 3) slicing.mode = ChannelMode::One;
  if (surface == Surface::Glsl) surface = Surface::Tensor;
  camera().fit();
}

void View::set_channels_last(bool last) {
  slicing.channels_last = last;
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

Picture View::picture(const Shown& shown) const {
  return {shown.values.texture.layout, surface == Surface::Texture ? std::nullopt : std::optional(slicing)};
}

Palette View::palette(const Shown& shown) const {
  const Colouring& chosen = shown.difference ? difference_colouring : value_colouring;
  const bool rgb = surface != Surface::Texture && slicing.mode == ChannelMode::Rgb;
  Palette result{rgb ? ColourMap::Grey : chosen.map, chosen.low, chosen.high, shown.float16_storage};
  if (chosen.automatic) fit_range(result, shown, rgb);
  // Both ends of a typed range can be alike while it is being typed.
  if (result.low == result.high) result.high += std::max(1e-30F, std::abs(result.high) * 1e-6F);
  return result;
}

}  // namespace tessera::viewer
