#pragma once

#include <tessera/engine.hpp>

#include "tools/pipeline/command_line.hpp"

namespace tessera::cli {

using namespace pipeline;

Command run_command();
Command check_command();
Command info_command();
Command ops_command();
Command profile_command();
Command tune_command();
Command bench_command();
Command selftest_command();

/// The rows of `tessera info` that describe a device.
void print_device(const Engine& engine);

}  // namespace tessera::cli
