// Takes the place of the model step in a build without the `onnx` feature.

#include "tools/pipeline/backend_case.hpp"
#include "tools/pipeline/model_step.hpp"

namespace tessera::pipeline {
namespace {

[[noreturn]] void fail_without_onnx(const std::string& path) {
  throw Error(ErrorCode::Unsupported,
              path + ": this build cannot load models; install protozero and build with -Donnx=enabled");
}

}  // namespace

std::unique_ptr<Step> make_model_step(const Engine& /*engine*/, const std::string& path,
                                      const ModelOptions& /*options*/, bool /*is_live*/) {
  fail_without_onnx(path);
}

Input made_up_input(const std::string& path, const ModelOptions& /*options*/) { fail_without_onnx(path); }

Comparison run_backend_case(const Engine& /*engine*/, const std::string& folder,
                            const Tolerance& /*tolerance*/) {
  fail_without_onnx(folder);
}

int print_model_info(const std::string& path) { fail_without_onnx(path); }

}  // namespace tessera::pipeline
