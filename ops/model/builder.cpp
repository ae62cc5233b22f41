#include "ops/model/builder.hpp"

namespace tessera::models::detail {

void NodeBuilder::stand_for(std::string type, std::string name) {
  source_ = std::move(type);
  name_ = std::move(name);
}

ValueId NodeBuilder::add(std::string type, std::vector<ValueId> inputs, Attributes attributes,
                         ValueId output) {
  if (output == no_value) output = new_value();
  add({.type = std::move(type),
       .inputs = std::move(inputs),
       .outputs = {output},
       .attributes = std::move(attributes)});
  return output;
}

Node& NodeBuilder::add(Node node) {
  constexpr std::int64_t opset = 21;
  if (node.opset == 0) node.opset = opset;
  node.name = name_;
  node.source = source_;
  return nodes_.emplace_back(std::move(node));
}

ValueId NodeBuilder::new_value() { return constant({}); }

ValueId NodeBuilder::constant(Value value) {
  if (value.name.empty()) value.name = name_;
  graph_.values.push_back(std::move(value));
  return graph_.values.size() - 1;
}

ValueId NodeBuilder::dequantized(ValueId q, ValueId scale, ValueId zero_point, std::int64_t axis) {
  const auto [entry, is_new] = dequantized_.try_emplace({q, scale, zero_point, axis});
  if (is_new) entry->second = add("DequantizeLinear", {q, scale, zero_point}, {{"axis", axis}});
  return entry->second;
}

}  // namespace tessera::models::detail
