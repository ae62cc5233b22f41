#pragma once

// The numbers of a step that can change while its plan stays: a kernel's uniforms, a model's normalisation.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <tessera/plan.hpp>

#include "tools/pipeline/recipe.hpp"

namespace tessera::pipeline {

struct Control {
  enum class Kind { Uniform, Scale, Mean, Deviation, BlueFirst };
  Kind kind = Kind::Uniform;
  std::string name;
  std::vector<float> numbers;
  DType dtype = DType::Float32;
  std::optional<std::pair<float, float>> range;  ///< Nothing outside it is allowed.
  /// A plan has these numbers built in, so a change needs a new pipeline from the recipe that `write` gives.
  bool is_built_in = false;
};

/// Those of one step. Their user changes the numbers in `list`.
class Controls {
 public:
  Controls() = default;
  Controls(const Controls&) = delete;
  Controls& operator=(const Controls&) = delete;
  virtual ~Controls() = default;

  /// What each of `inputs` gets for the present numbers, under a name for people.
  [[nodiscard]] virtual std::vector<std::pair<std::string, std::vector<float>>> arguments() const = 0;
  /// Makes the step's flags ask for the present numbers.
  virtual void write(StepRequest& request) const = 0;

  std::vector<Control> list;
  std::vector<Tensor> inputs;  ///< Of the plan.
};

}  // namespace tessera::pipeline
