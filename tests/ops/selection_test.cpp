// Ops with a capacity and a count.

#include <algorithm>
#include <numeric>
#include <random>

#include <tessera/ops.hpp>

#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

Engine rotated_engine() {
  return shared_engine(rotated_configurations(Catch::getResultCapture().getCurrentTestName()).front());
}

TEST_CASE("nonzero and compress keep their order, and count what passes the capacity", "[quick][selection]") {
  const Engine engine = rotated_engine();
  const Tensor x = engine.tensor({2, 3}, {0.0F, 5.0F, 0.0F, -1.0F, 0.0F, 7.0F});
  const auto [indices, count] = nonzero(x, 4);
  CHECK(read_computed(indices).values<double>() == Values{0, 1, 1, 0, 1, 2, 0, 0});
  CHECK(values_of(count) == Values{3});
  CHECK(values_of(nonzero(x, 2).count) == Values{3});
  CHECK(values_of(nonzero(x * 0).values) == Values(12, 0));
  CHECK(values_of(nonzero(zeros(engine, {0, 2}), 1).count) == Values{0});
  const Counted picked = compress(x, engine.tensor({2}, {false, true}), {.axis = 1});
  CHECK(values_of(picked.values) == Values{5, 0, 0, 0});
  CHECK(values_of(picked.count) == Values{1});
  CHECK_ERROR(compress(x, zeros(engine, {3})), InvalidArgument, "compress", "[3]");

  const Counted thirds = nonzero(equal(mod(arange(engine, 0, 3000), 3), 1), 1000);
  CHECK(values_of(thirds.values) == sequence(1000, 1, 3));
}

TEST_CASE("unique finds slices, sorted or in their first order", "[selection]") {
  const Engine engine = rotated_engine();
  const Tensor columns = engine.tensor({2, 5}, {2, 1, 2, 1, 2, 0, 9, 0, 3, 0});
  const Distinct sorted = unique(columns, {.axis = 1});
  CHECK(values_of(sorted.count) == Values{3});
  CHECK(values_of(sorted.values) == Values{1, 1, 2, 0, 0, 3, 9, 0, 0, 0});
  CHECK(values_of(sorted.first) == Values{3, 1, 0, 0, 0});
  CHECK(values_of(sorted.occurrences) == Values{1, 1, 3, 0, 0});
  CHECK(values_of(sorted.inverse) == Values{2, 1, 2, 0, 2});
  const Distinct in_order = unique(engine.tensor({4}, {7, 3, 7, 5}), {.sorted = false});
  CHECK(values_of(in_order.values) == Values{7, 3, 5, 0});
  CHECK(values_of(in_order.inverse) == Values{0, 1, 0, 2});
  CHECK(values_of(in_order.occurrences) == Values{2, 1, 1, 0});
}

/// One box at a time, against all that were kept.
std::vector<int> kept_boxes(const float* boxes, const float* scores, int count, float threshold,
                            std::size_t most) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](int i) { return scores[i]; });
  const auto overlaps = [&](std::ptrdiff_t i, std::ptrdiff_t j) {
    double common = 1;
    double first = 1;
    double second = 1;
    for (int axis = 0; axis < 2; ++axis) {
      const auto [a_low, a_high] = std::minmax(boxes[4 * i + axis], boxes[4 * i + axis + 2]);
      const auto [b_low, b_high] = std::minmax(boxes[4 * j + axis], boxes[4 * j + axis + 2]);
      common *= std::max(0.0F, std::min(a_high, b_high) - std::max(a_low, b_low));
      first *= a_high - a_low;
      second *= b_high - b_low;
    }
    return common > 0.300048828125 * (first + second - common);
  };
  std::vector<int> kept;
  for (const int box : order) {
    if (scores[box] > threshold && kept.size() < most &&
        std::ranges::none_of(kept, [&](int better) { return overlaps(better, box); }))
      kept.push_back(box);
  }
  return kept;
}

// The threshold is a half too, and no ratio of these areas equals it.
TEST_CASE("suppression is greedy within each class, across many words of boxes", "[selection]") {
  constexpr std::int64_t batch = 2;
  constexpr std::int64_t classes = 3;
  // With this small a budget, a work group takes 512 boxes at a time.
  const auto [count, most] = GENERATE(table<std::int64_t, std::size_t>(
      {{301, 3}, {301, 40}, {301, 1000}, {1101, 90}, {1101, 2000}, {16400, 2000}}));
  EngineOptions options = engine_options();
  options.pass_budget = 4e6;
  std::minstd_rand random(7);
  std::vector<float> boxes(batch * count * 4);
  std::vector<float> scores(batch * classes * count);
  for (float& corner : boxes) corner = static_cast<float>(random() % 32);
  for (float& score : scores) score = static_cast<float>(random() % 64) / 64;
  Values want;
  for (std::int64_t group = 0; group < batch * classes; ++group) {
    const std::int64_t picture = group / classes;
    for (const int box : kept_boxes(&boxes[picture * count * 4], &scores[group * count],
                                    static_cast<int>(count), 0.25F, most))
      want.insert(want.end(), {static_cast<double>(picture), static_cast<double>(group % classes),
                               static_cast<double>(box)});
  }

  const Engine engine = count == 1101 ? make_engine(options) : rotated_engine();
  const Tensor input = engine.input({batch, classes, count});
  const Counted found =
      non_max_suppression(engine.tensor({batch, count, 4}, boxes), input,
                          {.iou = 0.300048828125F, .threshold = 0.25F, .max_per_class = most});
  const Plan plan = engine.compile({input}, {found.values, found.count});
  CHECK_FALSE(plan.waits());
  const std::vector<Tensor> results = plan.run({engine.tensor(input.shape(), scores)});
  CHECK(results[1].read<int>().at(0) * 3 == std::ssize(want));
  want.resize(found.values.shape().elements());
  CHECK(values_of(results[0]) == want);
  CHECK(values_of(plan.run({zeros(engine, input.shape())})[1]) == Values{0});
}

}  // namespace
}  // namespace tessera::testing
