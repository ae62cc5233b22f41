/* Runs a picture-to-picture model on a texture, and shows the result in a GLFW window:
 *
 *   model_window MODEL [WIDTH HEIGHT PICTURE.rgba [RESULT.rgba]]
 *
 * The model takes and gives RGB in 0..1, as NCHW. Without a picture it gets coloured rings. With a name for
 * the result, the first frame is saved from the window, which then closes. */

#define GLFW_INCLUDE_ES3
#include <GLFW/glfw3.h>
#include <stdio.h>
#include <stdlib.h>
#include <tessera/tessera.h>

static void check(int holds, const char* message) {
  if (holds) return;
  fprintf(stderr, "%s\n", message != NULL ? message : tessera_error_message());
  exit(1);
}

static GLuint make_texture(int width, int height, const char* path) {
  const size_t bytes = (size_t)width * (size_t)height * 4;
  unsigned char* pixels = malloc(bytes);
  check(pixels != NULL, "the picture is too large");
  for (size_t i = 0; i < bytes; ++i) {
    const int x = (int)(i / 4 % (size_t)width) - width / 2, y = (int)(i / 4 / (size_t)width) - height / 2;
    pixels[i] = (unsigned char)((x * x + y * y) / 128 % 3 == (int)(i % 4) ? 230 : 40);
  }
  if (path != NULL) {
    FILE* file = fopen(path, "rb");
    check(file != NULL && fread(pixels, 1, bytes, file) == bytes, "cannot read the picture");
    fclose(file);
  }
  GLuint texture = 0;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
  free(pixels);
  return texture;
}

static void save_window(int width, int height, const char* path) {
  unsigned char* row = malloc((size_t)width * 4);
  FILE* file = fopen(path, "wb");
  check(row != NULL && file != NULL, "cannot write the result");
  for (int y = height - 1; y >= 0; --y) {
    glReadPixels(0, y, width, 1, GL_RGBA, GL_UNSIGNED_BYTE, row);
    check(fwrite(row, 4, (size_t)width, file) == (size_t)width, "cannot write the result");
  }
  check(fclose(file) == 0, "cannot write the result");
  free(row);
}

/* Also tells the size of the model's result. */
static TesseraPlan* make_plan(TesseraEngine* engine, const char* model, const TesseraSurface* picture,
                              int* width, int* height) {
  TesseraNetwork* network = tessera_network_load(engine, model);
  TesseraTensor* frame = tessera_image_input(engine, NULL, picture);
  TesseraTensor* x =
      tessera_op("from_image", frame,
                 TESSERA_VALUES(tessera_with_text("layout", "nchw"), tessera_with_text("order", "rgb")));
  TesseraTensor* y = NULL;
  tessera_network_apply(network, TESSERA_VALUES(tessera_with_tensor(NULL, x)), &y, 1);
  const TesseraDrawing* drawing = TESSERA_STRUCT(TesseraDrawing, .picture = y, .smooth = 1);
  TesseraPlan* plan =
      tessera_plan(engine, TESSERA_STRUCT(TesseraPlanParts, .inputs = &frame, .input_count = 1,
                                          .drawings = &drawing, .drawing_count = 1));
  /* A failure above gave NULL, which made all after it fail, and the message still has its cause. */
  check(plan != NULL, NULL);
  *width = (int)tessera_tensor_size(y, -1);
  *height = (int)tessera_tensor_size(y, -2);
  tessera_tensor_release(y);
  tessera_tensor_release(x);
  tessera_tensor_release(frame);
  tessera_network_release(network);
  return plan;
}

static GLFWwindow* open_window(int width, int height) {
  glfwWindowHint(GLFW_CLIENT_API, GLFW_OPENGL_ES_API);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  GLFWwindow* window = glfwCreateWindow(width, height, "Tessera from C", NULL, NULL);
  check(window != NULL, "cannot open a window with OpenGL ES 3");
  glfwMakeContextCurrent(window);
  return window;
}

int main(int argc, char** argv) {
  check(argc == 2 || argc == 5 || argc == 6,
        "usage: model_window MODEL [WIDTH HEIGHT PICTURE.rgba [RESULT.rgba]]");
  const int picture_width = argc > 2 ? atoi(argv[2]) : 160, picture_height = argc > 2 ? atoi(argv[3]) : 120;
  check(picture_width > 0 && picture_height > 0, "the size must be two positive numbers");
  check(glfwInit(), "cannot start GLFW");
  GLFWwindow* window = open_window(picture_width, picture_height);
  const TesseraSurface* picture = TESSERA_STRUCT(
      TesseraSurface, .name = make_texture(picture_width, picture_height, argc > 4 ? argv[4] : NULL),
      .width = picture_width, .height = picture_height);

  TesseraEngine* engine = tessera_engine_attach(glfwGetProcAddress, NULL);
  TesseraSurface screen = {.size = sizeof screen, .is_framebuffer = 1};
  TesseraPlan* plan = make_plan(engine, argv[1], picture, &screen.width, &screen.height);
  glfwSetWindowSize(window, screen.width, screen.height);
  /* The window's buffers take the new size at a swap. */
  glfwPollEvents();
  glfwSwapBuffers(window);

  while (!glfwWindowShouldClose(window)) {
    const TesseraSurface* target = &screen;
    glfwGetFramebufferSize(window, &screen.width, &screen.height);
    check(
        tessera_plan_run(plan, TESSERA_VALUES(tessera_with_texture(NULL, picture)), &target, 1, NULL, 0) == 0,
        NULL);
    if (argc == 6) {
      save_window(screen.width, screen.height, argv[5]);
      break;
    }
    glfwSwapBuffers(window);
    glfwWaitEvents();
  }
  tessera_plan_release(plan);
  tessera_engine_release(engine);
  glfwTerminate();
  return 0;
}
