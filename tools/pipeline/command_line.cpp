#include "tools/pipeline/command_line.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace tessera::pipeline {
namespace {

template <class T>
bool parse_whole(std::string_view text, T& value) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=,.:/@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + "'";
}

}  // namespace

void keep_uses(FlagGroup& group, std::vector<FlagUse>& uses) {
  for (Flag& flag : group.flags) {
    flag.apply = [&uses, plain = flag](const std::string& text) {
      plain.apply(text);
      uses.push_back(
          {split(plain.names, ',').back(), plain.value.empty() ? std::nullopt : std::optional(text)});
    };
  }
}

std::string command_text(const std::vector<std::string>& words, const std::vector<FlagUse>& flags) {
  std::vector<std::string> parts(words.size());
  std::ranges::transform(words, parts.begin(), shell_word);
  for (const auto& [name, value] : flags) {
    // On its own, a value that starts with a dash could be taken for a flag.
    parts.push_back(value ? name + (value->starts_with('-') ? "=" : " ") + shell_word(*value) : name);
  }
  return join(parts, " ");
}

std::string number_text(float number) { return number == 1.0F / 255 ? "1/255" : fmt::format("{}", number); }

std::string numbers_text(const std::vector<float>& numbers) {
  std::vector<std::string> parts(numbers.size());
  std::ranges::transform(numbers, parts.begin(), number_text);
  return join(parts, ",");
}

void note_uses(FlagGroup& group, std::set<std::string>& used) {
  for (Flag& flag : group.flags) {
    flag.apply = [&used, names = flag.names, apply = flag.apply](const std::string& text) {
      apply(text);
      used.insert(names);
    };
  }
}

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  std::int64_t value = 0;
  if (!parse_whole(text, value)) fail_usage("'{}' is not a whole number", text);
  if (value < least || value > most) fail_usage("{} is not between {} and {}", value, least, most);
  return value;
}

double parse_number(std::string_view text) {
  const std::size_t slash = text.find('/');
  double numerator = 0;
  double denominator = 1;
  if (!parse_whole(text.substr(0, slash), numerator) ||
      (slash != std::string_view::npos && !parse_whole(text.substr(slash + 1), denominator)) ||
      denominator == 0) {
    fail_usage("'{}' is not a number", text);
  }
  return numerator / denominator;
}

std::vector<float> parse_numbers(std::string_view text) {
  std::vector<float> numbers;
  for (const std::string& part : split(text, ',')) numbers.push_back(static_cast<float>(parse_number(part)));
  if (numbers.empty()) fail_usage("a number is missing");
  return numbers;
}

std::size_t parse_bytes(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789. "), text.size());
  std::string unit(text.substr(digits));
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  double count = 0;
  if (parse_whole(text.substr(0, digits), count)) {
    for (const std::string prefix : {"", "K", "M", "G"}) {
      const bool matches = unit == prefix || unit == prefix + "B" || unit == prefix + "IB";
      if (matches && count >= 1 && count < 0x1p62)
        return static_cast<std::size_t>(std::min<std::uint64_t>(static_cast<std::uint64_t>(count), SIZE_MAX));
      count *= 1024;
    }
  }
  fail_usage("'{}' is not a size such as 512M or 8G", text);
}

int parse_choice(std::string_view text, std::string_view choices) {
  const std::vector<std::string> names = split(choices, '|');
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  const auto found = std::ranges::find_if(
      names, [&](const std::string& name) { return std::ranges::equal(name, trim(text), same_letter); });
  if (found == names.end()) fail_usage("'{}' is not one of {}", text, join(names, ", "));
  return static_cast<int>(found - names.begin());
}

Size parse_size(std::string text, Size least, std::int64_t most) {
  std::ranges::replace(text, 'X', 'x');
  const std::vector<std::string> sides = split(text, 'x');
  if (sides.size() != 2) fail_usage("'{}' is not WIDTHxHEIGHT, such as 1920x1080", text);
  return {parse_integer(sides[0], least.width, most), parse_integer(sides[1], least.height, most)};
}

Assignment parse_assignment(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0) fail_usage("'{}' is not NAME=VALUE", text);
  return {std::string(trim(text.substr(0, equals))), std::string(trim(text.substr(equals + 1)))};
}

std::string plain_text(std::string_view file, const std::string& name) {
  if (file.find('\0') != std::string_view::npos)
    fail_usage("{} holds NUL bytes, as UTF-16 and find -print0 give; make it lines of UTF-8", name);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text;
  for (std::size_t i = file.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; i < file.size(); ++i) {
    if (file.substr(i, 2) != "\r\n") text += file[i] == '\r' ? '\n' : file[i];
  }
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (trim(text).empty()) return parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

}  // namespace tessera::pipeline
