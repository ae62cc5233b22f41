#include <tessera/array.hpp>

#include <algorithm>
#include <cstring>

#include <tessera/unstable/arrays.hpp>

#include "tex_util/arithmetic.hpp"
#include "tex_util/elements.hpp"
#include "tex_util/require.hpp"

namespace tessera {
namespace {

bool widens(DType from, DType to) {
  if (from == DType::Float16) return to == DType::Float32;
  if (from == DType::Boolean) return is_integer(to);
  return is_integer(from) && is_integer(to) && element_bytes(to) > element_bytes(from);
}

}  // namespace

Array Array::zeros(const Shape& shape, DType dtype) {
  return {shape, dtype, std::vector<std::byte>(addressable(bytes_of(shape, dtype)))};
}

void Array::validate() const {
  require(bytes.size() == bytes_of(shape, dtype), "the shape {} needs {} {} values but got {} ({} bytes)",
          shape, shape.elements(), dtype, bytes.size() / element_bytes(dtype), bytes.size());
}

void Array::widen(std::span<double> out) const {
  validate();
  require(dtype != DType::Complex64, "complex64 values cannot be read as double; read std::complex<float>");
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] =
        is_float(dtype) ? load_real(bytes, dtype, i) : static_cast<double>(load_integer(bytes, dtype, i));
  }
}

void Array::widen(DType wider, std::span<std::byte> out) const {
  validate();
  if (wider == dtype) {
    std::copy(bytes.begin(), bytes.end(), out.begin());
    return;
  }
  require(widens(dtype, wider), "{} values cannot be read as {} without loss; cast them first", dtype, wider);
  convert_elements(bytes, dtype, out, wider);
}

Array unstable::trimmed(Array values, int axis, std::int64_t length) {
  const Shape whole = values.shape;
  const auto runs = static_cast<std::size_t>(Shape(std::span(whole.begin(), axis)).elements());
  values.shape[axis] = length;
  const std::size_t bytes = addressable(bytes_of(values.shape, values.dtype));
  for (std::size_t run = 1; run < runs && bytes > 0; ++run)
    std::memmove(&values.bytes[bytes / runs * run], &values.bytes[values.bytes.size() / runs * run],
                 bytes / runs);
  values.bytes.resize(bytes);
  return values;
}

}  // namespace tessera
