#include "tools/pipeline/op_arguments.hpp"

#include <algorithm>
#include <limits>

#include "tools/pipeline/command_line.hpp"

namespace tessera::pipeline {
namespace {

struct Usage {
  std::vector<std::string> positional;  ///< Their kinds.
  std::size_t required = 0;
  bool last_repeats = false;
  std::map<std::string, std::string> options;  ///< A switch has no kind.
};

Usage parse_usage(std::string_view text) {
  Usage usage;
  for (std::string word : split(text, ' ')) {
    const bool optional = word.starts_with('[');
    if (optional) word = word.substr(1, word.size() - 2);
    if (word.find('=') != std::string::npos) {
      auto [name, kind] = parse_assignment(word);
      usage.options[name] = std::move(kind);
    } else if (word.front() >= 'a' && word.find('|') == std::string::npos) {
      usage.options[word] = "";
    } else {
      usage.last_repeats = word.ends_with("...");
      usage.positional.push_back(word.substr(0, word.find('.')));
      if (!optional) ++usage.required;
    }
  }
  return usage;
}

int parse_int(std::string_view text) {
  return static_cast<int>(
      parse_integer(text, -std::numeric_limits<int>::max(), std::numeric_limits<int>::max()));
}

bool is_number(std::string_view text) {
  try {
    parse_number(text);
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

Slice parse_range(const std::string& text) {
  const std::vector<std::string> parts = split(text, ':');
  if (parts.size() < 2 || parts.size() > 3) fail_usage("'{}' is not START:STOP or START:STOP:STEP", text);
  Slice range;
  if (!parts[0].empty()) range.start = parse_int(parts[0]);
  if (!parts[1].empty()) range.stop = parse_int(parts[1]);
  if (parts.size() == 3 && !parts[2].empty()) range.step = parse_int(parts[2]);
  return range;
}

/// An equation has commas of its own, so it runs up to the first word that names a file.
void rejoin_equation(std::vector<std::string>& words) {
  const auto names_file = [](const std::string& word) {
    return word.find('/') != std::string::npos ||
           (word.find('.') != std::string::npos && word.find("...") == std::string::npos);
  };
  while (words.size() > 1 && !names_file(words[1])) {
    words[0] += "," + words[1];
    words.erase(words.begin() + 1);
  }
}

}  // namespace

OpArguments::OpArguments(std::string_view usage_text, std::string_view text, const Loader& load) {
  const Usage usage = parse_usage(usage_text);
  std::vector<std::string> words = split(text, ',');
  if (usage_text.starts_with("EQUATION")) rejoin_equation(words);

  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const auto option = usage.options.find(std::string(trim(std::string_view(word).substr(0, equals))));
    if (option != usage.options.end()) {
      const auto& [name, kind] = *option;
      if (kind.empty() != (equals == std::string::npos)) {
        fail_usage("'{}' {} value", name, kind.empty() ? "takes no" : "needs a");
      }
      options_[name] = kind.empty() ? Given{} : check(kind, parse_assignment(word).value, load);
    } else if (equals != std::string::npos && word.find('/') > equals) {
      fail_usage("there is no option '{}'", word.substr(0, equals));
    } else if (count() < usage.positional.size() || usage.last_repeats) {
      positional_.push_back(
          check(usage.positional[std::min(count(), usage.positional.size() - 1)], word, load));
    } else {
      fail_usage("'{}' is one argument too many", word);
    }
  }
  if (count() < usage.required) fail_usage("{} is missing", usage.positional[count()]);
}

OpArguments::Given OpArguments::check(std::string_view kind, const std::string& text, const Loader& load) {
  if (text.empty()) fail_usage("an argument is empty");
  Given given{text};
  if (kind == "FILE" || (kind == "VALUE" && !is_number(text))) {
    given.tensor = load(text);
    files_.push_back(text);
  } else if (kind.find('|') != std::string_view::npos) {
    given.choice = parse_choice(text, kind);
  } else if (kind == "RANGE") {
    parse_range(text);
  } else if (kind != "EQUATION" && !std::ranges::all_of(split(text, 'x'), is_number)) {
    fail_usage("'{}' is not a number", text);
  }
  return given;
}

OpArguments OpArguments::with_default(const std::string& name, int value) const {
  OpArguments arguments = *this;
  arguments.options_.emplace(name, Given{std::to_string(value)});
  return arguments;
}

Operand OpArguments::Given::operand() const {
  if (tensor) return tensor;
  // An integer keeps an integer tensor exact.
  if (text.find_first_not_of("+-0123456789") != std::string::npos) return parse_number(text);
  return parse_integer(text, std::numeric_limits<std::int64_t>::min(),
                       std::numeric_limits<std::int64_t>::max());
}

Operand OpArguments::operand(const std::string& name, Number otherwise) const {
  return has(name) ? options_.at(name).operand() : otherwise;
}

Tensor OpArguments::tensor(const std::string& name) const {
  return has(name) ? options_.at(name).tensor : Tensor();
}

float OpArguments::number(std::size_t index, float otherwise) const {
  return index < count() ? static_cast<float>(parse_number(text(index))) : otherwise;
}

float OpArguments::number(const std::string& name, float otherwise) const {
  return has(name) ? static_cast<float>(parse_number(options_.at(name).text)) : otherwise;
}

std::vector<float> OpArguments::numbers(const std::string& name) const {
  return has(name) ? parse_numbers(join(split(options_.at(name).text, 'x'), ",")) : std::vector<float>();
}

int OpArguments::integer(std::size_t index, int otherwise) const {
  return index < count() ? parse_int(text(index)) : otherwise;
}

int OpArguments::integer(const std::string& name, int otherwise) const {
  return has(name) ? parse_int(options_.at(name).text) : otherwise;
}

std::vector<std::int64_t> OpArguments::integers() const {
  std::vector<std::int64_t> values(count());
  std::ranges::transform(positional_, values.begin(), parse_int, &Given::text);
  return values;
}

std::vector<std::int64_t> OpArguments::integers(const std::string& name) const {
  const std::vector<std::string> parts = split(has(name) ? options_.at(name).text : "", 'x');
  std::vector<std::int64_t> values(parts.size());
  std::ranges::transform(parts, values.begin(), parse_int);
  return values;
}

std::vector<Slice> OpArguments::ranges() const {
  std::vector<Slice> values(count());
  std::ranges::transform(positional_, values.begin(), parse_range, &Given::text);
  return values;
}

}  // namespace tessera::pipeline
