#include "tools/viewer/ui/screen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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

std::string describe_totals(const std::vector<Entry>& entries) {
  int passes = 0;
  double milliseconds = 0;
  for (const Entry& entry : entries) {
    passes += entry.record.milliseconds ? 1 : 0;
    milliseconds += entry.record.milliseconds.value_or(0);
  }
  return fmt::format("{} {}, {}", passes, passes == 1 ? "pass" : "passes", describe_time(milliseconds));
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
  frames_.draw(session_, ui_);
  steps_.draw(session_, ui_);
  ImGui::Separator();

  const ImVec2 room = ImGui::GetContentRegionAvail();
  const float spacing = ImGui::GetStyle().ItemSpacing.y;
  const float height = room.y - 2 * ImGui::GetTextLineHeightWithSpacing() - spacing;
  const float graph_height =
      std::round(graph_is_tall_ ? 0.62F * height : std::clamp(0.23F * height, em(6), em(12)));
  const float upper_height = height - graph_height - spacing;
  const float inspector_width = std::round(std::clamp(0.17F * room.x, em(14.5F), em(18)));
  const float gap = std::round(em(0.7F));
  constexpr ImGuiWindowFlags fixed = ImGuiWindowFlags_NoScrollbar | ImGuiWindowFlags_NoScrollWithMouse;
  draw_left({std::round(std::clamp(0.365F * room.x, em(24), em(32))), upper_height});
  ImGui::SameLine(0, gap);
  ImGui::BeginChild("centre", {-inspector_width - gap, upper_height}, false, fixed);
  draw_centre();
  ImGui::EndChild();
  ImGui::SameLine(0, gap);
  ImGui::BeginChild("inspector", {0, upper_height});
  draw_inspector(session_, ui_);
  ImGui::EndChild();

  ImGui::BeginChild("graph", {-std::round(std::clamp(0.29F * room.x, em(18), em(28))) - gap, graph_height},
                    false, fixed);
  if (session_.run() != nullptr) graph_.draw(session_, ui_);
  ImGui::EndChild();
  ImGui::SameLine(0, gap);
  ImGui::BeginChild("links", {0, graph_height});
  if (session_.run() != nullptr) draw_links(session_, ui_);
  ImGui::EndChild();

  ImGui::Separator();
  draw_status(settled);
  draw_dialogs();
  ImGui::End();
  return ui_.take_transcript();
}

void Screen::draw_left(ImVec2 size) {
  const float controls = std::min(ControlPanel::height(session_), std::round(0.5F * size.y));
  ImGui::BeginChild("left", size, false, ImGuiWindowFlags_NoScrollbar | ImGuiWindowFlags_NoScrollWithMouse);
  ImGui::BeginChild("list", {0, controls > 0 ? -controls - 2 * ImGui::GetStyle().ItemSpacing.y : 0});
  list_.draw(session_, ui_);
  ImGui::EndChild();
  if (controls > 0) {
    ImGui::Separator();
    ImGui::BeginChild("controls");
    controls_.draw(session_, ui_);
    ImGui::EndChild();
  }
  ImGui::EndChild();
}

void Screen::copy_command() {
  if (session_.run() == nullptr || session_.run()->entries().empty()) return;
  const std::string command = session_.command();
  ImGui::SetClipboardText(command.c_str());
  session_.tell("Copied: " + command);
}

void Screen::draw_toolbar() {
  const std::string against = "Against " + fitted(session_.reference_name(), em(9)) + "…";
  float buttons = em(2);
  for (const char* label :
       {"First NaN or Inf", "Difference", against.c_str(), "First drift", "Copy command", "Save…", "Keys"}) {
    buttons += button_width(label);
  }
  const float room = std::max(ImGui::GetContentRegionAvail().x - buttons, em(4));
  const bool dump = session_.run() != nullptr && session_.live() == nullptr;
  ImGui::AlignTextToFramePadding();
  ImGui::PushFont(ui_.bold);
  ui_.text("source",
           (session_.request().input.empty() ? "Made-up input" : short_name(session_.request().input)) +
               (dump ? "  (dump)" : describe_steps(session_.request().recipe)),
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
  if (ui_.button("copy_command", "Copy command", "Copy the command line that gives what is selected. (Y)"))
    copy_command();
  ImGui::SameLine();
  if (ui_.button("save", "Save…", "Save what is selected as .npy or PNG. (S)")) open(Dialog::Save);
  ImGui::EndDisabled();
  ImGui::SameLine();
  if (ui_.button("keys", "Keys", "List every key. (H)")) open(Dialog::Help);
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

void Screen::draw_picture_bar(const Entry& entry) {
  View& view = session_.view();
  const auto tab = [&](std::string_view key, const char* label, const char* hint, Surface surface) {
    if (ui_.button(key, label, hint, view.surface == surface)) view.surface = surface;
    ImGui::SameLine();
  };
  // A narrow window has room for them only in the small font.
  const bool is_narrow = ImGui::GetContentRegionAvail().x < em(27);
  ImGui::PushFont(is_narrow ? ui_.small : nullptr);
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding,
                      {em(is_narrow ? 0.15F : 0.5F), ImGui::GetStyle().FramePadding.y});
  tab("tensor", "Tensor", "The logical tensor. (T)", Surface::Tensor);
  tab("texture_view", "Texture", "The texels that hold it. (T)", Surface::Texture);
  tab("glsl_view", "GLSL", "The pass's shader. (G)", Surface::Glsl);

  const bool glsl = view.surface == Surface::Glsl;
  const char* action = glsl ? "Copy" : "Fit";
  const char* over = is_narrow ? "Over" : "Over input";
  const float buttons =
      button_width("Split") + button_width(over) + button_width(action) - ImGui::GetStyle().ItemSpacing.x;
  ImGui::SetCursorPosX(std::max(ImGui::GetContentRegionMax().x - buttons, ImGui::GetCursorPosX()));
  if (ui_.button("pin", "Split", "Keep this tensor on the left, and select another for the right. (P)",
                 session_.pinned().has_value()))
    session_.toggle_pin();
  ImGui::SameLine();
  ImGui::BeginDisabled(!session_.has_input_picture());
  if (ui_.button("over_input", over, "Lay the tensor over the input picture, as a mask. (O)",
                 view.over_input))
    session_.show_over_input(!view.over_input);
  ImGui::EndDisabled();
  ImGui::SameLine();
  if (ui_.button("action", action,
                 glsl ? "Copy the shader to the clipboard." : "Show the whole picture. (F)"))
    glsl ? ImGui::SetClipboardText(entry.record.glsl.c_str()) : view.camera().fit();
  ImGui::PopStyleVar();
  ImGui::PopFont();

  const bool has_opacity = session_.backdrop().has_value() && view.surface == Surface::Tensor;
  const float room = ImGui::GetContentRegionAvail().x - (has_opacity ? em(8) : 0);
  ImGui::PushFont(ui_.bold);
  ui_.text("selected", entry.record.name, theme::text, 0.55F * room);
  ImGui::PopFont();
  ImGui::SameLine(0, em(0.8F));
  ui_.text("details", to_string(entry.record.shape) + "   " + describe_ops(entry.record), theme::dim,
           std::max(room - ImGui::GetCursorPosX(), 1.0F));
  if (!has_opacity) return;
  ImGui::SameLine(ImGui::GetContentRegionMax().x - em(7.5F));
  ImGui::SetNextItemWidth(em(7.5F));
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {0, 0});
  ImGui::SliderFloat("##opacity", &view.opacity, 0, 1, "Opacity %.2f", ImGuiSliderFlags_AlwaysClamp);
  ImGui::PopStyleVar();
  ui_.note("opacity", fmt::format("{:g}", view.opacity));
}

void Screen::draw_centre() {
  const View& view = session_.view();
  const Entry* entry = nullptr;
  if (session_.run() != nullptr && !session_.run()->entries().empty())
    entry = &session_.run()->entries()[session_.selected()];
  if (entry != nullptr) draw_picture_bar(*entry);

  ImGui::PushFont(ui_.small_mono);
  draw_message("error", session_.error(), theme::error_ground);
  ImGui::PopFont();
  draw_message("notice", session_.notice(), theme::notice_ground);

  if (entry == nullptr) {
    if (!session_.busy())
      ui_.wrapped("empty",
                  "Drop a picture, an .npy file, a video, a folder, a model or a dump on this window.",
                  theme::dim);
  } else if (view.surface == Surface::Glsl) {
    draw_glsl(entry->record.glsl, ui_);
  } else if (session_.shown()) {
    canvas_.draw(session_, ui_);
  } else if (!session_.busy()) {
    const bool was_drawn = entry->record.role == Role::Pass && entry->record.layout.empty();
    ui_.wrapped("empty",
                was_drawn ? "This pass drew into a target of the app."
                : entry->record.shape.elements() == 0
                    ? "This tensor is empty."
                    : "This pass has no values: it did not run, or they were not recorded.",
                theme::dim);
  }
}

void Screen::draw_totals() {
  if (session_.run() == nullptr) return;
  const std::string totals = describe_totals(session_.run()->entries());
  const std::string memory =
      fmt::format("Textures: {} of {}", describe_bytes(session_.resources().texture_bytes),
                  describe_bytes(session_.request().settings.options.memory_budget_bytes));
  ImGui::SameLine(ImGui::GetContentRegionMax().x - ImGui::CalcTextSize((totals + memory).c_str()).x -
                  em(1.6F));
  ui_.text("totals", totals, theme::dim);
  ImGui::SameLine(0, em(1.5F));
  ui_.text("memory", memory, theme::dim);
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
    const bool dump = session_.run() != nullptr && session_.live() == nullptr;
    ui_.text("device",
             dump ? "Recorded on " + session_.run()->device() : pipeline::describe(session_.device()),
             theme::dim, std::max(ImGui::GetContentRegionAvail().x - em(26), em(8)));
    draw_totals();
  }
  const Resources resources = session_.resources();
  ui_.note("programs", std::to_string(resources.programs));
  ui_.note("peak_texture_bytes", std::to_string(resources.peak_texture_bytes));
  if (activity.empty()) {
    draw_key_hints();
  } else {
    ui_.text("", activity + "…   (Esc stops)", theme::warning);
  }
}

}  // namespace tessera::viewer
