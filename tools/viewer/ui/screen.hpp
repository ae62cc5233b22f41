#pragma once

#include <optional>
#include <string>

#include "tools/viewer/ui/panels.hpp"
#include "tools/viewer/ui/window.hpp"

namespace tessera::viewer {

/// Lays the panels out, and turns keys and buttons into the session's commands.
class Screen {
 public:
  Screen(Session& session, float font_pixels) : session_(session), ui_(font_pixels) {}

  /// Builds a frame. Returns its transcript. `settled` says that no frame is due after it.
  std::string draw(const std::optional<Key>& key, bool settled);
  /// False while a text field is about to take the keyboard.
  [[nodiscard]] bool takes_keys() const { return frames_until_focus_ == 0; }
  [[nodiscard]] bool wants_to_quit() const { return quit_; }

 private:
  enum class Dialog { None, Save, Reference, Help };
  /// Dear ImGui takes this long to open a dialog and give its field the keyboard.
  static constexpr int frames_to_focus = 3;

  // In keys.cpp.
  void press(const Key& key);
  void press_character(unsigned character);
  void draw_key_hints();
  void draw_key_table();

  // In dialogs.cpp.
  void open(Dialog dialog);
  void draw_dialogs();
  void draw_save_dialog();
  void draw_reference_dialog();
  /// Returns whether Enter was pressed in it.
  bool draw_path_field(const char* hint);

  void draw_toolbar();
  void copy_command();
  void draw_left(ImVec2 size);
  void draw_picture_bar(const Entry& entry);
  void draw_centre();
  void draw_message(std::string_view key, const std::string& text, ImU32 ground);
  void draw_totals();
  void draw_status(bool settled);

  Session& session_;
  Widgets ui_;
  PassList list_;
  ControlPanel controls_;
  Canvas canvas_;
  GraphPanel graph_;
  TimelineBar frames_{Timeline::Frames};
  TimelineBar steps_{Timeline::Steps};
  bool graph_is_tall_ = false;
  Dialog dialog_ = Dialog::None;
  bool dialog_is_new_ = false;
  std::string path_;  ///< As typed in a dialog.
  int frames_until_focus_ = 0;
  bool quit_ = false;
};

}  // namespace tessera::viewer
