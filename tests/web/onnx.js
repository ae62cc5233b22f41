// Just enough of protobuf to write a small model and to read the references' tensors.

const number = (field, value) => Buffer.from([field << 3, value]);

function message(field, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  if (body.length > 127) throw new Error('the length needs a second byte');
  return Buffer.concat([Buffer.from([(field << 3) | 2, body.length]), body]);
}

/** y = relu(x + x), for float32 [2, 2]. */
export function doublingModel() {
  const node = (type, inputs, output) =>
    message(1, ...inputs.map((name) => message(1, name)), message(2, output), message(4, type));
  const axis = message(1, number(1, 2));
  const port = (field, name) =>
    message(field, message(1, name), message(2, message(1, number(1, 1), message(2, axis, axis))));
  const graph = message(
    7,
    node('Add', ['x', 'x'], 'sum'),
    node('Relu', ['sum'], 'y'),
    port(11, 'x'),
    port(12, 'y'),
  );
  return Buffer.concat([number(1, 8), graph, message(8, number(2, 13))]);
}

/** A TensorProto with raw data. */
export function readTensor(bytes) {
  let at = 0;
  const varint = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * varint());
  const fields = { 1: [] };
  while (at < bytes.length) {
    const tag = varint();
    const value = varint();
    fields[tag >> 3] ??= [];
    fields[tag >> 3].push((tag & 7) === 2 ? Uint8Array.from(bytes.subarray(at, at + value)) : value);
    if ((tag & 7) === 2) at += value;
  }
  const Type = { 1: Float32Array, 2: Uint8Array, 7: BigInt64Array }[fields[2][0]];
  return { shape: fields[1], data: new Type(fields[9][0].buffer) };
}
