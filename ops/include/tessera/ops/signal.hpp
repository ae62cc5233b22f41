#pragma once

/// @file
/// Fourier transforms of any length, and windows.
///
/// A transform takes every dtype. It computes and stores its values in float32 wherever the device can. Its
/// error is about 1e-6 of the largest value in the result.
///
/// @see operand.hpp for the rules that all ops share.

#include <cstdint>
#include <vector>

#include <tessera/engine.hpp>
#include <tessera/ops/operand.hpp>

namespace tessera {

struct FftOptions {
  Axes axes = {-1};  ///< One at least. `{-2, -1}` gives NumPy's `fft2`.
  /// NumPy's `n`: empty, or one length for each axis. The input is cut to it, or filled up with zeros.
  std::vector<std::int64_t> lengths;
};
/// `y[k]` is the sum of `x[j] * exp(-2 pi i j k / n)`, as complex64.
TESSERA_API Tensor fft(const Tensor& x, const FftOptions& options = {});
/// The inverse of `fft`, which divides by `n`.
TESSERA_API Tensor ifft(const Tensor& x, const FftOptions& options = {});
/// `fft` of a real tensor. Of the last axis listed, it gives only the `n / 2 + 1` bins that do not repeat.
TESSERA_API Tensor rfft(const Tensor& x, const FftOptions& options = {});
/// The inverse of `rfft`, as float32. `lengths` are those of the result. By default, m bins along the last
/// listed axis give `2 * (m - 1)` values. Imaginary parts that no real signal can have are ignored.
TESSERA_API Tensor irfft(const Tensor& x, const FftOptions& options = {});

struct StftOptions {
  Tensor window;          ///< Real, of shape [length]. Each frame is multiplied by it.
  bool one_sided = true;  ///< Takes the `rfft` of each frame, and so needs a real signal. Else the `fft`.
};
/// The spectra of frames of `length` samples that start `step` apart: [..., samples] becomes complex64
/// [..., frames, bins].
///
/// Nothing is padded, so there are `(samples - length) / step + 1` frames. There must be at least one.
TESSERA_API Tensor stft(const Tensor& x, std::int64_t length, std::int64_t step,
                        const StftOptions& options = {});

struct SignalWindowOptions {
  /// If true, the window ends as it starts, as filters need and as in NumPy. Otherwise it is periodic, as
  /// spectra need: a symmetric window of one more element, without its last.
  bool symmetric = false;
};
/// `0.5 - 0.5 cos t` as float32 [length], with t going once round the circle. A window of one element is 1.
TESSERA_API Tensor hann_window(const Engine& engine, std::int64_t length,
                               const SignalWindowOptions& options = {});
/// As `hann_window`, for `0.54 - 0.46 cos t`.
TESSERA_API Tensor hamming_window(const Engine& engine, std::int64_t length,
                                  const SignalWindowOptions& options = {});
/// As `hann_window`, for `0.42 - 0.5 cos t + 0.08 cos 2t`.
TESSERA_API Tensor blackman_window(const Engine& engine, std::int64_t length,
                                   const SignalWindowOptions& options = {});

}  // namespace tessera
