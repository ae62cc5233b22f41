#include "ops/onnx/storage.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace tessera::onnx::detail {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "ONNX stores elements little-endian");

struct ElementInfo {
  std::string_view name;
  std::optional<DType> dtype;
  std::size_t bytes = 0;
};

/// In the order of ONNX's numbers.
constexpr auto element_table = std::to_array<ElementInfo>({
    {"undefined"},
    {"float32", DType::Float32, 4},
    {"uint8", DType::UInt8, 1},
    {"int8", DType::Int32, 1},
    {"uint16", DType::Int32, 2},
    {"int16", DType::Int32, 2},
    {"int32", DType::Int32, 4},
    {"int64", DType::Int64, 8},
    {"string"},
    {"bool", DType::Bool, 1},
    {"float16", DType::Float16, 2},
    {"float64", DType::Float32, 8},
    {"uint32"},
    {"uint64"},
    {"complex64"},
    {"complex128"},
    {"bfloat16"},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
});

ElementInfo info(ElementType type) {
  const auto number = static_cast<std::size_t>(type);
  return number < element_table.size() ? element_table[number] : ElementInfo{};
}

template <class Stored, class Convert>
void convert_elements(std::string_view stored, Array& array, Convert convert) {
  for (std::size_t i = 0; i < stored.size() / sizeof(Stored); ++i) {
    Stored element;
    std::memcpy(&element, stored.data() + i * sizeof element, sizeof element);
    const auto converted = convert(element);
    std::memcpy(array.bytes.data() + i * sizeof converted, &converted, sizeof converted);
  }
}

bool lies_inside(const fs::path& file, const fs::path& folder) {
  std::error_code error;
  const fs::path relative = file.lexically_relative(fs::canonical(folder, error));
  return !error && !relative.empty() && *relative.begin() != "..";
}

}  // namespace

std::optional<DType> dtype_for(ElementType type) { return info(type).dtype; }

std::string to_string(ElementType type) {
  const std::string_view name = info(type).name;
  return name.empty() ? fmt::format("number {}", static_cast<int>(type)) : std::string(name);
}

std::size_t stored_bytes(ElementType type) { return info(type).bytes; }

void check_stored_size(std::string_view name, const Shape& shape, ElementType type, std::uint64_t bytes) {
  const std::uint64_t needed = static_cast<std::uint64_t>(shape.elements()) * stored_bytes(type);
  if (bytes != needed) {
    fail(ErrorCode::BadFormat,
         "the data of the weight '{}' does not match its shape: {} {} takes {} bytes, not {}", name,
         to_string(type), shape, needed, bytes);
  }
}

Array decode_elements(std::string_view name, const Shape& shape, ElementType type, std::string_view stored) {
  check_stored_size(name, shape, type, stored.size());
  Array array = Array::zeros(shape, *dtype_for(type));
  const auto to_int32 = [](std::int32_t element) { return element; };
  switch (type) {
    case ElementType::Int8:
      convert_elements<std::int8_t>(stored, array, to_int32);
      break;
    case ElementType::Int16:
      convert_elements<std::int16_t>(stored, array, to_int32);
      break;
    case ElementType::UInt16:
      convert_elements<std::uint16_t>(stored, array, to_int32);
      break;
    case ElementType::Bool:
      convert_elements<std::uint8_t>(stored, array, [](std::uint8_t byte) { return byte != 0; });
      break;
    case ElementType::Float64:
      convert_elements<double>(stored, array, [](double element) { return static_cast<float>(element); });
      break;
    default:
      std::ranges::copy(std::as_bytes(std::span(stored)), array.bytes.begin());
  }
  return array;
}

void refuse_lfs_pointer(std::string_view bytes, std::string_view what) {
  if (bytes.starts_with("version https://git-lfs.")) {
    fail(ErrorCode::BadFormat, "{} is a Git LFS pointer, not the data itself; fetch it with 'git lfs pull'",
         what);
  }
}

std::string read_bytes(const std::string& path, std::uint64_t offset, std::optional<std::uint64_t> count) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  if (error) fail(ErrorCode::Io, "cannot read '{}': {}", path, error.message());
  if (offset > size || count.value_or(0) > size - offset) {
    fail(ErrorCode::BadFormat, "'{}' is truncated: it has {} bytes, and {} are needed from byte {} on", path,
         size, count.value_or(0), offset);
  }
  std::string bytes(count.value_or(size - offset), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) {
    fail(ErrorCode::Io, "cannot read '{}': {}", path, std::generic_category().message(errno));
  }
  return bytes;
}

std::string read_start(const std::string& path) {
  std::string start(64, '\0');
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored))
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start;
}

std::vector<std::string> folders_of(const std::string& model_path) {
  std::error_code ignored;
  return {fs::absolute(model_path, ignored).parent_path(), fs::canonical(model_path, ignored).parent_path()};
}

std::string external_path(std::string_view name, const std::string& location,
                          const std::vector<std::string>& folders) {
  require(!folders.empty(), "the weight '{}' is in the external file '{}'; give the folder that holds it",
          name, location);
  std::error_code error;
  const fs::path file =
      fs::weakly_canonical(fs::absolute(fs::path(folders.front()) / location, error), error);
  if (error) fail(ErrorCode::Io, "cannot read '{}': {}", location, error.message());
  if (location.find('\0') != std::string::npos ||
      std::ranges::none_of(folders, [&](const std::string& folder) { return lies_inside(file, folder); })) {
    fail(ErrorCode::BadFormat, "the weight '{}' is in the file '{}', which lies outside the model's folder",
         name, location);
  }
  return file;
}

}  // namespace tessera::onnx::detail
