#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {
namespace {

using pipeline::Control;
using ControlKind = Control::Kind;

constexpr float label_ems = 5.6F;
constexpr const char* typing_hint = "Ctrl+click to type a number.";

/// A normalisation that many models want.
struct Preset {
  const char* label;
  const char* hint;
  float scale;
  std::array<float, 3> mean;  ///< Of red, green and blue.
  std::array<float, 3> deviation;
};

constexpr std::array<Preset, 4> presets = {{
    {"0..1", "Pixels span 0 to 1.", 1.0F / 255, {0, 0, 0}, {1, 1, 1}},
    {"-1..1", "Pixels span -1 to 1.", 1.0F / 255, {0.5F, 0.5F, 0.5F}, {0.5F, 0.5F, 0.5F}},
    {"0..255", "Pixels keep their bytes' values.", 1, {0, 0, 0}, {1, 1, 1}},
    {"ImageNet",
     "The mean and deviation of ImageNet's pictures.",
     1.0F / 255,
     {0.485F, 0.456F, 0.406F},
     {0.229F, 0.224F, 0.225F}},
}};

bool is_normalisation(const pipeline::Controls& controls) {
  return controls.list.front().kind == ControlKind::Scale;
}

/// Of a model's controls, these come first, in this order.
std::array<std::vector<float>, 3> numbers_of(const Preset& preset, const std::vector<Control>& list) {
  const bool blue_first = list.back().kind == ControlKind::BlueFirst && list.back().numbers.front() != 0;
  const auto by_channel = [&](const std::array<float, 3>& rgb) {
    std::vector<float> numbers(list[1].numbers.size(), rgb[1]);
    if (numbers.size() >= 3) std::ranges::copy(rgb, numbers.begin());
    if (blue_first) std::swap(numbers[0], numbers[2]);
    return numbers;
  };
  return {std::vector{preset.scale}, by_channel(preset.mean), by_channel(preset.deviation)};
}

bool is_in_use(const Preset& preset, const std::vector<Control>& list) {
  return std::ranges::equal(numbers_of(preset, list), std::span(list).first(3), {}, {}, &Control::numbers);
}

void use_preset(const Preset& preset, Session& session, std::size_t step, const std::vector<Control>& list) {
  const std::array<std::vector<float>, 3> wanted = numbers_of(preset, list);
  for (std::size_t i = 0; i < wanted.size(); ++i) session.set_control(step, i, wanted.at(i));
}

void draw_presets(Session& session, std::size_t step, const std::vector<Control>& list, Widgets& ui) {
  for (const Preset& preset : presets) {
    ImGui::SameLine();
    if (ui.button(fmt::format("preset.{}", preset.label), preset.label, preset.hint, is_in_use(preset, list)))
      use_preset(preset, session, step, list);
  }
}

/// A preset's numbers go with their colours. Any others stay in the order of the model's channels.
void draw_channel_order(Session& session, std::size_t step, const std::vector<Control>& list, Widgets& ui) {
  const bool blue_first = list.back().numbers.front() != 0;
  if (!ui.checkbox("control.bgr", "Blue first (BGR)", "", blue_first)) return;
  const auto* preset =
      std::ranges::find_if(presets, [&](const Preset& each) { return is_in_use(each, list); });
  session.set_control(step, list.size() - 1, {blue_first ? 0.0F : 1.0F});
  if (preset != presets.end()) use_preset(*preset, session, step, list);
}

void draw_label(Widgets& ui, const std::string& label) {
  ImGui::AlignTextToFramePadding();
  ui.text("", label, theme::dim, em(label_ems - 0.3F));
  ImGui::SameLine(em(label_ems));
}

/// One that reaches well past the numbers.
std::pair<float, float> range_around(const std::vector<float>& numbers) {
  const auto [least, most] = std::ranges::minmax(numbers);
  const float largest = std::clamp(std::max(most, -least), 0.0F, 1e30F);
  const float end = largest == 0 ? 1 : 4 * largest;
  return {least < 0 || largest == 0 ? -end : 0, end};
}

void draw_box_limits(Session& session, Widgets& ui) {
  const pipeline::BoxOptions& boxes = session.request().boxes;
  float threshold = boxes.threshold;
  float iou = boxes.iou;
  draw_label(ui, fmt::format("{} {}", session.boxes().size(), session.boxes().size() == 1 ? "box" : "boxes"));
  const float width = share_of_row(2);
  ImGui::SetNextItemWidth(width);
  bool changed =
      ImGui::SliderFloat("##threshold", &threshold, 0.01F, 1, "Threshold %.2f", ImGuiSliderFlags_AlwaysClamp);
  ui.note("threshold", pipeline::number_text(threshold));
  ImGui::SameLine();
  ImGui::SetNextItemWidth(width);
  changed |= ImGui::SliderFloat("##iou", &iou, 0, 1, "Overlap %.2f", ImGuiSliderFlags_AlwaysClamp);
  ui.note("iou", pipeline::number_text(iou));
  if (changed) session.set_box_limits(threshold, iou);
}

}  // namespace

float ControlPanel::height(const Session& session) {
  if (session.live() == nullptr) return 0;
  std::size_t rows = session.request().boxes.outputs.empty() ? 0 : 1;
  for (const auto& [step, controls] : session.live()->controls())
    rows += 1 + (is_normalisation(*controls) ? 3 : controls->list.size());
  return static_cast<float>(rows) *
         (em(0.875F) + 2 * ImGui::GetStyle().FramePadding.y + ImGui::GetStyle().ItemSpacing.y);
}

void ControlPanel::draw_control(Session& session, std::size_t step, std::size_t index, Widgets& ui) {
  const std::vector<Control>& list = session.live()->controls().at(step)->list;
  const Control& control = list[index];
  std::vector<float> numbers = control.numbers;
  std::pair<float, float> range =
      ranges_.try_emplace({step, control.name}, range_around(numbers)).first->second;
  if (control.range) range = *control.range;
  if (control.kind == ControlKind::Scale) range = {1e-4F, 10};
  if (control.kind == ControlKind::Mean) range = {0, 255 * list.front().numbers.front()};
  if (control.kind == ControlKind::Deviation) range = {0.01F, 1e5F};
  if (control.dtype == DType::Int32 && !control.range)
    range = {std::max(range.first, -0x1p23F), std::clamp(range.second, 8.0F, 0x1p23F)};
  const bool divides = control.kind == ControlKind::Scale || control.kind == ControlKind::Deviation;
  // Dear ImGui's sliders span at most half of float's range.
  range = {std::max(range.first, -1e38F), std::min(range.second, 1e38F)};

  const bool shares_row = control.kind == ControlKind::Scale && list.back().kind == ControlKind::BlueFirst;
  const float width = share_of_row(shares_row ? 3 : static_cast<int>(numbers.size()));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (i > 0) ImGui::SameLine();
    ImGui::PushID(static_cast<int>(4 * index + i));
    const std::string key =
        fmt::format("control.{}{}", control.name, numbers.size() > 1 ? fmt::format(".{}", i) : "");
    float number = numbers[i];
    if (control.dtype == DType::Boolean) {
      if (ui.checkbox(key, "##on", "", number != 0)) number = number == 0 ? 1 : 0;
    } else {
      ImGui::SetNextItemWidth(width);
      const bool is_whole = control.dtype == DType::Int32;
      // A dragged number is rounded to what is shown, which keeps the command short.
      const bool is_typed = ImGui::GetIO().KeyCtrl || ImGui::GetIO().WantTextInput;
      const char* format = is_whole ? "%.0f" : is_typed ? "%.7g" : std::abs(number) >= 100 ? "%.5g" : "%.4g";
      ImGui::SliderFloat("##number", &number, range.first, range.second, format,
                         divides ? ImGuiSliderFlags_Logarithmic : 0);
      ui.note(key, pipeline::number_text(numbers[i]));
      if (!ImGui::IsItemActive()) tooltip(typing_hint);
      if (is_whole) number = std::clamp(std::round(number), 1 - 0x1p24F, 0x1p24F - 1);
      if (control.range) number = std::clamp(number, control.range->first, control.range->second);
    }
    ImGui::PopID();
    if (std::isfinite(number) && (number != 0 || !divides)) numbers[i] = number;
  }
  session.set_control(step, index, numbers);

  auto& [low, high] = ranges_.at({step, control.name});
  const auto [least, most] = std::ranges::minmax(numbers);
  if (least < low || most > high) std::tie(low, high) = range_around(numbers);
}

void ControlPanel::draw(Session& session, Widgets& ui) {
  ImGui::PushFont(ui.small);
  bool is_first = true;
  for (const auto& [step, controls] : session.live()->controls()) {
    ImGui::PushID(static_cast<int>(step));
    const bool is_model = is_normalisation(*controls);
    const float room = ImGui::GetContentRegionAvail().x - em(is_model ? 19.5F : 4.2F);
    ImGui::AlignTextToFramePadding();
    ui.text("controls", short_name(session.request().recipe.steps.at(step).argument), theme::text,
            std::max(room, em(2)));
    if (is_model) draw_presets(session, step, controls->list, ui);
    if (std::exchange(is_first, false)) {
      ImGui::SameLine(ImGui::GetContentRegionMax().x - em(3.4F));
      if (ui.button("reset", "Reset", "Put all controls back to what the command line gave.", false,
                    em(3.4F)))
        session.reset_controls();
    }
    for (std::size_t index = 0; index < controls->list.size(); ++index) {
      const Control& control = controls->list[index];
      if (control.kind == ControlKind::BlueFirst) continue;
      draw_label(ui, control.name);
      draw_control(session, step, index, ui);
      if (control.kind != ControlKind::Scale || controls->list.back().kind != ControlKind::BlueFirst)
        continue;
      ImGui::SameLine();
      draw_channel_order(session, step, controls->list, ui);
    }
    ImGui::PopID();
  }
  if (!session.request().boxes.outputs.empty()) draw_box_limits(session, ui);
  ImGui::PopFont();
}

}  // namespace tessera::viewer
