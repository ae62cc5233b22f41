// Stockham's FFT with mixed radices, where each element of a pass is a short sum of its own. A length with a
// large prime factor becomes a convolution of a better length, by Bluestein's method.
//
// Complex tensors go from kernel to kernel as their parts: the real one and, if there is one, the imaginary.

#include <algorithm>
#include <cmath>

#include <tessera/ops/signal.hpp>

#include "ops/signal/group_fft.hpp"
#include "ops/signal/radices.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"
#include "ops/support/scalar_math.hpp"
#include "ops/support/schedules.hpp"

namespace tessera {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// One for each pass. Rounding errors grow with the length of a sum, but one of 32 is cheaper than another
/// pass.
std::vector<std::int64_t> radices_of(std::int64_t length) {
  return factors_of(length, {.usual = 16, .largest_prime = 61, .largest_last = 32});
}

/// The length itself if passes can take it. Else that of its convolution: at most 16 times a power of two.
std::int64_t working_length(std::int64_t length) {
  if (!radices_of(length).empty()) return length;
  return round_up(2 * length - 1, power_of_two_below(2 * length - 1) / 8);
}

/// `function` is a block kernel that gives a Phasor for each element.
template <class Function>
Tensors apply_complex(const Function& function, std::int64_t reads, const Tensors& inputs, const Shape& shape,
                      int parts) {
  const auto split = [function, parts](Invocation& in, const Block& block) {
    const std::vector<Phasor> results = function(in, block);
    glsl::Values values;
    for (int part = 0; part < parts; ++part) {
      for (const Phasor& result : results) values.push_back(part == 0 ? result.real : result.imaginary);
    }
    return values;
  };
  const auto terms = static_cast<double>(reads);
  return graph::apply(
      glsl::block_kernel("fft", {.reads = terms, .keeps_float32 = true, .flops = 8 * terms}, split), inputs,
      shape, std::vector(parts, DType::Float32));
}

/// Before a pass, every `length / done`th element from each start has been transformed, and the spectra lie
/// interleaved. The pass joins `radix` of them into one.
struct RadixPass {
  SignalView view;
  std::int64_t done;
  std::int64_t radix;
  bool inverse;
  double scale;

  std::vector<Phasor> operator()(Invocation& in, const Block& block) const {
    const std::int64_t period = done * radix;
    const std::int64_t stride = view.length / period;
    // Horner's rule, four terms a step. They may share texels, and the twiddle's error is raised to a lower
    // power.
    glsl::Values sums(2 * block.elements.size(), 0.0F);
    in.loop({0, radix, 4}, sums, [&](const Coord& step) {
      const Coord first = (radix - 1) / 4 * 4 - step;
      for (std::size_t i = 0; i < block.elements.size(); ++i) {
        const Index& at = block.elements[i];
        const Coord bin = at[view.axis] / stride;
        const auto term = [&](int offset) {
          const Coord position = (bin % done * radix + first + offset) * stride + at[view.axis] % stride;
          return view.read(in, 0, at, position).zero_unless(first + offset < radix);
        };
        const auto twiddle = [&](int power) {
          return root_of_unity(in, bin * power, period).conjugate_if(!inverse);
        };
        const Phasor four = term(0) + term(1) * twiddle(1) + (term(2) + term(3) * twiddle(1)) * twiddle(2);
        const Phasor sum = Phasor{sums[2 * i], sums[2 * i + 1]} * twiddle(4) + four;
        sums[2 * i] = sum.real;
        sums[2 * i + 1] = sum.imaginary;
      }
    });
    std::vector<Phasor> results;
    for (std::size_t i = 0; i < sums.size(); i += 2)
      results.push_back({sums[i] * in.ratio(scale), sums[i + 1] * in.ratio(scale)});
    return results;
  }
};

/// The transform, divided by the length to this power. Each pass takes its share of that, which keeps values
/// in range on a device that has only half floats.
Tensors run_passes(const DeviceProfile& device, Tensors x, SignalView view, bool inverse, double power,
                   const KeptPart& kept) {
  if (Tensors parts = transform_in_groups(device, x, view, inverse, power, kept); !parts.empty())
    return parts;
  std::int64_t done = 1;
  for (const std::int64_t radix : radices_of(view.length)) {
    const KeptPart result = done * radix == view.length ? kept : KeptPart{view.length};
    x = apply_complex(RadixPass{view, done, radix, inverse, std::pow(radix, -power)}, radix, x,
                      with_size(x[0].shape(), view.axis, result.size), result.parts);
    view.is_mirrored = false;
    done *= radix;
  }
  return x;
}

/// exp(i pi d^2 / length) or its conjugate, where d is the distance from element 0 round a circle of `size`.
Tensors chirp(const Engine& engine, std::int64_t length, std::int64_t size, bool conjugate) {
  const auto function = [length, size, conjugate](Invocation& in, const Block& block) {
    std::vector<Phasor> results;
    for (const Index& at : block.elements) {
      const Value distance = convert(to_value(min(at[0], size - at[0])), glsl::Type::Long);
      const Value angle = convert(math::fmod(distance * distance, in.read(0, {})), glsl::Type::Int);
      results.push_back(
          root_of_unity(in, to_coord(angle, {0, 2 * length - 1}), 2 * length).conjugate_if(conjugate));
    }
    return results;
  };
  return apply_complex(function, 1, {graph::scalar(engine, 2 * length, DType::Int32)}, {size}, 2);
}

/// Multiplies each signal by `scale` and by the vector `factors`, or its conjugate.
Tensors modulate(const Tensors& x, const SignalView& view, Tensors factors, bool conjugate, double scale,
                 const KeptPart& kept) {
  const auto function = [view, conjugate, scale](Invocation& in, const Block& block) {
    std::vector<Phasor> results;
    for (const Index& at : block.elements) {
      const Coord& position = at[view.axis];
      const Phasor factor{in.read(0, {position}) * in.ratio(scale), in.read(1, {position}) * in.ratio(scale)};
      results.push_back(view.read(in, 2, at, position) * factor.conjugate_if(conjugate));
    }
    return results;
  };
  factors.insert(factors.end(), x.begin(), x.end());
  return apply_complex(function, 1, factors, with_size(x[0].shape(), view.axis, kept.size), kept.parts);
}

/// Since 2jk = j^2 + k^2 - (k - j)^2, a transform is a convolution with a chirp, between two products with
/// its conjugate.
Tensors run_bluestein(const DeviceProfile& device, Tensors x, const SignalView& view, bool inverse,
                      const KeptPart& kept) {
  const std::int64_t size = working_length(view.length);
  const SignalView padded{view.axis, size};
  const Tensors filter = chirp(x[0].engine(), view.length, size, inverse);
  const Tensors response = run_passes(device, filter, {0, size}, false, 0.5, {size});
  x = run_passes(device, modulate(x, view, filter, true, 1, {size}), padded, false, 0.5, {size});
  x = run_passes(device, modulate(x, padded, response, false, 1, {size}), padded, true, 0.5, {kept.size});
  const double scale = std::sqrt(size) / static_cast<double>(inverse ? view.length : 1);
  return modulate(x, padded, filter, true, scale, kept);
}

/// Along one axis. Its inputs and its results are parts.
struct Fourier {
  std::string_view name;
  SignalView view;
  bool inverse;
  KeptPart kept;

  [[nodiscard]] Types infer(const Tensors& inputs) const {
    const Shape& shape = inputs[0].shape();
    check_shape(name, with_size(shape, view.axis, working_length(view.length)));
    return Types(kept.parts, {with_size(shape, view.axis, kept.size), DType::Float32});
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    if (radices_of(view.length).empty()) return run_bluestein(op.device, op.inputs, view, inverse, kept);
    return run_passes(op.device, op.inputs, view, inverse, inverse ? 1 : 0, kept);
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const {
    Placement placement = across(op, input, AxisSet().set(view.axis));
    placement.axes[view.axis].exact = false;
    return placement;
  }
};

/// With `is_real`, the signal is real, and its spectrum is halved along the last axis listed.
Tensor fourier(std::string_view op, const Tensor& x, const FftOptions& options, bool inverse, bool is_real) {
  const auto& [axes, lengths] = options;
  require(axis_set(op, axes, x.shape()).any(), "{}: no axis of the input {} is listed", op, x.shape());
  require(lengths.empty() || lengths.size() == axes.size(),
          "{}: there are {} lengths for the axes {}; give one for each, or none", op, lengths.size(),
          to_string(axes));
  Tensors parts{x};
  if (x.dtype() == DType::Complex64) parts = {graph::real_part(x), graph::imaginary_part(x)};
  for (std::size_t step = 0; step < axes.size(); ++step) {
    // The axis that is halved meets the real signal: first on the way there, and last on the way back.
    const std::size_t i = inverse ? step : axes.size() - 1 - step;
    const bool is_halved = is_real && i + 1 == axes.size();
    const bool is_mirrored = is_halved && inverse;
    const int axis = normalize_axis(op, axes[i], x.shape());
    const std::int64_t size = x.shape()[axis];
    const std::int64_t length = !lengths.empty() ? lengths[i] : is_mirrored ? 2 * (size - 1) : size;
    check_signal_length(op, length, 1);
    const KeptPart kept{is_halved && !inverse ? length / 2 + 1 : length, is_mirrored ? 1 : 2};
    parts = graph::make_all(Fourier{op, {axis, length, is_mirrored}, inverse, kept}, parts);
  }
  return parts.size() == 1 ? parts[0] : graph::pair_complex(parts[0], parts[1]);
}

template <Tensor (*Function)(const Tensor&, const FftOptions&)>
unstable::OpEntry fourier_entry(std::string_view name, std::string_view summary) {
  using enum Parameter::Kind;
  return {name,
          summary,
          {optional(Integer, "axis").list(), named(Integer, "length").list()},
          [](First x, Rest a) -> OpResults {
            return Function(x, {a.items("axis").empty() ? Axes{-1} : a.axes("axis"), a.integers("length")});
          }};
}

}  // namespace

Tensor fft(const Tensor& x, const FftOptions& options) { return fourier("fft", x, options, false, false); }
Tensor ifft(const Tensor& x, const FftOptions& options) { return fourier("ifft", x, options, true, false); }

Tensor rfft(const Tensor& x, const FftOptions& options) {
  require_real("rfft", x);
  return fourier("rfft", x, options, false, true);
}

Tensor irfft(const Tensor& x, const FftOptions& options) { return fourier("irfft", x, options, true, true); }

OpEntries ops::fft_entries() {
  return {
      fourier_entry<fft>("fft", "The Fourier transform, by default along the last axis"),
      fourier_entry<ifft>("ifft", "The inverse Fourier transform"),
      fourier_entry<rfft>("rfft", "The half of a real signal's spectrum that does not repeat"),
      fourier_entry<irfft>("irfft", "The real signal that has this half of a spectrum"),
  };
}

}  // namespace tessera
