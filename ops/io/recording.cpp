#include <tessera/unstable/recording.hpp>

#include <algorithm>

#include <tessera/ops/elementwise.hpp>

#include "ops/io/glsl_names.hpp"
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

void describe_storage(Record& record, const TextureLayout& layout) {
  record.shape = layout.shape;
  record.layout = to_string(layout);
  record.float16_storage = layout.encoding == Encoding::Float16;
  record.texture_bytes = layout.bytes();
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
  if (const auto texture = physical_texture(tensor)) describe_storage(record, texture->layout);
  entries.push_back({std::move(record), tensor});
}

std::vector<std::size_t> Recording::add_passes(
    const std::vector<PassInfo>& passes,
    const std::function<std::optional<std::size_t>(const PassSource&)>& find) {
  std::vector<std::size_t> firsts;
  firsts.reserve(passes.size());
  for (const PassInfo& pass : passes) {
    Record record{.name = pass.name, .ops = pass.ops, .names = pass.names, .shape = pass.shape};
    std::vector<io::GlslName> variables;
    for (const PassSource& source : pass.sources) {
      const std::optional<std::size_t> entry =
          source.kind == PassSource::Kind::Pass ? firsts[*source.position] + source.part : find(source);
      record.sources.push_back({entry ? entries[*entry].record.name : source.name, entry});
      if (!source.variable.empty()) variables.push_back({source.variable, record.sources.back().name});
    }
    record.glsl = io::with_names(pass.glsl, variables);
    firsts.push_back(entries.size());
    if (pass.outputs.empty()) entries.push_back({record});
    for (std::size_t i = 0; i < pass.outputs.size(); ++i) {
      if (pass.outputs.size() > 1) record.name = fmt::format("{}:{}", pass.name, i);
      describe_storage(record, pass.outputs[i]);
      entries.push_back({record});
    }
  }
  return firsts;
}

Recording record_step(const Plan& plan, const std::vector<Argument>& arguments,
                      const std::vector<Target>& targets) {
  const Engine engine = engine_of(plan);
  std::vector<double> milliseconds;
  const std::vector<std::vector<Tensor>> outputs = capture(plan, arguments, targets, &milliseconds);

  Recording recording{.device = engine.device().renderer + ", " + engine.device().version};
  std::vector<std::size_t> argument_entries;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = arguments[i].name;
    argument_entries.push_back(recording.entries.size());
    recording.add({.role = Record::Role::Input, .name = name.empty() ? fmt::format("input {}", i) : name},
                  tensor_of(engine, arguments[i].value));
  }
  const std::vector<PassInfo> infos = passes(plan);
  const std::vector<std::size_t> firsts =
      recording.add_passes(infos, [&](const PassSource& source) -> std::optional<std::size_t> {
        if (source.kind != PassSource::Kind::Argument) return std::nullopt;
        // An argument that is given by name can stand anywhere.
        const auto named = std::ranges::find(arguments, source.name, &Argument::name);
        const bool is_named = !source.name.empty() && named != arguments.end();
        return argument_entries[is_named ? named - arguments.begin() : *source.position] + source.part;
      });
  std::vector<Record::Source> drawings(targets.size());
  for (std::size_t i = 0; i < infos.size(); ++i) {
    // Only a pass's first output has its time, so that the times add up to the step's.
    recording.entries[firsts[i]].record.milliseconds = milliseconds[i];
    for (std::size_t k = 0; k < outputs[i].size(); ++k)
      recording.entries[firsts[i] + k].tensor = outputs[i][k];
    if (infos[i].target) drawings[*infos[i].target] = {infos[i].name, firsts[i]};
  }
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (const auto* texture = std::get_if<TextureView>(&targets[i])) {
      recording.add(
          {.role = Record::Role::Output, .name = fmt::format("target {}", i), .sources = {drawings.at(i)}},
          engine.snapshot(*texture));
    }
  }
  return recording;
}

}  // namespace tessera::unstable
