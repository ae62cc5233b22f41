#include <fmt/core.h>
#include <imgui.h>
#include <imgui_stdlib.h>

#include <algorithm>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {
namespace {

enum Column : int { Number, Name, Storage, Cost };

/// Returns whether the row was clicked.
bool draw_row(Widgets& ui, const unstable::Record& record, std::size_t index, bool selected, double slowest,
              float height) {
  ImGui::PushID(static_cast<int>(index));
  ImGui::TableNextRow();
  ImGui::TableSetColumnIndex(Number);
  const ImVec2 start = ImGui::GetCursorPos();
  const bool clicked = ImGui::Selectable("##row", selected, ImGuiSelectableFlags_SpanAllColumns, {0, height});
  ui.note("row", record.name);
  ImGui::SetCursorPos(start);
  const ImU32 dim = selected ? theme::text : theme::dim;
  ui.right_aligned("", std::to_string(index), dim);

  ImGui::TableSetColumnIndex(Name);
  ui.text("", record.name, record.role == Role::Pass || selected ? theme::text : theme::accent);
  ui.text("row.ops", describe_ops(record), dim);

  ImGui::TableSetColumnIndex(Storage);
  ui.text("row.shape", describe_shape(record.shape));
  ui.text("row.layout", abbreviate_layout(record.layout), dim);
  tooltip(record.layout);

  ImGui::TableSetColumnIndex(Cost);
  if (record.milliseconds && slowest > 0) {
    const ImVec2 corner = ImGui::GetCursorScreenPos();
    const float right = corner.x + ImGui::GetContentRegionAvail().x;
    const auto length = static_cast<float>(*record.milliseconds / slowest) * (right - corner.x);
    ImGui::GetWindowDrawList()->AddRectFilled({right - length, corner.y + em(1.05F)},
                                              {right, corner.y + em(1.2F)}, theme::warning);
  }
  ui.right_aligned("row.time", record.milliseconds ? describe_time(*record.milliseconds) : "");
  ui.right_aligned("row.memory", record.texture_bytes > 0 ? describe_bytes(record.texture_bytes) : "", dim);
  ImGui::PopID();
  return clicked;
}

std::string describe_totals(const std::vector<Entry>& entries) {
  int passes = 0;
  double milliseconds = 0;
  for (const Entry& entry : entries) {
    passes += entry.record.milliseconds ? 1 : 0;
    milliseconds += entry.record.milliseconds.value_or(0);
  }
  return fmt::format("{} {}, {}", passes, passes == 1 ? "pass" : "passes", describe_time(milliseconds));
}

}  // namespace

void PassList::draw(Session& session, Widgets& ui) {
  const bool live = session.run() && session.run()->live();
  if (std::exchange(focus_search_, false)) ImGui::SetKeyboardFocusHere();
  ImGui::SetNextItemWidth(-em(7));
  ImGui::InputTextWithHint("##search", "Search names and ops  ( / )", &listing_.search);
  ui.note("search", listing_.search);
  ImGui::SameLine();
  ImGui::BeginDisabled(!live);
  const bool fuse = session.request().fuse;
  if (ui.checkbox("fusion", "Fuse ops", "Without fusion, every op is a pass of its own. (U)", fuse)) {
    session.set_fusion(!fuse);
  }
  ImGui::EndDisabled();
  if (!session.run()) return;
  draw_table(session, ui);
  ui.text("totals", describe_totals(session.run()->entries()), theme::dim);
}

void PassList::draw_table(Session& session, Widgets& ui) {
  constexpr ImGuiTableFlags flags =
      ImGuiTableFlags_Sortable | ImGuiTableFlags_ScrollY | ImGuiTableFlags_RowBg | ImGuiTableFlags_PadOuterX;
  if (!ImGui::BeginTable("passes", 4, flags, {0, -ImGui::GetTextLineHeightWithSpacing()})) return;
  constexpr ImGuiTableColumnFlags fixed = ImGuiTableColumnFlags_WidthFixed;
  constexpr ImGuiTableColumnFlags unsorted = ImGuiTableColumnFlags_NoSort;
  ImGui::TableSetupColumn("#", fixed | ImGuiTableColumnFlags_DefaultSort, em(1.75F));
  ImGui::TableSetupColumn("Pass", ImGuiTableColumnFlags_WidthStretch | unsorted);
  ImGui::TableSetupColumn("Tensor", fixed | unsorted, em(7.2F));
  ImGui::TableSetupColumn("Time", fixed | ImGuiTableColumnFlags_PreferSortDescending, em(4.2F));
  ImGui::TableSetupScrollFreeze(0, 1);
  ImGui::TableNextRow(ImGuiTableRowFlags_Headers);
  for (const Column column : {Number, Name, Storage, Cost}) {
    ImGui::TableSetColumnIndex(column);
    ImGui::TableHeader(ImGui::TableGetColumnName(column));
    ui.note("column", ImGui::TableGetColumnName(column));
  }
  if (const ImGuiTableSortSpecs* order = ImGui::TableGetSortSpecs();
      order != nullptr && order->SpecsCount > 0) {
    listing_.by_time = order->Specs->ColumnIndex == Cost;
    listing_.descending = order->Specs->SortDirection == ImGuiSortDirection_Descending;
  }

  const std::vector<Entry>& entries = session.run()->entries();
  const std::vector<std::size_t> rows = listing_.rows(entries);
  double slowest = 0;
  for (const Entry& entry : entries) slowest = std::max(slowest, entry.record.milliseconds.value_or(0));

  const float padding = 2 * ImGui::GetStyle().CellPadding.y;
  const float height = em(2) + ImGui::GetStyle().ItemSpacing.y;
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(rows.size()), height + padding);
  while (clipper.Step()) {
    for (int row = clipper.DisplayStart; row < clipper.DisplayEnd; ++row) {
      const std::size_t index = rows[row];
      if (draw_row(ui, entries[index].record, index, index == session.selected(), slowest, height)) {
        session.select(index);
      }
    }
  }

  // A new selection is scrolled into view. A new order or search starts at the top.
  const std::ptrdiff_t row = std::ranges::find(rows, session.selected()) - rows.begin();
  if (std::exchange(scrolled_to_, session.selected()) != session.selected() && row < std::ssize(rows)) {
    const float top = static_cast<float>(row) * (height + padding);
    const float room = ImGui::GetWindowHeight() - (em(1) + padding) - (height + padding);
    ImGui::SetScrollY(std::min(top, std::max(ImGui::GetScrollY(), top - room)));
  }
  if (std::exchange(listed_, listing_) != listing_) ImGui::SetScrollY(0);
  ImGui::EndTable();
}

void PassList::move_selection(Session& session, int by) const {
  if (!session.run()) return;
  const std::vector<std::size_t> rows = listing_.rows(session.run()->entries());
  if (rows.empty()) return;
  const auto found = std::ranges::find(rows, session.selected());
  const std::ptrdiff_t row = found == rows.end() ? 0 : found - rows.begin() + by;
  if (row >= 0 && row < std::ssize(rows)) session.select(rows[row]);
}

}  // namespace tessera::viewer
