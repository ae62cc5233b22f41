#include "tests/ops/compare.hpp"

#include <cmath>
#include <cstring>
#include <sstream>

#include <tessera/ops/elementwise.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/ops/reference/ops.hpp"

namespace tessera::testing {
namespace {

template <class T>
void append(Array& array, T value) {
  array.bytes.resize(array.bytes.size() + sizeof value);
  std::memcpy(&array.bytes[array.bytes.size() - sizeof value], &value, sizeof value);
}

std::string first_difference(const std::vector<double>& actual, const std::vector<double>& expected,
                             bool are_floats, Tolerance tolerance) {
  std::ostringstream report;
  report.precision(10);
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double wanted = are_floats ? static_cast<float>(expected[i]) : expected[i];
    const double allowed =
        are_floats && std::isfinite(wanted) ? tolerance.absolute + tolerance.relative * std::abs(wanted) : 0;
    const bool same = actual[i] == wanted || (std::isnan(actual[i]) && std::isnan(wanted));
    if (same || std::abs(actual[i] - wanted) <= allowed || ++wrong > 3) continue;
    report << "element " << i << " is " << actual[i] << " instead of " << wanted << "; ";
  }
  if (wrong > 0) report << wrong << " of " << expected.size() << " are wrong";
  return report.str();
}

}  // namespace

reference::Tensor random_values(std::mt19937& random, const reference::Sizes& shape, DType dtype, double low,
                                double high, bool fit_half) {
  // The standard's distributions differ between libraries; its generators do not.
  const auto next = [&](const reference::Sizes&) -> double {
    const double fraction = std::ldexp(static_cast<double>(random()), -32);
    if (is_integer(dtype) || dtype == DType::Boolean) return std::floor(low + fraction * (high - low + 1));
    const double value = low + fraction * (high - low);
    return fit_half ? reference::round_to_half(value) : static_cast<float>(value);
  };
  reference::Tensor result = reference::tabulate(shape, dtype, next);
  if (dtype == DType::Complex64) result.imaginary = reference::tabulate(shape, dtype, next).values;
  return result;
}

Array to_array(const reference::Tensor& values) {
  Array array{Shape(values.shape), values.dtype, {}};
  for (std::size_t i = 0; i < values.values.size(); ++i) {
    const double value = values.values[i];
    switch (values.dtype) {
      case DType::Float32:
        append(array, static_cast<float>(value));
        break;
      case DType::Float16:
        append(array, to_float16_bits(static_cast<float>(value)));
        break;
      case DType::Int32:
        append(array, static_cast<std::int32_t>(value));
        break;
      case DType::Int64:
        append(array, static_cast<std::int64_t>(value));
        break;
      case DType::UInt8:
      case DType::Boolean:
        append(array, static_cast<std::uint8_t>(value));
        break;
      case DType::Complex64:
        append(array, static_cast<float>(value));
        append(array, static_cast<float>(values.imaginary[i]));
        break;
    }
  }
  return array;
}

reference::Tensor from_array(const Array& array) {
  reference::Tensor result({array.shape.begin(), array.shape.end()}, array.dtype);
  if (array.dtype != DType::Complex64) {
    result.values = array.values<double>();
    return result;
  }
  const auto parts = Array{{array.shape.elements(), 2}, DType::Float32, array.bytes}.values<double>();
  for (std::size_t i = 0; i < result.values.size(); ++i) {
    result.values[i] = parts[2 * i];
    result.imaginary[i] = parts[2 * i + 1];
  }
  return result;
}

Tensor upload_poisoned(const Engine& engine, const reference::Tensor& values) {
  if (values.values.empty()) return engine.tensor(to_array(values));
  if (values.dtype == DType::Complex64) {
    return complex(upload_poisoned(engine, real(values)), upload_poisoned(engine, imag(values)));
  }
  const Tensor clean = engine.tensor(to_array(values)).eval();
  const std::vector<std::byte> texels = unstable::read_texels(clean);
  const unstable::TextureLayout layout = unstable::physical_texture(clean).value().layout;

  // Bytes of all ones are NaN in both float formats. As an integer they would be a mere -1.
  std::vector<std::byte> poisoned(texels.size(), std::byte(is_float(values.dtype) ? 0xff : 0x7b));
  const std::size_t lane_bytes = layout.texel_bytes() / layout.channels;
  reference::for_each(values.shape, [&](const reference::Sizes& at) {
    const unstable::TexelAddress place = layout.locate(Shape(at));
    const auto texel = (place.layer * layout.size.height + place.y) * layout.size.width + place.x;
    const std::size_t offset = (texel * layout.channels + place.channel) * lane_bytes;
    const std::size_t lanes = layout.encoding == unstable::Encoding::Int64 ? 2 : 1;
    std::memcpy(&poisoned.at(offset), &texels.at(offset), lanes * lane_bytes);
  });
  return unstable::from_texels(engine, layout, values.dtype, poisoned);
}

std::string difference(const Array& actual, const reference::Tensor& expected, Tolerance tolerance) {
  const reference::Tensor got = from_array(actual);
  if (got.shape != expected.shape || got.dtype != expected.dtype) {
    return (to_string(actual.shape) + " ").append(to_string(actual.dtype)) + " instead of " +
           (to_string(Shape(expected.shape)) + " ").append(to_string(expected.dtype));
  }
  const bool are_floats = is_float(got.dtype) || got.dtype == DType::Complex64;
  const std::string real = first_difference(got.values, expected.values, are_floats, tolerance);
  return real.empty() ? first_difference(got.imaginary, expected.imaginary, true, tolerance) : real;
}

}  // namespace tessera::testing
