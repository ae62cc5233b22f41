#pragma once

// Decides which pending nodes share a pass.

#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/half_range.hpp"
#include "engine/node.hpp"

namespace tessera::detail {

/// A node as one planning sees it.
struct Vertex {
  NodePtr node;
  std::shared_ptr<Operation> operation;  ///< None for a leaf.
  std::vector<int> inputs;
  int first_output = 0;      ///< The outputs of one operation are consecutive vertices, from this one on.
  bool varies = false;       ///< Between the runs of a plan.
  bool is_root = false;      ///< Written to a texture.
  bool is_wanted = false;    ///< As a result.
  bool is_shared = false;    ///< Something outside this planning can use it later.
  bool is_delicate = false;  ///< See half_range.hpp.
};

/// The vertices of one pass.
struct Group {
  std::vector<int> members;  ///< Each after its inputs.
  std::vector<int> outputs;  ///< None for a drawing.
  int result = 0;            ///< A member, unless a leaf or root is drawn as it is.
  std::optional<int> drawing;
  /// The block kernel or, without one, a map of the result's shape that has advice on its schedule.
  std::optional<int> lead;
};

struct FusionRequest {
  std::vector<NodePtr> wanted;
  /// Those of them that are written on every step, even if they depend on no input.
  std::vector<NodePtr> rewritten;
  std::vector<DrawRequest> drawings;
  bool fuses = true;
  /// For a compiled plan, in which work that does not vary is done once.
  bool is_replayed = false;
  int texture_units = 0;
  /// Where each new program takes long to compile, as on a software renderer.
  bool spares_compiler = false;
  HalfStorage halves;
};

struct Fusion {
  std::vector<Vertex> vertices;  ///< Each after its inputs.
  std::unordered_map<const Node*, int> vertex_of;
  std::vector<Group> groups;  ///< In the order in which they can run.
};

Fusion fuse(const FusionRequest& request);

}  // namespace tessera::detail
