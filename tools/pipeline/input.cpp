#include "tools/pipeline/input.hpp"

#include <utility>

#include <tessera/ops/image.hpp>
#include <tessera/unstable/files.hpp>

#include "tools/pipeline/bitmap.hpp"

namespace tessera::pipeline {
namespace {

[[noreturn]] void fail_for_memory(const std::string& name) {
  throw Error(ErrorCode::OutOfMemory, name + ": out of host memory");
}

}  // namespace

Flag page_flag(io::DecodeOptions& options) {
  return {"--page", "N", "Read this page or frame, from 0, of an image that has several",
          [&options](const std::string& text) {
            options.page = static_cast<int>(parse_integer(text, 0, std::numeric_limits<int>::max()));
          }};
}

Input decode_input(std::span<const std::byte> bytes, const std::string& name,
                   const io::DecodeOptions& options) {
  try {
    // By its name, so that an archive is told what is wrong with it.
    if (io::is_npy(bytes) || name.ends_with(".npz")) {
      if (options.page > 0) throw Error(ErrorCode::InvalidArgument, "an array has no pages; use --op slice");
      Array values = io::decode_npy(bytes);
      const int bits = is_float(values.dtype) ? 32 : 8;
      return {.values = std::move(values), .bits = bits};
    }
    Input input{
        .picture = true,
        .source = is_bitmap(bytes) ? decode_bitmap(bytes, options) : io::decode_image(bytes, options)};
    input.values = std::exchange(input.source.pixels, {});
    input.bits = input.source.bits;
    return input;
  } catch (const Error& error) {
    throw Error(error.code(), name + ": " + error.what());
  } catch (const std::bad_alloc&) {
    fail_for_memory(name);
  }
}

io::Bytes read_input_bytes(const std::string& path, const io::DecodeOptions& options) try {
  return unstable::read_input_file(path, options);
} catch (const std::bad_alloc&) {
  fail_for_memory(path);
}

Input load_input(const std::string& path, const io::DecodeOptions& options) {
  return decode_input(read_input_bytes(path, options), path, options);
}

Value to_value(const Tensor& data, const Input& input) {
  return {.tensor = input.picture && data.dtype() == DType::UInt8 ? from_image(data) : data,
          .picture = input.picture,
          .has_fourth_band = input.source.has_fourth_band};
}

std::vector<Tensor> upload(const Engine& engine, Input& input) {
  std::vector<Tensor> data;
  data.reserve(1 + input.partners.size());
  data.push_back(engine.tensor(std::move(input.values)));
  for (Input& partner : input.partners) data.push_back(engine.tensor(std::move(partner.values)));
  return data;
}

}  // namespace tessera::pipeline
