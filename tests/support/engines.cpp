#include "tests/support/engines.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>

#include "tests/support/windows.hpp"

namespace tessera::testing {
namespace {

/// With no image units to spare, compute shaders read through samplers, as they do on a GPU.
constexpr Limits half_targets{.image_units = Limits::minimum().image_units, .float32_targets = false};

constexpr std::array profiles{
    Profile{.name = "native"},
    Profile{.name = "native-minimum", .limits = Limits::minimum()},
    Profile{.name = "native-half", .limits = half_targets},
    Profile{.name = "native-desktop", .api = Api::DesktopGl},
    Profile{.name = "es32", .mesa_version = 32},
    Profile{.name = "es30", .mesa_version = 30, .limits = Limits::minimum()},
    Profile{.name = "half", .mesa_version = 32, .limits = half_targets},
    Profile{.name = "discrete", .mesa_version = 32, .device_class = DeviceClass::Discrete},
    Profile{.name = "tiled", .mesa_version = 32, .device_class = DeviceClass::Tiled},
    Profile{.name = "tiled-es30",
            .mesa_version = 30,
            .limits = Limits::minimum(),
            .device_class = DeviceClass::Tiled},
    Profile{.name = "apple", .mesa_version = 32, .renderer = "Apple A15"},
    Profile{.name = "unknown", .mesa_version = 32, .renderer = "Unheard-of 1"},
    Profile{.name = "integrated", .mesa_version = 32, .device_class = DeviceClass::Integrated},
    Profile{.name = "angle", .is_angle = true},
    Profile{.name = "webgl", .is_angle = true, .has_webgl_rules = true, .attaches = true},
    Profile{.name = "wgl", .api = Api::DesktopGl, .attaches = true},
    Profile{.name = "gl33", .api = Api::DesktopGl, .mesa_version = 33},
    Profile{.name = "softpipe", .mesa_version = 31, .mesa_driver = "softpipe"},
};

std::string environment(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::vector<std::pair<Configuration, Engine>>& shared_engines() {
  static std::vector<std::pair<Configuration, Engine>> engines;
  return engines;
}

std::string software_device() {
  for (const HeadlessDevice& device : headless_devices()) {
    if (device.software || device.renderer == profile().renderer) return std::to_string(device.index);
  }
  throw std::runtime_error("this profile needs Mesa's software renderer, and EGL does not list it");
}

/// Of a profile that attaches. It is never destroyed, so that it outlives every engine.
const GlWindow& common_window() {
  static const GlWindow* const window = native_windows().open({.es = profile().api == Api::Gles}).release();
  return *window;
}

Engine open_engine(const EngineOptions& options) {
  if (!profile().attaches) return Engine::headless(options, headless_options());
  common_window().set_current(true);
  return Engine::attach({native_windows().load, native_windows().current_context}, options);
}

bool has_compute() {
  static const bool compute = make_engine().device().limits.compute;
  return compute;
}

/// Unlike `std::hash`, the same with every standard library.
unsigned stable_hash(std::string_view text) {
  unsigned hash = 0;
  for (const char letter : text) hash = (hash + static_cast<unsigned char>(letter)) * 2654435761U;
  return hash >> 16;
}

}  // namespace

const Profile& profile() {
  static const std::string name = environment("TESSERA_TEST_PROFILE", "native");
  const auto* found = std::ranges::find(profiles, name, &Profile::name);
  if (found == profiles.end()) throw std::runtime_error("TESSERA_TEST_PROFILE: no profile is called " + name);
  return *found;
}

void set_environment(const char* name, const std::string& value) {
#ifdef _WIN32
  _putenv_s(name, value.c_str());
#else
  setenv(name, value.c_str(), 1);
#endif
}

void select_driver() {
  if (profile().is_angle) set_environment("ANGLE_DEFAULT_PLATFORM", "swiftshader");
  const int version = profile().mesa_version;
  if (version == 0) return;
  const std::string dotted = std::to_string(version / 10) + "." + std::to_string(version % 10);
  set_environment("GALLIUM_DRIVER", std::string(profile().mesa_driver));
  if (!profile().renderer.empty()) set_environment("force_gl_renderer", std::string(profile().renderer));
  if (profile().api == Api::Gles) {
    set_environment("MESA_GLES_VERSION_OVERRIDE", dotted);
  } else {
    set_environment("MESA_GL_VERSION_OVERRIDE", dotted);
    set_environment("MESA_GLSL_VERSION_OVERRIDE", std::to_string(version * 10));
  }
}

bool exhaustive() { return environment("TESSERA_TEST_EXHAUSTIVE", "0") != "0"; }

std::string shared_folder() { return environment("TESSERA_SHARED_DIR"); }

Precision best_precision() {
  return profile().limits.float32_targets ? Precision::Float32 : Precision::Float16;
}

std::ostream& operator<<(std::ostream& out, const Configuration& configuration) {
  constexpr std::array stages{"auto", "fragment", "compute"};
  return out << profile().name << (configuration.layout == Layout::Packed ? " packed" : " unpacked")
             << (configuration.precision == Precision::Float32 ? " f32 " : " f16 ")
             << stages.at(static_cast<std::size_t>(configuration.stage));
}

std::vector<Configuration> precise_configurations() {
  std::vector<Configuration> result;
  for (const Layout layout : {Layout::Packed, Layout::Unpacked}) {
    result.push_back({.layout = layout, .stage = Stage::Fragment});
    if (has_compute()) result.push_back({.layout = layout, .stage = Stage::Compute});
  }
  return result;
}

std::vector<Configuration> all_configurations() {
  std::vector<Configuration> result = precise_configurations();
  if (best_precision() == Precision::Float16) return result;
  for (const Configuration& precise : precise_configurations()) {
    result.push_back({precise.layout, Precision::Float16, precise.stage});
  }
  return result;
}

std::vector<Configuration> rotated_configurations(std::string_view name) {
  if (exhaustive()) return all_configurations();
  // es32 and es30 take opposite layouts and stages at float32, and half brings float16.
  const bool es32 = profile().name == "es32";
  const bool es30 = profile().name == "es30";
  const unsigned bits = stable_hash(std::string(name).append(es32 || es30 ? "" : profile().name));
  const bool packed = ((bits & 1U) != 0) != es30;
  // A class shows in the stage that it picks for each pass.
  if (profile().device_class) return {{.layout = packed ? Layout::Packed : Layout::Unpacked}};
  const bool compute = has_compute() && (es32 || (bits & 2U) != 0);
  return {{.layout = packed ? Layout::Packed : Layout::Unpacked,
           .stage = compute ? Stage::Compute : Stage::Fragment}};
}

EngineOptions engine_options(const Configuration& configuration) {
  return {.layout = configuration.layout,
          .precision = configuration.precision,
          .stage = configuration.stage,
          .host_threshold = 0,
          .limits = profile().limits,
          .device_class = profile().device_class};
}

HeadlessOptions headless_options() {
  static const std::string device =
      profile().mesa_version != 0 ? software_device() : environment("TESSERA_TEST_DEVICE");
  return {.device = device, .api = profile().api, .debug = true};
}

Engine make_engine(const EngineOptions& options) {
  const Profile& wanted = profile();
  Engine engine = open_engine(options);
  const DeviceInfo& got = engine.device();
  const bool as_named =
      got.major_version * 10 + got.minor_version == wanted.mesa_version &&
      got.renderer.find(wanted.renderer.empty() ? wanted.mesa_driver : wanted.renderer) != std::string::npos;
  if (got.api != wanted.api || (wanted.mesa_version != 0 && !as_named) ||
      (wanted.is_angle && !got.renderer.starts_with("ANGLE"))) {
    throw std::runtime_error("the profile " + std::string(wanted.name) + " got " + got.version + " on " +
                             got.renderer);
  }
  return engine;
}

Engine make_engine(const Configuration& configuration) { return make_engine(engine_options(configuration)); }

Engine shared_engine(const Configuration& configuration) {
  if (profile().attaches) common_window().set_current(true);
  for (const auto& [made_for, engine] : shared_engines()) {
    if (made_for == configuration) return engine;
  }
  return shared_engines().emplace_back(configuration, make_engine(configuration)).second;
}

void close_shared_engines() { shared_engines().clear(); }

}  // namespace tessera::testing
