#pragma once

// All that planning knows of a device. engine/gl/capabilities.cpp reads it from a context, and a test can
// make one up.

#include <algorithm>
#include <cstdint>
#include <optional>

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
  bool external_textures = false;    ///< OES_EGL_image_external_essl3.
  bool float32_blending = false;     ///< EXT_float_blend.
};

/// Faults and oddities that only some drivers have, and whose answers would cost the others. Each answer but
/// the last two suits any driver, so one that is not known is taken to have them all.
struct Quirks {
  /// NVIDIA 580 drops a sampler whose value cancels, as in `(b - x) + x`, when it links a fragment shader,
  /// and then fails or crashes when it draws. So each shader also asks its samplers for their sizes.
  bool drops_cancelled_samplers = true;
  /// ANGLE's Metal back end compiles with fast maths, which assumes that NaN and Inf do not occur, unless the
  /// shader calls `isnan` or `isinf`. So each one does.
  bool assumes_finite_numbers = true;
  /// It leaves that choice out of a program's binary, so none is loaded.
  bool binaries_lose_options = true;
  /// Mali and VideoCore keep shared memory in main memory, and pay dearly for its barriers.
  bool emulates_shared_memory = true;
  /// A software renderer's timestamps tell when work was queued, so a profile waits for each pass instead.
  bool stamps_time_when_queued = true;
  /// Its textures are in host memory, so a pixel buffer only adds a copy to an upload. WebGL cannot map one.
  bool uploads_best_directly = true;
  /// SwiftShader stores Inf into a half as NaN, and an image store of either changes the next channel. So
  /// halves are drawn, with a finite number that overflows. Other drivers saturate that, so no unknown one
  /// gets this.
  bool spoils_special_halves = false;
  /// llvmpipe samples the nearest float texel in two thirds of the time that it takes to fetch it. Only WebGL
  /// gets this, since elsewhere its image loads are faster still.
  bool samples_faster_than_it_fetches = false;
};

/// What a class of device asks of its plans, within the limits that GL reports. docs/devices.md has the
/// sources.
struct ClassRules {
  /// Operations in one draw or dispatch: what the slowest of the class does well within its watchdog's time.
  double pass_budget = 256e9;
  /// A smaller budget brings no more flushes. Each drains the GPU, which idles a large one for some 40 µs.
  double least_flushed_work = 0;
  /// About how many invocations keep it busy.
  std::int64_t busy_invocations = 48 * std::int64_t{1024};
  /// About how many units it has that run work groups side by side.
  std::int64_t cores = 132;
  int group_invocations = Limits::uncapped;
  /// Of one pixel, in all the targets of a draw.
  int target_bits = Limits::uncapped;
  /// A draw loads its targets' tiles from memory unless they were invalidated, and then stores them.
  bool renders_in_tiles = false;
};

constexpr ClassRules rules_of(DeviceClass kind) {
  if (kind == DeviceClass::Tiled) {
    return {.pass_budget = 2e9,
            .busy_invocations = 4096,
            .group_invocations = 64,
            .target_bits = 256,
            .renders_in_tiles = true};
  }
  if (kind == DeviceClass::Integrated)
    return {.pass_budget = 16e9, .busy_invocations = 8192, .cores = 24, .group_invocations = 256};
  return {.least_flushed_work = kind == DeviceClass::Discrete ? 64e9 : 0};
}

/// What the engine's options chose.
struct Choices {
  Layout layout = Layout::Packed;
  Precision precision = Precision::Float32;
  Stage stage = Stage::Auto;
  int unpacked_channels = 4;
  std::int64_t host_threshold = 0;
  std::optional<double> pass_budget;
  Precision arithmetic = Precision::Float32;
  bool shares_programs = false;  ///< This is a plan's choice; see `PlanOptions`.
  /// A plan may take twice what is live, rather than give up its planes. Chosen for WebGL, where no pass has
  /// another way to share fetches between texels.
  bool favours_planes = false;
};

struct DeviceProfile {
  DeviceClass kind = DeviceClass::Integrated;
  Limits limits = Limits::minimum();
  glsl::Dialect dialect = glsl::Dialect::Es;
  Features features;
  Quirks quirks;
  Choices choices;

  [[nodiscard]] bool is_software() const { return kind == DeviceClass::Software; }
  [[nodiscard]] ClassRules rules() const { return rules_of(kind); }
  [[nodiscard]] double pass_budget() const { return choices.pass_budget.value_or(rules().pass_budget); }
  /// Invocations of a work group.
  [[nodiscard]] int largest_group() const {
    return std::min(limits.group_invocations, rules().group_invocations);
  }
  /// Whether the device and the choice of stage permit it.
  [[nodiscard]] bool allows(glsl::ShaderStage stage) const {
    if (stage == glsl::ShaderStage::Fragment) return choices.stage != Stage::Compute;
    return limits.compute && choices.stage != Stage::Fragment;
  }
  [[nodiscard]] bool stores_images_of(unstable::Encoding encoding) const {
    return encoding != unstable::Encoding::Float16 || !quirks.spoils_special_halves;
  }
  [[nodiscard]] bool allows_shared_memory() const {
    return allows(glsl::ShaderStage::Compute) &&
           (kind != DeviceClass::Tiled || !quirks.emulates_shared_memory);
  }
  /// Whether a kernel can scatter; see `Traits::scatters`.
  [[nodiscard]] bool adds_by_blending() const {
    return features.float32_blending && limits.float32_targets && allows(glsl::ShaderStage::Fragment);
  }
  /// Whether kernels that stage their inputs in shared memory are fast here, and can store any output.
  [[nodiscard]] bool has_work_groups() const {
    const bool is_fast = kind == DeviceClass::Discrete || kind == DeviceClass::Integrated;
    return is_fast && allows_shared_memory() && choices.layout == Layout::Packed &&
           !quirks.spoils_special_halves;
  }
};

inline Choices choices_of(const EngineOptions& options) {
  return {options.layout,         options.precision,   options.stage,     options.unpacked_channels,
          options.host_threshold, options.pass_budget, options.arithmetic};
}

}  // namespace tessera
