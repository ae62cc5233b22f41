#include "engine/compiled_plan.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/slots.hpp"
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
    : core_(core.shared_from_this()), checks_finite_(options.check_finite) {
  core.require_open();
  Request request{.fuses = options.fuse, .is_replayed = true};
  declare_inputs(inputs);
  const std::vector<StateUpdate> updates = with_state_fault(options.updates);
  declare_outputs(outputs, request);
  const std::size_t first_state = request.wanted.size();
  declare_states(updates, request);
  // A target cannot be read back, so what is drawn needs a texture to be checked in.
  for (const DrawRequest& drawing : request.drawings) {
    if (checks_finite_) request.wanted.push_back({Access::node(drawing.rgba)});
  }

  lay_out_compactly(request, first_state);
}

void CompiledPlan::lay_out_compactly(Request& request, std::size_t first_state) {
  const auto has_planes = [](const Buffer& buffer) { return buffer.layout.planes.elements() > 1; };
  Planes best = request.planes;
  std::size_t least_bytes = std::numeric_limits<std::size_t>::max();
  for (const Planes planes : {Planes::WhereFaster, Planes::Everywhere, Planes::Nowhere}) {
    request.planes = planes;
    lay_out(request, first_state);
    const bool is_done = is_compact(memory().working_bytes, memory().live_bytes);
    if (is_done || memory().working_bytes < least_bytes)
      std::tie(best, least_bytes) = std::pair(planes, memory().working_bytes);
    if (is_done || std::ranges::none_of(steps_.buffers, has_planes)) break;
  }
  if (std::exchange(request.planes, best) != best) lay_out(request, first_state);
  request.widths = textures_->widths();
  if (!request.widths.empty()) replan(request);
}

void CompiledPlan::replan(const Request& request) {
  steps_ = {};  // It would make every node look shared.
  steps_ = plan_steps(*core_, request);
}

void CompiledPlan::lay_out(const Request& request, std::size_t first_state) {
  replan(request);
  check_placeholders();
  const std::vector<int> results(steps_.results.begin(),
                                 steps_.results.begin() + static_cast<std::ptrdiff_t>(first_state));
  std::vector<StateBuffers> states;
  for (std::size_t i = 0; i < states_.size(); ++i) {
    states.push_back({given_buffer(*states_[i]), steps_.results[first_state + 2 * i],
                      steps_.results[first_state + 2 * i + 1]});
    require(!steps_.buffers[states.back().initial].varies,
            "compile: the initial value of the state {} depends on a plan's input", label(*states_[i]));
  }
  choose_steps(states);
  textures_ = std::make_unique<PlanTextures>(steps_, replayed_, results, states);
}

void CompiledPlan::declare_inputs(const std::vector<Tensor>& inputs) {
  for (const Tensor& input : inputs) {
    const NodePtr& node = Access::node(input);
    require(node->core == core_, "compile: input {} belongs to another engine", inputs_.size());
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
    next = first_fault(next, fault_behind(real_nodes(Access::node(update.next))));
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
      pictures_.push_back({drawn.rgba.shape(), drawn.format});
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
      request.wanted.push_back({real_nodes(Access::node(next))[part], Wanted::Form::State});
      request.wanted.push_back({parts[part]->placeholder->initial, Wanted::Form::Standard});
    }
  }
}

void CompiledPlan::check_placeholders() const {
  std::vector<NodePtr> known = states_;
  for (const NodePtr& input : inputs_) std::ranges::copy(real_nodes(input), std::back_inserter(known));
  const auto check = [&](const NodePtr& node) {
    if (std::ranges::find(known, node) != known.end()) return;
    require(node->placeholder->kind != Kind::State, "compile: the state {} has no entry in the updates",
            label(*node));
    fail(ErrorCode::InvalidArgument,
         "compile: the outputs depend on an input {} that is not among the plan's inputs", label(*node));
  };
  for (const Buffer& buffer : steps_.buffers) {
    if (buffer.origin == Buffer::Origin::Given) check(buffer.node);
  }
  for (const Step& step : steps_.steps) {
    for (const Binding& binding : step.bindings) {
      if (binding.placeholder) check(binding.placeholder);
    }
  }
}

void CompiledPlan::choose_steps(const std::vector<StateBuffers>& states) {
  replayed_.clear();
  constant_steps_.clear();
  for (int step = 0; step < std::ssize(steps_.steps); ++step)
    (steps_.steps[step].varies ? replayed_ : constant_steps_).push_back(step);
  std::vector<bool> is_needed(steps_.buffers.size());
  for (const StateBuffers& state : states) is_needed[state.next] = true;
  feeds_state_.resize(replayed_.size());
  for (std::size_t position = replayed_.size(); position-- > 0;) {
    feeds_state_[position] =
        std::ranges::any_of(pass(position).outputs, [&](int output) { return is_needed[output]; });
    if (!feeds_state_[position]) continue;
    for (const int buffer : steps_.buffers_of(pass(position))) is_needed[buffer] = true;
  }
}

std::optional<int> CompiledPlan::given_buffer(const Node& placeholder) const {
  const auto found = std::ranges::find_if(steps_.buffers, [&](const Buffer& buffer) {
    return buffer.origin == Buffer::Origin::Given && buffer.node.get() == &placeholder;
  });
  return found == steps_.buffers.end() ? std::nullopt : std::optional(found->base);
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
      requested_ = linked_ = 0;
      constant_run_.reset();
      throw;
    }
  });
  return is_ready_;
}

bool CompiledPlan::prepare_next(Gpu& gpu, bool may_block) {
  if (!constant_run_) {
    gpu.pool.require_room(memory().working_bytes);
    constant_run_ = std::make_unique<OneOffRun>(gpu, steps_, constant_steps_, textures_->constants());
  } else if (requested_ < steps_.steps.size()) {
    // All are started before any is waited for, so that a driver can compile them side by side.
    request_programs(gpu, steps_.steps[requested_]);
    ++requested_;
  } else if (linked_ < steps_.steps.size()) {
    if (!may_block && !programs_are_ready(gpu, steps_.steps[linked_])) return false;
    finish_programs(gpu, steps_.steps[linked_]);
    ++linked_;
  } else if (!constant_run_->advance(gpu)) {
    finish_preparing(gpu);
  }
  return true;
}

void CompiledPlan::finish_preparing(Gpu& gpu) {
  constant_run_->complete(gpu);
  for (const int buffer : textures_->constants())
    textures_->set_constant(buffer, constant_run_->storage(buffer).texture);
  textures_->allocate(gpu);
  // From here on the plan holds no part of the graph.
  constant_run_.reset();
  for (Buffer& buffer : steps_.buffers) {
    if (buffer.origin != Buffer::Origin::Given) buffer.node.reset();
    buffer.texture.reset();
    buffer.values.reset();
  }
  for (Step& step : steps_.steps) {
    step.operations.clear();
    for (glsl::Term& term : step.pass.terms) term.kernel = nullptr;
  }
  is_ready_ = true;
}

}  // namespace tessera::detail
