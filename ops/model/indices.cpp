#include "ops/model/indices.hpp"

#include <map>

namespace tessera::models::detail {
namespace {

/// None for another node, and for shapes that its operator is about to refuse.
std::optional<IndexedAxes> indexed_axes(const Node& node, const Tensor& data, const Tensor& indices) {
  if (!data || !indices) return std::nullopt;
  const int rank = data.rank();
  if (node.is_one_of({"Gather", "GatherElements", "Scatter", "ScatterElements"}))
    return IndexedAxes{data.shape(), checked_axis(node.attribute<std::int64_t>("axis"), rank), 1};
  if (!node.is_one_of({"GatherND", "ScatterND"}) || indices.rank() == 0 || rank == 0) return std::nullopt;
  const int first = checked_axis(node.attribute<std::int64_t>("batch_dims"), rank);
  const std::int64_t count = indices.shape()[-1];
  if (count == 0 || count > rank - first) return std::nullopt;
  return IndexedAxes{data.shape(), first, static_cast<int>(count)};
}

void check_range(const Array& indices, const IndexedAxes& axes) {
  require(is_integer(indices.dtype), "the indices are {}, but must be integers", indices.dtype);
  const Integers values = indices.values<std::int64_t>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const int axis = axes.first + static_cast<int>(i % axes.count);
    require(values[i] >= -axes.data[axis] && values[i] < axes.data[axis],
            "index {} is out of range for axis {} of {}", values[i], axis, axes.data);
  }
}

/// Whether its result has the integers of its first input, in their order.
bool passes_indices_on(const Node& node) {
  if (node.type == "Cast") return type_attribute(node) == ElementType::Int64;
  return node.is_one_of({"Reshape", "Flatten", "Squeeze", "Unsqueeze"});
}

}  // namespace

void check_known_indices(const Node& node, const std::vector<Binding>& inputs) {
  if (inputs.size() < 2) return;
  const Binding& indices = inputs[1];
  const std::optional<IndexedAxes> axes = indexed_axes(node, inputs[0].tensor, indices.tensor);
  if (!axes || indices.count) return;
  if (indices.host) {
    check_range(*indices.host, *axes);
  } else if (indices.tensor.residence() == Residence::Host) {
    check_range(indices.tensor.read_array(), *axes);
  }
}

std::vector<IndexInput> find_index_inputs(const Graph& graph, const std::vector<Binding>& bindings) {
  std::map<ValueId, std::size_t> input_of;
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    if (is_integer(graph.inputs[i].dtype)) input_of[graph.input_values[i]] = i;
  }
  std::vector<IndexInput> found;
  for (const Node& node : graph.nodes) {
    if (input_of.contains(node.input(0)) && node.output(0) != no_value && passes_indices_on(node))
      input_of[node.output(0)] = input_of.at(node.input(0));
    if (!input_of.contains(node.input(1)) || node.input(0) == no_value) continue;
    if (const auto axes = indexed_axes(node, bindings[node.input(0)].tensor, bindings[node.input(1)].tensor))
      found.push_back({input_of.at(node.input(1)), &node, *axes});
  }
  return found;
}

void check_index_inputs(const std::vector<IndexInput>& index_inputs, const std::vector<Datum>& inputs) {
  for (const auto& [input, node, axes] : index_inputs) {
    try {
      const auto& indices = std::get<Tensor>(inputs[input]);
      if (indices.residence() == Residence::Host) check_range(indices.read_array(), axes);
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", node->label(), error.what());
    }
  }
}

}  // namespace tessera::models::detail
