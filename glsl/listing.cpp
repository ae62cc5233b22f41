#include "glsl/listing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <limits>

namespace tessera::glsl {
namespace {

/// Every device has room for 224 vectors. Further sizes become literals early, which leaves the rest for
/// hidden numbers.
constexpr std::size_t max_words = std::size_t{4} * 220;
constexpr std::size_t max_words_for_sizes = std::size_t{4} * 180;
constexpr std::size_t longest_inlined_expression = 60;

std::string float_literal(float real) {
  if (!std::isfinite(real)) return fmt::format("uintBitsToFloat({:#x}u)", std::bit_cast<std::uint32_t>(real));
  std::string text = fmt::format("{}", real);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return std::signbit(real) ? fmt::format("({})", text) : text;
}

std::string literal(const Value& constant) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (constant.type() == Type::Float) return float_literal(constant.real());
  if (constant.type() == Type::Bool) return constant.integer() != 0 ? "true" : "false";
  if (constant.type() == Type::Long) {
    const auto bits = static_cast<std::uint64_t>(constant.integer());
    return fmt::format("uvec2({:#x}u, {:#x}u)", static_cast<std::uint32_t>(bits), bits >> 32);
  }
  if (constant.integer() <= Limits::min()) return "(-2147483647 - 1)";
  const auto integer = std::min<std::int64_t>(constant.integer(), Limits::max());
  return integer < 0 ? fmt::format("({})", integer) : std::to_string(integer);
}

/// Calls `text` with each stretch of the pattern, and `argument` with each argument in between.
template <class OnText, class OnArgument>
void scan(const Line& line, const OnText& text, const OnArgument& argument) {
  const std::string_view pattern = line.pattern;
  std::size_t done = 0;
  for (std::size_t open = pattern.find('{'); !line.arguments.empty() && open != std::string_view::npos;
       open = pattern.find('{', open + 1)) {
    std::size_t close = open + 1;
    std::size_t index = 0;
    for (; close < pattern.size() && std::isdigit(pattern[close]) != 0; ++close)
      index = index * 10 + (pattern[close] - '0');
    if (close == open + 1 || close == pattern.size() || pattern[close] != '}') continue;
    text(pattern.substr(done, open - done));
    const bool delimited = open > 0 && close + 1 < pattern.size() &&
                           (pattern[open - 1] == '(' || pattern.substr(0, open).ends_with(", ")) &&
                           (pattern[close + 1] == ')' || pattern[close + 1] == ',');
    argument(line.arguments.at(index), delimited);
    done = close + 1;
  }
  text(pattern.substr(done));
}

bool needs_brackets(std::string_view expression) {
  int depth = 0;
  for (const char letter : expression) {
    depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
    if (depth == 0 && (letter == ' ' || letter == '-' || letter == '!' || letter == '~')) return true;
  }
  return false;
}

class Writer {
 public:
  Writer(const std::vector<Symbol>& symbols, std::vector<std::int32_t>& words)
      : symbols_(symbols), words_(words), uses_(symbols.size()), spellings_(symbols.size()) {}

  std::string write(const std::vector<Line>& lines) {
    count_uses(lines);
    std::string text;
    for (const Line& line : lines) {
      if (line.defines != Line::no_symbol && uses_[line.defines].count == 0) continue;
      std::string code = spell(line);
      if (line.defines != Line::no_symbol) {
        if (inlines(line, code)) {
          spellings_[line.defines] = std::move(code);
          continue;
        }
        code = fmt::format("{} {} = {};", symbols_[line.defines].type, name(line.defines), code);
      }
      text.append(std::size_t{2} * line.indent, ' ').append(code).push_back('\n');
    }
    return text;
  }

 private:
  struct Uses {
    int count = 0;
    const Line* last = nullptr;
  };

  void count_uses(const std::vector<Line>& lines) {
    for (std::size_t i = lines.size(); i-- > 0;) {
      const Line* line = &lines[i];
      if (line->defines != Line::no_symbol && uses_[line->defines].count == 0) continue;
      scan(
          *line, [](std::string_view) {},
          [&](const Value& argument, bool) {
            if (argument.is_constant()) return;
            const Symbol& symbol = symbols_[argument.symbol()];
            Uses& uses = uses_[symbol.kind == Symbol::Kind::Component ? symbol.vector : argument.symbol()];
            ++uses.count;
            uses.last = line;
          });
    }
  }

  /// Not into a statement, which may come after a loop variable has changed; not into a loop; and not where
  /// it would be evaluated conditionally, since drivers then make a branch.
  [[nodiscard]] bool inlines(const Line& line, const std::string& code) const {
    const Uses& uses = uses_[line.defines];
    const std::string& user = uses.last->pattern;
    return symbols_[line.defines].kind == Symbol::Kind::Pure && uses.count == 1 &&
           uses.last->defines != Line::no_symbol && uses.last->indent == line.indent &&
           code.size() <= longest_inlined_expression && user.find_first_of("?|") == std::string::npos &&
           user.find("&&") == std::string::npos;
  }

  std::string spell(const Line& line) {
    std::string code;
    scan(
        line, [&](std::string_view text) { code += text; },
        [&](const Value& argument, bool delimited) {
          const std::string text = argument.is_constant() ? literal(argument) : spell(argument.symbol());
          code += !delimited && needs_brackets(text) ? fmt::format("({})", text) : text;
        });
    return code;
  }

  std::string spell(int id) {
    const Symbol& symbol = symbols_[id];
    const bool has_room =
        words_.size() < (symbol.kind == Symbol::Kind::Hidden ? max_words : max_words_for_sizes);
    switch (symbol.kind) {
      case Symbol::Kind::Component:
        return fmt::format("{}.{}", name(symbol.vector), "xyzw"[symbol.number]);
      case Symbol::Kind::Word:
        return word(symbol.number);
      case Symbol::Kind::Size:
      case Symbol::Kind::Hidden:
        return has_room ? new_word(symbol.number) : literal(symbol.number);
      case Symbol::Kind::Ratio:
        return has_room ? fmt::format("intBitsToFloat({})", new_word(symbol.number))
                        : float_literal(std::bit_cast<float>(symbol.number));
      default:
        return name(id);
    }
  }

  /// Numbered as they appear, so that dropped lines leave no trace in the text.
  const std::string& name(int id) {
    if (spellings_[id].empty()) spellings_[id] = fmt::format("v{}", names_++);
    return spellings_[id];
  }

  static std::string word(std::size_t position) {
    return fmt::format("words[{}].{}", position / 4, "xyzw"[position % 4]);
  }

  std::string new_word(std::int32_t number) {
    words_.push_back(number);
    return word(words_.size() - 1);
  }

  const std::vector<Symbol>& symbols_;
  std::vector<std::int32_t>& words_;
  std::vector<Uses> uses_;
  std::vector<std::string> spellings_;
  int names_ = 0;
};

}  // namespace

std::string write_listing(const std::vector<Symbol>& symbols, const std::vector<Line>& lines,
                          std::vector<std::int32_t>& words) {
  return Writer(symbols, words).write(lines);
}

}  // namespace tessera::glsl
