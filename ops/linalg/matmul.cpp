#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/linalg.hpp>

#include "engine/graph/rewrite.hpp"
#include "glsl/work_group.hpp"
#include "ops/linalg/attention_pattern.hpp"
#include "ops/linalg/tiled_product.hpp"
#include "ops/linalg/tiling.hpp"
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
/// With fewer rows or columns, most of a tile would be empty.
constexpr std::int64_t least_tiled_side = 12;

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

/// Batches that share one right operand are just further rows.
int batch_axes_of(const Shape& right, int rank) {
  return sub_shape(right, 0, right.rank() - 2).elements() == 1 ? 0 : rank - 2;
}

Values matmul_block(const Product& product, Invocation& in, const Block& block) {
  const auto finish = [&](const std::vector<Index>& elements, Values& sums) {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (in.input_count() > 2) sums[i] = sums[i] + in.read(2, elements[i]);
      if (!is_float(product.dtype)) sums[i] = narrow(sums[i], product.dtype);
    }
  };
  if (!block.schedule.cooperates) {
    Values sums = sum_in_registers(product, in, block);
    finish(block.elements, sums);
    return sums;
  }
  const auto side = [&](int operand) {
    const auto read = [&, operand](const Index& at, const Coord& k, int /*tap*/) {
      return Factor{product.factor(in, operand, at, k + product.first)};
    };
    return TiledProduct::Side{read, product.is_transposed.at(operand), step_depth};
  };
  const int rank = in.output_shape().rank();
  multiply_in_tiles({.batch_axes = batch_axes_of(in.input_shape(1), rank),
                     .column_axis = rank - 1,
                     .depth = product.end - product.first,
                     .left = side(0),
                     .right = side(1),
                     .paired_axis = rank - 2,
                     .finish = finish},
                    in, block);
  return {};
}

/// Nothing if it cannot be tiled.
std::optional<ProductSize> tiled_size(const Lowering& op, const Product& product) {
  if (!is_float(product.dtype) || product.is_vector[0] || product.is_vector[1]) return std::nullopt;
  const Shape& shape = op.shape();
  const std::int64_t batches = sub_shape(shape, 0, batch_axes_of(op[1].shape(), shape.rank())).elements();
  const ProductSize size{batches, shape.elements() / batches / shape[-1], shape[-1],
                         product.end - product.first, step_depth};
  if (std::min(size.rows, size.columns) < least_tiled_side || size.depth == 0) return std::nullopt;
  return size;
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
  const double work = static_cast<double>(shape.elements()) * static_cast<double>(depth);
  if (device.is_software()) {
    prefer(schedules, "targets");
    prefer(schedules, work < 1e6 ? "plain" : "registers-8x8");
    return schedules;
  }
  prefer(schedules, "targets");
  prefer(schedules, "registers-4x4");
  return schedules;
}

/// Tiles take four neighbours along the depth on the left, and along the columns on the right, as
/// convolutions take their channels. Moves of whole rows, as between heads or windows, then keep texels
/// whole.
glsl::Tuning matmul_tuning(const Lowering& op, const Product& product) {
  using glsl::Packing;
  const std::optional<ProductSize> size = tiled_size(op, product);
  const Schedules tiled = size ? tiled_schedules(op.device, *size) : Schedules();
  const Schedules others = matmul_schedules(op.device, product, op.shape());
  if (tiled.empty() || !size->is_worth_tiles())
    return {joined(others, tiled), {{Packing::square()}, {Packing::square()}}, {Packing::square(), true}};
  const auto along_rows = [&](int operand) {
    return glsl::PreferredLayout{
        Packing::quad(op[operand].rank() - (product.is_transposed.at(operand) ? 2 : 1))};
  };
  return {
      joined(tiled, others), {along_rows(0), along_rows(1)}, {Packing::quad(op.shape().rank() - 1), true}};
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
      glsl::Tuning tuning = matmul_tuning(op, product);
      const glsl::Traits traits{.reads = depth,
                                .keeps_float32 = !is_last,
                                .stages_inputs = tuning.schedules.front().cooperates,
                                .flops = 2 * depth};
      const auto sum = [product](Invocation& in, const Block& block) {
        return matmul_block(product, in, block);
      };
      glsl::Kernel kernel = tuned(glsl::block_kernel(name, traits, sum), std::move(tuning));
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
    return options.transpose_a || options.transpose_b ? Tensor() : as_attention(inputs[0], inputs[1]);
  }

  [[nodiscard]] Product product_of(const Signature& op) const {
    return {
        {options.transpose_a, options.transpose_b}, {op[0].rank() == 1, op[1].rank() == 1}, 0, 0, op.dtype()};
  }
};

}  // namespace

std::optional<MatmulOperands> ops::operands_of_matmul(const Tensor& product) {
  const auto found = graph::match<Matmul>(product);
  if (!found) return std::nullopt;
  return MatmulOperands{found->inputs[0], found->inputs[1], found->op.options};
}

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  if (b.dtype() == DType::Complex64) {
    const Tensor by_real = matmul(a, real(b), options);
    const Tensor by_imaginary = matmul(a, imag(b), options);
    if (a.dtype() != DType::Complex64) return complex(by_real, by_imaginary);
    return complex(real(by_real) - imag(by_imaginary), imag(by_real) + real(by_imaginary));
  }
  if (a.dtype() == DType::Complex64) return complex(matmul(real(a), b, options), matmul(imag(a), b, options));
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
