// From a file's first subgraph to a `Graph`.

#include "ops/model/tflite/reader.hpp"

#include "ops/model/tflite/layer.hpp"

namespace tessera::models::detail {
namespace {

Port port_of(tflite::Scope& scope, std::int64_t index, ValueId id) {
  tflite::Reading& reading = scope.reading();
  const tflite::schema::Tensor& tensor = scope.tensor(index);
  const std::optional<DType> dtype = dtype_for(tflite::type_of(tensor));
  if (!dtype) reading.graph.values[id].unsupported = tflite::unsupported_type(tensor);
  Port port{.name = reading.file.text(tensor.name()),
            .dtype = dtype.value_or(DType::Float32),
            .quantization = reading.weights.port_quantization(tensor)};
  if (port.name.empty()) port.name = scope.name(index);
  const Integers sizes = reading.file.numbers(
      tflite::size_of(tensor.shape_signature()) > 0 ? tensor.shape_signature() : tensor.shape());
  if (sizes.size() > max_rank)
    fail(ErrorCode::LimitExceeded, "'{}' has {} axes, and the limit is {}", port.name, sizes.size(),
         max_rank);
  // Older files do not tell a scalar from a tensor of unknown rank.
  if (sizes.empty() && !tensor.has_rank()) return port;
  port.shape.emplace();
  for (const std::int64_t size : sizes) port.shape->push_back(size >= 0 ? Dimension{size} : Dimension{});
  return port;
}

}  // namespace

Graph read_tflite(const Source& source) {
  tflite::Reading reading(source);
  Graph& graph = reading.graph;
  graph.producer = reading.file.text(reading.file.model().description());
  graph.format = fmt::format("TFLite, version {}", reading.file.model().version());
  NodeBuilder builder(graph, graph.nodes);
  tflite::Scope scope(reading, builder, 0, 0);
  const Integers inputs = reading.file.numbers(scope.subgraph().inputs());
  const Integers outputs = reading.file.numbers(scope.subgraph().outputs());
  check_node_count(inputs.size() + outputs.size());
  for (const std::int64_t index : inputs) {
    const ValueId id =
        builder.constant({.name = scope.name(index), .type = tflite::type_of(scope.tensor(index))});
    graph.input_values.push_back(id);
    graph.inputs.push_back(port_of(scope, index, id));
  }
  graph.output_values = scope.run(graph.input_values);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    graph.outputs.push_back(port_of(scope, outputs[i], graph.output_values[i]));
  return std::move(graph);
}

std::vector<std::string> tflite_operators() {
  // It has no translation, since its result is a constant.
  std::vector<std::string> types{"DENSIFY"};
  for (const bool is_custom : {false, true}) {
    for (const auto family : tflite::translations(is_custom)) {
      for (const tflite::Translation& translation : family) types.emplace_back(translation.type);
    }
  }
  std::ranges::sort(types);
  return types;
}

}  // namespace tessera::models::detail
