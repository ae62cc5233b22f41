// What users have from 0.1.0. Nothing in tests/release-1 is ever changed to suit a later release.

#include "tests/cli/models.hpp"

namespace tessera::testing {
namespace {

struct FirstRelease : Models {
  FirstRelease() { ok("cp -r '" TESSERA_SOURCE_FOLDER "/tests/release-1/.' ."); }
};

TEST_CASE_METHOD(FirstRelease, "a kernel file of 0.1.0 gives the same values") {
  ok("tessera run in/a.png --kernel ripple.glsl -o now.npy");
  CHECK(difference(values("now.npy"), values("ripple.npy")) < 1e-6);
}

TEST_CASE_METHOD(FirstRelease, "a batch of 0.1.0 is resumed, and its report goes on") {
  ok("tessera run in --kernel ripple.glsl --op transpose=1,0,2 -o out --resume --report report.jsonl");
  CHECK(json_members(text("report.jsonl"), "/status") ==
        std::vector<std::string>{"done", "done", "skipped", "skipped"});
}

TEST_CASE_METHOD(FirstRelease, "a tuning file of 0.1.0 picks its variant") {
  write("a.npy", Array::zeros({256, 256}, DType::Float32));
  // Where that is not the table's own choice.
  const std::string profile =
      "tessera profile a.npy --op matmul=a.npy --runs 1 --device-class tiled --cache-dir ";
  CHECK(ok(profile + "empty").out.find("registers-8x8") == std::string::npos);
  // Its name is a hash of the renderer's, which has the version of LLVM and the width of the CPU's vectors.
  ok("tessera tune a.npy --op matmul=a.npy --runs 1 --device-class tiled --cache-dir here; cp "
     "cache/tuning-*.txt "
     "here/tuning-*.txt");
  CHECK(ok(profile + "here").out.find("registers-8x8") != std::string::npos);
  CHECK(ok("tessera profile a.npy --op matmul=a.npy --runs 1 --device-class integrated --cache-dir here")
            .out.find("registers-8x8") == std::string::npos);
}

TEST_CASE_METHOD(FirstRelease, "a program for 0.1.0 compiles and passes its checks") {
  // It asks for the digit in a picture of one stroke, down the columns 13 and 14.
  write_model("digits.onnx", R"((float[1, 1, 28, 28] x) => (float[] y)
    <int64[2] rows = {1, 2}, int64[1] from = {12}, int64[1] to = {22}, int64[1] along = {1}> {
    columns = ReduceSum<keepdims = 0>(x, rows)
    y = Slice(columns, from, to, along) })");
  CHECK(ok("'" TESSERA_FIRST_HOST "' digits.onnx dump").out == "52 of 52\n");
}

}  // namespace
}  // namespace tessera::testing
