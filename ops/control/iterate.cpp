#include <tessera/ops/control.hpp>
#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

#include "engine/graph/loop.hpp"
#include "ops/support/arguments.hpp"

namespace tessera {

using namespace ops;

namespace {

bool has_elements(const Tensor& x) { return x.shape().elements() > 0; }

void require_alike(std::string_view op, const Tensors& first, const Tensors& second) {
  require(first.size() == second.size(), "{}: there are {} values, and then {}", op, first.size(),
          second.size());
  for (std::size_t i = 0; i < first.size(); ++i) {
    require(first[i].shape() == second[i].shape() && first[i].dtype() == second[i].dtype(),
            "{}: value {} is {} {}, and then {} {}", op, i, first[i].dtype(), first[i].shape(),
            second[i].dtype(), second[i].shape());
  }
}

/// A loop whose body is being built. It sees to what the graph's loops leave out: no turns, empty tensors and
/// stacks of scalars.
class OpenLoop {
 public:
  OpenLoop(std::string_view op, const Engine& engine, graph::LoopBounds bounds)
      : op_(op), loop_{std::move(bounds), graph::loop_placeholder(engine, {{}, DType::Int32})} {
    require(loop_.bounds.turns >= 0, "{}: cannot take {} turns", op, loop_.bounds.turns);
    check_shape(op, {loop_.bounds.turns});
  }

  [[nodiscard]] const Tensor& turn() const { return loop_.turn; }

  /// What stands for these inside the loop.
  Tensors carry(const Tensors& initial) {
    Tensors variables;
    for (const Tensor& value : initial) {
      initial_.push_back(checked(value));
      variables.push_back(has_elements(value) ? loop_.variables.emplace_back(graph::loop_placeholder(
                                                    turn().engine(), {value.shape(), value.dtype()}))
                                              : value);
    }
    return variables;
  }

  LoopValues close(const LoopValues& body) && {
    require_alike(op_, initial_, body.carried);
    Tensors first;
    Tensors next;
    Tensors parts;
    for (std::size_t i = 0; i < initial_.size(); ++i) {
      if (!has_elements(initial_[i])) continue;
      first.push_back(initial_[i]);
      next.push_back(checked(body.carried[i]));
    }
    LoopValues results{initial_};
    for (const Tensor& part : body.stacked) {
      check_rank(op_, part.rank() + 1);
      results.stacked.push_back(
          zeros(turn().engine(), replace_axes(part.shape(), 0, 0, {loop_.bounds.turns}), part.dtype()));
      if (has_elements(checked(part))) parts.push_back(part.rank() == 0 ? reshape(part, {1}) : part);
    }
    if (loop_.bounds.turns == 0 || (first.empty() && parts.empty())) return results;

    const Tensors last = graph::add_loop(std::move(loop_), first, next, parts);
    auto source = last.begin();
    for (Tensors* list : {&results.carried, &results.stacked}) {
      for (Tensor& result : *list) {
        if (has_elements(result)) result = reshape(*source++, result.shape());
      }
    }
    return results;
  }

 private:
  [[nodiscard]] Tensor checked(Tensor value) const {
    require_real(op_, value);
    require_same_engine(op_, {turn(), value});
    return value;
  }

  std::string_view op_;
  graph::Loop loop_;
  Tensors initial_;
};

/// The same values, but only inside the loop of this turn, and so is all that is computed from them.
Tensor inside_loop(const Tensor& x, const Tensor& turn) {
  const auto map = [](glsl::Invocation& in, const glsl::Index& at) { return in.read(0, at); };
  return graph::apply(glsl::map_kernel("branch", {.elementwise = true, .cost = 0}, map), {x, turn}, x.shape(),
                      x.dtype());
}

/// What `body` gives if `condition` holds, and else `otherwise`, or zeros.
Tensors only_if(const Tensor& condition, Tensors operands, const BranchBody& body,
                std::optional<Tensors> otherwise) {
  OpenLoop loop("branch", condition.engine(), {.turns = 1, .is_conditional = true});
  for (Tensor& operand : operands) operand = inside_loop(operand, loop.turn());
  Tensors results = body(operands);
  if (!otherwise) {
    otherwise.emplace();
    for (const Tensor& result : results)
      otherwise->push_back(zeros(condition.engine(), result.shape(), result.dtype()));
  }
  require_alike("branch", *otherwise, results);
  results.insert(results.begin(), loop.carry({condition}).front());
  loop.carry(*otherwise);
  const Tensors last = std::move(loop).close({results}).carried;
  return {last.begin() + 1, last.end()};
}

}  // namespace

LoopValues iterate(const Engine& engine, std::int64_t turns, const Tensors& initial, const LoopBody& body) {
  OpenLoop loop("iterate", engine, {turns});
  const LoopValues one_turn = body(loop.turn(), loop.carry(initial));
  return std::move(loop).close(one_turn);
}

LoopValues iterate_while(std::int64_t max_turns, const Tensors& initial, const LoopBody& body) {
  require(!initial.empty() && initial[0].dtype() == DType::Boolean && initial[0].rank() == 0,
          "iterate_while: the first carried value is the condition, and must be a bool of rank 0");
  require(max_turns > 0, "iterate_while: max_turns must be 1 at least, not {}", max_turns);
  const Engine engine = initial[0].engine();
  OpenLoop loop(
      "iterate_while", engine,
      {max_turns, true, fmt::format("a loop has not ended after its limit of {} turns", max_turns)});
  LoopValues one_turn = body(loop.turn(), loop.carry(initial));
  if (one_turn.stacked.empty()) return std::move(loop).close(one_turn);

  loop.carry({zeros(engine, {}, DType::Int32)});
  one_turn.carried.push_back(loop.turn() + 1);
  LoopValues results = std::move(loop).close(one_turn);
  const Tensor was_taken = less(arange(engine, 0, max_turns), results.carried.back());
  results.carried.pop_back();
  for (Tensor& stack : results.stacked) {
    stack = where(reshape(was_taken, with_size(Shape::filled(stack.rank(), 1), 0, max_turns)), stack,
                  zeros(engine, {}, stack.dtype()));
  }
  return results;
}

Tensors branch(const Tensor& condition, const Tensors& operands, const BranchBody& if_true,
               const BranchBody& if_false) {
  require(condition.shape().elements() == 1, "branch: the condition must have one element, but is {}",
          condition.shape());
  const Tensor holds = reshape(cast(condition, DType::Boolean), {});
  return only_if(logical_not(holds), operands, if_false, only_if(holds, operands, if_true, std::nullopt));
}

}  // namespace tessera
