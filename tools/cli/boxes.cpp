#include "tools/cli/boxes.hpp"

#include "tools/cli/json.hpp"
#include "tools/pipeline/detector.hpp"
#include "tools/pipeline/found_boxes.hpp"

namespace tessera::cli {

std::vector<Value> outputs_to_write(const Pipeline& steps, const Graph& graph, const RunOptions& options) {
  if (!options.draws_boxes()) return graph.outputs;
  Value picture = graph.source;
  picture.tensor =
      with_boxes_drawn(picture.tensor, candidates_of(steps, graph, options.boxes), options.boxes);
  return {picture};
}

std::vector<Result> detector_results(const Pipeline& steps, const Graph& graph, const BoxOptions& options) {
  const auto [scores, corners, placement] = candidates_of(steps, graph, options);
  return {{.tensor = scores}, {.placement = placement, .tensor = corners}};
}

std::string boxes_line(const std::variant<std::string, std::int64_t>& subject,
                       const std::vector<Result>& results, Size image, const BoxOptions& options) {
  Json boxes = Json::array();
  for (const FoundBox& box :
       find_boxes(results[0].values, results[1].values, results[1].placement, image, options)) {
    boxes.push_back({{"class", box.class_index},
                     {"score", rounded(box.score, 4)},
                     {"x1", rounded(box.left, 1)},
                     {"y1", rounded(box.top, 1)},
                     {"x2", rounded(box.right, 1)},
                     {"y2", rounded(box.bottom, 1)}});
    if (!options.labels.empty()) boxes.back()["label"] = box.label;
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
