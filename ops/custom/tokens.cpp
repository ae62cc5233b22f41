#include "ops/custom/tokens.hpp"

#include <algorithm>
#include <utility>

#include <tessera/unstable/kernel.hpp>

#include "glsl/builder.hpp"
#include "tex_util/require.hpp"

namespace tessera::ops {

namespace {

constexpr int max_lines = glsl::user_line_stride / 2;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\v' || c == '\f'; }
bool is_printable(char c) { return c > ' ' && c <= '~'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) plain += text[i] == '\r' ? '\n' : text[i];
  }
  return plain;
}

/// The first token of `text`, which starts with no space or comment.
Token first_token(std::string_view text) {
  const bool number = is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]));
  if (!number && !is_word(text[0])) return {Token::Kind::Symbol, {text[0]}};
  const auto continues = [&](std::size_t i) {
    const bool exponent_sign = (text[i] == '-' || text[i] == '+') &&
                               (text[i - 1] == 'e' || text[i - 1] == 'E') && !text.starts_with("0x") &&
                               !text.starts_with("0X");
    return is_word(text[i]) || (number && (text[i] == '.' || exponent_sign));
  };
  std::size_t length = 1;
  while (length < text.size() && continues(length)) ++length;
  return {number ? Token::Kind::Number : Token::Kind::Name, std::string(text.substr(0, length))};
}

}  // namespace

bool is_one_of(const Token& token, std::initializer_list<std::string_view> texts) {
  return std::ranges::count(texts, std::string_view(token.text)) > 0;
}

bool opens(const Token& token) { return is_one_of(token, {"(", "[", "{"}); }
bool closes(const Token& token) { return is_one_of(token, {")", "]", "}"}); }

std::size_t past_group(std::span<const Token> tokens, std::size_t open) {
  std::size_t i = open;
  for (int depth = 0; i < tokens.size() && (i == open || depth > 0); ++i) {
    depth += opens(tokens[i]) ? 1 : closes(tokens[i]) ? -1 : 0;
  }
  return i;
}

std::vector<std::span<const Token>> split_at(std::span<const Token> tokens, std::string_view separator) {
  std::vector<std::span<const Token>> runs;
  std::size_t start = 0;
  for (std::size_t i = 0; i < tokens.size(); i = opens(tokens[i]) ? past_group(tokens, i) : i + 1) {
    if (tokens[i] != separator) continue;
    runs.push_back(tokens.subspan(start, i - start));
    start = i + 1;
  }
  runs.push_back(tokens.subspan(start));
  return runs;
}

std::vector<std::span<const Token>> items_in(std::span<const Token> tokens, std::size_t open,
                                             std::string_view separator) {
  const std::size_t end = past_group(tokens, open);
  if (end < open + 2) return {};
  return split_at(tokens.subspan(open + 1, end - open - 2), separator);
}

std::vector<Token> tokenize(std::string_view text, std::string_view origin) {
  if (text.size() > unstable::max_kernel_bytes) {
    fail(ErrorCode::LimitExceeded, "{}: the kernel has {} bytes, and the limit is {}", origin, text.size(),
         unstable::max_kernel_bytes);
  }
  if (text.find('\0') != std::string_view::npos) {
    fail(ErrorCode::BadFormat,
         "{}: the kernel holds zero bytes, as UTF-16 or a binary file does; save it as UTF-8", origin);
  }
  const std::string_view bom = "\xEF\xBB\xBF";
  const std::string plain = with_plain_line_ends(text.substr(text.starts_with(bom) ? bom.size() : 0));
  if (std::ranges::count(plain, '\n') > max_lines) {
    fail(ErrorCode::LimitExceeded, "{}: the kernel passes the limit of {} lines", origin, max_lines);
  }

  std::vector<Token> tokens;
  int line = 1;
  int continued_lines = 0;
  bool follows_space = false;
  for (std::string_view rest = plain; !rest.empty();) {
    std::size_t length = 1;
    if (rest[0] == '\n') {
      line += 1 + std::exchange(continued_lines, 0);
    } else if (rest.starts_with("\\\n")) {
      length = 2;
      ++continued_lines;
    } else if (rest.starts_with("//")) {
      length = std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      const std::size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos)
        fail_at(ErrorCode::ShaderCompile, origin, line, "this comment never ends");
      length = end + 2;
      const bool in_directive = !tokens.empty() && tokens.back().line == line && tokens.back().in_directive;
      (in_directive ? continued_lines : line) +=
          static_cast<int>(std::ranges::count(rest.substr(0, end), '\n'));
    } else if (!is_printable(rest[0]) && !is_blank(rest[0])) {
      fail_at(ErrorCode::ShaderCompile, origin, line,
              "GLSL is plain ASCII outside comments; look for an accent, a control code, or a typographic "
              "dash, quote or space");
    } else if (is_printable(rest[0])) {
      Token token = first_token(rest);
      token.line = line;
      token.follows_space = std::exchange(follows_space, false);
      token.in_directive =
          tokens.empty() || tokens.back().line != line ? token == "#" : tokens.back().in_directive;
      rest.remove_prefix(token.text.size());
      tokens.push_back(std::move(token));
      continue;
    }
    follows_space = true;
    rest.remove_prefix(length);
  }
  return tokens;
}

std::string spell(const std::vector<Token>& tokens) {
  std::string text;
  int line = 1;
  for (const Token& token : tokens) {
    if (token.line == line && token.follows_space) text += ' ';
    text.append(token.line - line, '\n');
    line = token.line;
    text += token.text;
  }
  return text + '\n';
}

void fail_at(ErrorCode code, std::string_view origin, int line, std::string_view message) {
  fail(code, "{}:{}: {}", origin, line, message);
}

}  // namespace tessera::ops
