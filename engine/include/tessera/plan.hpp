#pragma once

/// @file
/// Plans: work that is compiled once and run many times.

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

/// A plan output that is drawn into your texture or framebuffer. `drawing()` in `<tessera/ops/draw.hpp>`
/// makes one. It holds a tensor, and has the thread rules of `Tensor`.
class Drawing {
  friend struct detail::Access;
  explicit Drawing(detail::DrawRequest request) : request_(std::move(request)) {}
  detail::DrawRequest request_;
};

/// An output of a plan. `Plan::run` returns each tensor, and draws each drawing into a target.
using PlanOutput = std::variant<Tensor, Drawing>;

/// After each step, `state` (from `Engine::state`) takes the value of `next`.
struct StateUpdate {
  Tensor state;
  Tensor next;
};

/// Options for `Engine::compile`.
struct PlanOptions {
  /// One for each state that the plan reads.
  std::vector<StateUpdate> updates;
  /// Looks for NaN and Inf in the result of every pass. `run` throws `NotFinite` at the first one, and names
  /// the pass, the index, and the step since the last `reset`.
  ///
  /// This makes `run` wait for the GPU, so it is slow. It cannot see values that stay inside a fused pass.
  /// Nor does it check work that depends on no input, such as a mask of -Inf.
  bool check_finite = false;
  /// Without fusion each op is a pass of its own, so that its result can be inspected.
  bool fuse = true;
  /// Makes `compile` return without any GL call. `Plan::prepare` then does the work, a little at a time.
  bool deferred = false;
  /// Keeps sizes out of the shaders, so that a plan for another size has almost nothing to compile. Use it
  /// for a window that can be resized, or for pictures of many sizes. On a GPU, the largest passes then run a
  /// little slower.
  bool shares_programs = false;
};

/// The value of one of a plan's inputs in one run. A plain value.
///
/// Give arguments by position or by name, as in `{frame, {"gain", 0.8f}, {"tint", {1, 0.5f, 0}}}`.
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

/// Compiled work that can be run many times. `Engine::compile` makes one.
///
/// A `Plan` is a shared handle, so its copies share their state. It has the thread rules of `Tensor`. It
/// holds its textures, but does not keep its engine open.
class TESSERA_API Plan {
 public:
  /// Makes an empty handle. Every member but `operator bool` then throws.
  Plan() = default;
  explicit operator bool() const { return plan_ != nullptr; }

  /// Compiles a deferred plan for about the time `slice`, and returns whether the plan is ready. Calls GL.
  ///
  /// A call takes at least as long as one shader does, unless the driver compiles in the background. Each
  /// pass is also tried on one pixel, since drivers put off some compiling until the first draw.
  [[nodiscard]] bool prepare(std::chrono::microseconds slice) const;

  /// Runs the plan `steps` times, and returns the tensor outputs of the last step.
  ///
  /// That step's drawings go into `targets`. Give a target, or `no_target`, for each drawing, in order.
  /// Textures are borrowed only for the call.
  ///
  /// Calls GL, but does not wait for the GPU unless `waits` is true. It compiles nothing and creates no GL
  /// object, except in these cases:
  /// - A deferred plan is first prepared to the end.
  /// - A result of an earlier run that you still hold keeps its texture, so the plan takes another.
  /// - A tensor argument that is pending, or in another layout, is first evaluated, as by `eval`.
  ///
  /// A tensor argument in host memory is uploaded in every run. Call its `eval` to upload it once.
  // NOLINTNEXTLINE(modernize-use-nodiscard): a plan may only draw.
  std::vector<Tensor> run(const std::vector<Argument>& arguments = {},
                          const std::vector<Target>& targets = {}, std::int64_t steps = 1) const;

  /// Whether a run waits for the GPU. Only `branch` and `iterate_while` make it do so.
  [[nodiscard]] bool waits() const;
  /// An estimate of the operations in one step, as `advance` and `EngineOptions::pass_budget` count them.
  [[nodiscard]] double work() const;
  /// Begins a run that is spread over several frames. Go on with `advance`, and end with `finish`.
  ///
  /// It takes arguments as `run` does, but runs no pass. Their textures stay borrowed until `finish` and must
  /// not change, so give a camera's frame as an `Engine::snapshot`. A call of `start`, `run`, `set_state` or
  /// `reset` abandons the run.
  void start(const std::vector<Argument>& arguments = {}, std::int64_t steps = 1) const;
  /// Sends up to `operations` more of the started run to the GPU. Returns true when only `finish` is left.
  ///
  /// If any work is left before the drawings, it sends at least one draw or dispatch. The pass budget bounds
  /// the size of that. Calls GL; does not wait for the GPU.
  [[nodiscard]] bool advance(double operations) const;
  /// Ends the started run: runs what is left, draws the drawings, and returns what `run` would have.
  // NOLINTNEXTLINE(modernize-use-nodiscard): a plan may only draw.
  std::vector<Tensor> finish(const std::vector<Target>& targets = {}) const;

  /// The present value of a state. Later runs do not change the result. Calls GL only to prepare a deferred
  /// plan to the end.
  [[nodiscard]] Tensor state(const Tensor& state) const;
  /// Replaces the present value of a state. `value` must have the state's shape and dtype. It may come from
  /// another plan, as in `larger.set_state(b, resize(plan.state(a), ...))`.
  ///
  /// Calls GL to evaluate `value`; does not wait for the GPU.
  void set_state(const Tensor& state, const Tensor& value) const;
  /// Puts every state back to its initial value. Makes no GL call.
  void reset() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::CompiledPlan> plan_;
};

}  // namespace tessera
