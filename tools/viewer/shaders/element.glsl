// Finds and fetches the elements of a tensor in any layout. SAMPLER, INTEGER_SAMPLER and LAYERED come first.
precision highp float;
precision highp int;

uniform highp SAMPLER tensor;

uniform bool holds_bytes;
uniform bool holds_words;
uniform bool holds_integers;
uniform bool holds_longs;

// The fields of `Addressing`.
const int max_rank = 8;
uniform int rank;
uniform ivec3 axis_counts[max_rank];   // size, lanes, planes
uniform ivec3 axis_strides[max_rank];  // texels, layers, channels
uniform ivec2 used_size;
uniform int folds;
uniform int first_texel;

// An element's offset in texels, layers and channels is the sum of these over the axes.
ivec3 offset_along(ivec3 counts, ivec3 strides, int position) {
  int texel = position >> (counts.y >> 1);  // There are 1, 2 or 4 lanes.
  int group = texel / counts.z;
  return ivec3(group, texel - group * counts.z, position - texel * counts.y) * strides;
}

// As x, y, layer and channel.
ivec4 address_of(ivec3 offset) {
  int texel = first_texel + offset.x;
  int row = texel / used_size.x;
  int fold = row / used_size.y;
  return ivec4(texel - row * used_size.x, row - fold * used_size.y, fold + offset.y, offset.z);
}

// Which channels of a texel hold an element, and not padding.
bvec4 elements_in(ivec3 place) {
  int texel = ((place.z % folds) * used_size.y + place.y) * used_size.x + place.x - first_texel;
  ivec4 holds = ivec4(texel >= 0);
  texel = max(texel, 0);
  const ivec4 channels = ivec4(0, 1, 2, 3);
  ivec4 rest = channels;
  for (int axis = 0; axis < rank; ++axis) {
    ivec3 counts = axis_counts[axis];
    ivec3 strides = axis_strides[axis];
    int group = texel / strides.x;
    int plane = place.z / strides.y % counts.z;
    ivec4 lanes = (channels >> (strides.z >> 1)) & (counts.y - 1);  // The stride is 1 or 2.
    holds &= ivec4(lessThan((group * counts.z + plane) * counts.y + lanes, ivec4(counts.x)));
    texel -= group * strides.x;
    rest -= lanes * strides.z;
  }
  return bvec4(holds & ivec4(equal(rest, ivec4(0))) & ivec4(texel == 0));
}

// The bits of a float32 or of an int32.
uint fetch_bits(ivec4 address) {
#if LAYERED
#define TEXEL texelFetch(tensor, address.xyz, 0)
#else
#define TEXEL texelFetch(tensor, address.xy, 0)
#endif
#if INTEGER_SAMPLER
  return uint(TEXEL[address.w]);
#else
  vec4 texel = TEXEL;
  if (!holds_bytes && !holds_words) return floatBitsToUint(texel[address.w]);
  uvec4 bytes = uvec4(texel * 255.0 + 0.5);
  if (holds_bytes) return bytes[address.w];
  return bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24;
#endif
}

float fetch_value(ivec4 address) {
  uint bits = fetch_bits(address);
  if (holds_longs && address.w == 0) {
    // The low word counts as signed, which keeps small negative numbers exact.
    float high = float(int(fetch_bits(ivec4(address.xyz, 1)))) + float(bits >> 31);
    return high * 4294967296.0 + float(int(bits));
  }
  return holds_integers ? float(int(bits)) : uintBitsToFloat(bits);
}
