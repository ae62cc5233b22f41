#pragma once

// Tensors whose length depends on data have a capacity and a count. An operator that treats each position
// along that axis alone runs on the whole capacity, and passes the count on.

#include "ops/model/operator.hpp"

namespace tessera::models::detail {

bool has_counts(const Bindings& values);
/// Applies an operator to inputs of which some have counts. Throws `NeedsWait` if it needs their exact
/// shapes.
Bindings apply_with_counts(const Call& given);

/// The tensor, with `fill` from its count on, if it has one.
Tensor filled_past_count(const Binding& value, const Operand& fill);
/// Throws `NeedsWait` if it has a count.
Binding without_count(Binding value);
Count count_along(int axis, Tensor length);

}  // namespace tessera::models::detail
