#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "tools/pipeline/detector.hpp"
#include "tools/pipeline/found_boxes.hpp"
#include "tools/viewer/feed.hpp"
#include "tools/viewer/run.hpp"

namespace tessera::viewer {

/// A pipeline's plan, and the tensors of one of its steps.
///
/// It keeps the results of as many passes as fit in a share of the memory budget. For any other it runs the
/// step again, from the same arguments and states, which gives the same bits.
class LiveRun : public Run {
 public:
  using StepControls = std::map<std::size_t, std::shared_ptr<pipeline::Controls>>;

  /// Reads the steps' files and the request's frame, and plans. There are no entries before `go_to` is done.
  LiveRun(const Engine& engine, const Request& request, std::shared_ptr<Feed> feed);
  /// Null if this run's plan takes the frame. Otherwise a run of the same steps and controls whose plan does.
  std::unique_ptr<LiveRun> replanned_for(std::int64_t frame);

  /// Works for about this long towards recording the position with the controls' present numbers, and tells
  /// whether that is done. A plan with state gets to an earlier position by running again from the start.
  bool go_to(Position position, std::chrono::microseconds slice);
  Tensor values(std::size_t index) override;
  /// Puts the controls back to the numbers of the recorded step, and makes the recipe say so.
  void revert_controls(pipeline::Recipe& recipe);
  /// Lets go of the passes' results until they are next asked for.
  void release() { kept_.clear(); }

  [[nodiscard]] Position position() const { return position_; }
  [[nodiscard]] std::int64_t steps() const { return graph_.steps; }
  [[nodiscard]] bool has_state() const { return !graph_.options.updates.empty(); }
  [[nodiscard]] const pipeline::Pipeline& pipeline() const { return *pipeline_; }
  [[nodiscard]] const StepControls& controls() const { return graph_.controls; }
  /// What a detector found in the first entry. None unless the request had `--boxes`. Blocks.
  [[nodiscard]] std::vector<pipeline::FoundBox> boxes(const pipeline::BoxOptions& options) const;

 private:
  using Numbers = std::vector<std::vector<float>>;
  /// An output of a pass.
  struct Written {
    std::size_t pass = 0;
    std::size_t output = 0;
  };

  LiveRun(const LiveRun& sibling, std::int64_t frame, Feed::Frame loaded);
  void plan();
  void plan_candidates();
  void hold(std::int64_t frame);
  [[nodiscard]] bool repeats() const { return graph_.steps > 1; }
  [[nodiscard]] Numbers control_numbers() const;
  [[nodiscard]] std::vector<Tensor> present_states() const;
  void set_states(const std::vector<Tensor>& states) const;
  /// Brings the states to where the position's step starts, or works at that until the deadline.
  bool catch_up(Position position, std::chrono::steady_clock::time_point deadline);
  /// Runs the recorded step from the present states, and keeps the passes around `focus_`.
  unstable::Capture capture();
  void record(Position position);

  // In live_entries.cpp.
  [[nodiscard]] unstable::Recording inputs() const;
  [[nodiscard]] unstable::Recording outputs(const std::vector<Tensor>& results) const;
  void list_entries(const std::vector<unstable::PassInfo>& passes, const std::vector<Tensor>& results);
  void renew_entries(const unstable::Capture& captured);

  std::shared_ptr<const pipeline::Pipeline> pipeline_;
  std::shared_ptr<Feed> feed_;
  bool fuse_;
  pipeline::BoxOptions box_options_;

  std::int64_t held_frame_;
  Feed::Frame held_;
  pipeline::Graph graph_;
  Plan plan_;
  std::vector<std::uint64_t> pass_bytes_;
  /// From the results to a detector's candidates. It is apart, since a search must not stop at their -Inf.
  Plan candidates_;
  pipeline::Placement box_placement_;

  /// The steps that the plan's states have taken, and with which controls. Unknown after a failure.
  std::optional<std::int64_t> steps_taken_;
  Numbers taken_with_;

  // The recorded step.
  Position position_;
  std::optional<Numbers> recorded_with_;
  std::vector<Argument> arguments_;
  std::vector<Tensor> states_;
  std::vector<Tensor> results_;
  std::vector<std::vector<Tensor>> kept_;  ///< By pass.
  std::pair<std::size_t, std::size_t> kept_range_;
  std::size_t focus_ = 0;  ///< The pass that was last asked for.

  // By entry.
  std::vector<Tensor> tensors_;  ///< Of those that are no pass.
  std::vector<std::optional<Written>> written_;
  std::map<std::size_t, std::size_t> control_entries_;  ///< By the position among the plan's inputs.
};

}  // namespace tessera::viewer
