#include "tools/pipeline/op_arguments.hpp"

#include <algorithm>
#include <cctype>
#include <limits>

#include "tools/pipeline/command_line.hpp"

namespace tessera::pipeline {
namespace {

using unstable::OpArguments;
using unstable::Parameter;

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
    return word.starts_with('@') || word.find('/') != std::string::npos ||
           (word.find('.') != std::string::npos && word.find("...") == std::string::npos);
  };
  while (words.size() > 1 && !names_file(words[1])) {
    words[0] += "," + words[1];
    words.erase(words.begin() + 1);
  }
}

std::string choices_of(const Parameter& parameter) {
  return join({parameter.choices.begin(), parameter.choices.end()}, "|");
}

/// What stands for one of its values.
std::string placeholder_of(const Parameter& parameter) {
  using enum Parameter::Kind;
  if (parameter.kind == File) return "FILE";
  if (parameter.kind == Value) return "VALUE";
  if (parameter.kind == Choice) return choices_of(parameter);
  if (parameter.use == Parameter::Use::Named) return parameter.kind == Integer ? "N" : "X";
  std::string name(parameter.name);
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

OpArguments::Item parse_item(const Parameter& parameter, const std::string& text, const TensorLoader& load) {
  using enum Parameter::Kind;
  if (text.empty()) fail_usage("an argument is empty");
  if (parameter.kind == File || ((parameter.kind == Value || parameter.kind == Count) && !is_number(text)))
    return load(text);
  if (parameter.kind == Choice) return Number(parse_choice(text, choices_of(parameter)));
  if (parameter.kind == Range) return parse_range(text);
  if (parameter.kind == Equation) return text;
  if (!is_number(text)) fail_usage("'{}' is not a number", text);
  if (parameter.kind == Integer || parameter.kind == Count) return Number(parse_int(text));
  // An integer keeps an integer tensor exact.
  if (text.find_first_not_of("+-0123456789") != std::string::npos) return Number(parse_number(text));
  return Number(parse_integer(text, std::numeric_limits<std::int64_t>::min(),
                              std::numeric_limits<std::int64_t>::max()));
}

/// `word` starts with the parameter's name.
std::vector<OpArguments::Item> parse_named(const Parameter& parameter, const std::string& word,
                                           const TensorLoader& load) {
  const bool is_switch = parameter.kind == Parameter::Kind::Switch;
  if (is_switch != (word.find('=') == std::string::npos))
    fail_usage("'{}' {} value", parameter.name, is_switch ? "takes no" : "needs a");
  std::vector<OpArguments::Item> items;
  if (is_switch) return items;
  const std::string value = parse_assignment(word).value;
  for (const std::string& part : parameter.is_list && !value.empty() ? split(value, 'x') : std::vector{value})
    items.push_back(parse_item(parameter, part, load));
  return items;
}

}  // namespace

OpArguments parse_op_arguments(const unstable::OpEntry& op, std::string_view text, const TensorLoader& load) {
  const std::vector<Parameter>& parameters = op.parameters;
  std::vector<std::string> words = split(text, ',');
  if (!parameters.empty() && parameters.front().kind == Parameter::Kind::Equation) rejoin_equation(words);

  OpArguments arguments;
  auto next = parameters.begin();
  std::vector<OpArguments::Item> listed;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const auto named =
        std::ranges::find(parameters, trim(std::string_view(word).substr(0, equals)), &Parameter::name);
    if (named != parameters.end() && named->use == Parameter::Use::Named) {
      arguments.set(named->name, parse_named(*named, word, load));
    } else if (equals != std::string::npos && word.find('/') > equals) {
      fail_usage("there is no option '{}'", word.substr(0, equals));
    } else if (next == parameters.end() || next->use == Parameter::Use::Named) {
      fail_usage("'{}' is one argument too many", word);
    } else if (next->is_list) {
      listed.push_back(parse_item(*next, word, load));
    } else {
      arguments.set(next->name, {parse_item(*next, word, load)});
      ++next;
    }
  }
  if (!listed.empty()) arguments.set(next->name, std::move(listed));
  for (const Parameter& parameter : parameters) {
    if (parameter.use == Parameter::Use::Required && !arguments.has(parameter.name))
      fail_usage("{} is missing", placeholder_of(parameter));
  }
  return arguments;
}

std::string synopsis_of(const unstable::OpEntry& op) {
  std::string text;
  for (const Parameter& parameter : op.parameters) {
    text += text.empty() ? '=' : ',';
    if (parameter.use == Parameter::Use::Named) {
      text += parameter.name;
      if (parameter.kind != Parameter::Kind::Switch) text += "=" + placeholder_of(parameter);
    } else {
      const std::string values = placeholder_of(parameter) + (parameter.is_list ? "..." : "");
      text += parameter.use == Parameter::Use::Optional ? "[" + values + "]" : values;
    }
  }
  return text;
}

}  // namespace tessera::pipeline
