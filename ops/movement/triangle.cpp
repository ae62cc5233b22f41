#include <algorithm>

#include <tessera/ops/movement.hpp>

#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

struct Triangle {
  std::string_view name;
  std::int64_t diagonal;
  bool upper;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    const Tensor& x = inputs[0];
    require(x.rank() >= 2, "{}: the input {} has rank {}, but must have rows and columns", name, x.shape(),
            x.rank());
    return {x.shape(), x.dtype()};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [upper = upper, edge = std::clamp(diagonal, -op.shape()[-2], op.shape()[-1])](
                         Invocation& in, const Index& at) {
      const Coord offset = at.back() - at[at.size() - 2];
      const Value value = in.read(0, at);
      return select(upper ? offset >= edge : offset < edge + 1, value, math::zero_like(value));
    };
    return glsl::map_kernel(name, {.elementwise = true}, map);
  }
  static Placement place(const Signature& op, int input) {
    return across(op, input, axis_set("triangle", {-2, -1}, op.shape()));
  }
};

}  // namespace

Tensor triu(const Tensor& x, std::int64_t diagonal) {
  return graph::make(Triangle{"triu", diagonal, true}, {x});
}
Tensor tril(const Tensor& x, std::int64_t diagonal) {
  return graph::make(Triangle{"tril", diagonal, false}, {x});
}

OpEntries ops::triangle_entries() {
  using enum Parameter::Kind;
  return {
      {"triu",
       "Zeros below a diagonal",
       {optional(Integer, "diagonal")},
       [](First x, Rest a) -> OpResults { return triu(x, a.integer("diagonal")); }},
      {"tril",
       "Zeros above a diagonal",
       {optional(Integer, "diagonal")},
       [](First x, Rest a) -> OpResults { return tril(x, a.integer("diagonal")); }},
  };
}

}  // namespace tessera
