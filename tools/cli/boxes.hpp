#pragma once

// The boxes of `--boxes` as lines of JSON, or drawn.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "tools/cli/run_options.hpp"
#include "tools/cli/runner.hpp"

namespace tessera::cli {

/// The graph's outputs or, if the options ask for that, its picture with the boxes on it.
std::vector<Value> outputs_to_write(const Pipeline& steps, const Graph& graph, const RunOptions& options);

/// The scores and the boxes among the outputs of the steps' graph, as [N, classes] and [N, 4].
std::vector<Result> detector_results(const Pipeline& steps, const Graph& graph, const BoxOptions& options);

/// Suppresses overlaps, and gives one JSON line with the boxes in the pixels of `image`, best first.
/// `subject` is what the line is about: the name of an input, or the number of a frame.
std::string boxes_line(const std::variant<std::string, std::int64_t>& subject,
                       const std::vector<Result>& results, Size image, const BoxOptions& options);

}  // namespace tessera::cli
