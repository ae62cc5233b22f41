#pragma once

// The best of a detector's candidates, chosen on the host.

#include <string>
#include <vector>

#include <tessera/array.hpp>

#include "tools/pipeline/box_options.hpp"
#include "tools/pipeline/placement.hpp"

namespace tessera::pipeline {

/// In the pixels of the picture.
struct FoundBox {
  std::size_t class_index = 0;
  std::string label;  ///< If the options have labels.
  float score = 0;
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

/// From the values of `Candidates`, with overlaps suppressed, and the best first.
std::vector<FoundBox> find_boxes(const Array& scores, const Array& corners, const Placement& placement,
                                 Size image, const BoxOptions& options);

}  // namespace tessera::pipeline
