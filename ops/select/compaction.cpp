// A shader cannot choose where it writes, so each place in a result searches a running count for its element.

#include <tessera/ops/control.hpp>
#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/ops/selection.hpp>
#include <tessera/ops/sorting.hpp>

#include "ops/support/arguments.hpp"
#include "ops/support/element_loop.hpp"
#include "ops/support/entries.hpp"

namespace tessera {

using namespace ops;

namespace {

/// Where a mask of rank 1 is not 0. Past the count, the positions are the mask's length.
Counted positions_in(std::string_view op, const Tensor& mask, std::int64_t capacity) {
  require_real(op, mask);
  check_shape(op, {capacity});
  const std::int64_t length = mask.shape()[0];
  if (length == 0)
    return {zeros(mask.engine(), {capacity}, DType::Int32), zeros(mask.engine(), {}, DType::Int32)};
  const Tensor running = cumsum(cast(mask, DType::Boolean), 0);
  const auto search = [](glsl::Invocation& in, const glsl::Block& block) {
    const auto comes_before = [&](const glsl::Index& at, const glsl::Coord& position) {
      return in.read(0, {position}) <= to_value(at[0]);
    };
    glsl::Values positions;
    for (const glsl::Coord& position : count_each(in, block, in.input_shape(0)[0], comes_before))
      positions.push_back(to_value(position));
    return positions;
  };
  const auto reads = static_cast<double>(search_steps(length));
  return {graph::apply(glsl::block_kernel(op, {.reads = reads}, search), {running}, {capacity}, DType::Int32),
          reshape(slice(running, 0, {.start = -1}), {})};
}

/// A stable sort by each column, from the last to the first.
Tensor order_of_rows(const Tensor& rows) {
  const std::int64_t columns = rows.shape()[1];
  if (columns == 1) return argsort(squeeze(rows, {1}));
  const auto by_column = [&](const Tensor& turn, const Tensors& order) -> LoopValues {
    return {{gather(order[0], argsort(gather(gather(rows, columns - 1 - turn, 1), order[0])))}};
  };
  return iterate(rows.engine(), columns, {arange(rows.engine(), 0, rows.shape()[0])}, by_column).carried[0];
}

std::optional<std::int64_t> capacity_in(Rest a) {
  return a.has("capacity") ? std::optional(a.integers("capacity").front()) : std::nullopt;
}

}  // namespace

Counted nonzero(const Tensor& x, std::optional<std::int64_t> capacity) {
  const std::int64_t elements = x.shape().elements();
  const auto [positions, count] =
      positions_in("nonzero", reshape(x, {elements}), capacity.value_or(elements));
  const auto coordinate = [shape = x.shape()](glsl::Invocation& in, const glsl::Index& at) {
    const glsl::Value position = in.read(0, {at[0]});
    if (shape.elements() == 0) return position;
    const glsl::Value size = to_value(glsl::Coord(shape.elements()));
    const glsl::Index index =
        unflatten(to_coord(select(position < size, position, 0), {0, shape.elements() - 1}), shape);
    glsl::Value chosen = 0;
    for (int axis = 0; axis < shape.rank(); ++axis)
      chosen = select(equal(at[1], glsl::Coord(axis)), to_value(index[axis]), chosen);
    return chosen;
  };
  return {graph::apply(glsl::map_kernel("nonzero", {.cost = 4}, coordinate), {positions},
                       {positions.shape()[0], x.rank()}, DType::Int32),
          count};
}

Counted compress(const Tensor& x, const Tensor& mask, const CompressOptions& options) {
  const int axis = normalize_axis("compress", options.axis, x.shape());
  const std::int64_t size = x.shape()[axis];
  require(mask.rank() == 1 && mask.shape()[0] <= size,
          "compress: the mask {} must have rank 1, and be no longer than axis {} of {}", mask.shape(), axis,
          x.shape());
  const std::int64_t length = mask.shape()[0];
  const auto [positions, count] = positions_in("compress", mask, options.capacity.value_or(length));
  return {gather(slice(x, axis, {0, length}), positions, axis), count};
}

Distinct unique(const Tensor& x, const UniqueOptions& options) {
  require_real("unique", x);
  const int axis = normalize_axis("unique", options.axis, x.shape());
  const std::int64_t size = x.shape()[axis];
  if (size == 0) {
    const Tensor none = zeros(x.engine(), {0}, DType::Int32);
    return {x, none, none, none, zeros(x.engine(), {}, DType::Int32)};
  }
  Axes axis_first{axis};
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis) axis_first.push_back(other);
  }
  const Tensor rows = reshape(transpose(x, axis_first), {size, x.shape().elements() / size});
  const Tensor order = order_of_rows(rows);
  const Tensor sorted = gather(rows, order);
  const Tensor differs = any(not_equal(slice(sorted, 0, {.start = 1}), slice(sorted, 0, {.stop = -1})), {1});
  const Tensor starts_run = pad(differs, {{1, 0}}, {.value = true});
  const auto [starts, count] = positions_in("unique", starts_run, size);

  // Past the count, `first` is out of range until the end, so that it sorts last and gathers zeros.
  const Tensor exists = less(starts, size);
  Tensor first = where(exists, gather(order, starts), size);
  Tensor occurrences = pad(starts, {{-1, 1}}, {.value = size}) - starts;
  Tensor inverse = gather(cumsum(starts_run, 0) - 1, argsort(order));
  if (!options.sorted) {
    const Tensor by_occurrence = argsort(first);
    first = gather(first, by_occurrence);
    occurrences = gather(occurrences, by_occurrence);
    inverse = gather(argsort(by_occurrence), inverse);
  }
  return {gather(x, first, axis), where(exists, first, 0), occurrences, inverse, count};
}

OpEntries ops::compaction_entries() {
  using enum Parameter::Kind;
  return {
      several({"nonzero",
               "The indices of the elements that are not 0, and their count",
               {named(Integer, "capacity")},
               [](First x, Rest a) -> OpResults { return nonzero(x, capacity_in(a)); }}),
      several({"compress",
               "The slices along an axis that a mask picks, and their count",
               {required(File, "mask"), named(Integer, "axis"), named(Integer, "capacity")},
               [](First x, Rest a) -> OpResults {
                 return compress(x, a.tensor("mask"), {a.integer("axis"), capacity_in(a)});
               }}),
      several({"unique",
               "The distinct slices along an axis, where and how often they occur, and their count",
               {named(Integer, "axis"), flag("unsorted")},
               [](First x, Rest a) -> OpResults {
                 const Distinct found = unique(x, {a.integer("axis"), !a.has("unsorted")});
                 return {{found.values, found.first, found.occurrences, found.inverse, found.count},
                         {"values", "first", "occurrences", "inverse", "count"}};
               }}),
  };
}

}  // namespace tessera
