#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tools/pipeline/op_arguments.hpp"
#include "tools/pipeline/placement.hpp"

namespace tessera::pipeline {

/// One tensor, or several.
struct OpResults {
  // NOLINTBEGIN(google-explicit-constructor): a row of the table returns what its op does.
  OpResults(Tensor tensor);
  OpResults(std::vector<Tensor> pieces);
  OpResults(Selection selection);
  // NOLINTEND(google-explicit-constructor)

  std::vector<Tensor> tensors;
  std::vector<std::string> names;
};

/// An op as the command line calls it.
struct Op {
  std::string_view names;  ///< With any short form after a bar.
  std::string_view usage;  ///< As `OpArguments` describes it.
  OpResults (*apply)(const Tensor& x, const OpArguments& arguments);
  PlacementRule* placement = nullptr;  ///< Unless it is elementwise, or has no such rule.
  /// How many pixels it looks around each one, for an op that keeps a picture's size; -1 for no bound.
  std::int64_t (*radius)(const OpArguments& arguments) = nullptr;
};

struct OpFamily {
  std::string_view title;
  std::span<const Op> ops;
  bool elementwise = false;
};

std::span<const OpFamily> op_families();

}  // namespace tessera::pipeline
