#pragma once

// What the parts of the Python module share.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <memory>
#include <mutex>

#include <tessera/engine.hpp>
#include <tessera/ops/movement.hpp>

#include "tools/bindings/python/gl_thread.hpp"

namespace tessera::python {

namespace nb = nanobind;
using namespace nb::literals;

/// Lets other threads run while it lives.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// An engine, which Python's threads use in turn.
struct Owner {
  explicit Owner(Engine its) : engine(std::move(its)) {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner();

  /// Waits without the GIL, which the thread whose turn it is may need.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> turn();

  /// For all work that may call GL, and so block. Other threads run meanwhile, and `work` must not call
  /// Python.
  template <class Work>
  auto waiting(const Work& work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      const auto lock = turn();
      const WithoutGil released;
      gl_thread ? gl_thread->run(std::cref(work)) : work();
    } else {
      std::optional<decltype(work())> result;
      waiting([&] { result = work(); });
      return std::move(result).value();
    }
  }

  Engine engine;
  std::recursive_mutex mutex;
  std::optional<GlThread> gl_thread;  ///< Only if it is headless.
};

/// Python's objects keep their engine open.
template <class T>
struct Owned {
  std::shared_ptr<Owner> owner;
  T value;
};
struct PyEngine {
  std::shared_ptr<Owner> owner;
};
using PyTensor = Owned<Tensor>;

/// The given engine's or, for none, that of a headless one that is made on first use.
std::shared_ptr<Owner> owner_or_default(const PyEngine* engine = nullptr);
/// That of the first tensor among `values`, or else the default.
std::shared_ptr<Owner> owner_among(nb::handle values);

/// A copy of whatever NumPy makes an array of. Doubles become float32, and other dtypes the next wider.
Array array_from(nb::handle values);
/// A tensor as it is, and anything else through `array_from`.
Tensor tensor_from(nb::handle values, const Owner& owner);
/// A new NumPy array, which `fill` fills while it has the engine and not the GIL.
nb::object numpy_array(Owner& owner, const Shape& shape, DType dtype,
                       const std::function<void(std::span<std::byte>)>& fill);
nb::object to_numpy(const PyTensor& tensor);
Slice slice_from(nb::handle range);
nb::object numpy_dtype(DType dtype);
DType dtype_from(nb::handle dtype);
nb::list list_from(const std::shared_ptr<Owner>& owner, const std::vector<Tensor>& tensors);
/// A tensor, an array, a `Texture`, a number or a sequence of numbers.
Argument argument_from(nb::handle value, const Owner& owner);
PixelFormat format_from(const std::string& name);

void bind_tensor(nb::class_<PyTensor>& tensor);
void bind_ops(nb::module_& module, nb::class_<PyTensor>& tensor);
void bind_plan(nb::module_& module, nb::class_<PyEngine>& engine);
void bind_engine(nb::module_& module, nb::class_<PyEngine>& engine);
void bind_network(nb::module_& module);

}  // namespace tessera::python
