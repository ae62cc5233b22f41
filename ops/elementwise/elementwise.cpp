#include "ops/elementwise/elementwise.hpp"

#include <algorithm>

#include <tessera/ops/elementwise.hpp>

#include "ops/elementwise/norm_pattern.hpp"
#include "ops/support/placements.hpp"

namespace tessera::ops {

using glsl::Value;

namespace {

DType argument_dtype(const Elementwise& op, std::span<const Operand> operands) {
  const DType promoted = promote(operands);
  require(promoted != DType::Complex64 || op.domain == Domain::Parts,
          "{}: an input is complex64; take its real, imag or abs first", op.name);
  require(!is_float(promoted) || op.domain != Domain::Bits,
          "{}: the inputs must be integers or bools, not {}; cast them", op.name, promoted);
  if (op.domain == Domain::Logic) return DType::Boolean;
  return op.domain == Domain::Reals ? float_dtype(promoted) : promoted;
}

DType number_dtype(Domain domain, DType arguments, const Operand& operand) {
  // A uint8 can be compared with 300. A float16 equals the number that it was rounded from.
  if (domain != Domain::Comparison) return arguments == DType::Float16 ? DType::Float32 : arguments;
  if (!is_integer(arguments) || !operand.is_number()) return arguments;
  return fits(operand.number().integer(), DType::Int32) ? DType::Int32 : DType::Int64;
}

template <std::size_t... Position>
Value call_at(std::uintptr_t address, std::span<const Value> arguments) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it was this pointer.
  return reinterpret_cast<Value (*)(ValueFor<decltype(Position)>...)>(address)(arguments[Position]...);
}

}  // namespace

Value ScalarFunction::operator()(std::span<const Value> arguments) const {
  static constexpr std::array callers{call_at<0>, call_at<0, 1>, call_at<0, 1, 2>, call_at<0, 1, 2, 3>,
                                      call_at<0, 1, 2, 3, 4>};
  return callers.at(arguments.size() - 1)(address_, arguments);
}

TensorType ElementwiseOp::infer(const Tensors& inputs) const {
  return {broadcast_shape_of(name, inputs), dtype};
}

Lowered ElementwiseOp::lower(const Lowering& op) const {
  // As wide as `result`, which leaves no padding in the kernel's key. Clang cannot clear it.
  const auto map = [scalar = function, wide_type = static_cast<int>(type), result = op.dtype()](
                       glsl::Invocation& in, const glsl::Index& at) {
    std::array<Value, 5> arguments;
    for (int input = 0; input < in.input_count(); ++input)
      arguments.at(input) = convert(read_broadcast(in, input, at), static_cast<glsl::Type>(wide_type));
    return narrow(scalar(std::span(arguments).first(in.input_count())), result);
  };
  return glsl::map_kernel(
      name, {.elementwise = true, .cost = traits.cost, .keeps_float32 = traits.keeps_float32}, map);
}

Placement ElementwiseOp::place(const Signature& op, int input) { return in_place(op, input); }

Tensor ElementwiseOp::rewrite(const Tensors& inputs) const {
  if (name == "divide") return quotient_as_norm(inputs[0], inputs[1]);
  return name == "multiply" ? product_as_norm(inputs[0], inputs[1]) : Tensor();
}

Engine common_engine(std::string_view op, std::span<const Operand> operands) {
  Tensors tensors;
  for (const Operand& operand : operands) {
    if (!operand.is_number()) tensors.push_back(operand.tensor());
  }
  require(!tensors.empty(), "{}: every operand is a number; one must be a tensor", op);
  require_same_engine(op, tensors);
  return tensors.front().engine();
}

Shape broadcast_shape_of(std::string_view op, const Tensors& tensors) {
  Shape shape = tensors.front().shape();
  for (const Tensor& tensor : std::span(tensors).subspan(1))
    shape = broadcast_shapes(op, shape, tensor.shape());
  return shape;
}

Tensor to_tensor(std::string_view op, const Engine& engine, const Operand& operand, DType number_dtype) {
  if (operand.is_number()) return scalar_tensor(op, engine, operand.number(), number_dtype);
  return number_dtype == DType::Complex64 ? cast(operand.tensor(), number_dtype) : operand.tensor();
}

Operand real_of(const Operand& z) { return is_complex(z) ? real(z.tensor()) : z; }
Operand imag_of(const Operand& z) { return is_complex(z) ? imag(z.tensor()) : Operand(0); }

bool is_complex(const Operand& operand) {
  return !operand.is_number() && operand.tensor().dtype() == DType::Complex64;
}

Operands resolve(const Elementwise& op, std::span<const Operand> operands) {
  const Engine engine = common_engine(op.name, operands);
  const DType dtype = argument_dtype(op, operands);
  Operands resolved{.result = op.domain == Domain::Comparison ? DType::Boolean : dtype};
  if (op.domain == Domain::Logic) {
    resolved.type = glsl::Type::Bool;
  } else if (float_dtype(dtype) != dtype) {
    resolved.type = glsl::Type::Int;
  }
  for (const Operand& operand : operands) {
    resolved.tensors.push_back(to_tensor(op.name, engine, operand, number_dtype(op.domain, dtype, operand)));
    if (resolved.type == glsl::Type::Int && resolved.tensors.back().dtype() == DType::Int64)
      resolved.type = glsl::Type::Long;
  }
  return resolved;
}

Tensor apply_elementwise(const Elementwise& op, ScalarFunction function, std::span<const Operand> operands) {
  Operands resolved = resolve(op, operands);
  return graph::make(ElementwiseOp{op, function, resolved.type, resolved.result},
                     std::move(resolved.tensors));
}

}  // namespace tessera::ops
