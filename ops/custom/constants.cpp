#include "ops/custom/constants.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace tessera::ops {
namespace {

using Whole = std::optional<std::int64_t>;

constexpr std::int64_t largest_whole = 1 << 22;
constexpr int most_terms = 64;

Whole literal_value(std::string_view text, std::string_view type) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const bool is_real = text.find('.') != std::string_view::npos;
  if (is_hex) text.remove_prefix(2);
  std::int64_t value = 0;
  const int base = is_hex ? 16 : text.starts_with('0') && !is_real ? 8 : 10;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  const std::string_view rest = text.substr(end - text.data());
  const bool suits = rest.empty() || (type == "uint" && (rest == "u" || rest == "U")) ||
                     (type == "float" && rest[0] == '.' && rest.find_first_not_of("0fF", 1) == rest.npos);
  return error == std::errc() && suits && value <= largest_whole ? Whole(value) : std::nullopt;
}

class ConstantFolder {
 public:
  explicit ConstantFolder(std::span<const Token> code) : code_(code) {}

  Whole value_of(std::span<const Token> tokens, std::string_view type) {
    if (tokens.empty() || ++terms_ > most_terms) return {};
    if (const auto at = last_operator(tokens)) {
      const Whole a = *at == 0 ? 0 : value_of(tokens.first(*at), type);
      const Whole b = value_of(tokens.subspan(*at + 1), type);
      const char sign = tokens[*at].text[0];
      if (!a || !b || (sign == '/' && (type != "int" || *a < 0 || *b <= 0))) return {};
      const std::int64_t result = sign == '+'   ? *a + *b
                                  : sign == '-' ? *a - *b
                                  : sign == '*' ? *a * *b
                                                : *a / *b;
      return std::abs(result) <= largest_whole ? Whole(result) : std::nullopt;
    }
    const Token& first = tokens[0];
    if (tokens.size() == 1) return first.is_name() ? variable(first, type) : literal_value(first.text, type);
    const std::size_t open = first == type ? 1 : 0;
    if (tokens[open] != "(" || past_group(tokens, open) != tokens.size()) return {};
    return value_of(tokens.subspan(open + 1, tokens.size() - open - 2), open == 1 ? "int" : type);
  }

 private:
  /// The one that is applied last. A sign at the start counts as a sum with 0.
  static std::optional<std::size_t> last_operator(std::span<const Token> tokens) {
    std::optional<std::size_t> sum;
    std::optional<std::size_t> product;
    for (std::size_t i = 0; i < tokens.size(); i = opens(tokens[i]) ? past_group(tokens, i) : i + 1) {
      const bool follows_operand =
          i > 0 && (tokens[i - 1].kind != Token::Kind::Symbol || tokens[i - 1] == ")");
      if (is_one_of(tokens[i], {"+", "-"}) && (i == 0 || follows_operand)) sum = i;
      if (is_one_of(tokens[i], {"*", "/"})) product = i;
    }
    return sum ? sum : product;
  }

  /// The start of the statement, or else of the brackets, that hold the token at `i`.
  [[nodiscard]] std::size_t start_of(std::size_t i) const {
    for (int depth = 0; i > 0; --i) {
      const Token& previous = code_[i - 1];
      if (depth == 0 && (opens(previous) || is_one_of(previous, {";", "}"}))) break;
      depth += closes(previous) ? 1 : opens(previous) ? -1 : 0;
    }
    return i;
  }

  /// Goes back to the nearest declaration in scope, or to anything that could be one.
  Whole variable(const Token& use, std::string_view type) {
    int closed_blocks = 0;
    for (std::size_t i = &use - code_.data(); i-- > 1;) {
      closed_blocks = std::max(0, closed_blocks + (code_[i] == "}" ? 1 : code_[i] == "{" ? -1 : 0));
      if (closed_blocks > 0 || code_[i] != use.text) continue;
      const Token& previous = code_[i - 1];
      if (!previous.is_name() && !is_one_of(previous, {",", "]", "}"})) continue;
      const std::size_t start = start_of(i);
      const bool is_argument = start > 1 && code_[start - 1] == "(" && code_[start - 2] != "for";
      if (previous == "," && is_argument) continue;

      const std::size_t typed = start + (is_one_of(code_[start + 1], {"lowp", "mediump", "highp"}) ? 2 : 1);
      if (code_[start] != "const" || code_[typed] != type || code_[i + 1] != "=" || code_[i].is_conditional ||
          (start > 0 && code_[start - 1] == "("))
        return {};
      std::size_t end = i + 2;
      while (end < code_.size() && !is_one_of(code_[end], {",", ";"}))
        end = opens(code_[end]) ? past_group(code_, end) : end + 1;
      return value_of(code_.subspan(i + 2, end - i - 2), type);
    }
    return {};
  }

  std::span<const Token> code_;
  int terms_ = 0;
};

}  // namespace

std::optional<std::int64_t> whole_constant(std::span<const Token> code, std::span<const Token> expression,
                                           std::string_view type) {
  return ConstantFolder(code).value_of(expression, type);
}

}  // namespace tessera::ops
