#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {

void TimelineBar::draw(Session& session, Widgets& ui) {
  const std::int64_t length = session.length(timeline_);
  if (length == 1) return;
  const bool of_steps = timeline_ == Timeline::Steps;
  const bool of_files = !of_steps && session.feed()->kind() == Feed::Kind::Files;
  const bool has_keys = timeline_ == session.main_timeline();
  const std::string prefix = of_steps ? "" : "frame.";
  ImGui::PushID(static_cast<int>(timeline_));

  if (!of_files) {
    const bool moving = session.moving();
    if (ui.button(prefix + "play", moving ? "Pause" : "Play", has_keys ? "(Space)" : "", moving, em(4)))
      moving ? session.cancel() : session.play(timeline_);
    ImGui::SameLine();
  }
  if (ui.button(prefix + "back", "Previous", has_keys ? "(Left)" : "(Page Up)")) session.move(timeline_, -1);
  ImGui::SameLine();
  if (ui.button(prefix + "next", "Next", has_keys ? "(Right)" : "(Page Down)")) session.move(timeline_, 1);
  ImGui::SameLine();
  if (has_keys) {
    if (ui.button("until_special", "Run until not finite", "Stop at the first NaN or Inf in any pass. (X)"))
      session.run_until_special();
    ImGui::SameLine();
  }

  // Frames count from 0, as `--frame` and `--boxes` have them, and steps from 1.
  const int first = of_steps ? 1 : 0;
  constexpr std::int64_t slider_limit = std::numeric_limits<int>::max() / 2;
  const auto last = static_cast<int>(std::min(length - 1, slider_limit));
  int number =
      first + dragged_.value_or(static_cast<int>(std::min<std::int64_t>(session.place(timeline_), last)));
  ImGui::SetNextItemWidth(-1);
  if (ImGui::SliderInt("##place", &number, first, first + last, "",
                       ImGuiSliderFlags_AlwaysClamp | ImGuiSliderFlags_NoInput))
    dragged_ = number - first;
  ui.note(of_steps ? "step" : "frame", std::to_string(number));
  // Written apart, since a file's name is no format.
  const std::string words =
      of_steps   ? fmt::format("Step {} of {}", number, length)
      : of_files ? fmt::format("{}   ({} of {})", session.feed()->name(number), number + 1, length)
                 : fmt::format("Frame {} of 0 to {}   ({:.2f} s)", number, length - 1,
                               number / session.feed()->frames_per_second());
  const ImVec2 size = ImGui::GetItemRectSize();
  const std::string label = fitted(words, size.x - em(1));
  const ImVec2 text = ImGui::CalcTextSize(label.c_str());
  const ImVec2 corner = ImGui::GetItemRectMin();
  ImGui::GetWindowDrawList()->AddText({corner.x + (size.x - text.x) / 2, corner.y + (size.y - text.y) / 2},
                                      theme::text, label.c_str());

  // Going back replays a plan with state, so there a drag takes effect when it ends.
  const bool follows_drag =
      !of_steps && session.live() != nullptr && !session.live()->has_state() && !session.has_jobs();
  if (dragged_ && (!ImGui::IsItemActive() || follows_drag) && *dragged_ != session.place(timeline_))
    session.go_to(timeline_, *dragged_);
  if (!ImGui::IsItemActive()) dragged_.reset();
  ImGui::PopID();
}

}  // namespace tessera::viewer
