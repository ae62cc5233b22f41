#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>

#include <algorithm>

#include <tessera/model.hpp>

#include "tools/bindings/python/module.hpp"

namespace tessera::python {
namespace {

struct PyNetwork {
  PyNetwork(std::shared_ptr<Owner> its, const models::Model& model, const models::NetworkOptions& options)
      : owner(std::move(its)) {
    const auto lock = owner->turn();
    value = std::make_unique<models::Network>(owner->engine, model, options);
  }
  PyNetwork(const PyNetwork&) = delete;
  PyNetwork& operator=(const PyNetwork&) = delete;
  /// Dropping a network is a use of its engine.
  ~PyNetwork() {  // NOLINT(bugprone-exception-escape): `turn` throws only after a fork.
    // At exit, a daemon thread may keep its turn for ever. After a fork, so may one that is gone.
    if (Py_IsInitialized() == 0 || is_forked()) {
      static_cast<void>(value.release());  // NOLINT(bugprone-unused-return-value): left to the system.
      return;
    }
    const auto lock = owner->turn();
    value.reset();
  }

  std::shared_ptr<Owner> owner;
  std::unique_ptr<models::Network> value;
};

std::vector<Tensor> inputs_from(const PyNetwork& self, const nb::dict& given) {
  const std::vector<models::Port>& ports = self.value->model().inputs();
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &models::Port::name);
  const auto is_given = [&](const std::string& name) { return given.contains(name.c_str()); };
  if (given.size() != names.size() || !std::ranges::all_of(names, is_given)) {
    throw nb::value_error(fmt::format("the model takes '{}', but was given {}", fmt::join(names, "', '"),
                                      nb::repr(given.keys()).c_str())
                              .c_str());
  }
  std::vector<Tensor> inputs;
  inputs.reserve(names.size());
  for (const std::string& name : names) inputs.push_back(tensor_from(given[name.c_str()], *self.owner));
  return inputs;
}

nb::object shape_of(const models::Port& port) {
  if (!port.shape) return nb::none();
  nb::list sizes;
  for (const models::Dimension& axis : *port.shape)
    sizes.append(axis.size ? nb::cast(*axis.size) : axis.symbol.empty() ? nb::none() : nb::cast(axis.symbol));
  return nb::tuple(sizes);
}

}  // namespace

void bind_network(nb::module_& module) {
  using Self = const PyNetwork&;
  nb::class_<models::Port>(module, "Port", "An input or an output, as a model declares it.")
      .def_ro("name", &models::Port::name)
      .def_prop_ro(
          "dtype", [](const models::Port& port) { return numpy_dtype(port.dtype); },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any]"))
      .def_prop_ro("shape", shape_of, nb::sig("def shape(self) -> tuple[int | str | None, ...] | None"))
      .def("__repr__", [](const models::Port& port) { return to_string(port); });

  nb::class_<PyNetwork>(module, "Network", "An ONNX or TFLite model on an engine.")
      .def(
          "__init__",
          [](PyNetwork* self, const nb::bytes& file, const PyEngine* engine, bool any_size) {
            const models::Model model =
                models::Model::parse({static_cast<const std::byte*>(file.data()), file.size()});
            new (self) PyNetwork(owner_or_default(engine), model, {.any_size = any_size});
          },
          "file"_a, "engine"_a.none() = nb::none(), nb::kw_only(), "any_size"_a = false,
          "From the bytes of a file.")
      .def(
          "__init__",
          [](PyNetwork* self, const std::filesystem::path& path, const PyEngine* engine, bool any_size) {
            const models::Model model = [&] {
              const WithoutGil released;
              return models::Model::load(path.string());
            }();
            new (self) PyNetwork(owner_or_default(engine), model, {.any_size = any_size});
          },
          "path"_a, "engine"_a.none() = nb::none(), nb::kw_only(), "any_size"_a = false,
          "With `any_size`, inputs need not have the sizes that it declares.")
      .def_prop_ro(
          "inputs", [](Self self) { return self.value->model().inputs(); }, nb::rv_policy::move)
      .def_prop_ro(
          "outputs", [](Self self) { return self.value->model().outputs(); }, nb::rv_policy::move)
      .def(
          "run",
          [](Self self, const nb::dict& given) {
            const auto lock = self.owner->turn();
            const std::vector<Tensor> inputs = inputs_from(self, given);
            nb::list arrays;
            for (const Tensor& output : self.owner->waiting([&] { return self.value->run(inputs); }))
              arrays.append(to_numpy({self.owner, output}));
            return arrays;
          },
          "inputs"_a,
          nb::sig("def run(self, inputs: dict[str, typing.Any]) -> list[numpy.typing.NDArray[typing.Any]]"),
          "Runs it on arrays by name, and gives its outputs in order.")
      .def(
          "__call__",
          [](Self self, const nb::args& values) {
            const auto lock = self.owner->turn();
            std::vector<Tensor> inputs;
            for (const nb::handle value : values) inputs.push_back(tensor_from(value, *self.owner));
            return list_from(self.owner, self.owner->waiting([&] { return self.value->apply(inputs); }));
          },
          nb::sig("def __call__(self, *inputs: numpy.typing.ArrayLike) -> list[Tensor]"),
          "Applies it as one more op, as in a plan.");
}

}  // namespace tessera::python
