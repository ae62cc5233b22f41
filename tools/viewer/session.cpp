// A session's work, its loading, its controls, and what it shows.

#include "tools/viewer/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tools/pipeline/input_lists.hpp"
#include "tools/viewer/command.hpp"
#include "tools/viewer/saving.hpp"

namespace tessera::viewer {
namespace {

/// Nobody waits for the list's columns, so they leave the window more time than other work does.
constexpr std::chrono::milliseconds survey_slice(20);

/// Where a new run starts: at its last result, or at the picture that a detector's boxes lie on.
std::size_t first_selection(const Run& run, const Request& request) {
  return !request.boxes.outputs.empty() || run.entries().empty() ? 0 : run.entries().size() - 1;
}

/// Drops what sliders set for uniforms that a kernel no longer has.
void forget_lost_controls(pipeline::Recipe& recipe, const LiveRun::StepControls& controls) {
  for (std::size_t step = 0; step < recipe.steps.size(); ++step) {
    std::erase_if(recipe.steps[step].settings, [&](const pipeline::Assignment& setting) {
      return setting.is_optional &&
             (!controls.contains(step) ||
              std::ranges::count(controls.at(step)->list, setting.name, &pipeline::Control::name) == 0);
    });
  }
}

}  // namespace

Session::Session(HostContext host, Request request)
    : host_(std::move(host)),
      request_(std::move(request)),
      first_recipe_(request_.recipe),
      engine_(attach(request_.settings)),
      analyst_(Engine::attach(host_, {.cache_dir = request_.settings.options.cache_dir}), shaders_) {
  reload();
}

Engine Session::attach(const pipeline::EngineSettings& settings) const {
  Engine engine = Engine::attach(host_, settings.options);
  pipeline::configure(engine, settings);
  return engine;
}

std::string Session::activity() const {
  if (!jobs_.empty()) return jobs_.front().activity;
  if (motion_ == Motion::Playing) return "Playing";
  if (motion_ != Motion::Paused || edit_ != Edit::None) return "Running";
  return stale_ || only_surveys() ? "Measuring" : "";
}

bool Session::only_surveys() const {
  return jobs_.empty() && motion_ == Motion::Paused && edit_ == Edit::None && !stale_ && run_ &&
         surveyed_ < run_->entries().size();
}

std::vector<const Engine*> Session::engines() const {
  std::vector<const Engine*> all{&engine_, &analyst_.engine()};
  if (other_engine_) all.push_back(&*other_engine_);
  return all;
}

Resources Session::resources() const {
  Resources sum{.programs = shaders_.program_count()};
  for (const Engine* engine : engines()) {
    const Statistics own = engine->statistics();
    sum.texture_bytes += own.used_texture_bytes + own.idle_texture_bytes;
    sum.peak_texture_bytes += own.peak_texture_bytes;
    sum.programs += own.programs_compiled + own.programs_loaded;
  }
  return sum;
}

void Session::attempt(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& failure) {
    if (!started_ && dynamic_cast<const pipeline::UsageError*>(&failure) != nullptr) throw;
    error_ = failure.what();
    motion_ = Motion::Paused;
  }
}

void Session::work() {
  if (jobs_.empty() && edit_ != Edit::None) {
    if (std::exchange(edit_, Edit::None) == Edit::Replan) {
      load(Reread::Steps, [](Request&) {});
    } else {
      post("Running", [this] { return travel(); });
    }
  }
  if (!jobs_.empty()) {
    bool done = true;
    attempt([&] { done = jobs_.front().advance(); });
    started_ = true;
    if (done) jobs_.pop_front();
    if (done) next_run_.reset();
  } else if (motion_ != Motion::Paused) {
    attempt([&] { keep_moving(); });
  } else if (only_surveys()) {
    attempt([&] { survey(); });
  }
  if (stale_) attempt([&] { refresh(); });

  // Each engine would otherwise keep spare textures as if the budget were all its own.
  for (const Engine* engine : engines()) {
    if (engine->statistics().idle_texture_bytes > engine_.options().memory_budget_bytes / 8) engine->trim();
  }
}

void Session::watch_files() {
  if (jobs_.empty() && watch_.changed()) reload();
}

void Session::cancel() {
  // Pausing is no reason to leave the list half filled.
  if (jobs_.empty() && motion_ == Motion::Paused && run_) surveyed_ = run_->entries().size();
  jobs_.clear();
  next_run_.reset();
  motion_ = Motion::Paused;
  if (live() != nullptr) request_.position = live()->position();
}

void Session::dismiss_messages() {
  error_.clear();
  notice_.clear();
}

void Session::post(std::string activity, std::function<bool()> advance) {
  jobs_.push_back({std::move(activity), [this, advance = std::move(advance)] { return !run_ || advance(); }});
}

// Loading

void Session::watch() {
  std::vector<std::string> files = files_of(request_);
  if (feed_ && request_.position.frame < feed_->count())
    files.push_back(feed_->path(request_.position.frame));
  watch_ = FileWatch(files);
}

void Session::load(Reread reread, std::function<void(Request&)> change) {
  auto advance = [this, reread, change = std::move(change), request = Request(),
                  feed = std::shared_ptr<Feed>()]() mutable {
    if (!next_run_) {
      request = request_;
      change(request);
      // With nothing to fall back on, the new files are the ones to wait for.
      if (!run_) request_ = request;
      watch();
      if (is_dump(request.input)) {
        std::unique_ptr<Run> dump = open_stored(engine_, request.input);
        request_ = request;
        feed_.reset();
        adopt(std::move(dump));
        watch();
        return true;
      }
      feed = reread == Reread::Steps && feed_ ? feed_ : std::make_shared<Feed>(request);
      if (!run_) {
        feed_ = feed;
        watch();
      }
      std::int64_t& frame = request.position.frame;
      if (!started_ && frame >= feed->count())
        pipeline::fail_usage("--frame {} is past the last one, {}", frame, feed->count() - 1);
      frame = std::min(frame, feed->count() - 1);
      if (!request.boxes.labels_file.empty())
        request.boxes.labels = pipeline::read_lines(request.boxes.labels_file);
      if (auto* old = dynamic_cast<LiveRun*>(run_.get())) old->release();
      next_run_ = std::make_unique<LiveRun>(engine_, request, feed);
    }
    if (!next_run_->go_to(request.position, time_slice)) return false;

    // Controls may have been changed meanwhile.
    const std::string earlier_input = request_.input;
    change(request_);
    request_.position = next_run_->position();
    request_.boxes.labels = request.boxes.labels;
    forget_lost_controls(request_.recipe, next_run_->controls());
    const bool is_watched = feed_ && request_.input == earlier_input && feed->count() == feed_->count();
    feed_ = feed;
    adopt(std::move(next_run_));
    // Watching anew would miss a save that came during the load.
    if (!is_watched) watch();
    return true;
  };
  jobs_.push_back({"Compiling", std::move(advance)});
}

void Session::adopt(std::unique_ptr<Run> run) {
  const auto follow = [&](std::size_t index) -> std::optional<std::size_t> {
    if (!run_ || run_->entries().empty()) return std::nullopt;
    const std::optional<std::size_t> same = run->counterpart(*run_, index);
    if (!same && index == 0 && !run->entries().empty()) return 0;
    return same ? same : run->find(run_->entries()[index].record.name);
  };
  selected_ = follow(selected_).value_or(first_selection(*run, request_));
  if (const std::optional<std::size_t> index = pinned_ ? follow(pinned_->index) : std::nullopt) {
    pinned_->index = *index;
  } else {
    pinned_.reset();
  }
  run_ = std::move(run);
  graph_ = GraphLayout(run_->entries());
  reference_.reset();
  values_changed();
}

void Session::values_changed() {
  values_serial_ = serial_;
  surveyed_ = 0;
  view_.mark.reset();
  dismiss_messages();
  stale_ = true;
}

void Session::open(const std::string& path) {
  load(Reread::StepsAndInputs, [path](Request& request) {
    request.input = is_model_file(path) ? "" : path;
    request.more_inputs.clear();
    request.position = {};
    if (!request.input.empty()) return;
    request.recipe = {.steps = {{pipeline::StepRequest::Kind::Model, path}}};
    request.boxes = {};
  });
}

void Session::reload() {
  load(Reread::StepsAndInputs, [](Request&) {});
}

void Session::set_fusion(bool fuse) {
  load(Reread::Steps, [fuse](Request& request) { request.fuse = fuse; });
}

// Controls

void Session::set_control(std::size_t step, std::size_t control, const std::vector<float>& numbers) {
  pipeline::Controls& controls = *live()->controls().at(step);
  if (std::exchange(controls.list.at(control).numbers, numbers) == numbers) return;
  controls.write(request_.recipe.steps.at(step));
  // A run that is being loaded has controls of its own, with the earlier numbers.
  const bool replans = controls.list[control].is_built_in || next_run_;
  edit_ = std::max(edit_, replans ? Edit::Replan : Edit::Rerun);
}

void Session::reset_controls() {
  load(Reread::Steps, [this](Request& request) {
    // A model that was dropped on the window came with no flags.
    const bool is_first =
        std::ranges::equal(request.recipe.steps, first_recipe_.steps, {}, &pipeline::StepRequest::argument,
                           &pipeline::StepRequest::argument);
    if (is_first) request.recipe = first_recipe_;
    if (!is_first) request.recipe.steps.front().model = {};
  });
}

void Session::set_box_limits(float threshold, float iou) {
  request_.boxes.threshold = threshold;
  request_.boxes.iou = iou;
  stale_ = true;
}

std::string Session::command() const { return command_for(request_, feed(), *run_, selected_); }

// Showing

void Session::select(std::size_t index) {
  if (!run_ || index >= run_->entries().size()) return;
  selected_ = index;
  view_.mark.reset();
  notice_.clear();
  stale_ = true;
}

void Session::select(const std::string& name) {
  post("Selecting", [this, name] {
    const auto index = run_->find(name);
    if (!index) {
      throw Error(ErrorCode::InvalidArgument,
                  fmt::format("no pass or tensor is named '{}'. The list has the names", name));
    }
    select(*index);
    return true;
  });
}

void Session::toggle_pin() {
  post("Selecting", [this] {
    pinned_ = pinned_ || !shown_ ? std::nullopt : std::optional(Companion{selected_, view_});
    return stale_ = true;
  });
}

bool Session::has_input_picture() const {
  if (!run_ || run_->entries().empty()) return false;
  const Entry& first = run_->entries().front();
  // A dump does not say which of its tensors are pictures.
  const Shape& shape = first.record.shape;
  return first.is_picture || (shape.rank() >= 3 && Slicing::guess(shape).mode == ChannelMode::Rgb);
}

void Session::show_over_input(bool over) {
  view_.set_over_input(over);
  stale_ = true;
}

std::optional<Shown> Session::show(std::size_t index, const Tensor& values) {
  if (!values) return std::nullopt;
  const Entry& entry = run_->entries()[index];
  Shown shown{GpuTensor(values), entry.record.float16_storage, false, entry.is_picture,
              entry.has_fourth_band};
  shown.summary = analyst_.summarise(shown.values, shown.float16_storage);
  shown.serial = ++serial_;
  return shown;
}

void Session::refresh() {
  stale_ = false;
  shown_.reset();
  boxes_.clear();
  if (!run_ || run_->entries().empty()) return;

  if (!view_.over_input || !has_input_picture()) {
    backdrop_.reset();
  } else if (!backdrop_) {
    backdrop_.emplace();
  }
  for (std::optional<Companion>* each : {&pinned_, &backdrop_}) {
    if (!*each || ((*each)->shown && (*each)->shown->serial > values_serial_)) continue;
    auto& [index, view, shown] = **each;
    shown.reset();
    shown = show(index, run_->values(index));
    view.surface = Surface::Tensor;
    view.adopt(run_->entries()[index].record.shape, run_->entries()[index].has_fourth_band);
  }
  if (live() != nullptr) boxes_ = live()->boxes(request_.boxes);

  const Entry& entry = run_->entries()[selected_];
  const Tensor values = run_->values(selected_);
  // A reference that cannot be had turns the difference off, rather than failing at every selection.
  if (values && std::exchange(difference_, false)) {
    attempt([&] {
      if (const auto pair = with_reference(selected_)) {
        shown_ =
            Shown{.values = GpuTensor(analyst_.difference(pair->first, pair->second)), .difference = true};
        shown_->summary = analyst_.summarise(shown_->values, false);
        shown_->serial = ++serial_;
      } else {
        notice_ = fmt::format("{} has no counterpart of this {} tensor, so these are its own values.",
                              reference_name(), to_string(entry.record.shape));
      }
      difference_ = true;
    });
  }
  if (!shown_) shown_ = show(selected_, values);
  if (shown_) view_.adopt(entry.record.shape, entry.has_fourth_band);
}

const std::optional<Extremes>& Session::measure(std::size_t index) {
  if (!run_->entries()[index].is_measured) {
    const Tensor values = run_->values(index);
    run_->set_extremes(index, values ? std::optional(shaders_.extremes(GpuTensor(values))) : std::nullopt);
  }
  return run_->entries()[index].extremes;
}

void Session::survey() {
  const auto deadline = Clock::now() + survey_slice;
  const std::size_t count = run_->entries().size();
  // After a failure it does not go on.
  std::size_t next = std::exchange(surveyed_, count);
  // What is on the screen comes first.
  constexpr std::size_t near = 48;
  for (std::size_t i = selected_ - std::min(selected_, near);
       next < count && i < std::min(selected_ + near, count); ++i) {
    if (Clock::now() < deadline) measure(i);
  }
  while (next < count && Clock::now() < deadline) measure(next++);
  surveyed_ = next;
}

void Session::save(const std::string& path) {
  post("Saving", [this, path] {
    if (stale_) refresh();
    if (!shown_) throw Error(ErrorCode::InvalidArgument, "the selected pass has no values to save");
    save_shown(path, *shown_, view_, shaders_);
    notice_ = fmt::format("Saved {}", path);
    return true;
  });
}

}  // namespace tessera::viewer
