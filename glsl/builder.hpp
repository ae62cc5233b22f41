#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "glsl/coord.hpp"
#include "glsl/value.hpp"

namespace tessera::glsl {

/// begin, begin + step, ... while below end.
struct Range {
  Coord begin;
  Coord end;
  std::int64_t step = 1;
};

/// Line `n` of user text `k` is line `(k + 1) * user_line_stride + n` to the driver. Drivers disagree on how
/// they report the source number of a #line directive, but all report the line.
inline constexpr int user_line_stride = 100000;

/// Writes the text of one shader. Each distinct expression is computed once, in the outermost loop that can,
/// and those that reach no output are left out.
class Builder {
 public:
  /// With `literal_sizes`, sizes are written into the text. Otherwise they are uniforms, and other shapes
  /// give the same text. `tests_all_edges` is as in `Schedule`.
  explicit Builder(bool literal_sizes, bool tests_all_edges = false);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  // ---- For kernels.

  /// A loop. `body` reads and replaces the `carried` values, which afterwards hold their final values.
  void loop(const Range& range, Values& carried, const std::function<void(const Coord&)>& body);

  /// A number that no other shape of the same kernel should need another program for.
  Value size(std::int64_t number);
  Value ratio(float number);
  /// A number that the driver's compiler cannot see, even with literal sizes.
  Value hidden(std::int64_t number);
  /// The same Float, but the driver's compiler cannot see how it was made, and so cannot regroup the
  /// arithmetic before it with the arithmetic after.
  Value opaque(const Value& real);

  /// Adds text before `main`, unless the same text is there already.
  void declare(std::string text);
  /// The same for a user's text, so that compile errors name `origin` and count lines from `first_line`.
  void declare_user_text(std::string_view origin, int first_line, std::string_view text);
  /// Declares `result name(int, ...)`, with one argument for each of `bounds`, for users' text to call.
  void declare_function(std::string_view name, Type result, std::span<const Bounds> bounds,
                        const std::function<Value(const Index&)>& body);
  /// An identifier that starts with `stem` and is new in this shader.
  std::string unique_name(std::string_view stem);

  /// A statement with effects. It stays where it is put, and so does all that it uses.
  void statement(std::string_view pattern, std::span<const Value> arguments = {});
  /// An expression that is evaluated here and now, since statements can change its value.
  Value pinned(Type type, std::string_view pattern, std::span<const Value> arguments = {});

  // ---- For values, coordinates and accessors.

  Value pure(Type type, std::string_view pattern, std::span<const Value> arguments = {});
  /// The components of a four-vector of `type`.
  std::array<Value, 4> pure_vector(Type type, std::string_view pattern, std::span<const Value> arguments);
  std::array<Value, 4> pinned_vector(Type type, std::string_view pattern, std::span<const Value> arguments);
  /// Whether a value made earlier is still in scope.
  [[nodiscard]] bool is_visible(const Value& value) const;
  [[nodiscard]] bool has_literal_sizes() const;
  [[nodiscard]] bool tests_all_edges() const;
  /// How many loops enclose a symbol's definition.
  [[nodiscard]] int depth(int symbol) const;

  /// What is known of an Int symbol that coordinates are made of.
  struct Atom {
    std::optional<Bounds> promised;
    /// If `divisor` is set, the symbol is `dividend % divisor`, and `quotient` is the symbol of the division.
    std::int64_t divisor = 0;
    int quotient = 0;
    Coord dividend;
  };
  Atom& atom(int symbol);

  /// Reserves 32-bit uniform words that are filled in at run time, and returns the first one's position.
  int reserve_words(int count);
  /// A Long takes this word and the next.
  Value word(int position, Type type);

  struct Text {
    std::string source;                     ///< All that follows the #version line and the precisions.
    std::vector<std::int32_t> words;        ///< For the uniform `ivec4 words[]`.
    std::vector<std::string> user_origins;  ///< See `user_line_stride`.
  };
  Text finish();

 private:
  std::array<Value, 4> components(Type type, int vector);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessera::glsl
