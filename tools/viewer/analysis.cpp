#include "tools/viewer/analysis.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

namespace tessera::viewer {
namespace {

constexpr std::int64_t most_histogram_samples = 1 << 17;
constexpr float infinity = std::numeric_limits<float>::infinity();

float read_float(const Tensor& scalar) { return scalar.read<float>().front(); }

std::int64_t count(const Tensor& condition) { return sum(condition).read<std::int64_t>().front(); }

Tensor as_row(const Tensor& x) { return reshape(x, {x.shape().elements()}); }

/// Shares no factor with the element count, so that the samples meet every channel and column.
std::int64_t sampling_stride(std::int64_t elements) {
  std::int64_t stride = (elements + most_histogram_samples - 1) / most_histogram_samples;
  while (std::gcd(stride, elements) != 1) ++stride;
  return stride;
}

void count_histogram(const Tensor& values, std::int64_t elements, float white, Summary& summary) {
  const std::int64_t bins = std::ssize(summary.histogram);
  summary.histogram_stride = sampling_stride(elements);
  const Tensor samples = slice(as_row(values), 0, {0, elements, summary.histogram_stride});
  const double width = (double{summary.maximum} - summary.minimum) / static_cast<double>(bins);
  const Tensor place = clip(floor((samples - summary.minimum) / (width > 0 ? width : 1)), 0, bins - 1);
  const Tensor bin = where(is_finite(samples), place, -1).eval();
  const Tensor hits = equal(unsqueeze(arange(values.engine(), 0, bins), {1}), bin);
  std::ranges::copy(sum(hits, {1}).read<std::int32_t>(), summary.histogram.begin());
  const std::int64_t counted = std::reduce(summary.histogram.begin(), summary.histogram.end());
  const std::int64_t inside = count(logical_and(greater_equal(samples, 0), less_equal(samples, white)));
  summary.displayable = static_cast<float>(inside) / static_cast<float>(std::max<std::int64_t>(counted, 1));
}

Tensor subtract_unless_same(const Tensor& a, const Tensor& b) {
  return where(logical_or(equal(a, b), logical_and(is_nan(a), is_nan(b))), 0, a - b);
}

Shape unravel(std::int64_t flat_index, Shape shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const std::int64_t size = std::exchange(shape[axis], flat_index % shape[axis]);
    flat_index /= size;
  }
  return shape;
}

}  // namespace

Summary Analyst::summarise(const GpuTensor& source, bool float16_storage) {
  const std::int64_t elements = source.tensor.shape().elements();
  const Tensor values = shaders_.flatten(source, engine_);
  Summary summary{.finite = count(is_finite(values))};
  if (summary.finite < elements) {
    summary.infinities = count(is_inf(values));
    summary.nans = elements - summary.finite - summary.infinities;
  }
  if (summary.finite == 0) return summary;

  summary.minimum = read_float(min(where(is_finite(values), values, infinity)));
  summary.maximum = read_float(max(where(is_finite(values), values, -infinity)));
  const float largest = std::max(-summary.minimum, summary.maximum);
  // A power of two loses nothing, and keeps a sum of huge values finite.
  const double scale = largest > 0x1p64 ? 0x1p-32 : 1;
  const float total = read_float(sum(where(is_finite(values), values * scale, 0)));
  summary.mean = static_cast<float>(total / scale / static_cast<double>(summary.finite));
  if (float16_storage && largest >= float16_limit) {
    summary.at_float16_limit = count(equal(abs(values), float16_limit));
  }
  count_histogram(values, elements, is_float(source.tensor.dtype()) ? 1 : 255, summary);
  return summary;
}

std::optional<Shape> Analyst::first_special(const GpuTensor& source, bool float16_storage) {
  if (!is_float(source.tensor.dtype())) return std::nullopt;
  const Tensor values = shaders_.flatten(source, engine_);
  const Tensor special =
      logical_or(is_nan(values), greater_equal(abs(values), float16_storage ? float16_limit : infinity));
  // The NaN that follows the last element is found when there is nothing before it.
  const std::int64_t first = argmax(as_row(cast(special, DType::Float32)), -1).read<std::int64_t>().front();
  if (first >= source.tensor.shape().elements()) return std::nullopt;
  return unravel(first, source.tensor.shape());
}

std::optional<Shape> Analyst::first_equal(const GpuTensor& source, float value) {
  const Tensor hits = equal(shaders_.flatten(source, engine_), value);
  if (count(hits) == 0) return std::nullopt;
  return unravel(argmax(as_row(cast(hits, DType::Float32)), -1).read<std::int64_t>().front(),
                 source.tensor.shape());
}

Tensor Analyst::difference(const GpuTensor& source, const GpuTensor& reference) {
  const Shape& shape = source.tensor.shape();
  const Tensor flat =
      subtract_unless_same(shaders_.flatten(source, engine_), shaders_.flatten(reference, engine_));
  return reshape(slice(as_row(flat), 0, {0, shape.elements()}), shape);
}

double Analyst::drift(const GpuTensor& source, const GpuTensor& reference) {
  const Tensor wanted = shaders_.flatten(reference, engine_);
  const float error = read_float(max(abs(subtract_unless_same(shaders_.flatten(source, engine_), wanted))));
  if (!std::isfinite(error)) return infinity;
  if (error == 0) return 0;
  const float largest = read_float(max(where(is_finite(wanted), abs(wanted), 0)));
  return largest > 0 ? double{error} / largest : 1;
}

}  // namespace tessera::viewer
