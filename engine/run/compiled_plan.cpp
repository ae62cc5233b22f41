#include "engine/run/compiled_plan.hpp"

#include <algorithm>
#include <utility>

#include "engine/run/evaluate.hpp"
#include "engine/run/rehearsal.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

using Kind = Placeholder::Kind;

std::optional<Kind> placeholder_kind(const NodePtr& node) {
  const NodePtr first = real_nodes(node).front();
  return first->placeholder ? std::optional(first->placeholder->kind) : std::nullopt;
}

std::string label(const Node& node) {
  return node.name.empty() ? fmt::format("of shape {}", node.shape) : fmt::format("'{}'", node.name);
}

/// Adds work that is done once, and leaves compiled the pass with which a run joins two faults.
void want_fault_pass(const std::shared_ptr<Core>& core, Request& request) {
  const NodePtr a = make_copy_node(constant_fault(core));
  const NodePtr b = make_copy_node(constant_fault(core));
  request.wanted.insert(request.wanted.end(), {{a}, {b}, {first_fault(a, b)}});
}

}  // namespace

CompiledPlan::CompiledPlan(Core& core, const std::vector<Tensor>& inputs,
                           const std::vector<PlanOutput>& outputs, const PlanOptions& options)
    : core_(core.shared()), checks_finite_(options.check_finite) {
  core.require_open();
  Request request{.fuses = options.fuse, .is_replayed = true};
  declare_inputs(inputs);
  const std::vector<StateUpdate> updates = with_state_fault(options.updates);
  declare_outputs(outputs, request);
  ReplayRequest replay{.outputs = request.wanted.size()};
  declare_states(updates, request);
  // A target cannot be read back, so what is drawn needs a texture to be checked in.
  for (const DrawRequest& drawing : request.drawings) {
    if (checks_finite_) request.wanted.push_back({Access::node(drawing.rgba)});
  }

  DeviceProfile device = core.profile();
  device.choices.shares_programs = options.shares_programs;
  lowered_ = lower_for(core, request, device);
  check_placeholders();
  name_vertices();
  for (const NodePtr& state : states_) {
    const int initial = lowered_.vertex_of.at(state->placeholder->initial.get());
    require(!lowered_.graph.vertices[initial].varies,
            "compile: the initial value of the state {} depends on a plan's input", label(*state));
    replay.states.push_back(vertex_of(*state));
  }
  plan_ = plan_replay(lowered_.graph, replay, device, core.variants());
  textures_ = std::make_unique<PlanTextures>(plan_);
}

void CompiledPlan::declare_inputs(const std::vector<Tensor>& inputs) {
  for (const Tensor& input : inputs) {
    const NodePtr& node = Access::node(input);
    require(node->owner == core_, "compile: input {} belongs to another engine", inputs_.size());
    require(placeholder_kind(node).value_or(Kind::State) != Kind::State,
            "compile: input {} is not from input(), image_input(), scalar_input() or vector_input()",
            inputs_.size());
    for (const NodePtr& earlier : inputs_) {
      require(earlier != node && (node->name.empty() || earlier->name != node->name),
              "compile: the input {} is listed twice", label(*node));
    }
    inputs_.push_back(node);
  }
}

std::vector<StateUpdate> CompiledPlan::with_state_fault(std::vector<StateUpdate> updates) {
  NodePtr initial;
  NodePtr next;
  for (const StateUpdate& update : updates) {
    const NodePtr& state = Access::node(update.state);
    require(placeholder_kind(state) == Kind::State,
            "compile: an update's state must come from Engine::state");
    for (const NodePtr& part : real_nodes(state))
      initial = first_fault(initial, part->placeholder->initial->fault);
    next = first_fault(next, fault_behind({update.next}));
  }
  if (!initial && !next) return updates;
  const Tensor state = core_->engine().state(Access::tensor(initial ? initial : constant_fault(core_)));
  state_fault_ = Access::node(state);
  updates.push_back({state, Access::tensor(first_fault(state_fault_, next))});
  return updates;
}

void CompiledPlan::declare_outputs(const std::vector<PlanOutput>& outputs, Request& request) {
  bool has_faults = state_fault_ != nullptr;
  for (const PlanOutput& output : outputs) {
    if (const auto* drawing = std::get_if<Drawing>(&output)) {
      const DrawRequest& drawn = request.drawings.emplace_back(Access::request(*drawing));
      pictures_.push_back({drawn.rgba.shape(), drawn.style});
      continue;
    }
    std::vector<Part>& parts = outputs_.emplace_back();
    for (const NodePtr& node : real_nodes(Access::node(std::get<Tensor>(output)))) {
      parts.push_back({node->shape, node->dtype});
      if (node->is_empty()) continue;
      parts.back().result = request.wanted.size();
      request.wanted.push_back({node});
      if (const NodePtr fault = first_fault(state_fault_, node->fault)) {
        parts.back().fault = request.wanted.size();
        request.wanted.push_back({fault});
        has_faults = true;
      }
    }
  }
  if (has_faults) want_fault_pass(core_, request);
}

void CompiledPlan::declare_states(const std::vector<StateUpdate>& updates, Request& request) {
  for (const auto& [state, next] : updates) {
    const NodePtr& node = Access::node(state);
    require(next.shape() == state.shape() && next.dtype() == state.dtype(),
            "compile: the state {} is {} {}, but its next value is {} {}", label(*node), state.dtype(),
            state.shape(), next.dtype(), next.shape());
    const std::vector<NodePtr> parts = real_nodes(node);
    for (std::size_t part = 0; part < parts.size() && !node->is_empty(); ++part) {
      require(std::ranges::find(states_, parts[part]) == states_.end(),
              "compile: the state {} has two updates", label(*node));
      states_.push_back(parts[part]);
      request.wanted.push_back({real_nodes(Access::node(next))[part], Form::State});
      request.wanted.push_back({parts[part]->placeholder->initial, Form::Standard});
    }
  }
}

void CompiledPlan::check_placeholders() {
  std::vector<NodePtr> declared = states_;
  for (const NodePtr& input : inputs_) std::ranges::copy(real_nodes(input), std::back_inserter(declared));
  for (const NodePtr& node : declared) {
    if (const auto found = lowered_.vertex_of.find(node.get()); found != lowered_.vertex_of.end())
      placeholder_vertices_.insert(*found);
  }
  for (const NodePtr& node : lowered_.nodes) {
    if (!node->placeholder || node->placeholder->kind == Kind::Loop || node->is_empty() || vertex_of(*node))
      continue;
    require(node->placeholder->kind != Kind::State, "compile: the state {} has no entry in the updates",
            label(*node));
    fail(ErrorCode::InvalidArgument,
         "compile: the outputs depend on an input {} that is not among the plan's inputs", label(*node));
  }
}

std::optional<int> CompiledPlan::vertex_of(const Node& placeholder) const {
  const auto found = placeholder_vertices_.find(&placeholder);
  return found == placeholder_vertices_.end() ? std::nullopt : std::optional(found->second);
}

glsl::Shader CompiledPlan::shader(std::size_t position) const {
  const Step& step = pass(position);
  if (!is_ready_) return glsl::generate(step.wants_compute ? step.as_compute() : step.pass);
  const StepPrograms& programs = programs_[plan_.replayed_steps[position]];
  return *(step.wants_compute ? programs.compute : programs.usual).shader;
}

std::optional<TextureSpec> CompiledPlan::slot_of(int buffer) const {
  return plan_.slot_of[buffer] < 0 ? std::nullopt : plan_.slots[plan_.slot_of[buffer]];
}

bool CompiledPlan::prepare(std::optional<std::chrono::microseconds> slice) {
  core_->require_open();
  if (is_ready_) return true;
  const auto start = std::chrono::steady_clock::now();
  core_->call([&](Gpu& gpu) {
    try {
      while (prepare_next(gpu, !slice) && !is_ready_ &&
             (!slice || std::chrono::steady_clock::now() - start < *slice)) {
      }
    } catch (const Error&) {
      // A program that failed is forgotten, so another try has to ask for it again.
      programs_.clear();
      linked_ = 0;
      rehearsed_.reset();
      constant_run_.reset();
      throw;
    }
  });
  return is_ready_;
}

bool CompiledPlan::prepare_next(Gpu& gpu, bool may_block) {
  const std::vector<Step>& steps = plan_.steps.steps;
  if (!constant_run_) {
    gpu.pool.require_room(memory().working_bytes);
    constant_run_ =
        std::make_unique<OneOffRun>(gpu, lowered_, plan_.steps, plan_.constant_steps, plan_.constants);
  } else if (programs_.size() < steps.size()) {
    // All are started before any is waited for, so that a driver can compile them side by side.
    programs_.push_back(request_programs(gpu, steps[programs_.size()]));
  } else if (linked_ < steps.size()) {
    if (!are_ready(gpu, programs_[linked_]) && constant_run_->upload_ahead(gpu)) return true;
    if (!may_block && !are_ready(gpu, programs_[linked_])) return false;
    detail::finish(gpu, programs_[linked_]);
    ++linked_;
  } else if (!rehearsed_) {
    if (constant_run_->advance(gpu, programs_) || constant_run_->upload_ahead(gpu)) return true;
    allocate(gpu);
    rehearsed_ = 0;
  } else if (!may_block && *rehearsed_ < pass_count()) {
    const int step = plan_.replayed_steps[(*rehearsed_)++];
    const std::int64_t passes = gpu.passes;
    rehearse(gpu, lowered_.graph, steps[step], programs_[step], empty_frame());
    gpu.passes = passes;
  } else {
    finish_preparing();
  }
  return true;
}

Frame CompiledPlan::empty_frame() const {
  return {.texture_of = [this](int buffer) -> const Texture& { return *textures_->texture(buffer); }};
}

void CompiledPlan::allocate(Gpu& gpu) {
  constant_run_->complete(gpu, programs_);
  for (const int buffer : plan_.constants)
    textures_->set_constant(buffer, constant_run_->storage(buffer).texture);
  textures_->allocate(gpu);
  // States and the variables of loops alternate between two textures.
  for (int turn = 0; turn < 2; ++turn) {
    for (std::size_t position = 0; position < pass_count(); ++position)
      make_framebuffers(gpu, pass(position), empty_frame());
    textures_->advance_states();
    for (const Loop& loop : plan_.steps.loops) {
      for (const auto& [present, next] : loop.variables) textures_->swap_textures(present, next);
    }
  }
  textures_->reset_states();
}

// From here on the plan holds no part of the graph.
void CompiledPlan::finish_preparing() {
  constant_run_.reset();
  lowered_ = {};
  for (Step& step : plan_.steps.steps) {
    for (glsl::Term& term : step.pass.terms) term.kernel = nullptr;
  }
  is_ready_ = true;
}

}  // namespace tessera::detail
