// Runs seeded random graphs of ops against the reference: fused, unfused, evaluated at once and with a forced
// variant, in both stages.
//
//   random_graphs FIRST_SEED COUNT [MOST_OPS]
//
// Operands are small integers, so most graphs have exact results at any precision and in any order of
// summation. Each value carries a bound on its error, and ops that jump only take values that have none.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/ops/compare.hpp"
#include "tests/ops/reference/ops.hpp"
#include "tests/support/engines.hpp"

namespace tessera::testing {
namespace {

using reference::Sizes;

constexpr double largest_exact_half = 2048;
constexpr std::int64_t most_elements = 4000;

enum class Way { Fused, Unfused, AtOnce, Variant };

struct Node {
  reference::Tensor value;
  double error = 0;
  std::string text;
  int a = -1;  ///< Its operands, unless it is a leaf.
  int b = -1;
  std::function<Tensor(const Tensor&, const Tensor&)> build;
};

/// How an op treats its operands' errors.
struct Growth {
  double of_a = 1;
  double of_b = 1;
  double peak = 0;      ///< Bounds its partial results, where the result does not.
  bool rounds = false;  ///< Gives fractions even of integers.
  bool jumps = false;   ///< Is not continuous.
};

double magnitude(const reference::Tensor& x) {
  double largest = 0;
  for (const double value : x.values) largest = std::max(largest, std::abs(value));
  return largest;
}

template <class List>
std::string listing(const List& list) {
  std::string text;
  for (const auto entry : list) text += " " + std::to_string(entry);
  return text;
}

// Adds the expression in `a` and `b`, for the library and for the reference.
#define ADD(first, second, growth, detail, ...)                                       \
  append(                                                                             \
      first, second, growth, std::string(#__VA_ARGS__ " ;") + (detail),               \
      [=](const Tensor& a, [[maybe_unused]] const Tensor& b) { return __VA_ARGS__; }, \
      [=](const reference::Tensor& a, [[maybe_unused]] const reference::Tensor& b) {  \
        using namespace reference;                                                    \
        return __VA_ARGS__;                                                           \
      })

class Graph {
 public:
  Graph(unsigned seed, int most_ops, Precision precision)
      : random_(seed), unit_(precision == Precision::Float16 ? 2e-3 : 1e-5) {
    Sizes shape(pick(0, 9) == 0 ? pick(0, 6) : pick(2, 4));
    for (auto& size : shape) size = pick(1, shape.size() > 4 ? 3 : shape.size() > 2 ? 7 : 40);
    leaf(shape);
    for (int ops = pick(2, most_ops), tries = 0; ops > 0 && tries < 1000; ++tries) {
      const std::size_t before = nodes_.size();
      const int x = pick(0, 3) == 0 ? pick(0, last()) : last();
      const int family = pick(0, 9);
      const bool added = family < 3 ? add_elementwise(x) : family < 7 ? add_movement(x) : add_block(x);
      if (added) --ops;
      if (!added) nodes_.resize(before);
    }
    outputs_ = {last(), pick(0, last())};
  }

  int pick(int low, std::int64_t high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  /// In a plan, some of the leaves are inputs and the others constants.
  [[nodiscard]] std::vector<Tensor> run(const Engine& engine, Way way) const {
    std::vector<Tensor> tensors;
    std::vector<Tensor> inputs;
    std::vector<Argument> arguments;
    for (const Node& node : nodes_) {
      if (node.build) {
        tensors.push_back(node.build(tensors[node.a], tensors[node.b]));
      } else if (tensors.size() % 3 != 0) {
        tensors.push_back(engine.tensor(to_array(node.value)));
      } else if (way != Way::AtOnce) {
        tensors.push_back(inputs.emplace_back(engine.input(Shape(node.value.shape), node.value.dtype)));
        arguments.emplace_back(upload_poisoned(engine, node.value));
      } else {
        tensors.push_back(upload_poisoned(engine, node.value));
      }
    }
    std::vector<Tensor> outputs{tensors[outputs_[0]], tensors[outputs_[1]]};
    if (way == Way::AtOnce) {
      engine.eval(outputs);
      return outputs;
    }
    const auto compile = [&] {
      return engine.compile(inputs, {outputs[0], outputs[1]}, {.fuse = way != Way::Unfused});
    };
    unstable::force_variant(engine, "*", "");
    if (way != Way::Variant) return compile().run(arguments);
    const std::string variant = some_variant(compile());
    unstable::force_variant(engine, "*", variant);
    const Plan plan = compile();
    if (!variant.empty() &&
        std::ranges::count(unstable::passes(plan), variant, &unstable::PassInfo::variant) == 0)
      throw std::runtime_error("no pass took the variant " + variant);
    return plan.run(arguments);
  }

  [[nodiscard]] std::string difference_from_reference(const std::vector<Tensor>& results) const {
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Node& node = nodes_[outputs_[i]];
      const std::string found = difference(results[i].read_array(), node.value, {.absolute = node.error});
      if (!found.empty()) return "%" + std::to_string(outputs_[i]) + ": " + found;
    }
    return {};
  }

  void print(std::ostream& out) const {
    for (int i = 0; i <= last(); ++i) {
      const Node& node = nodes_[i];
      out << "  %" << i << ' ' << to_string(Shape(node.value.shape)) << ' ' << to_string(node.value.dtype);
      if (node.build) out << " = " << node.text << " ; a = %" << node.a << ", b = %" << node.b;
      out << '\n';
    }
  }

 private:
  /// One of the variants of the pass that has most.
  [[nodiscard]] std::string some_variant(const Plan& plan) const {
    std::vector<std::string> variants{""};
    for (const unstable::PassInfo& pass : unstable::passes(plan)) {
      if (pass.variants.size() > variants.size()) variants = pass.variants;
    }
    return variants[std::mt19937(random_)() % variants.size()];
  }

  [[nodiscard]] int last() const { return static_cast<int>(nodes_.size()) - 1; }
  [[nodiscard]] double bound(int node) const { return magnitude(nodes_[node].value) + nodes_[node].error; }

  int leaf(const Sizes& shape, DType dtype = DType::Float32, double range = 3) {
    reference::Tensor values = random_values(random_, shape, DType::Int32, -range, range, false);
    values.dtype = dtype;
    nodes_.push_back({.value = values});
    return last();
  }

  /// An earlier value of the same shape, or a new one that broadcasts to it.
  int partner(int x) {
    Sizes shape = nodes_[x].value.shape;
    const int earlier = pick(0, last());
    if (nodes_[earlier].value.shape == shape) return earlier;
    shape.erase(shape.begin(), shape.begin() + pick(0, std::ssize(shape) / 2));
    for (auto& size : shape) size = pick(0, 3) == 0 ? 1 : size;
    return leaf(shape, pick(0, 3) == 0 ? DType::Int32 : DType::Float32);
  }

  bool append(
      int a, int b, const Growth& growth, std::string text,
      std::function<Tensor(const Tensor&, const Tensor&)> build,
      const std::function<reference::Tensor(const reference::Tensor&, const reference::Tensor&)>& expected) {
    Node node{expected(nodes_[a].value, nodes_[b].value), 0, std::move(text), a, b, std::move(build)};
    node.error = growth.of_a * nodes_[a].error + growth.of_b * nodes_[b].error;
    if (growth.jumps && node.error > 0) return false;
    const double peak = std::max(growth.peak, magnitude(node.value));
    if (growth.rounds || node.error > 0) node.error += unit_ * std::max(peak, 1.0);
    const std::int64_t elements = reference::count(node.value.shape);
    if (peak > largest_exact_half || node.error > 0.1 || elements == 0 || elements > most_elements)
      return false;
    nodes_.push_back(std::move(node));
    return true;
  }

  bool add_elementwise(int x) {
    constexpr Growth unary{.of_b = 0};
    constexpr Growth smooth{.of_b = 0, .rounds = true};
    constexpr Growth jumps{.jumps = true};
    const int n = pick(1, 3);
    const int kind = pick(0, 12);
    const int y = kind < 6 ? partner(x) : x;
    const std::string number = listing(Sizes{n});
    switch (kind) {
      case 0:
        return ADD(x, y, Growth{}, "", a + b);
      case 1:
        return ADD(x, y, Growth{}, "", b - a);
      case 2:
        return ADD(x, y, (Growth{bound(y), bound(x)}), "", a * b);
      case 3:
        return ADD(x, y, Growth{}, "", maximum(a, b));
      case 4:
        return ADD(x, y, jumps, "", where(less(a, b), a, b * 2));
      case 5:
        return ADD(x, y, jumps, "", cast(greater(a, b), DType::UInt8) + cast(a, DType::Int32));
      case 6:
        return ADD(x, x, unary, "", relu(a));
      case 7:
        return ADD(x, x, unary, number, n - abs(a));
      case 8:
        return ADD(x, x, unary, number, clip(a, -n, n));
      case 9:
        return ADD(x, x, jumps, number, mod(a, n + 1));
      case 10:
        return ADD(x, x, jumps, "", cast(cast(a, DType::Float16), DType::Float32));
      case 11:
        return ADD(x, x, smooth, "", tanh(a));
      default:
        return ADD(x, x, smooth, "", sigmoid(a));
    }
  }

  bool add_movement(int x) {
    constexpr Growth moves{.of_b = 0};
    const Sizes shape = nodes_[x].value.shape;
    const int rank = static_cast<int>(shape.size());
    if (rank == 0) return ADD(x, x, moves, "", broadcast_to(a, {3, 5}));
    const int axis = pick(0, rank - 1);
    const std::string along = listing(Sizes{axis});
    switch (pick(0, 9)) {
      case 0: {
        Axes order;
        for (int i = 0; i < rank; ++i) order.insert(order.begin() + pick(0, i), i);
        return ADD(x, x, moves, listing(order), transpose(a, order));
      }
      case 1: {
        Shape repeats = Shape::filled(rank, 1);
        repeats[axis] = pick(2, 3);
        repeats[pick(0, rank - 1)] = 2;
        return ADD(x, x, moves, listing(repeats), tile(a, repeats));
      }
      case 2: {
        Sizes sizes(pick(1, 4), 1);
        for (std::int64_t left = reference::count(shape), factor = 2; left > 1;) {
          if (left % factor != 0) ++factor;
          if (left % factor != 0) continue;
          sizes[pick(0, std::ssize(sizes) - 1)] *= factor;
          left /= factor;
        }
        return ADD(x, x, moves, "", reshape(a, Shape(sizes)));
      }
      case 3:
      case 4: {
        const Sizes range{pick(0, shape[axis] - 1), pick(0, shape[axis]), Sizes{1, 1, 2, -1, -3}[pick(0, 4)]};
        return ADD(x, x, moves, along + listing(range), slice(a, axis, {range[0], range[1], range[2]}));
      }
      case 5: {
        std::vector<Padding> padding(rank);
        padding[axis] = {pick(0, 3), pick(0, 3)};
        const auto mode = static_cast<PadMode>(pick(0, 3));
        const Sizes detail{axis, padding[axis].before, padding[axis].after, static_cast<int>(mode)};
        return ADD(x, x, moves, listing(detail), pad(a, padding, {mode, 2}));
      }
      case 6: {
        Sizes other = shape;
        other[axis] = pick(1, 5);
        const int y = pick(0, 1) == 0 ? x : leaf(other);
        return ADD(x, y, Growth{}, along, concat({a, b}, axis));
      }
      case 7: {
        const int indices = leaf({pick(1, 6)}, DType::Int32, static_cast<double>(shape[axis]));
        return ADD(x, indices, moves, along, gather(a, b, axis));
      }
      case 8:
        return rank > 1 && ADD(x, x, moves, "", triu(a, -1));
      default:
        return ADD(x, x, moves, along, flip(a, {axis}));
    }
  }

  bool add_block(int x) {
    const Sizes shape = nodes_[x].value.shape;
    const int rank = static_cast<int>(shape.size());
    if (rank == 0) return false;
    const bool is_real = nodes_[x].value.dtype == DType::Float32;
    const int axis = pick(0, rank - 1);
    const bool keep = pick(0, 1) == 0;
    const std::string along = listing(Sizes{axis});
    const auto summing = [&](std::int64_t terms, double factor = 1) {
      const double gain = static_cast<double>(terms) * factor;
      return Growth{.of_a = gain, .of_b = 0, .peak = gain * bound(x)};
    };
    const Growth averaging{.of_b = 0, .peak = bound(x) * static_cast<double>(shape[axis]), .rounds = true};
    switch (pick(0, 10)) {
      case 0:
        return ADD(x, x, summing(shape[axis]), along, sum(a, {axis}, {keep}));
      case 1:
        return ADD(x, x, Growth{.of_b = 0}, along, max(a, {axis}, {keep}));
      case 2:
        return ADD(x, x, averaging, along, mean(a, {axis}, {keep}));
      case 3:
        return ADD(x, x, Growth{.jumps = true}, along, argmin(a, axis, {keep}));
      case 4:
        return ADD(x, x, summing(shape[axis]), along, cumsum(a, axis));
      case 5:
        return is_real &&
               ADD(x, x, (Growth{.of_b = 0, .peak = bound(x), .rounds = true}), along, softmax(a, axis));
      case 6:
        return rank > 2 && rank < 6 &&
               ADD(x, x, Growth{.of_b = 0}, "", max_pool(a, {2}, {.padding = {{0, 1}}}));
      case 7:
      case 8: {
        const std::int64_t columns = pick(1, 20);
        const int y =
            leaf(keep ? Sizes{columns, shape.back()} : Sizes{shape.back(), columns}, DType::Float32, 1);
        return ADD(x, y, summing(shape.back()), listing(Sizes{keep}), matmul(a, b, {.transpose_b = keep}));
      }
      default: {
        if (rank < 3 || rank > 4 || !is_real) return false;
        const std::int64_t channels = keep ? shape.back() : shape[1];
        const std::int64_t groups = pick(0, 2) == 0 ? channels : 1;
        Sizes kernel{groups > 1 ? groups : pick(1, 9), channels / groups};
        while (std::ssize(kernel) < rank) kernel.push_back(pick(1, 3));
        const Sizes stride{pick(1, 2)};
        const int y = leaf(kernel, DType::Float32, 1);
        return ADD(
            x, y, summing(reference::count(kernel) / kernel[0]), listing(Sizes{stride[0], groups, keep}),
            conv(a, b, {.stride = stride, .padding = {{1, 1}}, .groups = groups, .channels_last = keep}));
      }
    }
  }

  std::mt19937 random_;
  double unit_;
  std::vector<Node> nodes_;
  std::vector<int> outputs_;
};

/// Engines are kept, so that graphs share programs and meet each other's textures in the pool.
using Engines = std::map<std::string, Engine>;

Engine engine_for(Engines& engines, const Configuration& configuration, bool folded) {
  std::ostringstream key;
  key << configuration << folded;
  if (!engines.contains(key.str())) {
    EngineOptions options = engine_options(configuration);
    if (folded) options.limits.texture_size = 16;
    engines.emplace(key.str(), make_engine(options));
  }
  return engines.at(key.str());
}

bool check_seed(Engines& engines, unsigned seed, int most_ops) {
  const Layout layout = seed % 3 == 0 ? Layout::Unpacked : Layout::Packed;
  const Precision precision = seed % 5 == 0 ? Precision::Float16 : best_precision();
  const bool folded = seed % 2 == 0;
  const Graph graph(seed, most_ops, precision);

  struct Run {
    const char* name;
    Way way;
    Stage stage;
  };
  const bool can_compute = precise_configurations().back().stage == Stage::Compute;
  for (const auto& [name, way, stage] :
       {Run{"fused", Way::Fused, Stage::Fragment}, Run{"unfused", Way::Unfused, Stage::Auto},
        Run{"at once", Way::AtOnce, can_compute ? Stage::Compute : Stage::Auto},
        Run{"with a forced variant", Way::Variant, Stage::Auto}}) {
    const Configuration configuration{layout, precision, stage};
    std::string found;
    try {
      found = graph.difference_from_reference(graph.run(engine_for(engines, configuration, folded), way));
    } catch (const Error& error) {
      found = error.what();
    }
    if (found.empty()) continue;
    std::cout << "seed " << seed << ", " << name << " on " << configuration << (folded ? ", folded: " : ": ")
              << found << '\n';
    graph.print(std::cout);
    std::cout.flush();
    return false;
  }
  return true;
}

}  // namespace
}  // namespace tessera::testing

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 4) {
    std::cerr << "usage: random_graphs FIRST_SEED COUNT [MOST_OPS]\n";
    return 2;
  }
  tessera::testing::select_driver();
  const int first = std::stoi(argv[1]);
  const int count = std::stoi(argv[2]);
  const int most_ops = argc > 3 ? std::max(std::stoi(argv[3]), 2) : 8;
  tessera::testing::Engines engines;
  int failed = 0;
  for (int i = 0; i < count; ++i) {
    if (i % 50 == 0) engines.clear();  // llvmpipe takes about a megabyte for each program.
    failed += tessera::testing::check_seed(engines, first + i, most_ops) ? 0 : 1;
  }
  std::cout << "graphs: " << count - failed << " passed, " << failed << " failed\n";
  return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
