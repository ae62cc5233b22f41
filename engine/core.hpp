#pragma once

#include <functional>
#include <memory>

#include <tessera/engine.hpp>

#include "engine/faults.hpp"
#include "engine/pipeline_state.hpp"
#include "engine/shader_cache.hpp"
#include "engine/texture_pool.hpp"
#include "engine/transfers.hpp"
#include "engine/variant_table.hpp"

namespace tessera::detail {

/// All of an engine that needs its GL context, and goes when it closes.
struct Gpu {
  Gpu(std::unique_ptr<gl::Context> opened, const EngineOptions& options);

  std::unique_ptr<gl::Context> context;
  const gl::Functions& gl;
  PipelineState pipeline;
  TexturePool pool;
  gl::ProgramCache programs;
  ShaderCache shaders;
  Transfers transfers;
  std::int64_t passes = 0;
};

/// What an `Engine` is. Tensors and plans keep it alive, but not open.
class Core : public std::enable_shared_from_this<Core> {
 public:
  static Engine open(std::unique_ptr<gl::Context> context, const EngineOptions& options);
  Core(std::unique_ptr<gl::Context> context, EngineOptions options);

  [[nodiscard]] Engine engine() const;
  [[nodiscard]] const EngineOptions& options() const { return options_; }
  [[nodiscard]] const DeviceInfo& device() const { return device_; }
  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] VariantTable& variants() { return variants_; }
  [[nodiscard]] FaultMessages& fault_messages() { return fault_messages_; }

  [[nodiscard]] glsl::Device schedule_device() const;
  [[nodiscard]] glsl::Dialect dialect() const;
  /// Whether the device and the `stage` option permit it.
  [[nodiscard]] bool allows(glsl::ShaderStage stage) const;
  [[nodiscard]] const gl::Features& features() const { return features_; }

  void require_open() const;
  /// The frame of every public call that touches GL; see `Context::call`.
  void call(const std::function<void(Gpu&)>& work);
  void release_thread();
  void close();
  void abandon();

 private:
  EngineOptions options_;
  DeviceInfo device_;
  gl::Features features_;
  VariantTable variants_;
  FaultMessages fault_messages_;
  std::unique_ptr<Gpu> gpu_;
  std::weak_ptr<Core> handle_;
  bool is_in_call_ = false;
};

}  // namespace tessera::detail
