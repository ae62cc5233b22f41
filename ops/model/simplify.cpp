// Rewrites that need no shapes and no engine, done once at load with plain loops.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "ops/model/graph.hpp"
#include "ops/model/operator.hpp"

namespace tessera::models::detail {
namespace {

/// `x * scale + shift`, with one pair for each channel.
struct Affine {
  std::vector<double> scale;
  std::vector<double> shift;
};

const Array* float32_constant(const Graph& graph, ValueId id) {
  const Array* array = id == no_value ? nullptr : graph.values[id].constant.get();
  return array && array->dtype == DType::Float32 ? array : nullptr;
}

ValueId add_constant(Graph& graph, std::string name, Array floats) {
  graph.values.push_back({.name = std::move(name),
                          .constant = std::make_shared<Array>(std::move(floats)),
                          .type = ElementType::Float32});
  return graph.values.size() - 1;
}

Array rounded(const Shape& shape, const std::vector<double>& elements) {
  return Array::of<float>(shape, std::vector<float>(elements.begin(), elements.end()));
}

/// How often nodes and the outputs of bodies read each value.
std::vector<int> count_readers(const Graph& graph) {
  std::vector<int> readers(graph.values.size());
  for_each_body(graph, [&](const Body& body) {
    for (const ValueId id : body.output_values) ++readers[id];
    for (const Node& node : body.nodes) {
      for (const ValueId id : node.inputs) {
        if (id != no_value) ++readers[id];
      }
    }
  });
  return readers;
}

/// As narrow_types.hpp has it. Their `type` goes on telling what they were. Larger ones are widened where
/// they are read.
void widen_small_float16_weights(Graph& graph) {
  constexpr std::int64_t largest = 4096;
  for (Value& value : graph.values) {
    const Array* halves = value.constant.get();
    if (!halves || halves->dtype != DType::Float16 || halves->shape.elements() > largest) continue;
    value.constant = std::make_shared<Array>(Array::of<float>(halves->shape, halves->values<float>()));
  }
}

/// Quantisers wrap even a Reshape in a rounding. Where that has the scale and the zero point of the rounding
/// before, it changes nothing, and its DequantizeLinear becomes an Identity.
void skip_repeated_roundings(const Graph& graph, Body& body) {
  const auto is_same_number = [&](ValueId first, ValueId second) {
    if (first == no_value || second == no_value) return false;
    const Value& a = graph.values[first];
    const Value& b = graph.values[second];
    return a.constant && b.constant && a.constant->shape.elements() == 1 && a.type == b.type &&
           a.constant->bytes == b.constant->bytes;
  };
  const auto has_same_steps = [&](const Node& a, const Node& b) {
    return is_same_number(a.input(1), b.input(1)) && is_same_number(a.input(2), b.input(2));
  };
  // For each value, the DequantizeLinear that its elements came from, or the QuantizeLinear that undid that.
  std::unordered_map<ValueId, Node> origins;
  for (Node& node : body.nodes) {
    const auto found = origins.find(node.input(0));
    const Node* const origin = found != origins.end() ? &found->second : nullptr;
    const bool reads_floats = origin != nullptr && origin->type == "DequantizeLinear";
    if (node.type == "DequantizeLinear") {
      const Array* const scale = float32_constant(graph, node.input(1));
      if (scale == nullptr || scale->shape.elements() != 1 || node.outputs.size() != 1) continue;
      origins.emplace(node.output(0), node);
      if (origin == nullptr || reads_floats || !has_same_steps(*origin, node)) continue;
      node.type = "Identity";
      node.inputs = {origin->input(0)};
    } else if (reads_floats && node.type == "QuantizeLinear" && has_same_steps(*origin, node)) {
      origins.emplace(node.output(0), node);
    } else if (reads_floats &&
               node.is_one_of({"Reshape", "Transpose", "Slice", "Squeeze", "Unsqueeze", "Flatten"})) {
      origins.emplace(node.output(0), *origin);
    }
  }
}

/// Exporters share equal weights through Identity nodes, which would hide that they are constant.
void bypass_identities(Body& body, std::vector<ValueId>& source) {
  const auto redirect = [&](std::vector<ValueId>& ids) {
    for (ValueId& id : ids) {
      if (id != no_value) id = source[id];
    }
  };
  std::vector<Node> kept;
  for (Node& node : body.nodes) {
    redirect(node.inputs);
    redirect(node.captures);
    for (Body& inner : node.bodies) bypass_identities(inner, source);
    if (node.type == "Identity" && node.outputs.size() == 1 && node.input(0) != no_value) {
      source[node.outputs[0]] = node.inputs[0];
    } else {
      kept.push_back(std::move(node));
    }
  }
  redirect(body.output_values);
  body.nodes = std::move(kept);
}

void precompute_batch_norm(Graph& graph, Node& node) {
  if (node.inputs.size() != 5 || node.outputs.size() != 1 ||
      node.attribute<std::int64_t>("training_mode") != 0) {
    return;
  }
  std::vector<std::vector<double>> parameters;
  Shape shape;
  for (std::size_t i = 1; i < 5; ++i) {
    const Array* array = node.inputs[i] == no_value ? nullptr : graph.values[node.inputs[i]].constant.get();
    if (!array || !is_float(array->dtype) || (i > 1 && array->shape != shape)) return;
    shape = array->shape;
    parameters.push_back(array->values<double>());
  }
  Affine affine{.scale = parameters[0], .shift = parameters[1]};
  const std::vector<double>& mean = parameters[2];
  const std::vector<double>& variance = parameters[3];
  const double epsilon = node.attribute("epsilon", 1e-5F);
  for (std::size_t c = 0; c < mean.size(); ++c) {
    affine.scale[c] /= std::sqrt(variance[c] + epsilon);
    affine.shift[c] -= mean[c] * affine.scale[c];
  }
  node.inputs = {node.inputs[0], add_constant(graph, node.name + "/scale", rounded(shape, affine.scale)),
                 add_constant(graph, node.name + "/shift", rounded(shape, affine.shift))};
  node.op = &channel_affine;
}

/// One number for each channel, if `array` is the same all over a channel of a result with this rank.
std::optional<std::vector<double>> per_channel(const Array* array, int rank, std::int64_t channels) {
  if (!array || array->shape.rank() > rank) return std::nullopt;
  if (array->shape.elements() == 1)
    return std::vector(static_cast<std::size_t>(channels), array->values<double>()[0]);
  const bool on_channel_axis = array->shape.rank() >= rank - 1 && array->shape[1 - rank] == channels;
  if (!on_channel_axis || array->shape.elements() != channels) return std::nullopt;
  return array->values<double>();
}

/// What `node` does to `result`, the result of a convolution, if that is to scale and shift its channels.
std::optional<Affine> affine_of(const Graph& graph, const Node& node, ValueId result, int rank,
                                std::int64_t channels) {
  if (node.op == &channel_affine) {
    const Array& scale = *graph.values[node.inputs[1]].constant;
    if (scale.shape != Shape{channels}) return std::nullopt;
    return Affine{scale.values<double>(), graph.values[node.inputs[2]].constant->values<double>()};
  }
  // Before opset 7, an attribute says how operands line up.
  if ((node.type != "Add" && node.type != "Mul") || node.inputs.size() != 2 || node.opset < 7)
    return std::nullopt;
  const ValueId other = node.inputs[node.inputs[0] == result ? 1 : 0];
  const auto numbers = per_channel(float32_constant(graph, other), rank, channels);
  if (!numbers) return std::nullopt;
  return node.type == "Add" ? Affine{std::vector(numbers->size(), 1.0), *numbers}
                            : Affine{*numbers, std::vector(numbers->size(), 0.0)};
}

/// Conv has weights [O, C / groups, ...], and ConvTranspose has [C, O / groups, ...]. `scale` is [O].
Array scaled_by_channel(Array weights, const std::vector<double>& scale, bool transposed) {
  const Shape& shape = weights.shape;
  // The weights of one output channel lie in runs of this length.
  const std::int64_t run = elements_between(shape, transposed ? 2 : 1, shape.rank());
  const std::int64_t runs = shape.elements() / run;
  const std::int64_t runs_in_group = transposed ? runs / (std::ssize(scale) / shape[1]) : 0;
  auto* const values = reinterpret_cast<float*>(weights.bytes.data());
  for (std::int64_t i = 0; i < runs; ++i) {
    const double factor = scale[transposed ? i / runs_in_group * shape[1] + i % shape[1] : i];
    for (float& value : std::span(values + i * run, run)) value = static_cast<float>(value * factor);
  }
  return weights;
}

/// Makes `conv` give the result of `next`, its only reader, if that can be done by changing its weights.
bool fold_into_convolution(Graph& graph, const std::vector<int>& readers, Node& conv, const Node& next) {
  const Array* weights = float32_constant(graph, conv.input(1));
  const Array* bias = float32_constant(graph, conv.input(2));
  if (!weights || weights->shape.rank() < 3 || weights->shape.elements() == 0) return false;
  const Shape shape = weights->shape;

  const bool transposed = conv.type == "ConvTranspose";
  const auto groups = conv.attribute<std::int64_t>("group", 1);
  if (groups < 1 || shape[0] % groups != 0) return false;
  const std::int64_t channels = transposed ? shape[1] * groups : shape[0];

  if (conv.input(2) != no_value && (!bias || bias->shape != Shape{channels})) return false;
  std::optional<Affine> affine = affine_of(graph, next, conv.outputs[0], shape.rank(), channels);
  const auto is_finite = [](double number) { return std::isfinite(number); };
  if (!affine || !std::ranges::all_of(affine->scale, is_finite)) return false;
  // Shared weights would be held once for each reader. The scale then fuses into the pass instead.
  const ValueId id = conv.inputs[1];
  if (next.type != "Add" && id < readers.size() && readers[id] > 1) return false;

  if (bias) {
    const std::vector<double> old_bias = bias->values<double>();
    for (std::size_t c = 0; c < old_bias.size(); ++c) affine->shift[c] += old_bias[c] * affine->scale[c];
  }
  conv.inputs.resize(3);
  conv.inputs[2] = add_constant(graph, conv.name + "/bias", rounded({channels}, affine->shift));
  if (next.type != "Add") {
    // Weights that nothing else holds are changed where they lie. Readers make none that is really const.
    const bool is_own = graph.values[id].constant.use_count() == 1;
    Array own = is_own ? Array(std::move(const_cast<Array&>(*weights))) : Array(*weights);
    conv.inputs[1] = add_constant(graph, graph.values[id].name + "/scaled",
                                  scaled_by_channel(std::move(own), affine->scale, transposed));
  }
  conv.outputs = next.outputs;
  return true;
}

void fold_into_convolutions(Graph& graph, Body& body, const std::vector<int>& readers) {
  std::map<ValueId, std::size_t> convolutions;  // By their result, where that has one reader.
  std::vector<Node> kept;
  const auto offer = [&](std::size_t index) {
    if (const ValueId result = kept[index].outputs[0]; readers[result] == 1) convolutions[result] = index;
  };
  for (Node& node : body.nodes) {
    const bool one_output = node.outputs.size() == 1;
    const auto source =
        std::ranges::find_if(node.inputs, [&](ValueId id) { return convolutions.contains(id); });
    if (one_output && source != node.inputs.end() &&
        fold_into_convolution(graph, readers, kept[convolutions[*source]], node)) {
      offer(convolutions[*source]);
      continue;
    }
    const bool is_convolution = node.is_one_of({"Conv", "ConvTranspose"});
    kept.push_back(std::move(node));
    if (one_output && is_convolution) offer(kept.size() - 1);
  }
  body.nodes = std::move(kept);
}

void mark_feeders_of_arithmetic(Graph& graph) {
  std::vector<bool> is_passed_on(graph.values.size());
  for_each_body(graph, [&](const Body& body) {
    for (const Node& node : body.nodes) {
      if (!node.is_one_of({"Cast", "CastLike"}) && !is_in(movement_operators(), node)) continue;
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] != no_value && node.op->use(i) == Use::Data) is_passed_on[node.inputs[i]] = true;
      }
    }
  });
  for_each_body(graph, [&](Body& body) {
    for (Node& node : body.nodes)
      node.feeds_only_arithmetic = node.output(0) != no_value && !is_passed_on[node.output(0)];
  });
}

}  // namespace

void simplify(Graph& graph) {
  widen_small_float16_weights(graph);
  for_each_body(graph, [&](Body& body) { skip_repeated_roundings(graph, body); });
  std::vector<ValueId> sources(graph.values.size());
  std::iota(sources.begin(), sources.end(), 0);
  bypass_identities(graph, sources);
  const std::vector<int> first_readers = count_readers(graph);
  for_each_body(graph, [&](Body& body) {
    for (Node& node : body.nodes) {
      if (node.type == "BatchNormalization") precompute_batch_norm(graph, node);
    }
    fold_into_convolutions(graph, body, first_readers);
  });
  mark_feeders_of_arithmetic(graph);

  const std::vector<int> readers = count_readers(graph);
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (readers[id] == 0) graph.values[id].constant.reset();
  }
}

}  // namespace tessera::models::detail
