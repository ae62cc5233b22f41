// Pools the bins of boxes. The boxes are only known at run time, and so is the length of each loop.

#include <algorithm>
#include <array>
#include <limits>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/resample.hpp>

#include "ops/image/picture.hpp"
#include "ops/movement/indices.hpp"
#include "ops/reduce/fold.hpp"
#include "ops/support/schedules.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using glsl::Values;
using namespace ops;

namespace {

/// A box that reaches further gives NaN, which keeps the integer arithmetic from overflowing.
constexpr std::int64_t farthest_corner = 500'000;
/// So many rows of so many samples fit the loops of one element.
constexpr std::int64_t most_samples_in_a_square = 124;
/// A loop takes a step to end, and so does the one around it.
constexpr std::int64_t steps_around_a_row = 2;
static_assert(most_samples_in_a_square * (most_samples_in_a_square + steps_around_a_row) <
              glsl::max_loop_steps);

enum class BinPooling : std::uint8_t { Average, GreatestTerm, GreatestPixel };

/// The samples of a bin, along its rows or its columns. Those far outside the picture need no visit.
struct BinSide {
  Value origin;  ///< Where the first one to visit lies.
  Value step;
  Coord visited;
  Coord count;
  Value slack;  ///< How far rounding may have moved one.
};

/// All that one element of the result pools.
struct Bin {
  Index source;  ///< Its picture and its channel.
  Coord part;
  std::array<BinSide, 2> sides;
  Value has_picture;
  Value is_sound;
};

/// A pixel that a sample reads along one side.
struct WeightedPixel {
  Coord position;
  Value weight;
};

/// A float that is whole, or infinite, as a coordinate from 0 to `most`.
Coord whole_up_to(const Value& x, const Coord& most) {
  return min(max(to_coord(convert(x, glsl::Type::Int), glsl::any_int), 0), most);
}

/// The float nearest to the quotient, which a GPU's division need not give.
Value nearest_quotient(Invocation& in, const Coord& dividend, std::int64_t divisor) {
  constexpr std::int64_t unit = 1024;
  const Coord scaled = dividend * unit;
  const Value rest = to_value(scaled % divisor) * in.ratio(1 / static_cast<double>(divisor));
  return (to_value(scaled / divisor) + rest) * (1.0F / unit);
}

/// Its inputs are x, the boxes, the picture of each, and the scale.
struct RegionPool {
  BinPooling pooling;
  PictureAxes axes;
  Shape bins;
  std::int64_t samples = 0;
  bool aligned = false;

  [[nodiscard]] int axis(int side) const { return side == 0 ? axes.height : axes.width; }

  /// The most samples that a bin may visit along a side: all that can lie in the picture if that is few, and
  /// else those of a box twice its size.
  [[nodiscard]] std::int64_t capacity(const Shape& input, int side) const {
    if (samples > 0) return samples;
    const std::int64_t size = input[axis(side)];
    return std::min({size + 5, std::max(most_samples_in_a_square, 2 * ceil_div(size, bins[side]) + 2),
                     glsl::max_loop_steps - steps_around_a_row});
  }
  /// The rows of a bin are dealt out to so many elements, along an axis in front of the result's.
  [[nodiscard]] std::int64_t parts(const Shape& input) const {
    return ceil_div(capacity(input, 0), glsl::max_loop_steps / (capacity(input, 1) + steps_around_a_row));
  }

  [[nodiscard]] BinSide sampled_side(Invocation& in, int side, const Coord& bin, const Value& start,
                                     const Value& extent) const {
    const Value length = aligned ? extent : max(extent, 1.0F);
    const Value width = length * in.ratio(1 / static_cast<double>(bins[side]));
    // In integers, since a quotient that is a hair too large would add a sample.
    const Coord count =
        samples > 0 ? samples
                    : (whole_up_to(-floor(-length), 2 * farthest_corner) + (bins[side] - 1)) / bins[side];
    const Value step = width / to_value(max(count, 1));
    const Value origin = (aligned ? start - 0.5F : start) + to_value(bin) * width + 0.5F * step;
    const Value slack = (abs(start) + abs(length)) * 0x1p-21F;
    if (samples > 0) return {origin, step, count, count, slack};
    // Only a sample that is alone in its bin has a step below a half.
    const auto steps_to = [&](const Value& edge) { return floor((edge - origin) / max(step, 0.5F)); };
    const Coord first = whole_up_to(steps_to(-1.0F), count);
    const Coord end =
        whole_up_to(steps_to(in.ratio(static_cast<double>(in.input_shape(0)[axis(side)]))) + 2.0F, count);
    return {origin + to_value(first) * step, step, max(end - first, 0), count, slack};
  }

  /// The edges of the bins are rounded as in the frameworks that train with this op: from a float32 width.
  [[nodiscard]] BinSide pixel_side(Invocation& in, int side, const Coord& bin, const Value& low,
                                   const Value& high) const {
    const auto rounded = [](const Value& x) { return select(x < 0.0F, -floor(0.5F - x), floor(x + 0.5F)); };
    const Value start = rounded(low);
    const Value width =
        nearest_quotient(in, whole_up_to(rounded(high) - start, 2 * farthest_corner) + 1, bins[side]);
    const std::int64_t size = in.input_shape(0)[axis(side)];
    const Coord first = whole_up_to(start + floor(to_value(bin) * width), size);
    const Coord count = max(whole_up_to(start - floor(-(to_value(bin + 1) * width)), size) - first, 0);
    return {to_value(first), 1, count, count, 0.0F};
  }

  [[nodiscard]] Bin bin_at(Invocation& in, Index at) const {
    Bin bin{.is_sound = true};
    if (std::ssize(at) > axes.rank) {
      bin.part = at.front();
      at.erase(at.begin());
    }
    const Value scale = in.read(3, {});
    for (const int side : {0, 1}) {
      const Value low = read_float(in, 1, {at[0], 1 - side});
      const Value high = read_float(in, 1, {at[0], 3 - side});
      const Value reach = max(abs(low * scale), abs(high * scale));
      const Coord& place = at[axis(side)];
      bin.sides.at(side) = pooling == BinPooling::GreatestPixel
                               ? pixel_side(in, side, place, low * scale, high * scale)
                               : sampled_side(in, side, place, low * scale, (high - low) * scale);
      bin.is_sound = bin.is_sound && !is_nan(reach) && reach <= static_cast<float>(farthest_corner) &&
                     bin.sides.at(side).visited < capacity(in.input_shape(0), side) + 1;
    }
    IndexChecker checker;
    at[0] = checker.position(in.read(2, {at[0]}), in.input_shape(0)[0]);
    bin.source = std::move(at);
    bin.has_picture = checker.in_range();
    return bin;
  }

  /// What one sample adds to its bin. Up to a pixel outside the picture it reads the edge, and further out 0.
  [[nodiscard]] Value sample_at(Invocation& in, const Bin& bin, const std::array<Coord, 2>& which) const {
    std::array<std::vector<WeightedPixel>, 2> pixels;
    Value is_near = true;
    for (const int side : {0, 1}) {
      const BinSide& along = bin.sides.at(side);
      const std::int64_t last = in.input_shape(0)[axis(side)] - 1;
      const Value point = along.origin + to_value(which.at(side)) * along.step;
      if (pooling == BinPooling::GreatestPixel) {
        pixels.at(side) = {{to_coord(point, {0, last}), 1.0F}};
        continue;
      }
      const Value edge = in.ratio(static_cast<double>(last));
      is_near = is_near && point >= -1.0F - along.slack && point <= edge + 1.0F + along.slack;
      const Value within = clamp(point, 0.0F, edge);
      const Value fraction = within - floor(within);
      const Coord before = to_coord(convert(within, glsl::Type::Int), {0, last});
      pixels.at(side) = {{before, 1.0F - fraction}, {min(before + 1, last), fraction}};
    }
    Value result = identity_of(fold(), DType::Float32);
    Index source = bin.source;
    for (const WeightedPixel& row : pixels[0]) {
      for (const WeightedPixel& column : pixels[1]) {
        source[axes.height] = row.position;
        source[axes.width] = column.position;
        result = fold_values(fold(), result, row.weight * column.weight * read_float(in, 0, source));
      }
    }
    return select(is_near, result, 0.0F);
  }

  [[nodiscard]] Fold fold() const { return pooling == BinPooling::Average ? Fold::Sum : Fold::Greatest; }

  /// The elements share their loops, and so those of one bin share all but their channels.
  [[nodiscard]] Values pool_bins(Invocation& in, const glsl::Block& block) const {
    const Shape& input = in.input_shape(0);
    std::vector<Bin> each;
    Values totals;
    std::array<Coord, 2> longest;
    for (const Index& at : block.elements) {
      const Bin& bin = each.emplace_back(bin_at(in, at));
      Value has_zero = false;
      for (const int side : {0, 1}) {
        const BinSide& along = bin.sides.at(side);
        longest.at(side) = max(longest.at(side), min(along.visited, capacity(input, side)));
        has_zero = has_zero || along.visited < max(along.count, 1);
      }
      totals.push_back(select(has_zero, 0.0F, identity_of(fold(), DType::Float32)));
    }
    in.loop({0, longest[0], parts(input)}, totals, [&](const Coord& first_row) {
      in.loop({0, longest[1]}, totals, [&](const Coord& column) {
        for (std::size_t i = 0; i < each.size(); ++i) {
          const Coord row = first_row + each[i].part;
          const Value counts = row < each[i].sides[0].visited && column < each[i].sides[1].visited;
          totals[i] = select(counts, fold_values(fold(), totals[i], sample_at(in, each[i], {row, column})),
                             totals[i]);
        }
      });
    });
    for (std::size_t i = 0; i < each.size(); ++i) {
      const auto& [rows, columns] = each[i].sides;
      if (fold() == Fold::Sum)
        totals[i] =
            totals[i] / max(convert(to_value(rows.count), glsl::Type::Float) * to_value(columns.count), 1.0F);
      totals[i] = select(each[i].is_sound, select(each[i].has_picture, totals[i], 0.0F),
                         std::numeric_limits<float>::quiet_NaN());
    }
    return totals;
  }
};

struct RegionPoolOp {
  std::string_view name;
  RegionPool pool;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    const Shape& input = inputs[0].shape();
    Shape shape = with_size(input, 0, inputs[1].shape()[0]);
    for (const int side : {0, 1}) shape[pool.axis(side)] = pool.bins[side];
    check_shape(name, shape);
    if (shape.elements() > 0) {
      require(input.elements() > 0, "{}: the input {} has nothing to sample", name, input);
      check_shape(name, replace_axes(shape, 0, 0, {pool.parts(input)}));
    }
    return {shape, float_dtype(inputs[0].dtype())};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const Shape& input = op[0].shape();
    const std::int64_t parts = pool.parts(input);
    // For a box as large as the picture.
    double reads = (pool.pooling == BinPooling::GreatestPixel ? 1.0 : 4.0) / static_cast<double>(parts);
    for (const int side : {0, 1})
      reads *= static_cast<double>(pool.samples > 0 ? pool.samples
                                                    : ceil_div(input[pool.axis(side)], pool.bins[side]));
    glsl::Kernel kernel = glsl::block_kernel(
        name, {.reads = reads, .keeps_float32 = parts > 1, .coordinate_inputs = 1U << 1, .flops = 4 * reads},
        [pool = pool](Invocation& in, const glsl::Block& block) { return pool.pool_bins(in, block); });
    if (const int channel = pool.axes.channel; input[channel] >= 3) {
      kernel = tuned(std::move(kernel), {.inputs = {{glsl::Packing::quad(channel)}},
                                         .output = {glsl::Packing::quad(parts > 1 ? channel + 1 : channel)}});
    }
    if (parts == 1) return kernel;
    const Tensor partial =
        graph::apply(std::move(kernel), op.inputs, replace_axes(op.shape(), 0, 0, {parts}), DType::Float32);
    return reduce(name, partial, {pool.fold(), AxisSet().set(0)}, op.dtype());
  }
};

template <class Options>
Tensor pool_regions(std::string_view op, RegionPool pool, const Tensor& x, const Tensor& boxes,
                    const Options& options) {
  require_real(op, x);
  require_real(op, boxes);
  pool.axes = picture_axes(op, x.shape(), options.channels_last ? ImageLayout::Nhwc : ImageLayout::Nchw);
  pool.bins = {options.height, options.width};
  require(options.height > 0 && options.width > 0, "{}: the height and the width {} must be positive", op,
          pool.bins);
  require(boxes.rank() == 2 && boxes.shape()[1] == 4, "{}: the boxes are {}, but must be [R, 4]", op,
          boxes.shape());
  const Shape count{boxes.shape()[0]};
  require(options.pictures || x.shape()[0] == 1,
          "{}: the input {} is not one picture, so `pictures` must tell which each box is in", op, x.shape());
  const Tensor pictures = options.pictures ? options.pictures : zeros(x.engine(), count, DType::Int32);
  require_integer(op, "pictures", pictures);
  require(pictures.shape() == count, "{}: the pictures are {}, but there are {} boxes", op, pictures.shape(),
          count[0]);
  return graph::make(RegionPoolOp{op, pool},
                     {x, boxes, pictures, graph::scalar(x.engine(), options.scale, DType::Float32)});
}

template <class Options>
Options region_options(Rest a) {
  return {.height = a.integer("height"),
          .width = a.integer("width"),
          .pictures = a.tensor("pictures"),
          .scale = a.real("scale", 1),
          .channels_last = a.has("channels_last")};
}

OpResults call_roi_align(First x, Rest a) {
  auto options = region_options<RoiAlignOptions>(a);
  options.samples = a.integer("samples");
  options.aligned = !a.has("unaligned");
  options.pooling = a.choice("pooling", RoiPooling::Average);
  return roi_align(x, a.tensor("boxes"), options);
}

}  // namespace

Tensor roi_align(const Tensor& x, const Tensor& boxes, const RoiAlignOptions& options) {
  require(options.samples >= 0, "roi_align: there are {} samples; 0 chooses them by the box",
          options.samples);
  if (options.samples > most_samples_in_a_square) {
    fail(ErrorCode::LimitExceeded, "roi_align: {} samples pass the limit of {} along each side of a bin",
         options.samples, most_samples_in_a_square);
  }
  const BinPooling pooling =
      options.pooling == RoiPooling::Average ? BinPooling::Average : BinPooling::GreatestTerm;
  return pool_regions("roi_align",
                      {.pooling = pooling, .samples = options.samples, .aligned = options.aligned}, x, boxes,
                      options);
}

Tensor roi_pool(const Tensor& x, const Tensor& boxes, const RoiPoolOptions& options) {
  return pool_regions("roi_pool", {.pooling = BinPooling::GreatestPixel}, x, boxes, options);
}

OpEntries ops::roi_align_entries() {
  using enum Parameter::Kind;
  const std::vector plain{required(File, "boxes"), required(Integer, "height"), required(Integer, "width"),
                          named(File, "pictures"), named(Real, "scale"),        flag("channels_last")};
  std::vector sampled = plain;
  sampled.insert(sampled.end(),
                 {named(Integer, "samples"), flag("unaligned"), choice("pooling", {"average", "max_term"})});
  return {
      {"roi_align", "Crops boxes [R, 4] and resizes them", sampled, call_roi_align},
      {"roi_pool", "The greatest pixel in each bin of boxes [R, 4]", plain,
       [](First x, Rest a) -> OpResults {
         return roi_pool(x, a.tensor("boxes"), region_options<RoiPoolOptions>(a));
       }},
  };
}

}  // namespace tessera
