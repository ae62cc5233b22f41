#include <tessera/ops/reduce.hpp>
#include <tessera/ops/sorting.hpp>

#include "ops/reduce/top_k.hpp"
#include "ops/support/element_loop.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"

namespace tessera {

using namespace ops;

namespace {

int sorted_axis(std::string_view op, const Tensor& x, const SortOptions& options) {
  require_real(op, x);
  return normalize_axis(op, options.axis, x.shape());
}

struct SearchSorted {
  static constexpr std::string_view name = "searchsorted";
  bool right;

  static TensorType infer(const Tensors& inputs) {
    for (const Tensor& input : inputs) require_real(name, input);
    require(inputs[0].rank() == 1, "{}: the sorted tensor {} must have rank 1", name, inputs[0].shape());
    return {inputs[1].shape(), DType::Int32};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto function = [*this](glsl::Invocation& in, const glsl::Block& block) {
      const auto comes_before = [&](const glsl::Index& at, const glsl::Coord& position) {
        const glsl::Value element = in.read(0, {position});
        return right ? !math::exceeds(element, in.read(1, at)) : math::exceeds(in.read(1, at), element);
      };
      glsl::Values places;
      for (const glsl::Coord& place : count_each(in, block, in.input_shape(0)[0], comes_before))
        places.push_back(to_value(place));
      return places;
    };
    return glsl::block_kernel(name, {.reads = static_cast<double>(search_steps(op[0].shape()[0]))}, function);
  }
  static std::optional<Placement> place(const Signature& op, int input) {
    return input == 1 ? std::optional(in_place(op, input)) : std::nullopt;
  }
};

template <auto Function>
unstable::OpEntry sort_entry(std::string_view name, std::string_view summary) {
  return {
      name,
      summary,
      {optional(Parameter::Kind::Integer, "axis"), flag("descending")},
      [](First x, Rest a) -> OpResults { return Function(x, {a.integer("axis", -1), a.has("descending")}); }};
}

}  // namespace

Tensor sort(const Tensor& x, const SortOptions& options) {
  return sorted_values(x, sorted_axis("sort", x, options), options.descending);
}
Tensor argsort(const Tensor& x, const SortOptions& options) {
  const int axis = sorted_axis("argsort", x, options);
  return top_k(x, x.shape()[axis], {axis, options.descending}).indices;
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, const SearchOptions& options) {
  return graph::make(SearchSorted{options.right}, {sorted, values});
}

OpEntries ops::sort_entries() {
  return {
      sort_entry<sort>("sort", "Sorts along an axis, by default the last"),
      sort_entry<argsort>("argsort", "The indices that sort along an axis"),
      {"searchsorted",
       "Where values would go in x, which is sorted",
       {required(Parameter::Kind::File, "values"), flag("right")},
       [](First x, Rest a) -> OpResults { return searchsorted(x, a.tensor("values"), {a.has("right")}); }},
  };
}

}  // namespace tessera
