#include "engine/gl/egl.hpp"

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <dlfcn.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/gl/capabilities.hpp"
#include "tex_util/require.hpp"

namespace tessera::gl {
namespace {

class Library {
 public:
  Library(const char* name, int flags) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL | flags)) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() {
    if (handle_ != nullptr) dlclose(handle_);
  }

  template <class Function>
  [[nodiscard]] Function find(const char* name) const {
    return handle_ != nullptr ? reinterpret_cast<Function>(dlsym(handle_, name)) : nullptr;
  }

 private:
  void* handle_;
};

/// EGL's entry points. Displays are never terminated, because that would end every other user's contexts too,
/// so the library stays loaded for good.
struct Egl {
  Egl() {
    const Library library("libEGL.so.1", RTLD_NODELETE);
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = library.find<Function>(name);
      if (function == nullptr) {
        fail(ErrorCode::NoDevice, "no EGL device: cannot load {} from libEGL.so.1; install EGL and a driver",
             name);
      }
    };
    find(get_proc_address, "eglGetProcAddress");
    find(get_error, "eglGetError");
    find(query_string, "eglQueryString");
    find(initialize, "eglInitialize");
    find(query_api, "eglQueryAPI");
    find(bind_api, "eglBindAPI");
    find(choose_config, "eglChooseConfig");
    find(create_context, "eglCreateContext");
    find(destroy_context, "eglDestroyContext");
    find(make_current, "eglMakeCurrent");
    find(current_context, "eglGetCurrentContext");
    find(current_display, "eglGetCurrentDisplay");
    find(current_surface, "eglGetCurrentSurface");
  }

  template <class Function>
  [[nodiscard]] Function extension(const char* name) const {
    return reinterpret_cast<Function>(get_proc_address(name));
  }

  PFNEGLGETPROCADDRESSPROC get_proc_address;
  PFNEGLGETERRORPROC get_error;
  PFNEGLQUERYSTRINGPROC query_string;
  PFNEGLINITIALIZEPROC initialize;
  PFNEGLQUERYAPIPROC query_api;
  PFNEGLBINDAPIPROC bind_api;
  PFNEGLCHOOSECONFIGPROC choose_config;
  PFNEGLCREATECONTEXTPROC create_context;
  PFNEGLDESTROYCONTEXTPROC destroy_context;
  PFNEGLMAKECURRENTPROC make_current;
  PFNEGLGETCURRENTCONTEXTPROC current_context;
  PFNEGLGETCURRENTDISPLAYPROC current_display;
  PFNEGLGETCURRENTSURFACEPROC current_surface;
};

bool has_extension(const char* extensions, const std::string& name) {
  return extensions != nullptr && fmt::format(" {} ", extensions).find(" " + name + " ") != std::string::npos;
}

/// Makes a context current again.
using Reinstate = std::function<void()>;

/// EGL refuses to take over a thread from GLX, so a GLX context has to be released first.
Reinstate displace_glx_context() {
  using Drawable = unsigned long;
  const Library glx("libGLX.so.0", RTLD_NOLOAD);
  const auto current_context = glx.find<void* (*)()>("glXGetCurrentContext");
  void* context = current_context != nullptr ? current_context() : nullptr;
  if (context == nullptr) return {};

  void* display = glx.find<void* (*)()>("glXGetCurrentDisplay")();
  const Drawable draw = glx.find<Drawable (*)()>("glXGetCurrentDrawable")();
  const Drawable read = glx.find<Drawable (*)()>("glXGetCurrentReadDrawable")();
  const auto make_current = glx.find<int (*)(void*, Drawable, Drawable, void*)>("glXMakeContextCurrent");
  make_current(display, 0, 0, nullptr);
  return [=] { make_current(display, draw, read, context); };
}

/// Empty if this thread has no context.
Reinstate displace_context(const Egl& egl) {
  EGLContext context = egl.current_context();
  if (context == EGL_NO_CONTEXT) return displace_glx_context();
  return [=, make_current = egl.make_current, display = egl.current_display(),
          draw = egl.current_surface(EGL_DRAW),
          read = egl.current_surface(EGL_READ)] { make_current(display, draw, read, context); };
}

/// A device as EGL lists it. It may not work, or not be the hardware that it claims to be.
struct Candidate {
  EGLDeviceEXT device = nullptr;  ///< Null for Mesa's surfaceless platform.
  std::string uuid;
  std::string drm_file;
  bool has_cuda_index = false;
  bool is_software = false;
};

std::string query_uuid(const Egl& egl, EGLDeviceEXT device) {
  std::array<unsigned char, 16> bytes{};
  EGLint size = 0;
  const auto query = egl.extension<PFNEGLQUERYDEVICEBINARYEXTPROC>("eglQueryDeviceBinaryEXT");
  if (query(device, EGL_DEVICE_UUID_EXT, bytes.size(), bytes.data(), &size) == EGL_FALSE) return {};
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    text += fmt::format("{}{:02x}", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes[i]);
  }
  return text;
}

/// This starts CUDA, so it is only asked when wanted.
int query_cuda_index(const Egl& egl, const Candidate& candidate) {
  if (!candidate.has_cuda_index) return -1;
  EGLAttrib index = -1;
  const auto query = egl.extension<PFNEGLQUERYDEVICEATTRIBEXTPROC>("eglQueryDeviceAttribEXT");
  return query(candidate.device, EGL_CUDA_DEVICE_NV, &index) == EGL_TRUE ? static_cast<int>(index) : -1;
}

Candidate describe_candidate(const Egl& egl, EGLDeviceEXT device) {
  const auto query = egl.extension<PFNEGLQUERYDEVICESTRINGEXTPROC>("eglQueryDeviceStringEXT");
  const char* extensions = query(device, EGL_EXTENSIONS);
  const char* drm_file =
      has_extension(extensions, "EGL_EXT_device_drm") ? query(device, EGL_DRM_DEVICE_FILE_EXT) : nullptr;
  return {.device = device,
          .uuid = has_extension(extensions, "EGL_EXT_device_persistent_id") ? query_uuid(egl, device) : "",
          .drm_file = drm_file != nullptr ? drm_file : "",
          .has_cuda_index = has_extension(extensions, "EGL_NV_device_cuda"),
          .is_software = has_extension(extensions, "EGL_MESA_device_software")};
}

/// Hardware, then software, then the surfaceless platform.
std::vector<Candidate> list_candidates(const Egl& egl) {
  std::vector<Candidate> candidates;
  const char* extensions = egl.query_string(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  if (has_extension(extensions, "EGL_EXT_platform_device")) {
    const auto query = egl.extension<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT");
    EGLint count = 0;
    query(0, nullptr, &count);
    std::vector<EGLDeviceEXT> devices(count);
    if (count > 0) query(count, devices.data(), &count);
    for (EGLDeviceEXT device : std::span(devices).first(count)) {
      const Candidate candidate = describe_candidate(egl, device);
      candidates.insert(
          std::ranges::upper_bound(candidates, candidate.is_software, {}, &Candidate::is_software),
          candidate);
    }
  }
  if (has_extension(extensions, "EGL_MESA_platform_surfaceless")) candidates.emplace_back();
  return candidates;
}

/// Two drivers can list one card.
bool is_same_card(const Candidate& a, const Candidate& b) {
  return (!a.uuid.empty() && a.uuid == b.uuid) || (!a.drm_file.empty() && a.drm_file == b.drm_file);
}

EGLContext create_highest_context(const Egl& egl, EGLDisplay display, const HeadlessOptions& options) {
  const bool es = options.api == Api::Gles;
  const char* extensions = egl.query_string(display, EGL_EXTENSIONS);
  EGLConfig config = EGL_NO_CONFIG_KHR;
  if (!has_extension(extensions, "EGL_KHR_no_config_context")) {
    const std::array<EGLint, 5> wanted{EGL_SURFACE_TYPE, 0, EGL_RENDERABLE_TYPE,
                                       es ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT, EGL_NONE};
    EGLint count = 0;
    egl.choose_config(display, wanted.data(), &config, 1, &count);
  }

  // Some drivers give exactly the version that is asked for.
  const std::vector<EGLint> versions =
      es ? std::vector{32, 31, 30} : std::vector{46, 45, 44, 43, 42, 41, 40, 33};
  for (const EGLint version : versions) {
    for (const bool reports_resets : {true, false}) {
      std::vector<EGLint> attributes{EGL_CONTEXT_MAJOR_VERSION, version / 10, EGL_CONTEXT_MINOR_VERSION,
                                     version % 10};
      const auto add = [&](EGLint name, EGLint value) { attributes.insert(attributes.end(), {name, value}); };
      if (!es) add(EGL_CONTEXT_OPENGL_PROFILE_MASK, EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT);
      if (options.debug) add(EGL_CONTEXT_FLAGS_KHR, EGL_CONTEXT_OPENGL_DEBUG_BIT_KHR);
      if (reports_resets) {
        add(es ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT
               : EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_KHR,
            EGL_LOSE_CONTEXT_ON_RESET);
      }
      attributes.push_back(EGL_NONE);
      EGLContext context = egl.create_context(display, config, EGL_NO_CONTEXT, attributes.data());
      if (context != EGL_NO_CONTEXT) return context;
    }
  }
  return EGL_NO_CONTEXT;
}

}  // namespace

struct EglContext::State {
  Egl egl;
  EGLDisplay display;
  EGLContext context;
  Reinstate displaced;
};

namespace {

/// Null if the device does not work.
std::unique_ptr<EglContext> try_to_open(const Egl& egl, const Candidate& candidate,
                                        const HeadlessOptions& options) {
  EGLDisplay display = egl.extension<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT")(
      candidate.device != nullptr ? EGL_PLATFORM_DEVICE_EXT : EGL_PLATFORM_SURFACELESS_MESA, candidate.device,
      nullptr);
  if (display == EGL_NO_DISPLAY || egl.initialize(display, nullptr, nullptr) == EGL_FALSE) return nullptr;

  const EGLenum hosts_api = egl.query_api();
  if (egl.bind_api(options.api == Api::Gles ? EGL_OPENGL_ES_API : EGL_OPENGL_API) == EGL_FALSE)
    return nullptr;
  EGLContext context = create_highest_context(egl, display, options);
  egl.bind_api(hosts_api);
  if (context == EGL_NO_CONTEXT) return nullptr;
  return std::make_unique<EglContext>(
      std::make_unique<EglContext::State>(EglContext::State{egl, display, context}));
}

std::string renderer_of(EglContext& context) {
  context.enter();
  const GLubyte* name = reinterpret_cast<PFNGLGETSTRINGPROC>(context.load("glGetString"))(GL_RENDERER);
  std::string renderer = name != nullptr ? reinterpret_cast<const char*>(name) : "";
  context.leave();
  context.release();
  return renderer;
}

struct OpenDevice {
  HeadlessDevice description;
  Candidate candidate;
  std::unique_ptr<EglContext> context;
};

/// Opens the devices that work, one by one in the order of their indices, since each takes a while.
class DeviceWalk {
 public:
  DeviceWalk(const Egl& egl, HeadlessOptions options)
      : egl_(egl), options_(std::move(options)), candidates_(list_candidates(egl)) {}

  /// Skips the candidates that `keep` does not want. Indices then mean nothing.
  void filter(const std::function<bool(const Candidate&)>& keep) {
    std::erase_if(candidates_, std::not_fn(keep));
  }

  std::optional<OpenDevice> next() {
    while (position_ < candidates_.size()) {
      const Candidate& candidate = candidates_[position_++];
      const bool is_last_resort = candidate.device == nullptr;
      if (is_last_resort && !opened_.empty()) break;
      if (std::ranges::any_of(opened_, std::bind_front(is_same_card, candidate))) continue;
      auto context = try_to_open(egl_, candidate, options_);
      if (context == nullptr) continue;

      std::string renderer = renderer_of(*context);
      const bool software = is_software_renderer(renderer);
      // For a card that it cannot drive, Mesa silently gives the software device that it also lists.
      if (software && !candidate.is_software && !is_last_resort) continue;
      const int index = static_cast<int>(opened_.size());
      opened_.push_back(candidate);
      return OpenDevice{
          {.index = index, .renderer = std::move(renderer), .uuid = candidate.uuid, .software = software},
          candidate,
          std::move(context)};
    }
    return std::nullopt;
  }

 private:
  const Egl& egl_;
  HeadlessOptions options_;
  std::vector<Candidate> candidates_;
  std::size_t position_ = 0;
  std::vector<Candidate> opened_;
};

std::optional<int> parse_index(std::string_view text) {
  int index = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  return error == std::errc() && end == text.data() + text.size() && index >= 0 ? std::optional(index)
                                                                                : std::nullopt;
}

[[noreturn]] void fail_to_open(const HeadlessOptions& options) {
  const char* api = options.api == Api::Gles ? "OpenGL ES 3.0" : "OpenGL 3.3";
  std::string known;
  for (const HeadlessDevice& device :
       options.device.empty() ? std::vector<HeadlessDevice>() : headless_devices()) {
    known += fmt::format("{}{}: {}", known.empty() ? "" : "; ", device.index, device.renderer);
  }
  if (known.empty()) {
    fail(ErrorCode::NoDevice, "no EGL device offers {}; install a GPU driver with EGL, or Mesa for software",
         api);
  }
  fail(ErrorCode::NoDevice, "no device \"{}\" offers {}; choose by index, UUID or cuda:N among {}",
       options.device, api, known);
}

}  // namespace

std::unique_ptr<EglContext> EglContext::open(const HeadlessOptions& options) {
  const Egl egl;
  DeviceWalk walk(egl, options);
  const std::string& wanted = options.device;
  const std::optional<int> index = wanted.empty() ? 0 : parse_index(wanted);
  if (wanted.starts_with("cuda:")) {
    const std::optional<int> cuda_index = parse_index(wanted.substr(5));
    walk.filter([&](const Candidate& candidate) { return query_cuda_index(egl, candidate) == cuda_index; });
  } else if (!index) {
    // NVIDIA's tools print a UUID with a prefix.
    const std::string uuid = wanted.substr(wanted.starts_with("GPU-") ? 4 : 0);
    walk.filter([&](const Candidate& candidate) {
      return !uuid.empty() && strcasecmp(candidate.uuid.c_str(), uuid.c_str()) == 0;
    });
  }
  while (auto device = walk.next()) {
    if (device->description.index == index.value_or(0)) return std::move(device->context);
  }
  fail_to_open(options);
}

EglContext::EglContext(std::unique_ptr<State> state) : state_(std::move(state)) {}

EglContext::~EglContext() {
  release();
  state_->egl.destroy_context(state_->display, state_->context);
}

void EglContext::enter() {
  const Egl& egl = state_->egl;
  if (egl.current_context() == state_->context) return;
  state_->displaced = displace_context(egl);
  if (egl.make_current(state_->display, EGL_NO_SURFACE, EGL_NO_SURFACE, state_->context) == EGL_TRUE) return;

  const EGLint error = egl.get_error();
  leave();
  if (error == EGL_BAD_ACCESS) {
    fail(ErrorCode::WrongContext,
         "the engine's context is current on another thread; call release_thread there first");
  }
  if (error == EGL_CONTEXT_LOST) fail(ErrorCode::ContextLost, "the GL context was lost; make a new engine");
  fail(ErrorCode::Driver, "cannot make the engine's context current: EGL error {:#x}", error);
}

void EglContext::leave() {
  if (!state_->displaced) return;
  release();
  std::exchange(state_->displaced, {})();
}

void EglContext::release() {
  if (state_->egl.current_context() != state_->context) return;
  state_->egl.make_current(state_->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
}

HostContext::Function EglContext::load(const char* name) const { return state_->egl.get_proc_address(name); }

}  // namespace tessera::gl

std::vector<tessera::HeadlessDevice> tessera::headless_devices() {
  const gl::Egl egl;
  gl::DeviceWalk walk(egl, {});
  std::vector<HeadlessDevice> devices;
  while (auto device = walk.next()) {
    device->description.cuda_index = gl::query_cuda_index(egl, device->candidate);
    devices.push_back(std::move(device->description));
  }
  return devices;
}
