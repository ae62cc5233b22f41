#pragma once

// From the ops behind some tensors to kernels for one device. No node is changed.

#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "engine/plan/kernel_graph.hpp"

namespace tessera::detail {

struct Wanted {
  NodePtr node;  ///< Real and not empty.
  Form form = Form::Any;
};

struct Request {
  std::vector<Wanted> wanted;
  std::vector<DrawRequest> drawings;
  /// Without it, ops are neither rewritten nor fused.
  bool fuses = true;
  bool is_replayed = false;

  [[nodiscard]] std::vector<NodePtr> roots() const;
};

/// A kernel graph, and the nodes that its vertices stand for.
struct LoweredGraph {
  KernelGraph graph;
  /// By vertex, but for the copies at the end. Those that a lowering or a rewrite made belong to no tensor.
  std::vector<NodePtr> nodes;
  /// The nodes that such a one replaces, each with its vertex.
  std::vector<std::pair<int, NodePtr>> replaced;
  std::unordered_map<const Node*, int> vertex_of;
};

/// `shared` is as `shared_nodes` gives it.
LoweredGraph lower(const Request& request, const std::unordered_set<const Node*>& shared,
                   const DeviceProfile& device);

}  // namespace tessera::detail
