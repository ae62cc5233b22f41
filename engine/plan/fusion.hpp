#pragma once

// Decides which vertices share a pass.

#include <optional>
#include <vector>

#include "engine/plan/kernel_graph.hpp"

namespace tessera::detail {

/// The vertices of one pass.
struct Group {
  std::vector<int> members;  ///< Each after its inputs.
  std::vector<int> outputs;  ///< None for a drawing.
  int result = 0;            ///< A member, unless a leaf or an output of another pass is drawn as it is.
  std::optional<int> drawing;
  /// The block kernel or, without one, a map of the result's shape that has advice on its schedule.
  std::optional<int> lead;
};

/// In the order in which they can run.
std::vector<Group> fuse(const KernelGraph& graph, const DeviceProfile& device);

}  // namespace tessera::detail
