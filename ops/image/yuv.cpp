#include <array>

#include <tessera/ops/image.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/image/picture.hpp"
#include "ops/support/arguments.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Value;
using namespace ops;

namespace {

/// Y' = red * R + green * G + blue * B, and how Y', Cb and Cr spread over a sample's values.
struct Coding {
  float red;
  float blue;
  float green = 1 - red - blue;
  float greatest;
  float chroma_zero = (greatest + 1) / 2;
  float black;
  float luma_span;
  float chroma_span;
  float stored_step;  ///< Between two values of a sample, in its word.

  constexpr explicit Coding(const YuvOptions& options)
      : red(std::array{0.299F, 0.2126F, 0.2627F}.at(static_cast<std::size_t>(options.matrix))),
        blue(std::array{0.114F, 0.0722F, 0.0593F}.at(static_cast<std::size_t>(options.matrix))),
        greatest(static_cast<float>((1 << options.bits) - 1)),
        black(options.range == YuvRange::Full ? 0 : 16 * chroma_zero / 128),
        luma_span(options.range == YuvRange::Full ? greatest : 219 * chroma_zero / 128),
        chroma_span(options.range == YuvRange::Full ? greatest : 224 * chroma_zero / 128),
        stored_step(options.high_bits ? 65536 / (greatest + 1) : 1) {}

  /// B - Y' and R - Y' for one step of Cb and of Cr.
  [[nodiscard]] float blue_step() const { return 2 * (1 - blue) / chroma_span; }
  [[nodiscard]] float red_step() const { return 2 * (1 - red) / chroma_span; }
};

struct Plane {
  PictureAxes axes;
  float steps_per_unit = 1;
};

/// How the samples of a plane lie along one axis. All but `Whole` have one for two pixels.
enum class Spacing {
  Whole,
  Centred,  ///< Between pixels 2i and 2i + 1.
  Cosited,  ///< On pixel 2i.
  Fields,   ///< Samples 2i and 2i + 1 cover the even and the odd ones of pixels 4i to 4i + 3.
};
/// Of the rows and the columns.
using Spacings = std::array<Spacing, 2>;

Spacings spacings_of(const YuvOptions& options, bool halves_rows, bool halves_columns) {
  const Spacing rows = options.interlaced                        ? Spacing::Fields
                       : options.siting == ChromaSiting::TopLeft ? Spacing::Cosited
                                                                 : Spacing::Centred;
  const Spacing columns = options.siting == ChromaSiting::Centre ? Spacing::Centred : Spacing::Cosited;
  return {halves_rows ? rows : Spacing::Whole, halves_columns ? columns : Spacing::Whole};
}

/// The value at a pixel, from the `samples` that `read` gives along an axis.
template <class Read>
Value enlarge(const Coord& pixel, std::int64_t samples, Spacing spacing, Filter filter, const Read& read) {
  if (spacing == Spacing::Whole) return read(pixel);
  if (spacing == Spacing::Cosited) return 0.5F * (read(pixel / 2) + read(min((pixel + 1) / 2, samples - 1)));
  if (spacing == Spacing::Fields) {
    const Coord sample = pixel / 4 * 2 + pixel % 2;
    return read(choose(sample < samples, sample, max(sample - 2, 0)));
  }
  if (filter == Filter::Nearest) return read(pixel / 2);
  const Coord neighbour = clamp(pixel / 2 + (pixel % 2) * 2 - 1, 0, samples - 1);
  return 0.75F * read(pixel / 2) + 0.25F * read(neighbour);
}

/// The value of a sample, from the `pixels` that `read` gives along an axis.
template <class Read>
Value subsample(const Coord& sample, std::int64_t pixels, Spacing spacing, const Read& read) {
  if (spacing == Spacing::Whole) return read(sample);
  if (spacing == Spacing::Centred) return 0.5F * (read(sample * 2) + read(min(sample * 2 + 1, pixels - 1)));
  if (spacing == Spacing::Fields) {
    const Coord first = sample / 2 * 4 + sample % 2;
    return 0.5F * (read(first) + read(choose(first + 2 < pixels, first + 2, first)));
  }
  // The low pass of the 5/3 wavelet, mirrored at the ends: the shortest that undoes linear interpolation.
  const auto pair = [&](int distance) {
    const Coord before = sample * 2 - distance;
    const Coord after = sample * 2 + distance;
    return read(min(max(before, Coord(0) - before), pixels - 1)) +
           read(max(min(after, Coord(2 * pixels - 2) - after), 0));
  };
  return 0.75F * read(sample * 2) + 0.25F * pair(1) - 0.125F * pair(2);
}

/// A plane of Y (0), U (1), V (2), or U and V.
struct ToYuvPlane {
  static constexpr std::string_view name = "to_yuv";
  PictureAxes axes;
  YuvOptions options;
  int first_component;
  int components;
  Spacings spacings;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    Shape shape{inputs[0].shape()[0], inputs[0].shape()[1], components};
    for (const int axis : {0, 1})
      shape[axis] = ceil_div(shape[axis], spacings[axis] == Spacing::Whole ? 1 : 2);
    return {shape, options.bits == 8 && !options.high_bits ? DType::UInt8 : DType::Int32};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [axes = axes, first_component = first_component, spacings = spacings,
                      coding = Coding(options), clamps = options.clamp,
                      white = full_scale(op[0].dtype())](glsl::Invocation& in, const glsl::Index& at) {
      const Shape& shape = in.input_shape(0);
      const auto mean = [&](int channel) {
        const int source = axes.channels(shape) == 1 ? 0 : channel;
        const Value stored = subsample(at[0], shape[0], spacings[0], [&](const Coord& row) {
          return subsample(at[1], shape[1], spacings[1], [&](const Coord& column) {
            const Value value = read_float(in, 0, axes.index(row, column, source));
            return clamps ? saturate(value, white) : value;
          });
        });
        return stored / white;
      };
      const std::array rgb{mean(0), mean(1), mean(2)};
      const Value luma = coding.red * rgb[0] + coding.green * rgb[1] + coding.blue * rgb[2];
      const std::array yuv{luma * coding.luma_span + coding.black,
                           (rgb[2] - luma) / coding.blue_step() + coding.chroma_zero,
                           (rgb[0] - luma) / coding.red_step() + coding.chroma_zero};
      return floor(saturate(ops::pick(at[2] + first_component, yuv), coding.greatest) + 0.5F) *
             coding.stored_step;
    };
    double reads = 3;
    for (const Spacing spacing : spacings)
      reads *= spacing == Spacing::Whole ? 1 : spacing == Spacing::Cosited ? 5 : 2;
    return glsl::map_kernel(name, {.cost = 8 + 3 * reads, .reads = reads}, map);
  }
};

struct FromYuv {
  static constexpr std::string_view name = "from_yuv";
  std::array<Plane, 3> formats;
  YuvOptions options;

  static TensorType infer(const Tensors& planes) {
    const Shape shape{planes[0].shape()[0], planes[0].shape()[1], 3};
    check_shape(name, shape);
    return {shape, DType::Float32};
  }

  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const auto map = [formats = formats, coding = Coding(options), options = options](glsl::Invocation& in,
                                                                                      const glsl::Index& at) {
      const auto sample = [&](int plane, int channel) {
        if (plane >= in.input_count()) return Value(coding.chroma_zero);
        const Shape& frame = in.output_shape();
        const Shape& shape = in.input_shape(plane);
        const Spacings spacings = spacings_of(options, shape[0] < frame[0], shape[1] < frame[1]);
        const Value stored =
            enlarge(at[0], shape[0], spacings[0], options.chroma_filter, [&](const Coord& row) {
              return enlarge(at[1], shape[1], spacings[1], options.chroma_filter, [&](const Coord& column) {
                return read_float(in, plane, formats[plane].axes.index(row, column, channel));
              });
            });
        return stored * formats[plane].steps_per_unit;
      };
      const Value y = (sample(0, 0) - coding.black) / coding.luma_span;
      const Value blue = (sample(1, 0) - coding.chroma_zero) * coding.blue_step();
      const Value red =
          ((in.input_count() == 2 ? sample(1, 1) : sample(2, 0)) - coding.chroma_zero) * coding.red_step();
      const Value green = red * (-coding.red / coding.green) - blue * (coding.blue / coding.green);
      const Value value = y + ops::pick(at[2], std::array{red, green, blue});
      return options.clamp ? clamp(value, 0.0F, 1.0F) : value;
    };
    const double reads = options.chroma_filter == Filter::Linear || options.siting == ChromaSiting::TopLeft
                             ? 4
                         : options.siting == ChromaSiting::Left ? 2
                                                                : 1;
    return glsl::map_kernel(name, {.cost = 4 + 2 * reads, .reads = reads}, map);
  }
};

void check_bits(std::string_view op, const YuvOptions& options) {
  require(options.bits >= 8 && options.bits <= 16, "{}: bits is {}, but must be from 8 to 16", op,
          options.bits);
}

}  // namespace

Tensor from_yuv(const std::vector<Tensor>& planes, const YuvOptions& options) {
  require(!planes.empty() && planes.size() <= 3,
          "from_yuv: there are {} planes; give Y, or Y and UV, or Y, U and V", planes.size());
  check_bits("from_yuv", options);
  const Coding coding(options);
  const float greatest_word = options.high_bits ? 65535 : coding.greatest;
  require_same_engine("from_yuv", planes);
  const Shape& luma = planes[0].shape();
  std::array<Plane, 3> formats;
  for (std::size_t i = 0; i < planes.size(); ++i) {
    const Shape& shape = planes[i].shape();
    const int channels = i == 1 && planes.size() == 2 ? 2 : 1;
    formats[i] = {require_picture("from_yuv", planes[i], {1, 2}),
                  (is_integer(planes[i].dtype()) ? 1 : greatest_word) / coding.stored_step};
    require(formats[i].axes.channels(shape) == channels,
            "from_yuv: plane {} of {} is {}, but needs {} channel(s)", i, planes.size(), shape, channels);
    for (const int axis : {0, 1}) {
      require(shape[axis] == luma[axis] || shape[axis] == ceil_div(luma[axis], 2),
              "from_yuv: the chroma plane {} is neither the size of the luma plane {} nor half of it", shape,
              luma);
    }
  }
  return graph::make(FromYuv{formats, options}, planes);
}

Tensor from_yuyv(const Tensor& packed, const YuvOptions& options, YuyvOrder order) {
  const Shape shape = packed.shape();
  require(shape.rank() == 3 && (shape[2] == 4 || (shape[2] == 2 && shape[1] % 2 == 0)),
          "from_yuyv: {} is neither [H, W, 2] with an even width nor [H, W/2, 4]", shape);
  const std::int64_t pairs = shape[1] * shape[2] / 4;
  const std::int64_t luma = order == YuyvOrder::Yuyv ? 0 : 1;
  const auto plane = [&](std::int64_t width, std::int64_t stride, std::int64_t first) {
    return slice(reshape(packed, {shape[0], width, stride}), {{}, {}, {first, first + 1}});
  };
  return from_yuv({plane(2 * pairs, 2, luma), plane(pairs, 4, 1 - luma), plane(pairs, 4, 3 - luma)}, options);
}

std::vector<Tensor> to_yuv(const Tensor& x, YuvFormat format, const YuvOptions& options) {
  const Tensor picture = as_hwc("to_yuv", x, options.layout);
  const PictureAxes axes = require_picture("to_yuv", picture, {1, 3, 4});
  check_bits("to_yuv", options);
  const Tensor luma =
      graph::make(ToYuvPlane{axes, options, 0, 1, {Spacing::Whole, Spacing::Whole}}, {picture});
  if (format == YuvFormat::Grey) return {luma};
  const Spacings spacings =
      spacings_of(options, format == YuvFormat::Nv12 || format == YuvFormat::I420, format != YuvFormat::I444);
  const auto chroma = [&](int first_component, int components) {
    return graph::make(ToYuvPlane{axes, options, first_component, components, spacings}, {picture});
  };
  if (format == YuvFormat::Nv12) return {luma, chroma(1, 2)};
  return {luma, chroma(1, 1), chroma(2, 1)};
}

}  // namespace tessera
