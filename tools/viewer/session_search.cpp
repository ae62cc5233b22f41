// A session's searches, and its comparisons with a reference.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/image.hpp>
#include <tessera/ops/movement.hpp>

#include "tools/viewer/session.hpp"

namespace tessera::viewer {
namespace {

Precision other(Precision precision) {
  return precision == Precision::Float32 ? Precision::Float16 : Precision::Float32;
}

bool same_but_for_ones(const Shape& a, const Shape& b) {
  const auto sizes = [](const Shape& shape) {
    std::vector<std::int64_t> kept(shape.begin(), shape.end());
    std::erase(kept, 1);
    return kept;
  };
  return sizes(a) == sizes(b);
}

/// Whether a lone array or picture stands for tensors of this shape. A picture also does with its channels
/// first.
bool stands_for(const Entry& lone, const Shape& shape) {
  const Shape& own = lone.record.shape;
  return same_but_for_ones(own, shape) ||
         (lone.is_picture && same_but_for_ones({own[2], own[0], own[1]}, shape));
}

/// Whether a reference is one array or picture, which has no name to go by. A complex one is two entries.
bool is_lone(const Run& reference) {
  const std::vector<Entry>& entries = reference.entries();
  return entries.size() == 1 || (entries.size() == 2 && entries[0].record.role == Role::Output &&
                                 entries[0].record.name.ends_with(".real"));
}

/// The entry of a lone reference that stands for this one.
std::optional<std::size_t> lone_counterpart(const Run& reference, const Entry& entry) {
  if (!is_lone(reference) || !stands_for(reference.entries().front(), entry.record.shape))
    return std::nullopt;
  if (reference.entries().size() == 1 || entry.record.name.ends_with(".real")) return 0;
  return entry.record.name.ends_with(".imag") ? std::optional<std::size_t>(1) : std::nullopt;
}

const char* describe_special(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Inf" : "-Inf";
  return "a value at float16's limit";
}

}  // namespace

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
  // A mask of -Inf is a weight like any other.
  if (entry.record.role == Role::Weight) return false;
  if (const std::optional<Extremes>& extremes = measure(index);
      !extremes || !extremes->special(entry.record.float16_storage))
    return false;
  const GpuTensor values(run_->values(index));
  const std::optional<Shape> element = analyst_.first_special(values, entry.record.float16_storage);
  if (!element) return false;

  select(index);
  difference_ = false;
  view_.adopt(entry.record.shape, entry.has_fourth_band);
  view_.reveal(*element);
  const Address address = address_of(values.texture.layout, *element);
  notice_ = fmt::format("'{}' is the first with {}, at {}.", entry.record.name,
                        describe_special(shaders_.probe(values, {&address, 1}).front()), to_string(*element));
  if (live() != nullptr && request_.fuse && entry.record.ops.size() > 1) {
    notice_ += " Press U and then N to find the op within it.";
  }
  return true;
}

void Session::find_special() {
  search(
      "Looking for NaN and Inf", [this](std::size_t index) { return select_if_special(index); },
      [] { return "No pass has NaN, Inf or a value at float16's limit."; });
}

void Session::find_value(float value) {
  post("Looking", [this, value] {
    if (const std::optional<Shape> element =
            shown_ ? analyst_.first_equal(shown_->values, value) : std::nullopt) {
      view_.reveal(*element);
      notice_ = fmt::format("The first {} is at {}.", value, to_string(*element));
    }
    return true;
  });
}

// Comparing

std::string Session::reference_name() const {
  if (!request_.reference.empty()) return short_name(request_.reference);
  return other(request_.settings.options.precision) == Precision::Float16 ? "float16" : "float32";
}

Run& Session::reference() {
  if (!request_.reference.empty()) {
    if (!reference_) reference_ = open_stored(engine_, request_.reference);
    return *reference_;
  }
  if (live() == nullptr) {
    throw Error(
        ErrorCode::Unsupported,
        "a dump cannot be run at another precision. Compare it with a picture, an .npy file or another dump");
  }
  const Position position = live()->position();
  // One that fails is dropped.
  std::unique_ptr<LiveRun> twin(static_cast<LiveRun*>(reference_.release()));
  if (!twin) {
    Request request = request_;
    request.position = position;
    request.settings.options.precision = other(request.settings.options.precision);
    request.settings.options.arithmetic = Precision::Float32;
    if (!other_engine_) other_engine_ = attach(request.settings);
    twin = std::make_unique<LiveRun>(*other_engine_, request, feed_);
  }
  if (std::unique_ptr<LiveRun> replanned = twin->replanned_for(position.frame)) twin = std::move(replanned);
  for (const auto& [step, controls] : twin->controls()) {
    // A kernel's file may have changed between the two readings.
    const auto own = live()->controls().find(step);
    if (own != live()->controls().end() && own->second->list.size() == controls->list.size())
      controls->list = own->second->list;
  }
  while (!twin->go_to(position, time_slice)) {
  }
  reference_ = std::move(twin);
  return *reference_;
}

std::optional<std::pair<GpuTensor, GpuTensor>> Session::with_reference(std::size_t index) {
  Run& wanted = reference();
  const Shape& shape = run_->entries()[index].record.shape;
  const std::optional<std::size_t> lone = lone_counterpart(wanted, run_->entries()[index]);
  const std::optional<std::size_t> counterpart = lone ? lone : wanted.counterpart(*run_, index);
  Tensor theirs = counterpart ? wanted.values(*counterpart) : Tensor();
  Tensor ours = theirs ? run_->values(index) : Tensor();
  if (!ours) return std::nullopt;
  if (lone && wanted.entries().front().is_picture) {
    // A file of bytes holds nothing outside 0..1, so neither side may.
    if (theirs.dtype() == DType::UInt8 && is_float(ours.dtype())) {
      theirs = from_image(theirs);
      ours = clip(ours, 0, 1);
    } else if (is_float(theirs.dtype()) && !is_float(ours.dtype())) {
      theirs = theirs * 255;
    }
    if (!same_but_for_ones(theirs.shape(), shape)) theirs = transpose(theirs, {2, 0, 1});
  }
  return std::pair(GpuTensor(ours), GpuTensor(theirs));
}

void Session::set_reference(const std::string& path) {
  post("Comparing", [this, path] {
    reference_ = path.empty() ? nullptr : open_stored(engine_, path);
    request_.reference = path;
    watch();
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
  if (entries[index].record.role == Role::Weight) return false;
  // A lone array is what the pipeline should end with, so earlier tensors of its shape are not meant.
  const Run& wanted = reference();
  const std::optional<std::size_t> lone = lone_counterpart(wanted, entries[index]);
  const auto is_meant = [&](const Entry& entry) { return lone_counterpart(wanted, entry) == lone; };
  if (lone && std::any_of(entries.begin() + index + 1, entries.end(), is_meant)) return false;
  const auto pair = with_reference(index);
  if (!pair) return false;
  ++compared_;
  const double drift = analyst_.drift(pair->first, pair->second);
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

}  // namespace tessera::viewer
