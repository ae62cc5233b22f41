// He, Sun and Tang's guided filter. In each window, x is fitted by a constant plus a multiple of each of the
// guide's channels. A pixel gets the mean of the fits of the windows that hold it.
//
// What lies between is planar, as [batch, term, channel, H, W]. Term 0 is the constant, and term k is channel
// k - 1 of the guide.

#include <tessera/ops/filters.hpp>

#include "ops/filter/sliding.hpp"
#include "ops/support/placements.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

constexpr PictureAxes planar{.rank = 5, .height = 3, .width = 4, .channel = 2};

/// Its inputs are x, the guide and epsilon.
struct Guided {
  static constexpr std::string_view name = "guided_filter";
  PixelWindow window;
  PictureAxes guide;
  std::int64_t guides;  ///< The guide's channels.

  /// `at` is planar.
  static Value read_pixel(Invocation& in, int input, const PictureAxes& axes, const Index& at,
                          const Coord& channel) {
    Index source = axes.index(at[planar.height], at[planar.width],
                              clamp(channel, 0, axes.channels(in.input_shape(input)) - 1));
    if (axes.rank == 4) source[0] = at[0];
    return read_float(in, input, source);
  }

  /// Each term times each channel, first of the guide and then of x.
  [[nodiscard]] Value product(Invocation& in, const Index& at) const {
    return select(at[1] < 1, 1.0F, read_pixel(in, 1, guide, at, at[1] - 1)) *
           select(at[2] < guides, read_pixel(in, 1, guide, at, at[2]),
                  read_pixel(in, 0, window.axes, at, at[2] - guides));
  }

  /// Solves the normal equations, from the means of those products. Their matrix is positive definite, and so
  /// needs no pivoting.
  [[nodiscard]] Value coefficient(Invocation& in, const Index& at) const {
    const auto mean = [&](int term, const Coord& channel) {
      return in.read(0, {at[0], term, channel, at[3], at[4]});
    };
    const auto count = static_cast<int>(guides);
    const Value epsilon = in.read(1, {});
    std::vector<glsl::Values> rows(count);
    for (int j = 0; j < count; ++j) {
      for (int k = 0; k <= count; ++k) {
        const Coord channel = k < count ? Coord(k) : at[2] + guides;
        rows[j].push_back(mean(1 + j, channel) - mean(0, j) * mean(0, channel));
      }
      rows[j][j] = rows[j][j] + epsilon;
    }
    for (int j = 0; j < count; ++j) {
      // Only rounding can take a pivot below epsilon.
      const Value scale = 1.0F / max(rows[j][j], epsilon);
      for (Value& entry : rows[j]) entry = entry * scale;
      for (int other = 0; other < count; ++other) {
        const Value factor = rows[other][j];
        for (int k = j; k <= count && other != j; ++k) rows[other][k] = rows[other][k] - factor * rows[j][k];
      }
    }
    glsl::Values terms{mean(0, at[2] + guides)};
    for (int j = 0; j < count; ++j) {
      terms.push_back(rows[j][count]);
      terms[0] = terms[0] - terms.back() * mean(0, j);
    }
    return pick(at[1], terms);
  }

  /// Its inputs are the mean coefficients and the guide.
  [[nodiscard]] Value fitted(Invocation& in, const Index& at) const {
    const PictureAxes& axes = window.axes;
    Index source{axes.rank == 4 ? at[0] : 0, 0, axes.channel < 0 ? 0 : at[axes.channel], at[axes.height],
                 at[axes.width]};
    Value sum = in.read(0, source);
    for (std::int64_t k = 0; k < guides; ++k) {
      source[1] = 1 + k;
      sum = multiply_add(in.read(0, source), read_pixel(in, 1, guide, source, k), sum);
    }
    return sum;
  }

  [[nodiscard]] Shape planar_shape(const Shape& x, std::int64_t further_channels) const {
    const PictureAxes& axes = window.axes;
    return {axes.rank == 4 ? x[0] : 1, 1 + guides, further_channels + axes.channels(x), x[axes.height],
            x[axes.width]};
  }

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    check_shape(name, planar_shape(inputs[0].shape(), guides));
    return {inputs[0].shape(), float_dtype(inputs[0].dtype())};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto mean_of = [&](const auto& map, double reads, const Tensors& inputs,
                             std::int64_t further_channels) {
      const Tensor planes = graph::apply(
          glsl::map_kernel(name, {.cost = 4 * reads, .reads = reads, .keeps_float32 = true}, map), inputs,
          planar_shape(op.shape(), further_channels), DType::Float32);
      return slide(name, planes, {planar, window.radius, window.edge}, Fold::Sum, DType::Float32, true);
    };
    const auto terms = static_cast<double>(1 + guides);
    const Tensor moments = mean_of([*this](Invocation& in, const Index& at) { return product(in, at); }, 2,
                                   {op[0], op[1]}, guides);
    const Tensor fits = mean_of([*this](Invocation& in, const Index& at) { return coefficient(in, at); },
                                terms * terms, {moments, op[2]}, 0);
    const auto map = [*this, dtype = op.dtype()](Invocation& in, const Index& at) {
      return narrow(fitted(in, at), dtype);
    };
    return graph::apply(glsl::map_kernel(name, {.cost = terms, .reads = terms}, map), {fits, op[1]},
                        op.shape(), op.dtype());
  }

  [[nodiscard]] std::optional<Placement> place(const Signature& op, int input) const {
    if (op[input].rank() != op.shape().rank()) return std::nullopt;
    return PixelWindow{window.axes, 2 * window.radius, window.edge}.place(op, input);
  }
};

}  // namespace

Tensor guided_filter(const Tensor& x, const Tensor& guide, int radius, const Operand& epsilon,
                     const FilterOptions& options) {
  constexpr std::string_view op = Guided::name;
  const auto window = PixelWindow::checked(op, x, options.layout, options.edge, radius, max_sliding_radius);
  require_real(op, guide);
  const PictureAxes axes =
      picture_axes(op, guide.shape(), guide.rank() == 2 ? ImageLayout::Auto : options.layout);
  const auto size = [](const Tensor& picture, const PictureAxes& its) {
    return Shape{its.rank == 4 ? picture.shape()[0] : 1, picture.shape()[its.height],
                 picture.shape()[its.width]};
  };
  const std::int64_t guides = axes.channels(guide.shape());
  require(size(guide, axes) == size(x, window.axes) && guides >= 1 && guides <= 4,
          "{}: the guide {} must have the size of the input {}, and one to four channels", op, guide.shape(),
          x.shape());
  require(!epsilon.is_number() || epsilon.number().real() > 0, "{}: epsilon is {}, but must be positive", op,
          epsilon.number().real());
  return graph::make(Guided{window, axes, guides},
                     {x, guide, real_scalar(op, "epsilon", x.engine(), epsilon)});
}

OpEntries ops::guided_entries() {
  using enum Parameter::Kind;
  return {
      {"guided_filter",
       "Smooths x, and gives it the edges of a guide",
       {required(File, "guide"), required(Integer, "radius"), required(Real, "epsilon"), edge_choice(),
        layout_choice()},
       [](First x, Rest a) -> OpResults {
         return guided_filter(x, a.tensor("guide"), a.integer("radius"), a.operand("epsilon"),
                              {a.choice("layout", ImageLayout::Auto), a.choice("edge", Edge::Clamp)});
       },
       Effect::Filters},
  };
}

}  // namespace tessera
