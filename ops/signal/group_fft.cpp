// Stockham's FFT of whole lines by a team. Butterflies are made in registers, and their results go to the
// next stage through shared memory.
//
// A longer signal is taken as a matrix, row after row. One pass transforms its columns. A second multiplies
// by twiddles, transforms the rows, and stores the transpose.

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

/// What a pass transforms. For columns and rows, its result has the two axes of a matrix for the signal's
/// one.
enum class Lines : std::uint8_t { Signals, Columns, Rows };

struct LineTransform {
  SignalView view;
  bool inverse;
  double power;
  Lines lines;
  std::int64_t length;  ///< Of a line.
  KeptPart kept;
  Shape tile;  ///< Of the teams in a group, for columns and rows.

  /// An element of the line that gives the result's line through `at`.
  [[nodiscard]] Phasor read(glsl::Invocation& in, glsl::Index at, const Coord& position) const {
    if (lines == Lines::Signals) return view.read(in, 0, at, position);
    const Coord line = at[view.axis + 1];
    if (lines == Lines::Columns) {
      at.erase(at.begin() + view.axis + 1);
      return view.read(in, 0, at, position * (view.length / length) + line);
    }
    at[view.axis] = line;
    at[view.axis + 1] = position;
    const Coord angle = to_coord(to_value(line) * to_value(position), {0, view.length - 1});
    return Phasor{in.read(0, at), in.read(1, at)} *
           root_of_unity(in, angle, view.length).conjugate_if(!inverse);
  }
};

class LineTransformer {
 public:
  LineTransformer(const LineTransform& transform, glsl::Invocation& in, const glsl::Block& block)
      : transform_(transform),
        length_(transform.length),
        in_(in),
        team_(transform.lines != Lines::Signals
                  ? LineTeam(in, block, transform.view.axis, transform.tile)
                  : LineTeam(in, block, transform.view.axis, 1, transform.kept.size)),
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
    if (lanes > 1)
      deal({.count = ceil_div(transform_.kept.size, lanes), .pitch = lanes, .size = lanes, .stride = 1});
    const glsl::Value scale = static_cast<float>(std::pow(length_, -transform_.power));
    for (std::size_t first = 0; first < places_.size(); first += lanes) {
      team_.store(places_[first].position, places_[first].exists, transform_.kept.parts,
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
      values.push_back(transform_.read(in_, team_.at(line, 0), place.position));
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

/// Makes the matrices signals again, of so many elements. Unlike a reshape, it never rounds to halves.
struct Unfolded {
  static constexpr std::string_view name = "fft";
  int axis;
  Shape shape;

  [[nodiscard]] TensorType infer(const Tensors& /*inputs*/) const { return {shape, DType::Float32}; }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const auto source = [axis = axis](glsl::Index at, const Shape& matrices) {
      const Coord position = at[axis];
      at[axis] = position % matrices[axis + 1];
      at.insert(at.begin() + axis, position / matrices[axis + 1]);
      return at;
    };
    return remap(name, source, {.cost = 0, .keeps_float32 = true});
  }
  [[nodiscard]] std::optional<std::int64_t> view_start(const Tensors& inputs) const {
    return inputs[0].shape().elements() == shape.elements() ? std::optional(0) : std::nullopt;
  }
};

std::int64_t team_for(std::int64_t length) { return ceil_div(length, own_elements); }

bool fit_a_group(const DeviceProfile& device, std::int64_t teams, std::int64_t length) {
  return teams * team_for(length) <= device.largest_group() &&
         2 * SharedValues::bytes_for(glsl::Type::Float, teams * length) <= device.limits.shared_memory_bytes;
}

/// A texture keeps small blocks of texels together, so the eight teams of a group lie two across and four
/// down. Where a result has no such axes beside its lines, they take neighbouring lines.
Shape tile_of_teams(const DeviceProfile& device, const LineTransform& transform, const Shape& shape) {
  std::int64_t teams = 8;
  while (!fit_a_group(device, teams, transform.length)) teams /= 2;
  Shape tile = Shape::filled(shape.rank(), 1);
  const int lines_axis = transform.view.axis + 1;
  const int last = shape.rank() - 1;
  if (last > lines_axis && shape[last] > 2 && teams > 1) tile[last] = 2;
  const bool has_rows = last - 1 > lines_axis && shape[last - 1] >= teams;
  tile[has_rows ? last - 1 : lines_axis] = teams / tile.elements();
  return tile;
}

Tensors transform_lines(const DeviceProfile& device, const Tensors& x, LineTransform transform,
                        const Shape& shape) {
  glsl::Schedule schedule = LineTeam::schedule_for(team_for(transform.length));
  if (transform.lines != Lines::Signals) {
    transform.tile = tile_of_teams(device, transform, shape);
    schedule.group[0] = transform.tile.elements();
  }
  const auto function = [transform](glsl::Invocation& in, const glsl::Block& block) {
    LineTransformer(transform, in, block).write();
    return glsl::Values();
  };
  const glsl::Traits traits{
      .runs_on_host = false, .keeps_float32 = true, .flops = 5 * std::log2(transform.length)};
  return graph::apply(
      tuned(glsl::block_kernel("fft", traits, function), {.schedules = {schedule}, .is_exclusive = true}), x,
      shape, std::vector(transform.kept.parts, DType::Float32));
}

}  // namespace

Tensors transform_in_groups(const DeviceProfile& device, const Tensors& x, const SignalView& view,
                            bool inverse, double power, const KeptPart& kept) {
  if (!device.has_work_groups() || view.length <= longest_plain_line || stages_of(view.length).empty())
    return {};
  const Shape& shape = x[0].shape();
  if (fit_a_group(device, LineTeam::teams_in_group(team_for(view.length)), view.length)) {
    return transform_lines(device, x, {view, inverse, power, Lines::Signals, view.length, kept},
                           with_size(shape, view.axis, kept.size));
  }

  auto rows = static_cast<std::int64_t>(std::sqrt(view.length));
  while (view.length % rows != 0) --rows;
  const std::int64_t columns = view.length / rows;
  if (shape.rank() == max_rank || !fit_a_group(device, 1, columns)) return {};
  const auto matrices = [&](std::int64_t height, std::int64_t width) {
    std::vector<std::int64_t> sizes(shape.begin(), shape.end());
    sizes[view.axis] = width;
    sizes.insert(sizes.begin() + view.axis, height);
    return Shape(sizes);
  };
  const std::int64_t kept_rows = ceil_div(kept.size, rows);
  Tensors parts = transform_lines(device, x, {view, inverse, power, Lines::Columns, rows, {rows}},
                                  matrices(rows, columns));
  parts =
      transform_lines(device, parts, {view, inverse, power, Lines::Rows, columns, {kept_rows, kept.parts}},
                      matrices(kept_rows, rows));
  for (Tensor& part : parts)
    part = graph::make(Unfolded{view.axis, with_size(shape, view.axis, kept.size)}, {part});
  return parts;
}

}  // namespace tessera::ops
