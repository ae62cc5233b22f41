#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {
namespace {

void section(Widgets& ui, const char* title) {
  ImGui::Spacing();
  ImGui::Separator();
  ui.heading(title);
}

void fact(Widgets& ui, std::string_view key, const char* label, const std::string& value,
          ImU32 colour = theme::text) {
  ui.text("", label, theme::dim);
  ImGui::SameLine();
  ui.right_aligned(key, value, colour);
}

void draw_special_count(Widgets& ui, std::string_view key, const char* label, std::int64_t count,
                        std::initializer_list<Special> kinds) {
  ImVec2 corner = ImGui::GetCursorScreenPos();
  const float width = em(0.9F) / static_cast<float>(kinds.size());
  for (const Special kind : kinds) {
    ImGui::GetWindowDrawList()->AddRectFilled({corner.x, corner.y + em(0.1F)},
                                              {corner.x + width, corner.y + em(0.95F)},
                                              to_imgui(special_colours.at(static_cast<std::size_t>(kind))));
    corner.x += width;
  }
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + em(1.3F));
  fact(ui, key, label, std::to_string(count), count > 0 ? theme::warning : theme::dim);
}

void draw_histogram(Widgets& ui, const Summary& summary) {
  const ImVec2 size(ImGui::GetContentRegionAvail().x,
                    std::clamp(ImGui::GetWindowHeight() - em(29), em(2), em(7)));
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  ImGui::Dummy(size);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(corner, {corner.x + size.x, corner.y + size.y}, to_imgui(canvas_colour));

  const auto bins = static_cast<float>(summary.histogram.size());
  // On a linear scale the zeros after a relu would flatten all else.
  const float tallest = std::sqrt(static_cast<float>(std::ranges::max(summary.histogram)));
  std::string counts;
  for (std::size_t bin = 0; bin < summary.histogram.size(); ++bin) {
    const std::int32_t count = summary.histogram[bin];
    counts += fmt::format("{} ", count);
    if (count == 0) continue;
    const float height = std::max(1.0F, (size.y - 3) * std::sqrt(static_cast<float>(count)) / tallest);
    const float left = corner.x + size.x * static_cast<float>(bin) / bins;
    list.AddRectFilled({left, corner.y + size.y - height}, {left + size.x / bins, corner.y + size.y},
                       theme::accent);
  }
  ui.note("histogram", counts);

  if (!ImGui::IsItemHovered()) return;
  const float bin =
      std::clamp(std::floor((ImGui::GetMousePos().x - corner.x) / size.x * bins), 0.0F, bins - 1);
  const double width = (double{summary.maximum} - summary.minimum) / bins;
  const std::int64_t stride = summary.histogram_stride;
  tooltip(fmt::format("{:.4g} to {:.4g}: {}{}", summary.minimum + bin * width,
                      summary.minimum + (bin + 1) * width,
                      summary.histogram.at(static_cast<std::size_t>(bin)),
                      stride > 1 ? fmt::format(", counting one element in {}", stride) : ""));
}

void draw_statistics(Session& session, Widgets& ui) {
  const Shown& shown = *session.shown();
  const Summary& summary = shown.summary;
  const DType dtype = shown.values.tensor.dtype();
  ui.heading(shown.difference ? "Difference" : "Values");
  ImGui::SameLine();
  ui.right_aligned("dtype", std::string(to_string(dtype)), theme::dim);
  const auto extreme = [&](float value) -> std::string {
    if (summary.finite == 0) return "none";
    // Statistics are taken in float32, which rounds larger integers.
    return (is_float(dtype) || std::abs(value) < 0x1p24F ? "" : "about ") + exact_text(value, dtype);
  };
  for (const auto& [key, label, value] :
       {std::tuple{"minimum", "Minimum", summary.minimum}, {"maximum", "Maximum", summary.maximum}}) {
    const ImVec2 start = ImGui::GetCursorPos();
    ImGui::PushID(key);
    if (ImGui::Selectable("##find")) session.find_value(value);
    ImGui::PopID();
    tooltip("Click to find it.");
    ImGui::SetCursorPos(start);
    fact(ui, key, label, extreme(value));
  }
  fact(ui, "mean", "Mean", summary.finite > 0 ? fmt::format("{:.6g}", summary.mean) : "none");
  draw_histogram(ui, summary);
  if (!is_float(dtype)) return;
  draw_special_count(ui, "nans", "NaN", summary.nans, {Special::Nan});
  draw_special_count(ui, "infinities", "+Inf, -Inf", summary.infinities,
                     {Special::Infinity, Special::MinusInfinity});
  if (shown.float16_storage) {
    draw_special_count(ui, "at_limit", "At float16's limit", summary.at_float16_limit,
                       {Special::Float16Limit});
  }
}

void draw_legend(Widgets& ui, const Palette& palette) {
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const ImVec2 size(ImGui::GetContentRegionAvail().x, em(0.8F));
  ImGui::Dummy(size);
  ui.note("legend", fmt::format("{:g} {:g}", palette.low, palette.high));
  const auto& colours = stops(palette.map);
  const float width = size.x / static_cast<float>(colours.size() - 1);
  for (std::size_t i = 0; i + 1 < colours.size(); ++i) {
    const float left = corner.x + width * static_cast<float>(i);
    const ImU32 from = to_imgui(colours[i]);
    const ImU32 to = to_imgui(colours[i + 1]);
    ImGui::GetWindowDrawList()->AddRectFilledMultiColor({left, corner.y}, {left + width, corner.y + size.y},
                                                        from, to, to, from);
  }
}

void draw_colours(Widgets& ui, View& view, const Shown& shown) {
  ImGui::Separator();
  Colouring& colouring = view.colouring(shown);
  Palette palette = view.palette(shown);
  const bool rgb = view.picture(shown).rgb();

  ImGui::BeginDisabled(rgb);
  ImGui::SetNextItemWidth(-1);
  const char* name =
      rgb ? "Red, green and blue" : colour_map_names.at(static_cast<std::size_t>(colouring.map));
  if (ImGui::BeginCombo("##map", name)) {
    for (const ColourMap map : {ColourMap::Grey, ColourMap::Sequential, ColourMap::Diverging}) {
      if (ImGui::Selectable(colour_map_names.at(static_cast<std::size_t>(map)), map == colouring.map))
        colouring.map = map;
    }
    ImGui::EndCombo();
  }
  ImGui::EndDisabled();
  ui.note("map", name);
  tooltip(rgb ? "Colour maps apply to single channels. (C)" : "The colour map. (M)");
  draw_legend(ui, palette);

  const float width = share_of_row(2);
  for (const auto& [key, end] : {std::pair{"low", &palette.low}, {"high", &palette.high}}) {
    if (end == &palette.high) ImGui::SameLine();
    ImGui::PushID(key);
    ImGui::SetNextItemWidth(width);
    if (ImGui::InputFloat("##end", end, 0, 0, "%.5g", ImGuiInputTextFlags_EnterReturnsTrue) &&
        std::isfinite(*end)) {
      view.set_range(shown, palette.low, palette.high);
    }
    ui.note(key, fmt::format("{:.5g}", *end));
    ImGui::PopID();
  }
  const float third = share_of_row(3);
  if (ui.button("automatic", "Auto",
                "A range that suits each tensor. Or type either end above, and press Enter. (A)",
                colouring.automatic, third)) {
    view.toggle_automatic_range(shown);
  }
  ImGui::SameLine();
  if (ui.button("unit_range", palette.opaque == 1 ? "0..1" : "0..255", "The range of a picture.", false,
                third))
    view.set_range(shown, 0, palette.opaque);
  ImGui::SameLine();
  if (ui.button("full_range", "Full", "From the minimum to the maximum.", false, third))
    view.set_range(shown, shown.summary.minimum, shown.summary.maximum);
  ImGui::SetNextItemWidth(-1);
  ImGui::SliderFloat("##exposure", &colouring.exposure, -most_exposure, most_exposure, "Exposure %+.1f",
                     ImGuiSliderFlags_AlwaysClamp);
  ui.note("exposure", fmt::format("{:g}", colouring.exposure));
  if (!ImGui::IsItemActive()) tooltip("Shows the values multiplied by 2 to this power. (, and .)");
}

void draw_channel_modes(Widgets& ui, View& view) {
  Slicing& slicing = view.slicing;
  const float width = share_of_row(3);
  const auto offer = [&](std::string_view key, const char* label, const char* hint, ChannelMode mode) {
    ImGui::BeginDisabled(!slicing.allows(mode, view.shape));
    if (ui.button(key, label, hint, slicing.mode == mode, width)) slicing.mode = mode;
    ImGui::EndDisabled();
  };
  offer("one", "One", "One channel. (C)", ChannelMode::One);
  ImGui::SameLine();
  offer("rgb", "RGB", "The first three channels as a colour. (C)", ChannelMode::Rgb);
  ImGui::SameLine();
  offer("all", "All", "Every channel, as a contact sheet. (C)", ChannelMode::Sheet);
  if (ui.checkbox("channels_last", "Channels last", "The axes end in H, W, C rather than in C, H, W. (L)",
                  slicing.channels_last)) {
    view.set_channels_last(!slicing.channels_last);
  }
  if (slicing.mode != ChannelMode::Rgb || slicing.channels(view.shape) != 4) return;
  ImGui::SameLine();
  if (ui.checkbox("alpha", "Alpha", "The fourth channel lets a chequerboard through.", slicing.alpha))
    slicing.alpha = !slicing.alpha;
}

void draw_slicing(Widgets& ui, View& view) {
  if (view.shape.rank() < 3 || view.surface == Surface::Texture) return;
  ImGui::Separator();
  draw_channel_modes(ui, view);
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (!view.slicing.picks(axis) || view.shape[axis] == 1) continue;
    const std::string label = axis == view.slicing.channel_axis() ? "Channel" : fmt::format("Axis {}", axis);
    auto position = static_cast<int>(view.slicing.position[axis]);
    ImGui::PushID(axis);
    ImGui::SetNextItemWidth(-1);
    ImGui::SliderInt("##position", &position, 0, static_cast<int>(view.shape[axis]) - 1,
                     (label + ": %d").c_str(), ImGuiSliderFlags_AlwaysClamp);
    ImGui::PopID();
    ui.note(fmt::format("axis.{}", axis), std::to_string(position));
    view.slicing.position[axis] = position;
  }
}

void draw_texture_facts(Session& session, Widgets& ui) {
  section(ui, "Texture");
  const unstable::TextureLayout& layout = session.shown()->values.texture.layout;
  ui.wrapped("texture", to_string(layout));
  ui.wrapped("",
             "Zoom in to see the texels. Each is a block of 2×2 cells: red and green above blue and alpha. "
             "Hatched cells are padding.",
             theme::dim);
  if (session.shown()->difference) {
    ui.wrapped("", "This is the texture of the difference.", theme::warning);
  } else if (session.live() == nullptr) {
    ui.wrapped("", "A dump keeps values, not textures: this is how they lie here.", theme::warning);
  }
}

}  // namespace

void draw_inspector(Session& session, Widgets& ui) {
  if (!session.shown()) return;
  draw_statistics(session, ui);
  draw_colours(ui, session.view(), *session.shown());
  draw_slicing(ui, session.view());
  if (session.view().surface == Surface::Texture) draw_texture_facts(session, ui);
}

}  // namespace tessera::viewer
