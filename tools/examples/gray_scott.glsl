// One step of Gray-Scott reaction-diffusion on a torus. u is fed in, and v eats it and dies away.
#pragma tessera version 1
#pragma tessera input float u wrap
#pragma tessera input float v wrap
#pragma tessera uniform float feed = 0.035
#pragma tessera uniform float kill = 0.06
#pragma tessera uniform vec2 diffusion = 0.16, 0.08
#pragma tessera uniform float dt = 1.0
#pragma tessera output float next_u
#pragma tessera output float next_v

vec2 laplacian() {
  return vec2(u_near(-1, 0) + u_near(1, 0) + u_near(0, -1) + u_near(0, 1) - 4.0 * u,
              v_near(-1, 0) + v_near(1, 0) + v_near(0, -1) + v_near(0, 1) - 4.0 * v);
}

void main() {
  vec2 spread = diffusion * laplacian();
  float reaction = u * v * v;
  next_u = u + dt * (spread.x - reaction + feed * (1.0 - u));
  next_v = v + dt * (spread.y + reaction - (feed + kill) * v);
}
