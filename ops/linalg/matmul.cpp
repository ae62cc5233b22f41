#include <tessera/ops/linalg.hpp>

#include "engine/graph/rewrite.hpp"
#include "glsl/work_group.hpp"
#include "ops/movement/transpose.hpp"
#include "ops/support/arguments.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/schedules.hpp"

namespace tessera {
namespace {

using glsl::Block;
using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::ShaderStage;
using glsl::Value;
using glsl::Values;
using namespace ops;

/// Products that one step of the plain loop adds up: two texels' worth in the 2x2 packing.
constexpr std::int64_t step_depth = 2;
/// The same for a tile in shared memory.
constexpr std::int64_t tile_depth = 16;
constexpr int tiled_form = 1;

/// One pass adds the products from `first` up to `end` to those before, which are its third input.
struct Product {
  std::array<bool, 2> is_transposed{};
  std::array<bool, 2> is_vector{};
  std::int64_t first = 0;
  std::int64_t end = 0;
  DType dtype = DType::Float32;

  /// The output's axis that runs along an operand: rows for a, and columns for b.
  [[nodiscard]] int axis_of(int operand, int rank) const {
    return operand == 0 && !is_vector[1] ? rank - 2 : rank - 1;
  }

  [[nodiscard]] Value zero() const { return convert(Value(0), glsl::type_of(promote(dtype, DType::Int32))); }

  /// The factor from one operand in the product `k` of the output element `at`.
  Value factor(Invocation& in, int operand, const Index& at, const Coord& k) const {
    if (is_vector.at(operand)) return convert(in.read(operand, {k}), zero().type());
    const Coord& own = at[axis_of(operand, static_cast<int>(at.size()))];
    Index from(at.begin(), at.end() - (is_vector.at(1 - operand) ? 1 : 2));
    const bool k_is_last = (operand == 0) != is_transposed.at(operand);
    from.insert(from.end(), {k_is_last ? own : k, k_is_last ? k : own});
    return convert(in.read(operand, broadcast_index(from, in.input_shape(operand))), zero().type());
  }
};

Values sum_in_registers(const Product& product, Invocation& in, const Block& block) {
  Values sums(block.elements.size(), product.zero());
  const auto add = [&](const Coord& k, const Value& counts) {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] = sums[i] + select(counts,
                                 product.factor(in, 0, block.elements[i], k) *
                                     product.factor(in, 1, block.elements[i], k),
                                 product.zero());
    }
  };
  const std::int64_t whole_end = product.end - (product.end - product.first) % step_depth;
  in.loop({block.team_member * step_depth + product.first, whole_end, block.schedule.team * step_depth}, sums,
          [&](const Coord& k) {
            for (std::int64_t i = 0; i < step_depth; ++i) add(k + i, true);
          });
  for (std::int64_t k = whole_end; k < product.end; ++k) add(k, equal(block.team_member, Coord(0)));
  sum_team(in, block, sums);
  return sums;
}

/// A work group's part of one operand in shared memory, as 2x2 blocks. There are two copies: one is filled
/// for the next step while the other is used.
class Tile {
 public:
  Tile(const Product& product, int operand, Invocation& in, const Block& block)
      : product_(product),
        operand_(operand),
        in_(in),
        block_(block),
        axis_(product.axis_of(operand, in.output_shape().rank())),
        pairs_(block.schedule.block[axis_] * block.schedule.group[axis_] / 2),
        // Where neighbouring invocations store down a column, an odd pitch spreads them over the banks.
        pitch_(pairs_ + static_cast<int>(k_is_last())),
        shared_(in.builder(), 2 * pitch_ * depth_pairs) {}

  /// Appends this invocation's share of the tile that starts at product `k`.
  void fetch(const Coord& k, Values& fetched) const {
    for (std::int64_t share = 0; share < shares(); ++share) {
      const auto [pair, depth] = place_of(share);
      for (int lane = 0; lane < 4; ++lane) {
        Index at = block_.group_start;
        at[axis_] = at[axis_] + pair * 2 + lane / 2;
        const Coord position = k + depth * 2 + lane % 2;
        const Value exists =
            (product_.end - product_.first) % tile_depth == 0 ? Value(true) : position < Coord(product_.end);
        fetched.push_back(select(exists, product_.factor(in_, operand_, at, position), 0.0F));
      }
    }
  }

  /// Stores what `fetch` gave, and returns what follows it.
  [[nodiscard]] std::span<const Value> store(const Coord& copy, std::span<const Value> fetched) const {
    for (std::int64_t share = 0; share < shares(); ++share, fetched = fetched.subspan(4)) {
      const auto [pair, depth] = place_of(share);
      shared_.store((copy * depth_pairs + depth) * pitch_ + pair,
                    {fetched[0], fetched[1], fetched[2], fetched[3]});
    }
    return fetched;
  }

  /// Two factors for each of the block's positions along this operand.
  [[nodiscard]] Values load(const Coord& copy, const Coord& depth) const {
    Values factors;
    for (std::size_t i = 0; i < block_.along[axis_].size(); i += 2) {
      const Coord pair = (block_.along[axis_][i] - block_.group_start[axis_]) / 2;
      std::ranges::copy(shared_.load((copy * depth_pairs + depth) * pitch_ + pair),
                        std::back_inserter(factors));
    }
    return factors;
  }

  static constexpr std::int64_t depth_pairs = tile_depth / 2;

 private:
  [[nodiscard]] bool k_is_last() const { return (operand_ == 0) != product_.is_transposed.at(operand_); }
  [[nodiscard]] std::int64_t shares() const { return pairs_ * depth_pairs / block_.group_size; }

  /// Neighbouring invocations fetch neighbouring texels.
  [[nodiscard]] std::pair<Coord, Coord> place_of(std::int64_t share) const {
    const std::int64_t width = k_is_last() ? depth_pairs : pairs_;
    const Coord across = block_.local_index % width;
    const Coord down = block_.local_index / width + share * (block_.group_size / width);
    return k_is_last() ? std::pair(down, across) : std::pair(across, down);
  }

  const Product& product_;
  int operand_;
  Invocation& in_;
  const Block& block_;
  int axis_;
  std::int64_t pairs_;
  std::int64_t pitch_;
  glsl::SharedTexels shared_;
};

Values sum_in_tiles(const Product& product, Invocation& in, const Block& block) {
  const Tile a(product, 0, in, block);
  const Tile b(product, 1, in, block);
  const std::size_t columns = block.along.back().size();
  const auto fetch = [&](const Coord& step) {
    Values fetched;
    a.fetch(step * tile_depth + product.first, fetched);
    b.fetch(step * tile_depth + product.first, fetched);
    return fetched;
  };
  const auto store = [&](const Coord& step, const Values& fetched) {
    static_cast<void>(b.store(step % 2, a.store(step % 2, fetched)));
    barrier(in.builder());
  };
  Values sums(block.elements.size(), 0.0F);
  store(0, fetch(0));
  in.loop({0, ceil_div(product.end - product.first, tile_depth)}, sums, [&](const Coord& step) {
    const Values next = fetch(step + 1);
    for (std::int64_t depth = 0; depth < Tile::depth_pairs; ++depth) {
      const Values left = a.load(step % 2, depth);
      const Values right = b.load(step % 2, depth);
      for (std::size_t k = 0; k < 2; ++k) {
        for (std::size_t i = 0; i < sums.size(); ++i)
          sums[i] = sums[i] + left[i / columns * 2 + k] * right[i % columns * 2 + k];
      }
    }
    store(step + 1, next);
  });
  return sums;
}

Values matmul_block(const Product& product, Invocation& in, const Block& block) {
  Values sums = block.schedule.form == tiled_form ? sum_in_tiles(product, in, block)
                                                  : sum_in_registers(product, in, block);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (in.input_count() > 2) sums[i] = sums[i] + in.read(2, block.elements[i]);
    if (!is_float(product.dtype)) sums[i] = narrow(sums[i], product.dtype);
  }
  return sums;
}

Schedules matmul_schedules(const DeviceProfile& device, const Product& product, const Shape& shape) {
  const auto last_two = [&](std::int64_t rows, std::int64_t columns) {
    Shape sizes = Shape::filled(shape.rank(), 1);
    if (shape.rank() > 1) sizes[-2] = rows;
    if (shape.rank() > 0) sizes[-1] = columns;
    return sizes;
  };
  const std::int64_t depth = product.end - product.first;
  const int team = team_for(device, block_count(shape, last_two(4, 4)), depth / (2 * step_depth), 64);
  Schedules schedules{
      {.name = "registers-8x8", .stage = ShaderStage::Compute, .block = last_two(8, 8)},
      {.name = "registers-4x4",
       .stage = ShaderStage::Compute,
       .block = last_two(4, 4),
       .team = team,
       .team_values = word_count(product.zero().type())},
      {.name = "targets", .block = last_two(4, 8)},
  };
  const auto add_tiles = [&](std::int64_t rows, std::int64_t columns, std::int64_t down,
                             std::int64_t across) {
    const std::int64_t bytes = 2 * (rows * down + columns * across + 4) * tile_depth * 4;
    const bool applies = is_float(product.dtype) && !product.is_vector[0] && !product.is_vector[1] &&
                         shape[-2] >= rows * down && shape[-1] >= columns * across &&
                         device.allows_shared_memory() && bytes <= device.limits.shared_memory_bytes;
    if (!applies) return;
    schedules.push_back({.name = fmt::format("tiles-{}x{}", rows, columns),
                         .stage = ShaderStage::Compute,
                         .block = last_two(rows, columns),
                         .group = last_two(down, across),
                         .interleaved = true,
                         .literal_sizes = true,
                         .form = tiled_form});
  };
  add_tiles(4, 4, 16, 16);
  add_tiles(8, 8, 16, 16);

  const double work = static_cast<double>(shape.elements()) * static_cast<double>(depth);
  if (device.is_software()) {
    prefer(schedules, "targets");
    prefer(schedules, work < 1e6 ? "plain" : "registers-8x8");
    return schedules;
  }
  prefer(schedules, "targets");
  prefer(schedules, "registers-4x4");
  // A larger tile needs more outputs to fill the device.
  for (const auto& [name, outputs_each] : {std::pair{"tiles-4x4", 8}, {"tiles-8x8", 32}}) {
    if (shape.elements() >= outputs_each * device.rules().busy_invocations && offers(schedules, name))
      prefer(schedules, name);
  }
  return schedules;
}

/// An operand as a stack of matrices.
struct Operand2d {
  Shape batch;
  std::int64_t own = 1;
  std::int64_t depth = 0;
};

Operand2d as_matrices(const Shape& shape, bool k_is_last) {
  if (shape.rank() == 1) return {.depth = shape[0]};
  return {sub_shape(shape, 0, shape.rank() - 2), shape[k_is_last ? -2 : -1], shape[k_is_last ? -1 : -2]};
}

bool swaps_last_two(const Shape& destinations) {
  return std::is_sorted(destinations.begin(), destinations.end() - 1) &&
         destinations[-1] == destinations.rank() - 2;
}

struct Matmul {
  static constexpr std::string_view name = "matmul";
  MatmulOptions options;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    const Tensor& a = inputs[0];
    const Tensor& b = inputs[1];
    require_real("matmul", a);
    require_real("matmul", b);
    require(a.rank() > 0 && b.rank() > 0,
            "matmul: {} and {} must have at least one axis; multiply by a scalar with *", a.shape(),
            b.shape());
    const Operand2d left = as_matrices(a.shape(), !options.transpose_a);
    const Operand2d right = as_matrices(b.shape(), options.transpose_b);
    require(left.depth == right.depth, "matmul: {} has {} columns, but {} has {} rows", a.shape(), left.depth,
            b.shape(), right.depth);
    Shape shape = broadcast_shapes("matmul", left.batch, right.batch);
    if (a.rank() > 1) shape.push_back(left.own);
    if (b.rank() > 1) shape.push_back(right.own);
    check_shape("matmul", shape);
    return {shape, promote(a.dtype(), b.dtype())};
  }

  /// In as many passes as the loop limit calls for.
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const std::int64_t whole_depth = as_matrices(op[0].shape(), !options.transpose_a).depth;
    Product product = product_of(op);
    Tensors inputs = op.inputs;
    for (;;) {
      product.first = product.end;
      product.end = std::min(whole_depth, product.first + glsl::max_loop_steps * step_depth);
      const bool is_last = product.end == whole_depth;
      const auto depth = static_cast<double>(product.end - product.first);
      glsl::Kernel kernel = tuned(
          glsl::block_kernel(
              name, {.reads = depth, .keeps_float32 = !is_last, .flops = 2 * depth},
              [product](Invocation& in, const Block& block) { return matmul_block(product, in, block); }),
          {.schedules = matmul_schedules(op.device, product, op.shape()),
           .inputs = {{glsl::Packing::square()}, {glsl::Packing::square()}},
           .output = {glsl::Packing::square(), true}});
      const DType dtype = is_last || !is_float(op.dtype()) ? op.dtype() : DType::Float32;
      Tensor sums = graph::apply(std::move(kernel), inputs, op.shape(), dtype);
      if (is_last) return sums;
      inputs = {op[0], op[1], std::move(sums)};
    }
  }

  [[nodiscard]] Placement place(const Signature& op, int operand) const {
    const Product product = product_of(op);
    const int rank = op.shape().rank();
    Placement placement{std::vector<Placement::Axis>(rank)};
    if (product.is_vector.at(operand)) return placement;
    const int batch = op[operand].rank() - 2;
    const int batch_end = rank - (product.is_vector.at(1 - operand) ? 1 : 2);
    const Placement batches =
        unstable::unmoved(sub_shape(op[operand].shape(), 0, batch), sub_shape(op.shape(), 0, batch_end));
    std::ranges::copy(batches.axes, placement.axes.begin());
    const bool k_is_last = (operand == 0) != product.is_transposed.at(operand);
    placement.axes[product.axis_of(operand, rank)].from = batch + (k_is_last ? 0 : 1);
    // The summed axis gives way to the other operand's, as when a matrix mixes channels.
    if (!product.is_vector.at(1 - operand)) {
      placement.axes[product.axis_of(1 - operand, rank)] = {
          .from = batch + (k_is_last ? 1 : 0), .exact = false, .obstacle = Placement::reads_all};
    }
    return placement;
  }

  /// An operand that was transposed is read as it lay before, which saves that pass.
  [[nodiscard]] Tensor rewrite(const Tensors& inputs) const {
    for (const int operand : {0, 1}) {
      const auto turned = graph::match<Transpose>(inputs[operand]);
      if (!turned || !swaps_last_two(turned->op.destinations)) continue;
      return operand == 0 ? matmul(turned->inputs[0], inputs[1], {!options.transpose_a, options.transpose_b})
                          : matmul(inputs[0], turned->inputs[0], {options.transpose_a, !options.transpose_b});
    }
    return {};
  }

  [[nodiscard]] Product product_of(const Signature& op) const {
    return {
        {options.transpose_a, options.transpose_b}, {op[0].rank() == 1, op[1].rank() == 1}, 0, 0, op.dtype()};
  }
};

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  return graph::make(Matmul{options}, {a, b});
}

OpEntries ops::matmul_entries() {
  using enum Parameter::Kind;
  return {
      {"matmul",
       "The matrix product, over any batch axes",
       {required(File, "other"), flag("transpose_a"), flag("transpose_b")},
       [](First x, Rest a) -> OpResults {
         return matmul(x, a.tensor("other"), {a.has("transpose_a"), a.has("transpose_b")});
       }},
  };
}

}  // namespace tessera
