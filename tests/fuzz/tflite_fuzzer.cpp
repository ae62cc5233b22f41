// Loads any bytes as a TFLite model, and lowers it to ops on inputs of its declared shapes. The host computes
// what follows from constants. No GL call is made.

#include <array>
#include <cstdint>
#include <cstring>
#include <random>

#include <tessera/model.hpp>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

/// Mostly sets one word, which may be a size, an index or an option. Bytes that move would break the offsets.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  constexpr std::size_t word_bytes = sizeof(std::int32_t);
  if (seed % 3 == 0 || size < word_bytes) return LLVMFuzzerMutate(data, size, max_size);
  // The last two are infinity and NaN as floats.
  constexpr std::array edges{-4, 16'000, 46'341, 1 << 30, INT32_MAX, INT32_MIN, 0x7F800000, 0x7FC00000};
  std::mt19937 random(seed);
  const std::int32_t word =
      random() % 2 == 0 ? edges[random() % edges.size()] : static_cast<int>(random() % 10) - 1;
  std::memcpy(data + random() % (size / word_bytes) * word_bytes, &word, word_bytes);
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // Anything else would go to the reader of ONNX.
  if (size < 8 || std::memcmp(data + 4, "TFL3", 4) != 0) return -1;
  static const tessera::Engine engine = tessera::Engine::headless();
  try {
    const tessera::models::Model model = tessera::models::Model::parse(std::as_bytes(std::span(data, size)));
    std::vector<tessera::Tensor> inputs;
    for (const tessera::models::Port& port : model.inputs()) {
      tessera::Shape shape;
      for (const tessera::models::Dimension& axis :
           port.shape.value_or(std::vector<tessera::models::Dimension>{}))
        shape.push_back(axis.size.value_or(2));
      inputs.push_back(engine.input(shape, port.dtype));
    }
    static_cast<void>(tessera::models::Network(engine, model).apply_counted(inputs));
  } catch (const tessera::Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
