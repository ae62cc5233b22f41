#include "engine/plan/kernel_graph.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "engine/plan/half_range.hpp"
#include "engine/plan/loops.hpp"
#include "tex_util/elements.hpp"

namespace tessera::detail {
namespace {

constexpr std::int64_t largest_uniform_tensor = 4;

bool is_known_to_fit(const Vertex& int64, const std::vector<Vertex>& vertices) {
  if (int64.is_held_by_loop()) return false;
  if (const glsl::Kernel* kernel = int64.kernel.get()) {
    const bool only_moves = kernel->traits.keeps_range || (kernel->map && kernel->traits.cost == 0);
    return only_moves && std::ranges::none_of(int64.inputs, [&](int input) {
             return vertices[input].needs_two_words() || is_float(vertices[input].dtype);
           });
  }
  if (!int64.stored.empty()) return int64.stored.front().encoding == Encoding::Int32;
  for (std::int64_t i = 0; int64.values && i < int64.shape.elements(); ++i) {
    if (!std::in_range<std::int32_t>(load<std::int64_t>(int64.values->bytes, i))) return false;
  }
  return int64.values != nullptr;
}

bool is_compressed(const Vertex& vertex, const std::vector<Vertex>& vertices) {
  if (!vertex.kernel || vertex.inputs.empty() || vertex.varies || vertex.loop != no_loop) return false;
  const Vertex& source = vertices[vertex.inputs.front()];
  const glsl::Traits& traits = vertex.kernel->traits;
  if (traits.decodes) return source.is_compressed || (!source.kernel && !source.is_uniform());
  return source.is_compressed && vertex.kernel->map && traits.cost == 0 && vertex.inputs.size() == 1;
}

/// A state needs a pass of its own that writes it in every step. So does a result that is a plan's texture or
/// number as it came.
void add_copies(KernelGraph& graph) {
  std::unordered_set<int> states;
  for (auto& [id, form] : graph.results) {
    const Vertex& source = graph.vertices[id];
    const bool is_argument =
        source.placeholder == Placeholder::Kind::Numbers || source.placeholder == Placeholder::Kind::Image;
    const bool is_written = source.kernel && !source.view_start && source.varies && !source.fits_one_word;
    if (!is_argument && (form != Form::State || (is_written && states.insert(id).second))) continue;
    Vertex copy{.shape = source.shape,
                .dtype = source.dtype,
                .kernel = copy_kernel(),
                .inputs = {id},
                .varies = true};
    id = copy.first_output = static_cast<int>(graph.vertices.size());
    graph.vertices.push_back(std::move(copy));
  }
}

}  // namespace

bool Vertex::is_uniform() const {
  if (placeholder) return placeholder == Placeholder::Kind::Numbers;
  if (role == LoopRole::Turn) return true;
  return values && stored.empty() && shape.elements() <= largest_uniform_tensor;
}

void complete(KernelGraph& graph, const DeviceProfile& device) {
  std::vector<Vertex>& vertices = graph.vertices;
  nest_loops(graph);
  for (Vertex& vertex : vertices) {
    vertex.is_wanted = vertex.is_held_by_loop();
    // Textures that are traded or handed out have the engine's precision.
    if (vertex.is_wanted) vertex.precision.reset();
    vertex.is_compressed = is_compressed(vertex, vertices);
    vertex.fits_one_word = vertex.dtype == DType::Int64 && is_known_to_fit(vertex, vertices);
    vertex.is_delicate = is_delicate(vertex, vertices, device.choices);
  }
  if (device.limits.float32_targets) keep_coordinates_exact(vertices);
  add_copies(graph);
  for (const KernelGraph::Result& result : graph.results) {
    vertices[result.vertex].is_wanted = true;
    if (result.form != Form::Any) vertices[result.vertex].precision.reset();
  }
}

}  // namespace tessera::detail
