#include <array>
#include <cmath>

#include "tests/imaging/checks.hpp"

namespace tessera::testing {
namespace {

using reference::tabulate;

/// A kernel from `x` to `y`, whose text starts on line 4.
CustomKernel unary(const std::string& text) {
  return CustomKernel::parse(
      "#pragma tessera version 1\n#pragma tessera input float x\n#pragma tessera output float y\n" + text,
      "my.glsl");
}

Op first_output(const CustomKernel& kernel, const KernelCall& call = {}) {
  return [=](const Tensors& in) { return kernel(in, call).front(); };
}

Table mapped(const Table& x, const std::function<double(double)>& function) {
  return tabulate(x.shape, DType::Float32, [&](const Sizes& at) { return function(x[at]); });
}

TEST_CASE("each edge mode is the same in every layout and stage") {
  // One kernel reads four inputs, each with its own mode: by fixed offsets, by computed ones, and by index.
  constexpr std::array edges{Edge::Clamp, Edge::Wrap, Edge::Mirror, Edge::Constant};
  const CustomKernel kernel(
      {.name = "edges",
       .inputs = {{"a", edges[0]}, {"b", edges[1]}, {"c", edges[2]}, {"d", edges[3], 7}},
       .outputs = {{"p"}, {"q"}, {"r"}, {"s"}},
       .source = R"(
    void main() {
      int i = position(0), j = position(-1);
      p = a_near(-1, 2) + 2.0 * a_near(j - 9) + 4.0 * a_at(j, 4 * i - 6);
      q = b_near(-1, 2) + 2.0 * b_near(j - 9) + 4.0 * b_at(j, 4 * i - 6);
      r = c_near(-1, 2) + 2.0 * c_near(j - 9) + 4.0 * c_at(j, 4 * i - 6);
      s = d_near(-1, 2) + 2.0 * d_near(j - 9) + 4.0 * d_at(j, 4 * i - 6);
    })"});
  const Table x = mapped(random_table({5, 7}, 0, 200), [](double value) { return std::floor(value); });
  for (const Configuration& configuration : all_configurations()) {
    const Engine engine = shared_engine(configuration);
    const Tensors results = kernel(Tensors(4, upload_poisoned(engine, x)));
    // Four float32 targets are too many bits for one draw of a tiled GPU.
    const bool takes_two = engine.device().device_class == DeviceClass::Tiled &&
                           configuration.stage == Stage::Fragment &&
                           configuration.precision == Precision::Float32;
    CHECK(count_passes(engine, [&] { engine.eval(results); }) == (takes_two ? 2 : 1));
    for (std::size_t k = 0; k < edges.size(); ++k) {
      const auto read = [&](std::int64_t i, std::int64_t j) {
        const Sizes at{walk_to(i, 5, edges[k]), walk_to(j, 7, edges[k])};
        return x.position(at) < 0 ? 7 : x[at];
      };
      const Table expected = tabulate(x.shape, DType::Float32, [&](const Sizes& at) {
        const std::int64_t i = at[0];
        const std::int64_t j = at[1];
        return read(i - 1, j + 2) + 2 * read(i + j - 9, j) + 4 * read(j, 4 * i - 6);
      });
      INFO("edge " << k << " on " << configuration);
      check_values(results[k].read_array(), expected);
    }
  }
}

TEST_CASE("a kernel with very many reads takes the elements of a texel in turn") {
  std::string text = "void main() {\n";
  for (int i = 0; i < 13 * 13; ++i)
    text += "y += x_near(" + std::to_string(i / 13 - 6) + ", " + std::to_string(i % 13 - 6) + ");\n";
  const Table x = mapped(random_table({5, 7}, 0, 4), [](double value) { return std::floor(value); });
  const Table expected = tabulate(x.shape, DType::Float32, [&](const Sizes& at) {
    double sum = 0;
    for (int i = 0; i < 13 * 13; ++i)
      sum +=
          x[Sizes{walk_to(at[0] + i / 13 - 6, 5, Edge::Clamp), walk_to(at[1] + i % 13 - 6, 7, Edge::Clamp)}];
    return sum;
  });
  check_on_gpu("many", first_output(unary(text + "}")), {x}, expected, {});
}

TEST_CASE("an edge mode holds for any int") {
  const std::vector<double> indices{-2147483648.0, -2000000001, -1, 7, 1900000003, 2147483647};
  for (const Edge edge : {Edge::Clamp, Edge::Wrap, Edge::Mirror, Edge::Constant}) {
    const CustomKernel kernel({.name = "far",
                               .inputs = {{.name = "i", .dtype = DType::Int32}, {"x", edge, -1}},
                               .outputs = {{"y"}},
                               .source = "void main() { y = x_at(i); }"});
    std::vector<double> expected;
    for (const double index : indices) {
      // Six further on, every mode repeats itself.
      const auto near = static_cast<std::int64_t>(std::fmod(index, 6) + std::copysign(6, index));
      expected.push_back(static_cast<double>(walk_to(near, 3, edge)));
    }
    check_on_gpu("far", first_output(kernel), {table({6}, indices, DType::Int32), table({3}, {0, 1, 2})},
                 table({6}, expected), {});
  }
}

TEST_CASE("elementwise kernels broadcast, convert and have several outputs") {
  const CustomKernel kernel({.name = "kinds",
                             .inputs = {{"a"}, {.name = "n", .dtype = DType::Int32}},
                             .outputs = {{"sum", DType::Int32}, {"big", DType::Boolean}, {"unset"}},
                             .source = "void main() { sum = n + int(a); big = a > 4.0; }"});
  const std::vector inputs{table({3, 1}, {1, 5, 9}, DType::UInt8), table({2}, {16777217, -3}, DType::Int32)};
  const auto output = [&](int index) { return [=](const Tensors& in) { return kernel(in).at(index); }; };
  check_on_gpu("int", output(0), inputs,
               table({3, 2}, {16777218, -2, 16777222, 2, 16777226, 6}, DType::Int32));
  check_on_gpu("bool", output(1), inputs, table({3, 2}, {0, 0, 1, 1, 1, 1}, DType::Boolean));
  check_on_gpu("unset", output(2), inputs, Table({3, 2}, DType::Float32));
}

TEST_CASE("a kernel can have a shape of its own") {
  const CustomKernel kernel = unary(R"(void main() {
    y = x_at(2 * position(0), 2 * position(1)) + float(x_size(0) - output_size(-2) + position(5)); })");
  const Table x = random_table({7, 5, 3});
  const Table expected = tabulate({4, 3, 3}, DType::Float32,
                                  [&](const Sizes& at) { return x[{2 * at[0], 2 * at[1], at[2]}] + 4; });
  check_on_gpu("halved", first_output(kernel, {.shape = Shape{4, 3, 3}}), {x}, expected);
}

TEST_CASE("a local name that hides an input does not read it") {
  const Engine engine = shared_engine();
  const auto shape_of = [&](const std::string& source) {
    const CustomKernel kernel(
        {.name = "scopes", .inputs = {{"x"}, {"t"}}, .outputs = {{"y"}}, .source = source, .max_steps = 9});
    return kernel({engine.input({3, 1}), engine.input({4})})[0].shape();
  };
  for (const char* hidden : {
           "float ease(float a, const in float t) { return t * t; } void main() { y = ease(x, t_at(0)); }",
           "float ease(float t); void main() { y = x; }",
           "void main() { float a = max(x, 1.0), t = a; y = t; }",
           "void main() { float[2] t; t[0] = x; y = t[0]; }",
           "void main() { for (int t = 0; t < 3; ++t) if (t > 1) { y += x; } else y -= float(t); }",
           "#define real highp float\nreal twice(real t) { return t + t; } void main() { y = twice(x); }",
           "void main() { float t = x;\n#if 1\nfloat a;\n#endif\ny = t; }",
           "#define TWICE(t) (t + t)\nvoid main() { y = TWICE(x); }",
       }) {
    INFO(hidden);
    CHECK(shape_of(hidden) == Shape{3, 1});
  }
  for (const char* read : {
           "float ease(float t) { return t; } void main() { y = x + t; }",
           "float ease(float t); float other() { return t; } void main() { y = x; }",
           "void main() { float t = t * x; y = t; }",
           "void main() { { float t = x; } float a = max(x, t); }",
           "void main() { for (int t = 0; t < 3; ++t) y += x; y += t; }",
           "void main() { for (int t = 0; t < 3; ++t) { y += x; } y += t; }",
           "struct S { float t; }; void main() { float a; y = x, t; }",
           "void main() {\n#ifdef DEBUG\nfloat t = 0.5;\n#endif\ny = x + t; }",
           "void main() {\n#if 0\nfloat t = 0.5;\n#else\ny = x + t;\n#endif\n}",
           "void main() { if (x > 0.0) for (int t = 0; t < 3; ++t) { y += x; } else y = t; }",
           "#define MINUS -\nvoid main() { y = x MINUS t; }",
       }) {
    INFO(read);
    CHECK(shape_of(read) == Shape{3, 4});
  }
}

TEST_CASE("macros, members and locals keep their meaning when names are made private") {
  const CustomKernel kernel = unary(R"(
    #ifdef NEVER
    #define highp
    #define round(a) 0.0
    #endif
    #define pow(a, b) pow(abs(a), b)
    #define r(a) (a + a)
    #define int float
    #define CHANNEL g
    #define PICK(v, x) v.x
    struct A { float x; };
    struct B { A[2] a; };
    highp float twice(float x) { return r(x); }
    void main() {
      vec3 c = vec3(10.0, 20.0, 30.0);
      B b = B(A[2](A(1.0), A(x)));
      y = c.CHANNEL + PICK(c, z) + twice(b.a[1].x) + round(c.r * pow(-2.0, 2.0));
    })");
  check_on_gpu("names", first_output(kernel), {table({3}, {1, 2, 3})}, table({3}, {92, 94, 96}));
}

TEST_CASE("elementwise kernels fuse, whatever their names") {
  // Both have a helper, a macro and a struct of one name, and use names that generated code has too.
  const std::string shared =
      "struct Pair { float x; float y; };\nconst float[2] words = float[2](1.0, 2.0), v0 = words;\n";
  const CustomKernel first = unary(shared + R"(#define GAIN 2.0
    float srgb_to_linear(Pair input0) { return input0.x * GAIN + input0.y; }
    void main() { y = srgb_to_linear(Pair(x, words[0])); })");
  const CustomKernel second = unary(shared + R"(#define GAIN 0.5
    float _helper(vec2 v1);
    float spare[2], output0;
    float srgb_to_linear(float v) { output0 = v; return _helper(vec2(output0, v0[1])); }
    float _helper(vec2 v1) { return v1.x * GAIN - v1.y; }
    void main() { y = srgb_to_linear(x); })");
  const Table x = random_table({3, 5});
  const auto chain = [&](const Tensors& in) {
    const Tensor at_rank_two = first({second({relu(first({in[0]})[0])})[0] * 3.0F})[0];
    return first({unsqueeze(at_rank_two, {0})})[0];
  };
  const Table expected =
      tabulate({1, 3, 5}, DType::Float32, [&](const Sizes& at) { return 12 * x[{at[1], at[2]}] - 15; });
  check_on_gpu("fused", chain, {x}, expected);
  const Tensors inputs{upload_poisoned(shared_engine(), x)};
  CHECK(count_passes(shared_engine(), [&] { chain(inputs).eval(); }) == 1);
}

TEST_CASE("kernels that read neighbours take an epilogue, and never inline into each other") {
  const CustomKernel shift = unary("void main() { y = x_near(1); }");
  const CustomKernel twice = unary("void main() { y = 2.0 * x; }");
  const Engine engine = shared_engine();
  const Tensor x = upload_poisoned(engine, table({5}, {1, 2, 3, 4, 5}));
  const Tensor y = twice(shift(shift({x})))[0] + 1;
  CHECK(count_passes(engine, [&] { y.eval(); }) == 2);
  CHECK(y.read<float>() == std::vector<float>{7, 9, 11, 11, 11});
}

TEST_CASE("uniforms take defaults, numbers and a plan's inputs") {
  const CustomKernel kernel = unary(R"(
    #pragma tessera uniform float gain = 2
    #pragma tessera uniform vec3 tint = vec3(1.0, -0.5, 1e-1f);
    #pragma tessera uniform int count
    #pragma tessera uniform bool negate = false
    void main() { y = (x * gain + tint[position(0)] + float(count)) * (negate ? -1.0 : 1.0); })");
  const Engine engine = make_engine();
  const Tensor x = upload_poisoned(engine, table({3}, {1, 2, 3}));
  const auto check = [](const Tensor& y, const std::vector<double>& values) {
    check_values(y.read_array(), table({3}, values), close());
  };
  check(kernel({x}, {{{"count", 10.0F}}})[0], {13, 13.5, 16.1});
  const std::int64_t programs = engine.statistics().programs_compiled;
  check(kernel({x}, {{{"negate", 1.0F}, {"count", -1.0F}, {"tint", std::vector<float>{0, 1, 2}}}})[0],
        {-1, -4, -7});
  CHECK(engine.statistics().programs_compiled == programs);

  const Tensor gain = engine.scalar_input();
  const Tensor tint = engine.vector_input(3);
  const Plan plan =
      engine.compile({gain, tint}, {kernel({x}, {{{"gain", gain}, {"tint", tint}, {"count", 1.0F}}})[0]});
  check(plan.run({3.0F, std::vector<float>{10, 20, 30}})[0], {14, 27, 40});
  check(plan.run({0.0F, std::vector<float>{1, 2, 3}})[0], {2, 3, 4});

  CHECK_ERROR(kernel({x}), InvalidArgument, "my", "'count'");
  CHECK_ERROR(kernel({x}, {{{"count", 0.5F}}}), InvalidArgument, "whole numbers");
  CHECK_ERROR(kernel({x}, {{{"gian", 1.0F}}}), InvalidArgument, "'gian'", "gain, tint, count, negate");
  CHECK_ERROR(kernel({x}, {{{"count", 1.0F}, {"tint", std::vector<float>{1, 2}}}}), InvalidArgument,
              "takes 3");
  CHECK_ERROR(kernel({x}, {{{"count", tint}}}), InvalidArgument, "'count'", "[3]");
}

TEST_CASE("a kernel with a loop declares its steps") {
  const std::string loop =
      "void main() { int n = 0;\nfor (int i = 0; i < int(x); ++i) n += i & 1;\ny = float(n / 4); }\n";
  check_on_gpu("longest loop", first_output(unary(loop + "#pragma tessera max_steps 8000")),
               {table({3, 3}, std::vector(9, 8000.0))}, table({3, 3}, std::vector(9, 1000.0)), {});
  // The test that ends each inner loop counts against llvmpipe's limit too.
  const std::string nest =
      "#pragma tessera max_steps 8000\n"
      "void main() { y = 0.0;\nfor (int i = 0; i < 4000; ++i) for (int j = 0; j < int(x); ++j) y += 0.25; "
      "}\n";
  check_on_gpu("longest nest", first_output(unary(nest)), {table({2, 2}, std::vector(4, 1.0))},
               table({2, 2}, std::vector(4, 1000.0)), {});
  CHECK_ERROR(unary(loop), ShaderCompile, "my.glsl:5", "max_steps");
  CHECK_ERROR(unary(loop + "#pragma tessera max_steps 8001"), LimitExceeded, "8001", "8000");
}

TEST_CASE("a compile error points at the user's line") {
  const Engine engine = shared_engine();
  const Tensor x = ones(engine, {3, 3});
  const CustomKernel good = unary("void main() { y = x; }");
  const CustomKernel bad = CustomKernel::parse(
      "\xEF\xBB\xBF#pragma tessera version 1\r\n#pragma tessera input float x\r\n/* one\r\ntwo */\r\n"
      "#pragma tessera output \\\r\nfloat y\r\nvoid main() {\r\n  y = deliberate_mistake;\r\n}",
      "bad.glsl");
  CHECK_ERROR(good(bad(good({x})))[0].eval(), ShaderCompile, "bad.glsl:8", "deliberate_mistake");
  const CustomKernel stencil({.name = "stencil",
                              .inputs = {{"x"}},
                              .outputs = {{"y"}},
                              .source = "void main() {\ny = x_near(1) + deliberate_mistake; }"});
  CHECK_ERROR(stencil({x})[0].eval(), ShaderCompile, "stencil:2", "deliberate_mistake");
  CHECK(good({x})[0].read<float>() == std::vector<float>(9, 1));
}

TEST_CASE("what depends on the layout or the stage is refused") {
  CHECK_ERROR(unary("void main() {\ny = gl_FragCoord.x; }"), ShaderCompile, "my.glsl:5", "gl_FragCoord");
  CHECK_ERROR(unary("void main() { discard; }"), ShaderCompile, "my.glsl:4", "discard");
  CHECK_ERROR(unary("float total = 0.0;\nvoid main() { total += x; y = total; }"), ShaderCompile, "my.glsl:4",
              "const");
  CHECK_ERROR(unary("uniform float gain;\nvoid main() {}"), ShaderCompile, "my.glsl:4",
              "#pragma tessera uniform");
  CHECK_ERROR(unary("#include \"other.glsl\"\nvoid main() {}"), ShaderCompile, "my.glsl:4", "#include");
}

TEST_CASE("mistakes that would surface in generated code are found in the user's") {
  CHECK_ERROR(unary("\nvoid main() {\nif (true) { y = x; }"), ShaderCompile, "my.glsl:5", "never closed");
  CHECK_ERROR(unary("void main() {}\n}"), ShaderCompile, "my.glsl:5", "closes nothing");
  CHECK_ERROR(unary("void main() {}\nconst float k = 1.0"), ShaderCompile, "my.glsl:5", "';'");
  CHECK_ERROR(unary("void main() {}\n/* note"), ShaderCompile, "my.glsl:5", "comment");
  CHECK_ERROR(unary("#ifdef A\nvoid main() {}"), ShaderCompile, "my.glsl:4", "#endif");
  CHECK_ERROR(unary("void main() { y = 1.0 \xE2\x80\x93 x; }"), ShaderCompile, "my.glsl:4", "ASCII");
  CHECK_ERROR(unary("\x1B[0m#pragma tessera input float z"), ShaderCompile, "my.glsl:4", "control code");
  CHECK_ERROR(unary("void run() {}"), ShaderCompile, "my.glsl", "main");
}

TEST_CASE("kernel files are read as people write them") {
  const CustomKernel kernel = CustomKernel::parse(
      "#version 300 es\rprecision mediump float;\r// caf\xC3\xA9 \\\r  # pragma\ttessera  version 1 // "
      "first\r"
      "/*\r#pragma tessera input float hidden\r*/\r#pragma tessera input float filter constant -2.5\r"
      "#pragma tessera uniform ivec2 unused = 3\r#pragma tessera output float output;\r"
      "void main() { output = filter_near(+1) + 4097.0 - 4096.0; }",
      "folder/two words.v2.glsl");
  const KernelDefinition& definition = kernel.definition();
  CHECK(definition.name == "two words.v2");
  CHECK(definition.inputs.size() == 1);
  CHECK(definition.uniforms.at(0).value == std::vector<float>{3, 3});
  check_on_gpu("as written", first_output(kernel), {table({2}, {1, 2})}, table({2}, {3, -1.5}));
}

TEST_CASE("wrong declarations and calls are named") {
  const std::string body = "\nvoid main() { y = x; }";
  CHECK_ERROR(CustomKernel::parse(body, "a.glsl"), BadFormat, "a.glsl", "#pragma tessera version 1");
  CHECK_ERROR(CustomKernel::parse("#pragma tessera version 2"), Unsupported, "version 2");
  CHECK_ERROR(CustomKernel::parse("#pragma tessera input float x"), BadFormat, "kernel:1", "version 1");
  CHECK_ERROR(CustomKernel::parse(std::string("\xFF\xFE#\0p\0", 6)), BadFormat, "UTF-8");
  CHECK_ERROR(CustomKernel::parse(std::string(2'000'000, ' ')), LimitExceeded, "bytes");
  CHECK_ERROR(unary("#pragma tessera input float z warp" + body), BadFormat, "my.glsl:4", "'warp'");
  CHECK_ERROR(unary("#pragma tessera input mat3 z" + body), BadFormat, "'mat3'");
  CHECK_ERROR(unary("#pragma tessera uniform float k = 0,5" + body), InvalidArgument, "'k'", "has 2");
  CHECK_ERROR(unary("#pragma tessera uniform float k = 1e99" + body), BadFormat, "'1e99'");
  CHECK_ERROR(unary("#pragma tessera uniform float x_at" + body), InvalidArgument, "'x_at' is taken");
  CHECK_ERROR(CustomKernel({.name = "k", .inputs = {{"x; float z"}}, .outputs = {{"y"}}}), InvalidArgument,
              "cannot be a name");
  CHECK_ERROR(CustomKernel({.name = "k", .inputs = {{"x"}}}), InvalidArgument, "no output");

  const Tensor x = zeros(shared_engine(), {2, 3});
  CHECK_ERROR(unary(body)({x, x}), InvalidArgument, "takes 1", "has 2");
  CHECK_ERROR(unary(body)({x}, {.shape = Shape{4}}), InvalidArgument, "[2, 3]", "x_at");
  CHECK_ERROR(unary("void main() {\ny = x_near(0, 0, 1); }")({x}), InvalidArgument, "my.glsl:5", "3 indices",
              "rank 2");
}

TEST_CASE("a kernel is GLSL ES 3.00, whatever version its pass has") {
  const CustomKernel kernel = unary(R"(struct Box { float buffer; };
    void main() { float shared = x; Box packed = Box(shared); y = packed.buffer * 2.0; })");
  check_on_gpu("later keywords", first_output(kernel), {table({2}, {1, 2})}, table({2}, {2, 4}));
  const Tensor x = upload_poisoned(shared_engine(), table({2}, {1, 2}));
  CHECK_ERROR(unary("void main() { float deliberate_mistake = ldexp(x, 2); }")({x})[0].eval(), ShaderCompile,
              "my.glsl:4", "ldexp");
}

TEST_CASE("a kernel's name stays text") {
  const std::string name = "a\n#error {0} */ $b @c\\";
  const CustomKernel kernel(
      {.name = name, .inputs = {{"x"}}, .outputs = {{"y"}}, .source = "void main() { y = -x; }"});
  check_on_gpu("odd name", first_output(kernel), {table({2}, {1, 2})}, table({2}, {-1, -2}));
}

TEST_CASE("the guide's example sharpens") {
  const std::string guide = source_file("docs/kernels.md");
  const std::size_t start = guide.find("```glsl\n") + 8;
  const std::string text = guide.substr(start, guide.find("```", start) - start);
  const Op example = [&](const Tensors& in) {
    const Tensor& picture = in[0];
#include "tests/support/manual_kernels.inc"
    return Tensor(sharp);
  };
  const Table x = random_table({5, 7, 3});
  const Table expected = tabulate(x.shape, DType::Float32, [&](const Sizes& at) {
    const auto near = [&](int dy, int dx) {
      return x[{walk_to(at[0] + dy, 5, Edge::Mirror), walk_to(at[1] + dx, 7, Edge::Mirror), at[2]}];
    };
    return x[at] + 2 * (x[at] - (near(-1, 0) + near(1, 0) + near(0, -1) + near(0, 1)) / 4);
  });
  check_on_gpu("sharpen", example, {x}, expected);
}

TEST_CASE("the Gray-Scott example matches a reference, at one pass a step") {
  const Sizes shape{13, 18};
  Table u = random_table(shape, 0.5, 1);
  Table v = random_table(shape, 0, 0.25);
  const Engine engine = shared_engine(rotated_configurations("Gray-Scott").front());
  const Tensors state{engine.state(engine.tensor(to_array(u))), engine.state(engine.tensor(to_array(v)))};
  const Tensors next = CustomKernel::parse(source_file("tools/examples/gray_scott.glsl"))(state);
  const Plan plan = engine.compile({}, {}, {.updates = {{state[0], next[0]}, {state[1], next[1]}}});

  constexpr int checked_steps = 20;
  for (int step = 0; step < checked_steps; ++step) {
    const auto diffused = [&](const Table& x, const Sizes& at) {
      double sum = -4 * x[at];
      for (const int d : {-1, 1})
        sum += x[{(at[0] + d + 13) % 13, at[1]}] + x[{at[0], (at[1] + d + 18) % 18}];
      return sum;
    };
    const Table new_u = tabulate(shape, DType::Float32, [&](const Sizes& at) {
      return u[at] + 0.16 * diffused(u, at) - u[at] * v[at] * v[at] + 0.035 * (1 - u[at]);
    });
    v = tabulate(shape, DType::Float32, [&](const Sizes& at) {
      return v[at] + 0.08 * diffused(v, at) + u[at] * v[at] * v[at] - 0.095 * v[at];
    });
    u = new_u;
  }
  plan.run({}, {}, checked_steps);
  // Each step rounds what it stores.
  const Tolerance tolerance{.absolute = close().absolute * checked_steps / 4};
  check_values(plan.state(state[0]).read_array(), u, tolerance);
  check_values(plan.state(state[1]).read_array(), v, tolerance);
  CHECK(count_passes(engine, [&] { plan.run({}, {}, 1000); }) == 1000);
}

}  // namespace
}  // namespace tessera::testing
