#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include <tessera/dtype.hpp>
#include <tessera/error.hpp>
#include <tessera/shape.hpp>

namespace tessera {

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<const Args&...> message, const Args&... args) {
  throw Error(code, fmt::vformat(message, fmt::make_format_args(args...)));
}

/// Throws `InvalidArgument` unless `holds`. The message names the op, the values and the remedy.
template <class... Args>
void require(bool holds, fmt::format_string<const Args&...> message, const Args&... args) {
  if (!holds) fail<Args...>(ErrorCode::InvalidArgument, message, args...);
}

template <class T>
struct ToStringFormatter {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    const auto text = to_string(value);
    return std::copy(text.begin(), text.end(), context.out());
  }
};

}  // namespace tessera

template <>
struct fmt::formatter<tessera::Shape> : tessera::ToStringFormatter<tessera::Shape> {};
template <>
struct fmt::formatter<tessera::DType> : tessera::ToStringFormatter<tessera::DType> {};
