#pragma once

// How a tensor, or its texture, is spread over a plane of cells. No GL.

#include <glm/ext/vector_int2.hpp>
#include <optional>
#include <vector>

#include "tools/viewer/addressing.hpp"

namespace tessera::viewer {

enum class ChannelMode { One, Rgb, Sheet };

/// Which part of a tensor is shown.
struct Slicing {
  bool channels_last = false;
  ChannelMode mode = ChannelMode::One;
  Shape position;      ///< Along every axis. Those that are spread over the screen pay it no heed.
  bool alpha = false;  ///< RGB takes the fourth channel as that.

  /// What suits an image, a stack of feature maps or a matrix of this shape.
  static Slicing guess(const Shape& shape);

  /// Each is negative where the rank is too low to have it.
  [[nodiscard]] int x_axis() const;
  [[nodiscard]] int y_axis() const { return x_axis() - 1; }
  [[nodiscard]] int channel_axis() const;
  [[nodiscard]] int channels(const Shape& shape) const;
  /// Whether `position` picks one place along this axis.
  [[nodiscard]] bool picks(int axis) const;
  [[nodiscard]] bool allows(ChannelMode wanted, const Shape& shape) const;
  bool operator==(const Slicing&) const = default;
};

/// Tiles of one size in rows: the channels of a contact sheet, or the layers of a texture.
struct Sheet {
  Sheet(glm::ivec2 cells, int count);

  [[nodiscard]] glm::ivec2 size() const;
  [[nodiscard]] glm::ivec2 corner(int tile) const;

  glm::ivec2 tile_cells;
  int tiles;
  int columns;
  int gap_cells;
};

/// One value that a cell shows.
struct Sample {
  std::optional<Shape> index;  ///< None for padding.
  Address address;
};

class Picture {
 public:
  /// Without a slicing, the picture is of the texture: a texel of four channels is 2x2 cells.
  Picture(const unstable::TextureLayout& layout, const std::optional<Slicing>& slicing);

  [[nodiscard]] const Sheet& sheet() const { return sheet_; }
  [[nodiscard]] const std::optional<Slicing>& slicing() const { return slicing_; }
  [[nodiscard]] bool rgb() const { return slicing_ && slicing_->mode == ChannelMode::Rgb; }
  /// The values in a cell: 1, or 3 for RGB, or 4 with alpha.
  [[nodiscard]] int colours() const { return !rgb() ? 1 : slicing_->alpha ? 4 : 3; }
  /// Along a texel's side.
  [[nodiscard]] int texel_cells() const;

  /// One for each of the `colours`, and none outside the tiles.
  [[nodiscard]] std::vector<Sample> samples(glm::ivec2 cell) const;
  /// Where an element is, if it is shown.
  [[nodiscard]] std::optional<glm::ivec2> cell_of(const Shape& index) const;

 private:
  [[nodiscard]] Sheet make_sheet() const;

  unstable::TextureLayout layout_;
  Addressing addressing_;
  std::optional<Slicing> slicing_;
  Sheet sheet_;
};

}  // namespace tessera::viewer
