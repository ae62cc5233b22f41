#include "measure.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace tessera::bench {

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t min_samples = 5;
constexpr std::size_t max_samples = 50;
constexpr double budget_ms = 2000;
/// Queued runs fill a sample of about this length.
constexpr double queue_ms = 20;
constexpr double max_queued_runs = 100;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Sample {
  double total_ms;
  double submit_ms;
};

Sample take_sample(const Engine& engine, const Workload& workload, int runs) {
  const auto start = Clock::now();
  for (int run = 0; run < runs; ++run) workload.submit();
  const double submit_ms = milliseconds_since(start);
  engine.finish();
  return {milliseconds_since(start) / runs, submit_ms / runs};
}

}  // namespace

Result measure(const Engine& engine, const Workload& workload) {
  Result result;
  engine.finish();
  const auto cold = Clock::now();
  workload.prepare();
  take_sample(engine, workload, 1);
  result.first_ms = milliseconds_since(cold);

  const double warm_ms = take_sample(engine, workload, 1).total_ms;
  if (workload.may_queue && !engine.device().software) {
    result.runs_per_sample = static_cast<int>(std::clamp(queue_ms / warm_ms, 1.0, max_queued_runs));
  }

  const Statistics before = engine.statistics();
  std::vector<double> totals;
  std::vector<double> submits;
  const auto start = Clock::now();
  while (totals.size() < min_samples ||
         (totals.size() < max_samples && milliseconds_since(start) < budget_ms)) {
    const Sample sample = take_sample(engine, workload, result.runs_per_sample);
    totals.push_back(sample.total_ms);
    submits.push_back(sample.submit_ms);
  }
  result.samples = static_cast<int>(totals.size());
  result.median_ms = median(totals);
  result.min_ms = std::ranges::min(totals);
  result.submit_ms = median(submits);

  const Statistics after = engine.statistics();
  const int runs = result.samples * result.runs_per_sample;
  result.passes = (after.passes - before.passes) / runs;
  if (result.passes == 0 && after.downloads - before.downloads < runs)
    result.error = "a timed run did no GPU work";
  return result;
}

Data Data::random(const Shape& shape, Random& random, float low, float high) {
  Data data{shape, std::vector<float>(shape.elements())};
  for (float& value : data.values) value = static_cast<float>(low + (high - low) * random.next());
  return data;
}

double Data::operator[](const Point& at) const {
  std::int64_t position = 0;
  auto coordinate = at.begin();
  for (const std::int64_t size : shape) {
    if (*coordinate < 0 || *coordinate >= size) return 0;
    position = position * size + *coordinate++;
  }
  return values[position];
}

void check(Result& result, const Data& actual, const std::function<double(const Point&)>& expected,
           double tolerance, int points) {
  Random random;
  double difference = 0;
  double magnitude = 0;
  for (int i = 0; i < points && !std::isnan(difference); ++i) {
    Point at{};
    for (int axis = 0; axis < actual.shape.rank(); ++axis) {
      at[axis] = static_cast<std::int64_t>(random.next() * static_cast<double>(actual.shape[axis]));
    }
    const double wanted = expected(at);
    difference = std::max(std::abs(actual[at] - wanted), difference);  // In this order, NaN wins.
    magnitude = std::max(magnitude, std::abs(wanted));
  }
  result.relative_error = difference == 0 ? 0 : difference / magnitude;
  if (!(*result.relative_error <= tolerance)) {
    result.error = "wrong result: relative error " + std::to_string(*result.relative_error);
  }
}

double tolerance_of(const Engine& engine) {
  const EngineOptions& options = engine.options();
  return options.precision == Precision::Float32 && options.arithmetic == Precision::Float32 ? 1e-3 : 2e-2;
}

}  // namespace tessera::bench
