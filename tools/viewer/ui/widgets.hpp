#pragma once

// The look of the window, and widgets that also note what they show.

#include <imgui.h>

#include <glm/ext/vector_float3.hpp>
#include <string>
#include <string_view>

namespace tessera::viewer {

namespace theme {
inline constexpr ImU32 text = IM_COL32(226, 229, 235, 255);
inline constexpr ImU32 dim = IM_COL32(150, 157, 170, 255);
inline constexpr ImU32 faint = IM_COL32(104, 112, 130, 255);
inline constexpr ImU32 weight = IM_COL32(140, 212, 160, 255);
inline constexpr ImU32 accent = IM_COL32(110, 170, 255, 255);
inline constexpr ImU32 warning = IM_COL32(255, 196, 92, 255);
inline constexpr ImU32 error_ground = IM_COL32(104, 32, 38, 255);
inline constexpr ImU32 notice_ground = IM_COL32(32, 58, 96, 255);
}  // namespace theme

ImU32 to_imgui(const glm::vec3& colour);
/// Lengths go by the height of the font, so that they follow the display's scale.
inline float em(float count) { return count * ImGui::GetIO().Fonts->Fonts[0]->FontSize; }

/// Needs a Dear ImGui context that has not begun a frame.
class Widgets {
 public:
  explicit Widgets(float font_pixels);

  /// Notes the last item under this key, for `transcript`.
  void note(std::string_view key, std::string_view text);
  void note(std::string_view key, std::string_view text, ImVec2 least, ImVec2 most);
  /// What was noted since the last call, in the format of `--transcript`.
  std::string take_transcript();

  /// One line that loses its middle, to a tooltip, if it would pass `width`: by default the room that is
  /// left.
  void text(std::string_view key, const std::string& text, ImU32 colour = theme::text, float width = 0);
  void right_aligned(std::string_view key, const std::string& text, ImU32 colour = theme::text);
  void wrapped(std::string_view key, const std::string& text, ImU32 colour = theme::text);
  void heading(const char* title) const;

  /// `hint` is the tooltip. A button that is `on` is lit.
  bool button(std::string_view key, const char* label, const char* hint, bool on = false, float width = 0);
  bool checkbox(std::string_view key, const char* label, const char* hint, bool on);

  ImFont* small = nullptr;
  ImFont* bold = nullptr;
  ImFont* mono = nullptr;
  ImFont* small_mono = nullptr;

 private:
  std::string transcript_;
};

/// One line in the present font, which loses its middle if it would pass `width`.
std::string fitted(const std::string& text, float width);
/// The width of one of `count` items that share the rest of a row.
float share_of_row(int count);

/// A tooltip for the last item, enabled or not.
void tooltip(const std::string& text);

}  // namespace tessera::viewer
