#pragma once

// Loops for block kernels in which each element works alone. The elements share one loop, and so their
// fetches.

#include <bit>
#include <cstdint>

#include "glsl/kernel.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera::ops {

/// For each element `at`: starts from `initial(at)`, and replaces that by `step(at, i, value)` for each `i`.
template <class Initial, class Step>
glsl::Values fold_each(glsl::Invocation& in, const glsl::Block& block, const glsl::Range& range,
                       const Initial& initial, const Step& step) {
  glsl::Values values;
  for (const glsl::Index& at : block.elements) values.push_back(initial(at));
  in.loop(range, values, [&](const glsl::Coord& i) {
    for (std::size_t element = 0; element < values.size(); ++element) {
      values[element] = step(block.elements[element], i, values[element]);
    }
  });
  return values;
}

/// How many steps `count_each` takes.
inline int search_steps(std::int64_t size) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size)));
}

/// For each element `at`: for how many positions below `size` `holds(at, position)`, by binary search. Those
/// positions come first.
template <class Predicate>
std::vector<glsl::Coord> count_each(glsl::Invocation& in, const glsl::Block& block, std::int64_t size,
                                    const Predicate& holds) {
  const int steps = search_steps(size);
  const auto step = [&](const glsl::Index& at, const glsl::Coord& i, const glsl::Value& count) {
    const glsl::Value more = count + math::left_shift(1, to_value(steps - 1 - i));
    const glsl::Coord position = to_coord(more, {1, (std::int64_t{1} << steps) - 1}) - 1;
    return select(position < size && holds(at, position), more, count);
  };
  std::vector<glsl::Coord> counts;
  for (const glsl::Value& count :
       fold_each(in, block, {0, steps}, [](const glsl::Index&) { return 0; }, step)) {
    counts.push_back(to_coord(count, {0, size}));
  }
  return counts;
}

}  // namespace tessera::ops
