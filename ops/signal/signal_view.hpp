#pragma once

#include "ops/signal/phasor.hpp"
#include "ops/support/remap.hpp"

namespace tessera::ops {

/// The signals that a kernel reads: so many elements along an axis, with zeros where the tensor ends sooner.
struct SignalView {
  int axis;
  std::int64_t length;
  bool is_mirrored = false;  ///< The tensor has the first half of a real signal's spectrum.

  /// The parts are the kernel's inputs from `first` on.
  [[nodiscard]] Phasor read(glsl::Invocation& in, int first, const glsl::Index& at,
                            const glsl::Coord& position) const {
    const glsl::Coord source = is_mirrored ? min(position, length - position) : position;
    const glsl::Index index = with_coord(at, axis, source);
    Phasor value{in.read(first, index), in.input_count() > first + 1 ? in.read(first + 1, index) : 0.0F};
    if (is_mirrored) {
      const glsl::Value has_phase = source >= 1 && source * 2 < length;
      value.imaginary = select(has_phase, select(position * 2 < length, 1, -1) * value.imaginary, 0.0F);
    }
    return value.zero_unless(position < length && source < in.input_shape(first)[axis]);
  }
};

/// What is wanted of a result: so many elements along the axis, in so many parts.
struct KeptPart {
  std::int64_t size;
  int parts = 2;
};

}  // namespace tessera::ops
