// A session's way through frames and steps.

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "tools/viewer/session.hpp"

namespace tessera::viewer {

std::int64_t Session::length(Timeline timeline) const {
  if (timeline == Timeline::Frames) return feed_ ? feed_->count() : 1;
  return live() != nullptr ? live()->steps() : 1;
}

std::int64_t Session::place(Timeline timeline) const {
  return timeline == Timeline::Frames ? request_.position.frame : request_.position.step - 1;
}

Timeline Session::main_timeline() const {
  return length(Timeline::Steps) > 1 ? Timeline::Steps : Timeline::Frames;
}

// The place is kept even if its file is damaged, so that the next one can be reached.
void Session::set_place(Timeline timeline, std::int64_t place) {
  place = std::clamp<std::int64_t>(place, 0, length(timeline) - 1);
  if (timeline == Timeline::Steps) {
    request_.position.step = place + 1;
    return;
  }
  request_.position.frame = place;
  if (feed_ && feed_->kind() == Feed::Kind::Files) watch();
}

bool Session::travel() {
  if (!feed_) return true;
  auto* present = dynamic_cast<LiveRun*>(run_.get());
  if (!next_run_) {
    next_run_ = present != nullptr ? present->replanned_for(request_.position.frame)
                                   : std::make_unique<LiveRun>(engine_, request_, feed_);
  }
  if (!(next_run_ ? *next_run_ : *present).go_to(request_.position, time_slice)) return false;
  next_run_ ? adopt(std::move(next_run_)) : values_changed();
  return true;
}

void Session::go_to(Timeline timeline, std::int64_t place) {
  motion_ = Motion::Paused;
  jobs_.push_back({"Running", [this, timeline, place] {
                     set_place(timeline, place);
                     return travel();
                   }});
}

void Session::move(Timeline timeline, std::int64_t by) {
  motion_ = Motion::Paused;
  jobs_.push_back({"Running", [this, timeline, by]() mutable {
                     set_place(timeline, place(timeline) + std::exchange(by, 0));
                     return travel();
                   }});
}

void Session::play(Timeline timeline) {
  if (place(timeline) + 1 == length(timeline)) go_to(timeline, 0);
  post("Playing", [this, timeline] {
    motion_ = Motion::Playing;
    moving_along_ = timeline;
    return true;
  });
}

void Session::run_until_special() {
  post("Running", [this] {
    motion_ = Motion::UntilSpecial;
    moving_along_ = main_timeline();
    return true;
  });
}

void Session::keep_moving() {
  const Timeline timeline = moving_along_;
  const bool looking = motion_ == Motion::UntilSpecial;
  if (!looking && timeline == Timeline::Frames && feed_ && feed_->kind() == Feed::Kind::Video) {
    // A video goes no faster than its own rate, and leaves out no frame to keep up.
    std::this_thread::sleep_until(std::min(next_frame_due_, Clock::now() + time_slice / 4));
    if (Clock::now() < next_frame_due_) return;
    const std::chrono::duration<double> interval(std::min(1 / feed_->frames_per_second(), 60.0));
    next_frame_due_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(interval);
  }
  const auto deadline = Clock::now() + time_slice;
  do {
    for (std::size_t index = 0; looking && index < run_->entries().size(); ++index) {
      if (!select_if_special(index)) continue;
      const Position at = request_.position;
      if (length(timeline) > 1) {
        notice_ = timeline == Timeline::Steps ? fmt::format("Step {}: {}", at.step, notice_)
                  : feed_->kind() == Feed::Kind::Video
                      ? fmt::format("Frame {}: {}", at.frame, notice_)
                      : fmt::format("{}: {}", feed_->name(at.frame), notice_);
      }
      motion_ = Motion::Paused;
      return;
    }
    if (place(timeline) + 1 >= length(timeline)) {
      if (looking) notice_ = "Every value is finite, up to the end.";
      motion_ = Motion::Paused;
      return;
    }
    set_place(timeline, place(timeline) + 1);
    try {
      // What takes longer goes on as a job, and so can be stopped.
      if (!travel()) return post("Running", [this] { return travel(); });
    } catch (...) {
      next_run_.reset();
      throw;
    }
  } while (looking && Clock::now() < deadline);
}

}  // namespace tessera::viewer
