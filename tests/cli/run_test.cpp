// One file at a time, and the commands beside `run`.

#include <algorithm>

#include "tests/cli/shell.hpp"

namespace tessera::testing {
namespace {

bool mentions(const std::string& text, const std::string& word) {
  return text.find(word) != std::string::npos;
}

TEST_CASE_METHOD(Shell, "a picture is transposed and tiled, in each layout and stage") {
  write("in.png", noise({13, 9, 3}));
  const Array turned = transposed(values("in.png"));
  Array want = Array::zeros({18, 39, 3}, DType::UInt8);
  for (std::size_t i = 0; i < want.bytes.size(); ++i) want.bytes[i] = turned.bytes[i / 117 % 9 * 39 + i % 39];

  for (const std::string flags :
       {"", "--layout unpacked --stage fragment --max-texture-size 16", "--stage compute --precision f16"}) {
    INFO(flags);
    const Ran ran =
        ok("tessera run in.png --op transpose=1,0,2 --op tile=2,3,1 -o out.png --host-threshold 0 " + flags);
    CHECK(difference(values("out.png"), want) == 0);
    CHECK(mentions(ran.err, "llvmpipe"));
    CHECK(ran.out.empty());
  }
}

TEST_CASE_METHOD(Shell, "an image arrives as floats and keeps its channels and depth") {
  write("grey.png", Array::of<std::uint8_t>({1, 2, 1}, std::vector<std::uint8_t>{51, 255}));
  write("alpha.png", noise({5, 7, 4}));
  write("deep.png", Array::of<float>({1, 2, 1}, std::vector<float>{1 / 65535.0F, 0.75F}));
  ok("tessera run grey.png -o grey.npy; tessera run grey.png alpha.png deep.png -o out\n"
     "tessera run deep.png --depth 8 -o shallow.png");
  CHECK(difference(values("grey.npy"), Array::of<float>({1, 2, 1}, std::vector<float>{0.2F, 1})) < 1e-7);
  for (const std::string name : {"grey.png", "alpha.png", "deep.png"})
    CHECK(difference(values("out/" + name), values(name)) == 0);
  CHECK(values("shallow.png").values<int>() == std::vector{0, 191});
}

TEST_CASE_METHOD(Shell, "an array arrives as it is, from a file or a pipe, and steps keep their order") {
  write("in.npy", Array::of<int>({2}, std::vector{16777217, -3}));
  write("twice.npy", Array::of<int>({1}, std::vector{2}));
  ok("tessera run --op add=1 - --op tile=twice.npy --op mul=-2 --op add=5 -o - --host-threshold 0 <in.npy "
     ">out.npy");
  CHECK(values("out.npy").dtype == DType::Int32);
  CHECK(values("out.npy").values<int>() == std::vector{-33554431, 9, -33554431, 9});
}

TEST_CASE_METHOD(Shell, "a kernel with CRLF line ends takes --set and --repeat") {
  write("k.glsl",
        "#pragma tessera version 1\r\n#pragma tessera input float x wrap\r\n#pragma tessera input float "
        "source\r\n"
        "#pragma tessera uniform float dt = 1\r\n#pragma tessera output float y\r\n"
        "void main() { y = x_near(-1) + dt * source; }\r\n");
  write("in.npy", Array::of<float>({3}, std::vector<float>{1, 2, 3}));
  write("ones.npy", Array::of<float>({3}, std::vector<float>{1, 1, 1}));
  ok("tessera run in.npy --kernel k.glsl --set dt=0.5 --set source=ones.npy --repeat 301 -o out.npy");
  CHECK(values("out.npy").values<float>() == std::vector<float>{153.5, 151.5, 152.5});

  fails("tessera run in.npy --kernel k.glsl -o x.npy", 2, {"--set source=FILE"});
  fails("tessera run in.npy --op relu --set td=1 -o x.npy", 2, {"--set td"});
  fails("tessera run in.npy --op tile=2 --repeat 2 -o x.npy", 1, {"--repeat", "[3]", "[6]"});
  // 3 * 1.25^393 is the first to pass float32's range.
  fails("tessera run in.npy --op mul=1.25 --repeat 500 --check-finite -o x.npy", 1, {"step 393,", "[2]"});
  fails("tessera run in.npy --op sub=2 --op reciprocal --check-finite -o x.npy", 1, {"reciprocal", "[1]"});
}

TEST_CASE_METHOD(Shell, "a vector from a kernel with no input takes the place of the channels") {
  write("fill.glsl",
        "#pragma tessera version 1\n#pragma tessera output vec2 y\nvoid main() { y = vec2(1.0, 2.0); }\n");
  const Shape like = GENERATE(Shape{5, 7}, Shape{5, 7, 3}, Shape{5, 7, 9});
  write("in.npy", noise(like));
  ok("tessera run in.npy --kernel fill.glsl -o out.npy");
  CHECK(values("out.npy").shape == Shape{5, 7, 2});
}

TEST_CASE_METHOD(Shell, "--set is for the kernel before it, or for all if it comes first") {
  write("gain.glsl",
        "#pragma tessera version 1\n#pragma tessera input float x\n#pragma tessera uniform vec2 step_size\n"
        "#pragma tessera output float y\nvoid main() { y = x * step_size.y; }  // At any position.\n");
  write("in.npy", Array::of<float>({1}, std::vector<float>{1}));
  const auto gain = [&](const std::string& steps) {
    ok("tessera run in.npy -o out.npy " + steps);
    return values("out.npy").values<float>().at(0);
  };
  CHECK(gain("--kernel gain.glsl --set step_size=0,2 --kernel gain.glsl --set step_size=5") == 10);
  CHECK(
      gain("--set step_size=3 --kernel gain.glsl --kernel gain.glsl --set step_size=2 --kernel gain.glsl") ==
      18);
  fails("tessera run in.npy -o x.npy --kernel gain.glsl --set step_size=1 --set step_size=2", 2, {"twice"});
  fails("tessera run in.npy -o x.npy --kernel gain.glsl --set step_size=1 --set td=2", 2,
        {"td", "gain.glsl"});
  fails("tessera run in.npy -o x.npy --kernel /dev/zero", 1, {"limit", "1048576"});

  // Neither its names nor its comments make a kernel read positions.
  write("in.png", noise({20, 20, 3}));
  ok("tessera run in.png --kernel gain.glsl --set step_size=1 --patch 8 -o out.png");
  CHECK(difference(values("out.png"), values("in.png")) == 0);
}

TEST_CASE_METHOD(Shell, "--check-finite names the op, whatever follows it") {
  write("in.png", noise({4, 4, 3}));
  fails("tessera run in.png --op sub=2 --op sqrt --op add=1 --check-finite -o x.png", 1, {"'sqrt'", "NaN"});
  fails("tessera run in.png --op add=1 --op div=0 --op tanh --check-finite -o x.npy", 1, {"'div'", "Inf"});
}

TEST_CASE_METHOD(Shell, "-o is a file or a folder by its name, however many inputs there are") {
  write("-a.png", noise({4, 4, 3}));
  write("b.png", noise({4, 4, 3}));
  ok("tessera run -o one -- -a.png; tessera run b.png -o two.d/ -- -a.png; tessera run b.png -o /dev/null\n"
     "tessera run <(cat b.png) --format npy -o /dev/stdout >piped.npy");
  fails("tessera run ./-a.png b.png -o all.gif", 2, {"gif", "end a folder's name with /"});
  ok("tessera run b.png --format png -o /dev/fd/3 3>x; cmp x b.png; tessera run b.png --format jpg -o "
     "x.jpeg");
  fails("tessera run b.png -o x", 2, {"--format"});
  ok("rm x x.jpeg");
  CHECK(files(".") == "-a.png b.png one/-a.png piped.npy two.d/-a.png two.d/b.png");
  CHECK(values("piped.npy").shape == Shape{4, 4, 3});
}

TEST_CASE_METHOD(Shell, "bad input gets one line, a status and no output") {
  write("in.png", noise({40, 40, 3}));
  write("text.png", "not a picture");
  write("cut.png", text("in.png").substr(0, 2000));
  struct Row {
    std::string arguments;
    int status;
    std::string cause;
  };
  for (const Row& row : std::vector<Row>{
           {"in.png --op transpose=0,0,1", 1, "transpose"},
           {"in.png --op tile=2,3", 1, "tile"},
           {"in.png --op tile=40,40,1 --memory-budget 1M", 1, "budget"},
           {"in.png --op reshape=-1", 1, ".npy"},
           {"in.png --max-pixels 1599", 1, "40x40"},
           {"in.png --require-gpu", 1, "software"},
           {"in.png --device 99", 1, "99"},
           {"cut.png", 1, "cut.png: the image is truncated"},
           {"text.png", 1, "text.png: this is not"},
           {"absent.png", 1, "absent.png"},
           {"in.png --op tilt=2", 2, "tilt"},
           {"in.png --op tile=1.5,1,1", 2, "1.5"},
           {"in.png --op pad=1,1,1", 2, "it is written pad="},
           {"in.png --op tile=in.png,2", 2, "whole numbers"},
           {"in.png --op split_evenly=2", 2, "folder"},
           {"in.png --layout diagonal", 2, "packed"},
           {"in.png --op relu --variant fastest", 2, "they offer"},
           {"in.png --shard 3/3", 2, "--shard"},
           {"in.png --frobnicate", 2, "--frobnicate"},
           {"in.png text.png", 2, "folder"},
           {"in.png --scale 2", 2, "--scale is for a --model"},
           {"in.png --threshold 0.5", 2, "--threshold needs --boxes"},
           {"in.png --pixel-format rgba", 2, "--size"},
           {"in.png --matrix bt709", 2, "--matrix is for video"},
       }) {
    const std::string message =
        fails("tessera run " + row.arguments + " -o out.png", row.status, {row.cause});
    INFO(message);
    CHECK(std::ranges::count(message, '\n') == 1);
  }
  fails("tessera run in.png -o out.bmp", 2, {"bmp"});
  fails("tessera run in.png -o ./in.png", 2, {"overwritten"});
  fails("tessera run in.png", 2, {"-o"});
  CHECK(files(".") == "cut.png in.png text.png");
}

TEST_CASE_METHOD(Shell, "help has examples, and info says that the renderer is software") {
  for (const std::string command : {"", "run", "info", "ops", "check", "profile", "tune", "bench"}) {
    CHECK(mentions(ok("tessera " + command + " --help").out, "Example"));
  }
  fails("tessera", 2, {"run"});
  const std::string info = ok("tessera info --max-texture-size 777").out;
  CHECK((mentions(info, "software renderer") && mentions(info, "777")));
  CHECK(mentions(ok("tessera ops").out, "transpose=[AXIS...]"));
}

TEST_CASE_METHOD(Shell, "profile lists the passes and writes a trace, and tune writes its choices") {
  write("a \"b\".npy", Array::zeros({64, 64}, DType::Float32));
  const std::string steps = " a*.npy --op \"matmul=$(echo a*.npy)\" --op relu --runs 1 ";
  const std::string table = ok("tessera profile" + steps + "--trace trace.json").out;
  CHECK((mentions(table, "GFLOP/s") && mentions(table, "matmul") && mentions(table, "[64, 64]")));
  CHECK(json_members(text("trace.json"), "/traceEvents/1/ph").at(0) == "X");
  CHECK(std::stod(json_members(text("trace.json"), "/traceEvents/1/dur").at(0)) > 0);

  fails("tessera tune" + steps + "--only matmul", 2, {"--only"});
  const Ran tuned = ok("tessera tune" + steps + "--cache-dir cache");
  CHECK(mentions(tuned.out, "tuned"));
  CHECK(mentions(files("cache"), "tuning"));
}

}  // namespace
}  // namespace tessera::testing
