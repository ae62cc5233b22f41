// The --model step and its flags, and the comparison behind `tessera check`.

#include <cmath>
#include <limits>

#include <tessera/io.hpp>

#include "tests/model/text_models.hpp"
#include "tools/pipeline/backend_case.hpp"
#include "tools/pipeline/model_step.hpp"

namespace tessera::testing {
namespace {

using pipeline::UsageError;
using pipeline::Value;

std::unique_ptr<pipeline::Step> step_for(const std::string& graph,
                                         const std::vector<pipeline::Assignment>& flags = {}) {
  pipeline::ModelOptions options;
  const std::string here;
  const pipeline::FlagGroup group =
      pipeline::model_flags([&]() -> pipeline::ModelOptions& { return options; }, here);
  for (const pipeline::Assignment& given : flags) {
    const auto flag = std::ranges::find(group.flags, given.name, &pipeline::Flag::names);
    REQUIRE(flag != group.flags.end());
    flag->apply(given.value);
  }
  const TemporaryFolder folder;
  write_file(folder / "net.onnx", model_file(graph));
  return pipeline::make_model_step(shared_engine(), folder / "net.onnx", options);
}

std::string identity(const std::string& type) {
  return "(" + type + " x) => (float[] y) { y = Cast<to = 1>(x) }";
}

/// Gives the model's input as a list, which is not like an image.
std::string flattening(const std::string& type) {
  return "(" + type + " x) => (float[] y) <int64[1] all = {-1}> { f = Cast<to = 1>(x) y = Reshape(f, all) }";
}

Value picture(const Shape& shape, std::vector<float> pixels) {
  for (float& pixel : pixels) pixel /= 255;
  return {shared_engine().tensor(shape, pixels), true};
}

Array only(const std::vector<Value>& results) {
  REQUIRE(results.size() == 1);
  return results[0].tensor.read_array();
}

Value two_pixels() { return picture({1, 2, 3}, {10, 20, 30, 40, 50, 60}); }

TEST_CASE("the model's input tells the layout, the channels and the size") {
  const auto fed = [](const std::string& type, const Value& input) {
    return only(step_for(flattening(type), {{"--scale", "1"}})->apply(input));
  };
  check_same(fed("float[N, 3, H, W]", two_pixels()), floats({10, 40, 20, 50, 30, 60}));
  check_same(fed("float[N, H, W, 3]", two_pixels()), floats({10, 20, 30, 40, 50, 60}));
  check_same(fed("uint8[H, W, 3]", two_pixels()), floats({10, 20, 30, 40, 50, 60}));
  check_same(fed("float[1, 3, 1, 1]", two_pixels()), floats({25, 35, 45}));
  check_same(fed("float[1, 3, H, W]", picture({1, 1, 1}, {7})), floats({7, 7, 7}));
  CHECK_ERROR(fed("float[1, 784]", two_pixels()), InvalidArgument, "[1, 784]", "not a picture");
}

TEST_CASE("mean and std are in the order of the model's channels", "[float32]") {
  const auto step = step_for(flattening("float[1, 3, H, W]"),
                             {{"--scale", "1/10"}, {"--mean", "1,2,3"}, {"--std", "2,1,0.5"}, {"--bgr", ""}});
  check_same(only(step->apply(two_pixels())), floats({1, 2.5F, 0, 3, -4, 2}));
  CHECK_THROWS_AS(step_for(flattening("float[1, 3, H, W]"), {{"--mean", "1,2"}})->apply(two_pixels()),
                  UsageError);
  CHECK_THROWS_AS(step_for(flattening("float[1, 3, H, W]"), {{"--std", "1,0,1"}}), UsageError);
}

TEST_CASE("an image-like output returns to the picture's layout, order and range", "[float32]") {
  const Value input = two_pixels();
  const auto step =
      step_for(identity("float[1, 3, H, W]"),
               {{"--scale", "1/127.5"}, {"--mean", "1"}, {"--bgr", ""}, {"--out-range", "-1,1"}});
  const std::vector<Value> results = step->apply(input);
  CHECK(results.at(0).picture);
  check_same(only(results), input.tensor.read_array());

  check_same(only(step_for(identity("float[1, 3, H, W]"), {{"--channel", "1"}, {"--out-range", "auto"}})
                      ->apply(input)),
             floats({1, 2, 1}, {0, 1}));
  CHECK_THROWS_AS(step_for(identity("float[1, 3, H, W]"), {{"--channel", "3"}})->apply(input), UsageError);
  CHECK_THROWS_AS(step_for(flattening("float[1, 3, H, W]"), {{"--resize-back", ""}})->apply(input),
                  UsageError);
}

TEST_CASE("a fixed size is kept, undone or ignored") {
  const auto size = [](const std::vector<pipeline::Assignment>& flags) {
    return step_for(identity("float[1, 3, 8, 6]"), flags)->apply(two_pixels()).at(0).tensor.shape();
  };
  CHECK(size({}) == Shape{8, 6, 3});
  CHECK(size({{"--resize-back", ""}}) == Shape{1, 2, 3});
  CHECK(size({{"--keep-size", ""}}) == Shape{1, 2, 3});
}

TEST_CASE("a list of boxes is not taken for a picture") {
  const auto step =
      step_for("(float[1, 1, 8, 8] x) => (float[] y) <int64[3] to = {1, 16, 4}> { y = Reshape(x, to) }");
  const Value result = step->apply(two_pixels()).at(0);
  CHECK_FALSE(result.picture);
  CHECK(result.tensor.shape() == Shape{1, 16, 4});
}

TEST_CASE("arrays are fed as they are, and inputs and outputs go by name") {
  const std::string graph =
      "(float[2] a, float[2] b) => (float[2] sum, float[2] difference) { sum = Add(a, b) difference = Sub(a, "
      "b) }";
  const TemporaryFolder folder;
  io::write_npy(folder / "a.npy", floats({10, 20}));
  const pipeline::Assignment a{"--input", "a=" + folder / "a.npy"};
  const Value b{shared_engine().tensor(floats({1, 2}))};

  const std::vector<Value> both = step_for(graph, {a})->apply(b);
  REQUIRE(both.size() == 2);
  CHECK(both[1].name == "difference");
  check_same(only(step_for(graph, {a, {"--output", "difference"}})->apply(b)), floats({9, 18}));
  CHECK_THROWS_AS(step_for(graph), UsageError);
  CHECK_THROWS_AS(step_for(graph, {a, a}), UsageError);
  CHECK_THROWS_AS(step_for(graph, {a, {"--output", "product"}}), UsageError);
}

TEST_CASE("a footprint needs a model that takes any size and has no global operation") {
  const std::string pool =
      "(float[1, 3, 8, 8] x) => (float[] y) { y = MaxPool<kernel_shape = [4, 4], strides = [2, 2], pads = "
      "[1, 1, 1, 1]>(x) }";
  const Value input{shared_engine().input({32, 32, 3}), true};
  const pipeline::Footprint footprint = step_for(pool, {{"--keep-size", ""}})->footprint(input);
  CHECK(footprint.radius == 1);
  CHECK(footprint.scale == 0.5);
  CHECK(footprint.alignment == 2);
  CHECK_THROWS_AS(step_for(pool)->footprint(input), UsageError);
  CHECK_THROWS_AS(step_for("(float[1, 3, H, W] x) => (float[] y) { y = Softmax(x) }")->footprint(input),
                  UsageError);
}

TEST_CASE("a comparison notices each kind of difference") {
  const auto agree = [](const Array& got, const Array& want, const pipeline::Tolerance& tolerance = {}) {
    return pipeline::compare(got, want, tolerance).mismatch.empty();
  };
  constexpr float inf = std::numeric_limits<float>::infinity();
  CHECK(agree(floats({1000.9F, 9e-6F, NAN, inf}), floats({1000, 0, NAN, inf})));
  CHECK_FALSE(agree(floats({1001.1F}), floats({1000})));
  CHECK_FALSE(agree(floats({NAN}), floats({1})));
  CHECK_FALSE(agree(floats({1}), floats({inf})));
  CHECK_FALSE(agree(floats({1, 1}, {1}), floats({1})));
  CHECK_FALSE(agree(ints({1}), longs({1})));
  CHECK_FALSE(agree(longs({(std::int64_t{1} << 60) + 1}), longs({std::int64_t{1} << 60})));
  CHECK_FALSE(agree(floats({1000, 0.9F}), floats({1000, 0})));
  CHECK(agree(floats({1000, 0.9F}), floats({1000, 0}), {.relative_to_max = true}));
  CHECK_FALSE(agree(floats({1000, 1.1F}), floats({1000, 0}), {.relative_to_max = true}));
}

}  // namespace
}  // namespace tessera::testing
