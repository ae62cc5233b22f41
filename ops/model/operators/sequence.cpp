// Sequences and optionals. They only exist on the host, as lists of tensors.

#include <array>

#include <tessera/ops/movement.hpp>

#include "ops/model/counts.hpp"
#include "ops/model/evaluation.hpp"

namespace tessera::models::detail {
namespace {

const Bindings& items_of(const Call& call) {
  if (call.bindings().empty() || !call.bindings()[0].sequence)
    fail(ErrorCode::BadFormat, "input 0 is not a sequence");
  return *call.bindings()[0].sequence;
}

Bindings as_sequence(Bindings items) {
  for (const Binding& item : items) {
    if (!without_count(item).tensor) fail(ErrorCode::BadFormat, "a sequence holds only tensors");
  }
  return {{.sequence = std::make_shared<Bindings>(std::move(items))}};
}

/// The position that an input names, from 0 to `last`, which is also the default.
std::ptrdiff_t position_in(const Call& call, std::size_t input, std::int64_t last) {
  const std::int64_t size = std::ssize(items_of(call));
  const std::int64_t position = call.has(input) ? call.integer(input) : last;
  require(position >= -size && position <= last && last >= 0,
          "position {} is out of range for a sequence of {}", position, size);
  return static_cast<std::ptrdiff_t>(position < 0 ? position + size : position);
}

Bindings item_at(const Call& call) {
  const Bindings& items = items_of(call);
  return {items[position_in(call, 1, std::ssize(items) - 1)]};
}

Bindings insert_item(const Call& call) {
  Bindings items = items_of(call);
  items.insert(items.begin() + position_in(call, 2, std::ssize(items)), call.binding(1));
  return as_sequence(std::move(items));
}

Bindings erase_item(const Call& call) {
  Bindings items = items_of(call);
  items.erase(items.begin() + position_in(call, 1, std::ssize(items) - 1));
  return as_sequence(std::move(items));
}

Bindings length_of(const Call& call) {
  return {on_host(call.engine(), Array::of<std::int64_t>({}, Integers{std::ssize(items_of(call))}))};
}

Bindings split_to_items(const Call& call) {
  const Binding whole = without_count(call.binding(0));
  const int axis = call.axis(0);
  const std::int64_t size = call[0].shape()[axis];
  Integers sizes = call.has(1) ? call.integers("split", 1) : Integers{1};
  if (!call.has(1) || call[1].rank() == 0) {
    const std::int64_t piece = sizes.front();
    require(piece > 0, "cannot split into pieces of {}", piece);
    check_node_count(static_cast<std::size_t>(size / piece));
    sizes.assign(static_cast<std::size_t>(size / piece), piece);
    if (size % piece != 0) sizes.push_back(size % piece);
  }
  const bool drops_axis = !call.has(1) && !call.flag("keepdims", true);
  Bindings items;
  for (const Tensor& piece : split(call[0], sizes, axis)) {
    items.push_back({.tensor = drops_axis ? squeeze(piece, {axis}) : piece,
                     .too_large_for_host = whole.too_large_for_host,
                     .narrow_type = whole.narrow_type});
  }
  return as_sequence(std::move(items));
}

Bindings join_items(const Call& call) {
  const Bindings& items = items_of(call);
  require(!items.empty(), "the sequence is empty");
  Binding joined{.narrow_type = items.front().narrow_type};
  std::vector<Tensor> pieces;
  for (const Binding& item : items) {
    pieces.push_back(item.tensor);
    joined.too_large_for_host |= item.too_large_for_host;
  }
  const bool stacks = call.flag("new_axis");
  const int axis = checked_axis(call.integer("axis", 0), pieces.front().rank() + (stacks ? 1 : 0));
  joined.tensor = stacks ? stack(pieces, axis) : concat(pieces, axis);
  return {joined};
}

Bindings map_items(const Call& call) {
  require(call.node().bodies.size() == 1, "the attribute 'body' is missing");
  const Body& body = call.node().bodies.front();
  const std::size_t count = items_of(call).size();
  std::vector<Bindings> lists(body.output_values.size());
  for (std::size_t i = 0; i < count; ++i) {
    Bindings inputs;
    for (const Binding& input : call.bindings()) {
      require(!input.sequence || input.sequence->size() == count, "the sequences differ in length");
      inputs.push_back(input.sequence ? (*input.sequence)[i] : input);
    }
    const Bindings outputs = call.evaluation().run(body, std::move(inputs));
    for (std::size_t output = 0; output < lists.size(); ++output) lists[output].push_back(outputs[output]);
  }
  Bindings sequences;
  for (Bindings& list : lists) sequences.push_back(as_sequence(std::move(list)).front());
  return sequences;
}

Bindings wrap_optional(const Call& call) {
  return {call.bindings().empty() ? Binding{} : call.bindings().front()};
}

Bindings has_element(const Call& call) {
  return {on_host(call.engine(), Array::of<bool>({}, std::array{wrap_optional(call).front().exists()}))};
}

Bindings element_of(const Call& call) {
  Bindings element = wrap_optional(call);
  require(element.front().exists(), "the optional is empty");
  return element;
}

constexpr auto sequence_table = std::to_array<Operator>({
    {.type = "ConcatFromSequence", .bind = join_items},
    {.type = "Optional", .bind = wrap_optional},
    {.type = "OptionalGetElement", .bind = element_of},
    {.type = "OptionalHasElement", .uses = "t", .bind = has_element},
    {.type = "SequenceAt", .uses = "ds", .bind = item_at},
    {.type = "SequenceConstruct", .bind = [](const Call& c) { return as_sequence(c.bindings()); }},
    {.type = "SequenceEmpty", .bind = [](const Call&) { return as_sequence({}); }},
    {.type = "SequenceErase", .uses = "ds", .bind = erase_item},
    {.type = "SequenceInsert", .uses = "dds", .bind = insert_item},
    {.type = "SequenceLength", .uses = "t", .bind = length_of},
    {.type = "SequenceMap", .bind = map_items},
    {.type = "SplitToSequence", .uses = "ds", .bind = split_to_items},
});

}  // namespace

std::span<const Operator> sequence_operators() { return sequence_table; }

}  // namespace tessera::models::detail
