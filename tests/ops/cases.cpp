#include "tests/ops/cases.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <tessera/unstable/inspect.hpp>

#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

template <class EngineType, class TensorType>
Operands<EngineType, TensorType> as_operands(const EngineType& engine, std::vector<TensorType> tensors) {
  tensors.resize(5);
  return {engine, tensors[0], tensors[1], tensors[2], tensors[3], tensors[4]};
}

std::string describe(const Case& test) {
  std::string text = test.expression.text;
  for (const Input& input : test.inputs)
    text += (" ; " + to_string(input.shape) + " ").append(to_string(input.dtype));
  return text;
}

/// A case with its operands drawn and its right answer known.
class Trial {
 public:
  Trial(const Case& test, Precision precision) : test_(test), half_storage_(precision == Precision::Float16) {
    std::mt19937 random(1);
    for (const Input& input : test.inputs) {
      reference::Tensor values = random_values(random, {input.shape.begin(), input.shape.end()}, input.dtype,
                                               input.low, input.high, half_storage_);
      const bool half = input.dtype == DType::Float16 || (half_storage_ && input.dtype == DType::Float32);
      std::ranges::transform(input.listed, values.values.begin(), [&](double value) -> double {
        if (!is_float(input.dtype)) return value;
        return half ? reference::round_to_half(value) : static_cast<float>(value);
      });
      operands_.push_back(values);
    }
    expected_ = test.expression.expected(as_operands(reference::Engine{}, operands_));
  }

  void check_on_host(const Engine& engine) const {
    std::vector<Tensor> tensors;
    tensors.reserve(operands_.size());
    for (const auto& values : operands_) tensors.push_back(engine.tensor(to_array(values)));
    check(build(engine, tensors).read_array());
  }

  void check_at_once(const Engine& engine) const {
    std::vector<Tensor> tensors;
    tensors.reserve(operands_.size());
    for (const auto& values : operands_) tensors.push_back(upload_poisoned(engine, values));
    const auto passes = engine.statistics().passes;
    const Tensor result = build(engine, tensors).eval();
    const bool computed = engine.statistics().passes > passes;
    const bool shares =
        std::ranges::any_of(tensors, [&](const Tensor& x) { return share_texture(x, result); });
    CHECK((computed || shares || expected_.values.empty() || moves_nothing()));
    check(result.read_array());
  }

  /// The first operand is the plan's input. The others are its constants, as a model's weights are.
  [[nodiscard]] Plan compile(const Engine& engine) const {
    std::vector<Tensor> inputs;
    std::vector<Tensor> tensors;
    tensors.reserve(operands_.size());
    for (const auto& values : operands_) {
      tensors.push_back(tensors.empty() ? inputs.emplace_back(engine.input(Shape(values.shape), values.dtype))
                                        : engine.tensor(to_array(values)));
    }
    return engine.compile(inputs, {build(engine, tensors)});
  }

  void check_plan(const Engine& engine, const Plan& plan) const {
    std::vector<Argument> arguments;
    if (!operands_.empty()) arguments.emplace_back(upload_poisoned(engine, operands_[0]));
    check(plan.run(arguments).at(0).read_array());
  }

 private:
  static bool share_texture(const Tensor& a, const Tensor& b) {
    const auto first = unstable::physical_texture(a);
    const auto second = unstable::physical_texture(b);
    return first && second && first->name == second->name;
  }

  /// Pairing two tensors as a complex one, or taking one apart.
  [[nodiscard]] bool moves_nothing() const {
    const std::string_view text = test_.expression.text;
    return text == "complex(a, b)" || text == "real(a)" || text == "imag(a)";
  }

  [[nodiscard]] Tensor build(const Engine& engine, const std::vector<Tensor>& tensors) const {
    return test_.expression.library(as_operands(engine, tensors));
  }

  [[nodiscard]] Tolerance tolerance() const {
    constexpr double half_unit = 1.0 / 1024;
    constexpr double least_normal_half = 1.0 / 16384;
    const bool half = half_storage_ || expected_.dtype == DType::Float16;
    const double unit = half ? 2 * half_unit : 1e-5;
    switch (test_.accuracy) {
      case Accuracy::Exact: {
        const auto fits = [](double value) {
          return std::isnan(value) || reference::round_to_half(value) == value;
        };
        const bool all_fit =
            std::ranges::all_of(expected_.values, fits) && std::ranges::all_of(expected_.imaginary, fits);
        return {.relative = half && !all_fit ? half_unit : 0};
      }
      case Accuracy::Relative:
        return {half ? least_normal_half : std::numeric_limits<float>::min(), unit};
      case Accuracy::Close:
        return {unit, unit};
      case Accuracy::Summed:
        break;
    }
    double largest = 1;
    for (const double value : expected_.values) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    return {.absolute = (half ? 2 : 1) * unit * largest};
  }

  void check(const Array& actual) const {
    const std::string wrong = difference(actual, expected_, tolerance());
    INFO(wrong);
    CHECK(wrong.empty());
  }

  const Case& test_;
  bool half_storage_;
  std::vector<reference::Tensor> operands_;
  reference::Tensor expected_;
};

bool applies(const Case& test, const Configuration& configuration) {
  return !test.needs_float32 || configuration.precision == Precision::Float32;
}

}  // namespace

Input floats(const Shape& shape, double low, double high) { return {DType::Float32, shape, low, high}; }
Input integers(const Shape& shape, double low, double high) { return {DType::Int32, shape, low, high}; }

Input typed(DType dtype, const Shape& shape) {
  if (dtype == DType::Boolean) return {dtype, shape, 0, 1};
  if (dtype == DType::UInt8) return {dtype, shape, 0, 255};
  if (is_integer(dtype)) return {dtype, shape, -1e9, 1e9};
  return {dtype, shape, -3, 3};
}

Input listed(std::initializer_list<double> values, DType dtype) {
  return {.dtype = dtype, .shape = {std::ssize(values)}, .listed = values};
}

void check_large_cases(const std::vector<Case>& cases) {
  // Plans choose other layouts and write sizes as literals, so they get a profile of their own.
  const bool in_plans = profile().api == Api::DesktopGl;
  for (const Case& test : cases) {
    const std::string name = describe(test);
    for (const Configuration& configuration : rotated_configurations(name)) {
      if (!applies(test, configuration)) continue;
      INFO(name << " on " << configuration);
      const Engine engine = shared_engine(configuration);
      const Trial trial(test, configuration.precision);
      if (!in_plans || exhaustive()) CHECK_NOTHROW(trial.check_at_once(engine));
      if (in_plans || exhaustive()) CHECK_NOTHROW(trial.check_plan(engine, trial.compile(engine)));
    }
  }
}

void check_cases(const std::vector<Case>& cases) {
  check_large_cases(cases);
  if (best_precision() != Precision::Float32) return;
  EngineOptions options = engine_options();
  options.host_threshold = max_elements;
  const Engine engine = make_engine(options);
  for (const Case& test : cases) {
    INFO(describe(test) << " on the host");
    CHECK_NOTHROW(Trial(test, Precision::Float32).check_on_host(engine));
  }
}

std::set<std::string> check_variants(const std::vector<Case>& cases, const std::string& family) {
  // With the stage left open, passes offer the variants of both stages.
  std::vector<Configuration> configurations{Configuration{}};
  if (exhaustive()) std::ranges::copy(all_configurations(), std::back_inserter(configurations));
  std::set<std::string> tried;
  for (const Configuration& configuration : configurations) {
    const Engine engine = make_engine(configuration);
    for (const Case& test : cases) {
      if (!applies(test, configuration)) continue;
      const Trial trial(test, configuration.precision);
      std::set<std::string> variants;
      for (const unstable::PassInfo& pass : unstable::passes(trial.compile(engine))) {
        variants.insert(pass.variants.begin(), pass.variants.end());
      }
      for (const std::string& variant : variants) {
        if (!variant.starts_with(family)) continue;
        INFO(describe(test) << " as " << variant << " on " << configuration);
        unstable::force_variant(engine, "*", variant);
        const Plan plan = trial.compile(engine);
        CHECK(std::ranges::count(unstable::passes(plan), variant, &unstable::PassInfo::variant) > 0);
        trial.check_plan(engine, plan);
        tried.insert(variant);
      }
      unstable::force_variant(engine, "*", "");
    }
  }
  return tried;
}

}  // namespace tessera::testing
