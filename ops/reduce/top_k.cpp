// Values are sorted as integer keys, which makes NaN an ordinary value and a comparison one instruction.

#include "ops/reduce/top_k.hpp"

#include <tessera/ops/reduce.hpp>

#include "ops/reduce/merge_sort.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/float_bits.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {

using glsl::Index;
using glsl::Value;
using namespace ops;

namespace {

/// Makes a float's bits rise with its value. It is its own inverse.
Value flip_negative(const Value& bits) { return math::bitwise_xor(bits, select(bits < 0, INT32_MAX, 0)); }

struct TopK {
  static constexpr std::string_view name = "top_k";
  KeySort sort;
  bool largest;

  [[nodiscard]] Types infer(const Tensors& inputs) const {
    const Tensor& x = inputs[0];
    require_real(name, x);
    require(sort.k >= 0 && sort.k <= x.shape()[sort.axis],
            "top_k: k is {}, but axis {} of the input {} has {} elements", sort.k, sort.axis, x.shape(),
            x.shape()[sort.axis]);
    Types results;
    for (const DType dtype : sort.dtypes(x))
      results.push_back({with_size(x.shape(), sort.axis, sort.k), dtype});
    return results;
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    Tensors parts = merge_sort(op.device, keys_of(op[0]), sort);
    parts[0] = sort.has_indices ? values_at(op[0], parts[1]) : values_of(parts[0], op.dtype());
    return parts;
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const {
    Placement placement = across(op, input, AxisSet().set(sort.axis));
    placement.axes[sort.axis].exact = false;
    return placement;
  }

  /// NaN has the greatest key. Where indices would show their order, the two zeros tie.
  [[nodiscard]] Tensor keys_of(const Tensor& x) const {
    const DType dtype = x.dtype() == DType::Int64 ? DType::Int64 : DType::Int32;
    const auto map = [*this, dtype](glsl::Invocation& in, const Index& at) {
      Value key = in.read(0, at);
      if (key.type() == glsl::Type::Float) {
        key = select(is_nan(key), INT32_MAX, flip_negative(bits_of(key)));
        if (sort.has_indices) key = select(equal(key, -1), 0, key);
      }
      key = convert(key, glsl::type_of(dtype));
      return largest ? math::bitwise_xor(key, -1) : key;
    };
    return graph::apply(glsl::map_kernel(name, {.elementwise = true, .keeps_range = true}, map), {x},
                        x.shape(), dtype);
  }

  [[nodiscard]] Tensor values_of(const Tensor& keys, DType dtype) const {
    const auto map = [*this, dtype](glsl::Invocation& in, const Index& at) {
      const Value key = largest ? math::bitwise_xor(in.read(0, at), -1) : in.read(0, at);
      return is_float(dtype) ? from_bits(flip_negative(key)) : key;
    };
    return graph::apply(
        glsl::map_kernel(name, {.elementwise = true, .keeps_float32 = true, .keeps_range = true}, map),
        {keys}, keys.shape(), dtype);
  }

  [[nodiscard]] Tensor values_at(const Tensor& x, const Tensor& indices) const {
    const auto map = [axis = sort.axis](glsl::Invocation& in, const Index& at) {
      return in.read(0, with_coord(at, axis, to_coord(in.read(1, at), {0, in.input_shape(0)[axis] - 1})));
    };
    return graph::apply(glsl::map_kernel(name, {.keeps_float32 = true, .keeps_range = true}, map),
                        {x, indices}, indices.shape(), x.dtype());
  }
};

}  // namespace

Selection top_k(const Tensor& x, std::int64_t k, const TopKOptions& options) {
  const KeySort sort{.axis = normalize_axis("top_k", options.axis, x.shape()), .k = k, .has_indices = true};
  const Tensors best = graph::make_all(TopK{sort, options.largest}, {x});
  return {best[0], best[1]};
}

Tensor ops::sorted_values(const Tensor& x, int axis, bool descending) {
  return graph::make(TopK{{.axis = axis, .k = x.shape()[axis], .has_indices = false}, descending}, {x});
}

OpEntries ops::top_k_entries() {
  using enum Parameter::Kind;
  return {
      several({"top_k",
               "The k greatest elements along an axis, sorted, and their indices",
               {required(Integer, "k"), named(Integer, "axis"), flag("smallest")},
               [](First x, Rest a) -> OpResults {
                 return top_k(x, a.integer("k"), {a.integer("axis", -1), !a.has("smallest")});
               }}),
  };
}

}  // namespace tessera
