#pragma once

// What a file says of its tensors: types, constants and quantisation.

#include <map>
#include <tuple>

#include "ops/model/tflite/file.hpp"

namespace tessera::models::detail::tflite {

/// `Undefined` for a type that cannot be loaded.
ElementType type_of(const schema::Tensor& tensor);
/// For such a type, as a refusal lists it.
std::string unsupported_type(const schema::Tensor& tensor);

/// How the integers of a tensor stand for real numbers, in the terms of DequantizeLinear.
struct Scaling {
  ValueId scale = no_value;
  ValueId zero_point = no_value;
  std::int64_t axis = 0;
  std::int64_t block = 0;

  bool operator==(const Scaling&) const = default;
};

/// Adds constants to a graph when they are first asked for, so that each is read only in the form that is
/// used.
class Weights {
 public:
  Weights(File& file, Graph& graph) : file_(file), graph_(graph) {}

  [[nodiscard]] bool is_constant(const schema::Tensor& tensor) const;
  /// With its axes in `order`, if that is given. `is_signed` reads uint8 as int8.
  ValueId constant(const schema::Tensor& tensor, const Integers& order = {}, bool is_signed = false);
  /// The elements of a constant that is as small as a setting. Read even where weights are not.
  std::optional<std::vector<double>> setting(const schema::Tensor& tensor);

  /// Nothing unless it is quantised. Equal numbers give equal values.
  std::optional<Scaling> scaling(const schema::Subgraph& subgraph, const schema::Tensor& tensor);
  /// Nothing unless it is quantised with one scale.
  std::optional<PortQuantization> port_quantization(const schema::Tensor& tensor);

 private:
  Value read(const schema::Tensor& tensor, ElementType type, const Integers& order);
  ValueId add(Value value);
  template <class T>
  ValueId shared_list(std::map<std::string, ValueId>& known, const std::vector<T>& numbers);
  ValueId by_block(const schema::Tensor& parameter, const schema::Tensor& tensor, std::int64_t block);

  File& file_;
  Graph& graph_;
  SparseBudget sparse_budget_;
  std::map<std::tuple<std::uint32_t, const schema::Sparsity*, ElementType, Integers, Integers>, ValueId>
      constants_;
  std::map<std::string, ValueId> scales_;  ///< These two are by their bytes.
  std::map<std::string, ValueId> zero_points_;
};

}  // namespace tessera::models::detail::tflite
