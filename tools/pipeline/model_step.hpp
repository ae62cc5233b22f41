#pragma once

#include <functional>
#include <memory>
#include <string>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

/// How one model meets the pipeline.
struct ModelOptions {};

/// The flags write into `current()`: the options of the last `--model` so far or, before the first, those
/// that all models start from.
FlagGroup model_flags(const std::function<ModelOptions&()>& current);

std::unique_ptr<Step> make_model_step(const Engine& engine, const std::string& path,
                                      const ModelOptions& options);

/// Prints a model's inputs and outputs, and anything in it that is unsupported. Returns the exit status.
int print_model_info(const std::string& path);

}  // namespace tessera::pipeline
