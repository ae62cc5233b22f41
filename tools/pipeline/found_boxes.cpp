#include "tools/pipeline/found_boxes.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::pipeline {
namespace {

struct Box {
  float score;
  std::size_t label;
  float left;
  float top;
  float right;
  float bottom;

  /// By score first.
  auto operator<=>(const Box&) const = default;
  [[nodiscard]] float area() const { return std::max(right - left, 0.0F) * std::max(bottom - top, 0.0F); }
};

float intersection_over_union(const Box& a, const Box& b) {
  const float shared = Box{.left = std::max(a.left, b.left),
                           .top = std::max(a.top, b.top),
                           .right = std::min(a.right, b.right),
                           .bottom = std::min(a.bottom, b.bottom)}
                           .area();
  return shared / (a.area() + b.area() - shared);
}

std::vector<Box> candidates(const Array& score_array, const Array& box_array, const BoxOptions& options) {
  const std::vector<float> scores = score_array.values<float>();
  const std::vector<float> coordinates = box_array.values<float>();
  const auto classes = static_cast<std::size_t>(score_array.shape[1]);
  std::vector<Box> boxes;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (!std::isfinite(scores[i]) || scores[i] < options.threshold) continue;
    const float* corners = &coordinates[i / classes * 4];
    const Box box{scores[i], i % classes, corners[0], corners[1], corners[2], corners[3]};
    if (std::isfinite(box.area()) && box.area() > 0) boxes.push_back(box);
  }
  return boxes;
}

/// Classes do not suppress one another.
std::vector<Box> suppress_overlaps(std::vector<Box> boxes, float most_overlap) {
  std::sort(boxes.begin(), boxes.end(), std::greater());
  std::vector<Box> kept;
  for (const Box& box : boxes) {
    const auto covers = [&](const Box& better) {
      return better.label == box.label && intersection_over_union(better, box) > most_overlap;
    };
    if (std::ranges::none_of(kept, covers)) kept.push_back(box);
  }
  return kept;
}

}  // namespace

std::vector<FoundBox> find_boxes(const Array& scores, const Array& corners, const Placement& placement,
                                 Size image, const BoxOptions& options) {
  const auto to_pixels = [&](float x, float y) {
    const auto [row, column] = origin_of(placement, {y, x});
    return std::pair(std::clamp(column, 0.0, static_cast<double>(image.width)),
                     std::clamp(row, 0.0, static_cast<double>(image.height)));
  };
  // The labels may leave out the background.
  const std::size_t unnamed = scores.shape[1] - options.labels.size();
  std::vector<FoundBox> found;
  for (const Box& box : suppress_overlaps(candidates(scores, corners, options), options.iou)) {
    // A flip swaps the corners, and a box in the padding has nothing left.
    const auto [x1, y1] = to_pixels(box.left, box.top);
    const auto [x2, y2] = to_pixels(box.right, box.bottom);
    if (x1 == x2 || y1 == y2) continue;
    found.push_back({box.label, options.labels.empty() ? "" : options.labels.at(box.label - unnamed),
                     box.score, std::min(x1, x2), std::min(y1, y2), std::max(x1, x2), std::max(y1, y2)});
  }
  return found;
}

}  // namespace tessera::pipeline
