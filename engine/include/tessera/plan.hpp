#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <tessera/tensor.hpp>
#include <tessera/views.hpp>

namespace tessera {

namespace detail {
class CompiledPlan;

struct DrawStyle {
  PixelFormat format = PixelFormat::Rgba8;
  Filter filter = Filter::Nearest;
  bool blends = false;
};

struct DrawRequest {
  Tensor rgba;  ///< Float [H, W, 4], where 0..1 spans an 8-bit target.
  DrawStyle style;
};
}  // namespace detail

/// A plan output that goes into one of the host's targets. `drawing()` in <tessera/ops/draw.hpp> makes one.
/// It holds a tensor, and has the same thread rules.
class Drawing {
  friend struct detail::Access;
  explicit Drawing(detail::DrawRequest request) : request_(std::move(request)) {}
  detail::DrawRequest request_;
};

/// `run` returns each tensor output, and draws each drawing into a target.
using PlanOutput = std::variant<Tensor, Drawing>;

/// After each step, `state` (from `Engine::state`) takes the value of `next`.
struct StateUpdate {
  Tensor state;
  Tensor next;
};

struct PlanOptions {
  /// One for each state that the plan reads.
  std::vector<StateUpdate> updates;
  /// Reads back every pass of a run, and throws `NotFinite` with the first pass and index that is NaN or Inf,
  /// and with its step since the last `reset`. `run` then waits for the GPU, and is slow. It does not see
  /// values that stay inside a fused pass, nor work that depends on no input, such as a mask of -Inf.
  bool check_finite = false;
  /// Without fusion each op is a pass of its own, so that its result can be inspected.
  bool fuse = true;
  /// `compile` makes no GL call, and leaves the work to `Plan::prepare`.
  bool deferred = false;
  /// Keeps sizes out of the shaders, so that plans for other sizes compile next to nothing. On a GPU the
  /// largest passes then run a little slower. For a window that is resized, or pictures of many sizes.
  bool shares_programs = false;
};

/// What one of a plan's inputs gets in a run: by position, or by the input's name, as in
/// `{frame, {"gain", 0.8f}, {"tint", {1, 0.5f, 0}}}`. A plain value.
struct Argument {
  /// A tensor for `Engine::input`, a texture for `image_input`, numbers for `scalar_input` and
  /// `vector_input`.
  using Value = std::variant<Tensor, TextureView, float, std::vector<float>>;

  // NOLINTBEGIN(google-explicit-constructor): arguments are written as plain lists.
  Argument(Tensor tensor) : value(std::move(tensor)) {}
  Argument(TextureView texture) : value(texture) {}
  Argument(float number) : value(number) {}
  Argument(std::vector<float> numbers) : value(std::move(numbers)) {}
  Argument(std::initializer_list<float> numbers) : value(std::vector<float>(numbers)) {}
  // NOLINTEND(google-explicit-constructor)
  Argument(std::string input, Argument argument) : name(std::move(input)), value(std::move(argument.value)) {}

  std::string name;
  Value value;
};

/// Compiled work that can be replayed. A shared handle with the thread rules of `Tensor`: copies share their
/// state. It holds its textures, but does not keep its engine open.
class TESSERA_API Plan {
 public:
  /// No plan. Every member but `operator bool` then throws.
  Plan() = default;
  explicit operator bool() const { return plan_ != nullptr; }

  /// Goes on compiling a deferred plan for about `slice`, and tells whether it is ready. One shader is the
  /// least that it can do, unless the driver compiles in the background. It also tries each pass on one
  /// pixel, since drivers put off some of their compiling until then. Calls GL.
  [[nodiscard]] bool prepare(std::chrono::microseconds slice) const;

  /// Runs `steps` steps, draws the last one's drawings into `targets`, and returns its tensor outputs.
  /// There is a target or `no_target` for each drawing, in order. Textures are only borrowed for the call. A
  /// deferred plan is first prepared to the end.
  ///
  /// Calls GL. It compiles nothing, and does not wait for the GPU unless `waits` says so. It creates no GL
  /// object either, unless an earlier result is still held: that keeps its texture. A tensor argument that is
  /// pending, or in another layout, is evaluated first, as by `eval`. One on the host is uploaded in each
  /// run: `eval` it to keep it.
  // NOLINTNEXTLINE(modernize-use-nodiscard): a plan may only draw.
  std::vector<Tensor> run(const std::vector<Argument>& arguments = {},
                          const std::vector<Target>& targets = {}, std::int64_t steps = 1) const;

  /// Whether a run waits for the GPU, as only `branch` and `iterate_while` make it.
  [[nodiscard]] bool waits() const;
  /// An estimate of the operations in one step, as `advance` and `EngineOptions::pass_budget` count them.
  [[nodiscard]] double work() const;
  /// Begins a run that is spread over several calls, and so over several of the host's frames. It takes the
  /// arguments as `run` does, and runs no pass. Their textures stay borrowed until `finish`, and must not
  /// change: give a camera's as an `Engine::snapshot`. Another `start`, `run`, `set_state` or `reset` gives
  /// it up.
  void start(const std::vector<Argument>& arguments = {}, std::int64_t steps = 1) const;
  /// Sends up to `operations` more of that run to the GPU, and tells whether only `finish` is left. It sends
  /// one draw or dispatch at least, if one is left before the drawings, and the pass budget bounds those.
  /// Calls GL; does not wait for the GPU.
  [[nodiscard]] bool advance(double operations) const;
  /// Runs what is left, draws the drawings, and returns what `run` would have.
  // NOLINTNEXTLINE(modernize-use-nodiscard): a plan may only draw.
  std::vector<Tensor> finish(const std::vector<Target>& targets = {}) const;

  /// The present value of a state. Later runs do not change the result. Calls GL only to prepare a deferred
  /// plan to the end.
  [[nodiscard]] Tensor state(const Tensor& state) const;
  /// Gives a state this present value, which has its shape and dtype. It may come from another plan, as in
  /// `larger.set_state(b, resize(plan.state(a), ...))`. Evaluates it, and so calls GL; does not wait for the
  /// GPU.
  void set_state(const Tensor& state, const Tensor& value) const;
  /// Puts every state back to its initial value. Makes no GL call.
  void reset() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::CompiledPlan> plan_;
};

}  // namespace tessera
