#include <tessera/ops/kernel.hpp>

#include <algorithm>
#include <ranges>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/unstable/kernel.hpp>

#include "ops/custom/definition.hpp"
#include "ops/reduce/fold.hpp"
#include "ops/support/arguments.hpp"
#include "ops/support/schedules.hpp"

namespace tessera {

struct CustomKernel::State : ops::UserKernel {};

namespace {

/// As many as every device can write.
constexpr std::size_t outputs_in_a_pass = 4;
/// The most numbers in a tensor that still reaches shaders as uniforms.
constexpr std::size_t numbers_per_tensor = 4;

/// As the kernel sees them.
std::vector<Shape> input_shapes(const KernelDefinition& definition, const std::vector<Tensor>& inputs) {
  require(inputs.size() == definition.inputs.size(), "{}: the kernel takes {} input(s), but has {}",
          definition.name, definition.inputs.size(), inputs.size());
  std::vector<Shape> shapes;
  for (const KernelInput& declared : definition.inputs) {
    const Tensor& input = inputs[shapes.size()];
    ops::require_real(definition.name, input);
    require(declared.size == 1 || (input.rank() > 0 && input.shape()[-1] == declared.size),
            "{}: the input '{}' is a vector of {}, but the last axis of {} has another size", definition.name,
            declared.name, declared.size, input.shape());
    shapes.push_back(ops::without_vectors(input.shape(), declared.size));
  }
  return shapes;
}

Shape output_shape(const ops::UserKernel& kernel, const std::vector<Shape>& inputs,
                   std::optional<Shape> shape) {
  const std::string& op = kernel.definition.name;
  const bool given = shape.has_value();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!kernel.source.inputs[i].follows_output()) continue;
    const Shape& own = inputs[i];
    if (!given) shape = ops::broadcast_shapes(op, shape.value_or(own), own);
    require(ops::broadcasts_to(own, *shape),
            "{0}: the input '{1}' is {2}, which does not broadcast to {3}; use {1}_at", op,
            kernel.definition.inputs[i].name, own, *shape);
  }
  require(shape || !inputs.empty(), "{}: the kernel has no input, so the call must give a shape", op);
  const Shape result = shape ? *shape : inputs.front();
  ops::check_shape(op, result);
  return result;
}

void check_indexing(const ops::UserKernel& kernel, const std::vector<Shape>& inputs, const Shape& shape) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ops::KernelSource::InputUse& use = kernel.source.inputs[i];
    const std::string& name = kernel.definition.inputs[i].name;
    require(use.most_indices <= inputs[i].rank(),
            "{}:{}: '{}' is read with {} indices, but the input {} has rank {}", kernel.definition.origin,
            use.line, name, use.most_indices, inputs[i], inputs[i].rank());
    require(use.most_indices == 0 || inputs[i].elements() > 0 || shape.elements() == 0,
            "{}: the input '{}' is {}, which has nothing to read", kernel.definition.name, name, inputs[i]);
  }
}

/// What the call gives for each uniform, or else its default.
std::vector<Argument::Value> uniform_values(const KernelDefinition& definition,
                                            const std::vector<Argument>& given) {
  std::vector<Argument::Value> values;
  std::string names;
  for (const KernelUniform& uniform : definition.uniforms) {
    values.emplace_back(uniform.value);
    names += (names.empty() ? "" : ", ") + uniform.name;
  }
  for (const Argument& argument : given) {
    const auto found = std::ranges::find(definition.uniforms, argument.name, &KernelUniform::name);
    require(found != definition.uniforms.end(), "{}: there is no uniform '{}'; the kernel has {}",
            definition.name, argument.name, names.empty() ? "none" : names);
    require(std::ranges::count(given, argument.name, &Argument::name) == 1,
            "{}: the uniform '{}' is given twice", definition.name, argument.name);
    const auto* number = std::get_if<float>(&argument.value);
    values[found - definition.uniforms.begin()] =
        number ? std::vector<float>(found->size, *number) : argument.value;
  }
  return values;
}

/// Adds the tensors that hold the uniforms to `operands`. Numbers are packed, as a node has few inputs.
std::vector<ops::UniformSlot> bind_uniforms(const Engine& engine, const KernelDefinition& definition,
                                            const std::vector<Argument>& given,
                                            std::vector<Tensor>& operands) {
  const std::string& op = definition.name;
  const std::vector<Argument::Value> values = uniform_values(definition, given);
  const auto is_tensor = [](const Argument::Value& value) { return std::holds_alternative<Tensor>(value); };
  const std::size_t first_of_numbers = operands.size() + std::ranges::count_if(values, is_tensor);

  std::vector<ops::UniformSlot> slots;
  std::vector<float> packed;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const KernelUniform& uniform = definition.uniforms[i];
    if (const auto* tensor = std::get_if<Tensor>(&values[i])) {
      ops::require_real(op, *tensor);
      require(tensor->shape().elements() == uniform.size,
              "{}: the uniform '{}' takes {} number(s), but has {}", op, uniform.name, uniform.size,
              tensor->shape());
      for (int position = 0; position < uniform.size; ++position) {
        slots.push_back({static_cast<int>(operands.size()), position});
      }
      operands.push_back(*tensor);
      continue;
    }
    const auto* numbers = std::get_if<std::vector<float>>(&values[i]);
    require(numbers != nullptr && !numbers->empty(), "{}: the uniform '{}' needs numbers or a tensor", op,
            uniform.name);
    ops::check_numbers(op, uniform, *numbers);
    for (const float number : *numbers) {
      slots.push_back({static_cast<int>(first_of_numbers + packed.size() / numbers_per_tensor),
                       static_cast<int>(packed.size() % numbers_per_tensor)});
      packed.push_back(number);
    }
  }
  for (std::size_t first = 0; first < packed.size(); first += numbers_per_tensor) {
    const auto numbers =
        std::span(packed).subspan(first, std::min(numbers_per_tensor, packed.size() - first));
    operands.push_back(engine.tensor({std::ssize(numbers)}, numbers));
  }
  if (operands.size() > graph::max_kernel_inputs) {
    fail(ErrorCode::LimitExceeded,
         "{}: the inputs and uniforms take {} tensors, at four numbers to one, and the limit is {}; stack "
         "some",
         op, operands.size(), graph::max_kernel_inputs);
  }
  return slots;
}

glsl::Traits traits_of(const ops::UserKernel& kernel, const std::vector<Tensor>& operands, const Shape& shape,
                       int size) {
  const ops::KernelSource& source = kernel.source;
  const double rounds = source.has_loop ? static_cast<double>(kernel.definition.max_steps) : 1;
  double reads = 1;
  bool has_vectors = size > 1;
  for (int input = 0; input < std::ssize(source.inputs); ++input) {
    const ops::KernelSource::InputUse& use = source.inputs[input];
    const auto taps = std::ranges::count(source.taps, input, &ops::KernelSource::Tap::input);
    const int components = kernel.definition.inputs[input].size;
    has_vectors = has_vectors || components > 1;
    reads =
        std::max(reads, components * ((use.value ? 1 : 0) + static_cast<double>(taps) + use.calls * rounds));
  }
  // A vector uniform is read whole, which only matters where it could be taken for an operand of the result's
  // shape.
  const bool ambiguous =
      shape.elements() > 1 &&
      std::ranges::count(operands | std::views::drop(source.inputs.size()), shape, &Tensor::shape) > 0;
  return {.elementwise = source.is_elementwise() && !ambiguous && !has_vectors,
          .cost = source.cost * rounds,
          .reads = reads,
          .runs_on_host = false,
          .flops = 2 * source.cost * std::max(1.0, source.steps)};
}

/// An int64 as an `int`. Reads of what is made of it fail if a value does not fit.
Tensor checked_int32(const Tensor& x, const std::string& kernel, const std::string& input) {
  Tensor narrowed = cast(x, DType::Int32);
  const std::string message = fmt::format(
      "the kernel '{}' takes '{}' as an int, but an int64 value does not fit that", kernel, input);
  graph::add_check({narrowed}, any(not_equal(x, narrowed)), {ErrorCode::LimitExceeded, message});
  return narrowed;
}

/// Makes reads of `results` fail if any element of `overran` is true.
void check_steps(const KernelDefinition& definition, const std::vector<Tensor>& results,
                 const Tensor& overran) {
  const std::string op = definition.name + " (max_steps)";
  const Tensor failed = ops::reduce(
      op, overran, {ops::Fold::Greatest, ops::axis_set(op, all_axes, overran.shape())}, DType::Boolean);
  const std::string origin = definition.origin == definition.name ? "" : " in " + definition.origin;
  graph::add_check(
      results, failed,
      {ErrorCode::LimitExceeded,
       fmt::format("the kernel '{}'{} declares max_steps {}, but its loops did not end within that; "
                   "raise it, or split the work",
                   definition.name, origin, definition.max_steps)});
}

/// One call of a kernel.
class KernelApplication {
 public:
  KernelApplication(std::shared_ptr<const ops::UserKernel> kernel, const Engine& engine,
                    const std::vector<Tensor>& inputs, const KernelCall& call)
      : kernel_(std::move(kernel)), declared_(kernel_->definition), operands_(inputs) {
    const std::vector<Shape> shapes = input_shapes(declared_, inputs);
    shape_ = output_shape(*kernel_, shapes, call.shape);
    check_indexing(*kernel_, shapes, shape_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].dtype() == DType::Int64 && declared_.inputs[i].dtype == DType::Int32)
        operands_[i] = checked_int32(inputs[i], declared_.name, declared_.inputs[i].name);
    }
    slots_ = bind_uniforms(engine, declared_, call.uniforms, operands_);
    // A node finds its engine through an input.
    if (inputs.empty() && (operands_.empty() || operands_.front().engine() != engine))
      operands_.push_back(engine.tensor({}, {0}));
    ops::require_same_engine(declared_.name, operands_);
  }

  [[nodiscard]] std::vector<Tensor> results() const {
    std::vector<Tensor> results(declared_.outputs.size());
    const bool counts_steps = kernel_->source.counts_steps && shape_.elements() > 0;
    Tensor overran;
    for (std::size_t first = 0; first < results.size(); ++first) {
      if (results[first]) continue;
      std::vector<int> written = outputs_with(first);
      if (counts_steps && !overran && written.size() < outputs_in_a_pass)
        written.push_back(ops::overrun_output);
      const std::vector<Tensor> computed = apply(written, declared_.outputs[first].size);
      for (std::size_t i = 0; i < written.size(); ++i)
        (written[i] == ops::overrun_output ? overran : results[written[i]]) = computed[i];
    }
    // Where no target was left for the overruns, one more pass runs the loops again.
    if (counts_steps)
      check_steps(declared_, results, overran ? overran : apply({ops::overrun_output}, 1).front());
    return results;
  }

 private:
  /// Those that one kernel writes, from this one on. Without loops or neighbours each output is a map of its
  /// own, and the driver drops what only the others need.
  [[nodiscard]] std::vector<int> outputs_with(std::size_t first) const {
    const std::size_t most = kernel_->source.is_elementwise() ? 1 : outputs_in_a_pass;
    std::vector<int> outputs;
    for (std::size_t i = first; i < declared_.outputs.size() && outputs.size() < most; ++i) {
      if (declared_.outputs[i].size == declared_.outputs[first].size) outputs.push_back(static_cast<int>(i));
    }
    return outputs;
  }

  [[nodiscard]] std::vector<Tensor> apply(const std::vector<int>& written, int size) const {
    Shape shape = shape_;
    if (size > 1) {
      ops::check_rank(declared_.name, shape.rank() + 1);
      shape.push_back(size);
    }
    const std::uint64_t key = glsl::hash_bytes(std::as_bytes(std::span(slots_)), kernel_->hash);
    glsl::Kernel made{.name = declared_.name,
                      .key = glsl::hash_bytes(std::as_bytes(std::span(written)), key),
                      .traits = traits_of(*kernel_, operands_, shape, size)};
    const auto run = [kernel = kernel_, slots = slots_, written, size](
                         glsl::Invocation& in, const std::vector<glsl::Index>& elements) {
      return run_user_kernel(in, *kernel, slots, elements, written, size);
    };
    if (kernel_->source.is_elementwise()) {
      made.map = [run](glsl::Invocation& in, const glsl::Index& at) { return run(in, {at}).front(); };
    } else {
      made.block = [run](glsl::Invocation& in, const glsl::Block& block) { return run(in, block.elements); };
    }
    if (size > 2 && made.block) {
      // An invocation that writes whole vectors runs `main` once for each.
      const int last = shape_.rank();
      const glsl::Schedule vectors{.name = "vectors",
                                   .stage = glsl::ShaderStage::Compute,
                                   .block = ops::with_size(Shape::filled(shape.rank(), 1), last, size)};
      made = ops::tuned(std::move(made), {.schedules = {vectors}, .output = {glsl::Packing::quad(last)}});
    }
    std::vector<DType> dtypes(written.size());
    std::ranges::transform(written, dtypes.begin(), [&](int output) {
      return output == ops::overrun_output ? DType::Boolean : declared_.outputs[output].dtype;
    });
    return graph::apply(std::move(made), operands_, shape, dtypes);
  }

  std::shared_ptr<const ops::UserKernel> kernel_;
  const KernelDefinition& declared_;
  std::vector<Tensor> operands_;
  std::vector<ops::UniformSlot> slots_;
  Shape shape_;  ///< Of the outputs, without their vectors.
};

}  // namespace

CustomKernel::CustomKernel(KernelDefinition definition)
    : state_(std::make_shared<State>(State{ops::checked_kernel(std::move(definition))})) {}

const KernelDefinition& CustomKernel::definition() const { return state_->definition; }

std::vector<Tensor> CustomKernel::operator()(const std::vector<Tensor>& inputs,
                                             const KernelCall& call) const {
  require(!inputs.empty(), "{}: the kernel takes {} input(s), but has none{}", definition().name,
          definition().inputs.size(), definition().inputs.empty() ? ", and so no engine; call generate" : "");
  return KernelApplication(state_, inputs.front().engine(), inputs, call).results();
}

std::vector<Tensor> CustomKernel::generate(const Engine& engine, const KernelCall& call) const {
  return KernelApplication(state_, engine, {}, call).results();
}

bool unstable::is_pointwise(const CustomKernel& kernel) {
  const ops::KernelSource source = ops::read_source(kernel.definition());
  return !source.uses_position && !source.uses_output_size &&
         std::ranges::none_of(source.inputs,
                              [](const auto& use) { return use.size || use.most_indices > 0; });
}

}  // namespace tessera
