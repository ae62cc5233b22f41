// The host's textures as inputs, and its textures and framebuffers as targets.

#include <algorithm>
#include <array>
#include <cmath>
#include <thread>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/embedding/spied_engine.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using Floats = std::vector<float>;
using enum PixelFormat;

/// Values that the format holds exactly. Those of float formats pass both 0 and 1.
Floats content(const FormatFacts& facts, int pixels) {
  Floats values = varied_bytes(pixels * facts.channels);
  for (float& value : values) value = facts.is_bytes ? value : value / 8 - 9;
  return values;
}

/// Where each value of a picture with row 0 at the top lies in the stored values of an RGBA texture.
std::vector<std::size_t> positions(int texture_width, const Rect& rect, Origin origin) {
  std::vector<std::size_t> result;
  for (int row = 0; row < rect.height; ++row) {
    const int y = rect.y + (origin == Origin::TopLeft ? row : rect.height - 1 - row);
    for (int i = 0; i < rect.width * 4; ++i) result.push_back((y * texture_width + rect.x) * 4 + i);
  }
  return result;
}

Floats first_channels(const Floats& rgba, int channels) {
  Floats kept;
  for (std::size_t i = 0; i < rgba.size(); ++i) {
    if (static_cast<int>(i % 4) < channels) kept.push_back(rgba[i]);
  }
  return kept;
}

float largest_difference(const Floats& a, const Floats& b) {
  REQUIRE(a.size() == b.size());
  float largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    // Written so that NaN wins.
    if (!(std::abs(a[i] - b[i]) <= largest)) largest = std::abs(a[i] - b[i]);
    if (std::isnan(largest)) break;
  }
  return largest;
}

/// A 16x16 RGBA picture with every byte in every channel.
Floats every_byte() {
  Floats bytes;
  for (int i = 0; i < 256; ++i) {
    for (const int offset : {0, 85, 170, 200}) bytes.push_back(static_cast<float>((i + offset) % 256));
  }
  return bytes;
}

TEST_CASE("every format is read as it is stored") {
  const Host host;
  const Engine engine = Host::attach();
  for (const FormatFacts& facts : all_formats()) {
    INFO(facts.name);
    const Floats stored = content(facts, 5 * 3);
    const Tensor frame = engine.image_input({.width = 5, .height = 3, .format = facts.format});
    const Plan plan = engine.compile({frame}, {frame});
    for (const Storage storage : {Storage::Mutable, Storage::Immutable}) {
      const TextureView texture = make_texture(facts.format, 5, 3, stored, storage);
      for (const Tensor& picture : {engine.snapshot(texture), plan.run({texture})[0]}) {
        CHECK(picture.shape() == Shape{3, 5, facts.channels});
        CHECK(picture.dtype() == (facts.is_bytes ? DType::UInt8 : DType::Float32));
        CHECK(as_floats(picture.read_array()) == stored);
      }
    }
  }
}

TEST_CASE("every renderable format is written as it is stored") {
  const Host host;
  const Engine engine = Host::attach();
  for (const FormatFacts& facts : all_formats()) {
    if (!facts.is_renderable) continue;
    INFO(facts.name);
    const Floats rgba = content(facts_of(facts.is_bytes ? Rgba8 : Rgba32F), 5 * 3);
    const Tensor picture =
        facts.is_bytes ? byte_tensor(engine, {3, 5, 4}, rgba) : engine.tensor({3, 5, 4}, rgba);
    const TextureView texture = make_texture(facts.format, 5, 3);
    const FramebufferView framebuffer =
        make_framebuffer(make_texture(facts.format, 5, 3, {}, Storage::Immutable));
    draw(picture, texture);
    draw(picture, framebuffer);
    CHECK(stored_values(texture) == first_channels(rgba, facts.channels));
    CHECK(stored_values(framebuffer) == first_channels(rgba, facts.channels));
  }
}

TEST_CASE("one plan reads and writes any rectangle, either way up") {
  const Host host;
  const Engine engine = Host::attach();
  const Tensor frame = engine.image_input({.width = 3, .height = 2});
  const Plan plan = engine.compile({frame}, {drawing(frame)});
  CHECK(unstable::passes(plan).size() == 1);
  const Statistics compiled = engine.statistics();

  const Floats stored = varied_bytes(7 * 5 * 4);
  TextureView source = make_texture(Rgba8, 7, 5, stored);
  int shift = 0;
  for (const Origin read_origin : {Origin::TopLeft, Origin::BottomLeft}) {
    for (const Origin written_origin : {Origin::TopLeft, Origin::BottomLeft}) {
      source.origin = read_origin;
      source.rect = Rect{1 + shift, 3 - shift, 3, 2};
      const Rect rect{3 - shift, shift, 3, 2};
      ++shift;
      const Floats background(6 * 6 * 4, 7);
      Floats expected = background;
      const auto from = positions(7, *source.rect, read_origin);
      const auto to = positions(6, rect, written_origin);
      for (std::size_t i = 0; i < from.size(); ++i) expected[to[i]] = stored[from[i]];

      TextureView texture = make_texture(Rgba8, 6, 6, background);
      FramebufferView framebuffer = make_framebuffer(make_texture(Rgba8, 6, 6, background));
      texture.origin = framebuffer.origin = written_origin;
      texture.rect = framebuffer.rect = rect;
      plan.run({source}, {texture});
      plan.run({source}, {framebuffer});
      CHECK(stored_values(texture) == expected);
      CHECK(stored_values(framebuffer) == expected);
    }
  }
  CHECK(engine.statistics().programs_compiled == compiled.programs_compiled);
  CHECK(engine.statistics().textures_created == 0);
}

TEST_CASE("the window shows row 0 at the top, scaled, whatever framebuffer is bound", "[window-system]") {
  const Host host;
  const Engine engine = Host::attach();
  const FramebufferView other = make_framebuffer(make_texture(Rgba8, 1, 1));
  glBindFramebuffer(GL_FRAMEBUFFER, other.name);
  const FramebufferView window{.width = Host::window_size, .height = Host::window_size};
  draw(byte_tensor(engine, {2, 1}, {200, 50}), window);
  const Floats red = first_channels(stored_values(window), 1);
  CHECK(Floats(red.begin(), red.begin() + 32) == Floats(32, 50));
  CHECK(Floats(red.begin() + 32, red.end()) == Floats(32, 200));
  CHECK(stored_values(other) == Floats(4, 0));
}

TEST_CASE("a framebuffer's other draw buffers are left alone") {
  const Host host;
  const Engine engine = Host::attach();
  const TextureView first = make_texture(R8, 1, 1);
  const TextureView third = make_texture(R8, 1, 1, {9});
  const FramebufferView framebuffer = make_framebuffer(first);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer.name);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT2, GL_TEXTURE_2D, third.name, 0);
  glDrawBuffers(3, std::array<GLenum, 3>{GL_COLOR_ATTACHMENT0, GL_NONE, GL_COLOR_ATTACHMENT2}.data());
  draw(byte_tensor(engine, {1, 1}, {5}), framebuffer);
  GLint attachment = 0;
  glGetIntegerv(GL_DRAW_BUFFER2, &attachment);
  CHECK(attachment == GL_COLOR_ATTACHMENT2);
  CHECK(stored_values(first) == Floats{5});
  CHECK(stored_values(third) == Floats{9});
}

TEST_CASE("a texture made from unsized or BGRA pixels counts as RGBA8, and not as sRGB") {
  const Host host;
  const Engine engine = Host::attach();
  TextureView texture = make_texture(Rgba8, 1, 1);
  glBindTexture(GL_TEXTURE_2D, texture.name);
  glTexImage2D(GL_TEXTURE_2D, 0, is_desktop_gl() ? GL_RGBA : GL_BGRA, 1, 1, 0, GL_BGRA, GL_UNSIGNED_BYTE,
               "\1\2\3\4");
  CHECK(as_floats(engine.snapshot(texture).read_array()) == Floats{3, 2, 1, 4});
  texture.format = Srgb8Alpha8;
  CHECK_ERROR(engine.snapshot(texture), InvalidArgument, "format");
}

TEST_CASE("a view that misstates its texture's format is refused") {
  const Host host;
  const Engine engine = Host::attach();
  for (const FormatFacts& actual : all_formats()) {
    TextureView view = make_texture(actual.format, 3, 2);
    for (const FormatFacts& stated : all_formats()) {
      if (stated.format == actual.format) continue;
      INFO(actual.name << " as " << stated.name);
      view.format = stated.format;
      CHECK_ERROR(engine.snapshot(view), InvalidArgument, "format");
    }
  }
}

TEST_CASE("a view that misstates its size is refused, and draws nothing") {
  const Host host;
  const Engine engine = Host::attach();
  const Tensor picture = byte_tensor(engine, {1, 1}, {9});
  for (const FormatFacts& facts : all_formats()) {
    for (const auto& [width, height] : {std::pair{4, 3}, {6, 3}, {5, 2}, {5, 4}, {3, 5}}) {
      INFO(facts.name << " as " << width << "x" << height);
      TextureView view = make_texture(facts.format, 5, 3);
      const TextureView whole = view;
      view.width = width;
      view.height = height;
      CHECK_ERROR(engine.snapshot(view), InvalidArgument, "is 5x3");
      if (!facts.is_renderable) continue;
      FramebufferView framebuffer = make_framebuffer(whole);
      framebuffer.width = width;
      framebuffer.height = height;
      CHECK_ERROR(draw(picture, view), InvalidArgument, "is 5x3");
      CHECK_ERROR(draw(picture, framebuffer), InvalidArgument, "is 5x3");
      CHECK(stored_values(whole) == Floats(5 * 3 * facts.channels, 0));
    }
  }
}

TEST_CASE("a framebuffer has the size of its renderbuffer, level or face") {
  const Host host;
  const Engine engine = Host::attach();
  const Tensor picture = byte_tensor(engine, {1, 1}, {9});
  FramebufferView view{.width = 2, .height = 2};
  glGenFramebuffers(1, &view.name);
  glBindFramebuffer(GL_FRAMEBUFFER, view.name);
  const auto check_drawn = [&] {
    draw(picture, view);
    CHECK(first_channels(stored_values(view), 1) == Floats(4, 9));
    glBindFramebuffer(GL_FRAMEBUFFER, view.name);
  };

  std::array<GLuint, 2> names{};
  glGenRenderbuffers(2, names.data());
  glBindRenderbuffer(GL_RENDERBUFFER, names[0]);
  glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 2, 2);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, names[0]);
  glBindRenderbuffer(GL_RENDERBUFFER, names[1]);
  CHECK_ERROR(draw(picture, FramebufferView{view.name, 4, 4}), InvalidArgument, "is 2x2");
  check_drawn();
  GLint bound = 0;
  glGetIntegerv(GL_RENDERBUFFER_BINDING, &bound);
  CHECK(bound == static_cast<GLint>(names[1]));

  glGenTextures(2, names.data());
  glBindTexture(GL_TEXTURE_2D, names[0]);
  glTexStorage2D(GL_TEXTURE_2D, 2, GL_RGBA8, 4, 4);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, names[0], 1);
  CHECK_ERROR(draw(picture, FramebufferView{view.name, 4, 4}), InvalidArgument, "is 2x2");
  check_drawn();

  glBindTexture(GL_TEXTURE_CUBE_MAP, names[1]);
  glTexStorage2D(GL_TEXTURE_CUBE_MAP, 1, GL_RGBA8, 2, 2);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, names[1], 0);
  check_drawn();
}

TEST_CASE("a texture whose level 0 cannot be read is refused") {
  const Host host;
  const Engine engine = Host::attach();
  TextureView view{.width = 4, .height = 4};
  glGenTextures(1, &view.name);
  glBindTexture(GL_TEXTURE_2D, view.name);
  CHECK_ERROR(engine.snapshot(view), InvalidArgument, "texture");
  glTexStorage2D(GL_TEXTURE_2D, 2, GL_RGBA8, 4, 4);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, 1);
  CHECK_ERROR(engine.snapshot(view), InvalidArgument, "base level 1");
}

TEST_CASE("a kernel that passes its max_steps is drawn as NaN, and no frame waits or compiles", "[float32]") {
  const Host host;
  Spy spy;
  const Engine engine = attach_through_spy();
  const CustomKernel count({.name = "count",
                            .inputs = {{"x"}},
                            .outputs = {{"y"}},
                            .source = "void main() { while (y != x) y += 1.0; }",
                            .max_steps = 10});
  const Tensor frame = engine.image_input({2, 1, R32F});
  const Tensor earlier = engine.input({1, 2, 1});
  const Tensor y = count({frame})[0];
  const Plan plan = engine.compile({frame, earlier}, {drawing(y, {.format = R32F}), y + earlier});
  const TextureView source = make_texture(R32F, 2, 1, {10, -1});
  const TextureView target = make_texture(R32F, 2, 1);
  Tensor total = zeros(engine, {1, 2, 1}).eval();

  spy.waits = spy.links = 0;
  for (int run = 0; run < 3; ++run) total = plan.run({source, total}, {target})[0];
  const Readback reading = total.read_async();
  while (!reading.ready()) std::this_thread::yield();
  CHECK(spy.waits == 0);
  CHECK(spy.links == 0);
  CHECK_ERROR(reading.get(), LimitExceeded, "'count'");
  CHECK(stored_values(target)[0] == 10);
  CHECK(std::isnan(stored_values(target)[1]));
}

TEST_CASE("a rectangle that leaves the target is clipped") {
  const Host host;
  const Engine engine = Host::attach();
  TextureView target = make_texture(R8, 2, 2, {9, 9, 9, 9});
  target.rect = Rect{-1, 1, 2, 2};
  draw(byte_tensor(engine, {2, 2}, {1, 2, 3, 4}), target);
  CHECK(stored_values(target) == Floats{9, 9, 2, 9});
}

TEST_CASE("all 256 sRGB values are read and written exactly", "[float32]") {
  const Host host;
  const Engine engine = Host::attach();
  const Floats bytes = every_byte();
  const TextureView source = make_texture(Srgb8Alpha8, 16, 16, bytes);
  const Tensor picture = engine.snapshot(source);
  CHECK(as_floats(picture.read_array()) == bytes);
  const Floats rgb = first_channels(bytes, 3);
  CHECK(as_floats(engine.snapshot(make_texture(Srgb8, 16, 16, rgb)).read_array()) == rgb);

  Floats linear;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const double stored = bytes[i] / 255.0;
    const double light = stored <= 0.04045 ? stored / 12.92 : std::pow((stored + 0.055) / 1.055, 2.4);
    linear.push_back(static_cast<float>(i % 4 == 3 ? stored : light));
  }
  const Tensor light = from_image(picture, {.linear_light = true});
  CHECK(largest_difference(light.read<float>(), linear) < 1e-5);

  for (const PixelFormat format : {Srgb8Alpha8, Rgba8}) {
    const TextureView as_stored = make_texture(format, 16, 16);
    const TextureView from_light = make_texture(format, 16, 16);
    draw(picture, as_stored);
    draw(light, from_light, {.linear_light = true});
    CHECK(stored_values(as_stored) == bytes);
    CHECK(stored_values(from_light) == bytes);
  }
}

TEST_CASE("sRGB values are written exactly where the encoding cannot be switched off") {
  const Host host;
  SKIP_UNLESS(!is_desktop_gl(), "desktop OpenGL always has the switch");
  const auto without_switch = [](GLenum name, GLuint index) {
    const GLubyte* extension = glGetStringi(name, index);
    const bool hide =
        std::string_view(reinterpret_cast<const char*>(extension)) == "GL_EXT_sRGB_write_control";
    return hide ? reinterpret_cast<const GLubyte*>("hidden") : extension;
  };
  const auto load = [&](const char* name) {
    return std::string_view(name) == "glGetStringi" ? reinterpret_cast<HostContext::Function>(+without_switch)
                                                    : Host::load(name);
  };
  const Engine engine = Engine::attach({.load_gl = load}, engine_options());
  const TextureView target = make_texture(Srgb8Alpha8, 16, 16);
  draw(byte_tensor(engine, {16, 16, 4}, every_byte()), target);
  CHECK(stored_values(target) == every_byte());
}

TEST_CASE("premultiplied alpha is undone on the way in and redone on the way out", "[float32]") {
  const Host host;
  const Engine engine = Host::attach();
  const Floats stored{128, 64, 0, 128, 0, 0, 0, 0};
  const Tensor straight =
      from_image(engine.snapshot(make_texture(Rgba8, 2, 1, stored)), {.premultiplied = true});
  CHECK(largest_difference(straight.read<float>(), {1, 0.5F, 0, 128 / 255.0F, 0, 0, 0, 0}) < 1e-6);
  const TextureView target = make_texture(Rgba8, 2, 1);
  draw(straight, target, {.premultiply = true});
  CHECK(stored_values(target) == stored);
}

Floats reference_rgb(const Floats& luma, const Floats& chroma, int width, const YuvOptions& options) {
  const bool limited = options.range == YuvRange::Limited;
  const double kr = options.matrix == YuvMatrix::Bt601 ? 0.299 : 0.2126;
  const double kb = options.matrix == YuvMatrix::Bt601 ? 0.114 : 0.0722;
  Floats rgb;
  for (int i = 0; i < std::ssize(luma); ++i) {
    const int sample = i / width / 2 * ((width + 1) / 2) + i % width / 2;
    const double y = limited ? (luma[i] - 16) / 219.0 : luma[i] / 255.0;
    const double u = (chroma[2 * sample] - 128) / (limited ? 224.0 : 255.0);
    const double v = (chroma[2 * sample + 1] - 128) / (limited ? 224.0 : 255.0);
    const double red = y + 2 * (1 - kr) * v;
    const double blue = y + 2 * (1 - kb) * u;
    for (const double value : {red, (y - kr * red - kb * blue) / (1 - kr - kb), blue}) {
      rgb.push_back(static_cast<float>(std::clamp(value, 0.0, 1.0)));
    }
  }
  return rgb;
}

TEST_CASE("NV12 and I420 planes convert in the pass that draws them") {
  const Host host;
  const Engine engine = Host::attach();
  const Floats luma = varied_bytes(5 * 3);
  const Floats chroma = varied_bytes(3 * 2 * 2);
  std::array<Floats, 2> u_and_v;
  for (std::size_t i = 0; i < chroma.size(); ++i) u_and_v.at(i % 2).push_back(chroma[i]);
  const TextureView y = make_texture(R8, 5, 3, luma);
  const std::vector nv12{y, make_texture(Rg8, 3, 2, chroma)};
  const std::vector i420{y, make_texture(R8, 3, 2, u_and_v[0]), make_texture(R8, 3, 2, u_and_v[1])};

  const auto check = [&](const std::vector<TextureView>& textures, const YuvOptions& options) {
    std::vector<Tensor> planes;
    planes.reserve(textures.size());
    for (const TextureView& texture : textures) {
      planes.push_back(engine.image_input({texture.width, texture.height, texture.format}));
    }
    const Plan plan = engine.compile(planes, {drawing(from_yuv(planes, options), {.format = Rgba32F})});
    CHECK(unstable::passes(plan).size() == 1);
    const TextureView target = make_texture(Rgba32F, 5, 3);
    plan.run({textures.begin(), textures.end()}, {target});
    CHECK(largest_difference(first_channels(stored_values(target), 3),
                             reference_rgb(luma, chroma, 5, options)) < 1e-5);
  };
  check(nv12, {YuvMatrix::Bt709, YuvRange::Limited});
  check(nv12, {YuvMatrix::Bt601, YuvRange::Full});
  check(i420, {YuvMatrix::Bt601, YuvRange::Limited});
  check(i420, {YuvMatrix::Bt709, YuvRange::Full});
}

TEST_CASE("a borrowed texture keeps its parameters, and a snapshot keeps its values") {
  const Host host;
  const Engine engine = Host::attach();
  const TextureView texture = make_texture(R32F, 2, 1, {3, -4});
  glBindTexture(GL_TEXTURE_2D, texture.name);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
  const auto parameters = [] {
    std::vector<GLint> values;
    for (const GLenum name :
         {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER, GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T,
          GL_TEXTURE_BASE_LEVEL, GL_TEXTURE_MAX_LEVEL, GL_TEXTURE_SWIZZLE_G}) {
      glGetTexParameteriv(GL_TEXTURE_2D, name, &values.emplace_back());
    }
    return values;
  };
  const std::vector<GLint> before = parameters();

  const Tensor earlier = engine.snapshot(texture);
  draw(earlier * 2, texture);
  CHECK(parameters() == before);
  CHECK(earlier.read<float>() == Floats{3, -4});
  CHECK(stored_values(texture) == Floats{6, -8});
}

TEST_CASE("the engine keeps no hold on a target") {
  const Host host;
  const Engine engine = Host::attach();
  const Tensor frame = engine.image_input({.width = 1, .height = 1, .format = R8});
  const Plan plan = engine.compile({frame}, {drawing(frame)});
  // Drivers hand out the names of deleted textures again.
  for (const float value : {10.0F, 20.0F, 30.0F}) {
    const TextureView source = make_texture(R8, 1, 1, {value});
    const TextureView target = make_texture(R8, 1, 1);
    plan.run({source}, {target});
    CHECK(as_floats(engine.snapshot(target).read_array()) == Floats{value});
    glDeleteTextures(1, &source.name);
    glDeleteTextures(1, &target.name);
  }
}

TEST_CASE("a lent texture holds the layout that it describes, and outlives its tensor", "[float32]") {
  const Host host;
  const Engine engine = Host::attach();
  const LentTexture lent = (engine.tensor({2, 4}, {0.F, 1.F, 2.F, 3.F, 4.F, 5.F, 6.F, 7.F}) + 1).lend();
  CHECK(read_computed(zeros(engine, {2, 4}) + 1).values<float>() == Floats(8, 1));
  engine.trim();
  CHECK(lent.target == GL_TEXTURE_2D);
  CHECK(lent.type == PhysicalType::Packed2x2Float32);
  CHECK(lent.texel_grid == Shape{1, 2});
  CHECK(lent.size == TextureSize{2, 1});
  CHECK(stored_values(TextureView{lent.name, 2, 1, Rgba32F}) == Floats{1, 2, 5, 6, 3, 4, 7, 8});
}

}  // namespace
}  // namespace tessera::testing
