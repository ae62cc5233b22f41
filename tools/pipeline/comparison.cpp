#include "tools/pipeline/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace tessera::pipeline {
namespace {

bool same_element(const Array& a, const Array& b, std::size_t i) {
  const std::size_t bytes = element_bytes(a.dtype);
  return std::ranges::equal(std::span(a.bytes).subspan(i * bytes, bytes),
                            std::span(b.bytes).subspan(i * bytes, bytes));
}

}  // namespace

Comparison compare(const Array& got, const Array& want, const Tolerance& tolerance) {
  if (got.shape != want.shape || got.dtype != want.dtype) {
    return {fmt::format("got {} {}, want {} {}", to_string(got.dtype), to_string(got.shape),
                        to_string(want.dtype), to_string(want.shape))};
  }
  const std::vector<double> actual = got.values<double>();
  const std::vector<double> expected = want.values<double>();
  double largest = 0;
  for (const double value : expected) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }

  Comparison result;
  std::size_t wrong = 0;
  std::size_t first_wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (same_element(got, want, i) || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    const double difference = std::abs(actual[i] - expected[i]);
    const double bound = tolerance.relative_to_max ? tolerance.rtol * largest
                                                   : tolerance.atol + tolerance.rtol * std::abs(expected[i]);
    result.error = std::max(result.error, difference / (largest > 0 ? largest : 1));
    if ((is_float(want.dtype) || tolerance.is_quantized) && std::isfinite(difference) && difference <= bound)
      continue;
    if (wrong++ == 0) first_wrong = i;
  }
  if (wrong > 0) {
    const auto text = [&](const Array& array) {
      return is_integer(array.dtype) ? std::to_string(array.values<std::int64_t>()[first_wrong])
                                     : fmt::format("{:.8g}", array.values<double>()[first_wrong]);
    };
    result.mismatch = fmt::format("{} of {} elements differ; element {} is {}, not {}", wrong,
                                  expected.size(), first_wrong, text(got), text(want));
  }
  return result;
}

}  // namespace tessera::pipeline
