#include "tools/viewer/camera.hpp"

#include <algorithm>
#include <glm/common.hpp>

namespace tessera::viewer {
namespace {

constexpr double largest_cell_pixels = 160;
/// A picture of a few long rows or columns is stretched to this, as it would otherwise vanish.
constexpr double thinnest_picture_pixels = 32;
constexpr double filled_share = 0.96;

}  // namespace

void Camera::frame(glm::dvec2 picture_cells, glm::dvec2 canvas_pixels) {
  if (picture_cells != picture_cells_) fitted_ = true;
  picture_cells_ = picture_cells;
  canvas_pixels_ = canvas_pixels;
  if (fitted_) {
    centre_ = picture_cells / 2.0;
    scale_ = fitting_scale();
  }
}

double Camera::fitting_scale() const {
  const glm::dvec2 scales = filled_share * canvas_pixels_ / picture_cells_;
  return std::min({scales.x, scales.y, largest_cell_pixels});
}

void Camera::zoom(double factor, glm::dvec2 pixel) {
  // Beside the picture, its nearest point stands in, or the zoom would push it off the canvas.
  const glm::dvec2 anchor = glm::clamp(projection().to_cell(pixel), glm::dvec2(0), picture_cells_);
  pixel = projection().to_pixel(anchor);
  scale_ = std::clamp(scale_ * factor, fitting_scale() / 4, largest_cell_pixels);
  pan(pixel - projection().to_pixel(anchor));
}

void Camera::pan(glm::dvec2 pixels) {
  fitted_ = false;
  const glm::dvec2 cell_pixels = projection().cell_pixels;
  // Some of the picture always stays on the canvas.
  const glm::dvec2 reach = 0.49 * canvas_pixels_ / cell_pixels;
  centre_ = glm::clamp(centre_ - pixels / cell_pixels, -reach, picture_cells_ + reach);
}

Projection Camera::projection() const {
  const glm::dvec2 cell_pixels = glm::max(glm::dvec2(scale_), thinnest_picture_pixels / picture_cells_);
  return {.corner = centre_ - canvas_pixels_ / 2.0 / cell_pixels, .cell_pixels = cell_pixels};
}

}  // namespace tessera::viewer
