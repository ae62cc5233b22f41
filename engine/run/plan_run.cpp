#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/plan/layouts.hpp"
#include "engine/run/compiled_plan.hpp"
#include "engine/run/evaluate.hpp"
#include "glsl/coord.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

using Kind = Placeholder::Kind;

NodePtr node_in(const std::shared_ptr<Core>& core, DType dtype, Storage storage) {
  NodePtr node = make_node(core, storage.layout.shape, dtype);
  node->keep(std::move(storage));
  return node;
}

Tensor joined(std::vector<NodePtr> parts) {
  return Access::tensor(parts.size() == 1 ? std::move(parts[0]) : make_complex_node(parts[0], parts[1]));
}

/// `first_fault`, computed now, so that runs which feed one another build no chain.
NodePtr first_fault_now(const NodePtr& earlier, const NodePtr& later) {
  NodePtr fault = first_fault(earlier, later);
  if (fault && fault->operation) evaluate(core_of(*fault), {{fault}});
  return fault;
}

std::vector<std::int32_t> number_words(const Argument::Value& value, std::int64_t count) {
  const auto* one = std::get_if<float>(&value);
  const auto* several = std::get_if<std::vector<float>>(&value);
  require(one != nullptr || several != nullptr, "it takes numbers, not a tensor or a texture");
  const std::span<const float> numbers = one != nullptr ? std::span(one, 1) : std::span(*several);
  require(std::ssize(numbers) == count, "it takes {} numbers, but got {}", count, numbers.size());
  std::vector<std::int32_t> words;
  for (const float number : numbers) words.push_back(std::bit_cast<std::int32_t>(number));
  return words;
}

}  // namespace

std::vector<const Argument*> CompiledPlan::match(const std::vector<Argument>& arguments) const {
  require(arguments.size() == inputs_.size(), "run: the plan has {} inputs, but got {} arguments",
          inputs_.size(), arguments.size());
  std::vector<const Argument*> matched(inputs_.size());
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Argument& argument = arguments[position];
    std::size_t input = position;
    if (!argument.name.empty()) {
      input = std::ranges::find(inputs_, argument.name, &Node::name) - inputs_.begin();
      require(input < inputs_.size(), "run: the plan has no input named '{}'", argument.name);
    }
    require(matched[input] == nullptr, "run: input {} ('{}') got two arguments", input, inputs_[input]->name);
    matched[input] = &argument;
  }
  return matched;
}

void CompiledPlan::bind_tensor(Gpu& gpu, const NodePtr& input, const NodePtr& given) {
  const auto found = plan_.steps.given.find(vertex_of(*input).value_or(-1));
  if (found == plan_.steps.given.end()) return;
  const int buffer = found->second;
  const TextureLayout& layout = plan_.steps.buffers[buffer].layout;
  if (auto stored = given->texture_in(layout)) {
    textures_->bind_input(buffer, std::move(stored));
  } else if (given->host) {
    gpu.transfers.upload(*given->host, textures_->writable(gpu, buffer), layout);
  } else {
    textures_->bind_input(buffer, evaluate(*core_, {{given, Form::Standard}}).front().texture);
  }
}

void CompiledPlan::bind(Gpu& gpu, std::size_t index, const Argument::Value& value, Progress& run) {
  const NodePtr& input = inputs_[index];
  const Kind kind = input->placeholder ? input->placeholder->kind : Kind::Tensor;
  if (kind == Kind::Numbers) {
    run.frame.arguments.push_back(
        {vertex_of(*input).value_or(-1), {.words = number_words(value, input->shape.elements())}});
  } else if (kind == Kind::Image) {
    require(std::holds_alternative<TextureView>(value), "it takes a TextureView");
    run.textures.emplace_back(index, std::get<TextureView>(value));
  } else {
    require(std::holds_alternative<Tensor>(value), "it takes a tensor");
    const NodePtr& given = Access::node(std::get<Tensor>(value));
    require(given->owner == core_, "the tensor belongs to another engine");
    require(given->shape == input->shape && given->dtype == input->dtype, "it takes {} {}, but got {} {}",
            input->dtype, input->shape, given->dtype, given->shape);
    if (given->parts.empty()) bind_tensor(gpu, input, given);
    for (std::size_t part = 0; part < given->parts.size(); ++part)
      bind_tensor(gpu, input->parts[part], given->parts[part]);
  }
}

void CompiledPlan::for_input(std::size_t input, const std::function<void()>& bind) const {
  try {
    bind();
  } catch (const Error& error) {
    const std::string& name = inputs_[input]->name;
    fail(error.code(), "run: input {}: {}", name.empty() ? std::to_string(input) : fmt::format("'{}'", name),
         error.what());
  }
}

void CompiledPlan::start(const std::vector<Argument>& arguments, std::int64_t steps) {
  require(steps >= 1, "run: the number of steps must be at least 1, not {}", steps);
  core_->call([&](Gpu& gpu) {
    prepare();
    end_run();
    Progress run{.frame = empty_frame(),
                 .steps_left = states_.empty() ? 1 : steps,
                 .cursor = {plan_.steps, plan_.replayed_steps}};
    try {
      const std::vector<const Argument*> matched = match(arguments);
      for (std::size_t input = 0; input < inputs_.size(); ++input)
        for_input(input, [&] { bind(gpu, input, matched[input]->value, run); });
      run.argument_fault = inherited_fault(arguments);
    } catch (...) {
      end_run();
      throw;
    }
    run_ = std::move(run);
  });
}

CompiledPlan::Progress& CompiledPlan::started(std::string_view caller) {
  if (!run_) fail(ErrorCode::InvalidArgument, "{}: the plan has no run under way; call start first", caller);
  return *run_;
}

void CompiledPlan::advance_states(const Progress& run) {
  textures_->advance_states();
  ++steps_since_reset_;
  if (!states_.empty()) argument_fault_ = run.argument_fault;
}

void CompiledPlan::end_run() {
  textures_->forget_inputs();
  run_.reset();
}

// Everything is checked before the first pass, so that a refused call changes nothing.
void CompiledPlan::check_views(Gpu& gpu, Progress& run, const std::vector<Target>& targets) {
  Frame& frame = run.frame;
  std::erase_if(frame.arguments, [](const BoundArgument& argument) { return argument.source.texture != 0; });
  std::vector<GLuint> sources;
  for (const auto& texture : run.textures) {
    const Node& input = *inputs_[texture.first];
    for_input(texture.first, [&] {
      frame.arguments.push_back({vertex_of(input).value_or(-1), check_source(gpu, texture.second, input)});
    });
    sources.push_back(texture.second.name);
  }
  frame.targets.clear();
  for (std::size_t i = 0; i < targets.size(); ++i)
    frame.targets.push_back(check_target(gpu, targets[i], pictures_[i].shape, pictures_[i].style, sources));
}

bool CompiledPlan::proceed(Gpu& gpu, Progress& run, Allowance allowance, const Observer& observer) try {
  const Cursor::Effects effects{[&](int buffer) {
                                  return read_condition(
                                      gpu, {textures_->texture(buffer), steps().buffers[buffer].layout});
                                },
                                [&](int buffer, int other) { textures_->swap_textures(buffer, other); }};
  for (;; --run.steps_left, run.cursor = {plan_.steps, plan_.replayed_steps}) {
    const bool is_last = run.steps_left == 1;
    if (observer && is_last) observer(0);
    for (; run.cursor.settle(effects); run.cursor.leave_step(), run.slice = 0) {
      const std::size_t position = run.cursor.position();
      const Step& step = pass(position);
      if (!is_last && (step.drawing || !(plan_.feeds_state[position] || checks_finite_))) continue;
      if (step.drawing && run.frame.targets.empty()) return true;
      run.frame.turns = run.cursor.turns();
      // A stack keeps its texture from its first turn on.
      if (!step.stacks || run.frame.turns[step.loop] == 0) {
        for (const int output : step.outputs) textures_->writable(gpu, output);
      }
      if (!execute(gpu, step, programs_[plan_.replayed_steps[position]], run.frame, run.slice, allowance))
        return false;
      if (checks_finite_ && !step.stacks) check_finite(position);
      if (observer && is_last) observer(position + 1);
    }
    if (is_last) return true;
    advance_states(run);
  }
} catch (...) {
  end_run();
  throw;
}

bool CompiledPlan::advance(double operations) {
  require(operations >= 0, "advance: cannot run {} operations", operations);
  bool is_done = false;
  core_->call([&](Gpu& gpu) {
    Progress& run = started("advance");
    check_views(gpu, run, {});
    is_done = proceed(gpu, run, {operations}, {});
    flush(gpu);
  });
  return is_done;
}

std::vector<Tensor> CompiledPlan::finish(const std::vector<Target>& targets, const Observer& observer) {
  std::vector<Tensor> tensors;
  core_->call([&](Gpu& gpu) {
    Progress& run = started("finish");
    require(targets.size() == pictures_.size(), "run: the plan draws {} outputs, but got {} targets",
            pictures_.size(), targets.size());
    check_views(gpu, run, targets);
    proceed(gpu, run, {}, observer);
    tensors = results(run);
    advance_states(run);
    end_run();
  });
  return tensors;
}

std::vector<Tensor> CompiledPlan::run(const std::vector<Argument>& arguments,
                                      const std::vector<Target>& targets, std::int64_t steps,
                                      const Observer& observer) {
  std::vector<Tensor> tensors;
  core_->call([&](Gpu& /*gpu*/) {
    const auto end = [](CompiledPlan* plan) { plan->end_run(); };
    const std::unique_ptr<CompiledPlan, decltype(end)> ending(this, end);
    start(arguments, steps);
    tensors = finish(targets, observer);
  });
  return tensors;
}

NodePtr CompiledPlan::inherited_fault(const std::vector<Argument>& arguments) const {
  NodePtr fault = argument_fault_;
  for (const Argument& argument : arguments) {
    const auto* tensor = std::get_if<Tensor>(&argument.value);
    if (tensor == nullptr) continue;
    for (const NodePtr& part : real_nodes(Access::node(*tensor))) fault = first_fault_now(fault, part->fault);
  }
  return fault;
}

void CompiledPlan::check_finite(std::size_t position) const {
  for (const int output : pass(position).outputs) {
    if (!is_float(plan_.steps.buffers[output].dtype)) continue;
    const Tensor tensor = Access::tensor(node_for(output));
    const std::vector<float> values = tensor.read<float>();
    const auto bad = std::ranges::find_if_not(values, [](float value) { return std::isfinite(value); });
    if (bad == values.end()) continue;
    Shape index;
    for (const glsl::Coord& coord : glsl::unflatten(bad - values.begin(), tensor.shape()))
      index.push_back(coord.constant());
    const std::string step = states_.empty() ? "" : fmt::format("step {}, ", steps_since_reset_ + 1);
    fail(ErrorCode::NotFinite, "{}pass {} ('{}') gives {} at index {}", step, position,
         pass(position).description.name, std::isnan(*bad) ? "NaN" : "Inf", index);
  }
}

NodePtr CompiledPlan::node_for(int buffer) const {
  return node_in(core_, plan_.steps.buffers[buffer].dtype,
                 {textures_->texture(buffer), plan_.steps.buffers[buffer].layout});
}

std::vector<Tensor> CompiledPlan::results(const Progress& run) const {
  std::vector<Tensor> tensors;
  for (const std::vector<Part>& parts : outputs_) {
    std::vector<NodePtr> nodes;
    nodes.reserve(parts.size());
    for (const auto& [shape, dtype, result, fault] : parts) {
      nodes.push_back(result ? node_for(plan_.steps.results[*result])
                             : make_host_node(core_, Array::zeros(shape, dtype)));
      if (result)
        nodes.back()->fault =
            first_fault_now(run.argument_fault, fault ? node_for(plan_.steps.results[*fault]) : nullptr);
    }
    tensors.push_back(joined(std::move(nodes)));
  }
  return tensors;
}

std::size_t CompiledPlan::state_index(std::string_view caller, const NodePtr& state) const {
  const std::size_t index = std::ranges::find(states_, state) - states_.begin();
  require(index < states_.size(), "{}: this tensor is not one of the plan's states", caller);
  return index;
}

NodePtr CompiledPlan::state_node(const NodePtr& state) const {
  const std::size_t index = state_index("state", state);
  return node_in(
      core_, state->dtype,
      {textures_->state_texture(index), standard_layout(core_->profile(), state->shape, state->dtype)});
}

Tensor CompiledPlan::state(const Tensor& state) {
  prepare();
  std::vector<NodePtr> nodes;
  for (const NodePtr& part : real_nodes(Access::node(state))) {
    if (part->is_empty()) {
      nodes.push_back(make_host_node(core_, Array::zeros(part->shape, part->dtype)));
      continue;
    }
    nodes.push_back(state_node(part));
    nodes.back()->fault = first_fault(argument_fault_, state_fault_ ? state_node(state_fault_) : nullptr);
  }
  return joined(std::move(nodes));
}

void CompiledPlan::set_state(const Tensor& state, const Tensor& value) {
  require(value.shape() == state.shape() && value.dtype() == state.dtype(),
          "set_state: the state is {} {}, but the value is {} {}", state.dtype(), state.shape(),
          value.dtype(), value.shape());
  if (state.shape().elements() == 0) return;
  std::vector<std::size_t> indices;
  for (const NodePtr& part : real_nodes(Access::node(state)))
    indices.push_back(state_index("set_state", part));
  std::vector<Wanted> wanted;
  for (const NodePtr& part : real_nodes(Access::node(value))) wanted.push_back({part, Form::Standard});
  prepare();
  const std::vector<Storage> stored = evaluate(*core_, wanted);
  end_run();
  for (std::size_t part = 0; part < indices.size(); ++part) {
    textures_->set_state(indices[part], stored[part].texture);
    argument_fault_ = first_fault_now(argument_fault_, wanted[part].node->fault);
  }
}

void CompiledPlan::reset() {
  core_->require_open();
  end_run();
  textures_->reset_states();
  argument_fault_.reset();
  steps_since_reset_ = 0;
}

}  // namespace tessera::detail

namespace tessera {

using detail::Access;

bool Plan::prepare(std::chrono::microseconds slice) const { return Access::compiled(*this).prepare(slice); }

std::vector<Tensor> Plan::run(const std::vector<Argument>& arguments, const std::vector<Target>& targets,
                              std::int64_t steps) const {
  return Access::compiled(*this).run(arguments, targets, steps);
}

double Plan::work() const {
  const detail::CompiledPlan& compiled = Access::compiled(*this);
  double work = 0;
  for (std::size_t position = 0; position < compiled.pass_count(); ++position) {
    const detail::Step& step = compiled.pass(position);
    work += step.work() * static_cast<double>(turns_of(compiled.steps(), step));
  }
  return work;
}

bool Plan::waits() const {
  const detail::Steps& steps = Access::compiled(*this).steps();
  return std::ranges::any_of(steps.loops, [&](const detail::Loop& loop) {
    return loop.bounds.is_conditional && steps.buffers[loop.variables.front().first].varies;
  });
}

void Plan::start(const std::vector<Argument>& arguments, std::int64_t steps) const {
  Access::compiled(*this).start(arguments, steps);
}

bool Plan::advance(double operations) const { return Access::compiled(*this).advance(operations); }

std::vector<Tensor> Plan::finish(const std::vector<Target>& targets) const {
  return Access::compiled(*this).finish(targets);
}

Tensor Plan::state(const Tensor& state) const { return Access::compiled(*this).state(state); }
void Plan::set_state(const Tensor& state, const Tensor& value) const {
  Access::compiled(*this).set_state(state, value);
}
void Plan::reset() const { Access::compiled(*this).reset(); }

}  // namespace tessera
