#include "tools/pipeline/recipe.hpp"

#include <algorithm>
#include <array>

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

/// An op's "NAME=ARGS", with the paths among its arguments taken from `step.folder`.
std::string located_op(const StepRequest& step, const std::vector<std::string>& paths) {
  std::vector<std::string> words = split(step.argument, ',');
  for (std::string& word : words) {
    // A path follows the op's name, an option's name, both or neither.
    for (std::size_t start = 0; start != std::string::npos;) {
      const std::string path = located(std::string(trim(word.substr(start))), step.folder);
      if (std::ranges::count(paths, path) > 0) {
        word = word.substr(0, start) + path;
        break;
      }
      start = word.find('=', start);
      if (start != std::string::npos) ++start;
    }
  }
  return join(words, ",");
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

std::vector<FlagUse> uses_for(const Recipe& recipe, const std::vector<std::string>& paths) {
  std::vector<FlagUse> uses;
  const auto add_settings = [&](const std::vector<Assignment>& settings) {
    for (const Assignment& setting : settings) {
      const std::string path = located(setting.value, setting.folder);
      uses.push_back(
          {"--set", setting.name + "=" + (std::ranges::count(paths, path) > 0 ? path : setting.value)});
    }
  };
  add_settings(recipe.settings);
  for (const StepRequest& step : recipe.steps) {
    constexpr std::array names = {"--op", "--kernel", "--model", "--as", "--from"};
    const bool has_paths = step.kind == StepRequest::Kind::Op && !step.folder.empty();
    uses.push_back(
        {names.at(static_cast<std::size_t>(step.kind)), has_paths ? located_op(step, paths) : step.argument});
    add_settings(step.settings);
    if (step.kind == StepRequest::Kind::Model)
      std::ranges::copy(uses_for(step.model), std::back_inserter(uses));
  }
  if (recipe.repeat != 1) uses.push_back({"--repeat", std::to_string(recipe.repeat)});
  return uses;
}

std::optional<std::string> take_model_input(Recipe& recipe) {
  if (recipe.steps.empty() || recipe.steps.front().model.inputs.empty()) return std::nullopt;
  std::vector<Assignment>& named = recipe.steps.front().model.inputs;
  std::string input = located(named.front().value, named.front().folder);
  named.erase(named.begin());
  return input;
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
