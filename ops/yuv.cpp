#include <array>

#include <tessera/ops/image.hpp>

#include "engine/graph.hpp"
#include "ops/arguments.hpp"
#include "ops/picture.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Value;

namespace {

constexpr float chroma_zero = 128;

/// Y' = red * R + green * G + blue * B, and how Y', Cb and Cr spread over a byte.
struct Coding {
  float red;
  float blue;
  float green = 1 - red - blue;
  float black;
  float luma_span;
  float chroma_span;

  explicit Coding(const YuvOptions& options)
      : red(options.matrix == YuvMatrix::Bt601 ? 0.299F : 0.2126F),
        blue(options.matrix == YuvMatrix::Bt601 ? 0.114F : 0.0722F),
        black(options.range == YuvRange::Full ? 0 : 16),
        luma_span(options.range == YuvRange::Full ? 255 : 219),
        chroma_span(options.range == YuvRange::Full ? 255 : 224) {}

  /// B - Y' and R - Y' for one step of Cb and of Cr.
  [[nodiscard]] float blue_step() const { return 2 * (1 - blue) / chroma_span; }
  [[nodiscard]] float red_step() const { return 2 * (1 - red) / chroma_span; }
};

struct Plane {
  ops::PictureAxes axes;
  float bytes_per_unit = 1;
};

/// A value along an axis of `size` pixels, from the `samples` that `read` gives: as many, or half as many.
template <class Read>
Value enlarge(const Coord& pixel, std::int64_t size, std::int64_t samples, Filter filter, const Read& read) {
  if (samples == size) return read(pixel);
  if (filter == Filter::Nearest) return read(pixel / 2);
  const Coord neighbour = clamp(pixel / 2 + (pixel % 2) * 2 - 1, 0, samples - 1);
  return 0.75F * read(pixel / 2) + 0.25F * read(neighbour);
}

/// A plane of Y (0), U (1), V (2), or U and V. Each sample is the mean of `step` x `step` pixels.
Tensor encode_plane(const Tensor& picture, const ops::PictureAxes& axes, const Coding& coding,
                    int first_component, int components, int step) {
  const auto map = [=, white = ops::full_scale(picture.dtype())](glsl::Invocation& in,
                                                                 const glsl::Index& at) {
    const Shape& shape = in.input_shape(0);
    const auto mean = [&](int channel) {
      Value total = 0.0F;
      for (int pixel = 0; pixel < step * step; ++pixel) {
        const Coord row = min(at[0] * step + pixel / step, shape[0] - 1);
        const Coord column = min(at[1] * step + pixel % step, shape[1] - 1);
        const int source = axes.channels(shape) == 1 ? 0 : channel;
        total = total + ops::saturate(ops::read_float(in, 0, axes.index(row, column, source)), white);
      }
      return total / (white * static_cast<float>(step * step));
    };
    const Value luma = coding.red * mean(0) + coding.green * mean(1) + coding.blue * mean(2);
    const std::array yuv{luma * coding.luma_span + coding.black,
                         (mean(2) - luma) / coding.blue_step() + chroma_zero,
                         (mean(0) - luma) / coding.red_step() + chroma_zero};
    return ops::to_byte(ops::pick(at[2] + first_component, yuv));
  };
  const double reads = 3.0 * step * step;
  const Shape shape{ceil_div(picture.shape()[0], step), ceil_div(picture.shape()[1], step), components};
  return graph::apply(glsl::map_kernel("to_yuv", {.cost = 8 + 3 * reads, .reads = reads}, map), {picture},
                      shape, DType::UInt8);
}

}  // namespace

Tensor from_yuv(const std::vector<Tensor>& planes, const YuvOptions& options) {
  require(planes.size() == 2 || planes.size() == 3,
          "from_yuv: there are {} planes; give Y and UV, or Y, U and V", planes.size());
  ops::require_same_engine("from_yuv", planes);
  const Shape& luma = planes[0].shape();
  std::array<Plane, 3> formats;
  for (std::size_t i = 0; i < planes.size(); ++i) {
    const Shape& shape = planes[i].shape();
    const int channels = i == 1 && planes.size() == 2 ? 2 : 1;
    formats[i] = {ops::require_picture("from_yuv", planes[i], {1, 2}),
                  255 / ops::full_scale(planes[i].dtype())};
    require(formats[i].axes.channels(shape) == channels,
            "from_yuv: plane {} of {} is {}, but needs {} channel(s)", i, planes.size(), shape, channels);
    for (const int axis : {0, 1}) {
      require(shape[axis] == luma[axis] || shape[axis] == ceil_div(luma[axis], 2),
              "from_yuv: the chroma plane {} is neither the size of the luma plane {} nor half of it", shape,
              luma);
    }
  }

  const auto map = [formats, coding = Coding(options), filter = options.chroma_filter](
                       glsl::Invocation& in, const glsl::Index& at) {
    const auto sample = [&](int plane, int channel) {
      const Shape& frame = in.output_shape();
      const Shape& shape = in.input_shape(plane);
      const Value stored = enlarge(at[0], frame[0], shape[0], filter, [&](const Coord& row) {
        return enlarge(at[1], frame[1], shape[1], filter, [&](const Coord& column) {
          return ops::read_float(in, plane, formats[plane].axes.index(row, column, channel));
        });
      });
      return stored * formats[plane].bytes_per_unit;
    };
    const Value y = (sample(0, 0) - coding.black) / coding.luma_span;
    const Value blue = (sample(1, 0) - chroma_zero) * coding.blue_step();
    const Value red =
        ((in.input_count() == 2 ? sample(1, 1) : sample(2, 0)) - chroma_zero) * coding.red_step();
    const Value green = red * (-coding.red / coding.green) - blue * (coding.blue / coding.green);
    return clamp(y + ops::pick(at[2], std::array{red, green, blue}), 0.0F, 1.0F);
  };
  const Shape shape{luma[0], luma[1], 3};
  ops::check_shape("from_yuv", shape);
  const double reads = options.chroma_filter == Filter::Linear ? 4 : 1;
  return graph::apply(glsl::map_kernel("from_yuv", {.cost = 4 + 2 * reads, .reads = reads}, map), planes,
                      shape, DType::Float32);
}

std::vector<Tensor> to_yuv(const Tensor& picture, YuvFormat format, const YuvOptions& options) {
  const ops::PictureAxes axes = ops::require_picture("to_yuv", picture, {1, 3, 4});
  const auto plane = [&](int first_component, int components, int step) {
    return encode_plane(picture, axes, Coding(options), first_component, components, step);
  };
  if (format == YuvFormat::Nv12) return {plane(0, 1, 1), plane(1, 2, 2)};
  const int step = format == YuvFormat::I420 ? 2 : 1;
  return {plane(0, 1, 1), plane(1, 1, step), plane(2, 1, step)};
}

}  // namespace tessera
