#include "tools/pipeline/operand.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

#include "tools/pipeline/input.hpp"
#include "tools/pipeline/paths.hpp"

namespace tessera::pipeline {

bool is_name(std::string_view text) {
  // Bytes past ASCII are the letters of other languages.
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter >= 0x80;
  });
}

bool is_reference(std::string_view word) { return word.starts_with('@') && is_name(word.substr(1)); }

std::string located(const std::string& word, const std::string& folder) {
  return word.empty() || is_reference(word) ? word : (std::filesystem::path(folder) / word).native();
}

Source::Source(const Engine& engine, std::string word) : word_(std::move(word)) {
  if (is_reference(word_) || is_folder(word_)) return;
  Input input = load_input(word_);
  file_ = to_value(engine.tensor(std::exchange(input.values, {})), input);
  file_.tensor.named(file_name(word_));
}

const Value& Source::in(const Scope& scope) const {
  if (is_file()) return file_;
  const auto found = scope.find(word_);
  if (found == scope.end()) fail_usage("{} stands for nothing here", word_);
  if (found->second.count) fail_usage("the length of {} depends on the data, so it is no operand", word_);
  return found->second;
}

std::vector<std::string> words_of(const std::vector<Source>& sources) {
  std::vector<std::string> words(sources.size());
  std::ranges::transform(sources, words.begin(), &Source::word);
  return words;
}

std::vector<std::string> partners_in(const std::string& folder, std::string_view relative) {
  const std::filesystem::path same = std::filesystem::path(folder) / relative;
  const auto is_there = [](const std::string& path) { return identity_of(path) && !is_folder(path); };
  if (is_there(same)) return {same};
  std::vector<std::string> paths;
  for (const std::string& extension : split(input_extensions, '|')) {
    std::string capitals = extension;
    for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
    // The last is as --keep-extension writes it.
    for (const std::string& path : {std::filesystem::path(same).replace_extension(extension).native(),
                                    std::filesystem::path(same).replace_extension(capitals).native(),
                                    same.native() + "." + extension}) {
      // A file system may ignore case.
      if (is_there(path) && std::ranges::count(paths, identity_of(path), identity_of) == 0)
        paths.push_back(path);
    }
  }
  return paths;
}

std::string partner_in(const std::string& folder, std::string_view relative) {
  const std::vector<std::string> paths = partners_in(folder, relative);
  if (paths.size() == 1) return paths.front();
  throw Error(ErrorCode::Io,
              paths.empty()
                  ? fmt::format("the folder {} has no partner for {}, under any extension", folder, relative)
                  : fmt::format("{} could each be the partner of {}", join(paths, " and "), relative));
}

}  // namespace tessera::pipeline
