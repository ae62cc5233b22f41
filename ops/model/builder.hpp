#pragma once

#include <map>
#include <tuple>

#include "ops/model/graph.hpp"

namespace tessera::models::detail {

/// Appends to a list the nodes that stand for operators of a file.
class NodeBuilder {
 public:
  NodeBuilder(Graph& graph, std::vector<Node>& nodes) : graph_(graph), nodes_(nodes) {}

  /// The nodes that follow take this type and name in messages.
  void stand_for(std::string type, std::string name);

  /// Adds a node of opset 21, and returns its one output, which is a new value unless it is given.
  ValueId add(std::string type, std::vector<ValueId> inputs, Attributes attributes = {},
              ValueId output = no_value);
  /// The same for any node. The reference is valid until the next is added.
  Node& add(Node node);
  /// A value that a node is yet to give.
  ValueId new_value();
  ValueId constant(Value value);
  /// A DequantizeLinear, shared by all that ask for the same, so that its floats are stored once.
  ValueId dequantized(ValueId q, ValueId scale, ValueId zero_point, std::int64_t axis = 1);

 private:
  Graph& graph_;
  std::vector<Node>& nodes_;
  std::string source_;
  std::string name_;
  std::map<std::tuple<ValueId, ValueId, ValueId, std::int64_t>, ValueId> dequantized_;
};

}  // namespace tessera::models::detail
