// A session's way from a request to a run.

#include <algorithm>
#include <cmath>
#include <utility>

#include <tessera/unstable/files.hpp>
#include <tessera/unstable/kernel.hpp>

#include "tools/pipeline/input_lists.hpp"
#include "tools/viewer/session.hpp"

namespace tessera::viewer {
namespace {

/// Where a new run starts: at its last result, or at the picture that a detector's boxes lie on.
std::size_t first_selection(const Run& run, const Request& request) {
  return !request.boxes.outputs.empty() || run.entries().empty() ? 0 : run.entries().size() - 1;
}

bool takes(const KernelUniform& uniform, const pipeline::Assignment& setting) {
  const std::vector<float> numbers = pipeline::parse_numbers(setting.value);
  const auto fits = [&](float number) {
    return (!uniform.range || (number >= uniform.range->low && number <= uniform.range->high)) &&
           (uniform.dtype != DType::Int32 || number == std::trunc(number)) &&
           (uniform.dtype != DType::Boolean || number == 0 || number == 1);
  };
  return uniform.name == setting.name && (numbers.size() == 1 || std::ssize(numbers) == uniform.size) &&
         std::ranges::all_of(numbers, fits);
}

/// Drops what sliders set for uniforms that an edit took away, or gave a type or range that refuses it.
void forget_unfit_settings(pipeline::Recipe& recipe) {
  for (pipeline::StepRequest& step : recipe.steps) {
    if (std::ranges::none_of(step.settings, &pipeline::Assignment::is_optional)) continue;
    const auto text = unstable::read_file(step.argument, unstable::max_kernel_bytes);
    const CustomKernel kernel =
        CustomKernel::parse({reinterpret_cast<const char*>(text.data()), text.size()}, step.argument);
    std::erase_if(step.settings, [&](const pipeline::Assignment& setting) {
      const auto takes_it = [&](const KernelUniform& uniform) { return takes(uniform, setting); };
      return setting.is_optional && std::ranges::none_of(kernel.definition().uniforms, takes_it);
    });
  }
}

}  // namespace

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
      forget_unfit_settings(request.recipe);
      next_run_ = std::make_unique<LiveRun>(engine_, request, feed);
    }
    if (!next_run_->go_to(request.position, time_slice)) return false;

    // Controls may have been changed meanwhile, and then another load follows.
    const std::string earlier_input = request_.input;
    change(request_);
    request_.position = next_run_->position();
    request_.boxes.labels = request.boxes.labels;
    if (edit_ != Edit::Replan) request_.recipe = request.recipe;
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

}  // namespace tessera::viewer
