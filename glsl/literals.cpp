#include "glsl/literals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "tex_util/parse_number.hpp"

namespace tessera::glsl {
namespace {

/// ANGLE keeps no more digits than this.
constexpr std::size_t longest_plain_literal = 10;

bool is_digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && std::isdigit(static_cast<unsigned char>(text[at])) != 0;
}

/// The length of the comment, name, number or single character that `text` starts with.
std::size_t token_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  const bool is_decimal =
      is_digit_at(text, text[0] == '.' ? 1 : 0) && text.substr(0, 2).find_first_of("xX") != 1;
  std::size_t length = 0;
  for (; length < text.size(); ++length) {
    const char letter = text[length];
    const bool signs_exponent =
        (letter == '+' || letter == '-') && length > 0 && std::tolower(text[length - 1]) == 'e';
    const bool continues = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' ||
                           (is_decimal && (letter == '.' || signs_exponent));
    if (!continues) break;
  }
  return std::max<std::size_t>(length, 1);
}

/// A whole number, scaled by powers of two. Each literal is short and each step exact. Unlike
/// `uintBitsToFloat`, every compiler takes this for a constant expression.
std::string exact_product(float number) {
  constexpr int digits = std::numeric_limits<float>::digits;
  constexpr int longest_shift = 26;
  int exponent = 0;
  std::string text = fmt::format("{:.1f}", std::ldexp(std::frexp(number, &exponent), digits));
  const char sign = exponent > digits ? '*' : '/';
  for (int left = std::abs(exponent - digits); left > 0; left -= longest_shift)
    text += fmt::format(" {} {}.0", sign, 1 << std::min(left, longest_shift));
  return text;
}

void append_exactly(std::string& out, std::string_view token) {
  const std::string_view number =
      token.substr(0, token.size() - (std::tolower(static_cast<unsigned char>(token.back())) == 'f' ? 1 : 0));
  const bool is_float =
      is_digit_at(token, token[0] == '.' ? 1 : 0) && token.find_first_of(".eE") != std::string_view::npos;
  const std::optional<float> rounded = is_float ? parse_number<float>(number) : std::nullopt;
  if (!rounded || (parse_number<double>(number) == *rounded && token.size() <= longest_plain_literal)) {
    out += token;
  } else {
    out += fmt::format("({} /* {} */)", exact_product(*rounded), token);
  }
}

}  // namespace

std::string with_exact_floats(std::string_view source) {
  std::string result;
  result.reserve(source.size());
  while (!source.empty()) {
    const std::size_t length = token_length(source);
    append_exactly(result, source.substr(0, length));
    source.remove_prefix(length);
  }
  return result;
}

}  // namespace tessera::glsl
