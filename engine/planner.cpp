#include "engine/planner.hpp"

#include <algorithm>
#include <bit>

#include "engine/fusion.hpp"
#include "engine/host_views.hpp"
#include "engine/layouts.hpp"
#include "engine/scheduler.hpp"
#include "glsl/host.hpp"
#include "tex_util/arithmetic.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

using Form = Wanted::Form;
using glsl::Source;
using glsl::Wish;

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

bool depends_on_placeholder(const NodePtr& node) {
  return std::ranges::any_of(
      pending_order({node}, [](const Node&) { return true; }), [](const Node* pending) {
        return std::ranges::any_of(pending->operation->inputs,
                                   [](const NodePtr& input) { return input->placeholder != nullptr; });
      });
}

/// A state needs a pass of its own that writes it. So does a result that is a plan's texture or number as it
/// came.
std::vector<Wanted> with_copies(std::vector<Wanted> wanted) {
  for (auto each = wanted.begin(); each != wanted.end(); ++each) {
    const NodePtr& node = each->node;
    const auto same_state = [&](const Wanted& other) {
      return other.form == Form::State && other.node == node;
    };
    const bool is_argument =
        node->placeholder && (node->is_uniform() || node->placeholder->kind == Placeholder::Kind::Image);
    const bool is_written = node->operation && !node->operation->kernel.traits.contiguous_from &&
                            !node->fits_one_word && std::none_of(wanted.begin(), each, same_state);
    if (is_argument || (each->form == Form::State && !(is_written && depends_on_placeholder(node))))
      each->node = make_copy_node(node);
    if (each->form == Form::State) each->node->fits_one_word = false;
  }
  return wanted;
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
  Planner(Core& core, const Request& request)
      : core_(core), request_(request), wanted_(with_copies(request.wanted)) {}

  Steps run() && {
    FusionRequest fusion{.drawings = request_.drawings,
                         .fuses = request_.fuses,
                         .is_replayed = request_.is_replayed,
                         .texture_units = core_.device().limits.texture_units,
                         .spares_compiler = core_.device().software,
                         .halves = {.are_stored = core_.options().precision == Precision::Float16,
                                    .are_all_there_is = !core_.device().limits.float32_targets,
                                    .host_threshold = core_.options().host_threshold}};
    for (const auto& [node, form] : wanted_) {
      fusion.wanted.push_back(node);
      if (form == Form::State) fusion.rewritten.push_back(node);
    }
    fusion_ = fuse(fusion);
    collect_wishes();
    for (const Group& group : fusion_.groups) {
      if (!add_view(group)) add_pass(group);
    }
    for (const Wanted& wanted : wanted_) steps_.results.push_back(result_buffer(wanted));
    for (Vertex& v : fusion_.vertices)
      v.node->was_fused |= v.operation && v.is_shared && !v.is_root && !request_.is_replayed;
    return std::move(steps_);
  }

 private:
  struct Holding {
    std::vector<int> buffers;
    std::optional<Packing> wished;
    bool is_standard = false;
  };

  [[nodiscard]] const Vertex& vertex(int id) const { return fusion_.vertices[id]; }

  [[nodiscard]] Wish wish_of(const Vertex& user, std::size_t position) const {
    const glsl::Tuning* tuning = user.operation->kernel.tuning.get();
    const bool counts =
        tuning != nullptr && position < tuning->inputs.size() && core_.options().layout == Layout::Packed;
    return counts ? tuning->inputs[position] : Wish{};
  }

  [[nodiscard]] bool is_wanted(const Group& group) const {
    return std::ranges::any_of(group.outputs, [&](int id) { return vertex(id).is_wanted; });
  }

  void collect_wishes() {
    holdings_.resize(fusion_.vertices.size());
    for (const Vertex& user : fusion_.vertices) {
      for (std::size_t position = 0; position < user.inputs.size(); ++position) {
        const Wish wish = wish_of(user, position);
        std::optional<Packing>& wished = holdings_[user.inputs[position]].wished;
        if (wish.packing && (wish.insists || !wished)) wished = wish.packing;
      }
    }
    for (const auto& [node, form] : wanted_)
      holdings_[fusion_.vertex_of.at(node.get())].is_standard |= form != Form::Any;
  }

  // ---- Buffers.

  int add_buffer(int id, Buffer::Origin origin, const TextureLayout& layout) {
    const Vertex& v = vertex(id);
    const auto index = static_cast<int>(steps_.buffers.size());
    // Weights stay with their nodes, so that other plans share them. So does what the user can still ask for.
    const bool outlives = request_.is_replayed
                              ? !v.varies && (v.is_shared || v.is_wanted || !v.operation)
                              : v.is_shared || v.is_wanted || v.node->was_fused || !v.operation;
    const bool is_new = origin != Buffer::Origin::Stored && origin != Buffer::Origin::Given;
    steps_.buffers.push_back({.origin = origin,
                              .node = v.node,
                              .dtype = v.node->dtype,
                              .layout = layout,
                              .base = index,
                              .values = origin == Buffer::Origin::Uploaded ? v.node->host : nullptr,
                              .varies = v.varies,
                              .is_kept = outlives && is_new && layout.encoding != Encoding::Word});
    holdings_[id].buffers.push_back(index);
    return index;
  }

  /// The buffers that hold a vertex. A leaf gets its first ones here.
  const std::vector<int>& buffers_of(int id) {
    const Node& node = *vertex(id).node;
    Holding& holding = holdings_[id];
    if (!holding.buffers.empty()) return holding.buffers;
    for (const Storage& storage : node.storages) {
      const int stored = add_buffer(id, Buffer::Origin::Stored, storage.layout);
      steps_.buffers[stored].texture = storage.texture;
    }
    if (node.placeholder) add_buffer(id, Buffer::Origin::Given, standard_layout(core_, node));
    if (holding.buffers.empty()) {
      const Packing packing =
          holding.wished && !vertex(id).is_wanted ? *holding.wished : result_packing(core_, node);
      add_buffer(id, Buffer::Origin::Uploaded,
                 layout_for(core_, node.shape, packing,
                            encoding_for(core_, node, vertex(id).is_delicate && !holding.is_standard)));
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

  int buffer_for(int id, const Wish& wish) {
    const Packing packing = wish.packing.value_or(result_packing(core_, *vertex(id).node));
    if (const auto found =
            find_buffer(id, [&](const TextureLayout& layout) { return layout.packing == packing; }))
      return *found;
    const int first = buffers_of(id).front();
    if (!wish.insists || steps_.buffers[first].layout.encoding == Encoding::Int64) return first;
    return convert(
        id, layout_for(core_, vertex(id).node->shape, packing, steps_.buffers[first].layout.encoding), true);
  }

  int result_buffer(const Wanted& wanted) {
    const int id = fusion_.vertex_of.at(wanted.node.get());
    if (wanted.form == Form::Any) return buffer_for(id, {});
    TextureLayout exact = lent_layout(core_, *wanted.node);
    if (wanted.form == Form::Words) {
      exact = layout_for(core_, wanted.node->shape, Packing::single(), Encoding::Word);
    } else if (wanted.form != Form::Lent) {
      exact = standard_layout(core_, *wanted.node);
    }
    const auto found = find_buffer(id, [&](const TextureLayout& layout) { return layout == exact; });
    return found ? *found : convert(id, exact, false);
  }

  /// Adds a pass that copies a vertex into another layout.
  int convert(int id, const TextureLayout& layout, bool is_temporary) {
    const Node& node = *vertex(id).node;
    const int from = buffers_of(id).front();
    Step step{.bindings = {{.buffer = from}}, .varies = vertex(id).varies};
    step.pass.sources = {{.dtype = node.dtype, .layout = steps_.buffers[from].layout}};
    step.pass.terms = {{.shape = node.shape, .dtype = node.dtype},
                       {&copy_kernel(), 0, node.shape, node.dtype, {0}}};
    step.description = {.name = node.name.empty() ? "repack" : node.name + " (repacked)", .ops = {"repack"}};
    schedule(step, step.pass.terms.back(), {layout},
             is_temporary && step.varies && request_.planes == Planes::Everywhere ? Planes::Everywhere
                                                                                  : Planes::Nowhere);
    add_outputs(step, {id});
    steps_.steps.push_back(std::move(step));
    return steps_.steps.back().outputs.front();
  }

  /// A reshape or slice on its own needs no pass if it leaves texels whole.
  bool add_view(const Group& group) {
    const Vertex& v = vertex(group.result);
    if (!request_.fuses || group.drawing || group.members.size() != 1 || holdings_[group.result].is_standard)
      return false;
    const auto first = v.operation->kernel.traits.contiguous_from;
    if (!first || source_kind(*vertex(v.inputs[0]).node) != Source::Kind::Texture) return false;
    const Buffer source = steps_.buffers[buffer_for(v.inputs[0], {})];
    const auto layout = view_layout(source.layout, v.node->shape, *first);
    const auto needed = v.is_wanted ? result_packing(core_, *v.node) : holdings_[group.result].wished;
    if (!layout || layout->packing != needed.value_or(layout->packing)) return false;
    const int view = add_buffer(group.result, Buffer::Origin::View, *layout);
    steps_.buffers[view].base = source.base;
    return true;
  }

  // ---- Passes.

  static Source::Kind source_kind(const Node& node) {
    if (node.is_empty()) return Source::Kind::Empty;
    if (node.is_uniform()) return Source::Kind::Uniform;
    const bool is_image = node.placeholder && node.placeholder->kind == Placeholder::Kind::Image;
    return is_image ? Source::Kind::Borrowed : Source::Kind::Texture;
  }

  void add_source(Step& step, int id, const Wish& wish) {
    const NodePtr& node = vertex(id).node;
    Source source{source_kind(*node), node->dtype,
                  unplaced_layout(node->shape, Packing::single(), Encoding::Float32)};
    Binding binding;
    if (source.kind == Source::Kind::Texture) {
      binding.buffer = buffer_for(id, wish);
      source.layout = steps_.buffers[*binding.buffer].layout;
    } else if (source.kind == Source::Kind::Borrowed) {
      source.layout = borrowed_layout(node->shape, node->placeholder->format);
      source.srgb = describe(node->placeholder->format).is_srgb;
    } else if (node->host) {
      binding.words = words_of(*node->host);
    }
    if (!binding.buffer && !node->is_empty() && node->placeholder) binding.placeholder = node;
    step.pass.terms.push_back(
        {.source = static_cast<int>(step.bindings.size()), .shape = node->shape, .dtype = node->dtype});
    step.pass.sources.push_back(source);
    step.bindings.push_back(std::move(binding));
  }

  /// Returns the term of each vertex.
  std::unordered_map<int, int> add_terms(Step& step, const Group& group) {
    std::unordered_map<int, int> terms;
    const auto ensure_source = [&](int id, const Wish& wish) {
      if (std::ranges::binary_search(group.members, id) ||
          !terms.try_emplace(id, step.pass.terms.size()).second)
        return;
      add_source(step, id, wish);
    };
    // The lead's wishes come first, since a tensor is only bound once.
    for (std::size_t position = 0; group.lead && position < vertex(*group.lead).inputs.size(); ++position) {
      ensure_source(vertex(*group.lead).inputs[position], wish_of(vertex(*group.lead), position));
    }
    for (const int member : group.members) {
      const Vertex& v = vertex(member);
      glsl::Term term{.kernel = &v.operation->kernel, .shape = v.node->shape, .dtype = v.node->dtype};
      for (const int input : v.inputs) {
        ensure_source(input, {});
        term.inputs.push_back(terms.at(input));
      }
      terms[member] = static_cast<int>(step.pass.terms.size());
      step.pass.terms.push_back(std::move(term));
      step.operations.push_back(v.operation);
    }
    ensure_source(group.result, {});
    return terms;
  }

  [[nodiscard]] Packing output_packing(const Group& group, const Step& step) const {
    const Node& node = *vertex(group.result).node;
    if (std::ranges::any_of(group.outputs, [&](int id) { return vertex(id).node->needs_two_words(); }))
      return Packing::single();
    if (is_wanted(group) || core_.options().layout != Layout::Packed) return result_packing(core_, node);
    const glsl::Tuning* tuning = group.lead ? vertex(*group.lead).operation->kernel.tuning.get() : nullptr;
    const Wish own = tuning != nullptr ? tuning->output : Wish{};
    if (const auto wished = holdings_[group.result].wished; wished && !own.insists) return *wished;
    if (own.packing) return *own.packing;
    // Between convolutions, whatever keeps the channels keeps their packing.
    for (const Source& source : step.pass.sources) {
      const TextureLayout& layout = source.layout;
      if (layout.packing.kind == Packing::Kind::Quad && layout.shape.rank() == node.shape.rank() &&
          node.shape[layout.packing.axis] >= 3 && source.kind == Source::Kind::Texture) {
        return layout.packing;
      }
    }
    return result_packing(core_, node);
  }

  void add_pass(const Group& group) {
    Step step{.drawing = group.drawing, .varies = group.drawing || vertex(group.result).varies};
    const auto terms = add_terms(step, group);
    if (request_.is_replayed) describe_group(step.description, group);
    if (group.drawing) {
      const DrawRequest& drawing = request_.drawings[*group.drawing];
      step.pass.schedule.name = "fragment";
      step.pass.surface = surface_for(drawing, core_.features().raw_srgb_writes);
      step.wants_compute =
          usual_stage(core_, drawing.rgba.shape().elements() / 4) == glsl::ShaderStage::Compute &&
          takes_image_stores(drawing.format);
      fit_to_driver(core_, step.pass);
    } else {
      const Packing packing = output_packing(group, step);
      const bool is_standard =
          std::ranges::any_of(group.outputs, [&](int id) { return holdings_[id].is_standard; });
      std::vector<TextureLayout> layouts;
      for (const int id : group.outputs) {
        const Vertex& v = vertex(id);
        const bool keeps_float32 =
            (v.operation->kernel.traits.keeps_float32 || v.is_delicate) && !is_standard;
        layouts.push_back(
            layout_for(core_, v.node->shape, packing, encoding_for(core_, *v.node, keeps_float32)));
      }
      Planes planes = step.varies ? request_.planes : Planes::WhereFaster;
      if (is_wanted(group)) planes = is_standard ? Planes::Nowhere : Planes::WhereFaster;
      schedule(step, step.pass.terms[terms.at(group.lead.value_or(group.result))], layouts, planes);
      add_outputs(step, group.outputs);
    }
    steps_.steps.push_back(std::move(step));
  }

  void add_outputs(Step& step, const std::vector<int>& vertices) {
    for (std::size_t i = 0; i < vertices.size(); ++i) {
      TextureLayout& layout = step.pass.outputs[i];
      if (const auto width = request_.widths.find(static_cast<int>(steps_.buffers.size()));
          width != request_.widths.end()) {
        layout.size.width = width->second;
        layout.size.height = ceil_div(layout.grid().elements(), width->second);
      }
      step.outputs.push_back(add_buffer(vertices[i], Buffer::Origin::Computed, layout));
    }
  }

  void schedule(Step& step, const glsl::Term& lead, const std::vector<TextureLayout>& outputs,
                Planes planes) {
    const glsl::Tuning* tuning = streams(step.pass) ? &streaming_tuning() : lead.kernel->tuning.get();
    std::vector<Choice> choices = choices_for(core_, tuning, outputs, planes, !lead.kernel->block);
    auto chosen = choices.begin();
    if (request_.is_replayed || !core_.variants().empty()) {
      std::string& key = step.description.tuning_key;
      key = lead.kernel->name;
      for (const int input : lead.inputs) key += " " + to_string(step.pass.terms[input].shape);
      key += fmt::format(" to {} {}", lead.shape, to_string(outputs.front()));
      for (const Choice& choice : choices) step.description.variants.push_back(choice.schedule.name);
      const std::string forced = core_.variants().find(key);
      chosen =
          std::ranges::find_if(choices, [&](const Choice& choice) { return choice.schedule.name == forced; });
      if (chosen == choices.end()) chosen = choices.begin();
    }
    step.pass.schedule = chosen->schedule;
    step.pass.schedule.literal_sizes &= request_.is_replayed;
    step.pass.outputs = chosen->outputs;
    fit_to_driver(core_, step.pass);
  }

  void describe_group(StepDescription& description, const Group& group) const {
    for (const int member : group.members) {
      const Vertex& v = vertex(member);
      const glsl::Kernel& kernel = v.operation->kernel;
      description.ops.push_back(kernel.name);
      if (!v.node->name.empty() &&
          std::ranges::find(description.names, v.node->name) == description.names.end()) {
        description.names.push_back(v.node->name);
      }
      const double each = kernel.block ? kernel.traits.flops : std::min(1.0, kernel.traits.cost);
      description.flops += each * static_cast<double>(v.node->shape.elements());
    }
    description.name = vertex(group.result).node->name;
    if (description.name.empty())
      description.name =
          group.drawing ? "draw" : vertex(group.lead.value_or(group.result)).operation->kernel.name;
  }

  Core& core_;
  const Request& request_;
  std::vector<Wanted> wanted_;
  Fusion fusion_;
  std::vector<Holding> holdings_;
  Steps steps_;
};

}  // namespace

std::vector<int> Steps::buffers_of(const Step& step) const {
  std::vector<int> bases = step.outputs;
  for (const Binding& binding : step.bindings) {
    if (binding.buffer) bases.push_back(buffers[*binding.buffer].base);
  }
  return bases;
}

Steps plan_steps(Core& core, const Request& request) {
  for (const Wanted& wanted : request.wanted)
    require(wanted.node->core.get() == &core, "a tensor belongs to another engine");
  for (const DrawRequest& drawing : request.drawings) {
    const Node& picture = *Access::node(drawing.rgba);
    require(picture.core.get() == &core, "a drawing belongs to another engine");
    require(
        picture.shape.rank() == 3 && picture.shape[2] == 4 && is_float(picture.dtype) && !picture.is_empty(),
        "a drawing is float [H, W, 4], not {} {}; make it with drawing()", picture.dtype, picture.shape);
  }
  return Planner(core, request).run();
}

}  // namespace tessera::detail
