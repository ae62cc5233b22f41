// Stockham's FFT of whole lines by a team. Butterflies are made in registers, and their results go to the
// next stage through shared memory.

#include "ops/signal/group_fft.hpp"

#include <cmath>
#include <complex>

#include "glsl/work_group.hpp"
#include "ops/signal/radices.hpp"
#include "ops/support/line_team.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::SharedValues;
using Phasors = std::vector<Phasor>;

/// About so many elements of a line are in one invocation's registers.
constexpr std::int64_t own_elements = 8;
constexpr std::int64_t largest_prime_butterfly = 13;
/// A line this short is one plain pass anyway.
constexpr std::int64_t longest_plain_line = 32;

std::vector<std::int64_t> stages_of(std::int64_t length) {
  return factors_of(length, {.usual = own_elements, .largest_prime = largest_prime_butterfly});
}

/// x exp(2 pi i k / period). Quarter turns take no product.
Phasor turned(Phasor x, std::int64_t k, std::int64_t period) {
  k = (k % period + period) % period;
  if (4 * k % period != 0) {
    const std::complex<double> root =
        std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(period));
    return x * Phasor{root.real(), root.imag()};
  }
  for (std::int64_t quarter = 0; quarter < 4 * k / period; ++quarter) x = {-x.imaginary, x.real};
  return x;
}

/// A short transform, written out. `sign` is that of the exponent.
Phasors butterfly(const Phasors& x, int sign) {
  const auto size = std::ssize(x);
  Phasors y(size, x[0]);
  if (size % 2 != 0) {
    for (std::int64_t bin = 0; bin < size; ++bin) {
      for (std::int64_t i = 1; i < size; ++i) y[bin] = y[bin] + turned(x[i], sign * bin * i, size);
    }
    return y;
  }
  std::array<Phasors, 2> halves;
  for (std::int64_t i = 0; i < size; ++i) halves.at(i % 2).push_back(x[i]);
  for (Phasors& half : halves) half = butterfly(half, sign);
  for (std::int64_t bin = 0; bin < size / 2; ++bin) {
    const Phasor odd = turned(halves[1][bin], sign * bin, size);
    y[bin] = halves[0][bin] + odd;
    y[bin + size / 2] = halves[0][bin] - odd;
  }
  return y;
}

struct LineTransform {
  SignalView view;
  bool inverse;
  double scale;
  KeptPart kept;
};

class LineTransformer {
 public:
  LineTransformer(const LineTransform& transform, glsl::Invocation& in, const glsl::Block& block)
      : transform_(transform),
        length_(transform.view.length),
        in_(in),
        team_(in, block, transform.view.axis, 1, transform.kept.size),
        reals_(in.builder(), glsl::Type::Float, team_.teams() * length_),
        imaginaries_(in.builder(), glsl::Type::Float, team_.teams() * length_),
        lines_(team_.line_count()) {}

  void write() {
    std::int64_t done = 1;
    for (const std::int64_t radix : stages_of(length_)) {
      deal({.count = length_ / radix, .pitch = 1, .size = radix, .stride = length_ / radix});
      transform_stage(done, radix);
      done *= radix;
    }
    const std::int64_t lanes = team_.lanes();
    deal({.count = ceil_div(transform_.kept.size, lanes), .pitch = lanes, .size = lanes, .stride = 1});
    const glsl::Value scale = static_cast<float>(transform_.scale);
    for (std::size_t first = 0; first < places_.size(); first += lanes) {
      team_.store(places_[first].position, true, transform_.kept.parts,
                  [&](int part, std::int64_t line, std::int64_t lane) {
                    const Phasor& x = lines_[line][first + lane];
                    return (part == 0 ? x.real : x.imaginary) * scale;
                  });
    }
  }

 private:
  struct Place {
    Coord position;
    glsl::Value exists;
  };

  /// Sets of elements: those of a butterfly, or of a texel.
  struct Sets {
    std::int64_t count;
    std::int64_t pitch;  ///< From the start of one to the next.
    std::int64_t size;
    std::int64_t stride;  ///< Between the elements of one.
  };

  /// Gives each invocation its sets: at first from the input, and later through shared memory, between
  /// barriers.
  void deal(const Sets& sets) {
    std::vector<Place> wanted;
    for (std::int64_t dealt = 0; dealt < sets.count; dealt += team_.size()) {
      const Coord set = team_.member() + dealt;
      for (std::int64_t i = 0; i < sets.size; ++i)
        wanted.push_back({set * sets.pitch + i * sets.stride, set < Coord(sets.count)});
    }
    for (std::int64_t line = 0; line < team_.line_count(); ++line)
      lines_[line] = places_.empty() ? read(line, wanted) : exchange(lines_[line], wanted);
    places_ = std::move(wanted);
  }

  [[nodiscard]] Phasors read(std::int64_t line, const std::vector<Place>& wanted) const {
    Phasors values;
    for (const Place& place : wanted)
      values.push_back(transform_.view.read(in_, 0, team_.at(line, 0), place.position));
    return values;
  }

  [[nodiscard]] Phasors exchange(const Phasors& own, const std::vector<Place>& wanted) const {
    const Coord base = team_.slot() * length_;
    for (std::size_t i = 0; i < own.size(); ++i) {
      reals_.store(base + places_[i].position, own[i].real, places_[i].exists);
      imaginaries_.store(base + places_[i].position, own[i].imaginary, places_[i].exists);
    }
    barrier(in_.builder());
    Phasors values;
    for (const Place& place : wanted)
      values.push_back({reals_.load(base + place.position), imaginaries_.load(base + place.position)});
    barrier(in_.builder());
    return values;
  }

  /// Joins `radix` spectra of `done` bins each.
  void transform_stage(std::int64_t done, std::int64_t radix) {
    for (std::int64_t first = 0; first < std::ssize(places_); first += radix) {
      const Coord set = places_[first].position;
      // Each twiddle is a product of the powers of two, so that no error is raised to a high power.
      Phasors twiddles(radix);
      for (std::int64_t i = 1; i < radix && done > 1; ++i) {
        const std::int64_t high = power_of_two_below(i);
        twiddles[i] = i == high
                          ? root_of_unity(in_, set % done * i, done * radix).conjugate_if(!transform_.inverse)
                          : twiddles[high] * twiddles[i - high];
      }
      for (Phasors& line : lines_) {
        Phasors terms(line.begin() + first, line.begin() + first + radix);
        for (std::int64_t i = 1; i < radix && done > 1; ++i) terms[i] = terms[i] * twiddles[i];
        std::ranges::copy(butterfly(terms, transform_.inverse ? 1 : -1), line.begin() + first);
      }
      for (std::int64_t i = 0; i < radix; ++i)
        places_[first + i].position = (set / done * radix + i) * done + set % done;
    }
  }

  const LineTransform& transform_;
  std::int64_t length_;
  glsl::Invocation& in_;
  LineTeam team_;
  SharedValues reals_;
  SharedValues imaginaries_;
  std::vector<Place> places_;   ///< Of the elements that the invocation holds.
  std::vector<Phasors> lines_;  ///< Those elements, for each line.
};

}  // namespace

Tensors transform_in_groups(const DeviceProfile& device, const Tensors& x, const SignalView& view,
                            bool inverse, double scale, const KeptPart& kept) {
  const std::int64_t team = ceil_div(view.length, own_elements);
  const std::int64_t bytes =
      2 * SharedValues::bytes_for(glsl::Type::Float, LineTeam::teams_in_group(team) * view.length);
  if (!device.has_work_groups() || view.length <= longest_plain_line || team > device.largest_group() ||
      bytes > device.limits.shared_memory_bytes || stages_of(view.length).empty())
    return {};
  const auto function = [transform = LineTransform{view, inverse, scale, kept}](glsl::Invocation& in,
                                                                                const glsl::Block& block) {
    LineTransformer(transform, in, block).write();
    return glsl::Values();
  };
  const glsl::Traits traits{
      .runs_on_host = false, .keeps_float32 = true, .flops = 5 * std::log2(view.length)};
  return graph::apply(tuned(glsl::block_kernel("fft", traits, function),
                            {.schedules = {LineTeam::schedule_for(team)}, .is_exclusive = true}),
                      x, with_size(x[0].shape(), view.axis, kept.size),
                      std::vector(kept.parts, DType::Float32));
}

}  // namespace tessera::ops
