#include "ops/linalg/tiled_product.hpp"

#include <numeric>

#include "ops/linalg/tiling.hpp"
#include "ops/linalg/winograd.hpp"
#include "ops/support/boxes.hpp"
#include "ops/support/remap.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::Index;
using glsl::Value;
using glsl::Values;

/// Results of one invocation that are finished together. More overlap their fetches, and take longer to
/// compile.
constexpr std::int64_t elements_at_once = 16;

/// The rows of the matrices. They run through boxes of the row axes that hold whole texels, so that neither a
/// batch of small pictures nor an odd width leaves tiles half empty.
class RowOrder {
 public:
  RowOrder(const TiledProduct& product, const Shape& shape, const Shape& texel, bool is_winograd)
      : boxes_(shape, row_axes(product), box_for(product, shape, texel, is_winograd)),
        rows_(boxes_.extent()),
        halved_axis_(is_winograd ? std::optional(product.winograd_axis) : std::nullopt) {
    if (halved_axis_) rows_[*halved_axis_] /= winograd::outputs;
  }

  [[nodiscard]] const Boxes& boxes() const { return boxes_; }
  [[nodiscard]] std::int64_t rows_in_box() const { return rows_.elements(); }
  [[nodiscard]] std::int64_t count() const { return boxes_.count() * rows_in_box(); }

  /// The element that a row stands for, or the first of the two.
  [[nodiscard]] Index element_of(const Coord& row) const {
    Index in_box = unflatten(row % rows_in_box(), rows_);
    if (halved_axis_) in_box[*halved_axis_] = in_box[*halved_axis_] * winograd::outputs;
    return moved(boxes_.first_of(row / rows_in_box()), in_box);
  }

  /// The inverse within a box: an element's row, and which of that row's results it is.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> row_of(Index in_box) const {
    if (!halved_axis_) return {flatten(in_box, rows_).constant(), 0};
    const std::int64_t position = in_box[*halved_axis_].constant();
    in_box[*halved_axis_] = position / winograd::outputs;
    return {flatten(in_box, rows_).constant(), position % winograd::outputs};
  }

 private:
  static AxisSet row_axes(const TiledProduct& product) {
    return (AxisSet().set() << product.batch_axes).reset(product.column_axis);
  }

  static Shape box_for(const TiledProduct& product, const Shape& shape, Shape texel, bool is_winograd) {
    texel[product.column_axis] = 1;
    if (is_winograd) texel[product.winograd_axis] = round_up(texel[product.winograd_axis], winograd::outputs);
    if (const auto axis = product.paired_axis; axis && texel.elements() == 1) {
      // An odd length would gain a row at the end of each run.
      const std::int64_t rows = Boxes(shape, row_axes(product), texel).count();
      if (shape[*axis] % 2 == 0 || shape[*axis] == rows) texel[*axis] = 2;
    }
    return texel;
  }

  Boxes boxes_;
  Shape rows_;
  std::optional<int> halved_axis_;
};

class TileWriter {
 public:
  TileWriter(const TiledProduct& product, glsl::Invocation& in, const glsl::Block& block)
      : product_(product),
        in_(in),
        output_(*block.cooperation),
        tiling_(Tiling::of(block.schedule)),
        uses_halves_(block.schedule.uses_halves),
        order_(product, in.output_shape(), output_.texel(), tiling_.is_winograd),
        steps_(ceil_div(product.depth, tiling_.step())),
        memory_(in.builder(), tiling_.shared_quads(uses_halves_), uses_halves_) {
    const Shape& shape = in.output_shape();
    const Shape batches = sub_shape(shape, 0, product.batch_axes);
    const std::int64_t tile_columns = 4 * tiling_.tile_quads();
    const Shape tiles{batches.elements(), ceil_div(order_.count(), tiling_.tile_rows()),
                      ceil_div(shape[product.column_axis], tile_columns)};
    const std::int64_t results_in_row = tiling_.is_winograd ? winograd::outputs : 1;
    const auto [group, member] =
        output_.start(tiles.elements(), results_in_row * tiling_.tile_rows() * tile_columns);
    const Index tile = unflatten(group, tiles);
    member_ = member;
    batch_ = unflatten(tile[0], batches);
    batch_.resize(shape.rank());
    first_row_ = tile[1] * tiling_.tile_rows();
    first_column_ = tile[2] * tile_columns;
    const Index place = unflatten(member, {tiling_.slices, tiling_.down, tiling_.across});
    slice_ = place[0];
    rows_ = series(place[1], tiling_.rows, tiling_.down);
    quads_ = series(place[2], tiling_.columns / 4, tiling_.across);
  }

  void write() {
    const Sums sums(in_.builder(), rows_, quads_);
    stage(0, fetch(0));
    Values none;
    if (uses_halves_) {
      std::int64_t run = most_products_in_halves / tiling_.depth;
      while (steps_ % run != 0) --run;
      in_.loop({0, steps_, run}, none, [&](const Coord& first) {
        const Sums part(in_.builder(), rows_, quads_, true);
        in_.loop({first, first + run}, none, [&](const Coord& step) { take_step(step, part); });
        sums.add(part);
      });
    } else {
      in_.loop({0, steps_}, none, [&](const Coord& step) { take_step(step, sums); });
    }
    for (std::int64_t first = 0; first < tiling_.rows; first += 4) store_rows(sums, first);
  }

 private:
  /// For each operand, a matrix for each tap.
  struct Fetched {
    std::vector<FetchedMatrix> left;
    std::vector<FetchedMatrix> right;
  };

  [[nodiscard]] SharedMatrix left_in(const Coord& stage) const {
    return {memory_, stage * tiling_.stage_quads(), tiling_.depth * tiling_.slices / 4};
  }
  [[nodiscard]] SharedMatrix right_in(const Coord& stage) const {
    return {memory_, stage * tiling_.stage_quads() + tiling_.left_quads(), tiling_.tile_quads()};
  }

  [[nodiscard]] Fetched fetch(const Coord& step) const {
    const auto factor = [&](const TiledProduct::Side& side, const Index& at, const Coord& offset, int tap) {
      const Coord k = step * tiling_.step() + offset;
      const auto [value, exists] = side.read(at, k, tap);
      return Factor{value, exists && k < Coord(product_.depth)};
    };
    const std::int64_t together = order_.rows_in_box() == 2 ? product_.left.rows_together : 1;
    const Fetching left{tiling_.tile_rows(), tiling_.step() / 4, together, product_.left.goes_down};
    const Fetching right{tiling_.step(), tiling_.tile_quads(), product_.right.rows_together,
                         product_.right.goes_down};
    Fetched fetched;
    for (int tap = 0; tap < (tiling_.is_winograd ? winograd::products : 1); ++tap) {
      fetched.left.emplace_back(left, member_, tiling_.invocations(), [&](const Coord& row, const Coord& k) {
        return factor(product_.left, moved(batch_, order_.element_of(first_row_ + row)), k, tap);
      });
    }
    for (int tap = 0; tap < (tiling_.is_winograd ? winograd::taps : 1); ++tap) {
      fetched.right.emplace_back(
          right, member_, tiling_.invocations(), [&](const Coord& k, const Coord& column) {
            return factor(product_.right, with_coord(batch_, product_.column_axis, first_column_ + column), k,
                          tap);
          });
    }
    return fetched;
  }

  /// Stores the four products' factors, each where the slice that multiplies them reads.
  template <std::size_t Taps, class Transform>
  void store_transformed(const std::vector<FetchedMatrix>& taps, const Transform& transform,
                         const SharedMatrix& matrix, std::int64_t rows_apart,
                         std::int64_t quads_apart) const {
    for (std::size_t place = 0; place < taps[0].places().size(); ++place) {
      std::array<std::array<Value, winograd::products>, 4> lanes;
      for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
        std::array<Value, Taps> column;
        for (std::size_t tap = 0; tap < Taps; ++tap) column.at(tap) = taps[tap].lanes(place).at(lane);
        lanes.at(lane) = transform(column);
      }
      const auto& [row, quad] = taps[0].places()[place];
      for (int i = 0; i < winograd::products; ++i) {
        memory_.store(matrix.at(row + i * rows_apart, quad + i * quads_apart),
                      {lanes[0].at(i), lanes[1].at(i), lanes[2].at(i), lanes[3].at(i)});
      }
    }
  }

  void stage(const Coord& stage, const Fetched& fetched) const {
    if (tiling_.is_winograd) {
      store_transformed<winograd::products>(fetched.left, winograd::transform_inputs, left_in(stage), 0,
                                            tiling_.depth / 4);
      store_transformed<winograd::taps>(fetched.right, winograd::transform_weights, right_in(stage),
                                        tiling_.depth, 0);
    } else {
      fetched.left[0].store(left_in(stage));
      fetched.right[0].store(right_in(stage));
    }
    barrier(in_.builder());
  }

  /// The next step's fetches are under way while this one multiplies.
  void take_step(const Coord& step, const Sums& sums) const {
    const Coord now = step % tiling_.stages;
    const Fetched next = steps_ > 1 ? fetch(min(step + 1, Coord(steps_ - 1))) : Fetched();
    sums.add_products(left_in(now), right_in(now), slice_ * (tiling_.depth / 4), tiling_.depth / 4);
    if (tiling_.stages == 1 || steps_ == 1) barrier(in_.builder());
    if (steps_ > 1) stage((step + 1) % tiling_.stages, next);
  }

  /// Hands four rows of each invocation's sums over through shared memory. That joins the slices, and lets
  /// neighbouring invocations store neighbouring texels in any packing.
  void store_rows(const Sums& sums, std::int64_t first) const {
    const SharedMatrix exchange(memory_, 0, tiling_.tile_quads());
    const std::int64_t rows = 4 * tiling_.down;
    if (first > 0) barrier(in_.builder());
    for (std::int64_t row = 0; row < 4; ++row) {
      for (std::size_t quad = 0; quad < quads_.size(); ++quad)
        memory_.store_floats(exchange.at(slice_ * rows + rows_[row], quads_[quad]),
                             sums.at(first + row, quad));
    }
    barrier(in_.builder());

    const std::int64_t boxes = rows / order_.rows_in_box();
    const std::int64_t patches = boxes * tiling_.tile_quads();
    const std::int64_t each = ceil_div(patches, tiling_.invocations());
    std::int64_t at_once =
        std::max<std::int64_t>(1, elements_at_once / (4 * order_.boxes().extent().elements()));
    while (each % at_once != 0) --at_once;
    const bool goes_down = product_.column_axis + 1 < in_.output_shape().rank();
    const std::int64_t width = goes_down ? boxes : tiling_.tile_quads();
    Values none;
    in_.loop({0, each, at_once}, none, [&](const Coord& done) {
      std::vector<glsl::Patch> finished;
      for (const Coord& turn : series(done, at_once, 1)) {
        const Coord wanted = turn * tiling_.invocations() + member_;
        const Coord number = min(wanted, Coord(patches - 1));
        finished.push_back(patch_at(exchange, first * tiling_.down,
                                    goes_down ? number % width : number / width,
                                    goes_down ? number / width : number % width));
        finished.back().is_wanted = finished.back().is_wanted && wanted < Coord(patches);
      }
      finish(finished);
      output_.store(finished);
    });
  }

  /// The sums for a box of the rows in the exchange, which start at the tile's `first_row`, and four columns.
  [[nodiscard]] glsl::Patch patch_at(const SharedMatrix& exchange, std::int64_t first_row, const Coord& box,
                                     const Coord& quad) const {
    // By row and lane, the row's one or two results.
    std::vector<std::array<Values, 4>> results(order_.rows_in_box());
    for (std::int64_t row = 0; row < order_.rows_in_box(); ++row) {
      std::array<Values, 4> slices;
      for (const Coord& from : series(box * order_.rows_in_box() + row, tiling_.slices, 4 * tiling_.down)) {
        const std::array<Value, 4> lanes = memory_.load_floats(exchange.at(from, quad));
        for (std::size_t lane = 0; lane < 4; ++lane) slices.at(lane).push_back(lanes.at(lane));
      }
      std::ranges::transform(slices, results[row].begin(),
                             [&](const Values& parts) { return joined(parts); });
    }
    const int axis = product_.column_axis;
    const Coord number = (first_row_ + first_row) / order_.rows_in_box() + box;
    glsl::Patch patch{
        with_coord(moved(batch_, order_.boxes().first_of(number)), axis, first_column_ + quad * 4),
        with_size(order_.boxes().extent(), axis, 4),
        {},
        number < Coord(order_.boxes().count())};
    for (std::int64_t element = 0; element < patch.extent.elements(); ++element) {
      const Index at = glsl::unflatten(element, patch.extent);
      const auto [row, result] = order_.row_of(with_coord(at, axis, 0));
      patch.values.push_back(results[row].at(at[axis].constant())[result]);
    }
    return patch;
  }

  [[nodiscard]] Values joined(const Values& slices) const {
    if (!tiling_.is_winograd) return {std::accumulate(slices.begin() + 1, slices.end(), slices.front())};
    const auto [first, second] = winograd::transform_sums(slices);
    return {first, second};
  }

  void finish(std::vector<glsl::Patch>& patches) const {
    std::vector<Index> elements;
    Values sums;
    for (const glsl::Patch& patch : patches) {
      for (std::int64_t element = 0; element < patch.extent.elements(); ++element)
        elements.push_back(moved(patch.first, glsl::unflatten(element, patch.extent)));
      sums.insert(sums.end(), patch.values.begin(), patch.values.end());
    }
    product_.finish(elements, sums);
    auto next = sums.begin();
    for (glsl::Patch& patch : patches) {
      for (Value& value : patch.values) value = *next++;
    }
  }

  const TiledProduct& product_;
  glsl::Invocation& in_;
  glsl::Cooperation& output_;
  Tiling tiling_;
  bool uses_halves_;
  RowOrder order_;
  std::int64_t steps_;
  glsl::SharedTexels memory_;
  Coord member_;
  Index batch_;  ///< With 0 on the other axes.
  Coord first_row_;
  Coord first_column_;
  Coord slice_;
  std::vector<Coord> rows_;  ///< These two are the invocation's, within the tile.
  std::vector<Coord> quads_;
};

}  // namespace

void multiply_in_tiles(const TiledProduct& product, glsl::Invocation& in, const glsl::Block& block) {
  TileWriter(product, in, block).write();
}

}  // namespace tessera::ops
