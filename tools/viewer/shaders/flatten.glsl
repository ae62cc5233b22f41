// Writes the elements in row-major order, four to a texel, and NaN after the last.
uniform int width_texels;
uniform int elements;
out vec4 values;

float element(int flat_index) {
  int rest = min(flat_index, elements - 1);
  ivec3 offset = ivec3(0);
  for (int axis = rank - 1; axis >= 0; --axis) {
    int outer = rest / axis_counts[axis].x;
    offset += offset_along(axis_counts[axis], axis_strides[axis], rest - outer * axis_counts[axis].x);
    rest = outer;
  }
  float value = fetch_value(address_of(offset));
  return flat_index < elements ? value : uintBitsToFloat(0x7fc00000u);
}

void main() {
  int first = 4 * (int(gl_FragCoord.y) * width_texels + int(gl_FragCoord.x));
  values = vec4(element(first), element(first + 1), element(first + 2), element(first + 3));
}
