#pragma once

// A shader as the builder collects it, and its text.

#include <cstdint>
#include <string>
#include <vector>

#include "glsl/value.hpp"

namespace tessera::glsl {

struct Symbol {
  enum class Kind : std::uint8_t {
    Pure,       ///< Defined by a line, which can be dropped or written into its only use.
    Named,      ///< Defined by a line or a statement, and always called by its name.
    Component,  ///< Component `number` of the symbol `vector`.
    Size,       ///< `number`, as a uniform word.
    Hidden,     ///< The same, also when sizes have run out of words.
    Ratio,      ///< The float whose bits are `number`, as a uniform word.
    Word,       ///< The uniform word at position `number`.
  };
  Kind kind = Kind::Pure;
  std::string_view type;
  int vector = 0;
  std::int32_t number = 0;
};

struct Line {
  static constexpr int no_symbol = -1;
  int defines = no_symbol;  ///< Otherwise the line is a statement.
  std::string pattern;
  Values arguments;  ///< Without any, the pattern is taken as it stands.
  int indent = 0;
};

/// Writes the lines that statements depend on. Each use of a size is appended to `words`: were equal sizes to
/// share a word, the text would depend on which sizes happen to be equal.
std::string write_listing(const std::vector<Symbol>& symbols, const std::vector<Line>& lines,
                          std::vector<std::int32_t>& words);

}  // namespace tessera::glsl
