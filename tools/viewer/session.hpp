#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "tools/pipeline/engine_flags.hpp"
#include "tools/viewer/file_watch.hpp"
#include "tools/viewer/run.hpp"
#include "tools/viewer/view.hpp"

namespace tessera::viewer {

/// What is to be run, and what it is compared with.
struct Request {
  std::string input;  ///< An image, an .npy file or a dump.
  pipeline::Recipe recipe;
  pipeline::EngineSettings settings;
  bool fuse = true;
  std::int64_t step = 1;
  std::string reference;  ///< An .npy file or a dump. Without one, the other precision is the reference.
  io::DecodeOptions decode;
};

/// Those that it reads, among words that name none.
std::vector<std::string> files_of(const Request& request);

/// All that the viewer knows and does, apart from drawing. It needs its GL context current throughout.
///
/// Commands return at once and are carried out in order by `work`, so that the window stays alive. One that
/// fails sets `error`, and leaves the last good result in place.
class Session {
 public:
  Session(HostContext host, Request request);

  /// Whether `work` has anything to do, and what that is.
  [[nodiscard]] bool busy() const { return !jobs_.empty() || motion_ != Motion::Paused || stale_; }
  [[nodiscard]] std::string activity() const;
  /// Works for a moment. Throws only `UsageError`, if the steps are wrong from the start.
  void work();
  /// Reloads if a file has changed. Cheap enough to call several times a second.
  void watch_files();
  /// Drops the commands that are not done, and pauses.
  void cancel();

  void open(const std::string& input);
  void reload();
  void set_fusion(bool fuse);
  void select(std::size_t index);
  void select(const std::string& name);
  /// Selects the first tensor with a NaN, an Inf or a value at float16's limit.
  void find_special();
  /// The selected values as .npy or, for any other extension, their picture with a pixel for each cell.
  void save(const std::string& path);

  /// An empty path stands for the other precision.
  void set_reference(const std::string& path);
  void show_difference(bool show);
  /// Selects the first tensor that differs from the reference by more than `tolerance`.
  void find_drift();

  void go_to_step(std::int64_t step);
  void move_step(std::int64_t by);
  void play();
  void run_until_special();

  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const DeviceInfo& device() const { return engine_.device(); }
  [[nodiscard]] const std::optional<Run>& run() const { return run_; }
  [[nodiscard]] std::size_t selected() const { return selected_; }
  /// None while there is no run, or if the selected entry has no values.
  [[nodiscard]] const std::optional<Shown>& shown() const { return shown_; }
  [[nodiscard]] bool shows_difference() const { return difference_; }
  [[nodiscard]] bool moving() const { return motion_ != Motion::Paused; }
  [[nodiscard]] std::string reference_name() const;
  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] const std::string& notice() const { return notice_; }
  void dismiss_messages();

  View& view() { return view_; }
  TensorShaders& shaders() { return shaders_; }
  /// Of a difference, as a share of the reference's largest magnitude.
  float& tolerance() { return tolerance_; }

 private:
  enum class Motion { Paused, Playing, UntilSpecial };
  struct Job {
    std::string activity;
    std::function<bool()> advance;  ///< Tells whether the job is done.
  };

  /// Queues a job that is dropped if there is no run by its turn.
  void post(std::string activity, std::function<bool()> advance);
  /// Queues a search that calls `found` on each entry in turn, and else sets this notice.
  void search(std::string activity, std::function<bool(std::size_t)> found,
              std::function<std::string()> none);
  /// Replaces the run with one for the request as `change` leaves it.
  void load(std::function<void(Request&)> change);
  void adopt(Run run, Request request);
  void set_step(std::int64_t step);
  void move();
  void refresh();

  bool select_if_special(std::size_t index);
  bool select_if_drifted(std::size_t index);
  /// Brings the reference to the run's step.
  const Run& reference();
  /// The reference's values for an entry, if it has any.
  Tensor reference_tensor(std::size_t index);
  void attempt(const std::function<void()>& action);

  HostContext host_;
  Request request_;
  Engine engine_;
  std::optional<Engine> other_engine_;
  TensorShaders shaders_;
  Analyst analyst_;

  std::deque<Job> jobs_;
  Motion motion_ = Motion::Paused;
  FileWatch watch_;
  bool started_ = false;

  std::optional<Run> run_;
  std::optional<Run> reference_;
  std::size_t selected_ = 0;
  bool difference_ = false;
  float tolerance_ = 0.01F;
  int compared_ = 0;  ///< Tensors, in the last search for a drift.

  bool stale_ = false;  ///< `shown_` lags behind.
  std::optional<Shown> shown_;
  std::int64_t serial_ = 0;
  View view_;
  std::string error_;
  std::string notice_;
};

}  // namespace tessera::viewer
