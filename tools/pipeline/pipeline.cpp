#include "tools/pipeline/pipeline.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "tools/pipeline/input.hpp"
#include "tools/pipeline/kernel_step.hpp"
#include "tools/pipeline/op_step.hpp"

namespace tessera::pipeline {
namespace {

using Kind = StepRequest::Kind;

/// Makes a flag note each of its uses in `recipe.words`.
void record_uses(Flag& flag, Recipe& recipe) {
  flag.apply = [&recipe, name = flag.names, kind = flag.value, apply = flag.apply](const std::string& text) {
    apply(text);
    recipe.words.push_back(kind.empty() ? name : name + " " + text);
  };
}

StepRequest* last_step(Recipe& recipe, Kind kind) {
  const auto last = std::ranges::find(recipe.steps.rbegin(), recipe.steps.rend(), kind, &StepRequest::kind);
  return last == recipe.steps.rend() ? nullptr : &*last;
}

const Value& only_result(const std::vector<Value>& results, const std::string& step,
                         std::string_view consumer) {
  if (results.size() != 1) {
    fail_usage("{} gives {} results ({}), but {} takes one; --output NAME picks one of a model's", step,
               results.size(), list_names(results), consumer);
  }
  if (results.front().count)
    fail_usage("the length of what {} gives depends on the data, so {} cannot take it", step, consumer);
  return results.front();
}

/// The least multiple of `alignment` that `scale` turns into a multiple of `next_alignment`.
std::int64_t align_through(std::int64_t alignment, double scale, std::int64_t next_alignment) {
  const std::int64_t scaled = std::llround(static_cast<double>(alignment) * scale);
  return alignment * (next_alignment / std::gcd(scaled, next_alignment));
}

}  // namespace

std::string list_names(const std::vector<Value>& values) {
  std::string text;
  for (const Value& value : values) text += (text.empty() ? "" : ", ") + value.name;
  return text;
}

std::vector<FlagGroup> step_flags(Recipe& recipe) {
  const auto add_step = [&recipe](Kind kind) {
    return [&recipe, kind](const std::string& text) {
      recipe.steps.push_back({kind, text, recipe.model_defaults});
    };
  };
  const auto current_model = [&recipe]() -> ModelOptions& {
    StepRequest* const model = last_step(recipe, Kind::Model);
    return model != nullptr ? model->model : recipe.model_defaults;
  };
  const auto add_setting = [&recipe](const std::string& text) {
    StepRequest* const kernel = last_step(recipe, Kind::Kernel);
    (kernel != nullptr ? kernel->settings : recipe.settings).push_back(parse_assignment(text));
  };
  std::vector<FlagGroup> groups{
      {"Steps, which apply in the order given",
       {
           {"--op", "NAME[=ARGS]", "An op, such as relu or transpose=1,0,2; 'tessera ops' lists them",
            add_step(Kind::Op)},
           {"--kernel", "FILE.glsl", "A kernel of your own", add_step(Kind::Kernel)},
           {"--model", "FILE", "An ONNX or TFLite model", add_step(Kind::Model)},
           {"--set", "NAME=VALUE",
            "For the --kernel before it: a uniform's numbers, or a further input's file", add_setting},
           integer_flag("--repeat", "Run the steps N times, each time on the last result", recipe.repeat, 1),
       }},
      model_flags(current_model)};
  note_uses(groups.back(), recipe.model_flags_used);
  for (FlagGroup& group : groups) {
    for (Flag& flag : group.flags) record_uses(flag, recipe);
  }
  groups.front().flags.push_back(switch_flag(
      "--check-finite", "Name the first op and index that give NaN or Inf; slow", recipe.check_finite));
  return groups;
}

std::vector<std::string> possible_files(const Recipe& recipe) {
  std::vector<std::string> words;
  for (const StepRequest& step : recipe.steps) {
    if (step.kind == Kind::Op) {
      for (const std::string& word : split(step.argument, ',')) {
        words.push_back(word);
        words.emplace_back(trim(std::string_view(word).substr(word.find('=') + 1)));
      }
    } else {
      words.push_back(step.argument);
    }
    for (const Assignment& input : step.model.inputs) words.push_back(input.value);
    for (const Assignment& setting : step.settings) words.push_back(setting.value);
  }
  for (const Assignment& setting : recipe.settings) words.push_back(setting.value);
  return words;
}

Plan Graph::compile() const {
  std::vector<PlanOutput> results;
  results.reserve(outputs.size());
  for (const Value& output : outputs) results.emplace_back(output.tensor);
  return source.engine().compile(placeholder ? std::vector{placeholder} : std::vector<Tensor>{}, results,
                                 options);
}

std::vector<Argument> Graph::arguments(const Tensor& data) const {
  return placeholder ? std::vector<Argument>{data} : std::vector<Argument>{};
}

Pipeline::Pipeline(Engine engine, Recipe recipe) : engine_(std::move(engine)), recipe_(std::move(recipe)) {
  if (!recipe_.model_flags_used.empty() &&
      std::ranges::count(recipe_.steps, Kind::Model, &StepRequest::kind) == 0)
    fail_usage("{} is for a --model, and there is none", *recipe_.model_flags_used.begin());
  KernelSettings shared = settings_of(recipe_.settings);
  for (const StepRequest& step : recipe_.steps) {
    steps_.push_back(step.kind == Kind::Op ? make_op_step(engine_, step.argument)
                     : step.kind == Kind::Kernel
                         ? make_kernel_step(engine_, step.argument, settings_of(step.settings), shared)
                         : make_model_step(engine_, step.argument, step.model));
  }
  refuse_unused(shared, "no kernel has a");
}

Graph Pipeline::build(const Tensor& data, const Input& input) const {
  return build(data, [&](const Tensor& stored) { return to_value(stored, input); });
}

Graph Pipeline::build(const Tensor& data, const std::function<Value(const Tensor&)>& decode) const {
  // Within a fused pass, a later op can hide a NaN or take the blame for it.
  Graph graph{.options = {.check_finite = recipe_.check_finite, .fuse = !recipe_.check_finite},
              .steps = recipe_.repeat};
  if (recipe_.repeat == 1) graph.placeholder = engine_.input(data.shape(), data.dtype(), "input");
  Value source = decode(graph.placeholder ? graph.placeholder : data);
  // Otherwise the first step would lend its name to this work too.
  source.tensor.named("from_image");
  if (!graph.placeholder) source.tensor = engine_.state(source.tensor, "input");
  graph.source = source.tensor;
  graph.outputs = apply(source);
  if (graph.placeholder) return graph;

  const Tensor& next = only_result(graph.outputs, "the last step", "--repeat").tensor;
  if (next.shape() != graph.source.shape() || next.dtype() != graph.source.dtype()) {
    throw Error(ErrorCode::InvalidArgument,
                fmt::format("--repeat feeds the result back, but the steps turn {} {} into {} {}",
                            to_string(graph.source.dtype()), to_string(graph.source.shape()),
                            to_string(next.dtype()), to_string(next.shape())));
  }
  graph.options.updates = {{graph.source, next}};
  return graph;
}

Graph Pipeline::build_at_once(Value source) const {
  source.has_values = true;
  return {.source = source.tensor, .outputs = apply(source)};
}

std::vector<Value> Pipeline::apply(Value input) const {
  const bool has_values = input.has_values;
  std::vector<Value> results{std::move(input)};
  std::vector<std::string> names;
  for (const auto& step : steps_) {
    results = step->apply(only_result(results, names.empty() ? "" : names.back(), step->name()));
    names.push_back(step->name());
    const auto uses = std::ranges::count(names, step->name());
    for (Value& result : results) {
      if (result.name.empty())
        result.name = uses == 1 ? step->name() : fmt::format("{}#{}", step->name(), uses);
      result.tensor.named(result.name);
      result.has_values = has_values;
    }
  }
  return results;
}

Footprint Pipeline::footprint(const Shape& picture) const {
  if (recipe_.repeat != 1) fail_usage("--patch cannot be used with --repeat");
  Footprint whole;
  Value value{engine_.input(picture), true};
  for (const auto& step : steps_) {
    const Footprint part = step->footprint(value);
    value = only_result(step->apply(value), step->name(), "--patch");
    if (!value.picture)
      fail_usage("--patch: {} gives {}, which is not a picture", step->name(),
                 to_string(value.tensor.shape()));
    // Colour and alpha that go round a scaling model are resized, which reads a neighbour.
    const std::int64_t radius = std::max<std::int64_t>(part.radius, part.scale == 1 ? 0 : 1);
    whole.radius += std::llround(std::ceil(static_cast<double>(radius) / whole.scale));
    whole.alignment = align_through(whole.alignment, whole.scale, part.alignment);
    whole.scale *= part.scale;
  }
  return whole;
}

Placement Pipeline::placement(const Shape& picture) const {
  Placement round = unmoved(picture, picture);
  Value value{engine_.input(picture), true};
  for (const auto& step : steps_) {
    const Value result = step->apply(value).front();
    round = round.then(step->placement(value, result.tensor.shape()));
    value = result;
  }
  // All rounds of --repeat, by squaring.
  Placement whole = round;
  for (std::int64_t left = recipe_.repeat - 1; left > 0; left /= 2) {
    if (left % 2 == 1) whole = whole.then(round);
    round = round.then(round);
  }
  return sides_of(whole, value.tensor.shape());
}

bool Pipeline::only_resamples() const {
  return std::ranges::all_of(steps_, [](const auto& step) { return step->only_resamples(); });
}

Placement Pipeline::detector_placement(const Shape& picture) const {
  std::size_t detector = std::max<std::size_t>(steps_.size(), 1) - 1;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    if (recipe_.steps[i].kind == Kind::Model) detector = i;
  }
  const auto refuse = [](const Step& step) {
    fail_usage(
        "--boxes: {} may move the picture, so boxes could not be given in the original's pixels; "
        "apply it in a run of its own",
        step.name());
  };
  Placement whole = unmoved(picture, picture);
  Value value{engine_.input(picture), true};
  for (const auto& step : std::span(steps_).first(detector)) {
    const Value result = only_result(step->apply(value), step->name(), "the detector");
    whole = whole.then(step->placement(value, result.tensor.shape()));
    for (const int side : {0, 1}) {
      const std::optional<int> axis = whole.axis_from(side);
      if (!axis || !whole.axes[*axis].exact) refuse(*step);
    }
    value = result;
  }
  const Shape& seen = value.tensor.shape();
  const Placement sides = sides_of(whole, seen);
  if (!keeps_sides(sides)) refuse(*steps_[detector - 1]);
  const int rows = *row_axis_of(seen);
  return sides.then(stretched({seen[rows], seen[rows + 1]}, {1, 1}));
}

std::vector<std::string> Pipeline::files() const {
  std::vector<std::string> paths;
  for (const auto& step : steps_) std::ranges::copy(step->files(), std::back_inserter(paths));
  return paths;
}

}  // namespace tessera::pipeline
