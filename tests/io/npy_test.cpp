#include <tessera/io.hpp>

#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using namespace std::string_literals;

io::Bytes to_bytes(const std::string& text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

io::Bytes npy_file(const std::string& dictionary, const std::string& values, char version = 1) {
  const std::string length =
      static_cast<char>(dictionary.size() + 1) + std::string(version == 1 ? 1 : 3, '\0');
  return to_bytes("\x93NUMPY"s + version + '\0' + length + dictionary + "\n" + values);
}

Array decode(const std::string& descr, const std::string& shape, const std::string& values,
             const std::string& fortran = "False", char version = 1) {
  return io::decode_npy(
      npy_file("{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }",
               values, version));
}

TEST_CASE("each stored type gives its values in the nearest dtype, in either byte order") {
  struct Row {
    std::string code;
    std::string little_endian;
    DType dtype;
    double value;
  };
  for (const Row& row : std::vector<Row>{{"f2", "\x00\xC1"s, DType::Float16, -2.5},
                                         {"f4", "\0\0\x20\xC0"s, DType::Float32, -2.5},
                                         {"f8", "\0\0\0\0\0\0\x04\xC0"s, DType::Float32, -2.5},
                                         {"i1", "\xFE", DType::Int32, -2},
                                         {"i2", "\xFE\xFF", DType::Int32, -2},
                                         {"i4", "\x01\0\0\x01"s, DType::Int32, 16777217},
                                         {"i8", "\0\0\0\0\x01\0\0\0"s, DType::Int64, 4294967296},
                                         {"u1", "\xFE", DType::UInt8, 254},
                                         {"u2", "\xFE\xFF", DType::Int32, 65534},
                                         {"u4", "\xFE\xFF\xFF\xFF", DType::Int64, 4294967294},
                                         {"u8", "\x07\0\0\0\0\0\0\0"s, DType::Int64, 7},
                                         {"b1", "\x02", DType::Boolean, 1}}) {
    INFO(row.code);
    const std::string big_endian(row.little_endian.rbegin(), row.little_endian.rend());
    for (const Array& array :
         {decode("<" + row.code, "(1,)", row.little_endian), decode(">" + row.code, "()", big_endian)}) {
      CHECK(array.dtype == row.dtype);
      CHECK(array.values<double>() == std::vector{row.value});
    }
  }
  const Array complex = decode(">c16", "(1,)", "\xC0\x04\0\0\0\0\0\0\x3F\xF0\0\0\0\0\0\0"s);
  CHECK(complex.dtype == DType::Complex64);
  CHECK(complex.bytes == to_bytes("\0\0\x20\xC0\0\0\x80\x3F"s));
}

TEST_CASE("Fortran order becomes row-major, in every version") {
  for (const char version : {1, 2, 3}) {
    const Array array = decode("|u1", "(2, 3, 2)", "agciekbhdjfl", "True", version);
    CHECK(array.shape == Shape{2, 3, 2});
    CHECK(array.bytes == to_bytes("abcdefghijkl"));
  }
  CHECK(decode("<f4", "(0, 3)", "", "True").shape == Shape{0, 3});
  CHECK(decode("|u1", "(2L, 1L)", "ab").shape == Shape{2, 1});
}

TEST_CASE("an array is written byte for byte as NumPy writes it") {
  std::string header = "\x93NUMPY\x01\0v\0{'descr': '<i4', 'fortran_order': False, 'shape': (2,), }"s;
  header.resize(127, ' ');
  CHECK(io::encode_npy(Array::of<std::int32_t>({2}, std::vector{1, -1})) ==
        to_bytes(header + "\n\x01\0\0\0\xFF\xFF\xFF\xFF"s));

  for (const DType dtype : {DType::Float32, DType::Float16, DType::Int32, DType::Int64, DType::UInt8,
                            DType::Boolean, DType::Complex64}) {
    for (const Shape& shape : {Shape{}, Shape{0}, Shape::filled(max_rank, 2)}) {
      Array array = Array::zeros(shape, dtype);
      if (!array.bytes.empty()) array.bytes.back() = std::byte{1};
      const Array again = io::decode_npy(io::encode_npy(array));
      CHECK((again.shape == shape && again.dtype == dtype && again.bytes == array.bytes));
    }
  }
}

TEST_CASE("a bad .npy file is named for what it is") {
  CHECK_ERROR(decode("<f4", "(2,)", "1234567"), BadFormat, "truncated", "7 of the 8");
  CHECK_ERROR(decode("<f4", "(40000, 40000)", ""), BadFormat, "truncated");
  CHECK_ERROR(decode("<f4", "(4000000000, 4000000000)", ""), LimitExceeded);
  CHECK_ERROR(decode("<f4", "(-1,)", ""), BadFormat, "header");
  CHECK_ERROR(decode("|O", "(1,)", ""), Unsupported, "|O");
  CHECK_ERROR(decode("<f4", "()", "1234", "False", 4), Unsupported, "version 4");
  CHECK_ERROR(decode("<u8", "()", std::string(8, '\xFF')), LimitExceeded, "18446744073709551615");
  CHECK_ERROR(io::decode_npy(npy_file("{'descr': [('a', '<f4')]}", "")), Unsupported, "records");
  CHECK_ERROR(io::decode_npy(to_bytes("PK\3\4")), BadFormat, ".npz");

  const io::Bytes whole = io::encode_npy(Array::zeros({2}, DType::Float32));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_ERROR(io::decode_npy(std::span(whole).first(size)), BadFormat);
  }
}

}  // namespace
}  // namespace tessera::testing
