// ONNX's own backend tests: Debian's, or those in $TESSERA_ONNX_CASES. Every case must pass, unless it needs
// what is left out or is one of the exceptions. docs/models.md gives the reasons for both.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include <tessera/unstable/model.hpp>

#include "tests/support/support.hpp"
#include "tools/pipeline/backend_case.hpp"

namespace tessera::testing {
namespace {

namespace fs = std::filesystem;

/// What ONNX 1.12 has of such cases. Later versions have more.
constexpr std::size_t least_cases = 940;

/// The starts of what a refusal may list.
const std::set<std::string_view> left_out{"dtype string",
                                          "String",
                                          "RegexFullMatch",
                                          "ai.onnx.preview.training.",
                                          "NegativeLogLikelihoodLoss",
                                          "SoftmaxCrossEntropyLoss",
                                          "ImageDecoder",
                                          "ai.onnx.ml.",
                                          "dtype float8",
                                          "dtype float4",
                                          "dtype int2",
                                          "dtype uint2"};

/// Training, and the random operators, whose distributions random_test.cpp checks.
bool draws_at_random(const std::string& name) {
  return name.starts_with("test_bernoulli") ||
         (name.starts_with("test_training_dropout") && name.find("zero_ratio") == name.npos);
}

/// The starts of their names.
const std::set<std::string_view> exceptions{"test_resize_downsample_scales_cubic_align_corners",
                                            "test_resize_downsample_scales_linear_align_corners",
                                            "test_maxunpool_export_with_output_shape"};
const std::set<std::string_view> exceptions_in_debian{
    "test_cast_BFLOAT16_to_FLOAT", "test_cast_FLOAT_to_BFLOAT16", "test_castlike_BFLOAT16_to_FLOAT",
    "test_castlike_FLOAT_to_BFLOAT16"};
const std::set<std::string_view> exceptions_since{"test_l2normalization_axis_0", "test_qlinearmatmul_2D_int8",
                                                  "test_qlinearmatmul_3D_int8"};

/// These operators can give a constant, or share their input's texture.
const std::set<std::string_view> passless_operators{"BlackmanWindow",
                                                    "ConcatFromSequence",
                                                    "ConstantOfShape",
                                                    "Dropout",
                                                    "Expand",
                                                    "EyeLike",
                                                    "Flatten",
                                                    "HammingWindow",
                                                    "HannWindow",
                                                    "Identity",
                                                    "If",
                                                    "Loop",
                                                    "MelWeightMatrix",
                                                    "Optional",
                                                    "OptionalGetElement",
                                                    "OptionalHasElement",
                                                    "Range",
                                                    "Reshape",
                                                    "SequenceAt",
                                                    "SequenceConstruct",
                                                    "SequenceEmpty",
                                                    "SequenceErase",
                                                    "SequenceInsert",
                                                    "SequenceLength",
                                                    "SequenceMap",
                                                    "Shape",
                                                    "Size",
                                                    "Slice",
                                                    "Split",
                                                    "SplitToSequence",
                                                    "Squeeze",
                                                    "Unsqueeze"};

/// Parts of the names of cases whose result is their input, is empty, or follows from settings alone.
const std::set<std::string_view> passless_cases{
    "DOUBLE",     "clip_default_inbounds", "loop13_seq", "loop16_seq",
    "_one_input", "permutations_0",        "tril_zero",  "triu_zero",
    "window_"};

bool starts_with_any(std::string_view text, const std::set<std::string_view>& starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool needs_pass(const std::string& name, const std::vector<std::string>& operators) {
  return std::ranges::none_of(passless_cases,
                              [&](std::string_view part) { return name.find(part) != name.npos; }) &&
         !std::ranges::all_of(operators,
                              [](const std::string& type) { return passless_operators.contains(type); });
}

void check_cases(Layout layout, Stage stage) {
  const Engine engine =
      make_engine(Configuration{.layout = layout, .precision = Precision::Float32, .stage = stage});
  const char* const newer = std::getenv("TESSERA_ONNX_CASES");
  std::size_t cases = 0;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(newer != nullptr ? newer : ONNX_TEST_DATA)) {
    const fs::path folder = entry.path().parent_path();
    const std::string name = folder.filename();
    if (entry.path().filename() != "model.onnx" || draws_at_random(name) ||
        starts_with_any(name, exceptions) ||
        starts_with_any(name, newer != nullptr ? exceptions_since : exceptions_in_debian))
      continue;
    INFO(name);
    const unstable::ModelSummary model = unstable::summarise_model(entry.path());
    for (const std::string& missing : model.unsupported) {
      INFO(missing);
      CHECK(starts_with_any(missing, left_out));
    }
    if (!model.unsupported.empty()) continue;
    ++cases;
    const std::int64_t passes = engine.statistics().passes;
    std::string mismatch;
    CHECK_NOTHROW(mismatch =
                      pipeline::run_backend_case(engine, folder, {.rtol = 1e-3, .atol = 1e-5}).mismatch);
    INFO(mismatch);
    CHECK(mismatch.empty());
    if (newer == nullptr && needs_pass(name, model.operators)) CHECK(engine.statistics().passes > passes);
  }
  CHECK(cases >= least_cases);
}

TEST_CASE("packed-fragment") { check_cases(Layout::Packed, Stage::Fragment); }
TEST_CASE("packed-compute") { check_cases(Layout::Packed, Stage::Compute); }
TEST_CASE("packed-auto") { check_cases(Layout::Packed, Stage::Auto); }
TEST_CASE("unpacked-fragment") { check_cases(Layout::Unpacked, Stage::Fragment); }
TEST_CASE("unpacked-compute") { check_cases(Layout::Unpacked, Stage::Compute); }

}  // namespace
}  // namespace tessera::testing
