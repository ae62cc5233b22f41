#include <tessera/ops/nn.hpp>

#include <cmath>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/elementwise/elementwise.hpp"
#include "ops/nn/window.hpp"
#include "ops/reduce/fold.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {
namespace {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using glsl::Values;
using namespace ops;

constexpr std::int64_t most_written_out_taps = 9;

enum class Pooling : std::uint8_t { Average, AverageWithPadding, Sum, Max, MaxWithIndices };

bool averages(Pooling pooling) {
  return pooling == Pooling::Average || pooling == Pooling::AverageWithPadding;
}

struct Pool {
  Pooling pooling = Pooling::Average;
  Window window;
  DType dtype = DType::Float32;
};

/// How many taps of the window for `at` count towards its average.
Value counted_taps(const Pool& pool, const Shape& input, const Index& at) {
  const Window& window = pool.window;
  const bool counts_padding = pool.pooling == Pooling::AverageWithPadding;
  Value count = 1.0F;
  for (int spatial = 0; spatial < window.rank(); ++spatial) {
    const Coord start = window.position(spatial, at[window.axis(spatial)], 0);
    const auto taps_before = [&](std::int64_t edge) {
      return min(
          max(Coord(edge) - start + (window.dilation[spatial] - 1), Coord(0)) / window.dilation[spatial],
          Coord(window.taps[spatial]));
    };
    const std::int64_t end = input[window.axis(spatial)] + (counts_padding ? window.after[spatial] : 0);
    count = count * to_value(taps_before(end) - (counts_padding ? Coord(0) : taps_before(0)));
  }
  return count;
}

Values pool_block(const Pool& pool, Invocation& in, const Block& block) {
  const Window& window = pool.window;
  const Shape& input = in.input_shape(0);
  const std::size_t count = block.elements.size();
  const Fold fold =
      pool.pooling == Pooling::Max || pool.pooling == Pooling::MaxWithIndices ? Fold::Greatest : Fold::Sum;
  const Value identity = identity_of(fold, pool.dtype);
  Values totals(count, identity);
  if (pool.pooling == Pooling::MaxWithIndices) totals.resize(2 * count, -1);

  for_each_tap(in, block, window, most_written_out_taps, totals, [&](const Index& tap) {
    for (std::size_t i = 0; i < count; ++i) {
      Index from = block.elements[i];
      Value exists = true;
      for (int spatial = 0; spatial < window.rank(); ++spatial) {
        Coord& position = from[window.axis(spatial)];
        position = window.position(spatial, position, tap[spatial]);
        exists = exists && inside(position, input[window.axis(spatial)]);
      }
      const Value value = convert(in.read(0, from), identity.type());
      if (pool.pooling == Pooling::MaxWithIndices) {
        std::array best{totals[i], totals[count + i]};
        keep_better(fold, false, best, value, select(exists, to_value(flatten(from, input)), -1));
        std::tie(totals[i], totals[count + i]) = std::pair(best[0], best[1]);
      } else {
        totals[i] = fold_values(fold, totals[i], select(exists, value, identity));
      }
    }
  });
  for (std::size_t i = 0; i < count && averages(pool.pooling); ++i)
    totals[i] = totals[i] / counted_taps(pool, input, block.elements[i]);
  return totals;
}

Axes spatial_axes(std::string_view op, const Tensor& x, bool channels_last) {
  require(x.rank() >= 3, "{}: the input {} must have a batch axis, a channel axis and a spatial axis", op,
          x.shape());
  Axes axes;
  for (int axis = 2; axis < x.rank(); ++axis) axes.push_back(channels_last ? axis - 1 : axis);
  return axes;
}

std::vector<Tensor> pool_once(std::string_view op, const Tensor& x, const Pool& pool, bool ceil_mode) {
  const std::int64_t taps = pool.window.taps.elements();
  const auto reads = static_cast<double>(taps);
  std::vector<DType> dtypes{pool.dtype};
  if (pool.pooling == Pooling::MaxWithIndices) dtypes.push_back(DType::Int32);
  return graph::apply(
      glsl::block_kernel(op, {.reads = reads, .keeps_float32 = pool.pooling == Pooling::Sum, .flops = reads},
                         [pool](Invocation& in, const Block& block) { return pool_block(pool, in, block); }),
      {x}, windows_in(op, x.shape(), pool.window, ceil_mode), dtypes);
}

Pool checked_pool(std::string_view op, const Tensor& x, Pooling pooling, const SpatialSizes& taps,
                  const PoolOptions& options) {
  require(!taps.empty(), "{}: the window needs a size", op);
  const Shape each = per_axis(op, "the window", taps, spatial_rank(op, x), 1);
  return {pooling,
          checked_window(op, each, options.stride.empty() ? taps : options.stride, options.dilation,
                         options.padding, options.channels_last),
          averages(pooling) ? float_dtype(x.dtype()) : x.dtype()};
}

bool covers_input(const Window& window, const Shape& input) {
  for (int spatial = 0; spatial < window.rank(); ++spatial) {
    const bool is_bare =
        window.before[spatial] == 0 && window.after[spatial] == 0 && window.dilation[spatial] == 1;
    if (!is_bare || window.taps[spatial] != input[window.axis(spatial)]) return false;
  }
  return true;
}

struct PoolOp {
  std::string_view name;
  Pool pool;
  bool ceil_mode;

  [[nodiscard]] Types infer(const Tensors& inputs) const {
    for (const Window& pass : is_global(inputs[0]) ? std::vector<Window>() : passes()) {
      if (pass.taps.elements() > glsl::max_loop_steps) {
        fail(ErrorCode::LimitExceeded, "{}: the window {} passes the limit of {} taps", name, pass.taps,
             glsl::max_loop_steps);
      }
    }
    Types results{{windows_in(name, inputs[0].shape(), pool.window, ceil_mode), pool.dtype}};
    if (pool.pooling == Pooling::MaxWithIndices) results.push_back({results[0].shape, DType::Int32});
    return results;
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const GlobalPoolOptions layout{pool.window.channels_last};
    if (is_global(op[0]) && pool.pooling == Pooling::Sum)
      return sum(op[0], spatial_axes(name, op[0], layout.channels_last), {.keep_dims = true});
    if (is_global(op[0]))
      return pool.pooling == Pooling::Max ? global_max_pool(op[0], layout)
                                          : global_average_pool(op[0], layout);
    Tensors results = op.inputs;
    for (const Window& pass : passes())
      results = pool_once(name, results.front(), {pool.pooling, pass, pool.dtype}, ceil_mode);
    return results;
  }

  [[nodiscard]] Placement place(const Signature& op, int /*input*/) const {
    return windowed_placement(op, pool.window, ceil_mode);
  }

  [[nodiscard]] bool is_global(const Tensor& x) const {
    return pool.pooling != Pooling::MaxWithIndices && covers_input(pool.window, x.shape());
  }

  /// Maxima and averages are separable, so a large window takes a pass for each axis.
  [[nodiscard]] std::vector<Window> passes() const {
    constexpr std::int64_t largest_unseparated_window = 256;
    const Window& window = pool.window;
    if (pool.pooling == Pooling::MaxWithIndices || window.taps.elements() <= largest_unseparated_window)
      return {window};
    std::vector<Window> lines;
    for (int spatial = 0; spatial < window.rank(); ++spatial) {
      const auto only = [&](const Shape& sizes, std::int64_t elsewhere) {
        return with_size(Shape::filled(window.rank(), elsewhere), spatial, sizes[spatial]);
      };
      lines.push_back({only(window.taps, 1), only(window.stride, 1), only(window.dilation, 1),
                       only(window.before, 0), only(window.after, 0), window.channels_last});
    }
    return lines;
  }
};

Tensors pooled(std::string_view op, const Tensor& x, Pooling pooling, const SpatialSizes& window,
               const PoolOptions& options) {
  return graph::make_all(PoolOp{op, checked_pool(op, x, pooling, window, options), options.ceil_mode}, {x});
}

PoolOptions pool_options_in(Rest a) {
  return {a.integers("stride"), padding_pairs(a.integers("padding")), a.integers("dilation"),
          a.has("ceil_mode"),   a.has("count_include_pad"),           a.has("channels_last")};
}

/// What every pool takes, and one of its own.
std::vector<Parameter> pool_parameters(const Parameter& own) {
  using enum Parameter::Kind;
  return {required(Integer, "window").list(),
          named(Integer, "stride").list(),
          named(Integer, "padding").list(),
          named(Integer, "dilation").list(),
          flag("ceil_mode"),
          own,
          flag("channels_last")};
}

template <auto Function>
unstable::OpEntry pool_entry(std::string_view name, std::string_view summary) {
  return {name, summary, pool_parameters(flag("count_include_pad")),
          [](First x, Rest a) -> OpResults { return Function(x, a.integers("window"), pool_options_in(a)); },
          Effect::Blends};
}

template <auto Function>
unstable::OpEntry global_pool_entry(std::string_view name, std::string_view summary) {
  return {name,
          summary,
          {flag("channels_last")},
          [](First x, Rest a) -> OpResults { return Function(x, {a.has("channels_last")}); },
          Effect::Blends};
}

}  // namespace

Tensor average_pool(const Tensor& x, const SpatialSizes& window, const PoolOptions& options) {
  const Pooling pooling = options.count_include_pad ? Pooling::AverageWithPadding : Pooling::Average;
  return pooled("average_pool", x, pooling, window, options).front();
}

Tensor max_pool(const Tensor& x, const SpatialSizes& window, const PoolOptions& options) {
  return pooled("max_pool", x, Pooling::Max, window, options).front();
}

Tensor lp_pool(const Tensor& x, const SpatialSizes& window, float p, const PoolOptions& options) {
  const std::string_view op = "lp_pool";
  require(p > 0 && std::isfinite(p), "{}: p is {}, but must be positive and finite", op, p);
  require_real(op, x);
  // The powers and their sums may be too large for float16.
  const auto power = [](auto& v, auto& e) { return math::pow(abs(v), e); };
  const Tensor powers = elementwise({op, Domain::Reals, 40, true}, power, cast(x, DType::Float32), p);
  const Tensor sums = pooled(op, powers, Pooling::Sum, window, options).front();
  return cast(elementwise({op, Domain::Reals, 40}, power, sums, 1 / p), float_dtype(x.dtype()));
}

Selection max_pool_with_indices(const Tensor& x, const SpatialSizes& window, const PoolOptions& options) {
  const Tensors results = pooled("max_pool", x, Pooling::MaxWithIndices, window, options);
  return {results[0], results[1]};
}

Tensor global_average_pool(const Tensor& x, const GlobalPoolOptions& options) {
  return mean(x, spatial_axes("global_average_pool", x, options.channels_last), {.keep_dims = true});
}

Tensor global_max_pool(const Tensor& x, const GlobalPoolOptions& options) {
  return max(x, spatial_axes("global_max_pool", x, options.channels_last), {.keep_dims = true});
}

OpEntries ops::pool_entries() {
  return {
      pool_entry<average_pool>("average_pool", "The mean of each window"),
      pool_entry<max_pool>("max_pool", "The greatest element of each window"),
      several(pool_entry<max_pool_with_indices>("max_pool_with_indices", "The same, and where each lies")),
      {"lp_pool", "The p-norm of each window, by default with p = 2",
       pool_parameters(named(Parameter::Kind::Real, "p")),
       [](First x, Rest a) -> OpResults {
         return lp_pool(x, a.integers("window"), a.real("p", 2), pool_options_in(a));
       },
       Effect::Filters},
      global_pool_entry<global_average_pool>("global_average_pool", "The mean of each channel"),
      global_pool_entry<global_max_pool>("global_max_pool", "The greatest element of each channel"),
  };
}

}  // namespace tessera
