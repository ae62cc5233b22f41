#pragma once

// ONNX makes an index out of range an error in every Gather and Scatter. The ops would gather zero and
// scatter nothing, so indices are checked here wherever the host has them.

#include <vector>

#include "ops/model/operator.hpp"

namespace tessera::models::detail {

/// The axes of `data` that indices address, one after the other and over again.
struct IndexedAxes {
  Shape data;
  int first = 0;
  int count = 0;
};

/// Does nothing for other nodes, or if only the GPU has the indices.
void check_known_indices(const Node& node, const std::vector<Binding>& inputs);

/// An input of the model that a node takes as its indices, at most in another shape or a wider type.
struct IndexInput {
  std::size_t input = 0;
  const Node* node = nullptr;
  IndexedAxes axes;
};

/// `bindings` are those of one application.
std::vector<IndexInput> find_index_inputs(const Graph& graph, const std::vector<Binding>& bindings);
/// Checks those that are on the host.
void check_index_inputs(const std::vector<IndexInput>& index_inputs, const std::vector<Datum>& inputs);

}  // namespace tessera::models::detail
