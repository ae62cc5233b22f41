#include "tools/pipeline/box_options.hpp"

namespace tessera::pipeline {
namespace {

constexpr const char* box_orders = "xyxy|yxyx|cxcywh";

Flag fraction_flag(std::string names, std::string help, float& target) {
  return {std::move(names), "X", std::move(help), [&target](const std::string& text) {
            target = static_cast<float>(parse_number(text));
            if (!(target >= 0 && target <= 1)) fail_usage("{} is not between 0 and 1", text);
          }};
}

}  // namespace

FlagGroup box_flags(BoxOptions& boxes) {
  return {"Detectors",
          {{"--boxes", "SCORES,BOXES", "List or draw what these two outputs, or YOLO's one, found",
            [&boxes](const std::string& text) {
              boxes.outputs = split(text, ',');
              if (boxes.outputs.empty() || boxes.outputs.size() > 2)
                fail_usage("'{}' is not the names of two outputs, or of one", text);
            }},
           text_flag("--labels", "FILE", "The names of the classes, one on each line", boxes.labels_file),
           fraction_flag("--threshold", "The least score of a box (0.5)", boxes.threshold),
           fraction_flag("--iou", "Drop a box that overlaps a better one by more (0.5)", boxes.iou),
           {"--box-format", box_orders, "The order of the model's coordinates (xyxy; YOLO: cxcywh)",
            [&boxes](const std::string& text) {
              boxes.format = static_cast<BoxOrder>(parse_choice(text, box_orders));
            }},
           {"--box-size", "WxH", "What those coordinates call the whole image (1x1; YOLO: its pixels)",
            [&boxes](const std::string& text) { boxes.span = parse_size(text); }},
           {"--no-background", "", "Class 0 of several is an object, and not the background",
            [&boxes](const std::string&) { boxes.background = false; }}}};
}

std::vector<FlagUse> uses_for(const BoxOptions& boxes) {
  if (boxes.outputs.empty()) return {};
  std::vector<FlagUse> uses{{"--boxes", join(boxes.outputs, ",")}};
  if (!boxes.labels_file.empty()) uses.push_back({"--labels", boxes.labels_file});
  if (boxes.threshold != BoxOptions().threshold)
    uses.push_back({"--threshold", number_text(boxes.threshold)});
  if (boxes.iou != BoxOptions().iou) uses.push_back({"--iou", number_text(boxes.iou)});
  if (boxes.format)
    uses.push_back({"--box-format", split(box_orders, '|').at(static_cast<std::size_t>(*boxes.format))});
  if (boxes.span) uses.push_back({"--box-size", fmt::format("{}x{}", boxes.span->width, boxes.span->height)});
  if (!boxes.background) uses.push_back({"--no-background"});
  return uses;
}

}  // namespace tessera::pipeline
