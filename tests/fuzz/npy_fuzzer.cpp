#include <cstdint>
#include <cstdlib>

#include <tessera/io.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tessera;
  Array array;
  try {
    array = io::decode_npy(std::as_bytes(std::span(data, size)));
  } catch (const Error&) {
    return 0;
  }
  const Array again = io::decode_npy(io::encode_npy(array));
  if (again.shape != array.shape || again.dtype != array.dtype || again.bytes != array.bytes) std::abort();
  return 0;
}
