#pragma once

// The parts of the window. Each draws into the current Dear ImGui window, and keeps only what is its own.

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tools/viewer/listing.hpp"
#include "tools/viewer/session.hpp"
#include "tools/viewer/ui/layer.hpp"
#include "tools/viewer/ui/widgets.hpp"

namespace tessera::viewer {

class PassList {
 public:
  void draw(Session& session, Widgets& ui);
  /// Selects the row above or below.
  void move_selection(Session& session, int by) const;
  void toggle_weights() { listing_.weights = !listing_.weights; }
  void focus_search() { focus_search_ = true; }

 private:
  void draw_table(Session& session, Widgets& ui);

  Listing listing_;
  bool focus_search_ = false;
  /// As they were in the last frame.
  Listing listed_;
  std::optional<std::pair<std::size_t, float>> scrolled_to_;  ///< The selection and the height.
};

/// The picture of the shown values, which takes the mouse.
class Canvas {
 public:
  void draw(Session& session, Widgets& ui);
  /// About the cursor if that is on the canvas, and else about the middle.
  void zoom(Session& session, double factor) const;
  /// What lay under the cursor in the last `draw`. Taking it clears it.
  std::string take_hover() { return std::exchange(hover_, {}); }

 private:
  void take_mouse(Camera& camera);
  /// Returns where the pinned tensor's side ends.
  float drag_split(View& view, Widgets& ui);
  void draw_hover(Session& session, Layer& layer, const Shown& shown, const Picture& picture);
  [[nodiscard]] ImVec2 to_screen(const Layer& layer, glm::dvec2 cell) const;

  // In canvas_marks.cpp: what is written on the pictures.
  void draw_numbers(Session& session, Layer& layer, const Shown& shown, const Picture& picture, Widgets& ui);
  void draw_tile_labels(const Layer& layer, const Picture& picture, const Widgets& ui) const;
  void draw_mark(const Picture& picture, const Shape& index, Widgets& ui) const;
  void draw_boxes(const Session& session, const Layer& layer, Widgets& ui) const;
  void draw_split_labels(const Session& session, float split, Widgets& ui) const;

  glm::dvec2 corner_{0};
  glm::ivec2 size_{1};
  std::optional<glm::dvec2> cursor_;
  Layer selected_;
  Layer pinned_;
  Layer backdrop_;
  std::string hover_;
};

/// The passes as boxes with edges between them, over an overview of the whole run.
class GraphPanel {
 public:
  void draw(Session& session, Widgets& ui);

 private:
  struct Geometry;

  /// Tells whether it was a click, and not a drag.
  bool take_mouse(const Geometry& geometry);
  static void draw_edges(const Session& session, const Geometry& geometry);
  /// Returns the entry under the cursor.
  static std::optional<std::size_t> draw_nodes(const Session& session, const Geometry& geometry, Widgets& ui);
  void draw_overview(Session& session, const Geometry& geometry, Widgets& ui);

  float column_ = 0;  ///< At the left edge.
  float lane_ = 0;    ///< At the top.
  float zoom_ = 1;
  bool dragged_ = false;
  /// The selection, the number of nodes and the height, when the view last followed them.
  std::optional<std::tuple<std::size_t, std::size_t, float>> followed_;
};

/// Sliders for the steps' controls, and for a detector's limits.
class ControlPanel {
 public:
  /// What all of it needs. 0 if there is nothing to control.
  [[nodiscard]] static float height(const Session& session);
  void draw(Session& session, Widgets& ui);

 private:
  void draw_control(Session& session, std::size_t step, std::size_t index, Widgets& ui);

  /// Of sliders whose uniform declares none, by step and name. They change only for a number that is typed
  /// past their ends, and so never move under the hand.
  std::map<std::pair<std::size_t, std::string>, std::pair<float, float>> ranges_;
};

/// Play and seek, along frames or steps.
class TimelineBar {
 public:
  explicit TimelineBar(Timeline timeline) : timeline_(timeline) {}
  void draw(Session& session, Widgets& ui);

 private:
  Timeline timeline_;
  std::optional<int> dragged_;
};

/// What the selected tensor is computed from, and what reads it.
void draw_links(Session& session, Widgets& ui);

/// All of them if they fit in `width`, in the present font, and otherwise in short.
std::string fitted_ops(const unstable::Record& record, float width);

/// The minimum, the maximum and the count of NaN in the next three columns of a table, noted as `prefix` +
/// "min", "max" and "nan".
void draw_extremes(Widgets& ui, const std::string& prefix, const Entry& entry);

/// The selected pass's source.
void draw_glsl(const std::string& glsl, Widgets& ui);

/// Statistics, colours and slicing.
void draw_inspector(Session& session, Widgets& ui);

}  // namespace tessera::viewer
