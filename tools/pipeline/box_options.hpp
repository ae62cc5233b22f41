#pragma once

// The flags that say how to read a detector's outputs.

#include <optional>
#include <string>
#include <vector>

#include "tools/pipeline/command_line.hpp"

namespace tessera::pipeline {

enum class BoxOrder { Xyxy, Yxyx, Cxcywh };

struct BoxOptions {
  /// The names of the scores and the boxes, of YOLO's one output, or none.
  std::vector<std::string> outputs;
  float threshold = 0.5F;
  float iou = 0.5F;
  std::optional<BoxOrder> format;
  std::optional<Size> span;  ///< What the coordinates call the whole image.
  bool background = true;
  std::string labels_file;
  std::vector<std::string> labels;
};

/// The flags write into `boxes`, which must outlive them.
FlagGroup box_flags(BoxOptions& boxes);
/// The flags that ask for these options.
std::vector<FlagUse> uses_for(const BoxOptions& boxes);

}  // namespace tessera::pipeline
