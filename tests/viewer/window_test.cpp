#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <thread>

#include <tessera/io.hpp>

#include "tests/viewer/desktop.hpp"

namespace tessera::testing {
namespace {

constexpr Rgb nan_colour{255, 0, 255};
constexpr Rgb infinity_colour{255, 128, 0};
constexpr Rgb limit_colour{0, 255, 0};

/// `body` is line 5.
std::string kernel(const std::string& body) {
  return "#pragma tessera version 1\n#pragma tessera input float x\n#pragma tessera output float y\nvoid "
         "main() {\n" +
         body + "\n}\n";
}

}  // namespace

TEST_CASE("the window selects, hovers, zooms and shows the texture") {
  const TemporaryFolder folder;
  write_counting(folder / "in.npy", {3, 5});
  OpenViewer viewer(folder, {"in.npy", "--op", "mul=2", "--op", "transpose"});
  viewer.expect("selected", "result");
  CHECK(viewer.texts("row") == Words{"in.npy", "transpose", "result"});
  CHECK(viewer.texts("row.shape") == Words{"3×5", "5×3", "5×3"});
  CHECK(viewer.texts("row.ops")[1] == "multiply, transpose");
  CHECK(viewer.texts("row.layout")[1] == "2×2 f32");
  CHECK(viewer.texts("row.memory")[1] == "96 B");
  CHECK(viewer.texts("row.time")[1].ends_with(" ms"));
  CHECK(viewer.item("maximum").text == "28");
  CHECK(viewer.item("mean").text == "14");
  CHECK(viewer.texts("cell") ==
        Words{"0", "10", "20", "2", "12", "22", "4", "14", "24", "6", "16", "26", "8", "18", "28"});
  viewer.expect_pixel(beside_number(viewer.cell(1, 3)), grey(16.0 / 28));

  viewer.click(viewer.expect("row", "in.npy").at());
  viewer.expect("maximum", "14");
  viewer.move(viewer.cell(2, 1));
  viewer.expect("hover", "[1, 2] = 7 in texel (1, 0) B");
  viewer.expect_pixel(beside_number(viewer.cell(2, 1)), grey(0.5));

  // A zoom keeps what is under the cursor, and a drag takes it along.
  const Point anchor = viewer.cell(4, 2);
  const int fitted_width = viewer.item("picture").width;
  viewer.move(anchor);
  viewer.wheel(-3);
  viewer.await("the zoom", [&] { return std::abs(viewer.item("picture").width - fitted_width * 0.512) < 2; });
  viewer.expect("hover", "[2, 4] = 14 in texel (2, 1) R");
  CHECK(std::abs(viewer.cell(4, 2).x - anchor.x) <= 2);
  CHECK(std::abs(viewer.cell(4, 2).y - anchor.y) <= 2);
  const Point dragged{anchor.x - 150, anchor.y - 90};
  viewer.drag(anchor, dragged);
  viewer.expect("hover", "[2, 4] = 14 in texel (2, 1) R");
  viewer.expect_pixel(beside_number(dragged), grey(1));
  viewer.press({"f"});
  viewer.await("the fit", [&] { return viewer.item("picture").width == fitted_width; });

  viewer.press({"t"});
  viewer.expect("picture", "6x4");
  viewer.move(viewer.cell(3, 2));
  viewer.expect("hover", "[2, 3] = 13 in texel (1, 1) G");
  viewer.move(viewer.cell(5, 0));
  viewer.expect("hover", "padding in texel (2, 0) G");
  const Rgb padding = viewer.pixel(viewer.cell(5, 0));
  CHECK(padding[0] > padding[2] + 10);
  const Point border = viewer.item("picture").at(4.0 / 6, 2.5 / 4);
  viewer.expect_pixel({border.x + 1, border.y}, {14, 15, 19});

  viewer.press({"Down", "g"});
  viewer.expect("selected", "transpose");
  viewer.expect_part("glsl", "#version 3");
  viewer.expect_part("glsl", " in_in_npy;");
  viewer.press({"q"});
  CHECK(viewer.process().wait() == 0);
  CHECK(viewer.process().output().empty());
}

TEST_CASE("one key traces a division by zero to its pass") {
  const TemporaryFolder folder;
  write_counting(folder / "in.npy", {4, 6});
  OpenViewer viewer(folder, {"in.npy", "--op", "sub=15", "--op", "reciprocal", "--op", "mul=3", "--op",
                             "softmax", "--op", "add=1"});
  viewer.expect("nans", "6");

  viewer.press({"n"});
  viewer.expect_part("notice", "is the first with Inf, at [2, 3]");
  viewer.expect_part("details", "divide");

  viewer.press({"u"});
  viewer.expect("row", "sub");
  viewer.press({"n"});
  viewer.expect("notice", "'reciprocal' is the first with Inf, at [2, 3].");
  CHECK(viewer.item("selected").text == "reciprocal");
  CHECK(viewer.item("mark").text == "[2, 3]");
  CHECK(viewer.item("infinities").text == "1");
  CHECK(viewer.item("maximum").text == "1");
  viewer.expect_pixel(beside_number(viewer.cell(3, 2)), infinity_colour);

  viewer.click(viewer.expect("row", "result").at());
  viewer.expect("nans", "6");
  viewer.expect_pixel(beside_number(viewer.cell(0, 2)), nan_colour);

  // Sorting puts the slowest first, and a search takes letters that are otherwise keys.
  viewer.click(viewer.expect("column", "Time").at());
  viewer.await("the order", [&] { return viewer.texts("row").front() != "in.npy"; });
  std::vector<double> times;
  for (const std::string& time : viewer.texts("row.time")) {
    if (!time.empty()) times.push_back(std::stod(time));
  }
  CHECK(times.size() >= 5);
  CHECK(std::is_sorted(times.rbegin(), times.rend()));
  viewer.type("/RECIPROC");
  viewer.expect("search", "RECIPROC");
  CHECK(viewer.texts("row") == Words{"reciprocal"});
}

TEST_CASE("channels, leading axes, colour maps and a typed range") {
  const TemporaryFolder folder;
  write_counting(folder / "in.npy", {2, 3, 2, 4});
  OpenViewer viewer(folder, {"in.npy"});
  viewer.expect("rgb", "on");
  const Point middle = viewer.cell(1, 1);
  viewer.expect_pixel({middle.x + 40, middle.y}, {grey(5.0 / 47)[0], grey(13.0 / 47)[0], grey(21.0 / 47)[0]});

  viewer.click(viewer.item("axis.0").at(0.9));
  viewer.press({"c"});
  viewer.expect("picture", "9x5");
  viewer.move(viewer.cell(5, 1));
  viewer.expect_part("hover", "[1, 1, 1, 0] = 36 in");

  viewer.press({"c", "bracketright", "bracketright"});
  viewer.expect("axis.1", "2");
  CHECK(viewer.texts("cell") == Words{"40", "41", "42", "43", "44", "45", "46", "47"});
  viewer.click(viewer.item("low").at());
  viewer.press({"ctrl+a", "3", "7", "Return"});
  viewer.expect("legend", "37 47");
  viewer.expect_pixel(beside_number(viewer.cell(2, 0)), grey(0.5));

  // 42 is the middle of the range, so it has the colour of the middle of the legend.
  for (const char* map : {"Sequential", "Diverging"}) {
    const Rgb before = viewer.pixel(viewer.item("legend").at());
    viewer.press({"m"});
    const Point legend = viewer.expect("map", map).at();
    const Point middle_of_legend{legend.x, viewer.item("legend").at().y};
    viewer.await("the legend", [&] { return viewer.pixel(middle_of_legend) != before; });
    viewer.expect_pixel(beside_number(viewer.cell(2, 0)), viewer.pixel(middle_of_legend));
  }
}

TEST_CASE("a kernel reloads, and its errors leave the last good result") {
  const TemporaryFolder folder;
  write_counting(folder / "in.npy", {2, 2});
  write_text(folder / "k.glsl", kernel("y = x + 1.0;"));
  OpenViewer viewer(folder, {"in.npy", "--kernel", "k.glsl"});
  viewer.expect("maximum", "4");

  write_text(folder / "k.glsl", kernel("y = 10.0 - x;"));
  viewer.expect("maximum", "10");
  viewer.expect_pixel(beside_number(viewer.cell(0, 0)), grey(1));

  write_text(folder / "k.glsl", kernel("y = x * no_such_name;"));
  const std::string error = viewer.expect_part("error", "no_such_name").text;
  CHECK(error.find("k.glsl:5") != std::string::npos);
  CHECK(error.find("warning") == std::string::npos);
  CHECK(viewer.texts("cell") == Words{"10", "9", "8", "7"});
  viewer.expect_pixel(beside_number(viewer.cell(0, 0)), grey(1));

  // As editors save that write a new file and rename it.
  write_text(folder / "new", kernel("y = x * x;"));
  REQUIRE(std::rename((folder / "new").c_str(), (folder / "k.glsl").c_str()) == 0);
  viewer.expect("maximum", "9");
  viewer.expect_none("error");

  // Nothing here is awaited: the second is the span over which idleness is measured.
  const long frame = viewer.frame_stamp();
  const double cpu_seconds = viewer.process().cpu_seconds();
  std::this_thread::sleep_for(std::chrono::seconds(1));
  CHECK(viewer.frame_stamp() == frame);
  CHECK(viewer.process().cpu_seconds() - cpu_seconds < 0.05);
}

TEST_CASE("bad files show an error, dropped files open, and tensors save") {
  const TemporaryFolder folder;
  write_text(folder / "bad.npy", "\x93NUMPY and then nonsense");
  write_counting(folder / "good one.npy", {2, 3});
  OpenViewer viewer(folder, {"bad.npy", "--op", "mul=51"});
  viewer.expect_part("error", "bad.npy");

  viewer.drop(folder / "good%20one.npy");
  viewer.expect("row", "good one.npy");
  viewer.expect("maximum", "255");
  viewer.expect_none("error");

  viewer.press({"s"});
  viewer.expect("path", "result.npy");
  viewer.press({"Return"});
  viewer.expect("notice", "Saved result.npy");
  CHECK(io::read_npy(folder / "result.npy").values<float>() == std::vector<float>{0, 51, 102, 153, 204, 255});
  viewer.enter("sbad.npy");
  viewer.expect("exists", "This file exists.");
  viewer.press({"Escape"});
  viewer.expect_none("path");
  CHECK(read_text(folder / "bad.npy").ends_with("nonsense"));
  viewer.enter("sout.png");
  viewer.expect("notice", "Saved out.png");
  const Array saved = io::read_image(folder / "out.png").pixels;
  CHECK(saved.shape == Shape{2, 3, 3});
  CHECK(saved.values<int>() ==
        std::vector{0, 0, 0, 51, 51, 51, 102, 102, 102, 153, 153, 153, 204, 204, 204, 255, 255, 255});

  viewer.drop(folder / "bad.npy");
  viewer.expect_part("error", "bad.npy");
  CHECK(viewer.item("maximum").text == "255");

  viewer.drop(TESSERA_DUMP_V1);
  viewer.expect_part("source", "(dump)");
  viewer.press({"n"});
  viewer.expect("notice", "'ratio' is the first with Inf, at [1, 0].");
}

TEST_CASE("a repeated pipeline steps, plays and runs until a value is not finite") {
  const TemporaryFolder folder;
  write_counting(folder / "in.npy", {2, 2});
  OpenViewer viewer(folder, {"in.npy", "--op", "square", "--repeat", "9"});
  viewer.expect("maximum", "9");
  viewer.press({"Right", "Right"});
  viewer.expect("maximum", "6561");
  viewer.press({"Left"});
  viewer.expect("maximum", "81");
  CHECK(viewer.item("step").text == "2");

  // 3 to the 128th is past float32.
  viewer.press({"x"});
  viewer.expect("notice", "Step 7: 'square' is the first with Inf, at [1, 0].");
  viewer.press({"Home"});
  viewer.expect("step", "1");
  viewer.press({"space"});
  viewer.expect("step", "9");
  CHECK(viewer.texts("cell") == Words{"0", "1", "Inf", "Inf"});
}

TEST_CASE("differences from the other precision and from a file") {
  const TemporaryFolder folder;
  write_counting(folder / "in.npy", {2, 2});
  io::write_npy(folder / "want.npy", Array::of<float>({2, 2}, std::vector<float>{0, 1, 2.5, 3}));
  // float16 has only even numbers from 2048 on.
  OpenViewer viewer(folder, {"in.npy", "--op", "add=2048", "--op", "sub=2048", "--no-fuse"});
  viewer.press({"j"});
  viewer.expect("notice", "'sub' is the first to drift from float16: by 25% of the largest value.");
  CHECK(viewer.item("difference").text == "on");
  CHECK(viewer.texts("cell")[1] == "1");

  viewer.click(viewer.item("reference").at());
  viewer.expect("path", "");
  viewer.enter("want.npy");
  viewer.expect("minimum", "-0.5");
  CHECK(viewer.texts("cell") == Words{"0", "0", "-0.5", "0"});
  const Rgb below = viewer.pixel(beside_number(viewer.cell(0, 1)));
  CHECK(below[2] > below[0] + 100);
  viewer.press({"j"});
  viewer.expect_part("notice", "'result' is the first to drift from want.npy: by 16.7%");
  viewer.press({"d"});
  viewer.expect("maximum", "3");
}

TEST_CASE("a screenshot shows the selected pass, and exits") {
  const TemporaryFolder folder;
  io::write_npy(folder / "in.npy", Array::of<float>({3, 3}, std::vector<float>(9, 32752)));
  const Words steps{"in.npy",    "--op",        "mul=2", "--op",         "mul=0",
                    "--no-fuse", "--precision", "f16",   "--screenshot", "shot.png"};
  const auto shoot = [&](Words more) {
    more.insert(more.begin(), steps.begin(), steps.end());
    return run_viewer(folder, more);
  };
  REQUIRE(shoot({"--select", "mul", "--window", "1920x1080"}).status == 0);
  const Array shot = io::read_image(folder / "shot.png").pixels;
  REQUIRE(shot.shape == Shape{1080, 1920, 3});
  const auto* pixel = reinterpret_cast<const std::uint8_t*>(&shot.bytes[3 * (580 * 1920 + 1090)]);
  CHECK(Rgb{pixel[0], pixel[1], pixel[2]} == limit_colour);

  const Outcome unknown = shoot({"--select", "nonesuch"});
  CHECK(unknown.status == 1);
  CHECK(unknown.output.find("'nonesuch'") != std::string::npos);
  CHECK(io::read_image(folder / "shot.png").pixels.shape == Shape{720, 1280, 3});
}

TEST_CASE("wrong usage, and no display") {
  const TemporaryFolder folder;
  write_counting(folder / "in.npy", {2, 2});
  const Outcome headless = run_viewer(folder, {"in.npy"}, false);
  CHECK(headless.status == 1);
  CHECK(headless.output.find("no display") != std::string::npos);
  CHECK(headless.output.find("tessera run") != std::string::npos);

  for (const Words& wrong : {Words{},
                             {"in.npy", "--frame", "1"},
                             {"in.npy", "--threshold", "0.1"},
                             {"-"},
                             {"in.npy", "--window", "big"},
                             {TESSERA_DUMP_V1, "--op", "relu"},
                             {".", "--screenshot", "in.npy"},
                             {"in.npy", "--step", "2"},
                             {"other.npy", "--op", "mul=in.npy", "--transcript", "in.npy"},
                             {"in.npy", "--op", "nonesuch"}}) {
    CAPTURE(wrong);
    CHECK(run_viewer(folder, wrong).status == 2);
  }
}

}  // namespace tessera::testing
