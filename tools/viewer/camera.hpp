#pragma once

#include <glm/ext/vector_double2.hpp>

namespace tessera::viewer {

/// Where a picture's cells fall on the canvas. Pixels count from the canvas's top left.
struct Projection {
  glm::dvec2 corner{0};  ///< The place in the picture that lies at pixel (0, 0).
  glm::dvec2 cell_pixels{1};

  [[nodiscard]] glm::dvec2 to_cell(glm::dvec2 pixel) const { return corner + pixel / cell_pixels; }
  [[nodiscard]] glm::dvec2 to_pixel(glm::dvec2 cell) const { return (cell - corner) * cell_pixels; }
  bool operator==(const Projection&) const = default;
};

/// Zoom and pan. It keeps the whole picture in view until the user moves it.
class Camera {
 public:
  /// Called before the others, and whenever either size may have changed.
  void frame(glm::dvec2 picture_cells, glm::dvec2 canvas_pixels);

  void fit() { fitted_ = true; }
  /// What lies under `pixel` stays there.
  void zoom(double factor, glm::dvec2 pixel);
  void pan(glm::dvec2 pixels);

  [[nodiscard]] Projection projection() const;

 private:
  [[nodiscard]] double fitting_scale() const;

  glm::dvec2 picture_cells_{1};
  glm::dvec2 canvas_pixels_{1};
  glm::dvec2 centre_{0};
  double scale_ = 1;
  bool fitted_ = true;
};

}  // namespace tessera::viewer
