#include <tessera/ops/attention.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/linalg.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/elementwise/elementwise.hpp"
#include "ops/linalg/attention_kernel.hpp"
#include "ops/linalg/attention_pattern.hpp"
#include "ops/reduce/softmax.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/remap.hpp"
#include "ops/support/scalar_math.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

constexpr float hidden_score = -std::numeric_limits<float>::infinity();

/// Where attention takes several passes, it stores about so many scores at a time.
constexpr std::int64_t most_stored_scores = 1 << 23;

Value is_hidden(const Value& score) { return math::is_inf(score) && score < 0.0F; }

/// The leading axes of `queries`, and then these two.
Shape for_each_head(const Shape& queries, std::int64_t rows, std::int64_t columns) {
  return replace_axes(queries, queries.rank() - 2, queries.rank(), {rows, columns});
}

/// Keys or values in float32, repeated for the queries that share them.
Tensor shared_out(std::string_view op, const Tensor& x, const Shape& queries) {
  const Shape shape = for_each_head(queries, x.shape()[-2], x.shape()[-1]);
  Tensor wide = cast(x, DType::Float32);
  if (shape == x.shape()) return wide;
  const auto source = [shape](Index at, const Shape& from) {
    for (int axis = 0; axis < from.rank(); ++axis) at[axis] = at[axis] / (shape[axis] / from[axis]);
    return at;
  };
  return graph::apply(remap(op, source), {wide}, shape, DType::Float32);
}

/// Its inputs are the queries and the keys, and then those that it has of the values, the bias and the mask.
/// Without values, it gives the scores.
struct Attention {
  std::string_view name;
  bool has_values;
  bool has_bias;
  bool has_mask;
  bool causal;
  std::int64_t past;
  std::optional<float> scale;
  float softcap;
  AttentionForm form;

  [[nodiscard]] const Tensor& bias_in(const Tensors& inputs) const { return inputs[has_values ? 3 : 2]; }

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    for (const Tensor& input : inputs) require_real(name, input);
    const Shape& queries = inputs[0].shape();
    const Shape& keys = inputs[1].shape();
    require(queries.rank() >= 2 && keys.rank() == queries.rank() && keys[-1] == queries[-1],
            "{}: the queries {} and the keys {} must be [..., L, D] and [..., S, D], of one rank", name,
            queries, keys);
    for (int axis = 0; axis < queries.rank() - 2; ++axis) {
      require(keys[axis] == queries[axis] || (keys[axis] > 0 && queries[axis] % keys[axis] == 0),
              "{}: along axis {}, the size of the keys {} must divide that of the queries {}", name, axis,
              keys, queries);
    }
    require(softcap >= 0 && std::isfinite(softcap),
            "{}: the softcap is {}, but must be positive, or 0 for none", name, softcap);
    const Shape scores = for_each_head(queries, queries[-2], keys[-2]);
    if (!has_values) check_shape(name, scores);
    check_shape(name, for_each_head(queries, 1, keys[-2]));
    check_shape(name, for_each_head(queries, keys[-2], keys[-1]));
    require(!has_mask || inputs.back().dtype() == DType::Boolean,
            "{}: the mask is {}, but must be bool; pass numbers as the bias", name, inputs.back().dtype());
    const auto check_operand = [&](std::string_view role, const Shape& shape) {
      require(broadcasts_to(shape, scores), "{}: the {} {} does not broadcast to the scores {}", name, role,
              shape, scores);
    };
    if (has_bias) check_operand("bias", bias_in(inputs).shape());
    if (has_mask) check_operand("mask", inputs.back().shape());
    const DType dtype = promote(inputs[0].dtype(), inputs[1].dtype());
    if (!has_values) return {scores, float_dtype(dtype)};

    const Shape& values = inputs[2].shape();
    require(values.rank() == keys.rank() && with_size(values, -1, keys[-1]) == keys,
            "{}: the values {} may differ from the keys {} only in their last axis", name, values, keys);
    check_shape(name, for_each_head(queries, values[-2], values[-1]));
    return {with_size(queries, -1, values[-1]), float_dtype(promote(dtype, inputs[2].dtype()))};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    if (!has_values) return cast(scores_of(op.inputs), op.dtype());
    const AttentionSettings settings{past, scale_for(op[0].shape()), softcap, has_bias, has_mask, causal,
                                     form};
    if (auto kernel = attention_kernel(op, settings))
      return cast(graph::apply(*std::move(kernel), op.inputs, op.shape(), DType::Float32), op.dtype());

    const std::int64_t queries = op.shape()[-2];
    const std::int64_t scores_each =
        std::max<std::int64_t>(1, for_each_head(op.shape(), 1, op[1].shape()[-2]).elements());
    // Runs of one length share their programs, and a multiple of four keeps texels whole.
    const std::int64_t runs = ceil_div(queries, ceil_div(most_stored_scores, scores_each));
    const std::int64_t run = round_up(ceil_div(queries, runs), 4);
    Tensors parts;
    for (std::int64_t first = 0; first < queries; first += run) {
      Attention part = *this;
      part.past = std::clamp(past, -queries, op[1].shape()[-2]) + first;
      Tensors inputs = op.inputs;
      for (std::size_t i = 0; i < inputs.size() && run < queries; ++i) {
        const bool is_by_query = (i == 0 || i > 2) && inputs[i].rank() >= 2 && inputs[i].shape()[-2] > 1;
        if (is_by_query) inputs[i] = slice(inputs[i], -2, {first, first + run});
      }
      parts.push_back(part.weighted_values(inputs));
    }
    return cast(parts.size() == 1 ? parts[0] : concat(parts, -2), op.dtype());
  }

  [[nodiscard]] float scale_for(const Shape& queries) const {
    return scale.value_or(1 / std::sqrt(static_cast<float>(std::max<std::int64_t>(queries[-1], 1))));
  }

  [[nodiscard]] Tensor weighted_values(const Tensors& inputs) const {
    const Tensor scores = scores_of(inputs);
    Tensor weights = softmax_within(name, scores);
    using enum AttentionForm::NanRows;
    if (form.nan_rows == Zero) weights = where(is_nan(weights), 0.0F, weights);
    if (form.nan_rows == ZeroIfUnseen && (has_bias || has_mask || (causal && past < 0))) {
      // The softmax of a row that is all hidden is NaN.
      weights = elementwise(
          {name, Domain::Reals, 2}, [](auto& w, auto& s) { return select(is_hidden(s), 0.0F, w); }, weights,
          scores);
    }
    return matmul(weights, shared_out(name, inputs[2], inputs[0].shape()));
  }

  [[nodiscard]] Tensor scores_of(const Tensors& inputs) const {
    const Shape& queries = inputs[0].shape();
    Tensor scores =
        matmul(cast(inputs[0], DType::Float32), shared_out(name, inputs[1], queries), {.transpose_b = true});
    if (scale != 1) scores *= scale_for(queries);
    if (has_bias) scores += bias_in(inputs);
    if (softcap > 0) {
      const auto capped = [](auto& s, auto& cap) {
        return select(is_hidden(s), s, cap * math::tanh(s / cap));
      };
      scores = elementwise({name, Domain::Reals, 16}, capped, scores, softcap);
    }
    if (has_mask) scores = where(inputs.back(), scores, form.masked_score);
    if (!causal) return scores;
    const Tensor all_keys = ones(scores.engine(), {queries[-2], scores.shape()[-1]}, DType::Boolean);
    return where(tril(all_keys, past), scores, hidden_score);
  }
};

Tensor attend(std::string_view op, Tensors inputs, const AttentionOptions& options,
              const AttentionForm& form = {}) {
  const Attention attributes{.name = op,
                             .has_values = inputs.size() == 3,
                             .has_bias = static_cast<bool>(options.bias),
                             .has_mask = static_cast<bool>(options.mask),
                             .causal = options.causal,
                             .past = options.past,
                             .scale = options.scale,
                             .softcap = options.softcap,
                             .form = form};
  if (options.bias) inputs.push_back(options.bias);
  if (options.mask) inputs.push_back(options.mask);
  return graph::make(attributes, std::move(inputs));
}

/// Its inputs are x, the cosines and the sines.
struct RotaryEmbedding {
  static constexpr std::string_view name = "rotary_embedding";
  bool interleaved;

  static TensorType infer(const Tensors& inputs) {
    for (const Tensor& input : inputs) require_real(name, input);
    const Shape& shape = inputs[0].shape();
    const Shape& angles = inputs[1].shape();
    require(inputs[2].shape() == angles, "{}: the cosines {} and the sines {} must have one shape", name,
            angles, inputs[2].shape());
    require(shape.rank() > 0 && angles.rank() > 0 && 2 * angles[-1] <= shape[-1] &&
                broadcasts_to(angles, with_size(shape, -1, angles[-1])),
            "{}: the cosines {} must have at most half of the last axis of the input {}, and broadcast along "
            "the others",
            name, angles, shape);
    return {shape, float_dtype(inputs[0].dtype())};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    if (op[1].shape()[-1] == 0) return cast(op[0], op.dtype());
    const auto map = [options = *this, dtype = op.dtype()](Invocation& in, const Index& at) {
      const int last = in.output_shape().rank() - 1;
      const std::int64_t pairs = in.input_shape(1)[-1];
      const std::int64_t distance = options.interleaved ? 1 : pairs;
      const Value is_first = (options.interleaved ? at[last] % 2 : at[last]) < Coord(distance);
      const Index angle = with_coord(at, last, options.interleaved ? at[last] / 2 : at[last] % pairs);
      const Coord partner = choose(is_first, at[last] + distance, at[last] - distance);
      const Value own = convert(in.read(0, at), glsl::Type::Float);
      const Value other = convert(in.read(0, with_coord(at, last, partner)), glsl::Type::Float);
      const Value turned =
          own * read_broadcast(in, 1, angle) + select(is_first, -other, other) * read_broadcast(in, 2, angle);
      return narrow(select(at[last] < Coord(2 * pairs), turned, own), dtype);
    };
    return glsl::map_kernel(name, {.cost = 6, .reads = 2}, map);
  }
};

/// These, and then the options.
std::vector<Parameter> attention_parameters(std::vector<Parameter> own) {
  using enum Parameter::Kind;
  own.insert(own.end(), {named(File, "mask"), named(File, "bias"), flag("causal"), named(Integer, "past"),
                         named(Real, "scale"), named(Real, "softcap")});
  return own;
}

AttentionOptions attention_options(Rest a) {
  return {.mask = a.tensor("mask"),
          .bias = a.tensor("bias"),
          .causal = a.has("causal"),
          .past = a.integer("past"),
          .scale = a.has("scale") ? std::optional(a.real("scale")) : std::nullopt,
          .softcap = a.real("softcap")};
}

}  // namespace

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                 const AttentionOptions& options) {
  return attend("attention", {queries, keys, values}, options);
}

Tensor ops::attention_in_form(const Tensor& queries, const Tensor& keys, const Tensor& values,
                              const AttentionOptions& options, const AttentionForm& form) {
  return attend("attention", {queries, keys, values}, options, form);
}

Tensor attention_scores(const Tensor& queries, const Tensor& keys, const AttentionOptions& options) {
  return attend("attention_scores", {queries, keys}, options);
}

Tensor rotary_embedding(const Tensor& x, const Tensor& cosines, const Tensor& sines,
                        const RotaryOptions& options) {
  return graph::make(RotaryEmbedding{options.interleaved}, {x, cosines, sines});
}

OpEntries ops::attention_entries() {
  using enum Parameter::Kind;
  return {
      {"attention", "For each query in x, a mean of values weighted by their keys' scores",
       attention_parameters({required(File, "keys"), required(File, "values")}),
       [](First x, Rest a) -> OpResults {
         return attention(x, a.tensor("keys"), a.tensor("values"), attention_options(a));
       }},
      {"attention_scores", "Those scores, before the softmax", attention_parameters({required(File, "keys")}),
       [](First x, Rest a) -> OpResults {
         return attention_scores(x, a.tensor("keys"), attention_options(a));
       }},
      {"rotary_embedding",
       "Rotates pairs of elements along the last axis",
       {required(File, "cosines"), required(File, "sines"), flag("interleaved")},
       [](First x, Rest a) -> OpResults {
         return rotary_embedding(x, a.tensor("cosines"), a.tensor("sines"), {a.has("interleaved")});
       }},
  };
}

}  // namespace tessera
