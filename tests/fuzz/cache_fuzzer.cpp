#include <cstdlib>

#include "engine/gl/binary_store.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tessera::gl;
  const BinaryKey key{1, 2};
  const std::string_view input(reinterpret_cast<const char*>(data), size);

  // What is accepted is exactly what would have been written.
  const std::optional<Binary> binary = decode_binary_file(key, input);
  if (binary && encode_binary_file(key, *binary) != input) std::abort();

  // Guessing cannot find a checksum, so the input also damages a sound file.
  const std::string sound = encode_binary_file(key, {3, "a program binary"});
  std::string damaged = sound;
  for (std::size_t i = 0; i < size && i < damaged.size(); ++i) damaged[i] ^= input[i];
  if (decode_binary_file(key, damaged).has_value() != (damaged == sound)) std::abort();
  return 0;
}
