#pragma once

#include <map>
#include <tuple>

#include "ops/model/onnx/messages.hpp"

namespace tessera::models::detail {

/// A model's own functions.
class Functions {
 public:
  /// Throws if one that the graph calls also calls itself, or if the model would pass a limit once each call
  /// is replaced by its body.
  explicit Functions(const proto::Model& model);

  /// Null if the node calls none.
  [[nodiscard]] const proto::Function* called_by(const proto::Node& node) const;

 private:
  /// By type and overload.
  std::map<std::pair<std::string, std::string_view>, const proto::Function*> functions_;
};

}  // namespace tessera::models::detail
