// Takes the place of model_cases.cpp in a build without ONNX.

#include "measure.hpp"

namespace tessera::bench {

namespace {

[[noreturn]] void refuse() {
  throw Error(ErrorCode::Unsupported,
              "bench: this build cannot load models; configure it with -Donnx=enabled");
}

}  // namespace

std::vector<Case> model_cases(const std::string&, const std::vector<std::string>&) { refuse(); }
Case background_blur_case(const std::string&) { refuse(); }

}  // namespace tessera::bench
