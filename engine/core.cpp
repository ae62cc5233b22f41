#include "engine/core.hpp"

#include "engine/node.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

std::string tuning_path(const std::string& folder, const DeviceInfo& device) {
  if (folder.empty()) return {};
  const std::string identity = device.vendor + '\n' + device.renderer;
  return fmt::format("{}/tuning-{:016x}.txt", folder, glsl::hash_bytes(std::as_bytes(std::span(identity))));
}

}  // namespace

Gpu::Gpu(std::unique_ptr<gl::Context> opened, const EngineOptions& options)
    : context(std::move(opened)),
      gl(context->functions()),
      pipeline(*context),
      pool(*context, options.memory_budget_bytes),
      programs(*context, options.cache_dir),
      transfers(*context, pipeline) {}

Core::Core(std::unique_ptr<gl::Context> context, EngineOptions options)
    : options_(std::move(options)),
      device_(context->info()),
      features_(context->features()),
      variants_(tuning_path(options_.cache_dir, device_)),
      gpu_(std::make_unique<Gpu>(std::move(context), options_)) {}

Engine Core::open(std::unique_ptr<gl::Context> context, const EngineOptions& options) {
  require(options.unpacked_channels == 1 || options.unpacked_channels == 4,
          "unpacked_channels is 1 or 4, not {}", options.unpacked_channels);
  require(options.host_threshold >= 0, "host_threshold cannot be negative, but is {}",
          options.host_threshold);
  const auto core = std::make_shared<Core>(std::move(context), options);
  // Engine handles have a count of their own, and the last one closes the core.
  const std::shared_ptr<Core> handle(core.get(), [owner = core](Core* closing) mutable {
    try {
      closing->close();
    } catch (const std::exception&) {
      closing->abandon();
    }
    owner.reset();
  });
  core->handle_ = handle;
  return Access::engine(handle);
}

Engine Core::engine() const {
  require_open();
  return Access::engine(handle_.lock());
}

Statistics Core::statistics() const {
  require_open();
  Statistics statistics{.passes = gpu_->passes,
                        .uploads = gpu_->transfers.upload_count(),
                        .downloads = gpu_->transfers.download_count(),
                        .shaders_generated = gpu_->shaders.generated_count(),
                        .programs_compiled = gpu_->programs.compiled_count(),
                        .programs_loaded = gpu_->programs.loaded_count()};
  gpu_->pool.report(statistics);
  return statistics;
}

glsl::Device Core::schedule_device() const {
  auto kind = device_.vendor.starts_with("NVIDIA") ? glsl::DeviceClass::Nvidia : glsl::DeviceClass::OtherGpu;
  if (device_.software) kind = glsl::DeviceClass::Software;
  // Schedules divide by the group size, also on a device that has no compute stage to run them.
  return {kind, std::max(device_.limits.group_invocations, 1), device_.limits.shared_memory_bytes};
}

glsl::Dialect Core::dialect() const {
  return device_.api == Api::Gles ? glsl::Dialect::Es : glsl::Dialect::Desktop;
}

bool Core::allows(glsl::ShaderStage stage) const {
  if (stage == glsl::ShaderStage::Fragment) return options_.stage != Stage::Compute;
  return device_.limits.compute && options_.stage != Stage::Fragment;
}

void Core::require_open() const {
  if (!gpu_)
    fail(ErrorCode::EngineClosed, "the engine has been closed; its tensors and plans can only be dropped");
}

void Core::call(const std::function<void(Gpu&)>& work) {
  require_open();
  if (is_in_call_) return work(*gpu_);
  gpu_->context->call([&] {
    const auto leave = [](Core* core) {
      core->is_in_call_ = false;
      core->gpu_->pipeline.end_call();
    };
    const std::unique_ptr<Core, decltype(leave)> frame(this, leave);
    is_in_call_ = true;
    gpu_->pipeline.create_objects();
    gpu_->transfers.create_objects();
    gpu_->transfers.recycle_dropped();
    work(*gpu_);
  });
}

void Core::release_thread() {
  if (gpu_) gpu_->context->release_thread();
}

void Core::close() {
  if (!gpu_) return;
  try {
    gpu_->context->call([&] {
      gpu_->pipeline.free_objects();
      gpu_->transfers.free_all();
      gpu_->pool.free_all();
      gpu_->programs.clear();
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::ContextLost) throw;  // A lost context has taken its objects with it.
  }
  abandon();
}

void Core::abandon() { gpu_.reset(); }

}  // namespace tessera::detail
