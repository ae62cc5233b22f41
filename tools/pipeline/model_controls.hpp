#pragma once

#include "tools/pipeline/controls.hpp"
#include "tools/pipeline/model_picture.hpp"

namespace tessera::pipeline {

/// A model's scale, mean, deviation and channel order. Any inputs are as `to_model` takes them.
class ModelControls : public Controls {
 public:
  ModelControls(const Engine& engine, const PicturePort& port, ModelOptions options);

  [[nodiscard]] std::vector<std::pair<std::string, std::vector<float>>> arguments() const override;
  void write(StepRequest& request) const override { request.model = present_options(); }

 private:
  [[nodiscard]] ModelOptions present_options() const;

  PicturePort port_;
  ModelOptions options_;
};

}  // namespace tessera::pipeline
