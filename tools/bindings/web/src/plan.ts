import { check, checkOptions } from './errors.js';
import type { Argument, Handle } from './native.js';
import { isPicture } from './pictures.js';
import { Resource } from './resource.js';
import type { Runtime } from './runtime.js';
import { handleOf, Tensor, type TensorLike, tensorsOf } from './tensor.js';
import type { Picture, Target } from './types.js';

/** By position or by name. A plain array of numbers is a vector, and other arrays are tensors. */
export type Arguments<Value> = readonly Value[] | Readonly<Record<string, Value>>;

export interface RunOptions {
  /** One for each drawing, or null to leave it out. By default they go to the engine's canvas. */
  targets?: readonly (Target | null)[];
  /** How many times the states advance. */
  steps?: number;
}

/** @internal */
export function argumentsOf(runtime: Runtime, values: Arguments<TensorLike | Picture>): Argument[] {
  check(
    Array.isArray(values) || values?.constructor === Object,
    'arguments come in an array, or by name in an object',
  );
  return Object.entries(values).map(([key, value]) => {
    const name = Array.isArray(values) ? '' : key;
    if ([value].flat().every((each) => typeof each === 'number')) return [name, value as number[]];
    return [name, isPicture(value) ? runtime.pictures.source(value) : handleOf(runtime, value)];
  });
}

/** Compiled work that can be replayed. */
export class Plan extends Resource {
  readonly #drawings: number;

  /** @internal */
  constructor(runtime: Runtime, handle: Handle, drawings: number) {
    super(runtime, handle);
    this.#drawings = drawings;
  }

  /** Draws the drawings, and gives the other outputs. Does not wait for the GPU. */
  run(values: Arguments<TensorLike | Picture> = [], options: RunOptions = {}): Tensor[] {
    const { runtime } = this;
    checkOptions(options, ['targets', 'steps']);
    const { targets = Array(this.#drawings).fill(runtime.gl.context.canvas), steps = 1 } = options;
    return runtime.call((native) => {
      const views = targets.map((target) => runtime.pictures.target(target));
      return tensorsOf(runtime, native.run(this.handle, argumentsOf(runtime, values), views, steps));
    });
  }

  /** The present value of a state. */
  state(state: Tensor): Tensor {
    const { runtime } = this;
    return runtime.call(
      (native) => new Tensor(runtime, native.planState(this.handle, handleOf(runtime, state))),
    );
  }

  setState(state: Tensor, value: TensorLike): void {
    const { runtime } = this;
    runtime.call((native) =>
      native.setState(this.handle, handleOf(runtime, state), handleOf(runtime, value)),
    );
  }

  /** Puts every state back to its initial value. */
  reset(): void {
    this.runtime.call((native) => native.reset(this.handle));
  }
}
