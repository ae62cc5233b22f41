// Sliders, the copied command, and the way from a fault to its cause.

#include <fmt/core.h>
#include <onnx/defs/parser.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include <tessera/io.hpp>

#include "tests/viewer/desktop.hpp"

namespace tessera::testing {
namespace {

void write_onnx(const std::string& path, const std::string& graph) {
  ::onnx::ModelProto model;
  const std::string text = "<ir_version: 8, opset_import: [\"\": 16]> test " + graph;
  const auto status = ::onnx::OnnxParser::Parse(model, text.c_str());
  INFO(status.ErrorMessage());
  REQUIRE(status.IsOK());
  write_text(path, model.SerializeAsString());
}

/// 64x64 pixels, with red rising to the right, green downwards, and a blue of 200.
void write_gradients(const std::string& path) {
  std::vector<std::uint8_t> bytes;
  for (int i = 0; i < 64 * 64; ++i)
    bytes.insert(bytes.end(),
                 {static_cast<std::uint8_t>(i % 64 * 4), static_cast<std::uint8_t>(i / 64 * 4), 200});
  io::write_image(path, {.pixels = Array::of<std::uint8_t>({64, 64, 3}, bytes)});
}

/// Clicks the row of the inputs that has the largest maximum, and returns its name.
std::string follow_largest_input(OpenViewer& viewer) {
  const Item largest = std::ranges::max(viewer.items("reads"), {}, [&](const Item& row) {
    return std::stod(viewer.text_in(row, "reads.max"));
  });
  viewer.click(largest.at());
  viewer.expect("selected", largest.text);
  return largest.text;
}

}  // namespace

TEST_CASE("clicks alone lead from an overflow to the weight that caused it") {
  const TemporaryFolder folder;
  // The planted weight does not overflow its own layer, but the next.
  write_onnx(folder / "net.onnx", R"((float[1, 3, 16, 16] x) => (float[] y) <
    float[2, 3, 1, 1] w1 = {1, 2, 3, 4, 5, 6}, float[3, 2, 1, 1] w2 = {1, 1, 1, 1, 1e35, 1}, float[3] b2 = {1, 2, 3},
    float[2, 3, 1, 1] w3 = {9000, 9000, 9000, 1, 1, 1}, float[3, 2, 1, 1] w4 = {1, -1, 1, 0, 0, 1}> {
    first = Conv(x, w1)
    second = Conv(first, w2, b2)
    third = Conv(second, w3)
    y = Conv(third, w4) })");
  OpenViewer viewer(folder, {"net.onnx"});
  viewer.expect("node", "result");
  CHECK(viewer.texts("row").front() == "test card");

  viewer.click(viewer.item("find_special").at());
  viewer.expect_part("notice", "'third' is the first with Inf");
  CHECK(viewer.text_in(viewer.expect("row", "third"), "row.max") == "Inf");
  CHECK(viewer.texts("reads") == Words{"second", "w3"});
  CHECK(follow_largest_input(viewer) == "second");
  CHECK(viewer.texts("reads") == Words{"first", "w2", "b2"});
  CHECK(follow_largest_input(viewer) == "w2");
  viewer.click(viewer.expect("maximum", "1e+35").at());
  viewer.expect("mark", "[2, 0, 0, 0]");

  viewer.click(viewer.expect("reader", "second").at());
  viewer.click(viewer.item("glsl_view").at());
  viewer.expect("selected", "second");
  viewer.click(viewer.expect("node", "first").at());
  viewer.expect("selected", "first");
  viewer.expect_part("glsl", " in_w1;");

  viewer.click(viewer.expect("column", "NaN").at());
  viewer.await("the order by NaN", [&] { return viewer.texts("row").front() == "y"; });
  viewer.click(viewer.expect("column", "Min").at());
  viewer.await("the order by minimum", [&] { return viewer.texts("row.min").front() == "0"; });
  viewer.click(viewer.expect("column", "Max").at());
  viewer.click(viewer.item("weights").at());
  viewer.expect("row", "w2");
  CHECK(viewer.texts("row").front() == "third");
  std::vector<double> maxima;
  for (const std::string& text : viewer.texts("row.max")) maxima.push_back(std::stod(text));
  CHECK(std::is_sorted(maxima.rbegin(), maxima.rend()));
}

TEST_CASE("a slider changes pixels and compiles nothing") {
  const TemporaryFolder folder;
  write_gradients(folder / "it's in.png");
  std::filesystem::create_directory(folder / "my steps");
  const auto write_kernel = [&](const std::string& gain) {
    write_text(folder / "my steps/tint.glsl",
               "#pragma tessera version 1\n#pragma tessera input vec3 x\n" + gain + R"(
#pragma tessera uniform vec3 tint = 1
#pragma tessera uniform int bands = 1
#pragma tessera uniform bool inverts = false
#pragma tessera output vec3 y
void main() { y = x * gain * tint / float(bands); if (inverts) y = 1.0 - y; }
)");
  };
  write_kernel("#pragma tessera uniform float gain = 1 range 0 1");
  io::write_npy(folder / "my steps/one.npy", Array::of<float>({1}, std::vector{1.0F}));
  write_text(folder / "my steps/steps.recipe", "--op mul=one.npy --kernel tint.glsl --set tint=1,1,0.5");
  OpenViewer viewer(folder, {"it's in.png", "--recipe", "my steps/steps.recipe"});
  const Point pixel = viewer.cell(50, 25);
  viewer.expect_pixel(pixel, {200, 100, 100});
  const std::string programs = viewer.item("programs").text;

  const Item slider = viewer.item("control.gain");
  viewer.drag(slider.at(0.9), slider.at(0.3));
  const double gain = std::stod(viewer.item("control.gain").text);
  CHECK(gain == Approx(0.3).margin(0.02));
  viewer.expect_pixel(pixel,
                      {grey(gain * 200 / 255)[0], grey(gain * 100 / 255)[0], grey(gain * 100 / 255)[0]});
  viewer.set_slider("control.gain", "0.5");
  viewer.set_slider("control.tint.1", "2");
  viewer.set_slider("control.bands", "2");
  viewer.click(viewer.item("control.inverts").at());
  viewer.expect_pixel(pixel, {205, 205, 230});
  viewer.expect("control.inverts", "on");
  CHECK(viewer.item("programs").text == programs);

  run_shell(folder, viewer.copy_command());
  const std::vector<int> written = io::read_image(folder / "result.png").pixels.values<int>();
  CHECK(std::vector(&written[3 * (25 * 64 + 50)], &written[3 * (25 * 64 + 51)]) ==
        std::vector{205, 205, 230});

  // The other numbers outlast an edit that takes a uniform away.
  write_kernel("const float gain = 1.0;");
  viewer.expect_none("control.gain");
  viewer.expect_pixel(viewer.cell(50, 25), {155, 155, 205});
  CHECK(viewer.copy_command().find("gain") == std::string::npos);
  viewer.click(viewer.item("reset").at());
  viewer.expect_none("notice");
  viewer.expect_pixel(viewer.cell(50, 25), {200, 100, 100});
}

TEST_CASE("drags and clicks that are made during a long run land where they were made") {
  const TemporaryFolder folder;
  write_gradients(folder / "in.png");
  write_text(folder / "gain.glsl", R"(#pragma tessera version 1
#pragma tessera input float x
#pragma tessera uniform float gain = 1 range 0 1
#pragma tessera output float y
void main() { y = x * gain; }
)");
  OpenViewer viewer(folder, {"in.png", "--kernel", "gain.glsl"});
  Words commands;
  const auto drag = [&](Point from, Point to) {
    for (const auto& [at, button] : {std::pair{from, "mousedown"}, {to, "mouseup"}})
      commands.insert(commands.end(), {"mousemove", std::to_string(at.x), std::to_string(at.y), button, "1"});
  };
  drag(viewer.item("control.gain").at(0.9), viewer.item("control.gain").at(0.3));
  const Point node = viewer.expect("node", "in.png").at();
  drag(node, node);
  commands.insert(commands.end(), {"mousemove", "2", "2"});
  viewer.while_blocked(commands);
  viewer.expect("selected", "in.png");
  CHECK(std::stod(viewer.item("control.gain").text) == Approx(0.3).margin(0.02));
}

TEST_CASE("a model's mean is corrected live, and the copied command gives the same picture") {
  const TemporaryFolder folder;
  write_gradients(folder / "in.png");
  // It gives the picture back if it gets blue first, less a mean of 0.1, 0.2, 0.3, over a deviation of 0.5.
  write_onnx(folder / "net.onnx", R"((float[1, 3, 64, 64] x) => (float[] y) <
    float[3, 3, 1, 1] w = {0.5, 0, 0, 0, 0.5, 0, 0, 0, 0.5}, float[3] b = {0.1, 0.2, 0.3}> { y = Conv(x, w, b) })");
  OpenViewer viewer(folder, {"in.png", "--model", "net.onnx", "--std", "0.5"});
  viewer.expect_pixel(viewer.cell(10, 20), {66, 131, 255});
  viewer.click(viewer.item("control.bgr").at());
  viewer.expect_pixel(viewer.cell(10, 20), {117, 131, 226});
  const std::string programs = viewer.expect_part("programs", "").text;
  viewer.set_slider("control.Mean.0", "0.1");
  viewer.set_slider("control.Mean.1", "0.2");
  viewer.set_slider("control.Mean.2", "0.3");
  viewer.expect_pixel(viewer.cell(10, 20), {40, 80, 200});
  CHECK(viewer.item("programs").text == programs);

  viewer.enter("sshown.png");
  viewer.expect("notice", "Saved shown.png");
  const std::string command = viewer.copy_command();
  CHECK(command.starts_with("tessera run in.png --model net.onnx --mean 0.1,0.2,0.3 --std 0.5 --bgr "));
  run_shell(folder, command);
  const Array written = io::read_image(folder / "result.png").pixels;
  CHECK(written.bytes == io::read_image(folder / "shown.png").pixels.bytes);
  CHECK(written.bytes == io::read_image(folder / "in.png").pixels.bytes);

  // The other precision follows the controls, and the command for a pass opens the viewer there.
  viewer.press({"j"});
  viewer.expect_part("notice", "Nothing drifts");
  viewer.click(viewer.item("preset.ImageNet").at());
  viewer.expect("control.Mean.0", "0.406");
  viewer.click(viewer.item("control.bgr").at());
  viewer.expect("control.bgr", "off");
  CHECK(viewer.item("control.Mean.0").text == "0.485");
  viewer.click(viewer.item("preset.-1..1").at());
  viewer.expect("control.Mean.2", "0.5");
  viewer.press({"j"});
  viewer.expect_part("notice", "Nothing drifts");
  viewer.click(viewer.expect("node", "y").at());
  const std::string details = viewer.expect_part("details", "conv").text;
  const std::string maximum = viewer.item("maximum").text;
  run_shell(folder, viewer.copy_command() + " --screenshot shot.png --transcript again");
  for (const std::string& text : {details, maximum})
    CHECK(read_text(folder / "again").find("\t" + text + "\n") != std::string::npos);
}

TEST_CASE("a detector's boxes lie on the input, and follow the threshold") {
  const TemporaryFolder folder;
  write_gradients(folder / "in.png");
  write_text(folder / "labels", "cat\ndog\n");
  write_onnx(folder / "net.onnx", R"((float[1, 3, 8, 8] x) => (float[] scores, float[] boxes) <
    float[1, 2, 3] s = {0.1, 0.9, 0, 0.7, 0.3, 0}, float[1, 2, 4] b = {0.25, 0.5, 0.75, 1, 0, 0, 0.2, 0.2}, float zero = {0}> {
    least = ReduceMin<keepdims = 0>(x)
    nothing = Mul(least, zero)
    scores = Add(s, nothing)
    boxes = Add(b, nothing) })");
  OpenViewer viewer(folder,
                    {"in.png", "--model", "net.onnx", "--boxes", "scores,boxes", "--labels", "labels"});
  const Item box = viewer.expect("box", "cat 0.90");
  const Point corner = viewer.item("picture").at(0.25, 0.5);
  CHECK(std::abs(box.x - corner.x) <= 2);
  CHECK(std::abs(box.y - corner.y) <= 2);
  CHECK(std::abs(2 * box.width - viewer.item("picture").width) <= 4);
  CHECK(viewer.items("box").size() == 1);
  viewer.press({"n"});
  viewer.expect_part("notice", "No pass has");
  viewer.set_slider("threshold", "0.25");
  viewer.expect("box", "cat 0.30");
  const std::string command = viewer.copy_command();
  CHECK(command.find("--boxes scores,boxes --labels labels --threshold 0.25") != std::string::npos);
  run_shell(folder, command);
  CHECK(io::read_image(folder / "result.png").pixels.shape == Shape{64, 64, 3});
}

TEST_CASE("a model's state follows a video's frames in any order, and a bare model gets all its inputs") {
  const TemporaryFolder folder;
  std::string video = "YUV4MPEG2 W8 H8 F25:1 Cmono XCOLORRANGE=FULL\n";
  for (char frame = 1; frame <= 5; ++frame) video += "FRAME\n" + std::string(64, frame);
  write_text(folder / "in.y4m", video);
  write_onnx(folder / "sum.onnx", R"((float[1, 1, 8, 8] x, float[1, 1, 8, 8] before) => (float[] after) {
    whole = Round(x)
    after = Add(whole, before) })");
  OpenViewer viewer(
      folder, {"in.y4m", "--model", "sum.onnx", "--scale", "1", "--state", "after=before", "--frame", "3"});
  viewer.expect("maximum", "10");
  viewer.press({"Right"});
  viewer.expect("maximum", "15");
  viewer.press({"Left", "Left"});
  viewer.expect("maximum", "6");
  viewer.set_slider("control.Scale", "2");
  viewer.expect("maximum", "12");

  viewer.drop(folder / "sum.onnx");
  viewer.expect("row", "test card");
  viewer.expect_none("error");
  viewer.expect_none("frame");
}

TEST_CASE("a model of 2,000 passes opens within a budget that holds a small part of them") {
  const TemporaryFolder folder;
  // Each block is two passes of 64 KiB, and adds 1 to every value.
  std::string graph = "(float[128, 128] t0) => (float[] t1000) <float one = {1}> {";
  for (int i = 0; i < 1000; ++i)
    graph += fmt::format("m{0} = Min(t{0}, one) t{1} = Add(t{0}, m{0}) ", i, i + 1);
  write_onnx(folder / "deep.onnx", graph + "}");
  io::write_npy(folder / "in.npy", Array::of<float>({128, 128}, std::vector<float>(128 * 128, 1)));
  OpenViewer viewer(folder, {"in.npy", "--model", "deep.onnx", "--no-fuse", "--memory-budget", "100M"});
  viewer.expect_part("totals", "2000 passes");
  viewer.expect("maximum", "1001");
  CHECK(viewer.items("node").size() < 12);

  viewer.click(viewer.item("overview").at(0.25));
  const Words nodes = viewer.texts("node");
  const std::string sum = *std::ranges::find_if(nodes.begin() + 2, nodes.end(),
                                                [](const std::string& name) { return name[0] == 't'; });
  const int block = std::stoi(sum.substr(1));
  CHECK(std::abs(block - 250) < 10);
  viewer.click(viewer.expect("node", sum).at());
  viewer.expect("maximum", std::to_string(block + 1));
  CHECK(viewer.text_in(viewer.expect("row", sum), "row.max") == std::to_string(block + 1));
  viewer.press({"v"});
  viewer.await("a tall graph", [&] { return viewer.item("graph").height > 300; });
  CHECK(viewer.expect("row", sum).at().y < viewer.item("graph").y);
  CHECK(std::stoll(viewer.item("peak_texture_bytes").text) <= 100 << 20);
}

}  // namespace tessera::testing
