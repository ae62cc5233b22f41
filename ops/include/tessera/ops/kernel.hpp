#pragma once

/// @file
/// Your own ops, written in GLSL. docs/kernels.md is the guide, and defines the file format.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tessera/ops/resample.hpp>
#include <tessera/plan.hpp>
#include <tessera/tensor.hpp>

namespace tessera {

/// A tensor that the kernel reads. For an input named `u`, the kernel's text can use:
///
///     u                 the element at the output's position, broadcast
///     u_near(d0, ...)   the element at these offsets from there; trailing zeros can be left out
///     u_at(i0, ...)     the element at this index; axes left out follow the output's position
///     u_sample(y, x)    as u_at, but interpolated along the last two indices that are given
///     u_size(axis)      the size along an axis
struct KernelInput {
  std::string name;
  Edge edge = Edge::Clamp;
  float constant = 0;            ///< For `Edge::Constant`.
  DType dtype = DType::Float32;  ///< What the tensor is converted to: Float32, Int32 or Boolean.
  /// A size of 2 to 4 makes each element a vector. The tensor's last axis then holds the vector, and the
  /// kernel sees only the other axes.
  int size = 1;
};

/// The least and the greatest value of a uniform.
struct UniformRange {
  float low = 0;
  float high = 1;
};

/// A variable that the kernel reads. Changing its value compiles nothing.
struct KernelUniform {
  std::string name;
  std::vector<float> value;           ///< The default. Without one, each call must give a value.
  int size = 1;                       ///< 2 to 4 make it a vector.
  DType dtype = DType::Float32;       ///< Float32, Int32 or Boolean.
  std::optional<UniformRange> range;  ///< Numbers outside it are refused, and a tensor's values are clamped.
};

/// A variable that the kernel assigns to. It starts at 0.
struct KernelOutput {
  std::string name;
  DType dtype = DType::Float32;  ///< Float32, Int32 or Boolean.
  int size = 1;                  ///< 2 to 4 make it a vector, which adds a last axis to its tensor.
};

/// A kernel's declarations and its GLSL.
struct KernelDefinition {
  std::string name;
  std::vector<KernelInput> inputs;
  std::vector<KernelUniform> uniforms;
  /// One to eight. All have the same shape, apart from the axis of a vector.
  std::vector<KernelOutput> outputs;
  /// GLSL ES 3.00, with any helpers and a `void main()` that runs once for each output element. It can use
  /// the inputs, uniforms and outputs by name, and call `position(axis)` and `output_size(axis)`.
  std::string source;
  /// The most steps that all loops together take for one element, up to 8,000. A kernel with a loop must set
  /// it.
  ///
  /// If an element needs more, its loops are ended, and it is NaN in float outputs. Reading an output, or
  /// anything computed from one, then throws `LimitExceeded`.
  std::int64_t max_steps = 0;
  /// What errors call the source, such as its file's name; by default the kernel's name.
  std::string origin;
};

/// What one call of a kernel takes besides its inputs.
struct KernelCall {
  /// By name: numbers, or tensors such as those of `Engine::scalar_input` and `vector_input`.
  std::vector<Argument> uniforms;
  /// The shape of the outputs, without the axis of a vector. By default it is the broadcast of the inputs
  /// that are read by name or with `_near`. If there are none, it is the shape of the first input.
  std::optional<Shape> shape;
};

/// A kernel of your own. Calling it is an op. With no loop, `_near`, `_at` or `_sample`, it fuses like a
/// built-in elementwise op.
///
/// It is an immutable shared handle that belongs to no engine, so any thread can make and share one. Nothing
/// here calls GL or blocks. So a mistake in the GLSL shows only when the result is first needed, as a
/// `ShaderCompile` error with its line.
class TESSERA_API CustomKernel {
 public:
  /// Checks the declarations and the text.
  explicit CustomKernel(KernelDefinition definition);
  /// From the text of a kernel file, which holds its own declarations. `origin` names it in errors.
  static CustomKernel parse(std::string_view text, std::string_view origin = "kernel");

  /// Valid while this handle lives.
  [[nodiscard]] const KernelDefinition& definition() const;

  /// Applies the kernel. Inputs and outputs are in the order of their declaration.
  [[nodiscard]] std::vector<Tensor> operator()(const std::vector<Tensor>& inputs,
                                               const KernelCall& call = {}) const;
  /// Applies a kernel that has no input. `call` must give the shape.
  [[nodiscard]] std::vector<Tensor> generate(const Engine& engine, const KernelCall& call) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tessera
