// If, Loop and Scan. What the host knows is decided there. A loop becomes one loop of the plan if its tensors
// keep their shapes and none decides a shape, and is otherwise unrolled.

#include <algorithm>
#include <array>
#include <utility>

#include <tessera/ops/control.hpp>
#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/model/counts.hpp"
#include "ops/model/evaluation.hpp"
#include "ops/model/narrow_types.hpp"

namespace tessera::models::detail {
namespace {

/// So few turns fuse better than they loop.
constexpr std::int64_t always_unrolled_turns = 2;
/// For what a loop of unknown length stacks.
constexpr std::int64_t max_stack_elements = 1 << 24;

using Tensors = std::vector<Tensor>;

const Body& body_named(const Call& call, std::string_view name) {
  const auto found = std::ranges::find(call.node().bodies, name, &Body::name);
  require(found != call.node().bodies.end(), "the attribute '{}' is missing", name);
  return *found;
}

std::optional<std::int64_t> known_number(const Call& call, const Binding& value) {
  require(static_cast<bool>(value.tensor), "a condition or a count must be a tensor");
  const std::optional<Array> values = call.evaluation().values_of(value);
  return values ? std::optional(number_in(*values).integer()) : std::nullopt;
}

Tensors plain_tensors(std::span<const Binding> values) {
  Tensors tensors;
  for (const Binding& value : values) {
    if (!without_count(value).tensor)
      throw NeedsWait("a sequence cannot pass through a loop or a branch of a plan");
    tensors.push_back(value.tensor);
  }
  return tensors;
}

/// These tensors, which only the GPU computes, with the narrow types of `like`.
Bindings computed(const Tensors& tensors, std::span<const Binding> like) {
  Bindings values;
  for (const Tensor& tensor : tensors)
    values.push_back(
        {.tensor = tensor, .too_large_for_host = true, .narrow_type = like[values.size()].narrow_type});
  return values;
}

/// What `build` gives, or else why it failed. The way that is tried next reports an error of the model's own.
template <class Build>
std::optional<Bindings> attempt(const Build& build, std::string* reason = nullptr) {
  try {
    return build();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::LimitExceeded) throw;
    if (reason != nullptr) *reason = error.what();
    return std::nullopt;
  }
}

// ---- If.

Bindings branch_in_plan(const Call& call) {
  Bindings& all = call.evaluation().bindings();
  std::vector<ValueId> gated;
  std::ranges::copy_if(call.node().captures, std::back_inserter(gated),
                       [&](ValueId id) { return all[id].tensor && !all[id].host && !all[id].constant; });
  Tensors operands;
  for (const ValueId id : gated) operands.push_back(all[id].tensor);
  const auto bind = [&](const Tensors& tensors) {
    for (std::size_t i = 0; i < gated.size(); ++i) all[gated[i]].tensor = tensors[i];
  };
  const auto restore = [&](const Tensors* outside) { bind(*outside); };
  const std::unique_ptr<const Tensors, decltype(restore)> restoring(&operands, restore);
  Bindings traced;
  const auto body = [&](std::string_view name) {
    return [&, name](const Tensors& inside) {
      bind(inside);
      traced = call.evaluation().trace(body_named(call, name), {});
      return plain_tensors(traced);
    };
  };
  const Tensors results =
      branch(without_count(call.binding(0)).tensor, operands, body("then_branch"), body("else_branch"));
  return computed(results, traced);
}

Bindings choose_branch(const Call& call) {
  if (const auto holds = known_number(call, call.binding(0)))
    return call.evaluation().run(body_named(call, *holds != 0 ? "then_branch" : "else_branch"), {});
  std::string reason;
  if (auto results = attempt([&] { return branch_in_plan(call); }, &reason)) return std::move(*results);
  throw NeedsWait(
      fmt::format("only the GPU knows its condition, and its branches do not fit one plan ({})", reason));
}

// ---- What Loop and Scan share. A turn gives the carried values, and then those that are stacked.

using Turn = std::function<Bindings(const Binding& turn, Bindings carried, bool is_traced)>;

Bindings checked_turn(const Turn& take_turn, const Binding& turn, const Bindings& carried, bool is_traced) {
  Bindings results = take_turn(turn, carried, is_traced);
  require(results.size() >= carried.size(), "its body has too few outputs");
  return results;
}

/// `loop` is `iterate` or the like, which is given the initial values and the body.
Bindings rolled(const Bindings& initial, const Turn& take_turn,
                const std::function<LoopValues(const Tensors&, const LoopBody&)>& loop) {
  Bindings traced;
  const LoopValues last =
      loop(plain_tensors(initial), [&](const Tensor& turn, const Tensors& carried) -> LoopValues {
        traced = checked_turn(take_turn, {cast(turn, DType::Int64)}, computed(carried, initial), true);
        const Tensors all = plain_tensors(traced);
        return {{all.begin(), all.begin() + std::ssize(carried)},
                {all.begin() + std::ssize(carried), all.end()}};
      });
  Tensors results = last.carried;
  results.insert(results.end(), last.stacked.begin(), last.stacked.end());
  return computed(results, traced);
}

std::optional<Bindings> try_rolled(const Call& call, std::int64_t turns, const Bindings& initial,
                                   const Turn& take_turn) {
  if (turns > 0 && turns <= always_unrolled_turns) return std::nullopt;
  return attempt([&] {
    return rolled(initial, take_turn, [&](const Tensors& first, const LoopBody& body) {
      return iterate(call.engine(), turns, first, body);
    });
  });
}

class Unrolled {
 public:
  Unrolled(const Call& call, const Body& body, Bindings initial)
      : call_(call), body_(body), carried_(std::move(initial)) {
    require(body.output_values.size() >= carried_.size(), "its body has too few outputs");
    stacks_.resize(body.output_values.size() - carried_.size());
  }

  [[nodiscard]] const Bindings& carried() const { return carried_; }
  [[nodiscard]] std::int64_t turns() const { return turns_; }

  void take(const Turn& take_turn) {
    const Binding turn = on_host(call_.engine(), Array::of<std::int64_t>({}, Integers{turns_++}));
    const Bindings results = checked_turn(take_turn, turn, carried_, false);
    std::copy_n(results.begin(), carried_.size(), carried_.begin());
    for (std::size_t i = 0; i < stacks_.size(); ++i) stacks_[i].push_back(results[carried_.size() + i]);
  }

  Bindings finish() && {
    for (const Bindings& parts : stacks_) {
      const Tensor stacked = parts.empty() ? empty_stack(carried_.size()) : stack(plain_tensors(parts));
      Binding& whole = carried_.emplace_back(stacked);
      whole.too_large_for_host = std::ranges::any_of(parts, &Binding::too_large_for_host);
      if (!parts.empty()) whole.narrow_type = parts.front().narrow_type;
    }
    return std::move(carried_);
  }

 private:
  /// With no turn to show its shape, the body's declaration gives it, with 0 for a free size.
  [[nodiscard]] Tensor empty_stack(std::size_t output) const {
    const Port port = output < body_.outputs.size() ? body_.outputs[output] : Port();
    Integers sizes{0};
    for (const Dimension& axis : port.shape.value_or(std::vector<Dimension>()))
      sizes.push_back(axis.size.value_or(0));
    return widened(zeros(call_.engine(), Shape(sizes), port.dtype));
  }

  const Call& call_;
  const Body& body_;
  Bindings carried_;
  std::vector<Bindings> stacks_;
  std::int64_t turns_ = 0;
};

Bindings run_body(const Call& call, const Body& body, Bindings inputs, const Binding& turn, bool is_traced) {
  return is_traced ? call.evaluation().trace(body, std::move(inputs), turn.tensor)
                   : call.evaluation().run(body, std::move(inputs));
}

// ---- Loop.

/// The condition is its first carried value. As in ONNX Runtime, the body's counts even if the node has none.
class Looper {
 public:
  explicit Looper(const Call& call)
      : call_(call),
        body_(body_named(call, "body")),
        limit_(call.evaluation().network().options.max_turns),
        trips_(call.has(0) ? known_number(call, call.binding(0)) : INT64_MAX),
        always_(on_host(call.engine(), Array::of<bool>({}, std::array{true}))),
        initial_{call.has(1) ? call.binding(1) : always_} {
    if (call.bindings().size() > 2)
      initial_.insert(initial_.end(), call.bindings().begin() + 2, call.bindings().end());
  }

  Bindings run() && {
    std::optional<Bindings> results;
    if (trips_ && known_number(call_, initial_[0]) > 0 && !is_all_on_host())
      results = by_count(*trips_, true);
    if (!results && trips_) results = by_unrolling();
    if (!results) results = by_waiting();
    results->erase(results->begin());
    return std::move(*results);
  }

 private:
  Bindings take_turn(const Binding& turn, Bindings carried, bool is_traced) {
    carried.insert(carried.begin(), turn);
    Bindings results = run_body(call_, body_, std::move(carried), turn, is_traced);
    require(!results.empty(), "its body has too few outputs");
    return results;
  }

  [[nodiscard]] bool is_all_on_host() const {
    const Bindings& all = call_.evaluation().bindings();
    return std::ranges::all_of(initial_, [](const Binding& value) { return value.host != nullptr; }) &&
           std::ranges::all_of(call_.node().captures, [&](ValueId id) { return all[id].host != nullptr; });
  }

  [[noreturn]] void refuse_endless() const {
    fail(ErrorCode::LimitExceeded, "a loop has not ended after its limit of {} turns", limit_);
  }

  /// With `checks`, only if the condition is seen to stay true.
  std::optional<Bindings> by_count(std::int64_t turns, bool checks) {
    const Turn turn_without_condition = [&](const Binding& turn, Bindings carried, bool is_traced) {
      carried.insert(carried.begin(), initial_[0]);
      Bindings results = take_turn(turn, std::move(carried), is_traced);
      if (checks && !(results[0].host && number_in(*results[0].host).integer() != 0))
        throw NeedsWait("it may end early");
      if (turns > limit_) refuse_endless();
      results.erase(results.begin());
      return results;
    };
    std::optional<Bindings> results =
        try_rolled(call_, std::clamp<std::int64_t>(turns, 0, limit_), {initial_.begin() + 1, initial_.end()},
                   turn_without_condition);
    if (results) results->insert(results->begin(), always_);
    return results;
  }

  /// Nothing if only the GPU knows a condition.
  std::optional<Bindings> by_unrolling() {
    Unrolled loop(call_, body_, initial_);
    while (loop.turns() < *trips_) {
      const std::optional<std::int64_t> goes_on = known_number(call_, loop.carried()[0]);
      if (!goes_on) return std::nullopt;
      if (*goes_on == 0) break;
      if (loop.turns() == limit_) refuse_endless();
      loop.take(std::bind_front(&Looper::take_turn, this));
    }
    // Now that the turns are known, the plan need not grow with them. With none, this finds the stacks'
    // shapes.
    if (loop.turns() == 0 || !is_all_on_host()) {
      if (std::optional<Bindings> results = by_count(loop.turns(), false)) {
        for (std::size_t i = 0; i < initial_.size(); ++i) {
          if (loop.carried()[i].host) (*results)[i] = loop.carried()[i];
        }
        return results;
      }
    }
    return std::move(loop).finish();
  }

  Bindings by_waiting() {
    const Tensor trips = call_.has(0) ? reshape(call_[0], {}) : full(call_.engine(), {}, INT64_MAX);
    const auto goes_on = [&](const Binding& condition, const Operand& done) {
      return Binding{logical_and(reshape(plain_tensors({&condition, 1})[0], {}), less(done, trips))};
    };
    // The turns that were taken are carried last.
    Bindings first = initial_;
    first[0] = goes_on(first[0], 0);
    first.push_back({zeros(call_.engine(), {}, DType::Int32)});
    const std::int64_t most = std::clamp<std::int64_t>(trips_.value_or(limit_), 1, limit_);
    const Turn counted_turn = [&](const Binding& turn, Bindings carried, bool is_traced) {
      carried.pop_back();
      carried[0].tensor = reshape(carried[0].tensor, initial_[0].tensor.shape());
      Bindings results = take_turn(turn, std::move(carried), is_traced);
      require(results.size() >= initial_.size(), "its body has too few outputs");
      for (const Tensor& part : plain_tensors(std::span(results).subspan(initial_.size()))) {
        if (part.shape().elements() * most > max_stack_elements)
          throw NeedsWait("it stacks too much for a capacity");
      }
      results[0] = goes_on(results[0], turn.tensor + 1);
      results.insert(results.begin() + std::ssize(initial_), {cast(turn.tensor + 1, DType::Int32)});
      return results;
    };
    std::string reason;
    std::optional<Bindings> results =
        attempt([&] { return rolled(first, counted_turn, std::bind_front(iterate_while, most)); }, &reason);
    if (!results)
      throw NeedsWait(
          fmt::format("only the GPU knows when it ends, and it does not fit a plan ({})", reason));
    const auto taken = results->begin() + std::ssize(initial_);
    const Count count = count_along(0, taken->tensor);
    for (auto stack = results->erase(taken); stack != results->end(); ++stack) stack->count = count;
    return std::move(*results);
  }

  const Call& call_;
  const Body& body_;
  std::int64_t limit_;
  std::optional<std::int64_t> trips_;
  Binding always_;
  Bindings initial_;
};

// ---- Scan.

/// `inputs` are the carried values, and then those that are scanned.
Bindings scan_inputs(const Call& call, const Bindings& inputs) {
  const Body& body = body_named(call, "body");
  const std::int64_t scanned = call.integer("num_scan_inputs", 0);
  require(scanned > 0 && scanned <= std::ssize(inputs), "cannot scan {} of {} inputs", scanned,
          inputs.size());
  const Bindings initial(inputs.begin(), inputs.end() - static_cast<std::ptrdiff_t>(scanned));
  const auto entry = [&](std::string_view attribute, std::size_t i) {
    const Integers list = call.integers(attribute);
    return i < list.size() ? list[i] : 0;
  };
  std::vector<std::pair<Tensor, int>> sources;
  for (const Tensor& x : plain_tensors(std::span(inputs).subspan(initial.size()))) {
    const int axis = checked_axis(entry("scan_input_axes", sources.size()), x.rank());
    const bool reverses =
        entry(call.node().opset < 9 ? "directions" : "scan_input_directions", sources.size()) != 0;
    sources.emplace_back(reverses ? flip(x, {axis}) : x, axis);
  }
  const std::int64_t turns = sources[0].first.shape()[sources[0].second];
  const Turn take_turn = [&](const Binding& turn, Bindings carried, bool is_traced) {
    for (const auto& [x, axis] : sources) {
      require(x.shape()[axis] == turns, "the scanned inputs differ in length");
      carried.push_back(
          computed({gather(x, turn.tensor, axis)}, std::span(inputs).subspan(carried.size())).front());
    }
    return run_body(call, body, std::move(carried), turn, is_traced);
  };

  std::optional<Bindings> results = try_rolled(call, turns, initial, take_turn);
  if (!results) {
    check_node_count(static_cast<std::size_t>(turns));
    Unrolled loop(call, body, initial);
    while (loop.turns() < turns) loop.take(take_turn);
    results = std::move(loop).finish();
  }
  for (std::size_t i = 0; initial.size() + i < results->size(); ++i) {
    Tensor& stacked = (*results)[initial.size() + i].tensor;
    Axes order = axis_range(1, stacked.rank());
    order.insert(order.begin() + checked_axis(entry("scan_output_axes", i), stacked.rank()), 0);
    stacked = transpose(entry("scan_output_directions", i) != 0 ? flip(stacked, {0}) : stacked, order);
  }
  return std::move(*results);
}

/// In opset 8 all have a batch axis, and the first input is the length of each sequence.
Bindings scan_batch(const Call& call) {
  const Tensors whole = plain_tensors(std::span(call.bindings()).subspan(call.bindings().empty() ? 0 : 1));
  const std::int64_t scanned = call.integer("num_scan_inputs", 0);
  require(scanned > 0 && scanned <= std::ssize(whole), "it cannot scan {} of its inputs", scanned);
  const std::int64_t carried = std::ssize(whole) - scanned;
  const std::int64_t batch = whole[0].shape()[0];
  const std::int64_t longest = whole.back().shape()[1];
  check_node_count(static_cast<std::size_t>(batch));
  const Integers lengths =
      call.has(0) ? call.integers("lengths", 0) : Integers(static_cast<std::size_t>(batch), longest);
  require(batch > 0 && std::ssize(lengths) == batch, "there are {} lengths for a batch of {}", lengths.size(),
          batch);
  std::vector<Tensors> rows;
  Bindings results;
  for (std::int64_t row = 0; row < batch; ++row) {
    const std::int64_t length = std::clamp<std::int64_t>(lengths[row], 0, longest);
    Tensors inputs;
    for (const Tensor& x : whole) {
      const Tensor own = squeeze(slice(x, 0, {row, row + 1}), {0});
      inputs.push_back(std::ssize(inputs) < carried ? own : slice(own, 0, {0, length}));
    }
    results = scan_inputs(call, computed(inputs, std::span(call.bindings()).subspan(1)));
    rows.resize(results.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Tensor result = plain_tensors(results)[i];
      std::vector<Padding> padding(result.rank());
      if (std::cmp_greater_equal(i, carried)) padding[0].after = longest - length;
      rows[i].push_back(pad(result, padding));
    }
  }
  Tensors stacked;
  for (const Tensors& parts : rows) stacked.push_back(stack(parts));
  return computed(stacked, results);
}

constexpr auto control_table = std::to_array<Operator>({
    {.type = "If", .uses = "c", .bind = choose_branch},
    {.type = "Loop", .uses = "cc", .bind = [](const Call& c) { return Looper(c).run(); }},
    {.type = "Scan",
     .bind = [](const Call& c) { return c.node().opset < 9 ? scan_batch(c) : scan_inputs(c, c.bindings()); }},
});

}  // namespace

std::span<const Operator> control_operators() { return control_table; }

}  // namespace tessera::models::detail
