#pragma once

// How ops add to the graph. Nothing here calls GL, except `draw_now`.

#include <vector>

#include <tessera/engine.hpp>

#include "glsl/kernel.hpp"

namespace tessera::graph {

/// The most tensors that one kernel can read, which every device allows.
inline constexpr int max_kernel_inputs = 12;

/// The result of `kernel` on `inputs`, of which there is at least one. The kernel's values are converted to
/// the type of `dtype`. Small work is done at once, on the host, and an empty result runs nothing.
///
/// For a complex result the kernel runs twice, on the real parts of its complex inputs and on the imaginary
/// parts.
Tensor apply(glsl::Kernel kernel, const std::vector<Tensor>& inputs, const Shape& shape, DType dtype);

/// The same for a block kernel with up to four outputs of one shape.
std::vector<Tensor> apply(glsl::Kernel kernel, const std::vector<Tensor>& inputs, const Shape& shape,
                          const std::vector<DType>& dtypes);

/// The same for a kernel with no input.
Tensor generate(const Engine& engine, glsl::Kernel kernel, const Shape& shape, DType dtype);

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

/// What schedules are chosen for, for ops that also choose how to split their work.
glsl::Device device_of(const Tensor& tensor);
/// Whether passes on this tensor's engine can be compute shaders.
bool can_compute(const Tensor& tensor);

/// `rgba` is float [H, W, 4], where 0..1 spans an 8-bit target.
Drawing drawing(const Tensor& rgba, PixelFormat format, Filter filter);
/// Plans what is pending, and runs it with the last pass writing into `target`.
void draw_now(const Drawing& drawing, const Target& target);

}  // namespace tessera::graph
