#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <tessera/ops/movement.hpp>

namespace tessera::pipeline {

/// The ARGS of `--op NAME=ARGS`, checked against the op's usage. Mistakes throw `UsageError`.
///
/// A usage lists parameters with spaces between them, as in "FILE [AXIS...] stride=N keep_dims":
///
///     NAME, NAME...   one or several positional arguments, which brackets make optional
///     name=KIND       an option, whose numbers may be a list such as 2x1
///     name            a switch
///
/// The kind FILE is a tensor, VALUE is a number or a tensor, a|b is a choice, RANGE is a slice, EQUATION is
/// einsum's, and any other is a number. Members take an index for a positional argument, and a name for an
/// option.
class OpArguments {
 public:
  using Loader = std::function<Tensor(const std::string& path)>;
  OpArguments(std::string_view usage, std::string_view text, const Loader& load);

  [[nodiscard]] std::size_t count() const { return positional_.size(); }
  [[nodiscard]] bool has(const std::string& name) const { return options_.contains(name); }

  [[nodiscard]] const std::string& text(std::size_t index) const { return positional_.at(index).text; }
  [[nodiscard]] Operand operand(std::size_t index) const { return positional_.at(index).operand(); }
  [[nodiscard]] Operand operand(const std::string& name, Number otherwise) const;
  [[nodiscard]] const Tensor& tensor(std::size_t index) const { return positional_.at(index).tensor; }
  /// No tensor if the option is not given.
  [[nodiscard]] Tensor tensor(const std::string& name) const;
  [[nodiscard]] float number(std::size_t index, float otherwise = 0) const;
  [[nodiscard]] float number(const std::string& name, float otherwise) const;
  [[nodiscard]] std::vector<float> numbers(const std::string& name) const;
  [[nodiscard]] int integer(std::size_t index, int otherwise = 0) const;
  [[nodiscard]] int integer(const std::string& name, int otherwise) const;
  /// All the positional arguments.
  [[nodiscard]] std::vector<std::int64_t> integers() const;
  [[nodiscard]] std::vector<std::int64_t> integers(const std::string& name) const;
  [[nodiscard]] std::vector<Slice> ranges() const;

  /// The choices are in the order of the enumeration.
  template <class Enum>
  [[nodiscard]] Enum choice(const std::string& name, Enum otherwise) const {
    return has(name) ? static_cast<Enum>(options_.at(name).choice) : otherwise;
  }
  template <class Enum>
  [[nodiscard]] Enum choice(std::size_t index) const {
    return static_cast<Enum>(positional_.at(index).choice);
  }

  /// These, with a number for an option if it was not given.
  [[nodiscard]] OpArguments with_default(const std::string& name, int value) const;

  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }

 private:
  struct Given {
    std::string text;
    Tensor tensor;
    int choice = 0;
    [[nodiscard]] Operand operand() const;
  };
  Given check(std::string_view kind, const std::string& text, const Loader& load);

  std::vector<Given> positional_;
  std::map<std::string, Given> options_;
  std::vector<std::string> files_;
};

}  // namespace tessera::pipeline
