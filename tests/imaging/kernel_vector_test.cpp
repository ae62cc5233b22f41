// Users' kernels with vectors, sampling, no input, many outputs and ranges.

#include <cmath>

#include "tests/imaging/checks.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

using reference::tabulate;

CustomKernel declared(const std::string& declarations, const std::string& text) {
  std::string file = "#pragma tessera version 1\n";
  for (std::size_t start = 0; start < declarations.size();) {
    const std::size_t end = declarations.find(';', start);
    file += "#pragma tessera " + declarations.substr(start, end - start) + "\n";
    start = end + 1;
  }
  return CustomKernel::parse(file + text, "my.glsl");
}

TEST_CASE("a colour is a vector in every layout and stage") {
  const Table x = random_table({5, 7, 3});
  const CustomKernel pointwise =
      declared("input vec3 c; output vec4 swapped; output float red; output bvec2 bright;",
               "void main() { swapped = vec4(c.bgr, position(1)); red = c.r; bright = greaterThan(c.gb, "
               "vec2(0.5)); }");
  const CustomKernel stencil =
      declared("input vec3 c wrap; output vec3 mixed; output ivec2 sizes; output vec3 far;",
               "void main() { mixed = c_near(0, 1).gbr; sizes = ivec2(c_size(-1), output_size(0)); far = "
               "c_at(position(1), 2); }");
  for (const Configuration& configuration : precise_configurations()) {
    INFO(configuration);
    const Tensor input = upload_poisoned(shared_engine(configuration), x);
    const Tensors first = pointwise({input});
    check_values(read_computed(first[0]), tabulate({5, 7, 4}, DType::Float32, [&](const Sizes& at) {
                   return at[2] == 3 ? static_cast<double>(at[1]) : x[{at[0], at[1], 2 - at[2]}];
                 }));
    check_values(read_computed(first[1]),
                 tabulate({5, 7}, DType::Float32, [&](const Sizes& at) { return x[{at[0], at[1], 0}]; }));
    check_values(read_computed(first[2]), tabulate({5, 7, 2}, DType::Boolean, [&](const Sizes& at) {
                   return x[{at[0], at[1], at[2] + 1}] > 0.5;
                 }));
    const Tensors second = stencil({input});
    check_values(read_computed(second[0]), tabulate(x.shape, DType::Float32, [&](const Sizes& at) {
                   return x[{at[0], (at[1] + 1) % 7, (at[2] + 1) % 3}];
                 }));
    check_values(read_computed(second[1]),
                 tabulate({5, 7, 2}, DType::Int32, [](const Sizes& at) { return at[2] == 0 ? 7 : 5; }));
    check_values(second[2].read_array(), tabulate(x.shape, DType::Float32,
                                                  [&](const Sizes& at) { return x[{at[1] % 5, 2, at[2]}]; }));
  }
  CHECK_ERROR(pointwise({zeros(shared_engine(), {5, 7, 4})}), InvalidArgument, "'c'", "vector of 3",
              "[5, 7, 4]");
}

TEST_CASE("a kernel with vectors still counts its steps") {
  const CustomKernel kernel = declared("input vec2 p; output vec2 q; max_steps 8;",
                                       "void main() { while (q.x < p.x) q += vec2(1, p.y); }");
  const Engine engine = shared_engine();
  CHECK(values_of(kernel({engine.tensor({2, 2}, {3.0F, 2.0F, 1.0F, 5.0F})})[0]) == Values{3, 6, 1, 5});
  CHECK_ERROR(kernel({engine.tensor({2}, {9.0F, 1.0F})})[0].read_array(), LimitExceeded, "max_steps 8");
}

TEST_CASE("a sample is bilinear, and follows the edge") {
  const Table x = random_table({2, 5, 7});
  const auto element = [&](double plane, double row, double column) {
    const Sizes at{std::llround(plane), std::llround(row), std::llround(column)};
    return x.position(at) < 0 ? 2 : x[at];
  };
  const Table expected = tabulate(x.shape, DType::Float32, [&](const Sizes& at) {
    const double row = static_cast<double>(at[1]) * 1.25 - 1.5;
    const double column = static_cast<double>(at[2]) + 0.25;
    double sum = 0;
    for (const double r : {std::floor(row), std::floor(row) + 1}) {
      for (const double c : {std::floor(column), std::floor(column) + 1})
        sum += (1 - std::abs(row - r)) * (1 - std::abs(column - c)) *
               element(static_cast<double>(1 - at[0]), r, c);
    }
    return sum;
  });
  const CustomKernel kernel = declared("input float x constant 2; output float y;",
                                       "void main() { y = x_sample(1 - position(0), float(position(1)) * "
                                       "1.25 - 1.5, float(position(2)) + 0.25); }");
  check_on_gpu("sample", [&](const Tensors& in) { return kernel(in)[0]; }, {x}, expected);

  const Tensor colours = shared_engine().tensor({3, 2}, {0.0F, 4.0F, 2.0F, 8.0F, NAN, NAN});
  const CustomKernel line =
      declared("input vec2 x; output vec2 y;", "void main() { y = x_sample(float(position(0)) / 2.0); }");
  CHECK(values_of(line({colours})[0]) == Values{0, 4, 1, 6, 2, 8});
}

TEST_CASE("the guide's example of vectors shifts red and blue") {
  const std::string guide = source_file("docs/kernels.md");
  const std::size_t start = guide.rfind("#pragma tessera version 1");
  const CustomKernel kernel = CustomKernel::parse(guide.substr(start, guide.find("```", start) - start));
  CHECK(values_of(kernel({counting(shared_engine(), {1, 2, 3})}, {{{"spread", 0.5F}}})[0]) ==
        Values{0, 1, 3.5, 1.5, 4, 5});
}

TEST_CASE("a kernel keeps its own use of the name of a sampler") {
  const Tensor x = shared_engine().tensor({2}, {1.0F, 2.0F});
  for (const char* text : {"float x_sample(float a) { return 3.0 * a; } void main() { y = x_sample(x); }",
                           "#define x_sample(a) (3.0 * a)\nvoid main() { y = x_sample(x); }",
                           "void main() { float x_sample = 3.0; y = x_sample * x; }"}) {
    INFO(text);
    CHECK(values_of(declared("input float x; output float y;", text)({x})[0]) == Values{3, 6});
  }
  CHECK(values_of(declared("input float x; uniform float x_sample = 3; output float y;",
                           "void main() { y = x_sample * x; }")({x})[0]) == Values{3, 6});
}

TEST_CASE("a kernel needs no input") {
  const CustomKernel ramp = declared("output int y;", "void main() { y = 10 * position(0) + position(1); }");
  CHECK(read_computed(ramp.generate(shared_engine(), {.shape = Shape{2, 2}})[0]).values<double>() ==
        Values{0, 1, 10, 11});
  CHECK_ERROR(ramp.generate(shared_engine(), {}), InvalidArgument, "no input", "shape");
  CHECK_ERROR(ramp({}), InvalidArgument, "generate");
  CHECK_ERROR(declared("input float x; output float y;", "void main() {}").generate(shared_engine(), {}),
              InvalidArgument, "takes 1 input");
}

TEST_CASE("a kernel has up to eight outputs") {
  std::string declarations = "input float x; max_steps 4;";
  std::string body = "float sum = 0.0; while (sum < x) sum += x_near(0);";
  for (int i = 0; i < 8; ++i) {
    declarations += "output float y" + std::to_string(i) + ";";
    body += "y" + std::to_string(i) + " = sum + " + std::to_string(i) + ".0;";
  }
  const Tensors results =
      declared(declarations, "void main() {" + body + "}")({counting(shared_engine(), {3})});
  REQUIRE(results.size() == 8);
  for (int i = 0; i < 8; ++i) CHECK(values_of(results[i]) == sequence(3, i));
  CHECK_ERROR(declared(declarations + "output float z;", "void main() {}"), LimitExceeded, "9 outputs", "8");
}

TEST_CASE("a uniform stays in its range") {
  const Engine engine = shared_engine();
  const CustomKernel kernel = declared("input float x; uniform float gain = 1 range -1, 4; output float y;",
                                       "void main() { y = gain * x; }");
  const Tensor x = engine.tensor({1}, {2.0F});
  CHECK(kernel.definition().uniforms[0].range->high == 4);
  CHECK(values_of(kernel({x}, {{{"gain", 4.0F}}})[0]) == Values{8});
  CHECK(values_of(kernel({x}, {{{"gain", engine.tensor({}, {-7.0F})}}})[0]) == Values{-2});
  CHECK_ERROR(kernel({x}, {{{"gain", 4.5F}}}), InvalidArgument, "'gain'", "-1 to 4", "4.5");
  CHECK_ERROR(declared("uniform int n = 9 range 0 4; output float y;", "void main() {}"), InvalidArgument,
              "0 to 4");
  CHECK_ERROR(declared("uniform int n range 4 0; output float y;", "void main() {}"), InvalidArgument,
              "ascend");
}

}  // namespace
}  // namespace tessera::testing
