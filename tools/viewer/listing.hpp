#pragma once

// Which entries the list shows, and the words for them.

#include <string>
#include <vector>

#include "tools/viewer/run.hpp"

namespace tessera::viewer {

enum class Order { Run, Minimum, Maximum, Nans, Time };

struct Listing {
  std::string search;  ///< Part of a name or an op, in any case.
  Order order = Order::Run;
  bool descending = false;
  bool weights = false;  ///< Without this, only a search finds them.

  /// Positions in `entries`, in the order shown. Those that have nothing to be sorted by come last.
  [[nodiscard]] std::vector<std::size_t> rows(const std::vector<Entry>& entries) const;
  bool operator==(const Listing&) const = default;
};

/// The fused ops, or what else the entry is.
std::string describe_ops(const unstable::Record& record);
/// "conv +2" for "reshape, conv, relu": the first op that computes, and how many others there are.
std::string abbreviate_ops(const unstable::Record& record);
/// "1×3×320×320".
std::string describe_shape(const Shape& shape);
/// "2x2 f32" for "packed 2x2 float32, 64x32".
std::string abbreviate_layout(std::string layout);
std::string describe_bytes(std::size_t bytes);
std::string describe_time(double milliseconds);
/// At most seven characters.
std::string brief_text(double value);
/// The fewest digits that tell the value from all others of its type.
std::string exact_text(double value, DType dtype);

}  // namespace tessera::viewer
