#pragma once

// Checks and conversions of ops' arguments. `op` is the name that an error starts with.

#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tessera/engine.hpp>
#include <tessera/ops/operand.hpp>

#include "engine/graph/graph.hpp"
#include "tex_util/require.hpp"

namespace tessera::ops {

using graph::Lowered;
using graph::Lowering;
using graph::Placement;
using graph::Signature;
using graph::Tensors;
using graph::TensorType;
using graph::Types;

// ---- Axes and shapes.

/// A kernel can capture one.
using AxisSet = std::bitset<max_rank>;

/// An axis of `shape`, counted from the start.
int normalize_axis(std::string_view op, int axis, const Shape& shape);
/// The same for an axis of a result of this rank, which is checked against `max_rank`.
int normalize_new_axis(std::string_view op, int axis, int result_rank);
/// Refuses repeated axes.
AxisSet axis_set(std::string_view op, const AxesOrAll& chosen, const Shape& shape);
/// "[1, 0]", for messages.
std::string to_string(const Axes& axes);

/// Refuses a result of more than `max_rank` axes.
void check_rank(std::string_view op, int result_rank);
/// Refuses negative sizes and more than `max_elements`, also along one axis of an empty shape.
void check_shape(std::string_view op, const Shape& shape);
/// Arithmetic on sizes that refuses to overflow.
std::int64_t add_sizes(std::string_view op, std::int64_t a, std::int64_t b);
std::int64_t multiply_sizes(std::string_view op, std::int64_t a, std::int64_t b);

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);
/// Axes `first` up to but not including `last`.
Shape sub_shape(const Shape& shape, int first, int last);
/// `shape` with `sizes` in the place of those axes.
Shape replace_axes(const Shape& shape, int first, int last, const Shape& sizes);
/// `shape` with another size along one axis.
Shape with_size(Shape shape, int axis, std::int64_t size);

// ---- Dtypes.

/// The rule that `Operand` documents.
DType promote(DType a, DType b);
DType promote(std::span<const Operand> operands);
/// What a function of real numbers gives: integers and bools become float32.
DType float_dtype(DType dtype);
/// What a sum or a product gives: bool becomes int32, and uint8 int64.
DType sum_dtype(DType dtype);
/// What a sum of so many elements is computed in: the same, or int32 if that cannot overflow.
DType accumulator_dtype(DType dtype, std::int64_t count);
/// Whether an element of `dtype` can be this integer. A float always can.
bool fits(std::int64_t integer, DType dtype);
/// The stored value of white: 255 for integers, else 1.
inline float full_scale(DType dtype) { return is_integer(dtype) ? 255 : 1; }

void require_real(std::string_view op, const Tensor& x);
/// `role` names the argument, such as "indices".
void require_integer(std::string_view op, std::string_view role, const Tensor& x);

// ---- Tensors.

/// Null tensors, such as a bias that is left out, are skipped.
void require_same_engine(std::string_view op, const std::vector<Tensor>& tensors);
/// `number` as a rank-0 tensor of `dtype`. It reaches shaders as a uniform.
Tensor scalar_tensor(std::string_view op, const Engine& engine, const Number& number, DType dtype);

/// A number, or a real tensor of one element, as float32 of rank 0. `role` names the argument.
Tensor real_scalar(std::string_view op, std::string_view role, const Engine& engine, const Operand& value);

}  // namespace tessera::ops
