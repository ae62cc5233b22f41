#pragma once

// A rewrite is a small pattern and its replacement. The op at the pattern's root brings it, as its member
// `rewrite`: that looks behind its inputs with `match`, and builds the replacement of ordinary ops. No node
// is changed, so the rest of a pattern is still computed for whoever else needs it.

#include <optional>

#include "engine/graph/op.hpp"

namespace tessera::graph {

template <class Attributes>
struct Match {
  const Attributes& op;
  const Tensors& inputs;
};

/// The op that a pending tensor is the result of, and that op's inputs. Null for any other tensor.
std::pair<const Op*, const Tensors*> producer_of(const Tensor& tensor);

/// The same, if the op is of this kind.
template <class Attributes>
std::optional<Match<Attributes>> match(const Tensor& tensor) {
  const auto [op, inputs] = producer_of(tensor);
  const auto* typed = dynamic_cast<const OpOf<Attributes>*>(op);
  if (typed == nullptr) return std::nullopt;
  return Match<Attributes>{typed->attributes(), *inputs};
}

/// The inputs of a pending op of this name, or null. A bare kernel never counts, since a user's can have any
/// name.
const Tensors* inputs_of(const Tensor& tensor, std::string_view name);

/// The one element of a tensor that lies on the host.
std::optional<float> known_number(const Tensor& x);

/// Whether two handles are of one tensor.
bool is_same(const Tensor& a, const Tensor& b);

/// What the rewrites of its op, and then those of each replacement, make of a tensor. That may be the tensor.
Tensor rewritten(Tensor tensor);

}  // namespace tessera::graph
