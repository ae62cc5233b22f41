#include <tessera/shape.hpp>

#include <algorithm>

#include "tex_util/require.hpp"

namespace tessera {

Error::Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

Shape::Shape(std::initializer_list<std::int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}

Shape::Shape(std::span<const std::int64_t> sizes) {
  if (sizes.size() > max_rank) {
    fail(ErrorCode::LimitExceeded, "a shape of rank {} passes the limit of {} axes", sizes.size(), max_rank);
  }
  for (const auto size : sizes) push_back(size);
}

Shape Shape::filled(int rank, std::int64_t size) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(size);
  return shape;
}

std::int64_t Shape::elements() const {
  require(std::none_of(begin(), end(), [](auto size) { return size < 0; }),
          "the shape {} has a negative size", *this);
  // An empty shape is held to the limit too, so that no product of some of its sizes can overflow.
  std::int64_t product = 1;
  for (const auto size : *this) {
    if (size == 0) continue;
    if (__builtin_mul_overflow(product, size, &product) || product > max_elements) {
      fail(ErrorCode::LimitExceeded, "the shape {} passes the limit of {} elements", *this, max_elements);
    }
  }
  return std::find(begin(), end(), 0) == end() ? product : 0;
}

void Shape::push_back(std::int64_t size) {
  if (rank_ == max_rank) {
    fail(ErrorCode::LimitExceeded, "another axis after {} passes the limit of {} axes", *this, max_rank);
  }
  sizes_[static_cast<std::size_t>(rank_++)] = size;
}

std::size_t Shape::position(int axis) const {
  require(axis >= -rank_ && axis < rank_, "the shape {} has no axis {}", *this, axis);
  return static_cast<std::size_t>(axis < 0 ? axis + rank_ : axis);
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const auto size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return fmt::format("[{}]", text);
}

}  // namespace tessera
