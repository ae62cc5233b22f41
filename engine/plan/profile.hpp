#pragma once

// All that planning knows of a device. engine/gl/capabilities.cpp reads it from a context, and a test can
// make one up.

#include <cstdint>

#include <tessera/options.hpp>

#include "glsl/shader.hpp"

namespace tessera {

/// Optional abilities that only the engine's inside cares about.
struct Features {
  bool parallel_compile = false;  ///< KHR_parallel_shader_compile.
  bool program_binaries = false;  ///< At least one binary format.
  bool timestamps = false;        ///< `QueryCounter` and `GetQueryObjectui64v`, also under their EXT names.
  bool texture_level_query = false;  ///< `GetTexLevelParameteriv`.
  bool immutable_textures = false;   ///< `TexStorage2D` and `TexStorage3D`.
  int fragment_images = 0;           ///< How many a fragment shader may use.
  bool raw_srgb_writes = false;      ///< sRGB encoding on write can be, and while drawing is, switched off.
};

/// Faults and oddities that only some drivers have, and whose answers would cost the others.
struct Quirks {
  /// NVIDIA 580 drops a sampler whose value cancels, as in `(b - x) + x`, when it links a fragment shader,
  /// and then fails or crashes when it draws. So each shader also asks its samplers for their sizes.
  bool drops_cancelled_samplers = false;
  /// A software renderer's timestamps tell when work was queued, so a profile waits for each pass instead.
  bool stamps_time_when_queued = false;
  /// Its textures are in host memory, so a pixel buffer only adds a copy to an upload.
  bool uploads_best_directly = false;
};

/// What the engine's options chose.
struct Choices {
  Layout layout = Layout::Packed;
  Precision precision = Precision::Float32;
  Stage stage = Stage::Auto;
  int unpacked_channels = 4;
  std::int64_t host_threshold = 0;
};

struct DeviceProfile {
  DeviceClass kind = DeviceClass::Integrated;
  Limits limits = Limits::minimum();
  glsl::Dialect dialect = glsl::Dialect::Es;
  Features features;
  Quirks quirks;
  Choices choices;

  [[nodiscard]] bool is_software() const { return kind == DeviceClass::Software; }
  /// Whether the device and the choice of stage permit it.
  [[nodiscard]] bool allows(glsl::ShaderStage stage) const {
    if (stage == glsl::ShaderStage::Fragment) return choices.stage != Stage::Compute;
    return limits.compute && choices.stage != Stage::Fragment;
  }
};

inline Choices choices_of(const EngineOptions& options) {
  return {options.layout, options.precision, options.stage, options.unpacked_channels,
          options.host_threshold};
}

}  // namespace tessera
