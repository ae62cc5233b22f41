#include "glsl/coord.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "glsl/builder.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::glsl {
namespace {

using Terms = std::vector<Coord::Term>;

/// Numbers up to this come from packings, blocks and windows rather than from shapes, and stay literals.
constexpr std::int64_t largest_literal = 8;

/// Powers of two from here on are usually the widths of folded textures.
constexpr std::int64_t narrowest_fold = 256;

Value number(Builder& builder, std::int64_t value) {
  return std::abs(value) <= largest_literal ? Value(value) : builder.size(value);
}

Builder* builder_of(const Coord& a, const Coord& b) { return a.is_constant() ? b.builder() : a.builder(); }

/// A limit that `other` is compared with.
Value limit_value(const Coord& limit, const Coord& other) {
  return limit.is_constant() && limit.constant() != 0 && !other.is_constant()
             ? other.builder()->size(limit.constant())
             : to_value(limit);
}

/// Whether `a` runs along a side of a picture, whose end it is to be tested against even if it stays short of
/// it. Shorter axes are channels, windows and tiles, which are the same for every size.
bool needs_edge_test(const Coord& a, const Coord& limit) {
  constexpr std::int64_t shortest_side = 100;
  if (a.is_constant() || !a.builder()->tests_all_edges() || !limit.is_constant()) return false;
  return limit.constant() >= shortest_side && 2 * a.bounds().high >= limit.constant();
}

/// Puts (n / d) * d + n % d back together, so that a texel's position survives a trip through an index.
Coord rejoin_divisions(Builder* builder, Terms terms, std::int64_t constant) {
  for (const Coord::Term remainder : terms) {
    const Builder::Atom& atom = builder->atom(remainder.symbol);
    const Coord::Term quotient{atom.quotient, remainder.factor * atom.divisor};
    if (atom.divisor == 0 || std::ranges::find(terms, quotient) == terms.end()) continue;
    std::erase_if(terms, [&](const Coord::Term& term) { return term == remainder || term == quotient; });
    return Coord(builder, std::move(terms), constant) + atom.dividend * remainder.factor;
  }
  return {builder, std::move(terms), constant};
}

struct Division {
  Coord quotient;
  Coord remainder;
};

/// A middling power of two comes from a shape. It is treated like any other size where it can be, to share
/// the program.
bool divides_by_shift(const Coord& dividend, std::int64_t divisor) {
  return std::has_single_bit(static_cast<std::uint64_t>(divisor)) &&
         (divisor <= largest_literal || divisor >= narrowest_fold ||
          dividend.builder()->has_literal_sizes() || dividend.bounds().high >= exact_reciprocal_limit);
}

Value quotient_value(const Coord& dividend, std::int64_t divisor) {
  Builder& builder = *dividend.builder();
  const Value n = to_value(dividend);
  if (divides_by_shift(dividend, divisor)) {
    const int shift = std::countr_zero(static_cast<std::uint64_t>(divisor));
    return builder.pure(Type::Int, "{0} >> {1}",
                        std::array{n, divisor <= largest_literal ? shift : builder.size(shift)});
  }
  if (!builder.has_literal_sizes() && dividend.bounds().high < exact_reciprocal_limit) {
    return divide_by_reciprocal(n, divisor);
  }
  return builder.pure(Type::Int, "int(uint({0}) / uint({1}))", std::array{n, number(builder, divisor)});
}

/// When nothing simplifies: two new shader variables.
Division divide_in_shader(const Coord& dividend, std::int64_t divisor) {
  Builder& builder = *dividend.builder();
  const Bounds bounds = dividend.bounds();
  const Value quotient = quotient_value(dividend, divisor);
  const Value remainder =
      divides_by_shift(dividend, divisor)
          ? builder.pure(Type::Int, "{0} & {1}", std::array{to_value(dividend), number(builder, divisor - 1)})
          : to_value(dividend) - quotient * number(builder, divisor);
  Division result{to_coord(quotient, {floor_div(bounds.low, divisor), floor_div(bounds.high, divisor)}),
                  to_coord(remainder, {0, divisor - 1})};
  Builder::Atom& atom = builder.atom(remainder.symbol());
  atom.divisor = divisor;
  atom.quotient = quotient.symbol();
  atom.dividend = dividend;
  return result;
}

Division divide(const Coord& a, std::int64_t divisor) {
  if (divisor == 1) return {a, 0};
  Terms whole_terms;
  Terms rest_terms;
  std::int64_t common = divisor;
  for (const auto [symbol, factor] : a.terms()) {
    if (factor % divisor == 0) {
      whole_terms.push_back({symbol, factor / divisor});
    } else {
      rest_terms.push_back({symbol, factor});
      common = std::gcd(common, factor);
    }
  }
  const Coord whole(a.builder(), whole_terms, 0);
  const Coord rest(a.builder(), rest_terms, a.constant());
  const Bounds bounds = rest.bounds();
  if (const std::int64_t quotient = floor_div(bounds.low, divisor);
      quotient == floor_div(bounds.high, divisor)) {
    return {whole + quotient, rest - quotient * divisor};
  }
  if (common > 1) {
    const Division coarse = divide(a, common);
    const Division fine = divide(coarse.quotient, divisor / common);
    return {fine.quotient, fine.remainder * common + coarse.remainder};
  }
  // Shifts round down, so any multiple of the divisor can be set aside. Other divisions need what is left to
  // be as far from negative as the whole.
  const bool shifts = divides_by_shift(rest, divisor);
  if (!shifts && bounds.low < 0) return divide_in_shader(a, divisor);
  const std::int64_t aside = shifts && divisor <= largest_literal ? floor_div(a.constant(), divisor) : 0;
  const Division division = divide_in_shader(rest - aside * divisor, divisor);
  return {whole + aside + division.quotient, division.remainder};
}

}  // namespace

Coord::Coord(Builder* builder, std::vector<Term> terms, std::int64_t constant)
    : builder_(builder), terms_(std::move(terms)), constant_(constant) {}

Bounds Coord::bounds() const {
  Bounds sum{constant_, constant_};
  for (const auto [symbol, factor] : terms_) {
    const Bounds atom = builder_->atom(symbol).promised.value_or(Bounds{});
    sum.low += factor * (factor > 0 ? atom.low : atom.high);
    sum.high += factor * (factor > 0 ? atom.high : atom.low);
  }
  return sum;
}

Coord operator+(const Coord& a, const Coord& b) {
  const std::int64_t constant = a.constant() + b.constant();
  if (a.is_constant() || b.is_constant())
    return {builder_of(a, b), a.is_constant() ? b.terms() : a.terms(), constant};
  Terms terms = a.terms();
  for (const Coord::Term& term : b.terms()) {
    const auto place = std::ranges::lower_bound(terms, term.symbol, {}, &Coord::Term::symbol);
    if (place == terms.end() || place->symbol != term.symbol) {
      terms.insert(place, term);
    } else {
      place->factor += term.factor;
      if (place->factor == 0) terms.erase(place);
    }
  }
  return rejoin_divisions(a.builder(), std::move(terms), constant);
}

Coord operator-(const Coord& a, const Coord& b) { return a + b * -1; }

Coord operator*(const Coord& a, std::int64_t factor) {
  if (factor == 0) return 0;
  Terms terms = a.terms();
  for (Coord::Term& term : terms) term.factor *= factor;
  return {a.builder(), std::move(terms), a.constant() * factor};
}

Coord operator/(const Coord& a, std::int64_t divisor) { return divide(a, divisor).quotient; }
Coord operator%(const Coord& a, std::int64_t divisor) { return divide(a, divisor).remainder; }

Value operator<(const Coord& a, const Coord& b) {
  const Bounds difference = (a - b).bounds();
  if (difference.low >= 0) return false;
  if (difference.high < 0 && !needs_edge_test(a, b)) return true;
  return limit_value(a, b) < limit_value(b, a);
}

Value operator>=(const Coord& a, const Coord& b) { return !(a < b); }

Value equal(const Coord& a, const Coord& b) {
  const Bounds difference = (a - b).bounds();
  if (difference.high < 0 || difference.low > 0) return false;
  if (difference.low == difference.high) return true;
  return equal(to_value(a), to_value(b));
}

Value inside(const Coord& a, std::int64_t size) {
  const Bounds bounds = a.bounds();
  const bool ends_inside = bounds.high < size && !needs_edge_test(a, size);
  if (bounds.low >= 0 || ends_inside || size <= 0) return a >= Coord(0) && a < Coord(size);
  return expression(Type::Bool, "uint({0}) < uint({1})", std::array{to_value(a), a.builder()->size(size)});
}

Value inside(const Index& at, const Shape& shape) {
  Value all = true;
  for (int axis = 0; axis < shape.rank(); ++axis) all = all && inside(at[axis], shape[axis]);
  return all;
}

Coord min(const Coord& a, const Coord& b) {
  const Bounds difference = (a - b).bounds();
  if (difference.high <= 0 || difference.low >= 0) return difference.high <= 0 ? a : b;
  return to_coord(min(limit_value(a, b), limit_value(b, a)),
                  {std::min(a.bounds().low, b.bounds().low), std::min(a.bounds().high, b.bounds().high)});
}

Coord max(const Coord& a, const Coord& b) {
  const Bounds difference = (a - b).bounds();
  if (difference.high <= 0 || difference.low >= 0) return difference.high <= 0 ? b : a;
  return to_coord(max(limit_value(a, b), limit_value(b, a)),
                  {std::max(a.bounds().low, b.bounds().low), std::max(a.bounds().high, b.bounds().high)});
}

Coord clamp(const Coord& a, std::int64_t low, std::int64_t high) {
  return min(max(a, Coord(low)), Coord(high));
}

Coord choose(const Value& condition, const Coord& if_true, const Coord& if_false) {
  if (condition.is_constant()) return condition.integer() != 0 ? if_true : if_false;
  const Bounds a = if_true.bounds();
  const Bounds b = if_false.bounds();
  return to_coord(select(condition, to_value(if_true), to_value(if_false)),
                  {std::min(a.low, b.low), std::max(a.high, b.high)});
}

Value to_value(const Coord& a) {
  if (a.is_constant()) return a.constant();
  Builder& builder = *a.builder();
  // Outer terms first, so that their sum is computed outside the loops.
  Terms terms = a.terms();
  std::ranges::stable_sort(terms, {}, [&](const Coord::Term& term) { return builder.depth(term.symbol); });
  Value sum;
  for (const auto [symbol, factor] : terms) {
    Value term(builder, Type::Int, symbol);
    if (factor != 1) term = term * number(builder, factor);
    sum = sum.is_constant() ? term : sum + term;
  }
  if (a.constant() == 0) return sum;
  // On NVIDIA 580, a fetch at a small literal minus a variable gives 0.
  const bool rest_can_be_negative = a.bounds().low < a.constant();
  return sum + (rest_can_be_negative ? builder.hidden(a.constant()) : number(builder, a.constant()));
}

Coord to_coord(const Value& integer, Bounds bounds) {
  if (integer.is_constant()) return integer.integer();
  std::optional<Bounds>& promised = integer.builder()->atom(integer.symbol()).promised;
  promised =
      promised ? Bounds{std::min(promised->low, bounds.low), std::max(promised->high, bounds.high)} : bounds;
  return {integer.builder(), {{integer.symbol(), 1}}, 0};
}

Value divide_by_reciprocal(const Value& dividend, std::int64_t divisor) {
  Builder& builder = *dividend.builder();
  return builder.pure(Type::Int, "int((float({0}) + 0.5) * {1})",
                      std::array{dividend, builder.ratio(1.0F / static_cast<float>(divisor))});
}

Coord flatten(const Index& at, const Shape& shape) {
  Coord position;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) position = position * shape[axis] + at[axis];
  }
  return position;
}

Index unflatten(const Coord& position, const Shape& shape) {
  Index at(shape.rank());
  const auto first =
      static_cast<int>(std::ranges::find_if(shape, [](auto size) { return size != 1; }) - shape.begin());
  if (first == shape.rank()) return at;
  at[first] = position;
  for (int axis = shape.rank() - 1; axis > first; --axis) {
    Division division = divide(at[first], shape[axis]);
    at[axis] = std::move(division.remainder);
    at[first] = std::move(division.quotient);
  }
  return at;
}

Index broadcast_index(const Index& at, const Shape& operand) {
  Index result(at.end() - operand.rank(), at.end());
  for (int axis = 0; axis < operand.rank(); ++axis) {
    if (operand[axis] == 1) result[axis] = 0;
  }
  return result;
}

}  // namespace tessera::glsl
