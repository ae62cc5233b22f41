#pragma once

// Cases, and the rules by which they are timed and checked. They are those of the harness in peers/.

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench.hpp"

namespace tessera::bench {

struct Result {
  std::string name;
  double first_ms = 0;  ///< With compiling and uploading.
  double median_ms = 0;
  double min_ms = 0;
  double submit_ms = 0;     ///< The median time before waiting for the GPU.
  std::int64_t passes = 0;  ///< Of one run.
  int samples = 0;
  int runs_per_sample = 1;
  double bytes = 0;  ///< That a run must read and write, where that bounds its speed.
  double flops = 0;
  std::optional<double> relative_error;
  std::string error;  ///< Empty if all went well.
};

struct Case {
  std::string name;
  /// Results without a name get the case's.
  std::function<std::vector<Result>(const Engine&)> run;
  std::function<PlanCase(const Engine&)> plan;  ///< If it is a plan on tensors.
  std::function<Plan(const Engine&)> deferred;  ///< If it is any plan: that, without data or compiling.
};

std::vector<Case> peer_cases(int scale);
std::vector<Case> large_cases(int scale);
std::vector<Case> pipeline_cases(int scale);
/// Those that need a context whose textures the benchmark owns.
Case draw_case(int scale);
Case plan_run_case();
/// Those that need ONNX. Without it they throw `Unsupported`.
std::vector<Case> model_cases(const std::string& path, const std::vector<std::string>& input_shapes);
Case background_blur_case(const std::string& portrait_model_path);

struct Workload {
  /// Timed as part of the first run only.
  std::function<void()> prepare = [] {};
  std::function<void()> submit;
  /// Lets a GPU get several short runs before each wait, which hides the cost of waiting. Software renderers
  /// never do: they drop a queued draw that a later one covers.
  bool may_queue = false;
};

/// Times one cold run, discards a second, and then takes 5 to 50 samples in about two seconds. Each ends when
/// the GPU has finished.
Result measure(const Engine& engine, const Workload& workload);

/// Numbers in (0, 1), the same as the peers get.
class Random {
 public:
  double next() {
    state_ = state_ * 48271 % modulus;
    return static_cast<double>(state_) / modulus;
  }

 private:
  static constexpr std::int64_t modulus = 2147483647;
  std::int64_t state_ = 1;
};

/// An index of up to four axes.
using Point = std::array<std::int64_t, 4>;

/// Row-major values on the host.
struct Data {
  Shape shape;
  std::vector<float> values;

  static Data random(const Shape& shape, Random& random, float low = -1, float high = 1);
  /// 0 outside the shape.
  double operator[](const Point& at) const;
};

/// Compares random elements of `actual` with a scalar reference, and notes in `result` the largest difference
/// relative to the largest expected magnitude. Past `tolerance` that is an error.
void check(Result& result, const Data& actual, const std::function<double(const Point&)>& expected,
           double tolerance, int points = 256);
/// What the peers are held to, or what float16 storage allows.
double tolerance_of(const Engine& engine);

}  // namespace tessera::bench
