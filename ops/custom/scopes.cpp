#include "ops/custom/scopes.hpp"

#include <algorithm>
#include <map>
#include <set>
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

/// Follows declarations through the text, in order.
class Locals {
 public:
  void visit_directive(std::span<Token> line) {
    if (line.size() < 2) return;
    if (line[1] == "define" && line.size() > 2) {
      mark_macro_parameters(line);
      const auto body = line.subspan(3);
      if (body.empty() || !std::ranges::all_of(body, [&](const Token& word) { return may_be_type(word); }))
        not_types_.insert(line[2].text);
    }
    // A branch may not be compiled, so what it declares hides nothing beyond it.
    if (is_one_of(line[1], {"else", "elif", "endif"}) && !branches_.empty()) {
      forget_since(branches_.back());
      if (line[1] == "endif") branches_.pop_back();
    }
    if (line[1].text.starts_with("if")) branches_.push_back(declared_);
  }

  void visit(Token& token, const Token& previous, const Token& next) {
    if (opens(token)) {
      scopes_.push_back({declared_, token == "(" && (previous == "for" || scopes_.size() == 1)});
    } else if (closes(token)) {
      close(token, next);
    } else if (is_one_of(token, {",", ";"})) {
      end_declarator();
      if (token == ";") end_statement(next);
    } else if (token == "if") {
      ++scopes_.back().open_ifs;
    } else if (token.is_name() && scopes_.size() > 1) {
      Scope& scope = scopes_.back();
      // Of two names in a row, the second is being declared, or is the type after a qualifier.
      const bool is_declared =
          previous == "]" || may_be_type(previous) || (previous == "," && scope.in_declaration);
      if (is_declared) {
        scope.in_declaration = true;
        scope.declarator = token.text;
      }
      if (is_declared || visible_[token.text] > 0) token.scope = Token::Scope::Local;
    }
  }

 private:
  struct Scope {
    int first_number = 0;  ///< Of its declarations.
    /// Parameters, or the start of a loop. Its names last to the end of the statement that follows.
    bool is_header = false;
    bool awaits_body = false;
    int open_ifs = 0;  ///< In that statement, and still free to take an `else`.
    bool in_declaration = false;
    std::string declarator;  ///< A name only hides another after its initialiser.
  };

  struct Declaration {
    std::string name;
    int number = 0;
  };

  [[nodiscard]] bool may_be_type(const Token& token) const {
    return token.is_name() && !not_types_.contains(token.text);
  }

  void end_declarator() {
    std::string& name = scopes_.back().declarator;
    if (name.empty()) return;
    ++visible_[name];
    declarations_.push_back({std::exchange(name, {}), declared_++});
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
    while (scopes_.back().awaits_body) {
      if (next == "else" && scopes_.back().open_ifs-- > 0) return;
      leave();
    }
  }

  void leave() {
    forget_since(scopes_.back().first_number);
    scopes_.pop_back();
  }

  void forget_since(int number) {
    for (; !declarations_.empty() && declarations_.back().number >= number; declarations_.pop_back())
      --visible_[declarations_.back().name];
  }

  std::vector<Scope> scopes_{1};  ///< The first is the file's.
  std::vector<int> branches_;     ///< For each open #if, the number of its first declaration.
  std::vector<Declaration> declarations_;
  int declared_ = 0;
  std::map<std::string, int> visible_;
  std::set<std::string> not_types_{"return", "else", "do", "case"};
};

}  // namespace

void mark_scopes(std::vector<Token>& tokens) {
  Locals locals;
  const Token none;
  const Token* previous = &none;
  for (auto token = tokens.begin(); token != tokens.end();) {
    if (token->in_directive) {
      const auto end =
          std::find_if(token, tokens.end(), [&](const Token& t) { return t.line != token->line; });
      locals.visit_directive({std::exchange(token, end), end});
    } else {
      const auto next =
          std::find_if_not(token + 1, tokens.end(), [](const Token& t) { return t.in_directive; });
      locals.visit(*token, *previous, next == tokens.end() ? none : *next);
      previous = &*token++;
    }
  }
}

}  // namespace tessera::ops
