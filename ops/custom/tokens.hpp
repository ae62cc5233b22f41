#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tessera/error.hpp>

namespace tessera::ops {

struct Token {
  enum class Kind : std::uint8_t { Name, Number, Symbol };

  Kind kind = Kind::Symbol;
  std::string text;  ///< A symbol is one character.
  int line = 1;      ///< A line that is continued with a backslash counts as one, under its first number.
  bool follows_space = false;
  bool in_directive = false;
  bool is_conditional = false;  ///< In a branch of an #if, once `expanded_code` has seen it.
  /// What a name stands for, once `mark_scopes` has seen it.
  enum class Scope : std::uint8_t { Global, Local, MacroParameter } scope = Scope::Global;

  bool operator==(std::string_view other) const { return text == other; }
  [[nodiscard]] bool is_name() const { return kind == Kind::Name; }
};

bool is_one_of(const Token& token, std::initializer_list<std::string_view> texts);
/// Brackets of any kind.
bool opens(const Token& token);
bool closes(const Token& token);
/// Just past the bracket that closes the one at `open`, or the end.
std::size_t past_group(std::span<const Token> tokens, std::size_t open);
/// The runs between the separators that stand in no brackets.
std::vector<std::span<const Token>> split_at(std::span<const Token> tokens, std::string_view separator);
/// The same for what the bracket at `open` encloses. None if there is no such pair of brackets.
std::vector<std::span<const Token>> items_in(std::span<const Token> tokens, std::size_t open,
                                             std::string_view separator = ",");

/// Splits GLSL as an editor saves it, with any line ends and with or without a BOM. Comments are dropped.
std::vector<Token> tokenize(std::string_view text, std::string_view origin);

/// The text of some tokens, each on its own line of origin.
std::string spell(const std::vector<Token>& tokens);

/// Throws "origin:line: message".
[[noreturn]] void fail_at(ErrorCode code, std::string_view origin, int line, std::string_view message);

}  // namespace tessera::ops
