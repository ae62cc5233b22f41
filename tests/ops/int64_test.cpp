// The reference ops hold doubles, which cannot tell large int64 apart. These answers come from C++ integers.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include <tessera/ops.hpp>

#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using Long = std::int64_t;
using Longs = std::vector<Long>;
using Unsigned = std::uint64_t;

constexpr Long most = std::numeric_limits<Long>::max();
constexpr Long least = std::numeric_limits<Long>::min();
constexpr Long two_to_32 = Long{1} << 32;

/// Of every length in bits, and both signs.
Longs random_longs(std::size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  Longs values(count);
  for (Long& value : values) {
    const auto bits = static_cast<Long>(random());
    value = bits >> (random() % 64);
  }
  return values;
}

/// Every pair of the edges of the words, and then random pairs.
std::pair<Longs, Longs> long_pairs() {
  const Longs edges{0,          1,          -1,   2,         31,        32,
                    33,         63,         64,   INT32_MAX, INT32_MIN, two_to_32,
                    -two_to_32, UINT32_MAX, most, most - 1,  least,     least + 1};
  std::pair pairs{random_longs(4001, 1), random_longs(4001, 2)};
  for (const Long a : edges) {
    for (const Long b : edges) {
      pairs.first.push_back(a);
      pairs.second.push_back(b);
    }
  }
  return pairs;
}

Tensor row_of(const Engine& engine, const Longs& values) {
  return engine.tensor({std::ssize(values)}, values);
}
Longs longs_of(const Tensor& x) { return read_computed(x).values<Long>(); }

Long wrapped_product(Long a, Long b) { return static_cast<Long>(Unsigned(a) * Unsigned(b)); }
Long quotient_of(Long a, Long b) {
  if (b == -1) return wrapped_product(a, b);
  return b == 0 ? 0 : a / b;
}
Long remainder_of(Long a, Long b) { return b == 0 || b == -1 ? 0 : a % b; }
bool rounds_down(Long a, Long b) { return remainder_of(a, b) != 0 && (a < 0) != (b < 0); }
Long power_of(Long a, Long n) {
  if (n < 0) return a == 1 || a == -1 ? power_of(a, n & 1) : 0;
  return n == 0 ? 1 : wrapped_product(n % 2 == 1 ? a : 1, power_of(wrapped_product(a, a), n / 2));
}

TEST_CASE("numbers alone make an int64 if they need one") {
  constexpr std::int64_t large = (std::int64_t{1} << 53) + 1;
  const Tensor chosen = where(shared_engine().tensor({2}, {1, 0}), large, 1);
  CHECK(read_computed(chosen).values<std::int64_t>() == std::vector<std::int64_t>{large, 1});
}

TEST_CASE("int64 arithmetic is exact on the GPU") {
  struct Binary {
    const char* name;
    Tensor (*op)(const Operand&, const Operand&);
    Long (*right)(Long, Long);
  };
  const std::vector<Binary> binaries{
      {"add", add, [](Long a, Long b) { return static_cast<Long>(Unsigned(a) + Unsigned(b)); }},
      {"subtract", subtract, [](Long a, Long b) { return static_cast<Long>(Unsigned(a) - Unsigned(b)); }},
      {"multiply", multiply, wrapped_product},
      {"truncate_divide", truncate_divide, quotient_of},
      {"fmod", fmod, remainder_of},
      {"floor_divide", floor_divide,
       [](Long a, Long b) { return quotient_of(a, b) - (rounds_down(a, b) ? 1 : 0); }},
      {"mod", mod, [](Long a, Long b) { return remainder_of(a, b) + (rounds_down(a, b) ? b : 0); }},
      {"pow", pow, power_of},
      {"minimum", minimum, [](Long a, Long b) { return std::min(a, b); }},
      {"maximum", maximum, [](Long a, Long b) { return std::max(a, b); }},
      {"less", less, [](Long a, Long b) { return static_cast<Long>(a < b); }},
      {"greater_equal", greater_equal, [](Long a, Long b) { return static_cast<Long>(a >= b); }},
      {"equal", equal, [](Long a, Long b) { return static_cast<Long>(a == b); }},
      {"logical_and", logical_and, [](Long a, Long b) { return static_cast<Long>(a != 0 && b != 0); }},
      {"bitwise_xor", bitwise_xor, [](Long a, Long b) { return a ^ b; }},
      {"left_shift", left_shift, [](Long a, Long n) { return n < 0 || n > 63 ? 0 : a << n; }},
      {"right_shift", right_shift, [](Long a, Long n) { return a >> (n < 0 || n > 63 ? 63 : n); }},
  };
  const auto [a, b] = long_pairs();
  for (const auto& [name, op, right] : binaries) {
    Longs expected(a.size());
    std::ranges::transform(a, b, expected.begin(), right);
    for (const Configuration& configuration : rotated_configurations(name)) {
      INFO(name << " on " << configuration);
      const Engine engine = shared_engine(configuration);
      const Tensor result = op(row_of(engine, a), row_of(engine, b));
      CHECK(result.eval_on_host().read<Long>() == expected);
      const Longs got = longs_of(result);
      const auto wrong = std::ranges::mismatch(got, expected).in1 - got.begin();
      if (wrong < std::ssize(got)) FAIL_CHECK(a[wrong] << " and " << b[wrong] << " give " << got[wrong]);
    }
  }
}

TEST_CASE("int64 converts as C does, and takes any constant") {
  const Engine engine = shared_engine();
  const Longs values = long_pairs().first;
  const auto each = [&](const auto& function) {
    Longs results(values.size());
    std::ranges::transform(values, results.begin(), function);
    return results;
  };
  const Tensor x = row_of(engine, values);
  CHECK(longs_of(cast(x, DType::Int32)) == each([](Long v) { return static_cast<std::int32_t>(v); }));
  CHECK(longs_of(cast(x, DType::UInt8)) == each([](Long v) { return v & 255; }));
  CHECK(longs_of(abs(x)) == each([](Long v) { return v < 0 ? wrapped_product(v, -1) : v; }));
  CHECK(longs_of(cast(cast(x, DType::Float32), DType::Int64)) == each([](Long v) {
          return static_cast<float>(v) >= 0x1p63F ? most : static_cast<Long>(static_cast<float>(v));
        }));
  CHECK(longs_of(clip(x, 0, most)) == each([](Long v) { return std::max<Long>(v, 0); }));
  CHECK(longs_of(where(less(x, 0), least, x)) == each([](Long v) { return v < 0 ? least : v; }));
  CHECK(longs_of(less(cast(x, DType::Int32), two_to_32)) == Longs(values.size(), 1));
  const Tensor reals = engine.tensor({6}, {0.75F, -2.5F, NAN, INFINITY, -INFINITY, -0.0F});
  CHECK(longs_of(cast(reals, DType::Int64)) == Longs{0, -2, 0, most, least, 0});
  CHECK(longs_of(arange(engine, two_to_32 - 2, two_to_32 + 3)) ==
        Longs{two_to_32 - 2, two_to_32 - 1, two_to_32, two_to_32 + 1, two_to_32 + 2});
}

TEST_CASE("int64 goes whole through reductions, products, sorts and indexing") {
  constexpr Long count = 20001;
  Longs values = random_longs(count, 3);
  for (Long& value : values) value >>= 16;
  Longs sums(count);
  std::partial_sum(values.begin(), values.end(), sums.begin());
  const auto greatest = std::ranges::max_element(values);
  Longs sorted = values;
  std::ranges::sort(sorted, std::greater{});
  Unsigned squares = 0;
  for (const Long value : values) squares += wrapped_product(value, value);

  for (const Configuration& configuration : rotated_configurations("int64 reductions")) {
    INFO(configuration);
    const Engine engine = shared_engine(configuration);
    const Tensor x = row_of(engine, values);
    CHECK(longs_of(sum(x)) == Longs{sums.back()});
    CHECK(longs_of(cumsum(x, 0)) == sums);
    CHECK(longs_of(max(x)) == Longs{*greatest});
    CHECK(longs_of(min(x)) == Longs{sorted.back()});
    CHECK(longs_of(argmax(x, 0)) == Longs{greatest - values.begin()});
    CHECK(longs_of(max_pool(reshape(x, {1, 1, count}), {3})).front() ==
          std::max({values[0], values[1], values[2]}));
    CHECK(longs_of(matmul(x, x)) == Longs{static_cast<Long>(squares)});
    CHECK(longs_of(top_k(slice(x, 0, {0, 8}), 1).values) ==
          Longs{*std::max_element(values.data(), &values[8])});
    // An index whose low word is in range is still out of it.
    const Tensor indices = row_of(engine, {1, -1, two_to_32 + 1, -two_to_32, least});
    CHECK(longs_of(gather(x, indices, 0)) == Longs{values[1], values.back(), 0, 0, 0});
    CHECK(longs_of(scatter_elements(row_of(engine, {most, 7, 7}), indices,
                                    row_of(engine, Longs(5, two_to_32)), 0, ScatterMode::Add)) ==
          Longs{most, two_to_32 + 7, two_to_32 + 7});
    CHECK(longs_of(concat({cast(row_of(engine, {5}), DType::Int32), flip(indices)}, 0)) ==
          Longs{5, least, -two_to_32, two_to_32 + 1, -1, 1});
  }
}

TEST_CASE("a kernel's int takes an int64 only if it fits") {
  const Engine engine = shared_engine();
  const auto twice = CustomKernel::parse(
      "#pragma tessera version 1\n#pragma tessera input int n\n#pragma tessera output int m\n"
      "void main() { m = 2 * n; }\n",
      "twice.glsl");
  CHECK(longs_of(twice({row_of(engine, {1, -2, 3, 4, 5})})[0]) == Longs{2, -4, 6, 8, 10});
  CHECK_ERROR(twice({row_of(engine, {1, 2, two_to_32, 4, 5})})[0].read<Long>(), LimitExceeded, "twice",
              "'n'");
}

TEST_CASE("sums of bytes do not wrap") {
  const Engine engine = shared_engine();
  const Tensor white = full(engine, {3000, 3000, 3}, 255, DType::UInt8);
  CHECK(sum(white).dtype() == DType::Int64);
  CHECK(longs_of(sum(white)) == Longs{Long{27'000'000} * 255});
  CHECK(longs_of(prod(full(engine, {7}, 255, DType::UInt8))) == Longs{power_of(255, 7)});
  const Tensor running = cumsum(full(engine, {9'000'000}, 255, DType::UInt8), 0);
  CHECK(longs_of(slice(running, 0, {-1})) == Longs{Long{9'000'000} * 255});
}

TEST_CASE("an int64 that is known to fit lies as an int32 does, and plans take both kinds") {
  const Engine engine = shared_engine();
  const Tensor small = transpose(cast(engine.tensor({2, 3}, {1, 2, 3, 4, 5, -6}), DType::Int64));
  const Tensor large = small * two_to_32;
  CHECK(small.lend().type == PhysicalType::Packed2x2Int32);
  CHECK(large.lend().type == PhysicalType::UnpackedInt64);
  CHECK(large.read<Long>({.through_rgba8 = true}).back() == -6 * two_to_32);
  CHECK(large.read_async().get().values<Long>().back() == -6 * two_to_32);

  const Tensor x = engine.input({3, 2}, DType::Int64);
  const Tensor total = engine.state(small);
  const Tensor last = engine.state(large);
  const Plan plan =
      engine.compile({x}, {total + last},
                     {.updates = {{total, total + x}, {last, cast(cast(x, DType::Int32), DType::Int64)}}});
  CHECK(plan.run({small})[0].read<Long>().back() == -6 - 6 * two_to_32);
  CHECK(plan.run({large})[0].read<Long>().back() == -18);
  CHECK(plan.run({small})[0].read<Long>().back() == -12 - 6 * two_to_32);
}

}  // namespace
}  // namespace tessera::testing
