#include "ops/io/glsl_names.hpp"

#include <algorithm>
#include <map>

namespace tessera::io {
namespace {

constexpr std::size_t longest_glsl_name = 40;

bool is_letter_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// The prefix keeps it clear of keywords, and GLSL reserves names with two underscores in a row.
std::string identifier_for(std::string_view tensor) {
  // The names of a model's tensors are paths, which differ at their ends.
  tensor.remove_prefix(tensor.size() - std::min(tensor.size(), longest_glsl_name));
  std::string name = "in_";
  for (const char c : tensor) {
    if (is_letter_or_digit(c) || name.back() != '_') name += is_letter_or_digit(c) ? c : '_';
  }
  if (name.back() == '_') name.pop_back();
  return name == "in" ? "" : name;
}

}  // namespace

std::string with_names(std::string_view source, const std::vector<GlslName>& names) {
  std::map<std::string_view, std::string> renamed;
  const auto is_taken = [&](const std::string& name) {
    return source.find(name) != std::string_view::npos ||
           std::ranges::any_of(renamed, [&](const auto& other) { return other.second == name; });
  };
  for (const auto& [variable, tensor] : names) {
    const std::string stem = identifier_for(tensor);
    if (stem.empty()) continue;
    std::string name = stem;
    for (int copy = 2; is_taken(name); ++copy) name = stem + "_" + std::to_string(copy);
    renamed[variable] = name;
  }

  std::string text;
  text.reserve(source.size());
  for (std::size_t start = 0; start < source.size();) {
    std::size_t end = start;
    while (end < source.size() && (is_letter_or_digit(source[end]) || source[end] == '_')) ++end;
    const std::string_view word = source.substr(start, std::max<std::size_t>(end - start, 1));
    const auto found = renamed.find(word);
    text += found != renamed.end() ? found->second : word;
    start += word.size();
  }
  return text;
}

}  // namespace tessera::io
