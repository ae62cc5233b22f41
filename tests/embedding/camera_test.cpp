// The textures that cameras, decoders and renderers give.

#include <array>
#include <cmath>
#include <cstdint>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/embedding/host.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using Floats = std::vector<float>;
using enum PixelFormat;

struct Upload {
  GLenum internal;
  GLenum layout;
  GLenum type;
};

template <class Word>
TextureView texture_of(PixelFormat format, const Upload& upload, int width, int height,
                       const std::vector<Word>& words, GLenum target = GL_TEXTURE_2D) {
  TextureView view{.width = width, .height = height, .format = format, .target = target};
  glGenTextures(1, &view.name);
  glBindTexture(target, view.name);
  glTexImage2D(target, 0, upload.internal, width, height, 0, upload.layout, upload.type, words.data());
  glBindTexture(target, 0);
  return view;
}

using Shorts = std::vector<std::uint16_t>;
using Words = std::vector<std::uint32_t>;
constexpr Upload r16{GL_R16, GL_RED, GL_UNSIGNED_SHORT};
constexpr Upload rg16{GL_RG16, GL_RG, GL_UNSIGNED_SHORT};
constexpr Upload rgb10_a2{GL_RGB10_A2, GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV};
constexpr Upload packed_floats{GL_R11F_G11F_B10F, GL_RGB, GL_UNSIGNED_INT_10F_11F_11F_REV};

bool has_norm16() { return is_desktop_gl() || has_extension("GL_EXT_texture_norm16"); }

/// In steps of 1 / `scale`.
Floats steps_of(const Tensor& tensor, double scale) {
  Floats steps = tensor.read<float>();
  for (float& value : steps) value = static_cast<float>(std::round(value * scale));
  return steps;
}

TEST_CASE("16-bit textures are read and written with every bit", "[float32]") {
  const Host host;
  SKIP_UNLESS(has_norm16(), "no 16-bit normalised textures");
  const Engine engine = Host::attach();
  const Shorts words{0, 1, 32767, 32768, 65534, 65535, 257, 40000};
  for (const auto& [format, upload, width] :
       {std::tuple{R16, r16, 8}, {Rg16, rg16, 4}, {Rgba16, {GL_RGBA16, GL_RGBA, GL_UNSIGNED_SHORT}, 2}}) {
    const Tensor picture = engine.snapshot(texture_of(format, upload, width, 1, words));
    CHECK(picture.shape() == Shape{1, width, 8 / width});
    CHECK(steps_of(picture, 65535) == Floats(words.begin(), words.end()));
    const TextureView target = texture_of(format, upload, width, 1, Shorts(8));
    draw(picture, target);
    CHECK(steps_of(engine.snapshot(target), 65535) == Floats(words.begin(), words.end()));
  }
}

TEST_CASE("packed formats are read and written", "[float32]") {
  const Host host;
  const Engine engine = Host::attach();
  const TextureView deep =
      texture_of(Rgb10A2, rgb10_a2, 1, 1, Words{1U | 512U << 10 | 1022U << 20 | 2U << 30});
  CHECK(steps_of(engine.snapshot(deep), 1023) == Floats{1, 512, 1022, 682});
  draw(engine.tensor({1, 1, 4}, {-1.0F, 700.0F / 1023, std::nanf(""), 5.0F}), deep);
  CHECK(steps_of(engine.snapshot(deep), 1023) == Floats{0, 700, 0, 1023});

  // 1, 1.5 and 8: exponents with a bias of 15, over 6 or 5 bits of mantissa.
  const TextureView light =
      texture_of(R11FG11FB10F, packed_floats, 1, 1, Words{15U << 6 | (15U << 6 | 32U) << 11 | 18U << 27});
  CHECK(engine.snapshot(light).read<float>() == Floats{1, 1.5, 8});
  draw(engine.tensor({1, 1, 3}, {0.25F, 96.0F, 3.0F}), light);
  CHECK(engine.snapshot(light).read<float>() == Floats{0.25, 96, 3});

  const Plan for_bytes = engine.compile({}, {drawing(ones(engine, {1, 1}))});
  CHECK_ERROR(for_bytes.run({}, {deep}), InvalidArgument, "8-bit", "RGB10_A2");
}

TEST_CASE("a depth texture gives its depths, whatever its comparison", "[float32]") {
  const Host host;
  const Engine engine = Host::attach();
  const Words quarters{0x40000000, 0xC0000000};
  for (const TextureView& texture :
       {texture_of(Depth, {GL_DEPTH_COMPONENT16, GL_DEPTH_COMPONENT, GL_UNSIGNED_INT}, 2, 1, quarters),
        texture_of(Depth, {GL_DEPTH_COMPONENT24, GL_DEPTH_COMPONENT, GL_UNSIGNED_INT}, 2, 1, quarters),
        texture_of(Depth, {GL_DEPTH24_STENCIL8, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8}, 2, 1, quarters),
        texture_of(Depth, {GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT}, 2, 1, Floats{0.25, 0.75})}) {
    glBindTexture(GL_TEXTURE_2D, texture.name);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
    const Tensor depth = engine.snapshot(texture);
    CHECK(depth.shape() == Shape{1, 2, 1});
    CHECK(steps_of(depth, 10000) == Floats{2500, 7500});
    CHECK_ERROR(draw(depth, texture), Unsupported, "depth");
    TextureView wider = texture;
    wider.width = 3;
    CHECK_ERROR(engine.snapshot(wider), InvalidArgument, "is 2x1");
  }
}

TEST_CASE("a depth texture is not read while its framebuffer is drawn into") {
  const Host host;
  const Engine engine = Host::attach();
  const TextureView depth =
      texture_of(Depth, {GL_DEPTH_COMPONENT24, GL_DEPTH_COMPONENT, GL_UNSIGNED_INT}, 2, 1, Words(2));
  FramebufferView scene{.width = 2, .height = 1};
  glGenFramebuffers(1, &scene.name);
  glBindFramebuffer(GL_FRAMEBUFFER, scene.name);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, make_texture(Rgba8, 2, 1).name,
                         0);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_TEXTURE_2D, depth.name, 0);
  const Tensor input = engine.image_input({2, 1, Depth});
  const Plan fog = engine.compile({input}, {drawing(input)});
  CHECK_ERROR(fog.run({depth}, {scene}), InvalidArgument, "both an input and an output", "snapshot");
}

TEST_CASE("none of those formats passes for another") {
  const Host host;
  const Engine engine = Host::attach();
  std::vector textures{
      texture_of(Rgb10A2, rgb10_a2, 1, 1, Words(1)), texture_of(R11FG11FB10F, packed_floats, 1, 1, Words(1)),
      texture_of(Depth, {GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT}, 1, 1, Floats(1))};
  if (has_norm16())
    textures.insert(textures.end(),
                    {texture_of(R16, r16, 1, 1, Shorts(1)), texture_of(Rg16, rg16, 1, 1, Shorts(2))});
  for (const PixelFormat format : {R8, Rgba8, R16F, Rgb16F, R32F, Rgb32F})
    textures.push_back(make_texture(format, 1, 1));
  for (const TextureView& actual : textures) {
    for (TextureView stated : textures) {
      if (stated.format == actual.format) continue;
      INFO(static_cast<int>(actual.format) << " as " << static_cast<int>(stated.format));
      stated.name = actual.name;
      CHECK_ERROR(engine.snapshot(stated), InvalidArgument, "format");
    }
  }
}

TEST_CASE("P010 converts in the pass that draws it", "[float32]") {
  const Host host;
  SKIP_UNLESS(has_norm16(), "no 16-bit normalised textures");
  const Engine engine = Host::attach();
  const Tensor y = engine.image_input({4, 1, R16});
  const Tensor uv = engine.image_input({2, 1, Rg16});
  const YuvOptions p010{.matrix = YuvMatrix::Bt2020, .bits = 10, .high_bits = true};
  const Plan plan = engine.compile({y, uv}, {drawing(from_yuv({y, uv}, p010), {.format = Rgba32F})});
  CHECK(std::ssize(unstable::passes(plan)) == 1);
  // Black and white, and then BT.2020's red.
  const Shorts luma{64 << 6, 940 << 6, 294 << 6, 294 << 6};
  const Shorts chroma{512 << 6, 512 << 6, 387 << 6, 960 << 6};
  const TextureView target = make_texture(Rgba32F, 4, 1);
  plan.run({texture_of(R16, r16, 4, 1, luma), texture_of(Rg16, rg16, 2, 1, chroma)}, {target});
  const Tensor rgb = slice(engine.snapshot(target), 2, {0, 3});
  CHECK(steps_of(slice(rgb, 1, {0, 2}), 100000) == Floats{0, 0, 0, 100000, 100000, 100000});
  CHECK(steps_of(slice(rgb, 1, {2, 3}), 255) == Floats{255, 0, 0});
  const std::vector<Tensor> planes = to_yuv(rgb, YuvFormat::Nv12, p010);
  CHECK(planes[0].read<int>() == std::vector<int>(luma.begin(), luma.end()));
  CHECK(planes[1].read<int>() == std::vector<int>(chroma.begin(), chroma.end()));
}

TEST_CASE("YUYV converts in the pass that draws it, from either kind of texture") {
  const Host host;
  const Engine engine = Host::attach();
  // Black and white, and then BT.601's red and a darker red.
  const Floats yuyv{16, 128, 235, 128, 81, 90, 51, 240};
  const Floats uyvy{128, 16, 128, 235, 90, 81, 240, 51};
  for (const auto& [source, order] : {std::pair{make_texture(Rg8, 4, 1, yuyv), YuyvOrder::Yuyv},
                                      {make_texture(Rgba8, 2, 1, yuyv), YuyvOrder::Yuyv},
                                      {make_texture(Rgba8, 2, 1, uyvy), YuyvOrder::Uyvy}}) {
    const Tensor frame = engine.image_input({source.width, 1, source.format});
    const Plan plan = engine.compile({frame}, {drawing(from_yuyv(frame, {YuvMatrix::Bt601}, order))});
    CHECK(unstable::passes(plan).size() == 1);
    const TextureView target = make_texture(Rgb8, 4, 1);
    plan.run({source}, {target});
    CHECK(stored_values(target) == Floats{0, 0, 0, 255, 255, 255, 254, 0, 0, 220, 0, 0});
  }
  CHECK_ERROR(from_yuyv(engine.input({2, 3, 2})), InvalidArgument, "even width");
}

TEST_CASE("a rectangle texture is read and written, and its binding is kept") {
  const Host host;
  const Engine engine = Host::attach();
  if (!is_desktop_gl()) {
    CHECK_ERROR(engine.image_input({.width = 1, .height = 1, .target = GL_TEXTURE_RECTANGLE}), Unsupported,
                "desktop");
    return;
  }
  const auto rectangle = [](const std::vector<std::uint8_t>& bytes) {
    return texture_of(R8, {GL_R8, GL_RED, GL_UNSIGNED_BYTE}, 3, 2, bytes, GL_TEXTURE_RECTANGLE);
  };
  TextureView source = rectangle({1, 2, 3, 4, 5, 6});
  const TextureView target = rectangle({0, 0, 0, 0, 0, 0});
  const GLuint bound = rectangle({0, 0, 0, 0, 0, 0}).name;
  glBindTexture(GL_TEXTURE_RECTANGLE, bound);
  source.origin = Origin::BottomLeft;
  const Tensor frame =
      engine.image_input({.width = 3, .height = 2, .format = R8, .target = GL_TEXTURE_RECTANGLE});
  const Plan plan = engine.compile({frame}, {drawing(frame + 10)});
  plan.run({source}, {target});
  CHECK(as_floats(engine.snapshot(target).read_array()) == Floats{14, 15, 16, 11, 12, 13});
  GLint binding = 0;
  glGetIntegerv(GL_TEXTURE_BINDING_RECTANGLE, &binding);
  CHECK(binding == static_cast<GLint>(bound));

  CHECK_ERROR(plan.run({make_texture(R8, 3, 2)}, {target}), InvalidArgument, "GL_TEXTURE_RECTANGLE",
              "GL_TEXTURE_2D");
  source.width = 2;
  CHECK_ERROR(engine.snapshot(source), InvalidArgument, "is 3x2");
}

}  // namespace
}  // namespace tessera::testing
