// Each change leaves one statement where there was one, and needs no knowledge of where a body ends:
//
//     for (a; b; c)    for (a; b; c) if (!@step()) break; else
//     while (b)        while ((b) && @step())
//     do               if (!@step()) {} else do
//
// A `do` loop counts its first round at the start, and the others at its `while`.

#include "ops/custom/loop_guards.hpp"

#include <map>
#include <optional>
#include <string>

namespace tessera::ops {
namespace {

/// The bracket that closes the one after `keyword`. A macro must hold both.
std::optional<std::size_t> header_end(const std::vector<Token>& tokens, std::size_t keyword) {
  const Token& start = tokens[keyword];
  int depth = 0;
  for (std::size_t i = keyword + 1; i < tokens.size(); ++i) {
    if (start.in_directive && tokens[i].line != start.line) break;
    if (tokens[i].in_directive != start.in_directive) continue;
    if (depth == 0 && (tokens[i] != "(" || i != keyword + 1)) break;
    depth += opens(tokens[i]) ? 1 : closes(tokens[i]) ? -1 : 0;
    if (depth == 0) return i;
  }
  return std::nullopt;
}

}  // namespace

void guard_loops(std::vector<Token>& tokens, std::string_view origin) {
  // With the macros that end in a keyword, such as `#define WHILE while`.
  std::map<std::string, std::string> keywords{{"for", "for"}, {"while", "while"}};
  std::vector<std::string> before(tokens.size());
  std::vector<std::string> after(tokens.size());
  std::size_t line_start = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.line != tokens[line_start].line) line_start = i;
    if (token.in_directive && (i < line_start + 3 || tokens[line_start + 1] != "define")) continue;
    if (token == "do") before[i] += " if (!@step()) {} else ";
    const auto keyword = keywords.find(token.text);
    if (keyword == keywords.end()) continue;

    const std::optional<std::size_t> end = header_end(tokens, i);
    const bool ends_line = i + 1 == tokens.size() || tokens[i + 1].line != token.line;
    if (token.in_directive && ends_line && tokens[line_start + 3].follows_space) {
      keywords[tokens[line_start + 2].text] = keyword->second;
    } else if (!end) {
      fail_at(
          ErrorCode::ShaderCompile, origin, token.line,
          "the steps of this loop cannot be counted; write its brackets right after '" + token.text + "'");
    } else if (keyword->second == "for" ||
               (is_one_of(tokens[i + 2], {"bool", "const"}) && tokens[i + 3].is_name())) {
      // A condition that declares a variable cannot be put in brackets, and cannot end a `do`.
      after[*end] += " if (!@step()) break; else ";
    } else {
      after[i + 1] += "(";
      before[*end] += ") && @step()";
    }
  }
  for (std::size_t i = 0; i < tokens.size(); ++i) tokens[i].text = before[i] + tokens[i].text + after[i];
}

}  // namespace tessera::ops
