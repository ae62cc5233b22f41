// Loads any bytes as a model, and applies it to inputs of its declared shapes. Applying makes no GL call.

#include <cstddef>
#include <cstdint>

#include <tessera/onnx.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tessera;
  static const Engine engine = Engine::headless();
  try {
    const onnx::Model model = onnx::Model::parse(std::as_bytes(std::span(data, size)));
    std::vector<Tensor> inputs;
    for (const onnx::Port& port : model.inputs()) {
      Shape shape;
      for (const onnx::Dimension& axis : port.shape.value_or(std::vector<onnx::Dimension>{}))
        shape.push_back(axis.size.value_or(2));
      inputs.push_back(engine.input(shape, port.dtype));
    }
    static_cast<void>(onnx::Network(engine, model).apply(inputs));
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
