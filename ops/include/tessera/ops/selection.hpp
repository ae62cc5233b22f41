#pragma once

/// @file
/// Ops that find an unknown number of things. They do not take complex64.
///
/// Each result has a fixed capacity and comes with a count, so that nothing waits for the GPU.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <optional>

#include <tessera/ops/operand.hpp>

namespace tessera {

/// A result of fixed capacity, and how much of it is in use.
struct Counted {
  Tensor values;  ///< Zeros from position `count` on.
  /// How many were found, as int32 of rank 0. If that is above the capacity, the last are missing.
  Tensor count;
};

/// The indices of the elements that are not 0, in row-major order, as int32 [capacity, rank]. By default
/// there is room for all.
TESSERA_API Counted nonzero(const Tensor& x, std::optional<std::int64_t> capacity = {});

struct CompressOptions {
  int axis = 0;
  std::optional<std::int64_t> capacity;  ///< By default the length of the mask.
};
/// Keeps the slices along an axis where `mask` is not 0. The mask has rank 1, and may be shorter than the
/// axis.
TESSERA_API Counted compress(const Tensor& x, const Tensor& mask, const CompressOptions& options = {});

struct UniqueOptions {
  int axis = 0;
  bool sorted = true;  ///< Otherwise in the order in which they first occur.
};
/// The result of `unique`. All but `values` are int32.
struct Distinct {
  Tensor values;       ///< The distinct slices, in a tensor of the input's shape.
  Tensor first;        ///< Where each of them first occurs.
  Tensor occurrences;  ///< How often.
  Tensor inverse;      ///< For each slice of the input, which of them it is.
  /// The number of distinct slices. `values`, `first` and `occurrences` hold zeros from there on.
  Tensor count;
};
/// Finds the distinct slices along an axis.
TESSERA_API Distinct unique(const Tensor& x, const UniqueOptions& options = {});

struct SuppressionOptions {
  /// A box is dropped if it overlaps a better, kept box by more than this, as intersection over union.
  Operand iou = 0.5F;
  std::optional<Operand> threshold;           ///< Only scores above this count.
  std::optional<std::int64_t> max_per_class;  ///< By default any number.
  std::optional<std::int64_t> capacity;       ///< By default all that could be kept.
};
/// Greedy suppression within each class. `boxes` is [batch, boxes, 4], with two opposite corners each, and
/// `scores` is [batch, classes, boxes].
///
/// The result is int32 [capacity, 3]. Each row is a batch, a class and a box, sorted by batch, class and
/// falling score. Boxes of equal score keep their order, and a score of NaN is never kept.
TESSERA_API Counted non_max_suppression(const Tensor& boxes, const Tensor& scores,
                                        const SuppressionOptions& options = {});

}  // namespace tessera
