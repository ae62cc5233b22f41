// A long axis is cut into chunks. Each element sums within its own, on top of the running sum of whole
// chunks.

#include <algorithm>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/reduce.hpp>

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

/// Adds the two elements from `first` on, where they exist and `counts(position)`. Two make whole texels.
template <class Counts>
Value add_pair(Invocation& in, const Index& at, int axis, const Coord& first, Value total,
               const Counts& counts) {
  for (const Coord& position : {first, first + 1}) {
    const Value term = in.read(0, with_coord(at, axis, position));
    total = total + select(position < in.input_shape(0)[axis] && counts(position), term, 0);
  }
  return total;
}

Tensor chunk_totals(const Tensor& x, int axis, DType dtype) {
  const auto function = [axis, type = glsl::type_of(dtype)](Invocation& in, const Block& block) {
    return fold_each(
        in, block, {0, chunk, 2}, [&](const Index&) { return glsl::convert(0, type); },
        [&](const Index& at, const Coord& offset, const Value& total) {
          return add_pair(in, at, axis, at[axis] * chunk + offset, total, [](const Coord&) { return true; });
        });
  };
  return graph::apply(glsl::block_kernel("cumsum", {.reads = chunk, .keeps_float32 = true}, function), {x},
                      with_size(x.shape(), axis, ceil_div(x.shape()[axis], chunk)), dtype);
}

Tensor running_sums(const Tensor& x, int axis, const CumsumOptions& options, DType dtype, bool is_partial) {
  const std::int64_t length = x.shape()[axis];
  const bool is_chunked = length > longest_single_chunk;
  std::vector inputs = {x};
  if (is_chunked) {
    const Tensor totals = chunk_totals(x, axis, is_float(dtype) ? DType::Float32 : dtype);
    inputs.push_back(
        running_sums(totals, axis, {.exclusive = true, .reverse = options.reverse}, totals.dtype(), true));
  }
  const std::int64_t span = is_chunked ? chunk : length;
  const auto function = [axis, options, dtype, is_chunked, span](Invocation& in, const Block& block) {
    const auto initial = [&](const Index& at) {
      return is_chunked ? in.read(1, with_coord(at, axis, at[axis] / chunk))
                        : glsl::convert(0, glsl::type_of(dtype));
    };
    const int own = options.exclusive ? 0 : 1;
    glsl::Values sums = fold_each(
        in, block, {0, span, 2}, initial, [&](const Index& at, const Coord& offset, const Value& total) {
          const Coord start = is_chunked ? at[axis] / chunk * chunk : Coord(0);
          return add_pair(in, at, axis, start + offset, total, [&](const Coord& position) {
            return options.reverse ? at[axis] < position + own : position < at[axis] + own;
          });
        });
    for (Value& sum : sums) sum = narrow(sum, dtype);
    return sums;
  };
  const auto reads = static_cast<double>(span);
  return graph::apply(glsl::block_kernel("cumsum", {.reads = reads, .keeps_float32 = is_partial}, function),
                      inputs, x.shape(), dtype);
}

struct Cumsum {
  static constexpr std::string_view name = "cumsum";
  int axis;
  CumsumOptions options;

  static TensorType infer(const Tensors& inputs) {
    require_real(name, inputs[0]);
    return {inputs[0].shape(), sum_dtype(inputs[0].dtype())};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const DType accumulator = accumulator_dtype(op[0].dtype(), op.shape()[axis]);
    return cast(running_sums(op[0], axis, options, accumulator, false), op.dtype());
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const {
    return across(op, input, AxisSet().set(axis));
  }
};

}  // namespace

Tensor cumsum(const Tensor& x, int axis, const CumsumOptions& options) {
  return graph::make(Cumsum{normalize_axis("cumsum", axis, x.shape()), options}, {x});
}

OpEntries ops::cumsum_entries() {
  using enum Parameter::Kind;
  return {
      {"cumsum",
       "Running sums along an axis",
       {required(Integer, "axis"), flag("exclusive"), flag("reverse")},
       [](First x, Rest a) -> OpResults {
         return cumsum(x, a.integer("axis"), {a.has("exclusive"), a.has("reverse")});
       }},
  };
}

}  // namespace tessera
