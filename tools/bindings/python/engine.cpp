#include <nanobind/stl/filesystem.h>

#include <thread>

#include "tools/bindings/python/module.hpp"

namespace tessera::python {
namespace {

/// Guarded by the GIL. It is dropped at exit, before the driver is.
std::shared_ptr<Owner> default_owner;

Precision precision_from(const std::string& name) {
  if (name != "float32" && name != "float16") throw nb::value_error("a precision is 'float32' or 'float16'");
  return name == "float16" ? Precision::Float16 : Precision::Float32;
}

EngineOptions options_from(const std::string& precision, const std::string& arithmetic,
                           std::optional<std::size_t> memory_budget,
                           const std::optional<std::filesystem::path>& cache_dir) {
  EngineOptions options{.precision = precision_from(precision),
                        .cache_dir = cache_dir.value_or("").string(),
                        .arithmetic = precision_from(arithmetic)};
  options.memory_budget_bytes = memory_budget.value_or(options.memory_budget_bytes);
  return options;
}

std::shared_ptr<Owner> headless(const EngineOptions& options, const std::string& device) {
  require_no_fork();
  auto owner = std::make_shared<Owner>(Engine::headless(options, {.device = device}));
  owner->engine.release_thread();
  owner->gl_thread.emplace();
  return owner;
}

HostContext current_context() {
  const nb::object addresses = nb::module_::import_("tessera._context").attr("find")();
  return {reinterpret_cast<HostContext::Function (*)(const char*)>(nb::cast<std::uintptr_t>(addresses[0])),
          reinterpret_cast<void* (*)()>(nb::cast<std::uintptr_t>(addresses[1]))};
}

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // At exit, Python ends a daemon thread by unwinding it, which would abort the process here.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

std::unique_lock<std::recursive_mutex> Owner::turn() {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) {
    require_no_fork();
    const WithoutGil released;
    lock.lock();
  }
  return lock;
}

Owner::~Owner() {
  try {
    if (gl_thread) gl_thread->run([&] { engine.close(); });
  } catch (const Error&) {
    engine.abandon();  // As in a forked process.
  }
}

std::shared_ptr<Owner> owner_or_default(const PyEngine* engine) {
  if (engine != nullptr) return engine->owner;
  if (!default_owner) default_owner = headless({}, "");
  return default_owner;
}

std::shared_ptr<Owner> owner_among(nb::handle values) {
  for (const nb::handle value : values) {
    if (nb::isinstance<PyTensor>(value)) return nb::cast<const PyTensor&>(value).owner;
  }
  return owner_or_default();
}

void bind_engine(nb::module_& module, nb::class_<PyEngine>& engine) {
  using Self = const PyEngine&;
  using Text = const std::string&;
  using Budget = std::optional<std::size_t>;
  using Folder = const std::optional<std::filesystem::path>&;
  const auto make_tensor = [](nb::handle values, nb::handle dtype, const PyEngine* chosen) {
    const auto owner = owner_or_default(chosen);
    const auto lock = owner->turn();
    return PyTensor{owner, owner->engine.tensor(
                               array_from(nb::module_::import_("numpy").attr("asarray")(values, dtype)))};
  };
  const auto close = [](Self self) {
    self.owner->waiting([&] { self.owner->engine.close(); });
    if (self.owner == default_owner) default_owner.reset();
  };
  engine
      .def(
          "__init__",
          [](PyEngine* self, Text device, Text precision, Text arithmetic, Budget budget, Folder cache_dir) {
            new (self) PyEngine{headless(options_from(precision, arithmetic, budget, cache_dir), device)};
          },
          "device"_a = "", nb::kw_only(), "precision"_a = "float32", "arithmetic"_a = "float32",
          "memory_budget"_a = nb::none(), "cache_dir"_a = nb::none(),
          "A headless engine. `device` is an index, a UUID or 'cuda:N'.")
      .def_static(
          "attach",
          [](Text precision, Text arithmetic, Budget budget, Folder cache_dir) {
            return PyEngine{std::make_shared<Owner>(
                Engine::attach(current_context(), options_from(precision, arithmetic, budget, cache_dir)))};
          },
          nb::kw_only(), "precision"_a = "float32", "arithmetic"_a = "float32",
          "memory_budget"_a = nb::none(), "cache_dir"_a = nb::none(),
          "Adopts the EGL or GLX context that is current. Close the engine before that goes.")
      .def_prop_ro("renderer", [](Self self) { return self.owner->engine.device().renderer; })
      .def_prop_ro(
          "texture_bytes",
          [](Self self) {
            const auto lock = self.owner->turn();
            const Statistics statistics = self.owner->engine.statistics();
            return statistics.used_texture_bytes + statistics.idle_texture_bytes;
          },
          "Idle textures included.")
      .def(
          "tensor",
          [=](Self self, nb::handle values, nb::handle dtype) { return make_tensor(values, dtype, &self); },
          "values"_a, "dtype"_a.none() = nb::none(), "A copy of an array.")
      .def(
          "snapshot",
          [](Self self, const TextureView& texture) {
            return PyTensor{self.owner,
                            self.owner->waiting([&] { return self.owner->engine.snapshot(texture); })};
          },
          "texture"_a, "A copy of a texture's values, [H, W, C].")
      .def(
          "finish", [](Self self) { self.owner->waiting([&] { self.owner->engine.finish(); }); },
          "Waits for the GPU.")
      .def("close", close, "Frees every GL object. Its tensors and plans then raise RuntimeError.")
      .def(
          "__eq__", [](Self self, Self other) { return self.owner == other.owner; }, nb::is_operator())
      .def("__hash__", [](Self self) { return std::hash<Owner*>()(self.owner.get()) / alignof(Owner); })
      .def("__enter__", [](Self self) { return self; })
      .def("__exit__", [=](Self self, const nb::args&) { close(self); });

  module.def("tensor", make_tensor, "values"_a, "dtype"_a.none() = nb::none(), "engine"_a.none() = nb::none(),
             "A copy of an array. Doubles become float32.");
  module.def(
      "default_engine", [] { return PyEngine{owner_or_default()}; },
      "The headless engine that is used where none is given.");
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] { default_owner.reset(); }));
}

}  // namespace tessera::python
