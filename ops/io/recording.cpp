#include <tessera/unstable/recording.hpp>

#include <tessera/ops/elementwise.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tex_util/require.hpp"

namespace tessera::unstable {
namespace {

Tensor tensor_of(const Engine& engine, const Argument::Value& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  if (const auto* texture = std::get_if<TextureView>(&value)) return engine.snapshot(*texture);
  if (const auto* number = std::get_if<float>(&value)) return engine.tensor({}, {*number});
  const auto& numbers = std::get<std::vector<float>>(value);
  return engine.tensor({std::ssize(numbers)}, numbers);
}

void add_pass(Recording& recording, const PassInfo& pass, const std::vector<Tensor>& outputs,
              double milliseconds) {
  Record record{.name = pass.name,
                .ops = pass.ops,
                .names = pass.names,
                .glsl = pass.glsl,
                .shape = pass.shape,
                .milliseconds = milliseconds};
  if (outputs.empty()) recording.entries.push_back({record});
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs.size() > 1) record.name = fmt::format("{}:{}", pass.name, i);
    recording.add(record, outputs[i]);
    record.milliseconds.reset();  // So that the times add up to the step's.
  }
}

}  // namespace

void Recording::add(Record record, const Tensor& tensor) {
  if (tensor.dtype() == DType::Complex64) {
    Record imaginary = record;
    record.name += ".real";
    imaginary.name += ".imag";
    add(std::move(record), real(tensor));
    add(std::move(imaginary), imag(tensor));
    return;
  }
  record.shape = tensor.shape();
  if (const auto texture = physical_texture(tensor)) {
    record.layout = to_string(texture->layout);
    record.float16_storage = texture->layout.encoding == Encoding::Float16;
    record.texture_bytes = texture->layout.bytes();
  }
  entries.push_back({std::move(record), tensor});
}

Recording record_step(const Plan& plan, const std::vector<Argument>& arguments,
                      const std::vector<Target>& targets) {
  const Engine engine = engine_of(plan);
  std::vector<double> milliseconds;
  const std::vector<std::vector<Tensor>> outputs = capture(plan, arguments, targets, &milliseconds);

  Recording recording{.device = engine.device().renderer + ", " + engine.device().version};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = arguments[i].name;
    recording.add({.role = Record::Role::Input, .name = name.empty() ? fmt::format("input {}", i) : name},
                  tensor_of(engine, arguments[i].value));
  }
  const std::vector<PassInfo> infos = passes(plan);
  for (std::size_t i = 0; i < infos.size(); ++i) add_pass(recording, infos[i], outputs[i], milliseconds[i]);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (const auto* texture = std::get_if<TextureView>(&targets[i])) {
      recording.add({.role = Record::Role::Output, .name = fmt::format("target {}", i)},
                    engine.snapshot(*texture));
    }
  }
  return recording;
}

}  // namespace tessera::unstable
