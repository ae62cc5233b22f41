import { type Arguments, argumentsOf } from './arguments.js';
import { check, checkOptions } from './errors.js';
import type { Handle } from './native.js';
import { Resource } from './resource.js';
import type { Runtime } from './runtime.js';
import { handleOf, Tensor, type TensorLike, tensorsOf } from './tensor.js';
import type { Picture, Target } from './types.js';

export interface RunOptions {
  /** One for each drawing, or null to leave it out. By default they go to the engine's canvas. */
  targets?: readonly (Target | null)[];
  /** How many times the states advance. */
  steps?: number;
}

/** Compiled work that can be replayed. */
export class Plan extends Resource {
  readonly #drawings: number;
  /** The positions and names of the scalar and vector inputs. */
  readonly #uniforms: readonly (number | string)[];

  /** @internal */
  constructor(runtime: Runtime, handle: Handle, drawings: number, uniforms: readonly (number | string)[]) {
    super(runtime, handle);
    this.#drawings = drawings;
    this.#uniforms = uniforms;
  }

  /** Draws the drawings, and gives the other outputs. Does not wait for the GPU. */
  run(values: Arguments<TensorLike | Picture> = [], options: RunOptions = {}): Tensor[] {
    const { runtime } = this;
    checkOptions(options, ['targets', 'steps']);
    const { targets = Array(this.#drawings).fill(runtime.gl.context.canvas), steps = 1 } = options;
    check(Array.isArray(targets), 'targets come in an array');
    return runtime.call((native) => {
      const views = targets.map((target) => runtime.pictures.target(target));
      const given = argumentsOf(runtime, values, (key) => this.#uniforms.includes(key));
      return tensorsOf(runtime, native.run(this.handle, given, views, steps));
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
