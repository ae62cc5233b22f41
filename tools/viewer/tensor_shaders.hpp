#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <tessera/unstable/inspect.hpp>

#include "tools/viewer/camera.hpp"
#include "tools/viewer/colours.hpp"
#include "tools/viewer/extremes.hpp"
#include "tools/viewer/gl_objects.hpp"
#include "tools/viewer/picture.hpp"

namespace tessera::viewer {

/// A tensor that is not empty, and the texture that it lies in.
struct GpuTensor {
  /// Evaluates or uploads the tensor if need be.
  explicit GpuTensor(const Tensor& source);

  Tensor tensor;
  unstable::PhysicalTexture texture;
};

/// The viewer's own shaders. They read a tensor's texture as it lies, whichever engine owns it.
class TensorShaders {
 public:
  TensorShaders();
  ~TensorShaders();
  TensorShaders(const TensorShaders&) = delete;
  TensorShaders& operator=(const TensorShaders&) = delete;

  /// Fills an RGBA8 target, with the top in row 0.
  void draw(const GpuTensor& source, const Picture& picture, const Projection& projection,
            const Palette& palette, const Texture& target);

  /// The exact values at these addresses. Reads back about four bytes for each. Blocks.
  std::vector<double> probe(const GpuTensor& source, std::span<const Address> addresses);

  /// In one draw, and with one program for all shapes, so that it can be had for every pass. Blocks.
  Extremes extremes(const GpuTensor& source);

  /// The elements as float32 [H, W, 4] in `engine`, in row-major order and followed by one NaN or more.
  Tensor flatten(const GpuTensor& source, const Engine& engine);

  [[nodiscard]] std::int64_t program_count() const { return std::ssize(programs_); }

 private:
  /// The one channel at each address, even where that is half of an int64.
  std::vector<double> probe_words(const GpuTensor& source, std::span<const Address> addresses);
  /// Binds the tensor and the variant of `body` for its kind of texture, and sets element.glsl's uniforms.
  const Program& begin(const char* body, const GpuTensor& source);

  std::map<std::pair<const char*, std::string>, Program> programs_;
  GLuint sampler_ = 0;
};

}  // namespace tessera::viewer
