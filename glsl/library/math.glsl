float math_nan() { return uintBitsToFloat(0x7fc00000u); }

float math_inf() { return uintBitsToFloat(0x7f800000u); }

// `magnitude`, which is not negative, with the sign bit of `x`.
float math_with_sign(float magnitude, float x) {
  return uintBitsToFloat(floatBitsToUint(magnitude) | (floatBitsToUint(x) & 0x80000000u));
}

// GLSL leaves the roots of negative numbers undefined, and the inverse root of 0.
float math_sqrt(float x) { return x < 0.0 ? math_nan() : sqrt(x); }

float math_rsqrt(float x) {
  return x == 0.0 ? math_with_sign(math_inf(), x) : x < 0.0 ? math_nan() : inversesqrt(x);
}

// GPUs multiply by a reciprocal, which they flush to 0 for a divisor past 2^126.
float math_divide(float x, float y) {
  float scale = mix(1.0, 0.25, abs(y) > 8.0e37);
  return (x * scale) / (y * scale);
}

// Near 0, exp(x) - 1 would cancel. Here and below, NaN takes the branch of the series, which passes it on.
float math_expm1(float x) {
  float tail = 1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0));
  return abs(x) > 0.25 ? exp(x) - 1.0 : x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * tail)));
}

// log(1 + x) for |x| <= 0.25, as 2 atanh(x / (2 + x)).
float math_log1p_series(float x) {
  float s = x / (2.0 + x);
  float s2 = s * s;
  return s * (2.0 + s2 * (2.0 / 3.0 + s2 * (2.0 / 5.0 + s2 * (2.0 / 7.0))));
}

// The built-in is undefined up to 0, and near 1 only its absolute error is bounded.
float math_log2(float x) {
  float far = x > 0.0 ? log2(x) : x == 0.0 ? -math_inf() : math_nan();
  return abs(x - 1.0) > 0.25 ? far : 1.44269504 * math_log1p_series(x - 1.0);
}

float math_log(float x) { return 0.693147181 * math_log2(x); }

float math_log1p(float x) {
  float far = x > -1.0 ? log(1.0 + x) : x == -1.0 ? -math_inf() : math_nan();
  return abs(x) > 0.25 ? far : math_log1p_series(x);
}

// A Newton step makes up for the rounding of the logarithm.
float math_cbrt(float x) {
  float guess = exp2(log2(abs(x)) / 3.0);
  float root = guess + (abs(x) / (guess * guess) - guess) / 3.0;
  return x == 0.0 || is_inf_bits(x) || is_nan_bits(x) ? x : math_with_sign(root, x);
}

// C's pow. Small whole exponents multiply, so that pow(3, 2) is 9 exactly.
float math_pow(float x, float y) {
  float a = abs(x);
  bool whole = floor(y) == y;
  int n = int(min(abs(y), 32.0));
  float a2 = a * a;
  float a4 = a2 * a2;
  float a8 = a4 * a4;
  float product = ((n & 1) != 0 ? a : 1.0) * ((n & 2) != 0 ? a2 : 1.0) * ((n & 4) != 0 ? a4 : 1.0) *
                  ((n & 8) != 0 ? a8 : 1.0) * ((n & 16) != 0 ? a8 * a8 : 1.0);
  float power = whole && n < 32 ? (y < 0.0 ? 1.0 / product : product) : exp2(y * math_log2(a));
  power = a == 1.0 ? 1.0 : power;
  power = fract(0.5 * y) == 0.5 && whole ? math_with_sign(power, x) : power;
  bool undefined = is_nan_bits(x) || is_nan_bits(y) || (x < 0.0 && !whole && !is_inf_bits(x));
  return y == 0.0 || x == 1.0 ? 1.0 : undefined ? math_nan() : power;
}

// Word `i` of the binary fraction 1 / (2 pi), after a word of zeros.
uint math_turn_word(int i) {
  return i < 4 ? (i == 0 ? 0u : i == 1 ? 0x28be60dbu : i == 2 ? 0x9391054au : 0x7f09d5f4u)
               : (i == 4 ? 0x7d4d3770u : i == 5 ? 0x36d8a566u : 0x4f10e410u);
}

// An angle of at least 0.5 in units of 2^-32 turns, so that whole turns wrap away. Integers are used because
// compilers reassociate the usual sum of floats.
uint math_turns(float angle) {
  uint bits = floatBitsToUint(angle);
  uint mantissa = (bits & 0x7fffffu) | 0x800000u;
  int position = max(int(bits >> 23) - 118, 0);
  int word = position >> 5;
  int shift = position & 31;
  uint middle = math_turn_word(word + 1);
  uint high = (math_turn_word(word) << shift) | (middle >> 1 >> (31 - shift));
  uint low = (middle << shift) | (math_turn_word(word + 2) >> 1 >> (31 - shift));
  return mantissa * high + uint(float(mantissa) * float(low >> 8) / 16777216.0);
}

// The sine and the cosine. The built-ins promise 2^-11, and only between -pi and pi.
vec2 math_sin_cos(float x) {
  bool reduces = abs(x) > 0.75;
  uint turns = reduces ? math_turns(abs(x)) : 0u;
  uint quadrant = (turns + 0x20000000u) >> 30;
  float r = reduces ? float(int(turns - (quadrant << 30))) * 1.46291808e-9 : abs(x);
  float r2 = r * r;
  float s = r * (1.0 - r2 * (1.0 / 6.0 - r2 * (1.0 / 120.0 - r2 * (1.0 / 5040.0 - r2 / 362880.0))));
  float c = 1.0 - r2 * (0.5 - r2 * (1.0 / 24.0 - r2 * (1.0 / 720.0 - r2 / 40320.0)));
  vec2 both = (quadrant & 1u) != 0u ? vec2(c, -s) : vec2(s, c);
  both = (quadrant & 2u) != 0u ? -both : both;
  return is_inf_bits(x) ? vec2(math_nan()) : vec2(both.x * math_with_sign(1.0, x), both.y);
}

float math_tan(float x) {
  vec2 both = math_sin_cos(x);
  return both.x / both.y;
}

// C's atan2. The built-in is undefined at the origin, and good to four digits on some drivers.
float math_atan2(float y, float x) {
  float low = min(abs(x), abs(y));
  float high = max(abs(x), abs(y));
  float ratio = high == 0.0 ? 0.0 : low == high ? 1.0 : low / high;
  bool shifts = ratio > 0.414213562;
  float t = shifts ? (ratio - 1.0) / (ratio + 1.0) : ratio;
  float t2 = t * t;
  float tail = 1.0 / 9.0 - t2 * (1.0 / 11.0 - t2 * (1.0 / 13.0 - t2 / 15.0));
  float angle = t * (1.0 - t2 * (1.0 / 3.0 - t2 * (1.0 / 5.0 - t2 * (1.0 / 7.0 - t2 * tail))));
  angle = shifts ? angle + 0.785398163 : angle;
  angle = abs(y) > abs(x) ? 1.57079633 - angle : angle;
  angle = floatBitsToInt(x) < 0 ? 3.14159265 - angle : angle;
  return is_nan_bits(x) || is_nan_bits(y) ? math_nan() : math_with_sign(angle, y);
}

float math_asin(float x) { return math_atan2(x, math_sqrt((1.0 - x) * (1.0 + x))); }

float math_acos(float x) { return math_atan2(math_sqrt((1.0 - x) * (1.0 + x)), x); }

// Halving inside the exponential keeps the largest results finite.
float math_sinh(float x) {
  float half_exp = exp(abs(x) - 0.693147181);
  float x2 = x * x;
  float series = x * (1.0 + x2 * (1.0 / 6.0 + x2 * (1.0 / 120.0 + x2 / 5040.0)));
  return abs(x) > 0.5 ? math_with_sign(half_exp - 0.25 / half_exp, x) : series;
}

float math_cosh(float x) {
  float half_exp = exp(abs(x) - 0.693147181);
  float x2 = x * x;
  return abs(x) > 0.25 ? half_exp + 0.25 / half_exp : 1.0 + x2 * (0.5 + x2 * (1.0 / 24.0 + x2 / 720.0));
}

// Some drivers build tanh from exp(2x), which overflows.
float math_tanh(float x) {
  float e = exp(-2.0 * abs(x));
  float x2 = x * x;
  float series = x * (1.0 - x2 * (1.0 / 3.0 - x2 * (2.0 / 15.0)));
  return abs(x) > 0.125 ? math_with_sign((1.0 - e) / (1.0 + e), x) : series;
}

// Past 4096 the 1 under the root is lost anyway, and the square could overflow.
float math_asinh(float x) {
  float a = abs(x);
  float near = math_log1p(a + a * a / (1.0 + sqrt(1.0 + a * a)));
  return math_with_sign(a > 4096.0 ? log(a) + 0.693147181 : near, x);
}

float math_acosh(float x) {
  float t = x - 1.0;
  float near = math_log1p(t + sqrt(t * (x + 1.0)));
  return x < 1.0 ? math_nan() : x > 4096.0 ? log(x) + 0.693147181 : near;
}

float math_atanh(float x) { return 0.5 * (math_log1p(x) - math_log1p(-x)); }

// 1 - erf(|x|) to within 1.5e-7: formula 7.1.26 of Abramowitz and Stegun.
float math_erf_tail(float x) {
  float t = 1.0 / (1.0 + 0.3275911 * abs(x));
  return t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)))) *
         exp(-x * x);
}

float math_erf(float x) {
  float x2 = x * x;
  float series = 1.12837917 * x * (1.0 - x2 * (1.0 / 3.0 - x2 * (1.0 / 10.0 - x2 / 42.0)));
  return abs(x) > 0.25 ? math_with_sign(1.0 - math_erf_tail(x), x) : series;
}

float math_gelu(float x) {
  float tail = 0.5 * math_erf_tail(0.707106781 * x);
  return x * (x > 0.0 ? 1.0 - tail : tail);
}

// a * b % m, for a, b < m < 2^24. Floats give the quotient to within 16, and wrapping integers the rest.
uint math_multiply_mod(uint a, uint b, uint m) {
  uint quotient = uint(float(a) * float(b) / float(m));
  return (a * b - quotient * m + 32u * m) % m;
}

// C's fmod, exactly, on the mantissas. It has no loop, which would count against its caller's steps.
float math_fmod(float x, float y) {
  uvec2 bits = floatBitsToUint(vec2(x, y)) & 0x7fffffffu;
  uvec2 exponent = max(bits >> 23, 1u);
  uvec2 mantissa = bits - ((exponent - 1u) << 23);
  uint m = max(mantissa.y, 1u);
  uint shift = (exponent.x - exponent.y) & 255u;
  uint power = (1u << (shift >> 3)) % m;
  power = math_multiply_mod(power, power, m);
  power = math_multiply_mod(power, power, m);
  power = math_multiply_mod(power, power, m);
  uint rest = math_multiply_mod((mantissa.x << (shift & 7u)) % m, power, m);
  float result = math_with_sign(float(rest) / 8388608.0 * uintBitsToFloat(exponent.y << 23), x);
  bool undefined = bits.x >= 0x7f800000u || bits.y > 0x7f800000u || bits.y == 0u;
  return undefined ? math_nan() : bits.x < bits.y ? x : result;
}

// Towards zero, and 0 for a divisor of 0. GLSL defines neither that nor negative operands.
int math_quotient(int a, int b) {
  uint magnitude = uint(abs(a)) / max(uint(abs(b)), 1u);
  return b == 0 ? 0 : int((a ^ b) < 0 ? 0u - magnitude : magnitude);
}

// Four bits of square-and-multiply on (product, base, exponent).
ivec3 math_power_digit(ivec3 state) {
  int b2 = state.y * state.y;
  int b4 = b2 * b2;
  int b8 = b4 * b4;
  int n = state.z;
  int factor = ((n & 1) != 0 ? state.y : 1) * ((n & 2) != 0 ? b2 : 1) * ((n & 4) != 0 ? b4 : 1) *
               ((n & 8) != 0 ? b8 : 1);
  return ivec3(state.x * factor, b8 * b8, n >> 4);
}

// Wraps. A negative exponent leaves nothing, except of 1 and -1.
int math_integer_pow(int base, int exponent) {
  ivec3 state = ivec3(1, base, exponent);
  state = math_power_digit(math_power_digit(math_power_digit(math_power_digit(state))));
  state = math_power_digit(math_power_digit(math_power_digit(math_power_digit(state))));
  return exponent < 0 && abs(base) != 1 ? 0 : state.x;
}

// GLSL leaves counts outside 0 to 31 undefined.
int math_left_shift(int x, int count) { return uint(count) > 31u ? 0 : x << (count & 31); }

int math_right_shift(int x, int count) { return x >> int(min(uint(count), 31u)); }

uvec2 math_threefry_round(uvec2 x, int turn) {
  uint sum = x.x + x.y;
  return uvec2(sum, (x.y << turn | x.y >> (32 - turn)) ^ sum);
}

uvec2 math_threefry_rounds(uvec2 x, ivec4 turns) {
  x = math_threefry_round(math_threefry_round(x, turns.x), turns.y);
  return math_threefry_round(math_threefry_round(x, turns.z), turns.w);
}

// Threefry-2x32 with 20 rounds. It has no loop, which would count against its caller's steps.
uvec2 math_threefry(uvec2 key, uvec2 counter) {
  const ivec4 odd = ivec4(13, 15, 26, 6);
  const ivec4 even = ivec4(17, 29, 16, 24);
  uvec3 keys = uvec3(key, key.x ^ key.y ^ 0x1bd11bdau);
  uvec2 x = math_threefry_rounds(counter + key, odd) + keys.yz + uvec2(0u, 1u);
  x = math_threefry_rounds(x, even) + keys.zx + uvec2(0u, 2u);
  x = math_threefry_rounds(x, odd) + keys.xy + uvec2(0u, 3u);
  x = math_threefry_rounds(x, even) + keys.yz + uvec2(0u, 4u);
  return math_threefry_rounds(x, odd) + keys.zx + uvec2(0u, 5u);
}
