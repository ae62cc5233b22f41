// A user's text sees inputs, uniforms and outputs as global variables. A generated function takes their
// values as arguments, sets the variables, and calls the user's `main`.

#include "ops/custom/lowering.hpp"

#include <limits>

#include "ops/image/picture.hpp"
#include "ops/support/arguments.hpp"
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
  Splicer(glsl::Invocation& in, const UserKernel& kernel, const std::vector<UniformSlot>& slots, int size)
      : in_(in),
        definition_(kernel.definition),
        source_(kernel.source),
        slots_(slots),
        size_(size),
        shape_(without_vectors(in.output_shape(), size)) {
    // The accessors depend on the ranks, and one shader may hold the same kernel at several.
    std::vector<int> ranks{shape_.rank()};
    for (int input = 0; input < input_count(); ++input) ranks.push_back(shape_of(input).rank());
    id_ = glsl::hash_bytes(std::as_bytes(std::span(ranks)), kernel.hash);
  }

  /// For each output, and each of its components, a value for each of `positions`.
  glsl::Values run(const std::vector<Index>& positions, std::vector<int> outputs) {
    const int returned = std::max(outputs.front(), 0);
    const std::size_t wanted = outputs.size() * size_ * positions.size();
    if (source_.counts_steps) outputs.push_back(overrun_output);
    const auto arguments_at = [&](const Index& at) {
      const std::vector<Variable> variables = variables_at(at);
      if (&at == &positions.front()) declare(variables, returned);
      glsl::Values arguments;
      for (const Variable& variable : variables)
        arguments.insert(arguments.end(), variable.components.begin(), variable.components.end());
      // Padding holds anything, which could keep a loop from ending.
      if (!source_.is_elementwise()) arguments.push_back(source_.has_loop ? inside(at, shape_) : Value(true));
      return arguments;
    };

    glsl::Values results;
    for (const int output : outputs)
      results.insert(results.end(), size_ * positions.size(), convert(0, output_type(output)));
    if (is_long() && positions.size() > 1) {
      std::vector<glsl::Values> arguments(positions.size());
      std::ranges::transform(positions, arguments.begin(), arguments_at);
      run_in_turn(arguments, returned, outputs, results);
    } else {
      for (std::size_t i = 0; i < positions.size(); ++i) {
        const glsl::Values values = call_main(arguments_at(positions[i]), returned, outputs);
        for (std::size_t k = 0; k < values.size(); ++k) results[k * positions.size() + i] = values[k];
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
  /// As the kernel sees it.
  [[nodiscard]] Shape shape_of(int input) const {
    return without_vectors(in_.input_shape(input), definition_.inputs[input].size);
  }
  [[nodiscard]] Type output_type(int output) const {
    return output == overrun_output ? Type::Bool : glsl::type_of(definition_.outputs[output].dtype);
  }

  [[nodiscard]] bool is_long() const {
    int calls = 0;
    for (const KernelSource::InputUse& use : source_.inputs) calls += use.calls;
    return calls > most_repeated_calls;
  }

  /// The outputs' components for one position. Unless the kernel is elementwise, the last argument says
  /// whether to run it.
  glsl::Values call_main(const glsl::Values& arguments, int returned, const std::vector<int>& outputs) {
    glsl::Builder& builder = in_.builder();
    const std::size_t passed = arguments.size() - (source_.is_elementwise() ? 0 : 1);
    const std::string call =
        fmt::format("@run{}({})", returned, list(passed, [](int n) { return fmt::format("{{{}}}", n); }));
    if (source_.is_elementwise()) {
      const Type type = output_type(returned);
      if (size_ == 1) return {builder.pure(type, with_prefix(call, id_), arguments)};
      const bool is_float = type == Type::Float;
      const std::string widened = fmt::format("{}vec4({}{})", is_float ? "" : "i", call,
                                              size_ == 2   ? ", 0, 0"
                                              : size_ == 3 ? ", 0"
                                                           : "");
      const auto components =
          builder.pure_vector(is_float ? type : Type::Int, with_prefix(widened, id_), arguments);
      return glsl::Values(components.begin(), components.begin() + size_);
    }
    builder.statement(with_prefix(fmt::format("if ({{{}}}) {};", passed, call), id_), arguments);
    glsl::Values values;
    for (const int output : outputs) {
      for (int component = 0; component < size_; ++component) {
        const std::string text =
            output == overrun_output
                ? fmt::format("@steps > {}", definition_.max_steps)
                : "$" + definition_.outputs[output].name + (size_ > 1 ? fmt::format("[{}]", component) : "");
        values.push_back(builder.pinned(output_type(output), with_prefix(text, id_)));
      }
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

  /// `overruns` has a value for each of one output's.
  void mark_overruns(glsl::Values& results, const glsl::Values& overruns, const std::vector<int>& outputs) {
    const Value all_failed = driver_ended_loops();
    for (std::size_t n = 0; n < results.size(); ++n) {
      const Value failed = overruns[n % overruns.size()] || all_failed;
      if (outputs[n / overruns.size()] == overrun_output) results[n] = failed;
      if (results[n].type() == Type::Float)
        results[n] = select(failed, std::numeric_limits<float>::quiet_NaN(), results[n]);
    }
  }

  /// One component of an input's element.
  Value read(int input, Index at, const Coord& component) {
    const KernelInput& declared = definition_.inputs[input];
    if (declared.size > 1) at.push_back(component);
    return convert(in_.read(input, at), glsl::type_of(declared.dtype));
  }

  Value read_with_edge(int input, const Index& at, const Coord& component) {
    const KernelInput& declared = definition_.inputs[input];
    const Shape shape = shape_of(input);
    Index folded = at;
    for (int axis = 0; axis < shape.rank(); ++axis) folded[axis] = fold(at[axis], shape[axis], declared.edge);
    const Value value = read(input, folded, component);
    if (declared.edge != Edge::Constant) return value;
    return select(inside(at, shape), value, convert(declared.constant, value.type()));
  }

  /// Where an input is read for the output element `at`: as by broadcasting, whatever the sizes.
  [[nodiscard]] Index own_index(int input, const Index& at) const {
    const Shape shape = shape_of(input);
    Index index(shape.rank());
    const int missing = static_cast<int>(at.size()) - shape.rank();
    for (int axis = std::max(-missing, 0); axis < shape.rank(); ++axis) {
      if (shape[axis] != 1) index[axis] = at[axis + missing];
    }
    return index;
  }

  Value read_tap(const KernelSource::Tap& tap, const Index& at, int component) {
    Index index = own_index(tap.input, at);
    for (std::size_t axis = 0; axis < tap.offsets.size(); ++axis)
      index[axis] = index[axis] + tap.offsets[axis];
    return read_with_edge(tap.input, index, component);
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
    const auto add_element = [&](const std::string& name, int input, const auto& read_component) {
      const KernelInput& declared = definition_.inputs[input];
      variables.push_back({name, declared.dtype, {}});
      for (int component = 0; component < declared.size; ++component)
        variables.back().components.push_back(read_component(component));
    };
    if (source_.uses_position) add_coords("@position", at);
    if (source_.uses_output_size) add_sizes("@size", shape_);
    for (int input = 0; input < input_count(); ++input) {
      const KernelInput& declared = definition_.inputs[input];
      const KernelSource::InputUse& use = source_.inputs[input];
      if (use.value)
        add_element("$" + declared.name, input, [&](int i) { return read(input, own_index(input, at), i); });
      if (use.near || use.at || use.sample) add_coords(fmt::format("@index{}_", input), own_index(input, at));
      if (use.size) add_sizes(fmt::format("@size{}_", input), shape_of(input));
    }
    for (std::size_t number = 0; number < source_.taps.size(); ++number) {
      const KernelSource::Tap& tap = source_.taps[number];
      add_element(fmt::format("@tap{}", number), tap.input, [&](int i) { return read_tap(tap, at, i); });
    }
    auto slot = slots_.begin();
    for (const KernelUniform& uniform : definition_.uniforms) {
      variables.push_back({"$" + uniform.name, uniform.dtype, {}});
      for (int component = 0; component < uniform.size; ++component, ++slot) {
        Value value = in_.read(slot->input, unflatten(Coord(slot->position), in_.input_shape(slot->input)));
        if (uniform.range) value = clamp(value, uniform.range->low, uniform.range->high);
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

  /// Declares `@read` and the input's number, which gives its element at any index. Returns the rest of its
  /// text.
  std::string reader(int input) {
    const KernelInput& declared = definition_.inputs[input];
    const Shape shape = shape_of(input);
    const std::vector<glsl::Bounds> bounds(shape.rank(), any_int);
    const auto name = [&](int component) {
      return fmt::format("@read{}{}", input, declared.size > 1 ? fmt::format("_{}", component) : "");
    };
    for (int component = 0; component < declared.size; ++component) {
      in_.builder().declare_function(with_prefix(name(component), id_), glsl::type_of(declared.dtype), bounds,
                                     [&](Index at) {
                                       for (int axis = 0; axis < shape.rank(); ++axis)
                                         at[axis] = brought_near(at[axis], shape[axis], declared.edge);
                                       return read_with_edge(input, at, component);
                                     });
    }
    if (declared.size == 1) return "";
    const std::string index = list(shape.rank(), [](int axis) { return fmt::format("i{}", axis); });
    return fmt::format("{0} @read{1}({2}) {{ return {0}({3}); }}\n", glsl_type(declared.dtype, declared.size),
                       input, integer_parameters(shape.rank()), list(declared.size, [&](int component) {
                         return fmt::format("{}({})", name(component), index);
                       }));
  }

  static std::string integer_parameters(int count) {
    return list(count, [](int axis) { return fmt::format("int i{}", axis); });
  }

  /// `_sample` with this many arguments. Its last two are floats.
  [[nodiscard]] std::string sampler(int input, int count) const {
    const KernelInput& declared = definition_.inputs[input];
    const int whole = std::max(count - 2, 0);
    // Interpolates along this axis and those after it. Each bit of `corner` picks the later element along one
    // before.
    const std::function<std::string(int, int)> along = [&](int axis, int corner) {
      if (axis < count)
        return fmt::format("@blend({}, {}, t{})", along(axis + 1, corner),
                           along(axis + 1, corner | 1 << axis), axis);
      return fmt::format("@read{}({})", input, list(shape_of(input).rank(), [&](int i) {
                           return i >= count ? fmt::format("@index{}_{}", input, i)
                                             : fmt::format("i{}{}", i, (corner >> i & 1) != 0 ? " + 1" : "");
                         }));
    };
    std::string body;
    for (int axis = whole; axis < count; ++axis)
      body += fmt::format(
          "  int i{0} = int(clamp(floor(p{0}), -1e9, 1e9));\n  float t{0} = p{0} - floor(p{0});\n", axis);
    return fmt::format(
        "{} ${}_sample({}) {{\n{}  return {};\n}}\n", glsl_type(declared.dtype, declared.size), declared.name,
        list(count, [&](int axis) { return fmt::format("{}{}", axis < whole ? "int i" : "float p", axis); }),
        body, along(whole, 0));
  }

  /// `_at`, `_near` and `_sample` for each number of arguments.
  std::string accessors(int input) {
    const KernelInput& declared = definition_.inputs[input];
    const KernelSource::InputUse& use = source_.inputs[input];
    const int rank = shape_of(input).rank();
    const std::string type = glsl_type(declared.dtype, declared.size);
    std::string text = reader(input);
    if (use.sample) {
      in_.builder().declare(with_prefix(
          fmt::format("{0} @blend({0} a, {0} b, float t) {{ return t == 0.0 ? a : a + (b - a) * t; }}", type),
          id_));
    }
    for (int count = 1; count <= rank; ++count) {
      for (const bool near : {false, true}) {
        if (!(near ? use.near : use.at)) continue;
        const auto coordinate = [&](int axis) {
          const std::string own = fmt::format("@index{}_{}", input, axis);
          return axis >= count ? own : fmt::format("{}i{}", near ? own + " + " : "", axis);
        };
        text += fmt::format("{} ${}_{}({}) {{ return @read{}({}); }}\n", type, declared.name,
                            near ? "near" : "at", integer_parameters(count), input, list(rank, coordinate));
      }
      if (use.sample) text += sampler(input, count);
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
      body += fmt::format("  ${} = {}(0);\n", output.name, glsl_type(output.dtype, output.size));
    }
    if (source_.counts_steps) body += "  @steps = 0;\n";
    const KernelOutput& result = definition_.outputs[returned];
    return fmt::format("{} @run{}({}) {{\n{}  $main();\n  return ${};\n}}\n",
                       glsl_type(result.dtype, result.size), returned,
                       list(parameters.size(), [&](int n) { return parameters[n]; }), body, result.name);
  }

  void declare(const std::vector<Variable>& variables, int returned) {
    std::string text;
    for (const Variable& variable : variables) {
      const int size = static_cast<int>(variable.components.size());
      text += fmt::format("{} {};\n", glsl_type(variable.dtype, size), variable.name);
    }
    for (const KernelOutput& output : definition_.outputs) {
      text += fmt::format("{} ${};\n", glsl_type(output.dtype, output.size), output.name);
    }
    if (source_.counts_steps)
      text += fmt::format("int @steps;\nbool @step() {{ return ++@steps <= {}; }}\n", definition_.max_steps);
    const int rank = shape_.rank();
    if (source_.uses_position) text += axis_function("$position", "@position", rank, 0);
    if (source_.uses_output_size) text += axis_function("$output_size", "@size", rank, 1);
    for (int input = 0; input < input_count(); ++input) {
      const KernelSource::InputUse& use = source_.inputs[input];
      if (use.near || use.at || use.sample) text += accessors(input);
      if (use.size) {
        text += axis_function("$" + definition_.inputs[input].name + "_size", fmt::format("@size{}_", input),
                              shape_of(input).rank(), 1);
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
  int size_;     ///< Of the outputs' vectors,
  Shape shape_;  ///< and their shape without those.
  std::uint64_t id_ = 0;
};

bool is_same_index(const Index& a, const Index& b) {
  return std::ranges::equal(a, b, [](const Coord& x, const Coord& y) {
    return x.constant() == y.constant() && x.terms() == y.terms();
  });
}

}  // namespace

Shape without_vectors(const Shape& shape, int size) {
  return size > 1 ? sub_shape(shape, 0, shape.rank() - 1) : shape;
}

glsl::Values run_user_kernel(glsl::Invocation& in, const UserKernel& kernel,
                             const std::vector<UniformSlot>& slots, const std::vector<Index>& elements,
                             const std::vector<int>& outputs, int size) {
  // The components of one vector follow one another, and share a run of `main`.
  std::vector<Index> positions;
  std::vector<std::size_t> position_of;
  for (Index at : elements) {
    if (size > 1) at.pop_back();
    if (positions.empty() || !is_same_index(at, positions.back())) positions.push_back(at);
    position_of.push_back(positions.size() - 1);
  }
  glsl::Values computed = Splicer(in, kernel, slots, size).run(positions, outputs);
  if (size == 1) return computed;
  glsl::Values results;
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      glsl::Values vector(size);
      for (int component = 0; component < size; ++component)
        vector[component] = computed[(output * size + component) * positions.size() + position_of[i]];
      results.push_back(pick(elements[i].back(), vector));
    }
  }
  return results;
}

}  // namespace tessera::ops
