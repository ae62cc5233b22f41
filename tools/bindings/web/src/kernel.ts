import { argumentsOf } from './arguments.js';
import { check } from './errors.js';
import { Resource } from './resource.js';
import { handleOf, type Tensor, type TensorLike, tensorsOf } from './tensor.js';

/** A GLSL kernel of your own. */
export class Kernel extends Resource {
  /** Gives its outputs. `shape` is theirs, which a kernel with no input needs. */
  apply(
    inputs: readonly TensorLike[],
    uniforms: Readonly<Record<string, TensorLike>> = {},
    shape?: readonly number[],
  ): Tensor[] {
    const { runtime } = this;
    check(Array.isArray(inputs), "a kernel's inputs come in an array");
    return runtime.call((native) => {
      const given = inputs.map((input) => handleOf(runtime, input));
      const values = argumentsOf(runtime, uniforms, () => true);
      return tensorsOf(runtime, native.applyKernel(this.handle, runtime.engine, given, values, shape));
    });
  }
}
