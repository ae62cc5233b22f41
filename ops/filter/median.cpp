#include <limits>

#include <tessera/ops/filters.hpp>

#include "ops/image/picture.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// A larger window does not fit in registers.
constexpr std::int64_t largest_sorted_radius = 2;
/// So that a visit of the window for each bit stays within `max_loop_steps`.
constexpr std::int64_t largest_radius = 10;
constexpr std::int64_t largest_radius_of_bytes = 21;

void order(Value& low, Value& high) {
  const Value swaps = high < low;
  const Value lesser = select(swaps, high, low);
  high = select(swaps, low, high);
  low = lesser;
}

/// Forgetful selection: of two more than half the values, neither the least nor the greatest is the median.
Value median_of(glsl::Values rest) {
  glsl::Values held(rest.begin() + std::ssize(rest) / 2 - 1, rest.end());
  rest.resize(rest.size() - held.size());
  while (true) {
    const std::size_t last = held.size() - 1;
    for (std::size_t i = 0; 2 * i < last; ++i) order(held[i], held[last - i]);
    for (std::size_t i = 1; 2 * i <= last; ++i) {
      order(held.front(), held[i]);
      order(held[last - i], held.back());
    }
    held = glsl::Values(held.begin() + 1, held.end() - 1);
    if (rest.empty()) return held.front();
    held.push_back(rest.back());
    rest.pop_back();
  }
}

struct Median {
  static constexpr std::string_view name = "median_filter";
  PixelWindow window;
  DType dtype;

  [[nodiscard]] int bits() const { return element_bytes(dtype) == 1 ? 8 : 32; }

  [[nodiscard]] Value read(Invocation& in, const Index& at, const Coord& down, const Coord& right) const {
    return convert(window.read(in, at, down, right), is_float(dtype) ? glsl::Type::Float : glsl::Type::Int);
  }

  [[nodiscard]] Value unless_nan(const Value& median, const Value& has_nan) const {
    return is_float(dtype) ? select(has_nan, std::numeric_limits<float>::quiet_NaN(), median) : median;
  }

  [[nodiscard]] Value by_sorting(Invocation& in, const Index& at) const {
    glsl::Values values;
    Value has_nan = false;
    for (std::int64_t down = -window.radius; down <= window.radius; ++down) {
      for (std::int64_t right = -window.radius; right <= window.radius; ++right)
        has_nan = has_nan || is_nan(values.emplace_back(read(in, at, down, right)));
    }
    return unless_nan(median_of(values), has_nan);
  }

  /// Finds the greatest number that no more than half of the window lies below, from its highest bit down.
  [[nodiscard]] glsl::Values by_bisection(Invocation& in, const std::vector<Index>& elements) const {
    const std::size_t count = elements.size();
    const glsl::Range side{-window.radius, window.radius + 1};
    const Value half = to_value(Coord(2 * window.radius * (window.radius + 1)));
    // Each element's number so far, and then whether its window holds NaN.
    glsl::Values found(count, bits() == 8 ? 0 : std::numeric_limits<std::int32_t>::min());
    found.resize(2 * count, false);
    in.loop({0, bits()}, found, [&](const Coord& step) {
      const Value bit = math::left_shift(1, to_value(bits() - 1 - step));
      glsl::Values below(count, 0);
      below.resize(2 * count, false);
      in.loop(side, below, [&](const Coord& down) {
        in.loop(side, below, [&](const Coord& right) {
          for (std::size_t i = 0; i < count; ++i) {
            const Value value = read(in, elements[i], down, right);
            below[i] =
                below[i] + select((is_float(dtype) ? math::order_key(value) : value) < found[i] + bit, 1, 0);
            below[count + i] = below[count + i] || is_nan(value);
          }
        });
      });
      for (std::size_t i = 0; i < count; ++i) {
        found[i] = select(below[i] <= half, found[i] + bit, found[i]);
        found[count + i] = below[count + i];
      }
    });
    for (std::size_t i = 0; i < count && is_float(dtype); ++i)
      found[i] = unless_nan(math::from_order_key(found[i]), found[count + i]);
    found.resize(count);
    return found;
  }

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }

  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const bool sorts = window.radius <= largest_sorted_radius;
    const auto function = [*this, sorts](Invocation& in, const glsl::Block& block) {
      if (!sorts) return by_bisection(in, block.elements);
      glsl::Values medians;
      for (const Index& at : block.elements) medians.push_back(by_sorting(in, at));
      return medians;
    };
    const auto area = static_cast<double>((2 * window.radius + 1) * (2 * window.radius + 1));
    const double reads = sorts ? area : area * bits();
    return glsl::block_kernel(name, {.reads = reads, .flops = (sorts ? 16 : 8) * reads}, function);
  }

  [[nodiscard]] Placement place(const Signature& op, int input) const { return window.place(op, input); }
};

}  // namespace

Tensor median_filter(const Tensor& x, int radius, const FilterOptions& options) {
  require(x.dtype() != DType::Int64, "median_filter: the input {} is int64; cast it", x.shape());
  const auto window =
      PixelWindow::checked(Median::name, x, options.layout, options.edge, radius,
                           element_bytes(x.dtype()) == 1 ? largest_radius_of_bytes : largest_radius);
  return radius == 0 ? x : graph::make(Median{window, x.dtype()}, {x});
}

OpEntries ops::median_entries() {
  return {
      {"median_filter",
       "The middle value of a square around each pixel",
       {required(Parameter::Kind::Integer, "radius"), edge_choice(), layout_choice()},
       [](First x, Rest a) -> OpResults {
         return median_filter(x, a.integer("radius"),
                              {a.choice("layout", ImageLayout::Auto), a.choice("edge", Edge::Clamp)});
       },
       Effect::Filters,
       "median"},
  };
}

}  // namespace tessera
