#pragma once

// Where the passes go in the graph. No GL.

#include <cstddef>
#include <optional>
#include <vector>

#include "tools/viewer/run.hpp"

namespace tessera::viewer {

/// Each tensor but the weights has a column, in the order of the run. It also has a lane, which is its own
/// until its last reader. So no edge crosses a node, and there are only as many lanes as tensors are live at
/// one time.
struct GraphLayout {
  struct Node {
    std::size_t entry = 0;
    int lane = 0;
    int lanes = 1;                     ///< Up to the last that has a node or an edge in this column.
    std::vector<std::size_t> sources;  ///< Their columns.
  };

  GraphLayout() = default;
  explicit GraphLayout(const std::vector<Entry>& entries);

  std::vector<Node> nodes;
  std::vector<std::optional<std::size_t>> columns;  ///< By entry.
};

}  // namespace tessera::viewer
