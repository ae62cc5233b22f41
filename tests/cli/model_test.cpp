// What needs models: patches, colour and boxes.

#include "tests/cli/models.hpp"

namespace tessera::testing {
namespace {

TEST_CASE_METHOD(Models, "patches match the whole, with strides, scaling and odd sizes") {
  write_model("net.onnx", "(float[1, 3, H, W] x) => (float[] y) <" + weights("a", {4, 3, 3, 3}) + ", " +
                              weights("b", {48, 4, 3, 3}) + R"(> {
    half = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, a)
    wide = Conv<pads = [2, 2, 2, 2], dilations = [2, 2]>(half, b)
    y = DepthToSpace<blocksize = 4>(wide) })");
  write("in.png", noise({47, 54, 3}));
  write("large.png", noise({300, 400, 3}));
  ok("run() { tessera run --op blur=0.6 --model net.onnx --op sqrt \"$@\"; }\n"
     "run in.png -o whole.npy; run in.png --patch 9 -o patched.npy\n"
     "run large.png -o whole.png; run large.png --patch auto --memory-budget 2M -o patched.png");
  CHECK(values("whole.npy").shape == Shape{96, 108, 3});
  CHECK(difference(values("patched.npy"), values("whole.npy")) < 1e-6);
  CHECK(difference(values("patched.png"), values("whole.png")) <= 1);
  fails("tessera run large.png --model net.onnx --memory-budget 2M -o out.png", 1, {"budget", "--patch"});
}

TEST_CASE_METHOD(Models, "a result whose length depends on the data is written at that length") {
  const std::string start = R"((float[4] x) => (float[] y) <float zero = {0}, int64[1] two = {2}> {
    positive = Greater(x, zero)
    kept = Compress<axis = 0>(x, positive))";
  write_model("counted.onnx", start + " y = Neg(kept) }");
  // The pad's length is a value that only the GPU has.
  write_model("waiting.onnx", start + " n = Shape(kept) pads = Tile(n, two) y = Pad(kept, pads) }");
  write("in/a.npy", Array::of<float>({4}, std::vector<float>{1, -2, 3, 0}));
  write("in/b.npy", Array::of<float>({4}, std::vector<float>{0, 0, 0, 5}));
  ok("tessera run in --model counted.onnx -o counted/; tessera run in --model waiting.onnx -o waiting/");
  CHECK(values("counted/a.npy").values<float>() == std::vector<float>{-1, -3});
  CHECK(values("counted/b.npy").values<float>() == std::vector<float>{-5});
  CHECK(values("waiting/a.npy").values<float>() == std::vector<float>{0, 0, 1, 3, 0, 0});
  CHECK(values("waiting/b.npy").values<float>() == std::vector<float>{0, 5, 0});
  fails("tessera run in/a.npy --model counted.onnx --op abs -o out.npy", 2, {"depends on the data"});
}

TEST_CASE_METHOD(Models, "a model's table is not written as a picture") {
  write_model("net.onnx", R"((float[1, 3, 8, 8] x) => (float[] y) <int64[2] rows = {48, 4}> {
    below = Neg(x)
    y = Reshape(below, rows) })");
  write("in.png", noise({8, 8, 3}));
  ok("tessera run in.png --model net.onnx -o out/");
  CHECK(values("out/in.npy").shape == Shape{48, 4});
}

TEST_CASE_METHOD(Models, "patches match the whole where a model pads or rounds by the size") {
  write_model("same.onnx", "(float[1, 3, H, W] x) => (float[] y) <" + weights("w", {3, 3, 3, 3}) + R"(> {
    half = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, w)
    y = Conv<auto_pad = "SAME_LOWER", strides = [3, 3]>(half, w) })");
  write_model("valid.onnx", "(float[1, 3, H, W] x) => (float[] y) <" + weights("v", {3, 3, 2, 2}) + ", " +
                                weights("w", {3, 3, 3, 3}) + R"(> {
    less = Conv(x, v)
    y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(less, w) })");
  write_model("half.onnx", R"((float[1, 3, H, W] x) => (float[] y) <float[4] s = {1, 1, 0.5, 0.5}> {
    y = Resize<mode = "linear">(x, , s) })");
  for (const Shape& shape : {Shape{30, 513, 3}, {518, 29, 3}, {41, 52, 3}}) {
    write("in.png", noise(shape));
    for (const std::string model : {"same.onnx", "valid.onnx", "half.onnx"}) {
      INFO(model << to_string(shape));
      ok("run() { tessera run in.png --model " + model +
         " \"$@\"; }; run -o whole.npy; run --patch 16 -o patched.npy");
      CHECK(difference(values("patched.npy"), values("whole.npy")) < 1e-6);
    }
  }
}

TEST_CASE_METHOD(Models, "patches take a picture that is too large for a tensor of the model") {
  // Its largest tensor has 4,096 elements for each value, of which one is used.
  write_model("net.onnx", R"((float[1, 1, H, W] x) => (float[] y) <
    int64[4] many = {1, 4096, 1, 1}, int64[1] zero = {0}, int64[1] one = {1}> {
    wide = Expand(x, many)
    y = Slice(wide, zero, one, one) })");
  write("in.png", noise({731, 801, 1}));
  fails("tessera run in.png --model net.onnx -o out.png", 1, {"limit"});
  ok("tessera run in.png --model net.onnx --patch 400 -o out.png");
  CHECK(difference(values("out.png"), values("in.png")) == 0);
}

TEST_CASE_METHOD(Models, "patches refuse a model for the picture's own size") {
  // It scales back to the size that it was given, which at an odd size is by no whole factor.
  write_model("net.onnx", R"((float[1, 3, H, W] x) => (float[] y) {
    half = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
    size = Shape(x)
    y = Resize<mode = "linear">(half, , , size) })");
  write("in.png", noise({4, 601, 3}));
  fails("tessera run in.png --model net.onnx --patch 16 -o out.png", 2, {"Resize", "not whole"});
}

TEST_CASE_METHOD(Models, "a video's pixel aspect follows a model") {
  write("in.y4m", "YUV4MPEG2 W12 H8 It A1:1 C444\nFRAME\n" + std::string(12 * 8 * 3, 'x'));
  const auto header = [&](const std::string& sides, const std::string& node) {
    write_model("net.onnx", "(float[1, 3, " + sides + "] x) => (float[] y) { y = " + node + "(x) }");
    return ok("tessera run in.y4m --model net.onnx -o out.y4m; head -1 out.y4m | cut -d' ' -f2-5").out;
  };
  CHECK(header("8, 8", "Softmax") == "W8 H8 It A3:2\n");
  CHECK(header("H, W", "MaxPool<kernel_shape = [3, 3]>") == "W10 H6 Ib A1:1\n");
  CHECK(header("H, W", "MaxPool<kernel_shape = [1, 2], strides = [1, 2]>") == "W6 H8 It A2:1\n");
}

TEST_CASE_METHOD(Models, "an array is fed as it is, so flags for pictures are refused") {
  write_model("net.onnx", "(float[1, 3, 2, 2] x) => (float[] y) { y = Relu(x) }");
  write("in.npy", Array::zeros({1, 3, 2, 2}, DType::Float32));
  for (const std::string flag : {"--scale 2", "--mean 1", "--std 2", "--bgr"})
    fails("tessera run in.npy --model net.onnx -o out.npy " + flag, 2, {"for pictures", "net.onnx"});
}

TEST_CASE_METHOD(Models, "patches refuse what looks at the whole image") {
  write_model("net.onnx", "(float[1, 3, H, W] x) => (float[] y) { m = GlobalAveragePool(x) y = Sub(x, m) }");
  write("in.png", noise({20, 20, 3}));
  fails("tessera run in.png --model net.onnx --patch 8 -o out.png", 2, {"GlobalAveragePool"});
  fails("tessera run in.png --op flip=0 --patch 8 -o out.png", 2, {"flip"});
}

TEST_CASE_METHOD(Models, "patches refuse a model that has its size built in") {
  write("same.png", noise({20, 20, 3}));
  write("larger.png", noise({30, 40, 3}));
  const auto refuses = [&](const std::string& picture, const std::string& sizes) {
    write_model("net.onnx", "(float[1, 3, 20, 20] x) => (float[] y) <int64[4] s = {" + sizes +
                                "}> { y = Reshape(x, s) }");
    fails("tessera run " + picture + " --model net.onnx --patch 8 -o out.png", 2,
          {"--patch: net.onnx cannot run in patches", "fixed size", "Reshape"});
  };
  refuses("larger.png", "1, 3, 20, 20");
  refuses("same.png", "1, 3, 20, 20");
  refuses("same.png", "1, 3, -1, 20");
}

TEST_CASE_METHOD(Models, "colour and alpha survive a model that sees only luma") {
  write_model(
      "net.onnx",
      R"((float[1, 1, H, W] x) => (float[] y) <float[4, 1, 1, 1] w = {1, 1, 1, 1}, float[4] b = {0.2, 0.2, 0.2, 0.2}> {
    four = Conv(x, w, b)
    y = DepthToSpace<blocksize = 2>(four) })");
  const auto flat = [](std::int64_t side, const std::vector<int>& colour) {
    Array pixels = Array::zeros({side, side, 4}, DType::UInt8);
    for (std::size_t i = 0; i < pixels.bytes.size(); ++i)
      pixels.bytes[i] = static_cast<std::byte>(colour[i % 4]);
    return pixels;
  };
  write("flat.png", flat(10, {200, 100, 30, 77}));
  write("noise.png", noise({10, 10, 4}));
  ok("tessera run flat.png noise.png --model net.onnx -o out; tessera run noise.png --model net.onnx --patch "
     "3 -o patched.png");
  CHECK(difference(values("out/flat.png"), flat(20, {251, 151, 81, 77})) == 0);
  CHECK(difference(values("patched.png"), values("out/noise.png")) <= 1);
  ok("tessera run flat.png --model net.onnx --resize-back -o same.png");
  CHECK(difference(values("same.png"), flat(10, {251, 151, 81, 77})) == 0);
}

TEST_CASE_METHOD(Models,
                 "boxes are thresholded, suppressed within a class, and given in the image's pixels") {
  write_model("net.onnx", R"((float[1, 3, 8, 8] x) => (float[] scores, float[] boxes) <
    float[1, 5, 3] s = {0.0, 0.1, 0.1,  0.9, 0.6, 0.0,  0.0, 0.8, 0.0,  0.0, 0.0, 0.7,  0.9, 0.3, 0.0},
    float[1, 5, 4] b = {0.0, 0.0, 1.0, 1.0,  0.1, 0.1, 0.5, 0.5,  0.1, 0.2, 0.5, 0.5,  0.1, 0.2, 0.5, 0.5,
                        0.6, 0.6, 1.5, 0.9}> {
    least = ReduceMin<keepdims = 0>(x)
    scores = Add(s, least)
    boxes = Add(b, least) })");
  write("in.png", Array::zeros({50, 200, 3}, DType::UInt8));
  const std::string command = "tessera run in.png --model net.onnx --boxes scores,boxes";
  CHECK(ok(command).out == R"({"version":1,"input":"in.png","width":200,"height":50,"boxes":[)"
                           R"({"class":1,"score":0.8,"x1":20.0,"y1":10.0,"x2":100.0,"y2":25.0},)"
                           R"({"class":2,"score":0.7,"x1":20.0,"y1":10.0,"x2":100.0,"y2":25.0}]})"
                           "\n");
  ok(command + " --threshold 0.2 --iou 0.8 -o out");
  CHECK(json_members(text("out/in.jsonl"), "/boxes/2/score").at(0) == "0.6");
  CHECK(json_members(text("out/in.jsonl"), "/boxes/3/x2").at(0) == "200.0");
  fails("tessera run in.png --model net.onnx --boxes score,boxes", 2, {"'score'", "scores, boxes"});
  fails("tessera run in.png --model net.onnx --boxes boxes,scores", 2, {"[N, 4]"});
}

TEST_CASE_METHOD(Models, "boxes are in the original's pixels whatever came before, or are refused") {
  // It finds one box, from 10% to 50% of the width and from 20% to 50% of the height.
  write_model("net.onnx", detector);
  write_model("double.onnx",
              "(float[1, 3, H, W] x) => (float[] y) <float[4] s = {1, 1, 2, 2}> { y = Upsample(x, s) }", 9);
  write_model("turn.onnx", "(float[1, 3, H, W] x) => (float[] y) { y = Transpose<perm = [0, 1, 3, 2]>(x) }");
  const std::string kernel =
      "#pragma tessera version 1\n#pragma tessera input float x\n#pragma tessera output float y\n";
  write("dim.glsl", kernel + "void main() { y = x * 0.5; }");
  write("shift.glsl", kernel + "void main() { y = x_near(0, 9); }");
  write("in.png", Array::zeros({50, 200, 3}, DType::UInt8));
  const std::string detect = " --model net.onnx --boxes scores,boxes";
  const auto corners = [](const std::string& line) {
    std::string text;
    for (const char* name : {"x1", "y1", "x2", "y2"})
      text += " " + json_members(line, std::string("/boxes/0/") + name).at(0);
    return text.substr(1);
  };
  for (const auto& [steps, want] : std::vector<std::pair<std::string, std::string>>{
           {"--op mul=2 --op blur=1 --kernel dim.glsl --model double.onnx", "20.0 10.0 100.0 25.0"},
           {"--op slice=10:30,-100:", "110.0 14.0 150.0 20.0"},
           {"--op slice=::-2,::4", "18.5 25.5 98.5 40.5"},
           {"--op pad=0,50,20,180,0,0", "20.0 20.0 180.0 50.0"},
           {"--op pad=0,0,300,0,0,0", "null null null null"},
           {"--op letterbox=100,100", "20.0 0.0 100.0 26.0"},
           // Three whole rows of 16 pixels are left, and twelve columns.
           {"--op resize=scale=1/16", "19.2 9.6 96.0 24.0"},
           {"--op flip=-2", "100.0 10.0 180.0 25.0"},
           {"--op resize=25,100 --op slice=:,50: --op transpose=1,0,2 --op flip=0",
            "150.0 5.0 180.0 25.0"}}) {
    INFO(steps);
    CHECK(corners(ok("tessera run in.png " + steps + detect).out) == want);
  }
  CHECK(corners(ok("head -c 30000 /dev/zero | tessera run - --size 200x50 --op slice=25:" + detect).out) ==
        "20.0 30.0 100.0 37.5");
  fails("tessera run in.png --op tile=1,2,1" + detect, 2, {"--boxes: tile", "original"});
  fails("tessera run in.png --kernel shift.glsl" + detect, 2, {"--boxes: shift.glsl"});
  fails("tessera run in.png --model turn.onnx" + detect, 2, {"--boxes: turn.onnx"});
}

TEST_CASE_METHOD(Models, "ultraface finds the one face of the astronaut") {
  SKIP_UNLESS(!shared_folder().empty(), "TESSERA_SHARED_DIR is not set");
  const std::string line = ok("cd \"$TESSERA_SHARED_DIR\"; tessera run images/astronaut.png --model "
                              "models/ultraface_rfb320/model.onnx "
                              "--scale 1 --mean 127 --std 128 --boxes scores,boxes")
                               .out;
  CHECK(json_members(line, "/boxes/1").at(0) == "null");
  const auto edge = [&](const std::string& name) {
    return std::stod(json_members(line, "/boxes/0/" + name).at(0));
  };
  // The eyes are at (204, 101) and (246, 103), and the mouth at (224, 145).
  CHECK((edge("x1") > 160 && edge("x1") < 195 && edge("x2") > 255 && edge("x2") < 290));
  CHECK((edge("y1") > 40 && edge("y1") < 90 && edge("y2") > 155 && edge("y2") < 200));
}

}  // namespace
}  // namespace tessera::testing
