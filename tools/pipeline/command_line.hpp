#pragma once

// Commands and flags as plain tables, so that only one source file pays for compiling the parser.

#include <fmt/core.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tessera::pipeline {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

/// The command line is wrong, whatever the files hold. Ends the program with `exit_usage`.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail_usage(fmt::format_string<const Args&...> message, const Args&... args) {
  throw UsageError(fmt::vformat(message, fmt::make_format_args(args...)));
}

struct Flag {
  /// "--layout" or "-o,--out". A name without dashes, such as "INPUT", takes each positional argument.
  std::string names;
  /// Stands for the value in the help, such as "FILE". A switch has none.
  std::string value;
  std::string help;
  /// Called for each use, in the order of the command line. What it throws is a usage error, and gets the
  /// flag's name put before it.
  std::function<void(const std::string& value)> apply;
};

/// Flags under one heading of the help.
struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
};

/// Makes each of the group's flags add its names to `used`, which must outlive it, when it is used.
void note_uses(FlagGroup& group, std::set<std::string>& used);

/// A flag as it is written on a command line.
struct FlagUse {
  std::string name;
  std::optional<std::string> value;
};

/// Makes each of the group's flags add its uses to `uses`, which must outlive it.
void keep_uses(FlagGroup& group, std::vector<FlagUse>& uses);
/// For a POSIX shell, with whatever needs it quoted.
std::string command_text(const std::vector<std::string>& words, const std::vector<FlagUse>& flags);
/// The fewest digits from which `parse_number` gives the same float.
std::string number_text(float number);
std::string numbers_text(const std::vector<float>& numbers);

struct Command {
  std::string name;
  std::string summary;
  std::string examples;  ///< Ends the help.
  std::vector<FlagGroup> groups;
  /// Called once the flags are applied. Returns the exit status.
  std::function<int()> run;
};

/// Parses the arguments and runs `program`, or the subcommand that they name. Prints any exception as one
/// line on stderr. Returns the exit status.
int run_program(const Command& program, const std::vector<Command>& subcommands, int argc, char** argv);

// Parsers for the values of flags. They throw `UsageError`.

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most);
/// Also takes a fraction, such as "1/255".
double parse_number(std::string_view text);
/// Numbers with commas between them.
std::vector<float> parse_numbers(std::string_view text);
/// A count of bytes, which may end in K, M or G for powers of 1024.
std::size_t parse_bytes(std::string_view text);
/// The position of `text` in `choices`, which is written as "packed|unpacked".
int parse_choice(std::string_view text, std::string_view choices);

struct Size {
  std::int64_t width = 0;
  std::int64_t height = 0;
};
/// "WIDTHxHEIGHT", with sides from those of `least` up to `most`.
Size parse_size(std::string text, Size least = {1, 1}, std::int64_t most = std::numeric_limits<int>::max());

struct Assignment {
  std::string name;
  std::string value;
  std::string folder;        ///< Where a relative path in the value starts, if a recipe gave it.
  bool is_optional = false;  ///< Nobody typed it, so it is no mistake if nothing has the name.
};
/// "NAME=VALUE".
Assignment parse_assignment(std::string_view text);

/// A UTF-8 file's text without its byte order mark, and with "\n" for any line end. Errors start with `name`.
std::string plain_text(std::string_view file, const std::string& name);
std::string_view trim(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// The parts of `text` between separators, without the spaces around them. Empty text has no parts.
std::vector<std::string> split(std::string_view text, char separator);

// Common flags. Each writes into `target`, which must outlive it.

inline Flag switch_flag(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const std::string&) { target = true; }};
}

inline Flag text_flag(std::string names, std::string value, std::string help, std::string& target) {
  return {std::move(names), std::move(value), std::move(help),
          [&target](const std::string& text) { target = text; }};
}

/// Each use adds an entry.
inline Flag list_flag(std::string names, std::string value, std::string help,
                      std::vector<std::string>& target) {
  return {std::move(names), std::move(value), std::move(help),
          [&target](const std::string& text) { target.push_back(text); }};
}

template <class Integer>
Flag integer_flag(std::string names, std::string help, Integer& target, std::int64_t least,
                  std::int64_t most = std::numeric_limits<Integer>::max()) {
  return {std::move(names), "N", std::move(help), [&target, least, most](const std::string& text) {
            target = static_cast<Integer>(parse_integer(text, least, most));
          }};
}

/// `choices` are in the order of the enumeration.
template <class Enum>
Flag choice_flag(std::string names, const std::string& choices, std::string help, Enum& target) {
  return {std::move(names), choices, std::move(help), [&target, choices](const std::string& text) {
            target = static_cast<Enum>(parse_choice(text, choices));
          }};
}

}  // namespace tessera::pipeline
