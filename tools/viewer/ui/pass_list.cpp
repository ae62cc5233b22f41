#include <fmt/core.h>
#include <imgui.h>
#include <imgui_stdlib.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {
namespace {

enum Column : int { Number, Name, Minimum, Maximum, Nans, Cost, Columns };
constexpr std::array<Order, Columns> column_orders = {Order::Run,     Order::Run,  Order::Minimum,
                                                      Order::Maximum, Order::Nans, Order::Time};

/// Returns whether the row was clicked. `number` is its place among the passes, which a weight lacks.
bool draw_row(Widgets& ui, const Entry& entry, std::optional<std::size_t> number, bool selected,
              double slowest, float height) {
  const unstable::Record& record = entry.record;
  ImGui::PushID(&entry);
  ImGui::TableNextRow();
  ImGui::TableSetColumnIndex(Number);
  const ImVec2 start = ImGui::GetCursorPos();
  const bool clicked = ImGui::Selectable("##row", selected, ImGuiSelectableFlags_SpanAllColumns, {0, height});
  ui.note("row", record.name);
  ImGui::SetCursorPos(start);
  const ImU32 dim = selected ? theme::text : theme::dim;
  ui.right_aligned("", number ? std::to_string(*number) : "", dim);

  ImGui::TableSetColumnIndex(Name);
  ui.text("", record.name,
          record.role == Role::Pass || selected ? theme::text
          : record.role == Role::Weight         ? theme::weight
                                                : theme::accent);
  const std::string ops = fitted_ops(record, ImGui::GetContentRegionAvail().x);
  ui.text("", ops, dim);
  ui.note("row.ops", describe_ops(record));
  if (ops != describe_ops(record)) tooltip(describe_ops(record));
  const float left = ImGui::GetCursorScreenPos().x + ImGui::GetContentRegionAvail().x + em(0.4F);
  const float second_line = ImGui::GetItemRectMin().y;

  draw_extremes(ui, "row.", entry);
  // The second line runs under all three of those columns.
  const float right = ImGui::GetCursorScreenPos().x + ImGui::GetContentRegionAvail().x;
  const std::string layout = abbreviate_layout(record.layout);
  const float layout_width = ImGui::CalcTextSize(layout.c_str()).x;
  const ImDrawList& list = *ImGui::GetWindowDrawList();
  ImGui::PushClipRect({left, list.GetClipRectMin().y}, list.GetClipRectMax(), false);
  ImGui::SetCursorScreenPos({left, second_line});
  ui.text("row.shape", describe_shape(record.shape), dim, right - left - layout_width - em(0.2F));
  ImGui::SetCursorScreenPos({right - layout_width, second_line});
  ui.text("row.layout", layout, dim, layout_width + 1);
  tooltip(record.layout);
  ImGui::PopClipRect();

  ImGui::TableSetColumnIndex(Cost);
  if (record.milliseconds && slowest > 0) {
    const ImVec2 corner = ImGui::GetCursorScreenPos();
    const float end = corner.x + ImGui::GetContentRegionAvail().x;
    const auto length = static_cast<float>(*record.milliseconds / slowest) * (end - corner.x);
    ImGui::GetWindowDrawList()->AddRectFilled({end - length, second_line - em(0.14F)}, {end, second_line},
                                              theme::warning);
  }
  ui.right_aligned("row.time", record.milliseconds ? describe_time(*record.milliseconds) : "");
  ui.right_aligned("row.memory", record.texture_bytes > 0 ? describe_bytes(record.texture_bytes) : "", dim);
  ImGui::PopID();
  return clicked;
}

}  // namespace

std::string fitted_ops(const unstable::Record& record, float width) {
  const std::string all = describe_ops(record);
  return fitted(ImGui::CalcTextSize(all.c_str()).x <= width ? all : abbreviate_ops(record), width);
}

void PassList::draw(Session& session, Widgets& ui) {
  const bool live = session.live() != nullptr;
  if (std::exchange(focus_search_, false)) ImGui::SetKeyboardFocusHere();
  ImGui::SetNextItemWidth(-em(12.6F));
  ImGui::InputTextWithHint("##search", "Search  ( / )", &listing_.search);
  ui.note("search", listing_.search);
  ImGui::SameLine();
  ImGui::BeginDisabled(!live);
  const bool fuse = session.request().fuse;
  if (ui.checkbox("fusion", "Fuse ops", "Without fusion, every op is a pass of its own. (U)", fuse)) {
    session.set_fusion(!fuse);
  }
  ImGui::SameLine();
  if (ui.checkbox("weights", "Weights", "List the weights too, each before the first pass that reads it. (W)",
                  listing_.weights))
    toggle_weights();
  ImGui::EndDisabled();
  if (!session.run()) return;
  ImGui::PushFont(ui.small);
  ImGui::PushStyleVar(ImGuiStyleVar_CellPadding, {em(0.25F), em(0.18F)});
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {em(0.3F), std::round(em(0.18F))});
  draw_table(session, ui);
  ImGui::PopStyleVar(2);
  ImGui::PopFont();
}

void PassList::draw_table(Session& session, Widgets& ui) {
  constexpr ImGuiTableFlags flags =
      ImGuiTableFlags_Sortable | ImGuiTableFlags_ScrollY | ImGuiTableFlags_RowBg | ImGuiTableFlags_PadOuterX;
  if (!ImGui::BeginTable("passes", Columns, flags)) return;
  constexpr ImGuiTableColumnFlags fixed = ImGuiTableColumnFlags_WidthFixed;
  constexpr ImGuiTableColumnFlags largest_first = fixed | ImGuiTableColumnFlags_PreferSortDescending;
  ImGui::TableSetupColumn("#", fixed | ImGuiTableColumnFlags_DefaultSort, em(2));
  ImGui::TableSetupColumn("Pass", ImGuiTableColumnFlags_WidthStretch | ImGuiTableColumnFlags_NoSort);
  ImGui::TableSetupColumn("Min", fixed, em(3.4F));
  ImGui::TableSetupColumn("Max", largest_first, em(3.4F));
  ImGui::TableSetupColumn("NaN", largest_first, em(2.9F));
  ImGui::TableSetupColumn("Time", largest_first, em(3.7F));
  ImGui::TableSetupScrollFreeze(0, 1);
  ImGui::TableNextRow(ImGuiTableRowFlags_Headers);
  for (int column = 0; column < Columns; ++column) {
    ImGui::TableSetColumnIndex(column);
    // Over numbers, up to the room for the sorting arrow.
    const char* name = ImGui::TableGetColumnName(column);
    const float spare = ImGui::GetContentRegionAvail().x - ImGui::CalcTextSize(name).x - em(1.15F);
    if (column > Name) ImGui::SetCursorPosX(ImGui::GetCursorPosX() + std::max(spare, 0.0F));
    ImGui::TableHeader(name);
    ui.note("column", name);
  }
  if (const ImGuiTableSortSpecs* order = ImGui::TableGetSortSpecs();
      order != nullptr && order->SpecsCount > 0) {
    listing_.order = column_orders.at(order->Specs->ColumnIndex);
    listing_.descending = order->Specs->SortDirection == ImGuiSortDirection_Descending;
  }

  const std::vector<Entry>& entries = session.run()->entries();
  const std::vector<std::size_t> rows = listing_.rows(entries);
  double slowest = 0;
  for (const Entry& entry : entries) slowest = std::max(slowest, entry.record.milliseconds.value_or(0));

  const float padding = 2 * ImGui::GetStyle().CellPadding.y;
  const float height = 2 * ImGui::GetFontSize() + ImGui::GetStyle().ItemSpacing.y;
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(rows.size()), height + padding);
  while (clipper.Step()) {
    for (int row = clipper.DisplayStart; row < clipper.DisplayEnd; ++row) {
      const std::size_t index = rows[row];
      if (draw_row(ui, entries[index], session.graph().columns[index], index == session.selected(), slowest,
                   height)) {
        session.select(index);
      }
    }
  }

  // The selection is scrolled into view when it or the height changes. A new order or search starts at the
  // top.
  const std::ptrdiff_t row = std::ranges::find(rows, session.selected()) - rows.begin();
  const std::pair now(session.selected(), ImGui::GetWindowHeight());
  if (std::exchange(scrolled_to_, now) != now && row < std::ssize(rows)) {
    const float top = static_cast<float>(row) * (height + padding);
    const float room = ImGui::GetWindowHeight() - (ImGui::GetFontSize() + padding) - (height + padding);
    const float nearest = std::min(top, std::max(ImGui::GetScrollY(), top - room));
    // After a jump, the passes on both sides matter.
    ImGui::SetScrollY(std::abs(nearest - ImGui::GetScrollY()) > 2 * height ? std::max(top - room / 2, 0.0F)
                                                                           : nearest);
  }
  if (std::exchange(listed_, listing_) != listing_) ImGui::SetScrollY(0);
  ImGui::EndTable();
}

void PassList::move_selection(Session& session, int by) const {
  if (!session.run()) return;
  const std::vector<std::size_t> rows = listing_.rows(session.run()->entries());
  if (rows.empty()) return;
  // From a weight that is not listed, it goes on as from the pass that reads it.
  const std::vector<std::size_t>& readers = session.run()->entries()[session.selected()].readers;
  auto found = std::ranges::find(rows, session.selected());
  if (found == rows.end() && listing_.search.empty() && !readers.empty())
    found = std::ranges::find(rows, readers.front());
  const std::ptrdiff_t row = found == rows.end() ? 0 : found - rows.begin() + by;
  if (row >= 0 && row < std::ssize(rows)) session.select(rows[row]);
}

}  // namespace tessera::viewer
