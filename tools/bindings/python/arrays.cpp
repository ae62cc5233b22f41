// Tensors to and from NumPy, and what they have of an array's ways besides ops.

#include <fmt/core.h>

#include <utility>

#include <tessera/ops/image.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>

#include "tools/bindings/python/module.hpp"

namespace tessera::python {
namespace {

nb::module_ numpy() { return nb::module_::import_("numpy"); }

/// The bytes of a contiguous array.
class Buffer {
 public:
  explicit Buffer(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_SIMPLE) != 0) nb::raise_python_error();
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

nb::tuple tuple_from(const Shape& shape) {
  return nb::tuple(nb::cast(std::vector(shape.begin(), shape.end())));
}

bool is_index_array(nb::handle key) {
  return nb::isinstance<nb::list>(key) || (nb::hasattr(key, "ndim") && nb::cast<int>(key.attr("ndim")) > 0) ||
         nb::isinstance<PyTensor>(key);
}

/// Those that the host has are checked, as NumPy does.
Tensor indices_from(nb::handle key, std::int64_t length, const Owner& owner) {
  Tensor indices = tensor_from(key, owner);
  if (!is_integer(indices.dtype()))
    throw nb::index_error("an index array holds integers; for a mask, see compress");
  if (nb::isinstance<PyTensor>(key)) return indices;
  for (const std::int64_t index : indices.read<std::int64_t>()) {
    if (index < -length || index >= length) throw nb::index_error("an index is out of range");
  }
  return indices;
}

PyTensor indexed(const PyTensor& self, nb::handle key) {
  const auto lock = self.owner->turn();
  const nb::tuple keys = nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  int left = 0;
  int gathers = 0;
  int picks = 0;
  bool has_ellipsis = false;
  for (const nb::handle each : keys) {
    if (each.is(nb::ellipsis()) && std::exchange(has_ellipsis, true))
      throw nb::index_error("an index has one ellipsis at most");
    if (each.is_none() || each.is(nb::ellipsis())) continue;
    ++left;
    if (!nb::isinstance<nb::slice>(each)) ++(is_index_array(each) ? gathers : picks);
  }
  if (left > self.value.rank()) throw nb::index_error("there are more indices than axes");
  // NumPy would pair them, or move their axis.
  if (gathers > 0 && gathers + picks > 1)
    throw nb::index_error("an index array goes only with slices; see gather_nd");

  Tensor x = self.value;
  int axis = 0;
  for (const nb::handle each : keys) {
    if (each.is(nb::ellipsis())) {
      axis = x.rank() - left;
      continue;
    }
    if (each.is_none()) {
      x = unsqueeze(x, {axis++});
      continue;
    }
    --left;
    const std::int64_t length = x.shape()[axis];
    if (nb::isinstance<nb::slice>(each)) {
      x = slice(x, axis++, slice_from(each));
    } else if (is_index_array(each)) {
      const Tensor indices = indices_from(each, length, *self.owner);
      x = gather(x, indices, axis);
      axis += indices.rank();
    } else {
      if (PyBool_Check(each.ptr())) throw nb::index_error("a bool is no index");
      const Py_ssize_t index = PyNumber_AsSsize_t(each.ptr(), PyExc_IndexError);
      if (PyErr_Occurred() != nullptr) nb::raise_python_error();
      if (index < -length || index >= length)
        throw nb::index_error(
            fmt::format("the index {} is out of range for {} elements", index, length).c_str());
      const std::int64_t first = index < 0 ? index + length : index;
      x = squeeze(slice(x, axis, {first, first + 1}), {axis});
    }
  }
  return {self.owner, x};
}

nb::object png_of(const PyTensor& self) {
  const Shape shape = self.value.shape();
  const DType dtype = self.value.dtype();
  const bool is_picture = (is_float(dtype) || dtype == DType::UInt8) && shape.rank() == 3 && shape[0] > 4 &&
                          shape[1] > 4 && (shape[2] == 1 || shape[2] == 3 || shape[2] == 4);
  if (!is_picture) return nb::none();
  const auto lock = self.owner->turn();
  return nb::module_::import_("tessera._png")
      .attr("encode")(to_numpy({self.owner, to_image(self.value)}).attr("tobytes")(), shape[1], shape[0]);
}

}  // namespace

Slice slice_from(nb::handle range) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(range.ptr(), &start, &stop, &step) != 0) nb::raise_python_error();
  const auto given = [&](const char* part, Py_ssize_t end) {
    return range.attr(part).is_none() ? std::nullopt : std::optional<std::int64_t>(end);
  };
  return {given("start", start), given("stop", stop), step};
}

nb::object numpy_dtype(DType dtype) { return numpy().attr("dtype")(std::string(to_string(dtype))); }

DType dtype_from(nb::handle dtype) {
  const nb::object it = numpy().attr("dtype")(dtype);
  const char kind = nb::cast<char>(it.attr("kind"));
  const int bytes = nb::cast<int>(it.attr("itemsize"));
  if (kind == 'b') return DType::Boolean;
  if (kind == 'f') return bytes == 2 ? DType::Float16 : DType::Float32;
  if (kind == 'c') return DType::Complex64;
  if (kind == 'i') return bytes == 8 ? DType::Int64 : DType::Int32;
  if (kind == 'u') return bytes == 1 ? DType::UInt8 : bytes == 2 ? DType::Int32 : DType::Int64;
  throw nb::type_error(fmt::format("a tensor holds numbers, not {}", nb::str(it).c_str()).c_str());
}

Array array_from(nb::handle values) {
  const nb::object given = numpy().attr("asarray")(values);
  Array array{Shape(nb::cast<std::vector<std::int64_t>>(given.attr("shape"))),
              dtype_from(given.attr("dtype"))};
  // This refuses a huge broadcast before it is copied.
  const bool is_empty = array.shape.elements() == 0;
  if (!is_empty && array.dtype == DType::Int64 && nb::cast<char>(given.attr("dtype").attr("kind")) == 'u' &&
      given.attr("max")().attr("item")() > nb::cast(INT64_MAX))
    throw nb::value_error("a value does not fit int64");
  const Buffer buffer(numpy().attr("ascontiguousarray")(given, numpy_dtype(array.dtype)));
  array.bytes.assign(buffer.bytes().begin(), buffer.bytes().end());
  return array;
}

Tensor tensor_from(nb::handle values, const Owner& owner) {
  return nb::isinstance<PyTensor>(values) ? nb::cast<const PyTensor&>(values).value
                                          : owner.engine.tensor(array_from(values));
}

nb::object numpy_array(Owner& owner, const Shape& shape, DType dtype,
                       const std::function<void(std::span<std::byte>)>& fill) {
  nb::object array = numpy().attr("empty")(tuple_from(shape), numpy_dtype(dtype));
  const Buffer buffer(array);
  owner.waiting([&] { fill(buffer.bytes()); });
  return array;
}

nb::object to_numpy(const PyTensor& tensor) {
  return numpy_array(*tensor.owner, tensor.value.shape(), tensor.value.dtype(),
                     [&](std::span<std::byte> bytes) { tensor.value.read_into(bytes); });
}

nb::list list_from(const std::shared_ptr<Owner>& owner, const std::vector<Tensor>& tensors) {
  nb::list list;
  for (const Tensor& tensor : tensors) list.append(PyTensor{owner, tensor});
  return list;
}

void bind_tensor(nb::class_<PyTensor>& tensor) {
  using Self = const PyTensor&;
  // NumPy then leaves `array + tensor` to the tensor.
  tensor.attr("__array_priority__") = 1000;
  tensor
      .def_prop_ro(
          "shape", [](Self self) { return tuple_from(self.value.shape()); },
          nb::sig("def shape(self) -> tuple[int, ...]"))
      .def_prop_ro(
          "dtype", [](Self self) { return numpy_dtype(self.value.dtype()); },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any]"))
      .def_prop_ro("ndim", [](Self self) { return self.value.rank(); })
      .def_prop_ro("size", [](Self self) { return self.value.shape().elements(); })
      .def_prop_ro("engine", [](Self self) { return PyEngine{self.owner}; })
      .def("numpy", to_numpy, nb::sig("def numpy(self) -> numpy.typing.NDArray[typing.Any]"),
           "The values as a new array. Waits for the GPU.")
      .def(
          "item", [](Self self) { return to_numpy(self).attr("item")(); },
          nb::sig("def item(self) -> typing.Any"), "The one element as a number.")
      .def(
          "eval",
          [](Self self) {
            return PyTensor{self.owner, self.owner->waiting([&] { return self.value.eval(); })};
          },
          "Starts the work, and keeps the result on the GPU.")
      .def(
          "__array__",
          [](Self self, nb::handle dtype, std::optional<bool> copy) {
            if (copy == false) throw nb::value_error("a tensor's values have to be copied");
            return numpy().attr("asarray")(to_numpy(self), dtype);
          },
          "dtype"_a.none() = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
                  "numpy.typing.NDArray[typing.Any]"))
      .def("__getitem__", indexed, "key"_a.none())
      .def("__len__",
           [](Self self) {
             if (self.value.rank() == 0) throw nb::type_error("a scalar has no length");
             return self.value.shape()[0];
           })
      .def("__bool__", [](Self self) { return nb::bool_(to_numpy(self)); })
      .def("__float__", [](Self self) { return nb::float_(to_numpy(self).attr("item")()); })
      .def("__int__", [](Self self) { return nb::int_(to_numpy(self).attr("item")()); })
      .def("__repr__",
           [](Self self) {
             return fmt::format("Tensor({} {})", to_string(self.value.dtype()),
                                to_string(self.value.shape()));
           })
      .def("_repr_png_", png_of);
}

}  // namespace tessera::python
