#pragma once

// An elementwise op is a function of scalars. This broadcasts and promotes its operands.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/graph.hpp"
#include "ops/arguments.hpp"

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
  std::string_view name;
  Domain domain = Domain::Numbers;
  double cost = 1;  ///< These two as in `glsl::Traits`.
  bool keeps_float32 = false;
};

/// Operands that have been checked, with numbers made into tensors.
struct Operands {
  std::vector<Tensor> tensors;
  Shape shape;
  glsl::Type type = glsl::Type::Float;  ///< Of the function's arguments.
  DType result = DType::Float32;
};
Operands resolve(const Elementwise& op, std::span<const Operand> operands);

/// The element of an input that broadcasts to `at`.
inline glsl::Value read_broadcast(glsl::Invocation& in, int input, const glsl::Index& at) {
  return in.read(input, glsl::broadcast_index(at, in.input_shape(input)));
}

template <std::size_t>
using Argument = const glsl::Value&;

/// Takes a pointer, so that there is one kernel type for each count of operands rather than for each op.
template <std::size_t... Input>
Tensor apply_elementwise(const Elementwise& op, std::span<const Operand> operands,
                         std::index_sequence<Input...> /*inputs*/,
                         std::type_identity_t<glsl::Value (*)(Argument<Input>...)> function) {
  const Operands resolved = resolve(op, operands);
  // As wide as `result`, which leaves no padding in the kernel's key. Clang cannot clear it.
  const auto type = static_cast<int>(resolved.type);
  const auto map = [function, type, result = resolved.result](glsl::Invocation& in, const glsl::Index& at) {
    const std::array arguments = {
        glsl::convert(read_broadcast(in, Input, at), static_cast<glsl::Type>(type))...};
    return glsl::narrow(function(arguments[Input]...), result);
  };
  const glsl::Traits traits{.elementwise = true, .cost = op.cost, .keeps_float32 = op.keeps_float32};
  return graph::apply(glsl::map_kernel(std::string(op.name), traits, map), resolved.tensors, resolved.shape,
                      resolved.result);
}

/// `function` captures nothing, and takes a `const glsl::Value&` for each operand.
template <class Function, class... Inputs>
Tensor elementwise(const Elementwise& op, Function function, const Inputs&... operands) {
  return apply_elementwise(op, std::array{Operand(operands)...}, std::index_sequence_for<Inputs...>{},
                           function);
}

/// Whether an operand is a complex tensor.
bool is_complex(const Operand& operand);

}  // namespace tessera::ops
