// Goes from one picture on the left to another on the right, through tiles that grow.
#pragma tessera version 1
#pragma tessera input vec3 right
#pragma tessera input vec3 left
#pragma tessera uniform float side = 20 range 2 200
#pragma tessera output vec3 both

void main() {
  vec2 grid = (vec2(position(1), position(0)) + 0.5) / side, within = abs(fract(grid) - 0.5);
  vec2 from_middle = (floor(grid) + 0.5) * side - 0.5 * vec2(output_size(1), output_size(0));
  float grown = 0.5 + 5.0 * (from_middle.x + 0.3 * from_middle.y) / float(output_size(1));
  both = 2.0 * max(within.x, within.y) < grown ? right : left;
}
