#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "tests/imaging/checks.hpp"

namespace tessera::testing {
namespace {

using reference::tabulate;
using enum ChannelOrder;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Table bytes(const Sizes& shape, const std::vector<double>& values) {
  return table(shape, values, DType::UInt8);
}
Table random_bytes(const Sizes& shape) { return random_table(shape, 0, 255, DType::UInt8); }

void check_pixels(const std::string& name, const Table& x, const ImageOptions& options,
                  const Table& expected) {
  check_on_both(name, [&](const Tensors& in) { return to_image(in[0], options); }, {x}, expected);
}

void check_tensor(const std::string& name, const Table& picture, const ImageOptions& options,
                  const Table& expected) {
  check_on_both(name, [&](const Tensors& in) { return from_image(in[0], options); }, {picture}, expected);
}

TEST_CASE("to_image gives the documented pixels") {
  const Table blue = bytes({1, 1, 4}, {0, 0, 255, 255});
  check_pixels("NHWC", table({1, 1, 2, 3}, {10, 20, 30, 40, 50, 60}),
               {.layout = ImageLayout::Nhwc, .pixels = {.scale = {1}}},
               bytes({1, 2, 4}, {10, 20, 30, 255, 40, 50, 60, 255}));
  check_pixels("BGR", table({1, 3, 1, 1}, {1, 0, 0}), {.order = Bgr}, blue);
  check_pixels("RBG", table({1, 3, 1, 1}, {0, 1, 0}), {.order = Rbg}, blue);
  check_pixels("RGBA", table({1, 1, 4}, {1, 0, 0, 0.5}), {}, bytes({1, 1, 4}, {255, 0, 0, 128}));
  check_pixels("three scales", table({1, 1, 4}, {1, 0, 0, 1}), {.pixels = {.scale = {100, 100, 100}}},
               bytes({1, 1, 4}, {100, 0, 0, 255}));
  check_pixels("grey", table({1, 1, 1, 1}, {1}), {}, bytes({1, 1, 4}, {255, 255, 255, 255}));
  check_pixels("clamps", table({1, 1, 4}, {-1, 2, not_a_number, 0.25}), {},
               bytes({1, 1, 4}, {0, 255, 0, 64}));
  check_pixels("integers", table({1, 1, 3}, {-4, 7, 300}, DType::Int32), {},
               bytes({1, 1, 4}, {0, 7, 255, 255}));
  check_pixels("premultiplied", table({1, 1, 4}, {2, 0.5, 0, 0.5}), {.premultiplied = true},
               bytes({1, 1, 4}, {128, 64, 0, 128}));
  check_pixels("linear light", table({1, 1, 4}, {0.5, 0.002, 1, 0.5}), {.linear_light = true},
               bytes({1, 1, 4}, {188, 7, 255, 128}));
  check_pixels("unquantised", table({1, 1, 3}, {-1, 0.125, 3}), {.quantise = false},
               table({1, 1, 4}, {-1, 0.125, 3, 1}));
}

TEST_CASE("to_image gives an ordinary RGBA8 texture") {
  const Tensor picture = to_image(upload_poisoned(shared_engine(), random_table({3, 5, 3}))).eval();
  CHECK(picture.physical_type() == PhysicalType::Packed4x1UnsignedByte);
  CHECK(picture.texture_size()->width == 5);
  CHECK(picture.texture_size()->height == 3);
}

TEST_CASE("from_image lays out and orders channels") {
  const Table picture = random_bytes({3, 5, 4});
  const auto expect = [&](const Sizes& shape, const auto& source) {
    return tabulate(shape, DType::Float32, [&](const Sizes& at) { return picture[source(at)] / 255; });
  };
  check_tensor("default", picture, {}, expect({3, 5, 4}, [](const Sizes& at) { return at; }));
  check_tensor("NCHW BGR", picture, {.layout = ImageLayout::Nchw, .order = Bgr},
               expect({1, 3, 3, 5}, [](const Sizes& at) { return Sizes{at[2], at[3], 2 - at[1]}; }));
  check_tensor("CHW RBG", picture, {.layout = ImageLayout::Chw, .order = Rbg},
               expect({3, 3, 5}, [](const Sizes& at) { return Sizes{at[1], at[2], (3 - at[0]) % 3}; }));
  check_tensor("NHWC BGRA", picture, {.layout = ImageLayout::Nhwc, .order = Bgra},
               expect({1, 3, 5, 4}, [](const Sizes& at) { return Sizes{at[1], at[2], (6 - at[3]) % 4}; }));
  check_tensor("grey to RGBA", table({1, 1}, {0.25}), {.order = Rgba},
               table({1, 1, 4}, {0.25, 0.25, 0.25, 1}));
  check_tensor("RG to RGB", table({1, 1, 2}, {0.25, 0.5}), {.order = Rgb}, table({1, 1, 3}, {0.25, 0.5, 0}));
  check_tensor("luma", bytes({1, 3, 3}, {255, 0, 0, 0, 255, 0, 0, 0, 255}), {.order = Grey},
               table({1, 3, 1}, {0.299, 0.587, 0.114}));
}

TEST_CASE("from_image scales, decodes and unpremultiplies") {
  check_tensor("mean and deviation", bytes({1, 1, 3}, {255, 51, 0}),
               {.order = Bgr, .pixels = normalised({0.5F, 0.4F, 0.3F}, {0.25F, 0.5F, 0.2F})},
               table({1, 1, 3}, {-1.5, -0.4, 2}));
  check_tensor("linear light", bytes({1, 1, 4}, {128, 10, 255, 51}), {.linear_light = true},
               table({1, 1, 4}, {0.2158605, 0.0030353, 1, 0.2}));
  check_tensor("premultiplied", bytes({1, 2, 4}, {51, 17, 0, 51, 9, 9, 9, 0}), {.premultiplied = true},
               table({1, 2, 4}, {1, 1 / 3.0, 0, 0.2, 0, 0, 0, 0}));
}

TEST_CASE("every byte survives from_image and to_image") {
  const Table picture = tabulate({16, 16, 4}, DType::UInt8, [](const Sizes& at) {
    return static_cast<double>((at[0] * 16 + at[1] + at[2] * 77) % 256);
  });
  const std::vector<ImageOptions> all{
      {},
      {.pixels = {{127.5F}, {-1}}},
      {.layout = ImageLayout::Nchw, .order = Bgra, .pixels = {{58, 57, 59}, {-2.1F, -2, -1.8F}}},
      {.linear_light = true}};
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto there_and_back = [&](const Tensors& in) {
      return to_image(from_image(in[0], all[i]).eval(), all[i]);
    };
    check_on_gpu("round trip " + std::to_string(i), there_and_back, {picture}, picture);
  }
}

TEST_CASE("image conversion names what is wrong") {
  const Engine engine = shared_engine();
  const Tensor rgb = zeros(engine, {2, 2, 3});
  CHECK_ERROR(to_image(rgb, {.order = Rgba}), InvalidArgument, "to_image", "RGBA", "has 3");
  CHECK_ERROR(to_image(rgb, {.layout = ImageLayout::Nchw}), InvalidArgument, "NCHW", "[2, 2, 3]");
  CHECK_ERROR(to_image(zeros(engine, {3, 8, 8})), InvalidArgument, "8 channels", "layout");
  CHECK_ERROR(to_image(zeros(engine, {2, 3, 4, 4})), InvalidArgument, "2 pictures");
  CHECK_ERROR(to_image(rgb, {.pixels = {.scale = {1, 2}}}), InvalidArgument, "scale has 2");
  CHECK_ERROR(from_image(rgb, {.pixels = {.scale = {0}}}), InvalidArgument, "from_image", "scale of 0");
  CHECK_ERROR(from_image(zeros(engine, {2, 2, 5})), InvalidArgument, "from_image", "[2, 2, 5]");
  CHECK_ERROR(normalised({1}, {0}), InvalidArgument, "deviation");
}

// ---- YUV, against the matrices as they are usually printed.

struct Standard {
  const char* name;
  YuvOptions options;
  /// R, G and B in 0..255 are `luma` * (Y - `black`), plus these times U - 128 and V - 128.
  double black, luma, red_v, green_u, green_v, blue_u;
};

constexpr std::array<Standard, 4> standards{{
    {"601", {YuvMatrix::Bt601, YuvRange::Limited}, 16, 1.164384, 1.596027, -0.391762, -0.812968, 2.017232},
    {"709", {YuvMatrix::Bt709, YuvRange::Limited}, 16, 1.164384, 1.792741, -0.213249, -0.532909, 2.112402},
    {"601 full", {YuvMatrix::Bt601, YuvRange::Full}, 0, 1, 1.402, -0.344136, -0.714136, 1.772},
    {"709 full", {YuvMatrix::Bt709, YuvRange::Full}, 0, 1, 1.5748, -0.187324, -0.468124, 1.8556},
}};

double decode(const Standard& standard, double y, double u, double v, std::int64_t channel) {
  const std::array chroma{standard.red_v * (v - 128),
                          standard.green_u * (u - 128) + standard.green_v * (v - 128),
                          standard.blue_u * (u - 128)};
  return std::clamp((standard.luma * (y - standard.black) + chroma.at(channel)) / 255, 0.0, 1.0);
}

TEST_CASE("from_yuv reads every format and standard") {
  const Table y = random_bytes({5, 7, 1});
  const Table uv = random_bytes({3, 4, 2});
  const auto half = [&](std::int64_t which) {
    return tabulate({3, 4}, DType::UInt8, [&](const Sizes& at) { return uv[{at[0], at[1], which}]; });
  };
  const auto full = [&](std::int64_t which) {
    return tabulate({5, 7}, DType::Float32,
                    [&](const Sizes& at) { return uv[{at[0] / 2, at[1] / 2, which}] / 255; });
  };
  const std::array<std::vector<Table>, 4> formats{
      {{y, uv}, {y, half(0), half(1)}, {y, full(0), full(1)}, {y, uv}}};
  for (std::size_t i = 0; i < standards.size(); ++i) {
    const Table expected = tabulate({5, 7, 3}, DType::Float32, [&](const Sizes& at) {
      return decode(standards[i], y[{at[0], at[1], 0}], uv[{at[0] / 2, at[1] / 2, 0}],
                    uv[{at[0] / 2, at[1] / 2, 1}], at[2]);
    });
    check_on_both(
        standards[i].name, [&](const Tensors& in) { return from_yuv(in, standards[i].options); }, formats[i],
        expected);
  }
}

TEST_CASE("from_yuv can interpolate chroma") {
  const std::array<double, 4> ramp{100, 110, 130, 140};
  const Table expected = tabulate({4, 4, 3}, DType::Float32, [&](const Sizes& at) {
    return decode(standards[1], 120, ramp.at(at[1]), ramp.at(at[0]), at[2]);
  });
  check_on_both(
      "linear chroma", [](const Tensors& in) { return from_yuv(in, {.chroma_filter = Filter::Linear}); },
      {bytes({4, 4}, std::vector(16, 120.0)), bytes({2, 2, 2}, {100, 100, 140, 100, 100, 140, 140, 140})},
      expected);
}

TEST_CASE("to_yuv gives the values of colour bars") {
  const auto plane = [](YuvFormat format, const YuvOptions& options, int index) {
    return [=](const Tensors& in) { return to_yuv(in[0], format, options).at(index); };
  };
  // White, red, green, blue and black.
  const Table bars = table({1, 5, 3}, {1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0});
  const auto row = [](const std::vector<double>& values) { return bytes({1, 5, 1}, values); };
  check_on_both("709 Y", plane(YuvFormat::I444, {}, 0), {bars}, row({235, 63, 173, 32, 16}));
  check_on_both("709 U", plane(YuvFormat::I444, {}, 1), {bars}, row({128, 102, 42, 240, 128}));
  check_on_both("601 V", plane(YuvFormat::I444, standards[0].options, 2), {bars},
                row({128, 240, 34, 110, 128}));
  check_on_both("601 full Y", plane(YuvFormat::I420, standards[2].options, 0), {bars},
                row({255, 76, 150, 29, 0}));

  // The first sample covers red, red, red and black. The second covers the odd column, which is blue.
  const Table odd = bytes({2, 3, 3}, {255, 0, 0, 255, 0, 0, 0, 0, 255, 255, 0, 0, 0, 0, 0, 0, 0, 255});
  check_on_both("NV12", plane(YuvFormat::Nv12, {}, 1), {odd}, bytes({1, 2, 2}, {109, 212, 240, 118}));
  check_on_both("I420", plane(YuvFormat::I420, {}, 2), {odd}, bytes({1, 2, 1}, {212, 118}));
}

TEST_CASE("from_yuv places chroma by its siting and its field") {
  const auto check = [](const std::string& name, const YuvOptions& options, std::array<double, 4> across,
                        std::array<double, 4> down) {
    const Table expected = tabulate({4, 4, 3}, DType::Float32, [&](const Sizes& at) {
      return decode(standards[1], 120, across.at(at[1]), down.at(at[0]), at[2]);
    });
    check_on_both(
        name, [&](const Tensors& in) { return from_yuv(in, options); },
        {bytes({4, 4}, std::vector(16, 120.0)), bytes({2, 2, 2}, {100, 100, 140, 100, 100, 140, 140, 140})},
        expected);
  };
  check("left", {.siting = ChromaSiting::Left}, {100, 120, 140, 140}, {100, 100, 140, 140});
  check("top left", {.siting = ChromaSiting::TopLeft}, {100, 120, 140, 140}, {100, 120, 140, 140});
  check("fields", {.interlaced = true}, {100, 100, 140, 140}, {100, 140, 100, 140});
}

TEST_CASE("YUV of ten bits has the standard's values", "[float32]") {
  // White, red and black.
  const Table bars = table({1, 3, 3}, {1, 1, 1, 1, 0, 0, 0, 0, 0});
  const auto check = [&](YuvFormat format, YuvRange range, int plane, const std::vector<double>& values) {
    check_on_both(
        "ten bits",
        [=](const Tensors& in) { return to_yuv(in[0], format, {.range = range, .bits = 10}).at(plane); },
        {bars}, table({1, 3, 1}, values, DType::Int32), {});
  };
  check(YuvFormat::I422, YuvRange::Limited, 0, {940, 250, 64});
  check(YuvFormat::I444, YuvRange::Limited, 1, {512, 409, 512});
  check(YuvFormat::I444, YuvRange::Limited, 2, {512, 960, 512});
  check(YuvFormat::Grey, YuvRange::Full, 0, {1023, 217, 0});
  check_on_both(
      "grey", [](const Tensors& in) { return from_yuv(in, {.bits = 10}); },
      {table({1, 2}, {940, 502}, DType::Int32)}, table({1, 2, 3}, {1, 1, 1, 0.5, 0.5, 0.5}));
}

TEST_CASE("YUV planes convert in the first pass") {
  const Engine engine = shared_engine();
  const Tensors planes{upload_poisoned(engine, random_bytes({6, 8, 1})),
                       upload_poisoned(engine, random_bytes({3, 4, 2}))};
  CHECK(count_passes(engine, [&] { from_image(from_yuv(planes), {.layout = ImageLayout::Nchw}).eval(); }) ==
        1);

  CHECK_ERROR(from_yuv({}), InvalidArgument, "from_yuv", "0 planes");
  CHECK_ERROR(from_yuv(planes, {.bits = 17}), InvalidArgument, "from_yuv", "17");
  CHECK_ERROR(from_yuv({planes[0], planes[0]}), InvalidArgument, "needs 2 channel");
  CHECK_ERROR(from_yuv({planes[0], zeros(engine, {2, 4, 2})}), InvalidArgument, "[2, 4, 2]", "[6, 8, 1]");
}

TEST_CASE("the manual's examples on pictures work") {
  const Engine engine = shared_engine();
  const Tensor frame = full(engine, {1, 2, 4}, 255, DType::UInt8);
  const Tensor picture = engine.input({1080, 1920, 3});
  const Tensor rough_mask = engine.input({1080, 1920});
  const Tensor landmarks = engine.input({3, 5, 2});
  const Tensor their_places = engine.input({5, 2});
  const Tensor boxes = engine.input({50, 4});
  const Tensor scores = engine.input({50, 2});
#include "tests/support/manual_images.inc"
  CHECK((soft.shape() == picture.shape() && marked.shape() == picture.shape()));
  CHECK(fitted.shape() == rough_mask.shape());
  CHECK(upright.shape() == Shape{3, 112, 112, 3});
  CHECK(small.shape() == Shape{720, 1280, 3});
  REQUIRE(input.shape() == Shape{1, 3, 224, 224});
  // Down the red channel: a bar, and then white.
  const auto column = slice(input, {{}, {0, 1}, {0, 113, 112}, {0, 1}}).eval_on_host().read<float>();
  CHECK(column[0] == 0);
  CHECK(std::abs(column[1] - (1 - 0.485) / 0.229) < 1e-5);
}

}  // namespace
}  // namespace tessera::testing
