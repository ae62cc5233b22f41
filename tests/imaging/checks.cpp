#include "tests/imaging/checks.hpp"

#include <fstream>
#include <iterator>

namespace tessera::testing {

Table random_table(const Sizes& shape, double low, double high, DType dtype) {
  std::mt19937 random(reference::count(shape));
  return random_values(random, shape, dtype, low, high, true);
}

Table table(const Sizes& shape, const std::vector<double>& values, DType dtype) {
  Table result(shape, dtype);
  REQUIRE(values.size() == result.values.size());
  result.values = values;
  return result;
}

Tolerance close() {
  const double unit = best_precision() == Precision::Float32 ? 1e-5 : 2e-3;
  return {unit, unit};
}

void check_values(const Array& actual, const Table& expected, Tolerance tolerance) {
  const std::string mismatch = difference(actual, expected, tolerance);
  INFO(mismatch);
  CHECK(mismatch.empty());
}

void check_on_gpu(const std::string& name, const Op& op, const std::vector<Table>& inputs,
                  const Table& expected, Tolerance tolerance) {
  for (const Configuration& configuration : rotated_configurations(name)) {
    // The tolerances are those of the profile's best precision, and the half profiles bring float16.
    if (configuration.precision != best_precision()) continue;
    INFO(name << " on " << configuration);
    Tensors tensors;
    for (const Table& input : inputs) tensors.push_back(upload_poisoned(shared_engine(configuration), input));
    check_values(read_computed(op(tensors)), expected, tolerance);
  }
}

void check_on_host(const std::string& name, const Op& op, const std::vector<Table>& inputs,
                   const Table& expected, Tolerance tolerance) {
  INFO(name << " on the host");
  Tensors tensors;
  for (const Table& input : inputs) tensors.push_back(shared_engine().tensor(to_array(input)));
  check_values(op(tensors).eval_on_host().read_array(), expected, tolerance);
}

void check_on_both(const std::string& name, const Op& op, const std::vector<Table>& inputs,
                   const Table& expected, Tolerance tolerance) {
  check_on_gpu(name, op, inputs, expected, tolerance);
  check_on_host(name, op, inputs, expected, tolerance);
}

std::string source_file(const std::string& path) {
  std::ifstream file(TESSERA_SOURCE_DIR "/" + path);
  REQUIRE(file.is_open());
  return {std::istreambuf_iterator<char>(file), {}};
}

std::int64_t walk_to(std::int64_t at, std::int64_t size, Edge edge) {
  while (at < 0 || at >= size) {
    if (edge == Edge::Constant) return -1;
    if (edge == Edge::Clamp) at += at < 0 ? 1 : -1;
    if (edge == Edge::Wrap) at += at < 0 ? size : -size;
    if (edge == Edge::Mirror) at = at < 0 ? -1 - at : 2 * size - 1 - at;
  }
  return at;
}

}  // namespace tessera::testing
