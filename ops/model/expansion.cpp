// Operators on quantised tensors, as operators on floats. A quantisation and the dequantisation after it fuse
// into the pass before them, so the rounding costs no pass.

#include <utility>

#include "ops/model/builder.hpp"
#include "ops/model/elements.hpp"

namespace tessera::models::detail {
namespace {

class Expander {
 public:
  Expander(NodeBuilder& builder, const Node& node) : builder_(builder), node_(node) {}

  /// Tells whether the node is one to expand.
  bool expand() {
    constexpr std::string_view prefix = "com.microsoft.";
    const std::string type = node_.type.starts_with(prefix) ? node_.type.substr(prefix.size()) : node_.type;
    const std::string plain =
        type.starts_with("QLinear") ? type.substr(std::string_view("QLinear").size()) : "";
    if (plain == "Conv") {
      quantize(like_node(plain, {real(0), real(3, 0), bias(8, 1, 4)}), 6);
    } else if (plain == "ConvTranspose") {
      quantize(like_node(plain, {real(0), real(3, 1), bias(8, 1, 4)}), 6);
    } else if (plain == "MatMul") {
      quantize(like_node(plain, {real(0, -2), real(3, -1)}), 6);
    } else if (plain == "Add" || plain == "Mul") {
      quantize(like_node(plain, {real(0), real(3)}), 6);
    } else if (plain == "Sigmoid" || plain == "LeakyRelu" || plain == "ReduceMean") {
      quantize(like_node(plain, {real(0)}), 3);
    } else if (plain == "Softmax") {
      quantize(like_node(plain, {real(0)}, node_.attribute<std::int64_t>("opset", 13)), 3);
    } else if (plain == "AveragePool" || plain == "GlobalAveragePool") {
      quantize(from_channels_first(like_node(plain, {to_channels_first(real(0))})), 3);
    } else if (plain == "Where") {
      quantize(like_node(plain, {node_.input(0), real(1), real(4)}), 7);
    } else if (plain == "Concat") {
      std::vector<ValueId> pieces;
      for (std::size_t i = 2; i < node_.inputs.size(); i += 3) pieces.push_back(real(i));
      quantize(like_node(plain, pieces), 0);
    } else if (type == "QGemm") {
      gemm();
    } else if (type == "MatMulIntegerToFloat") {
      product(builder_.dequantized(node_.input(0), node_.input(2), node_.input(4), -2),
              builder_.dequantized(node_.input(1), node_.input(3), node_.input(5), -1), node_.input(6));
    } else if (type == "DynamicQuantizeMatMul") {
      product(rounded_dynamically(node_.input(0)), real(1, -1), node_.input(4));
    } else if (type == "DynamicQuantizeLSTM") {
      long_short_term_memory();
    } else {
      return false;
    }
    return true;
  }

 private:
  /// Of the input that its scale and zero point follow.
  ValueId real(std::size_t input, std::int64_t axis = 1) {
    return builder_.dequantized(node_.input(input), node_.input(input + 1), node_.input(input + 2), axis);
  }

  /// Its scale is the product of two others.
  ValueId bias(std::size_t input, std::size_t scale, std::size_t other_scale, std::int64_t axis = 0) {
    if (node_.input(input) == no_value) return no_value;
    return builder_.dequantized(node_.input(input),
                                builder_.add("Mul", {node_.input(scale), node_.input(other_scale)}), no_value,
                                axis);
  }

  /// With the node's attributes.
  ValueId like_node(const std::string& type, std::vector<ValueId> inputs, std::int64_t opset = 0) {
    const ValueId output = builder_.new_value();
    builder_.add({.type = type,
                  .opset = opset,
                  .inputs = std::move(inputs),
                  .outputs = {output},
                  .attributes = node_.attributes});
    return output;
  }

  void quantize(ValueId result, std::size_t scale) {
    builder_.add("QuantizeLinear", {result, node_.input(scale), node_.input(scale + 1)}, {}, node_.output(0));
  }

  ValueId permuted(ValueId x, std::vector<std::int64_t> order) {
    if (node_.attribute<std::int64_t>("channels_last") == 0) return x;
    return builder_.add("Transpose", {x}, {{"perm", std::move(order)}});
  }
  ValueId to_channels_first(ValueId x) { return permuted(x, {0, 3, 1, 2}); }
  ValueId from_channels_first(ValueId x) { return permuted(x, {0, 2, 3, 1}); }

  void gemm() {
    Attributes attributes = node_.attributes;
    attributes["beta"] = node_.attribute("alpha", 1.0F);
    const std::int64_t columns = node_.attribute<std::int64_t>("transB") != 0 ? 0 : 1;
    const bool gives_floats = node_.input(7) == no_value;
    const ValueId result = builder_.add("Gemm", {real(0), real(3, columns), bias(6, 1, 4, -1)}, attributes,
                                        gives_floats ? node_.output(0) : no_value);
    if (!gives_floats) quantize(result, 7);
  }

  void product(ValueId a, ValueId b, ValueId addend) {
    const ValueId result =
        builder_.add("MatMul", {a, b}, {}, addend == no_value ? node_.output(0) : no_value);
    if (addend != no_value) builder_.add("Add", {result, addend}, {}, node_.output(0));
  }

  /// Its weights are [directions, features, gates], with scales by direction or by gate. Its activations are
  /// not rounded.
  void long_short_term_memory() {
    const ValueId by_gate = builder_.constant(constant_of<std::int64_t>({3}, {0, 1, -1}));
    const auto floats = [&](std::size_t input) {
      return builder_.add("Cast", {node_.input(input)},
                          {{"to", static_cast<std::int64_t>(ElementType::Float32)}});
    };
    const auto weights = [&](std::size_t input, std::size_t scale) {
      const ValueId steps =
          builder_.add("Sub", {floats(input), builder_.add("Reshape", {floats(scale + 1), by_gate})});
      const ValueId scaled =
          builder_.add("Mul", {steps, builder_.add("Reshape", {node_.input(scale), by_gate})});
      return builder_.add("Transpose", {scaled}, {{"perm", std::vector<std::int64_t>{0, 2, 1}}});
    };
    std::vector<ValueId> inputs{node_.input(0), weights(1, 8), weights(2, 10)};
    for (std::size_t i = 3; i < 8; ++i) inputs.push_back(node_.input(i));
    builder_.add({.type = "LSTM",
                  .inputs = std::move(inputs),
                  .outputs = node_.outputs,
                  .attributes = node_.attributes});
  }

  ValueId rounded_dynamically(ValueId x) {
    const std::vector parts{builder_.new_value(), builder_.new_value(), builder_.new_value()};
    builder_.add({.type = "DynamicQuantizeLinear", .inputs = {x}, .outputs = parts});
    return builder_.dequantized(parts[0], parts[1], parts[2]);
  }

  NodeBuilder& builder_;
  const Node& node_;
};

/// The dynamic form casts each integer product to float at once, and then needs no more than float's bits.
void skip_integer_sums(NodeBuilder& builder, const Node& product, const Node& cast, ValueId one) {
  const bool is_conv = product.type == "ConvInteger";
  builder.stand_for(product.type, product.name);
  builder.add(is_conv ? "Conv" : "MatMul",
              {builder.dequantized(product.input(0), one, product.input(2), -2),
               builder.dequantized(product.input(1), one, product.input(3), is_conv ? 0 : -1)},
              product.attributes, cast.output(0));
}

void expand_body(Graph& graph, Body& body) {
  std::map<ValueId, Node> products;
  for (const Node& node : body.nodes) {
    if (node.is_one_of({"ConvInteger", "MatMulInteger"})) products[node.output(0)] = node;
  }
  std::vector<Node> nodes = std::exchange(body.nodes, {});
  NodeBuilder builder(graph, body.nodes);
  const ValueId one = products.empty() ? no_value : builder.constant(constant_of<float>({}, {1}));
  for (Node& node : nodes) {
    builder.stand_for(node.type, node.name);
    if (node.type == "Cast" && products.contains(node.input(0)) &&
        node.attribute<std::int64_t>("to") == static_cast<int>(ElementType::Float32)) {
      skip_integer_sums(builder, products.at(node.input(0)), node, one);
    } else if (!Expander(builder, node).expand()) {
      body.nodes.push_back(std::move(node));
    }
  }
}

}  // namespace

void expand_quantized_operators(Graph& graph) {
  for_each_body(graph, [&](Body& body) { expand_body(graph, body); });
}

}  // namespace tessera::models::detail
