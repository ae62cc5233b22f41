// A plan's arguments and a kernel's uniforms, as the module takes them.

import { check } from './errors.js';
import type { Argument } from './native.js';
import { isPicture } from './pictures.js';
import type { Runtime } from './runtime.js';
import { handleOf, type TensorLike } from './tensor.js';
import type { Data, Picture } from './types.js';

/** By position or by name. */
export type Arguments<Value> = readonly Value[] | Readonly<Record<string, Value>>;

/** @internal `isUniform` tells, by position or name, where numbers go as they are and not as a tensor. */
export function argumentsOf(
  runtime: Runtime,
  values: Arguments<TensorLike | Picture>,
  isUniform: (key: number | string) => boolean,
): Argument[] {
  const isList = Array.isArray(values);
  check(isList || values?.constructor === Object, 'arguments come in an array, or by name in an object');
  return Object.entries(values).map(([key, value]) => {
    const name = isList ? '' : key;
    if (isUniform(isList ? Number(key) : key)) {
      const numbers = ArrayBuffer.isView(value) ? Array.from<unknown>(value as Data) : value;
      if ([numbers].flat().every((each) => typeof each === 'number')) return [name, numbers as number[]];
    }
    return [name, isPicture(value) ? runtime.pictures.source(value) : handleOf(runtime, value)];
  });
}
