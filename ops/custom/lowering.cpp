// A user's text sees inputs, uniforms and outputs as global variables. A generated function takes their
// values as arguments, sets the variables, and calls the user's `main`.

#include "ops/custom/lowering.hpp"

#include <limits>

#include "ops/image/picture.hpp"
#include "tex_util/require.hpp"

namespace tessera::ops {

using glsl::any_int;
using glsl::Coord;
using glsl::Index;
using glsl::Type;
using glsl::Value;

namespace {

/// A driver inlines `main` for each element of a texel, and its compile time grows with the square of that.
/// A text with more calls of accessors takes the elements in a loop instead.
constexpr int most_repeated_calls = 64;

/// An index that `edge` takes to the same element as `at`, which may be any int, and that is near enough to
/// the axis for `fold` not to overflow.
Coord brought_near(const Coord& at, std::int64_t size, Edge edge) {
  if (edge != Edge::Wrap && edge != Edge::Mirror) return at;
  const std::int64_t period = std::min(edge == Edge::Wrap ? size : 2 * size, any_int.high);
  const Coord rest = to_coord(to_value(choose(at < 0, Coord(-1) - at, at)), {0, any_int.high}) % period;
  return choose(at < 0, Coord(period - 1) - rest, rest);
}

std::string glsl_type(DType dtype, int size = 1) {
  if (size == 1) return std::string(type_name(glsl::type_of(dtype)));
  return fmt::format("{}vec{}", dtype == DType::Float32 ? "" : dtype == DType::Int32 ? "i" : "b", size);
}

/// `item(0), item(1), ...`
template <class Item>
std::string list(std::size_t count, const Item& item) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += (i > 0 ? ", " : "") + item(static_cast<int>(i));
  return text;
}

class Splicer {
 public:
  Splicer(glsl::Invocation& in, const UserKernel& kernel, const std::vector<UniformSlot>& slots)
      : in_(in), definition_(kernel.definition), source_(kernel.source), slots_(slots) {
    // The accessors depend on the ranks, and one shader may hold the same kernel at several.
    std::vector<int> ranks{in.output_shape().rank()};
    for (int input = 0; input < input_count(); ++input) ranks.push_back(in.input_shape(input).rank());
    id_ = glsl::hash_bytes(std::as_bytes(std::span(ranks)), kernel.hash);
  }

  glsl::Values run(const std::vector<Index>& elements, std::vector<int> outputs) {
    const int returned = std::max(outputs.front(), 0);
    const std::size_t wanted = outputs.size() * elements.size();
    if (source_.counts_steps) outputs.push_back(overrun_output);
    const auto arguments_at = [&](const Index& at) {
      const std::vector<Variable> variables = variables_at(at);
      if (&at == &elements.front()) declare(variables, returned);
      glsl::Values arguments;
      for (const Variable& variable : variables)
        arguments.insert(arguments.end(), variable.components.begin(), variable.components.end());
      // Padding holds anything, which could keep a loop from ending.
      if (!source_.is_elementwise())
        arguments.push_back(source_.has_loop ? inside(at, in_.output_shape()) : Value(true));
      return arguments;
    };

    glsl::Values results;
    for (const int output : outputs)
      results.insert(results.end(), elements.size(), convert(0, output_type(output)));
    if (is_long() && elements.size() > 1) {
      std::vector<glsl::Values> arguments(elements.size());
      std::ranges::transform(elements, arguments.begin(), arguments_at);
      run_in_turn(arguments, returned, outputs, results);
    } else {
      for (std::size_t i = 0; i < elements.size(); ++i) {
        const glsl::Values values = call_main(arguments_at(elements[i]), returned, outputs);
        for (std::size_t k = 0; k < outputs.size(); ++k) results[k * elements.size() + i] = values[k];
      }
    }
    const glsl::Values overruns(results.begin() + static_cast<std::ptrdiff_t>(wanted), results.end());
    results.resize(wanted);
    if (source_.counts_steps) mark_overruns(results, overruns, outputs);
    return results;
  }

 private:
  struct Variable {
    std::string name;
    DType dtype;
    glsl::Values components;
  };

  [[nodiscard]] int input_count() const { return static_cast<int>(definition_.inputs.size()); }
  [[nodiscard]] Type output_type(int output) const {
    return output == overrun_output ? Type::Bool : glsl::type_of(definition_.outputs[output].dtype);
  }

  [[nodiscard]] bool is_long() const {
    int calls = 0;
    for (const KernelSource::InputUse& use : source_.inputs) calls += use.calls;
    return calls > most_repeated_calls;
  }

  /// The outputs for one element. Unless the kernel is elementwise, the last argument says whether to run it.
  glsl::Values call_main(const glsl::Values& arguments, int returned, const std::vector<int>& outputs) {
    glsl::Builder& builder = in_.builder();
    const std::size_t passed = arguments.size() - (source_.is_elementwise() ? 0 : 1);
    const std::string call =
        fmt::format("@run{}({})", returned, list(passed, [](int n) { return fmt::format("{{{}}}", n); }));
    if (source_.is_elementwise())
      return {builder.pure(output_type(returned), with_prefix(call, id_), arguments)};
    builder.statement(with_prefix(fmt::format("if ({{{}}}) {};", passed, call), id_), arguments);
    glsl::Values values;
    for (const int output : outputs) {
      const std::string text = output == overrun_output ? fmt::format("@steps > {}", definition_.max_steps)
                                                        : "$" + definition_.outputs[output].name;
      values.push_back(builder.pinned(output_type(output), with_prefix(text, id_)));
    }
    return values;
  }

  /// One call of `main` in a loop over the elements, each of which has its `arguments`.
  void run_in_turn(const std::vector<glsl::Values>& arguments, int returned, const std::vector<int>& outputs,
                   glsl::Values& results) {
    const auto count = static_cast<int>(arguments.size());
    in_.builder().loop({0, count}, results, [&](const Coord& turn) {
      glsl::Values own = arguments.back();
      for (int i = count - 2; i >= 0; --i) {
        for (std::size_t n = 0; n < own.size(); ++n) own[n] = select(turn < i + 1, arguments[i][n], own[n]);
      }
      const glsl::Values values = call_main(own, returned, outputs);
      for (int n = 0; n < std::ssize(results); ++n)
        results[n] = select(turn < n % count + 1, values[n / count], results[n]);
    });
  }

  /// llvmpipe has one budget of steps for all the invocations that it runs side by side, which they can use
  /// up by taking different loops. Every loop then ends after one round, and so does the one here. It is
  /// written once for all elements, since that driver's compile time grows steeply with the number of loops.
  Value driver_ended_loops() {
    glsl::Builder& builder = in_.builder();
    const Value two = builder.hidden(2);
    glsl::Values rounds{0};
    builder.loop({0, to_coord(two, {0, 2})}, rounds, [&](const Coord&) { rounds[0] = rounds[0] + 1; });
    return rounds[0] < two;
  }

  /// `overruns` has a value for each element.
  void mark_overruns(glsl::Values& results, const glsl::Values& overruns, const std::vector<int>& outputs) {
    const Value all_failed = driver_ended_loops();
    for (std::size_t n = 0; n < results.size(); ++n) {
      const Value failed = overruns[n % overruns.size()] || all_failed;
      if (outputs[n / overruns.size()] == overrun_output) results[n] = failed;
      if (results[n].type() == Type::Float)
        results[n] = select(failed, std::numeric_limits<float>::quiet_NaN(), results[n]);
    }
  }

  Value read_with_edge(int input, const Index& at) {
    const KernelInput& declared = definition_.inputs[input];
    const Shape& shape = in_.input_shape(input);
    Index folded = at;
    for (int axis = 0; axis < shape.rank(); ++axis) folded[axis] = fold(at[axis], shape[axis], declared.edge);
    const Type type = glsl::type_of(declared.dtype);
    const Value value = convert(in_.read(input, folded), type);
    if (declared.edge != Edge::Constant) return value;
    return select(inside(at, shape), value, convert(declared.constant, type));
  }

  /// Where an input is read for the output element `at`: as by broadcasting, whatever the sizes.
  [[nodiscard]] Index own_index(int input, const Index& at) const {
    const Shape& shape = in_.input_shape(input);
    Index index(shape.rank());
    const int missing = static_cast<int>(at.size()) - shape.rank();
    for (int axis = std::max(-missing, 0); axis < shape.rank(); ++axis) {
      if (shape[axis] != 1) index[axis] = at[axis + missing];
    }
    return index;
  }

  Value read_tap(const KernelSource::Tap& tap, const Index& at) {
    Index index = own_index(tap.input, at);
    for (std::size_t axis = 0; axis < tap.offsets.size(); ++axis)
      index[axis] = index[axis] + tap.offsets[axis];
    return read_with_edge(tap.input, index);
  }

  /// The globals that the text reads, with their values for one element.
  std::vector<Variable> variables_at(const Index& at) {
    std::vector<Variable> variables;
    const auto add_coords = [&](const std::string& stem, const Index& index) {
      for (std::size_t axis = 0; axis < index.size(); ++axis) {
        variables.push_back({stem + std::to_string(axis), DType::Int32, {to_value(index[axis])}});
      }
    };
    const auto add_sizes = [&](const std::string& stem, const Shape& shape) {
      for (int axis = 0; axis < shape.rank(); ++axis) {
        variables.push_back({stem + std::to_string(axis), DType::Int32, {in_.builder().size(shape[axis])}});
      }
    };
    if (source_.uses_position) add_coords("@position", at);
    if (source_.uses_output_size) add_sizes("@size", in_.output_shape());
    for (int input = 0; input < input_count(); ++input) {
      const KernelInput& declared = definition_.inputs[input];
      const KernelSource::InputUse& use = source_.inputs[input];
      if (use.value) {
        const Value value = convert(in_.read(input, own_index(input, at)), glsl::type_of(declared.dtype));
        variables.push_back({"$" + declared.name, declared.dtype, {value}});
      }
      if (use.near || use.at) add_coords(fmt::format("@index{}_", input), own_index(input, at));
      if (use.size) add_sizes(fmt::format("@size{}_", input), in_.input_shape(input));
    }
    for (std::size_t i = 0; i < source_.taps.size(); ++i) {
      const KernelSource::Tap& tap = source_.taps[i];
      variables.push_back(
          {fmt::format("@tap{}", i), definition_.inputs[tap.input].dtype, {read_tap(tap, at)}});
    }
    auto slot = slots_.begin();
    for (const KernelUniform& uniform : definition_.uniforms) {
      variables.push_back({"$" + uniform.name, uniform.dtype, {}});
      for (int component = 0; component < uniform.size; ++component, ++slot) {
        const Value value =
            in_.read(slot->input, unflatten(Coord(slot->position), in_.input_shape(slot->input)));
        variables.back().components.push_back(convert(value, glsl::type_of(uniform.dtype)));
      }
    }
    return variables;
  }

  /// `int name(int axis)`, which gives the variable `stem` + axis, or `otherwise` for an axis that there is
  /// not.
  static std::string axis_function(const std::string& name, const std::string& stem, int rank,
                                   int otherwise) {
    std::string choices;
    for (int axis = 0; axis < rank; ++axis) {
      choices += fmt::format("axis == {0} || axis == {1} ? {2}{0} : ", axis, axis - rank, stem);
    }
    return fmt::format("int {}(int axis) {{ return {}{}; }}\n", name, choices, otherwise);
  }

  /// `_at` and `_near` for each number of arguments.
  std::string accessors(int input) {
    const KernelInput& declared = definition_.inputs[input];
    const int rank = in_.input_shape(input).rank();
    const std::string reader = fmt::format("@read{}", input);
    const std::vector<glsl::Bounds> bounds(rank, any_int);
    in_.builder().declare_function(
        with_prefix(reader, id_), glsl::type_of(declared.dtype), bounds, [&](Index at) {
          for (int axis = 0; axis < rank; ++axis)
            at[axis] = brought_near(at[axis], in_.input_shape(input)[axis], declared.edge);
          return read_with_edge(input, at);
        });
    std::string text;
    for (const bool near : {false, true}) {
      if (!(near ? source_.inputs[input].near : source_.inputs[input].at)) continue;
      for (int count = 1; count <= rank; ++count) {
        const auto coordinate = [&](int axis) {
          const std::string own = fmt::format("@index{}_{}", input, axis);
          return axis >= count ? own : fmt::format("{}i{}", near ? own + " + " : "", axis);
        };
        text += fmt::format("{} ${}_{}({}) {{ return {}({}); }}\n", glsl_type(declared.dtype), declared.name,
                            near ? "near" : "at",
                            list(count, [](int axis) { return fmt::format("int i{}", axis); }), reader,
                            list(rank, coordinate));
      }
    }
    return text;
  }

  [[nodiscard]] std::string run_function(const std::vector<Variable>& variables, int returned) const {
    std::vector<std::string> parameters;
    std::string body;
    for (const Variable& variable : variables) {
      const int size = static_cast<int>(variable.components.size());
      const std::string components = list(size, [&](int) {
        const std::string name = fmt::format("a{}", parameters.size());
        parameters.push_back(glsl_type(variable.dtype) + " " + name);
        return name;
      });
      body += fmt::format("  {} = {}({});\n", variable.name, glsl_type(variable.dtype, size), components);
    }
    for (const KernelOutput& output : definition_.outputs) {
      body += fmt::format("  ${} = {}(0);\n", output.name, glsl_type(output.dtype));
    }
    if (source_.counts_steps) body += "  @steps = 0;\n";
    const KernelOutput& result = definition_.outputs[returned];
    return fmt::format("{} @run{}({}) {{\n{}  $main();\n  return ${};\n}}\n", glsl_type(result.dtype),
                       returned, list(parameters.size(), [&](int n) { return parameters[n]; }), body,
                       result.name);
  }

  void declare(const std::vector<Variable>& variables, int returned) {
    std::string text;
    for (const Variable& variable : variables) {
      const int size = static_cast<int>(variable.components.size());
      text += fmt::format("{} {};\n", glsl_type(variable.dtype, size), variable.name);
    }
    for (const KernelOutput& output : definition_.outputs) {
      text += fmt::format("{} ${};\n", glsl_type(output.dtype), output.name);
    }
    if (source_.counts_steps)
      text += fmt::format("int @steps;\nbool @step() {{ return ++@steps <= {}; }}\n", definition_.max_steps);
    const int rank = in_.output_shape().rank();
    if (source_.uses_position) text += axis_function("$position", "@position", rank, 0);
    if (source_.uses_output_size) text += axis_function("$output_size", "@size", rank, 1);
    for (int input = 0; input < input_count(); ++input) {
      const KernelSource::InputUse& use = source_.inputs[input];
      if (use.near || use.at) text += accessors(input);
      if (use.size) {
        text += axis_function("$" + definition_.inputs[input].name + "_size", fmt::format("@size{}_", input),
                              in_.input_shape(input).rank(), 1);
      }
    }
    glsl::Builder& builder = in_.builder();
    builder.declare(with_prefix(text, id_));
    builder.declare_user_text(definition_.origin, 1, with_prefix(source_.text, id_));
    builder.declare(with_prefix(run_function(variables, returned), id_));
  }

  glsl::Invocation& in_;
  const KernelDefinition& definition_;
  const KernelSource& source_;
  const std::vector<UniformSlot>& slots_;
  std::uint64_t id_ = 0;
};

}  // namespace

glsl::Values run_user_kernel(glsl::Invocation& in, const UserKernel& kernel,
                             const std::vector<UniformSlot>& slots, const std::vector<Index>& elements,
                             const std::vector<int>& outputs) {
  return Splicer(in, kernel, slots).run(elements, outputs);
}

}  // namespace tessera::ops
