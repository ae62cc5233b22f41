#include "tools/pipeline/recipe_file.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <tessera/unstable/files.hpp>

#include "tools/pipeline/paths.hpp"

namespace tessera::pipeline {
namespace {

constexpr std::size_t most_recipe_bytes = 1 << 20;
constexpr std::size_t most_recipes = 256;

class RecipeReader {
 public:
  RecipeReader(const std::vector<FlagGroup>& groups, Recipe& recipe, OtherFlags others)
      : recipe_(recipe), others_(others) {
    for (const FlagGroup& group : groups) std::ranges::copy(group.flags, std::back_inserter(flags_));
    flags_.push_back({"--recipe", "FILE", "", [this](const std::string& path) { read(path); }});
  }

  void read(const std::string& path) {
    if (std::ranges::count(open_, resolved(path)) > 0) fail_usage("{} includes itself", path);
    if (recipe_.files.size() == most_recipes) fail_usage("there are more than {} recipes", most_recipes);
    const io::Bytes bytes = unstable::read_file(path, most_recipe_bytes);
    const std::vector<RecipeWord> words =
        recipe_words({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, path);
    if (words.empty()) fail_usage("{} holds no flag", path);
    recipe_.files.push_back(path);
    open_.push_back(resolved(path));
    // The folder of a pipe, as in `--recipe <(...)`, holds nothing of the user's.
    const std::string outer = std::exchange(recipe_.folder, std::filesystem::is_regular_file(path)
                                                                ? std::filesystem::path(path).parent_path()
                                                                : "");
    apply_all(words, path);
    recipe_.folder = outer;
    open_.pop_back();
  }

  void apply_all(const std::vector<RecipeWord>& words, const std::string& path) {
    for (Words left = words; !left.empty();) {
      const int line = left.front().line;
      try {
        left =
            left.size() == words.size() && left.front().text == "version" ? after_version(left) : apply(left);
      } catch (const std::exception& error) {
        fail_usage("{}:{}: {}", path, line, error.what());
      }
    }
  }

 private:
  using Words = std::span<const RecipeWord>;

  static Words after_version(Words words) {
    if (words.size() < 2) fail_usage("the version's number is missing");
    if (words[1].text != "1")
      fail_usage("this is version {}, and only recipes of version 1 are read", words[1].text);
    return words.subspan(2);
  }

  /// Applies the first flag, and returns the words after it.
  Words apply(Words words) {
    const std::string& word = words.front().text;
    if (!word.starts_with('-'))
      fail_usage("'{}' is not a flag; a recipe holds no command and no input, and quotes what has spaces",
                 word);
    // A value may be joined to its flag, as in --op=relu and -j4.
    const bool is_long = word.starts_with("--");
    const std::string name = word.substr(0, is_long ? word.find('=') : 2);
    std::optional<std::string> value;
    if (name != word) value = word.substr(name.size() + (is_long ? 1 : 0));
    words = words.subspan(1);
    const auto flag = std::ranges::find_if(
        flags_, [&](const Flag& each) { return std::ranges::count(split(each.names, ','), name) > 0; });
    const bool has_next = !value && !words.empty();
    if (flag == flags_.end()) {
      if (others_ == OtherFlags::Refuse) fail_usage("there is no flag {}", name);
      fmt::print(stderr, "passing over {}, which this command does not take\n", name);
      return words.subspan(has_next && !words.front().text.starts_with('-') ? 1 : 0);
    }
    if (!flag->value.empty() && has_next && !words.front().text.starts_with("--")) {
      value = words.front().text;
      words = words.subspan(1);
    }
    if (flag->value.empty() == value.has_value())
      fail_usage("{} {} value", name, value ? "takes no" : "needs a");
    const bool is_path = flag->value.starts_with("FILE") || flag->value == "DIR" || flag->value == "OUT";
    if (is_path && !value->empty() && value != "-") value = std::filesystem::path(recipe_.folder) / *value;
    try {
      flag->apply(value.value_or(""));
    } catch (const std::exception& error) {
      fail_usage("{}: {}", name, error.what());
    }
    return words;
  }

  Recipe& recipe_;
  OtherFlags others_;
  std::vector<Flag> flags_;
  std::vector<std::string> open_;  ///< The recipes that are being read, the outermost first.
};

}  // namespace

std::vector<RecipeWord> recipe_words(std::string_view file, const std::string& name) {
  const std::string text = plain_text(file, name);
  std::vector<RecipeWord> words;
  int line = 1;
  bool in_word = false;
  char quote = 0;
  const auto word = [&]() -> std::string& {
    if (!std::exchange(in_word, true)) words.push_back({"", line});
    return words.back().text;
  };
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    const std::string_view rest = std::string_view(text).substr(i + 1);
    if (letter == '\n' && quote != 0) break;
    if (letter == quote) {
      quote = 0;
    } else if (letter == '\\' && quote == 0 && trim(rest.substr(0, rest.find('\n'))).empty()) {
      in_word = false;
    } else if (letter == '\\' && quote != '\'' &&
               rest.substr(0, 1).find_first_of(quote == 0 ? " \"'#\\" : "\"\\") == 0) {
      word() += text[++i];
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      word();
      quote = letter;
    } else if (letter == '#' && !in_word) {
      i += std::min(rest.find('\n'), rest.size());
    } else if (quote == 0 && (letter == ' ' || letter == '\t' || letter == '\n')) {
      in_word = false;
      line += letter == '\n' ? 1 : 0;
    } else {
      word() += letter;
    }
  }
  if (quote != 0) fail_usage("{}:{}: the quote {} is not closed", name, line, quote);
  for (const RecipeWord& each : words) {
    // What word processors make of quotes, of two hyphens, and of a space.
    for (const std::string_view mark : {"“", "”", "‘", "–", "—", "\u00A0"}) {
      const bool parts_words =
          mark == "\u00A0" && each.text.starts_with('-') && each.text.find(mark) != std::string::npos;
      if (each.text.starts_with(mark) || parts_words) {
        fail_usage("{}:{}: '{}' has a typographic quote, dash or space; save the recipe as plain text", name,
                   each.line, each.text);
      }
    }
  }
  return words;
}

Recipe parse_recipe(std::string_view text, const std::string& name) {
  Recipe recipe;
  RecipeReader(step_flags(recipe), recipe, OtherFlags::Refuse).apply_all(recipe_words(text, name), name);
  return recipe;
}

void add_recipe_flag(std::vector<FlagGroup>& groups, Recipe& recipe, OtherFlags others) {
  const auto reader = std::make_shared<RecipeReader>(groups, recipe, others);
  std::ranges::find_if(groups, [](const FlagGroup& group) { return group.flags.front().names == "--op"; })
      ->flags.push_back({"--recipe", "FILE", "Steps and flags from a text file, with paths relative to it",
                         [reader](const std::string& path) { reader->read(path); }});
}

}  // namespace tessera::pipeline
