// The spectra of a signal's frames, and the windows that taper those.

#include <algorithm>
#include <array>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/signal.hpp>

#include "ops/signal/phasor.hpp"
#include "ops/support/arguments.hpp"
#include "ops/support/entries.hpp"

namespace tessera {

using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// [..., samples] to [..., frames, length]. A second input is the window.
struct Frames {
  static constexpr std::string_view name = "stft";
  std::int64_t length;
  std::int64_t step;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    const Shape& from = inputs[0].shape();
    check_rank(name, from.rank() + 1);
    const Shape shape =
        replace_axes(from, from.rank() - 1, from.rank(), {(from[-1] - length) / step + 1, length});
    check_shape(name, shape);
    return {shape, promote(inputs[0].dtype(), DType::Float32)};
  }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const auto map = [step = step](Invocation& in, const Index& at) {
      Index source(at.begin(), at.end() - 1);
      source.back() = source.back() * step + at.back();
      const Value sample = convert(in.read(0, source), glsl::Type::Float);
      return in.input_count() > 1 ? sample * in.read(1, {at.back()}) : sample;
    };
    return glsl::map_kernel(name, {.keeps_float32 = true}, map);
  }
};

/// A sum of cosines, as a polynomial in the Hann window sin^2(t / 2). Nothing then cancels at its ends.
struct Taper {
  std::string_view name;
  std::int64_t length;
  std::int64_t period;
  std::array<float, 3> coefficients;

  [[nodiscard]] TensorType infer(const Tensors& /*inputs*/) const { return {{length}, DType::Float32}; }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const auto map = [period = period, c = coefficients](Invocation& in, const Index& at) {
      const Value sine = root_of_unity(in, min(at[0], period - at[0]), 2 * period).imaginary;
      const Value hann = sine * sine;
      return c[0] + hann * (c[1] + hann * c[2]);
    };
    return glsl::map_kernel(name, {.cost = 24, .keeps_float32 = true}, map);
  }
};

Tensor taper(std::string_view op, const Engine& engine, std::int64_t length,
             const SignalWindowOptions& options, const std::array<float, 3>& coefficients) {
  check_signal_length(op, length, 0);
  if (length == 1) return ones(engine, {1});
  return graph::generate(engine, Taper{op, length, options.symmetric ? length - 1 : length, coefficients});
}

template <Tensor (*Function)(const Engine&, std::int64_t, const SignalWindowOptions&)>
unstable::OpEntry taper_entry(std::string_view name, std::string_view summary) {
  return creator({name,
                  summary,
                  {required(Parameter::Kind::Integer, "length"), flag("symmetric")},
                  [](First x, Rest a) -> OpResults {
                    return Function(x.engine(), a.integer("length"), {a.has("symmetric")});
                  }});
}

}  // namespace

Tensor stft(const Tensor& x, std::int64_t length, std::int64_t step, const StftOptions& options) {
  check_signal_length("stft", length, 1);
  require(step >= 1, "stft: the step is {}, and must be 1 at least", step);
  require(x.rank() >= 1 && x.shape()[-1] >= length,
          "stft: the last axis of the input {} does not hold a frame of {}; pad it", x.shape(), length);
  require(!options.one_sided || x.dtype() != DType::Complex64,
          "stft: the input {} is complex64, so its spectra are not one-sided; ask for both sides", x.shape());
  Tensors inputs{x};
  if (const Tensor& window = options.window) {
    require(window.shape() == Shape{length} && window.dtype() != DType::Complex64,
            "stft: the window is {} {}, and must be real and of shape [{}]", window.dtype(), window.shape(),
            length);
    inputs.push_back(window);
  }
  const Tensor frames = graph::make(Frames{length, std::min(step, x.shape()[-1])}, inputs);
  return options.one_sided ? rfft(frames) : fft(frames);
}

Tensor hann_window(const Engine& engine, std::int64_t length, const SignalWindowOptions& options) {
  return taper("hann_window", engine, length, options, {0, 1, 0});
}

Tensor hamming_window(const Engine& engine, std::int64_t length, const SignalWindowOptions& options) {
  return taper("hamming_window", engine, length, options, {0.08F, 0.92F, 0});
}

Tensor blackman_window(const Engine& engine, std::int64_t length, const SignalWindowOptions& options) {
  return taper("blackman_window", engine, length, options, {0, 0.36F, 0.64F});
}

OpEntries ops::stft_entries() {
  using enum Parameter::Kind;
  return {
      {"stft",
       "The spectra of frames along the last axis",
       {required(Integer, "length"), required(Integer, "step"), named(File, "window"), flag("two_sided")},
       [](First x, Rest a) -> OpResults {
         return stft(x, a.integer("length"), a.integer("step"), {a.tensor("window"), !a.has("two_sided")});
       }},
      taper_entry<hann_window>("hann_window", "A Hann window, by default periodic"),
      taper_entry<hamming_window>("hamming_window", "A Hamming window, by default periodic"),
      taper_entry<blackman_window>("blackman_window", "A Blackman window, by default periodic"),
  };
}

}  // namespace tessera
