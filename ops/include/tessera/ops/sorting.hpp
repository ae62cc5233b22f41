#pragma once

/// @file
/// Sorting, searching and counting in bins. NaN sorts as the largest number. These ops do not take complex64.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <optional>

#include <tessera/ops/operand.hpp>

namespace tessera {

struct SortOptions {
  int axis = -1;
  bool descending = false;
};
/// Sorts along an axis.
TESSERA_API Tensor sort(const Tensor& x, const SortOptions& options = {});
/// Where each element of the sorted tensor comes from, as int32. Equal ones keep their order.
TESSERA_API Tensor argsort(const Tensor& x, const SortOptions& options = {});

struct SearchOptions {
  bool right = false;  ///< After equal elements, and not before them.
};
/// Where each of `values` would be inserted in `sorted`, as int32. `sorted` has rank 1, and ascends.
TESSERA_API Tensor searchsorted(const Tensor& sorted, const Tensor& values,
                                const SearchOptions& options = {});

struct BincountOptions {
  /// Optional, with the shape of the indices. Each bin then has the sum of its weights, added in any order.
  Tensor weights;
};
/// How often each of 0 to `length` - 1 occurs among `indices`, as int32 [length]. Other values do not count.
TESSERA_API Tensor bincount(const Tensor& indices, std::int64_t length, const BincountOptions& options = {});

struct HistogramOptions {
  /// The range that the bins divide evenly. The last bin includes `high`. Values outside, and NaN, do not
  /// count.
  Operand low = 0;
  std::optional<Operand> high;      ///< By default a picture's white: 255 for integers, and 1 for floats.
  std::optional<int> channel_axis;  ///< Gives [channels, bins], with a histogram for each channel.
};
/// Counts values in even bins, as int32 [bins]. Values are compared as float32, like the ends of the range.
TESSERA_API Tensor histogram(const Tensor& x, std::int64_t bins, const HistogramOptions& options = {});

}  // namespace tessera
