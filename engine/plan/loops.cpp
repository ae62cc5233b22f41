#include "engine/plan/loops.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

/// What a value follows from, apart from constants.
struct Dependence {
  std::set<int> loops;
  bool varies = false;

  void add(const Dependence& other) {
    loops.insert(other.loops.begin(), other.loops.end());
    varies |= other.varies;
  }
  [[nodiscard]] int innermost() const { return loops.empty() ? no_loop : *loops.rbegin(); }
};

/// A next value that the loop computes needs no copy.
void write_next_values_directly(KernelGraph& graph) {
  for (KernelGraph::Loop& loop : graph.loops) {
    for (auto& [variable, next] : loop.variables) {
      Vertex& copy = graph.vertices[next];
      Vertex& source = graph.vertices[copy.inputs.front()];
      if (source.role != LoopRole::None || source.loop != copy.loop || source.output_count > 1) continue;
      std::swap(source.role, copy.role);
      next = copy.inputs.front();
    }
  }
}

}  // namespace

void refuse_loop_tensor() {
  fail(
      ErrorCode::InvalidArgument,
      "this depends on a tensor that only has a value inside a loop or a branch; make it one of the results");
}

void nest_loops(KernelGraph& graph) {
  std::vector<Dependence> of_vertex(graph.vertices.size());
  std::vector<Dependence> of_loop(graph.loops.size());
  for (std::size_t id = 0; id < of_vertex.size(); ++id) {
    Vertex& vertex = graph.vertices[id];
    Dependence& own = of_vertex[id];
    own.varies = vertex.placeholder.has_value();
    for (const int input : vertex.inputs) own.add(of_vertex[input]);
    if (vertex.role == LoopRole::Exit) {
      own = of_loop[vertex.role_in];
    } else if (vertex.role != LoopRole::None) {
      of_loop[vertex.role_in].add(own);
      of_loop[vertex.role_in].loops.erase(vertex.role_in);
      own.loops.insert(vertex.role_in);
    }
    vertex.loop = own.innermost();
    vertex.varies = own.varies;
  }
  for (std::size_t loop = 0; loop < of_loop.size(); ++loop) {
    const int parent = graph.loops[loop].parent = of_loop[loop].innermost();
    if (parent >= static_cast<int>(loop)) refuse_loop_tensor();
    if (parent != no_loop) of_loop[loop].varies |= of_loop[parent].varies;
  }
  for (Vertex& vertex : graph.vertices) {
    if (vertex.loop != no_loop) vertex.varies = of_loop[vertex.loop].varies;
    if (vertex.role == LoopRole::Variable) vertex.loop = graph.loops[vertex.role_in].parent;
  }
  const auto require_outside = [&](int id) {
    if (graph.vertices[id].changes_in() != no_loop) refuse_loop_tensor();
  };
  for (const KernelGraph::Result& result : graph.results) require_outside(result.vertex);
  for (const KernelGraph::Picture& drawing : graph.drawings) require_outside(drawing.vertex);
  write_next_values_directly(graph);
}

void gather_loops(Steps& steps) {
  if (steps.loops.empty()) return;
  std::vector<std::size_t> last_step(steps.loops.size());
  for (std::size_t step = 0; step < steps.steps.size(); ++step) {
    for (int loop = steps.steps[step].loop; loop != no_loop; loop = steps.loops[loop].parent) {
      last_step[loop] = step;
      ++steps.loops[loop].step_count;
    }
  }
  // A loop takes the place of its last step, since all that it reads comes before that.
  std::map<std::vector<std::size_t>, Step> by_place;
  for (std::size_t step = 0; step < steps.steps.size(); ++step) {
    std::vector<std::size_t> place{step};
    for (int loop = steps.steps[step].loop; loop != no_loop; loop = steps.loops[loop].parent)
      place.insert(place.begin(), last_step[loop]);
    by_place.emplace(std::move(place), std::move(steps.steps[step]));
  }
  steps.steps.clear();
  for (auto& [place, step] : by_place) steps.steps.push_back(std::move(step));
}

std::int64_t turns_of(const Steps& steps, const Step& step) {
  std::int64_t turns = 1;
  for (int loop = step.loop; loop != no_loop; loop = steps.loops[loop].parent) {
    const graph::LoopBounds& bounds = steps.loops[loop].bounds;
    if (!bounds.is_conditional) turns = std::min(turns * bounds.turns, max_elements);
  }
  return turns;
}

std::vector<std::size_t> repeated_until(const Steps& steps, const std::vector<int>& order) {
  std::vector<std::size_t> until;
  while (until.size() < order.size()) {
    std::size_t count = 1;
    for (int loop = steps.steps[order[until.size()]].loop; loop != no_loop; loop = steps.loops[loop].parent)
      count = steps.loops[loop].step_count;
    until.resize(until.size() + count, until.size() + count - 1);
  }
  return until;
}

bool Cursor::takes_turn(int loop, const Effects& effects) const {
  const Loop& described = steps_->loops[loop];
  const auto& [turns, is_conditional, overrun] = described.bounds;
  const auto goes_on = [&] { return effects.is_true(described.variables.front().first); };
  if (turns_[loop] < turns) return !is_conditional || goes_on();
  if (!overrun.empty() && goes_on()) throw Error(ErrorCode::LimitExceeded, overrun);
  return false;
}

bool Cursor::settle(const Effects& effects) {
  for (;;) {
    const auto [inside, start] = open_.empty() ? Open{} : open_.back();
    if (inside != no_loop && position_ == start + steps_->loops[inside].step_count) {
      for (const auto& [present, next] : steps_->loops[inside].variables)
        effects.swap_textures(present, next);
      ++turns_[inside];
      if (takes_turn(inside, effects)) {
        position_ = start;
      } else {
        open_.pop_back();
      }
      continue;
    }
    if (position_ == order_.size()) return false;
    int entered = steps_->steps[order_[position_]].loop;
    if (entered == inside) return true;
    while (steps_->loops[entered].parent != inside) entered = steps_->loops[entered].parent;
    turns_[entered] = 0;
    if (takes_turn(entered, effects)) {
      open_.push_back({entered, position_});
    } else {
      position_ += steps_->loops[entered].step_count;
    }
  }
}

}  // namespace tessera::detail
