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
    Borrowed,  ///< A host's texture.
    Uniform,   ///< One word an element, or two for an int64.
    Empty,
  };
  Kind kind = Kind::Texture;
  DType dtype = DType::Float32;
  TextureLayout layout;
  bool srgb = false;              ///< Fetches decode it, and that has to be undone.
  std::optional<int> image_unit;  ///< Set if the texture is read as an image, and takes no sampler.
  Sampler sampler = Sampler::Plain;
  bool is_sampled = false;  ///< The engine's float textures are sampled at their texels' centres.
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
  bool clamps = true;   ///< It holds 0..1.
  bool blends = false;  ///< The picture goes over what it holds, and so is premultiplied.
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
  bool calls_isnan = false;    ///< The same for that function.
  bool stores_no_inf = false;  ///< A draw writes 65536 into a half for Inf, and lets that overflow.
  int first_output = 0;        ///< Of the block kernel's, if the pass writes only some.
  bool is_sliced = false;      ///< Its grid is run a part at a time.
};

struct Shader {
  ShaderText text;
  /// Sizes are filled in. What the sources, the surface and the slice need is left to each run.
  std::vector<std::int32_t> words;
  std::vector<int> source_words;  ///< Where the words of each source start.
  int surface_words = 0;
  std::optional<int> layer_word;  ///< Set if the pass is drawn once for each layer.
  /// Set if a compute pass is sliced: the x, y and z of the slice's first work group.
  std::optional<int> slice_words;
  /// Its work groups; or the width and height of its draws and their number; or its points, 1 and that
  /// number.
  std::array<std::int64_t, 3> grid{1, 1, 1};
  std::int64_t cell_elements = 1;  ///< The most that one of those groups or fragments computes.
};

/// Stands for everything in the description, and so for the shader.
std::uint64_t key_of(const Pass& pass);
Shader generate(const Pass& pass);

}  // namespace tessera::glsl
