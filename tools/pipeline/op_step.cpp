#include "tools/pipeline/op_step.hpp"

#include <algorithm>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/input.hpp"
#include "tools/pipeline/op_table.hpp"

namespace tessera::pipeline {
namespace {

/// Such as "mul=VALUE" or "sum=[AXIS...],keep_dims".
std::string synopsis(std::string_view name, const Op& op) {
  return fmt::format("{}{}{}", name, op.usage.empty() ? "" : "=", join(split(op.usage, ' '), ","));
}

/// Calls `work`, and adds the op's usage to any complaint about its arguments.
template <class Work>
auto with_usage(const std::string& name, const Op& op, const Work& work) {
  try {
    return work();
  } catch (const UsageError& error) {
    fail_usage("--op {}: {}; it is written {}", name, error.what(), synopsis(name, op));
  }
}

class OpStep : public Step {
 public:
  OpStep(std::string name, const Op& op, bool elementwise, OpArguments arguments)
      : name_(std::move(name)), op_(op), elementwise_(elementwise), arguments_(std::move(arguments)) {}

  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] std::vector<Value> apply(const Value& input) const override {
    const OpResults results = with_usage(name_, op_, [&] { return results_for(input); });
    std::vector<Value> values;
    values.reserve(results.tensors.size());
    for (std::size_t i = 0; i < results.tensors.size(); ++i) {
      const Tensor& result = results.tensors[i];
      values.push_back(derive(input, result, placement(input, result.shape()), results.names[i]));
    }
    return values;
  }

  [[nodiscard]] Footprint footprint(const Value& /*input*/) const override {
    bool local = elementwise_;
    for (std::size_t i = 0; i < arguments_.count(); ++i) {
      // One value for each channel is the same in every patch.
      if (arguments_.tensor(i) && arguments_.tensor(i).rank() > 1) local = false;
    }
    // A filter may change the size.
    const std::int64_t radius = op_.radius != nullptr && op_.effect != Effect::Filters
                                    ? op_.radius(arguments_)
                                : local ? 0
                                        : -1;
    if (radius < 0) fail_usage("--patch: the result of --op {} depends on the whole image", name_);
    return {.radius = radius};
  }

  [[nodiscard]] Placement placement(const Value& input, const Shape& result) const override {
    PlacementRule* const rule = elementwise_ ? place_unmoved : op_.placement;
    return rule != nullptr ? rule(input.tensor, result, arguments_) : guessed(input.tensor.shape(), result);
  }

  [[nodiscard]] bool only_resamples() const override {
    return op_.effect != Effect::Computes && op_.effect != Effect::Filters;
  }

  [[nodiscard]] std::vector<std::string> files() const override { return arguments_.files(); }

 private:
  /// Keeps the colours under transparent pixels out of the others.
  [[nodiscard]] OpResults results_for(const Value& input) const {
    const Tensor& x = input.tensor;
    const std::optional<int> axis = input.alpha_axis();
    if (!axis || x.rank() < 3 || x.dtype() == DType::Boolean || x.dtype() == DType::Complex64)
      return op_.apply(x, arguments_);
    if (op_.effect == Effect::BlendsItself) return op_.apply(x, arguments_.with_default("alpha_axis", *axis));
    if (op_.effect == Effect::Filters && op_.radius(arguments_) != 0)
      return op_.apply(fill_transparent(x, {.alpha_axis = *axis}), arguments_);
    OpResults results = op_.apply(x, arguments_);
    if (op_.effect == Effect::Blends) {
      results.tensors.front() = mix_by_alpha(
          x, *axis, [&](const Tensor& picture) { return op_.apply(picture, arguments_).tensors.front(); });
    }
    return results;
  }

  std::string name_;
  Op op_;
  bool elementwise_;
  OpArguments arguments_;
};

}  // namespace

std::unique_ptr<Step> make_op_step(const Engine& engine, std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string name(trim(text.substr(0, equals)));
  const std::string_view arguments = equals == std::string_view::npos ? "" : text.substr(equals + 1);
  const auto load = [&](const std::string& path) { return load_tensor(engine, path); };
  for (const OpFamily& family : op_families()) {
    for (const Op& op : family.ops) {
      if (std::ranges::count(split(op.names, '|'), name) == 0) continue;
      return std::make_unique<OpStep>(name, op, family.elementwise, with_usage(name, op, [&] {
                                        return OpArguments(op.usage, arguments, load);
                                      }));
    }
  }
  fail_usage("--op: there is no op '{}'; 'tessera ops' lists them", name);
}

std::string describe_ops() {
  constexpr std::size_t line_width = 100;
  std::string text;
  for (const OpFamily& family : op_families()) {
    text += fmt::format("{}:", family.title);
    std::size_t column = line_width;
    for (const Op& op : family.ops) {
      const std::string entry = "  " + synopsis(op.names, op);
      if (!family.elementwise || column + entry.size() > line_width) {
        text += '\n';
        column = 0;
      }
      text += entry;
      column += entry.size();
    }
    text += "\n\n";
  }
  return text +
         "An op takes the last step's result first. Arguments in capitals come in order, and those in\n"
         "brackets or lower case can be left out. FILE is an .npy or an image, and VALUE is that or a "
         "number.\n"
         "An option's numbers can be a list, as in stride=2x1. A RANGE is Python's start:stop:step.\n";
}

}  // namespace tessera::pipeline
