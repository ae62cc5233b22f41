// Both kinds of file in a cache folder: a program's binary, and the tuning file.

#include <cstdlib>
#include <fstream>

#include "engine/gl/binary_store.hpp"
#include "engine/plan/variant_table.hpp"
#include "tests/fuzz/folder.hpp"

namespace {

using namespace tessera;

void read_as_program(std::string_view input) {
  const gl::BinaryKey key{1, 2};
  // What is accepted is exactly what would have been written.
  const std::optional<gl::Binary> binary = gl::decode_binary_file(key, input);
  if (binary && gl::encode_binary_file(key, *binary) != input) std::abort();

  // Guessing cannot find a checksum, so the input also damages a sound file.
  const std::string sound = gl::encode_binary_file(key, {3, "a program binary"});
  std::string damaged = sound;
  for (std::size_t i = 0; i < input.size() && i < damaged.size(); ++i) damaged[i] ^= input[i];
  if (gl::decode_binary_file(key, damaged).has_value() != (damaged == sound)) std::abort();
}

void read_as_tuning(std::string_view input) {
  static const testing::FuzzFolder folder;
  const std::string path = folder.path + "/tuning";
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << input;
  detail::VariantTable table(path);
  // Whatever else the file holds, a new choice is kept.
  table.force("a key", "a variant");
  if (detail::VariantTable(table.save()).find("a key") != "a variant") std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  read_as_program(input);
  read_as_tuning(input);
  return 0;
}
