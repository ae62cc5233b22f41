#include "engine/plan/fusion.hpp"

#include <algorithm>

namespace tessera::detail {
namespace {

// Costs are in multiply-adds for one element.
constexpr double fetch_cost = 4;
/// About what it costs to write a tensor and read it again.
constexpr double affordable_repetition = 24;
/// A block kernel that reads an element more often than this would redo index arithmetic in its loop.
constexpr double most_repeats_in_a_loop = 4;
/// Work behind a tensor that is worth keeping once it turns out to be needed twice.
constexpr double worth_keeping = 16;
/// Up to this many elements, starting a pass costs more than a slight map does where its result is staged.
constexpr std::int64_t most_elements_in_passing = 1 << 21;
constexpr std::size_t most_textures_in_nested_joins = 3;

// Sizes are in simple ops written out.
constexpr double largest_pass = 160;
/// An epilogue is written out for each element of a block.
constexpr double largest_epilogue = 40;
constexpr double most_copies_for_one_read = 16;
constexpr std::int64_t most_uniform_words = 192;

/// Elementwise maps of one shape evaluate their inputs at one and the same index. Such a run is a path, and
/// an input that is reached twice on it is computed once.
constexpr int result_path = 0;

struct Use {
  int group = 0;
  int path = result_path;
  double evaluations = 0;  ///< In the whole pass.
  double copies = 1;       ///< In the shader's text.
  bool is_in_loop = false;
  bool is_staged = false;  ///< See `Traits::stages_inputs`.
  bool needs_texture = false;
};

/// What is known of a vertex from its inputs.
struct Upstream {
  double cost = 0;     ///< Of it and the maps behind it, were they all inlined.
  double backlog = 0;  ///< The same for all that is pending, with no op counted as free.
  bool could_be_epilogue = false;
  bool joins = false;  ///< It is a join, or has one among those maps.
};

/// What a pass holds so far.
struct Load {
  double size = 0;
  std::vector<int> textures;
  std::int64_t uniform_words = 0;
  bool takes_block = true;
  bool has_join = false;
  bool varies = true;
  int loop = no_loop;
};

class Fuser {
 public:
  Fuser(const KernelGraph& graph, const DeviceProfile& device)
      : graph_(graph),
        vertices_(graph.vertices),
        device_(device),
        uses_(vertices_.size()),
        is_gathered_(vertices_.size()) {}

  std::vector<Group> run() && {
    for (const Vertex& v : vertices_) {
      for (const int input : v.inputs) {
        if (v.kernel && !v.kernel->traits.elementwise) is_gathered_[input] = true;
      }
    }
    upstream_.reserve(vertices_.size());
    for (const Vertex& v : vertices_) upstream_.push_back(v.kernel ? upstream_of(v) : Upstream{});
    for (int drawing = static_cast<int>(graph_.drawings.size()) - 1; drawing >= 0; --drawing)
      start_drawing(drawing);
    // Users come first, so that each vertex knows all the passes that want it.
    for (int id = static_cast<int>(vertices_.size()) - 1; id >= 0; --id) {
      if (vertices_[id].kernel && vertices_[id].first_output == id) place(id);
      uses_[id] = {};
    }
    std::ranges::reverse(groups_);
    for (Group& group : groups_) std::ranges::reverse(group.members);
    return std::move(groups_);
  }

 private:
  /// A map that picks between textures, as concat does, and so fetches from them all.
  bool is_join(const Vertex& v) {
    const auto is_texture = [&](int input) { return !vertices_[input].is_uniform(); };
    const glsl::Kernel& kernel = *v.kernel;
    return !kernel.block && !kernel.traits.elementwise && std::ranges::count_if(v.inputs, is_texture) > 1;
  }

  /// Some reader cannot follow it in a block kernel's pass. That pass has to store something, and this costs
  /// it no more than what comes before.
  [[nodiscard]] bool ends_epilogue(int id) const {
    return upstream_[id].could_be_epilogue && is_gathered_[id];
  }

  Upstream upstream_of(const Vertex& v) {
    const glsl::Kernel& kernel = *v.kernel;
    if (v.is_held_by_loop()) return {};
    if (kernel.block)
      return {.backlog = worth_keeping + 1,
              .could_be_epilogue = v.output_count == 1 && !kernel.traits.scatters};
    Upstream result{.cost = kernel.traits.cost, .backlog = std::max(1.0, kernel.traits.cost)};
    double fetches = 0;
    for (const int input : v.inputs) {
      const Vertex& source = vertices_[input];
      result.cost += ends_epilogue(input) ? 0 : kernel.traits.reads * upstream_[input].cost;
      result.backlog += upstream_[input].backlog;
      fetches += source.is_uniform() ? 0 : kernel.traits.reads;
      result.joins |= upstream_[input].joins;
      result.could_be_epilogue |= kernel.traits.elementwise && source.shape == v.shape &&
                                  upstream_[input].could_be_epilogue && !is_gathered_[input];
    }
    result.cost += fetch_cost * std::max(0.0, fetches - 1);
    result.joins |= is_join(v);
    return result;
  }

  int start_group(Group group, Load load) {
    groups_.push_back(std::move(group));
    loads_.push_back(std::move(load));
    return static_cast<int>(loads_.size()) - 1;
  }

  void start_drawing(int index) {
    const KernelGraph::Picture& drawing = graph_.drawings[index];
    const int id = drawing.vertex;
    const int group = start_group({.result = id, .drawing = index}, {.textures = {id}, .takes_block = false});
    const double taps = drawing.style.filter == Filter::Linear ? 4 : 1;
    uses_[id].push_back({group, ++paths_, taps * static_cast<double>(vertices_[id].shape.elements()), taps});
  }

  /// Leaves one use for each path, with those of a group together.
  static void merge_paths(std::vector<Use>& uses) {
    if (uses.size() < 2) return;
    const auto path = [](const Use& use) { return std::pair(use.group, use.path); };
    std::ranges::stable_sort(uses, {}, path);
    uses.erase(std::ranges::unique(uses, {}, path).begin(), uses.end());
  }

  void place(int id) {
    const Vertex& v = vertices_[id];
    merge_paths(uses_[id]);
    const int outputs = v.output_count;
    const bool comes_again = !graph_.is_replayed && v.was_fused && upstream_[id].backlog > worth_keeping;
    // Otherwise the whole loop would run again when this is asked for.
    const bool is_owed = !graph_.is_replayed && v.is_shared && v.role == LoopRole::Exit;
    const bool may_fuse = graph_.fuses && outputs == 1 && !v.is_wanted && !comes_again && !is_owed;
    if (may_fuse && (v.kernel->block ? takes_epilogue(id) : is_worth_inlining(id)) && has_room(id)) {
      for (const Use& use : uses_[id]) join(id, use);
      return;
    }
    Group group{.result = id};
    for (int output = id; output < id + outputs; ++output) group.outputs.push_back(output);
    const int started = start_group(std::move(group), {.varies = v.varies, .loop = v.loop});
    join(id, {started, result_path, static_cast<double>(v.shape.elements())});
  }

  bool takes_epilogue(int id) {
    if (uses_[id].size() != 1 || uses_[id][0].path != result_path || vertices_[id].kernel->traits.scatters)
      return false;
    const Load& load = loads_[uses_[id][0].group];
    return load.takes_block && load.size <= largest_epilogue && load.varies == vertices_[id].varies &&
           load.loop == vertices_[id].loop;
  }

  /// A move, or a single operation that fetches little more.
  bool is_slight(int id) {
    const Vertex& v = vertices_[id];
    const glsl::Traits& traits = v.kernel->traits;
    const auto is_whole = [&](int input) { return vertices_[input].shape == v.shape; };
    const bool is_cheap = traits.elementwise ? traits.cost <= 1 && !upstream_[id].could_be_epilogue &&
                                                   std::ranges::count_if(v.inputs, is_whole) <= 1
                                             : traits.cost == 0 && traits.reads <= 1 && !is_join(v);
    return is_cheap && v.shape.elements() <= most_elements_in_passing && (v.varies || !graph_.is_replayed);
  }

  bool is_worth_inlining(int id) {
    const Vertex& v = vertices_[id];
    const Upstream& upstream = upstream_[id];
    const auto elements = static_cast<double>(v.shape.elements());
    if (v.is_compressed) return true;
    if (v.is_delicate && !device_.limits.float32_targets)
      return std::ranges::none_of(uses_[id], &Use::needs_texture);
    if (ends_epilogue(id)) return false;
    double repeats = 0;
    for (const Use& use : uses_[id]) {
      const double evaluations = use.is_staged && is_slight(id) ? elements : use.evaluations;
      repeats += evaluations / elements;
      // A drawing cannot be spread over frames, so long work stays out of it.
      if (groups_[use.group].drawing && graph_.is_replayed && upstream.cost > 1 &&
          use.evaluations * upstream.cost > device_.pass_budget())
        return false;
      if (use.needs_texture || (use.is_in_loop && evaluations > most_repeats_in_a_loop * elements))
        return false;
      const Load& load = loads_[use.group];
      const bool runs_more_often = (load.varies && !v.varies && graph_.is_replayed) || load.loop != v.loop;
      if (runs_more_often && (upstream.cost > 1 || upstream.could_be_epilogue)) return false;
    }
    if (repeats <= 1) return true;
    // Joins that nest, as a network's channel shuffles do, keep one more tensor alive at each depth. They
    // also give another and larger program, which a software renderer compiles slowly.
    const auto ends_nesting = [&](const Use& use) {
      const Load& load = loads_[use.group];
      return load.has_join && (device_.is_software() || load.textures.size() > most_textures_in_nested_joins);
    };
    if (upstream.joins && std::ranges::any_of(uses_[id], ends_nesting)) return false;
    return !upstream.could_be_epilogue && (repeats - 1) * upstream.cost <= affordable_repetition;
  }

  static double size_of(const Vertex& v) { return 1 + (v.kernel->block ? 0 : v.kernel->traits.cost / 4); }

  /// The load of a group after a vertex has joined it.
  Load joined(Load load, int id, double copies) {
    load.size += copies * size_of(vertices_[id]);
    std::erase(load.textures, id);
    for (const int input : vertices_[id].inputs) {
      const Vertex& source = vertices_[input];
      if (source.is_uniform()) {
        load.uniform_words += source.shape.elements() * word_count(glsl::type_of(source.dtype));
      } else if (std::ranges::find(load.textures, input) == load.textures.end()) {
        load.textures.push_back(input);
      }
    }
    return load;
  }

  /// The profile's limit is not that of vertex shaders, which are only sure to have the least.
  [[nodiscard]] int texture_units(const Group& group) const {
    const bool scatters = group.lead && vertices_[*group.lead].kernel->traits.scatters;
    return (scatters ? Limits::minimum() : device_.limits).texture_units;
  }

  bool has_room(int id) {
    for (auto use = uses_[id].begin(); use != uses_[id].end();) {
      const int group = use->group;
      double copies = 0;
      for (; use != uses_[id].end() && use->group == group; ++use) copies += use->copies;
      const Load load = joined(loads_[group], id, copies);
      if (load.size > largest_pass || std::ssize(load.textures) > texture_units(groups_[group]) ||
          load.uniform_words > most_uniform_words)
        return false;
    }
    return true;
  }

  void join(int id, const Use& use) {
    const Vertex& v = vertices_[id];
    const glsl::Kernel& kernel = *v.kernel;
    Group& group = groups_[use.group];
    Load& load = loads_[use.group];
    load = joined(std::move(load), id, use.copies);
    if (group.members.empty() || group.members.back() != id) group.members.push_back(id);
    if (kernel.block || (kernel.tuning && use.path == result_path && !group.lead)) group.lead = id;
    if (kernel.block) load.takes_block = false;
    load.has_join |= is_join(v);

    for (std::size_t position = 0; position < v.inputs.size(); ++position) {
      const int input = v.inputs[position];
      Use next = use;
      if (!kernel.traits.elementwise || vertices_[input].shape != v.shape) next.path = ++paths_;
      next.evaluations *= kernel.traits.reads;
      if (!kernel.traits.stages_inputs) {
        next.copies *= std::clamp(kernel.traits.reads, 1.0,
                                  kernel.block ? most_repeats_in_a_loop : most_copies_for_one_read);
      }
      next.is_staged = use.is_staged || kernel.traits.stages_inputs;
      next.is_in_loop = use.is_in_loop || kernel.block;
      next.needs_texture =
          kernel.tuning && position < kernel.tuning->inputs.size() && kernel.tuning->inputs[position].insists;
      if (vertices_[input].kernel) uses_[input].push_back(next);
    }
  }

  const KernelGraph& graph_;
  const std::vector<Vertex>& vertices_;
  const DeviceProfile& device_;
  std::vector<Group> groups_;
  std::vector<Upstream> upstream_;
  std::vector<std::vector<Use>> uses_;
  std::vector<bool> is_gathered_;  ///< Some reader is not elementwise.
  std::vector<Load> loads_;
  int paths_ = result_path;
};

}  // namespace

std::vector<Group> fuse(const KernelGraph& graph, const DeviceProfile& device) {
  return Fuser(graph, device).run();
}

}  // namespace tessera::detail
