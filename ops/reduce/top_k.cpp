// A merge sort, which drops all but the best k of each run as it goes.

#include <algorithm>

#include <tessera/ops/reduce.hpp>

#include "ops/support/element_loop.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Value;
using namespace ops;

namespace {

/// One pass, which merges each pair of sorted runs. The last run may be short, or missing.
struct Merge {
  int axis = 0;
  bool largest = true;
  std::int64_t run = 1;
  std::int64_t merged = 2;  ///< How much of a pair is kept.
};

/// The two runs that an output element comes from.
class RunPair {
 public:
  RunPair(glsl::Invocation& in, const Merge& merge, const Index& at)
      : in_(in),
        merge_(merge),
        at_(at),
        start_(at[merge.axis] / merge.merged * (2 * merge.run)),
        place_(at[merge.axis] % merge.merged) {}

  /// Whether element `left` of the first run comes before the output element.
  [[nodiscard]] Value has_passed(const Coord& left) const {
    return left < place_ && prefers_left(left, place_ - left - 1);
  }

  /// Where the output element is, once `left` elements of the first run have come before it.
  [[nodiscard]] Index source(const Coord& left) const {
    const Coord right = place_ - left;
    return index(choose(prefers_left(left, right), left, right + merge_.run));
  }

 private:
  [[nodiscard]] Index index(const Coord& offset) const {
    return with_coord(at_, merge_.axis, start_ + offset);
  }

  /// A tie goes to the first run, which keeps the sort stable.
  [[nodiscard]] Value prefers_left(const Coord& left, const Coord& right) const {
    const Coord rest = in_.input_shape(0)[merge_.axis] - start_;
    const Value a = in_.read(0, index(left));
    const Value b = in_.read(0, index(right + merge_.run));
    const Value has_left = left < merge_.run && left < rest;
    const Value has_right = right < merge_.run && right + merge_.run < rest;
    return has_left && !(has_right && (merge_.largest ? math::exceeds(b, a) : math::exceeds(a, b)));
  }

  glsl::Invocation& in_;
  const Merge& merge_;
  const Index& at_;
  Coord start_;
  Coord place_;
};

/// `runs` is the values and, after the first pass, their indices. So is the result.
std::vector<Tensor> merge_runs(const std::vector<Tensor>& runs, const Merge& merge) {
  const auto function = [merge](glsl::Invocation& in, const glsl::Block& block) {
    const std::vector<Coord> passed = count_each(
        in, block, merge.run,
        [&](const Index& at, const Coord& left) { return RunPair(in, merge, at).has_passed(left); });
    const std::size_t count = block.elements.size();
    glsl::Values results(2 * count);
    for (std::size_t i = 0; i < count; ++i) {
      const Index source = RunPair(in, merge, block.elements[i]).source(passed[i]);
      results[i] = in.read(0, source);
      results[count + i] = in.input_count() > 1 ? in.read(1, source) : to_value(source[merge.axis]);
    }
    return results;
  };
  const Tensor& values = runs.front();
  const std::int64_t length = values.shape()[merge.axis];
  const std::int64_t kept =
      length / (2 * merge.run) * merge.merged + std::min(length % (2 * merge.run), merge.merged);
  const double reads = 2 * search_steps(merge.run) + 3;
  return graph::apply(
      glsl::block_kernel("top_k", {.reads = reads, .keeps_float32 = true, .keeps_range = true}, function),
      runs, with_size(values.shape(), merge.axis, kept), {values.dtype(), DType::Int32});
}

struct TopK {
  static constexpr std::string_view name = "top_k";
  int axis;
  std::int64_t k;
  bool largest;

  [[nodiscard]] Types infer(const Tensors& inputs) const {
    const Tensor& x = inputs[0];
    require_real(name, x);
    require(k >= 0 && k <= x.shape()[axis], "top_k: k is {}, but axis {} of the input {} has {} elements", k,
            axis, x.shape(), x.shape()[axis]);
    const Shape shape = with_size(x.shape(), axis, k);
    return {{shape, x.dtype()}, {shape, DType::Int32}};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    Tensors runs = op.inputs;
    for (std::int64_t run = 1;; run = std::min(2 * run, k)) {
      const bool is_last = runs.front().shape()[axis] <= 2 * run;
      runs = merge_runs(runs, {axis, largest, run, std::min(2 * run, k)});
      if (is_last) return runs;
    }
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const {
    Placement placement = across(op, input, AxisSet().set(axis));
    placement.axes[axis].exact = false;
    return placement;
  }
};

}  // namespace

Selection top_k(const Tensor& x, std::int64_t k, const TopKOptions& options) {
  const Tensors best =
      graph::make_all(TopK{normalize_axis("top_k", options.axis, x.shape()), k, options.largest}, {x});
  return {best[0], best[1]};
}

OpEntries ops::top_k_entries() {
  using enum Parameter::Kind;
  return {
      {"top_k",
       "The k greatest elements along an axis, sorted, and their indices",
       {required(Integer, "k"), named(Integer, "axis"), flag("smallest")},
       [](First x, Rest a) -> OpResults {
         return top_k(x, a.integer("k"), {a.integer("axis", -1), !a.has("smallest")});
       }},
  };
}

}  // namespace tessera
