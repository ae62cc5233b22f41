#include "tools/pipeline/op_step.hpp"

#include <algorithm>
#include <utility>

#include <tessera/ops/resample.hpp>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/input.hpp"
#include "tools/pipeline/op_arguments.hpp"

namespace tessera::pipeline {
namespace {

using unstable::Effect;
using unstable::OpResults;

Placement traced(const Tensor& input, const Tensor& result) {
  return unstable::trace(input, {result}).front().value_or(guessed(input.shape(), result.shape()));
}

/// Whether a result is made of more than one pixel.
bool has_window(const Placement& placement) {
  return std::ranges::any_of(placement.axes, [](const Placement::Axis& axis) {
    return axis.before + axis.scale + axis.after > 1.001;
  });
}

class OpStep : public Step {
 public:
  OpStep(const Engine& engine, std::string name, const unstable::OpEntry& op, std::string_view arguments)
      : name_(std::move(name)), op_(op) {
    try {
      arguments_ = parse_op_arguments(op, arguments, [&](const std::string& path) {
        files_.push_back(path);
        return load_tensor(engine, path);
      });
    } catch (const UsageError& error) {
      refuse(error);
    }
  }

  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] std::vector<Value> apply(const Value& input) const override {
    const OpResults results = results_for(input);
    std::vector<Value> values;
    values.reserve(results.tensors.size());
    for (std::size_t i = 0; i < results.tensors.size(); ++i) {
      const Placement placement = traced(input.tensor, results.tensors[i]);
      values.push_back(derive(input, results.tensors[i], placement, results.names[i]));
      values.back().is_filled |= op_.effect == Effect::Filters && input.alpha_axis() && has_window(placement);
    }
    return values;
  }

  [[nodiscard]] Footprint footprint(const Value& input) const override {
    const Placement placement = traced(input.tensor, results_for(input).tensors.front());
    Footprint footprint;
    for (const int side : {0, 1}) {
      const Placement::Axis axis =
          placement.axis_from(side) == side ? placement.axes[side] : Placement::Axis{};
      if (axis.from != side || !axis.obstacle.empty() || axis.scale != 1 || axis.growth != 0)
        fail_usage("--patch: the result of --op {} depends on the whole image", name_);
      footprint.radius = std::max(footprint.radius, axis.radius());
    }
    return footprint;
  }

  [[nodiscard]] Placement placement(const Value& input, const Shape& /*result*/) const override {
    return traced(input.tensor, results_for(input).tensors.front());
  }

  [[nodiscard]] bool only_resamples() const override {
    return op_.effect != Effect::Computes && op_.effect != Effect::Filters;
  }

  [[nodiscard]] std::vector<std::string> files() const override { return files_; }

 private:
  [[noreturn]] void refuse(const std::exception& cause) const {
    fail_usage("--op {0}: {1}; it is written {0}{2}", name_, cause.what(), synopsis_of(op_));
  }

  [[nodiscard]] OpResults call(const Tensor& x, const unstable::OpArguments& arguments) const try {
    return op_.call(x, arguments);
  } catch (const unstable::ArgumentError& error) {
    refuse(error);
  }

  /// Keeps the colours under transparent pixels out of the others.
  [[nodiscard]] OpResults results_for(const Value& input) const {
    const Tensor& x = input.tensor;
    const std::optional<int> axis = input.alpha_axis();
    if (!axis || x.rank() < 3 || x.dtype() == DType::Boolean || x.dtype() == DType::Complex64)
      return call(x, arguments_);
    if (op_.effect == Effect::BlendsItself) {
      unstable::OpArguments arguments = arguments_;
      if (!arguments.has("alpha_axis")) arguments.set("alpha_axis", {Number(*axis)});
      return call(x, arguments);
    }
    OpResults results = call(x, arguments_);
    if (op_.effect == Effect::Filters && has_window(traced(x, results.tensors.front())))
      return call(fill_transparent(x, {.alpha_axis = *axis}), arguments_);
    if (op_.effect == Effect::Blends) {
      results.tensors.front() = mix_by_alpha(
          x, *axis, [&](const Tensor& picture) { return call(picture, arguments_).tensors.front(); });
    }
    return results;
  }

  std::string name_;
  const unstable::OpEntry& op_;
  unstable::OpArguments arguments_;
  std::vector<std::string> files_;
};

}  // namespace

std::unique_ptr<Step> make_op_step(const Engine& engine, std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string name(trim(text.substr(0, equals)));
  const unstable::OpEntry* op = unstable::find_op(name);
  if (op == nullptr) fail_usage("--op: there is no op '{}'; 'tessera ops' lists them", name);
  return std::make_unique<OpStep>(engine, name, *op,
                                  equals == std::string_view::npos ? "" : text.substr(equals + 1));
}

std::string describe_ops() {
  constexpr std::size_t summary_column = 32;
  std::string text;
  for (const unstable::OpFamily& family : unstable::op_families()) {
    text += fmt::format("{}:\n", family.title);
    for (const unstable::OpEntry& op : family.ops) {
      std::string usage = fmt::format("  {}{}{}{}", op.name, op.short_name.empty() ? "" : "|", op.short_name,
                                      synopsis_of(op));
      if (usage.size() >= summary_column) text += std::exchange(usage, "") + '\n';
      text += fmt::format("{:{}}{}\n", usage, summary_column, op.summary);
    }
    text += '\n';
  }
  return text +
         "An op takes the last step's result, x, first. Arguments in capitals come in order, and those in\n"
         "brackets or lower case can be left out. FILE is an .npy or an image, and VALUE is that or a "
         "number.\n"
         "An option's numbers can be a list, as in stride=2x1. A RANGE is Python's start:stop:step.\n";
}

}  // namespace tessera::pipeline
