// A host written against 0.1.0, from its docs alone. Never edit it to suit a later release.
// It leaves hostile GL state around every call, and checks values against plain loops.
// usage: host MNIST.onnx [DUMP_FOLDER]
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl32.h>

#include <cmath>
#include <cstdio>
#include <tessera/dump.hpp>
#include <tessera/io.hpp>
#include <tessera/onnx.hpp>
#include <tessera/ops.hpp>

using namespace tessera;
static int checks = 0, failures = 0;
static void check(bool ok, const char* what) {
  ++checks;
  if (!ok) ++failures, std::printf("FAILED %s\n", what);
}

static GLuint texture(int w, int h, const void* pixels) {
  GLuint name;
  glGenTextures(1, &name), glBindTexture(GL_TEXTURE_2D, name);
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, w, h, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
  return name;
}

static std::vector<GLint> state() {
  std::vector<GLint> all;
  const auto add = [&](GLenum key) {
    GLint v[4] = {};
    glGetIntegerv(key, v);
    all.insert(all.end(), v, v + 4);
  };
  for (GLenum key : {GL_CURRENT_PROGRAM,
                     GL_DRAW_FRAMEBUFFER_BINDING,
                     GL_READ_FRAMEBUFFER_BINDING,
                     GL_VERTEX_ARRAY_BINDING,
                     GL_ACTIVE_TEXTURE,
                     GL_VIEWPORT,
                     GL_SCISSOR_BOX,
                     GL_SCISSOR_TEST,
                     GL_BLEND,
                     GL_BLEND_SRC_RGB,
                     GL_BLEND_DST_RGB,
                     GL_BLEND_SRC_ALPHA,
                     GL_BLEND_DST_ALPHA,
                     GL_BLEND_EQUATION_RGB,
                     GL_COLOR_WRITEMASK,
                     GL_CULL_FACE,
                     GL_DEPTH_TEST,
                     GL_STENCIL_TEST,
                     GL_RASTERIZER_DISCARD,
                     GL_DITHER,
                     GL_PIXEL_PACK_BUFFER_BINDING,
                     GL_PIXEL_UNPACK_BUFFER_BINDING,
                     GL_UNIFORM_BUFFER_BINDING,
                     GL_ARRAY_BUFFER_BINDING,
                     GL_COPY_READ_BUFFER_BINDING,
                     GL_COPY_WRITE_BUFFER_BINDING,
                     GL_UNPACK_ALIGNMENT,
                     GL_UNPACK_ROW_LENGTH,
                     GL_UNPACK_SKIP_ROWS,
                     GL_PACK_ALIGNMENT,
                     GL_PACK_ROW_LENGTH,
                     GL_PACK_SKIP_PIXELS,
                     GL_SHADER_STORAGE_BUFFER_BINDING})
    add(key);
  GLint active;
  glGetIntegerv(GL_ACTIVE_TEXTURE, &active);
  for (GLuint unit = 0; unit < 16; ++unit) {
    glActiveTexture(GL_TEXTURE0 + unit), add(GL_TEXTURE_BINDING_2D), add(GL_TEXTURE_BINDING_2D_ARRAY),
        add(GL_SAMPLER_BINDING);
    for (GLenum key : {GL_UNIFORM_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_BINDING, GL_IMAGE_BINDING_NAME}) {
      GLint v = 0;
      if (unit < 4) glGetIntegeri_v(key, unit, &v);
      all.push_back(v);
    }
  }
  glActiveTexture(active);
  return all;
}

int main(int argc, char** argv) {
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  eglInitialize(display, nullptr, nullptr), eglBindAPI(EGL_OPENGL_ES_API);
  const EGLint wanted[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 2, EGL_NONE};
  eglMakeCurrent(display, nullptr, nullptr, eglCreateContext(display, nullptr, nullptr, wanted));

  const int w = 37, h = 23;
  std::vector<std::uint8_t> pixels(w * h * 4), got(w * h * 4 * 2);
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = (i * 2654435761U) >> 13;
  const GLuint source = texture(w, h, pixels.data()), target = texture(2 * h, w, nullptr);
  GLuint fbo, buffer, sampler, vao;
  glGenFramebuffers(1, &fbo), glBindFramebuffer(GL_FRAMEBUFFER, fbo);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, target, 0);
  glGenBuffers(1, &buffer), glGenSamplers(1, &sampler), glGenVertexArrays(1, &vao), glBindVertexArray(vao);
  for (GLenum kind : {GL_PIXEL_PACK_BUFFER, GL_PIXEL_UNPACK_BUFFER, GL_ARRAY_BUFFER, GL_COPY_READ_BUFFER,
                      GL_COPY_WRITE_BUFFER})
    glBindBuffer(kind, buffer);
  glBufferData(GL_ARRAY_BUFFER, 256, nullptr, GL_STATIC_DRAW);
  for (GLuint i = 0; i < 4; ++i)
    glBindBufferBase(GL_UNIFORM_BUFFER, i, buffer), glBindBufferBase(GL_SHADER_STORAGE_BUFFER, i, buffer);
  for (GLuint i = 0; i < 16; ++i)
    glActiveTexture(GL_TEXTURE0 + i), glBindTexture(GL_TEXTURE_2D, source), glBindSampler(i, sampler);
  for (GLenum cap :
       {GL_BLEND, GL_SCISSOR_TEST, GL_CULL_FACE, GL_DEPTH_TEST, GL_STENCIL_TEST, GL_RASTERIZER_DISCARD})
    glEnable(cap);
  glBlendFunc(GL_ONE, GL_ONE), glBlendEquation(GL_FUNC_REVERSE_SUBTRACT), glScissor(1, 1, 2, 2),
      glCullFace(GL_FRONT_AND_BACK);
  glColorMask(0, 1, 0, 0), glViewport(3, 4, 5, 6), glPixelStorei(GL_UNPACK_ROW_LENGTH, 99),
      glPixelStorei(GL_UNPACK_SKIP_ROWS, 3);
  glPixelStorei(GL_UNPACK_ALIGNMENT, 8), glPixelStorei(GL_PACK_ROW_LENGTH, 77),
      glPixelStorei(GL_PACK_SKIP_PIXELS, 2);
  const auto before = state();
  const auto untouched = [&](const char* what) {
    check(state() == before && glGetError() == GL_NO_ERROR, what);
  };

  for (Stage stage : {Stage::Fragment, Stage::Compute})
    for (Layout layout : {Layout::Packed, Layout::Unpacked}) {
      const Engine engine = Engine::attach({eglGetProcAddress, eglGetCurrentContext},
                                           {.layout = layout, .stage = stage, .host_threshold = 0});
      untouched("state after attach");
      const Tensor frame = engine.image_input({.width = w, .height = h}), gain = engine.scalar_input("gain");
      const Tensor picture = tile(transpose(from_image(frame), {1, 0, 2}), {1, 2, 1}) * gain;
      const Tensor total = engine.state(zeros(engine, {1}));
      const Plan plan = engine.compile({frame, gain}, {drawing(picture), mean(picture)},
                                       {.updates = {{total, total + gain}}});
      const TextureView in{source, w, h}, out{target, 2 * h, w};
      plan.run({in, {"gain", 0.25F}}, {out});
      const auto compiled = engine.statistics().programs_compiled;
      const Readback reading = plan.run({in, 1.0F}, {out})[0].read_async();
      check(engine.statistics().programs_compiled == compiled && engine.statistics().passes > 0,
            "passes ran, and a run compiles nothing");
      untouched("state after run");

      glBindBuffer(GL_PIXEL_PACK_BUFFER, 0), glPixelStorei(GL_PACK_ROW_LENGTH, 0),
          glPixelStorei(GL_PACK_SKIP_PIXELS, 0);
      glReadPixels(0, 0, 2 * h, w, GL_RGBA, GL_UNSIGNED_BYTE, got.data());
      glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer), glPixelStorei(GL_PACK_ROW_LENGTH, 77),
          glPixelStorei(GL_PACK_SKIP_PIXELS, 2);
      bool same = true;
      double sum = 0;
      for (int y = 0; y < w; ++y)
        for (int x = 0; x < 2 * h; ++x)
          for (int c = 0; c < 4; ++c)
            same &= got[(y * 2 * h + x) * 4 + c] == pixels[(x % h * w + y) * 4 + c],
                sum += pixels[(x % h * w + y) * 4 + c];
      check(same, "the target holds the transposed, tiled picture");
      check(std::abs(reading.get().values<float>()[0] - sum / 255 / got.size()) < 1e-5, "mean");
      check(plan.state(total).read<float>()[0] == 1.25F, "state");

      const auto shift = CustomKernel::parse(
          "#pragma tessera version 1\n#pragma tessera input float u wrap\n#pragma tessera uniform float k = "
          "2\n"
          "#pragma tessera output float v\nvoid main() { v = k * u_near(1) + float(position(0)); }\n");
      check(shift({engine.tensor({3}, {1.0F, 2.0F, 3.0F})})[0].read<float>() == std::vector<float>{4, 7, 4},
            "kernel");
      check(
          matmul(engine.tensor({1, 2}, {1.0F, 2.0F}), engine.tensor({2, 1}, {3.0F, 4.0F})).read<float>()[0] ==
              11,
          "matmul");
      check(io::data_url(to_image(from_image(engine.snapshot(in))).read_array())
                .starts_with("data:image/png;base64,iVBOR"),
            "data URL");
      try {
        (void)tile(frame, {2});
        check(false, "a bad tile throws");
      } catch (const Error& e) {
        check(e.code() == ErrorCode::InvalidArgument, "error code");
      }

      const onnx::Network net(engine, onnx::Model::load(argv[1]));
      std::vector<float> one(28 * 28);
      for (int y = 4; y < 24; ++y) one[y * 28 + 13] = one[y * 28 + 14] = 255;
      check(argmax(net.run({engine.tensor({1, 1, 28, 28}, one)})[0], 1).read<std::int32_t>()[0] == 1,
            "a stroke reads as 1");
      if (argc > 2 && stage == Stage::Fragment && layout == Layout::Packed)
        io::dump(argv[2], plan, {in, 1.0F}, {out});
      untouched("state after reads, a kernel and a model");
      engine.close();
      untouched("state after close");
    }
  std::printf("%d of %d\n", checks - failures, checks);
  return failures != 0;
}
