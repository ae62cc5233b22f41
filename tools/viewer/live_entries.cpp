// The entries of a `LiveRun`: its inputs and states, each pass after any new weights of its own, and its
// outputs.

#include <fmt/format.h>

#include <algorithm>

#include "tools/viewer/listing.hpp"
#include "tools/viewer/live_run.hpp"

namespace tessera::viewer {
namespace {

using unstable::PassSource;

/// A few numbers without a name go by their values.
std::string name_of_constant(const PassSource& source) {
  if (!source.name.empty()) return source.name;
  if (source.position) return "constant";
  std::vector<std::string> numbers;
  for (const double value : source.constant.read_array().values<double>())
    numbers.push_back(exact_text(value, source.constant.dtype()));
  return pipeline::join(numbers, ", ");
}

}  // namespace

unstable::Recording LiveRun::inputs() const {
  unstable::Recording recording;
  for (std::size_t i = 0; i < graph_.placeholders.size(); ++i) {
    const std::string name = i == 0 ? feed_->name(position_.frame) : pipeline_->folders()[i - 1];
    recording.add({.role = Role::Input, .name = name}, std::get<Tensor>(arguments_[i].value));
  }
  for (std::size_t i = 0; i < states_.size(); ++i) {
    const std::string& name = graph_.options.updates[i].state.name();
    if (states_[i].shape().elements() > 0 || recording.entries.empty())
      recording.add({.role = Role::Input, .name = repeats() && i == 0 ? "state" : name}, states_[i]);
  }
  return recording;
}

unstable::Recording LiveRun::outputs(const std::vector<Tensor>& results) const {
  unstable::Recording recording;
  for (std::size_t i = 0; i < results.size(); ++i)
    recording.add({.role = Role::Output, .name = results.size() > 1 ? graph_.outputs[i].name : "result"},
                  results[i]);
  return recording;
}

void LiveRun::list_entries(const std::vector<unstable::PassInfo>& passes,
                           const std::vector<Tensor>& results) {
  unstable::Recording recording = inputs();
  const std::size_t input_count = recording.entries.size();
  std::vector<std::size_t> starts{0};  // The entries of each placeholder, and then those of the states.
  for (const Tensor& placeholder : graph_.placeholders)
    starts.push_back(starts.back() + (placeholder.dtype() == DType::Complex64 ? 2 : 1));
  std::vector<std::string> control_names;
  for (const auto& [step, own] : graph_.controls) {
    for (const auto& [name, numbers] : own->arguments()) control_names.push_back(name);
  }

  const auto add_weight = [&](const std::string& name, const char* kind, const Tensor& tensor) {
    recording.add({.role = Role::Weight, .name = name, .ops = {kind}}, tensor);
    return recording.entries.size() - 1;
  };
  std::map<std::pair<std::optional<std::size_t>, std::string>, std::size_t> constants;
  const auto find = [&](const PassSource& source) -> std::optional<std::size_t> {
    if (source.kind == PassSource::Kind::State) {
      const std::size_t entry = starts.back() + *source.position;
      return entry < input_count ? std::optional(entry) : std::nullopt;
    }
    if (source.kind == PassSource::Kind::Argument) {
      const std::size_t position = *source.position;
      if (position < graph_.placeholders.size()) return starts[position] + source.part;
      if (!control_entries_.contains(position)) {
        const auto& numbers = std::get<std::vector<float>>(arguments_[position].value);
        control_entries_[position] =
            add_weight(control_names[position - graph_.placeholders.size()], "control",
                       pipeline_->engine().tensor({std::ssize(numbers)}, numbers));
      }
      return control_entries_[position];
    }
    if (!source.constant) return std::nullopt;
    const std::string name = name_of_constant(source);
    // Uniforms are told apart by their names and values.
    const std::pair key(source.position,
                        source.position ? "" : name + name_of_constant({.constant = source.constant}));
    if (!constants.contains(key))
      constants[key] = add_weight(name, source.name.empty() ? "constant" : "weight", source.constant);
    return constants[key];
  };
  const std::vector<std::size_t> firsts = recording.add_passes(passes, find);

  for (auto& [record, tensor] : recording.entries) {
    add(std::move(record));
    tensors_.push_back(tensor);
  }
  written_.resize(entries_.size());
  std::vector<std::vector<std::size_t>> writers(results.size());
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    for (std::size_t output = 0; output < passes[pass].outputs.size(); ++output)
      written_[firsts[pass] + output] = {pass, output};
    for (const auto& [result, output] : passes[pass].results)
      writers[result].push_back(firsts[pass] + output);
  }

  const auto describe_picture = [](Entry& entry, const pipeline::Value& value) {
    entry.is_picture = value.picture && entry.record.shape == value.tensor.shape();
    entry.has_fourth_band = value.has_fourth_band;
  };
  describe_picture(entries_.front(), graph_.source);
  unstable::Recording ends = outputs(results);
  auto end = ends.entries.begin();
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (int part = 0; part < (results[i].dtype() == DType::Complex64 ? 2 : 1); ++part, ++end) {
      for (const std::size_t writer : writers[i]) {
        end->record.sources.push_back({entries_[writer].record.name, writer});
        describe_picture(entries_[writer], graph_.outputs[i]);
      }
      describe_picture(add(end->record), graph_.outputs[i]);
    }
  }
  tensors_.resize(entries_.size());
  written_.resize(entries_.size());
  device_ = pipeline::describe(pipeline_->engine().device());
}

void LiveRun::renew_entries(const unstable::Capture& captured) {
  const auto renew = [&](std::size_t index, const Tensor& tensor) {
    tensors_[index] = tensor;
    entries_[index].is_measured = false;
  };
  const unstable::Recording given = inputs();
  for (std::size_t i = 0; i < given.entries.size(); ++i) {
    entries_[i].record.name = given.entries[i].record.name;
    renew(i, given.entries[i].tensor);
  }
  for (const auto& [position, index] : control_entries_) {
    const auto& numbers = std::get<std::vector<float>>(arguments_[position].value);
    renew(index, pipeline_->engine().tensor({std::ssize(numbers)}, numbers));
  }
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    if (!written_[index]) continue;
    entries_[index].is_measured = false;
    // Only a pass's first output has its time, so that the times add up to the step's.
    if (written_[index]->output == 0)
      entries_[index].record.milliseconds = captured.milliseconds[written_[index]->pass];
  }
  const unstable::Recording ends = outputs(captured.results);
  for (std::size_t i = 0; i < ends.entries.size(); ++i)
    renew(entries_.size() - ends.entries.size() + i, ends.entries[i].tensor);
}

}  // namespace tessera::viewer
