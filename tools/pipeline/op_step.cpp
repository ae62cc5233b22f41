#include "tools/pipeline/op_step.hpp"

#include <algorithm>
#include <utility>

#include <tessera/ops/resample.hpp>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/op_arguments.hpp"
#include "tools/pipeline/operand.hpp"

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

/// The same operands, as if each pixel of one were that of `input` at its place. A trace through the real
/// ones would also follow the steps that made them.
Scope stand_ins(const Value& input, Scope scope) {
  const Tensor& x = input.tensor;
  for (auto& [word, value] : scope) {
    const Shape shape = value.tensor.shape();
    const DType dtype = value.tensor.dtype();
    const bool lies_on_it =
        input.picture && value.picture && shape[0] == x.shape()[0] && shape[1] == x.shape()[1];
    value.tensor = !lies_on_it          ? x.engine().input(shape, dtype)
                   : shape == x.shape() ? x
                                        : broadcast_to(slice(x, 2, {.stop = 1}), shape);
  }
  return scope;
}

class OpStep : public Step {
 public:
  OpStep(const Engine& engine, std::string name, const unstable::OpEntry& op, std::string_view arguments,
         const std::string& folder)
      : name_(std::move(name)), op_(op), arguments_(arguments) {
    try {
      parse_op_arguments(op, arguments, [&](const std::string& word) {
        sources_.emplace_back(engine, located(word, folder));
        return Tensor();
      });
    } catch (const UsageError& error) {
      refuse(error);
    }
  }

  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] std::vector<Value> apply(const Value& input, const Scope& scope) const override {
    const OpResults results = results_for(input, scope);
    const OpResults to_trace = std::ranges::all_of(sources_, &Source::is_file)
                                   ? results
                                   : results_for(input, stand_ins(input, scope));
    std::vector<Value> values;
    values.reserve(results.tensors.size());
    for (std::size_t i = 0; i < results.tensors.size(); ++i) {
      const Placement placement = traced(input.tensor, to_trace.tensors[i]);
      values.push_back(derive(input, results.tensors[i], placement, results.names[i]));
      values.back().is_filled |= op_.effect == Effect::Filters && input.alpha_axis() && has_window(placement);
    }
    return values;
  }

  [[nodiscard]] Footprint footprint(const Value& input, const Scope& scope) const override {
    const Placement whole = placement(input, scope, {});
    Footprint footprint;
    for (const int side : {0, 1}) {
      const Placement::Axis axis = whole.axis_from(side) == side ? whole.axes[side] : Placement::Axis{};
      if (axis.from != side || !axis.obstacle.empty() || axis.scale != 1 || axis.growth != 0)
        fail_usage("--patch: the result of --op {} depends on the whole image", name_);
      footprint.radius = std::max(footprint.radius, axis.radius());
    }
    return footprint;
  }

  [[nodiscard]] Placement placement(const Value& input, const Scope& scope,
                                    const Shape& /*result*/) const override {
    return traced(input.tensor, results_for(input, stand_ins(input, scope)).tensors.front());
  }

  [[nodiscard]] bool only_resamples() const override {
    return op_.effect != Effect::Computes && op_.effect != Effect::Filters;
  }

  [[nodiscard]] std::vector<std::string> sources() const override { return words_of(sources_); }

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
  [[nodiscard]] OpResults results_for(const Value& input, const Scope& scope) const {
    auto source = sources_.begin();
    unstable::OpArguments arguments =
        parse_op_arguments(op_, arguments_, [&](const std::string&) { return source++->in(scope).tensor; });
    const Tensor& x = input.tensor;
    const std::optional<int> axis = input.alpha_axis();
    if (!axis || x.rank() < 3 || x.dtype() == DType::Boolean || x.dtype() == DType::Complex64)
      return call(x, arguments);
    if (op_.effect == Effect::BlendsItself) {
      if (!arguments.has("alpha_axis")) arguments.set("alpha_axis", {Number(*axis)});
      return call(x, arguments);
    }
    OpResults results = call(x, arguments);
    if (op_.effect == Effect::Filters && has_window(traced(x, results.tensors.front())))
      return call(fill_transparent(x, {.alpha_axis = *axis}), arguments);
    if (op_.effect == Effect::Blends) {
      results.tensors.front() = mix_by_alpha(
          x, *axis, [&](const Tensor& picture) { return call(picture, arguments).tensors.front(); });
    }
    return results;
  }

  std::string name_;
  const unstable::OpEntry& op_;
  std::string arguments_;
  std::vector<Source> sources_;  ///< In the order in which the arguments name them.
};

}  // namespace

std::unique_ptr<Step> make_op_step(const Engine& engine, std::string_view text, const std::string& folder) {
  const std::size_t equals = text.find('=');
  const std::string name(trim(text.substr(0, equals)));
  const unstable::OpEntry* op = unstable::find_op(name);
  if (op == nullptr) fail_usage("--op: there is no op '{}'; 'tessera ops' lists them", name);
  return std::make_unique<OpStep>(engine, name, *op,
                                  equals == std::string_view::npos ? "" : text.substr(equals + 1), folder);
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
         "brackets or lower case can be left out. FILE is an .npy, an image, a folder of them or\n"
         "@NAME, and VALUE is that or a number.\n"
         "An option's numbers can be a list, as in stride=2x1. A RANGE is Python's start:stop:step.\n";
}

}  // namespace tessera::pipeline
