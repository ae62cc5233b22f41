#pragma once

// Engines for tests. The environment chooses what they run on:
//
//   TESSERA_TEST_PROFILE     a name from the table in engines.cpp; by default "native"
//   TESSERA_TEST_DEVICE      as `HeadlessOptions::device`
//   TESSERA_TEST_EXHAUSTIVE  1 runs every case in every configuration
//   TESSERA_TEST_SHARD       such as 0/4: the first quarter of the test cases
//   TESSERA_SHARED_DIR       the pretrained models and photographs

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tessera/engine.hpp>

namespace tessera::testing {

/// A driver, and the caps on it.
struct Profile {
  std::string_view name;
  Api api = Api::Gles;
  /// What Mesa's software renderer is made to offer, as in 32 for 3.2. With 0, the first device as it is.
  int mesa_version = 0;
  std::string_view mesa_driver = "llvmpipe";
  Limits limits;
  std::optional<DeviceClass> device_class;
  std::string_view renderer;  ///< What Mesa is to call itself, which decides the class and the quirks.
  bool is_angle = false;      ///< ANGLE's libraries must come first on the library path.
  bool has_webgl_rules = false;
  bool attaches = false;  ///< Engines are not headless, but share the context of one window.
};

const Profile& profile();
/// Sets Mesa's environment for the profile, which child processes inherit. Must precede any use of EGL.
void select_driver();
void set_environment(const char* name, const std::string& value);
bool exhaustive();
/// Holds `models/` and `images/`. Empty if there is none.
std::string shared_folder();

/// Float32, unless the profile has only half-float targets.
Precision best_precision();

struct Configuration {
  Layout layout = Layout::Packed;
  Precision precision = best_precision();
  Stage stage = Stage::Auto;
  bool operator==(const Configuration&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Configuration& configuration);

/// Layout x precision x stage, as far as the profile offers them.
std::vector<Configuration> all_configurations();
/// Both layouts in each stage, at the best precision.
std::vector<Configuration> precise_configurations();
/// One configuration, picked so that a case of this name meets every layout, precision and stage over the
/// profiles es32, es30 and half. All of them in an exhaustive run.
std::vector<Configuration> rotated_configurations(std::string_view name);

/// The profile's limits, and a host threshold of 0.
EngineOptions engine_options(const Configuration& configuration = {});
/// The profile's device and API, with KHR_debug errors fatal.
HeadlessOptions headless_options();

/// A new engine, with its context current if the profile attaches. Throws unless the driver is the one that
/// the profile names.
Engine make_engine(const EngineOptions& options = engine_options());
Engine make_engine(const Configuration& configuration);

/// An engine that lives as long as the program, so that tests share its compiled shaders. Tests that close
/// it, force variants or count its programs need their own.
Engine shared_engine(const Configuration& configuration = {});
void close_shared_engines();

}  // namespace tessera::testing
