#include "tools/viewer/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "tools/pipeline/operand.hpp"
#include "tools/viewer/saving.hpp"

namespace tessera::viewer {
namespace {

using Clock = std::chrono::steady_clock;
/// How long work goes on between two frames.
constexpr std::chrono::milliseconds time_slice(150);

Engine attach(const HostContext& host, const pipeline::EngineSettings& settings) {
  Engine engine = Engine::attach(host, settings.options);
  pipeline::configure(engine, settings);
  return engine;
}

Precision other(Precision precision) {
  return precision == Precision::Float32 ? Precision::Float16 : Precision::Float32;
}

bool has_values(const Entry& entry) { return entry.tensor && entry.record.shape.elements() > 0; }

bool same_but_for_ones(const Shape& a, const Shape& b) {
  const auto sizes = [](const Shape& shape) {
    std::vector<std::int64_t> kept(shape.begin(), shape.end());
    std::erase(kept, 1);
    return kept;
  };
  return sizes(a) == sizes(b);
}

const char* describe_special(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Inf" : "-Inf";
  return "a value at float16's limit";
}

}  // namespace

std::vector<std::string> files_of(const Request& request) {
  std::vector<std::string> files = pipeline::possible_files(request.recipe);
  for (const std::string& folder : std::vector(files)) {
    if (pipeline::is_folder(folder))
      std::ranges::copy(pipeline::partners_in(folder, pipeline::file_name(request.input)),
                        std::back_inserter(files));
  }
  files.insert(files.end(), {request.input, request.reference});
  return files;
}

Session::Session(HostContext host, Request request)
    : host_(std::move(host)),
      request_(std::move(request)),
      engine_(attach(host_, request_.settings)),
      analyst_(Engine::attach(host_, {.cache_dir = request_.settings.options.cache_dir}), shaders_) {
  reload();
}

std::string Session::activity() const {
  if (!jobs_.empty()) return jobs_.front().activity;
  if (motion_ != Motion::Paused) return motion_ == Motion::Playing ? "Playing" : "Running";
  return stale_ ? "Measuring" : "";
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
  if (!jobs_.empty()) {
    bool done = true;
    attempt([&] { done = jobs_.front().advance(); });
    started_ = true;
    if (done) jobs_.pop_front();
  } else if (motion_ != Motion::Paused) {
    attempt([&] { move(); });
  }
  if (stale_) attempt([&] { refresh(); });
}

void Session::watch_files() {
  if (jobs_.empty() && watch_.changed()) reload();
}

void Session::cancel() {
  jobs_.clear();
  motion_ = Motion::Paused;
}

void Session::dismiss_messages() {
  error_.clear();
  notice_.clear();
}

void Session::post(std::string activity, std::function<bool()> advance) {
  jobs_.push_back({std::move(activity), [this, advance = std::move(advance)] { return !run_ || advance(); }});
}

// Loading

void Session::load(std::function<void(Request&)> change) {
  struct Loading {
    Request request;
    std::optional<Run> run;
  };
  auto advance = [this, change = std::move(change), loading = std::make_shared<Loading>()] {
    auto& [request, run] = *loading;
    if (!run) {
      request = request_;
      change(request);
      // With nothing to fall back on, the new files are the ones to wait for.
      if (!run_) request_ = request;
      watch_ = FileWatch(files_of(request_));
      run = is_folder(request.input)
                ? Run::of_stored(engine_, request.input)
                : Run::of_pipeline(engine_, request.input, request.recipe, request.fuse, request.decode);
    }
    if (!run->prepare(time_slice)) return false;
    run->go_to(request.step);
    adopt(std::move(*run), std::move(request));
    return true;
  };
  jobs_.push_back({"Compiling", std::move(advance)});
}

void Session::adopt(Run run, Request request) {
  std::optional<std::size_t> kept;
  if (run_ && !run_->entries().empty()) {
    kept = run.counterpart(*run_, selected_);
    if (!kept) kept = run.find(run_->entries()[selected_].record.name);
  }
  selected_ = kept.value_or(std::max<std::size_t>(run.entries().size(), 1) - 1);
  if (request.input != request_.input) watch_ = FileWatch(files_of(request));
  request_ = std::move(request);
  request_.step = run.step();
  run_ = std::move(run);
  reference_.reset();
  view_.mark.reset();
  dismiss_messages();
  stale_ = true;
}

void Session::open(const std::string& input) {
  load([input](Request& request) {
    request.input = input;
    request.step = 1;
  });
}

void Session::reload() {
  load([](Request&) {});
}

void Session::set_fusion(bool fuse) {
  load([fuse](Request& request) { request.fuse = fuse; });
}

// Selecting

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

void Session::refresh() {
  stale_ = false;
  shown_.reset();
  if (!run_ || run_->entries().empty() || !has_values(run_->entries()[selected_])) return;
  const Entry& entry = run_->entries()[selected_];
  Shown shown{GpuTensor(entry.tensor), entry.record.float16_storage};
  // A reference that cannot be had turns the difference off, rather than failing at every selection.
  if (std::exchange(difference_, false)) {
    attempt([&] {
      if (const Tensor wanted = reference_tensor(selected_)) {
        shown = {GpuTensor(analyst_.difference(shown.values, GpuTensor(wanted))), false, true};
      } else {
        notice_ = fmt::format("{} has no counterpart of this {} tensor, so these are its own values.",
                              reference_name(), to_string(entry.record.shape));
      }
      difference_ = true;
    });
  }
  shown.summary = analyst_.summarise(shown.values, shown.float16_storage);
  shown.serial = ++serial_;
  view_.adopt(entry.record.shape);
  shown_ = std::move(shown);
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

// Searching

void Session::search(std::string activity, std::function<bool(std::size_t)> found,
                     std::function<std::string()> none) {
  post(std::move(activity),
       [this, found = std::move(found), none = std::move(none), next = std::size_t{0}]() mutable {
         const auto deadline = Clock::now() + time_slice;
         while (next < run_->entries().size()) {
           if (found(next++)) return true;
           if (Clock::now() > deadline) return false;
         }
         notice_ = none();
         return true;
       });
}

bool Session::select_if_special(std::size_t index) {
  const Entry& entry = run_->entries()[index];
  if (!has_values(entry)) return false;
  const GpuTensor values(entry.tensor);
  const std::optional<Shape> element = analyst_.first_special(values, entry.record.float16_storage);
  if (!element) return false;

  select(index);
  difference_ = false;
  view_.adopt(entry.record.shape);
  view_.reveal(*element);
  const Address address = address_of(values.texture.layout, *element);
  notice_ = fmt::format("'{}' is the first with {}, at {}.", entry.record.name,
                        describe_special(shaders_.probe(values, {&address, 1}).front()), to_string(*element));
  if (run_->live() && request_.fuse && entry.record.ops.size() > 1) {
    notice_ += " Press U and then N to find the op within it.";
  }
  return true;
}

void Session::find_special() {
  search(
      "Looking for NaN and Inf", [this](std::size_t index) { return select_if_special(index); },
      [] { return "No pass has NaN, Inf or a value at float16's limit."; });
}

// Comparing

std::string Session::reference_name() const {
  if (!request_.reference.empty()) return short_name(request_.reference);
  return other(request_.settings.options.precision) == Precision::Float16 ? "float16" : "float32";
}

const Run& Session::reference() {
  if (!reference_ && !request_.reference.empty()) reference_ = Run::of_stored(engine_, request_.reference);
  if (!reference_) {
    if (!run_->live()) {
      throw Error(ErrorCode::Unsupported,
                  "a dump cannot be run at another precision. Compare it with an .npy file or another dump");
    }
    pipeline::EngineSettings settings = request_.settings;
    settings.options.precision = other(settings.options.precision);
    settings.options.arithmetic = Precision::Float32;
    if (!other_engine_) other_engine_ = attach(host_, settings);
    Run run =
        Run::of_pipeline(*other_engine_, request_.input, request_.recipe, request_.fuse, request_.decode);
    run.go_to(run_->step());
    reference_ = std::move(run);
  }
  if (reference_->step() != run_->step()) reference_->go_to(run_->step());
  return *reference_;
}

Tensor Session::reference_tensor(std::size_t index) {
  const Run& wanted = reference();
  if (const auto counterpart = wanted.counterpart(*run_, index)) return wanted.entries()[*counterpart].tensor;
  // A lone array has no name to go by.
  if (wanted.entries().size() != 1) return {};
  const Entry& lone = wanted.entries().front();
  return same_but_for_ones(lone.record.shape, run_->entries()[index].record.shape) ? lone.tensor : Tensor();
}

void Session::set_reference(const std::string& path) {
  post("Comparing", [this, path] {
    reference_ = path.empty() ? std::nullopt : std::optional(Run::of_stored(engine_, path));
    request_.reference = path;
    watch_ = FileWatch(files_of(request_));
    dismiss_messages();
    difference_ = stale_ = true;
    return true;
  });
}

void Session::show_difference(bool show) {
  post("Comparing", [this, show] {
    difference_ = show;
    notice_.clear();
    return stale_ = true;
  });
}

bool Session::select_if_drifted(std::size_t index) {
  const std::vector<Entry>& entries = run_->entries();
  const Tensor wanted = has_values(entries[index]) ? reference_tensor(index) : Tensor();
  if (!wanted) return false;
  // A lone array is what the pipeline should end with, so earlier tensors of its shape are not meant.
  const auto same_shape = [&](const Entry& entry) {
    return same_but_for_ones(entry.record.shape, wanted.shape());
  };
  if (reference().entries().size() == 1 &&
      std::any_of(entries.begin() + index + 1, entries.end(), same_shape)) {
    return false;
  }
  ++compared_;
  const double drift = analyst_.drift(GpuTensor(entries[index].tensor), GpuTensor(wanted));
  if (drift <= tolerance_) return false;
  select(index);
  difference_ = true;
  notice_ = fmt::format("'{}' is the first to drift from {}: ", entries[index].record.name, reference_name());
  notice_ += std::isinf(drift) ? "one of the two has a NaN or an Inf."
                               : fmt::format("by {:.3g}% of the largest value.", 100 * drift);
  return true;
}

void Session::find_drift() {
  search(
      "Comparing",
      [this](std::size_t index) {
        if (index == 0) compared_ = 0;
        return select_if_drifted(index);
      },
      [this] {
        if (compared_ == 0) return fmt::format("{} has no counterpart of any tensor here.", reference_name());
        return fmt::format("Nothing drifts from {} by more than {:g}% ({} compared).", reference_name(),
                           100 * tolerance_, compared_);
      });
}

// Stepping

void Session::set_step(std::int64_t step) {
  run_->go_to(step);
  request_.step = run_->step();
  select(selected_);
}

void Session::go_to_step(std::int64_t step) {
  motion_ = Motion::Paused;
  post("Running", [this, step] {
    set_step(step);
    return true;
  });
}

void Session::move_step(std::int64_t by) {
  motion_ = Motion::Paused;
  post("Running", [this, by] {
    if (const std::int64_t step = run_->step() + by; step >= 1 && step <= run_->steps()) set_step(step);
    return true;
  });
}

void Session::play() {
  post("Playing", [this] {
    if (run_->step() == run_->steps()) set_step(1);
    motion_ = Motion::Playing;
    return true;
  });
}

void Session::run_until_special() {
  post("Running", [this] {
    motion_ = Motion::UntilSpecial;
    return true;
  });
}

void Session::move() {
  const bool looking = motion_ == Motion::UntilSpecial;
  const auto deadline = Clock::now() + time_slice;
  do {
    for (std::size_t index = 0; looking && index < run_->entries().size(); ++index) {
      if (!select_if_special(index)) continue;
      if (run_->steps() > 1) notice_ = fmt::format("Step {}: {}", run_->step(), notice_);
      motion_ = Motion::Paused;
      return;
    }
    if (run_->step() == run_->steps()) {
      if (looking) notice_ = "Every value is finite, up to the last step.";
      motion_ = Motion::Paused;
      return;
    }
    set_step(run_->step() + 1);
  } while (looking && Clock::now() < deadline);
}

}  // namespace tessera::viewer
