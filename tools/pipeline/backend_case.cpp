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
bool same_element(const Array& a, const Array& b, std::size_t i) {
  const std::size_t bytes = element_bytes(a.dtype);
  return std::ranges::equal(std::span(a.bytes).subspan(i * bytes, bytes),
                            std::span(b.bytes).subspan(i * bytes, bytes));
}

}  // namespace

Comparison compare(const Array& got, const Array& want, const Tolerance& tolerance) {
  if (got.shape != want.shape || got.dtype != want.dtype) {
    return {fmt::format("got {} {}, want {} {}", to_string(got.dtype), to_string(got.shape),
                        to_string(want.dtype), to_string(want.shape))};
  }
  const std::vector<double> actual = got.values<double>();
  const std::vector<double> expected = want.values<double>();
  double largest = 0;
  for (const double value : expected) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }

  Comparison result;
  std::size_t wrong = 0;
  std::size_t first_wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (same_element(got, want, i) || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    const double difference = std::abs(actual[i] - expected[i]);
    const double bound = tolerance.relative_to_max ? tolerance.rtol * largest
                                                   : tolerance.atol + tolerance.rtol * std::abs(expected[i]);
    result.error = std::max(result.error, difference / (largest > 0 ? largest : 1));
    if (is_float(want.dtype) && std::isfinite(difference) && difference <= bound) continue;
    if (wrong++ == 0) first_wrong = i;
  }
  if (wrong > 0) {
    const auto text = [&](const Array& array) {
      return is_integer(array.dtype) ? std::to_string(array.values<std::int64_t>()[first_wrong])
                                     : fmt::format("{:.8g}", array.values<double>()[first_wrong]);
    };
    result.mismatch = fmt::format("{} of {} elements differ; element {} is {}, not {}", wrong,
                                  expected.size(), first_wrong, text(got), text(want));
  }
  return result;
}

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
