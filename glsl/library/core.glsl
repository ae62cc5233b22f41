// Drivers assume that NaN does not occur, and fold `x != x` and isnan away.
bool is_nan_bits(float x) { return (floatBitsToInt(x) & 0x7FFFFFFF) > 0x7F800000; }

bool is_inf_bits(float x) { return (floatBitsToInt(x) & 0x7FFFFFFF) == 0x7F800000; }

// The built-in min and max may drop a NaN.
float min_or_nan(float a, float b) { return mix(mix(min(a, b), b, is_nan_bits(b)), a, is_nan_bits(a)); }

float max_or_nan(float a, float b) { return mix(mix(max(a, b), b, is_nan_bits(b)), a, is_nan_bits(a)); }

// SwiftShader's gives a number for NaN.
float exp_or_nan(float x) { return mix(exp(x), x, is_nan_bits(x)); }

// int(x) is undefined for NaN and out of range.
int saturate_to_int(float x) {
  int truncated = int(clamp(mix(x, 0.0, is_nan_bits(x)), -2147483648.0, 2147483520.0));
  return x >= 2147483648.0 && !is_nan_bits(x) ? 0x7FFFFFFF : truncated;
}

// On a CPU without an instruction for it, llvmpipe's roundEven takes ties away from zero. Half a tie is none.
float round_to_even(float x) {
  float nearest = roundEven(x);
  return mix(nearest, 2.0 * roundEven(0.5 * x), abs(nearest - x) == 0.5);
}

// The nearest float16, with ties to even and overflow to Inf. A store may truncate and saturate instead.
float round_to_half(float x) {
  int bits = floatBitsToInt(x);
  int magnitude = bits & 0x7FFFFFFF;
  float normal = intBitsToFloat((magnitude + 0xFFF + ((magnitude >> 13) & 1)) & ~0x1FFF);
  float subnormal = round_to_even(abs(x) * 16777216.0) / 16777216.0;
  float rounded = mix(normal, subnormal, magnitude < 0x38800000);
  rounded = mix(rounded, intBitsToFloat(max(magnitude, 0x7F800000)), magnitude >= 0x477FF000);
  return intBitsToFloat(floatBitsToInt(rounded) | (bits ^ magnitude));
}

// The four bytes of a word, least significant first, as RGBA8 stores them.
vec4 word_to_rgba8(int word) { return vec4((ivec4(word) >> ivec4(0, 8, 16, 24)) & 255) / 255.0; }

float srgb_to_linear(float x) { return mix(pow((max(x, 0.0) + 0.055) / 1.055, 2.4), x / 12.92, x <= 0.04045); }

float linear_to_srgb(float x) {
  return mix(1.055 * pow(max(x, 0.0031308), 1.0 / 2.4) - 0.055, x * 12.92, x <= 0.0031308);
}

uvec2 pack_halves(vec4 x) { return uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw)); }

vec4 unpack_halves(uvec2 x) { return vec4(unpackHalf2x16(x.x), unpackHalf2x16(x.y)); }
