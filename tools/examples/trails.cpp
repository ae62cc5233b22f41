// A GL app that filters its own frames: moving lights leave glowing trails. The pointer's position from left
// to right sets how long they last. It runs on OpenGL ES 3.0 or, with --desktop, on OpenGL 3.3 core.

#define GLFW_INCLUDE_ES3  // The few calls here are the same in desktop GL.
#include <GLFW/glfw3.h>

#include <algorithm>
#include <iostream>
#include <string>

#include <tessera/engine.hpp>
#include <tessera/ops.hpp>

namespace {

constexpr const char* vertex_shader = R"(
out vec2 point;
void main() {
  point = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);
  gl_Position = vec4(point, 0.0, 1.0);
})";

constexpr const char* fragment_shader = R"(
precision highp float;
uniform vec2 time_and_aspect;
in vec2 point;
out vec4 colour;
void main() {
  colour = vec4(0.0, 0.0, 0.0, 1.0);
  for (float i = 0.0; i < 6.0; ++i) {
    vec2 centre = 0.8 * sin(time_and_aspect.x * vec2(0.9 + 0.13 * i, 1.7 - 0.21 * i) + vec2(i, 2.0 * i));
    float away = length((point - centre) * vec2(time_and_aspect.y, 1.0));
    colour.rgb += (0.6 + 0.4 * cos(i + vec3(0.0, 2.0, 4.0))) * (1.0 - smoothstep(0.05, 0.06, away));
  }
})";

/// The app's own drawing. It binds all that it needs once: Tessera leaves it as it is.
struct Scene {
  explicit Scene(const std::string& version) {
    for (const GLenum stage : {GL_VERTEX_SHADER, GL_FRAGMENT_SHADER}) {
      const std::string source = version + (stage == GL_VERTEX_SHADER ? vertex_shader : fragment_shader);
      const char* text = source.c_str();
      const GLuint shader = glCreateShader(stage);
      glShaderSource(shader, 1, &text, nullptr);
      glCompileShader(shader);
      glAttachShader(program, shader);
    }
    glLinkProgram(program);
    glUseProgram(program);
    glGenVertexArrays(1, &vertex_array);
    glBindVertexArray(vertex_array);
    glGenTextures(1, &picture.name);
    glBindTexture(GL_TEXTURE_2D, picture.name);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  }

  void resize(int width, int height) {
    picture.width = width;
    picture.height = height;
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, picture.name, 0);
    glViewport(0, 0, width, height);
  }

  void draw(float seconds) const {
    const float aspect = static_cast<float>(picture.width) / static_cast<float>(picture.height);
    glUniform2f(glGetUniformLocation(program, "time_and_aspect"), seconds, aspect);
    glDrawArrays(GL_TRIANGLES, 0, 3);
  }

  GLuint program = glCreateProgram();
  GLuint vertex_array = 0;
  GLuint framebuffer = 0;
  tessera::TextureView picture{.origin = tessera::Origin::BottomLeft};
};

/// Takes a texture and a number, and draws one picture.
tessera::Plan compile_filter(const tessera::Engine& engine, int width, int height) {
  const auto frame = engine.image_input({.width = width, .height = height});
  const auto persistence = engine.scalar_input();
  const auto trail = engine.state(zeros(engine, frame.shape()));

  const auto lights = from_image(frame);
  const auto next_trail = maximum(lights, gaussian_blur(trail, 1) * persistence);
  return engine.compile({frame, persistence}, {drawing(next_trail)}, {.updates = {{trail, next_trail}}});
}

void show(GLFWwindow* window, bool desktop) {
  glfwMakeContextCurrent(window);
  Scene scene(desktop ? "#version 330 core" : "#version 300 es");
  const auto engine = tessera::Engine::attach({glfwGetProcAddress, glfwGetCurrentContext});
  tessera::Plan filter;

  for (; glfwWindowShouldClose(window) == GLFW_FALSE; glfwPollEvents()) {
    tessera::FramebufferView screen;
    glfwGetFramebufferSize(window, &screen.width, &screen.height);
    if (screen.width == 0 || screen.height == 0) continue;  // Minimised.
    if (screen.width != scene.picture.width || screen.height != scene.picture.height) {
      scene.resize(screen.width, screen.height);
      filter = compile_filter(engine, screen.width, screen.height);
      engine.trim();  // Frees the textures of the old size.
    }
    double pointer_x = 0;
    glfwGetCursorPos(window, &pointer_x, nullptr);
    const double persistence = 0.9 + 0.099 * std::clamp(pointer_x / screen.width, 0.0, 1.0);

    scene.draw(static_cast<float>(glfwGetTime()));
    filter.run({scene.picture, static_cast<float>(persistence)}, {screen});
    glfwSwapBuffers(window);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const bool desktop = argc == 2 && std::string(argv[1]) == "--desktop";
  if (argc > 1 && !desktop) {
    std::cerr << "usage: trails [--desktop]\n";
    return 2;
  }
  glfwSetErrorCallback([](int, const char* message) { std::cerr << message << '\n'; });
  if (glfwInit() == GLFW_FALSE) return 1;
  glfwWindowHint(GLFW_CLIENT_API, desktop ? GLFW_OPENGL_API : GLFW_OPENGL_ES_API);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, desktop ? 3 : 0);
  glfwWindowHint(GLFW_OPENGL_PROFILE, desktop ? GLFW_OPENGL_CORE_PROFILE : GLFW_OPENGL_ANY_PROFILE);
  GLFWwindow* window = glfwCreateWindow(640, 360, "Tessera trails", nullptr, nullptr);
  if (window != nullptr) show(window, desktop);
  glfwTerminate();
  return window != nullptr ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
