#pragma once

// The only code that knows how a shader finds, reads and writes the elements of a layout.

#include <string>

#include "glsl/pass.hpp"

namespace tessera::glsl {

struct TexelCoords {
  Coord x;
  Coord y;
  Coord layer;
};

TexelCoords texel_of(const TextureLayout& layout, const Index& at);

/// A texel that has `value` in the channel of the element `at`, and 0 in the others.
std::array<Value, 4> in_own_channel(const TextureLayout& layout, const Index& at, const Value& value);

/// Declares a source and reads its elements.
class SourceReader {
 public:
  /// Takes texture unit `next_unit`, and counts it up, if the source needs a sampler.
  SourceReader(Builder& builder, const Source& source, int& next_unit);

  [[nodiscard]] Value read(const Index& at) const;
  [[nodiscard]] int first_word() const { return first_word_; }

 private:
  [[nodiscard]] Value read_uniform(const Index& at) const;
  [[nodiscard]] std::array<Value, 2> borrowed_position(const Index& at) const;
  [[nodiscard]] std::array<Value, 4> fetch(const Index& at) const;

  Builder& builder_;
  const Source& source_;
  std::string fetch_pattern_;
  int first_word_ = 0;
};

/// A four-vector expression, which can be stored as it is.
struct TexelExpression {
  std::string pattern;  ///< Of "{0}" to "{3}".
  Values arguments;
};

/// `stores_no_inf` is as in `Pass`.
TexelExpression encode_texel(Encoding encoding, const std::array<Value, 4>& lanes, bool stores_no_inf);

/// "vec4" or "ivec4".
std::string_view texel_type(Encoding encoding);
/// The declaration of `image<unit>`, for stores.
std::string output_image(int unit, Encoding encoding, int channels, bool layered);

}  // namespace tessera::glsl
