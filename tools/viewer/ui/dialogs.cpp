#include <imgui.h>
#include <imgui_stdlib.h>
#include <unistd.h>

#include <algorithm>

#include "tools/viewer/saving.hpp"
#include "tools/viewer/ui/screen.hpp"

namespace tessera::viewer {

void Screen::open(Dialog dialog) {
  if (dialog == Dialog::Save) {
    if (!session_.shown()) return;
    path_ = suggest_file_name(session_.run()->entries()[session_.selected()].record.name, ".npy");
  } else {
    path_ = session_.request().reference;
  }
  dialog_ = dialog;
  dialog_is_new_ = true;
  frames_until_focus_ = frames_to_focus;
}

void Screen::draw_dialogs() {
  if (std::exchange(dialog_is_new_, false)) ImGui::OpenPopup("dialog");
  ImGui::SetNextWindowPos({ImGui::GetIO().DisplaySize.x / 2, em(3)}, ImGuiCond_Always, {0.5F, 0});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {em(1), em(0.8F)});
  const bool visible = ImGui::BeginPopup("dialog");
  ImGui::PopStyleVar();
  if (!visible) {
    dialog_ = Dialog::None;
    return;
  }
  if (dialog_ == Dialog::Save) draw_save_dialog();
  if (dialog_ == Dialog::Reference) draw_reference_dialog();
  if (dialog_ == Dialog::Help) draw_key_table();
  if (dialog_ == Dialog::None) ImGui::CloseCurrentPopup();
  ImGui::EndPopup();
}

bool Screen::draw_path_field(const char* hint) {
  if (ImGui::IsWindowAppearing()) ImGui::SetKeyboardFocusHere();
  ImGui::SetNextItemWidth(em(28));
  const bool entered = ImGui::InputTextWithHint(
      "##path", hint, &path_, ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_AutoSelectAll);
  ui_.note("path", path_);
  return entered;
}

void Screen::draw_save_dialog() {
  ui_.heading("Save");
  ImGui::TextDisabled(
      ".npy keeps the exact values of the whole tensor.\n.png keeps the picture, a pixel for each cell.");
  const bool entered = draw_path_field("File name");
  // Enter alone never replaces a file.
  const bool exists = access(path_.c_str(), F_OK) == 0;
  if (ui_.button("confirm", exists ? "Replace" : "Save", "", true) || (entered && !exists)) {
    session_.save(path_);
    dialog_ = Dialog::None;
  }
  ImGui::SameLine();
  if (ui_.button("cancel", "Cancel", "")) dialog_ = Dialog::None;
  if (exists) {
    ImGui::SameLine();
    ui_.text("exists", "This file exists.", theme::warning, em(20));
  }
}

void Screen::draw_reference_dialog() {
  ui_.heading("Compare against");
  ImGui::TextDisabled(
      "A picture, an .npy file or a dump's folder. Leave it empty for\nthe same steps at the other "
      "precision.");
  const bool entered = draw_path_field("The other precision");
  float percent = 100 * session_.tolerance();
  ImGui::SetNextItemWidth(em(5));
  if (ImGui::InputFloat("% of the largest value counts as drift", &percent, 0, 0, "%g")) {
    session_.tolerance() = std::max(0.0F, percent / 100);
  }
  if (ui_.button("confirm", "Compare", "", true) || entered) {
    session_.set_reference(path_);
    dialog_ = Dialog::None;
  }
  ImGui::SameLine();
  if (ui_.button("cancel", "Cancel", "")) dialog_ = Dialog::None;
}

}  // namespace tessera::viewer
