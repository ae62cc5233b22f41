// Colours the cells of a `Picture`. Row 0 of the target is the top.

// The camera. The whole part of the corner is apart, since a float cannot count the cells of a long tensor.
uniform ivec2 corner_cell;
uniform vec2 corner_fraction;
uniform vec2 cell_pixels;

// The sheet.
uniform ivec2 tile_cells;
uniform int tiles;
uniform int tile_columns;
uniform int gap_cells;

// A texture has this many cells along a texel's side. 0 shows the logical tensor.
uniform int texel_cells;
uniform ivec3 shown_counts[3];  // Of the axes along x, y and the channels.
uniform ivec3 shown_strides[3];
uniform ivec3 slice_offset;
uniform int colours;  // 1 goes through the map, 3 are RGB and 4 RGBA.
uniform float opaque;  // The alpha that hides all.

// As `Ground`: 0 lays the picture over a chequerboard, 1 keeps its alpha, and 2 makes it a mask.
uniform int ground;
uniform vec3 mask_colour;

uniform vec2 range;
uniform vec3 stops[5];
uniform bool float16_storage;
uniform vec3 special_colours[4];  // NaN, Inf, -Inf, float16's limit.
uniform vec3 background;

out vec4 colour;

// An index into `special_colours`, or -1. It goes by the bits, as comparisons with NaN are unreliable.
int special_kind(float value) {
  uint bits = floatBitsToUint(value);
  uint magnitude = bits & 0x7fffffffu;
  if (magnitude > 0x7f800000u) return 0;
  if (magnitude == 0x7f800000u) return bits == magnitude ? 1 : 2;
  return float16_storage && abs(value) >= 65504.0 ? 3 : -1;
}

// Halves keep a range that spans most of float32 from overflowing.
float in_range(float value) {
  return clamp((0.5 * value - 0.5 * range.x) / (0.5 * range.y - 0.5 * range.x), 0.0, 1.0);
}

vec3 mapped(float value) {
  int kind = special_kind(value);
  if (kind >= 0) return special_colours[kind];
  float along = 4.0 * in_range(value);
  vec3 result = stops[0];
  for (int i = 0; i < 4; ++i) result = mix(result, stops[i + 1], clamp(along - float(i), 0.0, 1.0));
  return result;
}

vec4 tensor_colour(ivec2 at, int tile) {
  ivec3 pixel = slice_offset + offset_along(shown_counts[0], shown_strides[0], at.x) +
                offset_along(shown_counts[1], shown_strides[1], at.y);
  vec4 result = vec4(1.0);
  for (int i = 0; i < colours; ++i) {
    ivec3 offset = pixel + offset_along(shown_counts[2], shown_strides[2], tile + i);
    float value = fetch_value(address_of(offset));
    bool is_special = special_kind(value) >= 0;
    if (ground == 2 && !is_special) return vec4(mask_colour, in_range(value));
    if (colours == 1 || is_special) return vec4(mapped(value), 1.0);
    result[i] = i == 3 ? clamp(value / opaque, 0.0, 1.0) : in_range(value);
  }
  return result;
}

vec3 texture_colour(ivec2 at, int layer) {
  ivec2 texel = at / texel_cells;
  ivec2 lane = at - texel * texel_cells;
  ivec4 address = ivec4(texel, layer, 2 * lane.y + lane.x);
  if (elements_in(address.xyz)[address.w]) return mapped(fetch_value(address));
  bool stripe = (int(gl_FragCoord.x + gl_FragCoord.y) & 7) < 2;
  return stripe ? vec3(0.45, 0.36, 0.30) : vec3(0.20, 0.16, 0.14);
}

void main() {
  colour = vec4(background, 1.0);
  vec2 from_corner = corner_fraction + gl_FragCoord.xy / cell_pixels;
  ivec2 cell = corner_cell + ivec2(from_corner);
  if (cell.x < 0 || cell.y < 0) return;
  ivec2 slot = cell / (tile_cells + gap_cells);
  ivec2 at = cell - slot * (tile_cells + gap_cells);
  int tile = slot.y * tile_columns + slot.x;
  if (slot.x >= tile_columns || tile >= tiles || any(greaterThanEqual(at, tile_cells))) return;

  colour = texel_cells == 0 ? tensor_colour(at, tile) : vec4(texture_colour(at, tile), 1.0);
  if (ground == 0) {
    ivec2 square = ivec2(gl_FragCoord.xy) >> 3;
    colour = vec4(mix(vec3(((square.x ^ square.y) & 1) == 0 ? 0.6 : 0.4), colour.rgb, colour.a), 1.0);
  }

  float size = min(cell_pixels.x, cell_pixels.y);
  vec2 into_cell = fract(from_corner) * cell_pixels;
  if (size >= 24.0 && min(into_cell.x, into_cell.y) < 1.0) colour.rgb = mix(colour.rgb, vec3(0.4), 0.5);
  if (texel_cells != 0 && size >= 4.0) {
    vec2 into_texel = into_cell + vec2(at % texel_cells) * cell_pixels;
    if (min(into_texel.x, into_texel.y) < (size >= 16.0 ? 3.0 : 1.0)) colour.rgb = background;
  }
}
