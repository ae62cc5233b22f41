#include "tools/viewer/live_run.hpp"

#include <algorithm>
#include <utility>

namespace tessera::viewer {
namespace {

/// The rest is for a reference, for the next run while it loads, and for statistics.
constexpr std::uint64_t kept_share_of_budget = 4;
/// With `--repeat`, the time is looked at after so many steps.
constexpr std::int64_t steps_at_once = 64;

bool is_same_kind(const pipeline::Input& a, const pipeline::Input& b) {
  return a.picture == b.picture && a.source.has_fourth_band == b.source.has_fourth_band &&
         std::ranges::equal(a.partners, b.partners, is_same_kind);
}

bool is_same_type(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype();
}

pipeline::Recipe live_recipe(const Request& request) {
  pipeline::Recipe recipe = request.recipe;
  recipe.is_live = true;
  if (request.input.empty()) recipe.steps.at(0).model.makes_up_inputs = true;
  return recipe;
}

}  // namespace

LiveRun::LiveRun(const Engine& engine, const Request& request, std::shared_ptr<Feed> feed)
    : pipeline_(std::make_shared<pipeline::Pipeline>(engine, live_recipe(request))),
      feed_(std::move(feed)),
      fuse_(request.fuse),
      box_options_(request.boxes),
      held_frame_(request.position.frame),
      held_(feed_->load(*pipeline_, held_frame_)) {
  try {
    plan();
  } catch (const Error& error) {
    if (feed_->kind() != Feed::Kind::MadeUp) throw;
    throw Error(error.code(),
                fmt::format("{}. The input was made up, as {}; to give your own, name it before --model",
                            error.what(), to_string(held_.data.front().shape())));
  }
}

LiveRun::LiveRun(const LiveRun& sibling, std::int64_t frame, Feed::Frame loaded)
    : pipeline_(sibling.pipeline_),
      feed_(sibling.feed_),
      fuse_(sibling.fuse_),
      box_options_(sibling.box_options_),
      held_frame_(frame),
      held_(std::move(loaded)) {
  plan();
}

void LiveRun::plan_candidates() {
  pipeline::Graph detector = graph_;
  std::vector<Tensor> inputs;
  inputs.reserve(detector.outputs.size());
  for (pipeline::Value& output : detector.outputs)
    output.tensor =
        inputs.emplace_back(pipeline_->engine().input(output.tensor.shape(), output.tensor.dtype()));
  const auto [scores, corners, placement] = pipeline::candidates_of(*pipeline_, detector, box_options_);
  candidates_ = pipeline_->engine().compile(inputs, {scores, corners}, {.deferred = true});
  box_placement_ = placement;
}

void LiveRun::plan() {
  graph_ = pipeline_->build(held_.data, held_.input);
  if (!box_options_.outputs.empty()) plan_candidates();
  graph_.options.fuse = fuse_;
  graph_.options.deferred = true;
  graph_.options.check_finite = false;  // It would throw away the very step that is worth seeing.
  plan_ = graph_.compile();
}

std::unique_ptr<LiveRun> LiveRun::replanned_for(std::int64_t frame) {
  if (frame == held_frame_ || (feed_->kind() == Feed::Kind::Video && !repeats())) return nullptr;
  Feed::Frame loaded = feed_->load(*pipeline_, frame);
  // With `--repeat` the frame is part of the plan, as its first state.
  if (repeats() || !is_same_kind(loaded.input, held_.input) ||
      !std::ranges::equal(loaded.data, held_.data, is_same_type)) {
    release();
    return std::unique_ptr<LiveRun>(new LiveRun(*this, frame, std::move(loaded)));
  }
  held_ = std::move(loaded);
  held_frame_ = frame;
  return nullptr;
}

void LiveRun::hold(std::int64_t frame) {
  if (frame != held_frame_) held_ = feed_->load(*pipeline_, frame);
  held_frame_ = frame;
}

LiveRun::Numbers LiveRun::control_numbers() const {
  Numbers numbers;
  for (const auto& [step, own] : graph_.controls) {
    for (const pipeline::Control& control : own->list) numbers.push_back(control.numbers);
  }
  return numbers;
}

void LiveRun::revert_controls(pipeline::Recipe& recipe) {
  if (!recorded_with_) return;
  auto recorded = recorded_with_->begin();
  for (const auto& [step, own] : graph_.controls) {
    bool has_changed = false;
    for (pipeline::Control& control : own->list) {
      has_changed |= std::exchange(control.numbers, *recorded) != *recorded;
      ++recorded;
    }
    if (has_changed) own->write(recipe.steps.at(step));
  }
}

std::vector<Tensor> LiveRun::present_states() const {
  std::vector<Tensor> states;
  states.reserve(graph_.options.updates.size());
  for (const StateUpdate& update : graph_.options.updates) states.push_back(plan_.state(update.state));
  return states;
}

void LiveRun::set_states(const std::vector<Tensor>& states) const {
  for (std::size_t i = 0; i < states.size(); ++i) plan_.set_state(graph_.options.updates[i].state, states[i]);
}

bool LiveRun::catch_up(Position position, std::chrono::steady_clock::time_point deadline) {
  // A model's state goes from frame to frame of a video, and starts afresh for each file.
  const bool follows_frames = !repeats() && feed_->kind() == Feed::Kind::Video && has_state();
  const std::int64_t wanted = follows_frames ? position.frame : position.step - 1;
  std::optional<std::int64_t> taken = std::exchange(steps_taken_, std::nullopt);
  if (!taken || *taken > wanted || taken_with_ != control_numbers()) {
    plan_.reset();
    taken = 0;
    taken_with_ = control_numbers();
  }
  while (*taken < wanted) {
    if (follows_frames) hold(*taken);
    const std::int64_t count = follows_frames ? 1 : std::min(wanted - *taken, steps_at_once);
    plan_.run(graph_.arguments(held_.data), {}, count);
    pipeline_->engine().finish();
    *taken += count;
    if (std::chrono::steady_clock::now() > deadline) break;
  }
  steps_taken_ = taken;
  return *taken == wanted;
}

bool LiveRun::go_to(Position position, std::chrono::microseconds slice) {
  position.step = std::clamp<std::int64_t>(position.step, 1, steps());
  if (position == position_ && recorded_with_ == control_numbers()) return true;
  const auto deadline = std::chrono::steady_clock::now() + slice;
  if (!plan_.prepare(slice) || !catch_up(position, deadline)) return false;
  record(position);
  return true;
}

void LiveRun::record(Position position) {
  hold(position.frame);
  const std::int64_t taken = *std::exchange(steps_taken_, std::nullopt);
  arguments_ = graph_.arguments(held_.data);
  states_ = present_states();
  const std::vector<unstable::PassInfo> passes =
      entries_.empty() ? unstable::passes(plan_) : std::vector<unstable::PassInfo>();
  if (entries_.empty()) pass_bytes_.clear();
  for (const unstable::PassInfo& pass : passes) {
    std::uint64_t& bytes = pass_bytes_.emplace_back();
    for (std::size_t i = 0; i < pass.outputs.size(); ++i) {
      const TextureSize& size = pass.output_textures[i];
      bytes +=
          static_cast<std::uint64_t>(size.width * size.height * size.layers) * pass.outputs[i].texel_bytes();
    }
  }
  const unstable::Capture captured = capture();
  steps_taken_ = taken + 1;
  position_ = position;
  results_ = captured.results;
  recorded_with_ = control_numbers();
  if (entries_.empty()) list_entries(passes, captured.results);
  renew_entries(captured);
}

unstable::Capture LiveRun::capture() {
  release();
  const Engine& engine = pipeline_->engine();
  const std::uint64_t budget = engine.options().memory_budget_bytes;
  const std::uint64_t room = (budget - engine.statistics().used_texture_bytes) / kept_share_of_budget;

  // Mostly what follows, since searches go forwards.
  std::size_t first = std::min(focus_, pass_bytes_.size());
  std::size_t end = std::min(focus_ + 1, pass_bytes_.size());
  std::uint64_t bytes = first < end ? pass_bytes_[first] : 0;
  const auto extend_back = [&](std::uint64_t most) {
    while (first > 0 && bytes + pass_bytes_[first - 1] <= most) bytes += pass_bytes_[--first];
  };
  extend_back(room / 4);
  while (end < pass_bytes_.size() && bytes + pass_bytes_[end] <= room) bytes += pass_bytes_[end++];
  extend_back(room);

  unstable::Capture captured = unstable::capture_range(plan_, arguments_, first, end - first);
  kept_ = std::move(captured.passes);
  kept_range_ = {first, end};
  return captured;
}

Tensor LiveRun::values(std::size_t index) {
  if (entries_.at(index).record.shape.elements() == 0) return {};
  if (!written_[index]) return tensors_[index];
  const auto [pass, output] = *written_[index];
  focus_ = pass;
  if (kept_.empty() || pass < kept_range_.first || pass >= kept_range_.second) {
    const std::vector<Tensor> later = present_states();
    const std::optional<std::int64_t> taken = std::exchange(steps_taken_, std::nullopt);
    set_states(states_);
    capture();
    set_states(later);
    steps_taken_ = taken;
  }
  return kept_[pass].empty() ? Tensor() : kept_[pass][output];
}

std::vector<pipeline::FoundBox> LiveRun::boxes(const pipeline::BoxOptions& options) const {
  if (!candidates_) return {};
  const std::vector<Tensor> found = candidates_.run({results_.begin(), results_.end()});
  const Shape& picture = graph_.source.tensor.shape();
  return pipeline::find_boxes(found[0].read_array(), found[1].read_array(), box_placement_,
                              {picture[1], picture[0]}, options);
}

}  // namespace tessera::viewer
