// Engines, and values on their way in and out.

#include "tools/bindings/c/handles.hpp"

using namespace tessera;
using namespace tessera::c;

namespace {

TesseraEngineOptions or_defaults(const TesseraEngineOptions* options) {
  return options != nullptr ? struct_of(options, "") : TesseraEngineOptions{};
}

EngineOptions options_from(const TesseraEngineOptions& it) {
  EngineOptions options{.cache_dir = text_or_nothing(it.cache_dir)};
  if (it.half_storage != 0) options.precision = Precision::Float16;
  if (it.half_arithmetic != 0) options.arithmetic = Precision::Float16;
  if (it.memory_budget_bytes != 0) options.memory_budget_bytes = it.memory_budget_bytes;
  if (it.pass_budget != 0) options.pass_budget = it.pass_budget;
  return options;
}

std::span<std::byte> room_for(DType dtype, TesseraDType asked, void* values, std::size_t bytes) {
  if (dtype != dtype_from(asked))
    refuse(
        fmt::format("the values are {}, not {}; cast them", to_string(dtype), to_string(dtype_from(asked))));
  return list_of(static_cast<std::byte*>(values), bytes);
}

}  // namespace

TesseraEngine* tessera_engine_headless(const TesseraEngineOptions* options) {
  return made<TesseraEngine>([&] {
    const TesseraEngineOptions it = or_defaults(options);
    return Engine::headless(options_from(it), {.device = text_or_nothing(it.device)});
  });
}

TesseraEngine* tessera_engine_attach(TesseraGlFunction (*load)(const char* name),
                                     const TesseraEngineOptions* options) {
  return made<TesseraEngine>([&] {
    const TesseraEngineOptions it = or_defaults(options);
    return Engine::attach({&given(load, "the loader"), it.current_context}, options_from(it));
  });
}

void tessera_engine_release(TesseraEngine* engine) {
  // A network would keep it open.
  if (engine != nullptr && status_of([&] { engine->value.close(); }) != TESSERA_OK)
    tessera_engine_abandon(engine);
  delete engine;
}

TesseraStatus tessera_engine_abandon(TesseraEngine* engine) {
  return status_of([&] { engine_of(engine).abandon(); });
}

TesseraStatus tessera_engine_release_thread(TesseraEngine* engine) {
  return status_of([&] { engine_of(engine).release_thread(); });
}

const char* tessera_engine_renderer(const TesseraEngine* engine) {
  return guarded<const char*>(nullptr, [&] { return engine_of(engine).device().renderer.c_str(); });
}

int64_t tessera_engine_bytes(const TesseraEngine* engine) {
  return guarded<std::int64_t>(-1, [&] {
    const Statistics statistics = engine_of(engine).statistics();
    return static_cast<std::int64_t>(statistics.used_texture_bytes + statistics.idle_texture_bytes);
  });
}

TesseraTensor* tessera_tensor(TesseraEngine* engine, TesseraDType dtype, const int64_t* shape, int rank,
                              const void* values, size_t bytes) {
  return made<TesseraTensor>([&] {
    const Engine& owner = engine_of(engine);
    Array array{shape_from(shape, rank), dtype_from(dtype)};
    const std::uint64_t needed =
        static_cast<std::uint64_t>(array.shape.elements()) * element_bytes(array.dtype);
    if (bytes != needed)
      refuse(fmt::format("{} {} has {} bytes, not {}", to_string(array.dtype), to_string(array.shape), needed,
                         bytes));
    const auto data = list_of(static_cast<const std::byte*>(values), bytes);
    array.bytes.assign(data.begin(), data.end());
    return owner.tensor(std::move(array));
  });
}

void tessera_tensor_release(TesseraTensor* tensor) { delete tensor; }

int tessera_tensor_rank(const TesseraTensor* tensor) {
  return guarded(-1, [&] { return tensor_of(tensor).rank(); });
}

int64_t tessera_tensor_size(const TesseraTensor* tensor, int axis) {
  return guarded<std::int64_t>(-1, [&] { return tensor_of(tensor).shape()[axis]; });
}

int tessera_tensor_dtype(const TesseraTensor* tensor) {
  return guarded(-1, [&] { return static_cast<int>(tensor_of(tensor).dtype()); });
}

int64_t tessera_tensor_bytes(const TesseraTensor* tensor) {
  return guarded<std::int64_t>(-1, [&] {
    const Tensor& it = tensor_of(tensor);
    return it.shape().elements() * static_cast<std::int64_t>(element_bytes(it.dtype()));
  });
}

TesseraStatus tessera_tensor_read(const TesseraTensor* tensor, TesseraDType dtype, void* values,
                                  size_t bytes) {
  return status_of(
      [&] { tensor_of(tensor).read_into(room_for(tensor_of(tensor).dtype(), dtype, values, bytes)); });
}

TesseraReadback* tessera_readback(const TesseraTensor* tensor) {
  return made<TesseraReadback>(
      [&] { return TesseraReadback{tensor_of(tensor).read_async(), tensor_of(tensor).dtype()}; });
}

int tessera_readback_ready(const TesseraReadback* readback) {
  return guarded(-1, [&] { return given(readback, "the readback").value.ready() ? 1 : 0; });
}

TesseraStatus tessera_readback_get(const TesseraReadback* readback, TesseraDType dtype, void* values,
                                   size_t bytes) {
  return status_of([&] {
    const TesseraReadback& it = given(readback, "the readback");
    it.value.get_into(room_for(it.dtype, dtype, values, bytes));
  });
}

void tessera_readback_release(TesseraReadback* readback) { delete readback; }

TesseraTensor* tessera_snapshot(TesseraEngine* engine, const TesseraSurface* texture) {
  return made<TesseraTensor>([&] { return engine_of(engine).snapshot(texture_from(texture)); });
}
