#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <glm/common.hpp>
#include <glm/ext/vector_float2.hpp>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {
namespace {

constexpr double zoom_per_notch = 1.25;

std::string describe_address(const Address& address, bool layered) {
  return fmt::format("texel ({}, {}){} {}", address.x, address.y,
                     layered ? fmt::format(" layer {}", address.z) : "", channel_letters[address.w]);
}

}  // namespace

ImVec2 Canvas::to_screen(const Layer& layer, glm::dvec2 cell) const {
  const glm::vec2 pixel(corner_ + layer.projection().to_pixel(cell));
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

float Canvas::drag_split(View& view, Widgets& ui) {
  const auto left = static_cast<float>(corner_.x);
  const auto width = static_cast<float>(size_.x);
  ImGui::SetCursorScreenPos({left + view.split * width - em(0.4F), static_cast<float>(corner_.y)});
  ImGui::InvisibleButton("split", {em(0.8F), static_cast<float>(size_.y)});
  if (ImGui::IsItemActive()) view.split = std::clamp((ImGui::GetMousePos().x - left) / width, 0.01F, 0.99F);
  if (ImGui::IsItemActive() || ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeEW);
  ui.note("split", fmt::format("{:.2f}", view.split));
  return std::round(left + view.split * width);
}

void Canvas::draw(Session& session, Widgets& ui) {
  const Shown& shown = *session.shown();
  View& view = session.view();
  const Picture picture = view.picture(shown);
  const bool is_logical = view.surface == Surface::Tensor;
  const Companion* pinned =
      is_logical && session.pinned() && session.pinned()->shown ? &*session.pinned() : nullptr;
  const bool overlays = is_logical && session.backdrop() && session.backdrop()->shown &&
                        session.selected() != 0 && view.slicing.mode != ChannelMode::Sheet;
  const Companion* backdrop = overlays ? &*session.backdrop() : nullptr;

  const ImVec2 least = ImGui::GetCursorScreenPos();
  const ImVec2 room = ImGui::GetContentRegionAvail();
  corner_ = {least.x, least.y};
  size_ = glm::max(glm::ivec2(room.x, room.y), 1);
  const ImVec2 most(least.x + static_cast<float>(size_.x), least.y + static_cast<float>(size_.y));
  // The first item under the cursor takes it.
  const float split = pinned != nullptr ? drag_split(view, ui) : least.x;
  ImGui::SetCursorScreenPos(least);
  ImGui::InvisibleButton("canvas", ImVec2(size_.x, size_.y),
                         ImGuiButtonFlags_MouseButtonLeft | ImGuiButtonFlags_MouseButtonMiddle);
  ui.note("canvas", "");
  const glm::ivec2 frame = (overlays ? backdrop->view.picture(*backdrop->shown) : picture).sheet().size();
  view.camera().frame(frame, size_);
  take_mouse(view.camera());

  ImDrawList& list = *ImGui::GetWindowDrawList();
  const auto paint = [&](Layer& layer, const Shown& values, const Picture& cells, const Palette& palette,
                         float opacity) {
    list.AddImage(
        layer.draw(session.shaders(), values, cells, palette, view.camera().projection(), frame, size_),
        least, most, {0, 0}, {1, 1}, ImGui::GetColorU32({1, 1, 1, opacity}));
  };
  const bool points_at_pinned = cursor_ && least.x + cursor_->x < split;

  list.PushClipRect({split, least.y}, most, true);
  Palette palette = view.palette(shown);
  if (overlays) {
    paint(backdrop_, *backdrop->shown, backdrop->view.picture(*backdrop->shown),
          backdrop->view.palette(*backdrop->shown), 1);
    palette.ground = !picture.rgb() && palette.map == ColourMap::Grey ? Ground::Masked : Ground::Unknown;
  }
  paint(selected_, shown, picture, palette, overlays ? view.opacity : 1);
  const glm::ivec2 cells = picture.sheet().size();
  ui.note("picture", fmt::format("{}x{}", cells.x, cells.y), to_screen(selected_, {0, 0}),
          to_screen(selected_, cells));
  draw_numbers(session, selected_, shown, picture, ui);
  draw_tile_labels(selected_, picture, ui);
  if (overlays || (is_logical && session.selected() == 0 && view.slicing.mode != ChannelMode::Sheet))
    draw_boxes(session, overlays ? backdrop_ : selected_, ui);
  if (view.mark) draw_mark(picture, *view.mark, ui);
  if (cursor_ && !points_at_pinned) draw_hover(session, selected_, shown, picture);
  list.PopClipRect();
  if (pinned == nullptr) return;

  // Tensors of one shape are compared slice by slice, and all at one exposure.
  View other = pinned->view;
  if (other.shape == view.shape) other.slicing = view.slicing;
  other.value_colouring.exposure = view.value_colouring.exposure;
  const Picture other_picture = other.picture(*pinned->shown);
  list.PushClipRect(least, {split, most.y}, true);
  paint(pinned_, *pinned->shown, other_picture, other.palette(*pinned->shown), 1);
  draw_numbers(session, pinned_, *pinned->shown, other_picture, ui);
  draw_tile_labels(pinned_, other_picture, ui);
  if (points_at_pinned) draw_hover(session, pinned_, *pinned->shown, other_picture);
  list.PopClipRect();
  draw_split_labels(session, split, ui);
}

void Canvas::draw_hover(Session& session, Layer& layer, const Shown& shown, const Picture& picture) {
  const glm::ivec2 cell(glm::floor(layer.projection().to_cell(*cursor_)));
  const std::vector<Sample> samples = picture.samples(cell);
  if (samples.empty()) return;
  const std::vector<double>& values = layer.hovered.read(session.shaders(), shown, samples);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto& [index, address] = samples[i];
    if (i > 0) hover_ += "  |  ";
    hover_ +=
        index ? fmt::format("{} = {}", to_string(*index), exact_text(values[i], shown.values.tensor.dtype()))
              : "padding";
    hover_ += " in " + describe_address(address, shown.values.texture.layout.size.layers > 1);
  }
  if (layer.projection().cell_pixels.x >= 8) {
    ImGui::GetWindowDrawList()->AddRect(to_screen(layer, cell), to_screen(layer, cell + 1), theme::accent, 0,
                                        0, 2);
  }
}

}  // namespace tessera::viewer
