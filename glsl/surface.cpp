#include "glsl/surface.hpp"

#include <fmt/core.h>

namespace tessera::glsl {
namespace {

using Colour = std::array<Value, 4>;

Coord pixel_at(Builder& builder, const Value& position, std::int64_t size) {
  return to_coord(
      builder.pure(Type::Int, "clamp(int({0}), 0, {1})", std::array{position, builder.size(size - 1)}),
      {0, size - 1});
}

Colour blend(const Colour& a, const Colour& b, const Value& weight) {
  Colour mixed;
  for (std::size_t i = 0; i < mixed.size(); ++i) {
    mixed.at(i) = select(weight > 0.0F, a.at(i) + (b.at(i) - a.at(i)) * weight, a.at(i));
  }
  return mixed;
}

/// What a transparent pixel hides does not reach the target, not even NaN.
Colour premultiplied(Builder& builder, Colour colour, bool decodes) {
  const Value alpha = colour[3] = select(is_nan(colour[3]), 0.0F, clamp(colour[3], 0.0F, 1.0F));
  for (Value& value : std::span(colour).first(3)) {
    if (decodes) value = builder.pure(Type::Float, "srgb_to_linear({0})", std::array{value});
    value = select(alpha > 0.0F, value * alpha, 0.0F);
  }
  return colour;
}

/// The colour at a position in the picture, where pixel centres lie on halves.
Colour sample(Builder& builder, const Pass& pass, Evaluator& evaluator, const Surface& surface,
              const Value& x, const Value& y) {
  const Shape& shape = pass.terms.back().shape;
  const auto tap = [&](const Value& column, const Value& row) {
    Colour colour;
    for (int channel = 0; channel < 4; ++channel) {
      Value& value = colour.at(channel);
      value = evaluator.result_at(
          {pixel_at(builder, row, shape[0]), pixel_at(builder, column, shape[1]), channel});
      if (surface.clamps) {
        value =
            select(is_nan(value), 0.0F, builder.pure(Type::Float, "clamp({0}, 0.0, 1.0)", std::array{value}));
      }
    }
    return surface.blends ? premultiplied(builder, colour, surface.encodes_srgb) : colour;
  };
  if (!surface.linear_filter) return tap(x, y);
  const Value left = floor(x - 0.5F);
  const Value top = floor(y - 0.5F);
  const auto row = [&](const Value& at) {
    const Colour first = tap(left, at);
    return blend(first, tap(left + 1.0F, at), x - 0.5F - left);
  };
  const Colour upper = row(top);
  return blend(upper, row(top + 1.0F), y - 0.5F - top);
}

}  // namespace

void write_surface(Builder& builder, const Pass& pass, Evaluator& evaluator, Shader& shader) {
  const Surface surface = pass.surface.value_or(Surface{});
  const bool computes = pass.schedule.stage == ShaderStage::Compute;
  shader.surface_words = builder.reserve_words(Surface::word_count);
  const auto real = [&](int word) { return builder.word(shader.surface_words + word, Type::Float); };
  const auto edge = [&](int word) { return builder.word(shader.surface_words + 4 + word, Type::Int); };
  const Value x = computes ? builder.pure(Type::Int, "int(gl_GlobalInvocationID.x)") + edge(0)
                           : builder.pure(Type::Int, "int(gl_FragCoord.x)");
  const Value y = computes ? builder.pure(Type::Int, "int(gl_GlobalInvocationID.y)") + edge(1)
                           : builder.pure(Type::Int, "int(gl_FragCoord.y)");

  const Value column = x * real(0) + real(1);
  Colour colour = sample(builder, pass, evaluator, surface, column, y * real(2) + real(3));
  for (int channel = 0; channel < 4 && surface.encoding == Encoding::Byte && !surface.blends; ++channel) {
    // Rounded here, because drivers may round halves either way.
    Value& value = colour.at(channel);
    value = floor(value * 255.0F + 0.5F) * (1.0F / 255);
    if (surface.encodes_srgb && channel < 3)
      value = builder.pure(Type::Float, "srgb_to_linear({0})", std::array{value});
  }

  TexelExpression texel = encode_texel(
      surface.encoding == Encoding::Byte ? Encoding::Float32 : surface.encoding, colour, pass.stores_no_inf);
  if (!computes) {
    builder.declare("layout(location = 0) out vec4 output0;");
    builder.statement(fmt::format("output0 = {};", texel.pattern), texel.arguments);
    return;
  }
  const auto [across, down] = pass.schedule.tile;
  builder.declare(fmt::format("layout(local_size_x = {}, local_size_y = {}) in;", across, down));
  builder.declare(output_image(0, surface.encoding, 4, false));
  texel.arguments.insert(texel.arguments.end(), {x, y, x < edge(2), y < edge(3)});
  builder.statement(
      fmt::format("if ({{6}} && {{7}}) imageStore(image0, ivec2({{4}}, {{5}}), {});", texel.pattern),
      texel.arguments);
}

}  // namespace tessera::glsl
