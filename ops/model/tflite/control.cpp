// Operators with subgraphs. Each use of a subgraph gets nodes of its own, and shares the weights.

#include <array>

#include "ops/model/tflite/layer.hpp"

namespace tessera::models::detail::tflite {
namespace {

/// Adds the nodes of the subgraph that an option names.
ValueIds run_subgraph(Layer& layer, NodeBuilder& builder, std::string_view option, const ValueIds& inputs) {
  const Scope& outer = layer.scope();
  builder.stand_for(layer.node().type, layer.node().name);
  ValueIds outputs = Scope(outer.reading(), builder, layer.integer(option), outer.depth() + 1).run(inputs);
  layer.resume();
  return outputs;
}

ValueIds operands_from(Layer& layer, std::size_t first) {
  ValueIds operands;
  for (std::size_t i = first; i < layer.input_count(); ++i)
    operands.push_back(layer.scope().stored(layer.input_index(i)));
  return operands;
}

Outputs as_stored(ValueIds values) {
  Outputs outputs = std::move(values);
  outputs.are_stored = true;
  return outputs;
}

Outputs translate_if(Layer& layer) {
  Node node{.type = "If", .inputs = {layer.stored(0)}};
  const ValueIds operands = operands_from(layer, 1);
  for (const auto& [name, option] : {std::pair{"then_branch", "first"}, {"else_branch", "second"}}) {
    Body& body = node.bodies.emplace_back(Body{.name = name});
    NodeBuilder builder(layer.scope().reading().graph, body.nodes);
    body.output_values = run_subgraph(layer, builder, option, operands);
  }
  return as_stored(layer.add(std::move(node), layer.output_count()));
}

/// Loop takes its first condition as an input, and each later one from its body.
Outputs translate_while(Layer& layer) {
  const auto condition = [&](NodeBuilder& builder, const ValueIds& carried) {
    const ValueIds outputs = run_subgraph(layer, builder, "first", carried);
    if (outputs.size() != 1)
      fail(ErrorCode::BadFormat, "the condition of {} has {} outputs", layer.node().label(), outputs.size());
    return outputs.front();
  };
  const ValueIds initial = operands_from(layer, 0);
  Node node{.type = "Loop", .inputs = {no_value, condition(layer.scope().builder(), initial)}};
  node.inputs.insert(node.inputs.end(), initial.begin(), initial.end());

  Body& body = node.bodies.emplace_back(Body{.name = "body"});
  NodeBuilder builder(layer.scope().reading().graph, body.nodes);
  while (body.input_values.size() < node.inputs.size()) body.input_values.push_back(layer.constant({}));
  body.output_values =
      run_subgraph(layer, builder, "second", {body.input_values.begin() + 2, body.input_values.end()});
  body.output_values.insert(body.output_values.begin(), condition(builder, body.output_values));
  return as_stored(layer.add(std::move(node), initial.size()));
}

Outputs translate_composite(Layer& layer) {
  return as_stored(run_subgraph(layer, layer.scope().builder(), "first", operands_from(layer, 0)));
}

constexpr auto control_table = std::to_array<Translation>({
    {"IF", translate_if},
    {"STABLEHLO_COMPOSITE", translate_composite},
    {"WHILE", translate_while},
});

}  // namespace

std::span<const Translation> control_translations() { return control_table; }

}  // namespace tessera::models::detail::tflite
