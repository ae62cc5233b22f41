#pragma once

// Numbers and text in a file's bytes. Reads never pass the end, so a parser needs no checks of its own.

#include <algorithm>

#include <tessera/io.hpp>

namespace tessera::io {

using ByteView = std::span<const std::byte>;

enum class ByteOrder { Little, Big };

inline std::string_view as_text(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline ByteView as_view(std::string_view text) { return std::as_bytes(std::span(text)); }
inline Bytes copy_of(ByteView bytes) { return {bytes.begin(), bytes.end()}; }

/// As much of the range as there is.
inline ByteView part_of(ByteView bytes, std::size_t start, std::size_t size = SIZE_MAX) {
  start = std::min(start, bytes.size());
  return bytes.subspan(start, std::min(size, bytes.size() - start));
}

/// The unsigned number in `size` bytes, or 0 if they pass the end.
inline std::uint64_t number_at(ByteView bytes, std::size_t start, std::size_t size,
                               ByteOrder order = ByteOrder::Big) {
  const ByteView digits = part_of(bytes, start, size);
  if (digits.size() < size) return 0;
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < size; ++i)
    number = number << 8 | std::to_integer<unsigned>(digits[order == ByteOrder::Big ? i : size - 1 - i]);
  return number;
}

inline void append(Bytes& bytes, ByteView more) { bytes.insert(bytes.end(), more.begin(), more.end()); }
inline void append(Bytes& bytes, std::string_view text) { append(bytes, as_view(text)); }

inline void append_number(Bytes& bytes, std::uint64_t number, std::size_t size,
                          ByteOrder order = ByteOrder::Big) {
  for (std::size_t i = 0; i < size; ++i)
    bytes.push_back(static_cast<std::byte>(number >> 8 * (order == ByteOrder::Big ? size - 1 - i : i)));
}

template <class Sample>
std::span<Sample> samples_in(Bytes& bytes) {
  return {reinterpret_cast<Sample*>(bytes.data()), bytes.size() / sizeof(Sample)};
}

}  // namespace tessera::io
