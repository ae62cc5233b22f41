#pragma once

// What make_cases.py has stored in cases.bin.

#include <string>
#include <string_view>
#include <vector>

#include <tessera/model.hpp>

namespace tessera::testing {

struct TfliteCase {
  std::string name;
  std::string model;
  std::vector<std::string> operators;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  int steps = 0;  ///< How far integer outputs may be off, since the interpreter computes in fixed point.

  /// Inputs of a plan, with the shapes and dtypes of its own.
  [[nodiscard]] std::vector<Tensor> placeholders(const Engine& engine) const;
};

const std::vector<TfliteCase>& tflite_cases();
/// The first whose name starts so.
const TfliteCase& tflite_case(std::string_view name);
/// One of those of faulty_files.py.
std::string tflite_file(const std::string& name);

models::Model parse_tflite(std::string_view bytes);

}  // namespace tessera::testing
