#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/run/one_off_run.hpp"
#include "engine/run/plan_textures.hpp"

namespace tessera::detail {

/// What a `Plan` is. compiled_plan.cpp builds and prepares it; plan_run.cpp replays it.
class CompiledPlan {
 public:
  /// Called with 0 before the last step, and after each of its passes with 1 more than that one's position.
  using Observer = std::function<void(std::size_t done)>;

  /// Plans, with no GL call.
  CompiledPlan(Core& core, const std::vector<Tensor>& inputs, const std::vector<PlanOutput>& outputs,
               const PlanOptions& options);
  CompiledPlan(const CompiledPlan&) = delete;
  CompiledPlan& operator=(const CompiledPlan&) = delete;
  ~CompiledPlan() = default;

  /// Without a slice, to the end.
  bool prepare(std::optional<std::chrono::microseconds> slice = std::nullopt);
  std::vector<Tensor> run(const std::vector<Argument>& arguments, const std::vector<Target>& targets,
                          std::int64_t steps, const Observer& observer = {});
  void start(const std::vector<Argument>& arguments, std::int64_t steps);
  bool advance(double operations);
  std::vector<Tensor> finish(const std::vector<Target>& targets, const Observer& observer = {});
  [[nodiscard]] Tensor state(const Tensor& state);
  void set_state(const Tensor& state, const Tensor& value);
  void reset();

  [[nodiscard]] Core& core() const { return *core_; }
  [[nodiscard]] std::size_t pass_count() const { return plan_.replayed_steps.size(); }
  [[nodiscard]] const Step& pass(std::size_t position) const {
    return plan_.steps.steps[plan_.replayed_steps[position]];
  }
  [[nodiscard]] const Steps& steps() const { return plan_.steps; }
  /// Written now if the plan has not been prepared.
  [[nodiscard]] glsl::Shader shader(std::size_t position) const;
  /// The texture that a temporary or an output lies in.
  [[nodiscard]] std::optional<TextureSpec> slot_of(int buffer) const;
  [[nodiscard]] const unstable::PlanMemory& memory() const { return plan_.memory; }
  /// A buffer's present contents.
  [[nodiscard]] NodePtr node_for(int buffer) const;
  /// Fills in the `sources` and `results` of all passes. In plan_sources.cpp.
  void describe_sources(std::vector<unstable::PassInfo>& passes) const;

 private:
  /// A real part of a result. An empty one has no place among the steps' results.
  struct Part {
    Shape shape;
    DType dtype = DType::Float32;
    std::optional<std::size_t> result;
    std::optional<std::size_t> fault;
  };

  struct Picture {
    Shape shape;
    DrawStyle style;
  };

  /// A run that has been started.
  struct Progress {
    Frame frame;
    std::vector<std::pair<std::size_t, TextureView>> textures;  ///< By their input.
    NodePtr argument_fault;
    std::int64_t steps_left = 1;
    Cursor cursor;           ///< At the pass that comes next,
    std::int64_t slice = 0;  ///< and its slice.
  };

  void declare_inputs(const std::vector<Tensor>& inputs);
  /// The same updates and, if a state can take in a fault, one that keeps it from step to step.
  std::vector<StateUpdate> with_state_fault(std::vector<StateUpdate> updates);
  void declare_outputs(const std::vector<PlanOutput>& outputs, Request& request);
  void declare_states(const std::vector<StateUpdate>& updates, Request& request);
  /// Also finds their vertices.
  void check_placeholders();
  /// Keeps what `describe_sources` needs of the graph.
  void name_vertices();
  /// Of a real input or state, if the plan reads it.
  [[nodiscard]] std::optional<int> vertex_of(const Node& placeholder) const;
  /// Does the next piece of preparation. Returns false if the driver has to be waited for.
  bool prepare_next(Gpu& gpu, bool may_block);
  void allocate(Gpu& gpu);
  void finish_preparing();
  [[nodiscard]] Frame empty_frame() const;

  [[nodiscard]] std::vector<const Argument*> match(const std::vector<Argument>& arguments) const;
  void bind_tensor(Gpu& gpu, const NodePtr& input, const NodePtr& given);
  void bind(Gpu& gpu, std::size_t index, const Argument::Value& value, Progress& run);
  /// Runs `bind`, and names the input in its errors.
  void for_input(std::size_t input, const std::function<void()>& bind) const;
  Progress& started(std::string_view caller);
  /// Checks the run's textures and targets, which the host may have deleted since the last call.
  void check_views(Gpu& gpu, Progress& run, const std::vector<Target>& targets);
  /// Runs passes while the allowance lasts, and no drawing unless the run has its targets. Tells whether it
  /// got as far as it can.
  bool proceed(Gpu& gpu, Progress& run, Allowance allowance, const Observer& observer);
  void advance_states(const Progress& run);
  void end_run();
  void check_finite(std::size_t position) const;
  /// The faults of a run's tensor arguments, and those that the states remember.
  [[nodiscard]] NodePtr inherited_fault(const std::vector<Argument>& arguments) const;
  [[nodiscard]] std::vector<Tensor> results(const Progress& run) const;
  [[nodiscard]] std::size_t state_index(std::string_view caller, const NodePtr& state) const;
  /// Without its fault.
  [[nodiscard]] NodePtr state_node(const NodePtr& state) const;

  std::shared_ptr<Core> core_;
  bool checks_finite_;
  std::vector<NodePtr> inputs_;
  std::vector<NodePtr> states_;  ///< Real and not empty.
  std::vector<std::vector<Part>> outputs_;
  std::vector<Picture> pictures_;
  NodePtr state_fault_;  ///< One of the states, or null.
  /// Of all the arguments that have reached the states since the last reset.
  NodePtr argument_fault_;

  std::unordered_map<const Node*, int> placeholder_vertices_;
  std::vector<std::string> vertex_names_;
  std::unordered_map<int, unstable::PassSource> placeholder_sources_;  ///< By vertex.
  LoweredGraph lowered_;                                               ///< Until it is prepared.
  ReplayPlan plan_;
  std::vector<StepPrograms> programs_;  ///< By step, as far as they have been requested.
  std::unique_ptr<PlanTextures> textures_;
  std::int64_t steps_since_reset_ = 0;
  std::optional<Progress> run_;

  std::size_t linked_ = 0;
  std::unique_ptr<OneOffRun> constant_run_;
  std::optional<std::size_t> rehearsed_;  ///< Passes, once the plan has its textures.
  bool is_ready_ = false;
};

}  // namespace tessera::detail
