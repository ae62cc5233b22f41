#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
#include <string.h>

#include "check.h"
#include "manual_c.inc"

static int failed_with(TesseraStatus code, const char* words) {
  if (tessera_error_code() == code && strstr(tessera_error_message(), words) != NULL) return 1;
  printf("the error is %d: %s\n", tessera_error_code(), tessera_error_message());
  return 0;
}

/* Releases the tensor. */
static int holds(TesseraTensor* tensor, const float* want, size_t count) {
  float got[8];
  const int is_read = tessera_tensor_read(tensor, TESSERA_FLOAT32, got, count * sizeof(float)) == TESSERA_OK;
  if (!is_read) printf("%s\n", tessera_error_message());
  tessera_tensor_release(tensor);
  return is_read && memcmp(got, want, count * sizeof(float)) == 0;
}

static const float six[] = {1, 2, 3, 4, 5, 6};

static TesseraTensor* table_in(TesseraEngine* engine) {
  return tessera_tensor(engine, TESSERA_FLOAT32, (int64_t[]){2, 3}, 2, six, sizeof six);
}

static void ops_and_kernels(void) {
  float sums[2] = {0};
  CHECK(double_and_sum(six, sums) == TESSERA_OK && sums[0] == 12 && sums[1] == 30);

  TesseraEngine* engine = tessera_engine_headless(NULL);
  TesseraTensor* x = table_in(engine);
  CHECK(tessera_tensor_rank(x) == 2 && tessera_tensor_size(x, -1) == 3 && tessera_tensor_bytes(x) == 24);
  CHECK(holds(tessera_op("slice", x,
                         TESSERA_VALUES(tessera_with_slice(NULL, 1, 2, 1),
                                        tessera_with_slice(NULL, INT64_MAX, INT64_MIN, -2))),
              (float[]){6, 4}, 2));
  TesseraTensor* results[2] = {NULL, NULL};
  CHECK(tessera_op_results("top_k", x, TESSERA_VALUES(tessera_with_integer(NULL, 1)), results, 2) == 2);
  CHECK(holds(results[0], (float[]){3, 6}, 2) && tessera_tensor_dtype(results[1]) == TESSERA_INT32);
  tessera_tensor_release(results[1]);
  size_t ops = 0;
  while (tessera_op_name(ops) != NULL) ++ops;
  CHECK(ops > 200 && strcmp(tessera_op_name(0), "add") == 0);

  TesseraKernel* kernel = tessera_kernel(
      "#pragma tessera version 1\n#pragma tessera input float x\n#pragma tessera uniform vec2 line\n"
      "#pragma tessera output float y\nvoid main() { y = line.x * x + line.y; }");
  CHECK(tessera_kernel_apply(kernel, engine,
                             TESSERA_VALUES(tessera_with_tensor(NULL, x), tessera_with_real("line", 2),
                                            tessera_with_integer("line", 1)),
                             results, 1) == 1);
  CHECK(holds(results[0], (float[]){3, 5, 7, 9, 11, 13}, 6));
  tessera_kernel_release(kernel);
  tessera_tensor_release(x);
  tessera_engine_release(engine);
}

static void mistakes_are_errors(void) {
  TesseraEngine* engine = tessera_engine_headless(NULL);
  TesseraTensor* x = table_in(engine);
  float room[6];
  CHECK(!tessera_op("nonsense", x, NULL, 0) && failed_with(TESSERA_INVALID_ARGUMENT, "no op 'nonsense'"));
  CHECK(!tessera_op("relu", tessera_op("relu", NULL, NULL, 0), NULL, 0) &&
        failed_with(TESSERA_INVALID_ARGUMENT, "a tensor is null; the error before: there is no op"));
  CHECK(!tessera_op("add", x, NULL, 0) && failed_with(TESSERA_INVALID_ARGUMENT, "is missing"));
  CHECK(!tessera_op("cast", x, TESSERA_VALUES(tessera_with_real(NULL, 1))) &&
        failed_with(TESSERA_INVALID_ARGUMENT, "one of float32"));
  CHECK(!tessera_op("top_k", x, TESSERA_VALUES(tessera_with_integer(NULL, 1))) &&
        failed_with(TESSERA_INVALID_ARGUMENT, "2 results"));
  CHECK(tessera_tensor_read(x, TESSERA_INT32, room, sizeof room) &&
        failed_with(TESSERA_INVALID_ARGUMENT, "float32, not int32"));
  CHECK(tessera_tensor_read(x, TESSERA_FLOAT32, room, 4) == TESSERA_INVALID_ARGUMENT);
  CHECK(!tessera_tensor(engine, TESSERA_UINT8, (int64_t[]){2, 3}, 2, six, sizeof six) &&
        failed_with(TESSERA_INVALID_ARGUMENT, "6 bytes"));
  CHECK(!tessera_network_load(engine, "missing.onnx") && failed_with(TESSERA_IO, "missing.onnx"));
  CHECK(!tessera_network_parse(engine, six, sizeof six) && tessera_error_code() == TESSERA_BAD_FORMAT);
  CHECK(!tessera_snapshot(engine, &(TesseraSurface){.name = 1}) &&
        failed_with(TESSERA_INVALID_ARGUMENT, "sizeof"));

  struct {
    TesseraEngineOptions known;
    int64_t later;
  } newer = {{.size = sizeof newer}, 1};
  CHECK(!tessera_engine_headless(&newer.known) && failed_with(TESSERA_UNSUPPORTED, "field"));

  tessera_engine_release(engine);
  CHECK(!tessera_op("relu", x, NULL, 0) && tessera_error_code() == TESSERA_ENGINE_CLOSED);
  tessera_tensor_release(x);
}

static void null_is_an_error_everywhere(void) {
  CHECK(!tessera_engine_attach(NULL, NULL) && tessera_engine_abandon(NULL) &&
        tessera_engine_release_thread(NULL));
  CHECK(!tessera_engine_renderer(NULL) && tessera_engine_bytes(NULL) < 0 &&
        !tessera_tensor(NULL, 0, NULL, 0, NULL, 4));
  CHECK(tessera_tensor_rank(NULL) + tessera_tensor_size(NULL, 0) + tessera_tensor_dtype(NULL) +
            tessera_tensor_bytes(NULL) ==
        -4);
  CHECK(tessera_tensor_read(NULL, 0, NULL, 0) && !tessera_readback(NULL) && tessera_readback_ready(NULL) < 0);
  CHECK(tessera_readback_get(NULL, 0, NULL, 0) && !tessera_snapshot(NULL, NULL) && tessera_draw(NULL, NULL));
  CHECK(!tessera_op(NULL, NULL, NULL, 1) && !tessera_kernel(NULL) &&
        tessera_kernel_apply(NULL, NULL, NULL, 0, NULL, 0) < 0);
  CHECK(!tessera_network_load(NULL, NULL) && !tessera_network_parse(NULL, NULL, 1) &&
        !tessera_network_input_name(NULL, 0));
  CHECK(!tessera_network_output_name(NULL, 0) && tessera_network_input_size(NULL, 0, 0) < 0);
  CHECK(tessera_network_apply(NULL, NULL, 0, NULL, 0) + tessera_network_run(NULL, NULL, 0, NULL, 0) == -2);
  CHECK(!tessera_input(NULL, NULL, 0, NULL, 0) && !tessera_image_input(NULL, NULL, NULL) &&
        !tessera_number_input(NULL, NULL, 1));
  CHECK(!tessera_state(NULL) && !tessera_plan(NULL, NULL) && tessera_plan_prepare(NULL, 0) < 0 &&
        tessera_plan_reset(NULL));
  CHECK(tessera_plan_run(NULL, NULL, 0, NULL, 0, NULL, 0) < 0 && !tessera_plan_state(NULL, NULL) &&
        tessera_plan_set_state(NULL, NULL, NULL));
}

static GLuint texture_of(unsigned char value) {
  unsigned char pixels[16 * 16 * 4];
  memset(pixels, value, sizeof pixels);
  GLuint name = 0;
  glGenTextures(1, &name);
  glBindTexture(GL_TEXTURE_2D, name);
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 16, 16, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
  return name;
}

static float brightness_after(TesseraPlan* plan, const TesseraSurface* frame, const TesseraSurface* target) {
  TesseraReadback* reading = draw_trails(plan, frame, target);
  float brightness = -1;
  while (tessera_readback_ready(reading) == 0) continue;
  if (tessera_readback_get(reading, TESSERA_FLOAT32, &brightness, sizeof brightness))
    puts(tessera_error_message());
  tessera_readback_release(reading);
  return brightness;
}

static void a_plan_runs_on_the_hosts_textures_and_leaks_nothing(void) {
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
  eglInitialize(display, NULL, NULL);
  eglBindAPI(EGL_OPENGL_ES_API);
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT,
                                        (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
  CHECK(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
  TesseraEngine* engine = tessera_engine_attach(
      eglGetProcAddress, TESSERA_STRUCT(TesseraEngineOptions, .current_context = eglGetCurrentContext));
  const TesseraSurface* frame =
      TESSERA_STRUCT(TesseraSurface, .name = texture_of(255), .width = 16, .height = 16);
  const TesseraSurface* target =
      TESSERA_STRUCT(TesseraSurface, .name = texture_of(0), .width = 16, .height = 16, .format = GL_RGBA8);
  TesseraPlan* plan = make_trails(engine, frame);
  CHECK(brightness_after(plan, frame, NULL) == 0.5F && brightness_after(plan, frame, target) == 0.75F);
  TesseraTensor* drawn = tessera_snapshot(engine, target);
  unsigned char pixels[16 * 16 * 4] = {0};
  CHECK(tessera_tensor_read(drawn, TESSERA_UINT8, pixels, sizeof pixels) == TESSERA_OK && pixels[0] == 191);
  tessera_tensor_release(drawn);
  CHECK(tessera_plan_reset(plan) == TESSERA_OK && brightness_after(plan, frame, target) == 0.5F);

  long heap = 0;
  int64_t textures = 0;
  for (int i = -500; i < 10000; ++i) {
    if (i == 0) heap = heap_bytes(), textures = tessera_engine_bytes(engine);
    if (brightness_after(plan, frame, target) < 0) break;
  }
  /* Less than the smallest allocation for each frame. */
  CHECK(heap_bytes() - heap < 10000 * 16 && tessera_engine_bytes(engine) == textures);
  CHECK(brightness_after(plan, frame, target) > 0.99F);

  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  CHECK(!tessera_snapshot(engine, frame) && tessera_error_code() == TESSERA_WRONG_CONTEXT);
  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
  tessera_engine_release(engine);
  tessera_plan_release(plan);
  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  eglDestroyContext(display, context);
}

int main(void) {
  run_case(ops_and_kernels);
  run_case(mistakes_are_errors);
  run_case(null_is_an_error_everywhere);
  run_case(a_plan_runs_on_the_hosts_textures_and_leaks_nothing);
  return summary();
}
