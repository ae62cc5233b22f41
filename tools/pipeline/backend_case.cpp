#include "tools/pipeline/backend_case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include <tessera/unstable/onnx.hpp>

namespace tessera::pipeline {
namespace {

namespace fs = std::filesystem;

std::set<std::string> data_sets(const std::string& folder) {
  std::set<std::string> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() && entry.path().filename().string().starts_with("test_data_set_"))
      paths.insert(entry.path());
  }
  if (paths.empty()) throw Error(ErrorCode::Io, folder + " has no test_data_set_0 folder");
  return paths;
}

/// Doubles cannot tell all int64 values apart.
}  // namespace

Comparison run_backend_case(const Engine& engine, const std::string& folder, const Tolerance& tolerance) {
  const onnx::Model model = onnx::Model::load(folder + "/model.onnx");
  const onnx::Network network(engine, model);
  Comparison worst;
  for (const std::string& data : data_sets(folder)) {
    std::vector<Tensor> inputs;
    inputs.reserve(model.inputs().size());
    for (std::size_t i = 0; i < model.inputs().size(); ++i) {
      inputs.push_back(engine.tensor(unstable::load_onnx_tensor(fmt::format("{}/input_{}.pb", data, i))));
    }
    const std::vector<Tensor> outputs = network.run(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Array want = unstable::load_onnx_tensor(fmt::format("{}/output_{}.pb", data, i));
      const Comparison one = compare(outputs[i].read_array(), want, tolerance);
      worst.error = std::max(worst.error, one.error);
      if (worst.mismatch.empty() && !one.mismatch.empty()) {
        worst.mismatch = fmt::format("{}, output '{}': {}", fs::path(data).filename().string(),
                                     model.outputs()[i].name, one.mismatch);
      }
    }
  }
  return worst;
}

}  // namespace tessera::pipeline
