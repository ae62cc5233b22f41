#include <tessera/ops/movement.hpp>
#include <tessera/unstable/model.hpp>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

onnx::Network picture_network(const std::string& nodes) {
  return text_network(R"((float[1, 1, H, W] x) => (float[] y) <
    float[1, 1, 3, 3] w = {1.0, -2.0, 3.0, 4.0, 5.0, -6.0, 7.0, 8.0, 9.0}, float[4, 1, 1, 1] four = {1.0, 2.0, 3.0, 4.0},
    float[4] twice = {1.0, 1.0, 2.0, 2.0}, int64[8] border = {0, 0, 1, 1, 0, 0, 1, 1}, int64[1] channel = {1},
    int64[6] blocks = {1, 1, 2, 2, 16, 16}, int64[4] shuffled = {1, 1, 32, 32}> {)" +
                      nodes + "}");
}

unstable::ReceptiveField field_of(const std::string& nodes) {
  return unstable::receptive_field(picture_network(nodes), {1, 1, 16, 16}, 2, 3);
}

TEST_CASE("radii add up through convolutions") {
  const auto [obstacle, rows, columns] =
      field_of(R"(p = Pad<mode = "reflect">(x, border) a = Conv(p, w) r = Relu(a)
    b = Conv<dilations = [3, 1], pads = [3, 1, 3, 1]>(r, w) j = Concat<axis = 1>(b, x) y = ReduceMax(j, channel))");
  REQUIRE(obstacle.empty());
  CHECK(rows.radius == 4);
  CHECK(columns.radius == 2);
  CHECK(rows.alignment == 1);
}

TEST_CASE("a pixel shuffle scales, however it is written") {
  for (const char* shuffle :
       {"y = DepthToSpace<blocksize = 2>(c)",
        "b = Reshape(c, blocks) t = Transpose<perm = [0, 1, 4, 2, 5, 3]>(b) y = Reshape(t, shuffled)"}) {
    const auto [obstacle, rows, columns] = field_of(std::string("c = Conv(x, four) ") + shuffle);
    INFO(obstacle);
    REQUIRE(obstacle.empty());
    CHECK(rows.upscale == 2);
    CHECK(columns.upscale == 2);
    CHECK(columns.output_axis == 3);
  }
}

TEST_CASE("a patch matches the whole picture beyond the radius") {
  const models::Network network = picture_network(R"(a = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w)
    b = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a) c = Resize<mode = "linear">(b, , twice) d = Add(a, c)
    y = ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 1]>(d, w))");
  const Tensor picture = shared_engine().tensor(scattered({1, 1, 64, 4}));
  const auto [obstacle, rows, columns] = unstable::receptive_field(network, picture.shape(), 2, 3);
  INFO(obstacle);
  REQUIRE(obstacle.empty());
  CHECK(rows.alignment == 4);
  CHECK(rows.upscale == rows.downscale);
  REQUIRE(rows.radius < 16);

  const Tensor patch = network(slice(picture, 2, {12, 52}));
  check_same(read_computed(slice(patch, 2, {rows.radius, 40 - rows.radius})),
             read_computed(slice(network(picture), 2, {12 + rows.radius, 52 - rows.radius})));
}

TEST_CASE("what forbids patches is named") {
  CHECK(field_of("g = GlobalAveragePool(x) y = Mul(x, g)").obstacle ==
        "GlobalAveragePool 'g' reads the whole image");
  CHECK(field_of("y = Softmax(x)").obstacle.starts_with("Softmax 'y'"));
  CHECK(field_of("y = Flatten(x)").obstacle.starts_with("Flatten 'y'"));
  CHECK(field_of("t = Transpose<perm = [0, 1, 3, 2]>(x) y = Add(x, t)").obstacle.starts_with("Add 'y'"));
  CHECK(field_of("s = Shape(x) k = ConstantOfShape(s) y = Add(x, k)").obstacle.starts_with("Add 'y'"));
  CHECK(field_of(R"(y = Resize<coordinate_transformation_mode = "align_corners">(x, , twice))")
            .obstacle.starts_with("Resize 'y'"));
  CHECK(field_of("n = Size(x) f = Cast<to = 1>(n) y = Div(x, f)").obstacle ==
        "Div 'y' computes with the size of the image");
  CHECK(field_of("s = Shape(x) c = Gather(s, channel) f = Cast<to = 1>(c) y = Div(x, f)").obstacle.empty());
  CHECK(field_of("y = Conv(x, w)").obstacle == "the output 'y' loses or gains a border");
}

}  // namespace
}  // namespace tessera::testing
