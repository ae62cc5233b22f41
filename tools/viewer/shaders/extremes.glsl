// Each fragment goes through a run of texels, and writes their least and greatest value and how many are NaN.
// The values are written as integers in the same order, since drivers may assume that floats are finite.
uniform int width_fragments;
uniform int run_texels;
uniform int texels;
uniform int texel_channels;
uniform bool has_padding;
out ivec4 extremes;

void main() {
  int first = (int(gl_FragCoord.y) * width_fragments + int(gl_FragCoord.x)) * run_texels;
  int count = min(run_texels, texels - first);
  int row = first / used_size.x;
  ivec3 at = ivec3(first - row * used_size.x, row % used_size.y, row / used_size.y);
  extremes = ivec4(0x7fffffff, -0x7fffffff, 0, 0);
  for (int i = 0; i < count; ++i) {
    bvec4 counts = lessThan(ivec4(0, 1, 2, 3), ivec4(texel_channels));
    if (has_padding) counts = elements_in(at);
    for (int channel = 0; channel < 4; ++channel) {
      int bits = floatBitsToInt(fetch_value(ivec4(at, channel)));
      int magnitude = bits & 0x7fffffff;
      int key = bits < 0 ? -magnitude : magnitude;
      if (counts[channel] && magnitude > 0x7f800000) ++extremes.z;
      if (counts[channel] && magnitude <= 0x7f800000) extremes.xy = ivec2(min(extremes.x, key), max(extremes.y, key));
    }
    if (++at.x == used_size.x) at.xy = ivec2(0, at.y + 1);
    if (at.y == used_size.y) at.yz = ivec2(0, at.z + 1);
  }
}
