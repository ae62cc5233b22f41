#pragma once

/// @file
/// Every op by name, with its parameters as data, for callers that are not C++. May change in any release.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <tessera/ops/movement.hpp>
#include <tessera/ops/selection.hpp>

namespace tessera::unstable {

/// What an op takes after its first tensor.
struct Parameter {
  enum class Kind {
    Integer,
    Real,
    Value,  ///< A number or a tensor.
    Count,  ///< An integer or a tensor.
    File,   ///< A tensor.
    Choice,
    Range,     ///< A `Slice`.
    Equation,  ///< Einsum's, which has commas of its own.
    Switch,    ///< Given or not, with no value.
  };
  enum class Use { Required, Optional, Named };

  std::string_view name;
  Kind kind = Kind::Integer;
  Use use = Use::Required;  ///< Required and optional parameters are given by position.
  bool is_list = false;
  std::vector<std::string_view> choices;

  /// A copy that takes any number of values. If it is required, it takes at least one.
  [[nodiscard]] Parameter list() const { return {name, kind, use, true, choices}; }
};

/// Thrown for arguments that would be wrong for any input.
class TESSERA_API ArgumentError : public Error {
 public:
  explicit ArgumentError(const std::string& message) : Error(ErrorCode::InvalidArgument, message) {}
};

/// The values of an op's parameters, by name. A reader returns `otherwise` if the parameter was not given.
class TESSERA_API OpArguments {
 public:
  /// A choice is its position among the parameter's.
  using Item = std::variant<Number, Tensor, Slice, std::string>;

  void set(std::string_view name, std::vector<Item> items) { items_[std::string(name)] = std::move(items); }
  [[nodiscard]] bool has(std::string_view name) const { return items_.contains(name); }
  [[nodiscard]] std::span<const Item> items(std::string_view name) const;

  [[nodiscard]] int integer(std::string_view name, int otherwise = 0) const;
  [[nodiscard]] std::optional<int> optional_integer(std::string_view name) const;
  [[nodiscard]] std::vector<std::int64_t> integers(std::string_view name) const;
  [[nodiscard]] Axes axes(std::string_view name) const;
  /// `all_axes` if there is none.
  [[nodiscard]] AxesOrAll axes_or_all(std::string_view name) const;
  [[nodiscard]] float real(std::string_view name, float otherwise = 0) const;
  [[nodiscard]] std::vector<float> reals(std::string_view name) const;
  [[nodiscard]] Operand operand(std::string_view name, Number otherwise = 0) const;
  /// No tensor if there is none.
  [[nodiscard]] Tensor tensor(std::string_view name) const;
  /// `first`, and then those of a list.
  [[nodiscard]] std::vector<Tensor> tensors(const Tensor& first, std::string_view name) const;
  /// For choices that are in the order of the enumeration.
  template <class Enum>
  [[nodiscard]] Enum choice(std::string_view name, Enum otherwise) const {
    return static_cast<Enum>(integer(name, static_cast<int>(otherwise)));
  }

 private:
  std::map<std::string, std::vector<Item>, std::less<>> items_;
};

/// One tensor, or several with their names.
struct TESSERA_API OpResults {
  // NOLINTBEGIN(google-explicit-constructor): an entry returns what its op does.
  OpResults(Tensor tensor);
  OpResults(std::vector<Tensor> pieces);
  OpResults(Selection selection);
  OpResults(Counted counted);
  // NOLINTEND(google-explicit-constructor)
  OpResults(std::vector<Tensor> several, std::vector<std::string> their_names);

  std::vector<Tensor> tensors;
  std::vector<std::string> names;
};

/// What an op does to a picture's colours. This decides how the colours under transparent pixels are kept
/// from showing. `trace` tells where the op moves them.
enum class Effect {
  Computes,  ///< Maps each pixel, or is arithmetic that knows nothing of pictures.
  Moves,
  Blends,        ///< Takes means or maxima of pixels, so it can run through `mix_by_alpha`.
  BlendsItself,  ///< As `Blends`, but it weighs by alpha itself when given `alpha_axis`.
  Filters,       ///< Mixes pixels in any other way, so hidden colours are replaced first.
};

/// What a binding has to know of an op before it calls it.
enum class Yield {
  One,
  Several,  ///< A list of results, however long.
  Created,  ///< One result, for which the first tensor only tells the engine and a default shape.
};

struct OpEntry {
  std::string_view name;
  std::string_view summary;
  std::vector<Parameter> parameters;
  /// `arguments` has every required parameter, and values of the right kinds.
  OpResults (*call)(const Tensor& x, const OpArguments& arguments) = nullptr;
  Effect effect = Effect::Computes;
  std::string_view short_name;
  Yield yield = Yield::One;
};

struct OpFamily {
  std::string_view title;
  std::vector<OpEntry> ops;
};

TESSERA_API std::span<const OpFamily> op_families();
/// Finds an op by its name or its short name. Returns null if there is none.
TESSERA_API const OpEntry* find_op(std::string_view name);

}  // namespace tessera::unstable
