// A session's engines, and its queue of work.

#include "tools/viewer/session.hpp"

#include <utility>

namespace tessera::viewer {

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
  // Otherwise the sliders and the command would have numbers that the picture was not made with.
  if (auto* present = dynamic_cast<LiveRun*>(run_.get()); present != nullptr && !jobs_.empty()) {
    present->revert_controls(request_.recipe);
    edit_ = Edit::None;
  }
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

}  // namespace tessera::viewer
