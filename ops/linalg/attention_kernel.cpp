// A work group takes a tile of one head's queries through all keys, a tile at a time. It keeps each query's
// greatest score so far, and rescales its sums whenever that grows.

#include "ops/linalg/attention_kernel.hpp"

#include <limits>

#include "ops/elementwise/elementwise.hpp"
#include "ops/linalg/shared_matrix.hpp"
#include "ops/support/scalar_math.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::Index;
using glsl::Value;
using glsl::Values;

constexpr float minus_infinity = -std::numeric_limits<float>::infinity();
/// An invocation has the scores of four queries for four keys.
constexpr std::int64_t own_queries = 4;
/// With fewer, most of a tile would be empty.
constexpr std::int64_t least_queries = 8;

/// The invocations down and across a work group, and the parts of its shared memory in vec4s.
struct AttentionTiles {
  std::int64_t down = 8;
  std::int64_t across = 16;
  std::int64_t key_quads = 0;  ///< Of a query or a key, and of a value.
  std::int64_t value_quads = 0;

  [[nodiscard]] std::int64_t invocations() const { return down * across; }
  [[nodiscard]] std::int64_t queries() const { return own_queries * down; }
  [[nodiscard]] std::int64_t keys() const { return 4 * across; }

  /// The queries come first. The keys, transposed, and the values take turns in one place.
  [[nodiscard]] std::int64_t keys_start() const { return SharedMatrix::quads_for(queries(), key_quads); }
  [[nodiscard]] std::int64_t weights_start() const {
    return keys_start() + std::max(SharedMatrix::quads_for(4 * key_quads, across),
                                   SharedMatrix::quads_for(keys(), value_quads));
  }
  [[nodiscard]] std::int64_t matrix_quads() const {
    return weights_start() + SharedMatrix::quads_for(queries(), across);
  }
  /// Each invocation also has one for the softmax.
  [[nodiscard]] std::int64_t shared_quads() const { return matrix_quads() + invocations(); }
};

AttentionTiles tiles_for(const Shape& group, const Shape& queries, const Shape& values) {
  return {group[0], group[1], ceil_div(queries[-1], 4), ceil_div(values[-1], 4)};
}

Value larger(const Value& a, const Value& b) { return select(a > b, a, b); }

class AttentionWriter {
 public:
  AttentionWriter(const AttentionSettings& settings, glsl::Invocation& in, const glsl::Block& block)
      : settings_(settings),
        in_(in),
        output_(*block.cooperation),
        shape_(in.output_shape()),
        key_count_(in.input_shape(1)[-2]),
        tiles_(tiles_for(block.schedule.group, in.input_shape(0), shape_)),
        uses_halves_(block.schedule.uses_halves),
        memory_(in.builder(), tiles_.matrix_quads(), uses_halves_),
        exchange_(in.builder(), tiles_.invocations()),
        queries_(memory_, 0, tiles_.key_quads),
        keys_(memory_, tiles_.keys_start(), tiles_.across),
        values_(memory_, tiles_.keys_start(), tiles_.value_quads),
        weights_(memory_, tiles_.weights_start(), tiles_.across) {
    const Shape heads = sub_shape(shape_, 0, shape_.rank() - 2);
    const Shape groups{heads.elements(), ceil_div(shape_[-2], tiles_.queries())};
    const auto [group, member] = output_.start(groups.elements(), tiles_.queries() * shape_[-1]);
    const Index place = unflatten(group, groups);
    member_ = member;
    head_ = unflatten(place[0], heads);
    first_query_ = place[1] * tiles_.queries();
    column_ = member % tiles_.across;
    rows_ = series(member / tiles_.across * own_queries, own_queries, 1);
  }

  void write() {
    std::vector<Coord> quads;
    for (const Coord& quad : series(column_, ceil_div(tiles_.value_quads, tiles_.across), tiles_.across))
      quads.push_back(min(quad, Coord(tiles_.value_quads - 1)));
    const Sums sums(in_.builder(), rows_, quads);
    const FetchedMatrix first_keys = fetch_keys(0);
    fetch_queries().store(queries_);
    first_keys.store(keys_);
    barrier(in_.builder());

    // For each query its greatest score, and then this invocation's part of the sum of its weights.
    Values carried(own_queries, std::numeric_limits<float>::lowest());
    carried.resize(2 * own_queries, 0.0F);
    const std::int64_t steps = ceil_div(key_count_, tiles_.keys());
    Coord end = steps;
    if (settings_.causal) {
      const std::int64_t past = std::clamp(settings_.past, -shape_[-2], key_count_);
      end = min(end,
                max(first_query_ + (past + tiles_.queries() + tiles_.keys() - 1), Coord(0)) / tiles_.keys());
    }
    in_.loop({0, end}, carried, [&](const Coord& step) { take_keys(step, steps, sums, carried); });
    store(sums, over_all_keys(std::span(carried).last(own_queries), std::plus{}));
  }

 private:
  /// An element of the head's keys or values, which other heads may share.
  Value read_shared(int input, const Coord& key, const Coord& column) {
    Index at = head_;
    for (int axis = 0; axis < std::ssize(at); ++axis)
      at[axis] = at[axis] / (shape_[axis] / in_.input_shape(input)[axis]);
    at.insert(at.end(), {key, column});
    return in_.read(input, at);
  }

  [[nodiscard]] Index in_head(const Coord& row, const Coord& column) const {
    Index at = head_;
    at.insert(at.end(), {first_query_ + row, column});
    return at;
  }

  FetchedMatrix fetch_queries() {
    const Value scale = in_.ratio(settings_.scale);
    return {{tiles_.queries(), tiles_.key_quads, 2},
            member_,
            tiles_.invocations(),
            [&](const Coord& row, const Coord& column) {
              return Factor{in_.read(0, in_head(row, column)) * scale,
                            column < Coord(in_.input_shape(0)[-1])};
            }};
  }

  /// The scores of keys past the last are replaced later.
  FetchedMatrix fetch_keys(const Coord& step) {
    return {{4 * tiles_.key_quads, tiles_.across, 4, true},
            member_,
            tiles_.invocations(),
            [&](const Coord& column, const Coord& key) {
              return Factor{read_shared(1, step * tiles_.keys() + key, column),
                            column < Coord(in_.input_shape(1)[-1])};
            }};
  }

  FetchedMatrix fetch_values(const Coord& step) {
    return {{tiles_.keys(), tiles_.value_quads, 2},
            member_,
            tiles_.invocations(),
            [&](const Coord& row, const Coord& column) {
              const Coord key = step * tiles_.keys() + row;
              return Factor{read_shared(2, key, column), key < Coord(key_count_)};
            }};
  }

  void multiply(const Sums& sums, const SharedMatrix& left, const SharedMatrix& right, std::int64_t quads) {
    // In floats, longer bodies are slower, by half at 16.
    std::int64_t at_once = uses_halves_ ? most_products_in_halves / 4 : quads >= 16 ? 4 : 2;
    while (quads % at_once != 0) --at_once;
    Values none;
    in_.loop({0, quads, at_once}, none, [&](const Coord& first) {
      if (!uses_halves_) return sums.add_products(left, right, first, at_once);
      const Sums part(in_.builder(), sums.rows(), sums.quads(), true);
      part.add_products(left, right, first, at_once);
      sums.add(part);
    });
  }

  Value score(Value product, const Coord& row, const Coord& key) {
    const Index at = in_head(row, key);
    if (settings_.has_bias) product = product + read_broadcast(in_, 3, at);
    if (settings_.softcap > 0) {
      const Value cap = in_.ratio(settings_.softcap);
      product = select(math::is_inf(product) && product < 0.0F, product, cap * math::tanh(product / cap));
    }
    if (settings_.has_mask)
      product = select(read_broadcast(in_, in_.input_count() - 1, at), product, settings_.form.masked_score);
    Value is_seen = key < Coord(key_count_);
    if (settings_.causal)
      is_seen =
          is_seen && key < first_query_ + row + (std::clamp(settings_.past, -shape_[-2], key_count_) + 1);
    return select(is_seen, product, minus_infinity);
  }

  /// Combines a number for each query among the invocations that have its keys. It holds one barrier.
  template <class Combine>
  Values over_all_keys(std::span<const Value> own, const Combine& combine) {
    exchange_.store(member_, {own[0], own[1], own[2], own[3]});
    barrier(in_.builder());
    Values all;
    for (const Coord& other : series(member_ / tiles_.across * tiles_.across, tiles_.across, 1)) {
      const std::array<Value, 4> theirs = exchange_.load(other);
      if (all.empty()) {
        all.assign(theirs.begin(), theirs.end());
      } else {
        std::ranges::transform(all, theirs, all.begin(), combine);
      }
    }
    return all;
  }

  /// A NaN is dropped from the greatest score, and comes back through its weight.
  void take_keys(const Coord& step, std::int64_t steps, const Sums& sums, Values& carried) {
    const FetchedMatrix values = fetch_values(step);
    const Sums products(in_.builder(), rows_, {column_});
    multiply(products, queries_, keys_, tiles_.key_quads);
    std::vector<std::array<Value, 4>> scores;
    Values greatest(carried.begin(), carried.begin() + own_queries);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      scores.push_back(products.at(i, 0).lanes());
      for (int lane = 0; lane < 4; ++lane) {
        Value& own = scores[i].at(lane);
        own = score(own, rows_[i], step * tiles_.keys() + column_ * 4 + lane);
        greatest[i] = larger(own, greatest[i]);
      }
    }
    greatest = over_all_keys(greatest, larger);
    values.store(values_);
    const std::optional<FetchedMatrix> next_keys =
        steps > 1 ? std::optional(fetch_keys(min(step + 1, Coord(steps - 1)))) : std::nullopt;
    // With weights that sum to at most 1, the sums cannot overflow. Halves have no range to spare for that.
    const Value scale =
        uses_halves_ ? Value(1.0F) : in_.ratio(1 / static_cast<double>(power_of_two_above(key_count_)));
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Value fading = exp(carried[i] - greatest[i]);
      Value& total = carried[own_queries + i];
      total = total * fading;
      for (Value& weight : scores[i]) {
        weight = exp(weight - greatest[i]) * scale;
        total = total + weight;
      }
      carried[i] = greatest[i];
      memory_.store(weights_.at(rows_[i], column_), scores[i]);
      for (std::size_t quad = 0; quad < sums.quads().size(); ++quad) sums.at(i, quad).scale(fading);
    }
    barrier(in_.builder());
    multiply(sums, weights_, values_, tiles_.across);
    if (!next_keys) return;
    barrier(in_.builder());
    next_keys->store(keys_);
    barrier(in_.builder());
  }

  void store(const Sums& sums, const Values& totals) {
    Shape extent = Shape::filled(shape_.rank(), 1);
    extent[-2] = own_queries;
    extent[-1] = 4;
    using enum AttentionForm::NanRows;
    const float unseen = settings_.form.nan_rows == Keep ? std::numeric_limits<float>::quiet_NaN() : 0;
    std::vector<glsl::Patch> patches;
    for (std::size_t quad = 0; quad < sums.quads().size(); ++quad) {
      const Coord own = column_ + static_cast<std::int64_t>(quad) * tiles_.across;
      patches.push_back({in_head(rows_[0], own * 4), extent});
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        const Value is_unseen =
            select(is_nan(totals[i]), settings_.form.nan_rows == Zero, equal(totals[i], 0.0F));
        for (const Value& sum : sums.at(i, quad).lanes())
          patches.back().values.push_back(select(is_unseen, unseen, sum * (1.0F / totals[i])));
      }
    }
    output_.store(patches);
  }

  const AttentionSettings& settings_;
  glsl::Invocation& in_;
  glsl::Cooperation& output_;
  const Shape& shape_;
  std::int64_t key_count_;
  AttentionTiles tiles_;
  bool uses_halves_;
  glsl::SharedTexels memory_;
  glsl::SharedTexels exchange_;
  SharedMatrix queries_;
  SharedMatrix keys_;
  SharedMatrix values_;
  SharedMatrix weights_;
  Coord member_;
  Index head_;
  Coord first_query_;
  Coord column_;  ///< These two are the invocation's place: a quad of keys or of the result, and its queries.
  std::vector<Coord> rows_;
};

}  // namespace

std::optional<glsl::Kernel> attention_kernel(const Lowering& op, const AttentionSettings& settings) {
  const DeviceProfile& device = op.device;
  const Shape& queries = op[0].shape();
  const std::int64_t keys = op[1].shape()[-2];
  if (!device.has_work_groups() || queries[-2] < least_queries || queries[-1] == 0 || keys == 0)
    return std::nullopt;
  Schedules schedules;
  std::array groups{Shape{8, 8}, Shape{8, 16}, Shape{4, 8}};
  // Where cores would idle, more keys at a time are fewer steps.
  const std::int64_t query_tiles = op.shape().elements() / op.shape()[-1] / (own_queries * groups[0][0]);
  if (query_tiles <= device.rules().cores && keys > 4 * groups[1][1]) std::swap(groups[0], groups[1]);
  for (const Shape& group : groups) {
    const AttentionTiles tiles = tiles_for(group, queries, op.shape());
    const std::int64_t loop_steps = ceil_div(keys, tiles.keys()) * (1 + tiles.key_quads + tiles.across);
    if (16 * tiles.shared_quads() > device.limits.shared_memory_bytes ||
        tiles.invocations() > device.largest_group() || loop_steps > 4 * glsl::max_loop_steps)
      continue;
    schedules.push_back({.name = fmt::format("attention-{}x{}", tiles.queries(), tiles.keys()),
                         .stage = glsl::ShaderStage::Compute,
                         .group = group,
                         .cooperates = true,
                         .uses_halves = device.choices.arithmetic == Precision::Float16,
                         .literal_sizes = true});
  }
  if (schedules.empty()) return std::nullopt;

  const auto attend = [settings](glsl::Invocation& in, const glsl::Block& block) {
    AttentionWriter(settings, in, block).write();
    return Values();
  };
  const double products =
      static_cast<double>(keys * (queries[-1] + op.shape()[-1])) / static_cast<double>(op.shape()[-1]);
  const glsl::Traits traits{
      .reads = products, .runs_on_host = false, .stages_inputs = true, .flops = 2 * products};
  const glsl::Packing rows = glsl::Packing::quad(queries.rank() - 1);
  return tuned(glsl::block_kernel("attention", traits, attend),
               {std::move(schedules), {{rows}, {rows}, {rows}}, {rows, true}, true});
}

}  // namespace tessera::ops
