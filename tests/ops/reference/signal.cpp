#include "tests/ops/reference/signal.hpp"

#include <array>
#include <cmath>
#include <complex>
#include <numbers>

namespace tessera::reference {
namespace {

using Complex = std::complex<double>;
constexpr double full_turn = 2 * std::numbers::pi;

/// Zero outside the shape.
Complex complex_at(const Tensor& x, const Sizes& at) {
  const std::int64_t position = x.position(at);
  if (position < 0) return 0;
  return {x.values[position], x.imaginary.empty() ? 0 : x.imaginary[position]};
}

Tensor tabulate_complex(const Sizes& shape, const std::function<Complex(Sizes)>& element) {
  Tensor result(shape, DType::Complex64);
  for_each(shape, [&](const Sizes& at) {
    const Complex value = element(at);
    result.values[result.position(at)] = value.real();
    result.imaginary[result.position(at)] = value.imag();
  });
  return result;
}

/// `count` sums of `weight(j) * x[j] * exp(direction * 2 pi i j k / length)` along an axis.
Tensor fourier_sums(const Tensor& x, int axis, std::int64_t length, std::int64_t count, int direction,
                    const std::function<double(std::int64_t)>& weight) {
  Sizes shape = x.shape;
  shape[axis] = count;
  return tabulate_complex(shape, [&](Sizes at) {
    const std::int64_t k = at[axis];
    Complex sum;
    for (std::int64_t j = 0; j < length; ++j) {
      at[axis] = j;
      const double angle = direction * full_turn * static_cast<double>(j * k) / static_cast<double>(length);
      sum += weight(j) * complex_at(x, at) * std::polar(1.0, angle);
    }
    return sum;
  });
}

/// Along the first `axes` of those listed. With `halves`, the last of them keeps half its bins.
Tensor transform_axes(Tensor x, const FftOptions& options, std::size_t axes, int direction, bool halves) {
  for (std::size_t i = 0; i < axes; ++i) {
    const int axis = x.axis(options.axes[i]);
    const std::int64_t length = options.lengths.empty() ? x.shape[axis] : options.lengths[i];
    x = fourier_sums(x, axis, length, halves && i + 1 == axes ? length / 2 + 1 : length, direction,
                     [&](std::int64_t) { return direction > 0 ? 1 / static_cast<double>(length) : 1; });
  }
  return x;
}

Tensor cosine_sum(std::int64_t length, const SignalWindowOptions& options, double a, double b, double c) {
  return tabulate({length}, DType::Float32, [&](const Sizes& at) {
    const double t = full_turn * static_cast<double>(at[0]) / static_cast<double>(length - options.symmetric);
    return length == 1 ? 1 : a - b * std::cos(t) + c * std::cos(2 * t);
  });
}

Tensor noise(const Sizes& shape, std::int64_t seed, std::int64_t stream, std::uint64_t counter,
             double (*from_fractions)(double, double)) {
  Tensor result(shape, DType::Float32);
  for (double& value : result.values) {
    const std::uint64_t bits = threefry(threefry(seed, stream), counter++);
    value = from_fractions(std::ldexp(bits % (1 << 24), -24), std::ldexp((bits >> 32) % (1 << 24), -24));
  }
  return result;
}

}  // namespace

Tensor fft(const Tensor& x, const FftOptions& options) {
  return transform_axes(x, options, options.axes.size(), -1, false);
}

Tensor ifft(const Tensor& x, const FftOptions& options) {
  return transform_axes(x, options, options.axes.size(), 1, false);
}

Tensor rfft(const Tensor& x, const FftOptions& options) {
  return transform_axes(x, options, options.axes.size(), -1, true);
}

Tensor irfft(const Tensor& x, const FftOptions& options) {
  const int axis = x.axis(options.axes.back());
  const std::int64_t length = options.lengths.empty() ? 2 * x.shape[axis] - 2 : options.lengths.back();
  // A bin and its mirror image add up to twice the real part of one.
  const auto weight = [&](std::int64_t j) {
    return (j == 0 || 2 * j == length ? 1 : 2 * j < length ? 2 : 0) / static_cast<double>(length);
  };
  const Tensor sums = fourier_sums(transform_axes(x, options, options.axes.size() - 1, 1, false), axis,
                                   length, length, 1, weight);
  return tabulate(sums.shape, DType::Float32, [&](const Sizes& at) { return sums[at]; });
}

Tensor stft(const Tensor& x, std::int64_t length, std::int64_t step, const FrameOptions& options) {
  Sizes shape = x.shape;
  shape.back() = 0;
  while (shape.back() * step + length <= x.shape.back()) ++shape.back();
  shape.push_back(length);
  const Tensor frames = tabulate_complex(shape, [&](Sizes at) {
    const std::int64_t j = at.back();
    at.pop_back();
    at.back() = at.back() * step + j;
    return complex_at(x, at) * (options.window.values.empty() ? 1 : options.window.values[j]);
  });
  return options.one_sided ? rfft(frames) : fft(frames);
}

Tensor hann_window(Engine /*engine*/, std::int64_t length, const SignalWindowOptions& options) {
  return cosine_sum(length, options, 0.5, 0.5, 0);
}

Tensor hamming_window(Engine /*engine*/, std::int64_t length, const SignalWindowOptions& options) {
  return cosine_sum(length, options, 0.54, 0.46, 0);
}

Tensor blackman_window(Engine /*engine*/, std::int64_t length, const SignalWindowOptions& options) {
  return cosine_sum(length, options, 0.42, 0.5, 0.08);
}

std::uint64_t threefry(std::uint64_t key, std::uint64_t counter) {
  constexpr std::uint64_t word = 0xFFFFFFFF;
  constexpr std::array turns{13, 15, 26, 6, 17, 29, 16, 24};
  const std::array schedule{key & word, key >> 32, (key ^ key >> 32 ^ 0x1BD11BDA) & word};
  std::uint64_t low = counter;
  std::uint64_t high = counter >> 32;
  for (std::size_t round = 0;; ++round) {
    if (round % 4 == 0) {
      low += schedule.at(round / 4 % 3);
      high += schedule.at((round / 4 + 1) % 3) + round / 4;
    }
    if (round == 20) return high << 32 | (low & word);
    low += high;
    const std::uint64_t shifted = (high & word) << turns.at(round % 8);
    high = (shifted | shifted >> 32) ^ low;
  }
}

Tensor uniform_noise(const Sizes& shape, std::int64_t seed, std::int64_t stream) {
  return noise(shape, seed, stream, 0, [](double u, double) { return u; });
}

Tensor normal_noise(const Sizes& shape, std::int64_t seed, std::int64_t stream) {
  return noise(shape, seed, stream, std::uint64_t{1} << 32,
               [](double u, double v) { return std::sqrt(-2 * std::log1p(-u)) * std::cos(full_turn * v); });
}

/// Rotations, which keep the determinant, make each matrix triangular.
Tensor det(const Tensor& x) {
  const std::int64_t n = x.shape.back();
  Tensor result({x.shape.begin(), x.shape.end() - 2}, floating(x.dtype));
  std::vector<double> elements = x.values;
  double* m = elements.data();
  for (double& product : result.values) {
    product = 1;
    for (std::int64_t top = 0; top < n; ++top) {
      for (std::int64_t row = top + 1; row < n; ++row) {
        const Complex rotation = std::polar(1.0, -std::atan2(m[row * n + top], m[top * n + top]));
        for (std::int64_t column = 0; column < n; ++column) {
          const Complex turned = rotation * Complex(m[top * n + column], m[row * n + column]);
          m[top * n + column] = turned.real();
          m[row * n + column] = turned.imag();
        }
      }
      product *= m[top * n + top];
    }
    m += n * n;
  }
  return result;
}

}  // namespace tessera::reference
