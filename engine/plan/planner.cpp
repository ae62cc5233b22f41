#include "engine/plan/planner.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "engine/plan/layouts.hpp"
#include "engine/plan/loops.hpp"
#include "engine/plan/pixel_formats.hpp"
#include "glsl/host.hpp"
#include "tex_util/arithmetic.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

using glsl::PreferredLayout;
using glsl::Source;

std::vector<std::int32_t> words_of(const Array& values) {
  std::vector<std::int32_t> words;
  for (std::int64_t i = 0; i < values.shape.elements(); ++i) {
    const glsl::Value element = glsl::element_of(values, i);
    words.push_back(is_float(values.dtype) ? std::bit_cast<std::int32_t>(element.real())
                                           : static_cast<std::int32_t>(element.integer()));
    if (values.dtype == DType::Int64) words.push_back(static_cast<std::int32_t>(element.integer() >> 32));
  }
  return words;
}

bool streams(const glsl::Pass& pass) {
  constexpr std::int64_t larger_than_a_cache = std::int64_t{1} << 20;
  return pass.terms.back().shape.elements() >= larger_than_a_cache &&
         std::ranges::all_of(pass.terms, [](const glsl::Term& term) {
           return !term.kernel || term.kernel->traits.elementwise;
         });
}

class Planner {
 public:
  Planner(const KernelGraph& graph, const DeviceProfile& device, const VariantTable& variants,
          const Economy& economy)
      : graph_(graph), device_(device), variants_(variants), economy_(economy) {}

  Steps run(const std::vector<Group>& groups) && {
    collect_preferences();
    steps_.buffers.reserve(graph_.vertices.size());
    steps_.steps.reserve(groups.size());
    for (const Group& group : groups) {
      if (!add_view(group)) add_pass(group);
    }
    for (const KernelGraph::Result& result : graph_.results) steps_.results.push_back(result_buffer(result));
    for (const auto& [bounds, variables, parent] : graph_.loops) {
      Loop& loop = steps_.loops.emplace_back(Loop{bounds, parent});
      for (const auto& [present, next] : variables)
        loop.variables.emplace_back(buffers_of(present).front(), buffers_of(next).front());
    }
    gather_loops(steps_);
    return std::move(steps_);
  }

 private:
  struct Holding {
    std::vector<int> buffers;
    std::optional<Packing> preferred;
    bool is_standard = false;
  };

  [[nodiscard]] const Vertex& vertex(int id) const { return graph_.vertices[id]; }

  [[nodiscard]] PreferredLayout preference_of(const Vertex& user, std::size_t position) const {
    const glsl::Tuning* tuning = user.kernel->tuning.get();
    const bool counts =
        tuning != nullptr && position < tuning->inputs.size() && device_.choices.layout == Layout::Packed;
    return counts ? tuning->inputs[position] : PreferredLayout{};
  }

  /// The weight that a vertex decodes, or else the vertex.
  [[nodiscard]] int undecoded(int id) const {
    while (vertex(id).is_compressed && vertex(id).kernel->traits.decodes) id = vertex(id).inputs.front();
    return id;
  }

  [[nodiscard]] bool is_wanted(const Group& group) const {
    return std::ranges::any_of(group.outputs, [&](int id) { return vertex(id).is_wanted; });
  }

  void collect_preferences() {
    holdings_.resize(graph_.vertices.size());
    for (const Vertex& user : graph_.vertices) {
      for (std::size_t position = 0; position < user.inputs.size(); ++position) {
        const PreferredLayout preference = preference_of(user, position);
        std::optional<Packing>& preferred = holdings_[undecoded(user.inputs[position])].preferred;
        if (preference.packing && (preference.insists || !preferred)) preferred = preference.packing;
      }
    }
    for (const auto& [id, form] : graph_.results) holdings_[id].is_standard |= form != Form::Any;
    for (std::size_t id = 0; id < holdings_.size(); ++id)
      holdings_[id].is_standard |= graph_.vertices[id].is_held_by_loop();
  }

  // ---- Buffers.

  int add_buffer(int id, Buffer::Origin origin, const TextureLayout& layout) {
    const Vertex& v = vertex(id);
    const auto index = static_cast<int>(steps_.buffers.size());
    // Weights stay with their tensors, so that other plans share them. So does what the user can still ask
    // for.
    const bool outlives = graph_.is_replayed ? !v.varies && (v.is_shared || v.is_wanted || !v.kernel)
                                             : v.is_shared || v.is_wanted || v.was_fused || !v.kernel;
    const bool is_new = origin != Buffer::Origin::Stored && origin != Buffer::Origin::Given;
    steps_.buffers.push_back(
        {.origin = origin,
         .vertex = id,
         .dtype = v.dtype,
         .layout = layout,
         .base = index,
         .varies = v.varies,
         .is_kept = outlives && is_new && v.changes_in() == no_loop && layout.encoding != Encoding::Word});
    holdings_[id].buffers.push_back(index);
    return index;
  }

  /// A weight with a number for each channel would leave most of each 2x2 texel empty.
  [[nodiscard]] Packing upload_packing(const Vertex& tensor) const {
    const Packing usual = result_packing(device_, tensor);
    const auto* const axis = std::ranges::find(tensor.shape, tensor.shape.elements());
    const bool is_list = graph_.is_replayed && usual == Packing::square() && axis != tensor.shape.end();
    return is_list ? Packing::quad(static_cast<int>(axis - tensor.shape.begin())) : usual;
  }

  /// The buffers that hold a vertex. A leaf gets its first ones here.
  const std::vector<int>& buffers_of(int id) {
    const Vertex& tensor = vertex(id);
    Holding& holding = holdings_[id];
    if (!holding.buffers.empty()) return holding.buffers;
    for (const TextureLayout& layout : tensor.stored) add_buffer(id, Buffer::Origin::Stored, layout);
    if (tensor.placeholder)
      steps_.given[id] =
          add_buffer(id, Buffer::Origin::Given, standard_layout(device_, tensor.shape, tensor.dtype));
    if (holding.buffers.empty()) {
      const Packing packing = tensor.is_wanted ? result_packing(device_, tensor)
                                               : holding.preferred.value_or(upload_packing(tensor));
      add_buffer(id, Buffer::Origin::Uploaded,
                 layout_for(device_, tensor.shape, packing,
                            encoding_for(device_, tensor, vertex(id).is_delicate && !holding.is_standard)));
    }
    return holding.buffers;
  }

  template <class Suits>
  std::optional<int> find_buffer(int id, const Suits& suits) {
    for (const int buffer : buffers_of(id)) {
      if (suits(steps_.buffers[buffer].layout)) return buffer;
    }
    return std::nullopt;
  }

  int buffer_for(int id, const PreferredLayout& preference) {
    const Packing packing = preference.packing.value_or(result_packing(device_, vertex(id)));
    if (const auto found =
            find_buffer(id, [&](const TextureLayout& layout) { return layout.packing == packing; }))
      return *found;
    const int first = buffers_of(id).front();
    if (!preference.insists || steps_.buffers[first].layout.encoding == Encoding::Int64) return first;
    return convert(id, layout_for(device_, vertex(id).shape, packing, steps_.buffers[first].layout.encoding),
                   true);
  }

  int result_buffer(const KernelGraph::Result& result) {
    const int id = result.vertex;
    if (result.form == Form::Any) return buffer_for(id, {});
    const Vertex& v = vertex(id);
    const TextureLayout exact = result.form == Form::Words
                                    ? layout_for(device_, v.shape, Packing::single(), Encoding::Word)
                                : result.form == Form::Lent ? lent_layout(device_, v)
                                                            : standard_layout(device_, v.shape, v.dtype);
    const auto found = find_buffer(id, [&](const TextureLayout& layout) { return layout == exact; });
    return found ? *found : convert(id, exact, false);
  }

  /// Adds a pass that copies a vertex into another layout.
  int convert(int id, const TextureLayout& layout, bool is_temporary) {
    const Vertex& tensor = vertex(id);
    const int from = buffers_of(id).front();
    Step step{
        .bindings = {{.buffer = from, .vertex = id}}, .varies = tensor.varies, .loop = tensor.changes_in()};
    step.pass.sources = {{.dtype = tensor.dtype, .layout = steps_.buffers[from].layout}};
    step.pass.terms = {{.shape = tensor.shape, .dtype = tensor.dtype},
                       {copy_kernel().get(), 0, tensor.shape, tensor.dtype, {0}}};
    step.description = {.name = tensor.name.empty() ? "repack" : tensor.name + " (repacked)",
                        .ops = {"repack"}};
    schedule(step, step.pass.terms.back(), {layout},
             is_temporary && step.varies && economy_.planes == Planes::Everywhere ? Planes::Everywhere
                                                                                  : Planes::Nowhere);
    add_step(std::move(step), std::array{id});
    return steps_.steps.back().outputs.front();
  }

  /// A reshape or slice on its own needs no pass if it leaves texels whole.
  bool add_view(const Group& group) {
    const Vertex& v = vertex(group.result);
    if (!graph_.fuses || group.drawing || group.members.size() != 1 || holdings_[group.result].is_standard)
      return false;
    const auto first = v.view_start;
    if (!first || source_kind(vertex(v.inputs[0])) != Source::Kind::Texture) return false;
    const Buffer source = steps_.buffers[buffer_for(v.inputs[0], {})];
    const auto layout = view_layout(source.layout, v.shape, *first);
    const auto needed = v.is_wanted ? result_packing(device_, v) : holdings_[group.result].preferred;
    if (!layout || layout->packing != needed.value_or(layout->packing)) return false;
    const int view = add_buffer(group.result, Buffer::Origin::View, *layout);
    steps_.buffers[view].base = source.base;
    return true;
  }

  // ---- Passes.

  static Source::Kind source_kind(const Vertex& tensor) {
    if (tensor.is_empty()) return Source::Kind::Empty;
    if (tensor.is_uniform()) return Source::Kind::Uniform;
    return tensor.placeholder == Placeholder::Kind::Image ? Source::Kind::Borrowed : Source::Kind::Texture;
  }

  void add_source(Step& step, int id, const PreferredLayout& preference) {
    const Vertex& tensor = vertex(id);
    Source source{source_kind(tensor), tensor.dtype,
                  unplaced_layout(tensor.shape, Packing::single(), Encoding::Float32)};
    Binding binding{.vertex = id};
    if (source.kind == Source::Kind::Texture) {
      binding.buffer = buffer_for(id, preference);
      source.layout = steps_.buffers[*binding.buffer].layout;
    } else if (source.kind == Source::Kind::Borrowed) {
      source.layout = borrowed_layout(tensor.shape, tensor.format);
      source.srgb = describe(tensor.format).is_srgb;
      source.sampler = tensor.sampler;
    } else if (tensor.values) {
      binding.words = words_of(*tensor.values);
    }
    if (!binding.buffer && !tensor.is_empty() && tensor.placeholder) binding.placeholder = id;
    if (tensor.role == LoopRole::Turn) binding.turn_of = tensor.role_in;
    step.pass.terms.push_back(
        {.source = static_cast<int>(step.bindings.size()), .shape = tensor.shape, .dtype = tensor.dtype});
    step.pass.sources.push_back(source);
    step.bindings.push_back(std::move(binding));
  }

  /// Returns the term of each vertex.
  std::unordered_map<int, int> add_terms(Step& step, const Group& group) {
    std::unordered_map<int, int> terms;
    constexpr std::size_t usual_sources = 3;
    step.pass.sources.reserve(usual_sources);
    step.bindings.reserve(usual_sources);
    step.pass.terms.reserve(group.members.size() + usual_sources);
    const auto ensure_source = [&](int id, const PreferredLayout& preference) {
      if (std::ranges::binary_search(group.members, id) ||
          !terms.try_emplace(id, step.pass.terms.size()).second)
        return;
      add_source(step, id, preference);
    };
    // The lead's preferences come first, since a tensor is only bound once.
    for (std::size_t position = 0; group.lead && position < vertex(*group.lead).inputs.size(); ++position) {
      const int input = vertex(*group.lead).inputs[position];
      ensure_source(std::ranges::binary_search(group.members, input) ? undecoded(input) : input,
                    preference_of(vertex(*group.lead), position));
    }
    for (const int member : group.members) {
      const Vertex& v = vertex(member);
      glsl::Term term{.kernel = v.kernel.get(), .shape = v.shape, .dtype = v.dtype};
      for (const int input : v.inputs) {
        ensure_source(input, {});
        term.inputs.push_back(terms.at(input));
      }
      terms[member] = static_cast<int>(step.pass.terms.size());
      step.pass.terms.push_back(std::move(term));
    }
    ensure_source(group.result, {});
    return terms;
  }

  [[nodiscard]] Packing output_packing(const Group& group, const Step& step) const {
    const Vertex& tensor = vertex(group.result);
    if (std::ranges::any_of(group.outputs, [&](int id) { return vertex(id).needs_two_words(); }))
      return Packing::single();
    // No texel of a stack holds parts of two turns.
    if (step.stacks && device_.choices.layout == Layout::Packed)
      return Packing::quad(tensor.shape.rank() - 1);
    if (is_wanted(group) || device_.choices.layout != Layout::Packed) return result_packing(device_, tensor);
    const glsl::Tuning* tuning = group.lead ? vertex(*group.lead).kernel->tuning.get() : nullptr;
    const PreferredLayout own = tuning != nullptr ? tuning->output : PreferredLayout{};
    if (const auto preferred = holdings_[group.result].preferred; preferred && !own.insists)
      return *preferred;
    if (own.packing) return *own.packing;
    // Between convolutions, whatever keeps the channels keeps their packing.
    for (const Source& source : step.pass.sources) {
      const TextureLayout& layout = source.layout;
      if (layout.packing.kind == Packing::Kind::Quad && layout.shape.rank() == tensor.shape.rank() &&
          tensor.shape[layout.packing.axis] >= 3 && source.kind == Source::Kind::Texture) {
        return layout.packing;
      }
    }
    return result_packing(device_, tensor);
  }

  void add_pass(const Group& group) {
    const Vertex& result = vertex(group.result);
    Step step{.drawing = group.drawing,
              .varies = group.drawing || result.varies,
              .loop = result.loop,
              .stacks = result.role == LoopRole::Stack};
    const auto terms = add_terms(step, group);
    if (graph_.is_replayed) describe_group(step.description, group);
    if (group.drawing) {
      const KernelGraph::Picture& drawing = graph_.drawings[*group.drawing];
      step.pass.schedule.name = "fragment";
      step.pass.surface = surface_for(drawing.style, device_.features);
      step.wants_compute =
          !drawing.style.blends &&
          usual_stage(device_, vertex(drawing.vertex).shape.elements() / 4) == glsl::ShaderStage::Compute &&
          takes_image_stores(drawing.style.format) && device_.stores_images_of(step.pass.surface->encoding);
      fit_to_driver(device_, step.pass);
      return add_step(std::move(step), {});
    }
    const Packing packing = output_packing(group, step);
    const bool is_standard =
        std::ranges::any_of(group.outputs, [&](int id) { return holdings_[id].is_standard; });
    std::vector<TextureLayout> layouts;
    for (const int id : group.outputs) {
      const Vertex& v = vertex(id);
      const bool keeps_float32 = (v.kernel->traits.keeps_float32 || v.is_delicate) && !is_standard;
      layouts.push_back(layout_for(device_, v.shape, packing, encoding_for(device_, v, keeps_float32)));
    }
    Planes planes = step.varies ? economy_.planes : Planes::WhereFaster;
    if (is_wanted(group)) planes = is_standard ? Planes::Nowhere : Planes::WhereFaster;
    if (const bool scatters = result.kernel->traits.scatters; step.stacks || scatters) {
      step.pass.schedule =
          scatters ? glsl::Schedule{"points", glsl::ShaderStage::Vertex} : glsl::Schedule{"fragment"};
      step.pass.outputs = layouts;
      fit_to_driver(device_, step.pass);
    } else {
      schedule(step, step.pass.terms[terms.at(group.lead.value_or(group.result))], layouts, planes);
    }
    add_step(std::move(step), group.outputs);
  }

  /// Adds a scheduled step, and the buffers of its outputs. If one draw cannot write them all, it is repeated
  /// for the rest.
  void add_step(Step step, std::span<const int> outputs) {
    step.element_work = work_per_element(step.pass);
    if (step.stacks) step.element_work /= static_cast<double>(step.pass.terms.back().shape[0]);
    step.budget = device_.pass_budget();
    step.flush_budget = std::max(step.budget, device_.rules().least_flushed_work);
    step.pass.is_sliced = !step.drawing && step.work() > step.budget;
    std::vector<TextureLayout>& layouts = step.pass.outputs;
    const std::size_t count = step.pass.schedule.stage == glsl::ShaderStage::Fragment
                                  ? outputs_in_one_draw(device_, layouts)
                                  : layouts.size();
    std::optional<Step> rest;
    if (count < layouts.size()) {
      rest = step;
      rest->pass.outputs.assign(layouts.begin() + static_cast<std::ptrdiff_t>(count), layouts.end());
      rest->pass.first_output += static_cast<int>(count);
      layouts.resize(count);
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (const auto width = economy_.widths.find(static_cast<int>(steps_.buffers.size()));
          width != economy_.widths.end()) {
        layouts[i].size.width = width->second;
        layouts[i].size.height = ceil_div(layouts[i].grid().elements(), width->second);
      }
      step.outputs.push_back(add_buffer(outputs[i], Buffer::Origin::Computed, layouts[i]));
    }
    steps_.steps.push_back(std::move(step));
    if (rest) add_step(std::move(*rest), outputs.subspan(count));
  }

  void schedule(Step& step, const glsl::Term& lead, const std::vector<TextureLayout>& outputs,
                Planes planes) {
    const glsl::Tuning* tuning = lead.kernel->tuning.get();
    glsl::Tuning streaming;
    if (streams(step.pass)) tuning = &(streaming = streaming_tuning(device_));
    std::vector<Choice> choices = choices_for(device_, tuning, outputs, planes, !lead.kernel->block);
    auto chosen = choices.begin();
    if (graph_.is_replayed || !variants_.empty()) {
      std::string& key = step.description.tuning_key;
      key = lead.kernel->name;
      for (const int input : lead.inputs) key += " " + to_string(step.pass.terms[input].shape);
      key += fmt::format(" to {} {}", lead.shape, to_string(outputs.front()));
      for (const Choice& choice : choices) step.description.variants.push_back(choice.schedule.name);
      const std::string forced = variants_.find(key);
      chosen =
          std::ranges::find_if(choices, [&](const Choice& choice) { return choice.schedule.name == forced; });
      if (chosen == choices.end()) chosen = choices.begin();
    }
    step.pass.schedule = chosen->schedule;
    step.pass.schedule.literal_sizes &= graph_.is_replayed && !device_.choices.shares_programs;
    step.pass.schedule.tests_all_edges = device_.choices.shares_programs;
    step.pass.outputs = std::move(chosen->outputs);
    fit_to_driver(device_, step.pass);
  }

  void describe_group(StepDescription& description, const Group& group) const {
    for (const int member : group.members) {
      const Vertex& v = vertex(member);
      const glsl::Kernel& kernel = *v.kernel;
      description.ops.push_back(kernel.name);
      if (!v.name.empty() && std::ranges::find(description.names, v.name) == description.names.end()) {
        description.names.push_back(v.name);
      }
      const double each = kernel.block ? kernel.traits.flops : std::min(1.0, kernel.traits.cost);
      description.flops += each * static_cast<double>(v.shape.elements());
    }
    description.name = vertex(group.result).name;
    if (description.name.empty())
      description.name = group.drawing ? "draw" : vertex(group.lead.value_or(group.result)).kernel->name;
  }

  const KernelGraph& graph_;
  const DeviceProfile& device_;
  const VariantTable& variants_;
  const Economy& economy_;
  std::vector<Holding> holdings_;
  Steps steps_;
};

}  // namespace

std::vector<int> Steps::buffers_of(const Step& step) const {
  std::vector<int> bases;
  bases.reserve(step.outputs.size() + step.bindings.size());
  bases = step.outputs;
  for (const Binding& binding : step.bindings) {
    if (binding.buffer) bases.push_back(buffers[*binding.buffer].base);
  }
  return bases;
}

glsl::Pass Step::as_compute() const {
  glsl::Pass computed = pass;
  computed.schedule.stage = glsl::ShaderStage::Compute;
  return computed;
}

double Step::work() const { return element_work * static_cast<double>(pass.terms.back().shape.elements()); }

Slices Step::slices(const glsl::Shader& shader) const {
  const bool has_points = shader.text.stage == glsl::ShaderStage::Vertex;
  return {shader.grid,
          has_points ? work() / static_cast<double>(shader.grid[0])
                     : element_work * static_cast<double>(shader.cell_elements),
          pass.is_sliced ? budget : std::numeric_limits<double>::infinity(),
          shader.text.stage == glsl::ShaderStage::Compute};
}

Slices Step::slices(std::int64_t width, std::int64_t height) const {
  return {{width, height, 1}, 4 * element_work, budget, false};
}

Steps plan_steps(const KernelGraph& graph, const std::vector<Group>& groups, const DeviceProfile& device,
                 const VariantTable& variants, const Economy& economy) {
  return Planner(graph, device, variants, economy).run(groups);
}

}  // namespace tessera::detail
