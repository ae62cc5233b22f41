// Where each pass of a plan gets its tensors from, for debuggers.

#include <algorithm>
#include <cstring>

#include "engine/run/compiled_plan.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

using unstable::PassSource;

/// The inverse of how the planner turns a small constant into uniform words.
Array values_in(const std::vector<std::int32_t>& words, const glsl::Source& source) {
  const DType dtype = is_float(source.dtype)         ? DType::Float32
                      : source.dtype == DType::Int64 ? DType::Int64
                                                     : DType::Int32;
  Array values = Array::zeros(source.layout.shape, dtype);
  std::memcpy(values.bytes.data(), words.data(), values.bytes.size());
  return values;
}

}  // namespace

void CompiledPlan::name_vertices() {
  const std::vector<Vertex>& vertices = lowered_.graph.vertices;
  vertex_names_.reserve(vertices.size());
  for (const Vertex& vertex : vertices) {
    // A weight that is transposed or decoded would otherwise have the name of the layer that reads it.
    const auto largest = std::ranges::max_element(
        vertex.inputs, {}, [&](int input) { return vertices[input].shape.elements(); });
    const bool is_derived =
        !vertex.varies && largest != vertex.inputs.end() && !vertex_names_[*largest].empty();
    vertex_names_.push_back(is_derived ? vertex_names_[*largest] : vertex.name);
  }
  for (const auto& [kind, nodes] :
       {std::pair{PassSource::Kind::Argument, &inputs_}, {PassSource::Kind::State, &states_}}) {
    for (std::size_t position = 0; position < nodes->size(); ++position) {
      const std::vector<NodePtr> parts = real_nodes((*nodes)[position]);
      for (std::size_t part = 0; part < parts.size(); ++part) {
        if (const std::optional<int> vertex = vertex_of(*parts[part]))
          placeholder_sources_[*vertex] = {kind, position, part, (*nodes)[position]->name};
      }
    }
  }
}

void CompiledPlan::describe_sources(std::vector<unstable::PassInfo>& passes) const {
  const std::vector<Buffer>& buffers = steps().buffers;
  std::unordered_map<int, PassSource> written;  // By buffer.
  for (std::size_t position = 0; position < pass_count(); ++position) {
    const Step& step = pass(position);
    int sampler = 0;
    for (std::size_t i = 0; i < step.bindings.size(); ++i) {
      const Binding& binding = step.bindings[i];
      const glsl::Source& read = step.pass.sources[i];
      if (read.kind == glsl::Source::Kind::Empty || binding.turn_of) continue;
      const int base = binding.buffer ? buffers[*binding.buffer].base : -1;
      const int vertex = binding.buffer ? buffers[base].vertex : binding.vertex;
      PassSource source{.name = vertex_names_[vertex]};
      if (const auto earlier = written.find(base); earlier != written.end()) {
        source = earlier->second;
      } else if (const auto given = placeholder_sources_.find(vertex); given != placeholder_sources_.end()) {
        source = given->second;
      } else if (binding.buffer) {
        source.position = static_cast<std::size_t>(*binding.buffer);
        if (is_ready_ && !buffers[base].varies) source.constant = Access::tensor(node_for(*binding.buffer));
      } else {
        source.constant = Access::tensor(make_host_node(core_, values_in(binding.words, read)));
      }
      if (read.image_unit) {
        source.variable = fmt::format("image{}", *read.image_unit);
      } else if (read.kind != glsl::Source::Kind::Uniform) {
        source.variable = fmt::format("input{}", sampler++);
      }
      passes[position].sources.push_back(std::move(source));
    }
    for (std::size_t part = 0; part < step.outputs.size(); ++part)
      written[step.outputs[part]] = {PassSource::Kind::Pass, position, part, step.description.name};
    // After a turn, a loop's variable holds what was written as its next value.
    if (step.loop == no_loop) continue;
    const bool ends_loop = position + 1 == pass_count() || pass(position + 1).loop != step.loop;
    for (const auto& [present, next] : steps().loops[step.loop].variables) {
      if (ends_loop && written.contains(next)) written[present] = written.at(next);
    }
  }
  for (std::size_t output = 0; output < outputs_.size(); ++output) {
    for (const Part& part : outputs_[output]) {
      const auto writer =
          part.result ? written.find(buffers[steps().results[*part.result]].base) : written.end();
      if (writer != written.end())
        passes[*writer->second.position].results.emplace_back(output, writer->second.part);
    }
  }
}

}  // namespace tessera::detail
