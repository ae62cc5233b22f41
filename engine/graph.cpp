#include "engine/graph.hpp"

#include <algorithm>

#include "engine/core.hpp"
#include "engine/evaluate.hpp"
#include "engine/node.hpp"
#include "glsl/host.hpp"
#include "tex_util/require.hpp"

namespace tessera::graph {
namespace {

using detail::Access;
using detail::Core;
using detail::NodePtr;

bool is_only_on_host(const NodePtr& node) { return node->host && node->storages.empty(); }

bool suits_host(const Core& core, const glsl::Kernel& kernel, const std::vector<NodePtr>& inputs,
                const Shape& shape) {
  const std::int64_t threshold = core.options().host_threshold;
  return kernel.traits.runs_on_host && shape.elements() < threshold &&
         std::ranges::all_of(
             inputs,
             [&](const NodePtr& input) {
               return is_only_on_host(input) && input->shape.elements() < threshold;
             });
}

/// The result, if it takes no pass.
std::optional<std::vector<Array>> on_host(const Core& core, const glsl::Kernel& kernel,
                                          const std::vector<NodePtr>& inputs, const Shape& shape,
                                          const std::vector<DType>& dtypes) {
  if (shape.elements() == 0) return glsl::run_on_host(kernel, {}, shape, dtypes);
  if (!suits_host(core, kernel, inputs, shape)) return std::nullopt;
  std::vector<const Array*> arrays;
  arrays.reserve(inputs.size());
  for (const NodePtr& input : inputs) arrays.push_back(input->host.get());
  return glsl::run_on_host(kernel, arrays, shape, dtypes);
}

std::vector<NodePtr> add_nodes(const std::shared_ptr<Core>& core, glsl::Kernel kernel,
                               std::vector<NodePtr> inputs, const Shape& shape,
                               const std::vector<DType>& dtypes) {
  core->require_open();
  for (const NodePtr& input : inputs) {
    require(input->core == core, "{}: its inputs belong to different engines", kernel.name);
    require(input->parts.empty(), "{}: complex64 is not supported; take real() or imag() first", kernel.name);
  }
  std::vector<NodePtr> outputs;
  if (auto arrays = on_host(*core, kernel, inputs, shape, dtypes)) {
    for (Array& array : *arrays) outputs.push_back(detail::make_host_node(core, std::move(array)));
    return outputs;
  }
  const bool keeps_one_word = (kernel.traits.keeps_range || (kernel.map && kernel.traits.cost == 0)) &&
                              std::ranges::none_of(inputs, [](const NodePtr& input) {
                                return input->needs_two_words() || is_float(input->dtype);
                              });
  const NodePtr fault = detail::fault_behind(inputs);
  const auto operation = std::make_shared<detail::Operation>(std::move(kernel), std::move(inputs));
  for (const DType dtype : dtypes) {
    const NodePtr& output = outputs.emplace_back(detail::make_node(core, shape, dtype));
    output->operation = operation;
    output->fits_one_word = keeps_one_word;
    output->fault = fault;
    if (dtypes.size() > 1) operation->outputs.push_back({output, dtype});
  }
  outputs.front()->share_texture();
  return outputs;
}

/// With `part`, complex tensors give their real (0) or imaginary (1) part.
std::vector<NodePtr> nodes_of(const std::vector<Tensor>& tensors, std::optional<int> part = std::nullopt) {
  std::vector<NodePtr> nodes;
  nodes.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    const NodePtr& node = Access::node(tensor);
    nodes.push_back(part && !node->parts.empty() ? node->parts[*part] : node);
  }
  return nodes;
}

const std::shared_ptr<Core>& core_of(const Tensor& tensor) { return Access::node(tensor)->core; }

void require_countable(const glsl::Kernel& kernel, const Shape& shape) {
  try {
    static_cast<void>(shape.elements());
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", kernel.name, error.what());
  }
}

}  // namespace

Tensor apply(glsl::Kernel kernel, const std::vector<Tensor>& inputs, const Shape& shape, DType dtype) {
  if (dtype != DType::Complex64) return apply(std::move(kernel), inputs, shape, std::vector{dtype}).front();
  require_countable(kernel, shape);
  const auto part = [&](int which) {
    return add_nodes(core_of(inputs.at(0)), kernel, nodes_of(inputs, which), shape, {DType::Float32}).front();
  };
  return Access::tensor(detail::make_complex_node(part(0), part(1)));
}

std::vector<Tensor> apply(glsl::Kernel kernel, const std::vector<Tensor>& inputs, const Shape& shape,
                          const std::vector<DType>& dtypes) {
  require_countable(kernel, shape);
  std::vector<Tensor> tensors;
  for (NodePtr& node : add_nodes(core_of(inputs.at(0)), std::move(kernel), nodes_of(inputs), shape, dtypes)) {
    tensors.push_back(Access::tensor(std::move(node)));
  }
  return tensors;
}

Tensor generate(const Engine& engine, glsl::Kernel kernel, const Shape& shape, DType dtype) {
  require_countable(kernel, shape);
  return Access::tensor(
      add_nodes(Access::core(engine).shared_from_this(), std::move(kernel), {}, shape, {dtype}).front());
}

Tensor scalar(const Engine& engine, const glsl::Value& constant, DType dtype) {
  // Of a complex number, this sets the real part.
  Array array = Array::zeros({}, dtype == DType::Complex64 ? DType::Float32 : dtype);
  glsl::set_element(array, 0, constant);
  array.dtype = dtype;
  array.bytes.resize(element_bytes(dtype));
  return engine.tensor(std::move(array));
}

void add_check(const std::vector<Tensor>& results, const Tensor& failed, const Error& error) {
  const std::shared_ptr<Core>& core = core_of(failed);
  const auto map = [](glsl::Invocation& in, const glsl::Index& at) {
    return select(in.read(0, at), in.read(1, at), 0);
  };
  const NodePtr number = detail::constant_fault(core, core->fault_messages().number_of(error));
  const NodePtr own = add_nodes(core, glsl::map_kernel("check", {.elementwise = true}, map),
                                {Access::node(failed), number}, {}, {DType::Int32})
                          .front();
  // A fault has none of its own, which would keep all earlier ones alive.
  own->fault.reset();
  const std::vector<NodePtr> nodes = nodes_of(results);
  const NodePtr fault = detail::first_fault(detail::fault_behind(nodes), own);
  for (const NodePtr& node : nodes) node->fault = fault;
}

Tensor pair_complex(const Tensor& real, const Tensor& imaginary) {
  require(core_of(real) == core_of(imaginary), "complex: its inputs belong to different engines");
  return Access::tensor(detail::make_complex_node(Access::node(real), Access::node(imaginary)));
}

Tensor real_part(const Tensor& complex) { return Access::tensor(Access::node(complex)->parts.at(0)); }
Tensor imaginary_part(const Tensor& complex) { return Access::tensor(Access::node(complex)->parts.at(1)); }

glsl::Device device_of(const Tensor& tensor) { return core_of(tensor)->schedule_device(); }
bool can_compute(const Tensor& tensor) { return core_of(tensor)->allows(glsl::ShaderStage::Compute); }

Drawing drawing(const Tensor& rgba, PixelFormat format, Filter filter) {
  return detail::Access::drawing({rgba, format, filter});
}

void draw_now(const Drawing& drawing, const Target& target) {
  detail::draw(detail::Access::request(drawing), target);
}

}  // namespace tessera::graph
