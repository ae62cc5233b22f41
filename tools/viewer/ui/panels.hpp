#pragma once

// The parts of the window. Each draws into the current Dear ImGui window, and keeps only what is its own.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/viewer/listing.hpp"
#include "tools/viewer/session.hpp"
#include "tools/viewer/ui/widgets.hpp"

namespace tessera::viewer {

class PassList {
 public:
  void draw(Session& session, Widgets& ui);
  /// Selects the row above or below.
  void move_selection(Session& session, int by) const;
  void focus_search() { focus_search_ = true; }

 private:
  void draw_table(Session& session, Widgets& ui);

  Listing listing_;
  bool focus_search_ = false;
  /// As they were in the last frame.
  Listing listed_;
  std::optional<std::size_t> scrolled_to_;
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
  /// Everything that decides the pixels.
  struct Look {
    std::int64_t serial = 0;
    std::optional<Slicing> slicing;
    Projection projection;
    Palette palette;
    bool operator==(const Look&) const = default;
  };
  /// The last values that were read back, so that a frame in which nothing moved reads none.
  struct Probe {
    const std::vector<double>& read(Session& session, const std::vector<Sample>& samples);

    std::int64_t serial = 0;
    std::vector<Address> addresses;
    std::vector<double> values;
  };

  void take_mouse(Camera& camera);
  void draw_numbers(Session& session, const Picture& picture, Widgets& ui);
  void draw_tile_labels(const Picture& picture, const Widgets& ui) const;
  void draw_mark(const Picture& picture, const Shape& index, Widgets& ui) const;
  void draw_hover(Session& session, const Picture& picture);
  [[nodiscard]] ImVec2 to_screen(glm::dvec2 cell) const;

  glm::dvec2 corner_{0};
  glm::ivec2 size_{1};
  std::optional<glm::dvec2> cursor_;
  std::optional<Texture> pixels_;
  Look look_;
  Probe numbers_;
  Probe hovered_;
  std::string hover_;
};

/// The selected pass's source.
void draw_glsl(const std::string& glsl, Widgets& ui);

/// Statistics, colours and slicing.
void draw_inspector(Session& session, Widgets& ui);

}  // namespace tessera::viewer
