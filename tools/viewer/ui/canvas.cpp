#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <glm/common.hpp>
#include <glm/ext/vector_float2.hpp>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {
namespace {

constexpr double zoom_per_notch = 1.25;
constexpr std::string_view channel_letters = "RGBA";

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

std::string describe_address(const Address& address, bool layered) {
  return fmt::format("texel ({}, {}){} {}", address.x, address.y,
                     layered ? fmt::format(" layer {}", address.z) : "", channel_letters[address.w]);
}

}  // namespace

const std::vector<double>& Canvas::Probe::read(Session& session, const std::vector<Sample>& samples) {
  std::vector<Address> wanted(samples.size());
  std::ranges::transform(samples, wanted.begin(), &Sample::address);
  if (serial != session.shown()->serial || wanted != addresses) {
    values = session.shaders().probe(session.shown()->values, wanted);
    serial = session.shown()->serial;
    addresses = std::move(wanted);
  }
  return values;
}

ImVec2 Canvas::to_screen(glm::dvec2 cell) const {
  const glm::vec2 pixel(corner_ + look_.projection.to_pixel(cell));
  return {pixel.x, pixel.y};
}

void Canvas::zoom(Session& session, double factor) const {
  session.view().camera().zoom(factor, cursor_.value_or(glm::dvec2(size_) / 2.0));
}

void Canvas::take_mouse(Camera& camera) {
  const ImGuiIO& io = ImGui::GetIO();
  cursor_.reset();
  if (ImGui::IsItemHovered()) cursor_ = glm::dvec2(io.MousePos.x, io.MousePos.y) + 0.5 - corner_;
  if (cursor_ && io.MouseWheel != 0) camera.zoom(std::pow(zoom_per_notch, io.MouseWheel), *cursor_);
  const bool moved = io.MouseDelta.x != 0 || io.MouseDelta.y != 0;
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated() && moved)
    camera.pan({io.MouseDelta.x, io.MouseDelta.y});
}

void Canvas::draw(Session& session, Widgets& ui) {
  const Shown& shown = *session.shown();
  View& view = session.view();
  const Picture picture = view.picture(shown);

  const ImVec2 room = ImGui::GetContentRegionAvail();
  size_ = glm::max(glm::ivec2(room.x, room.y), 1);
  ImGui::InvisibleButton("canvas", ImVec2(size_.x, size_.y),
                         ImGuiButtonFlags_MouseButtonLeft | ImGuiButtonFlags_MouseButtonMiddle);
  const ImVec2 least = ImGui::GetItemRectMin();
  const ImVec2 most = ImGui::GetItemRectMax();
  corner_ = {least.x, least.y};
  view.camera().frame(picture.sheet().size(), size_);
  take_mouse(view.camera());

  const Look look{shown.serial, picture.slicing(), view.camera().projection(), view.palette(shown)};
  const bool resized = !pixels_ || pixels_->size() != size_;
  if (resized) pixels_.emplace(GL_RGBA8, size_);
  if (resized || look != look_)
    session.shaders().draw(shown.values, picture, look.projection, look.palette, *pixels_);
  look_ = look;
  const glm::ivec2 cells = picture.sheet().size();
  ui.note("canvas", "");
  ui.note("picture", fmt::format("{}x{}", cells.x, cells.y), to_screen({0, 0}), to_screen(cells));

  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.PushClipRect(least, most, true);
  list.AddImage(reinterpret_cast<ImTextureID>(std::uintptr_t{pixels_->name()}), least, most);
  draw_numbers(session, picture, ui);
  draw_tile_labels(picture, ui);
  if (view.mark) draw_mark(picture, *view.mark, ui);
  if (cursor_) draw_hover(session, picture);
  list.PopClipRect();
}

void Canvas::draw_numbers(Session& session, const Picture& picture, Widgets& ui) {
  const glm::vec2 cell_pixels(look_.projection.cell_pixels);
  const ImFont* font = ui.small_mono;
  const float letter = font->GetCharAdvance('0');
  const int lines = picture.rgb() ? 3 : 1;
  const auto room = static_cast<std::size_t>(0.8F * cell_pixels.x / letter);
  if (room < 4 || cell_pixels.y < static_cast<float>(lines) * font->FontSize + 4) return;

  const glm::ivec2 first(glm::max(look_.projection.to_cell({0, 0}), 0.0));
  const glm::ivec2 last = glm::min(glm::ivec2(look_.projection.to_cell(size_)), picture.sheet().size() - 1);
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

  const std::span<const double> values = numbers_.read(session, samples);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto own = values.subspan(i * lines, lines);
    const ImU32 ink = ink_on(cell_colour(look_.palette, own));
    const ImVec2 corner = to_screen(cells[i]);
    float y = corner.y + (cell_pixels.y - static_cast<float>(lines) * font->FontSize) / 2;
    for (const double value : own) {
      const std::string text = fitting_text(value, session.shown()->values.tensor.dtype(), room);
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

void Canvas::draw_tile_labels(const Picture& picture, const Widgets& ui) const {
  const Sheet& sheet = picture.sheet();
  const glm::dvec2 tile_pixels = glm::dvec2(sheet.tile_cells) * look_.projection.cell_pixels;
  if (sheet.gap_cells == 0 || std::min(tile_pixels.x, tile_pixels.y) < em(4)) return;
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const ImFont* font = ui.small_mono;
  for (int tile = 0; tile < sheet.tiles; ++tile) {
    const ImVec2 corner = to_screen(sheet.corner(tile));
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
  const ImVec2 centre = to_screen(glm::dvec2(*cell) + 0.5);
  const glm::vec2 reach = glm::max(glm::vec2(look_.projection.cell_pixels) / 2.0F, em(0.8F));
  const ImVec2 least(centre.x - reach.x, centre.y - reach.y);
  const ImVec2 most(centre.x + reach.x, centre.y + reach.y);
  ImGui::GetWindowDrawList()->AddRect(least, most, IM_COL32_BLACK, em(0.3F), 0, 5);
  ImGui::GetWindowDrawList()->AddRect(least, most, IM_COL32_WHITE, em(0.3F), 0, 2);
  ui.note("mark", to_string(index), least, most);
}

void Canvas::draw_hover(Session& session, const Picture& picture) {
  const glm::ivec2 cell(glm::floor(look_.projection.to_cell(*cursor_)));
  const std::vector<Sample> samples = picture.samples(cell);
  if (samples.empty()) return;
  const GpuTensor& shown = session.shown()->values;
  const std::vector<double>& values = hovered_.read(session, samples);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto& [index, address] = samples[i];
    if (i > 0) hover_ += "  |  ";
    hover_ += index ? fmt::format("{} = {}", to_string(*index), exact_text(values[i], shown.tensor.dtype()))
                    : "padding";
    hover_ += " in " + describe_address(address, shown.texture.layout.size.layers > 1);
  }
  if (look_.projection.cell_pixels.x >= 8) {
    ImGui::GetWindowDrawList()->AddRect(to_screen(cell), to_screen(cell + 1), theme::accent, 0, 0, 2);
  }
}

}  // namespace tessera::viewer
