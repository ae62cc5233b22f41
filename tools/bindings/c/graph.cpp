// Ops, kernels and models.

#include <algorithm>

#include "tools/bindings/c/handles.hpp"
#include "tools/bindings/calls.hpp"

using namespace tessera;
using namespace tessera::c;

namespace {

bindings::OpCall::Item item_from(const TesseraValue& value) {
  switch (value.kind) {
    case TESSERA_TENSOR:
      return tensor_of(static_cast<const TesseraTensor*>(value.object));
    case TESSERA_INTEGER:
      return Number(value.integers[0]);
    case TESSERA_REAL:
      return Number(value.real);
    case TESSERA_TEXT:
      return std::string(&given(static_cast<const char*>(value.object), "a text"));
    case TESSERA_SLICE:
      return Slice{value.integers[0], value.integers[1], value.integers[2]};
    default:
      refuse("an op takes tensors, numbers, text and slices; tessera_snapshot makes a tensor of a texture");
  }
}

std::vector<Tensor> call_op(const char* name, const TesseraTensor* x, std::span<const TesseraValue> values) {
  const Tensor& first = tensor_of(x);
  const unstable::OpEntry* op = unstable::find_op(&given(name, "the op's name"));
  if (op == nullptr) refuse(fmt::format("there is no op '{}'", name));
  bindings::OpCall call(*op);
  for (const TesseraValue& value : values)
    call.add(call.parameter(text_or_nothing(value.name)), item_from(value));
  return call(first).tensors;
}

const models::Network& network_of(const TesseraNetwork* handle) { return given(handle, "the network").value; }

const char* name_of(const std::vector<models::Port>& ports, std::size_t index) {
  return index < ports.size() ? ports[index].name.c_str() : nullptr;
}

std::vector<Tensor> inputs_for(const models::Network& network, std::span<const TesseraValue> values) {
  const std::vector<models::Port>& ports = network.model().inputs();
  if (values.size() != ports.size())
    refuse(fmt::format("the model takes {} input(s), not {}", ports.size(), values.size()));
  std::vector<Tensor> inputs(ports.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string name = text_or_nothing(values[i].name);
    const std::size_t place =
        name.empty() ? i : std::ranges::find(ports, name, &models::Port::name) - ports.begin();
    if (place == ports.size()) refuse(fmt::format("the model has no input '{}'", name));
    if (inputs[place] || values[i].kind != TESSERA_TENSOR)
      refuse(fmt::format("the model's input '{}' takes one tensor", ports[place].name));
    inputs[place] = tensor_of(static_cast<const TesseraTensor*>(values[i].object));
  }
  return inputs;
}

}  // namespace

const char* tessera_op_name(size_t index) {
  return guarded<const char*>(nullptr, [&]() -> const char* {
    static const std::vector<std::string> names = [] {
      std::vector<std::string> all;
      for (const unstable::OpFamily& family : unstable::op_families()) {
        for (const unstable::OpEntry& op : family.ops) all.emplace_back(op.name);
      }
      return all;
    }();
    return index < names.size() ? names[index].c_str() : nullptr;
  });
}

TesseraTensor* tessera_op(const char* name, const TesseraTensor* x, const TesseraValue* values,
                          size_t count) {
  TesseraTensor* result = nullptr;
  tessera_op_results(name, x, values, count, &result, 1);
  return result;
}

int tessera_op_results(const char* name, const TesseraTensor* x, const TesseraValue* values, size_t count,
                       TesseraTensor** results, size_t room) {
  return guarded(-1, [&] { return hand_out(call_op(name, x, list_of(values, count)), results, room); });
}

TesseraKernel* tessera_kernel(const char* text) {
  return made<TesseraKernel>([&] { return CustomKernel::parse(&given(text, "the kernel's text")); });
}

void tessera_kernel_release(TesseraKernel* kernel) { delete kernel; }

int tessera_kernel_apply(const TesseraKernel* kernel, TesseraEngine* engine, const TesseraValue* values,
                         size_t count, TesseraTensor** results, size_t room) {
  return guarded(-1, [&] {
    const CustomKernel& it = given(kernel, "the kernel").value;
    std::vector<Tensor> inputs;
    std::vector<TesseraValue> uniforms;
    KernelCall call;
    for (const TesseraValue& value : list_of(values, count)) {
      if (value.name != nullptr) {
        uniforms.push_back(value);
      } else if (value.kind == TESSERA_TENSOR) {
        inputs.push_back(tensor_of(static_cast<const TesseraTensor*>(value.object)));
      } else if (value.kind == TESSERA_INTEGER) {
        (call.shape ? *call.shape : call.shape.emplace()).push_back(value.integers[0]);
      } else {
        refuse("a kernel's uniforms need their names");
      }
    }
    call.uniforms = arguments_from(uniforms);
    const Engine& owner = engine_of(engine);
    return hand_out(inputs.empty() ? it.generate(owner, call) : it(inputs, call), results, room);
  });
}

TesseraNetwork* tessera_network_load(TesseraEngine* engine, const char* path) {
  return made<TesseraNetwork>([&] {
    const Engine& owner = engine_of(engine);
    return models::Network(owner, models::Model::load(&given(path, "the path")));
  });
}

TesseraNetwork* tessera_network_parse(TesseraEngine* engine, const void* file, size_t bytes) {
  return made<TesseraNetwork>([&] {
    const Engine& owner = engine_of(engine);
    return models::Network(owner, models::Model::parse(list_of(static_cast<const std::byte*>(file), bytes)));
  });
}

void tessera_network_release(TesseraNetwork* network) { delete network; }

const char* tessera_network_input_name(const TesseraNetwork* network, size_t index) {
  return guarded<const char*>(nullptr, [&] { return name_of(network_of(network).model().inputs(), index); });
}

const char* tessera_network_output_name(const TesseraNetwork* network, size_t index) {
  return guarded<const char*>(nullptr, [&] { return name_of(network_of(network).model().outputs(), index); });
}

int64_t tessera_network_input_size(const TesseraNetwork* network, size_t index, int axis) {
  return guarded<std::int64_t>(-1, [&]() -> std::int64_t {
    const std::vector<models::Port>& ports = network_of(network).model().inputs();
    if (index >= ports.size()) refuse(fmt::format("the model has {} input(s)", ports.size()));
    if (!ports[index].shape) return 0;
    Shape shape;
    for (const models::Dimension& dimension : *ports[index].shape)
      shape.push_back(dimension.size.value_or(0));
    return shape[axis];
  });
}

int tessera_network_apply(const TesseraNetwork* network, const TesseraValue* values, size_t count,
                          TesseraTensor** results, size_t room) {
  return guarded(-1, [&] {
    const models::Network& it = network_of(network);
    return hand_out(it.apply(inputs_for(it, list_of(values, count))), results, room);
  });
}

int tessera_network_run(const TesseraNetwork* network, const TesseraValue* values, size_t count,
                        TesseraTensor** results, size_t room) {
  return guarded(-1, [&] {
    const models::Network& it = network_of(network);
    return hand_out(it.run(inputs_for(it, list_of(values, count))), results, room);
  });
}
