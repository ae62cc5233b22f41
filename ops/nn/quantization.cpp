#include <bit>

#include <tessera/ops/quantization.hpp>

#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"
#include "ops/support/scalar_math.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// How the elements of input 0 find their scale, which is input 1, and their zero point, if there is an
/// input 2.
struct Grouping {
  std::int64_t axis = 0;
  std::int64_t block = 0;

  [[nodiscard]] Value parameter(Invocation& in, int input, Index at) const {
    if (input == in.input_count()) return 0;
    const Shape& shape = in.input_shape(input);
    if (shape.elements() == 1) return in.read(input, Index(shape.rank()));
    if (block > 0) return in.read(input, with_coord(at, static_cast<int>(axis), at[axis] / block));
    return in.read(input, shape.rank() == 1 ? Index{at[axis]} : broadcast_index(at, shape));
  }

  [[nodiscard]] Placement place(const Signature& op, int input) const {
    if (input == 0) return in_place(op, 0);
    Placement placement{std::vector<Placement::Axis>(op.shape().rank())};
    if (op[input].rank() > 1) return unstable::guessed(op[input].shape(), op.shape());
    if (op[input].shape().elements() > 1) placement.axes[axis].from = 0;
    return placement;
  }
};

Grouping checked_grouping(std::string_view op, const Shape& shape, const Quantization& quantization) {
  require(static_cast<bool>(quantization.scale), "{}: the scale is missing", op);
  require(quantization.block >= 0 && quantization.block <= max_elements,
          "{}: a block cannot have {} elements", op, quantization.block);
  if (quantization.zero_point) require_integer(op, "zero point", quantization.zero_point);
  Grouping grouping{.block = quantization.block};
  for (const Tensor& parameter : {quantization.scale, quantization.zero_point}) {
    if (!parameter || parameter.shape().elements() == 1) continue;
    const bool is_by_axis = parameter.rank() == 1 || grouping.block > 0;
    const int axis = is_by_axis ? normalize_axis(op, quantization.axis, shape) : 0;
    if (is_by_axis) grouping.axis = axis;
    const bool suits = grouping.block > 0 ? parameter.shape() ==
                                                with_size(shape, axis, ceil_div(shape[axis], grouping.block))
                       : is_by_axis ? parameter.shape()[0] == shape[axis]
                                    : broadcasts_to(parameter.shape(), shape);
    require(suits, "{}: a scale or zero point of shape {} does not suit {} with axis {} and block {}", op,
            parameter.shape(), shape, quantization.axis, grouping.block);
  }
  return grouping;
}

Tensors with_parameters(const Tensor& x, const Quantization& quantization) {
  Tensors inputs{x, quantization.scale};
  if (quantization.zero_point) inputs.push_back(quantization.zero_point);
  return inputs;
}

struct Dequantize : Grouping {
  static constexpr std::string_view name = "dequantize";

  static TensorType infer(const Tensors& inputs) {
    require_integer(name, "values", inputs[0]);
    return {inputs[0].shape(), DType::Float32};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [grouping = Grouping(*this)](Invocation& in, const Index& at) {
      const Value q = in.input_count() > 2 ? in.read(0, at) - grouping.parameter(in, 2, at) : in.read(0, at);
      return convert(q, glsl::Type::Float) * grouping.parameter(in, 1, at);
    };
    // An int32 weight is no smaller than its floats.
    const bool decodes = op[0].dtype() == DType::UInt8 || op[0].residence() == Residence::Pending;
    return glsl::map_kernel(name, {.elementwise = true, .cost = 2, .decodes = decodes}, map);
  }
};

struct Quantize : Grouping {
  static constexpr std::string_view name = "quantize";
  int low;
  int high;

  static TensorType infer(const Tensors& inputs) {
    require_real(name, inputs[0]);
    return {inputs[0].shape(), DType::Int32};
  }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const auto map = [*this](Invocation& in, const Index& at) {
      const Value steps = math::round(math::divide(in.read(0, at), parameter(in, 1, at)));
      return clamp(convert(steps + parameter(in, 2, at), glsl::Type::Int), low, high);
    };
    return glsl::map_kernel(name, {.elementwise = true, .cost = 6}, map);
  }
};

struct UnpackBits {
  static constexpr std::string_view name = "unpack_bits";
  int bits;
  int axis;
  std::int64_t sign_bit;  ///< Its value, or 0.
  std::int64_t size;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    return {with_size(inputs[0].shape(), axis, size), DType::Int32};
  }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const auto map = [*this](Invocation& in, const Index& at) {
      const int in_byte = 8 / bits;
      Value field = in.read(0, with_coord(at, axis, at[axis] / in_byte));
      if (bits < 8)
        field =
            math::bitwise_and(math::right_shift(field, to_value(at[axis] % in_byte * bits)), (1 << bits) - 1);
      return sign_bit == 0 ? field : math::bitwise_xor(field, sign_bit) - sign_bit;
    };
    return glsl::map_kernel(name, {.elementwise = bits == 8, .cost = 2, .decodes = true}, map);
  }
};

Quantization quantization_in(Rest a) {
  return {a.tensor("scale"), a.tensor("zero_point"), a.integer("axis", 1), a.integer("block")};
}

}  // namespace

Tensor dequantize(const Tensor& q, const Quantization& quantization) {
  return graph::make(Dequantize{checked_grouping(Dequantize::name, q.shape(), quantization)},
                     with_parameters(q, quantization));
}

Tensor quantize(const Tensor& x, const Quantization& quantization, int low, int high) {
  require(low <= high, "quantize: the range {} to {} is empty", low, high);
  return graph::make(Quantize{checked_grouping(Quantize::name, x.shape(), quantization), low, high},
                     with_parameters(x, quantization));
}

Tensor unpack_bits(const Tensor& bytes, const UnpackOptions& options) {
  const int bits = options.bits;
  require(bytes.dtype() == DType::UInt8, "unpack_bits: the input must be uint8, not {}", bytes.dtype());
  require(bits > 0 && 8 % bits == 0, "unpack_bits: a field has 1, 2, 4 or 8 bits, not {}", bits);
  const int axis = normalize_axis(UnpackBits::name, options.axis, bytes.shape());
  const std::int64_t room = bytes.shape()[axis] * (8 / bits);
  const std::int64_t size = options.size.value_or(room);
  require(size >= 0 && size <= room, "unpack_bits: axis {} of {} holds {} fields, not {}", axis,
          bytes.shape(), room, size);
  return graph::make(UnpackBits{bits, axis, options.is_signed ? 1 << (bits - 1) : 0, size}, {bytes});
}

OpEntries ops::quantization_entries() {
  using enum Parameter::Kind;
  const std::vector parameters{required(File, "scale"), optional(File, "zero_point"), named(Integer, "axis"),
                               named(Integer, "block")};
  std::vector with_range = parameters;
  with_range.insert(with_range.end(), {named(Integer, "low"), named(Integer, "high")});
  return {
      {"dequantize", "(x - zero_point) * scale", parameters,
       [](First x, Rest a) -> OpResults { return dequantize(x, quantization_in(a)); }},
      {"quantize", "round(x / scale) + zero_point, from low to high, by default 0 to 255", with_range,
       [](First x, Rest a) -> OpResults {
         return quantize(x, quantization_in(a), a.integer("low"), a.integer("high", 255));
       }},
      {"unpack_bits",
       "The fields of 1, 2, 4 or 8 bits in each byte, along an axis",
       {required(Integer, "bits"), named(Integer, "axis"), flag("signed")},
       [](First x, Rest a) -> OpResults {
         return unpack_bits(x, {a.integer("bits"), a.integer("axis", -1), a.has("signed")});
       }},
  };
}

}  // namespace tessera
