#pragma once

// Between C's handles, structs and statuses and the C++ API.

#include <fmt/core.h>
#include <tessera/tessera.h>

#include <span>
#include <string>
#include <vector>

#include <tessera/engine.hpp>
#include <tessera/model.hpp>
#include <tessera/ops/kernel.hpp>

struct TesseraEngine {
  tessera::Engine value;
};
struct TesseraTensor {
  tessera::Tensor value;
};
struct TesseraReadback {
  tessera::Readback value;
  tessera::DType dtype;
};
struct TesseraKernel {
  tessera::CustomKernel value;
};
struct TesseraNetwork {
  tessera::models::Network value;
};
struct TesseraPlan {
  tessera::Plan value;
  std::size_t output_count;
};

namespace tessera::c {

[[noreturn]] void refuse(const std::string& message);
[[noreturn]] void refuse_null(const char* what);
/// Keeps the exception that is being handled as this thread's error.
TesseraStatus note_error() noexcept;

/// What `body` returns, or `failed`.
template <class T, class Body>
T guarded(T failed, const Body& body) noexcept {
  try {
    return body();
  } catch (...) {
    note_error();
    return failed;
  }
}

template <class Handle, class Body>
Handle* made(const Body& body) {
  return guarded<Handle*>(nullptr, [&] { return new Handle{body()}; });
}

template <class Body>
TesseraStatus status_of(const Body& body) noexcept {
  try {
    body();
    return TESSERA_OK;
  } catch (...) {
    return note_error();
  }
}

template <class T>
T& given(T* pointer, const char* what) {
  if (pointer == nullptr) refuse_null(what);
  return *pointer;
}

inline const Engine& engine_of(const TesseraEngine* handle) { return given(handle, "the engine").value; }
inline const Tensor& tensor_of(const TesseraTensor* handle) { return given(handle, "a tensor").value; }
inline std::string text_or_nothing(const char* text) { return text != nullptr ? text : ""; }

template <class T>
std::span<T> list_of(T* items, std::size_t count) {
  return {count == 0 ? items : &given(items, "a list"), count};
}

/// Fields that this release lacks must be 0.
void check_struct(const void* start, std::size_t size, std::size_t known_size);
template <class T>
const T& struct_of(const T* pointer, const char* what) {
  check_struct(pointer, given(pointer, what).size, sizeof(T));
  return *pointer;
}

DType dtype_from(TesseraDType dtype);
Shape shape_from(const std::int64_t* sizes, int rank);
PixelFormat format_from(std::uint32_t gl_format);
TextureView texture_from(const TesseraSurface* surface);
Target target_from(const TesseraSurface* surface);
/// Numbers in a row that share a name become one vector.
std::vector<Argument> arguments_from(std::span<const TesseraValue> values);

void require_room(std::size_t count, TesseraTensor** results, std::size_t room);
/// Returns how many.
int hand_out(const std::vector<Tensor>& tensors, TesseraTensor** results, std::size_t room);

}  // namespace tessera::c
