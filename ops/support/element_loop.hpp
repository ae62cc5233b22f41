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

/// So many binary searches in one loop. Search `i` tells for how many positions below `size` `holds(i,
/// position)`. Those positions come first.
template <class Predicate>
std::vector<glsl::Coord> count_each(glsl::Invocation& in, std::size_t searches, std::int64_t size,
                                    const Predicate& holds) {
  const int steps = search_steps(size);
  glsl::Values found(searches, 0);
  in.loop({0, steps}, found, [&](const glsl::Coord& step) {
    for (std::size_t i = 0; i < searches; ++i) {
      const glsl::Value more = found[i] + math::left_shift(1, to_value(steps - 1 - step));
      const glsl::Coord position = to_coord(more, {1, (std::int64_t{1} << steps) - 1}) - 1;
      found[i] = select(position < size && holds(i, position), more, found[i]);
    }
  });
  std::vector<glsl::Coord> counts;
  for (const glsl::Value& count : found) counts.push_back(to_coord(count, {0, size}));
  return counts;
}

/// One for each element `at`, by `holds(at, position)`.
template <class Predicate>
std::vector<glsl::Coord> count_each(glsl::Invocation& in, const glsl::Block& block, std::int64_t size,
                                    const Predicate& holds) {
  return count_each(in, block.elements.size(), size, [&](std::size_t i, const glsl::Coord& position) {
    return holds(block.elements[i], position);
  });
}

}  // namespace tessera::ops
