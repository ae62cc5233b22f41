#include "tools/pipeline/backend_case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include <tessera/unstable/model.hpp>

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

models::Datum datum_for(const Engine& engine, const std::string& path, const models::Port& port) {
  const std::optional<std::vector<Array>> arrays = unstable::load_onnx_datum(path, port);
  if (!arrays) return Tensor();
  std::vector<Tensor> tensors;
  for (const Array& values : *arrays) tensors.push_back(engine.tensor(values));
  return port.is_sequence ? models::Datum(tensors) : tensors.front();
}

void keep_worst(Comparison& worst, const Comparison& one, const std::string& place) {
  worst.error = std::max(worst.error, one.error);
  if (worst.mismatch.empty() && !one.mismatch.empty()) worst.mismatch = place + one.mismatch;
}

Comparison compare_datum(const models::Datum& got, const std::optional<std::vector<Array>>& want,
                         const Tolerance& tolerance) {
  const auto* one = std::get_if<Tensor>(&got);
  if (one != nullptr && !*one) return {want ? "got an empty optional" : ""};
  if (!want) return {"want an empty optional"};
  const std::vector<Tensor> tensors = one != nullptr ? std::vector{*one} : std::get<std::vector<Tensor>>(got);
  if (tensors.size() != want->size())
    return {fmt::format("got {} tensors, want {}", tensors.size(), want->size())};
  Comparison worst;
  for (std::size_t i = 0; i < tensors.size(); ++i)
    keep_worst(worst, compare(tensors[i].read_array(), (*want)[i], tolerance),
               one != nullptr ? "" : fmt::format("tensor {}: ", i));
  return worst;
}

}  // namespace

Comparison run_backend_case(const Engine& engine, const std::string& folder, const Tolerance& tolerance) {
  const std::string tflite = folder + "/model.tflite";
  const models::Model model = models::Model::load(fs::exists(tflite) ? tflite : folder + "/model.onnx");
  const models::Network network(engine, model);
  Comparison worst;
  for (const std::string& data : data_sets(folder)) {
    std::vector<models::Datum> inputs;
    for (const models::Port& port : model.inputs())
      inputs.push_back(datum_for(engine, fmt::format("{}/input_{}.pb", data, inputs.size()), port));
    const std::vector<models::Datum> outputs = network.run_data(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const models::Port& port = model.outputs()[i];
      const auto want = unstable::load_onnx_datum(fmt::format("{}/output_{}.pb", data, i), port);
      Tolerance own = tolerance;
      own.is_quantized = port.quantization.has_value();
      keep_worst(worst, compare_datum(outputs[i], want, own),
                 fmt::format("{}, output '{}': ", fs::path(data).filename().string(), port.name));
    }
  }
  return worst;
}

}  // namespace tessera::pipeline
