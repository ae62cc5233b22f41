#include "engine/layouts.hpp"

#include "tex_util/require.hpp"

namespace tessera::detail {

Packing result_packing(const Core& core, const Node& node) {
  const Shape& shape = node.shape;
  if (node.dtype == DType::UInt8 && shape.rank() >= 3 && (shape[-1] == 3 || shape[-1] == 4)) {
    return Packing::quad(shape.rank() - 1);
  }
  return core.options().layout == Layout::Packed && !node.needs_two_words() ? Packing::square()
                                                                            : Packing::single();
}

Encoding encoding_for(const Core& core, const Node& node, bool keeps_float32) {
  const DType dtype = node.dtype;
  if (dtype == DType::UInt8 || dtype == DType::Boolean) return Encoding::Byte;
  if (!is_float(dtype)) return node.needs_two_words() ? Encoding::Int64 : Encoding::Int32;
  const Limits& limits = core.device().limits;
  const bool wants_half =
      dtype == DType::Float16 || (core.options().precision == Precision::Float16 && !keeps_float32);
  return limits.float16_targets && (wants_half || !limits.float32_targets) ? Encoding::Float16
                                                                           : Encoding::Float32;
}

std::optional<TextureLayout> try_layout(const Core& core, const Shape& shape, Packing packing,
                                        Encoding encoding, const Shape& planes) {
  if (encoding == Encoding::Int64) packing = Packing::single();
  const bool one_value =
      packing == Packing::single() && encoding != Encoding::Word && encoding != Encoding::Int64;
  TextureLayout layout =
      unplaced_layout(shape, packing, encoding, one_value ? core.options().unpacked_channels : 4);
  layout.planes = planes;
  const auto size =
      texture_size_for(layout, {core.device().limits.texture_size, core.device().limits.array_layers});
  if (!size) return std::nullopt;
  layout.size = *size;
  return layout;
}

TextureLayout layout_for(const Core& core, const Shape& shape, Packing packing, Encoding encoding) {
  if (const auto layout = try_layout(core, shape, packing, encoding, Shape::filled(shape.rank(), 1)))
    return *layout;
  fail(ErrorCode::LimitExceeded, "a tensor of shape {0} does not fit {1} layers of {2}x{2} texels", shape,
       core.device().limits.array_layers, core.device().limits.texture_size);
}

TextureLayout lent_layout(const Core& core, const Node& node) {
  return layout_for(core, node.shape, result_packing(core, node), encoding_for(core, node));
}

TextureLayout standard_layout(const Core& core, const Node& node) {
  return node.dtype == DType::Int64 ? layout_for(core, node.shape, Packing::single(), Encoding::Int64)
                                    : lent_layout(core, node);
}

}  // namespace tessera::detail
