// ONNX's own backend tests: every case whose operators and dtypes are supported.

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <tessera/unstable/onnx.hpp>

#include "tests/support/support.hpp"
#include "tools/pipeline/backend_case.hpp"

namespace tessera::testing {
namespace {

namespace fs = std::filesystem;

/// What ONNX 1.12 has of such cases, as docs/onnx.md says. Fewer would mean that an operator or a dtype was
/// lost.
constexpr std::size_t least_cases = 814;

/// docs/onnx.md gives the reasons.
const std::set<std::string_view> excluded_cases{"test_resize_downsample_scales_cubic_align_corners",
                                                "test_resize_downsample_scales_linear_align_corners",
                                                "test_training_dropout",
                                                "test_training_dropout_default",
                                                "test_training_dropout_default_mask",
                                                "test_training_dropout_mask"};

/// These operators can give a constant, or share their input's texture.
const std::set<std::string_view> passless_operators{
    "ConstantOfShape", "Dropout", "Expand", "EyeLike", "Flatten", "Identity", "Range",
    "Reshape",         "Shape",   "Size",   "Slice",   "Split",   "Squeeze",  "Unsqueeze"};

/// Parts of the names of cases whose result is their input, is empty, or follows from a size alone.
const std::set<std::string_view> passless_cases{
    "DOUBLE", "clip_default_inbounds", "_one_input", "permutations_0", "tril_zero", "triu_zero", "window_"};

bool needs_pass(const std::string& folder, const std::vector<std::string>& operators) {
  return std::ranges::none_of(
             passless_cases, [&](std::string_view part) { return folder.find(part) != std::string::npos; }) &&
         !std::ranges::all_of(operators,
                              [](const std::string& type) { return passless_operators.contains(type); });
}

/// Each case's folder, and its operators.
std::map<std::string, std::vector<std::string>> pick_cases() {
  std::map<std::string, std::vector<std::string>> cases;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(ONNX_TEST_DATA)) {
    const fs::path folder = entry.path().parent_path();
    if (entry.path().filename() != "model.onnx" || excluded_cases.contains(folder.filename().string()))
      continue;
    const unstable::ModelSummary model = unstable::summarise_model(entry.path());
    if (model.unsupported.empty()) cases[folder] = model.operators;
  }
  return cases;
}

void check_cases(Layout layout, Stage stage) {
  const Engine engine =
      make_engine(Configuration{.layout = layout, .precision = Precision::Float32, .stage = stage});
  const auto cases = pick_cases();
  REQUIRE(cases.size() >= least_cases);
  for (const auto& [folder, operators] : cases) {
    INFO(folder);
    const std::int64_t passes = engine.statistics().passes;
    std::string mismatch;
    CHECK_NOTHROW(mismatch =
                      pipeline::run_backend_case(engine, folder, {.rtol = 1e-3, .atol = 1e-5}).mismatch);
    INFO(mismatch);
    CHECK(mismatch.empty());
    if (needs_pass(folder, operators)) CHECK(engine.statistics().passes > passes);
  }
}

TEST_CASE("packed-fragment") { check_cases(Layout::Packed, Stage::Fragment); }
TEST_CASE("packed-compute") { check_cases(Layout::Packed, Stage::Compute); }
TEST_CASE("packed-auto") { check_cases(Layout::Packed, Stage::Auto); }
TEST_CASE("unpacked-fragment") { check_cases(Layout::Unpacked, Stage::Fragment); }
TEST_CASE("unpacked-compute") { check_cases(Layout::Unpacked, Stage::Compute); }

}  // namespace
}  // namespace tessera::testing
