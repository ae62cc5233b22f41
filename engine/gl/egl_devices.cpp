// Lists the devices that EGL offers, and opens the one that is asked for.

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

#include "engine/gl/drivers.hpp"
#include "engine/gl/egl.hpp"
#include "engine/gl/egl_library.hpp"
#include "engine/gl/gbm.hpp"

namespace tessera::gl {
namespace {

/// A device as EGL lists it. It may not work, or not be the hardware that it claims to be.
struct Candidate {
  /// One of the others is only tried if no device works. 0 stands for the default display.
  EGLenum platform = EGL_PLATFORM_DEVICE_EXT;
  EGLDeviceEXT device = nullptr;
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

/// Hardware, then software, then the other platforms.
std::vector<Candidate> list_candidates(const Egl& egl) {
  std::vector<Candidate> candidates;
  const char* extensions = egl.query_string(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  const auto query = egl.extension<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT");
  if (has_extension(extensions, "EGL_EXT_platform_device") && query != nullptr) {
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
  if (has_extension(extensions, "EGL_MESA_platform_surfaceless"))
    candidates.push_back({EGL_PLATFORM_SURFACELESS_MESA});
  if (has_extension(extensions, "EGL_KHR_platform_gbm") || has_extension(extensions, "EGL_MESA_platform_gbm"))
    candidates.push_back({EGL_PLATFORM_GBM_KHR});
  candidates.push_back({0});
  return candidates;
}

std::unique_ptr<EglContext> create_on(const Egl& egl, const Candidate& candidate,
                                      const HeadlessOptions& options) {
  if (candidate.platform == 0) return EglContext::create(egl, egl.get_display(EGL_DEFAULT_DISPLAY), options);
  // With no attributes, the two are called alike.
  auto get_display = egl.extension<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT");
  if (get_display == nullptr)
    get_display = egl.extension<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplay");
  if (get_display == nullptr) return nullptr;
  for (void* native :
       candidate.platform == EGL_PLATFORM_GBM_KHR ? gbm_devices() : std::vector{candidate.device}) {
    if (auto context = EglContext::create(egl, get_display(candidate.platform, native, nullptr), options))
      return context;
  }
  return nullptr;
}

/// Two drivers can list one card.
bool is_same_card(const Candidate& a, const Candidate& b) {
  return (!a.uuid.empty() && a.uuid == b.uuid) || (!a.drm_file.empty() && a.drm_file == b.drm_file);
}

std::string renderer_of(EglContext& context) {
  context.enter();
  const auto get_string = reinterpret_cast<PFNGLGETSTRINGPROC>(context.load("glGetString"));
  const GLubyte* name = get_string != nullptr ? get_string(GL_RENDERER) : nullptr;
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
      const bool is_last_resort = candidate.platform != EGL_PLATFORM_DEVICE_EXT;
      if (is_last_resort && !opened_.empty()) break;
      if (std::ranges::any_of(opened_, std::bind_front(is_same_card, candidate))) continue;
      auto context = create_on(egl_, candidate, options_);
      if (context == nullptr) continue;

      std::string renderer = renderer_of(*context);
      const bool software = recognise({.renderer = renderer}).kind == DeviceClass::Software;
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
