#pragma once

#include <optional>

#include "tools/viewer/analysis.hpp"

namespace tessera::viewer {

enum class Surface { Tensor, Texture, Glsl };

inline constexpr float most_exposure = 8;

struct Colouring {
  ColourMap map = ColourMap::Grey;
  bool automatic = true;
  float low = 0;
  float high = 1;
  float exposure = 0;  ///< Values are shown multiplied by 2 to this power.
};

/// The values that the window shows: a tensor, or its difference from the reference.
struct Shown {
  GpuTensor values;
  bool float16_storage = false;
  bool difference = false;
  bool is_picture = false;  ///< This and the next are as in `Entry`.
  bool has_fourth_band = false;
  Summary summary;
  std::int64_t serial = 0;  ///< Differs whenever the values may.
};

/// How the user looks at tensors. It carries over from pass to pass for as long as the shape does.
struct View {
  Surface surface = Surface::Tensor;
  Shape shape;
  Slicing slicing;
  Camera tensor_camera;
  Camera texture_camera;
  Colouring value_colouring;
  Colouring difference_colouring{.map = ColourMap::Diverging};
  std::optional<Shape> mark;  ///< An element to point out.
  bool over_input = false;    ///< The values are laid over the input picture.
  float opacity = 0.6F;       ///< Of those.
  float split = 0.5F;         ///< The share of the canvas that a pinned tensor takes.

  void adopt(const Shape& next, bool has_fourth_band = false);
  /// A contact sheet cannot lie over a picture, so this picks one of its channels.
  void set_over_input(bool over);
  /// Marks an element, and picks the slice that holds it.
  void reveal(const Shape& index);
  void set_channels_last(bool last);
  void next_channel_mode();
  void move_channel(int by);
  void next_colour_map(const Shown& shown);
  /// Turning it off keeps the range as it is, so that passes can be compared.
  void toggle_automatic_range(const Shown& shown);
  void set_range(const Shown& shown, float low, float high);
  void change_exposure(const Shown& shown, float by);

  Camera& camera() { return surface == Surface::Texture ? texture_camera : tensor_camera; }
  Colouring& colouring(const Shown& shown) {
    return shown.difference ? difference_colouring : value_colouring;
  }
  [[nodiscard]] Picture picture(const Shown& shown) const;
  [[nodiscard]] Palette palette(const Shown& shown) const;
};

}  // namespace tessera::viewer
