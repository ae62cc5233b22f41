// The input is a dump's index, then a zero byte, then what every other file of the dump holds.
// Guessing cannot find a checksum, so each @ in the index stands for the right one.

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>

#include <tessera/unstable/recording.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tessera;
  const auto bytes = std::as_bytes(std::span(data, size));
  const auto index_end = std::ranges::find(bytes, std::byte{0});
  const io::Bytes values(index_end == bytes.end() ? index_end : index_end + 1, bytes.end());
  const std::string checksum = fmt::format("{:016x}", XXH64(values.data(), values.size(), 0));
  io::Bytes index;
  for (const std::byte& byte : std::span(bytes.begin(), index_end)) {
    const auto text = byte == std::byte{'@'} ? std::as_bytes(std::span(checksum)) : std::span(&byte, 1);
    index.insert(index.end(), text.begin(), text.end());
  }

  unstable::Dump dump;
  try {
    dump =
        unstable::decode_dump([&](const std::string& name) { return name == "dump.json" ? index : values; });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::BadFormat && error.code() != ErrorCode::Unsupported) std::abort();
  }
  for (const unstable::Dump::Entry& entry : dump.entries) {
    static_cast<void>(entry.record.shape.elements());
    if (entry.values) entry.values->validate();
  }
  return 0;
}
