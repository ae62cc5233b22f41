#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/imaging/checks.hpp"

namespace tessera::testing {
namespace {

using reference::tabulate;
using enum Interpolation;
using enum CoordinateMode;

/// A filter's weight at a distance, as the textbooks give it.
double filter(Interpolation interpolation, double distance, double a) {
  const double d = std::abs(distance);
  if (interpolation == Linear) return std::max(1 - d, 0.0);
  if (d <= 1) return (a + 2) * d * d * d - (a + 3) * d * d + 1;
  return d < 2 ? a * d * d * d - 5 * a * d * d + 8 * a * d - 4 * a : 0;
}

/// The decimal number that a float was written as.
double as_written(float number) { return std::stod(std::to_string(number)); }

/// ONNX's formulas. Rounding to 1e-9 restores the ties that doubles miss.
double source_point(CoordinateMode mode, double i, double from, double to, double scale, double start,
                    double end) {
  double point = (i + 0.5) / scale - 0.5;
  if (mode == HalfPixelSymmetric) point += from / 2 * (1 - to / (scale * from));
  if (mode == PytorchHalfPixel && to == 1) point = 0;
  if (mode == TfHalfPixelForNn) point += 0.5;
  if (mode == AlignCorners) point = to == 1 ? 0 : i * (from - 1) / (to - 1);
  if (mode == Asymmetric) point = i / scale;
  if (mode == TfCropAndResize)
    point = (from - 1) * (to == 1 ? (start + end) / 2 : start + i * (end - start) / (to - 1));
  const double halves = std::round(2 * point) / 2;
  return std::abs(point - halves) < 1e-9 ? halves : point;
}

double nearest_element(NearestMode mode, double point) {
  if (mode == NearestMode::Floor) return std::floor(point);
  if (mode == NearestMode::Ceil) return std::ceil(point);
  return mode == NearestMode::RoundPreferCeil ? std::floor(point + 0.5) : std::ceil(point - 0.5);
}

Axes listed_axes(const ResizeOptions& options) { return options.axes.list().value_or(Axes{}); }

/// Resizes the `k`th of the options' axes. What lies outside a region of interest becomes NaN.
Table resize_axis(const Table& x, const ResizeOptions& options, std::size_t k) {
  const int axis = x.axis(listed_axes(options)[k]);
  const auto from = static_cast<double>(x.shape[axis]);
  const double scale = options.scales.empty() ? options.sizes[k] / from : as_written(options.scales[k]);
  Sizes shape = x.shape;
  shape[axis] = static_cast<std::int64_t>(from * scale + 1e-9);
  const double start = options.roi.empty() ? 0 : as_written(options.roi[k]);
  const double end = options.roi.empty() ? 1 : as_written(options.roi[listed_axes(options).size() + k]);
  return tabulate(shape, DType::Float32, [&](Sizes at) {
    const double point = source_point(options.coordinates, at[axis], from, shape[axis], scale, start, end);
    if (options.coordinates == TfCropAndResize && (point < 0 || point > from - 1)) return std::nan("");
    const auto read = [&](double element) {
      at[axis] = static_cast<std::int64_t>(std::clamp(element, 0.0, from - 1));
      return x[at];
    };
    if (options.interpolation == Nearest) return read(nearest_element(options.nearest, point));
    const double squeeze = options.antialias ? std::min(scale, 1.0) : 1;
    double sum = 0;
    double total = 0;
    for (auto element = std::llround(point - 3 / squeeze); element < point + 3 / squeeze; ++element) {
      if (options.exclude_outside && (element < 0 || element >= from)) continue;
      const double weight =
          filter(options.interpolation, (element - point) * squeeze, options.cubic_coefficient);
      sum += weight * read(element);
      total += weight;
    }
    return sum / total;
  });
}

Table expected_resize(Table x, const ResizeOptions& options) {
  for (std::size_t k = 0; k < listed_axes(options).size(); ++k) x = resize_axis(x, options, k);
  std::ranges::replace_if(
      x.values, [](double value) { return std::isnan(value); }, options.extrapolation_value);
  return x;
}

Op resizing(const ResizeOptions& options) {
  return [=](const Tensors& in) { return resize(in[0], options); };
}

TEST_CASE("resize follows ONNX in every mode on the host") {
  const Table x = random_table({5, 7});
  const std::vector<ResizeOptions> targets{{.sizes = {10, 28}},      {.sizes = {8, 3}},
                                           {.sizes = {1, 9}},        {.sizes = {15, 2}},
                                           {.scales = {0.6F, 2.5F}}, {.scales = {1.7F, 0.5F}}};
  for (ResizeOptions options : targets) {
    options.axes = {0, 1};
    options.roi = {-0.2F, 0.9F, 0.75F, 0.1F};
    options.extrapolation_value = 9;
    for (int mode = 0; mode <= static_cast<int>(TfCropAndResize); ++mode) {
      options.coordinates = static_cast<CoordinateMode>(mode);
      for (int variant = 0; variant < 12; ++variant) {
        options.interpolation = static_cast<Interpolation>(variant / 4);
        options.nearest = static_cast<NearestMode>(variant % 4);
        options.antialias = variant % 2 == 1;
        // This mode reaches past the last element, where linear weights that exclude the outside are all 0.
        options.exclude_outside = variant % 4 >= 2 && options.coordinates != TfHalfPixelForNn;
        const Table expected = expected_resize(x, options);
        INFO("to " << expected.shape[0] << "x" << expected.shape[1] << ", mode " << mode << ", variant "
                   << variant);
        check_on_host("resize", resizing(options), {x}, expected);
      }
    }
  }
}

TEST_CASE("resize gives the same on the GPU") {
  const Table x = random_table({3, 5, 7});
  const std::vector<ResizeOptions> all{
      {.axes = {1, 2}, .scales = {2, 2}},
      {.axes = {0, 1}, .scales = {2, 4}, .coordinates = Asymmetric},
      {.axes = {-1, -2}, .sizes = {11, 3}, .coordinates = AlignCorners},
      {.axes = {0, 1, 2}, .sizes = {4, 9, 5}, .coordinates = PytorchHalfPixel},
      {.axes = {1, 2},
       .scales = {2, 3},
       .interpolation = Nearest,
       .coordinates = Asymmetric,
       .nearest = NearestMode::Floor},
      {.axes = {1, 2}, .scales = {0.6F, 1.5F}, .interpolation = Nearest},
      {.axes = {1, 2}, .sizes = {3, 10}, .interpolation = Nearest, .coordinates = TfHalfPixelForNn},
      {.axes = {1, 2}, .scales = {1.5F, 0.8F}, .interpolation = Cubic, .coordinates = HalfPixelSymmetric},
      {.axes = {0, 1, 2},
       .scales = {2, 2, 2},
       .interpolation = Cubic,
       .exclude_outside = true,
       .cubic_coefficient = -0.5F},
      {.axes = {1, 2}, .sizes = {9, 2}, .antialias = true},
      {.axes = {1, 2},
       .scales = {0.6F, 0.6F},
       .interpolation = Cubic,
       .antialias = true,
       .exclude_outside = true},
      {.axes = {1, 2},
       .sizes = {6, 5},
       .coordinates = TfCropAndResize,
       .roi = {0.4F, 1.2F, 1.3F, 0.1F},
       .extrapolation_value = 10},
  };
  for (std::size_t i = 0; i < all.size(); ++i) {
    check_on_gpu("resize " + std::to_string(i), resizing(all[i]), {x}, expected_resize(x, all[i]));
  }
}

TEST_CASE("nearest resizing decides ties exactly on long axes") {
  // Every tenth point of the first is a tie, and the products of the second overflow 32 bits.
  for (const Sizes& sizes : {Sizes{41 * 97, 10 * 97}, Sizes{1'300'021, 100'003}}) {
    const std::int64_t from = sizes[0];
    const std::int64_t to = sizes[1];
    Table x({from}, DType::Int32);
    std::iota(x.values.begin(), x.values.end(), 0);
    const Table expected = tabulate({to}, DType::Int32, [&](const Sizes& at) {
      const std::int64_t element = at[0] * from / to;
      return static_cast<double>(element);
    });
    const ResizeOptions options{
        .sizes = {to}, .interpolation = Nearest, .coordinates = Asymmetric, .nearest = NearestMode::Floor};
    const Tensor result = resize(shared_engine().tensor(to_array(x)), options);
    check_values(read_computed(result), expected);
  }
}

TEST_CASE("resize keeps dtypes") {
  check_on_both("uint8 saturates",
                resizing({.scales = {2}, .interpolation = Cubic, .coordinates = Asymmetric}),
                {table({4}, {0, 0, 255, 255}, DType::UInt8)},
                table({8}, {0, 0, 0, 128, 255, 255, 255, 255}, DType::UInt8));
  check_on_both("int32 is exact", resizing({.scales = {2}, .interpolation = Nearest}),
                {table({1}, {16777217}, DType::Int32)}, table({2}, {16777217, 16777217}, DType::Int32));
}

TEST_CASE("resize works out sizes") {
  const Tensor x = zeros(shared_engine(), {10, 4});
  CHECK(resize(x, {.scales = {0.7F, 0.6F}}).shape() == Shape{7, 2});
  CHECK(resize(x, {.sizes = {5, 5}, .aspect = AspectPolicy::NotLarger}).shape() == Shape{5, 2});
  CHECK(resize(x, {.sizes = {5, 5}, .aspect = AspectPolicy::NotSmaller}).shape() == Shape{13, 5});
  CHECK(resize(x, {.sizes = {0, 3}}).read<float>().empty());

  CHECK_ERROR(resize(x, {.sizes = {5}}), InvalidArgument, "resize", "1 sizes", "[10, 4]");
  CHECK_ERROR(resize(x, {.sizes = {5, 5}, .scales = {1, 1}}), InvalidArgument, "both");
  CHECK_ERROR(resize(x, {.axes = {0, -2}, .sizes = {5, 5}}), InvalidArgument, "twice");
  CHECK_ERROR(resize(x, {.scales = {1, -1}}), InvalidArgument, "-1");
  CHECK_ERROR(resize(x, {.scales = {1, std::nanf("")}}), InvalidArgument, "nan");
  CHECK_ERROR(resize(x, {.scales = {1e30F, 1}}), LimitExceeded, "resize");
  CHECK_ERROR(resize(x, {.sizes = {5, 5}, .coordinates = TfCropAndResize, .roi = {0, 1}}), InvalidArgument,
              "roi");
  CHECK_ERROR(resize(zeros(x.engine(), {0}), {.sizes = {2}}), InvalidArgument, "empty");
  CHECK_ERROR(resize(zeros(x.engine(), {90000}), {.sizes = {2}, .antialias = true}), LimitExceeded,
              "two steps");
}

TEST_CASE("letterbox centres a picture between bars") {
  const Table x = random_table({1, 3, 3, 6});
  const Table fitted = expected_resize(x, {.axes = {2, 3}, .sizes = {4, 8}});
  const auto boxed = [](const Tensors& in) {
    const Letterbox result = letterbox(in[0], {.width = 8, .height = 7, .fill = 0.5F});
    const auto [left, top, width, height] = result.content;
    CHECK(std::vector{left, top, width, height} == std::vector{0, 1, 8, 4});
    return result.tensor;
  };
  const auto source = [](const Sizes& at) { return Sizes{at[0], at[1], at[2] - 1, at[3]}; };
  check_on_both("letterbox", boxed, {x}, reference::remap(fitted, {1, 3, 7, 8}, source, 0.5));
  CHECK(letterbox(zeros(shared_engine(), {900, 2, 3}), {.width = 9, .height = 9}).content.width == 1);
  CHECK_ERROR(letterbox(zeros(shared_engine(), {2, 2}), {.width = 4}), InvalidArgument, "letterbox", "4x0");
}

// ---- grid_sample

std::int64_t grid_element(std::int64_t at, std::int64_t size, const GridSampleOptions& options) {
  if (options.padding != GridPadding::Reflection) {
    return walk_to(at, size, options.padding == GridPadding::Zeros ? Edge::Constant : Edge::Clamp);
  }
  if (!options.align_corners || size == 1) return walk_to(at, size, Edge::Mirror);
  while (at < 0 || at >= size) at = at < 0 ? -at : 2 * (size - 1) - at;
  return at;
}

Table expected_samples(const Table& x, const Table& grid, const GridSampleOptions& options) {
  const int spatial = x.rank() - 2;
  Sizes shape{x.shape[0], x.shape[1]};
  shape.insert(shape.end(), grid.shape.begin() + 1, grid.shape.end() - 1);
  return tabulate(shape, DType::Float32, [&](const Sizes& at) {
    double sum = 0;
    reference::for_each(Sizes(spatial, 4), [&](const Sizes& tap) {
      Sizes source = at;
      double weight = 1;
      for (int k = 0; k < spatial; ++k) {
        Sizes in_grid{at[0]};
        in_grid.insert(in_grid.end(), at.begin() + 2, at.end());
        in_grid.push_back(spatial - 1 - k);
        const auto size = static_cast<double>(x.shape[2 + k]);
        const double unit = (grid[in_grid] + 1) / 2;
        const double point = options.align_corners ? unit * (size - 1) : unit * size - 0.5;
        const double element = std::floor(point) - 1 + static_cast<double>(tap[k]);
        weight *= options.interpolation == Nearest ? element == std::nearbyint(point)
                                                   : filter(options.interpolation, element - point, -0.75);
        source[2 + k] = grid_element(static_cast<std::int64_t>(element), x.shape[2 + k], options);
      }
      if (x.position(source) >= 0) sum += weight * x[source];
    });
    return sum;
  });
}

Op sampling(const GridSampleOptions& options) {
  return [=](const Tensors& in) { return grid_sample(in[0], in[1], options); };
}

TEST_CASE("grid_sample follows ONNX in every mode") {
  const Table x = random_table({2, 3, 3, 5});
  Table grid = random_table({2, 3, 3, 2}, -3.5, 3.5);
  std::ranges::copy(std::vector{-1.0, -1.0, 1.0, 1.0, 0.25, 0.5, -0.25, -0.5}, grid.values.begin());  // Ties.
  for (int variant = 0; variant < 18; ++variant) {
    const GridSampleOptions options{static_cast<Interpolation>(variant % 3),
                                    static_cast<GridPadding>(variant / 3 % 3), variant >= 9};
    const std::string name = "grid_sample " + std::to_string(variant);
    const Table expected = expected_samples(x, grid, options);
    check_on_host(name, sampling(options), {x, grid}, expected);
    if (variant % 2 == 0 || exhaustive()) check_on_gpu(name, sampling(options), {x, grid}, expected);
  }
}

TEST_CASE("grid_sample takes one to three spatial axes") {
  const GridSampleOptions mirrored{Cubic, GridPadding::Reflection, true};
  const Table volume = random_table({1, 2, 3, 1, 5});
  const Table points = random_table({1, 3, 2, 3, 3}, -1.5, 1.5);
  check_on_both("volume", sampling({}), {volume, points}, expected_samples(volume, points, {}));
  check_on_host("cubic volume", sampling(mirrored), {volume, points},
                expected_samples(volume, points, mirrored));

  const double inf = std::numeric_limits<double>::infinity();
  check_on_both("far points", sampling({}), {table({1, 1, 2}, {3, 5}), table({1, 3, 1}, {-inf, 0, inf})},
                table({1, 1, 3}, {0, 4, 0}));

  const Tensor x = zeros(shared_engine(), {1, 1, 2, 2});
  CHECK_ERROR(grid_sample(x, zeros(x.engine(), {1, 2, 2, 3})), InvalidArgument, "grid_sample",
              "[1, 2, 2, 3]");
  CHECK_ERROR(grid_sample(x, zeros(x.engine(), {1, 2, 2, 2}, DType::Int32)), InvalidArgument, "int32");
}

// ---- gaussian_blur

Table expected_blur(const Table& x, int height_axis, double sigma, int radius, Edge edge) {
  return tabulate(x.shape, DType::Float32, [&](const Sizes& at) {
    double sum = 0;
    double total = 0;
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        Sizes source = at;
        source[height_axis] = walk_to(at[height_axis] + dy, x.shape[height_axis], edge);
        source[height_axis + 1] = walk_to(at[height_axis + 1] + dx, x.shape[height_axis + 1], edge);
        const double weight = std::exp(-(dx * dx + dy * dy) / (2 * sigma * sigma));
        if (x.position(source) >= 0) sum += weight * x[source];
        total += weight;
      }
    }
    return sum / total;
  });
}

TEST_CASE("gaussian_blur equals the two-dimensional filter") {
  const auto blurring = [](float sigma, const BlurOptions& options) {
    return [=](const Tensors& in) { return gaussian_blur(in[0], sigma, options); };
  };
  const Table hwc = random_table({7, 5, 3});
  for (const Edge edge : {Edge::Clamp, Edge::Wrap, Edge::Mirror, Edge::Constant}) {
    check_on_both("blur " + std::to_string(static_cast<int>(edge)), blurring(1.25F, {.edge = edge}), {hwc},
                  expected_blur(hwc, 0, 1.25, 4, edge));
  }
  const Table nchw = random_table({1, 2, 3, 5});
  check_on_both("short blur", blurring(2, {.radius = 1}), {nchw}, expected_blur(nchw, 2, 2, 1, Edge::Clamp));
  check_on_both("long blur", blurring(6, {.edge = Edge::Mirror}), {nchw},
                expected_blur(nchw, 2, 6, 18, Edge::Mirror));
  check_on_host("no blur", blurring(0, {}), {hwc}, hwc, {});

  const Tensor x = zeros(shared_engine(), {4, 4});
  CHECK_ERROR(gaussian_blur(x, -1), InvalidArgument, "gaussian_blur", "-1");
  CHECK_ERROR(gaussian_blur(x, 1e9F), LimitExceeded, "radius");
}

}  // namespace
}  // namespace tessera::testing
