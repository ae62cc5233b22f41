#include "glsl/points.hpp"

namespace tessera::glsl {

void write_points(Builder& builder, const Pass& pass, Evaluator& evaluator, Shader& shader) {
  const TextureLayout& output = pass.outputs.front();
  const Shape& source = pass.terms[pass.terms.back().inputs.front()].shape;
  shader.grid = {source.elements(), 1, output.size.layers};
  const Coord point = to_coord(builder.pure(Type::Int, "gl_VertexID"), {0, source.elements() - 1});
  const Values results = evaluator.run_block_kernel({.elements = {unflatten(point, source)}});

  Value lands = true;
  Index at;
  for (int axis = 0; axis < output.shape.rank(); ++axis) {
    const Coord given = to_coord(results.at(1 + axis), any_int);
    lands = lands && inside(given, output.shape[axis]);
    at.push_back(clamp(given, 0, output.shape[axis] - 1));
  }
  const TexelCoords texel = texel_of(output, at);
  if (output.size.layers > 1) {
    shader.layer_word = builder.reserve_words(1);
    lands = lands && equal(to_value(texel.layer), builder.word(*shader.layer_word, Type::Int));
  }
  // A point outside the viewport may still be drawn, so one that lands nowhere also adds nothing.
  const auto centre = [&](const Coord& position, std::int64_t size) {
    return select(lands, (to_value(position) + 0.5F) * builder.ratio(2 / static_cast<float>(size)) - 1.0F,
                  -4.0F);
  };
  builder.declare("flat out vec4 output0;");
  builder.statement("output0 = vec4({0}, {1}, {2}, {3});",
                    in_own_channel(output, at, select(lands, convert(results.front(), Type::Float), 0.0F)));
  builder.statement("gl_Position = vec4({0}, {1}, 0.0, 1.0);",
                    std::array{centre(texel.x, output.size.width), centre(texel.y, output.size.height)});
  builder.statement("gl_PointSize = 1.0;");
}

}  // namespace tessera::glsl
