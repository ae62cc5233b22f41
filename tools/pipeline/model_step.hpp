#pragma once

#include <memory>
#include <string>

#include "tools/pipeline/model_options.hpp"
#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

std::unique_ptr<Step> make_model_step(const Engine& engine, const std::string& path,
                                      const ModelOptions& options);

/// Prints a model's inputs and outputs, and anything in it that is unsupported. Returns the exit status.
int print_model_info(const std::string& path);

}  // namespace tessera::pipeline
