// Each pixel looks for the first mark that covers it.

#include <array>
#include <cmath>

#include <tessera/ops/detection.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/image/picture.hpp"
#include "ops/support/element_loop.hpp"
#include "ops/support/placements.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

struct Marker {
  enum Input : std::uint8_t { Picture, Marks, Count, Colours, Size };

  PictureAxes axes;
  std::int64_t parts;  ///< The rows of the marks that make one.
  DType dtype;
  float colour_scale;

  static Value covers(Invocation& in, const Coord& row, const std::array<Value, 2>& pixel) {
    const auto read = [&](int column) { return read_float(in, Marks, {row, column}); };
    const Value size = in.read(Size, {});
    if (in.input_shape(Marks)[1] == 2) {
      const Value distance =
          (read(0) - pixel[0]) * (read(0) - pixel[0]) + (read(1) - pixel[1]) * (read(1) - pixel[1]);
      return !is_nan(distance) && distance <= size * size;
    }
    const auto is_within = [&](const Value& margin) {
      Value holds = true;
      for (const int side : {0, 1}) {
        const Value centre = pixel.at(side) + 0.5F;
        holds = holds && math::ordered(read(side), read(side + 2)) && centre >= read(side) + margin &&
                centre < read(side + 2) - margin;
      }
      return holds;
    };
    return is_within(0.0F) && !is_within(size);
  }

  [[nodiscard]] Value colour(Invocation& in, const Coord& mark, const Index& at) const {
    const auto read = [&](const Coord& channel) {
      return read_float(in, Colours, glsl::broadcast_index({mark, channel}, in.input_shape(Colours))) *
             colour_scale;
    };
    if (axes.channels(in.output_shape()) == 1) return 0.299F * read(0) + 0.587F * read(1) + 0.114F * read(2);
    return select(at[axes.channel] < 3, read(min(at[axes.channel], Coord(2))), full_scale(dtype));
  }

  glsl::Values operator()(Invocation& in, const glsl::Block& block) const {
    const std::int64_t rows = in.input_shape(Marks)[0];
    const Coord count =
        clamp(to_coord(math::saturated(in.read(Count, {})), glsl::any_int), 0, rows / parts) * parts;
    glsl::Values results = fold_each(
        in, block, {0, count}, [](const Index&) { return -1; },
        [&](const Index& at, const Coord& row, const Value& first) {
          const auto along = [&](int axis) { return convert(to_value(at[axis]), glsl::Type::Float); };
          return select(first < 0 && covers(in, row, {along(axes.width), along(axes.height)}), to_value(row),
                        first);
        });
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Index& at = block.elements[i];
      const Value painted =
          round_to(colour(in, to_coord(max(results[i], 0), {0, rows - 1}) / parts, at), dtype);
      results[i] = select(results[i] < 0, in.read(Picture, at), narrow(painted, dtype));
    }
    return results;
  }
};

struct DrawMarks {
  std::string_view name;
  Marker marker;

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto rows = static_cast<double>(op[Marker::Marks].shape()[0]);
    return glsl::block_kernel(
        name, {.reads = rows, .coordinate_inputs = 1U << Marker::Marks, .flops = 4 * rows}, marker);
  }
  [[nodiscard]] std::optional<Placement> place(const Signature& op, int input) const {
    if (input != Marker::Picture) return std::nullopt;
    return across(op, input, AxisSet().set(marker.axes.height).set(marker.axes.width));
  }
};

Tensor draw_marks(std::string_view op, const Tensor& picture, const Tensor& marks,
                  const MarkOptions& options) {
  const Engine engine = picture.engine();
  const Tensor colours = options.colours ? options.colours : engine.tensor({3}, {0.0F, 1.0F, 0.0F});
  for (const Tensor& input : {picture, marks, colours}) require_real(op, input);
  const PictureAxes axes = picture_axes(op, picture.shape(), options.layout);
  const std::int64_t channels = axes.channels(picture.shape());
  require(channels == 1 || channels == 3 || channels == 4,
          "{}: the input {} has {} channels, and a picture has 1, 3 or 4; check the layout", op,
          picture.shape(), channels);
  const std::int64_t count = marks.shape()[0];
  require(colours.shape() == Shape{3} || colours.shape() == Shape{count, 3},
          "{}: the colours {} are neither [3] nor [{}, 3]", op, colours.shape(), count);
  require(options.size >= 0 && std::isfinite(options.size),
          "{}: the size is {}, but must be finite and not negative", op, options.size);
  if (options.count) require_integer(op, "count", options.count);
  require(!options.count || options.count.shape().elements() == 1, "{}: the count must be one number", op);
  const std::int64_t rows = marks.shape().elements() / marks.shape()[-1];
  if (rows > glsl::max_loop_steps)
    fail(ErrorCode::LimitExceeded, "{}: there are {} marks, and the limit is {}; scatter so many", op, rows,
         glsl::max_loop_steps);
  if (rows == 0) return picture;
  const Marker marker{axes, rows / count, picture.dtype(),
                      full_scale(picture.dtype()) / full_scale(colours.dtype())};
  return graph::make(DrawMarks{op, marker},
                     {picture, reshape(marks, {rows, -1}),
                      options.count ? reshape(options.count, {}) : graph::scalar(engine, count, DType::Int32),
                      colours, graph::scalar(engine, options.size, DType::Float32)});
}

template <auto Function>
unstable::OpEntry mark_entry(std::string_view name, std::string_view summary) {
  using enum Parameter::Kind;
  return {name,
          summary,
          {required(File, "marks"), named(File, "count"), named(File, "colours"), named(Real, "size"),
           layout_choice()},
          [](First x, Rest a) -> OpResults {
            return Function(x, a.tensor("marks"),
                            {a.tensor("count"), a.tensor("colours"), a.real("size", 2),
                             a.choice("layout", ImageLayout::Auto)});
          }};
}

}  // namespace

Tensor draw_boxes(const Tensor& picture, const Tensor& boxes, const MarkOptions& options) {
  require(boxes.rank() == 2 && boxes.shape()[1] == 4, "draw_boxes: the boxes are {}, but must be [N, 4]",
          boxes.shape());
  return draw_marks("draw_boxes", picture, boxes, options);
}

Tensor draw_points(const Tensor& picture, const Tensor& points, const MarkOptions& options) {
  require((points.rank() == 2 || points.rank() == 3) && points.shape()[-1] == 2,
          "draw_points: the points are {}, but must be [N, 2] or [N, K, 2]", points.shape());
  return draw_marks("draw_points", picture, points, options);
}

OpEntries ops::mark_entries() {
  return {mark_entry<draw_boxes>("draw_boxes", "Outlines boxes [N, 4] on a picture"),
          mark_entry<draw_points>("draw_points", "Draws discs at points [N, 2] on a picture")};
}

}  // namespace tessera
