// Gaussian elimination with row pivoting. The matrix keeps its shape and the column is a uniform, so all
// steps share their programs. Rows and columns that are done with hold nothing of use.

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/support/arguments.hpp"
#include "ops/support/element_loop.hpp"
#include "ops/support/entries.hpp"

namespace tessera {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// Each row takes two passes.
constexpr std::int64_t max_det_rows = 1024;

/// In both kernels, input 0 is the matrices and input 1 the current column.
Value matrix_element(Invocation& in, Index matrix, const Coord& row, const Coord& column) {
  matrix.insert(matrix.end(), {row, column});
  return convert(in.read(0, matrix), glsl::Type::Float);
}

Coord matrix_position(Invocation& in, const Value& position) {
  return to_coord(position, {0, in.input_shape(0)[-1] - 1});
}

/// The row with the largest element in this column, or with NaN, and `product` times that signed pivot.
Tensors find_pivots(const Tensor& matrices, const Tensor& column, const Tensor& product, const Shape& batch) {
  const auto function = [](Invocation& in, const Block& block) {
    const Coord current = matrix_position(in, in.read(1, {}));
    const std::size_t count = block.elements.size();
    glsl::Values best(count, to_value(current));
    best.resize(2 * count, 0.0F);
    in.loop({current, in.input_shape(0)[-1]}, best, [&](const Coord& row) {
      for (std::size_t i = 0; i < count; ++i) {
        const Value candidate = matrix_element(in, block.elements[i], row, current);
        Value& pivot = best[count + i];
        const Value wins = !is_nan(pivot) && (is_nan(candidate) || abs(candidate) > abs(pivot));
        best[i] = select(wins, to_value(row), best[i]);
        pivot = select(wins, candidate, pivot);
      }
    });
    for (std::size_t i = 0; i < count; ++i) {
      Value& pivot = best[count + i];
      pivot = select(equal(best[i], to_value(current)), pivot, -pivot) *
              in.read(2, broadcast_index(block.elements[i], in.input_shape(2)));
    }
    return best;
  };
  const auto reads = static_cast<double>(matrices.shape()[-1]);
  return graph::apply(glsl::block_kernel("det", {.reads = reads, .keeps_float32 = true}, function),
                      {matrices, column, product}, batch, {DType::Int32, DType::Float32});
}

/// Swaps the pivot's row with the current one, and takes its multiples from the others. As a map it would be
/// inlined into the next steps, and give each a program of its own.
Tensor eliminate(const Tensor& matrices, const Tensor& column, const Tensor& pivot_rows) {
  const auto function = [](Invocation& in, const Block& block) {
    const Coord current = matrix_position(in, in.read(1, {}));
    glsl::Values values;
    for (const Index& at : block.elements) {
      const Index matrix(at.begin(), at.end() - 2);
      const Coord pivot_row = matrix_position(in, in.read(2, matrix));
      const Coord& own_row = at[matrix.size()];
      const Coord row = choose(equal(own_row, pivot_row), current, own_row);
      const Value pivot = matrix_element(in, matrix, pivot_row, current);
      const Value factor =
          select(equal(pivot, 0.0F), 0.0F, math::divide(matrix_element(in, matrix, row, current), pivot));
      values.push_back(matrix_element(in, matrix, row, at.back()) -
                       factor * matrix_element(in, matrix, pivot_row, at.back()));
    }
    return values;
  };
  return graph::apply(glsl::block_kernel("det", {.reads = 5, .keeps_float32 = true, .flops = 3}, function),
                      {matrices, column, pivot_rows}, matrices.shape(), DType::Float32);
}

struct Det {
  static constexpr std::string_view name = "det";

  static TensorType infer(const Tensors& inputs) {
    require_real(name, inputs[0]);
    const Shape& shape = inputs[0].shape();
    require(shape.rank() >= 2 && shape[-1] == shape[-2],
            "det: the last two axes of the input {} must be a square matrix", shape);
    if (shape[-1] > max_det_rows)
      fail(ErrorCode::LimitExceeded, "det: the input {} passes the limit of {} rows", shape, max_det_rows);
    return {sub_shape(shape, 0, shape.rank() - 2), float_dtype(inputs[0].dtype())};
  }
  static Lowered lower(const Lowering& op) {
    Tensor matrices = op[0];
    const std::int64_t rows = matrices.shape()[-1];
    Tensor product = graph::scalar(matrices.engine(), 1.0F, DType::Float32);
    if (rows == 0) product = broadcast_to(product, op.shape());
    for (std::int64_t step = 0; step < rows; ++step) {
      const Tensor column = graph::scalar(matrices.engine(), step, DType::Int32);
      const Tensors pivots = find_pivots(matrices, column, product, op.shape());
      product = pivots[1];
      if (step + 1 < rows) matrices = eliminate(matrices, column, pivots[0]);
    }
    return cast(product, op.dtype());
  }
};

}  // namespace

Tensor det(const Tensor& x) { return graph::make(Det{}, {x}); }

OpEntries ops::det_entries() { return {unary<det>("det", "The determinant of the last two axes")}; }

}  // namespace tessera
