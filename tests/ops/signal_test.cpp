#include "tests/ops/reference/signal.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "tests/ops/cases.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using enum Accuracy;
using enum DType;

Input complexes(const Shape& shape) { return typed(Complex64, shape); }

TEST_CASE("short transforms along any axis", "[signal][quick]") {
  check_cases({
      {OP(fft(a)), Summed, {odd(Complex64)}},
      {OP(ifft(a, {.axes = {0}})), Summed, {odd(Complex64)}},
      {OP(rfft(a, {.axes = {-2}})), Summed, {floats({3, 6, 5})}},
      {OP(irfft(a)), Summed, {odd(Complex64)}},
  });
}

TEST_CASE("transforms take any dtype, and lengths that cut or pad", "[signal]") {
  check_cases({
      {OP(fft(a, {.lengths = {4}})), Summed, {odd(UInt8)}},
      {OP(ifft(a, {.lengths = {11}})), Summed, {odd(Float16)}},
      {OP(rfft(a, {.lengths = {1}})), Summed, {odd(Boolean)}},
      {OP(irfft(a, {.lengths = {5}})), Summed, {odd(Complex64)}},
      {OP(irfft(a, {.lengths = {19}})), Summed, {odd(Int64)}, true},
      {OP(fft(a, {.lengths = {3}})), Exact, {floats({2, 0})}},
      {OP(rfft(a)), Exact, {floats({0, 6})}},
  });
}

TEST_CASE("transforms of several passes, and over two axes", "[signal]") {
  check_cases({
      {OP(fft(a)), Summed, {complexes({3, 64})}},
      {OP(ifft(a, {.axes = {0}})), Summed, {complexes({3 * 37, 3})}},
      {OP(irfft(a, {.lengths = {45}})), Summed, {complexes({23})}},
      {OP(rfft(a, {.axes = {2, 0}})), Summed, {odd()}},
      {OP(irfft(a, {.axes = {-2, -1}, .lengths = {4, 9}})), Summed, {odd(Complex64)}},
  });
}

TEST_CASE("transforms of lengths with a large prime factor", "[signal]") {
  check_cases({
      {OP(rfft(a, {.lengths = {67}})), Summed, {floats({3, 70})}},
      {OP(irfft(a, {.axes = {0}})), Summed, {complexes({68, 3})}},
  });
}

TEST_CASE("long transforms take few passes, and are right to a millionth", "[signal]") {
  SKIP_UNLESS(best_precision() == Precision::Float32, "needs float32 targets");
  const auto [length, most_passes] = GENERATE(table<std::int64_t, std::int64_t>({{1 << 16, 4}, {50021, 19}}));
  CAPTURE(length);
  std::mt19937 random(1);
  const reference::Tensor signal = random_values(random, {length}, Complex64, -1, 1, true);
  // Its own precision must not reach the passes.
  const Engine engine = shared_engine({.precision = Precision::Float16});
  const Tensor x = engine.tensor(to_array(signal)).eval();
  Tensor y;
  CHECK(count_passes(engine, [&] { y = fft(x).eval(); }) <= most_passes);

  const reference::Tensor spectrum = from_array(y.read_array());
  const double allowed = 1e-6 * std::ranges::max(spectrum.values);
  for (std::int64_t k = length - 1; k >= 0; k -= 2111) {
    std::complex<double> error(spectrum.values[k], spectrum.imaginary[k]);
    for (std::int64_t j = 0; j < length; ++j) {
      const double turns = static_cast<double>(j * k % length) / static_cast<double>(length);
      error -= std::complex(signal.values[j], signal.imaginary[j]) *
               std::polar(1.0, -2 * std::numbers::pi * turns);
    }
    CHECK(std::abs(error) < allowed);
  }
  CHECK(difference(ifft(y).read_array(), signal, {.absolute = 2e-6}).empty());
}

TEST_CASE("a NaN stays in the signals and frames that hold it", "[signal]") {
  Input input = floats({2, 7});
  input.listed = {1, 2, 3, not_a_number};
  check_cases({
      {OP(real(fft(a))), Summed, {input}},
      {OP(real(stft(a, 3, 2))), Summed, {input}},
  });
}

TEST_CASE("short-time transforms", "[signal]") {
  check_cases({
      {OP(stft(a, 8, 3, {.window = b})), Summed, {floats({3, 21}), floats({8})}},
      {OP(stft(a, 5, 7, {.window = b, .one_sided = false})), Summed, {complexes({19}), floats({5})}},
      {OP(stft(a, 7, 100)), Summed, {integers({3, 5, 7})}},
  });
}

TEST_CASE("windows are periodic or symmetric", "[signal]") {
  check_cases({
      {OP(hann_window(engine, 400)), Relative, {}},
      {OP(hann_window(engine, 2, {.symmetric = true})), Close, {}},
      {OP(hamming_window(engine, 11, {.symmetric = true})), Relative, {}},
      {OP(blackman_window(engine, 11)), Close, {}},
      {OP(blackman_window(engine, 1)), Exact, {}},
      {OP(hamming_window(engine, 0)), Exact, {}},
  });
}

TEST_CASE("transforms and windows refuse bad arguments", "[signal]") {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({4, 5});
  const Tensor z = engine.input({4, 1}, Complex64);
  constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();
  CHECK_ERROR(fft(x, {.axes = {2}}), InvalidArgument, "fft", "axis 2");
  CHECK_ERROR(fft(x, {.axes = {}}), InvalidArgument, "fft", "no axis");
  CHECK_ERROR(ifft(x, {.axes = {1, -1}}), InvalidArgument, "ifft", "twice");
  CHECK_ERROR(fft(x, {.lengths = {2, 3}}), InvalidArgument, "fft", "2 lengths");
  CHECK_ERROR(fft(x, {.lengths = {-3}}), InvalidArgument, "fft", "-3");
  CHECK_ERROR(fft(x, {.lengths = {huge}}), LimitExceeded, "fft", "268435456");
  CHECK_ERROR(fft(x, {.lengths = {(1 << 28) - 1}}), LimitExceeded, "fft", "elements");
  CHECK_ERROR(rfft(z), InvalidArgument, "rfft", "complex64");
  CHECK_ERROR(irfft(z), InvalidArgument, "irfft", "length is 0");
  CHECK_ERROR(stft(x, 6, 1), InvalidArgument, "stft", "[4, 5]", "6");
  CHECK_ERROR(stft(x, 4, 0), InvalidArgument, "stft", "step is 0");
  CHECK_ERROR(stft(x, 4, 1, {.window = x}), InvalidArgument, "stft", "window", "[4]");
  CHECK_ERROR(stft(z, 1, 1), InvalidArgument, "stft", "one-sided");
  CHECK_ERROR(stft(engine.input({1 << 20}), 1 << 19, 1), LimitExceeded, "stft");
  CHECK(stft(x, 4, huge).shape() == Shape{4, 1, 3});
  CHECK_ERROR(hann_window(engine, -1), InvalidArgument, "hann_window", "-1");
  CHECK_ERROR(blackman_window(engine, huge), LimitExceeded, "blackman_window");
}

}  // namespace
}  // namespace tessera::testing
