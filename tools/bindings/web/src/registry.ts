// The registry's ops as methods. Their types are in ops.ts, which write_ops.js makes.

import { check } from './errors.js';
import type { Handle, Op, Parameter } from './native.js';
import type { Runtime } from './runtime.js';
import { handleOf, Tensor, type TensorLike, tensorsOf } from './tensor.js';

function camelCase(name: string): string {
  return name.replace(/_(.)/g, (_, first) => first.toUpperCase());
}

function itemOf(runtime: Runtime, { kind, name }: Parameter, value: unknown): unknown {
  if (kind === 'range') {
    check(Array.isArray(value) && value.length <= 3, `a range is [start, stop, step], not ${value}`);
    return value;
  }
  if (typeof value === 'bigint')
    check(BigInt.asIntN(64, value) === value, `'${name}' does not fit in 64 bits`);
  const isPlain = kind !== 'tensor' && ['number', 'bigint', 'boolean', 'string'].includes(typeof value);
  return isPlain ? value : handleOf(runtime, value as TensorLike);
}

/** An array of numbers can also be one range or one tensor. */
function isSeveral({ kind }: Parameter, value: unknown): value is unknown[] {
  if (!Array.isArray(value) || kind === 'range') return false;
  return kind !== 'tensor' || value.some((item) => typeof item !== 'number' && !Array.isArray(item));
}

function isOptions(value: unknown): value is Record<string, unknown> {
  return value instanceof Object && Object.getPrototypeOf(value) === Object.prototype && !('data' in value);
}

function callOp(runtime: Runtime, op: Op, x: Handle, values: unknown[]): Tensor | Tensor[] {
  const pairs: [string, unknown[]][] = [];
  const add = (parameter: Parameter, value: unknown) => {
    if (value === undefined) return;
    const items = parameter.isList && isSeveral(parameter, value) ? value : [value];
    // To the registry that would be all of them.
    check(
      items.length > 0 || !/^ax[ie]s$/.test(parameter.name),
      'the list of axes is empty; leave it out for all',
    );
    pairs.push([parameter.name, items.map((item) => itemOf(runtime, parameter, item))]);
  };

  const options = isOptions(values.at(-1)) ? (values.pop() as object) : {};
  const ordered = op.parameters.filter(({ use }) => use !== 'named');
  let next = 0;
  for (const value of values) {
    const parameter = ordered[next];
    check(parameter, `${camelCase(op.name)} takes ${next} argument(s) in order, and others by name`);
    add(parameter, value);
    if (!parameter.isList) next++;
  }
  for (const [name, value] of Object.entries(options)) {
    const parameter = op.parameters.find((each) => camelCase(each.name) === name);
    check(parameter, `${camelCase(op.name)} has no option '${name}'`);
    add(parameter, value);
  }
  // An empty shape is a scalar's, but the registry would take that of x.
  const isScalar = op.creates && pairs.some(([, items]) => items.length === 0);
  const results = tensorsOf(runtime, runtime.native.op(op.name, isScalar ? handleOf(runtime, 0) : x, pairs));
  return op.givesSeveral ? results : results[0];
}

/** Tensors get all the ops, and engines those that need no tensor. */
export function defineOps(ops: Op[], enginePrototype: object): void {
  for (const op of ops) {
    const define = (prototype: object, first: (self: { runtime: Runtime }) => TensorLike) => {
      function value(this: { runtime: Runtime }, ...values: unknown[]) {
        return this.runtime.call(() => callOp(this.runtime, op, handleOf(this.runtime, first(this)), values));
      }
      Object.defineProperty(prototype, camelCase(op.name), { value, writable: true, configurable: true });
    };
    define(Tensor.prototype, (self) => self as Tensor);
    if (op.creates) define(enginePrototype, () => 0);
  }
}
