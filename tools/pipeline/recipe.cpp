#include "tools/pipeline/recipe.hpp"

#include <algorithm>

#include "tools/pipeline/operand.hpp"

namespace tessera::pipeline {
namespace {

/// Makes a flag note each of its uses in `recipe.words`.
void record_uses(Flag& flag, Recipe& recipe) {
  flag.apply = [&recipe, name = flag.names, kind = flag.value, apply = flag.apply](const std::string& text) {
    apply(text);
    recipe.words.push_back(kind.empty() ? name : name + " " + text);
  };
}

StepRequest* last_step(Recipe& recipe, StepRequest::Kind kind) {
  const auto last = std::ranges::find(recipe.steps.rbegin(), recipe.steps.rend(), kind, &StepRequest::kind);
  return last == recipe.steps.rend() ? nullptr : &*last;
}

}  // namespace

std::vector<FlagGroup> step_flags(Recipe& recipe) {
  using Kind = StepRequest::Kind;
  const auto add_step = [&recipe](Kind kind) {
    return [&recipe, kind](const std::string& text) {
      recipe.steps.push_back({kind, text, recipe.model_defaults, {}, recipe.folder});
    };
  };
  const auto current_model = [&recipe]() -> ModelOptions& {
    StepRequest* const model = last_step(recipe, Kind::Model);
    return model != nullptr ? model->model : recipe.model_defaults;
  };
  const auto add_setting = [&recipe](const std::string& text) {
    StepRequest* const kernel = last_step(recipe, Kind::Kernel);
    (kernel != nullptr ? kernel->settings : recipe.settings).emplace_back(parse_assignment(text)).folder =
        recipe.folder;
  };
  std::vector<FlagGroup> groups{
      {"Steps, which apply in the order given",
       {
           {"--op", "NAME[=ARGS]", "An op, such as relu or transpose=1,0,2; 'tessera ops' lists them",
            add_step(Kind::Op)},
           {"--kernel", "FILE.glsl", "A kernel of your own", add_step(Kind::Kernel)},
           {"--model", "FILE", "An ONNX or TFLite model", add_step(Kind::Model)},
           {"--as", "NAME", "Name the present result; @NAME is then an operand, as @input always is",
            add_step(Kind::As)},
           {"--from", "NAME", "Go on from a named result", add_step(Kind::From)},
           {"--set", "NAME=VALUE",
            "For the --kernel before it: a uniform's numbers, or a further input's file", add_setting},
           integer_flag("--repeat", "Run the steps N times, each time on the last result", recipe.repeat, 1),
       }},
      model_flags(current_model, recipe.folder)};
  note_uses(groups.back(), recipe.model_flags_used);
  for (FlagGroup& group : groups) {
    for (Flag& flag : group.flags) record_uses(flag, recipe);
  }
  groups.front().flags.push_back(switch_flag(
      "--check-finite", "Name the first op and index that give NaN or Inf; slow", recipe.check_finite));
  return groups;
}

std::vector<std::string> possible_files(const Recipe& recipe) {
  std::vector<std::string> words = recipe.files;
  const auto add = [&](const std::vector<Assignment>& assignments) {
    for (const Assignment& assignment : assignments)
      words.push_back(located(assignment.value, assignment.folder));
  };
  for (const StepRequest& step : recipe.steps) {
    if (step.kind == StepRequest::Kind::Op) {
      for (const std::string& word : split(step.argument, ',')) {
        words.push_back(located(word, step.folder));
        words.push_back(located(std::string(trim(word.substr(word.find('=') + 1))), step.folder));
      }
    } else if (step.kind == StepRequest::Kind::Kernel || step.kind == StepRequest::Kind::Model) {
      words.push_back(step.argument);
    }
    add(step.model.inputs);
    add(step.settings);
  }
  add(recipe.settings);
  return words;
}

}  // namespace tessera::pipeline
