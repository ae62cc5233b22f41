// Each limit in docs/limits.md is refused within a second of processor time, under a 1 GB memory cap.

#include <sys/resource.h>

#include <array>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>

#include <tessera/io.hpp>
#include <tessera/ops.hpp>
#if TESSERA_TEST_ONNX
#include <tessera/onnx.hpp>
#endif

#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

// Sanitizers reserve terabytes, and slow everything down.
constexpr bool is_sanitized = TESSERA_TEST_SANITIZED != 0;

void check_refusal(ErrorCode code, std::string_view words, const std::function<void()>& call) {
  constexpr rlimit cap{1'000'000'000, 1'000'000'000};
  if (!is_sanitized) REQUIRE(setrlimit(RLIMIT_DATA, &cap) == 0);
  const std::clock_t start = std::clock();
  const std::string mismatch = error_mismatch(call, code, {words});
  INFO(mismatch);
  CHECK(mismatch.empty());
  if (!is_sanitized) CHECK(std::clock() - start < CLOCKS_PER_SEC);
}

#define CHECK_REFUSAL(code, words, ...)                                             \
  do {                                                                              \
    INFO(#__VA_ARGS__);                                                             \
    check_refusal(ErrorCode::code, words, [&] { static_cast<void>(__VA_ARGS__); }); \
  } while (false)

std::span<const std::byte> bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

/// A file of `size` bytes that begins with `start`. The rest is a hole, which takes no room on the disk.
std::string long_file(const TemporaryFolder& folder, const std::string& start, std::uintmax_t size) {
  std::string path = folder / "long";
  std::ofstream(path, std::ios::binary) << start;
  std::filesystem::resize_file(path, size);
  return path;
}

TEST_CASE("rank and elements") {
  const Engine engine = shared_engine();
  const Tensor rank8 = zeros(engine, Shape::filled(8, 1));
  const Tensor row = zeros(engine, {1 << 16});
  CHECK_REFUSAL(LimitExceeded, "8", Shape::filled(9, 1));
  CHECK_REFUSAL(LimitExceeded, "8", unsqueeze(rank8, {0}));
  CHECK_REFUSAL(LimitExceeded, "8", stack({rank8, rank8}));
  CHECK_REFUSAL(LimitExceeded, "2147483647", Array::zeros({1 << 16, 1 << 15}, DType::UInt8));
  CHECK_REFUSAL(LimitExceeded, "2147483647", engine.input({INT64_MAX, INT64_MAX}));
  CHECK_REFUSAL(LimitExceeded, "2147483647", engine.input({0, INT64_MAX}));
  CHECK_REFUSAL(LimitExceeded, "2147483647", tile(row, {1 << 15}));
  CHECK_REFUSAL(LimitExceeded, "2147483647", row + unsqueeze(row, {1}));
  CHECK_REFUSAL(LimitExceeded, "2147483647", pad(row, {{INT64_MAX, INT64_MAX}}));
  CHECK_REFUSAL(LimitExceeded, "65536", split_evenly(zeros(engine, {0}), 1 << 30));
  CHECK_REFUSAL(LimitExceeded, "65536", split_evenly(engine.input({1 << 30}), 1 << 30));
  CHECK_REFUSAL(LimitExceeded, "2147483647", arange(engine, 0, 1e30));
  CHECK_REFUSAL(LimitExceeded, "2147483647", matmul(unsqueeze(row, {1}), unsqueeze(row, {0})));
}

TEST_CASE("memory") {
  const Engine engine = shared_engine();
  const Tensor huge = tile(counting(engine, {4, 4}), {10'000, 10'000});
  const Tensor x = engine.input({4, 4});
  CHECK_REFUSAL(OutOfMemory, "budget", huge.eval());
  CHECK_REFUSAL(OutOfMemory, "budget", huge.read<float>());
  CHECK_REFUSAL(OutOfMemory, "budget", huge.read_array());
  CHECK_REFUSAL(OutOfMemory, "budget", engine.compile({x}, {tile(x, {10'000, 10'000})}));
  CHECK(values_of(counting(engine, {3, 3}) + 1) == sequence(9, 1));
}

TEST_CASE("kernels and filters") {
  const KernelDefinition copy{
      .name = "copy", .inputs = {{"a"}}, .outputs = {{"b"}}, .source = "void main() { b = a; }"};
  KernelDefinition inputs = copy;
  for (int i = 0; i < 12; ++i) inputs.inputs.push_back({"a" + std::to_string(i)});
  KernelDefinition outputs = copy;
  for (int i = 0; i < 8; ++i) outputs.outputs.push_back({"b" + std::to_string(i)});
  KernelDefinition steps = copy;
  steps.max_steps = 8001;
  CHECK_REFUSAL(LimitExceeded, "12", CustomKernel(inputs));
  CHECK_REFUSAL(LimitExceeded, "8", CustomKernel(outputs));
  CHECK_REFUSAL(LimitExceeded, "8000", CustomKernel(steps));
  CHECK_REFUSAL(LimitExceeded, "1048576", CustomKernel::parse(std::string((1 << 20) + 1, ' ')));
  CHECK_REFUSAL(LimitExceeded, "50000", CustomKernel::parse(std::string(50'001, '\n')));
  const Tensor window = zeros(shared_engine(), {1, 1, 127, 127});
  CHECK_REFUSAL(LimitExceeded, "16000", conv(window, window));
  const Tensor long_row = zeros(shared_engine(), {1, 1, 20'000});
  CHECK_REFUSAL(LimitExceeded, "16000", max_pool(long_row, {16'001}));
  CHECK_REFUSAL(LimitExceeded, "16000", local_response_norm(long_row, 16'001, {.channels_last = true}));
  CHECK_REFUSAL(
      LimitExceeded, "16000",
      resize(long_row, {.sizes = {1, 1, 1}, .interpolation = Interpolation::Linear, .antialias = true}));
  CHECK_REFUSAL(LimitExceeded, "7999", gaussian_blur(zeros(shared_engine(), {9, 9, 3}), 1e6));
}

TEST_CASE("arrays in files") {
  const auto npy = [](const std::string& shape) {
    const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + shape + "), }\n";
    return std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(header.size()) + '\0' + header;
  };
  CHECK_REFUSAL(LimitExceeded, "8", io::decode_npy(bytes_of(npy("1, 1, 1, 1, 1, 1, 1, 1, 1"))));
  CHECK_REFUSAL(LimitExceeded, "2147483647", io::decode_npy(bytes_of(npy("65536, 65536"))));
  CHECK_REFUSAL(BadFormat, "bytes", io::decode_npy(bytes_of(npy("40000, 40000"))));
  const TemporaryFolder folder;
  CHECK_REFUSAL(LimitExceeded, "2147483647",
                io::read_npy(long_file(folder, npy("65536, 65536"), 1ULL << 34)));
}

#if TESSERA_TEST_IMAGES
std::string text_of(const io::Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

TEST_CASE("pixels") {
  io::Bytes png = io::png_bytes(Array::zeros({1, 1, 3}, DType::UInt8));
  const auto put = [&](int offset, std::uint32_t word) {
    for (int i = 0; i < 4; ++i) png[offset + i] = static_cast<std::byte>(word >> (24 - 8 * i));
  };
  // The header's width and height, and then its checksum.
  put(16, 25'000);
  put(20, 20'001);
  std::uint32_t crc = ~0U;
  for (int i = 12; i < 29; ++i) {
    crc ^= std::to_integer<std::uint32_t>(png[i]);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 * 0xedb88320);
  }
  put(29, ~crc);
  CHECK_REFUSAL(LimitExceeded, "500000000", io::decode_image(png));

  // An EXR header has the corners of its data window after that attribute's name, type and size.
  std::string exr = text_of(io::encode_image({Array::zeros({1, 1, 3}, DType::UInt8)}, "exr"));
  const std::array<std::int32_t, 4> corners{0, 0, 24'999, 20'000};
  std::memcpy(&exr[exr.find("dataWindow") + 21], corners.data(), sizeof corners);
  const TemporaryFolder folder;
  const std::string tiff = text_of(io::encode_image({Array::zeros({2, 2, 3}, DType::UInt8)}, "tif"));
  CHECK_REFUSAL(LimitExceeded, "2x2",
                io::read_image(long_file(folder, tiff, 1'500'000'000), {.max_pixels = 3}));
  for (const std::string& start : {text_of(png), exr}) {
    CHECK_REFUSAL(LimitExceeded, "500000000", io::read_image(long_file(folder, start, 1'500'000'000)));
  }
}
#endif

#if TESSERA_TEST_ONNX
// Protocol buffers by hand, with the field numbers of onnx.proto.

std::string varint(std::size_t value) {
  return value < 128 ? std::string(1, static_cast<char>(value))
                     : static_cast<char>(value | 128) + varint(value >> 7);
}
std::string number(std::size_t id, std::size_t value) { return varint(id * 8) + varint(value); }
std::string field(std::size_t id, const std::string& bytes) {
  return varint(id * 8 + 2) + varint(bytes.size()) + bytes;
}

std::string repeated(const std::string& bytes, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += bytes;
  return all;
}

/// A model from x to y, with these further fields in its graph.
std::string model_with(const std::string& fields) {
  const auto port = [](const std::string& name) { return field(1, name) + field(2, field(1, number(1, 1))); };
  return number(1, 8) + field(8, number(2, 17)) + field(8, field(1, "local") + number(2, 1)) +
         field(7, fields + field(11, port("x")) + field(12, port("y")));
}

onnx::Model parse(const std::string& file) { return onnx::Model::parse(bytes_of(file)); }

/// A model whose functions are nested `depth` deep, each calling the next `calls` times. The nodes at the
/// bottom have the name `leaf`.
std::string nested_functions(int depth, int calls, const std::string& leaf = "") {
  const auto call = [&](int level, const std::string& input, const std::string& output) {
    const std::string op = level == depth ? field(3, leaf) + field(4, "Relu")
                                          : field(4, "f" + std::to_string(level)) + field(7, "local");
    return field(1, input) + field(2, output) + op;
  };
  std::string model = model_with(field(1, call(0, "x", "y")));
  for (int level = 0; level < depth; ++level) {
    std::string function = field(1, "f" + std::to_string(level)) + field(10, "local") + field(4, "v0") +
                           field(5, "v" + std::to_string(calls));
    for (int i = 0; i < calls; ++i) {
      function += field(7, call(level + 1, "v" + std::to_string(i), "v" + std::to_string(i + 1)));
    }
    model += field(25, function);
  }
  return model;
}

TEST_CASE("nodes of a model") {
  const std::string in_graph = model_with(repeated(field(1, ""), 5'000'000));
  const std::string in_function = model_with("") + field(25, repeated(field(7, ""), 5'000'000));
  CHECK_REFUSAL(LimitExceeded, "1000000", parse(in_graph));
  CHECK_REFUSAL(LimitExceeded, "1000000", parse(in_function));
  CHECK_REFUSAL(LimitExceeded, "1000000", parse(nested_functions(40, 2)));
}

TEST_CASE("nesting of a model") {
  CHECK(parse(nested_functions(64, 1)).outputs().size() == 1);
  CHECK_REFUSAL(LimitExceeded, "64", parse(nested_functions(65, 1)));
  CHECK_REFUSAL(LimitExceeded, "64", parse(nested_functions(10'000, 1)));

  // The first function calls itself, but only after 400,000 other nodes.
  const std::string again = field(4, "again") + field(7, "local");
  const std::string function =
      field(1, "again") + field(10, "local") + field(7, field(4, "f0") + field(7, "local")) + field(7, again);
  const std::string circular = nested_functions(17, 2) + field(7, field(1, again)) + field(25, function);
  CHECK_REFUSAL(BadFormat, "calls itself", parse(circular));

  std::string subgraphs;
  for (int i = 0; i < 2000; ++i) subgraphs = field(1, field(5, field(6, subgraphs)));
  CHECK_REFUSAL(LimitExceeded, "64", parse(model_with(subgraphs)));
}

TEST_CASE("bytes and weights of a model") {
  const TemporaryFolder folder;
  CHECK_REFUSAL(LimitExceeded, "2 GiB", onnx::Model::load(long_file(folder, model_with(""), 1ULL << 31)));
  CHECK_REFUSAL(LimitExceeded, "2 GiB", parse(nested_functions(16, 2, std::string(100'000, 'n'))));

  const auto weight = [](const std::string& sizes) { return field(5, sizes + number(2, 1) + field(8, "w")); };
  CHECK_REFUSAL(LimitExceeded, "8", parse(model_with(weight(repeated(number(1, 1), 9)))));
  CHECK_REFUSAL(LimitExceeded, "2147483647", parse(model_with(weight(repeated(number(1, 1 << 16), 2)))));

  const auto sparse = [](const std::string& name) {
    return field(15, field(1, number(1, 0) + number(2, 2) + field(8, name)) +
                         field(2, number(1, 0) + number(2, 7)) + number(3, 40'000'000));
  };
  CHECK_REFUSAL(LimitExceeded, "67108864", parse(model_with(sparse("a") + sparse("b"))));
}
#endif

}  // namespace
}  // namespace tessera::testing
