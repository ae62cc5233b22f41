// How the window shows pictures, and the kinds of input that it opens.

#include <filesystem>

#include <tessera/io.hpp>

#include "tests/viewer/desktop.hpp"

namespace tessera::testing {
namespace {

/// Large enough for its cells to show no numbers.
constexpr int side = 64;

/// The left half has one colour, and the right half another.
void write_halves(const std::string& path, const std::vector<std::uint8_t>& left,
                  const std::vector<std::uint8_t>& right, int height = side) {
  std::vector<std::uint8_t> bytes;
  for (int i = 0; i < side * height; ++i) {
    const std::vector<std::uint8_t>& colour = i % side < side / 2 ? left : right;
    bytes.insert(bytes.end(), colour.begin(), colour.end());
  }
  io::write_image(path, {.pixels = Array::of<std::uint8_t>({height, side, std::ssize(left)}, bytes)});
}

/// Each frame is the grey of three times its number.
void write_greys(const std::string& path, int frames) {
  std::string video = "YUV4MPEG2 W32 H32 F100:1 Ip A1:1 Cmono XCOLORRANGE=FULL\n";
  for (int frame = 0; frame < frames; ++frame)
    video += (frame == 2 ? "FRAME Xextra\n" : "FRAME\n") + std::string(1024, static_cast<char>(3 * frame));
  write_text(path, video);
}

}  // namespace

TEST_CASE("a picture that overshoots keeps its brightness, and is compared in a split view and with a file") {
  const TemporaryFolder folder;
  write_halves(folder / "in.png", {20, 40, 60}, {10, 100, 250});
  OpenViewer viewer(folder, {"in.png", "--op", "mul=2"});
  viewer.expect("legend", "0 1");
  const Point left = viewer.cell(10, 10);
  const Point right = viewer.cell(54, 10);
  viewer.expect_pixel(left, {40, 80, 120});
  viewer.expect_pixel(right, {20, 200, 255});
  viewer.press({"comma", "comma"});
  viewer.expect("exposure", "-1");
  viewer.expect_pixel(right, {10, 100, 250});
  viewer.press({"period", "period"});

  viewer.click(viewer.expect("node", "in.png").at());
  viewer.click(viewer.item("pin").at());
  viewer.click(viewer.expect("node", "result").at());
  viewer.expect("pinned", "in.png");
  viewer.expect_pixel(left, {20, 40, 60});
  viewer.expect_pixel(right, {20, 200, 255});
  viewer.drag(viewer.item("split").at(), viewer.cell(60, 32));
  viewer.expect_pixel(right, {10, 100, 250});
  viewer.move(right);
  viewer.expect_part("hover", "[10, 54, 2] = 250 in");
  viewer.press({"p"});
  viewer.expect_none("pinned");

  // What the result loses in a file of bytes is no drift.
  run_shell(folder, viewer.copy_command());
  write_halves(folder / "##result.png", {40, 80, 171}, {20, 200, 255});
  int button_width = 0;
  for (const auto& [file, verdict] :
       {std::pair{"result.png", "Nothing drifts from result.png by more than 1% (1 compared)"},
        {"##result.png", "'result' is the first to drift from ##result.png: by 20%"}}) {
    viewer.click(viewer.item("reference").at());
    viewer.expect_part("path", "");
    viewer.enter(file);
    viewer.expect_none("path");
    viewer.press({"j"});
    viewer.expect_part("notice", verdict);
    // The button holds all of the name, and the second is longer.
    CHECK(viewer.item("reference").width > button_width);
    button_width = viewer.item("reference").width;
  }
}

TEST_CASE("alpha shows a chequerboard, and a mask of another size lies over the input") {
  const TemporaryFolder folder;
  write_halves(folder / "in.png", {0, 0, 200, 255}, {0, 200, 0, 0});
  OpenViewer viewer(folder, {"in.png", "--op", "slice=::2,::2,3:"});
  viewer.click(viewer.expect("node", "in.png").at());
  viewer.expect("alpha", "on");
  const Point left = viewer.cell(10, 10);
  const Point right = viewer.cell(54, 10);
  viewer.expect_pixel(left, {0, 0, 200});
  const Rgb square = viewer.pixel(right);
  CHECK((square == grey(0.4) || square == grey(0.6)));
  viewer.expect_pixel({right.x + 8, right.y}, square == grey(0.4) ? grey(0.6) : grey(0.4));
  viewer.enter("sout.png");
  viewer.expect("notice", "Saved out.png");
  CHECK(io::read_image(folder / "out.png").pixels.bytes == io::read_image(folder / "in.png").pixels.bytes);

  // 0.6 of the mask's colour, which is 255, 38, 77.
  viewer.click(viewer.expect("node", "result").at());
  viewer.click(viewer.item("over_input").at());
  viewer.expect("picture", "32x32");
  viewer.expect_pixel(viewer.cell(5, 5), {153, 23, 126});
  const Rgb clear = viewer.pixel(viewer.cell(27, 5));
  CHECK((clear == grey(0.4) || clear == grey(0.6)));
}

TEST_CASE("a folder goes from file to file, past a damaged one and with their partners") {
  const TemporaryFolder folder;
  for (const char* name : {"in/sub", "masks/sub"}) std::filesystem::create_directories(folder / name);
  write_text(folder / "in/a.png", "no picture");
  write_halves(folder / "in/b 100%s.png", {51}, {51});
  write_halves(folder / "in/c.png", {102}, {102});
  write_halves(folder / "in/sub/d.png", {255}, {255}, 8);
  for (const char* name : {"b 100%s", "c", "sub/d"})
    io::write_npy(folder / (std::string("masks/") + name + ".npy"),
                  Array::of<float>({1}, std::vector{name[0] == 'c' ? 10.0F : 5.0F}));
  OpenViewer viewer(folder, {"in", "--op", "mul=masks"});
  viewer.expect_part("error", "a.png");
  viewer.click(viewer.item("frame.next").at());
  viewer.expect("row", "b 100%s.png");
  CHECK(std::stof(viewer.item("maximum").text) == Approx(1));
  viewer.press({"Right"});
  viewer.expect("row", "c.png");
  CHECK(std::stof(viewer.item("maximum").text) == Approx(4));
  viewer.press({"Right"});
  viewer.expect("row", "sub/d.png");
  CHECK(viewer.item("picture").text == "64x8");
  CHECK(viewer.item("maximum").text == "5");
  run_shell(folder, viewer.copy_command());
  CHECK(io::read_image(folder / "result.png").pixels.shape == Shape{8, 64, 1});
  viewer.press({"Home"});
  viewer.expect_part("error", "a.png");
  viewer.press({"Next"});
  viewer.expect("row", "b 100%s.png");
  viewer.expect_none("error");
}

TEST_CASE("a video plays, and seeks to the very frame") {
  const TemporaryFolder folder;
  write_greys(folder / "in.y4m", 40);
  OpenViewer viewer(folder, {"in.y4m", "--op", "mul=255", "--op", "round", "--frame", "30"});
  viewer.expect("maximum", "90");
  viewer.press({"Left"});
  viewer.expect("maximum", "87");
  viewer.press({"space"});
  viewer.expect("frame", "39");
  viewer.expect("maximum", "117");
  viewer.click(viewer.item("frame").at(0.3));
  viewer.await("the seek",
               [&] { return viewer.texts("state") == Words{"idle"} && viewer.item("frame").text != "39"; });
  CHECK(std::stoi(viewer.item("maximum").text) == 3 * std::stoi(viewer.item("frame").text));
  CHECK(viewer.copy_command().starts_with("tessera run in.y4m --op mul=255 --op round "));
}

}  // namespace tessera::testing
