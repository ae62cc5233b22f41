// Running sums and products. A long axis is cut into chunks. Each element folds within its own, on top of the
// running total of whole chunks.

#include <algorithm>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/reduce/fold.hpp"
#include "ops/reduce/scaled_product.hpp"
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
using glsl::Values;
using namespace ops;

namespace {

constexpr std::int64_t chunk = 16;
/// Up to here, a longer loop is cheaper than two more passes.
constexpr std::int64_t longest_single_chunk = 64;

std::string_view name_of(Fold fold) { return fold == Fold::Sum ? "cumsum" : "cumprod"; }

/// The kernels of a scan. A total is one value, or the two of a `ScaledProduct`, in as many tensors.
struct Scan {
  Fold fold;
  int axis;
  DType dtype;
  bool is_partial = false;  ///< It scans the totals of chunks.

  [[nodiscard]] bool is_scaled() const { return fold == Fold::Product && is_float(dtype); }
  [[nodiscard]] int width() const { return is_scaled() ? 2 : 1; }
  /// Of the totals of its chunks.
  [[nodiscard]] Scan above() const { return {fold, axis, is_float(dtype) ? DType::Float32 : dtype, true}; }
  [[nodiscard]] std::vector<DType> dtypes() const {
    return is_partial && is_scaled() ? std::vector{dtype, DType::Int32} : std::vector{dtype};
  }

  /// Folds each element's `span` terms from `start(at)` on, if `counts(at, position)`, into `totals`.
  template <class Start, class Counts>
  void fold_span(Invocation& in, const Block& block, std::int64_t span, Values& totals, const Start& start,
                 const Counts& counts) const {
    const std::size_t count = block.elements.size();
    // Two terms a step make whole texels.
    in.loop({0, span, 2}, totals, [&](const Coord& offset) {
      for (std::size_t i = 0; i < count; ++i) {
        const Index& at = block.elements[i];
        for (const Coord& position : {start(at) + offset, start(at) + offset + 1}) {
          const Value exists = position < in.input_shape(0)[axis] && counts(at, position);
          const Index from = with_coord(at, axis, position);
          const Value term = select(exists, in.read(0, from), fold == Fold::Sum ? 0 : 1);
          if (!is_scaled()) {
            totals[i] = fold_values(fold, totals[i], term);
            continue;
          }
          const Value exponent = is_partial ? select(exists, in.read(1, from), 0) : 0;
          const ScaledProduct product =
              ScaledProduct{totals[i], totals[count + i]} * ScaledProduct{term, exponent};
          totals[i] = product.fraction;
          totals[count + i] = product.exponent;
        }
      }
    });
  }

  [[nodiscard]] Values identities(const Block& block) const {
    Values totals(block.elements.size(), identity_of(fold, dtype));
    totals.resize(width() * block.elements.size(), 0);
    return totals;
  }

  [[nodiscard]] Tensors chunk_totals(const Tensors& x) const {
    const auto function = [*this](Invocation& in, const Block& block) {
      Values totals = identities(block);
      fold_span(
          in, block, chunk, totals, [&](const Index& at) { return at[axis] * chunk; },
          [](const Index&, const Coord&) { return true; });
      return totals;
    };
    const Shape& shape = x[0].shape();
    return graph::apply(glsl::block_kernel(name_of(fold), {.reads = chunk, .keeps_float32 = true}, function),
                        x, with_size(shape, axis, ceil_div(shape[axis], chunk)), above().dtypes());
  }

  [[nodiscard]] Tensors running_totals(Tensors inputs, const CumsumOptions& options) const {
    const Shape shape = inputs[0].shape();
    const bool is_chunked = shape[axis] > longest_single_chunk;
    if (is_chunked) {
      const Tensors before =
          above().running_totals(chunk_totals(inputs), {.exclusive = true, .reverse = options.reverse});
      inputs.insert(inputs.end(), before.begin(), before.end());
    }
    const std::int64_t span = is_chunked ? chunk : shape[axis];
    const auto function = [*this, options, is_chunked, span](Invocation& in, const Block& block) {
      const std::size_t count = block.elements.size();
      Values totals = identities(block);
      for (std::size_t i = 0; is_chunked && i < totals.size(); ++i) {
        const Index& at = block.elements[i % count];
        totals[i] = in.read(in.input_count() - width() + static_cast<int>(i / count),
                            with_coord(at, axis, at[axis] / chunk));
      }
      const int own = options.exclusive ? 0 : 1;
      fold_span(
          in, block, span, totals,
          [&](const Index& at) { return is_chunked ? at[axis] / chunk * chunk : Coord(0); },
          [&](const Index& at, const Coord& position) {
            return options.reverse ? at[axis] < position + own : position < at[axis] + own;
          });
      if (is_partial && is_scaled()) return totals;
      Values results;
      for (std::size_t i = 0; i < count; ++i)
        results.push_back(
            narrow(is_scaled() ? ScaledProduct{totals[i], totals[count + i]}.value() : totals[i], dtype));
      return results;
    };
    const auto reads = static_cast<double>(span);
    return graph::apply(
        glsl::block_kernel(name_of(fold), {.reads = reads, .keeps_float32 = is_partial}, function), inputs,
        shape, dtypes());
  }
};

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
    return cast(Scan{fold, axis, accumulator}.running_totals(op.inputs, options)[0], op.dtype());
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
