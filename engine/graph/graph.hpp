#pragma once

// How ops add to the graph. Nothing here calls GL, except `draw_now`.

#include <vector>

#include <tessera/engine.hpp>

#include "engine/graph/op.hpp"

namespace tessera::graph {

/// The most tensors that one kernel can read, which every device allows.
inline constexpr int max_kernel_inputs = 12;

/// The results of an op on `inputs`, which belong to `engine` or, if that is null, to the first one's. Small
/// work is done at once, on the host, and an empty result runs nothing.
///
/// For a complex result the op is applied twice, to the real parts of its complex inputs and to the imaginary
/// parts.
Tensors add_op(const std::shared_ptr<const Op>& op, Tensors inputs, const Engine* engine = nullptr);

/// The same for an op as op.hpp describes it, with several results,
template <class Attributes>
Tensors make_all(Attributes attributes, Tensors inputs) {
  return add_op(std::make_shared<const OpOf<Attributes>>(std::move(attributes)), std::move(inputs));
}
/// with one,
template <class Attributes>
Tensor make(Attributes attributes, Tensors inputs) {
  return std::move(make_all(std::move(attributes), std::move(inputs)).front());
}
/// or with no input.
template <class Attributes>
Tensor generate(const Engine& engine, Attributes attributes) {
  return add_op(std::make_shared<const OpOf<Attributes>>(std::move(attributes)), {}, &engine).front();
}

/// The result of `kernel` on `inputs`, for a lowering that takes several kernels. The kernel's values are
/// converted to the type of `dtype`.
Tensor apply(glsl::Kernel kernel, Tensors inputs, const Shape& shape, DType dtype);
/// The same for a block kernel with up to four outputs of one shape.
Tensors apply(glsl::Kernel kernel, Tensors inputs, const Shape& shape, const std::vector<DType>& dtypes);

/// A rank-0 tensor on the host. Like any host tensor of up to four elements it reaches shaders as uniforms,
/// so its value is no part of a program.
Tensor scalar(const Engine& engine, const glsl::Value& constant, DType dtype);

/// Makes blocking reads of `results`, and of all that is then computed from them, throw `error` if `failed`,
/// a bool of rank 0, turns out true. The results are real and new, and no op that must see the check has used
/// them yet.
void add_check(const std::vector<Tensor>& results, const Tensor& failed, const Error& error);

/// Pairs two float32 tensors of one shape, and takes them apart. No work is done.
Tensor pair_complex(const Tensor& real, const Tensor& imaginary);
Tensor real_part(const Tensor& complex);
Tensor imaginary_part(const Tensor& complex);

/// `rgba` is float [H, W, 4], where 0..1 spans an 8-bit target.
Drawing drawing(const Tensor& rgba, const detail::DrawStyle& style);
/// Plans what is pending, and runs it with the last pass writing into `target`.
void draw_now(const Drawing& drawing, const Target& target);

}  // namespace tessera::graph
