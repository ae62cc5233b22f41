#pragma once

#include <string_view>

#include "ops/support/arguments.hpp"

namespace tessera::ops {

/// The kernel whose element `at` is `x[source(at, x.shape())]`. Like any kernel, `source` captures only plain
/// values.
template <class Source>
glsl::Kernel remap(std::string_view op, const Source& source, const glsl::Traits& traits = {.cost = 0}) {
  return glsl::map_kernel(op, traits, [source](glsl::Invocation& in, const glsl::Index& at) {
    return in.read(0, source(at, in.input_shape(0)));
  });
}

/// `at` with another coordinate along one axis.
inline glsl::Index with_coord(glsl::Index at, int axis, const glsl::Coord& coord) {
  at[axis] = coord;
  return at;
}

}  // namespace tessera::ops
