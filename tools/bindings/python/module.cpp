#include "tools/bindings/python/module.hpp"

#include <cerrno>
#include <cstring>

#include <tessera/unstable/registry.hpp>

namespace tessera::python {
namespace {

PyObject* exception_type_for(const Error& error) {
  if (dynamic_cast<const unstable::ArgumentError*>(&error) != nullptr) return PyExc_TypeError;
  switch (error.code()) {
    case ErrorCode::InvalidArgument:
    case ErrorCode::LimitExceeded:
    case ErrorCode::BadFormat:
    case ErrorCode::ShaderCompile:
      return PyExc_ValueError;
    case ErrorCode::Unsupported:
      return PyExc_NotImplementedError;
    case ErrorCode::OutOfMemory:
      return PyExc_MemoryError;
    case ErrorCode::NotFinite:
      return PyExc_FloatingPointError;
    case ErrorCode::Io:
    case ErrorCode::DiskFull:
      return std::string_view(error.what()).ends_with(std::strerror(ENOENT)) ? PyExc_FileNotFoundError
                                                                             : PyExc_OSError;
    default:
      return PyExc_RuntimeError;
  }
}

void raise_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::handle type = exception_type_for(error);
    // A message may quote a file's bytes.
    const nb::object exception = type(
        nb::steal(PyUnicode_DecodeUTF8(error.what(), std::ssize(std::string_view(error.what())), "replace")));
    exception.attr("code") = static_cast<int>(error.code());
    PyErr_SetObject(type.ptr(), exception.ptr());
  }
}

}  // namespace
}  // namespace tessera::python

NB_MODULE(tessera, module) {
  using namespace tessera::python;
  module.doc() = "Tensor ops, GLSL kernels, and ONNX and TFLite models on OpenGL ES.";
  module.attr("__version__") = TESSERA_VERSION;
  nb::register_exception_translator(raise_error);
  nb::class_<PyEngine> engine(module, "Engine", "A GL context with its textures and programs.");
  nb::class_<PyTensor> tensor(module, "Tensor",
                              "An immutable array on the GPU. Its values are computed when they are needed.");
  bind_plan(module, engine);
  bind_engine(module, engine);
  bind_tensor(tensor);
  bind_ops(module, tensor);
  bind_network(module);
}
