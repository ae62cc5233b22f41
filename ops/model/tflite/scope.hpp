#pragma once

// The tensors of one instance of a subgraph, as values. A quantised tensor has two: the integers that it
// stores, and the floats that they stand for. Each is made from the other, and `link` drops what nothing
// reads.

#include "ops/model/builder.hpp"
#include "ops/model/tflite/weights.hpp"

namespace tessera::models::detail::tflite {

using ValueIds = std::vector<ValueId>;

/// What all subgraphs share.
struct Reading {
  explicit Reading(const Source& source) : file(source) {}

  File file;
  Graph graph;
  Weights weights{file, graph};
};

/// Says that a tensor is a picture with zeros around it.
struct Margins {
  ValueId picture = no_value;
  Integers amounts;  ///< Top, bottom, left and right.
};

class Scope {
 public:
  /// Its nodes go to `builder`. `depth` counts the subgraphs around it.
  Scope(Reading& reading, NodeBuilder& builder, std::int64_t subgraph, int depth);

  /// Adds the nodes of the subgraph's operators. Inputs and outputs are as they are stored.
  ValueIds run(const ValueIds& inputs);

  [[nodiscard]] Reading& reading() const { return reading_; }
  [[nodiscard]] NodeBuilder& builder() const { return builder_; }
  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] const schema::Subgraph& subgraph() const { return subgraph_; }

  /// All of these take the index of a tensor, and throw if there is none.
  [[nodiscard]] const schema::Tensor& tensor(std::int64_t index) const;
  /// Not empty, and not very long.
  std::string name(std::int64_t index);
  /// The tensor whose data it has, if it is a constant.
  const schema::Tensor* constant(std::int64_t index);
  std::optional<Scaling> scaling(std::int64_t index);

  ValueId stored(std::int64_t index);
  /// Dequantised if need be, and with its axes in `order` if that is given. `is_signed` reads a constant of
  /// uint8 as int8.
  ValueId real(std::int64_t index, const Integers& order = {}, bool is_signed = false);

  /// Real numbers as that tensor would store them.
  ValueId converted(std::int64_t index, ValueId value);

  void set_stored(std::int64_t index, ValueId value);
  /// Converts it to the tensor's type. If it `is_exact`, rounding would not change it.
  void set_real(std::int64_t index, ValueId value, bool is_exact = false);
  /// Makes it another name for a constant, which is decoded where it is read.
  void set_constant(std::int64_t index, const schema::Tensor& source) {
    slots_[index] = {.constant = &source};
  }

  /// They hold until the tensor is set again.
  std::optional<Margins>& margins(std::int64_t index) { return slot(index).margins; }

 private:
  struct Slot {
    ValueId stored = no_value;
    ValueId real = no_value;
    const schema::Tensor* constant = nullptr;
    std::optional<Margins> margins;
  };

  Slot& slot(std::int64_t index);
  ValueId dequantized(ValueId value, const std::optional<Scaling>& scaling);

  Reading& reading_;
  NodeBuilder& builder_;
  const schema::Subgraph& subgraph_;
  int depth_;
  std::map<std::int64_t, Slot> slots_;
};

}  // namespace tessera::models::detail::tflite
