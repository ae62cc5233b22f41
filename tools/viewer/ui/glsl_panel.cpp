#include <algorithm>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {

void draw_glsl(const std::string& glsl, Widgets& ui) {
  if (glsl.empty()) {
    ui.wrapped("empty", "Inputs, weights and outputs have no shader. Select a pass to see its GLSL.",
               theme::dim);
    return;
  }
  std::vector<std::string_view> lines;
  for (std::size_t start = 0; start < glsl.size();) {
    const std::size_t end = std::min(glsl.find('\n', start), glsl.size());
    lines.push_back(std::string_view(glsl).substr(start, end - start));
    start = end + 1;
  }

  ImGui::PushStyleColor(ImGuiCol_ChildBg, to_imgui(canvas_colour));
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {em(0.8F), em(0.15F)});
  ImGui::PushFont(ui.small_mono);
  ImGui::BeginChild("glsl", {0, 0}, false,
                    ImGuiWindowFlags_HorizontalScrollbar | ImGuiWindowFlags_AlwaysUseWindowPadding);
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(lines.size()), ImGui::GetTextLineHeightWithSpacing());
  while (clipper.Step()) {
    for (int i = clipper.DisplayStart; i < clipper.DisplayEnd; ++i) {
      ImGui::TextDisabled("%4d", i + 1);
      ImGui::SameLine();
      ImGui::TextUnformatted(lines[i].data(), lines[i].data() + lines[i].size());
      ui.note("glsl", lines[i]);
    }
  }
  ImGui::EndChild();
  ImGui::PopFont();
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
}

}  // namespace tessera::viewer
