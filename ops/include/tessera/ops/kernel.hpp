#pragma once

// Ops written in GLSL. docs/kernels.md is the guide, and defines the file format.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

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

/// For an input named `u`, the kernel's text can use:
///
///     u                 its element at the output's position, broadcast
///     u_near(d0, ...)   the element at these offsets from there; trailing zeros can be left out
///     u_at(i0, ...)     the element at this index; axes left out follow the output's position
///     u_sample(y, x)    the same, interpolated along the last two indices that are given
///     u_size(axis)      its size along an axis
struct KernelInput {
  std::string name;
  Edge edge = Edge::Clamp;
  float constant = 0;            ///< For `Edge::Constant`.
  DType dtype = DType::Float32;  ///< What the tensor is converted to: Float32, Int32 or Boolean.
  /// 2 to 4 make each element a vector. That takes up the tensor's last axis, which the kernel does not see.
  int size = 1;
};

/// The least and the greatest value of a uniform.
struct UniformRange {
  float low = 0;
  float high = 1;
};

/// A variable that the kernel reads. Another value compiles nothing.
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

struct KernelDefinition {
  std::string name;
  std::vector<KernelInput> inputs;
  std::vector<KernelUniform> uniforms;
  std::vector<KernelOutput> outputs;  ///< One to eight, all of one shape but for their vectors.
  /// GLSL ES 3.00 with a `void main()`, which runs once for each output element, and any helpers. Besides the
  /// names above it can call `position(axis)` and `output_size(axis)`.
  std::string source;
  /// The most steps that all its loops together take for one element, up to 8,000. Required if it has a loop.
  /// An element that needs more has its loops ended, and is NaN in float outputs. Reading an output, or what
  /// was computed from one, then throws `LimitExceeded`.
  std::int64_t max_steps = 0;
  /// What errors call the source, such as its file's name; by default the kernel's name.
  std::string origin;
};

struct KernelCall {
  /// By name: numbers, or tensors such as those of `Engine::scalar_input` and `vector_input`.
  std::vector<Argument> uniforms;
  /// Of the outputs, without the axis of a vector. By default the broadcast of the inputs that are read by
  /// name or with `_near`, or else the shape of the first input.
  std::optional<Shape> shape;
};

/// A user's kernel. One with no loop, `_near` or `_at` fuses like a built-in elementwise op.
///
/// An immutable shared handle that belongs to no engine, so any thread can make and share one; calling it is
/// an op. Nothing here calls GL or blocks: a mistake in the GLSL throws `ShaderCompile`, with its line, when
/// the result is first needed.
class TESSERA_API CustomKernel {
 public:
  /// Checks the declarations and the text.
  explicit CustomKernel(KernelDefinition definition);
  /// From the text of a kernel file, which holds its own declarations. `origin` names it in errors.
  static CustomKernel parse(std::string_view text, std::string_view origin = "kernel");

  /// Valid while this handle lives.
  [[nodiscard]] const KernelDefinition& definition() const;

  /// The outputs, given a tensor for each input, both in the order of their declaration.
  [[nodiscard]] std::vector<Tensor> operator()(const std::vector<Tensor>& inputs,
                                               const KernelCall& call = {}) const;
  /// The same for a kernel with no input. The call must give the shape.
  [[nodiscard]] std::vector<Tensor> generate(const Engine& engine, const KernelCall& call) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tessera
