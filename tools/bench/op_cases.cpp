// Cases of a few ops each, with their scalar references.

#include <algorithm>
#include <cmath>

#include <tessera/ops.hpp>

#include "planned.hpp"

namespace tessera::bench {

namespace {

constexpr int small_op_count = 1000;

/// The sum over a 3x3 window.
template <class Term>
double window_sum(const Term& term) {
  return sum_of(9, [&](Size tap) { return term(tap / 3, tap % 3); });
}

Planned copy_work(const Shape& shape) {
  return {.inputs = {shape},
          .op = [](const Tensors& in) { return in[0] * 1.0F; },  // The factor is a uniform, so a pass runs.
          .expected = [](const Point& at, const Inputs& in) { return in[0][at]; }};
}

Planned transpose_work(const Shape& shape) {
  return {.inputs = {shape},
          .op = [](const Tensors& in) { return transpose(in[0]); },
          .expected = [](const Point& at, const Inputs& in) { return in[0][{at[1], at[0]}]; }};
}

Planned nhwc_to_nchw_work(const Shape& shape) {
  return {.inputs = {shape},
          .op = [](const Tensors& in) { return transpose(in[0], {0, 3, 1, 2}); },
          .expected = [](const Point& at, const Inputs& in) { return in[0][{at[0], at[2], at[3], at[1]}]; }};
}

Planned tile_work(Size rows, Size columns) {
  return {
      .inputs = {{rows, columns}},
      .op = [](const Tensors& in) { return tile(in[0], {8, 8}); },
      .expected = [=](const Point& at, const Inputs& in) { return in[0][{at[0] % rows, at[1] % columns}]; }};
}

Planned add_work(const Shape& shape) {
  return {.inputs = {shape, shape},
          .op = [](const Tensors& in) { return in[0] + in[1]; },
          .expected = [](const Point& at, const Inputs& in) { return in[0][at] + in[1][at]; }};
}

Planned chain_work(const Shape& shape) {
  const auto expected = [](const Point& at, const Inputs& in) {
    return std::tanh(1 / (1 + std::exp(-std::max(in[0][at] * in[1][at] + in[2][at], 0.0))));
  };
  return {.inputs = {shape, shape, shape},
          .op = [](const Tensors& in) { return tanh(sigmoid(relu(in[0] * in[1] + in[2]))); },
          .expected = expected};
}

Planned row_sum_work(Size rows, Size columns) {
  const auto expected = [=](const Point& at, const Inputs& in) {
    return sum_of(columns, [&](Size column) { return in[0][{at[0], column}]; });
  };
  return {.inputs = {{rows, columns}},
          .op = [](const Tensors& in) { return sum(in[0], {-1}); },
          .expected = expected};
}

Planned softmax_work(Size rows, Size columns) {
  const auto expected = [=](const Point& at, const Inputs& in) {
    return std::exp(in[0][at]) /
           sum_of(columns, [&](Size column) { return std::exp(in[0][{at[0], column}]); });
  };
  return {.inputs = {{rows, columns}},
          .op = [](const Tensors& in) { return softmax(in[0]); },
          .expected = expected};
}

Planned matmul_work(Size rows, Size columns, Size depth) {
  const auto expected = [=](const Point& at, const Inputs& in) {
    return sum_of(depth, [&](Size k) { return in[0][{at[0], k}] * in[1][{k, at[1]}]; });
  };
  return {.inputs = {{rows, depth}, {depth, columns}},
          .op = [](const Tensors& in) { return matmul(in[0], in[1]); },
          .expected = expected,
          .flops = 2.0 * rows * columns * depth};
}

Planned attention_work(Size heads, Size tokens, Size width) {
  const auto expected = [=](const Point& at, const Inputs& in) {
    double total = 0;
    const double sum = sum_of(tokens, [&](Size key) {
      const double score =
          sum_of(width, [&](Size k) { return in[0][{at[0], at[1], k}] * in[1][{at[0], key, k}]; });
      const double weight = std::exp(score / std::sqrt(width));
      total += weight;
      return weight * in[2][{at[0], key, at[2]}];
    });
    return sum / total;
  };
  const Shape shape{heads, tokens, width};
  return {.inputs = {shape, shape, shape},
          .op = [](const Tensors& in) { return attention(in[0], in[1], in[2]); },
          .expected = expected,
          .flops = 4.0 * heads * tokens * tokens * width};
}

/// A convolution of an NHWC input that keeps its height and width.
Planned conv_nhwc_work(const Shape& shape, Size outputs, Size window, Size groups) {
  const Size group_inputs = shape[3] / groups;
  const auto op = [=](const Tensors& in) {
    return conv(in[0], in[1],
                {.padding = {{window / 2, window / 2}}, .groups = groups, .channels_last = true});
  };
  const auto expected = [=](const Point& at, const Inputs& in) {
    const Size first = at[3] / (outputs / groups) * group_inputs;
    return sum_of(window * window, [&](Size tap) {
      const Size y = tap / window;
      const Size x = tap % window;
      return sum_of(group_inputs, [&](Size c) {
        return in[0][{at[0], at[1] + y - window / 2, at[2] + x - window / 2, first + c}] *
               in[1][{at[3], c, y, x}];
      });
    });
  };
  return {.inputs = {shape},
          .weights = {{outputs, group_inputs, window, window}},
          .op = op,
          .expected = expected,
          .flops = 2.0 * shape[1] * shape[2] * outputs * group_inputs * window * window};
}

/// One element after a chain of 3x3 layers, by way of the patch of each layer that it depends on.
double conv_chain_element(const Point& at, const Inputs& in) {
  const Shape& shape = in[0].shape;
  const Size layers = std::ssize(in) - 1;
  Data patch;
  for (Size layer = 0; layer <= layers; ++layer) {
    const Size reach = layers - layer;
    const Size side = 2 * reach + 1;
    Data next{{shape[1], side, side}, {}};
    for (Size i = 0; i < next.shape.elements(); ++i) {
      const Size channel = i / (side * side);
      const Size y = i / side % side;
      const Size x = i % side;
      const Point pixel{0, channel, at[2] - reach + y, at[3] - reach + x};
      const auto tap = [&](Size dy, Size dx) {
        return sum_of(shape[1],
                      [&](Size c) { return patch[{c, y + dy, x + dx}] * in[layer][{channel, c, dy, dx}]; });
      };
      const bool inside = pixel[2] >= 0 && pixel[2] < shape[2] && pixel[3] >= 0 && pixel[3] < shape[3];
      next.values.push_back(static_cast<float>(layer == 0 || !inside ? in[0][pixel] : window_sum(tap)));
    }
    patch = std::move(next);
  }
  return patch[{at[1], 0, 0}];
}

/// Layers of 3x3 on an NCHW input that keep its shape.
Planned conv_chain_work(const Shape& shape, int layers) {
  const auto op = [](const Tensors& in) {
    Tensor x = in[0];
    for (std::size_t layer = 1; layer < in.size(); ++layer) x = conv(x, in[layer], {.padding = {{1, 1}}});
    return x;
  };
  return {.inputs = {shape},
          .weights = std::vector<Shape>(layers, {shape[1], shape[1], 3, 3}),
          .weight_limit = 0.1F,  // Keeps the layers' results near 1.
          .op = op,
          .expected = conv_chain_element,
          .checked_points = 256 / layers,
          .flops = 18.0 * shape.elements() * shape[1],
          .layers = layers};
}

Planned resize_work(Size height, Size width) {
  const auto op = [=](const Tensors& in) {
    return resize(
        in[0], {.axes = {1, 2}, .sizes = {2 * height, 2 * width}, .coordinates = CoordinateMode::Asymmetric});
  };
  const auto expected = [=](const Point& at, const Inputs& in) {
    return sum_of(4, [&](Size tap) {
      const Size y = std::min((at[1] + tap / 2) / 2, height - 1);
      const Size x = std::min((at[2] + tap % 2) / 2, width - 1);
      return in[0][{at[0], y, x, at[3]}] / 4;
    });
  };
  return {.inputs = {{1, height, width, 3}}, .op = op, .expected = expected};
}

Case round_trip_case(const Shape& shape) {
  const auto run = [=](const Engine& engine) {
    Random random;
    const Data data = Data::random(shape, random);
    Data back;
    Result result =
        measure(engine, {.submit = [&] { back = download(engine.tensor(shape, data.values).eval()); }});
    check(result, back, [&](const Point& at) { return data[at]; }, tolerance_of(engine));
    return std::vector{result};
  };
  return {"round_trip", run};
}

/// Dependent adds, called one by one with no plan. Unless each is evaluated, the engine fuses them.
Case small_ops_case(std::string name, int count, bool evaluate_each) {
  const auto run = [=](const Engine& engine) {
    Random random;
    const Inputs data{Data::random({64, 64}, random), Data::random({64, 64}, random)};
    const Tensor a = engine.tensor(data[0].shape, data[0].values);
    const Tensor b = engine.tensor(data[1].shape, data[1].values);
    Tensor total;
    const auto submit = [&] {
      total = a;
      for (int i = 0; i < count; ++i) total = evaluate_each ? (total + b).eval() : total + b;
      total.eval();
    };
    Result result = measure(engine, {[&] { engine.eval({a, b}); }, submit});
    check(
        result, download(total), [&](const Point& at) { return data[0][at] + count * data[1][at]; },
        tolerance_of(engine));
    return std::vector{result};
  };
  return {std::move(name), run};
}

}  // namespace

std::vector<Case> peer_cases(int scale) {
  const Size k = scale;
  const Shape square{2048 * k, 2048};
  return {planned("transpose_2d", transpose_work(square)),
          planned("transpose_nhwc", nhwc_to_nchw_work({1, 512 * k, 512, 16})),
          planned("tile", tile_work(256 * k, 256)),
          planned("add", add_work(square)),
          planned("chain", chain_work(square)),
          planned("reduce_sum", row_sum_work(2048 * k, 2048)),
          planned("softmax", softmax_work(2048 * k, 1000)),
          planned("matmul_512", matmul_work(512 * k, 512, 512)),
          planned("matmul_1024", matmul_work(1024 * k, 1024, 1024)),
          planned("conv3x3", conv_nhwc_work({1, 128 * k, 128, 32}, 32, 3, 1)),
          planned("conv1x1", conv_nhwc_work({1, 56 * k, 56, 64}, 128, 1, 1)),
          planned("depthwise3x3", conv_nhwc_work({1, 112 * k, 112, 96}, 96, 3, 96)),
          planned("resize_bilinear", resize_work(540 * k, 960)),
          draw_case(scale),
          round_trip_case(square),
          small_ops_case("small_ops", small_op_count * scale, false)};
}

std::vector<Case> large_cases(int scale) {
  const Size k = scale;
  const Shape square{8192 * k, 8192};
  const auto queued = [](const std::string& name, const Planned& work) { return planned(name, work, true); };
  return {queued("copy_8192", copy_work(square)),
          queued("transpose_8192", transpose_work(square)),
          queued("tile_1024", tile_work(1024 * k, 1024)),
          queued("add_8192", add_work(square)),
          queued("row_sum_8192", row_sum_work(8192 * k, 8192)),
          queued("nhwc_to_nchw_256mb", nhwc_to_nchw_work({1, 2048 * k, 2048, 16})),
          queued("chain_8192", chain_work(square)),
          queued("softmax_8192", softmax_work(8192 * k, 8192)),
          queued("matmul_4096", matmul_work(4096 * k, 4096, 4096)),
          queued("matmul_197x3072x768", matmul_work(197 * k, 3072, 768)),
          queued("matmul_197x768x3072", matmul_work(197 * k, 768, 3072)),
          queued("matmul_1370x1536x384", matmul_work(1370 * k, 1536, 384)),
          queued("matmul_1370x384x1536", matmul_work(1370 * k, 384, 1536)),
          queued("attention_6x1370x64", attention_work(6 * k, 1370, 64)),
          queued("conv3x3_1024", conv_chain_work({1, 32, 1024 * k, 1024}, 1)),
          queued("conv3x3_1024_per_layer", conv_chain_work({1, 32, 1024 * k, 1024}, 8)),
          small_ops_case("small_ops_unfused", small_op_count * scale, true),
          plan_run_case()};
}

}  // namespace tessera::bench
