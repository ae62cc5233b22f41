#include <algorithm>
#include <cmath>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

Engine rotated_engine(std::string_view name) {
  return shared_engine(GENERATE_COPY(from_range(rotated_configurations(name))));
}

std::int64_t passes_to_evaluate(const Tensor& tensor) {
  return count_passes(tensor.engine(), [&] { tensor.eval(); });
}

TEST_CASE("maps fuse into one pass", "[quick]") {
  const Engine engine = rotated_engine("maps fuse");
  const Tensor a = counting(engine, {5, 7}, -2, 0.125);
  const Tensor chain = tanh(sigmoid(relu(a * filled(engine, {7}, 2) + filled(engine, {5, 1}, 1))));
  CHECK(passes_to_evaluate(chain) == 1);
  CHECK(values_of(chain)[20] == Approx(std::tanh(1 / (1 + std::exp(-2.0)))).epsilon(1e-3));

  const Statistics before = engine.statistics();
  CHECK(passes_to_evaluate(tile(transpose(a), {2, 3})) == 1);
  const Statistics after = engine.statistics();
  CHECK(after.textures_created + after.textures_reused ==
        before.textures_created + before.textures_reused + 1);
}

TEST_CASE("a software renderer reads through its spare image units, and then through samplers") {
  EngineOptions options = engine_options();
  options.stage = Stage::Auto;
  options.limits.image_units = Limits::minimum().image_units + 1;
  const Engine engine = make_engine(options);
  const int side = GENERATE(9, 515);  // A dispatch and a draw.
  const Tensor a = engine.input({side, side});
  const Tensor b = engine.input({side, side});
  Plan plan = engine.compile({a, b}, {transpose(a) - b});
  const std::string glsl = unstable::passes(plan).back().glsl;
  CHECK((glsl.find("imageLoad") != std::string::npos) ==
        (engine.device().device_class == DeviceClass::Software && engine.device().limits.compute));
  CHECK(glsl.find("texelFetch") != std::string::npos);
  const Tensor difference =
      plan.run({filled(engine, {side, side}, 5), filled(engine, {side, side}, 2)}).front();
  CHECK(std::ranges::count(values_of(difference), 3) == side * side);
}

TEST_CASE("a software renderer does not repeat a concat inside another") {
  const Engine engine = rotated_engine("joins");
  const Tensor x = engine.input({4, 6});
  const Tensor swapped = concat({slice(x, 0, {2, 4}), slice(x, 0, {0, 2})});
  const Plan plan = engine.compile({x}, {concat({swapped, flip(swapped, {0})})});
  for (const unstable::PassInfo& pass : unstable::passes(plan)) {
    if (engine.device().device_class == DeviceClass::Software)
      CHECK(std::ranges::count(pass.ops, "concat") <= 1);
  }
  const Values values = values_of(plan.run({counting(engine, {4, 6})}).front());
  CHECK(values[0] == 12);
  CHECK(values[24] == 6);
}

TEST_CASE("convolution, bias, residual and activation are one pass") {
  const Engine engine = rotated_engine("convolution fuses");
  const Tensor x = engine.input({1, 8, 9, 9});
  const Tensor weights = filled(engine, {8, 8, 3, 3}, 1);
  const auto block = [&](const Tensor& in) {
    return relu(conv(in, weights, {.bias = filled(engine, {8}, -40), .padding = {{1, 1}}}) + in);
  };
  const Tensor y = block(x);
  const Plan plan = engine.compile({x}, {y});
  const auto passes = unstable::passes(plan);
  CHECK(passes.back().ops == std::vector<std::string>{"conv", "add", "relu"});
  CHECK(passes.size() == 1);
  CHECK(unstable::passes(engine.compile({x}, {block(y)})).size() == passes.size() + 1);
  const Values values = values_of(plan.run({filled(engine, x.shape(), 1)})[0]);
  CHECK(Values{values[0], values[1], values[10]} == Values{0, 9, 33});
}

TEST_CASE("fusion repeats no costly work") {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({9, 9});
  const Tensor product = matmul(x, x);
  std::int64_t products = 0;
  for (const auto& pass :
       unstable::passes(engine.compile({x}, {tile(product, {4, 4}), product + transpose(product)}))) {
    products += std::ranges::count(pass.ops, "matmul");
  }
  CHECK(products == 1);

  // Inlined, each step would double the fetches.
  Tensor y = x;
  for (int i = 0; i < 24; ++i) y = (y + concat({slice(y, 1, {1}), slice(y, 1, {0, 1})}, 1)) * 0.5;
  const Plan plan = engine.compile({x}, {y});
  for (const auto& pass : unstable::passes(plan)) CHECK(pass.glsl.size() < 100'000);
  CHECK(values_of(plan.run({filled(engine, {9, 9}, 3)})[0]) == Values(81, 3));
}

TEST_CASE("a replay compiles nothing and creates nothing", "[quick]") {
  const Engine engine = rotated_engine("replay");
  const Tensor x = engine.input({5, 5});
  const Tensor gain = engine.scalar_input();
  const Plan plan = engine.compile({x, gain}, {sum(matmul(x, filled(engine, {5, 3}, 1)) * gain, {1})});
  const Tensor argument = filled(engine, {5, 5}, 1).eval();
  const Statistics before = engine.statistics();
  for (int i = 0; i < 5; ++i)
    CHECK(plan.run({argument, static_cast<float>(i)})[0].residence() == Residence::Gpu);
  const Statistics after = engine.statistics();
  CHECK(after.shaders_generated == before.shaders_generated);
  CHECK(after.programs_compiled == before.programs_compiled);
  CHECK(after.textures_created == before.textures_created);
  CHECK(after.uploads + after.downloads == before.uploads + before.downloads);
  CHECK(after.passes - before.passes == 5 * std::ssize(unstable::passes(plan)));
  CHECK(values_of(plan.run({argument, 2.0F})[0]) == Values(5, 30));
}

TEST_CASE("a result that is held never changes") {
  const Engine engine = rotated_engine("held results");
  const Tensor x = engine.input({3, 5});
  const Tensor constant = counting(engine, {3});
  const Tensor next = x + 1;
  const Plan plan = engine.compile({x}, {next, x, constant, next, reshape(next, {1, 3, 5})});
  const std::vector<Tensor> first = plan.run({counting(engine, {3, 5})});
  const Tensor pending = plan.run({first[0]})[0] * 1;
  const Tensor third = plan.run({plan.run({first[0] + 10})[0]})[0];
  CHECK(values_of(third) == sequence(15, 13));
  CHECK(values_of(pending) == sequence(15, 2));
  CHECK(values_of(first[1]) == sequence(15));
  CHECK(values_of(first[2]) == sequence(3));
  for (const int output : {0, 3, 4}) CHECK(values_of(first[output]) == sequence(15, 1));
  CHECK(values_of(plan.run({slice(counting(engine, {7, 5}).eval(), 0, {2, 5})})[0]) == sequence(15, 11));
}

TEST_CASE("arguments go by position or by name") {
  const Engine engine = rotated_engine("arguments");
  const Tensor x = engine.input({2, 3}, DType::Int32, "x");
  const Tensor gain = engine.scalar_input("gain");
  const Tensor tint = engine.vector_input(3, "tint");
  const Plan plan = engine.compile({x, gain, tint}, {x * gain + tint});
  const Tensor values = engine.tensor({2, 3}, {0, 1, 2, 3, 4, 5});
  const std::vector<float> colour{10, 20, 30};
  const Values expected{10, 22, 34, 16, 28, 40};
  CHECK(values_of(plan.run({values, 2.0F, colour})[0]) == expected);
  CHECK(values_of(plan.run({{"tint", colour}, {"x", values}, {"gain", 2.0F}})[0]) == expected);

  CHECK_ERROR(plan.run({values, 2.0F}), InvalidArgument, "3 inputs");
  CHECK_ERROR(plan.run({values, 2.0F, colour, 1.0F}), InvalidArgument);
  CHECK_ERROR(plan.run({values, 2.0F, {"tnit", colour}}), InvalidArgument, "tnit");
  CHECK_ERROR(plan.run({values, 2.0F, {"gain", 3.0F}}), InvalidArgument, "gain");
  CHECK_ERROR(plan.run({values, 2.0F, std::vector<float>{1, 2}}), InvalidArgument, "tint", "3");
  CHECK_ERROR(plan.run({transpose(values), 2.0F, colour}), InvalidArgument, "[3, 2]", "[2, 3]");
  CHECK_ERROR(plan.run({counting(engine, {2, 3}), 2.0F, colour}), InvalidArgument, "float32", "int32");
  CHECK_ERROR(plan.run({1.0F, 2.0F, colour}), InvalidArgument, "x");
  CHECK_ERROR(plan.run({values, 2.0F, colour}, {}, -1), InvalidArgument, "-1");
  CHECK_ERROR(engine.compile({x}, {x * gain}), InvalidArgument, "gain");
  CHECK_ERROR(engine.compile({values}, {values + 1}), InvalidArgument);
  CHECK_ERROR(engine.vector_input(17), InvalidArgument, "17");
  CHECK(values_of(plan.run({values, 2.0F, colour})[0]) == expected);
}

TEST_CASE("plans take and give complex and empty tensors") {
  const Engine engine = rotated_engine("complex plan");
  const Tensor z = engine.input({3}, DType::Complex64);
  const Tensor nothing = engine.input({0, 3});
  const Plan plan = engine.compile({z, nothing}, {z * z, nothing + 1});
  const auto results = plan.run({complex(counting(engine, {3}), 1), zeros(engine, {0, 3})});
  CHECK(values_of(real(results[0])) == Values{-1, 0, 3});
  CHECK(values_of(imag(results[0])) == Values{0, 2, 4});
  CHECK(results[1].read_array().shape == Shape{0, 3});
}

TEST_CASE("state is carried from step to step, read and reset", "[quick]") {
  const Engine engine = rotated_engine("state");
  const Tensor initial = filled(engine, {3, 3}, 1);
  const Tensor older = engine.state(zeros(engine, {3, 3}));
  const Tensor newer = engine.state(initial);
  const Tensor next = older + newer;
  const Plan fibonacci = engine.compile({}, {next}, {.updates = {{older, newer}, {newer, next}}});
  CHECK(values_of(fibonacci.state(newer)) == Values(9, 1));
  CHECK(values_of(fibonacci.run({}, {}, 5)[0]) == Values(9, 8));
  const Tensor held = fibonacci.state(older);
  const Tensor result = fibonacci.run()[0];
  CHECK(values_of(fibonacci.run({}, {}, 4)[0]) == Values(9, 89));
  CHECK(values_of(held) == Values(9, 5));
  CHECK(values_of(result) == Values(9, 13));
  fibonacci.reset();
  CHECK(values_of(fibonacci.run({}, {}, 3)[0]) == Values(9, 3));
  CHECK(values_of(initial) == Values(9, 1));

  CHECK_ERROR(fibonacci.state(next), InvalidArgument);
  CHECK_ERROR(engine.compile({}, {}, {.updates = {{newer, sum(newer)}}}), InvalidArgument, "[3, 3]");
  CHECK_ERROR(engine.compile({}, {}, {.updates = {{initial, initial + 1}}}), InvalidArgument, "state");
}

TEST_CASE("a step of a simulation is one pass, and reads only the step before") {
  const Engine engine = rotated_engine("simulation");
  const Tensor field = engine.state(counting(engine, {3, 5}));
  const Plan plan = engine.compile({}, {}, {.updates = {{field, flip(field) + 1}}});
  const Statistics before = engine.statistics();
  plan.run({}, {}, 1000);
  CHECK(engine.statistics().passes - before.passes == 1000);
  CHECK(engine.statistics().textures_created == before.textures_created);
  CHECK(values_of(plan.state(field)) == sequence(15, 1000));
}

TEST_CASE("a state can be set to a constant that is also its initial value") {
  const Engine engine = shared_engine();
  const Tensor twos = filled(engine, {3, 3}, 1) * 2;
  const Tensor held = engine.state(twos);
  const Plan plan = engine.compile({}, {held + 1}, {.updates = {{held, twos}}});
  CHECK(values_of(plan.run({}, {}, 2)[0]) == Values(9, 3));
}

TEST_CASE("pending work that is used twice is still fused") {
  const Engine engine = make_engine();
  Tensor y = filled(engine, {8, 8}, 0);
  for (int i = 0; i < 100; ++i) y = y + 1;
  for (int use = 0; use < 3; ++use) {
    const std::int64_t before = engine.statistics().passes;
    CHECK(values_of(max(y)) == Values{100});
    CHECK(engine.statistics().passes - before <= 3);
  }
}

TEST_CASE("weights that are reshaped for each plan are uploaded once") {
  EngineOptions options = engine_options();
  options.host_threshold = EngineOptions{}.host_threshold;
  const Engine engine = make_engine(options);
  const Tensor weights = filled(engine, {256}, 2);
  for (const std::int64_t batch : {1, 2, 3}) {
    const Tensor x = engine.input({batch, 16, 16});
    const Plan plan = engine.compile({x}, {x * reshape(weights, {16, 16})});
    CHECK(engine.statistics().uploads == 1);
  }
}

TEST_CASE("a reader's wish for four channels a texel breaks no variant of the pass before it") {
  EngineOptions options = engine_options();
  options.device_class = DeviceClass::Discrete;
  const Engine engine = make_engine(options);
  SKIP_UNLESS(engine.device().limits.compute, "no compute shaders");
  const auto check = [&](const std::string& variant, const Tensor& x, const Tensor& before,
                         const Values& want) {
    unstable::force_variant(engine, "*", variant);
    const Plan plan = engine.compile({x}, {conv(before, filled(engine, {4, 4, 1, 1}, 1024))});
    CHECK(std::ranges::count(unstable::passes(plan), variant, &unstable::PassInfo::variant) == 1);
    CHECK(values_of(plan.run({filled(engine, x.shape(), 1)})[0]) == want);
  };
  const Tensor factor = engine.input({1, 4, 64, 16});
  check("tiles-4x4", factor, matmul(factor, filled(engine, {16, 64}, 1.0 / 1024)),
        Values(std::size_t{4} * 64 * 64, 64));
  const Tensor scores = engine.input({1, 4, 2, 4096});
  check("held", scores, softmax(scores), Values(std::size_t{8} * 4096, 1));
}

TEST_CASE("a plan that shares programs compiles none for another size") {
  EngineOptions options = engine_options();
  options.device_class = DeviceClass::Discrete;
  const Engine engine = make_engine(options);
  const Tensor weights = filled(engine, {64, 64, 1, 1}, 1);
  const auto programs_for = [&](std::int64_t height, std::int64_t width) {
    const Tensor x = engine.input({1, 64, height, width});
    const Plan plan = engine.compile({x}, {conv(x, weights)}, {.shares_programs = true});
    CHECK(values_of(plan.run({filled(engine, x.shape(), 1)})[0]) == Values(x.shape().elements(), 64));
    return engine.statistics().programs_compiled;
  };
  const std::int64_t first = programs_for(30, 42);
  CHECK(programs_for(34, 46) == first);
}

TEST_CASE("sizes that fill their last block share programs with those that do not") {
  EngineOptions options = engine_options();
  options.device_class = DeviceClass::Software;
  const Engine engine = make_engine(options);
  const auto programs_for = [&](std::int64_t height, std::int64_t width) {
    const Tensor x = engine.input({1, 16, height, width});
    const Tensor y = conv(x, filled(engine, {32, 16, 3, 3}, 1), {.padding = {1}});
    const Plan plan = engine.compile({x}, {y}, {.shares_programs = true});
    const Values got = values_of(plan.run({filled(engine, x.shape(), 1)})[0]);
    CHECK(got.at(width + 1) == 16 * 9);
    CHECK(got.back() == 16 * 4);
    return engine.statistics().programs_compiled;
  };
  const std::int64_t first = programs_for(128, 192);
  CHECK(programs_for(132, 198) == first);
}

TEST_CASE("states swap") {
  const Engine engine = rotated_engine("swap");
  const Tensor a = engine.state(filled(engine, {5}, 1));
  const Tensor b = engine.state(filled(engine, {5}, 2));
  const Plan plan = engine.compile({}, {a}, {.updates = {{a, b}, {b, a}}});
  CHECK(values_of(plan.run({}, {}, 3)[0]) == Values(5, 1));
  CHECK(values_of(plan.state(a)) == Values(5, 2));
  CHECK(values_of(plan.state(b)) == Values(5, 1));
}

TEST_CASE("plans for other sizes share their weights") {
  const Engine engine = rotated_engine("shared weights");
  const Tensor weights = filled(engine, {6, 5, 3, 3}, 4) * 0.25;
  const auto plan_for = [&](const Shape& shape) {
    const Tensor x = engine.input(shape);
    return engine.compile({x}, {conv(x, weights)});
  };
  const Plan small = plan_for({1, 5, 5, 5});
  const auto uploads = engine.statistics().uploads;
  const Plan large = plan_for({5, 5, 7, 9});
  CHECK(engine.statistics().uploads == uploads);
  CHECK(unstable::passes(large).size() == unstable::passes(small).size());
  CHECK(values_of(large.run({filled(engine, {5, 5, 7, 9}, 2)})[0]) == Values(5 * 6 * 5 * 7, 90));
  CHECK(values_of(small.run({filled(engine, {1, 5, 5, 5}, 1)})[0]) == Values(6 * 3 * 3, 45));
}

TEST_CASE("a plan reuses textures by lifetime") {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({64, 64});
  Tensor y = x;
  for (int i = 0; i < 30; ++i) y = y + 1;
  const Plan plan = engine.compile({x}, {y}, {.fuse = false});
  const auto passes = unstable::passes(plan);
  REQUIRE(passes.size() == 30);
  CHECK(unstable::memory(plan).working_bytes <= 4 * passes[0].outputs.at(0).bytes());
  CHECK(values_of(plan.run({filled(engine, {64, 64}, 1)})[0]) == Values(64 * 64, 31));
}

TEST_CASE("check_finite names the first step, pass and index that is not finite") {
  const Engine engine = rotated_engine("check_finite");
  const Tensor field = engine.state(engine.tensor({3, 3}, {9.F, 9.F, 9.F, 9.F, 9.F, 2.F, 9.F, 9.F, 9.F}));
  const Tensor inverse = (1 / field).named("inverse");
  const Plan plan = engine.compile({}, {sum(inverse, {0}), inverse},
                                   {.updates = {{field, field - 1}}, .check_finite = true});
  // Padding lanes divide by zero all along, and must not count.
  CHECK(values_of(plan.run({}, {}, 2)[1])[5] == 1);
  plan.reset();
  CHECK_ERROR(plan.run({}, {}, 5), NotFinite, "step 3", "inverse", "[1, 2]");
  plan.reset();
  CHECK(values_of(plan.run()[1])[5] == 0.5);
}

TEST_CASE("check_finite counts the steps of all runs since the last reset") {
  const Engine engine = shared_engine();
  const Tensor left = engine.state(filled(engine, {3, 3}, 4));
  const Plan plan = engine.compile({}, {1 / left}, {.updates = {{left, left - 1}}, .check_finite = true});
  plan.run({}, {}, 3);
  CHECK_ERROR(plan.run({}, {}, 3), NotFinite, "step 5,");
}

TEST_CASE("numbers are given as lists, by position or by name") {
  const Engine engine = shared_engine();
  const Tensor offset = engine.vector_input(2, "offset");
  const Plan plan = engine.compile({offset}, {offset + 1});
  CHECK(values_of(plan.run({{0, 1}})[0]) == Values{1, 2});
  CHECK(values_of(plan.run({{"offset", {0, 3}}})[0]) == Values{1, 4});
  CHECK(values_of(plan.run({{"offset", {1.5F, 0.F}}})[0]) == Values{2.5, 1});
  CHECK(greater(plan.run({{0, 1}})[0], 1).read<bool>() == std::vector{false, true});
}

TEST_CASE("plans that wait to be prepared share their weights, and what is computed from those") {
  const Engine engine = make_engine();
  const Tensor weights = counting(engine, {80, 80}, 0, 0.125);
  const Tensor negated = -weights;
  std::vector<Plan> plans;
  for (int i = 0; i < 3; ++i) {
    const Tensor x = engine.scalar_input();
    plans.push_back(engine.compile({x}, {x * weights - negated}, {.deferred = true}));
  }
  const std::size_t each = unstable::memory(plans[0]).working_bytes;
  const std::size_t shared = unstable::memory(plans[0]).constant_bytes;
  for (const Plan& plan : plans) plan.run({1.0F});
  CHECK(engine.statistics().uploads == 1);
  CHECK(engine.statistics().used_texture_bytes == shared + 3 * each);
  CHECK(values_of(plans[2].run({3.0F})[0])[10] == 5);
  plans.clear();
  CHECK(engine.statistics().used_texture_bytes == shared);
}

TEST_CASE("a deferred plan compiles in slices") {
  const Engine engine = make_engine();
  const Tensor x = engine.input({5, 5});
  const auto deferred = [&](const Tensor& y) { return engine.compile({x}, {y}, {.deferred = true}); };
  const Plan plan = deferred(max(sum(matmul(x, filled(engine, {5, 5}, 1)), {0})));
  const Statistics idle = engine.statistics();
  CHECK(idle.programs_compiled + idle.textures_created + idle.uploads == 0);
  int slices = 1;
  while (!plan.prepare(std::chrono::microseconds(0))) ++slices;
  CHECK(slices > 1);
  const Tensor argument = filled(engine, {5, 5}, 1).eval();
  const auto compiled = engine.statistics().programs_compiled;
  const Tensor result = plan.run({argument})[0];
  CHECK(engine.statistics().programs_compiled == compiled);
  CHECK(values_of(result) == Values{25});
  CHECK(values_of(deferred(x + 1).run({argument})[0]) == Values(25, 2));
}

TEST_CASE("a plan lists, times and captures its passes") {
  for (const Configuration& configuration : precise_configurations()) {
    CAPTURE(configuration);
    const Engine engine = shared_engine(configuration);
    const Tensor x = engine.input({3, 5});
    const std::string name = "{0} */ \"quoted\"\n#error";
    const Plan plan = engine.compile({x}, {transpose((x + 1).named(name))}, {.fuse = false});
    const auto passes = unstable::passes(plan);
    REQUIRE(passes.size() == 2);
    CHECK(passes[0].name == name);
    CHECK(passes[1].ops == std::vector<std::string>{"transpose"});
    CHECK(passes[1].shape == Shape{5, 3});
    CHECK(passes[1].stage == configuration.stage);
    CHECK(passes[1].glsl.starts_with("#version"));
    const std::vector<Argument> arguments{counting(engine, {3, 5})};
    CHECK(values_of(unstable::capture(plan, arguments).at(0).at(0)) == sequence(15, 1));
    CHECK(std::ranges::count_if(unstable::profile(plan, arguments), [](double ms) { return ms >= 0; }) == 2);
  }
}

}  // namespace
}  // namespace tessera::testing
