#pragma once

// The ARGS of `--op NAME=ARGS`.

#include <functional>
#include <string>
#include <string_view>

#include <tessera/unstable/registry.hpp>

namespace tessera::pipeline {

using TensorLoader = std::function<Tensor(const std::string& path)>;

/// Commas part the arguments. Those without a name come in the order of the op's parameters, and the numbers
/// of a named list are written as 2x1. Mistakes throw `UsageError`.
unstable::OpArguments parse_op_arguments(const unstable::OpEntry& op, std::string_view text,
                                         const TensorLoader& load);

/// How they are written after the op's name, such as "=[AXIS...],keep_dims".
std::string synopsis_of(const unstable::OpEntry& op);

}  // namespace tessera::pipeline
