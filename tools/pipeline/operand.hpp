#pragma once

// What a step takes besides its input: a file, "@NAME" for an earlier result, or a folder that holds a
// partner file for each input.

#include <string>
#include <string_view>
#include <vector>

#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

/// Letters, digits, "_" and "-". With a dot it could be a file's.
bool is_name(std::string_view text);
/// Whether it is "@NAME".
bool is_reference(std::string_view word);
/// An operand's word with a relative path taken from `folder`.
std::string located(const std::string& word, const std::string& folder);

class Source {
 public:
  /// Reads a file now.
  Source(const Engine& engine, std::string word);
  /// Stands in for a file.
  explicit Source(Value value) : file_(std::move(value)) {}

  [[nodiscard]] const std::string& word() const { return word_; }
  [[nodiscard]] bool is_file() const { return static_cast<bool>(file_.tensor); }
  [[nodiscard]] const Value& in(const Scope& scope) const;

 private:
  std::string word_;
  Value file_;
};

std::vector<std::string> words_of(const std::vector<Source>& sources);

/// The file of this relative name in `folder` or, without one, those that differ from it in their extension.
std::vector<std::string> partners_in(const std::string& folder, std::string_view relative);
/// Throws `Io` unless there is just one.
std::string partner_in(const std::string& folder, std::string_view relative);

}  // namespace tessera::pipeline
