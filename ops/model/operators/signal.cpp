// Operators on signals and their spectra, and Det. ONNX keeps a number's one or two parts along a last axis.

#include <algorithm>
#include <array>
#include <cmath>

#include <tessera/engine.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/signal.hpp>

#include "ops/model/operator.hpp"

namespace tessera::models::detail {
namespace {

/// The host computes them, in some tenths of a second at most.
constexpr std::int64_t max_mel_weights = 1 << 22;

Tensor signal_from_parts(const Tensor& x) {
  require(x.rank() >= 2 && (x.shape()[-1] == 1 || x.shape()[-1] == 2),
          "the input {} must have an axis of samples, and a last one of 1 real or 2 complex parts",
          x.shape());
  if (x.shape()[-1] == 1) return squeeze(x, {-1});
  const std::vector<Tensor> parts = split_evenly(x, 2, -1);
  return complex(squeeze(parts[0], {-1}), squeeze(parts[1], {-1}));
}

Tensor parts_of_signal(const Tensor& x) {
  return x.dtype() == DType::Complex64 ? stack({real(x), imag(x)}, -1) : unsqueeze(x, {-1});
}

/// A complex signal has no one-sided spectrum, but ONNX Runtime gives as many bins as for a real one.
Tensor first_bins(const Tensor& spectrum, int axis) {
  return slice(spectrum, axis, {0, spectrum.shape()[axis] / 2 + 1});
}

Results transform_signal(const Call& call) {
  const Tensor x = signal_from_parts(call[0]);
  const std::int64_t given = call.node().opset < 20 ? call.integer("axis", 1)
                             : call.has(2)          ? call.integer(2)
                                                    : -2;
  const int axis = checked_axis(given, call[0].rank());
  require(axis < x.rank(), "axis {} of the input {} holds parts, not samples", given, call[0].shape());
  FftOptions options{.axes = {axis}};
  if (call.has(1)) options.lengths = {call.integer(1)};
  const bool one_sided = call.flag("onesided");
  if (call.flag("inverse")) return parts_of_signal(one_sided ? irfft(x, options) : ifft(x, options));
  if (!one_sided) return parts_of_signal(fft(x, options));
  return parts_of_signal(x.dtype() == DType::Complex64 ? first_bins(fft(x, options), axis)
                                                       : rfft(x, options));
}

Results transform_frames(const Call& call) {
  // PyTorch exports a real signal without its last axis, and ONNX Runtime takes that.
  const Tensor x = call[0].rank() == 2 ? call[0] : signal_from_parts(call[0]);
  require(call.has(2) || call.has(3), "a window or a frame length is needed");
  const std::int64_t length = call.has(3) ? call.integer(3) : call[2].shape().elements();
  const bool one_sided = call.flag("onesided", true);
  const bool is_real = x.dtype() != DType::Complex64;
  const Tensor spectra = stft(x, length, call.integer(1), {call.optional(2), one_sided && is_real});
  return parts_of_signal(one_sided && !is_real ? first_bins(spectra, -1) : spectra);
}

Tensor as_output_datatype(const Call& call, const Tensor& x) {
  const auto type = static_cast<ElementType>(call.integer("output_datatype", 1));
  const std::optional<DType> dtype = dtype_for(type);
  if (!dtype) fail(ErrorCode::Unsupported, "the output_datatype {} is not supported", to_string(type));
  return cast(x, *dtype);
}

template <Tensor (*Window)(const Engine&, std::int64_t, const SignalWindowOptions&)>
Results make_signal_window(const Call& call) {
  const std::int64_t size = call.integer(0);
  const bool periodic = call.flag("periodic", true);
  // ONNX makes no exception of one element: it is the start of a period, and not the peak.
  if (periodic && size == 1) return as_output_datatype(call, slice(Window(call.engine(), 2, {}), 0, {0, 1}));
  return as_output_datatype(call, Window(call.engine(), size, {.symmetric = !periodic}));
}

/// ONNX's has 25/46 where NumPy's has 0.54.
Tensor exact_hamming_window(const Engine& engine, std::int64_t size, const SignalWindowOptions& options) {
  return hann_window(engine, size, options) * (42.0 / 46) + 4.0 / 46;
}

/// Triangles whose corners lie on whole bins. As in ONNX's reference and ONNX Runtime, the range is cut into
/// as many steps as there are corners, so the last of those falls short of the upper edge.
Results make_mel_weights(const Call& call) {
  const std::int64_t bands = call.integer(0);
  const std::int64_t length = call.integer(1);
  const auto rate = static_cast<double>(call.integer(2));
  const double lower = call.number(3).real();
  const double upper = call.number(4).real();
  require(bands >= 0 && length > 0 && rate > 0, "cannot make {} bands for a length of {} at a rate of {}",
          bands, length, rate);
  const std::int64_t bins = length / 2 + 1;
  if (std::max<std::int64_t>(bands, 1) > max_mel_weights / bins) {
    fail(ErrorCode::LimitExceeded, "{} bins in {} bands pass the limit of {} weights", bins, bands,
         max_mel_weights);
  }
  const auto bin_of = [&](double hertz) {
    return std::floor(static_cast<double>(length + 1) * hertz / rate);
  };
  require(lower >= 0 && lower <= upper && bin_of(upper) <= static_cast<double>(bins),
          "the range from {} to {} Hz is not part of a spectrum at a rate of {}", lower, upper, rate);

  const auto mel_of = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const double first = mel_of(lower);
  const double step = (mel_of(upper) - first) / static_cast<double>(bands + 2);
  const auto corner = [&](std::int64_t i) {
    const double hertz = 700 * (std::pow(10, (first + step * static_cast<double>(i)) / 2595) - 1);
    return static_cast<std::int64_t>(std::clamp(bin_of(hertz), 0.0, static_cast<double>(bins - 1)));
  };
  std::vector<float> weights(static_cast<std::size_t>(bins * bands));
  for (std::int64_t band = 0; band < bands; ++band) {
    const std::int64_t peak = corner(band + 1);
    weights[peak * bands + band] = 1;
    for (const std::int64_t foot : {corner(band), corner(band + 2)}) {
      for (std::int64_t bin = std::min(foot, peak) + 1; bin < std::max(foot, peak); ++bin)
        weights[bin * bands + band] = static_cast<float>(bin - foot) / static_cast<float>(peak - foot);
    }
  }
  return as_output_datatype(call, call.engine().tensor(Array::of<float>({bins, bands}, weights)));
}

constexpr auto signal_table = std::to_array<Operator>({
    {"BlackmanWindow", make_signal_window<blackman_window>, "s"},
    {"DFT", transform_signal, "dss"},
    {"Det", [](const Call& call) -> Results { return det(call[0]); }},
    {"HammingWindow", make_signal_window<exact_hamming_window>, "s"},
    {"HannWindow", make_signal_window<hann_window>, "s"},
    {"MelWeightMatrix", make_mel_weights, "sssss"},
    {"STFT", transform_frames, "dsds"},
});

}  // namespace

std::span<const Operator> signal_operators() { return signal_table; }

}  // namespace tessera::models::detail
