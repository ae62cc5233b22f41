#include "ops/model/onnx/weights.hpp"

#include <algorithm>

#include "tex_util/parse_number.hpp"

namespace tessera::models::detail {
namespace {

std::uint64_t byte_count(std::string_view name, const proto::Entry& entry) {
  const std::string_view text = entry.value;
  const std::optional<std::uint64_t> count = parse_number<std::uint64_t>(text);
  if (!count) fail(ErrorCode::BadFormat, "the weight '{}' has '{}' as its {}", name, text, entry.key);
  return *count;
}

ElementType type_of(const proto::Tensor& tensor) { return tensor.data_type.value_or(ElementType::Undefined); }

Value unsupported(ElementType type) { return {.type = type, .unsupported = "dtype " + to_string(type)}; }

}  // namespace

Bytes WeightReader::stored_bytes(const proto::Tensor& tensor, const Shape& shape, ElementType type,
                                 bool is_wanted) {
  if (!tensor.is_external) {
    std::string storage;
    const std::string_view data = tensor.raw_data ? *tensor.raw_data : typed_data(tensor, type, storage);
    check_stored_size(tensor.name, shape, type, data.size());
    return is_wanted ? source_.file.copy(data) : Bytes();
  }
  std::string_view location;
  std::uint64_t offset = 0;
  std::uint64_t length = stored_size(shape, type);
  for (const proto::Entry& entry : tensor.external_data) {
    if (entry.key == "location") location = entry.value;
    if (entry.key == "offset") offset = byte_count(tensor.name, entry);
    if (entry.key == "length") length = byte_count(tensor.name, entry);
  }
  check_stored_size(tensor.name, shape, type, length);
  const std::string path = source_.external_path(tensor.name, location);
  // Mapped anew each time, since a model may have a file for each weight.
  const FileView file = FileView::of_path(path);
  external_files_.insert(path);
  const std::string_view bytes = file.bytes();
  refuse_lfs_pointer(bytes, path);
  if (offset > bytes.size() || length > bytes.size() - offset) {
    fail(ErrorCode::BadFormat, "'{}' is truncated: it has {} bytes, and {} are needed from byte {} on", path,
         bytes.size(), length, offset);
  }
  return is_wanted ? file.copy(bytes.substr(offset, length)) : Bytes();
}

Value WeightReader::dense(const proto::Tensor& tensor) {
  const ElementType type = type_of(tensor);
  if (!dtype_for(type)) return unsupported(type);
  const Shape shape = checked_shape(tensor.name, tensor.dims);
  Bytes stored = stored_bytes(tensor, shape, type, source_.reads_weights);
  return source_.reads_weights ? weight_of(shape, type, std::move(stored)) : unread_weight(shape, type);
}

Array WeightReader::array(const proto::Tensor& tensor) {
  const ElementType type = type_of(tensor);
  if (!dtype_for(type))
    fail(ErrorCode::Unsupported, "the tensor has the unsupported dtype {}", to_string(type));
  const Shape shape = checked_shape(tensor.name, tensor.dims);
  return decode_elements(shape, type, stored_bytes(tensor, shape, type, true));
}

Value WeightReader::sparse(const proto::SparseTensor& tensor) {
  const ElementType type = type_of(tensor.values);
  if (!dtype_for(type)) return unsupported(type);
  const std::string_view name = tensor.values.name;
  const Shape shape = checked_shape(name, tensor.dims);
  sparse_budget_.take(name, shape);
  const auto check = [&](bool holds) {
    if (!holds)
      fail(ErrorCode::BadFormat, "the indices of the sparse weight '{}' do not match its shape", name);
  };
  check(type_of(tensor.indices) == ElementType::Int64);
  const Array values = array(tensor.values);
  const Array places = array(tensor.indices);
  // Each element has either one row-major position, or one coordinate for each axis.
  const Shape extents = places.shape.rank() == 1 ? Shape{shape.elements()} : shape;
  const std::vector<std::int64_t> indices = places.values<std::int64_t>();
  const std::int64_t count = values.shape.elements();
  check(std::ssize(indices) == count * extents.rank());

  Array whole = Array::zeros(shape, values.dtype);
  const std::size_t bytes = element_bytes(whole.dtype);
  auto index = indices.begin();
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t position = 0;
    for (const std::int64_t extent : extents) {
      check(*index >= 0 && *index < extent);
      position = position * extent + *index++;
    }
    std::copy_n(&values.bytes[i * bytes], bytes, &whole.bytes[position * bytes]);
  }
  return {.constant = std::make_shared<Array>(std::move(whole)), .type = type};
}

}  // namespace tessera::models::detail
