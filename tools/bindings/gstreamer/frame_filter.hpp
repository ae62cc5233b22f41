#pragma once

// The element's work, apart from GStreamer: steps from one texture to another.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/pipeline/pipeline.hpp"

namespace tessera::gstreamer {

/// The element's properties.
struct Settings {
  std::string steps;
  std::string uniforms;  ///< Such as "amount=0.5 tint=1,0.5,0".
  bool opaque = false;
  bool operator==(const Settings&) const = default;
};

/// All members need the host's context current, and so does the destructor.
class FrameFilter {
 public:
  FrameFilter(const HostContext& host, const std::string& cache_dir)
      : engine_(Engine::attach(host, {.cache_dir = cache_dir})) {}

  /// New numbers for the same uniforms keep the plan and its state. New steps give the uniforms that they do
  /// not take, which may be meant for the next.
  std::vector<std::string> apply(const Settings& settings);
  /// What the steps make of a frame of this size.
  pipeline::Size result_size(int width, int height);
  /// And of the shape of its pixels, once `result_size` has been asked.
  [[nodiscard]] double result_aspect(double aspect) const;
  void filter(const TextureView& frame, const TextureView& target);
  /// Forgets what models carry from frame to frame.
  void reset();

 private:
  void compile(int width, int height);

  Engine engine_;
  std::optional<Settings> settings_;
  std::map<std::string, std::vector<float>> uniforms_;
  std::optional<pipeline::Pipeline> steps_;
  Plan plan_;
  pipeline::Size frame_size_;
  pipeline::Size result_size_;
  pipeline::Placement sides_;
};

}  // namespace tessera::gstreamer
