// What a session shows: the selected tensor, its companions, and the extremes in the list.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tools/viewer/saving.hpp"
#include "tools/viewer/session.hpp"

namespace tessera::viewer {
namespace {

/// Nobody waits for the list's columns, so they leave the window more time than other work does.
constexpr std::chrono::milliseconds survey_slice(20);

}  // namespace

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
