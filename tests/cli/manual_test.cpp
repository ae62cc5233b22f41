// The manual's shell examples, as they stand in its pages.

#include <sstream>

#include "tests/cli/models.hpp"

namespace tessera::testing {
namespace {

struct Manual : Models {
  /// Runs each, with the programs in bin/ first, and checks that it wrote the files that it names.
  void run_examples(const std::string& page) const {
    // Each example ends in a form feed. tools/dev is what runs this test.
    std::istringstream examples(
        ok("sed -n '/^```sh$/,/^```$/{/^```sh/d; /^tools.dev/d; s/^```/\\f/; p}' '" TESSERA_SOURCE_FOLDER
           "/" +
           page + "'")
            .out);
    int outputs = 0;
    for (std::string example; std::getline(examples, example, '\f');) {
      INFO(page << ':' << example);
      ok("rm -rf out* large*; PATH=$PWD/bin:$PATH; export SLURM_ARRAY_TASK_ID=0\n" + example);
      std::istringstream words(example);
      for (std::string before, word; words >> word; before = word) {
        if ((before != "-o" && before != "--trace" && before != "--screenshot") || word == "-") continue;
        ok("test -s " + word);
        ++outputs;
      }
    }
    CHECK(outputs > 0);
  }
};

TEST_CASE_METHOD(Manual, "the manual's shell examples run") {
  const std::string filter = "(float[1, 3, H, W] x) => (float[] y) <" + weights("w", {12, 3, 1, 1}) + R"(> {
    four = Conv(x, w)
    y = DepthToSpace<blocksize = 2>(four) })";
  write_model("upscale.onnx", filter);
  write_model("net.onnx", "(float[1, 3, 16, 16] x) => (float[] y) { conv3 = Neg(x) y = Abs(conv3) }");
  write_model("ultraface.onnx", detector);
  for (const char* name :
       {"photo.jpg", "photo.png", "scan.tif", "photos/a.jpg", "frames/0.png", "frames/1.png"})
    write(name, noise({12, 16, 3}));
  ok("ffmpeg -f lavfi -i testsrc=s=1920x1080 -frames 1 -c:v mpeg4 in.mp4");
  // The tests have one device, which need not be a GPU.
  write("bin/tessera", R"(#!/bin/bash
    words=()
    while (($#)); do
      case $1 in --require-gpu) ;; --device) shift ;; *) words+=("$1") ;; esac
      shift
    done
    PATH=${PATH#*:} exec tessera "${words[@]}")");
  ok("chmod +x bin/tessera");
  ok("sed -n '/^```glsl$/,/^```$/{/^```$/q; /^```/!p}' '" TESSERA_SOURCE_FOLDER
     "/docs/kernels.md' >sharpen.glsl");

  for (const char* page : {"README.md", "docs/command-line.md", "docs/batch.md", "docs/kernels.md"})
    run_examples(page);

#ifdef TESSERA_VIEW
  // A screenshot closes the window, and fails if that shows an error.
  write("bin/tessera-view",
        "#!/bin/bash\nexec xvfb-run -a env " TESSERA_VIEW " --screenshot window.png \"$@\"");
  ok("chmod +x bin/tessera-view; ln -s '" TESSERA_SOURCE_FOLDER "/tests/viewer/dump-v1' dump-folder");
  run_examples("docs/viewer.md");
#endif
}

TEST_CASE_METHOD(Manual, "the examples with pretrained models run") {
  SKIP_UNLESS(!shared_folder().empty(), "TESSERA_SHARED_DIR is not set");
  ok(R"(for folder in "$TESSERA_SHARED_DIR"/models/*/; do ln -s "$folder/model.onnx" "$(basename "$folder").onnx"; done)");
  for (const char* name : {"astronaut.png", "chelsea.png", "coffee.png", "dark.png", "digit.png"})
    write(name, noise({32, 32, 3}));
  run_examples("docs/models.md");
}

}  // namespace
}  // namespace tessera::testing
