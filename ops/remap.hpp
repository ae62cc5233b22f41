#pragma once

#include <string>
#include <utility>

#include "engine/graph.hpp"
#include "ops/arguments.hpp"

namespace tessera::ops {

/// A tensor of `shape` whose element `at` is `x[source(at, x.shape())]`. Like any kernel, `source` captures
/// only plain values.
template <class Source>
Tensor remap(std::string_view op, const Tensor& x, const Shape& shape, const Source& source,
             const glsl::Traits& traits = {.cost = 0}) {
  check_shape(op, shape);
  const auto map = [source](glsl::Invocation& in, const glsl::Index& at) {
    return in.read(0, source(at, in.input_shape(0)));
  };
  return graph::apply(glsl::map_kernel(op, traits, map), {x}, shape, x.dtype());
}

/// `at` with another coordinate along one axis.
inline glsl::Index with_coord(glsl::Index at, int axis, const glsl::Coord& coord) {
  at[axis] = coord;
  return at;
}

}  // namespace tessera::ops
