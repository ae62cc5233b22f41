// Writes the bits at each of a list of addresses as RGBA8, which every device can read back.
uniform highp isampler2D addresses;
out vec4 bytes;

void main() {
  uint bits = fetch_bits(texelFetch(addresses, ivec2(gl_FragCoord.xy), 0));
  bytes = vec4(uvec4(bits, bits >> 8, bits >> 16, bits >> 24) & 255u) / 255.0;
}
