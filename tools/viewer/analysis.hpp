#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tools/viewer/tensor_shaders.hpp"

namespace tessera::viewer {

struct Summary {
  std::int64_t finite = 0;
  std::int64_t nans = 0;
  std::int64_t infinities = 0;
  std::int64_t at_float16_limit = 0;
  /// The rest is of the finite values.
  float minimum = 0;
  float maximum = 0;
  float mean = 0;
  float displayable = 0;                     ///< The share that lies in 0..1 or, of integers, in 0..255.
  std::array<std::int32_t, 64> histogram{};  ///< From the minimum to the maximum.
  std::int64_t histogram_stride = 1;         ///< Of a large tensor, only one element in so many is counted.
};

/// Sums tensors up on the GPU, and reads back only the answers. Tensors must not be empty. All members block.
///
/// It copies them into a float32 engine of its own. So the answers do not depend on the precision or the
/// limits under test, two engines' tensors can be compared, and the same few programs serve every pass.
class Analyst {
 public:
  Analyst(Engine engine, TensorShaders& shaders) : engine_(std::move(engine)), shaders_(shaders) {}

  Summary summarise(const GpuTensor& source, bool float16_storage);
  /// The first element that is NaN, Inf or, in float16 storage, at its limit.
  std::optional<Shape> first_special(const GpuTensor& source, bool float16_storage);

  /// The first element that has this value, as float32 has it.
  std::optional<Shape> first_equal(const GpuTensor& source, float value);

  /// `source - reference` in the shape of `source`. It is 0 where both are NaN or the same Inf.
  Tensor difference(const GpuTensor& source, const GpuTensor& reference);
  /// The largest difference over the reference's largest finite magnitude, or 1 if that is 0. Inf if
  /// one side has a NaN or an Inf that the other has not.
  double drift(const GpuTensor& source, const GpuTensor& reference);

  [[nodiscard]] const Engine& engine() const { return engine_; }

 private:
  Engine engine_;
  TensorShaders& shaders_;
};

}  // namespace tessera::viewer
