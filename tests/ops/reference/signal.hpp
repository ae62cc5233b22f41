#pragma once

// The reference's transforms, windows, noise and determinant.

#include <tessera/ops/signal.hpp>

#include "tests/ops/reference/tensor.hpp"

namespace tessera::reference {

Tensor fft(const Tensor& x, const FftOptions& options = {});
Tensor ifft(const Tensor& x, const FftOptions& options = {});
Tensor rfft(const Tensor& x, const FftOptions& options = {});
Tensor irfft(const Tensor& x, const FftOptions& options = {});

struct FrameOptions {
  Tensor window;
  bool one_sided = true;
};
Tensor stft(const Tensor& x, std::int64_t length, std::int64_t step, const FrameOptions& options = {});

Tensor hann_window(Engine engine, std::int64_t length, const SignalWindowOptions& options = {});
Tensor hamming_window(Engine engine, std::int64_t length, const SignalWindowOptions& options = {});
Tensor blackman_window(Engine engine, std::int64_t length, const SignalWindowOptions& options = {});

/// Threefry-2x32-20, with the first word of each pair in the low bits.
std::uint64_t threefry(std::uint64_t key, std::uint64_t counter);
Tensor uniform_noise(const Sizes& shape, std::int64_t seed, std::int64_t stream);
Tensor normal_noise(const Sizes& shape, std::int64_t seed, std::int64_t stream);

Tensor det(const Tensor& x);

}  // namespace tessera::reference
