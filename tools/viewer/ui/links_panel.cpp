#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {
namespace {

using Source = unstable::Record::Source;

/// Each once: first what was computed, then the weights, and then constants without a name.
std::vector<const Source*> in_order_of_interest(const std::vector<Source>& sources,
                                                const std::vector<Entry>& entries) {
  std::vector<const Source*> ordered;
  for (const Source& source : sources) {
    if (!source.entry || std::ranges::count(ordered, source.entry, &Source::entry) == 0)
      ordered.push_back(&source);
  }
  std::ranges::sort(ordered, {}, [&](const Source* source) {
    const unstable::Record* record = source->entry ? &entries[*source->entry].record : nullptr;
    return std::tuple(record == nullptr || record->role == Role::Weight,
                      record == nullptr || describe_ops(*record) == "constant", source);
  });
  return ordered;
}

/// `key` is "reads" or "reader". Returns whether it was clicked.
bool draw_link(Widgets& ui, const std::string& key, const std::string& name, const Entry* entry) {
  ImGui::TableNextRow();
  ImGui::TableNextColumn();
  const ImVec2 start = ImGui::GetCursorPos();
  const bool clicked = ImGui::Selectable(
      "##link", false,
      ImGuiSelectableFlags_SpanAllColumns | (entry != nullptr ? 0 : ImGuiSelectableFlags_Disabled));
  ui.note(key, name);
  tooltip(entry != nullptr ? fmt::format("{}\n{}, {}", name, describe_ops(entry->record),
                                         describe_shape(entry->record.shape))
                           : "Its values were not recorded.");
  ImGui::SetCursorPos(start);
  const bool is_weight = entry != nullptr && entry->record.role == Role::Weight;
  const std::string shown = name.empty() ? "constant" : name;
  ImGui::TextColored(ImGui::ColorConvertU32ToFloat4(entry == nullptr ? theme::dim
                                                    : is_weight      ? theme::weight
                                                                     : theme::text),
                     "%s", fitted(shown, ImGui::GetContentRegionAvail().x).c_str());
  if (entry == nullptr) return clicked;
  ImGui::SameLine();
  const std::string shape = describe_shape(entry->record.shape);
  if (ImGui::CalcTextSize(shape.c_str()).x <= ImGui::GetContentRegionAvail().x)
    ui.text("", shape, theme::dim);
  draw_extremes(ui, key + ".", *entry);
  return clicked;
}

void draw_link_heading(Widgets& ui, const char* title, bool names_columns) {
  ImGui::TableNextRow(ImGuiTableRowFlags_Headers);
  ImGui::TableNextColumn();
  ui.text("", title);
  for (const char* column : {"Min", "Max", "NaN"}) {
    ImGui::TableNextColumn();
    if (names_columns) ui.right_aligned("", column, theme::dim);
  }
}

}  // namespace

void draw_extremes(Widgets& ui, const std::string& prefix, const Entry& entry) {
  const std::optional<Extremes>& extremes = entry.extremes;
  const auto cell = [&](const char* key, const std::string& text, bool is_alarming) {
    ImGui::TableNextColumn();
    ui.right_aligned(prefix + key, text,
                     !entry.is_measured ? theme::faint
                     : is_alarming      ? theme::warning
                                        : theme::text);
  };
  // What float16 cannot hold is worth a look at any precision.
  const auto end = [&](const char* key, float value) {
    cell(key, extremes ? brief_text(value) : "", !(std::abs(value) < float16_limit));
  };
  end("min", extremes ? extremes->minimum : 0);
  end("max", extremes ? extremes->maximum : 0);
  cell("nan", extremes && extremes->nans > 0 ? brief_text(static_cast<double>(extremes->nans)) : "", true);
}

void draw_links(Session& session, Widgets& ui) {
  const std::vector<Entry>& entries = session.run()->entries();
  if (entries.empty()) return;
  const Entry& selected = entries[session.selected()];
  if (session.live() == nullptr && selected.record.sources.empty() && selected.readers.empty())
    return ui.wrapped("", "The dump does not say what this tensor is linked to.", theme::dim);
  ImGui::PushFont(ui.small);
  ImGui::PushStyleVar(ImGuiStyleVar_CellPadding, {em(0.25F), em(0.15F)});
  if (ImGui::BeginTable("links", 4, ImGuiTableFlags_ScrollY | ImGuiTableFlags_PadOuterX)) {
    ImGui::TableSetupColumn("", ImGuiTableColumnFlags_WidthStretch);
    for (const float width : {3.4F, 3.4F, 2.6F})
      ImGui::TableSetupColumn("", ImGuiTableColumnFlags_WidthFixed, em(width));
    const auto link = [&](const char* key, const void* id, const std::string& name,
                          std::optional<std::size_t> index) {
      ImGui::PushID(id);
      if (draw_link(ui, key, name, index ? &entries[*index] : nullptr) && index) session.select(*index);
      ImGui::PopID();
    };
    const std::vector<Source>& sources = selected.record.sources;
    if (!sources.empty() || selected.readers.empty()) draw_link_heading(ui, "Reads", true);
    for (const Source* source : in_order_of_interest(sources, entries))
      link("reads", source, source->entry ? entries[*source->entry].record.name : source->name,
           source->entry);
    if (!selected.readers.empty()) draw_link_heading(ui, "Read by", sources.empty());
    // A constant can have thousands.
    ImGuiListClipper clipper;
    clipper.Begin(static_cast<int>(selected.readers.size()));
    while (clipper.Step()) {
      for (int row = clipper.DisplayStart; row < clipper.DisplayEnd; ++row) {
        const std::size_t& reader = selected.readers[row];
        link("reader", &reader, entries[reader].record.name, reader);
      }
    }
    ImGui::EndTable();
  }
  ImGui::PopStyleVar();
  ImGui::PopFont();
}

}  // namespace tessera::viewer
