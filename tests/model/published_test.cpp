// Published models that are recurrent, branch, suppress boxes or are TFLite. They are in
// $TESSERA_SHARED_DIR/more-models, where that is set.

#include <tessera/ops.hpp>
#include <tessera/unstable/model.hpp>

#include "tests/support/support.hpp"
#include "tools/pipeline/backend_case.hpp"

namespace tessera::testing {
namespace {

std::string folder_of(const std::string& name) { return shared_folder() + "/more-models/" + name; }

Array data_of(const std::string& name, const std::string& file) {
  return unstable::load_onnx_tensor(folder_of(name) + "/test_data_set_0/" + file + ".pb");
}

TEST_CASE("published models match their references") {
  SKIP_UNLESS(!shared_folder().empty(), "TESSERA_SHARED_DIR is not set");
  // The two wide tolerances are about twice what the interpreter's own kernels differ by.
  const auto [name, rtol] = GENERATE(table<std::string, double>({{"gesture_lstm", 1e-3},
                                                                 {"gtcrn", 1e-3},
                                                                 {"openseeface_lm0_opt", 1e-3},
                                                                 {"ppocr_crnn", 1e-3},
                                                                 {"silero_vad", 1e-3},
                                                                 {"swift_f0", 1e-3},
                                                                 {"yolox_nano_nms", 1e-3},
                                                                 {"tflite_blazeface_full_sparse", 1e-3},
                                                                 {"tflite_blazeface_short", 1e-3},
                                                                 {"tflite_dtln_quant_1", 3e-2},
                                                                 {"tflite_hand_landmark_lite", 1e-3},
                                                                 {"tflite_selfie_segmentation", 1e-3},
                                                                 {"tflite_yunet_full_int8", 6e-2}}));
  const pipeline::Comparison result =
      pipeline::run_backend_case(make_engine(), folder_of(name), {.rtol = rtol, .relative_to_max = true});
  CAPTURE(name, result.error, result.mismatch);
  CHECK(result.mismatch.empty());
}

TEST_CASE("a voice detector streams with its state on the GPU, and compiles nothing after its first chunk") {
  SKIP_UNLESS(!shared_folder().empty(), "TESSERA_SHARED_DIR is not set");
  const Engine engine = make_engine();
  const models::Network network(engine, models::Model::load(folder_of("silero_vad") + "/model.onnx"));
  const Tensor chunk = engine.tensor(data_of("silero_vad", "input_0"));
  const Tensor rate = engine.tensor(data_of("silero_vad", "input_2"));
  std::vector<Tensor> outputs = network.run({chunk, engine.tensor(data_of("silero_vad", "input_1")), rate});
  const Statistics first = engine.statistics();
  for (int i = 1; i < 1000; ++i) outputs = network.run({chunk, outputs[1], rate});
  const Statistics last = engine.statistics();
  CHECK(last.shaders_generated == first.shaders_generated);
  CHECK(last.downloads == first.downloads);
  CHECK(last.uploads == first.uploads + 999);
  CHECK(outputs[1].residence() == Residence::Gpu);
  const float speech = outputs[0].read<float>().at(0);
  CHECK((speech >= 0 && speech <= 1));
}

TEST_CASE("a detector's boxes have a count inside a plan that does not wait") {
  SKIP_UNLESS(!shared_folder().empty(), "TESSERA_SHARED_DIR is not set");
  const Engine engine = make_engine();
  const models::Network network(engine, models::Model::load(folder_of("yolox_nano_nms") + "/model.onnx"));
  const Tensor picture = engine.tensor(data_of("yolox_nano_nms", "input_0"));
  const Tensor input = engine.input(picture.shape());
  const models::CountedOutput boxes = network.apply_counted({input}).at(0);
  const Plan plan = engine.compile({input}, {boxes.values, boxes.count});
  CHECK_FALSE(plan.waits());
  const std::vector<Tensor> results = plan.run({picture});
  const Array found = slice(results[0], boxes.axis, {0, results[1].read<int>().at(0)}).read_array();
  CHECK(pipeline::compare(found, data_of("yolox_nano_nms", "output_0"), {.relative_to_max = true})
            .mismatch.empty());
}

}  // namespace
}  // namespace tessera::testing
