// The builtin operators that are one of ONNX's, or a few of them.

#include <array>

#include "ops/model/counts.hpp"
#include "ops/model/narrow_types.hpp"
#include "ops/model/tflite/layer.hpp"

namespace tessera::models::detail::tflite {
namespace {

// ---- Elementwise.

template <int Low, int High>
Outputs clipped(Layer& layer) {
  return layer.as("Clip", {{"min", float{Low}}, {"max", float{High}}});
}

Outputs squared(Layer& layer, ValueId x) { return layer.add("Mul", {x, x}); }

/// It converts the integers of a quantised tensor as they are.
Outputs converted(Layer& layer) {
  const ElementType type = type_of(layer.output());
  if (type == ElementType::Undefined) return layer.unsupported(unsupported_type(layer.output()));
  Outputs result = layer.add("Cast", {layer.stored(0)}, {{"to", static_cast<std::int64_t>(type)}});
  result.are_stored = true;
  return result;
}

Outputs as_floats(Layer& layer) {
  return layer.as("Cast", {{"to", static_cast<std::int64_t>(ElementType::Float32)}});
}

Outputs gaussian_unit(Layer& layer) {
  return layer.as("Gelu", {{"approximate", layer.integer("approximate") != 0 ? "tanh" : "none"}});
}

// ---- Along axes.

/// Applies the operator that the node's type names, with its second input as the attribute "perm" or "axis".
Bindings apply_with_attribute(const Call& call) {
  Node node = call.node();
  node.op = find_operator(node.type);
  if (node.type == "Transpose") {
    node.attributes["perm"] = call.integers("perm", 1);
  } else {
    node.attributes["axis"] = call.integer(1);
  }
  const Call plain(call.evaluation(), node, {call.binding(0)});
  return has_counts(plain.bindings()) ? apply_with_counts(plain) : apply_in_wide_types(plain);
}

constexpr Operator with_computed_attribute{.uses = "ds", .bind = apply_with_attribute};

/// For an operator that has an attribute where TFLite's has the input `setting`.
Outputs with_attribute(Layer& layer, Node node, std::size_t setting) {
  node.inputs = {layer.real(1 - setting)};
  const std::optional<Integers> known = layer.known_integers(setting);
  if (known && node.type == "Transpose") {
    node.attributes["perm"] = *known;
  } else if (known && known->size() == 1) {
    node.attributes["axis"] = known->front();
  } else {
    node.inputs.push_back(layer.stored(setting));
    node.op = &with_computed_attribute;
  }
  return layer.add(std::move(node), layer.output_count());
}

Outputs position_by(Layer& layer, std::string type) {
  return with_attribute(layer, {.type = std::move(type), .attributes = {{"keepdims", 0}}}, 1);
}

Outputs reduced(Layer& layer, std::string type) {
  Attributes attributes = layer.integers({"keepdims"});
  const Integers listed = layer.known_integers(1).value_or(Integers());
  if (listed.empty()) {
    attributes["noop_with_empty_axes"] = 1;
    return layer.as(std::move(type), std::move(attributes));
  }
  // An axis may be listed twice.
  const std::int64_t rank = size_of(layer.input(0).shape());
  Integers axes;
  for (const std::int64_t axis : listed) {
    const auto is_same = [&](std::int64_t other) {
      return other == axis || other == axis + (axis < 0 ? rank : -rank);
    };
    if (std::ranges::none_of(axes, is_same)) axes.push_back(axis);
  }
  attributes["axes"] = axes;
  return layer.add(std::move(type), {layer.real(0)}, std::move(attributes));
}

Outputs tempered_softmax(Layer& layer) {
  const auto beta = layer.node().attribute<float>("beta");
  return layer.add("Softmax",
                   {beta == 1 ? layer.real(0) : layer.add("Mul", {layer.real(0), layer.scalar(beta)})});
}

Outputs unit_vectors(Layer& layer) {
  const ValueId length = layer.as("ReduceL2", {{"axes", Integers{-1}}});
  return layer.add("Div", {layer.real(0), layer.add("Clip", {length}, {{"min", 1e-6F}})});
}

Outputs largest(Layer& layer) {
  return layer.add({.type = "TopK", .inputs = {layer.real(0), layer.stored(1)}}, 2);
}

Outputs distinct(Layer& layer) {
  const ValueIds all =
      layer.add({.type = "Unique", .inputs = {layer.real(0)}, .attributes = {{"sorted", 0}}}, 3);
  return ValueIds{all[0], all[2]};
}

// ---- Movement.

ValueId zeros_of(Layer& layer, ValueId shape) { return layer.add("ConstantOfShape", {shape}); }

Outputs reshaped(Layer& layer) {
  Integers sizes = layer.node().attribute<Integers>("shape");
  // The oldest files write a scalar's shape so.
  if (sizes == Integers{0}) sizes.clear();
  const bool has_input =
      layer.has(1) && (size_of(layer.input(1).shape()) == 1 || !layer.node().attributes.contains("shape"));
  return layer.add("Reshape", {layer.real(0), has_input ? layer.stored(1) : layer.list(sizes)},
                   {{"allowzero", 1}});
}

Outputs packed(Layer& layer) {
  ValueIds pieces;
  for (std::size_t i = 0; i < layer.input_count(); ++i)
    pieces.push_back(layer.add("Unsqueeze", {layer.real(i)}, {{"axes", Integers{layer.integer("axis")}}}));
  return layer.add("Concat", pieces, layer.integers({"axis"}));
}

/// Until opset 18, Split takes only what it can cut evenly.
constexpr std::int64_t even_split_opset = 13;

Outputs unpacked(Layer& layer) {
  ValueIds pieces = layer.add({.type = "Split",
                               .opset = even_split_opset,
                               .inputs = {layer.real(0)},
                               .attributes = layer.integers({"axis"})},
                              layer.output_count());
  for (ValueId& piece : pieces)
    piece = layer.add("Squeeze", {piece}, {{"axes", Integers{layer.integer("axis")}}});
  return pieces;
}

Outputs sliced(Layer& layer) {
  const ValueId is_open = layer.add("Less", {layer.stored(2), layer.list({0})});
  const ValueId ends = layer.add("Add", {layer.stored(1), layer.stored(2)});
  return layer.add("Slice", {layer.real(0), layer.stored(1),
                             layer.add("Where", {is_open, layer.list({max_elements}), ends})});
}

Outputs padded(Layer& layer) {
  return layer.add("Pad", {layer.real(0), layer.add("Transpose", {layer.stored(1)}), layer.real(2)});
}

Outputs scattered(Layer& layer) {
  const ValueId blank = layer.add("CastLike", {zeros_of(layer, layer.stored(2)), layer.real(1)});
  return layer.add("ScatterND", {blank, layer.stored(0), layer.real(1)}, {{"reduction", "add"}});
}

Outputs common_shape(Layer& layer) {
  return layer.add("Shape", {layer.add("Expand", {zeros_of(layer, layer.stored(0)), layer.stored(1)})});
}

constexpr auto plain_table = std::to_array<Translation>({
    {"ABS", "Abs"},
    {"ADD", "Add"},
    {"ADD_N", "Sum"},
    {"ARG_MAX", [](Layer& l) { return position_by(l, "ArgMax"); }},
    {"ARG_MIN", [](Layer& l) { return position_by(l, "ArgMin"); }},
    {"BITWISE_XOR", "BitwiseXor"},
    {"BROADCAST_ARGS", common_shape},
    {"BROADCAST_TO", "Expand"},
    {"CAST", converted},
    {"CEIL", "Ceil"},
    {"CONCATENATION", [](Layer& l) -> Outputs { return l.as("Concat", l.integers({"axis"})); }},
    {"COS", "Cos"},
    {"CUMSUM", [](Layer& l) -> Outputs { return l.as("CumSum", l.integers({"exclusive", "reverse"})); }},
    {"DEQUANTIZE", as_floats},
    {"DIV", "Div"},
    {"ELU", "Elu"},
    {"EMBEDDING_LOOKUP", [](Layer& l) -> Outputs { return l.add("Gather", {l.weights(1), l.stored(0)}); }},
    {"EQUAL", "Equal"},
    {"EXP", "Exp"},
    {"EXPAND_DIMS", "Unsqueeze"},
    {"FILL", [](Layer& l) -> Outputs { return l.add("Expand", {l.real(1), l.stored(0)}); }},
    {"FLOOR", "Floor"},
    {"FLOOR_MOD", "Mod"},
    {"GATHER_ND", "GatherND"},
    {"GELU", gaussian_unit},
    {"GREATER", "Greater"},
    {"GREATER_EQUAL", "GreaterOrEqual"},
    {"HARD_SWISH", "HardSwish"},
    {"L2_NORMALIZATION", unit_vectors},
    {"LEAKY_RELU",
     [](Layer& l) -> Outputs { return l.as("LeakyRelu", {{"alpha", l.node().attribute<float>("alpha")}}); }},
    {"LESS", "Less"},
    {"LESS_EQUAL", "LessOrEqual"},
    {"LOG", "Log"},
    {"LOGICAL_AND", "And"},
    {"LOGICAL_NOT", "Not"},
    {"LOGICAL_OR", "Or"},
    {"LOGISTIC", "Sigmoid"},
    {"LOG_SOFTMAX", "LogSoftmax"},
    {"MAXIMUM", "Max"},
    {"MEAN", [](Layer& l) { return reduced(l, "ReduceMean"); }},
    {"MINIMUM", "Min"},
    {"MUL", "Mul"},
    {"NEG", "Neg"},
    {"NOT_EQUAL", [](Layer& l) -> Outputs { return l.add("Not", {l.as("Equal")}); }},
    {"PACK", packed},
    {"PAD", padded},
    {"PADV2", padded},
    {"POW", "Pow"},
    {"PRELU", "PRelu"},
    {"QUANTIZE", "Identity"},
    {"RANDOM_STANDARD_NORMAL",
     [](Layer& l) -> Outputs { return l.add("RandomNormalLike", {zeros_of(l, l.stored(0))}); }},
    {"RANDOM_UNIFORM",
     [](Layer& l) -> Outputs { return l.add("RandomUniformLike", {zeros_of(l, l.stored(0))}); }},
    {"RANGE", "Range"},
    {"RANK", [](Layer& l) -> Outputs { return l.add("Size", {l.as("Shape")}); }},
    {"REDUCE_ALL", [](Layer& l) { return reduced(l, "ReduceMin"); }},
    {"REDUCE_ANY", [](Layer& l) { return reduced(l, "ReduceMax"); }},
    {"REDUCE_MAX", [](Layer& l) { return reduced(l, "ReduceMax"); }},
    {"REDUCE_MIN", [](Layer& l) { return reduced(l, "ReduceMin"); }},
    {"REDUCE_PROD", [](Layer& l) { return reduced(l, "ReduceProd"); }},
    {"RELU", "Relu"},
    {"RELU6", clipped<0, 6>},
    {"RELU_0_TO_1", clipped<0, 1>},
    {"RELU_N1_TO_1", clipped<-1, 1>},
    {"RESHAPE", reshaped},
    {"REVERSE_SEQUENCE",
     [](Layer& l) -> Outputs { return l.as("ReverseSequence", l.integers({"time_axis", "batch_axis"})); }},
    {"RIGHT_SHIFT", [](Layer& l) -> Outputs { return l.as("BitShift", {{"direction", "RIGHT"}}); }},
    {"ROUND", "Round"},
    {"RSQRT", [](Layer& l) -> Outputs { return l.add("Reciprocal", {l.as("Sqrt")}); }},
    {"SCATTER_ND", scattered},
    {"SELECT_V2", "Where"},
    {"SHAPE", "Shape"},
    {"SIGN", "Sign"},
    {"SIN", "Sin"},
    {"SLICE", sliced},
    {"SOFTMAX", tempered_softmax},
    {"SPLIT", [](Layer& l) { return with_attribute(l, {.type = "Split", .opset = even_split_opset}, 0); }},
    {"SQRT", "Sqrt"},
    {"SQUARE", [](Layer& l) { return squared(l, l.real(0)); }},
    {"SQUARED_DIFFERENCE", [](Layer& l) { return squared(l, l.as("Sub")); }},
    {"SQUEEZE",
     [](Layer& l) -> Outputs { return l.as("Squeeze", {{"axes", l.node().attribute<Integers>("axes")}}); }},
    {"SUB", "Sub"},
    {"SUM", [](Layer& l) { return reduced(l, "ReduceSum"); }},
    {"TANH", "Tanh"},
    {"TILE", "Tile"},
    {"TOPK_V2", largest},
    {"TRANSPOSE", [](Layer& l) { return with_attribute(l, {.type = "Transpose"}, 1); }},
    {"UNIQUE", distinct},
    {"UNPACK", unpacked},
    {"WHERE", [](Layer& l) -> Outputs { return l.add("Transpose", {l.as("NonZero")}); }},
    {"ZEROS_LIKE", [](Layer& l) -> Outputs { return zeros_of(l, l.as("Shape")); }},
});

}  // namespace

std::span<const Translation> plain_translations() { return plain_table; }

}  // namespace tessera::models::detail::tflite
