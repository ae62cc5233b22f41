#pragma once

// The layouts and textures that a device's limits and the engine's choices call for.

#include "engine/plan/kernel_graph.hpp"

namespace tessera::detail {

struct TextureSpec {
  Encoding encoding = Encoding::Float32;
  int channels = 4;
  TextureSize size;

  static TextureSpec of(const TextureLayout& layout);
  [[nodiscard]] std::uint64_t bytes() const;
  [[nodiscard]] bool is_array() const { return size.layers > 1; }
  bool operator==(const TextureSpec&) const = default;
};

/// The packing of results: the user's choice, except that 8-bit pictures are pixels, and that an int64 of two
/// words has a texel to itself.
Packing result_packing(const DeviceProfile& device, const Vertex& tensor);
Encoding encoding_for(const DeviceProfile& device, const Vertex& tensor, bool keeps_float32 = false);

/// Nothing if it does not fit the texture limits.
std::optional<TextureLayout> try_layout(const DeviceProfile& device, const Shape& shape, Packing packing,
                                        Encoding encoding, const Shape& planes);
TextureLayout layout_for(const DeviceProfile& device, const Shape& shape, Packing packing, Encoding encoding);
/// The one in which textures are lent.
TextureLayout lent_layout(const DeviceProfile& device, const Vertex& tensor);
/// The one in which plans take tensors and keep state. It is the same, but has room for any int64.
TextureLayout standard_layout(const DeviceProfile& device, const Shape& shape, DType dtype);

}  // namespace tessera::detail
