#include "tools/viewer/ui/widgets.hpp"

#include <fmt/core.h>
#include <fontconfig/fontconfig.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>

namespace tessera::viewer {
namespace {

/// Latin, Greek, Cyrillic, punctuation and arrows.
constexpr std::array<ImWchar, 9> glyph_ranges = {0x20,   0x17F,  0x370,  0x45F, 0x2010,
                                                 0x2026, 0x2190, 0x2193, 0};

/// `pattern` is fontconfig's. A system without fonts gets Dear ImGui's own.
ImFont* load_font(const char* pattern, float pixels) {
  using Pattern = std::unique_ptr<FcPattern, decltype(&FcPatternDestroy)>;
  const Pattern wanted(FcNameParse(reinterpret_cast<const FcChar8*>(pattern)), FcPatternDestroy);
  FcConfigSubstitute(nullptr, wanted.get(), FcMatchPattern);
  FcDefaultSubstitute(wanted.get());
  FcResult result{};
  const Pattern match(FcFontMatch(nullptr, wanted.get(), &result), FcPatternDestroy);

  ImFontConfig config;
  config.SizePixels = std::round(pixels);
  FcChar8* file = nullptr;
  if (!match || FcPatternGetString(match.get(), FC_FILE, 0, &file) != FcResultMatch) {
    return ImGui::GetIO().Fonts->AddFontDefault(&config);
  }
  return ImGui::GetIO().Fonts->AddFontFromFileTTF(reinterpret_cast<const char*>(file), config.SizePixels,
                                                  &config, glyph_ranges.data());
}

void set_style(float scale) {
  ImGuiStyle& style = ImGui::GetStyle();
  style.WindowPadding = {10, 8};
  style.FramePadding = {8, 4};
  style.ItemSpacing = {6, 5};
  style.CellPadding = {5, 3};
  style.WindowBorderSize = 0;
  style.FrameRounding = style.GrabRounding = 3;
  style.PopupRounding = 5;
  style.ScrollbarSize = 11;
  style.ScaleAllSizes(scale);

  const auto paint = [&](ImU32 colour, std::initializer_list<ImGuiCol> parts) {
    for (const ImGuiCol part : parts) style.Colors[part] = ImGui::ColorConvertU32ToFloat4(colour);
  };
  paint(theme::text, {ImGuiCol_Text});
  paint(theme::dim, {ImGuiCol_TextDisabled});
  paint(theme::accent, {ImGuiCol_CheckMark, ImGuiCol_SliderGrabActive});
  paint(IM_COL32(28, 31, 38, 255), {ImGuiCol_WindowBg, ImGuiCol_ScrollbarBg});
  paint(IM_COL32(38, 42, 52, 255), {ImGuiCol_PopupBg, ImGuiCol_TableHeaderBg});
  paint(IM_COL32(50, 55, 68, 255), {ImGuiCol_FrameBg, ImGuiCol_Button, ImGuiCol_Separator});
  paint(IM_COL32(64, 72, 90, 255), {ImGuiCol_FrameBgHovered, ImGuiCol_FrameBgActive, ImGuiCol_ButtonHovered,
                                    ImGuiCol_HeaderHovered, ImGuiCol_ScrollbarGrab});
  paint(IM_COL32(44, 86, 150, 255), {ImGuiCol_ButtonActive, ImGuiCol_Header, ImGuiCol_HeaderActive});
  paint(IM_COL32(62, 116, 196, 255), {ImGuiCol_SliderGrab});
  paint(IM_COL32(255, 255, 255, 7), {ImGuiCol_TableRowBgAlt});
}

float width_of(const std::string& text) { return ImGui::CalcTextSize(text.c_str()).x; }

/// Long names tend to differ at their two ends.
std::string elide(const std::string& text, float width) {
  const float whole = width_of(text);
  if (whole <= width + 0.5F) return text;
  const auto continues = [&](std::size_t at) {
    return (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U;
  };
  for (auto kept = static_cast<std::size_t>(std::max(width, 0.0F) / whole * text.size()); kept > 0; --kept) {
    std::size_t head = kept / 2;
    std::size_t tail = text.size() - (kept - head);
    while (head > 0 && continues(head)) --head;
    while (tail < text.size() && continues(tail)) ++tail;
    std::string shorter = text.substr(0, head) + "…" + text.substr(tail);
    if (width_of(shorter) <= width) return shorter;
  }
  return "…";
}

std::string one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  return line;
}

}  // namespace

ImU32 to_imgui(const glm::vec3& colour) {
  return ImGui::ColorConvertFloat4ToU32({colour.r, colour.g, colour.b, 1});
}

std::string fitted(const std::string& text, float width) { return elide(one_line(text), width); }

float share_of_row(int count) {
  const float gaps = ImGui::GetStyle().ItemSpacing.x * static_cast<float>(count - 1);
  return std::floor((ImGui::GetContentRegionAvail().x - gaps) / static_cast<float>(count));
}

void tooltip(const std::string& text) {
  if (text.empty() || !ImGui::IsItemHovered(ImGuiHoveredFlags_AllowWhenDisabled)) return;
  ImGui::BeginTooltip();
  ImGui::PushFont(ImGui::GetIO().Fonts->Fonts[0]);
  ImGui::PushTextWrapPos(em(28));
  ImGui::TextUnformatted(text.c_str());
  ImGui::PopTextWrapPos();
  ImGui::PopFont();
  ImGui::EndTooltip();
}

Widgets::Widgets(float font_pixels) {
  load_font("DejaVu Sans,sans-serif", font_pixels);
  small = load_font("DejaVu Sans,sans-serif", 0.875F * font_pixels);
  bold = load_font("DejaVu Sans,sans-serif:bold", font_pixels);
  mono = load_font("DejaVu Sans Mono,monospace", font_pixels);
  small_mono = load_font("DejaVu Sans Mono,monospace", 0.85F * font_pixels);
  set_style(font_pixels / 16);
}

void Widgets::note(std::string_view key, std::string_view text) {
  note(key, text, ImGui::GetItemRectMin(), ImGui::GetItemRectMax());
}

void Widgets::note(std::string_view key, std::string_view text, ImVec2 least, ImVec2 most) {
  if (key.empty()) return;
  transcript_ += fmt::format("{}\t{:.0f} {:.0f} {:.0f} {:.0f}\t{}\n", key, least.x, least.y, most.x - least.x,
                             most.y - least.y, one_line(text));
}

std::string Widgets::take_transcript() { return "tessera-transcript 1\n" + std::exchange(transcript_, {}); }

void Widgets::text(std::string_view key, const std::string& text, ImU32 colour, float width) {
  const std::string line = one_line(text);
  const std::string fitting = elide(line, width > 0 ? width : ImGui::GetContentRegionAvail().x);
  ImGui::PushStyleColor(ImGuiCol_Text, colour);
  ImGui::TextUnformatted(fitting.c_str());
  ImGui::PopStyleColor();
  note(key, text);
  if (fitting != line) tooltip(text);
}

void Widgets::right_aligned(std::string_view key, const std::string& text, ImU32 colour) {
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() +
                       std::max(0.0F, ImGui::GetContentRegionAvail().x - width_of(text)));
  this->text(key, text, colour);
}

void Widgets::wrapped(std::string_view key, const std::string& text, ImU32 colour) {
  ImGui::PushStyleColor(ImGuiCol_Text, colour);
  ImGui::PushTextWrapPos();
  ImGui::TextUnformatted(text.c_str());
  ImGui::PopTextWrapPos();
  ImGui::PopStyleColor();
  note(key, text);
}

void Widgets::heading(const char* title) const {
  ImGui::PushFont(bold);
  ImGui::TextUnformatted(title);
  ImGui::PopFont();
}

bool Widgets::button(std::string_view key, const char* label, const char* hint, bool on, float width) {
  ImGui::PushStyleColor(ImGuiCol_Button,
                        ImGui::GetStyleColorVec4(on ? ImGuiCol_ButtonActive : ImGuiCol_Button));
  ImGui::PushStyleColor(ImGuiCol_ButtonHovered,
                        ImGui::GetStyleColorVec4(on ? ImGuiCol_SliderGrab : ImGuiCol_ButtonHovered));
  // The label is written apart, since Dear ImGui would end a file's name at "##".
  const ImVec2 text = ImGui::CalcTextSize(label);
  const bool pressed = ImGui::Button(fmt::format("##{}", key).c_str(),
                                     {width > 0 ? width : text.x + 2 * ImGui::GetStyle().FramePadding.x, 0});
  ImGui::PopStyleColor(2);
  const ImVec2 corner = ImGui::GetItemRectMin();
  const ImVec2 size = ImGui::GetItemRectSize();
  ImGui::GetWindowDrawList()->AddText({corner.x + (size.x - text.x) / 2, corner.y + (size.y - text.y) / 2},
                                      ImGui::GetColorU32(ImGuiCol_Text), label);
  note(key, on ? "on" : "off");
  tooltip(hint);
  return pressed;
}

bool Widgets::checkbox(std::string_view key, const char* label, const char* hint, bool on) {
  const bool pressed = ImGui::Checkbox(label, &on);
  note(key, on ? "on" : "off");
  tooltip(hint);
  return pressed;
}

}  // namespace tessera::viewer
