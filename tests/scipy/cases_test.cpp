// Runs the cases of make_cases.py, whose results come from NumPy, SciPy and Pillow, through the registry.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include <tessera/io.hpp>

#include "tests/ops/compare.hpp"
#include "tests/support/support.hpp"
#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/op_arguments.hpp"

namespace tessera::testing {
namespace {

/// A line of cases.txt.
struct ScipyCase {
  std::string op;
  std::string arguments;
  std::string input;
  std::vector<std::string> results;
  double tolerance = 0;  ///< Of the largest finite result, or for integers in steps.
  std::string marks;
};

const TemporaryFolder& case_folder() {
  static const TemporaryFolder folder;
  return folder;
}

const std::vector<ScipyCase>& all_cases() {
  static const std::vector<ScipyCase> cases = [] {
    const WorkingFolder inside(case_folder().path());
    REQUIRE(std::system("/usr/bin/python3 '" MAKE_CASES "'") == 0);
    std::vector<ScipyCase> read;
    std::ifstream file("cases.txt");
    for (std::string line; std::getline(file, line);) {
      const std::vector<std::string> words = pipeline::split(line, '|');
      read.push_back(
          {words[0], words[1], words[2], pipeline::split(words[3], ','), std::stod(words[4]), words[5]});
    }
    return read;
  }();
  return cases;
}

void compare(const Array& got, const Array& want, double tolerance) {
  REQUIRE(got.shape == want.shape);
  REQUIRE(got.dtype == want.dtype);
  const auto parts = [](const Array& array) {
    const reference::Tensor table = from_array(array);
    std::vector<double> values = table.values;
    values.insert(values.end(), table.imaginary.begin(), table.imaginary.end());
    return values;
  };
  const std::vector<double> actual = parts(got);
  const std::vector<double> expected = parts(want);
  // A huge value must not excuse the others, so it has a bound of its own.
  double scale = 0;
  for (const double value : expected)
    scale = std::abs(value) < 1e6 ? std::max(scale, std::abs(value)) : scale;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double bound =
        is_integer(want.dtype) ? tolerance : tolerance * std::max(scale, std::abs(expected[i]));
    if (std::isnan(expected[i]) ? std::isnan(actual[i])
                                : actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= bound)
      continue;
    FAIL_CHECK("element " << i << " is " << actual[i] << ", and not " << expected[i]);
    return;
  }
}

void check_case(const ScipyCase& each, const Configuration& configuration, bool on_host) {
  INFO(each.op << "=" << each.arguments << " of " << each.input << (on_host ? " on the host, " : " on ")
               << configuration);
  const Engine engine = shared_engine(configuration);
  const auto load = [&](const std::string& name) {
    const Array values = io::read_npy(case_folder() / name);
    return on_host || values.bytes.empty() ? engine.tensor(values)
                                           : upload_poisoned(engine, from_array(values));
  };
  const unstable::OpEntry& op = *unstable::find_op(each.op);
  const std::vector<Tensor> results =
      op.call(load(each.input), pipeline::parse_op_arguments(op, each.arguments, load)).tensors;
  REQUIRE(results.size() == each.results.size());
  const std::int64_t passes = on_host ? 0 : count_passes(engine, [&] { engine.eval(results); });
  CHECK((passes > 0 || on_host || each.marks.find("idle") != std::string::npos));
  for (std::size_t i = 0; i < results.size(); ++i) {
    INFO("result " << i);
    const Array want = io::read_npy(case_folder() / each.results[i]);
    const bool in_halves =
        configuration.precision == Precision::Float16 && !is_integer(want.dtype) && each.tolerance > 0;
    compare((on_host ? results[i].eval_on_host() : results[i]).read_array(), want,
            in_halves ? std::max(each.tolerance, 4e-3) : each.tolerance);
  }
}

void check_ops(std::initializer_list<std::string_view> ops) {
  for (const std::string_view op : ops) {
    int count = 0;
    for (const ScipyCase& each : all_cases()) {
      if (each.op != op) continue;
      const auto is = [&](const char* mark) { return each.marks.find(mark) != std::string::npos; };
      if (is("float32") && best_precision() != Precision::Float32) continue;
      for (Configuration configuration : rotated_configurations(each.op + each.arguments + each.input)) {
        if (is("float32")) configuration.precision = Precision::Float32;
        check_case(each, configuration, false);
      }
      if (!is("gpu")) check_case(each, {}, true);
      ++count;
    }
    INFO(op);
    CHECK(count > 0);
  }
}

TEST_CASE("box filters agree with SciPy") { check_ops({"box_blur", "erode", "dilate"}); }
TEST_CASE("the other filters agree with SciPy and NumPy") {
  check_ops({"median_filter", "bilateral_filter", "guided_filter", "gradients"});
}
TEST_CASE("warps agree with SciPy and Pillow") {
  check_ops({"warp_affine", "warp_perspective", "rotate", "crop_and_resize", "fit_similarity", "resize",
             "grid_sample"});
}
TEST_CASE("colours agree with SciPy and Pillow") {
  check_ops({"apply_lut", "apply_lut_3d", "colour_map", "mix", "composite", "with_alpha"});
}
TEST_CASE("detection agrees with NumPy") {
  check_ops(
      {"convert_boxes", "box_iou", "select_detections", "non_max_suppression", "draw_boxes", "draw_points"});
}
TEST_CASE("sorting and counting agree with NumPy") {
  check_ops({"sort", "argsort", "searchsorted", "bincount", "histogram", "cumprod", "prod", "roll",
             "scatter_elements", "scatter_nd"});
}
TEST_CASE("complex ops agree with NumPy") { check_ops({"exp", "sum", "mean", "cumsum", "matmul"}); }

}  // namespace
}  // namespace tessera::testing
