#include <tessera/ops/nn.hpp>

#include <tessera/ops/reduce.hpp>

#include "ops/reduction.hpp"
#include "ops/window.hpp"

namespace tessera {
namespace {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using glsl::Values;
using ops::Fold;
using ops::Window;

constexpr std::int64_t most_written_out_taps = 9;

enum class Pooling : std::uint8_t { Average, AverageWithPadding, Max, MaxWithIndices };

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
  const Value identity = ops::identity_of(fold, pool.dtype);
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
        ops::keep_better(fold, false, best, value, select(exists, to_value(flatten(from, input)), -1));
        std::tie(totals[i], totals[count + i]) = std::pair(best[0], best[1]);
      } else {
        totals[i] = ops::fold_values(fold, totals[i], select(exists, value, identity));
      }
    }
  });
  for (std::size_t i = 0; i < count && fold == Fold::Sum; ++i)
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

std::vector<Tensor> pool_once(const std::string& op, const Tensor& x, const Pool& pool, bool ceil_mode) {
  const std::int64_t taps = pool.window.taps.elements();
  if (taps > glsl::max_loop_steps) {
    fail(ErrorCode::LimitExceeded, "{}: the window {} passes the limit of {} taps", op, pool.window.taps,
         glsl::max_loop_steps);
  }
  const auto reads = static_cast<double>(taps);
  std::vector<DType> dtypes{pool.dtype};
  if (pool.pooling == Pooling::MaxWithIndices) dtypes.push_back(DType::Int32);
  return graph::apply(
      glsl::block_kernel(op, {.reads = reads, .flops = reads},
                         [pool](Invocation& in, const Block& block) { return pool_block(pool, in, block); }),
      {x}, ops::windows_in(op, x.shape(), pool.window, ceil_mode), dtypes);
}

Pool checked_pool(const std::string& op, const Tensor& x, Pooling pooling, const SpatialSizes& taps,
                  const PoolOptions& options) {
  require(!taps.empty(), "{}: the window needs a size", op);
  const Shape each = ops::per_axis(op, "the window", taps, ops::spatial_rank(op, x), 1);
  const bool averages = pooling == Pooling::Average || pooling == Pooling::AverageWithPadding;
  return {pooling,
          ops::checked_window(op, each, options.stride.empty() ? taps : options.stride, options.dilation,
                              options.padding, options.channels_last),
          averages ? ops::float_dtype(x.dtype()) : x.dtype()};
}

bool covers_input(const Window& window, const Shape& input) {
  for (int spatial = 0; spatial < window.rank(); ++spatial) {
    const bool is_bare =
        window.before[spatial] == 0 && window.after[spatial] == 0 && window.dilation[spatial] == 1;
    if (!is_bare || window.taps[spatial] != input[window.axis(spatial)]) return false;
  }
  return true;
}

/// Maxima and averages are separable, so a large window takes a pass for each axis.
Tensor pool_values(const std::string& op, Tensor x, const Pool& pool, bool ceil_mode) {
  constexpr std::int64_t largest_unseparated_window = 256;
  const Window& window = pool.window;
  if (covers_input(window, x.shape())) {
    return pool.pooling == Pooling::Max ? global_max_pool(x, {window.channels_last})
                                        : global_average_pool(x, {window.channels_last});
  }
  if (window.taps.elements() <= largest_unseparated_window) return pool_once(op, x, pool, ceil_mode).front();
  for (int spatial = 0; spatial < window.rank(); ++spatial) {
    const auto only = [&](const Shape& sizes, std::int64_t elsewhere) {
      return ops::with_size(Shape::filled(window.rank(), elsewhere), spatial, sizes[spatial]);
    };
    const Window line{only(window.taps, 1),   only(window.stride, 1), only(window.dilation, 1),
                      only(window.before, 0), only(window.after, 0),  window.channels_last};
    x = pool_once(op, x, {pool.pooling, line, pool.dtype}, ceil_mode).front();
  }
  return x;
}

}  // namespace

Tensor average_pool(const Tensor& x, const SpatialSizes& window, const PoolOptions& options) {
  const Pooling pooling = options.count_include_pad ? Pooling::AverageWithPadding : Pooling::Average;
  return pool_values("average_pool", x, checked_pool("average_pool", x, pooling, window, options),
                     options.ceil_mode);
}

Tensor max_pool(const Tensor& x, const SpatialSizes& window, const PoolOptions& options) {
  return pool_values("max_pool", x, checked_pool("max_pool", x, Pooling::Max, window, options),
                     options.ceil_mode);
}

Selection max_pool_with_indices(const Tensor& x, const SpatialSizes& window, const PoolOptions& options) {
  const std::vector<Tensor> results =
      pool_once("max_pool", x, checked_pool("max_pool", x, Pooling::MaxWithIndices, window, options),
                options.ceil_mode);
  return {results[0], results[1]};
}

Tensor global_average_pool(const Tensor& x, const GlobalPoolOptions& options) {
  return mean(x, spatial_axes("global_average_pool", x, options.channels_last), {.keep_dims = true});
}

Tensor global_max_pool(const Tensor& x, const GlobalPoolOptions& options) {
  return max(x, spatial_axes("global_max_pool", x, options.channels_last), {.keep_dims = true});
}

}  // namespace tessera
