#pragma once

// An elementwise op is a function of scalars. This broadcasts and promotes its operands.

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ops/support/arguments.hpp"

namespace tessera::ops {

/// What the function is given, and what becomes of its result.
enum class Domain : std::uint8_t {
  Numbers,     ///< The promoted dtype.
  Reals,       ///< The same, but float32 for integers and bools.
  Bits,        ///< The same, but floats are refused.
  Parts,       ///< The same, and complex numbers go through part by part.
  Comparison,  ///< The promoted dtype, giving bool.
  Logic,       ///< Bools, giving bool.
};

struct Elementwise {
  std::string_view name;  ///< A literal.
  Domain domain = Domain::Numbers;
  double cost = 1;  ///< These two as in `glsl::Traits`.
  bool keeps_float32 = false;
};

/// A function of one to five values. A kernel can capture it, as it could not a pointer.
class ScalarFunction {
 public:
  ScalarFunction() = default;
  template <class... Arguments>
  explicit ScalarFunction(glsl::Value (*function)(Arguments...))
      : address_(reinterpret_cast<std::uintptr_t>(function)) {}
  /// As many as it takes.
  glsl::Value operator()(std::span<const glsl::Value> arguments) const;

 private:
  std::uintptr_t address_ = 0;
};

struct ElementwiseOp {
  Elementwise traits;
  ScalarFunction function;
  glsl::Type type = glsl::Type::Float;  ///< Of the function's arguments.
  DType dtype = DType::Float32;
  std::string_view name = traits.name;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const;
  [[nodiscard]] Lowered lower(const Lowering& op) const;
  [[nodiscard]] static Placement place(const Signature& op, int input);
  [[nodiscard]] Tensor rewrite(const Tensors& inputs) const;
};

/// Operands that have been checked, with numbers made into tensors.
struct Operands {
  Tensors tensors;
  glsl::Type type = glsl::Type::Float;  ///< Of the function's arguments.
  DType result = DType::Float32;
};
Operands resolve(const Elementwise& op, std::span<const Operand> operands);
/// Checks that one at least is a tensor and that all of those share an engine, and returns that.
Engine common_engine(std::string_view op, std::span<const Operand> operands);
/// A number becomes a scalar of `number_dtype`. A tensor stays, unless that is complex64.
Tensor to_tensor(std::string_view op, const Engine& engine, const Operand& operand, DType number_dtype);
Shape broadcast_shape_of(std::string_view op, const Tensors& tensors);

/// The element of an input that broadcasts to `at`.
inline glsl::Value read_broadcast(glsl::Invocation& in, int input, const glsl::Index& at) {
  return in.read(input, glsl::broadcast_index(at, in.input_shape(input)));
}

Tensor apply_elementwise(const Elementwise& op, ScalarFunction function, std::span<const Operand> operands);

template <class>
using ValueFor = const glsl::Value&;

/// `function` captures nothing, and takes a `const glsl::Value&` for each operand.
template <class Function, class... Inputs>
Tensor elementwise(const Elementwise& op, Function function, const Inputs&... operands) {
  glsl::Value (*const pointer)(ValueFor<Inputs>...) = function;
  return apply_elementwise(op, ScalarFunction(pointer), std::array{Operand(operands)...});
}

/// Whether an operand is a complex tensor.
bool is_complex(const Operand& operand);
/// The parts of any operand.
Operand real_of(const Operand& z);
Operand imag_of(const Operand& z);

}  // namespace tessera::ops
