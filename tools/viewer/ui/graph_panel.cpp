#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/viewer/ui/panels.hpp"

namespace tessera::viewer {
namespace {

constexpr float least_graph_zoom = 0.08F;
constexpr ImU32 edge_colour = IM_COL32(104, 112, 130, 255);
constexpr ImU32 node_ground = IM_COL32(50, 55, 68, 255);
constexpr ImU32 end_ground = IM_COL32(34, 48, 72, 255);
constexpr ImU32 selected_ground = IM_COL32(44, 86, 150, 255);

std::optional<ImU32> alarm_colour(const Entry& entry) {
  const std::optional<Special> kind =
      entry.extremes ? entry.extremes->special(entry.record.float16_storage) : std::nullopt;
  if (!kind) return std::nullopt;
  return to_imgui(special_colours.at(static_cast<std::size_t>(*kind)));
}

/// That of the selected entry or, for a weight, of the first pass that reads it.
std::optional<std::size_t> selected_column(const Session& session) {
  const std::vector<std::size_t>& readers = session.run()->entries()[session.selected()].readers;
  const std::optional<std::size_t> own = session.graph().columns[session.selected()];
  return own || readers.empty() ? own : session.graph().columns[readers.front()];
}

/// The names of a model's tensors are paths, which differ at their ends.
std::string fitted_end(const std::string& name, float width) {
  if (ImGui::CalcTextSize(name.c_str()).x <= width) return fitted(name, width);
  for (std::size_t start = name.find_first_of("/."); start != std::string::npos;
       start = name.find_first_of("/.", start + 1)) {
    const std::string end = "…" + name.substr(start + 1);
    if (ImGui::CalcTextSize(end.c_str()).x <= width && name.size() - start > 4) return fitted(end, width);
  }
  return fitted(name, width);
}

/// Moves `first` only if `place` and its margins would be out of sight.
void bring_into_view(float& first, float shown, float place, float margin) {
  if (place - margin < first || place + 1 + margin > first + shown) first = place + 0.5F - shown / 2;
}

std::string describe_node(const Entry& entry) {
  const unstable::Record& record = entry.record;
  std::string text =
      fmt::format("{}\n{}\n{}", record.name, describe_ops(record), describe_shape(record.shape));
  if (const std::optional<Extremes>& extremes = entry.extremes) {
    text += fmt::format(", from {} to {}", brief_text(extremes->minimum), brief_text(extremes->maximum));
    if (extremes->nans > 0) text += fmt::format(", {} NaN", extremes->nans);
  }
  return text;
}

}  // namespace

struct GraphPanel::Geometry {
  ImVec2 least;
  ImVec2 size;
  ImVec2 pitch;  ///< Of columns and lanes.
  ImVec2 node;
  int lanes = 1;  ///< In use in the columns that are shown.
  ImVec2 origin;  ///< Where the first column and lane would start.

  [[nodiscard]] float columns_shown() const { return size.x / pitch.x; }
  [[nodiscard]] float lanes_shown() const { return size.y / pitch.y; }
  /// The middle of a node's left side.
  [[nodiscard]] ImVec2 entrance(std::size_t column, int lane) const {
    return {std::round(origin.x + static_cast<float>(column) * pitch.x + (pitch.x - node.x) / 2),
            std::round(origin.y + (static_cast<float>(lane) + 0.5F) * pitch.y)};
  }
};

bool GraphPanel::take_mouse(const Geometry& geometry) {
  const ImGuiIO& io = ImGui::GetIO();
  if (ImGui::IsItemActivated()) dragged_ = false;
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated() && ImGui::IsMouseDragging(ImGuiMouseButton_Left)) {
    dragged_ = true;
    column_ -= io.MouseDelta.x / geometry.pitch.x;
    lane_ -= io.MouseDelta.y / geometry.pitch.y;
  }
  if (ImGui::IsItemHovered()) {
    const float zoom = std::clamp(zoom_ * std::pow(1.25F, io.MouseWheel), least_graph_zoom, 2.0F);
    column_ += (io.MousePos.x - geometry.least.x) / geometry.pitch.x * (1 - zoom_ / zoom) - io.MouseWheelH;
    zoom_ = zoom;
  }
  return ImGui::IsItemDeactivated() && !dragged_;
}

void GraphPanel::draw_edges(const Session& session, const Geometry& geometry) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const std::vector<GraphLayout::Node>& nodes = session.graph().nodes;
  const float gap = geometry.pitch.x - geometry.node.x;
  const float left = geometry.least.x;
  const float right = left + geometry.size.x;
  // Those of the selected node go on top.
  for (const bool lit : {false, true}) {
    const ImU32 colour = lit ? theme::accent : edge_colour;
    const float thickness = em(lit ? 0.14F : 0.08F);
    for (std::size_t column = 0; column < nodes.size(); ++column) {
      const ImVec2 end = geometry.entrance(column, nodes[column].lane);
      for (const std::size_t source : nodes[column].sources) {
        const ImVec2 from = geometry.entrance(source, nodes[source].lane);
        const bool touches =
            nodes[column].entry == session.selected() || nodes[source].entry == session.selected();
        if (touches != lit || end.x < left || from.x > right) continue;
        // It keeps its source's lane up to the last gap.
        list.PathLineTo({std::max(from.x + geometry.node.x / 2, left - geometry.pitch.x), from.y});
        list.PathLineTo({std::min(end.x - gap, right + gap), from.y});
        if (end.x - gap < right)
          list.PathBezierCubicCurveTo({end.x - gap / 3, from.y}, {end.x - 2 * gap / 3, end.y}, end);
        list.PathStroke(colour, 0, thickness);
      }
    }
  }
}

std::optional<std::size_t> GraphPanel::draw_nodes(const Session& session, const Geometry& geometry,
                                                  Widgets& ui) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const std::vector<GraphLayout::Node>& nodes = session.graph().nodes;
  const std::vector<Entry>& entries = session.run()->entries();
  const Entry& selected = entries[session.selected()];
  const float line = ImGui::GetFontSize();
  const auto first =
      static_cast<std::size_t>(std::max((geometry.least.x - geometry.origin.x) / geometry.pitch.x, 0.0F));
  const std::size_t end =
      std::min(nodes.size(), first + 2 + static_cast<std::size_t>(geometry.columns_shown()));
  std::optional<std::size_t> hovered;
  for (std::size_t column = first; column < end; ++column) {
    const std::size_t index = nodes[column].entry;
    const Entry& entry = entries[index];
    const ImVec2 entrance = geometry.entrance(column, nodes[column].lane);
    const ImVec2 least(entrance.x, entrance.y - std::round(geometry.node.y / 2));
    const ImVec2 most(least.x + geometry.node.x, least.y + geometry.node.y);
    if (!ImGui::IsRectVisible(least, most)) continue;
    if (ImGui::IsItemHovered() && ImGui::IsMouseHoveringRect(least, most)) hovered = index;

    const bool is_selected = index == session.selected();
    const float rounding = em(0.2F);
    list.AddRectFilled(least, most,
                       is_selected                       ? selected_ground
                       : entry.record.role == Role::Pass ? node_ground
                                                         : end_ground,
                       rounding);
    if (const std::optional<ImU32> alarm = alarm_colour(entry))
      list.AddRectFilled(least, {least.x + em(0.3F), most.y}, *alarm, rounding, ImDrawFlags_RoundCornersLeft);
    const bool reads_weight =
        selected.record.role == Role::Weight && std::ranges::count(selected.readers, index) > 0;
    if (is_selected || reads_weight || hovered == index)
      list.AddRect(least, most, hovered == index ? theme::text : theme::accent, rounding);
    ui.note("node", entry.record.name, least, most);

    const float room = geometry.node.x - em(0.7F);
    if (room < em(1.8F)) continue;
    // Zoomed out, a node has room for its main op alone.
    const bool has_name = room >= em(4) || entry.record.role != Role::Pass;
    const bool has_two_lines = has_name && geometry.node.y >= 2 * line;
    const ImVec2 start(least.x + em(0.45F), std::round(entrance.y - (has_two_lines ? line : line / 2)));
    const std::string brief_ops = abbreviate_ops(entry.record);
    const std::string name =
        fitted_end(has_name ? entry.record.name : brief_ops.substr(0, brief_ops.find(" +")), room);
    list.AddText(start, theme::text, name.c_str());
    const float indent = has_two_lines ? 0 : ImGui::CalcTextSize(name.c_str()).x + em(0.4F);
    if (!has_two_lines && (!has_name || ImGui::CalcTextSize(brief_ops.c_str()).x > room - indent)) continue;
    list.AddText({start.x + indent, start.y + (has_two_lines ? line : 0)},
                 is_selected ? theme::text : theme::dim, fitted_ops(entry.record, room - indent).c_str());
  }
  return hovered;
}

void GraphPanel::draw_overview(Session& session, const Geometry& geometry, Widgets& ui) {
  const std::vector<GraphLayout::Node>& nodes = session.graph().nodes;
  const std::vector<Entry>& entries = session.run()->entries();
  const auto count = static_cast<float>(nodes.size());
  const ImVec2 least = ImGui::GetCursorScreenPos();
  const ImVec2 size(geometry.size.x, std::max(ImGui::GetContentRegionAvail().y, 1.0F));
  ImGui::InvisibleButton("overview", size);
  ui.note("overview", std::to_string(nodes.size()));
  if (ImGui::IsItemActive())
    column_ = (ImGui::GetMousePos().x - least.x) / size.x * count - geometry.columns_shown() / 2;
  if (!ImGui::IsItemActive())
    tooltip("The largest magnitude of each pass, on a log scale. Click or drag to go there.");

  // Each bar stands for the passes that share its pixels, and shows the worst of them.
  const std::size_t bars = std::min(nodes.size(), static_cast<std::size_t>(std::max(size.x / 2, 1.0F)));
  std::vector<float> levels(bars);
  std::vector<std::optional<ImU32>> alarms(bars);
  for (std::size_t column = 0; column < nodes.size(); ++column) {
    const Entry& entry = entries[nodes[column].entry];
    const std::size_t bar = column * bars / nodes.size();
    if (!alarms[bar]) alarms[bar] = alarm_colour(entry);
    if (entry.extremes && std::isfinite(entry.extremes->magnitude()))
      levels[bar] =
          std::max(levels[bar], 0.3F + std::log10(1 + std::min(entry.extremes->magnitude(), float16_limit)));
  }
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const float bottom = least.y + size.y;
  const float tallest = std::max(std::ranges::max(levels), 2.0F);
  const float width = size.x / static_cast<float>(bars);
  list.AddRectFilled(least, {least.x + size.x, bottom}, to_imgui(canvas_colour));
  for (std::size_t bar = 0; bar < bars; ++bar) {
    const float left = least.x + width * static_cast<float>(bar);
    const float height = alarms[bar] ? size.y : size.y * levels[bar] / tallest;
    // Where a fault begins stands out from what follows from it.
    const bool goes_on = bar > 0 && alarms[bar - 1];
    const ImU32 colour = !alarms[bar] ? edge_colour
                         : goes_on    ? *alarms[bar] & IM_COL32(255, 255, 255, 110)
                                      : *alarms[bar];
    list.AddRectFilled({left, bottom - height}, {left + width - (width > 4 ? 1.0F : 0.0F), bottom}, colour);
  }
  const auto x_of = [&](float column) { return least.x + size.x * std::min(column / count, 1.0F); };
  const float start = std::min(x_of(column_), least.x + size.x - em(0.3F));
  list.AddRect({start, least.y},
               {std::max(x_of(column_ + geometry.columns_shown()), start + em(0.3F)), bottom}, theme::text);
  if (const std::optional<std::size_t> column = selected_column(session)) {
    const float x = x_of(static_cast<float>(*column) + 0.5F);
    list.AddLine({x, least.y}, {x, bottom}, theme::accent, 2);
  }
}

void GraphPanel::draw(Session& session, Widgets& ui) {
  if (session.graph().nodes.empty()) return;
  ImGui::PushFont(ui.small);
  const ImVec2 room = ImGui::GetContentRegionAvail();
  Geometry geometry{ImGui::GetCursorScreenPos(),
                    {std::max(room.x, 1.0F), std::max(std::floor(room.y - em(1.5F)), 1.0F)}};
  const std::vector<GraphLayout::Node>& nodes = session.graph().nodes;
  std::size_t letters = 0;
  for (const GraphLayout::Node& node : nodes)
    letters += session.run()->entries()[node.entry].record.name.size();
  const float node_width = em(letters > 14 * nodes.size() ? 9.0F : 6.8F);
  const auto place = [&] {
    geometry.pitch.x = (node_width + em(1.5F)) * zoom_;
    geometry.node.x = std::round(node_width * zoom_);
    geometry.lanes = 1;
    const auto first = static_cast<std::size_t>(std::max(column_, 0.0F));
    const std::size_t end =
        std::min(nodes.size(), first + 2 + static_cast<std::size_t>(geometry.columns_shown()));
    for (std::size_t column = first; column < end; ++column)
      geometry.lanes = std::max(geometry.lanes, nodes[column].lanes);
    // Many lanes get one line of text each, and then scroll.
    const float line = ImGui::GetFontSize();
    geometry.pitch.y =
        std::clamp(geometry.size.y / static_cast<float>(geometry.lanes), 1.4F * line, 3.2F * line);
    geometry.node.y = std::floor(std::min(geometry.pitch.y - 0.25F * line, 2.5F * line));
    geometry.origin = {geometry.least.x - column_ * geometry.pitch.x,
                       geometry.least.y - lane_ * geometry.pitch.y};
  };

  ImGui::InvisibleButton("graph", geometry.size);
  ui.note("graph", "");
  place();
  const bool clicked = take_mouse(geometry);
  place();
  // A new selection is brought into view. The lanes depend on the columns that are shown, so they come
  // second.
  const std::tuple now(session.selected(), nodes.size(), geometry.size.y);
  const std::optional<std::size_t> wanted =
      std::exchange(followed_, now) != now ? selected_column(session) : std::nullopt;
  if (wanted) bring_into_view(column_, geometry.columns_shown(), static_cast<float>(*wanted), 0.7F);
  column_ =
      std::clamp(column_, 0.0F, std::max(static_cast<float>(nodes.size()) - geometry.columns_shown(), 0.0F));
  place();
  if (wanted) bring_into_view(lane_, geometry.lanes_shown(), static_cast<float>(nodes[*wanted].lane), 0);
  const float hidden_lanes = static_cast<float>(geometry.lanes) - geometry.lanes_shown();
  lane_ = hidden_lanes > 0 ? std::clamp(lane_, 0.0F, hidden_lanes) : hidden_lanes / 2;
  place();

  const ImVec2 most = ImGui::GetItemRectMax();
  ImGui::GetWindowDrawList()->AddRectFilled(geometry.least, most, to_imgui(canvas_colour));
  ImGui::PushClipRect(geometry.least, most, true);
  draw_edges(session, geometry);
  const std::optional<std::size_t> hovered = draw_nodes(session, geometry, ui);
  ImGui::PopClipRect();
  if (hovered && !ImGui::IsItemActive()) tooltip(describe_node(session.run()->entries()[*hovered]));
  if (hovered && clicked) session.select(*hovered);
  draw_overview(session, geometry, ui);
  ImGui::PopFont();
}

}  // namespace tessera::viewer
