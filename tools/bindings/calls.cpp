#include "tools/bindings/calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace tessera::bindings {

using unstable::ArgumentError;
using unstable::Parameter;

const Parameter& OpCall::parameter(std::string_view name) {
  const std::vector<Parameter>& all = op_.parameters;
  if (!name.empty()) {
    const auto found = std::ranges::find(all, name, &Parameter::name);
    if (found == all.end()) throw ArgumentError(fmt::format("{} has no argument '{}'", op_.name, name));
    return *found;
  }
  if (next_ == all.size() || all[next_].use == Parameter::Use::Named)
    throw ArgumentError(fmt::format("{} takes {} argument(s) in order, and others by name", op_.name, next_));
  return all[next_].is_list ? all[next_] : all[next_++];
}

void OpCall::refuse(const Parameter& parameter, std::string_view fault) const {
  throw ArgumentError(fmt::format("{}: '{}' {}", op_.name, parameter.name, fault));
}

void OpCall::add(const Parameter& parameter, Item item) {
  using enum Parameter::Kind;
  const Parameter::Kind kind = parameter.kind;
  const auto* number = std::get_if<Number>(&item);
  const auto* text = std::get_if<std::string>(&item);
  const bool is_tensor = std::holds_alternative<Tensor>(item);
  constexpr std::int64_t most = std::numeric_limits<int>::max();
  const bool is_int = number != nullptr && !is_float(number->dtype()) && number->integer() >= -most &&
                      number->integer() <= most;
  const auto expect = [&](bool holds, std::string_view what) {
    if (!holds) refuse(parameter, fmt::format("takes {}", what));
  };
  if (kind == Integer) expect(is_int, "a whole number of 32 bits");
  if (kind == Real) expect(number != nullptr, "a number");
  if (kind == Value) expect(number != nullptr || is_tensor, "a number or a tensor");
  if (kind == Count) expect(is_int || is_tensor, "a whole number or a tensor");
  if (kind == File) expect(is_tensor, "a tensor");
  if (kind == Range) expect(std::holds_alternative<Slice>(item), "a slice");
  if (kind == Equation) expect(text != nullptr, "text");
  if (kind == Switch) {
    expect(is_int, "true or false");
    if (number->integer() == 0) return;
  }
  if (kind == Choice) {
    const auto found =
        text != nullptr ? std::ranges::find(parameter.choices, *text) : parameter.choices.end();
    if (found == parameter.choices.end())
      refuse(parameter, fmt::format("takes one of {}", fmt::join(parameter.choices, ", ")));
    item = Number(found - parameter.choices.begin());
  }
  std::vector<Item>& items = items_[&parameter];
  if (!items.empty() && !parameter.is_list) refuse(parameter, "takes one value");
  items.push_back(std::move(item));
}

unstable::OpResults OpCall::operator()(const Tensor& x) {
  unstable::OpArguments arguments;
  for (const Parameter& parameter : op_.parameters) {
    if (const auto given = items_.find(&parameter); given != items_.end()) {
      arguments.set(parameter.name, std::move(given->second));
    } else if (parameter.use == Parameter::Use::Required) {
      refuse(parameter, "is missing");
    }
  }
  return op_.call(x, arguments);
}

}  // namespace tessera::bindings
