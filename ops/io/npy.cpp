#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <limits>

#include <tessera/io.hpp>
#include <tessera/unstable/files.hpp>

#include "ops/io/naming.hpp"
#include "tex_util/arithmetic.hpp"
#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";

std::string_view characters_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class From, class To>
Bytes convert(const Bytes& stored) {
  const std::size_t count = stored.size() / sizeof(From);
  Bytes converted(count * sizeof(To));
  for (std::size_t i = 0; i < count; ++i) {
    From from{};
    std::memcpy(&from, stored.data() + i * sizeof(From), sizeof(From));
    if constexpr (std::is_same_v<From, std::uint64_t>) {
      if (from > std::numeric_limits<std::int64_t>::max()) {
        fail(ErrorCode::LimitExceeded, "the uint64 value {} does not fit in int64", from);
      }
    }
    const auto to = static_cast<To>(from);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
    std::memcpy(converted.data() + i * sizeof(To), &to, sizeof(To));
  }
  return converted;
}

struct StoredType {
  std::string_view code;
  std::size_t bytes;
  DType dtype;
  Bytes (*convert)(const Bytes&) = nullptr;
};

// The first row of each dtype is how it is written.
constexpr auto stored_types = std::to_array<StoredType>({
    {"f4", 4, DType::Float32},
    {"f2", 2, DType::Float16},
    {"i4", 4, DType::Int32},
    {"i8", 8, DType::Int64},
    {"u1", 1, DType::UInt8},
    {"b1", 1, DType::Boolean, convert<std::uint8_t, bool>},
    {"c8", 8, DType::Complex64},
    {"f8", 8, DType::Float32, convert<double, float>},
    {"c16", 16, DType::Complex64, convert<double, float>},
    {"i1", 1, DType::Int32, convert<std::int8_t, std::int32_t>},
    {"i2", 2, DType::Int32, convert<std::int16_t, std::int32_t>},
    {"u2", 2, DType::Int32, convert<std::uint16_t, std::int32_t>},
    {"u4", 4, DType::Int64, convert<std::uint32_t, std::int64_t>},
    {"u8", 8, DType::Int64, convert<std::uint64_t, std::int64_t>},
});

struct Header {
  const StoredType* type = nullptr;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

/// Reads the Python dictionary that describes the array.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    bool has_shape = false;
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        parse_type(header);
      } else if (key == "fortran_order") {
        header.fortran_order = take("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.shape = shape();
        has_shape = true;
      } else {
        damaged();
      }
      take(",");
    }
    if (header.type == nullptr || !has_shape) damaged();
    return header;
  }

 private:
  [[noreturn]] static void damaged() { fail(ErrorCode::BadFormat, "the .npy header is damaged"); }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) damaged();
  }
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  std::string_view quoted() {
    if (!take("'")) expect("\"");
    const std::size_t length = rest_.find_first_of("'\"");
    if (length == std::string_view::npos || length == 0) damaged();
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  void parse_type(Header& header) {
    if (take("["))
      fail(ErrorCode::Unsupported, "the .npy file holds records; save one field as a plain array");
    const std::string_view descr = quoted();
    const auto* type = std::ranges::find(stored_types, descr.substr(1), &StoredType::code);
    if (type == stored_types.end()) {
      fail(ErrorCode::Unsupported, "the .npy dtype '{}' is not supported; save numbers or booleans",
           descr.substr(0, 16));
    }
    header.type = type;
    header.big_endian = descr.front() == '>';
  }

  Shape shape() {
    Shape sizes;
    expect("(");
    while (!take(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) damaged();
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      sizes.push_back(size);
      take("L");  // Python 2 wrote long integers so.
      take(",");
    }
    return sizes;
  }

  std::string_view rest_;
};

/// Removes `count` bytes from the front of `bytes`, and returns them.
std::span<const std::byte> take(std::span<const std::byte>& bytes, std::uint64_t count,
                                std::string_view part) {
  if (count > bytes.size()) {
    fail(ErrorCode::BadFormat, "the .npy file is truncated: it has {} of the {} bytes of its {}",
         bytes.size(), count, part);
  }
  const auto front = bytes.first(count);
  bytes = bytes.subspan(count);
  return front;
}

Bytes to_row_major(std::span<const std::byte> stored, const Shape& shape, std::size_t element_size) {
  Bytes result(stored.size());
  if (stored.empty()) return result;
  Shape strides = Shape::filled(shape.rank(), 1);
  for (int axis = 1; axis < shape.rank(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];
  Shape index = Shape::filled(shape.rank(), 0);
  std::int64_t source = 0;
  for (std::size_t offset = 0; offset < result.size(); offset += element_size) {
    std::memcpy(&result[offset], &stored[static_cast<std::size_t>(source) * element_size], element_size);
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      source += strides[axis];
      if (++index[axis] < shape[axis]) break;
      source -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return result;
}

void swap_byte_order(Bytes& bytes, const StoredType& type) {
  const std::size_t width = type.dtype == DType::Complex64 ? type.bytes / 2 : type.bytes;
  for (std::size_t offset = 0; offset < bytes.size(); offset += width) {
    std::ranges::reverse(std::span(bytes).subspan(offset, width));
  }
}

}  // namespace

bool is_npy(std::span<const std::byte> bytes) { return characters_of(bytes).starts_with(magic); }

Array decode_npy(std::span<const std::byte> bytes) {
  if (characters_of(bytes).starts_with("PK\3\4")) {
    fail(ErrorCode::BadFormat, "this is an .npz or zip archive; save one array with numpy.save");
  }
  if (!is_npy(bytes)) fail(ErrorCode::BadFormat, "this is not an .npy file");
  const auto version = std::to_integer<int>(take(bytes, magic.size() + 2, "header")[magic.size()]);
  if (version < 1 || version > 3) {
    fail(ErrorCode::Unsupported, ".npy version {} is not supported; versions 1 to 3 are", version);
  }
  const auto length_bytes = take(bytes, version == 1 ? 2 : 4, "header");
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  const Header header = HeaderParser(characters_of(take(bytes, length, "header"))).parse();

  const StoredType& type = *header.type;
  const auto stored = take(bytes, static_cast<std::uint64_t>(header.shape.elements()) * type.bytes, "values");
  Bytes values = header.fortran_order ? to_row_major(stored, header.shape, type.bytes)
                                      : Bytes(stored.begin(), stored.end());
  if (header.big_endian) swap_byte_order(values, type);
  if (type.convert != nullptr) values = type.convert(values);
  return {header.shape, type.dtype, std::move(values)};
}

Bytes encode_npy(const Array& array) {
  array.validate();
  const StoredType& type = *std::ranges::find(stored_types, array.dtype, &StoredType::dtype);
  std::string sizes;
  for (const std::int64_t size : array.shape) sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", size);
  if (array.shape.rank() == 1) sizes += ',';
  std::string dictionary = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                       type.bytes == 1 ? '|' : '<', type.code, sizes);
  // The values start at a multiple of 64 bytes, after a newline.
  constexpr std::int64_t preamble = magic.size() + 4;
  const std::int64_t length = round_up(preamble + std::ssize(dictionary) + 1, 64) - preamble;
  const std::string header = fmt::format("{}\1{}{}{}{:<{}}\n", magic, '\0', static_cast<char>(length % 256),
                                         static_cast<char>(length / 256), dictionary, length - 1);

  const auto header_bytes = std::as_bytes(std::span(header));
  Bytes bytes(header_bytes.size() + array.bytes.size());
  std::copy(array.bytes.begin(), array.bytes.end(), std::ranges::copy(header_bytes, bytes.begin()).out);
  return bytes;
}

Array read_npy(const std::string& path) {
  const Bytes bytes = unstable::read_input_file(path);
  return naming_file(path, [&] { return decode_npy(bytes); });
}

void write_npy(const std::string& path, const Array& array) { unstable::write_file(path, encode_npy(array)); }

}  // namespace tessera::io
