#include "glsl/accessors.hpp"

#include <fmt/core.h>

namespace tessera::glsl {
namespace {

bool holds_integers(Encoding encoding) { return encoding == Encoding::Int32 || encoding == Encoding::Int64; }
std::string_view integer_prefix(Encoding encoding) { return holds_integers(encoding) ? "i" : ""; }

std::string image_declaration(std::string_view access, int unit, Encoding encoding, int channels,
                              bool layered) {
  static constexpr std::array depths{"32f", "16f", "32i", "8", "8", "32i"};
  return fmt::format("layout({0}{1}, binding = {2}) {3} uniform highp {4}image2D{5} image{2};",
                     channels == 4 ? "rgba" : "r", depths.at(static_cast<std::size_t>(encoding)), unit,
                     access, integer_prefix(encoding), layered ? "Array" : "");
}

/// The channel of an element, as its two bits: either can be known while the other is not.
struct Lane {
  Coord low;
  Coord high;
};

Lane lane_of(const TextureLayout& layout, const Index& at) {
  const int rank = layout.shape.rank();
  const auto along = [&](int axis) { return axis < 0 || layout.shape[axis] == 1 ? Coord() : at[axis]; };
  if (layout.packing.kind == Packing::Kind::Square) return {along(rank - 1) % 2, along(rank - 2) % 2};
  if (layout.packing.kind == Packing::Kind::Single) return {};
  return {along(layout.packing.axis) % 2, along(layout.packing.axis) / 2 % 2};
}

Value pick(const std::array<Value, 4>& channels, const Lane& lane) {
  const Value even = equal(lane.low, Coord(0));
  return select(equal(lane.high, Coord(0)), select(even, channels[0], channels[1]),
                select(even, channels[2], channels[3]));
}

bool samples_centres(const Source& source) {
  const Encoding encoding = source.layout.encoding;
  return source.is_sampled && source.kind == Source::Kind::Texture &&
         (encoding == Encoding::Float32 || encoding == Encoding::Float16);
}

std::string sampling_pattern(int unit, bool layered) {
  const std::string centre = fmt::format("(vec2({{0}}, {{1}}) + 0.5) / vec2(textureSize(input{}, 0))", unit);
  return fmt::format("textureLod(input{}, {}, 0.0)", unit,
                     layered ? fmt::format("vec3({}, {{2}})", centre) : centre);
}

}  // namespace

TexelCoords texel_of(const TextureLayout& layout, const Index& at) {
  const int rank = layout.shape.rank();
  const Shape grid = layout.grid();
  const std::optional<int> split = row_axis(layout);
  Coord row;
  Coord column;
  Coord plane;
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t planes = layout.planes[axis];
    if (grid[axis] == 1 && planes == 1) continue;
    const Coord texel = at[axis] / layout.packing.lanes(axis, rank);
    plane = plane * planes + texel % planes;
    Coord& position = split && axis < *split ? row : column;
    if (grid[axis] > 1) position = position * grid[axis] + texel / planes;
  }
  if (split) return {column, row + layout.first_texel / layout.size.width, plane};

  const Coord position = column + layout.first_texel;
  row = position / layout.size.width;
  if (layout.size.layers == layout.planes.elements()) return {position % layout.size.width, row, plane};
  return {position % layout.size.width, row % layout.size.height, row / layout.size.height};
}

std::array<Value, 4> in_own_channel(const TextureLayout& layout, const Index& at, const Value& value) {
  const Lane lane = lane_of(layout, at);
  std::array<Value, 4> channels;
  for (int i = 0; i < 4; ++i) channels.at(i) = select(equal(lane.high * 2 + lane.low, Coord(i)), value, 0.0F);
  return channels;
}

SourceReader::SourceReader(Builder& builder, const Source& source, int& next_unit)
    : builder_(builder), source_(source) {
  if (source.kind == Source::Kind::Uniform) {
    const auto elements = static_cast<int>(source.layout.shape.elements());
    first_word_ = builder.reserve_words(elements * word_count(type_of(source.dtype)));
  } else if (source.kind != Source::Kind::Empty) {
    if (source.kind == Source::Kind::Borrowed)
      first_word_ = builder.reserve_words(source.sampler == Sampler::External ? 6 : 3);
    const bool layered = source.layout.size.layers > 1;
    const std::string_view texel = layered ? "ivec3({0}, {1}, {2})" : "ivec2({0}, {1})";
    std::string declaration;
    if (const std::optional<int> unit = source.image_unit) {
      declaration =
          image_declaration("readonly", *unit, source.layout.encoding, source.layout.channels, layered);
      fetch_pattern_ = fmt::format("imageLoad(image{}, {})", *unit, texel);
    } else if (source.sampler == Sampler::External) {
      declaration = fmt::format("uniform highp samplerExternalOES input{};", next_unit);
      fetch_pattern_ = fmt::format("texture(input{}, vec2({{0}}, {{1}}))", next_unit++);
    } else if (source.sampler == Sampler::Rectangle) {
      declaration = fmt::format("uniform sampler2DRect input{};", next_unit);
      fetch_pattern_ = fmt::format("texelFetch(input{}, {})", next_unit++, texel);
    } else {
      declaration = fmt::format("uniform highp {}sampler2D{} input{};",
                                integer_prefix(source.layout.encoding), layered ? "Array" : "", next_unit);
      fetch_pattern_ = samples_centres(source)
                           ? sampling_pattern(next_unit++, layered)
                           : fmt::format("texelFetch(input{}, {}, 0)", next_unit++, texel);
    }
    builder.declare(fmt::format("{}  // {}, {}", declaration, to_string(source.dtype),
                                source.layout.packing.kind == Packing::Kind::Single ? "unpacked" : "packed"));
  }
}

Value SourceReader::read(const Index& at) const {
  if (source_.kind == Source::Kind::Empty) return convert(0, type_of(source_.dtype));
  if (source_.kind == Source::Kind::Uniform) return read_uniform(at);
  const std::array<Value, 4> texel = fetch(at);
  if (source_.layout.encoding == Encoding::Int64) return builder_.pure(Type::Long, "uvec2({0}, {1})", texel);
  const Value channel = pick(texel, lane_of(source_.layout, at));
  if (source_.layout.encoding == Encoding::Int32) return convert(channel, type_of(source_.dtype));
  if (source_.layout.encoding != Encoding::Byte) return channel;
  if (source_.dtype == DType::Boolean) return channel > 0.0F;
  // Adding 2^23 leaves the rounded number in the low bits. GPUs convert floats at an eighth of the speed.
  return builder_.pure(Type::Int, "floatBitsToInt({0} * 255.0 + 8388608.0) & 255", std::array{channel});
}

Value SourceReader::read_uniform(const Index& at) const {
  const Type type = type_of(source_.dtype);
  const Coord position = flatten(at, source_.layout.shape);
  Value value = builder_.word(first_word_, type);
  for (int element = 1; element < source_.layout.shape.elements(); ++element) {
    value = select(equal(position, Coord(element)),
                   builder_.word(first_word_ + element * word_count(type), type), value);
  }
  return value;
}

std::array<Value, 2> SourceReader::borrowed_position(const Index& at) const {
  const bool is_sampled = source_.sampler == Sampler::External;
  const auto word = [&](int offset) {
    return builder_.word(first_word_ + offset, is_sampled ? Type::Float : Type::Int);
  };
  if (!is_sampled) return {word(0) + to_value(at[1]), word(1) + word(2) * to_value(at[0])};
  const Value column = to_value(at[1]);
  const Value row = to_value(at[0]);
  return {word(0) * column + word(1) * row + word(2), word(3) * column + word(4) * row + word(5)};
}

std::array<Value, 4> SourceReader::fetch(const Index& at) const {
  const Type type = holds_integers(source_.layout.encoding) ? Type::Int : Type::Float;
  if (source_.kind == Source::Kind::Texture) {
    const TexelCoords texel = texel_of(source_.layout, at);
    return builder_.pure_vector(type, fetch_pattern_,
                                std::array{to_value(texel.x), to_value(texel.y), to_value(texel.layer)});
  }
  std::array<Value, 4> pixel = builder_.pure_vector(type, fetch_pattern_, borrowed_position(at));
  for (int channel = 0; channel < 3 && source_.srgb; ++channel) {
    pixel.at(channel) = builder_.pure(Type::Float, "linear_to_srgb({0})", std::array{pixel.at(channel)});
  }
  return pixel;
}

TexelExpression encode_texel(Encoding encoding, const std::array<Value, 4>& lanes, bool stores_no_inf) {
  if (encoding == Encoding::Word) {
    const bool is_float = lanes[0].type() == Type::Float;
    return {is_float ? "word_to_rgba8(floatBitsToInt({0}))" : "word_to_rgba8(int({0}))",
            Values(lanes.begin(), lanes.end())};
  }
  if (encoding == Encoding::Int64) return {"ivec4({0}, 0, 0)", Values(4, convert(lanes[0], Type::Long))};
  TexelExpression texel{fmt::format("{}({{0}}, {{1}}, {{2}}, {{3}})", texel_type(encoding))};
  if (encoding == Encoding::Byte) texel.pattern += " / 255.0";
  for (const Value& lane : lanes) {
    Value word = lane.type() == Type::Long ? convert(lane, Type::Int) : lane;
    if (encoding == Encoding::Float16) word = narrow(word, DType::Float16);
    if (encoding == Encoding::Float16 && stores_no_inf) word = clamp(word, -65536.0F, 65536.0F);
    texel.arguments.push_back(word);
  }
  return texel;
}

std::string_view texel_type(Encoding encoding) { return holds_integers(encoding) ? "ivec4" : "vec4"; }

std::string output_image(int unit, Encoding encoding, int channels, bool layered) {
  return image_declaration("writeonly", unit, encoding, channels, layered);
}

}  // namespace tessera::glsl
