// Models as they come: padding, bars, state, labels and YOLO's outputs.

#include <algorithm>
#include <array>

#include "tests/cli/models.hpp"

namespace tessera::testing {
namespace {

using Texts = std::vector<std::string>;

struct Detectors : Models {
  /// One that takes 64x64 and always gives these numbers.
  void write_constant(const std::string& name, const std::string& shape, const std::string& numbers) const {
    write_model(
        name, "(float[1, 3, 64, 64] x) => (float[] out) <float" + shape + " c = {" + numbers +
                  "}, float zero = {0}> { m = ReduceMin<keepdims = 0>(x) n = Mul(m, zero) out = Add(c, n) }");
  }
};

TEST_CASE_METHOD(Models, "--pad-to feeds a model whose sides must be multiples, and an error names it") {
  write_model("net.onnx",
              R"((float[1, 3, H, W] x) => (float[] y) <float[4] up = {1, 1, 8, 8}, float zero = {0}> {
    small = MaxPool<kernel_shape = [8, 8], strides = [8, 8]>(x)
    large = Resize(small, , up)
    nothing = Mul(large, zero)
    y = Add(x, nothing) })");
  write("in.png", noise({21, 30, 3}));
  fails("tessera run in.png --model net.onnx -o out.png", 1, {"add --pad-to 8"});
  ok("tessera run in.png --model net.onnx --pad-to 8 -o out.png");
  CHECK(difference(values("out.png"), values("in.png")) == 0);
  fails("tessera run in.png --model net.onnx --letterbox -o out.png", 2, {"--pad-to"});

  write_model("twice.onnx",
              "(float[1, 3, H, W] x) => (float[] y) <float[4] up = {1, 1, 2, 2}> { y = Resize(x, , up) }");
  ok("tessera run in.png --model twice.onnx --pad-to 16 -o padded.png\n"
     "tessera run in.png --model twice.onnx -o plain.png");
  CHECK(difference(values("padded.png"), values("plain.png")) == 0);
}

TEST_CASE_METHOD(Models, "a precision can be for one model alone") {
  write_model("net.onnx", "(float[N, N] x) => (float[] y) { a = MatMul(x, x) y = MatMul(a, x) }");
  write("in.npy", Array::of<float>({64, 64}, std::vector<float>(4096, 1.0002F)));
  const auto result = [&](const std::string& steps) {
    ok("tessera run in.npy -o out.npy --model net.onnx --model-precision f16 " + steps);
    return values("out.npy").values<float>().front();
  };
  // Halves round the first product, 64.03, to 64.
  CHECK(result("") < 4097);
  CHECK(result("--from input --model net.onnx") == Approx(4096 * 1.0006));
}

TEST_CASE_METHOD(Models, "--letterbox feeds grey bars, and cuts them off a result") {
  write_model("same.onnx", "(float[1, 3, 8, 8] x) => (float[] y) { y = Identity(x) }");
  write_model("flat.onnx", "(float[1, 3, 8, 8] x) => (float[] y) <int64[1] s = {-1}> { y = Reshape(x, s) }");
  write("in.png", noise({4, 8, 3}));
  ok("tessera run in.png --model same.onnx --letterbox -o out.png\n"
     "tessera run in.png --model flat.onnx --letterbox --scale 1 --op round -o fed.npy");
  CHECK(difference(values("out.png"), values("in.png")) == 0);
  const std::vector<float> fed = values("fed.npy").values<float>();
  CHECK((fed[15] == 114 && fed[16] == values("in.png").values<int>()[0] && fed[48] == 114));
  fails("tessera run in.png --model same.onnx --pad-to 8 -o out.png", 2, {"--letterbox"});
}

TEST_CASE_METHOD(Models, "--state carries an output to the next frame, in order") {
  // The first has a state that grows from one element, and the second one that must have its size at once.
  write_model(
      "grows.onnx",
      R"((float[1, 3, H, W] x, float[N, C, A, B] last) => (float[] y, float[] next) <float zero = {0}> {
    nothing = Mul(x, zero)
    y = Add(nothing, last)
    next = Identity(x) })");
  write_model("sized.onnx", R"((float[1, 3, H, W] x, float[1, 3, H, W] last) => (float[] y, float[] next)
    <int64[1] from = {3}, int64[1] to = {6}, int64[1] axis = {1}> {
    both = Concat<axis = 1>(x, last)
    y = Slice(both, from, to, axis)
    next = Identity(x) })");
  const Array frames = noise({60, 6, 8, 3});
  const std::string bytes(reinterpret_cast<const char*>(frames.bytes.data()), frames.bytes.size());
  write("in.rgb", bytes);
  constexpr std::size_t frame = 6 * 8 * 3;
  for (const std::string model : {"grows.onnx", "sized.onnx"}) {
    ok("tessera run in.rgb --size 8x6 -j 9 --model " + model + " --state next=last -o out.rgb");
    CHECK(text("out.rgb") == std::string(frame, '\0') + bytes.substr(0, bytes.size() - frame));
  }
  write("in/a.png", noise({6, 8, 3}));
  write("in/b.png", noise({6, 8, 3}, 2));
  ok("tessera run in/a.png --model sized.onnx --state next=last --input last=in/b.png -o first.png");
  CHECK(difference(values("first.png"), values("in/b.png")) == 0);
  fails("tessera run in --model sized.onnx --state next=last -o out", 2, {"--state", "video"});
  fails("tessera run in/a.png --model sized.onnx --state last=next -o out.png", 2, {"has only y, next"});
}

TEST_CASE_METHOD(Detectors, "--boxes reads YOLO's outputs through the bars, and --labels names the classes") {
  // A dog, a lesser copy of it that is also a little of a cat, a cat, and boxes of nothing.
  const std::vector<std::vector<float>> boxes{
      {16, 32, 16, 8, 0.6F, 0.9F}, {17, 32, 16, 8, 0.1F, 0.8F}, {48, 24, 8, 8, 0.7F, 0}};
  std::string v5;
  std::string v8;
  for (std::size_t i = 0; i < 10; ++i) {
    for (std::size_t k = 0; k < 6; ++k) {
      v5 += std::string(k == 4 ? ",0.5," : ",") + std::to_string(i < 3 ? boxes[i][k] * (k < 4 ? 1 : 2) : 0);
      const std::size_t at = i * 6 + k;
      v8 += "," + std::to_string(at % 10 < 3 ? boxes[at % 10][at / 10] : 0);
    }
  }
  write_constant("v5.onnx", "[1, 10, 7]", v5.substr(1));
  write_constant("v8.onnx", "[1, 6, 10]", v8.substr(1));
  write("in.png", Array::zeros({64, 128, 1}, DType::UInt8));
  write("names", "\xEF\xBB\xBF\"tabby cat\"\r\n\r\n'dog'  \r\n\r\n");
  for (const std::string model : {"v5.onnx", "v8.onnx"}) {
    const std::string run = "tessera run in.png --model " + model + " --letterbox --boxes out --labels names";
    const std::string line = ok(run).out;
    CHECK(line.ends_with(
        R"("boxes":[{"class":1,"score":0.9,"x1":16.0,"y1":24.0,"x2":48.0,"y2":40.0,"label":"dog"},)"
        R"({"class":0,"score":0.7,"x1":88.0,"y1":8.0,"x2":104.0,"y2":24.0,"label":"tabby cat"}]})"
        "\n"));

    ok(run + " -o drawn.png");
    Array want = Array::zeros({64, 128, 3}, DType::UInt8);
    for (const auto& [left, top, right, bottom, is_cyan] :
         {std::array{16, 24, 48, 40, 0}, {88, 8, 104, 24, 1}}) {
      for (int y = top; y < bottom; ++y) {
        for (int x = left; x < right; ++x) {
          if (std::min({x - left, y - top, right - 1 - x, bottom - 1 - y}) >= 2) continue;
          std::fill_n(want.bytes.begin() + (y * 128 + x) * 3 + 1, 1 + is_cyan, std::byte{255});
        }
      }
    }
    CHECK(difference(values("drawn.png"), want) == 0);
  }
  fails("tessera run in.png --model v8.onnx --boxes out -o drawn.bmp", 2, {"drawn.bmp"});
  write("names", "cat\n");
  fails("tessera run in.png --model v8.onnx --boxes out --labels names", 2, {"1 names", "2 classes"});
  write_constant("flat.onnx", "[4]", "1, 2, 3, 4");
  fails("tessera run in.png --model flat.onnx --boxes out", 2, {"[1, 4 + classes, N]"});
}

TEST_CASE_METHOD(Models, "drawn boxes follow the steps before the detector, in pictures and in video") {
  write_model("net.onnx", detector);
  write("in/a.png", Array::zeros({40, 20, 3}, DType::UInt8));
  const std::string steps = " --op flip=0 --op transpose=1,0,2 --model net.onnx --boxes scores,boxes ";
  ok("tessera run in" + steps + "--format png -o out");
  CHECK(json_members(ok("tessera run in/a.png" + steps).out, "/boxes/0/y2") == Texts{"36.0"});
  const std::vector<int> pixels = values("out/a.png").values<int>();
  const auto green = [&](std::size_t x, std::size_t y) { return pixels[(y * 20 + x) * 3 + 1]; };
  CHECK((green(4, 20) == 255 && green(9, 35) == 255 &&
         green(3, 20) + green(4, 19) + green(10, 35) + green(9, 36) == 0));
  ok("head -c 2400 /dev/zero | tessera run - --size 20x40" + steps +
     "-o drawn.rgb\n"
     "ffmpeg -i out/a.png -f rawvideo -pix_fmt rgb24 want.rgb; cmp drawn.rgb want.rgb");
}

}  // namespace
}  // namespace tessera::testing
