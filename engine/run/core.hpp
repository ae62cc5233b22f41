#pragma once

#include <functional>
#include <memory>

#include <tessera/engine.hpp>

#include "engine/graph/owner.hpp"
#include "engine/plan/variant_table.hpp"
#include "engine/run/pipeline_state.hpp"
#include "engine/run/shader_cache.hpp"
#include "engine/run/texture_pool.hpp"
#include "engine/run/transfers.hpp"

namespace tessera::detail {

/// All of an engine that needs its GL context, and goes when it closes.
struct Gpu {
  Gpu(std::unique_ptr<gl::Context> opened, const EngineOptions& options);

  std::unique_ptr<gl::Context> context;
  const gl::Functions& gl;
  PipelineState pipeline;
  Barriers barriers;
  TexturePool pool;
  gl::ProgramCache programs;
  ShaderCache shaders;
  Transfers transfers;
  std::int64_t passes = 0;
  double unflushed_work = 0;
};

/// What an `Engine` is. Tensors and plans keep it alive, but not open.
class Core final : public Owner {
 public:
  static Engine open(std::unique_ptr<gl::Context> context, const EngineOptions& options);
  /// An engine with no context. It builds ops and deferred plans for `profile`, and refuses to run them.
  static Engine for_planning(const DeviceProfile& profile);
  Core(DeviceInfo device, const DeviceProfile& profile, EngineOptions options);

  [[nodiscard]] Engine engine() const;
  [[nodiscard]] std::shared_ptr<Core> shared() { return std::static_pointer_cast<Core>(shared_from_this()); }
  [[nodiscard]] const EngineOptions& options() const override { return options_; }
  [[nodiscard]] const DeviceInfo& device() const { return device_; }
  [[nodiscard]] const DeviceProfile& profile() const { return profile_; }
  [[nodiscard]] const DeviceProfile& host_profile() const override { return host_profile_; }
  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] VariantTable& variants() { return variants_; }

  void require_open() const override;
  /// The frame of every public call that touches GL; see `Context::call`.
  void call(const std::function<void(Gpu&)>& work);
  void release_thread();
  void close();
  void abandon();

 private:
  static Engine first_handle(const std::shared_ptr<Core>& core);

  EngineOptions options_;
  DeviceInfo device_;
  DeviceProfile profile_;
  DeviceProfile host_profile_;
  VariantTable variants_;
  std::unique_ptr<Gpu> gpu_;
  std::weak_ptr<Core> handle_;
  bool is_open_ = true;
  bool is_in_call_ = false;
};

/// Every owner is one.
inline Core& core_of(const Node& node) { return static_cast<Core&>(*node.owner); }

}  // namespace tessera::detail
