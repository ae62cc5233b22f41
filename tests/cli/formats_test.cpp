// Which format a picture gets, which page is read, and what is said when it cannot be.

#include "tests/cli/shell.hpp"

namespace tessera::testing {
namespace {

struct Formats : Shell {
  const Array heights = Array::of<float>({2, 2, 1}, std::vector<float>{100, 3000, -1, 0.5F});

  Formats() {
    write("in/bytes.tif", noise({2, 2, 1}));
    io::write_image(*this / "in/floats.tif", {heights, 32});
    io::write_image(*this / "in/light.exr", {heights, 32});
  }
};

TEST_CASE_METHOD(Formats, "a batch writes float pictures in a format that holds them") {
  const std::string command = "tessera run in --op mul=1 -o out --resume -j1 --report -";
  ok(command + "; tessera run in --patch 1 -o patched; tessera run in --depth 16 -o shallow");
  for (const std::string folder : {"out", "patched"}) {
    CHECK(files(folder) == "bytes.png floats.tif light.exr");
    for (const char* name : {"/floats.tif", "/light.exr"})
      CHECK(difference(values(folder + name), heights) == 0);
  }
  CHECK(files("shallow") == "bytes.png floats.png light.png");
  CHECK(json_members(ok(command).out, "/status") == std::vector<std::string>(3, "skipped"));

  ok("tessera run in/bytes.tif -o in");
  fails("tessera run in/floats.tif -o in", 2, {"floats.tif is an input"});
  ok("cp in/light.exr in/floats.exr; cp in/floats.tif in/light.dat; cp in/bytes.png in/light.tif");
  fails("tessera run in/light.dat -o in", 2, {"light.tif", "not overwritten"});
  fails("tessera run in/floats.tif -o out --report out/floats.tif", 2, {"also an output"});
}

TEST_CASE_METHOD(Formats, "an array of floats keeps its range in a TIFF") {
  write("heights.npy", heights);
  ok("tessera run heights.npy -o out.tif; tessera run heights.npy -o out.png");
  CHECK(difference(values("out.tif"), heights) == 0);
  CHECK(values("out.png").dtype == DType::UInt8);
}

TEST_CASE_METHOD(Formats, "without steps an EXR passes unchanged, at any precision") {
  // ffmpeg stores the colours as they are, so most exceed their alpha.
  write("a.png", noise({9, 9, 4}));
  ok("ffmpeg -i a.png -pix_fmt gbrapf32le a.exr; tessera run a.exr --precision f16 --host-threshold 0 -o "
     "out\n"
     "cmp <(ffmpeg -i a.exr -f rawvideo -) <(ffmpeg -i out/a.exr -f rawvideo -)");
  CHECK(difference(values("out/a.exr"), values("a.exr")) == 0);
}

TEST_CASE_METHOD(Formats,
                 "--page picks a frame, and a resumed run knows the new flags only if they are used") {
  for (const int frame : {0, 1, 2}) write(std::to_string(frame) + ".png", noise({6, 8, 3}, frame));
  ok("ffmpeg -i %d.png a.apng");
  fails("tessera run a.apng -o out.png", 1, {"a.apng", "3 pages", "--page N"});
  ok("tessera run a.apng --page 1 -o out --resume; tessera profile a.apng --page 2 --op neg --runs 1");
  CHECK(difference(values("out/a.png"), values("1.png")) == 0);
  fails("tessera run a.apng --page 2 -o out --resume", 2, {"--page 1", "--page 2"});

  ok("tessera run 0.png -o plain");
  CHECK(text("plain/.tessera/pipeline") ==
        "tessera pipeline 1\n--precision f32\n--format unset\n--quality 90\n--depth unset\n--keep-extension "
        "false\n");
  fails("tessera run 0.png -o plain --resume --metadata none", 2, {"--metadata none"});
}

// A sanitizer needs more address space than any limit leaves.
#if !TESSERA_TEST_SANITIZED
TEST_CASE_METHOD(Formats, "a lack of host memory names the file") {
  // One is too long to read. The other's header says 65000x65000.
  write("huge.jpg", noise({8, 8, 3}));
  std::string jpeg = text("huge.jpg");
  write("huge.jpg", jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xFD\xE8\xFD\xE8"));
  const std::string limited = "truncate -s 16G long.npy; ulimit -v 8000000; tessera ";
  fails(limited + "run long.npy huge.jpg in/bytes.tif --max-pixels 5000000000 -j1 -o out", 1,
        {"long.npy: out of host memory", "huge.jpg: out of host memory"});
  CHECK(files("out") == "bytes.png");
  fails(limited + "profile long.npy", 1, {"long.npy: out of host memory"});
  fails(limited + "run in/bytes.tif --op add=long.npy -o out", 1, {"long.npy: out of host memory"});
}
#endif

}  // namespace
}  // namespace tessera::testing
