// The colour under transparent pixels never shows, and stays as it is where no step mixes pixels.

#include <tessera/unstable/files.hpp>

#include "tests/cli/models.hpp"

namespace tessera::testing {
namespace {

struct Alpha : Models {
  static constexpr std::array<int, 3> shown{250, 200, 30};

  /// Blocks of one colour and many alphas, between transparent ones that hide noise.
  static Array cut_out(const Shape& shape, unsigned seed = 1) {
    Array pixels = noise(shape, seed);
    for (std::int64_t i = 0; i < shape[0] * shape[1]; ++i) {
      std::byte* pixel = &pixels.bytes[4 * i];
      const bool shows = (i / shape[1] / 5 + i % shape[1] / 7) % 3 == 0;
      pixel[3] = static_cast<std::byte>(shows ? 255 - i % 100 : 0);
      for (std::size_t c = 0; shows && c < 3; ++c) pixel[c] = static_cast<std::byte>(shown.at(c));
    }
    return pixels;
  }

  static void check_no_halo(const Array& pixels) {
    REQUIRE(pixels.shape[-1] == 4);
    const std::vector<int> values = pixels.values<int>();
    int visible = 0;
    int error = 0;
    for (std::size_t i = 0; i < values.size(); i += 4) {
      if (values[i + 3] == 0) continue;
      ++visible;
      for (std::size_t c = 0; c < 3; ++c) error = std::max(error, std::abs(values[i + c] - shown.at(c)));
    }
    CHECK(visible > 0);
    CHECK(error == 0);
  }

  void write_upscaler(const std::string& name, const std::string& shape) const {
    write_model(name, "(float[" + shape + R"(] x) => (float[] y) <float[4] s = {1, 1, 2, 2}> {
      soft = AveragePool<kernel_shape = [5, 5], pads = [2, 2, 2, 2]>(x)
      y = Resize<mode = "linear">(soft, , s) })");
  }
};

TEST_CASE_METHOD(Alpha, "a model from grey to colour keeps the alpha, and leaves no halo") {
  write("in.png", cut_out({20, 28, 4}));
  write_model("tint.onnx", R"((float[1, 1, H, W] x) => (float[] y) {
    soft = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)
    y = Concat<axis = 1>(soft, soft, soft) })");
  ok("tessera run in.png --model tint.onnx -o out.png");
  const std::vector<int> given = values("in.png").values<int>();
  const std::vector<int> got = values("out.png").values<int>();
  REQUIRE(got.size() == given.size());
  for (std::size_t i = 0; i < got.size(); i += 4) {
    CHECK(got[i + 3] == given[i + 3]);
    if (got[i + 3] > 0) CHECK(got[i] == got[0]);
  }
}

TEST_CASE_METHOD(Alpha, "a TIFF's fourth band is not taken for alpha") {
  ok("mkdir in");
  const Array bands = Array::of<float>({1, 2, 4}, std::vector<float>{100, 100, 100, 7, 300, 300, 300, 0});
  io::write_image(*this / "in/bands.tif", {.pixels = bands, .bits = 32, .has_fourth_band = true});
  io::write_image(*this / "in/clear.tif", {.pixels = bands, .bits = 32});
  ok("tessera run in --op resize=1,1,antialias -o out");
  CHECK(values("out/bands.tif").values<float>() == std::vector<float>{200, 200, 200, 3.5});
  CHECK(values("out/clear.tif").values<float>() == std::vector<float>{100, 100, 100, 3.5});
  CHECK(io::read_image(*this / "out/bands.tif").has_fourth_band);
  CHECK_FALSE(io::read_image(*this / "out/clear.tif").has_fourth_band);
  fails("tessera run in/bands.tif -o out.jpg", 1, {"fourth band", "tif"});
}

TEST_CASE_METHOD(Alpha, "colours that were filled in do not glow in an EXR") {
  // ffmpeg stores the hidden colours as they are, which makes them light.
  write("in.png", cut_out({20, 28, 4}));
  write_upscaler("up.onnx", "1, 3, H, W");
  ok("ffmpeg -i in.png -pix_fmt gbrapf32le in.exr; tessera run in.exr --model up.onnx -o out.exr");
  const std::vector<float> got = values("out.exr").values<float>();
  int hidden = 0;
  float light = 0;
  for (std::size_t i = 0; i < got.size(); i += 4) {
    if (got[i + 3] != 0) continue;
    ++hidden;
    light += got[i] + got[i + 1] + got[i + 2];
  }
  CHECK(hidden > 0);
  CHECK(light == 0);
}

TEST_CASE_METHOD(Alpha, "no op that mixes pixels leaves a halo") {
  write("in.png", cut_out({20, 28, 4}));
  write("box.npy", Array::of<float>({4, 1, 3, 3}, std::vector(36, 1.0F / 9)));
  write("grid.npy", Array::of<float>({1, 1, 2, 2}, std::vector{-0.5F, -0.6F, -0.9F, -0.5F}));
  const std::string planar = "transpose=2,0,1 --op unsqueeze=0 --op ";
  for (const std::string& steps : std::vector<std::string>{
           "resize=7,9,antialias", "resize=scale=1.5,mode=cubic", "letterbox=16,16", "blur=2,edge=constant",
           "to_image --op blur=1", "mean=0,1,keep_dims", "unsqueeze=0 --op average_pool=3,3,channels_last",
           planar + "max_pool=3,3", planar + "global_average_pool", planar + "conv=box.npy,groups=4",
           planar + "grid_sample=grid.npy", "from_image=layout=nchw --op resize=scale=0.4"}) {
    INFO(steps);
    ok("tessera run in.png -o out.png --op " + steps);
    check_no_halo(values("out.png"));
  }
}

TEST_CASE_METHOD(Alpha, "no model leaves a halo") {
  write("in.png", cut_out({20, 28, 4}));
  for (const std::string shape : {"1, 3, H, W", "1, 1, H, W", "1, 4, H, W", "1, 3, 8, 8"}) {
    write_upscaler("net.onnx", shape);
    for (const std::string flags : {"", "--resize-back", "--patch 6"}) {
      INFO(shape << ' ' << flags);
      ok("tessera run in.png --model net.onnx -o out.png " + flags);
      check_no_halo(values("out.png"));
    }
  }
}

TEST_CASE_METHOD(Alpha, "a model that gives no picture sees no hidden colour") {
  write("in/a.png", cut_out({20, 28, 4}, 1));
  write("in/b.png", cut_out({20, 28, 4}, 2));
  write_model("net.onnx", "(float[1, 3, H, W] x) => (float[] y) { y = GlobalAveragePool(x) }");
  ok("tessera run in --model net.onnx -o out");
  CHECK(difference(values("out/a.npy"), values("out/b.npy")) == 0);
}

TEST_CASE_METHOD(Alpha, "patches of a picture with alpha match the whole, at odd sizes too") {
  Array pixels = noise({31, 45, 4});
  const Array mask = cut_out(pixels.shape);
  for (std::size_t i = 3; i < pixels.bytes.size(); i += 4) pixels.bytes[i] = mask.bytes[i];
  write("in.png", pixels);
  write_model("net.onnx", "(float[1, 3, H, W] x) => (float[] y) <" + weights("w", {3, 3, 3, 3}) +
                              "> { y = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w) }");
  ok("run() { tessera run in.png --model net.onnx --op blur=0.5 \"$@\"; }; run -o whole.npy; run --patch 4 "
     "-o parts.npy");
  CHECK(difference(values("parts.npy"), values("whole.npy")) < 1e-5);
}

TEST_CASE_METHOD(Alpha, "steps that mix no pixels keep hidden colours") {
  const Array pixels = cut_out({20, 28, 4});
  write("in.png", pixels);
  write("one.npy", Array::of<float>({4, 1, 1, 1}, std::vector(4, 1.0F)));
  write_model("net.onnx", "(float[1, 3, H, W] x) => (float[] y) { y = Relu(x) }");
  for (const std::string steps :
       {"", "--op flip=0 --op mul=1 --op flip=0", "--op resize=scale=2,mode=nearest --op slice=::2,::2",
        "--op blur=0", "--model net.onnx", "--op unsqueeze=0 --op conv=one.npy,groups=4,channels_last"}) {
    INFO(steps);
    ok("tessera run in.png -o out.png " + steps);
    CHECK(difference(values("out.png"), pixels) == 0);
  }
}

TEST_CASE_METHOD(Alpha, "an array has no alpha unless it is said to") {
  write("in.npy", Array::of<float>({1, 2, 4}, std::vector<float>{1, 1, 1, 1, 0, 0, 0, 0}));
  ok("tessera run in.npy --op resize=1,1 -o plain.npy; tessera run in.npy --op resize=1,1,alpha_axis=2 -o "
     "told.npy");
  CHECK(values("plain.npy").values<float>() == std::vector{0.5F, 0.5F, 0.5F, 0.5F});
  CHECK(values("told.npy").values<float>() == std::vector{1.0F, 1.0F, 1.0F, 0.5F});
}

TEST_CASE_METHOD(Alpha, "video with alpha has no halo") {
  unstable::write_file(*this / "in", cut_out({20, 28, 4}).bytes);
  ok("tessera run in --size 28x20 --pixel-format rgba --op blur=1 -o out.rgba");
  check_no_halo({{20, 28, 4}, DType::UInt8, unstable::read_file(*this / "out.rgba")});
  // White beside a hidden black.
  ok(R"(printf 'YUV4MPEG2 W2 H1 C444alpha\nFRAME\n\xeb\x10\x80\x80\x80\x80\xff\0' | tessera run - --op resize=1,1 -o out.y4m)");
  CHECK(text("out.y4m") == "YUV4MPEG2 W1 H1 C444alpha\nFRAME\n\xeb\x80\x80\x80");
}

}  // namespace
}  // namespace tessera::testing
