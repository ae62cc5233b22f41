#include "ops/onnx/weights.hpp"

#include <algorithm>
#include <charconv>

#include "ops/onnx/elements.hpp"
#include "ops/onnx/files.hpp"

namespace tessera::onnx::detail {
namespace {

/// Of all together, since each takes only a few bytes of the file.
constexpr std::int64_t max_sparse_elements = std::int64_t{1} << 26;

Shape shape_of(std::string_view name, const auto& dims) {
  if (dims.size() > max_rank) {
    fail(ErrorCode::LimitExceeded, "the weight '{}' has {} axes, and the limit is {}", name, dims.size(),
         max_rank);
  }
  const Shape shape(std::span(dims.data(), static_cast<std::size_t>(dims.size())));
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
    fail(ErrorCode::BadFormat, "the weight '{}' has a negative size in its shape {}", name, shape);
  }
  return shape;
}

/// The elements of a typed field, as `raw_data` would hold them. `int32_data` serves all the narrower types.
std::string typed_data(const proto::TensorProto& tensor, ElementType type) {
  std::string bytes;
  const auto append = [&](const auto& field) {
    for (const auto& element : field)
      bytes.append(reinterpret_cast<const char*>(&element), stored_bytes(type));
  };
  if (type == ElementType::Float32) {
    append(tensor.float_data());
  } else if (type == ElementType::Float64) {
    append(tensor.double_data());
  } else if (type == ElementType::Int64) {
    append(tensor.int64_data());
  } else {
    append(tensor.int32_data());
  }
  return bytes;
}

std::uint64_t byte_count(std::string_view name, const proto::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(ErrorCode::BadFormat, "the weight '{}' has '{}' as its {}", name, text, entry.key());
  }
  return count;
}

}  // namespace

Value WeightReader::dense(const proto::TensorProto& tensor) {
  const std::string& name = tensor.name();
  const auto type = static_cast<ElementType>(tensor.data_type());
  if (!dtype_for(type)) return {.type = type, .unsupported = "dtype " + to_string(type)};
  const Shape shape = shape_of(name, tensor.dims());
  Array array = tensor.data_location() == proto::TensorProto::EXTERNAL
                    ? decode_elements(name, shape, type, external_data(tensor, shape, type))
                : tensor.has_raw_data() ? decode_elements(name, shape, type, tensor.raw_data())
                                        : decode_elements(name, shape, type, typed_data(tensor, type));
  return {.constant = std::make_shared<Array>(std::move(array)), .type = type};
}

std::string WeightReader::external_data(const proto::TensorProto& tensor, const Shape& shape,
                                        ElementType type) {
  std::string location;
  std::uint64_t offset = 0;
  std::uint64_t length = static_cast<std::uint64_t>(shape.elements()) * stored_bytes(type);
  for (const proto::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = byte_count(tensor.name(), entry);
    if (entry.key() == "length") length = byte_count(tensor.name(), entry);
  }
  check_stored_size(tensor.name(), shape, type, length);
  const std::string path = external_path(tensor.name(), location, folders_);
  if (std::ranges::find(external_files_, path) == external_files_.end()) {
    refuse_lfs_pointer(read_start(path), path);
    external_files_.push_back(path);
  }
  return read_bytes(path, offset, length);
}

Value WeightReader::sparse(const proto::SparseTensorProto& tensor) {
  Value value = dense(tensor.values());
  const Value places = dense(tensor.indices());
  if (!value.constant) return value;
  const std::string& name = tensor.values().name();
  const Shape shape = shape_of(name, tensor.dims());
  sparse_elements_ += shape.elements();
  if (sparse_elements_ > max_sparse_elements) {
    fail(ErrorCode::LimitExceeded, "with '{}', which is {}, the sparse weights pass the limit of {} elements",
         name, shape, max_sparse_elements);
  }
  const auto check = [&](bool holds) {
    if (!holds)
      fail(ErrorCode::BadFormat, "the indices of the sparse weight '{}' do not match its shape", name);
  };
  check(places.type == ElementType::Int64);
  // Each element has either one row-major position, or one coordinate for each axis.
  const Shape extents = places.constant->shape.rank() == 1 ? Shape{shape.elements()} : shape;
  const std::vector<std::int64_t> indices = places.constant->values<std::int64_t>();
  const std::int64_t count = value.constant->shape.elements();
  check(std::ssize(indices) == count * extents.rank());

  Array array = Array::zeros(shape, value.constant->dtype);
  const auto bytes = static_cast<std::int64_t>(element_bytes(array.dtype));
  auto index = indices.begin();
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t position = 0;
    for (const std::int64_t extent : extents) {
      check(*index >= 0 && *index < extent);
      position = position * extent + *index++;
    }
    std::copy_n(value.constant->bytes.begin() + i * bytes, bytes, array.bytes.begin() + position * bytes);
  }
  value.constant = std::make_shared<Array>(std::move(array));
  return value;
}

}  // namespace tessera::onnx::detail
