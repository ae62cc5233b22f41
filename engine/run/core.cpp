#include "engine/run/core.hpp"

#include "engine/gl/drivers.hpp"
#include "engine/graph/node.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

/// A smaller one would make millions of slices, and is more likely a number of GFLOP.
constexpr double least_pass_budget = 1e6;

std::string tuning_path(const std::string& folder, const DeviceInfo& device) {
  if (folder.empty()) return {};
  std::string identity = device.vendor + '\n' + device.renderer;
  // What was measured for the device's own plans says nothing of another class's.
  if (device.device_class != gl::recognise(device).kind)
    identity += fmt::format("\n{}", static_cast<int>(device.device_class));
  return fmt::format("{}/tuning-{:016x}.txt", folder, glsl::hash_bytes(std::as_bytes(std::span(identity))));
}

}  // namespace

Gpu::Gpu(std::unique_ptr<gl::Context> opened, const EngineOptions& options)
    : context(std::move(opened)),
      gl(context->functions()),
      pipeline(*context),
      pool(*context, pipeline, options.memory_budget_bytes),
      programs(*context, options.cache_dir),
      transfers(*context, pipeline, barriers) {}

Core::Core(DeviceInfo device, const DeviceProfile& profile, EngineOptions options)
    : options_(std::move(options)),
      device_(std::move(device)),
      profile_(profile),
      host_profile_(profile),
      variants_(tuning_path(options_.cache_dir, device_)) {
  host_profile_.limits.compute = false;
  host_profile_.features.float32_blending = false;
}

Engine Core::open(std::unique_ptr<gl::Context> context, const EngineOptions& options) {
  require(options.unpacked_channels == 1 || options.unpacked_channels == 4,
          "unpacked_channels is 1 or 4, not {}", options.unpacked_channels);
  require(options.host_threshold >= 0, "host_threshold cannot be negative, but is {}",
          options.host_threshold);
  require(options.pass_budget.value_or(least_pass_budget) >= least_pass_budget,
          "pass_budget is {} operations, but must be at least {}", options.pass_budget.value_or(0),
          least_pass_budget);
  const auto core = std::make_shared<Core>(context->info(), context->profile(), options);
  core->gpu_ = std::make_unique<Gpu>(std::move(context), core->options_);
  return first_handle(core);
}

Engine Core::for_planning(const DeviceProfile& profile) {
  const Choices& choices = profile.choices;
  const DeviceInfo device{
      .limits = profile.limits, .device_class = profile.kind, .pass_budget = profile.pass_budget()};
  const EngineOptions options{.layout = choices.layout,
                              .precision = choices.precision,
                              .stage = choices.stage,
                              .unpacked_channels = choices.unpacked_channels,
                              .host_threshold = choices.host_threshold,
                              .arithmetic = choices.arithmetic};
  return first_handle(std::make_shared<Core>(device, profile, options));
}

Engine Core::first_handle(const std::shared_ptr<Core>& core) {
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
  if (!gpu_) return {};
  Statistics statistics{.passes = gpu_->passes,
                        .uploads = gpu_->transfers.upload_count(),
                        .downloads = gpu_->transfers.download_count(),
                        .shaders_generated = gpu_->shaders.generated_count(),
                        .programs_compiled = gpu_->programs.compiled_count(),
                        .programs_loaded = gpu_->programs.loaded_count()};
  gpu_->pool.report(statistics);
  return statistics;
}

void Core::require_open() const {
  if (!is_open_)
    fail(ErrorCode::EngineClosed, "the engine has been closed; its tensors and plans can only be dropped");
}

void Core::call(const std::function<void(Gpu&)>& work) {
  require_open();
  if (!gpu_) fail(ErrorCode::NoDevice, "this engine has no GL context, and can only plan");
  if (is_in_call_) return work(*gpu_);
  gpu_->context->call([&] {
    const auto leave = [](Core* core) {
      core->is_in_call_ = false;
      Gpu& gpu = *core->gpu_;
      gpu.pipeline.end_call();
      if (gpu.context->is_attached()) issue(gpu.gl, gpu.barriers.take_all());
      gpu.barriers.yield_to_host();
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
  if (!gpu_) return abandon();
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

void Core::abandon() {
  is_open_ = false;
  gpu_.reset();
}

Owner& Access::owner(const Engine& engine) { return core(engine); }

}  // namespace tessera::detail
