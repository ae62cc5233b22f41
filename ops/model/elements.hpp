#pragma once

// The bytes of weights in each element type.

#include <string_view>

#include "ops/model/graph.hpp"

namespace tessera::models::detail {

using Bytes = std::vector<std::byte>;

/// Of one element in a file, for a type that can be loaded.
int stored_bits(ElementType type);
/// The shape of the weight that has this name. Throws if no tensor can have it.
Shape checked_shape(std::string_view name, std::span<const std::int64_t> sizes);
/// The bytes of such a tensor in a file. Two elements of 4 bits share one, the first in its lower half.
std::uint64_t stored_size(const Shape& shape, ElementType type);
/// Throws unless `bytes` is that size.
void check_stored_size(std::string_view name, const Shape& shape, ElementType type, std::uint64_t bytes);

/// In the dtype that holds the type. `stored` has the right size.
Array decode_elements(const Shape& shape, ElementType type, Bytes stored);
/// The same as a constant, but a large weight of int8 or 4 bits stays as it is stored.
Value weight_of(const Shape& shape, ElementType type, Bytes stored);
/// Stands for a weight of which only the shape and type are wanted.
Value unread_weight(const Shape& shape, ElementType type);

/// The limit on the elements of all of a model's sparse weights, since each takes only a few bytes of its
/// file.
class SparseBudget {
 public:
  void take(std::string_view name, const Shape& shape);

 private:
  std::int64_t elements_ = 0;
};

/// For float, int32_t and int64_t.
template <class T>
Value constant_of(const Shape& shape, const std::vector<T>& elements) {
  using enum ElementType;
  return {.constant = std::make_shared<Array>(Array::of<T>(shape, elements)),
          .type = is_float(dtype_of<T>) ? Float32
                  : sizeof(T) == 4      ? Int32
                                        : Int64};
}

}  // namespace tessera::models::detail
