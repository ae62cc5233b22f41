// What a TFLite file declares, what loading it costs, and what is said of files that cannot be loaded.

#include <fstream>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/unstable/inspect.hpp>
#include <tessera/unstable/model.hpp>

#include "tests/model/tflite/cases.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

std::string saved(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

TEST_CASE("a TFLite model declares its free axes and its quantisation") {
  const models::Model free = parse_tflite(tflite_case("converted segmenter of any size").model);
  CHECK(to_string(free.inputs().at(0)) == "tensor 0: float32 [?, ?, ?, 3]");
  CHECK_FALSE(free.inputs()[0].quantization);

  const models::Port port = parse_tflite(tflite_case("DEQUANTIZE int8").model).inputs().at(0);
  CHECK(port.dtype == DType::Int32);
  const models::PortQuantization steps = port.quantization.value_or(models::PortQuantization());
  CHECK(steps.scale == 3.6F / 256);
  CHECK(steps.zero_point == -21);
  CHECK(steps.low == -128);
  CHECK(steps.high == 127);
}

TEST_CASE("a refusal lists all that a TFLite model lacks, in subgraphs too") {
  const std::vector<std::string> gaps{"ADD with the fused activation 5",
                                      "FULLY_CONNECTED with shuffled weights",
                                      "LSH_PROJECTION",
                                      "NON_MAX_SUPPRESSION_V5 with soft suppression",
                                      "SKIP_GRAM",
                                      "SVDF",
                                      "TransformLandmarks of version 3",
                                      "custom operator Mystery",
                                      "custom operator Relu",
                                      "dtype string"};
  const std::string file = tflite_file("gaps");
  for (const std::string& gap : gaps) CHECK_ERROR(parse_tflite(file), Unsupported, gap);
  const TemporaryFolder folder;
  CHECK(unstable::summarise_model(saved(folder / "gaps.tflite", file)).unsupported == gaps);
  CHECK_ERROR(parse_tflite(tflite_file("newer operator")), Unsupported, "builtin operator 777");
  CHECK_ERROR(parse_tflite(tflite_file("version")), Unsupported, "version 4");
}

TEST_CASE("a truncated TFLite file is called that") {
  const std::string& whole = tflite_case("converted segmenter uint8").model;
  // Its last bytes may be padding.
  for (std::size_t size = 8; size + 4 < whole.size(); size += 7)
    CHECK_ERROR(parse_tflite(whole.substr(0, size)), BadFormat, "truncated", "TFLite");
  CHECK_ERROR(parse_tflite(tflite_file("large CONV_2D")), BadFormat, "truncated", "TFLite");
}

TEST_CASE("numbers in a TFLite file that contradict each other are named") {
  CHECK_ERROR(parse_tflite(tflite_file("tensor")), BadFormat, "damaged", "tensor 77");
  CHECK_ERROR(parse_tflite(tflite_file("buffer")), BadFormat, "damaged", "buffer 77");
  CHECK_ERROR(parse_tflite(tflite_file("code")), BadFormat, "damaged", "operator code 77");
  CHECK_ERROR(parse_tflite(tflite_file("size")), BadFormat, "'buffer 1'", "16 bytes, not 12");
  CHECK_ERROR(parse_tflite(tflite_file("order")), BadFormat, "'tensor 2'", "defines it");
  CHECK_ERROR(parse_tflite(tflite_file("sparse")), BadFormat, "indices of the sparse weight");
  CHECK_ERROR(parse_tflite(tflite_file("options")), BadFormat, "TFLite_Detection_PostProcess", "damaged");
  CHECK_ERROR(parse_tflite(tflite_file("recursion")), LimitExceeded, "nested");
  CHECK_ERROR(parse_tflite(tflite_file("doubling")), LimitExceeded, "subgraphs");
}

TEST_CASE("a TFLite file with any byte damaged is refused, or gives a model that can be applied") {
  const TfliteCase& one =
      tflite_case(GENERATE("WHILE around IF", "detections in uint8", "Landmarks2TransformMatrix 2",
                           "FULLY_CONNECTED float32 [1, 2, 3, 4] sparse {1"));
  const Engine engine = shared_engine();
  const std::vector<Tensor> inputs = one.placeholders(engine);
  std::size_t refused = 0;
  for (std::size_t i = 0; i < one.model.size(); ++i) {
    std::string damaged = one.model;
    damaged[i] = static_cast<char>(~damaged[i]);
    try {
      static_cast<void>(models::Network(engine, parse_tflite(damaged)).apply(inputs));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > one.model.size() / 3);
  CHECK(refused < one.model.size());
}

TEST_CASE("the contents tell a TFLite file, and not its name") {
  const TemporaryFolder folder;
  const std::string& model = tflite_case("ABS").model;
  const unstable::ModelSummary summary = unstable::summarise_model(saved(folder / "a.onnx", model));
  CHECK(summary.format == "TFLite, version 3");
  CHECK(summary.operators == std::vector<std::string>{"ABS"});
  CHECK(summary.nodes == 1);
  const auto load = [&](const std::string& bytes) {
    return models::Model::load(saved(folder / "a.tflite", bytes));
  };
  CHECK_ERROR(load(""), BadFormat, "a.tflite", "empty");
  CHECK_ERROR(load("PK\3\4" + model), BadFormat, "a.tflite", ".task bundles");
  CHECK_ERROR(load("<!DOCTYPE html>"), BadFormat, "a web page");
  CHECK_ERROR(load("version https://git-lfs.github.com/spec/v1\n"), BadFormat, "Git LFS");
  CHECK_ERROR(load(std::string(model).replace(4, 4, "XYZ1")), BadFormat, "TFLite");
  // Models with metadata have their labels in an archive at their end.
  CHECK(load(model + "PK\3\4 labels.txt").outputs().size() == 1);
}

TEST_CASE("a TFLite file can lie at any address") {
  const std::string shifted = "?" + tflite_case("ABS").model;
  CHECK(to_string(parse_tflite(std::string_view(shifted).substr(1)).inputs().at(0)) ==
        "tensor 0: float32 [2, 7]");
}

/// Where the files that end before their weights expect them.
constexpr std::size_t weights_offset = 4096;

TEST_CASE("TFLite weights are as small on the GPU as they are in the file") {
  const std::string layer = GENERATE("CONV_2D", "FULLY_CONNECTED");
  // Bytes of 60 are 30 as int8 with a scale of a half, and 1 + 60 / 1024 as float16.
  const auto [dtype, bytes, sum] = GENERATE(table<std::string, std::size_t, float>(
      {{"int8", 64 << 10, 30 * 1024}, {"float16", 128 << 10, 1024 + 60}}));
  CAPTURE(layer, dtype);
  std::string file = tflite_file(layer + " " + dtype);
  file.resize(weights_offset);
  file.append(bytes, 60);
  const Engine engine = make_engine();
  const Tensor input = engine.input({1, 4, 4, 64});
  const Tensor rows = layer == "CONV_2D" ? input : reshape(input, {1, -1});
  const Plan plan = engine.compile({input}, {models::Network(engine, parse_tflite(file))(rows)});
  CHECK(plan.run({ones(engine, input.shape())}).at(0).read<float>() == std::vector(64, sum));
  CHECK(static_cast<double>(unstable::memory(plan).constant_bytes) == Approx(bytes).epsilon(0.1));
}

/// A field of /proc/self/status.
std::int64_t status_mebibytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> kibibytes;
  }
  return kibibytes / 1024;
}

TEST_CASE("the weights of a TFLite file are in memory once") {
  SKIP_UNLESS(TESSERA_TEST_SANITIZED == 0, "a sanitizer keeps freed memory");
  // Those of the convolution are transposed on the way.
  std::string start = tflite_file(GENERATE("large FULLY_CONNECTED", "large CONV_2D"));
  constexpr int mebibytes = 64;
  const TemporaryFolder folder;
  const std::string path = folder / "large.tflite";
  start.resize(weights_offset);
  std::ofstream file(path, std::ios::binary);
  file << start;
  for (int i = 0; i < mebibytes; ++i) file << std::string(1 << 20, '?');
  file.close();

  const bool resets_peak = static_cast<bool>(std::ofstream("/proc/self/clear_refs") << "5" << std::flush);
  SKIP_UNLESS(resets_peak, "the system does not tell the peak of memory");
  const std::int64_t before = status_mebibytes("VmHWM:");
  CHECK(unstable::summarise_model(path).weights == mebibytes << 18);
  CHECK(status_mebibytes("VmHWM:") - before < mebibytes / 4);
  const models::Model model = models::Model::load(path);
  CHECK(status_mebibytes("VmHWM:") - before > mebibytes / 2);
  CHECK(status_mebibytes("VmHWM:") - before < mebibytes * 5 / 4);
}

}  // namespace
}  // namespace tessera::testing
