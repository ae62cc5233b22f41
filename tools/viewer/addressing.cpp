#include "tools/viewer/addressing.hpp"

namespace tessera::viewer {

Address address_of(const unstable::TextureLayout& layout, const Shape& index) {
  const unstable::TexelAddress found = layout.locate(index);
  return {found.x, found.y, found.layer, found.channel};
}

glm::ivec3 Addressing::Axis::offset(int position) const {
  const int texel = position / counts.y;
  return glm::ivec3(texel / counts.z, texel % counts.z, position % counts.y) * strides;
}

Addressing::Addressing(const unstable::TextureLayout& layout)
    : axes(layout.shape.rank()),
      width(static_cast<int>(layout.size.width)),
      height(static_cast<int>(layout.size.height)),
      folds(static_cast<int>(layout.size.layers / layout.planes.elements())),
      first_texel(static_cast<int>(layout.first_texel)) {
  const int rank = layout.shape.rank();
  const Shape grid = layout.grid();
  std::int64_t texels = 1;
  std::int64_t layers = folds;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const int lanes = layout.packing.lanes(axis, rank);
    axes[axis] = {.counts = {layout.shape[axis], lanes, layout.planes[axis]},
                  .strides = {texels, layers, lanes > 1 ? layout.packing.lane_stride(axis, rank) : 1}};
    texels *= grid[axis];
    layers *= layout.planes[axis];
  }
}

std::optional<Shape> Addressing::index_at(const Address& address) const {
  int texel = ((address.z % folds) * height + address.y) * width + address.x - first_texel;
  if (texel < 0) return std::nullopt;
  int channel = address.w;
  Shape index;
  for (const auto& [counts, strides] : axes) {
    const int group = texel / strides.x;
    const int plane = address.z / strides.y % counts.z;
    const int lane = address.w / strides.z % counts.y;
    const int position = (group * counts.z + plane) * counts.y + lane;
    if (position >= counts.x) return std::nullopt;
    index.push_back(position);
    texel -= group * strides.x;
    channel -= lane * strides.z;
  }
  if (texel != 0 || channel != 0) return std::nullopt;
  return index;
}

}  // namespace tessera::viewer
