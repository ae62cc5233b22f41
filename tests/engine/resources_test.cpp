// The texture pool and the program cache.

#include <malloc.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

Engine engine_with_budget(std::size_t bytes) {
  EngineOptions options = engine_options();
  options.memory_budget_bytes = bytes;
  return make_engine(options);
}

/// Adds tensors of 100 shapes, and returns what that took.
Statistics add_many_shapes(const std::string& cache_dir) {
  EngineOptions options = engine_options();
  options.cache_dir = cache_dir;
  const Engine engine = make_engine(options);
  int wrong = 0;
  for (int i = 0; i < 100; ++i) {
    const Shape shape{3 + i / 10, 3 + i % 10};
    wrong +=
        values_of(counting(engine, shape) + counting(engine, shape, 1)) != sequence(shape.elements(), 1, 2);
  }
  CHECK(wrong == 0);
  return engine.statistics();
}

TEST_CASE("dropped textures are reused, and trim frees them", "[quick]") {
  const Engine engine = make_engine();
  const Tensor x = counting(engine, {33, 35}).eval();
  const std::size_t one_texture = engine.statistics().used_texture_bytes;
  for (int i = 0; i < 20; ++i) (x + i).eval();
  CHECK(engine.statistics().textures_created == 2);
  CHECK(engine.statistics().textures_reused == 19);
  CHECK(engine.statistics().peak_texture_bytes == 2 * one_texture);
  engine.trim();
  CHECK(engine.statistics().used_texture_bytes == one_texture);
  CHECK(engine.statistics().idle_texture_bytes == 0);
}

TEST_CASE("the pool stays under its budget as sizes grow") {
  const Engine engine = engine_with_budget(48 * mebibyte);
  for (std::int64_t size = 10; size <= 2000; size += exhaustive() ? 1 : 199) {
    // Integers, since float16 could not hold the sum.
    CHECK(values_of(sum(ones(engine, {size, size}, DType::Int32).eval())) ==
          Values{static_cast<double>(size * size)});
  }
  CHECK(engine.statistics().peak_texture_bytes <= 48 * mebibyte);
}

TEST_CASE("work past the budget is refused before anything is allocated") {
  const Engine engine = engine_with_budget(mebibyte);
  const Tensor x = counting(engine, {8, 8});
  CHECK_ERROR(tile(x, {200, 200}).eval(), OutOfMemory, "budget");
  CHECK(engine.statistics().textures_created == 0);

  std::vector<Tensor> held;
  const auto hold_many = [&] {
    for (int i = 0; i < 100; ++i) held.push_back(tile(x, {20, 20}).eval());
  };
  CHECK_ERROR(hold_many(), OutOfMemory, "budget");
  CHECK(engine.statistics().peak_texture_bytes <= mebibyte);
  const Tensor refused = tile(x, {20, 20});
  CHECK_ERROR(refused.eval(), OutOfMemory);
  held.clear();
  CHECK(values_of(refused).back() == 63);
}

TEST_CASE("a chain of a million ops is built, run and dropped", "[long]") {
  const Engine engine = make_engine();
  const auto chain = [&](int length) {
    Tensor x = engine.tensor({5}, {0, 1, 2, 3, 4}).eval();
    for (int i = 0; i < length; ++i) x = x + 1;
    return x;
  };
  CHECK(chain(1'000'000).residence() == Residence::Pending);
  CHECK(values_of(chain(1'000'000)) == sequence(5, 1'000'000));
  CHECK(engine.statistics().programs_compiled < 10);
  CHECK(engine.statistics().peak_texture_bytes < mebibyte);

  const Tensor x = engine.input({5}, DType::Int32);
  Tensor y = x;
  for (int i = 0; i < 10'000; ++i) y = y + 1;
  std::size_t longest = 0;
  for (const auto& pass : unstable::passes(engine.compile({x}, {y})))
    longest = std::max(longest, pass.glsl.size());
  CHECK(longest < 100'000);
}

#ifdef __GLIBC__
TEST_CASE("a chain that is evaluated as it goes takes bounded memory", "[long]") {
  const Engine engine = make_engine();
  Tensor x = engine.tensor({5}, {0, 1, 2, 3, 4}).eval();
  std::size_t settled_bytes = 0;
  for (int i = 1; i <= 1'000'000; ++i) {
    x = x + 1;
    if (i % 100 == 0) x.eval();
    if (i % 100'000 == 0) engine.finish();
    if (i == 100'000) settled_bytes = mallinfo2().uordblks;
  }
  CHECK(mallinfo2().uordblks < settled_bytes + 4 * mebibyte);
  CHECK(values_of(x) == sequence(5, 1'000'000));
}
#endif

TEST_CASE("a cache hit builds no text, and numbers are no part of a program") {
  const Engine engine = make_engine();
  const Tensor x = counting(engine, {5, 7});
  (x * 3 + 1).eval();
  const Statistics before = engine.statistics();
  const Tensor y = (x * 2 + 5).eval();
  CHECK(engine.statistics().shaders_generated == before.shaders_generated);
  CHECK(engine.statistics().programs_compiled == before.programs_compiled);
  CHECK(values_of(y) == sequence(35, 5, 2));
}

TEST_CASE("100 shapes need a handful of programs, and a second process compiles none") {
  const TemporaryFolder cache;
  const Statistics first = add_many_shapes(cache.path());
  CHECK(first.passes >= 100);
  CHECK(first.programs_compiled <= 5);
  set_environment("TESSERA_TEST_WARM_CACHE", cache.path());
  CHECK(run_again("the second process"));
}

TEST_CASE("the second process", "[.]") {
  const char* cache_dir = std::getenv("TESSERA_TEST_WARM_CACHE");
  REQUIRE(cache_dir != nullptr);
  const Statistics second = add_many_shapes(cache_dir);
  CHECK(second.programs_compiled == 0);
  CHECK(second.programs_loaded > 0);
}

TEST_CASE("a damaged cache file is rebuilt") {
  const TemporaryFolder cache;
  const auto programs = add_many_shapes(cache.path()).programs_compiled;
  for (const bool truncate : {true, false}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(cache.path())) {
      if (!entry.is_regular_file()) continue;
      const auto middle = entry.file_size() / 2;
      if (truncate) std::filesystem::resize_file(entry, middle);
      if (!truncate) std::fstream(entry.path()).seekp(static_cast<std::streamoff>(middle)) << "damage";
    }
    CHECK(add_many_shapes(cache.path()).programs_compiled == programs);
  }
  CHECK(add_many_shapes(cache.path()).programs_compiled == 0);
}

TEST_CASE("a cache folder that cannot be written is no error") {
  const TemporaryFolder folder;
  std::ofstream(folder / "file") << "not a folder";
  CHECK(add_many_shapes(folder / "file/cache").programs_compiled > 0);
}

TEST_CASE("saved tuning reaches later engines") {
  const TemporaryFolder cache;
  EngineOptions options = engine_options();
  options.cache_dir = cache.path();
  const auto product_pass = [](const Engine& engine) {
    const Tensor x = engine.input({256, 256});
    return unstable::passes(engine.compile({x}, {matmul(x, x)})).back();
  };
  const Engine tuned = make_engine(options);
  const unstable::PassInfo usual = product_pass(tuned);
  REQUIRE(usual.variants.size() > 1);
  const std::string other = usual.variants[usual.variants[0] == usual.variant ? 1 : 0];
  unstable::force_variant(tuned, usual.tuning_key, other);
  const std::string path = unstable::save_tuning(tuned);
  CHECK(product_pass(make_engine(options)).variant == other);
  std::ofstream(path) << "tessera-tuning 1\r\n" << other << '\t' << usual.tuning_key << " \r\n";
  CHECK(product_pass(make_engine(options)).variant == other);
  std::ofstream(path) << "damage";
  CHECK(product_pass(make_engine(options)).variant == usual.variant);
}

}  // namespace
}  // namespace tessera::testing
