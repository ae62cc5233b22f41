#include "tools/viewer/picture.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::viewer {
namespace {

int along(const Shape& shape, int axis, int otherwise) {
  return axis < 0 ? otherwise : static_cast<int>(shape[axis]);
}

}  // namespace

Slicing Slicing::guess(const Shape& shape) {
  Slicing slicing{.position = Shape::filled(shape.rank(), 0)};
  if (shape.rank() < 3) return slicing;
  slicing.channels_last = shape[-1] <= 4 && (shape.rank() == 3 || (shape[-3] > 4 && shape[-2] > 4));
  const int channels = slicing.channels(shape);
  if (channels > 1) slicing.mode = ChannelMode::Sheet;
  if (channels == 3 || (channels == 4 && slicing.channels_last)) slicing.mode = ChannelMode::Rgb;
  slicing.alpha = channels == 4 && slicing.channels_last;
  return slicing;
}

int Slicing::x_axis() const { return position.rank() - (channels_last ? 2 : 1); }

int Slicing::channel_axis() const { return position.rank() - (channels_last ? 1 : 3); }

int Slicing::channels(const Shape& shape) const { return along(shape, channel_axis(), 1); }

bool Slicing::picks(int axis) const {
  return axis == channel_axis() ? mode == ChannelMode::One : axis != x_axis() && axis != y_axis();
}

bool Slicing::allows(ChannelMode wanted, const Shape& shape) const {
  return wanted == ChannelMode::One || channels(shape) >= (wanted == ChannelMode::Rgb ? 3 : 2);
}

Sheet::Sheet(glm::ivec2 cells, int count)
    : tile_cells(cells),
      tiles(count),
      columns(
          static_cast<int>(std::min<double>(count, std::ceil(std::sqrt(1.0 * count * cells.y / cells.x))))),
      // Single cells need no gap to be told apart.
      gap_cells(count == 1 || cells == glm::ivec2(1) ? 0 : std::max(1, std::min(cells.x, cells.y) / 16)) {}

glm::ivec2 Sheet::size() const {
  return glm::ivec2(columns, (tiles + columns - 1) / columns) * (tile_cells + gap_cells) - gap_cells;
}

glm::ivec2 Sheet::corner(int tile) const {
  return glm::ivec2(tile % columns, tile / columns) * (tile_cells + gap_cells);
}

Picture::Picture(const unstable::TextureLayout& layout, const std::optional<Slicing>& slicing)
    : layout_(layout), addressing_(layout), slicing_(slicing), sheet_(make_sheet()) {}

int Picture::texel_cells() const {
  return layout_.channels == 1 || layout_.encoding == unstable::Encoding::Word ? 1 : 2;
}

Sheet Picture::make_sheet() const {
  if (!slicing_) {
    const TextureSize& size = layout_.size;
    return {glm::ivec2(size.width, size.height) * texel_cells(), static_cast<int>(size.layers)};
  }
  const Shape& shape = layout_.shape;
  return {{along(shape, slicing_->x_axis(), 1), along(shape, slicing_->y_axis(), 1)},
          slicing_->mode == ChannelMode::Sheet ? slicing_->channels(shape) : 1};
}

std::vector<Sample> Picture::samples(glm::ivec2 cell) const {
  const glm::ivec2 size = sheet_.size();
  if (cell.x < 0 || cell.y < 0 || cell.x >= size.x || cell.y >= size.y) return {};
  const glm::ivec2 slot = cell / (sheet_.tile_cells + sheet_.gap_cells);
  const int tile = slot.y * sheet_.columns + slot.x;
  const glm::ivec2 at = cell - sheet_.corner(tile);
  if (tile >= sheet_.tiles || at.x >= sheet_.tile_cells.x || at.y >= sheet_.tile_cells.y) return {};

  if (!slicing_) {
    const glm::ivec2 lane = at % texel_cells();
    const Address address(at / texel_cells(), tile, 2 * lane.y + lane.x);
    return {{addressing_.index_at(address), address}};
  }
  Shape index = slicing_->position;
  if (slicing_->x_axis() >= 0) index[slicing_->x_axis()] = at.x;
  if (slicing_->y_axis() >= 0) index[slicing_->y_axis()] = at.y;
  std::vector<Sample> found;
  for (int i = 0; i < colours(); ++i) {
    if (slicing_->mode != ChannelMode::One) index[slicing_->channel_axis()] = tile + i;
    found.push_back({index, address_of(layout_, index)});
  }
  return found;
}

std::optional<glm::ivec2> Picture::cell_of(const Shape& index) const {
  if (!slicing_) {
    const Address address = address_of(layout_, index);
    const glm::ivec2 lane(address.w % 2, address.w / 2);
    return sheet_.corner(address.z) + glm::ivec2(address.x, address.y) * texel_cells() + lane;
  }
  for (int axis = 0; axis < index.rank(); ++axis) {
    if (slicing_->picks(axis) && index[axis] != slicing_->position[axis]) return std::nullopt;
  }
  const int channel = along(index, slicing_->channel_axis(), 0);
  if (rgb() && channel >= colours()) return std::nullopt;
  return sheet_.corner(slicing_->mode == ChannelMode::Sheet ? channel : 0) +
         glm::ivec2(along(index, slicing_->x_axis(), 0), along(index, slicing_->y_axis(), 0));
}

}  // namespace tessera::viewer
