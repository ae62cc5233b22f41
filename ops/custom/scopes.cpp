#include "ops/custom/scopes.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace tessera::ops {
namespace {

/// `line` is one #define.
void mark_macro_parameters(std::span<Token> line) {
  if (line.size() < 4 || line[3] != "(" || line[3].follows_space) return;
  std::set<std::string_view> parameters;
  const std::size_t body = past_group(line, 3);
  for (std::size_t i = 4; i < line.size(); ++i) {
    if (i < body && line[i].is_name()) parameters.insert(line[i].text);
    if (parameters.contains(line[i].text)) line[i].scope = Token::Scope::MacroParameter;
  }
}

/// Follows the declarations of the code outside directives, token by token.
class Locals {
 public:
  void add_macro(const std::string& name) { not_types_.insert(name); }

  void visit(Token& token, const Token& previous, const Token& next) {
    if (opens(token)) {
      scopes_.push_back({.is_header = token == "(" && (previous == "for" || scopes_.size() == 1)});
    } else if (closes(token)) {
      close(token, next);
    } else if (is_one_of(token, {",", ";"})) {
      end_declarator();
      if (token == ";") end_statement(next);
    } else if (token.is_name() && scopes_.size() > 1) {
      // Of two names in a row, the second is being declared, or is the type after a qualifier.
      const bool follows_type =
          previous == "]" || (previous.is_name() && !not_types_.contains(previous.text));
      Scope& scope = scopes_.back();
      const bool is_declared = follows_type || (previous == "," && scope.in_declaration);
      if (is_declared) std::tie(scope.in_declaration, scope.declarator) = std::pair(true, token.text);
      if (is_declared || visible_[token.text] > 0) token.scope = Token::Scope::Local;
    }
  }

 private:
  struct Scope {
    /// Parameters, or the start of a loop. Its names last to the end of the statement that follows.
    bool is_header = false;
    bool awaits_body = false;
    bool in_declaration = false;
    /// A name only hides another after its initialiser.
    std::string declarator;
    std::vector<std::string> names;
  };

  void end_declarator() {
    Scope& scope = scopes_.back();
    if (scope.declarator.empty()) return;
    ++visible_[scope.declarator];
    scope.names.push_back(std::exchange(scope.declarator, {}));
  }

  void close(const Token& bracket, const Token& next) {
    end_declarator();
    // A macro may hold the semicolon of a body.
    while (scopes_.back().awaits_body) leave();
    if (scopes_.back().is_header) {
      scopes_.back().awaits_body = true;
      scopes_.back().in_declaration = false;
      return;
    }
    leave();
    if (bracket == "}") end_statement(next);
  }

  void end_statement(const Token& next) {
    scopes_.back().in_declaration = false;
    while (scopes_.back().awaits_body && next != "else") leave();
  }

  void leave() {
    for (const std::string& name : scopes_.back().names) --visible_[name];
    scopes_.pop_back();
  }

  std::vector<Scope> scopes_{1};  ///< The first is the file's.
  std::map<std::string, int> visible_;
  std::set<std::string> not_types_{"return", "else", "do", "case"};
};

}  // namespace

void mark_scopes(std::vector<Token>& tokens) {
  Locals locals;
  std::vector<Token*> code;
  for (auto first = tokens.begin(); first != tokens.end();) {
    if (first->in_directive) {
      const auto last =
          std::find_if(first, tokens.end(), [&](const Token& t) { return t.line != first->line; });
      if (last - first > 2 && first[1] == "define") {
        locals.add_macro(first[2].text);
        mark_macro_parameters({first, last});
      }
      first = last;
    } else {
      code.push_back(&*first++);
    }
  }
  const Token none;
  for (std::size_t i = 0; i < code.size(); ++i)
    locals.visit(*code[i], i > 0 ? *code[i - 1] : none, i + 1 < code.size() ? *code[i + 1] : none);
}

}  // namespace tessera::ops
