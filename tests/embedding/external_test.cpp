// External textures, through a real EGLImage.

// It comes first, since glad's copy of khrplatform.h lacks macros that it needs.
#define EGL_NO_X11
// Where glad's header came first, it has hidden the one that defines this.
#ifndef KHRONOS_APIENTRY
#define KHRONOS_APIENTRY
#endif
#include <EGL/egl.h>

#include <array>

#include <tessera/ops.hpp>

#include "tests/embedding/host.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using Floats = std::vector<float>;

bool has_external_textures() { return has_extension("GL_OES_EGL_image_external_essl3"); }

/// Three columns and two rows, whose reds count from 1.
TextureView make_external() {
  Floats rgba;
  for (int pixel = 1; pixel <= 6; ++pixel) rgba.insert(rgba.end(), {static_cast<float>(pixel), 50, 200, 255});
  TextureView view = make_texture(PixelFormat::Rgba8, 3, 2, rgba, Storage::Immutable);
  const std::array<EGLAttrib, 3> keep{EGL_IMAGE_PRESERVED, EGL_TRUE, EGL_NONE};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): EGL takes a texture's name as a pointer.
  const auto buffer = reinterpret_cast<EGLClientBuffer>(std::uintptr_t{view.name});
  EGLImage image =
      eglCreateImage(eglGetCurrentDisplay(), eglGetCurrentContext(), EGL_GL_TEXTURE_2D, buffer, keep.data());
  REQUIRE(image != EGL_NO_IMAGE);
  view.target = GL_TEXTURE_EXTERNAL_OES;
  glGenTextures(1, &view.name);
  glBindTexture(view.target, view.name);
  glEGLImageTargetTexture2DOES(view.target, image);
  glBindTexture(view.target, 0);
  eglDestroyImage(eglGetCurrentDisplay(), image);
  return view;
}

Floats reds(const Tensor& picture) { return as_floats(slice(picture, 2, {0, 1}).read_array()); }

TEST_CASE("an external texture is read in both stages, and its binding is kept") {
  const Host host;
  SKIP_UNLESS(has_external_textures(), "no external textures");
  const TextureView source = make_external();
  const GLuint bound = make_external().name;
  glBindTexture(GL_TEXTURE_EXTERNAL_OES, bound);
  for (const Stage stage : {Stage::Fragment, Stage::Compute}) {
    if (stage == Stage::Compute && !has_version(31, 43)) continue;
    const Engine engine = Host::attach(engine_options({.stage = stage}));
    const Tensor frame = engine.image_input({.width = 3, .height = 2, .target = GL_TEXTURE_EXTERNAL_OES});
    const Plan plan = engine.compile({frame}, {frame + 1});
    const Tensor picture = plan.run({source})[0];
    CHECK(reds(picture) == Floats{2, 3, 4, 5, 6, 7});
    CHECK(as_floats(slice(picture, {{0, 1}, {0, 1}}).read_array()) == Floats{2, 51, 201, 0});
    CHECK_ERROR(plan.run({make_texture(PixelFormat::Rgba8, 3, 2)}), InvalidArgument, "EXTERNAL");
    CHECK_ERROR(draw(picture, source), InvalidArgument, "only be read");
  }
  GLint binding = 0;
  glGetIntegerv(GL_TEXTURE_BINDING_EXTERNAL_OES, &binding);
  CHECK(binding == static_cast<GLint>(bound));
}

TEST_CASE("an external texture's transform flips, turns and crops it") {
  const Host host;
  SKIP_UNLESS(has_external_textures(), "no external textures");
  const Engine engine = Host::attach();
  TextureView view = make_external();
  view.origin = Origin::BottomLeft;
  // What Android gives for an upright frame.
  view.transform = {1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1};
  CHECK(reds(engine.snapshot(view)) == Floats{1, 2, 3, 4, 5, 6});
  view.rect = Rect{1, 0, 2, 1};
  CHECK(reds(engine.snapshot(view)) == Floats{5, 6});

  // A quarter turn clockwise.
  view = {view.name, 2, 3, view.format, view.origin, {}, view.target};
  view.transform = {0, -1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0, 1};
  CHECK(reds(engine.snapshot(view)) == Floats{4, 1, 5, 2, 6, 3});

  view = {view.name, 2, 2, view.format, Origin::TopLeft, {}, view.target};
  view.transform = {2.0F / 3, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1.0F / 3, 0, 0, 1};
  CHECK(reds(engine.snapshot(view)) == Floats{2, 3, 5, 6});

  view.transform = {1, 0, 0, 0, 0, -1, 0, 1, 0, 0, 1, 0, 0, 0, 0, 1};
  CHECK_ERROR(engine.snapshot(view), InvalidArgument, "column-major");
  TextureView plain = make_texture(PixelFormat::Rgba8, 2, 2);
  plain.transform = view.transform;
  CHECK_ERROR(engine.snapshot(plain), InvalidArgument, "only an external");
}

}  // namespace
}  // namespace tessera::testing
