#pragma once

// Fourier transforms of any length, and windows. A transform takes every dtype, and computes and keeps its
// values in float32 wherever the device can. Its error is about 1e-6 of the largest value in the result.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

#include <cstdint>
#include <vector>

#include <tessera/engine.hpp>
#include <tessera/ops/operand.hpp>

namespace tessera {

struct FftOptions {
  Axes axes = {-1};  ///< One at least. `{-2, -1}` gives NumPy's `fft2`.
  /// None, or one for each axis: NumPy's `n`. The input is cut to it, or filled up with zeros.
  std::vector<std::int64_t> lengths;
};
/// `y[k]` is the sum of `x[j] * exp(-2 pi i j k / n)`, as complex64.
TESSERA_API Tensor fft(const Tensor& x, const FftOptions& options = {});
/// The inverse, which divides by `n`.
TESSERA_API Tensor ifft(const Tensor& x, const FftOptions& options = {});
/// `fft` of a real tensor. Of the last axis listed, it gives only the `n / 2 + 1` bins that do not repeat.
TESSERA_API Tensor rfft(const Tensor& x, const FftOptions& options = {});
/// The inverse of that, as float32. The lengths are the result's, and by default m bins along the last axis
/// listed give `2 * (m - 1)` values. Imaginary parts that no real signal can have are ignored.
TESSERA_API Tensor irfft(const Tensor& x, const FftOptions& options = {});

struct StftOptions {
  Tensor window;          ///< Real, of shape [length]. Each frame is multiplied by it.
  bool one_sided = true;  ///< Takes the `rfft` of each frame, and so needs a real signal. Else the `fft`.
};
/// [..., samples] to complex64 [..., frames, bins]: the spectra of frames of `length` samples that start
/// `step` apart. Nothing is padded, so there are `(samples - length) / step + 1`, and there must be one.
TESSERA_API Tensor stft(const Tensor& x, std::int64_t length, std::int64_t step,
                        const StftOptions& options = {});

struct SignalWindowOptions {
  /// Ends as it starts, as filters need and NumPy has it. Otherwise it is periodic, as spectra need: a
  /// symmetric window of one more element, without the last.
  bool symmetric = false;
};
/// Float32 of shape [length]. With t going once round the circle, these are 0.5 - 0.5 cos t,
/// 0.54 - 0.46 cos t and 0.42 - 0.5 cos t + 0.08 cos 2t. A window of one element is 1.
TESSERA_API Tensor hann_window(const Engine& engine, std::int64_t length,
                               const SignalWindowOptions& options = {});
TESSERA_API Tensor hamming_window(const Engine& engine, std::int64_t length,
                                  const SignalWindowOptions& options = {});
TESSERA_API Tensor blackman_window(const Engine& engine, std::int64_t length,
                                   const SignalWindowOptions& options = {});

}  // namespace tessera
