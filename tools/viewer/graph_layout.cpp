#include "tools/viewer/graph_layout.hpp"

#include <algorithm>

namespace tessera::viewer {

GraphLayout::GraphLayout(const std::vector<Entry>& entries) : columns(entries.size()) {
  std::vector<std::size_t> held_until;  // By lane: the entry that last reads what is in it.
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const Entry& entry = entries[index];
    if (entry.record.role == Role::Weight) continue;
    Node node{index};
    std::optional<int> lane;
    for (const unstable::Record::Source& source : entry.record.sources) {
      const std::optional<std::size_t> column = source.entry ? columns[*source.entry] : std::nullopt;
      if (!column || std::ranges::count(node.sources, *column) > 0) continue;
      node.sources.push_back(*column);
      // A chain goes straight on.
      const int own = nodes[*column].lane;
      if (held_until[own] == index) lane = std::min(lane.value_or(own), own);
    }
    const auto free = std::ranges::find_if(held_until, [&](std::size_t last) { return last <= index; });
    node.lane = lane.value_or(static_cast<int>(free - held_until.begin()));
    if (node.lane == std::ssize(held_until)) held_until.emplace_back();
    held_until[node.lane] = entry.readers.empty() ? index : entry.readers.back();
    node.lanes = static_cast<int>(held_until.size());
    while (held_until[node.lanes - 1] < index) --node.lanes;
    columns[index] = nodes.size();
    nodes.push_back(std::move(node));
  }
}

}  // namespace tessera::viewer
