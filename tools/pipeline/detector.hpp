#pragma once

// A detector's outputs as candidates, and the best of them drawn on the picture. All on the GPU.

#include "tools/pipeline/box_options.hpp"
#include "tools/pipeline/pipeline.hpp"

namespace tessera::pipeline {

struct Candidates {
  Tensor scores;        ///< float32 [N, classes], with -Inf where a class is ruled out.
  Tensor corners;       ///< float32 [N, 4], as x1, y1, x2, y2.
  Placement placement;  ///< From those coordinates to the pixels of the graph's picture.
};

/// Throws `UsageError` if the outputs are not a detector's, or the labels are not its classes'.
Candidates candidates_of(const Pipeline& steps, const Graph& graph, const BoxOptions& options);

Tensor with_boxes_drawn(const Tensor& picture, const Candidates& candidates, const BoxOptions& options);

}  // namespace tessera::pipeline
