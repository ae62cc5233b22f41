// JavaScript's arrays as the engine's, and back.

import { check } from './errors.js';
import type { Data, DType, Numbers, Values } from './types.js';

const DTYPES: Record<string, DType> = {
  Float32Array: 'float32',
  Float64Array: 'float32',
  Int8Array: 'int32',
  Int16Array: 'int32',
  Uint16Array: 'int32',
  Int32Array: 'int32',
  BigInt64Array: 'int64',
  Uint8Array: 'uint8',
  Uint8ClampedArray: 'uint8',
};

export function arrayType(dtype: DType): new (values: ArrayBuffer) => Data {
  const types = { int32: Int32Array, int64: BigInt64Array, uint8: Uint8Array, bool: Uint8Array };
  return types[dtype as keyof typeof types] ?? Float32Array;
}

/** Appends the numbers to `flat`, and gives their shape. */
function flatten(values: Numbers, flat: number[]): number[] {
  if (!Array.isArray(values)) {
    check(
      typeof values === 'number',
      `expected a tensor, a typed array or numbers, but got ${String(values)}`,
    );
    flat.push(values);
    return [];
  }
  const [inner = [], ...others] = Array.from(values, (each) => flatten(each, flat));
  check(
    others.every((other) => `${other}` === `${inner}`),
    'nested arrays must have one length at each depth',
  );
  return [values.length, ...inner];
}

export function toBytes(values: Values): { bytes: Uint8Array; shape: readonly number[]; dtype: DType } {
  if (values instanceof Object && 'data' in values) {
    check(Array.isArray(values.shape), 'data needs a shape; for a picture, use snapshot');
    return { ...toBytes(values.data), shape: values.shape };
  }
  if (!ArrayBuffer.isView(values)) {
    const flat: number[] = [];
    const shape = flatten(values, flat);
    return { ...toBytes(new Float32Array(flat)), shape };
  }
  const kind = values[Symbol.toStringTag];
  const dtype = DTYPES[kind];
  check(dtype, `no dtype holds the values of a ${kind}`);
  const Type = arrayType(dtype);
  const data = kind === Type.name ? values : new Type(values as never);
  return {
    bytes: new Uint8Array(data.buffer, data.byteOffset, data.byteLength),
    shape: [data.length],
    dtype,
  };
}
