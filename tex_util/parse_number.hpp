#pragma once

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace tessera {

/// The decimal number that is the whole of `text`, if `T` has room for it.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value = 0;
  if constexpr (requires(const char* at) { std::from_chars(at, at, value); }) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  } else {
    // Emscripten's library has that only for integers. Its locale always has a decimal point.
    const std::string ended(text);
    if (ended.empty() || ended.find_first_not_of("0123456789.eE+-") != std::string::npos) return std::nullopt;
    char* end = nullptr;
    value = sizeof(T) == sizeof(float) ? std::strtof(ended.c_str(), &end) : std::strtod(ended.c_str(), &end);
    const bool has_vanished = value == 0 && ended.find_first_of("123456789") < ended.find_first_of("eE");
    if (*end != '\0' || std::isinf(value) || has_vanished) return std::nullopt;
  }
  return value;
}

}  // namespace tessera
