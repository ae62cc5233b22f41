#include "engine/fusion.hpp"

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
  bool needs_texture = false;
};

/// What is known of a vertex from its inputs.
struct Upstream {
  double cost = 0;     ///< Of it and the maps behind it, were they all inlined.
  double backlog = 0;  ///< The same for all that is pending, with no op counted as free.
  bool could_be_epilogue = false;
  bool joins = false;  ///< It is a join, or has one among those maps.
};

struct Room {
  double size = 0;
  std::vector<int> textures;
  std::int64_t uniform_words = 0;
  bool takes_block = true;
  bool has_join = false;
  bool varies = true;
};

class Fuser {
 public:
  explicit Fuser(const FusionRequest& request) : request_(request) {}

  Fusion run() && {
    collect_vertices();
    uses_.resize(vertices().size());
    for (int drawing = static_cast<int>(request_.drawings.size()) - 1; drawing >= 0; --drawing)
      start_drawing(drawing);
    // Users come first, so that each vertex knows all the passes that want it.
    for (int id = static_cast<int>(vertices().size()) - 1; id >= 0; --id) {
      if (vertices()[id].operation && vertices()[id].first_output == id) place(id);
      uses_[id] = {};
    }
    std::ranges::reverse(fusion_.groups);
    for (Group& group : fusion_.groups) std::ranges::reverse(group.members);
    return std::move(fusion_);
  }

 private:
  std::vector<Vertex>& vertices() { return fusion_.vertices; }

  void collect_vertices() {
    std::vector<NodePtr> roots = request_.wanted;
    for (const DrawRequest& drawing : request_.drawings) roots.push_back(Access::node(drawing.rgba));
    // A view whose source has got a texture since the op was called needs no pass either.
    for (Node* node : pending_order(roots, [](Node& pending) { return !pending.share_texture(); })) {
      if (!fusion_.vertex_of.contains(node)) add_operation(*node);
    }
    for (const NodePtr& root : roots) vertex(root);
    std::vector<long> references(vertices().size());
    for (int id = 0; id < std::ssize(vertices()); ++id) {
      if (vertices()[id].first_output != id) continue;
      for (const int input : vertices()[id].inputs) ++references[input];
    }
    for (int id = 0; id < std::ssize(vertices()); ++id) {
      Vertex& v = vertices()[id];
      v.is_shared = v.node.use_count() > references[id] + 1;
    }
    for (const NodePtr& wanted : request_.wanted) vertices()[vertex(wanted)].is_wanted = true;
  }

  /// Pending nodes already have their vertices, since inputs come first.
  int vertex(const NodePtr& node) {
    const auto [entry, is_new] =
        fusion_.vertex_of.try_emplace(node.get(), static_cast<int>(vertices().size()));
    if (is_new) {
      vertices().push_back({.node = node,
                            .first_output = entry->second,
                            .varies = node->placeholder != nullptr,
                            .is_delicate = !node->operation &&
                                           (node->host || node->placeholder || !node->storages.empty()) &&
                                           is_delicate_leaf(*node, request_.halves)});
      upstream_.emplace_back();
    }
    return entry->second;
  }

  static std::vector<NodePtr> outputs_of(Node& node) {
    if (node.operation->outputs.empty()) return {node.shared_from_this()};
    std::vector<NodePtr> outputs;
    for (const Operation::Output& output : node.operation->outputs) {
      const NodePtr sibling = output.node.lock();
      outputs.push_back(sibling && sibling->operation ? sibling
                                                      : make_node(node.core, node.shape, output.dtype));
    }
    return outputs;
  }

  void add_operation(Node& node) {
    const std::vector<NodePtr> outputs = outputs_of(node);
    std::vector<int> inputs;
    bool varies = std::ranges::find_first_of(outputs, request_.rewritten) != outputs.end();
    for (const NodePtr& input : node.operation->inputs) {
      inputs.push_back(vertex(input));
      varies = varies || vertices()[inputs.back()].varies;
    }
    const auto first = static_cast<int>(vertices().size());
    for (const NodePtr& output : outputs) {
      const int id = vertex(output);
      vertices()[id] = {.node = output,
                        .operation = node.operation,
                        .inputs = inputs,
                        .first_output = first,
                        .varies = varies,
                        .is_delicate = output->operation && std::ranges::any_of(inputs, [&](int input) {
                                         return vertices()[input].is_delicate &&
                                                inherits_delicacy(*output, *vertices()[input].node);
                                       })};
      upstream_[id] = upstream_of(vertices()[id]);
    }
  }

  /// A map that picks between textures, as concat does, and so fetches from them all.
  bool is_join(const Vertex& v) {
    const auto is_texture = [&](int input) { return !vertices()[input].node->is_uniform(); };
    const glsl::Kernel& kernel = v.operation->kernel;
    return !kernel.block && !kernel.traits.elementwise && std::ranges::count_if(v.inputs, is_texture) > 1;
  }

  Upstream upstream_of(const Vertex& v) {
    const glsl::Kernel& kernel = v.operation->kernel;
    if (kernel.block)
      return {.backlog = worth_keeping + 1, .could_be_epilogue = v.operation->outputs.empty()};
    Upstream result{.cost = kernel.traits.cost, .backlog = std::max(1.0, kernel.traits.cost)};
    double fetches = 0;
    for (const int input : v.inputs) {
      const Node& node = *vertices()[input].node;
      result.cost += kernel.traits.reads * upstream_[input].cost;
      result.backlog += upstream_[input].backlog;
      fetches += node.is_uniform() ? 0 : kernel.traits.reads;
      result.joins |= upstream_[input].joins;
      result.could_be_epilogue |=
          kernel.traits.elementwise && node.shape == v.node->shape && upstream_[input].could_be_epilogue;
    }
    result.cost += fetch_cost * std::max(0.0, fetches - 1);
    result.joins |= is_join(v);
    return result;
  }

  int start_group(Group group, Room room) {
    fusion_.groups.push_back(std::move(group));
    rooms_.push_back(std::move(room));
    return static_cast<int>(rooms_.size()) - 1;
  }

  void start_drawing(int index) {
    const DrawRequest& drawing = request_.drawings[index];
    const int id = vertex(Access::node(drawing.rgba));
    const int group = start_group({.result = id, .drawing = index}, {.textures = {id}, .takes_block = false});
    const double taps = drawing.filter == Filter::Linear ? 4 : 1;
    add_use(id, {group, ++paths_, taps * static_cast<double>(drawing.rgba.shape().elements()), taps});
  }

  void add_use(int id, const Use& use) {
    const auto same = std::ranges::find_if(
        uses_[id], [&](const Use& other) { return other.group == use.group && other.path == use.path; });
    if (same == uses_[id].end()) uses_[id].push_back(use);
  }

  void place(int id) {
    Vertex& v = vertices()[id];
    const auto outputs = std::max(1, static_cast<int>(v.operation->outputs.size()));
    const bool comes_again =
        !request_.is_replayed && v.node->was_fused && upstream_[id].backlog > worth_keeping;
    const bool may_fuse = request_.fuses && outputs == 1 && !v.is_wanted && !comes_again;
    if (may_fuse && (v.operation->kernel.block ? takes_epilogue(id) : is_worth_inlining(id)) &&
        has_room(id)) {
      for (const Use& use : uses_[id]) join(id, use);
      return;
    }
    Group group{.result = id};
    for (int output = id; output < id + outputs; ++output) {
      vertices()[output].is_root = true;
      group.outputs.push_back(output);
    }
    const int started = start_group(std::move(group), {.varies = v.varies});
    join(id, {started, result_path, static_cast<double>(v.node->shape.elements())});
  }

  bool takes_epilogue(int id) {
    if (uses_[id].size() != 1 || uses_[id][0].path != result_path) return false;
    const Room& room = rooms_[uses_[id][0].group];
    return room.takes_block && room.size <= largest_epilogue && room.varies == vertices()[id].varies;
  }

  bool is_worth_inlining(int id) {
    const Vertex& v = vertices()[id];
    const Upstream& upstream = upstream_[id];
    const auto elements = static_cast<double>(v.node->shape.elements());
    if (v.is_delicate && request_.halves.are_all_there_is)
      return std::ranges::none_of(uses_[id], &Use::needs_texture);
    double repeats = 0;
    for (const Use& use : uses_[id]) {
      repeats += use.evaluations / elements;
      if (use.needs_texture || (use.is_in_loop && use.evaluations > most_repeats_in_a_loop * elements))
        return false;
      if (rooms_[use.group].varies && !v.varies && request_.is_replayed &&
          (upstream.cost > 1 || upstream.could_be_epilogue))
        return false;
    }
    if (repeats <= 1) return true;
    // Joins that nest, as a network's channel shuffles do, give another and larger program at each depth.
    const auto has_join = [&](const Use& use) { return rooms_[use.group].has_join; };
    if (request_.spares_compiler && upstream.joins && std::ranges::any_of(uses_[id], has_join)) return false;
    return !upstream.could_be_epilogue && (repeats - 1) * upstream.cost <= affordable_repetition;
  }

  static double size_of(const Vertex& v) {
    return 1 + (v.operation->kernel.block ? 0 : v.operation->kernel.traits.cost / 4);
  }

  /// The room of a group after a vertex has joined it.
  Room joined(Room room, int id, double copies) {
    room.size += copies * size_of(vertices()[id]);
    std::erase(room.textures, id);
    for (const int input : vertices()[id].inputs) {
      const Node& node = *vertices()[input].node;
      if (node.is_uniform()) {
        room.uniform_words += node.shape.elements() * word_count(glsl::type_of(node.dtype));
      } else if (std::ranges::find(room.textures, input) == room.textures.end()) {
        room.textures.push_back(input);
      }
    }
    return room;
  }

  bool has_room(int id) {
    return std::ranges::all_of(uses_[id], [&](const Use& use) {
      double copies = 0;
      for (const Use& other : uses_[id]) copies += other.group == use.group ? other.copies : 0;
      const Room room = joined(rooms_[use.group], id, copies);
      return room.size <= largest_pass && std::ssize(room.textures) <= request_.texture_units &&
             room.uniform_words <= most_uniform_words;
    });
  }

  void join(int id, const Use& use) {
    const Vertex& v = vertices()[id];
    const glsl::Kernel& kernel = v.operation->kernel;
    Group& group = fusion_.groups[use.group];
    Room& room = rooms_[use.group];
    room = joined(std::move(room), id, use.copies);
    if (group.members.empty() || group.members.back() != id) group.members.push_back(id);
    if (kernel.block || (kernel.tuning && use.path == result_path && !group.lead)) group.lead = id;
    if (kernel.block) room.takes_block = false;
    room.has_join |= is_join(v);

    for (std::size_t position = 0; position < v.inputs.size(); ++position) {
      const int input = v.inputs[position];
      Use next = use;
      if (!kernel.traits.elementwise || vertices()[input].node->shape != v.node->shape) next.path = ++paths_;
      next.evaluations *= kernel.traits.reads;
      next.copies *= std::clamp(kernel.traits.reads, 1.0,
                                kernel.block ? most_repeats_in_a_loop : most_copies_for_one_read);
      next.is_in_loop = use.is_in_loop || kernel.block;
      next.needs_texture =
          kernel.tuning && position < kernel.tuning->inputs.size() && kernel.tuning->inputs[position].insists;
      add_use(input, next);
    }
  }

  const FusionRequest& request_;
  Fusion fusion_;
  std::vector<Upstream> upstream_;
  std::vector<std::vector<Use>> uses_;
  std::vector<Room> rooms_;
  int paths_ = result_path;
};

}  // namespace

Fusion fuse(const FusionRequest& request) { return Fuser(request).run(); }

}  // namespace tessera::detail
