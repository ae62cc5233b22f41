#include "tools/viewer/run.hpp"

#include <algorithm>
#include <utility>

#include "tools/pipeline/input.hpp"

namespace tessera::viewer {

std::string short_name(const std::string& path) {
  return pipeline::file_name(path.substr(0, path.find_last_not_of('/') + 1));
}

Run Run::of_pipeline(const Engine& engine, const std::string& input, const pipeline::Recipe& recipe,
                     bool fuse, const io::DecodeOptions& decode) {
  const pipeline::Pipeline steps(engine, recipe);
  pipeline::Input loaded = steps.load(input, decode);
  const std::vector<Tensor> data = pipeline::upload(engine, loaded);
  Run run;
  run.input_name_ = short_name(input);
  run.graph_ = steps.build(data, loaded);
  run.graph_.options.fuse = fuse;
  run.graph_.options.deferred = true;
  run.graph_.options.check_finite = false;  // It would throw away the very step that is worth seeing.
  run.plan_ = run.graph_.compile();
  run.arguments_ = run.graph_.arguments(data);
  return run;
}

Run Run::of_stored(const Engine& engine, const std::string& path) {
  Run run;
  if (!is_folder(path)) {
    run.recording_.add({.role = Role::Output, .name = short_name(path)}, engine.tensor(io::read_npy(path)));
    return run;
  }
  unstable::Dump dump = unstable::read_dump(path);
  run.recording_.device = dump.device;
  for (auto& [record, values] : dump.entries) {
    run.recording_.entries.push_back(
        {std::move(record), values ? engine.tensor(std::move(*values)) : Tensor()});
  }
  return run;
}

void Run::go_to(std::int64_t step) {
  if (!plan_) return;
  step = std::clamp<std::int64_t>(step, 1, steps());
  const std::vector<StateUpdate>& updates = graph_.options.updates;

  // Some drivers compile at the first draw, which must not count as a pass's time.
  std::vector<Tensor> outputs;
  const bool repeats = graph_.placeholders.empty();
  if (!repeats) plan_.reset();
  if (!steps_taken_ || !repeats) outputs = plan_.run(arguments_);
  std::int64_t taken = std::exchange(steps_taken_, std::nullopt).value_or(step);
  if (taken >= step) {
    plan_.reset();
    taken = 0;
  }
  if (taken < step - 1) plan_.run(arguments_, {}, step - 1 - taken);

  unstable::Recording recording;
  for (const StateUpdate& update : updates) {
    recording.add({.role = Role::Input, .name = "state"}, plan_.state(update.state));
  }
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    recording.add({.role = Role::Input, .name = i == 0 ? input_name_ : fmt::format("partner {}", i)},
                  std::get<Tensor>(arguments_[i].value).eval());
  }
  unstable::Recording recorded = unstable::record_step(plan_, arguments_);
  recording.device = recorded.device;
  for (Entry& entry : recorded.entries) {
    if (entry.record.role == Role::Pass) recording.entries.push_back(std::move(entry));
  }
  if (repeats) outputs = {plan_.state(updates.front().state)};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    recording.add({.role = Role::Output, .name = outputs.size() > 1 ? graph_.outputs[i].name : "result"},
                  outputs[i]);
  }
  recording_ = std::move(recording);
  steps_taken_ = step_ = step;
}

std::optional<std::size_t> Run::find(const std::string& name) const {
  // The passes that lead up to a tensor share its name, so it is the last that holds it.
  std::optional<std::size_t> named;
  std::optional<std::size_t> fused_into;
  for (std::size_t i = 0; i < entries().size(); ++i) {
    if (entries()[i].record.name == name) named = i;
    if (std::ranges::count(entries()[i].record.names, name) > 0) fused_into = i;
  }
  return named ? named : fused_into;
}

std::optional<std::size_t> Run::counterpart(const Run& other, std::size_t index) const {
  const unstable::Record& wanted = other.entries()[index].record;
  const auto matches = [&](const Entry& entry) {
    // An input is named after its file, which need not be the same.
    return entry.record.role == wanted.role && entry.record.shape == wanted.shape &&
           (wanted.role == Role::Input || entry.record.name == wanted.name);
  };
  // Names repeat, so those of one name are paired from the last backwards.
  auto later = std::count_if(other.entries().begin() + index + 1, other.entries().end(), matches);
  for (std::size_t i = entries().size(); i-- > 0;) {
    if (matches(entries()[i]) && later-- == 0) return i;
  }
  return std::nullopt;
}

}  // namespace tessera::viewer
