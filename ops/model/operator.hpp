#pragma once

// How one node becomes op calls. Each family of operators has a file with a table of them.

#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <tessera/ops/operand.hpp>

#include "ops/model/graph.hpp"

namespace tessera::models::detail {

using Integers = std::vector<std::int64_t>;

class Evaluation;

/// Says how much of a tensor counts along one axis. The rest is room, and holds no particular values.
struct Count {
  int axis = 0;
  /// int32 of rank 0. Counts that share this pointer are equal.
  std::shared_ptr<const Tensor> length;
};

/// An element of a shape that has a counted axis.
struct Size {
  std::int64_t capacity = 0;
  std::shared_ptr<const Tensor> length;  ///< Null if the capacity is the size.
};

/// What a value is in one application of the model: a tensor, a sequence, or with neither an empty optional.
struct Binding {
  Tensor tensor;
  std::shared_ptr<const Array> host;  ///< Its elements, where they were at hand without the GPU.
  bool constant = false;              ///< It is the same in every application.
  /// It, or a pending value that it follows from, would take the host too long to compute.
  bool too_large_for_host = false;
  /// Set where its elements stand for those of a narrower type; see narrow_types.hpp.
  ElementType narrow_type = ElementType::Undefined;
  std::optional<Count> count;
  std::shared_ptr<const std::vector<Size>> sizes;  ///< Its elements, if it is such a shape or part of one.
  std::shared_ptr<const std::vector<Binding>> sequence;
  bool is_deferred = false;  ///< It has no value until the plan has run.

  [[nodiscard]] bool exists() const { return tensor || sequence; }
  [[nodiscard]] bool is_plain() const { return tensor && !count && !sizes; }
};
using Bindings = std::vector<Binding>;

/// Thrown where a node cannot go on without what only the GPU knows. `Network::run` then defers the node.
class NeedsWait : public Error {
 public:
  explicit NeedsWait(const std::string& message) : Error(ErrorCode::Unsupported, message) {}
};

/// A node with its inputs, as its operator sees them. Asking for an input that is absent throws.
class Call {
 public:
  Call(Evaluation& evaluation, const Node& node, Bindings inputs)
      : evaluation_(evaluation), node_(node), inputs_(std::move(inputs)) {}

  [[nodiscard]] const Engine& engine() const;
  [[nodiscard]] Evaluation& evaluation() const { return evaluation_; }
  /// As they are: also sequences, and those that are absent.
  [[nodiscard]] const Bindings& bindings() const { return inputs_; }
  [[nodiscard]] const Node& node() const { return node_; }

  [[nodiscard]] bool has(std::size_t i) const { return i < inputs_.size() && inputs_[i].tensor; }
  [[nodiscard]] const Binding& binding(std::size_t i) const;
  const Tensor& operator[](std::size_t i) const { return binding(i).tensor; }
  /// No tensor if the input is absent.
  [[nodiscard]] Tensor optional(std::size_t i) const { return has(i) ? (*this)[i] : Tensor(); }
  /// All the inputs, of which there must be one at least.
  [[nodiscard]] std::vector<Tensor> tensors() const;
  /// An input in another shape. A constant takes it on the host, once for all applications.
  [[nodiscard]] Tensor reshaped(std::size_t i, const Shape& shape) const;

  /// The elements of an input that is a `Use::Setting`. Throws `NeedsWait` if only the GPU has them.
  [[nodiscard]] Array setting(std::size_t i) const;
  /// The same for an input of one element.
  [[nodiscard]] Number number(std::size_t i) const;
  [[nodiscard]] std::int64_t integer(std::size_t i) const;
  /// A list that is an attribute in older opsets and an input in newer ones. Empty if it is neither.
  [[nodiscard]] Integers integers(std::string_view attribute, std::size_t i) const;
  [[nodiscard]] std::vector<float> reals(std::string_view attribute, std::size_t i) const;

  [[nodiscard]] bool has(std::string_view attribute) const { return node_.attributes.contains(attribute); }
  [[nodiscard]] std::int64_t integer(std::string_view attribute, std::int64_t otherwise) const {
    return node_.attribute(attribute, otherwise);
  }
  [[nodiscard]] bool flag(std::string_view attribute, bool otherwise = false) const {
    return integer(attribute, otherwise ? 1 : 0) != 0;
  }
  [[nodiscard]] float real(std::string_view attribute, float otherwise) const {
    return node_.attribute(attribute, otherwise);
  }
  [[nodiscard]] Integers integers(std::string_view attribute) const {
    return node_.attribute<Integers>(attribute);
  }
  /// The attribute "axis", as an axis of the first input that counts from the front.
  [[nodiscard]] int axis(int otherwise) const;

  /// What a text attribute stands for. The first choice is the default.
  template <class T>
  [[nodiscard]] T choice(std::string_view attribute,
                         std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const auto text = node_.attribute<std::string>(attribute);
    for (const auto& [name, value] : choices) {
      if (text.empty() || text == name) return value;
    }
    fail(ErrorCode::Unsupported, "the {} '{}' is not supported", attribute, text);
  }

 private:
  Evaluation& evaluation_;
  const Node& node_;
  Bindings inputs_;
};

/// These count from the front, and throw if an axis is out of range.
int checked_axis(std::int64_t axis, int rank);
Axes checked_axes(const Integers& axes, int rank);
/// The same where, as in most of ONNX, an empty list stands for all axes.
AxesOrAll axes_or_all(const Integers& axes, int rank);
/// `first` up to, but not including, `end`.
Axes axis_range(int first, int end);
/// The product of the sizes of those axes.
std::int64_t elements_between(const Shape& shape, int first, int end);
/// `shape` with axes of size 1 added at its end, up to `rank`.
Shape with_trailing_axes(Shape shape, int rank);
/// The type that a node asks for by its attribute "to", "dtype" or the like, or else `Undefined`.
ElementType type_attribute(const Node& node);
/// The one element of an array.
Number number_in(const Array& array);

/// An operator's outputs, in order. Optional ones that the node does not ask for may be left off.
struct Results : std::vector<Tensor> {
  using vector::vector;
  // NOLINTBEGIN(google-explicit-constructor): operators return what ops return.
  Results(Tensor tensor) : vector{std::move(tensor)} {}
  Results(std::vector<Tensor> tensors) : vector(std::move(tensors)) {}
  // NOLINTEND(google-explicit-constructor)
};

/// What an operator needs of an input.
enum class Use : char {
  Data = 'd',
  Setting = 's',  ///< Its elements, on the host, when the model is applied.
  Choice = 'c',   ///< The same if the host has them. It can do without, by waiting.
  Type = 't',     ///< Only its shape and dtype.
};

struct Operator {
  std::string_view type;
  Results (*apply)(const Call&) = nullptr;
  /// A letter of `Use` for each input. Those past its end are data.
  std::string_view uses;
  /// Older opsets have another form of it.
  std::int64_t since = 1;
  /// In the place of `apply`, for an operator that takes or gives more than plain tensors. Its inputs may
  /// have counts, and it sees to the narrow types of its results.
  Bindings (*bind)(const Call&) = nullptr;

  [[nodiscard]] Use use(std::size_t input) const {
    return input < uses.size() ? static_cast<Use>(uses[input]) : Use::Data;
  }
};

/// Each element of their results depends only on the same element of their broadcast inputs.
std::span<const Operator> elementwise_operators();
std::span<const Operator> movement_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> window_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> resampling_operators();
std::span<const Operator> signal_operators();
std::span<const Operator> attention_operators();
std::span<const Operator> fused_operators();
std::span<const Operator> control_operators();
std::span<const Operator> quantization_operators();
std::span<const Operator> random_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> selection_operators();
std::span<const Operator> sequence_operators();
const Operator* find_operator(std::string_view type);
bool is_in(std::span<const Operator> family, const Node& node);

/// What `simplify` makes of BatchNormalization with constant statistics: `x * scale + shift`.
extern const Operator channel_affine;

}  // namespace tessera::models::detail
