#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <glm/common.hpp>
#include <glm/ext/vector_float2.hpp>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {
namespace {

/// With as many digits as there is room for, or nothing.
std::string fitting_text(double value, DType dtype, std::size_t room) {
  std::string text = exact_text(value, dtype);
  for (int digits = 6; text.size() > room && digits > 0 && std::isfinite(value); --digits) {
    text = fmt::format("{:.{}g}", value, digits);
  }
  return text.size() <= room ? text : "";
}

ImU32 ink_on(const glm::vec3& ground) {
  const float lightness = 0.30F * ground.r + 0.59F * ground.g + 0.11F * ground.b;
  return lightness > 0.5F ? IM_COL32_BLACK : IM_COL32_WHITE;
}

glm::vec3 cell_colour(const Palette& palette, std::span<const double> values) {
  for (const double value : values) {
    if (values.size() == 1 || palette.special(value)) return palette.colour(value);
  }
  return {palette.in_range(values[0]), palette.in_range(values[1]), palette.in_range(values[2])};
}

/// In the present font, on a ground of its own.
void draw_tag(ImVec2 corner, const std::string& text, ImU32 ground, ImU32 ink) {
  const ImVec2 size = ImGui::CalcTextSize(text.c_str());
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(corner, {corner.x + size.x + 8, corner.y + size.y + 2}, ground);
  list.AddText({corner.x + 4, corner.y + 1}, ink, text.c_str());
}

}  // namespace

void Canvas::draw_numbers(Session& session, Layer& layer, const Shown& shown, const Picture& picture,
                          Widgets& ui) {
  const glm::vec2 cell_pixels(layer.projection().cell_pixels);
  const ImFont* font = ui.small_mono;
  const float letter = font->GetCharAdvance('0');
  const int lines = picture.colours();
  const auto room = static_cast<std::size_t>(0.8F * cell_pixels.x / letter);
  if (room < 4 || cell_pixels.y < static_cast<float>(lines) * font->FontSize + 4) return;

  const glm::ivec2 first(glm::max(layer.projection().to_cell({0, 0}), 0.0));
  const glm::ivec2 last = glm::min(glm::ivec2(layer.projection().to_cell(size_)), picture.sheet().size() - 1);
  std::vector<glm::ivec2> cells;
  std::vector<Sample> samples;
  for (int y = first.y; y <= last.y; ++y) {
    for (int x = first.x; x <= last.x; ++x) {
      const std::vector<Sample> found = picture.samples({x, y});
      if (found.empty() || !found.front().index) continue;
      cells.emplace_back(x, y);
      samples.insert(samples.end(), found.begin(), found.end());
    }
  }

  const std::span<const double> values = layer.numbers.read(session.shaders(), shown, samples);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto own = values.subspan(i * lines, lines);
    const ImU32 ink = ink_on(cell_colour(layer.palette(), own));
    const ImVec2 corner = to_screen(layer, cells[i]);
    if (corner.x > list.GetClipRectMax().x || corner.x + cell_pixels.x < list.GetClipRectMin().x) continue;
    float y = corner.y + (cell_pixels.y - static_cast<float>(lines) * font->FontSize) / 2;
    for (const double value : own) {
      const std::string text = fitting_text(value, shown.values.tensor.dtype(), room);
      const float width = letter * static_cast<float>(text.size());
      const float x = corner.x + (cell_pixels.x - width) / 2 + 1;
      list.AddText(font, font->FontSize, {x, y}, ink, text.c_str());
      ui.note("cell", text, {x, y}, {x + width, y + font->FontSize});
      y += font->FontSize;
    }
    if (!picture.slicing() && cell_pixels.y > 3.6F * font->FontSize) {
      const char* name = &channel_letters[samples[i].address.w];
      list.AddText(font, font->FontSize, {corner.x + 6, corner.y + 4},
                   (ink & ~IM_COL32_A_MASK) | IM_COL32(0, 0, 0, 150), name, name + 1);
    }
  }
}

void Canvas::draw_tile_labels(const Layer& layer, const Picture& picture, const Widgets& ui) const {
  const Sheet& sheet = picture.sheet();
  const glm::dvec2 tile_pixels = glm::dvec2(sheet.tile_cells) * layer.projection().cell_pixels;
  if (sheet.gap_cells == 0 || std::min(tile_pixels.x, tile_pixels.y) < em(4)) return;
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const ImFont* font = ui.small_mono;
  for (int tile = 0; tile < sheet.tiles; ++tile) {
    const ImVec2 corner = to_screen(layer, sheet.corner(tile));
    if (!ImGui::IsRectVisible(corner, {corner.x + em(4), corner.y + em(1)})) continue;
    const std::string label = fmt::format("{}{}", picture.slicing() ? "" : "layer ", tile);
    const float width = font->GetCharAdvance('0') * static_cast<float>(label.size());
    list.AddRectFilled(corner, {corner.x + width + 6, corner.y + font->FontSize + 2}, IM_COL32(0, 0, 0, 170));
    list.AddText(font, font->FontSize, {corner.x + 3, corner.y + 1}, theme::text, label.c_str());
  }
}

void Canvas::draw_mark(const Picture& picture, const Shape& index, Widgets& ui) const {
  const std::optional<glm::ivec2> cell = picture.cell_of(index);
  if (!cell) return;
  // It frames the cell, and stays large enough to be found when the cell is not.
  const ImVec2 centre = to_screen(selected_, glm::dvec2(*cell) + 0.5);
  const glm::vec2 reach = glm::max(glm::vec2(selected_.projection().cell_pixels) / 2.0F, em(0.8F));
  const ImVec2 least(centre.x - reach.x, centre.y - reach.y);
  const ImVec2 most(centre.x + reach.x, centre.y + reach.y);
  ImGui::GetWindowDrawList()->AddRect(least, most, IM_COL32_BLACK, em(0.3F), 0, 5);
  ImGui::GetWindowDrawList()->AddRect(least, most, IM_COL32_WHITE, em(0.3F), 0, 2);
  ui.note("mark", to_string(index), least, most);
}

void Canvas::draw_boxes(const Session& session, const Layer& layer, Widgets& ui) const {
  // The colours that `tessera run` draws them in.
  static const std::array<glm::vec3, 7> colours = {
      {{0, 1, 1}, {0, 1, 0}, {1, 0, 0}, {1, 1, 0}, {1, 0, 1}, {1, 0.5, 0}, {0, 0.4, 1}}};
  // A threshold near 0 lets through more than can be told apart.
  constexpr std::size_t most_drawn = 300;
  ImGui::PushFont(ui.small);
  for (std::size_t i = std::min(session.boxes().size(), most_drawn); i-- > 0;) {
    const pipeline::FoundBox& box = session.boxes()[i];
    const glm::vec3& colour = colours.at(box.class_index % colours.size());
    const ImVec2 least = to_screen(layer, {box.left, box.top});
    const ImVec2 most = to_screen(layer, {box.right, box.bottom});
    ImGui::GetWindowDrawList()->AddRect(least, most, to_imgui(colour), 0, 0, 2);
    const std::string text = fmt::format(
        "{} {:.2f}", box.label.empty() ? fmt::format("class {}", box.class_index) : box.label, box.score);
    const float above = std::max(least.y - ImGui::GetFontSize() - 2, static_cast<float>(corner_.y));
    draw_tag({least.x, above}, fitted(text, em(14)), to_imgui(colour), ink_on(colour));
    ui.note("box", text, least, most);
  }
  ImGui::PopFont();
}

void Canvas::draw_split_labels(const Session& session, float split, Widgets& ui) const {
  const glm::vec2 least(corner_);
  const glm::vec2 most = least + glm::vec2(size_);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddLine({split, least.y}, {split, most.y}, IM_COL32_BLACK, 4);
  list.AddLine({split, least.y}, {split, most.y}, IM_COL32_WHITE, 2);
  list.AddCircleFilled({split, (least.y + most.y) / 2}, em(0.4F), IM_COL32_WHITE);

  ImGui::PushFont(ui.small);
  const auto label = [&](std::size_t index, const Layer& layer, float room) {
    return fitted(fmt::format("{}  ({} to {})", session.run()->entries()[index].record.name,
                              brief_text(layer.palette().low), brief_text(layer.palette().high)),
                  room - em(1.2F));
  };
  const std::string left = label(session.pinned()->index, pinned_, split - least.x);
  const float top = most.y - ImGui::GetFontSize() - em(0.5F);
  constexpr ImU32 ground = IM_COL32(0, 0, 0, 190);
  draw_tag({split - ImGui::CalcTextSize(left.c_str()).x - 8 - em(0.4F), top}, left, ground, theme::text);
  draw_tag({split + em(0.4F), top}, label(session.selected(), selected_, most.x - split), ground,
           theme::text);
  ImGui::PopFont();
  ui.note("pinned", session.run()->entries()[session.pinned()->index].record.name, {least.x, least.y},
          {split, most.y});
}

}  // namespace tessera::viewer
