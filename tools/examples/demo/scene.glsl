// Ray-traces polished balls on a mosaic floor at sunset. The input only gives the picture's size.
#pragma tessera version 1
#pragma tessera uniform float sun_height = 0.09 range 0 0.5
#pragma tessera output vec3 colour
#pragma tessera max_steps 160

const int ball_count = 5;
// The centre and the radius of each.
const vec4 balls[ball_count] = vec4[](vec4(0.1, 1.0, 0.6, 1.0), vec4(-2.3, 0.7, -0.2, 0.7), vec4(2.4, 0.75, -0.1, 0.75),
                                      vec4(-1.0, 0.35, -1.7, 0.35), vec4(1.2, 0.4, -1.5, 0.4));
const vec3 paints[ball_count] = vec3[](vec3(0.9, 0.9, 0.95), vec3(1.0, 0.2, 0.15), vec3(0.1, 0.7, 0.9),
                                       vec3(1.0, 0.7, 0.15), vec3(0.9, 0.25, 0.7));
const float far = 1e4;

vec3 sun() { return normalize(vec3(-0.33, sun_height, 1.0)); }

vec3 sky(vec3 ray) {
  float up = max(ray.y, 0.0), near_sun = max(dot(ray, sun()), 0.0);
  vec3 air = mix(vec3(1.3, 0.45, 0.16), vec3(0.45, 0.16, 0.4), smoothstep(0.0, 0.16, up));
  air = mix(air, vec3(0.07, 0.16, 0.5), smoothstep(0.08, 0.45, up));
  return air + vec3(1.0, 0.55, 0.2) * (0.7 * pow(near_sun, 60.0) + 5.0 * smoothstep(0.9988, 0.9991, near_sun));
}

// Rings of square tiles, each a little lighter or darker, with grout between them.
vec3 mosaic(vec2 place) {
  vec2 grid = mat2(1.4, 1.4, -1.4, 1.4) * place, tile = floor(grid), within = abs(grid - tile - 0.5);
  float shade = fract(sin(dot(tile, vec2(3.1, 7.7))) * 91.3);
  vec3 glaze = mix(vec3(0.01, 0.16, 0.3), vec3(0.9, 0.6, 0.35), smoothstep(0.2, 0.6, cos(length(tile) * 1.1)));
  return max(within.x, within.y) > 0.46 ? vec3(0.01) : glaze * (0.55 + 0.6 * shade);
}

// How far the ray goes before it meets a ball, and which that is.
float nearest_ball(vec3 from, vec3 ray, out int which) {
  float nearest = far;
  which = 0;
  for (int i = 0; i < ball_count; ++i) {
    vec3 to_centre = balls[i].xyz - from;
    float along = dot(to_centre, ray);
    float inside = balls[i].w * balls[i].w - dot(to_centre, to_centre) + along * along;
    float reach = along - sqrt(max(inside, 0.0));
    if (inside > 0.0 && reach > 1e-3 && reach < nearest) {
      nearest = reach;
      which = i;
    }
  }
  return nearest;
}

vec3 trace(vec3 from, vec3 ray) {
  vec3 light = vec3(0.0), share = vec3(1.0);
  for (int bounce = 0; bounce < 3; ++bounce) {
    int which;
    float to_ball = nearest_ball(from, ray, which), to_floor = ray.y < 0.0 ? -from.y / ray.y : far;
    if (min(to_ball, to_floor) >= far) break;
    from += ray * min(to_ball, to_floor);
    vec3 normal = vec3(0.0, 1.0, 0.0);
    if (to_ball < to_floor) {
      normal = normalize(from - balls[which].xyz);
      light += share * paints[which] * (0.12 + 0.1 * normal.y);
      share *= mix(paints[which], vec3(1.0), pow(max(1.0 + dot(ray, normal), 0.0), 4.0));
    } else {
      float gloss = 0.12 + 0.88 * pow(1.0 + ray.y, 12.0);
      float sunlit = nearest_ball(from, sun(), which) < far ? 0.4 : 1.0;
      light += share * (1.0 - gloss) * sunlit * mosaic(from.xz);
      share *= gloss;
    }
    ray = reflect(ray, normal);
  }
  return light + share * sky(ray);
}

void main() {
  vec2 size = vec2(output_size(1), output_size(0));
  vec3 light = vec3(0.0);
  for (int i = 0; i < 4; ++i) {
    vec2 pixel = vec2(position(1), position(0)) + 0.25 + 0.5 * vec2(i % 2, i / 2);
    vec2 view = (pixel - 0.5 * size) / size.y;
    light += trace(vec3(0.0, 1.5, -6.0), normalize(vec3(view.x, -view.y - 0.22, 1.7))) / 4.0;
  }
  colour = pow(1.0 - exp(-1.5 * light), vec3(1.0 / 1.5));
}
