#include "tools/pipeline/model_call.hpp"

#include <algorithm>

#include <tessera/ops.hpp>

#include "tools/pipeline/colour.hpp"
#include "tools/pipeline/made_up.hpp"
#include "tools/pipeline/model_picture.hpp"
#include "tools/pipeline/paths.hpp"

namespace tessera::pipeline {
namespace {

std::size_t find_port(const std::vector<models::Port>& ports, std::string_view flag,
                      const std::string& name) {
  std::vector<std::string> names;
  for (const models::Port& port : ports) {
    if (port.name == name) return names.size();
    names.push_back(port.name);
  }
  fail_usage("{} {}: the model has only {}", flag, name, join(names, ", "));
}

/// With 1 along each free axis or, if it has the same rank, what `like` has.
Tensor zeros_for(const Engine& engine, const models::Port& port, const Shape& like) {
  const std::vector<models::Dimension> axes = port.shape.value_or(std::vector<models::Dimension>());
  Shape shape = Shape::filled(static_cast<int>(axes.size()), 1);
  for (int i = 0; i < shape.rank(); ++i)
    shape[i] = axes[i].size.value_or(like.rank() == shape.rank() ? like[i] : 1);
  return zeros(engine, shape, port.dtype);
}

}  // namespace

ModelCall::ModelCall(const Engine& engine, const std::string& path, const ModelOptions& options)
    : name_(file_name(path)),
      options_(options),
      network_(
          engine, models::Model::load(path),
          {.any_size = options.keep_size, .precision = options.precision, .arithmetic = options.precision}),
      given_(network_.model().inputs().size()) {
  const std::vector<models::Port>& inputs = network_.model().inputs();
  const std::vector<models::Port>& outputs = network_.model().outputs();
  for (const Assignment& input : options.inputs) {
    const std::size_t index = find_port(inputs, "--input", input.name);
    if (given_[index]) fail_usage("--input {} is given twice", input.name);
    given_[index].emplace(engine, located(input.value, input.folder));
  }
  for (const Assignment& state : options.states) {
    const State ends{find_port(outputs, "--state", state.name), find_port(inputs, "--state", state.value)};
    if (std::ranges::count(states_, ends.input, &State::input) > 0)
      fail_usage("--state gives the input {} two outputs", state.value);
    if (given_[ends.input] && !given_[ends.input]->is_file())
      fail_usage("--state: the first value of {} can only be a file", state.value);
    states_.push_back(ends);
  }
  std::vector<std::string> open;
  for (std::size_t i = 0; i < given_.size(); ++i) {
    if (given_[i] || std::ranges::count(states_, i, &State::input) > 0) continue;
    if (open.empty()) piped_ = i;
    if (open.empty() || !options.makes_up_inputs) {
      open.push_back(inputs[i].name);
    } else {
      given_[i].emplace(Value{engine.tensor(made_up_values(inputs[i])).named(inputs[i].name)});
    }
  }
  if (open.empty()) fail_usage("{} has no input left for INPUT", name_);
  if (open.size() > 1) {
    fail_usage("{} takes {}; give each but one a file with --input NAME=FILE, or an output with --state",
               name_, join(open, ", "));
  }

  for (const std::string& output : options.outputs) chosen_.push_back(find_port(outputs, "--output", output));
  for (std::size_t i = 0; options.outputs.empty() && i < outputs.size(); ++i) {
    if (std::ranges::count(states_, i, &State::output) == 0) chosen_.push_back(i);
  }
  if (chosen_.empty()) chosen_.push_back(states_.at(0).output);
}

bool ModelCall::is_given_picture(const Scope& scope) const {
  return std::ranges::any_of(given_, [&](const auto& source) { return source && source->in(scope).picture; });
}

Tensor ModelCall::argument_for(std::size_t input, const Scope& scope) const {
  const Value& value = given_[input]->in(scope);
  if (!value.picture) return value.tensor;
  const PicturePort port = picture_port(network_.model().inputs()[input]);
  const Tensor sized = sized_for(value, port, options_).tensor;
  return to_model(with_channels(value.alpha_axis() ? fill_transparent(sized) : sized, port.channels), port,
                  options_);
}

/// Puts states among the arguments. A model may take a first state of one element and give one of full size.
std::vector<StateUpdate> ModelCall::make_states(std::vector<Tensor>& arguments) const {
  const Engine engine = arguments[piped_].engine();
  const auto first_outputs = [&](const Shape& like) {
    for (const State& state : states_) {
      if (!given_[state.input])
        arguments[state.input] = zeros_for(engine, network_.model().inputs()[state.input], like);
    }
    return network_.apply_counted(arguments);
  };
  std::vector<models::CountedOutput> outputs;
  try {
    outputs = first_outputs({});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidArgument) throw;
    outputs = first_outputs(arguments[piped_].shape());
  }
  std::vector<StateUpdate> updates;
  updates.reserve(states_.size());
  for (const auto& [output, input] : states_) {
    const Tensor first = broadcast_to(arguments[input], outputs[output].values.shape());
    arguments[input] = engine.state(first, network_.model().inputs()[input].name);
    updates.push_back({arguments[input]});
  }
  return updates;
}

std::vector<Value> ModelCall::operator()(const Tensor& fed, bool has_values, const Scope& scope) const {
  if (has_values && !states_.empty())
    fail_usage("--state: {} has to wait for its data, so it fits no plan", name_);
  std::vector<Tensor> arguments(given_.size());
  for (std::size_t i = 0; i < given_.size(); ++i) {
    if (given_[i]) arguments[i] = argument_for(i, scope);
  }
  arguments[piped_] = fed;
  std::vector<StateUpdate> updates;
  std::vector<models::CountedOutput> all;
  try {
    if (!states_.empty()) updates = make_states(arguments);
    if (!has_values) all = network_.apply_counted(arguments);
    for (const Tensor& output : has_values ? network_.run(arguments) : std::vector<Tensor>())
      all.push_back({output});
  } catch (const Error& error) {
    throw Error(error.code(), name_ + ": " + error.what());
  }
  for (std::size_t i = 0; i < updates.size(); ++i) updates[i].next = all[states_[i].output].values;

  std::vector<Value> values;
  values.reserve(chosen_.size());
  for (const std::size_t i : chosen_) {
    values.push_back({.tensor = all[i].values,
                      .name = network_.model().outputs()[i].name,
                      .count = all[i].count,
                      .counted_axis = all[i].axis});
  }
  values.front().updates = std::move(updates);
  return values;
}

}  // namespace tessera::pipeline
