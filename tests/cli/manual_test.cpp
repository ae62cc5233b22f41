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
  write_model("yolov8n.onnx", R"((float[1, 3, 8, 8] x) => (float[] output0) <int64[3] s = {1, 6, 32}> {
    output0 = Reshape(x, s) })");
  write("classes.txt", "cat\ndog\n");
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

  for (const char* page :
       {"README.md", "docs/command-line.md", "docs/batch.md", "docs/video.md", "docs/kernels.md"})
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

TEST_CASE_METHOD(Manual, "the everyday jobs are one command each") {
  SKIP_UNLESS(!shared_folder().empty(), "TESSERA_SHARED_DIR is not set");
  ok("cp -r '" TESSERA_SOURCE_FOLDER R"(/tools/examples/recipes' .; mkdir portraits photos small masks
    for folder in "$TESSERA_SHARED_DIR"/models/*/; do ln -sf "$folder/model.onnx" "recipes/$(basename "$folder").onnx"; done
    ffmpeg -i "$TESSERA_SHARED_DIR/images/astronaut.png" -s 256x256 photo.jpg -s 16x12 small/a.jpg -s 16x12 small/b.png
    for copy in portraits photos masks; do cp photo.jpg $copy/a.jpg; done
    ffmpeg -loop 1 -i photo.jpg -f lavfi -i sine -t 0.12 -crf 5 -pix_fmt yuv420p talk.mp4)");
  run_examples("docs/recipes.md");
  const auto pixel = [&](const std::string& name, std::size_t x, std::size_t y) {
    const Array picture = values(name);
    const std::vector<int> all = picture.values<int>();
    const auto first = all.begin() + (y * picture.shape[1] + x) * picture.shape[2];
    return std::vector(first, first + picture.shape[2]);
  };
  CHECK((values("half.png").shape == Shape{128, 128, 3} && values("crop.png").shape == Shape{100, 160, 3}));
  CHECK(pixel("turned.png", 30, 0) == pixel("photo.jpg", 255, 30));
  CHECK((values("means.npy").shape == Shape{3} && values("thumbnails/a.jpg").shape == Shape{128, 128, 3}));

  // Her face, and the rocket behind her.
  CHECK(pixel("cut/a.png", 112, 60).at(3) > 250);
  CHECK(pixel("cut/a.png", 205, 50).at(3) < 5);

  const std::string facts =
      "ffprobe -v error -show_entries stream=nb_frames,duration:packet=data_hash "
      "-show_data_hash md5 -select_streams a ";
  CHECK(ok(facts + "blurred.mp4").out == ok(facts + "talk.mp4").out);
  const std::string times =
      "ffprobe -v error -show_entries frame=pts_time:format=duration -select_streams v -of csv=p=0 ";
  CHECK(ok(times + "blurred.mp4").out == ok(times + "talk.mp4").out);
  ok("for name in talk blurred; do ffmpeg -i $name.mp4 -frames 1 -vf crop=30:30:97:45 $name-face.png "
     "-frames 1 -vf crop=40:90:185:10 $name-rocket.png; done");
  CHECK(difference(values("blurred-face.png"), values("talk-face.png")) < 48);
  CHECK(difference(values("blurred-rocket.png"), values("talk-rocket.png")) > 100);

  // UltraFace finds her from 92 to 134 across.
  const auto is_green = [&](std::size_t x) { return pixel("faces/a.png", x, 60) == std::vector{0, 255, 0}; };
  CHECK(((is_green(91) || is_green(93)) && (is_green(132) || is_green(134)) && !is_green(112)));
  CHECK(files("upscaled") == "a.jpg b.png");
  CHECK(
      (text("upscaled/a.jpg").starts_with("\xFF\xD8") && values("upscaled/b.png").shape == Shape{48, 64, 3}));
}

}  // namespace
}  // namespace tessera::testing
