#include "ops/custom/expansion.hpp"

#include <algorithm>
#include <map>
#include <string>

namespace tessera::ops {
namespace {

constexpr int most_expanded_tokens = 50000;
constexpr int deepest_macro = 16;

std::vector<Token> with_whole_operators(std::span<const Token> tokens) {
  std::vector<Token> joined;
  for (const Token& token : tokens) {
    const bool adjoins = !joined.empty() && !token.follows_space && token.kind == Token::Kind::Symbol;
    if (adjoins && is_one_of({.text = joined.back().text + token.text},
                             {"++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&",  "||",  "^^",
                              "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "##"})) {
      joined.back().text += token.text;
    } else {
      joined.push_back(token);
    }
  }
  return joined;
}

/// Its members return false for a text that they give up on.
class Expander {
 public:
  bool read(std::span<const Token> tokens) {
    while (!tokens.empty()) {
      const Token& first = tokens.front();
      const auto end = std::ranges::find_if(tokens, [&](const Token& token) {
        return first.in_directive ? token.line != first.line : token.in_directive;
      });
      const std::span<const Token> run(tokens.begin(), end);
      if (!(first.in_directive ? read_directive(run) : read_code(run))) return false;
      tokens = tokens.subspan(run.size());
    }
    return true;
  }

  std::vector<Token> code;

 private:
  struct Macro {
    std::optional<std::vector<std::span<const Token>>> parameters;
    std::span<const Token> body;
    bool is_certain = true;  ///< No #if decides what it stands for.
  };

  bool read_directive(std::span<const Token> line) {
    if (line.size() < 2) return true;
    const bool is_open = line[1].text.starts_with("if");
    if (is_open || is_one_of(line[1], {"elif", "else", "endif"})) {
      if (!code.empty() && !is_one_of(code.back(), {";", "{", "}"})) return false;
      if (!is_open && (branch_depths_.empty() || branch_depths_.back() != depth_)) return false;
      if (is_open) branch_depths_.push_back(depth_);
      if (line[1] == "endif") branch_depths_.pop_back();
    }
    if (line.size() < 3 || !is_one_of(line[1], {"define", "undef"})) return true;
    Macro macro{.body = line.subspan(3), .is_certain = branch_depths_.empty()};
    if (line.size() > 3 && line[3] == "(" && !line[3].follows_space) {
      macro.parameters = items_in(line, 3);
      macro.body = line.subspan(past_group(line, 3));
    }
    macros_[line[2].text] = macro;
    if (line[1] == "undef" && macro.is_certain) macros_.erase(line[2].text);
    return true;
  }

  bool read_code(std::span<const Token> run) {
    const std::size_t first = code.size();
    if (!expand(run, 0)) return false;
    for (Token& token : std::span(code).subspan(first)) {
      token.is_conditional = !branch_depths_.empty();
      depth_ += opens(token) ? 1 : closes(token) ? -1 : 0;
      if (depth_ < (token.is_conditional ? branch_depths_.back() : 0)) return false;
    }
    return first == code.size() || code[first] != "else";
  }

  bool expand(std::span<const Token> tokens, int nesting) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (++work_ > most_expanded_tokens || tokens[i] == "##") return false;
      const auto found = macros_.find(tokens[i].text);
      if (found == macros_.end()) {
        code.push_back(tokens[i]);
        continue;
      }
      const Macro& macro = found->second;
      if (!macro.is_certain || nesting == deepest_macro) return false;
      std::vector<std::span<const Token>> arguments;
      if (macro.parameters) {
        if (i + 1 == tokens.size() || tokens[i + 1] != "(") return false;
        arguments = items_in(tokens, i + 1);
        i = past_group(tokens, i + 1) - 1;
        if (tokens[i] != ")" || arguments.size() != macro.parameters->size()) return false;
      }
      if (!expand(substituted(macro, arguments), nesting + 1)) return false;
    }
    return true;
  }

  std::vector<Token> substituted(const Macro& macro, const std::vector<std::span<const Token>>& arguments) {
    std::vector<Token> result;
    for (const Token& token : macro.body) {
      std::span<const Token> replacement(&token, 1);
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::span<const Token> parameter = (*macro.parameters)[i];
        if (!parameter.empty() && token == parameter[0].text) replacement = arguments[i];
      }
      work_ += static_cast<int>(replacement.size());
      result.insert(result.end(), replacement.begin(), replacement.end());
      if (work_ > most_expanded_tokens) break;
    }
    return result;
  }

  std::map<std::string, Macro> macros_;
  std::vector<int> branch_depths_;  ///< Of the brackets at each open #if.
  int depth_ = 0;
  int work_ = 0;
};

}  // namespace

std::optional<std::vector<Token>> expanded_code(std::span<const Token> tokens) {
  const std::vector<Token> joined = with_whole_operators(tokens);
  Expander expander;
  if (!expander.read(joined)) return std::nullopt;
  return std::move(expander.code);
}

}  // namespace tessera::ops
