#include "glsl/builder.hpp"

#include <cmath>

#include "glsl/literals.hpp"
#include "tests/support/support.hpp"

namespace tessera::glsl {
namespace {

int occurrences(const std::string& text, std::string_view word) {
  int count = 0;
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

void store(Builder& builder, const Value& value) { builder.statement("result = {0};", std::span(&value, 1)); }

Coord variable(Builder& builder, std::string_view name, std::int64_t high) {
  return to_coord(builder.pure(Type::Int, name), {0, high});
}

TEST_CASE("operations on constants compute their result") {
  CHECK((Value(2) + 0.5).real() == 2.5);
  CHECK((Value(7) / 2).real() == 3.5);
  CHECK((Value(std::int64_t{1} << 40) + 1).integer() == (std::int64_t{1} << 40) + 1);
  CHECK(narrow(Value(300), DType::UInt8).integer() == 44);
  CHECK(narrow(Value(70000.0), DType::Float16).real() == INFINITY);
  CHECK(convert(Value(NAN), Type::Int).integer() == 0);
  CHECK(select(true, 1.0, NAN).real() == 1);
  CHECK(std::isnan(max(Value(NAN), Value(0.0)).real()));
}

TEST_CASE("an expression is computed once, and only if it is used") {
  Builder builder(true);
  const Value x = builder.pure(Type::Float, "first");
  static_cast<void>(floor(builder.pure(Type::Float, "unused")));
  store(builder, floor(x) * floor(x));
  const std::string source = builder.finish().source;
  CHECK(occurrences(source, "floor(") == 1);
  CHECK(occurrences(source, "unused") == 0);
}

TEST_CASE("what a loop does not change is computed before it") {
  Builder builder(true);
  const Value x = builder.pure(Type::Float, "first");
  Values total{0.0};
  builder.loop({0, 100}, total, [&](const Coord& i) { total[0] = total[0] + floor(x) * to_value(i); });
  store(builder, total[0]);
  const std::string source = builder.finish().source;
  REQUIRE(occurrences(source, "for (") == 1);
  CHECK(source.find("floor(") < source.find("for ("));
}

TEST_CASE("sizes are uniforms, unless literals are asked for") {
  const auto text_for = [](bool literal_sizes, std::int64_t size) {
    Builder builder(literal_sizes);
    store(builder, to_value(variable(builder, "position", 9999) % size));
    return builder.finish();
  };
  CHECK(text_for(false, 123).source == text_for(false, 457).source);
  CHECK(text_for(false, 123).words != text_for(false, 457).words);
  CHECK(occurrences(text_for(true, 123).source, "123") > 0);
}

TEST_CASE("the lane of a packed element is known while the shader is built") {
  Builder builder(false);
  const Coord texel = variable(builder, "texel", 99);
  const Coord element = texel * 2 + 1;
  CHECK((element % 2).is_constant());
  CHECK((element % 2).constant() == 1);
  CHECK((element / 2).terms() == texel.terms());
  CHECK(element.bounds().high == 199);
}

TEST_CASE("bounds decide comparisons where they can") {
  Builder builder(true);
  const Coord row = variable(builder, "row", 9);
  CHECK(inside(row, 10).is_constant());
  CHECK(!inside(row - 1, 10).is_constant());
  CHECK(!inside(row + 1, 10).is_constant());
  CHECK(clamp(row, 0, 9).terms() == row.terms());
}

TEST_CASE("flattening undoes unflattening at no cost") {
  Builder builder(true);
  const Shape shape{3, 5, 7};
  const Coord position = variable(builder, "position", 104);
  CHECK(flatten(unflatten(position, shape), shape).terms() == position.terms());
  CHECK(flatten({2, 3, 4}, shape).constant() == 95);
}

TEST_CASE("floats that a compiler would round are written as exact products, and nothing else is touched") {
  CHECK(with_exact_floats("x = -3.4028235e+38;") ==
        "x = -(16777215.0 * 67108864.0 * 67108864.0 * 67108864.0 * 67108864.0 /* 3.4028235e+38 */);");
  CHECK(with_exact_floats("1e-3+.1F") ==
        "(8589935.0 / 67108864.0 / 128.0 /* 1e-3 */)+(13421773.0 / 67108864.0 / 2.0 /* .1F */)");
  const std::string plain =
      "v1e5.x = 0.5 * 255.0 + 1e3 + 2. + 0x1e+3 + 7u + 1e99; // 0.1\n/* 0.1 */ a[1].y /* 0.1";
  CHECK(with_exact_floats(plain) == plain);
}

}  // namespace
}  // namespace tessera::glsl
