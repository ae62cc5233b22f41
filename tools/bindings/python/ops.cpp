// The registry's ops as functions, methods and operators, and users' kernels.

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/kernel.hpp>
#include <tessera/ops/movement.hpp>

#include "tools/bindings/calls.hpp"
#include "tools/bindings/python/module.hpp"

namespace tessera::python {
namespace {

using unstable::OpEntry;
using unstable::Parameter;

bool is_sequence(nb::handle value) { return PyTuple_Check(value.ptr()) || PyList_Check(value.ptr()); }

/// Python's numbers. NumPy's scalars count as settings, but as operands they keep their dtype.
std::optional<Number> number_from(nb::handle value, bool is_setting = false) {
  if (PyBool_Check(value.ptr())) return Number(value.ptr() == Py_True);
  if (PyFloat_Check(value.ptr())) return Number(PyFloat_AsDouble(value.ptr()));
  if (PyLong_Check(value.ptr())) {
    const std::int64_t integer = PyLong_AsLongLong(value.ptr());
    if (PyErr_Occurred() != nullptr) nb::raise_python_error();
    return Number(integer);
  }
  if (!is_setting || !nb::isinstance(value, nb::module_::import_("numpy").attr("generic"))) return {};
  const nb::object plain = value.attr("item")();
  return PyFloat_Check(plain.ptr()) || PyLong_Check(plain.ptr()) ? number_from(plain) : std::nullopt;
}

bindings::OpCall::Item item_from(const Parameter& parameter, nb::handle value, const Owner& owner) {
  if (parameter.name == "dtype") {
    const DType dtype = dtype_from(value);
    const nb::object asked = nb::module_::import_("numpy").attr("dtype")(value);
    // Its values would not wrap as they should.
    if (is_integer(dtype) && asked.not_equal(numpy_dtype(dtype)))
      throw nb::type_error("a tensor's integers are uint8, int32 or int64");
    return std::string(to_string(dtype));
  }
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<nb::slice>(value)) return slice_from(value);
  const std::optional<Number> number = parameter.kind == Parameter::Kind::File
                                           ? std::nullopt
                                           : number_from(value, parameter.kind != Parameter::Kind::Value);
  if (number) return *number;
  return tensor_from(value, owner);
}

void add_argument(bindings::OpCall& call, const Parameter& parameter, nb::handle value, const Owner& owner) {
  if (value.is_none()) return;
  if (!parameter.is_list || !is_sequence(value))
    return call.add(parameter, item_from(parameter, value, owner));
  // To NumPy that is no axis, and to the registry all.
  if (nb::len(value) == 0 && (parameter.name == "axis" || parameter.name == "axes"))
    throw nb::value_error("the list of axes is empty; leave it out for all");
  for (const nb::handle each : value) call.add(parameter, item_from(parameter, each, owner));
}

/// NumPy's spelling, and that of a word that Python reserves.
std::string_view parameter_named(std::string_view name) {
  return name == "keepdims" ? "keep_dims" : name == "from_" ? "from" : name;
}

/// Whether NumPy's op takes all elements as one row when it gets no axis.
bool flattens(const OpEntry& op) {
  constexpr std::array names{"argmin", "argmax", "cumsum", "cumprod", "roll"};
  return std::ranges::count(names, op.name) > 0;
}

Tensor call_flattened(const OpEntry& op, bindings::OpCall& call, const Tensor& x) {
  call.add(call.parameter("axis"), Number(0));
  const Tensor result = call(reshape(x, {x.shape().elements()})).tensors.front();
  if (op.name == "roll") return reshape(result, x.shape());
  const bool keeps_dims = op.name.starts_with("arg") && call.has("keep_dims");
  return keeps_dims ? reshape(result, Shape(std::vector<std::int64_t>(x.rank(), 1))) : result;
}

nb::object call_op(const OpEntry& op, const std::shared_ptr<Owner>& owner, const Tensor& x, nb::handle values,
                   std::size_t skipped, nb::handle named) {
  bindings::OpCall call(op);
  const auto add = [&](const Parameter& parameter, nb::handle value) {
    if (value.is_none() && parameter.name == "axis" && !parameter.is_list && !flattens(op))
      throw nb::type_error("axis=None does not flatten here; reshape(-1) first");
    add_argument(call, parameter, value, *owner);
  };
  for (const nb::handle value : values) {
    if (skipped > 0) {
      --skipped;
    } else {
      add(call.parameter(""), value);
    }
  }
  if (named.is_valid()) {
    for (const auto [key, value] : nb::borrow<nb::dict>(named)) {
      const std::string_view name = parameter_named(nb::borrow<nb::str>(key).c_str());
      // NumPy's functions pass these on to a tensor's methods.
      if (value.is_none() && (name == "out" || name == "dtype")) continue;
      add(call.parameter(name), value);
    }
  }
  if (flattens(op) && !call.has("axis")) return nb::cast(PyTensor{owner, call_flattened(op, call, x)});
  const unstable::OpResults results = call(x);
  if (results.names.size() == 1 && results.names.front().empty())
    return nb::cast(PyTensor{owner, results.tensors.front()});
  return nb::tuple(list_from(owner, results.tensors));
}

/// An op's first operand. A number takes the dtype of the `other` where it can, as it would as the second.
Tensor first_operand(const OpEntry& op, nb::handle value, nb::handle other, const Owner& owner) {
  const std::optional<Number> number = number_from(value);
  if (!number || !other.is_valid() || !nb::isinstance<PyTensor>(other)) return tensor_from(value, owner);
  DType dtype = nb::cast<const PyTensor&>(other).value.dtype();
  if (dtype == DType::Boolean && number->dtype() != dtype) dtype = DType::Int32;
  if (!is_float(dtype) && (is_float(number->dtype()) || op.name == "divide" || dtype == DType::Complex64))
    dtype = DType::Float32;
  return full(owner.engine, {}, *number, dtype);
}

/// How an op is written in Python, where that is not `op(x, ...)`.
enum class Form {
  Usual,
  Joins,    ///< `concat([a, b])`
  Einsum,   ///< `einsum(equation, a, b)`
  Creates,  ///< `zeros(2, 3)`; the registry's first tensor only tells the engine.
};

Form form_of(const OpEntry& op) {
  if (op.yield == unstable::Yield::Created) return Form::Creates;
  return op.name == "einsum"                         ? Form::Einsum
         : op.name == "concat" || op.name == "stack" ? Form::Joins
                                                     : Form::Usual;
}

nb::object call_function(const OpEntry& op, Form form, const nb::args& values, const nb::kwargs& named) {
  if (form == Form::Creates) {
    const auto owner = owner_or_default(nb::cast<const PyEngine*>(named.attr("pop")("engine", nb::none())));
    const auto lock = owner->turn();
    nb::object sizes = values;
    if (op.name == "full" && !named.contains("value")) {
      if (values.size() != 2) throw nb::type_error("full takes a shape and a value");
      named["value"] = values[1];
      sizes = nb::make_tuple(values[0]);
    }
    return call_op(op, owner, owner->engine.tensor({}, {0.0F}), sizes, 0, named);
  }
  nb::tuple ordered = values;
  if (form == Form::Joins && values.size() == 1) ordered = nb::tuple(nb::handle(values[0]));
  if (form == Form::Einsum && values.size() > 1) {
    nb::list swapped(values);
    swapped[0] = values[1];
    swapped[1] = values[0];
    ordered = nb::tuple(swapped);
  }
  if (ordered.empty()) throw nb::type_error(fmt::format("{} needs a tensor", op.name).c_str());
  const auto owner = owner_among(ordered + nb::tuple(named.values()));
  const auto lock = owner->turn();
  const Tensor x =
      first_operand(op, ordered[0], ordered.size() > 1 ? nb::handle(ordered[1]) : nb::handle(), *owner);
  return call_op(op, owner, x, ordered, 1, named);
}

std::string annotation_of(const Parameter& parameter) {
  using enum Parameter::Kind;
  if (parameter.name == "dtype") return "numpy.typing.DTypeLike";
  if (parameter.kind == Choice)
    return fmt::format("typing.Literal['{}']", fmt::join(parameter.choices, "', '"));
  // In the order of the kinds.
  constexpr std::array types{"int",
                             "float",
                             "numpy.typing.ArrayLike",
                             "numpy.typing.ArrayLike",
                             "numpy.typing.ArrayLike",
                             "",
                             "builtins.slice",
                             "str",
                             "bool"};
  const std::string type = types.at(static_cast<std::size_t>(parameter.kind));
  return parameter.is_list ? fmt::format("{0} | collections.abc.Sequence[{0}]", type) : type;
}

/// `first` is what stands for the op's first tensor.
const char* signature_of(const OpEntry& op, std::string_view name, Form form, std::string_view first) {
  std::vector<std::string> words;
  if (form == Form::Joins) words = {"tensors: collections.abc.Sequence[numpy.typing.ArrayLike]"};
  if (form == Form::Usual) words = {std::string(first)};
  bool is_by_name = false;
  const auto add_named = [&](const std::string& word) {
    if (!std::exchange(is_by_name, true)) words.emplace_back("*");
    words.push_back(word + " = ...");
  };
  for (const Parameter& parameter : op.parameters) {
    const bool is_optional =
        parameter.use == Parameter::Use::Optional || (parameter.name == "axis" && flattens(op));
    const std::string word = fmt::format("{}: {}{}", parameter.name == "from" ? "from_" : parameter.name,
                                         annotation_of(parameter), is_optional ? " | None" : "");
    if (parameter.use == Parameter::Use::Named) {
      add_named(word);
      if (parameter.name == "keep_dims") add_named("keepdims: bool");
    } else if (!parameter.is_list) {
      words.push_back(word + (is_optional ? " = ..." : ""));
    } else if (form != Form::Joins) {
      words.push_back("*values: " + annotation_of(parameter));
      is_by_name = true;
      add_named(word);
    }
  }
  if (form == Form::Creates) add_named("engine: Engine");
  // nanobind keeps the pointer.
  static std::deque<std::string> kept;
  return kept
      .emplace_back(fmt::format("def {}({}) -> {}", name, fmt::join(words, ", "),
                                op.yield == unstable::Yield::Several ? "tuple[Tensor, ...]" : "Tensor"))
      .c_str();
}

void bind_op(nb::module_& module, nb::class_<PyTensor>& tensor, const OpEntry& op, const std::string& name) {
  const Form form = form_of(op);
  const std::string doc = std::string(op.summary) + ".";
  module.def(
      name.c_str(),
      [&op, form](const nb::args& values, const nb::kwargs& named) {
        return call_function(op, form, values, named);
      },
      nb::sig(signature_of(op, name, form, "x: numpy.typing.ArrayLike")), doc.c_str());
  // NumPy has these as attributes, or with another meaning.
  if (form != Form::Usual || name == "real" || name == "imag" || name == "sort" || name == "compress") return;
  tensor.def(
      name.c_str(),
      [&op](const PyTensor& self, const nb::args& values, const nb::kwargs& named) {
        const auto lock = self.owner->turn();
        return call_op(op, self.owner, self.value, values, 0, named);
      },
      nb::sig(signature_of(op, name, form, "self")), doc.c_str());
}

void bind_operators(nb::class_<PyTensor>& tensor) {
  const auto unary = [](const char* name) {
    return [op = unstable::find_op(name)](const PyTensor& self) {
      const auto lock = self.owner->turn();
      const bool is_logic = self.value.dtype() == DType::Boolean && op->name == "bitwise_not";
      return PyTensor{
          self.owner,
          (is_logic ? unstable::find_op("logical_not") : op)->call(self.value, {}).tensors.front()};
    };
  };
  tensor.def("__neg__", unary("negative"))
      .def("__abs__", unary("abs"))
      .def("__invert__", unary("bitwise_not"));
  tensor.def_prop_ro("T", unary("transpose"))
      .def_prop_ro("real", unary("real"))
      .def_prop_ro("imag", unary("imag"));

  constexpr std::size_t first_comparison = 13;
  constexpr auto operators = std::to_array<std::pair<const char*, const char*>>({{"add", "add"},
                                                                                 {"sub", "subtract"},
                                                                                 {"mul", "multiply"},
                                                                                 {"truediv", "divide"},
                                                                                 {"floordiv", "floor_divide"},
                                                                                 {"mod", "mod"},
                                                                                 {"pow", "pow"},
                                                                                 {"matmul", "matmul"},
                                                                                 {"and", "bitwise_and"},
                                                                                 {"or", "bitwise_or"},
                                                                                 {"xor", "bitwise_xor"},
                                                                                 {"lshift", "left_shift"},
                                                                                 {"rshift", "right_shift"},
                                                                                 {"eq", "equal"},
                                                                                 {"ne", "not_equal"},
                                                                                 {"lt", "less"},
                                                                                 {"le", "less_equal"},
                                                                                 {"gt", "greater"},
                                                                                 {"ge", "greater_equal"}});
  for (std::size_t i = 0; i < operators.size(); ++i) {
    const OpEntry* op = unstable::find_op(operators[i].second);
    tensor.def(fmt::format("__{}__", operators[i].first).c_str(),
               [op](const PyTensor& self, nb::handle other) {
                 const auto lock = self.owner->turn();
                 bindings::OpCall call(*op);
                 add_argument(call, call.parameter(""), other, *self.owner);
                 return PyTensor{self.owner, call(self.value).tensors.front()};
               });
    if (i >= first_comparison) continue;
    tensor.def(
        fmt::format("__r{}__", operators[i].first).c_str(), [op](const PyTensor& self, nb::handle other) {
          const auto lock = self.owner->turn();
          bindings::OpCall call(*op);
          call.add(call.parameter(""), self.value);
          return PyTensor{self.owner,
                          call(first_operand(*op, other, nb::find(self), *self.owner)).tensors.front()};
        });
  }
  tensor.def("__pos__", [](const PyTensor& self) { return self; });
  tensor.attr("__hash__") = nb::none();
}

nb::object call_kernel(const CustomKernel& kernel, const nb::args& values, const nb::kwargs& named) {
  const auto* engine = nb::cast<const PyEngine*>(named.attr("pop")("engine", nb::none()));
  const auto owner = engine != nullptr ? engine->owner : owner_among(values);
  const auto lock = owner->turn();
  KernelCall call;
  if (const nb::object shape = named.attr("pop")("shape", nb::none()); !shape.is_none())
    call.shape = Shape(nb::cast<std::vector<std::int64_t>>(shape));
  for (const auto [name, value] : named)
    call.uniforms.emplace_back(nb::cast<std::string>(name), argument_from(value, *owner));
  std::vector<Tensor> inputs;
  for (const nb::handle value : values) inputs.push_back(tensor_from(value, *owner));
  const nb::list results =
      list_from(owner, inputs.empty() ? kernel.generate(owner->engine, call) : kernel(inputs, call));
  return results.size() == 1 ? nb::object(results[0]) : nb::tuple(results);
}

}  // namespace

void bind_ops(nb::module_& module, nb::class_<PyTensor>& tensor) {
  for (const unstable::OpFamily& family : unstable::op_families()) {
    for (const OpEntry& op : family.ops) bind_op(module, tensor, op, std::string(op.name));
  }
  bind_op(module, tensor, *unstable::find_op("cast"), "astype");
  bind_operators(tensor);
  nb::class_<CustomKernel>(module, "Kernel", "A GLSL kernel of your own.")
      .def(
          "__init__",
          [](CustomKernel* self, const std::string& text) {
            new (self) CustomKernel(CustomKernel::parse(text));
          },
          "text"_a, "From the text of a kernel file.")
      .def("__call__", call_kernel,
           nb::sig(
               "def __call__(self, *inputs: numpy.typing.ArrayLike, **uniforms: typing.Any) -> typing.Any"),
           "Gives its output, or a tuple of them. A kernel with no input needs `shape`, and takes `engine`.");
}

}  // namespace tessera::python
