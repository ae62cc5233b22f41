#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

/// From "NAME" or "NAME=ARGS".
std::unique_ptr<Step> make_op_step(const Engine& engine, std::string_view text,
                                   const std::string& folder = "");

/// Every op with its arguments, by family.
std::string describe_ops();

}  // namespace tessera::pipeline
