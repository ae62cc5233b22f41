// A session's controls, and the command that spells them out.

#include <algorithm>
#include <utility>

#include "tools/viewer/command.hpp"
#include "tools/viewer/session.hpp"

namespace tessera::viewer {

void Session::set_control(std::size_t step, std::size_t control, const std::vector<float>& numbers) {
  pipeline::Controls& controls = *live()->controls().at(step);
  if (std::exchange(controls.list.at(control).numbers, numbers) == numbers) return;
  controls.write(request_.recipe.steps.at(step));
  // A run that is being loaded has controls of its own, with the earlier numbers.
  const bool replans = controls.list[control].is_built_in || next_run_;
  edit_ = std::max(edit_, replans ? Edit::Replan : Edit::Rerun);
}

void Session::reset_controls() {
  load(Reread::Steps, [this](Request& request) {
    // A model that was dropped on the window came with no flags.
    const bool is_first =
        std::ranges::equal(request.recipe.steps, first_recipe_.steps, {}, &pipeline::StepRequest::argument,
                           &pipeline::StepRequest::argument);
    if (is_first) request.recipe = first_recipe_;
    if (!is_first) request.recipe.steps.front().model = {};
  });
}

void Session::set_box_limits(float threshold, float iou) {
  request_.boxes.threshold = threshold;
  request_.boxes.iou = iou;
  stale_ = true;
}

std::string Session::command() const {
  return command_for(request_, feed(), *run_, selected_, shown_ && shown_->difference);
}

}  // namespace tessera::viewer
