#pragma once

// A network with all but one of its inputs taken care of: by `--input`, or by `--state`.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <tessera/model.hpp>

#include "tools/pipeline/model_options.hpp"
#include "tools/pipeline/operand.hpp"

namespace tessera::pipeline {

class ModelCall {
 public:
  /// Throws `UsageError` for a name that the model lacks, and unless just one input is left.
  ModelCall(const Engine& engine, const std::string& path, const ModelOptions& options);

  /// The chosen outputs, as the model gives them. The first has the updates of the states.
  [[nodiscard]] std::vector<Value> operator()(const Tensor& fed, bool has_values, const Scope& scope) const;

  [[nodiscard]] const models::Network& network() const { return network_; }
  /// The input that is left.
  [[nodiscard]] const models::Port& piped() const { return network_.model().inputs()[piped_]; }
  /// The positions of the chosen outputs.
  [[nodiscard]] const std::vector<std::size_t>& chosen() const { return chosen_; }
  /// Whether an `--input` is a picture.
  [[nodiscard]] bool is_given_picture(const Scope& scope) const;

 private:
  struct State {
    std::size_t output;
    std::size_t input;
  };

  [[nodiscard]] Tensor argument_for(std::size_t input, const Scope& scope) const;
  [[nodiscard]] std::vector<StateUpdate> make_states(std::vector<Tensor>& arguments) const;

  std::string name_;
  ModelOptions options_;
  models::Network network_;
  std::vector<std::optional<Source>> given_;  ///< For each input.
  std::vector<State> states_;
  std::size_t piped_ = 0;
  std::vector<std::size_t> chosen_;
};

}  // namespace tessera::pipeline
