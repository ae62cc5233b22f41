// Users' kernels that pass their max_steps, and those that provably cannot.

#include <algorithm>
#include <cmath>

#include <tessera/unstable/inspect.hpp>

#include "tests/imaging/checks.hpp"

namespace tessera::testing {
namespace {

using Counts = std::vector<float>;

/// From `x` to `y`, with the uniform `n`, which is 3.
CustomKernel looping(const std::string& source, std::int64_t max_steps, const std::string& name = "count") {
  return CustomKernel({.name = name,
                       .inputs = {{"x"}},
                       .uniforms = {{.name = "n", .value = {3}, .dtype = DType::Int32}},
                       .outputs = {{"y"}},
                       .source = source,
                       .max_steps = max_steps});
}

/// Gives `x` in as many steps, of which it may take 10. It would never end for a negative `x`.
Tensor counted(const Tensor& x, const std::string& name = "count") {
  return looping("void main() { while (y != x) y += 1.0; }", 10, name)({x})[0];
}

Tensor counts(const Counts& values, const Engine& engine = shared_engine()) {
  return engine.tensor({std::ssize(values)}, values);
}

bool counts_its_steps(const std::string& source, std::int64_t max_steps) {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({4});
  const Plan plan = engine.compile({x}, {looping(source, max_steps)({x})[0] + 1}, {.deferred = true});
  // A plan that only has its input and its result needs no texture for a check.
  const Plan plain = engine.compile({x}, {x + 1}, {.deferred = true});
  return unstable::memory(plan).live_bytes != unstable::memory(plain).live_bytes;
}

TEST_CASE("every kind of loop may take max_steps, and no more") {
  // Each takes x steps, and gives x.
  for (const char* source : {
           "void main() { for (int i = 0; i < int(x); ++i) y += 1.0; }",
           "void main() { int i = 0; while (i++ < int(x)) { y = float(i); continue; } }",
           "void main() { while (++y <= x); y -= 1.0; }",
           "void main() { while (bool more = y < x || x < 0.0) y += float(more); }",
           "void main() { if (x < 0.0) do y -= 1.0; while (true); else do { y += 1.0; continue; } while (y < "
           "x); }",
           "void main() { if (x > 0.0) for (;;) if (++y == x) break; else continue; else y = -1.0; }",
           "float up(float to) { float a = 0.0, b = 0.0; for (; b = a, a < to; a++, b++); return b; }\n"
           "void main() { y = up(2.0) + up(x - 2.0); }",
           "#define REPEAT(k) for (int i = 0; i < (k); ++i)\n#define ONCE(s) do { s; } while (false)\n"
           "void main() { ONCE(y = 1.0); REPEAT(int(x) - 1) y += 1.0; }",
           "#define WHILE while\nvoid main() { WHILE (y < x) y += 1.0; }",
           "void main() {\n#if 0\nwhile (true)\n#else\nfor (int i = 0; i < int(x); ++i)\n#endif\n{ y += 1.0; "
           "} }",
       }) {
    INFO(source);
    const CustomKernel kernel = looping(source, 10);
    CHECK(kernel({counts({3, 10, 10, 10, 4})})[0].read<float>() == Counts{3, 10, 10, 10, 4});
    CHECK_ERROR(kernel({counts({3, 10, 10, 10, 11})})[0].read<float>(), LimitExceeded, "'count'",
                "max_steps 10");
  }
  CHECK_ERROR(looping("#define EVER (;;)\nvoid main() { for EVER {} }", 10), ShaderCompile, "count:2",
              "brackets");
}

TEST_CASE("only the elements that pass max_steps are NaN") {
  for (const Configuration& configuration : all_configurations()) {
    INFO(configuration);
    const Engine engine = shared_engine(configuration);
    const Tensor x = engine.input({5});
    const Plan plan = engine.compile({x}, {counted(x)});
    const Counts y = unstable::capture(plan, {counts({1, -1, 10, 11, 0}, engine)}).at(0).at(0).read<float>();
    CHECK(Counts{y[0], y[2], y[4]} == Counts{1, 10, 0});
    CHECK((std::isnan(y[1]) && std::isnan(y[3])));
    // What lies in the padding of a texture is no element.
    const Tensor padded = upload_poisoned(engine, table({5}, {1, 2, 3, 4, 5}));
    CHECK(plan.run({padded})[0].read<float>() == Counts{1, 2, 3, 4, 5});
  }
}

TEST_CASE("outputs that cannot be NaN report it too, up to four of them") {
  const std::vector<KernelOutput> all{{"a", DType::Int32}, {"b", DType::Boolean}, {"c", DType::Int32}, {"d"}};
  const std::vector<std::string> statements{"", "b = a > 5;", "c = -a;", "d = x;"};
  KernelDefinition definition{.name = "many", .inputs = {{"x"}}, .max_steps = 10};
  std::string body = "while (a < int(x)) ++a;";
  for (std::size_t last = 0; last < all.size(); ++last) {
    definition.outputs.push_back(all[last]);
    body += statements[last];
    definition.source = "void main() { " + body + " }";
    const CustomKernel kernel(definition);
    CHECK(kernel({counts({2, 10})})[0].read<std::int32_t>() == std::vector{2, 10});
    for (const Tensor& output : kernel({counts({2, 11})}))
      CHECK_ERROR(output.read_array(), LimitExceeded, "'many'");
  }
}

TEST_CASE("the error follows to all that is computed from the kernel, and to nothing else") {
  const Tensor x = counts({1, 2, 3, 11});
  const Tensor y = counted(x);
  CHECK_ERROR(where(is_nan(y), 0, y).read<float>(), LimitExceeded, "'count'");
  CHECK_ERROR(slice(y.eval(), 0, {0, 2}).read<float>(), LimitExceeded, "'count'");
  CHECK_ERROR(argmax(y, 0).read_async().get(), LimitExceeded, "'count'");
  CHECK_ERROR(complex(x, y).read_array(), LimitExceeded, "'count'");
  CHECK_ERROR(y.read<float>({.through_rgba8 = true}), LimitExceeded, "'count'");
  // The first to fail is named, since its NaN can make the next one fail.
  CHECK_ERROR(counted(counted(x, "first"), "second").read<float>(), LimitExceeded, "'first'");
  CHECK_ERROR((counted(x - 1, "first") + counted(x, "second")).read<float>(), LimitExceeded, "'second'");
  CHECK(counted(x - 1).read<float>() == Counts{0, 1, 2, 10});
  CHECK(counted(counts({})).read<float>().empty());
}

TEST_CASE("one element of many is enough") {
  Counts values(300 * 301, 1);
  const auto run = [&] { return sum(is_nan(counted(shared_engine().tensor({300, 301}, values)))); };
  CHECK(run().read<std::int32_t>() == std::vector{0});
  values.back() = -1;
  CHECK_ERROR(run().read_array(), LimitExceeded, "'count'");
}

TEST_CASE("each run of a plan has its own outcome, and takes on that of its arguments") {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({2});
  const Plan plan = engine.compile({x}, {is_nan(counted(x)), x + 1});
  const Tensors bad = plan.run({counts({1, 11})});
  const Tensors good = plan.run({counts({1, 10})});
  CHECK_ERROR(bad[0].read_array(), LimitExceeded, "'count'");
  CHECK(bad[1].read<float>() == Counts{2, 12});
  CHECK(good[0].read<std::uint8_t>() == std::vector<std::uint8_t>{0, 0});

  const Plan other = engine.compile({x}, {is_nan(x)});
  for (const Plan& next : {plan, other}) {
    CHECK_ERROR(next.run({counted(counts({1, 11}), "earlier")})[0].read_array(), LimitExceeded, "'earlier'");
    CHECK(next.run({counted(counts({1, 2}))})[0].read<std::uint8_t>() == std::vector<std::uint8_t>{0, 0});
  }
  const Plan constant = engine.compile({x}, {x + counted(counts({1, 11}))});
  CHECK_ERROR(constant.run({counts({0, 0})})[0].read_array(), LimitExceeded, "'count'");
}

TEST_CASE("a state keeps the error of any step until it is reset") {
  const Engine engine = shared_engine();
  // It counts 9, 10, 11, and then from 0 again.
  const Tensor state = engine.state(counts({9}));
  const Tensor y = counted(state);
  const Plan plan = engine.compile({}, {state}, {.updates = {{state, where(is_nan(y), 0, y + 1)}}});
  for (int round = 0; round < 2; ++round) {
    CHECK(plan.run({}, {}, 2)[0].read<float>() == Counts{10});
    CHECK(plan.state(state).read<float>() == Counts{11});
    CHECK_ERROR(plan.run({}, {}, 5)[0].read<float>(), LimitExceeded, "'count'");
    CHECK_ERROR(plan.state(state).read<float>(), LimitExceeded, "'count'");
    plan.reset();
  }

  const Tensor x = engine.input({1});
  const Tensor total = engine.state(counts({0}));
  const Plan adder = engine.compile({x}, {}, {.updates = {{total, total + cast(is_nan(x), DType::Float32)}}});
  adder.run({counted(counts({11}))});
  adder.run({counts({1})});
  CHECK_ERROR(adder.state(total).read<float>(), LimitExceeded, "'count'");
  adder.reset();
  CHECK(adder.state(total).read<float>() == Counts{0});

  const Tensor spoilt = engine.state(counted(counts({11})));
  const Plan from_spoilt = engine.compile({}, {spoilt}, {.updates = {{spoilt, is_nan(spoilt) * 1.0F}}});
  CHECK_ERROR(from_spoilt.run({}, {}, 3)[0].read<float>(), LimitExceeded, "'count'");
}

TEST_CASE("checks do not pile up when results are fed back") {
  const Engine engine = make_engine();
  const Tensor input = engine.input({2});
  const Plan plan = engine.compile({input}, {counted(input)});
  Tensor x = counts({1, 2}, engine);
  const auto bytes_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) x = counted(plan.run({x})[0]).eval();
    return engine.statistics().used_texture_bytes;
  };
  const std::size_t early = bytes_after(5);
  CHECK(bytes_after(50) == early);
  CHECK(x.read<float>() == Counts{1, 2});
}

TEST_CASE("elements that take different long loops are right, or else reported") {
  // Each of four neighbouring texels has its long inner loop in another round of the outer one.
  const CustomKernel kernel = looping(R"(void main() {
    int turn = position(0) / 2 % 2 * 2 + position(1) / 2 % 2;
    for (int i = 0; i <= n; ++i) while (i == turn && y < x) y += 0.125; })",
                                      8000);
  const Tensor y = kernel({full(shared_engine(), {4, 4}, 900.0F)})[0];
  try {
    const Counts values = y.read<float>();
    CHECK(values == Counts(16, 900));
  } catch (const Error& error) {
    CHECK(error.code() == ErrorCode::LimitExceeded);
    CHECK(shared_engine().device().software);
  }
}

TEST_CASE("loops that provably stay within max_steps are not counted") {
  for (const auto& [steps, source] : std::initializer_list<std::pair<int, const char*>>{
           {30, "void main() { for (int i = 0; i < 5; ++i) for (int j = 0; j <= 4; j++) y += x; }"},
           {7,
            "const int a = 2, r = a * 3 / 2; void main() { for (int i = -r; i < r + 1; i += 1) y += "
            "x_near(i); }"},
           {4,
            "#define N (2 + 5)\n#define DOWN(k) for (int i = k; i > 0; i -= 2)\nvoid main() { DOWN(N) y += "
            "x; }"},
           {9,
            "void main() { for (int i = 0; y < x && i < 9 && i != n; ++i) if (i == 2) y += 1.0; else y += "
            "2.0; }"},
           {8, "void main() { for (int i = 0; i < min(n, 010); ++i) y += float(i); }"},
           {7,
            "void main() { for (float t = 1.0; t < float(4); t++) y += t; for (uint k = 0u; k < 4u; ++k) y "
            "+= x; }"},
           {15,
            "void add(inout float to, int k); void main() { for (int i = 0; i < 3; ++i) add(y, i); add(y, "
            "0); }\n"
            "void add(inout float to, int k) { for (int i = 3; i > 0; i--) to += float(k); to += 0.0; }\n"
            "#ifdef NEVER\nvoid unused() {}\n#endif\n#define SPARE 1\n"
            "float spare() { for (int i = 0; i < 99; ++i); return 0.0; }"},
       }) {
    INFO(source);
    CHECK_FALSE(counts_its_steps(source, steps));
    CHECK(counts_its_steps(source, steps - 1));
  }

  const Engine engine = shared_engine();
  const Tensor x = engine.input({4});
  const Tensor y = looping("void main() { for (int i = 0; i < 9; ++i) y += x; }", 9)({x})[0];
  const std::vector<unstable::PassInfo> passes = unstable::passes(engine.compile({x}, {y + 1}));
  REQUIRE(passes.size() == 1);
  CHECK(passes[0].glsl.find("for (int i = 0; i < 9; ++i) k") != std::string::npos);
}

TEST_CASE("loops that only look bounded are counted") {
  for (const char* source : {
           "void main() { for (int i = 0; i < n; ++i) y += x; }",
           "void main() { for (int i = 0; i < 4; ++i) i = 0; }",
           "void main() { for (int i = 0; i < 4; ++i) if (x > 0.0) y = x; else --(i); }",
           "void main() { for (int i = 0; i < 4; ++i) { (i) >>= 1; } }",
           "void main() { for (int i = 0; i < 4 && i-- < 9; ++i) y += x; }",
           "void main() { for (int i = 0; i < 4 || x > 0.0; ++i) y += x; }",
           "void main() { for (int i = 0; i < 4 && x > 0.0 || true; ++i) y += x; }",
           "void main() { for (int i = 0; i < 4 << n; ++i) y += x; }",
           "void main() { for (int i = 0; i < min(n, 4) + n; ++i) y += x; }",
           "void main() { for (int i = 0; i < 4; --i) y += x; }",
           "void main() { for (int i = 0; i < 4; i += 0) y += x; }",
           "void main() { for (int i = 0; i != 5; i += 2) y += x; }",
           "void main() { for (uint i = 4u; i >= 0u; --i) y += x; }",
           "void main() { for (int i = 2147483640; i <= 2147483647; ++i) y += x; }",
           "void main() { for (float t = 0.0; t < 4.0; t += 1.0) y = modf(x, t); }",
           "void back(float a, out int k) { k = 0; } void main() { for (int i = 0; i < 4; ++i) back(x, i); }",
           "#define BACK(k) k--\nvoid main() { for (int i = 0; i < 4; ++i) BACK(i); }",
           "#if 1\n#define N n\n#else\n#define N 4\n#endif\nvoid main(){for(int i=0; i<N; ++i) y += x;}",
           "void main() { for (int i = 0; i < 4; ++i)\n#if 0\ny = x;\n#else\ni = 0;\n#endif\n}",
           "void main() {\n#if 0\nconst int n = 4;\n#endif\nfor (int i = 0; i < n; ++i) y += x; }",
           "void f() { const int n = 4; } void main() { for (int i = 0; i < n; ++i) y += x; }",
           "const int m = 4; void f(int m) { for (int i = 0; i < m; ++i) y += x; } void main() { f(n); }",
           "const int m = 4; void main() { int a, m; { m = n; } for (int i = 0; i < m; ++i) y += x; }",
           "bool f(){for(int i=0; i<9; ++i); return true;} void main(){for(int i=0; i<20 && f(); ++i);}",
       }) {
    INFO(source);
    CHECK(counts_its_steps(source, 100));
  }
}

}  // namespace
}  // namespace tessera::testing
