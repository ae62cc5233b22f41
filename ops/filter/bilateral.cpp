#include <cmath>

#include <tessera/ops/filters.hpp>

#include "ops/image/picture.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// So that the window stays within `max_loop_steps`.
constexpr std::int64_t largest_bilateral_radius = 62;

/// Its further inputs are what a squared distance and a squared difference add to the logarithm of a weight.
struct Bilateral {
  static constexpr std::string_view name = "bilateral_filter";
  PixelWindow window;

  [[nodiscard]] Value colour_difference(Invocation& in, const Index& at, const Coord& down,
                                        const Coord& right) const {
    Value sum = 0.0F;
    for (std::int64_t channel = 0; channel < window.axes.channels(in.input_shape(0)); ++channel) {
      const Index own = window.axes.channel < 0 ? at : with_coord(at, window.axes.channel, channel);
      sum = sum + abs(window.read(in, own, down, right) - read_float(in, 0, own));
    }
    return sum;
  }

  [[nodiscard]] glsl::Values means(Invocation& in, const std::vector<Index>& elements, DType dtype) const {
    const std::size_t count = elements.size();
    const glsl::Range side{-window.radius, window.radius + 1};
    glsl::Values sums(2 * count, 0.0F);  // Of the weighted values, and then of the weights.
    in.loop(side, sums, [&](const Coord& down) {
      in.loop(side, sums, [&](const Coord& right) {
        const Value distance =
            convert(to_value(down) * to_value(down) + to_value(right) * to_value(right), glsl::Type::Float);
        const Value counts = distance <= in.ratio(static_cast<double>(window.radius * window.radius));
        for (std::size_t i = 0; i < count; ++i) {
          const Value difference = colour_difference(in, elements[i], down, right);
          const Value weight = exp(distance * in.read(1, {}) + difference * difference * in.read(2, {}));
          sums[i] = select(counts, multiply_add(weight, window.read(in, elements[i], down, right), sums[i]),
                           sums[i]);
          sums[count + i] = select(counts, sums[count + i] + weight, sums[count + i]);
        }
      });
    });
    for (std::size_t i = 0; i < count; ++i)
      sums[i] = narrow(round_to(sums[i] / sums[count + i], dtype), dtype);
    sums.resize(count);
    return sums;
  }

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto reads = static_cast<double>((2 * window.radius + 1) * (2 * window.radius + 1));
    return glsl::block_kernel(name, {.reads = reads, .flops = 24 * reads},
                              [*this, dtype = op.dtype()](Invocation& in, const glsl::Block& block) {
                                return means(in, block.elements, dtype);
                              });
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const { return window.place(op, input); }
};

}  // namespace

Tensor bilateral_filter(const Tensor& x, float space_sigma, float colour_sigma,
                        const BilateralOptions& options) {
  constexpr std::string_view op = Bilateral::name;
  require(x.dtype() != DType::Boolean, "{}: bools cannot be blurred; cast them", op);
  const auto falloff = [&](float sigma) {
    require(sigma > 1e-18F && std::isfinite(sigma), "{}: a sigma is {}, but must be positive and finite", op,
            sigma);
    return graph::scalar(x.engine(), -0.5 / sigma / sigma, DType::Float32);
  };
  const Tensors inputs{x, falloff(space_sigma), falloff(colour_sigma)};
  const auto usual = static_cast<int>(std::clamp(std::nearbyint(1.5 * space_sigma), 1.0, 1e9));
  const auto window = PixelWindow::checked(op, x, options.layout, options.edge,
                                           options.radius.value_or(usual), largest_bilateral_radius);
  require(window.axes.channels(x.shape()) <= 4,
          "{}: the input {} has {} channels, and the limit is 4; check the layout", op, x.shape(),
          window.axes.channels(x.shape()));
  return window.radius == 0 ? x : graph::make(Bilateral{window}, inputs);
}

OpEntries ops::bilateral_entries() {
  using enum Parameter::Kind;
  return {
      {"bilateral_filter",
       "Blurs, but keeps edges",
       {required(Real, "space_sigma"), required(Real, "colour_sigma"), named(Integer, "radius"),
        edge_choice(), layout_choice()},
       [](First x, Rest a) -> OpResults {
         return bilateral_filter(x, a.real("space_sigma"), a.real("colour_sigma"),
                                 {a.choice("layout", ImageLayout::Auto), a.choice("edge", Edge::Clamp),
                                  a.optional_integer("radius")});
       },
       Effect::Filters,
       "bilateral"},
  };
}

}  // namespace tessera
