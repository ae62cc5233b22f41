#include <tessera/unstable/inspect.hpp>

#include <chrono>

#include "engine/gl/drivers.hpp"
#include "engine/run/compiled_plan.hpp"
#include "engine/run/evaluate.hpp"
#include "tex_util/require.hpp"

namespace tessera::unstable {
namespace {

using detail::Access;
using detail::CompiledPlan;
using detail::Gpu;

PassInfo describe(const CompiledPlan& plan, std::size_t position) {
  const detail::Step& step = plan.pass(position);
  const glsl::Shader shader = plan.shader(position);
  const glsl::ShaderText& text = shader.text;
  const detail::StepDescription& description = step.description;
  PassInfo info{.name = description.name,
                .ops = description.ops,
                .names = description.names,
                .stage = text.stage == glsl::ShaderStage::Compute ? Stage::Compute : Stage::Fragment,
                .glsl = text.source,
                .shape = step.pass.terms.back().shape,
                .outputs = step.pass.outputs,
                .flops = description.flops,
                .variant = step.wants_compute ? "compute" : step.pass.schedule.name,
                .variants = description.variants,
                .tuning_key = description.tuning_key};
  for (const glsl::Source& source : step.pass.sources) {
    if (source.kind == glsl::Source::Kind::Texture || source.kind == glsl::Source::Kind::Borrowed)
      info.inputs.push_back(source.layout);
  }
  for (const TextureLayout& layout : info.inputs) info.bytes += layout.bytes();
  for (const TextureLayout& layout : info.outputs) info.bytes += layout.bytes();
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    const std::optional<detail::TextureSpec> slot = plan.slot_of(step.outputs[i]);
    info.output_textures.push_back(slot ? slot->size : info.outputs[i].size);
  }
  const detail::Slices slices =
      step.drawing ? step.slices(info.shape[1], info.shape[0]) : step.slices(shader);
  info.work = step.work();
  info.target = step.drawing;
  info.turns = turns_of(plan.steps(), step);
  info.slices = slices.count();
  info.slice_work = std::min(info.work, slices.work(slices[0]));
  return info;
}

/// Milliseconds at which the GPU reached each mark. A software renderer's timestamps say when work was
/// queued, so there, and where there are none, each mark waits for the GPU instead.
class Stopwatch {
 public:
  explicit Stopwatch(Gpu& gpu)
      : gl_(gpu.gl),
        has_timestamps_(gpu.context->features().timestamps &&
                        !gpu.context->profile().quirks.stamps_time_when_queued) {
    gpu.context->claim_transfers();
  }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { gl_.DeleteQueries(static_cast<GLsizei>(queries_.size()), queries_.data()); }

  /// As `CompiledPlan::Observer` is called.
  void mark(std::size_t done) {
    marks_.push_back(done);
    if (has_timestamps_) {
      gl_.GenQueries(1, &queries_.emplace_back());
      gl_.QueryCounter(queries_.back(), GL_TIMESTAMP);
    } else {
      gl_.Finish();
      times_.push_back(std::chrono::steady_clock::now().time_since_epoch());
    }
  }

  std::vector<double> by_pass(std::size_t passes) {
    for (const GLuint query : queries_) {
      GLuint64 nanoseconds = 0;
      gl_.GetQueryObjectui64v(query, GL_QUERY_RESULT, &nanoseconds);
      times_.emplace_back(nanoseconds);
    }
    std::vector<double> milliseconds(passes);
    for (std::size_t i = 1; i < times_.size(); ++i)
      milliseconds[marks_[i] - 1] +=
          std::chrono::duration<double, std::milli>(times_[i] - times_[i - 1]).count();
    return milliseconds;
  }

 private:
  const gl::Functions& gl_;
  bool has_timestamps_;
  std::vector<std::size_t> marks_;
  std::vector<GLuint> queries_;
  std::vector<std::chrono::nanoseconds> times_;
};

}  // namespace

Engine engine_without_context(const DeviceInfo& device, const EngineOptions& options) {
  const gl::Driver driver = gl::recognise(device);
  return detail::Core::for_planning({.kind = options.device_class.value_or(driver.kind),
                                     .limits = device.limits,
                                     .quirks = driver.quirks,
                                     .choices = choices_of(options)});
}

std::vector<std::string> quirks(const Engine& engine) {
  const auto& [samplers, finite, binaries, shared, stamps, uploads, halves, samples] =
      Access::core(engine).profile().quirks;
  std::vector<std::string> names;
  for (const auto& [has_it, name] : {std::pair{samplers, "drops_cancelled_samplers"},
                                     {finite, "assumes_finite_numbers"},
                                     {binaries, "binaries_lose_options"},
                                     {shared, "emulates_shared_memory"},
                                     {stamps, "stamps_time_when_queued"},
                                     {uploads, "uploads_best_directly"},
                                     {halves, "spoils_special_halves"},
                                     {samples, "samples_faster_than_it_fetches"}}) {
    if (has_it) names.emplace_back(name);
  }
  return names;
}

std::vector<PassInfo> passes(const Plan& plan) {
  const CompiledPlan& compiled = Access::compiled(plan);
  std::vector<PassInfo> infos;
  infos.reserve(compiled.pass_count());
  for (std::size_t position = 0; position < compiled.pass_count(); ++position)
    infos.push_back(describe(compiled, position));
  compiled.describe_sources(infos);
  return infos;
}

PlanMemory memory(const Plan& plan) { return Access::compiled(plan).memory(); }

Engine engine_of(const Plan& plan) { return Access::compiled(plan).core().engine(); }

std::vector<double> profile(const Plan& plan, const std::vector<Argument>& arguments,
                            const std::vector<Target>& targets) {
  CompiledPlan& compiled = Access::compiled(plan);
  std::vector<double> milliseconds;
  compiled.core().call([&](Gpu& gpu) {
    Stopwatch stopwatch(gpu);
    compiled.run(arguments, targets, 1, [&](std::size_t done) { stopwatch.mark(done); });
    milliseconds = stopwatch.by_pass(compiled.pass_count());
  });
  return milliseconds;
}

std::vector<std::vector<Tensor>> capture(const Plan& plan, const std::vector<Argument>& arguments,
                                         const std::vector<Target>& targets,
                                         std::vector<double>* milliseconds) {
  Capture captured = capture_range(plan, arguments, 0, Access::compiled(plan).pass_count(), targets);
  if (milliseconds != nullptr) *milliseconds = std::move(captured.milliseconds);
  return std::move(captured.passes);
}

Capture capture_range(const Plan& plan, const std::vector<Argument>& arguments, std::size_t first,
                      std::size_t count, const std::vector<Target>& targets) {
  CompiledPlan& compiled = Access::compiled(plan);
  Capture captured;
  captured.passes.resize(compiled.pass_count());
  compiled.core().call([&](Gpu& gpu) {
    Stopwatch stopwatch(gpu);
    captured.results = compiled.run(arguments, targets, 1, [&](std::size_t done) {
      stopwatch.mark(done);
      if (done <= first || done - first > count) return;
      std::vector<Tensor>& outputs = captured.passes[done - 1];
      outputs.clear();
      for (const int buffer : compiled.pass(done - 1).outputs)
        outputs.push_back(Access::tensor(compiled.node_for(buffer)));
    });
    captured.milliseconds = stopwatch.by_pass(compiled.pass_count());
  });
  return captured;
}

std::optional<PhysicalTexture> physical_texture(const Tensor& tensor) {
  const detail::NodePtr node = real_nodes(Access::node(tensor)).front();
  if (node->storages.empty()) return std::nullopt;
  const auto& [texture, layout] = node->storages.front();
  return PhysicalTexture{texture->name, target_of(texture->spec), layout};
}

std::vector<std::byte> read_texels(const Tensor& tensor) {
  const detail::NodePtr node = real_nodes(Access::node(tensor.eval())).front();
  std::vector<std::byte> texels;
  if (!node->is_empty())
    core_of(*node).call([&](Gpu& gpu) { texels = gpu.transfers.download_texels(node->storages.front()); });
  return texels;
}

Tensor from_texels(const Engine& engine, const TextureLayout& layout, DType dtype,
                   std::span<const std::byte> texels) {
  require(texels.size() == layout.bytes(), "from_texels: {} needs {} bytes, but got {}", to_string(layout),
          layout.bytes(), texels.size());
  detail::Core& core = Access::core(engine);
  const detail::NodePtr node = make_node(core.shared_from_this(), layout.shape, dtype);
  core.call([&](Gpu& gpu) {
    auto texture = gpu.pool.acquire(detail::TextureSpec::of(layout));
    gpu.transfers.upload_texels(texels, *texture, layout);
    node->keep({std::move(texture), layout});
  });
  return Access::tensor(node);
}

void force_variant(const Engine& engine, const std::string& tuning_key, const std::string& variant) {
  Access::core(engine).variants().force(tuning_key, variant);
}

std::string save_tuning(const Engine& engine) { return Access::core(engine).variants().save(); }

}  // namespace tessera::unstable
