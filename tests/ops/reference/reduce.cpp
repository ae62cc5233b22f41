#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <string>

#include "tests/ops/reference/ops.hpp"

namespace tessera::reference {
namespace {

using Line = std::vector<double>;

/// Hands `reduce` all the elements that go into each element of the result.
Tensor reduction(const Tensor& x, const AxesOrAll& axes, bool keep_dims, DType dtype,
                 const std::function<double(const Line&)>& reduce) {
  const std::vector<bool> reduced = chosen_axes(x, axes);
  Sizes shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reduced[axis]) shape[axis] = 1;
  }
  Tensor result(shape, dtype);
  std::vector<Line> lines(result.values.size());
  for_each(x.shape, [&](const Sizes& at) { lines[result.broadcast_position(at)].push_back(x[at]); });
  std::ranges::transform(lines, result.values.begin(),
                         [&](const Line& line) { return narrow(reduce(line), dtype); });
  return keep_dims ? result : squeeze(result, axes);
}

/// Replaces each line along `axis` by one of `size` elements.
Tensor map_lines(const Tensor& x, int axis, std::int64_t size, DType dtype,
                 const std::function<Line(const Line&)>& map) {
  axis = x.axis(axis);
  Sizes shape = x.shape;
  shape[axis] = size;
  Tensor result(shape, dtype);
  shape[axis] = 1;
  for_each(shape, [&](Sizes at) {
    Line line;
    for (at[axis] = 0; at[axis] < x.shape[axis]; ++at[axis]) line.push_back(x[at]);
    line = map(line);
    for (at[axis] = 0; at[axis] < size; ++at[axis])
      result.values[result.position(at)] = narrow(line[at[axis]], dtype);
  });
  return result;
}

DType summed(DType dtype) {
  if (dtype == DType::UInt8) return DType::Int64;
  return dtype == DType::Boolean ? DType::Int32 : dtype;
}
double total(const Line& line) { return std::accumulate(line.begin(), line.end(), 0.0); }
double average(const Line& line) { return total(line) / static_cast<double>(line.size()); }

double extreme(DType dtype, double direction) {
  if (dtype == DType::Boolean || dtype == DType::UInt8) return direction < 0 ? 0 : 255;
  if (dtype == DType::Int32) return direction < 0 ? INT32_MIN : INT32_MAX;
  return direction * std::numeric_limits<double>::infinity();
}

/// The position of the element that goes furthest in `direction`, where NaN beats every number.
std::size_t winner(const Line& line, double direction, bool last) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < line.size(); ++i) {
    const bool tie = line[i] == line[best] || (std::isnan(line[i]) && std::isnan(line[best]));
    if (tie ? last : std::isnan(line[i]) || line[i] * direction > line[best] * direction) best = i;
  }
  return best;
}

Tensor furthest(const Tensor& x, const AxesOrAll& axes, bool keep_dims, double direction) {
  return reduction(x, axes, keep_dims, x.dtype, [&](const Line& line) {
    return line.empty() ? extreme(x.dtype, -direction) : line[winner(line, direction, false)];
  });
}

Tensor furthest_position(const Tensor& x, int axis, const ArgOptions& options, double direction) {
  return reduction(x, {axis}, options.keep_dims, DType::Int32,
                   [&](const Line& line) { return winner(line, direction, options.last_index); });
}

Tensor as_matrices(const Tensor& x, bool transposed, int missing_axis) {
  if (x.rank() == 1) return unsqueeze(x, {missing_axis});
  Axes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  if (transposed) std::swap(order[x.rank() - 2], order[x.rank() - 1]);
  return transpose(x, order);
}

/// Writes an ellipsis as the last `axes` of the digits.
std::string without_ellipsis(std::string term, std::size_t axes) {
  const std::size_t dots = term.find("...");
  return dots == std::string::npos ? term : term.replace(dots, 3, std::string("01234567").substr(8 - axes));
}

}  // namespace

Tensor sum(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return reduction(x, axes, options.keep_dims, summed(x.dtype), total);
}
Tensor prod(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return reduction(x, axes, options.keep_dims, summed(x.dtype), [](const Line& line) {
    return std::accumulate(line.begin(), line.end(), 1.0, std::multiplies<>{});
  });
}
Tensor min(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return furthest(x, axes, options.keep_dims, -1);
}
Tensor max(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return furthest(x, axes, options.keep_dims, 1);
}
Tensor any(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return max(cast(x, DType::Boolean), axes, options);
}
Tensor all(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return min(cast(x, DType::Boolean), axes, options);
}
Tensor mean(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return reduction(x, axes, options.keep_dims, floating(x.dtype), average);
}
Tensor l1_norm(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return cast(sum(abs(widened(x)), axes, options), floating(x.dtype));
}
Tensor l2_norm(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return cast(sqrt(sum(square(widened(x)), axes, options)), floating(x.dtype));
}
Tensor logsumexp(const Tensor& x, const AxesOrAll& axes, const ReduceOptions& options) {
  return reduction(x, axes, options.keep_dims, floating(x.dtype), [](const Line& line) {
    // A double has no room for exp(1000).
    double peak = line.empty() ? 0 : std::ranges::max(line);
    if (!std::isfinite(peak)) peak = 0;
    double exponentials = 0;
    for (const double value : line) exponentials += std::exp(value - peak);
    return peak + std::log(exponentials);
  });
}
Tensor variance(const Tensor& x, const AxesOrAll& axes, const VarianceOptions& options) {
  return reduction(x, axes, options.keep_dims, floating(x.dtype), [&](const Line& line) {
    const double centre = average(line);
    double squares = 0;
    for (const double value : line) squares += (value - centre) * (value - centre);
    return squares / static_cast<double>(std::ssize(line) - options.correction);
  });
}

Tensor argmin(const Tensor& x, int axis, const ArgOptions& options) {
  return furthest_position(x, axis, options, -1);
}
Tensor argmax(const Tensor& x, int axis, const ArgOptions& options) {
  return furthest_position(x, axis, options, 1);
}

Tensor log_softmax(const Tensor& x, int axis) {
  // With the greatest element taken off first, as in PyTorch, so that +Inf makes the whole row NaN.
  const Tensor shifted = widened(x) - max(widened(x), {axis}, {.keep_dims = true});
  return cast(shifted - logsumexp(shifted, {axis}, {.keep_dims = true}), floating(x.dtype));
}
Tensor softmax(const Tensor& x, int axis) {
  return cast(exp(log_softmax(widened(x), axis)), floating(x.dtype));
}

Tensor cumsum(const Tensor& x, int axis, const CumsumOptions& options) {
  if (options.reverse) return flip(cumsum(flip(x, {axis}), axis, {.exclusive = options.exclusive}), {axis});
  return map_lines(x, axis, x.shape[x.axis(axis)], summed(x.dtype), [&](Line line) {
    if (options.exclusive) line.insert(line.begin(), 0);
    std::partial_sum(line.begin(), line.end(), line.begin());
    return line;
  });
}

Selection top_k(const Tensor& x, std::int64_t k, const TopKOptions& options) {
  const Tensor indices = map_lines(x, options.axis, k, DType::Int32, [&](const Line& line) {
    std::vector<int> order(line.size());
    std::iota(order.begin(), order.end(), 0);
    const auto below = [&](int i, int j) {
      return line[i] < line[j] || (std::isnan(line[j]) && !std::isnan(line[i]));
    };
    std::ranges::sort(order, [&](int i, int j) {
      if (!below(i, j) && !below(j, i)) return i < j;
      return below(i, j) != options.largest;
    });
    return Line(order.begin(), order.end());
  });
  return {gather_elements(x, indices, options.axis), indices};
}

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  const Tensor left = as_matrices(a, options.transpose_a, 0);
  const Tensor right = as_matrices(b, options.transpose_b, 1);
  const std::int64_t depth = left.shape.back();
  const std::int64_t columns = right.shape.back();
  Sizes left_shape = left.shape;
  Sizes right_shape = right.shape;
  left_shape.back() = right_shape[right.rank() - 2] = 1;
  Tensor result = tabulate(broadcast(left_shape, right_shape), promote(a, b), [&](const Sizes& at) {
    if (depth == 0) return 0.0;
    Sizes row = at;
    Sizes column = at;
    row.back() = column[at.size() - 2] = 0;
    const double* x = &left.values[left.broadcast_position(row)];
    const double* y = &right.values[right.broadcast_position(column)];
    double products = 0;
    for (std::int64_t k = 0; k < depth; ++k) products += x[k] * y[k * columns];
    return products;
  });
  if (a.rank() == 1) result = squeeze(result, {-2});
  return b.rank() == 1 ? squeeze(result, {-1}) : result;
}

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  std::string text(equation);
  std::erase(text, ' ');
  std::vector<std::string> terms;
  std::map<char, std::int64_t> sizes;
  std::map<char, int> uses;
  std::size_t cursor = 0;
  Tensor type = operands[0];
  for (const Tensor& operand : operands) {
    const std::string term = text.substr(cursor, text.find_first_of(",-", cursor) - cursor);
    cursor += term.size() + 1;
    terms.push_back(without_ellipsis(term, operand.shape.size() + 3 - term.size()));
    for (int axis = 0; axis < operand.rank(); ++axis) {
      const char letter = terms.back()[axis];
      sizes[letter] = std::max(sizes[letter], operand.shape[axis]);
      ++uses[letter];
    }
    type.dtype = promote(type, operand);
  }

  std::string letters;
  std::string output;
  Sizes space;
  for (const auto& [letter, size] : sizes) {
    letters += letter;
    space.push_back(size);
    if (letter <= '9' || uses[letter] == 1) output += letter;
  }
  if (cursor < text.size()) {
    const auto digits = std::ranges::count_if(letters, [](char letter) { return letter <= '9'; });
    output = without_ellipsis(text.substr(cursor + 1), digits);
  }
  const auto pick = [&](const std::string& term, const Sizes& all) {
    Sizes picked;
    for (const char letter : term) picked.push_back(all[letters.find(letter)]);
    return picked;
  };

  Tensor result(pick(output, space), DType::Float32);
  for_each(space, [&](const Sizes& at) {
    double product = 1;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      product *= operands[i].values[operands[i].broadcast_position(pick(terms[i], at))];
    }
    result.values[result.position(pick(output, at))] += product;
  });
  return cast(result, type.dtype);
}

}  // namespace tessera::reference
