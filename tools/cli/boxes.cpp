#include "tools/cli/boxes.hpp"

#include <algorithm>
#include <cmath>

#include <tessera/ops.hpp>

#include "tools/cli/json.hpp"

namespace tessera::cli {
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

Box make_box(float score, std::size_t label, const float* v, BoxFormat format) {
  if (format == BoxFormat::Xyxy) return {score, label, v[0], v[1], v[2], v[3]};
  if (format == BoxFormat::Yxyx) return {score, label, v[1], v[0], v[3], v[2]};
  return {score, label, v[0] - v[2] / 2, v[1] - v[3] / 2, v[0] + v[2] / 2, v[1] + v[3] / 2};
}

std::vector<Box> candidates(const Array& score_array, const Array& box_array, const BoxOptions& options) {
  const std::vector<float> scores = score_array.values<float>();
  const std::vector<float> coordinates = box_array.values<float>();
  const auto classes = static_cast<std::size_t>(score_array.shape[1]);
  std::vector<Box> boxes;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const bool is_background = options.background && classes > 1 && i % classes == 0;
    if (is_background || !std::isfinite(scores[i]) || scores[i] < options.threshold) continue;
    const Box box = make_box(scores[i], i % classes, &coordinates[i / classes * 4], options.format);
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

const Tensor& find_output(const std::vector<Value>& outputs, const std::string& name) {
  for (const Value& output : outputs) {
    if (output.name == name) return output.tensor;
  }
  fail_usage("--boxes: there is no output '{}'; the last step gives {}", name, list_names(outputs));
}

}  // namespace

std::vector<Result> detector_results(const Pipeline& steps, const Graph& graph, const BoxOptions& options) {
  const Tensor& scores = find_output(graph.outputs, options.outputs[0]);
  const Tensor& boxes = find_output(graph.outputs, options.outputs[1]);
  const std::int64_t count = boxes.shape().elements() / 4;
  const bool fits =
      boxes.rank() > 0 && boxes.shape()[-1] == 4 && scores.rank() > 0 &&
      (scores.shape().elements() == count || scores.shape().elements() == count * scores.shape()[-1]);
  if (!fits) {
    fail_usage("--boxes takes scores [N, classes] and then boxes [N, 4], but '{}' is {} and '{}' is {}",
               options.outputs[0], to_string(scores.shape()), options.outputs[1], to_string(boxes.shape()));
  }
  return {{.tensor = cast(reshape(scores, {count, count == 0 ? 1 : -1}), DType::Float32)},
          {.placement = steps.detector_placement(graph.source.shape()),
           .tensor = cast(reshape(boxes, {count, 4}), DType::Float32)}};
}

std::string boxes_line(const std::variant<std::string, std::int64_t>& subject,
                       const std::vector<Result>& results, Size image, const BoxOptions& options) {
  const auto to_pixels = [&](float x, float y) {
    const auto [row, column] = origin_of(results[1].placement, {y / static_cast<double>(options.span.height),
                                                                x / static_cast<double>(options.span.width)});
    return std::pair(std::clamp(column, 0.0, static_cast<double>(image.width)),
                     std::clamp(row, 0.0, static_cast<double>(image.height)));
  };
  Json boxes = Json::array();
  for (const Box& box :
       suppress_overlaps(candidates(results[0].values, results[1].values, options), options.iou)) {
    // A flip swaps the corners, and a box in the padding has nothing left.
    const auto [x1, y1] = to_pixels(box.left, box.top);
    const auto [x2, y2] = to_pixels(box.right, box.bottom);
    if (x1 == x2 || y1 == y2) continue;
    boxes.push_back({{"class", box.label},
                     {"score", rounded(box.score, 4)},
                     {"x1", rounded(std::min(x1, x2), 1)},
                     {"y1", rounded(std::min(y1, y2), 1)},
                     {"x2", rounded(std::max(x1, x2), 1)},
                     {"y2", rounded(std::max(y1, y2), 1)}});
  }
  Json line{{"version", 1}};
  if (const std::string* input = std::get_if<std::string>(&subject)) line["input"] = *input;
  if (const std::int64_t* frame = std::get_if<std::int64_t>(&subject)) line["frame"] = *frame;
  line["width"] = image.width;
  line["height"] = image.height;
  line["boxes"] = std::move(boxes);
  return json_text(line) + "\n";
}

}  // namespace tessera::cli
