import { arrayType, toBytes } from './arrays.js';
import { check, checkOptions } from './errors.js';
import type { Handle } from './native.js';
import type { TensorOps } from './ops.js';
import { Resource } from './resource.js';
import type { Runtime } from './runtime.js';
import type { Data, DrawOptions, DType, Target, Values } from './types.js';

/** Arrays are taken wherever tensors are, and are copied. */
export type TensorLike = Tensor | Values;

/** A plan's output that goes into a target. */
export interface Drawing {
  readonly picture: Tensor;
  readonly options: DrawOptions;
}

export interface Tensor extends TensorOps {}

/** An immutable value, or the work that gives it. Every op is a method. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: `defineOps` adds the methods.
export class Tensor extends Resource {
  /** @internal */
  constructor(runtime: Runtime, handle: Handle) {
    super(runtime, handle);
    runtime.scope?.push(this);
  }

  get shape(): number[] {
    return this.runtime.native.shape(this.handle);
  }

  get dtype(): DType {
    return this.runtime.native.dtype(this.handle);
  }

  /** Starts whatever puts it in a texture. */
  eval(): this {
    this.runtime.call((native) => native.evaluate(this.handle));
    return this;
  }

  /** The values. The download starts now, so the tensor can be disposed before it arrives. */
  async read(): Promise<Data> {
    const { runtime, dtype } = this;
    const reading = runtime.call((native) =>
      native.startRead(
        dtype === 'float16'
          ? runtime.temporary(native.op('cast', this.handle, [['dtype', ['float32']]])[0])
          : this.handle,
      ),
    );
    try {
      await runtime.finish();
      return new (arrayType(dtype))(runtime.call((native) => native.finishRead(reading)).buffer);
    } finally {
      reading.delete();
    }
  }

  /** Draws a picture now, by default on the engine's canvas. Floats span 0..1, and integers 0..255. */
  draw(target: Target = this.runtime.gl.context.canvas, options: DrawOptions = {}): void {
    check(target !== null, 'the target is null');
    const drawing = this.drawing(options);
    this.runtime.call((native) =>
      native.draw(this.handle, this.runtime.pictures.target(target), drawing.options),
    );
  }

  /** The same as an output of a plan. */
  drawing(options: DrawOptions = {}): Drawing {
    checkOptions(options, ['smooth', 'blend', 'premultiply', 'linearLight', 'format']);
    return { picture: this, options };
  }
}

/** @internal An array's is valid until the call ends. */
export function handleOf(runtime: Runtime, value: TensorLike): Handle {
  if (value instanceof Tensor) {
    check(value.runtime === runtime, 'a tensor belongs to another engine');
    return value.handle;
  }
  return runtime.temporary(copyOf(runtime, value));
}

/** @internal */
export function copyOf(runtime: Runtime, values: Values, otherShape?: readonly unknown[]): Handle {
  const { bytes, shape, dtype } = toBytes(values);
  return runtime.native.tensor(runtime.engine, bytes, otherShape ?? shape, dtype);
}

/** @internal */
export function tensorsOf(runtime: Runtime, handles: Handle[]): Tensor[] {
  return handles.map((handle) => new Tensor(runtime, handle));
}
