#include <tessera/engine.hpp>

#include "engine/run/compiled_plan.hpp"
#include "engine/run/evaluate.hpp"
#include "tex_util/require.hpp"

namespace tessera {
namespace {

using detail::Access;
using detail::Core;
using detail::Gpu;
using detail::NodePtr;
using detail::Placeholder;

constexpr int longest_vector_input = 16;

std::shared_ptr<detail::Owner> open_core(const Engine& engine) {
  Access::core(engine).require_open();
  return Access::core(engine).shared_from_this();
}

NodePtr make_placeholder(const Engine& engine, const Shape& shape, DType dtype,
                         const Placeholder& placeholder, std::string name) {
  static_cast<void>(shape.elements());
  NodePtr node;
  if (dtype == DType::Complex64) {
    const auto part = [&](int which) {
      Placeholder real = placeholder;
      if (real.initial) real.initial = placeholder.initial->parts[which];
      return make_placeholder(engine, shape, DType::Float32, real, name);
    };
    node = detail::make_complex_node(part(0), part(1));
  } else {
    node = detail::make_node(open_core(engine), shape, dtype);
    node->placeholder = std::make_unique<Placeholder>(placeholder);
  }
  node->name = std::move(name);
  return node;
}

}  // namespace

Engine::Engine(std::shared_ptr<Core> core) : core_(std::move(core)) {}

Engine Engine::headless(const EngineOptions& options, const HeadlessOptions& context) {
  return Core::open(gl::Context::headless(options, context), options);
}

Engine Engine::attach(const HostContext& host, const EngineOptions& options) {
  return Core::open(gl::Context::attach(options, host), options);
}

const DeviceInfo& Engine::device() const { return Access::core(*this).device(); }
const EngineOptions& Engine::options() const { return Access::core(*this).options(); }
Statistics Engine::statistics() const { return Access::core(*this).statistics(); }

Tensor Engine::tensor(Array values) const {
  values.validate();
  if (values.dtype == DType::Boolean) {
    for (std::byte& truth : values.bytes) truth = truth == std::byte{0} ? std::byte{0} : std::byte{1};
  }
  return Access::tensor(detail::make_host_node(open_core(*this), std::move(values)));
}

Tensor Engine::shared_tensor(std::shared_ptr<const Array> values) const {
  require(values != nullptr, "shared_tensor: the pointer is null");
  if (values->dtype == DType::Complex64) return tensor(*values);
  values->validate();
  const NodePtr node = detail::make_node(open_core(*this), values->shape, values->dtype);
  node->host = std::move(values);
  return Access::tensor(node);
}

Tensor Engine::snapshot(const TextureView& texture) const {
  const Rect rect = detail::source_rect(texture);
  const Tensor image = image_input({rect.width, rect.height, texture.format, {}, texture.target});
  return Access::tensor(detail::snapshot(Access::core(*this), Access::node(image), texture));
}

Tensor Engine::input(const Shape& shape, DType dtype, std::string name) const {
  return Access::tensor(make_placeholder(*this, shape, dtype, {Placeholder::Kind::Tensor}, std::move(name)));
}

Tensor Engine::image_input(const ImageInput& image) const {
  require(image.width > 0 && image.height > 0, "image_input: a texture cannot be {}x{}", image.width,
          image.height);
  const detail::FormatDescription& format = detail::describe(image.format);
  const Placeholder placeholder{Placeholder::Kind::Image, image.format,
                                detail::sampler_for(Access::core(*this).profile(), image.target)};
  return Access::tensor(make_placeholder(*this, {image.height, image.width, format.channels},
                                         format.encoding() == Encoding::Byte ? DType::UInt8 : DType::Float32,
                                         placeholder, image.name));
}

Tensor Engine::scalar_input(std::string name) const {
  return Access::tensor(
      make_placeholder(*this, {}, DType::Float32, {Placeholder::Kind::Numbers}, std::move(name)));
}

Tensor Engine::vector_input(int size, std::string name) const {
  require(size >= 1 && size <= longest_vector_input,
          "vector_input: the size must be 1 to {}, not {}; use input() for more", longest_vector_input, size);
  return Access::tensor(
      make_placeholder(*this, {size}, DType::Float32, {Placeholder::Kind::Numbers}, std::move(name)));
}

Tensor Engine::state(const Tensor& initial, std::string name) const {
  require(initial.engine() == *this, "state: the initial value belongs to another engine");
  return Access::tensor(make_placeholder(*this, initial.shape(), initial.dtype(),
                                         {.kind = Placeholder::Kind::State, .initial = Access::node(initial)},
                                         std::move(name)));
}

Plan Engine::compile(const std::vector<Tensor>& inputs, const std::vector<PlanOutput>& outputs,
                     const PlanOptions& options) const {
  auto compiled = std::make_shared<detail::CompiledPlan>(Access::core(*this), inputs, outputs, options);
  if (!options.deferred) compiled->prepare();
  return Access::plan(std::move(compiled));
}

void Engine::eval(const std::vector<Tensor>& tensors) const {
  detail::evaluate_tensors(Access::core(*this), tensors);
}

void Engine::finish() const {
  Access::core(*this).call([](Gpu& gpu) {
    gpu.gl.Finish();
    gpu.context->check_not_lost();
  });
}

void Engine::trim() const {
  Access::core(*this).call([](Gpu& gpu) {
    gpu.pool.free_idle();
    gpu.transfers.free_spare_buffers();
  });
}

void Engine::release_thread() const { Access::core(*this).release_thread(); }
void Engine::close() const { Access::core(*this).close(); }
void Engine::abandon() const { Access::core(*this).abandon(); }

unstable::NumericsScope::NumericsScope(const Engine& engine, const Numerics& numerics)
    : NumericsScope(Access::core(engine).shared(), numerics) {
  const Limits& limits = engine.device().limits;
  const bool is_half = numerics.precision == Precision::Float16;
  if (numerics.precision && !(is_half ? limits.float16_targets : limits.float32_targets))
    fail(ErrorCode::Unsupported, "{} has no {} targets", engine.device().renderer,
         is_half ? "float16" : "float32");
}

}  // namespace tessera
