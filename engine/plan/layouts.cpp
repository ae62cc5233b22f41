#include "engine/plan/layouts.hpp"

#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

Encoding chosen_encoding(const DeviceProfile& device, const Vertex& tensor, bool keeps_float32) {
  const DType dtype = tensor.dtype;
  if (dtype == DType::UInt8 || dtype == DType::Boolean) return Encoding::Byte;
  if (!is_float(dtype)) return tensor.needs_two_words() ? Encoding::Int64 : Encoding::Int32;
  const Limits& limits = device.limits;
  const bool wants_half =
      dtype == DType::Float16 ||
      (tensor.precision.value_or(device.choices.precision) == Precision::Float16 && !keeps_float32);
  return limits.float16_targets && (wants_half || !limits.float32_targets) ? Encoding::Float16
                                                                           : Encoding::Float32;
}

}  // namespace

TextureSpec TextureSpec::of(const TextureLayout& layout) {
  Encoding encoding = layout.encoding;
  if (encoding == Encoding::Word) encoding = Encoding::Byte;
  if (encoding == Encoding::Int64) encoding = Encoding::Int32;
  return {encoding, layout.channels, layout.size};
}

std::uint64_t TextureSpec::bytes() const {
  return TextureLayout{.encoding = encoding, .channels = channels, .size = size}.bytes();
}

Packing result_packing(const DeviceProfile& device, const Vertex& tensor) {
  const Shape& shape = tensor.shape;
  if (tensor.dtype == DType::UInt8 && shape.rank() >= 3 && (shape[-1] == 3 || shape[-1] == 4)) {
    return Packing::quad(shape.rank() - 1);
  }
  return device.choices.layout == Layout::Packed && !tensor.needs_two_words() ? Packing::square()
                                                                              : Packing::single();
}

Encoding encoding_for(const DeviceProfile& device, const Vertex& tensor, bool keeps_float32) {
  // A single number costs no more in float32, and may be an epsilon.
  return chosen_encoding(device, tensor, keeps_float32 || tensor.shape.elements() == 1);
}

std::optional<TextureLayout> try_layout(const DeviceProfile& device, const Shape& shape, Packing packing,
                                        Encoding encoding, const Shape& planes) {
  if (encoding == Encoding::Int64) packing = Packing::single();
  const bool one_value =
      packing == Packing::single() && encoding != Encoding::Word && encoding != Encoding::Int64;
  TextureLayout layout =
      unplaced_layout(shape, packing, encoding, one_value ? device.choices.unpacked_channels : 4);
  layout.planes = planes;
  const auto size = texture_size_for(layout, {device.limits.texture_size, device.limits.array_layers});
  if (!size) return std::nullopt;
  layout.size = *size;
  return layout;
}

TextureLayout layout_for(const DeviceProfile& device, const Shape& shape, Packing packing,
                         Encoding encoding) {
  if (const auto layout = try_layout(device, shape, packing, encoding, Shape::filled(shape.rank(), 1)))
    return *layout;
  fail(ErrorCode::LimitExceeded, "a tensor of shape {0} does not fit {1} layers of {2}x{2} texels", shape,
       device.limits.array_layers, device.limits.texture_size);
}

TextureLayout lent_layout(const DeviceProfile& device, const Vertex& tensor) {
  return layout_for(
      device, tensor.shape, result_packing(device, tensor),
      chosen_encoding(device, {.dtype = tensor.dtype, .fits_one_word = tensor.fits_one_word}, false));
}

TextureLayout standard_layout(const DeviceProfile& device, const Shape& shape, DType dtype) {
  const Vertex tensor{.shape = shape, .dtype = dtype};
  return layout_for(device, shape, result_packing(device, tensor), encoding_for(device, tensor));
}

}  // namespace tessera::detail
