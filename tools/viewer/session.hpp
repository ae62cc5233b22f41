#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tools/viewer/file_watch.hpp"
#include "tools/viewer/graph_layout.hpp"
#include "tools/viewer/live_run.hpp"
#include "tools/viewer/view.hpp"

namespace tessera::viewer {

/// The two parts of a `Position`.
enum class Timeline { Frames, Steps };

/// A tensor that is shown along with the selected one.
struct Companion {
  std::size_t index = 0;
  View view;
  std::optional<Shown> shown;
};

/// Of all the engines and the viewer's own shaders together.
struct Resources {
  std::size_t texture_bytes = 0;
  std::size_t peak_texture_bytes = 0;
  std::int64_t programs = 0;  ///< Compiled or loaded.
};

/// All that the viewer knows and does, apart from drawing. It needs its GL context current throughout.
///
/// Commands return at once and are carried out in order by `work`, so that the window stays alive. One that
/// fails sets `error`, and leaves the last good result in place.
class Session {
 public:
  Session(HostContext host, Request request);

  /// Whether `work` has anything to do, and what that is.
  [[nodiscard]] bool busy() const { return !activity().empty(); }
  [[nodiscard]] std::string activity() const;
  /// Whether all that is left is to take the extremes of entries.
  [[nodiscard]] bool only_surveys() const;
  /// Whether a command is waiting or under way.
  [[nodiscard]] bool has_jobs() const { return !jobs_.empty(); }
  /// Works for a moment. Throws only `UsageError`, if the steps are wrong from the start.
  void work();
  /// Reloads if a file has changed. Cheap enough to call several times a second.
  void watch_files();
  /// Drops the commands that are not done, with any change to the controls that waits for them, and pauses.
  void cancel();

  // In session_loading.cpp.
  /// Another input for the same steps. A model takes the place of both.
  void open(const std::string& path);
  void reload();
  void set_fusion(bool fuse);

  // In session_showing.cpp.
  void select(std::size_t index);
  void select(const std::string& name);
  /// Keeps the selected tensor on one side of a split view, or ends that.
  void toggle_pin();
  void show_over_input(bool over);
  /// The selected values as .npy or, for any other extension, their picture with a pixel for each cell.
  void save(const std::string& path);

  // In session_controls.cpp.
  /// Of `live()->controls()`. Changes that come faster than the pipeline runs are taken together.
  void set_control(std::size_t step, std::size_t control, const std::vector<float>& numbers);
  void reset_controls();
  void set_box_limits(float threshold, float iou);
  /// The shell command that gives what is selected. Needs a run.
  [[nodiscard]] std::string command() const;

  // In session_search.cpp.
  /// Selects the first tensor, weights aside, with a NaN, an Inf or a value at float16's limit.
  void find_special();
  /// Marks the first of the shown values that equals this one.
  void find_value(float value);
  /// An empty path stands for the other precision.
  void set_reference(const std::string& path);
  void show_difference(bool show);
  /// Selects the first tensor that differs from the reference by more than `tolerance`.
  void find_drift();
  [[nodiscard]] std::string reference_name() const;

  // In session_timeline.cpp. Places on a timeline count from 0.
  [[nodiscard]] std::int64_t length(Timeline timeline) const;
  [[nodiscard]] std::int64_t place(Timeline timeline) const;
  /// The one that the keys move along.
  [[nodiscard]] Timeline main_timeline() const;
  void go_to(Timeline timeline, std::int64_t place);
  void move(Timeline timeline, std::int64_t by);
  void play(Timeline timeline);
  void run_until_special();

  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const DeviceInfo& device() const { return engine_.device(); }
  [[nodiscard]] Resources resources() const;
  /// Null until something has loaded. The last two also for a dump.
  [[nodiscard]] const Run* run() const { return run_.get(); }
  [[nodiscard]] const LiveRun* live() const { return dynamic_cast<const LiveRun*>(run_.get()); }
  [[nodiscard]] const Feed* feed() const { return feed_.get(); }
  [[nodiscard]] const GraphLayout& graph() const { return graph_; }
  [[nodiscard]] std::size_t selected() const { return selected_; }
  /// None while there is no run, or if the selected entry has no values.
  [[nodiscard]] const std::optional<Shown>& shown() const { return shown_; }
  [[nodiscard]] const std::optional<Companion>& pinned() const { return pinned_; }
  /// The input, while the view lies over it.
  [[nodiscard]] const std::optional<Companion>& backdrop() const { return backdrop_; }
  [[nodiscard]] bool has_input_picture() const;
  /// In the pixels of the first entry.
  [[nodiscard]] const std::vector<pipeline::FoundBox>& boxes() const { return boxes_; }
  [[nodiscard]] bool shows_difference() const { return difference_; }
  [[nodiscard]] bool moving() const { return motion_ != Motion::Paused; }
  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] const std::string& notice() const { return notice_; }
  void tell(std::string notice) { notice_ = std::move(notice); }
  void dismiss_messages();

  View& view() { return view_; }
  TensorShaders& shaders() { return shaders_; }
  /// Of a difference, as a share of the reference's largest magnitude.
  float& tolerance() { return tolerance_; }

 private:
  using Clock = std::chrono::steady_clock;
  /// How long work goes on between two frames of the window.
  static constexpr std::chrono::milliseconds time_slice{150};

  enum class Motion { Paused, Playing, UntilSpecial };
  /// What the changes to the controls call for.
  enum class Edit { None, Rerun, Replan };
  enum class Reread { Steps, StepsAndInputs };
  struct Job {
    std::string activity;
    std::function<bool()> advance;  ///< Tells whether the job is done.
  };

  [[nodiscard]] Engine attach(const pipeline::EngineSettings& settings) const;
  [[nodiscard]] std::vector<const Engine*> engines() const;
  void attempt(const std::function<void()>& action);
  /// Queues a job that is dropped if there is no run by its turn.
  void post(std::string activity, std::function<bool()> advance);
  /// Replaces the run with one for the request as `change` leaves it. That is called more than once.
  void load(Reread reread, std::function<void(Request&)> change);
  void watch();
  void adopt(std::unique_ptr<Run> run);
  /// The run has other values now.
  void values_changed();
  void refresh();
  [[nodiscard]] std::optional<Shown> show(std::size_t index, const Tensor& values);
  /// Takes an entry's extremes, unless it has them.
  const std::optional<Extremes>& measure(std::size_t index);
  void survey();

  /// Queues a search that calls `found` on each entry in turn, and else sets this notice.
  void search(std::string activity, std::function<bool(std::size_t)> found,
              std::function<std::string()> none);
  bool select_if_special(std::size_t index);
  bool select_if_drifted(std::size_t index);
  /// Brings the reference to the run's position and controls.
  Run& reference();
  /// An entry's values and the reference's, made comparable. None if it has no counterpart.
  std::optional<std::pair<GpuTensor, GpuTensor>> with_reference(std::size_t index);

  /// Works towards showing `request_.position`, and tells whether that is done.
  bool travel();
  void set_place(Timeline timeline, std::int64_t place);
  void keep_moving();

  HostContext host_;
  Request request_;
  pipeline::Recipe first_recipe_;  ///< Before any control was changed.
  Engine engine_;
  std::optional<Engine> other_engine_;
  TensorShaders shaders_;
  Analyst analyst_;

  std::deque<Job> jobs_;
  Edit edit_ = Edit::None;
  Motion motion_ = Motion::Paused;
  Timeline moving_along_ = Timeline::Steps;
  Clock::time_point next_frame_due_;
  FileWatch watch_;
  bool started_ = false;

  std::shared_ptr<Feed> feed_;
  std::unique_ptr<Run> run_;
  std::unique_ptr<LiveRun> next_run_;  ///< While it is being compiled.
  std::unique_ptr<Run> reference_;
  GraphLayout graph_;
  std::size_t selected_ = 0;
  std::size_t surveyed_ = 0;  ///< Entries, from the first, whose extremes are not to be taken any more.
  bool difference_ = false;
  float tolerance_ = 0.01F;
  int compared_ = 0;  ///< Tensors, in the last search for a drift.

  bool stale_ = false;              ///< What is shown lags behind.
  std::int64_t values_serial_ = 0;  ///< What is shown with a serial up to this one is of earlier values.
  std::optional<Shown> shown_;
  std::optional<Companion> pinned_;
  std::optional<Companion> backdrop_;
  std::vector<pipeline::FoundBox> boxes_;
  std::int64_t serial_ = 0;
  View view_;
  std::string error_;
  std::string notice_;
};

}  // namespace tessera::viewer
