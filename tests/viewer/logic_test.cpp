// What the viewer computes, on a headless context.

#include <EGL/egl.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <limits>
#include <numeric>
#include <set>

#include <tessera/dump.hpp>
#include <tessera/ops/draw.hpp>
#include <tessera/ops/elementwise.hpp>

#include "tests/support/support.hpp"
#include "tools/pipeline/recipe_file.hpp"
#include "tools/viewer/listing.hpp"
#include "tools/viewer/saving.hpp"
#include "tools/viewer/session.hpp"

namespace tessera::viewer {
namespace {

using unstable::Encoding;
using unstable::Packing;
using unstable::TextureLayout;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

std::int64_t pixels_read = 0;

void count_read_pixels(GLint x, GLint y, GLsizei width, GLsizei height, GLenum format, GLenum type,
                       void* out) {
  pixels_read += std::int64_t{width} * height;
  glReadPixels(x, y, width, height, format, type, out);
}

/// Makes a context current, and lends it as a window would. Counts what engines read back.
HostContext borrow_context() {
  testing::shared_engine().finish();
  return {.load_gl = [](const char* name) {
    return std::strcmp(name, "glReadPixels") == 0 ? reinterpret_cast<HostContext::Function>(count_read_pixels)
                                                  : eglGetProcAddress(name);
  }};
}

struct Bench {
  Engine engine = Engine::attach(borrow_context(), testing::engine_options());
  TensorShaders shaders;
  Analyst analyst{engine, shaders};
};

std::vector<Shape> all_indices(const Shape& shape) {
  std::vector<Shape> indices;
  for (std::int64_t flat = 0; flat < shape.elements(); ++flat) {
    Shape& index = indices.emplace_back(shape);
    std::int64_t rest = flat;
    for (int axis = shape.rank() - 1; axis >= 0; rest /= shape[axis--]) index[axis] = rest % shape[axis];
  }
  return indices;
}

/// Holds 1, 2, 3 and so on, with every bit set in the padding.
Tensor counting_in(const Engine& engine, const TextureLayout& layout, DType dtype) {
  std::vector<std::byte> texels(layout.bytes(), std::byte{0xFF});
  const std::size_t size = layout.texel_bytes() / layout.channels;
  std::int32_t number = 0;
  for (const Shape& index : all_indices(layout.shape)) {
    const auto [x, y, layer, channel] = layout.locate(index);
    const auto single = static_cast<float>(++number);
    const std::uint16_t half = to_float16_bits(single);
    const void* value = &number;
    if (layout.encoding == Encoding::Float32) value = &single;
    if (layout.encoding == Encoding::Float16) value = &half;
    const std::int64_t texel = (layer * layout.size.height + y) * layout.size.width + x;
    std::memcpy(&texels[(texel * layout.channels + channel) * size], value, size);
  }
  return unstable::from_texels(engine, layout, dtype, texels);
}

/// Checks every cell's pixel and probed value against the counting. Returns how many cells show an element.
std::int64_t check_picture(TensorShaders& shaders, const GpuTensor& values, const Picture& picture) {
  const glm::ivec2 size = picture.sheet().size();
  const Texture target(GL_RGBA8, size);
  shaders.draw(values, picture, {}, {.low = 0, .high = 255}, target);
  const auto pixels = RenderScope(target).read().values<int>();
  const std::vector<Shape> indices = all_indices(values.tensor.shape());

  std::vector<Address> addresses;
  std::vector<double> numbers;
  for (int i = 0; i < size.x * size.y; ++i) {
    const glm::ivec2 cell(i % size.x, i / size.x);
    const std::vector<Sample> samples = picture.samples(cell);
    CAPTURE(cell.x, cell.y);
    // Elements are grey here, and neither the background nor the padding is.
    if (samples.empty() || !samples.front().index) REQUIRE(pixels[4 * i] != pixels[4 * i + 2]);
    for (std::size_t k = 0; k < samples.size() && samples[k].index; ++k) {
      const auto number = std::ranges::find(indices, *samples[k].index) - indices.begin() + 1;
      REQUIRE(pixels[4 * i + k] == number);
      REQUIRE((picture.cell_of(*samples[k].index) == cell));
      addresses.push_back(samples[k].address);
      numbers.push_back(static_cast<double>(number));
    }
  }
  CHECK(shaders.probe(values, addresses) == numbers);
  return std::ssize(numbers);
}

void finish(Session& session) {
  while (session.busy()) session.work();
  REQUIRE(session.error() == "");  // NOLINT(readability-container-size-empty): so that Catch2 prints it.
}

/// Writes a kernel that adds `sum` to its input, given these declarations.
void write_adder(const std::string& path, const std::vector<std::string>& uniforms, const std::string& sum) {
  std::ofstream file(path);
  file << "#pragma tessera version 1\n#pragma tessera input float x\n#pragma tessera output float y\n";
  for (const std::string& uniform : uniforms) file << "#pragma tessera uniform " << uniform << "\n";
  file << "void main() { y = x + " << sum << "; }\n";
}

/// For these steps on an array of zeros.
Request request_on_zeros(const testing::TemporaryFolder& folder, const std::string& steps) {
  io::write_npy(folder / "in.npy", Array::zeros({8, 8}, DType::Float32));
  return {.input = folder / "in.npy",
          .recipe = pipeline::parse_recipe(steps, "steps"),
          .settings = {testing::engine_options()}};
}

}  // namespace

TEST_CASE("every layout is drawn, probed and flattened") {
  const Shape shape{2, 5, 3, 7};
  const Shape ones{1, 1, 1, 1};
  const std::vector<std::pair<TextureLayout, DType>> cases = {
      {{shape, Packing::square(), Encoding::Float32, 4, ones, {4, 20}}, DType::Float32},
      {{shape, Packing::square(), Encoding::Float16, 4, ones, {8, 4, 3}}, DType::Float32},
      {{shape, Packing::square(), Encoding::Int32, 4, ones, {16, 7}, 9}, DType::Int32},
      {{shape, Packing::square(), Encoding::Byte, 4, {1, 2, 2, 1}, {4, 6, 4}}, DType::UInt8},
      {{shape, Packing::single(), Encoding::Float32, 4, ones, {21, 10}}, DType::Float32},
      {{shape, Packing::single(), Encoding::Int32, 1, ones, {8, 8, 4}}, DType::Int32},
      {{shape, Packing::quad(1), Encoding::Float32, 4, {1, 2, 1, 3}, {3, 6, 6}}, DType::Float32},
      {{shape, Packing::quad(3), Encoding::Float32, 4, ones, {6, 10}}, DType::Float32},
      {{{5}, Packing::square(), Encoding::Float32, 4, {1}, {3, 1}}, DType::Float32},
      {{{}, Packing::square(), Encoding::Float32, 4, {}, {1, 1}}, DType::Float32},
  };
  Bench bench;
  for (const auto& [layout, dtype] : cases) {
    INFO(to_string(layout));
    const GpuTensor values(counting_in(bench.engine, layout, dtype));
    const std::int64_t elements = layout.shape.elements();
    const auto check = [&, &shown = layout](const std::optional<Slicing>& slicing) {
      return check_picture(bench.shaders, values, {shown, slicing});
    };
    CHECK(check(std::nullopt) == elements);
    if (layout.shape == shape) {
      CHECK(check(Slicing{false, ChannelMode::One, {1, 4, 0, 0}}) == 21);
      CHECK(check(Slicing{false, ChannelMode::Sheet, {1, 2, 1, 1}}) == 105);
      CHECK(check(Slicing{true, ChannelMode::Rgb, {1, 0, 0, 6}}) == 45);
    } else {
      CHECK(check(Slicing::guess(layout.shape)) == elements);
    }

    // The padding holds NaN, or -1 or 255.
    const Extremes extremes = bench.shaders.extremes(values);
    CHECK(extremes.minimum == 1);
    CHECK(extremes.maximum == static_cast<float>(elements));
    CHECK(extremes.nans == 0);

    std::vector<float> flat = bench.shaders.flatten(values, bench.engine).read<float>();
    CHECK(std::isnan(flat.at(elements)));
    flat.resize(elements);
    std::vector<float> counting(elements);
    std::iota(counting.begin(), counting.end(), 1.0F);
    CHECK(flat == counting);
  }
}

TEST_CASE("statistics pass over what is not finite, and probes are exact") {
  Bench bench;
  const GpuTensor mixed(
      bench.engine.tensor<float>({3, 3}, {-8, 0, 0.5, 56, infinity, nan, -infinity, nan, 1.5}));
  const Summary summary = bench.analyst.summarise(mixed, false);
  CHECK(summary.nans == 2);
  CHECK(summary.infinities == 2);
  CHECK(summary.minimum == -8);
  CHECK(summary.maximum == 56);
  CHECK(summary.mean == 10);
  std::array<std::int32_t, 64> histogram{};
  histogram[0] = histogram[9] = histogram[63] = 1;
  histogram[8] = 2;
  CHECK(summary.histogram == histogram);
  CHECK(bench.analyst.first_special(mixed, false) == Shape{1, 1});
  CHECK(bench.analyst.drift(mixed, mixed) == 0);
  CHECK(bench.analyst.first_equal(mixed, 56) == Shape{1, 0});
  const Extremes extremes = bench.shaders.extremes(mixed);
  CHECK(extremes.minimum == -infinity);
  CHECK(extremes.maximum == infinity);
  CHECK(extremes.nans == 2);
  CHECK(bench.shaders.extremes(GpuTensor(bench.engine.tensor<float>({3}, {-2, nan, -0.5}))).maximum == -0.5);
  CHECK(std::isnan(bench.shaders.extremes(GpuTensor(bench.engine.tensor<float>({1}, {nan}))).minimum));

  const GpuTensor huge(
      bench.engine.tensor<float>({3, 3}, {1, 65504, 0x1p127, 0x1p127, 0x1p127, -0x1p127, 0, 0, 0}));
  CHECK(bench.analyst.summarise(huge, false).mean == static_cast<float>(0x1p128 / 9));
  CHECK(bench.analyst.summarise(huge, false).histogram[63] == 3);
  CHECK_FALSE(bench.analyst.first_special(huge, false));
  CHECK(bench.analyst.first_special(huge, true) == Shape{0, 1});
  CHECK(std::isinf(bench.analyst.drift(mixed, huge)));

  const GpuTensor integers(bench.engine.tensor<std::int32_t>({2}, {16777217, -2147483647}));
  const std::vector both{address_of(integers.texture.layout, {0}), address_of(integers.texture.layout, {1})};
  CHECK(bench.shaders.probe(integers, both) == std::vector<double>{16777217, -2147483647});
}

TEST_CASE("a 4096x4096 tensor is summed up and searched without being read back") {
  const testing::TemporaryFolder folder;
  Array values = Array::zeros({4096, 4096}, DType::Float32);
  auto* elements = reinterpret_cast<float*>(values.bytes.data());
  elements[7] = 0x1p24;
  elements[3001 * 4096 + 2050] = nan;
  io::write_npy(folder / "large.npy", values);

  pixels_read = 0;
  Session session(borrow_context(), {.input = folder / "large.npy", .settings = {testing::engine_options()}});
  session.find_special();
  finish(session);
  CHECK(session.notice() == "'large.npy' is the first with NaN, at [3001, 2050].");
  CHECK(session.shown()->summary.nans == 1);
  CHECK(session.shown()->summary.maximum == 0x1p24);
  CHECK(session.shown()->summary.mean == Approx(1));
  CHECK(session.run()->entries().front().extremes->maximum == 0x1p24);
  CHECK(session.run()->entries().front().extremes->nans == 1);
  CHECK(pixels_read > 0);
  CHECK(pixels_read < 200);
}

TEST_CASE("an app's textures are dumped, and a dump serves as a reference") {
  const HostContext host = borrow_context();
  const Engine engine = Engine::attach(host, testing::engine_options());
  const Texture target(GL_RGBA8, {2, 1});
  const Texture frame(GL_RGBA8, {2, 1});
  const std::vector<std::uint8_t> pixels{10, 20, 30, 255, 40, 50, 60, 255};
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 2, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());

  const Tensor input = engine.image_input({.width = 2, .height = 1});
  const Tensor gain = engine.scalar_input();
  const Tensor unit = (cast(input, DType::Float32) / 255).named("unit");
  const Plan plan = engine.compile({input, gain}, {drawing((unit * gain).named("bright"))}, {.fuse = false});
  const testing::TemporaryFolder folder;
  const TextureView source{frame.name(), 2, 1};
  io::dump(folder / "good", plan, {source, 2.0F}, {TextureView{target.name(), 2, 1}});
  io::dump(folder / "bad", plan, {source, 3.0F}, {TextureView{target.name(), 2, 1}});

  const unstable::Dump dump = unstable::read_dump(folder / "good");
  CHECK(dump.entries.front().values->values<std::uint8_t>() == pixels);
  CHECK(dump.entries.back().values->values<int>() == std::vector{20, 40, 60, 255, 80, 100, 120, 255});

  // The target comes from the drawing, and that, through the passes, from both arguments.
  std::set<std::string> behind;
  for (std::vector<std::size_t> open{dump.entries.size() - 1}; !open.empty();) {
    const unstable::Record& record = dump.entries[open.back()].record;
    open.pop_back();
    behind.insert(record.name);
    for (const auto& read : record.sources) {
      if (read.entry) open.push_back(*read.entry);
    }
  }
  for (const char* name : {"input 0", "input 1", "unit", "bright"}) CHECK(behind.contains(name));

  Session session(
      host,
      {.input = folder / "bad/", .settings = {testing::engine_options()}, .reference = folder / "good"});
  session.find_drift();
  finish(session);
  CHECK(session.notice() == "'input 1' is the first to drift from good: by 50% of the largest value.");
  for (std::size_t index = 0; index < dump.entries.size(); ++index) {
    session.select(index);
    finish(session);
    CHECK(session.shown().has_value() == dump.entries[index].values.has_value());
  }
  session.select("unit");
  finish(session);
  CHECK(session.shown()->summary.maximum == 0);
}

TEST_CASE("passes that do not fit the budget together are computed again, from the step's own state") {
  const testing::TemporaryFolder folder;
  io::write_npy(folder / "in.npy", Array::zeros({128, 128}, DType::Float32));
  constexpr int passes = 40;
  std::string steps = "--repeat 5";
  for (int i = 0; i < passes; ++i) steps += " --op add=1";
  Request request{.input = folder / "in.npy",
                  .recipe = pipeline::parse_recipe(steps, "steps"),
                  .settings = {testing::engine_options()},
                  .fuse = false,
                  .position = {.step = 3}};
  // Each pass takes 64 KiB.
  request.settings.options.memory_budget_bytes = 1 << 20;
  Session session(borrow_context(), request);
  const auto check_step = [&](int step) {
    finish(session);
    int number = (step - 1) * passes;
    for (const Entry& entry : session.run()->entries()) {
      if (entry.record.role == Role::Pass) CHECK(entry.extremes->maximum == static_cast<float>(++number));
    }
    CHECK(number == step * passes);
    session.select("add#2");
    finish(session);
    CHECK(session.shown()->summary.minimum == static_cast<float>((step - 1) * passes + 2));
  };
  check_step(3);
  session.move(Timeline::Steps, 1);
  check_step(4);
}

TEST_CASE("a slider's number gives way to an edit of the kernel that refuses it") {
  const testing::TemporaryFolder folder;
  const std::string kernel = folder / "add.glsl";
  write_adder(kernel, {"vec2 a = 1", "float b = 10"}, "a.x + b");
  Session session(borrow_context(), request_on_zeros(folder, "--kernel " + kernel));
  finish(session);
  for (const auto& [declaration, term] :
       {std::pair{"vec2 a = 1 range 0 2", "a.x"}, {"float a = 1", "a"}, {"ivec2 a = 1", "float(a.x)"}}) {
    CAPTURE(declaration);
    write_adder(kernel, {"vec2 a = 1", "float b = 10"}, "a.x + b");
    session.reload();
    finish(session);
    session.set_control(0, 0, {2.5F, 3});
    session.set_control(0, 1, {20});
    finish(session);
    CHECK(session.shown()->summary.maximum == 22.5F);

    write_adder(kernel, {declaration, "float b = 10"}, std::string(term) + " + b");
    session.reload();
    finish(session);
    CHECK(session.shown()->summary.maximum == 21);
    CHECK(session.command().find(" --set b=20 -o ") != std::string::npos);
    CHECK(session.command().find("a=") == std::string::npos);
  }
}

TEST_CASE("after a run is stopped, the sliders and the command are those of the picture") {
  const testing::TemporaryFolder folder;
  write_adder(folder / "add.glsl", {"float a = 1"}, "a");
  // So many steps are unlikely to be done in one slice of work.
  constexpr int steps = 4000;
  Request request =
      request_on_zeros(folder, fmt::format("--kernel {} --repeat {}", folder / "add.glsl", steps));
  request.position.step = steps;
  Session session(borrow_context(), request);
  finish(session);
  session.set_control(0, 0, {2});
  session.work();
  session.cancel();
  finish(session);
  const float added = session.shown()->summary.maximum / steps;
  CHECK(session.live()->controls().at(0)->list[0].numbers == std::vector{added});
  CHECK((session.command().find("a=2") != std::string::npos) == (added == 2));
}

TEST_CASE("the command tells apart weights of one name, and keeps a reference that is shown") {
  const testing::TemporaryFolder folder;
  const std::string kernel = folder / "add.glsl";
  write_adder(kernel, {"float a = 1"}, "a");
  Session session(borrow_context(),
                  request_on_zeros(folder, fmt::format("--kernel {0} --kernel {0} --set a=2", kernel)));
  finish(session);
  const Run& run = *session.run();
  REQUIRE(std::ranges::count(run.entries(), "a", [](const Entry& entry) { return entry.record.name; }) == 2);
  for (std::size_t index = 0; index < run.entries().size(); ++index)
    CHECK(run.find(run.unique_name(index)) == index);

  session.set_reference(folder / "in.npy");
  finish(session);
  CHECK(session.command().starts_with("tessera-view "));
  CHECK(session.command().ends_with(" --select result --reference " + folder / "in.npy"));
  session.show_difference(false);
  finish(session);
  CHECK(session.command().starts_with("tessera run "));
}

TEST_CASE("a complex array serves as a reference, part by part") {
  const testing::TemporaryFolder folder;
  Request request = request_on_zeros(folder, "--op add=1 --op fft");
  // Each row of ones becomes an 8 and seven zeros, all real.
  Array wanted = Array::zeros({8, 8}, DType::Complex64);
  const std::array<float, 2> first{8, 1};
  for (std::size_t row = 0; row < 8; ++row)
    std::memcpy(&wanted.bytes[row * 8 * sizeof first], first.data(), sizeof first);
  request.reference = folder / "wanted.npy";
  io::write_npy(request.reference, wanted);
  Session session(borrow_context(), request);
  session.find_drift();
  finish(session);
  CHECK(session.notice() ==
        "'result.imag' is the first to drift from wanted.npy: by 100% of the largest value.");
}

TEST_CASE("no edge of the graph runs through a node, and lanes are used again") {
  // Three residual blocks in a row, inside one long skip.
  const std::vector<std::vector<std::size_t>> sources = {{},  {0},    {1}, {2, 1}, {3},   {4, 3},
                                                         {5}, {6, 5}, {7}, {8, 0}, {9, 9}};
  std::vector<Entry> entries(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    for (const std::size_t source : sources[i]) {
      entries[i].record.sources.push_back({"", source});
      entries[source].readers.push_back(i);
    }
  }
  const GraphLayout graph(entries);
  for (std::size_t column = 0; column < sources.size(); ++column) {
    CHECK(graph.nodes[column].lanes <= 3);
    for (const std::size_t source : sources[column]) {
      for (std::size_t between = source + 1; between < column; ++between)
        CHECK(graph.nodes[between].lane != graph.nodes[source].lane);
    }
  }
  CHECK(graph.nodes.back().lanes == 1);
  CHECK(graph.nodes.back().sources == std::vector<std::size_t>{9});
}

TEST_CASE("the list's numbers fit their columns") {
  for (const auto& [value, text] : {std::pair{0.0, "0"},
                                    {-0.012345, "-0.0123"},
                                    {-0.00123, "-0.0012"},
                                    {999.6, "1000"},
                                    {-65504.0, "-65504"},
                                    {123456.0, "1.2e5"},
                                    {-3.4e38, "-3.4e38"},
                                    {-1.6e-30, "-2e-30"}})
    CHECK(brief_text(value) == text);
}

TEST_CASE("a thin picture stays visible, and a zoom keeps its anchor") {
  Camera camera;
  camera.frame({100000, 1}, {800, 600});
  CHECK(camera.projection().cell_pixels.y >= 32);
  const double anchor = camera.projection().to_cell({123, 300}).x;
  for (int notch = 0; notch < 100; ++notch) camera.zoom(1.25, {123, 300});
  CHECK(camera.projection().to_cell({123, 300}).x == Approx(anchor));
  CHECK(camera.projection().cell_pixels.x == camera.projection().cell_pixels.y);

  camera.frame({100, 2000}, {800, 600});
  const double left = camera.projection().to_pixel({0, 0}).x;
  camera.zoom(64, {10, 300});
  CHECK(camera.projection().to_pixel({0, 0}).x == Approx(left));
}

TEST_CASE("a tensor's name never leads out of the working folder") {
  CHECK(suggest_file_name("../../block/conv:0", ".npy") == "block_conv_0.npy");
  CHECK(suggest_file_name("..", ".png") == "tensor.png");
}

}  // namespace tessera::viewer
