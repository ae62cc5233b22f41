#pragma once

// The layout of ONNX's backend tests: a folder with model.onnx or model.tflite, and test_data_set_N folders
// of input_N.pb and output_N.pb.

#include <string>

#include <tessera/engine.hpp>

#include "tools/pipeline/comparison.hpp"

namespace tessera::pipeline {

/// Runs each data set through a plan, so that only the inputs that decide shapes stay on the host. Throws if
/// the case cannot be read or run.
Comparison run_backend_case(const Engine& engine, const std::string& folder, const Tolerance& tolerance);

}  // namespace tessera::pipeline
