#include "engine/gl/functions.hpp"

#include <string>

#include "engine/gl/library.hpp"
#include "tex_util/require.hpp"

namespace tessera::gl {
namespace {

template <class Function, class... Alternatives>
void fill_from(Function& core, Alternatives... alternatives) {
  ((core = core != nullptr ? core : alternatives), ...);
}

void give_extensions_core_names(Functions& gl) {
  if (!is_desktop(gl) && gl.ES_VERSION_3_2 == 0) {
    // glad loads KHR extensions under both spellings, but here only the one with the suffix is valid.
    gl.DebugMessageCallback = gl.DebugMessageCallbackKHR;
    gl.GetGraphicsResetStatus = gl.GetGraphicsResetStatusKHR;
  }
  fill_from(gl.GetGraphicsResetStatus, gl.GetGraphicsResetStatusARB, gl.GetGraphicsResetStatusEXT);
  fill_from(gl.QueryCounter, gl.QueryCounterEXT);
  fill_from(gl.GetQueryObjectui64v, gl.GetQueryObjectui64vEXT);
  fill_from(gl.ClipControl, gl.ClipControlEXT);
  fill_from(gl.PolygonMode, gl.PolygonModeNV);
  fill_from(gl.Enablei, gl.EnableiOES, gl.EnableiEXT);
  fill_from(gl.Disablei, gl.DisableiOES, gl.DisableiEXT);
  fill_from(gl.IsEnabledi, gl.IsEnablediOES, gl.IsEnablediEXT);
  fill_from(gl.ColorMaski, gl.ColorMaskiOES, gl.ColorMaskiEXT);
  fill_from(gl.BlendEquationi, gl.BlendEquationiARB, gl.BlendEquationiOES, gl.BlendEquationiEXT);
  fill_from(gl.BlendEquationSeparatei, gl.BlendEquationSeparateiARB, gl.BlendEquationSeparateiOES,
            gl.BlendEquationSeparateiEXT);
  fill_from(gl.BlendFuncSeparatei, gl.BlendFuncSeparateiARB, gl.BlendFuncSeparateiOES,
            gl.BlendFuncSeparateiEXT);
  fill_from(gl.ViewportArrayv, gl.ViewportArrayvOES);
  fill_from(gl.ScissorIndexedv, gl.ScissorIndexedvOES);
  fill_from(gl.GetFloati_v, gl.GetFloati_vOES);
}

/// Under WebGL's rules ANGLE turns an extension on only when it is asked to.
void request_extensions(const Functions& gl, const Loader& load) {
  constexpr GLenum requestable_extensions = 0x93A8;
  if (!has_extension(get_string(gl, GL_EXTENSIONS), "GL_ANGLE_request_extension")) return;
  const auto request = reinterpret_cast<void(GLAD_API_PTR*)(const GLchar*)>(load("glRequestExtensionANGLE"));
  const std::string offered = get_string(gl, requestable_extensions);
  for (const char* name :
       {"GL_EXT_color_buffer_float", "GL_EXT_color_buffer_half_float", "GL_EXT_float_blend",
        "GL_KHR_parallel_shader_compile", "GL_OES_EGL_image_external_essl3"}) {
    if (has_extension(offered.c_str(), name)) request(name);
  }
}

}  // namespace

bool has_extension(const char* extensions, std::string_view name) {
  return extensions != nullptr &&
         fmt::format(" {} ", extensions).find(fmt::format(" {} ", name)) != std::string::npos;
}

Functions load_functions(const Loader& hosts_loader) {
  require(hosts_loader != nullptr, "attach: load_gl is empty; pass a loader such as glfwGetProcAddress");
  const Loader load = [&](const char* name) {
    HostContext::Function function = hosts_loader(name);
#ifdef _WIN32
    // wglGetProcAddress leaves out OpenGL 1.1.
    if (function == nullptr && hosts_loader("glGetStringi") != nullptr)
      function = Library::already_loaded("opengl32.dll").find<HostContext::Function>(name);
#endif
    return function;
  };
  Functions gl{};
  gl.GetString = reinterpret_cast<PFNGLGETSTRINGPROC>(load("glGetString"));
  const std::string_view version = gl.GetString != nullptr ? get_string(gl, GL_VERSION) : "";
  if (version.empty()) {
    fail(ErrorCode::NoDevice, "attach: no GL context is current on this thread; make one current first");
  }

  if (version.starts_with("OpenGL ES")) request_extensions(gl, load);

  const auto load_table =
      version.starts_with("OpenGL ES") ? tesseraLoadGLES2ContextUserPtr : tesseraLoadGLContextUserPtr;
  const Loader* loader = &load;
  load_table(
      &gl, [](void* user, const char* name) { return (**static_cast<const Loader**>(user))(name); },
      static_cast<void*>(&loader));
  if (gl.ES_VERSION_3_0 == 0 && gl.VERSION_3_3 == 0) {
    fail(ErrorCode::Unsupported, "the context is \"{}\"; Tessera needs OpenGL ES 3.0 or OpenGL 3.3", version);
  }
  give_extensions_core_names(gl);
  // A browser prints the errors by which ES 3.0 measures a texture, so its loader may offer a better way.
  if (is_webgl(version))
    gl.GetTexLevelParameteriv =
        reinterpret_cast<PFNGLGETTEXLEVELPARAMETERIVPROC>(load("glGetTexLevelParameteriv"));
  return gl;
}

}  // namespace tessera::gl
