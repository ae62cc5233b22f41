#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "ops/onnx/messages.hpp"

namespace tessera::onnx::detail {

/// A model's own functions.
class Functions {
 public:
  /// Throws if one that the graph calls also calls itself, or if the model would pass a limit once each call
  /// is replaced by its body.
  explicit Functions(const proto::ModelProto& model);

  /// For a `Node::type`. Null if there is none, or if it is overloaded.
  [[nodiscard]] const proto::FunctionProto* find(const std::string& type) const;

 private:
  std::unordered_map<std::string, const proto::FunctionProto*> by_type_;
};

/// Throws if the graph and the functions in a model's file list too many nodes. Parsing them first would take
/// seconds, and a hundred times the file's size in memory.
void check_listed_nodes(std::string_view file);

}  // namespace tessera::onnx::detail
