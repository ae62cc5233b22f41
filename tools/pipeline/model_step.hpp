#pragma once

#include <memory>
#include <string>

#include "tools/pipeline/input.hpp"
#include "tools/pipeline/model_options.hpp"
#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

std::unique_ptr<Step> make_model_step(const Engine& engine, const std::string& path,
                                      const ModelOptions& options, bool is_live = false);

/// Something for the input that a model takes from the pipeline: a test card if a picture fits, and else
/// noise.
Input made_up_input(const std::string& path, const ModelOptions& options);

/// Prints a model's inputs and outputs, and anything in it that is unsupported. Returns the exit status.
int print_model_info(const std::string& path);

}  // namespace tessera::pipeline
