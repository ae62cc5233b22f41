#pragma once

// The merge of two sorted runs, wherever they lie, along their merge path. An invocation searches for where
// its part of the result starts, and goes on from there one element at a time.

#include <functional>

#include "ops/support/element_loop.hpp"

namespace tessera::ops {

/// The elements that each invocation of a work group takes from a merge.
inline constexpr std::int64_t own_count = 8;

/// Keys are integers, and rise. Offsets count from the start of the first run.
struct RunPair {
  struct Element {
    glsl::Value key;
    glsl::Coord offset;
  };

  std::function<glsl::Value(const glsl::Coord& offset)> key_at;
  glsl::Coord second_start;
  glsl::Coord end;    ///< From here on there are no elements, so a run may be short or missing.
  glsl::Coord place;  ///< In the result, of the first element that is wanted.

  /// Whether the first run's element at `offset` comes before `place` in the result.
  [[nodiscard]] glsl::Value has_passed(const glsl::Coord& offset) const {
    return offset < place && prefers_first(element(offset), element(second_start + place - offset - 1));
  }

  /// The result from `place` on, once so many elements of the first run have passed.
  [[nodiscard]] std::vector<Element> take(const glsl::Coord& passed, std::int64_t count) const {
    Element first = element(passed);
    Element second = element(second_start + place - passed);
    std::vector<Element> taken;
    for (std::int64_t i = 0; i < count; ++i) {
      const glsl::Value is_first = prefers_first(first, second);
      const auto either = [&](const Element& a, const Element& b) {
        return Element{select(is_first, a.key, b.key), choose(is_first, a.offset, b.offset)};
      };
      taken.push_back(either(first, second));
      const Element next = element(taken.back().offset + 1);
      first = either(next, first);
      second = either(second, next);
    }
    return taken;
  }

 private:
  [[nodiscard]] Element element(const glsl::Coord& offset) const { return {key_at(offset), offset}; }

  /// A tie goes to the first run, which keeps the sort stable.
  [[nodiscard]] glsl::Value prefers_first(const Element& first, const Element& second) const {
    return first.offset < second_start && first.offset < end &&
           !(second.offset < end && second.key < first.key);
  }
};

}  // namespace tessera::ops
