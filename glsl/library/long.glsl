// An int64 is a uvec2 in two's complement, with the low word in x. No function here has a loop, which would
// count against its caller's steps.

uvec2 long_from_int(int x) { return uvec2(x, x >> 31); }

uvec2 long_add(uvec2 a, uvec2 b) {
  uvec2 sum = a + b;
  return uvec2(sum.x, sum.y + uint(sum.x < a.x));
}

uvec2 long_subtract(uvec2 a, uvec2 b) { return a - b - uvec2(0u, uint(a.x < b.x)); }

// The low words multiply by halves, since GLSL ES 3.00 has no wide product.
uvec2 long_multiply(uvec2 a, uvec2 b) {
  uvec2 x = uvec2(a.x & 0xffffu, a.x >> 16);
  uvec2 y = uvec2(b.x & 0xffffu, b.x >> 16);
  uint first = x.y * y.x + (x.x * y.x >> 16);
  uint second = x.x * y.y + (first & 0xffffu);
  return uvec2(a.x * b.x, x.y * y.y + (first >> 16) + (second >> 16) + a.x * b.y + a.y * b.x);
}

bool long_less(uvec2 a, uvec2 b) { return a.y == b.y ? a.x < b.x : int(a.y) < int(b.y); }

// All ones for a negative number, and otherwise 0.
uint long_sign(uvec2 a) { return uint(int(a.y) >> 31); }

// Negates `a` if `mask` is all ones.
uvec2 long_with_sign(uvec2 a, uint mask) { return long_subtract(a ^ mask, uvec2(mask)); }

// These two shift in zeros, and take any count.
uvec2 long_shift_up(uvec2 a, uint count) {
  uint n = count & 31u;
  uvec2 near = uvec2(a.x << n, a.y << n | a.x >> 1 >> (31u - n));
  return count < 32u ? near : uvec2(0u, count < 64u ? near.x : 0u);
}

uvec2 long_shift_down(uvec2 a, uint count) {
  uint n = count & 31u;
  uvec2 near = uvec2(a.x >> n | a.y << 1 << (31u - n), a.y >> n);
  return count < 32u ? near : uvec2(count < 64u ? near.y : 0u, 0u);
}

uvec2 long_left_shift(uvec2 a, uvec2 count) { return long_shift_up(a, count.y == 0u ? count.x : 64u); }

uvec2 long_right_shift(uvec2 a, uvec2 count) {
  return long_shift_down(a ^ long_sign(a), count.y == 0u ? count.x : 64u) ^ long_sign(a);
}

// Of an unsigned number up to 2^63. The bits that are shifted out leave a mark, so that it is rounded once.
// 31 bits are kept, since SwiftShader rounds a larger uint twice.
float long_magnitude_to_float(uvec2 a) {
  uint count = max(floatBitsToUint(float(a.y)) >> 23, 126u) - 125u;
  count -= uint(a.y == 0u && a.x < 0x80000000u);
  uvec2 top = long_shift_down(a, count);
  return float(int(top.x | uint(long_shift_up(top, count) != a))) * uintBitsToFloat((count + 127u) << 23);
}

// The whole part of |x|, which is below 2^64.
uvec2 long_magnitude_from_float(float x) {
  uint exponent = floatBitsToUint(x) >> 23 & 255u;
  return long_shift_down(uvec2(0u, floatBitsToUint(x) << 8 | 0x80000000u), 190u - exponent);
}

float long_to_float(uvec2 a) {
  float magnitude = long_magnitude_to_float(long_with_sign(a, long_sign(a)));
  return uintBitsToFloat(floatBitsToUint(magnitude) | (a.y & 0x80000000u));
}

// Truncates and saturates. NaN is 0.
uvec2 long_from_float(float x) {
  uint negative = uint(floatBitsToInt(x) >> 31);
  bool fits = (floatBitsToUint(x) & 0x7fffffffu) < 0x5f000000u;
  uvec2 limit = is_nan_bits(x) ? uvec2(0u) : uvec2(0xffffffffu, 0x7fffffffu) ^ negative;
  return fits ? long_with_sign(long_magnitude_from_float(x), negative) : limit;
}

// Moves 19 or more bits of a quotient from its remainder (zw) to its sum (xy). `scale` is a little less than
// 1 / b, so that the estimate never overshoots.
uvec4 long_divide_step(uvec4 state, uvec2 b, float scale) {
  uvec2 part = long_magnitude_from_float(long_magnitude_to_float(state.zw) * scale);
  return uvec4(long_add(state.xy, part), long_subtract(state.zw, long_multiply(part, b)));
}

// Towards zero, and 0 for a divisor of 0.
uvec2 long_quotient(uvec2 a, uvec2 b) {
  uvec2 divisor = long_with_sign(b, long_sign(b));
  float scale = 0.999999 / max(long_magnitude_to_float(divisor), 1.0);
  uvec4 state = uvec4(0u, 0u, long_with_sign(a, long_sign(a)));
  state = long_divide_step(long_divide_step(state, divisor, scale), divisor, scale);
  state = long_divide_step(long_divide_step(state, divisor, scale), divisor, scale);
  bool is_done = state.w == divisor.y ? state.z < divisor.x : state.w < divisor.y;
  uvec2 magnitude = long_add(state.xy, uvec2(uint(!is_done), 0u));
  return b == uvec2(0u) ? b : long_with_sign(magnitude, long_sign(a ^ b));
}
