#pragma once

// One draw or dispatch, as the planner describes it, and the shader for it.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "glsl/kernel.hpp"
#include "glsl/shader.hpp"
#include "tex_util/placement.hpp"

namespace tessera::glsl {

/// A tensor that a pass reads.
struct Source {
  enum class Kind : std::uint8_t {
    Texture,
    Borrowed,  ///< A host's texture. Its words are the x and y of the first pixel, and 1 or -1 as rows go up
               ///< or down.
    Uniform,   ///< One word an element, or two for an int64.
    Empty,
  };
  Kind kind = Kind::Texture;
  DType dtype = DType::Float32;
  TextureLayout layout;
  bool srgb = false;              ///< Fetches decode it, and that has to be undone.
  std::optional<int> image_unit;  ///< Set if the texture is read as an image, and takes no sampler.
};

/// A tensor inside a pass: a source, or a kernel applied to earlier terms.
struct Term {
  const Kernel* kernel = nullptr;
  int source = 0;
  Shape shape;
  DType dtype = DType::Float32;
  std::vector<int> inputs;
};

/// A host's target. Its words are the scale and offset from a pixel's x to the picture's, as floats, the same
/// for y, and the left, bottom, right and top edges of the pixels to write.
struct Surface {
  static constexpr int word_count = 8;
  Encoding encoding = Encoding::Byte;
  bool encodes_srgb = false;  ///< Writes encode, and that has to be undone.
  bool linear_filter = false;
};

/// The last term is the result. At most one term is a block kernel, and only elementwise maps of its shape
/// lie between the two. With several outputs, the block kernel is the result.
struct Pass {
  std::vector<Source> sources;
  std::vector<Term> terms;
  std::vector<TextureLayout> outputs;
  std::optional<Surface> surface;  ///< Instead of outputs.
  Schedule schedule;
  Dialect dialect = Dialect::Es;
  /// A fragment shader uses each of its samplers in a way that cannot be optimised away.
  bool keeps_samplers = false;
};

struct Shader {
  ShaderText text;
  /// Sizes are filled in. What the sources, the surface and the layer need is left to each run.
  std::vector<std::int32_t> words;
  std::vector<int> source_words;  ///< Where the words of each source start.
  int surface_words = 0;
  std::optional<int> layer_word;  ///< Set if a fragment pass is drawn once for each layer.
  std::array<std::int64_t, 3> groups{1, 1, 1};
};

/// The work groups of a compute pass that writes a surface.
inline constexpr std::array<int, 2> surface_group{16, 8};

/// Stands for everything in the description, and so for the shader.
std::uint64_t key_of(const Pass& pass);
Shader generate(const Pass& pass);

}  // namespace tessera::glsl
