// Cases of what lies around a model: suppression, crops, filters, transforms, sorting and scattering.

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include <tessera/ops.hpp>

#include "planned.hpp"

namespace tessera::bench {
namespace {

/// For a reference that computes its whole result, of rank 1, at once.
template <class Compute>
auto computed_once(const Compute& compute) {
  return [compute, values = std::make_shared<std::vector<float>>()](const Point& at, const Inputs& in) {
    if (values->empty()) *values = compute(in);
    return (*values)[at[0]];
  };
}

/// One in 28 passes the threshold: about 300 of 8,400. The result is the best scores that survive.
Planned suppression_work(Size count) {
  constexpr float threshold = 1 - 2.0F / 28;
  constexpr Size capacity = 100;
  const auto op = [](const Tensors& in) {
    const Tensors parts = split_evenly(in[0], 2, 1);
    const Tensor boxes = concat({parts[0], parts[0] + 0.3F + 0.1F * parts[1]}, 1);
    return select_detections(boxes, in[1], {.threshold = threshold, .capacity = capacity}).scores;
  };
  const auto greedy = [count](const Inputs& in) {
    const auto side = [&](Size box, Size axis) { return 0.3 + 0.1 * in[0][{box, 2 + axis}]; };
    const auto overlaps = [&](Size a, Size b) {
      double shared = 1;
      for (const Size axis : {0, 1}) {
        const double shift = in[0][{b, axis}] - in[0][{a, axis}];
        shared *= std::max(0.0, std::min(side(a, axis), shift + side(b, axis)) - std::max(0.0, shift));
      }
      return 3 * shared > side(a, 0) * side(a, 1) + side(b, 0) * side(b, 1);
    };
    std::vector<Size> order;
    for (Size box = 0; box < count; ++box) {
      if (in[1].values[box] > threshold) order.push_back(box);
    }
    std::ranges::stable_sort(order, std::greater(), [&](Size box) { return in[1].values[box]; });
    std::vector<Size> kept;
    std::vector<float> scores;
    for (const Size box : order) {
      if (std::ranges::any_of(kept, [&](Size better) { return overlaps(better, box); })) continue;
      kept.push_back(box);
      scores.push_back(in[1].values[box]);
    }
    scores.resize(capacity);
    return scores;
  };
  return {.inputs = {{count, 4}, {count}}, .op = op, .expected = computed_once(greedy)};
}

/// Each box has 224 pixels a side, so that a result is the mean of four.
Planned crop_work(Size count) {
  const auto corner = [](Size box) { return std::array{box * 53 % 1696, box * 101 % 856}; };
  const auto op = [=](const Tensors& in) {
    std::vector<float> boxes(4 * count);
    for (Size i = 0; i < 4 * count; ++i)
      boxes[i] = static_cast<float>(corner(i / 4)[i % 2] + i / 2 % 2 * 224);
    return crop_and_resize(in[0], in[0].engine().tensor({count, 4}, boxes), {.height = 112, .width = 112});
  };
  const auto expected = [=](const Point& at, const Inputs& in) {
    const auto [x, y] = corner(at[0]);
    return sum_of(4, [&, x = x, y = y](Size tap) {
      return in[0][{0, at[1], y + 2 * at[2] + tap / 2, x + 2 * at[3] + tap % 2}] / 4;
    });
  };
  return {.inputs = {{1, 3, 1080, 1920}}, .op = op, .expected = expected};
}

Planned fft_work(Size rows, Size columns) {
  const auto expected = [=](const Point& at, const Inputs& in) {
    const auto turn = [](Size steps, Size period) {
      return std::polar(
          1.0, -2 * std::numbers::pi * static_cast<double>(steps % period) / static_cast<double>(period));
    };
    std::vector<std::complex<double>> across(columns);
    for (Size x = 0; x < columns; ++x) across[x] = turn(x * at[1], columns);
    return sum_of(rows, [&](Size y) {
      std::complex<double> row;
      for (Size x = 0; x < columns; ++x)
        row += std::complex<double>(in[0][{y, x}], in[1][{y, x}]) * across[x];
      return (row * turn(y * at[0], rows)).real();
    });
  };
  // The passes write both parts, though only one is checked.
  return {.inputs = {{rows, columns}, {rows, columns}},
          .op = [](const Tensors& in) { return real(fft(complex(in[0], in[1]), {.axes = {0, 1}})); },
          .expected = expected,
          .checked_points = 8};
}

/// `by_indices` finds the order too, as PyTorch always does.
Planned sort_work(Size count, bool by_indices) {
  const auto sorted = [](const Inputs& in) {
    std::vector<float> values = in[0].values;
    std::ranges::sort(values);
    return values;
  };
  return {.inputs = {{count}},
          .op = [=](const Tensors& in) { return by_indices ? gather(in[0], argsort(in[0])) : sort(in[0]); },
          .expected = computed_once(sorted)};
}

/// The mean of `term(row, column)` around a pixel of a picture of this shape, whose edges repeat.
template <class Term>
double window_mean(const Shape& shape, Size row, Size column, Size radius, const Term& term) {
  const Size side = 2 * radius + 1;
  return sum_of(side * side,
                [&](Size tap) {
                  return term(std::clamp<Size>(row - radius + tap / side, 0, shape[0] - 1),
                              std::clamp<Size>(column - radius + tap % side, 0, shape[1] - 1));
                }) /
         static_cast<double>(side * side);
}

Planned box_work(const Shape& shape, int radius) {
  const auto expected = [=](const Point& at, const Inputs& in) {
    return window_mean(shape, at[0], at[1], radius, [&](Size y, Size x) { return in[0][{y, x, at[2]}]; });
  };
  return {.inputs = {shape},
          .op = [=](const Tensors& in) { return box_blur(in[0], radius); },
          .expected = expected};
}

/// A picture guides itself. Window means come from tables of sums, which doubles make exact enough.
Planned guided_work(const Shape& shape, int radius) {
  constexpr double epsilon = 0.25;
  const auto means = [=](std::vector<double> values) {
    for (const int axis : {0, 1}) {
      const Size stride = axis == 0 ? shape[1] : 1;
      std::vector<double> sums(shape[axis] + 2 * radius + 1);
      for (Size line = 0; line < shape[1 - axis]; ++line) {
        double* first = &values[line * (axis == 0 ? 1 : shape[1])];
        for (Size i = 1; i < std::ssize(sums); ++i)
          sums[i] = sums[i - 1] + first[stride * std::clamp<Size>(i - 1 - radius, 0, shape[axis] - 1)];
        for (Size i = 0; i < shape[axis]; ++i)
          first[stride * i] = (sums[i + 2 * radius + 1] - sums[i]) / (2 * radius + 1);
      }
    }
    return values;
  };
  const auto filtered = [=](const Inputs& in) {
    std::vector<float> x = in[0].values;
    std::vector<double> slopes(x.begin(), x.end());
    std::vector<double> offsets = means(slopes);
    for (double& value : slopes) value *= value;
    slopes = means(slopes);
    for (std::size_t i = 0; i < x.size(); ++i) {
      slopes[i] = 1 - epsilon / (slopes[i] - offsets[i] * offsets[i] + epsilon);
      offsets[i] *= 1 - slopes[i];
    }
    slopes = means(slopes);
    offsets = means(offsets);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(slopes[i] * x[i] + offsets[i]);
    return x;
  };
  return {
      .inputs = {shape},
      .op = [=](const Tensors& in) { return guided_filter(in[0], in[0], radius, epsilon); },
      .expected = [shape, whole = computed_once(filtered)](
                      const Point& at, const Inputs& in) { return whole({at[0] * shape[1] + at[1]}, in); }};
}

Planned scatter_work(Size count) {
  constexpr Size cells = 4096;
  const auto op = [=](const Tensors& in) {
    const Engine engine = in[0].engine();
    return scatter_elements(zeros(engine, {cells}), mod(arange(engine, 0, count) * 1597, cells), in[0], 0,
                            ScatterMode::AddInAnyOrder);
  };
  const auto sums = [=](const Inputs& in) {
    std::vector<float> values(cells);
    for (Size i = 0; i < count; ++i) values[i * 1597 % cells] += in[0].values[i];
    return values;
  };
  return {.inputs = {{count}}, .op = op, .expected = computed_once(sums)};
}

}  // namespace

std::vector<Case> pipeline_cases(int scale) {
  const Size k = scale;
  const auto queued = [](const std::string& name, const Planned& work) { return planned(name, work, true); };
  return {queued("nms_8400", suppression_work(8400 * k)),
          queued("crops_32", crop_work(32 * k)),
          queued("fft_2048", fft_work(2048 * k, 2048)),
          queued("sort_1m", sort_work(k << 20, false)),
          queued("argsort_1m", sort_work(k << 20, true)),
          queued("box_radius_4", box_work({1080 * k, 1920, 3}, 4)),
          queued("box_radius_64", box_work({1080 * k, 1920, 3}, 64)),
          queued("guided_radius_4", guided_work({1080 * k, 1920}, 4)),
          queued("guided_radius_64", guided_work({1080 * k, 1920}, 64)),
          queued("scatter_add_16384", scatter_work(16384 * k))};
}

}  // namespace tessera::bench
