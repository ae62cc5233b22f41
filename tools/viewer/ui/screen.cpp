#include "tools/viewer/ui/screen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace tessera::viewer {
namespace {

/// The steps, as they were typed.
std::string describe_steps(const pipeline::Recipe& recipe) {
  std::string words;
  for (const pipeline::StepRequest& step : recipe.steps) {
    using enum pipeline::StepRequest::Kind;
    const char* joint = step.kind == As ? " as " : step.kind == From ? ";  from " : "  →  ";
    words += joint + (step.kind == Op ? step.argument : short_name(step.argument));
  }
  return words;
}

float button_width(const std::string& label) {
  const ImGuiStyle& style = ImGui::GetStyle();
  return ImGui::CalcTextSize(label.c_str()).x + 2 * style.FramePadding.x + style.ItemSpacing.x;
}

}  // namespace

std::string Screen::draw(const std::optional<Key>& key, bool settled) {
  frames_until_focus_ = std::max(frames_until_focus_ - 1, 0);
  if (key) press(*key);

  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(ImGui::GetIO().DisplaySize);
  ImGui::Begin("screen", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoScrollWithMouse);
  draw_toolbar();
  if (session_.run() && session_.run()->steps() > 1) draw_step_bar();
  ImGui::Separator();

  const float width = ImGui::GetContentRegionAvail().x;
  const float height = -(2 * ImGui::GetTextLineHeightWithSpacing() + ImGui::GetStyle().ItemSpacing.y);
  const float inspector_width = std::round(std::clamp(0.17F * width, em(14.5F), em(18)));
  const float gap = std::round(em(0.7F));
  ImGui::BeginChild("list", {std::round(std::clamp(0.33F * width, em(22), em(32))), height});
  list_.draw(session_, ui_);
  ImGui::EndChild();
  ImGui::SameLine(0, gap);
  ImGui::BeginChild("centre", {-inspector_width - gap, height}, false,
                    ImGuiWindowFlags_NoScrollbar | ImGuiWindowFlags_NoScrollWithMouse);
  draw_centre();
  ImGui::EndChild();
  ImGui::SameLine(0, gap);
  ImGui::BeginChild("inspector", {0, height});
  draw_inspector(session_, ui_);
  ImGui::EndChild();

  ImGui::Separator();
  draw_status(settled);
  draw_dialogs();
  ImGui::End();
  return ui_.take_transcript();
}

void Screen::draw_toolbar() {
  const std::string against = "Against " + session_.reference_name().substr(0, 24) + "…";
  float buttons = em(2);
  for (const char* label :
       {"First NaN or Inf", "Difference", against.c_str(), "First drift", "Save…", "Keys"}) {
    buttons += button_width(label);
  }
  const float room = std::max(ImGui::GetContentRegionAvail().x - buttons, em(4));
  const bool dump = session_.run() && !session_.run()->live();
  ImGui::AlignTextToFramePadding();
  ImGui::PushFont(ui_.bold);
  ui_.text(
      "source",
      short_name(session_.request().input) + (dump ? "  (dump)" : describe_steps(session_.request().recipe)),
      theme::text, room - em(1));
  ImGui::PopFont();

  ImGui::SameLine(room + ImGui::GetStyle().WindowPadding.x + ImGui::GetStyle().ItemSpacing.x);
  ImGui::BeginDisabled(!session_.run());
  if (ui_.button("find_special", "First NaN or Inf",
                 "Jump to the first pass with a NaN, an Inf or a value at float16's limit. (N)")) {
    session_.find_special();
  }
  ImGui::SameLine(0, em(1) + ImGui::GetStyle().ItemSpacing.x);
  const bool difference = session_.shows_difference();
  if (ui_.button("difference", "Difference", "Show the values less those of the reference. (D)",
                 difference)) {
    session_.show_difference(!difference);
  }
  ImGui::SameLine();
  if (ui_.button("reference", against.c_str(), "Choose the reference, and how much counts as drift.")) {
    open(Dialog::Reference);
  }
  ImGui::SameLine();
  if (ui_.button("find_drift", "First drift", "Jump to the first pass that drifts from the reference. (J)")) {
    session_.find_drift();
  }
  ImGui::SameLine(0, em(1) + ImGui::GetStyle().ItemSpacing.x);
  if (ui_.button("save", "Save…", "Save what is selected as .npy or PNG. (S)")) open(Dialog::Save);
  ImGui::EndDisabled();
  ImGui::SameLine();
  if (ui_.button("keys", "Keys", "List every key. (H)")) open(Dialog::Help);
}

void Screen::draw_step_bar() {
  const Run& run = *session_.run();
  const bool moving = session_.moving();
  if (ui_.button("play", moving ? "Pause" : "Play", "(Space)", moving, em(4))) press_character(' ');
  ImGui::SameLine();
  if (ui_.button("back", "Back", "The step before. (Left)")) session_.move_step(-1);
  ImGui::SameLine();
  if (ui_.button("next", "Step", "The next step. (Right)")) session_.move_step(1);
  ImGui::SameLine();
  if (ui_.button("until_special", "Run until not finite", "Stop at the first NaN or Inf in any pass. (X)")) {
    session_.run_until_special();
  }
  ImGui::SameLine();
  // Going back replays the run, so a drag takes effect when it ends.
  constexpr std::int64_t slider_limit = std::numeric_limits<int>::max() / 2;
  int step = dragged_step_ > 0 ? dragged_step_ : static_cast<int>(std::min(run.step(), slider_limit));
  ImGui::SetNextItemWidth(-1);
  if (ImGui::SliderInt("##step", &step, 1, static_cast<int>(std::min(run.steps(), slider_limit)),
                       fmt::format("Step %d of {}", run.steps()).c_str(), ImGuiSliderFlags_AlwaysClamp)) {
    dragged_step_ = step;
  }
  ui_.note("step", std::to_string(step));
  if (!ImGui::IsItemActive() && dragged_step_ > 0) session_.go_to_step(std::exchange(dragged_step_, 0));
}

void Screen::draw_message(std::string_view key, const std::string& text, ImU32 ground) {
  if (text.empty()) return;
  const ImGuiStyle& style = ImGui::GetStyle();
  const float wrap = ImGui::GetContentRegionAvail().x - 2 * style.WindowPadding.x;
  const float height = ImGui::CalcTextSize(text.c_str(), nullptr, false, wrap).y + 2 * style.WindowPadding.y;
  ImGui::PushStyleColor(ImGuiCol_ChildBg, ground);
  ImGui::BeginChild(ImGui::GetID(key.data(), key.data() + key.size()), {0, std::min(height, em(13))}, false,
                    ImGuiWindowFlags_AlwaysUseWindowPadding);
  ui_.wrapped(key, text);
  ImGui::EndChild();
  ImGui::PopStyleColor();
}

void Screen::draw_centre() {
  View& view = session_.view();
  const Entry* entry = nullptr;
  if (session_.run() && !session_.run()->entries().empty())
    entry = &session_.run()->entries()[session_.selected()];

  if (entry != nullptr) {
    const auto tab = [&](std::string_view key, const char* label, const char* hint, Surface surface) {
      if (ui_.button(key, label, hint, view.surface == surface)) view.surface = surface;
      ImGui::SameLine();
    };
    tab("tensor", "Tensor", "The logical tensor. (T)", Surface::Tensor);
    tab("texture_view", "Texture", "The texels that hold it. (T)", Surface::Texture);
    tab("glsl_view", "GLSL", "The pass's shader. (G)", Surface::Glsl);
    const bool glsl = view.surface == Surface::Glsl;
    const char* action = glsl ? "Copy" : "Fit";
    const float right =
        ImGui::GetContentRegionMax().x - button_width(action) + ImGui::GetStyle().ItemSpacing.x;
    ImGui::SetCursorPosX(ImGui::GetCursorPosX() + em(0.4F));
    ImGui::PushFont(ui_.bold);
    ui_.text("selected", entry->record.name, theme::text,
             std::max(right - ImGui::GetCursorPosX() - em(0.5F), 1.0F));
    ImGui::PopFont();
    ImGui::SameLine(right);
    if (ui_.button("action", action,
                   glsl ? "Copy the shader to the clipboard." : "Show the whole picture. (F)")) {
      glsl ? ImGui::SetClipboardText(entry->record.glsl.c_str()) : view.camera().fit();
    }
    ui_.text("details", to_string(entry->record.shape) + "   " + describe_ops(entry->record), theme::dim);
  }

  ImGui::PushFont(ui_.small_mono);
  draw_message("error", session_.error(), theme::error_ground);
  ImGui::PopFont();
  draw_message("notice", session_.notice(), theme::notice_ground);

  if (entry == nullptr) {
    if (!session_.busy())
      ui_.wrapped("empty", "Drop an image, an .npy file or a dump on this window.", theme::dim);
  } else if (view.surface == Surface::Glsl) {
    draw_glsl(entry->record.glsl, ui_);
  } else if (session_.shown()) {
    canvas_.draw(session_, ui_);
  } else if (!session_.busy()) {
    ui_.wrapped(
        "empty",
        entry->tensor ? "This tensor has no values to show." : "This pass drew into a target of the app.",
        theme::dim);
  }
}

void Screen::draw_status(bool settled) {
  const std::string activity = session_.activity();
  const std::string hover = canvas_.take_hover();
  ui_.note("state", !activity.empty() ? activity : settled ? "idle" : "drawing");
  if (!hover.empty()) {
    // Three channels make a long line.
    const float width = ui_.mono->GetCharAdvance('0') * static_cast<float>(hover.size());
    ImGui::PushFont(width <= ImGui::GetContentRegionAvail().x ? ui_.mono : ui_.small_mono);
    ui_.text("hover", hover);
    ImGui::PopFont();
  } else {
    const bool dump = session_.run() && !session_.run()->live();
    ui_.text("device",
             dump ? "Recorded on " + session_.run()->device() : pipeline::describe(session_.device()),
             theme::dim);
  }
  if (activity.empty()) {
    draw_key_hints();
  } else {
    ui_.text("", activity + "…   (Esc stops)", theme::warning);
  }
}

}  // namespace tessera::viewer
