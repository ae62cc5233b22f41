#include "glsl/library.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

namespace tessera::glsl {
namespace {

struct Paragraph {
  std::string_view call;  ///< The function's name and opening bracket.
  std::string_view text;
};

bool is_identifier_part(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::vector<Paragraph> split_library() {
  std::vector<Paragraph> paragraphs;
  for (std::size_t start = library_text.find_first_not_of('\n'); start < library_text.size();) {
    const std::size_t end = library_text.find("\n\n", start);
    const std::string_view text = library_text.substr(start, end - start);
    std::size_t code = 0;
    while (code < text.size() && text.substr(code).starts_with("//"))
      code = std::min(text.find('\n', code), text.size()) + 1;
    if (const std::size_t bracket = text.find('(', code); bracket != std::string_view::npos) {
      const std::size_t name = text.rfind(' ', bracket) + 1;
      paragraphs.push_back({text.substr(name, bracket + 1 - name), text});
    }
    start = library_text.find_first_not_of('\n', end);
  }
  return paragraphs;
}

bool calls(std::string_view source, std::string_view call) {
  for (std::size_t at = source.find(call); at != std::string_view::npos; at = source.find(call, at + 1)) {
    if (at == 0 || !is_identifier_part(source[at - 1])) return true;
  }
  return false;
}

}  // namespace

std::string library_functions_for(std::string_view source) {
  static const std::vector<Paragraph> paragraphs = split_library();
  std::string needed;
  for (std::size_t i = paragraphs.size(); i-- > 0;) {
    const Paragraph& paragraph = paragraphs[i];
    if (calls(source, paragraph.call) || calls(needed, paragraph.call)) {
      needed.insert(0, std::string(paragraph.text) + "\n\n");
    }
  }
  return needed;
}

}  // namespace tessera::glsl
