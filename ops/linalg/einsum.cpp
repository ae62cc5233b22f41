// Einsum is a notation, not a node: it becomes transposes, sums and batched matrix products at the call.

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/support/entries.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using namespace ops;

namespace {

/// One character for each axis. Letters are the user's; the axes of an ellipsis get the last of the digits.
using Labels = std::string;
constexpr std::string_view ellipsis_labels = "01234567";
constexpr std::string_view ellipsis = "...";
static_assert(ellipsis_labels.size() == max_rank);

bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

Labels common(Labels labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return !has(others, label); });
  return labels;
}

Labels without(Labels labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return has(others, label); });
  return labels;
}

/// The labels of the operands and of the result, checked against the operands' shapes.
class Equation {
 public:
  Equation(std::string_view text, const std::vector<Tensor>& operands) : text_(text) {
    std::string left(text);
    std::erase_if(left, [](char c) { return has(" \t\r\n", c); });
    const std::size_t arrow = left.find("->");
    const std::string right = arrow == std::string::npos ? "" : left.substr(arrow + 2);
    left = left.substr(0, arrow);
    const std::size_t terms = std::ranges::count(left, ',') + 1;
    require(terms == operands.size(), "einsum: \"{}\" has {} terms, but there are {} operands", text, terms,
            operands.size());
    std::size_t start = 0;
    for (const Tensor& operand : operands) {
      const std::size_t comma = left.find(',', start);
      add_input(left.substr(start, comma - start), operand.shape());
      start = comma + 1;
    }
    set_output(arrow == std::string::npos ? implicit_output(left) : right);
  }

  [[nodiscard]] const Labels& input(std::size_t operand) const { return inputs_[operand]; }
  [[nodiscard]] const Labels& output() const { return output_; }

  [[nodiscard]] Shape shape_of(const Labels& labels) const {
    check_rank("einsum", static_cast<int>(labels.size()));
    Shape shape;
    for (const char label : labels) shape.push_back(sizes_.at(label));
    check_shape("einsum", shape);
    return shape;
  }

  /// The labels that the result has, or an operand after this one.
  [[nodiscard]] Labels needed_after(std::size_t operand) const {
    Labels labels = output_;
    for (std::size_t later = operand + 1; later < inputs_.size(); ++later) labels += inputs_[later];
    return labels;
  }

 private:
  /// `term` with labels for `count` axes in the place of its ellipsis.
  [[nodiscard]] Labels expand(std::string term, std::size_t count) const {
    const std::size_t dots = term.find(ellipsis);
    if (dots != std::string::npos) term.erase(dots, ellipsis.size());
    require(std::ranges::all_of(term, is_letter),
            "einsum: each term of \"{}\" may hold only letters and one \"...\"", text_);
    if (dots != std::string::npos) term.insert(dots, ellipsis_labels.substr(max_rank - count));
    return term;
  }

  void add_input(const std::string& term, const Shape& shape) {
    const auto spare = std::max<std::ptrdiff_t>(0, shape.rank() - std::ranges::count_if(term, is_letter));
    const Labels& labels = inputs_.emplace_back(expand(term, spare));
    require(std::ssize(labels) == shape.rank(),
            "einsum: in \"{}\", the term \"{}\" does not fit its operand {}, which has rank {}", text_, term,
            shape, shape.rank());
    ellipsis_rank_ = std::max<std::size_t>(ellipsis_rank_, spare);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const char label = labels[axis];
      std::int64_t& size = sizes_.try_emplace(label, 1).first->second;
      const bool is_repeated = std::cmp_not_equal(labels.find(label), axis);
      const std::int64_t other = is_repeated ? shape[static_cast<int>(labels.find(label))] : size;
      require(shape[axis] == other || (!is_repeated && (shape[axis] == 1 || other == 1)),
              "einsum: in \"{}\", {} has size {} in the operand {}, but {} before", text_,
              is_letter(label) ? std::string(1, label) : "an axis of the ellipsis", shape[axis], shape,
              other);
      if (size == 1) size = shape[axis];
    }
  }

  /// The ellipsis, and then the letters that occur once, in the order of their codes.
  static std::string implicit_output(const std::string& left) {
    std::string letters;
    for (const char c : left) {
      if (is_letter(c) && std::ranges::count(left, c) == 1) letters += c;
    }
    std::ranges::sort(letters);
    return std::string(ellipsis) + letters;
  }

  void set_output(const std::string& term) {
    output_ = expand(term, ellipsis_rank_);
    for (const char label : output_) {
      require(sizes_.contains(label) && std::ranges::count(output_, label) == 1,
              "einsum: in \"{}\", {} must occur in an operand, and only once in the result", text_, label);
    }
  }

  std::string_view text_;
  std::vector<Labels> inputs_;
  Labels output_;
  std::map<char, std::int64_t> sizes_;
  std::size_t ellipsis_rank_ = 0;
};

/// A tensor whose axes have distinct labels. None has size 1, so broadcasting needs no further thought.
struct Labelled {
  Tensor tensor;
  Labels labels;
};

struct Diagonal {
  static constexpr std::string_view name = "einsum";
  std::array<int, max_rank> source_of;  ///< The result's axis that each of the input's follows.
  Shape shape;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const { return {shape, inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const auto source = [source_of = source_of](const glsl::Index& at, const Shape& from) {
      glsl::Index index(from.rank());
      for (int axis = 0; axis < from.rank(); ++axis) {
        if (from[axis] != 1) index[axis] = at[source_of[axis]];
      }
      return index;
    };
    return remap(name, source);
  }
};

/// Drops the axes of size 1, and takes the diagonal of those that share a label.
Labelled factor_of(const Tensor& x, const Labels& labels, const Equation& equation) {
  Labels distinct;
  std::array<int, max_rank> source_of{};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] == 1) continue;
    if (!has(distinct, labels[axis])) distinct += labels[axis];
    source_of[axis] = static_cast<int>(distinct.find(labels[axis]));
  }
  Tensor squeezed = squeeze(x);
  if (squeezed.rank() == std::ssize(distinct)) return {std::move(squeezed), distinct};
  return {graph::make(Diagonal{source_of, equation.shape_of(distinct)}, {x}), distinct};
}

Axes axes_of(const Labelled& factor, const Labels& labels) {
  Axes axes;
  for (const char label : labels) axes.push_back(static_cast<int>(factor.labels.find(label)));
  return axes;
}

Labelled sum_out(Labelled factor, const Labels& needed) {
  const Labels spent = without(factor.labels, needed);
  if (spent.empty()) return factor;
  return {sum(factor.tensor, axes_of(factor, spent)), common(factor.labels, needed)};
}

/// The factor's axes in the order that `labels` gives them.
Tensor arranged(const Labelled& factor, const Labels& labels) {
  const Labels order = common(labels, factor.labels);
  return order == factor.labels ? factor.tensor : transpose(factor.tensor, axes_of(factor, order));
}

Labelled contract(const Labelled& a, const Labelled& b, const Labels& needed, const Equation& equation) {
  const Labels shared = common(a.labels, b.labels);
  const Labels batch = common(shared, needed);
  const Labels inner = without(shared, needed);
  const Labels rows = without(a.labels, shared);
  const Labels columns = without(b.labels, shared);
  const Labels labels = batch + rows + columns;
  const Shape shape = equation.shape_of(labels);

  if (inner.empty()) {
    const auto spread = [&](const Labelled& factor) {
      Shape sizes = shape;
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (!has(factor.labels, labels[axis])) sizes[axis] = 1;
      }
      return reshape(arranged(factor, labels), sizes);
    };
    return {spread(a) * spread(b), labels};
  }

  const auto matrices = [&](const Labelled& factor, const Labels& down, const Labels& across) {
    const auto count = [&](const Labels& group) { return equation.shape_of(group).elements(); };
    return reshape(arranged(factor, batch + down + across), {count(batch), count(down), count(across)});
  };
  // An operand that already lies the other way round is read that way.
  const MatmulOptions options{.transpose_a = a.labels == batch + inner + rows && !rows.empty(),
                              .transpose_b = b.labels == batch + columns + inner};
  const Tensor left = options.transpose_a ? matrices(a, inner, rows) : matrices(a, rows, inner);
  const Tensor right = options.transpose_b ? matrices(b, columns, inner) : matrices(b, inner, columns);
  return {reshape(matmul(left, right, options), shape), labels};
}

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  const Equation parsed(equation, operands);
  require_same_engine("einsum", operands);
  DType dtype = DType::Boolean;
  for (const Tensor& operand : operands) {
    require_real("einsum", operand);
    dtype = promote(dtype, operand.dtype());
  }
  const DType working = is_float(dtype) ? DType::Float32 : promote(dtype, DType::Int32);
  const auto factor = [&](std::size_t i) {
    return factor_of(cast(operands[i], working), parsed.input(i), parsed);
  };

  Labelled product = factor(0);
  for (std::size_t i = 1; i < operands.size(); ++i) {
    const Labels needed = parsed.needed_after(i);
    const Labelled next = sum_out(factor(i), needed + product.labels);
    product = contract(sum_out(product, needed + next.labels), next, needed, parsed);
  }
  const Tensor result = arranged(sum_out(product, parsed.output()), parsed.output());
  return cast(reshape(result, parsed.shape_of(parsed.output())), dtype);
}

OpEntries ops::einsum_entries() {
  using enum Parameter::Kind;
  return {
      {"einsum",
       "Sums of products, in Einstein's notation",
       {required(Parameter::Kind::Equation, "equation"), optional(File, "others").list()},
       [](First x, Rest a) -> OpResults {
         return einsum(std::get<std::string>(a.items("equation").front()), a.tensors(x, "others"));
       }},
  };
}

}  // namespace tessera
