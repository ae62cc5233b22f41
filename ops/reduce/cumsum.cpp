// Running sums and products. A long axis is cut into chunks. Each element folds within its own, on top of the
// running total of whole chunks.

#include <algorithm>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/reduce/fold.hpp"
#include "ops/support/element_loop.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

constexpr std::int64_t chunk = 16;
/// Up to here, a longer loop is cheaper than two more passes.
constexpr std::int64_t longest_single_chunk = 64;

std::string_view name_of(Fold fold) { return fold == Fold::Sum ? "cumsum" : "cumprod"; }

/// Folds in the two elements from `first` on, where they exist and `counts(position)`. Two make whole texels.
template <class Counts>
Value fold_pair(Invocation& in, Fold fold, const Index& at, int axis, const Coord& first, Value total,
                const Counts& counts) {
  for (const Coord& position : {first, first + 1}) {
    const Value term = in.read(0, with_coord(at, axis, position));
    total = fold_values(
        fold, total,
        select(position < in.input_shape(0)[axis] && counts(position), term, fold == Fold::Sum ? 0 : 1));
  }
  return total;
}

Tensor chunk_totals(const Tensor& x, Fold fold, int axis, DType dtype) {
  const auto function = [fold, axis, dtype](Invocation& in, const Block& block) {
    return fold_each(
        in, block, {0, chunk, 2}, [&](const Index&) { return identity_of(fold, dtype); },
        [&](const Index& at, const Coord& offset, const Value& total) {
          return fold_pair(in, fold, at, axis, at[axis] * chunk + offset, total,
                           [](const Coord&) { return true; });
        });
  };
  return graph::apply(glsl::block_kernel(name_of(fold), {.reads = chunk, .keeps_float32 = true}, function),
                      {x}, with_size(x.shape(), axis, ceil_div(x.shape()[axis], chunk)), dtype);
}

Tensor running_totals(const Tensor& x, Fold fold, int axis, const CumsumOptions& options, DType dtype,
                      bool is_partial) {
  const std::int64_t length = x.shape()[axis];
  const bool is_chunked = length > longest_single_chunk;
  std::vector inputs = {x};
  if (is_chunked) {
    const Tensor totals = chunk_totals(x, fold, axis, is_float(dtype) ? DType::Float32 : dtype);
    inputs.push_back(running_totals(totals, fold, axis, {.exclusive = true, .reverse = options.reverse},
                                    totals.dtype(), true));
  }
  const std::int64_t span = is_chunked ? chunk : length;
  const auto function = [fold, axis, options, dtype, is_chunked, span](Invocation& in, const Block& block) {
    const auto initial = [&](const Index& at) {
      return is_chunked ? in.read(1, with_coord(at, axis, at[axis] / chunk)) : identity_of(fold, dtype);
    };
    const int own = options.exclusive ? 0 : 1;
    glsl::Values sums = fold_each(
        in, block, {0, span, 2}, initial, [&](const Index& at, const Coord& offset, const Value& total) {
          const Coord start = is_chunked ? at[axis] / chunk * chunk : Coord(0);
          return fold_pair(in, fold, at, axis, start + offset, total, [&](const Coord& position) {
            return options.reverse ? at[axis] < position + own : position < at[axis] + own;
          });
        });
    for (Value& sum : sums) sum = narrow(sum, dtype);
    return sums;
  };
  const auto reads = static_cast<double>(span);
  return graph::apply(
      glsl::block_kernel(name_of(fold), {.reads = reads, .keeps_float32 = is_partial}, function), inputs,
      x.shape(), dtype);
}

struct RunningTotal {
  Fold fold;
  int axis;
  CumsumOptions options;
  std::string_view name = name_of(fold);

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    require_real(name, inputs[0]);
    return {inputs[0].shape(), sum_dtype(inputs[0].dtype())};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const DType accumulator =
        fold == Fold::Sum ? accumulator_dtype(op[0].dtype(), op.shape()[axis]) : op.dtype();
    return cast(running_totals(op[0], fold, axis, options, accumulator, false), op.dtype());
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const {
    return across(op, input, AxisSet().set(axis));
  }
};

template <auto Function>
unstable::OpEntry running_entry(std::string_view name, std::string_view summary) {
  return {name,
          summary,
          {required(Parameter::Kind::Integer, "axis"), flag("exclusive"), flag("reverse")},
          [](First x, Rest a) -> OpResults {
            return Function(x, a.integer("axis"), {a.has("exclusive"), a.has("reverse")});
          }};
}

}  // namespace

Tensor cumsum(const Tensor& x, int axis, const CumsumOptions& options) {
  if (x.dtype() == DType::Complex64)
    return complex(cumsum(real(x), axis, options), cumsum(imag(x), axis, options));
  return graph::make(RunningTotal{Fold::Sum, normalize_axis("cumsum", axis, x.shape()), options}, {x});
}

Tensor cumprod(const Tensor& x, int axis, const CumsumOptions& options) {
  return graph::make(RunningTotal{Fold::Product, normalize_axis("cumprod", axis, x.shape()), options}, {x});
}

OpEntries ops::cumsum_entries() {
  return {running_entry<cumsum>("cumsum", "Running sums along an axis"),
          running_entry<cumprod>("cumprod", "Running products along an axis")};
}

}  // namespace tessera
