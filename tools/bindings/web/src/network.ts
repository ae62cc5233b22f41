import { check, ErrorCode, TesseraError } from './errors.js';
import { Resource } from './resource.js';
import { copyOf, handleOf, type Tensor, type TensorLike, tensorsOf } from './tensor.js';
import type { Port, ShapedData } from './types.js';

/** An address to fetch, a file that the visitor picked, or bytes. */
export type ModelSource = string | URL | Blob | ArrayBuffer | ArrayBufferView;

/** @internal */
export async function bytesOf(source: ModelSource): Promise<Uint8Array> {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  const isFile = source instanceof Blob;
  check(
    isFile || typeof source === 'string' || source instanceof URL,
    `a model is an address, a file or bytes, not ${source}`,
  );
  try {
    const response = isFile ? new Response(source) : await fetch(source);
    if (!response.ok) throw new Error(`HTTP status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    throw new TesseraError(
      ErrorCode.Io,
      `cannot read ${isFile ? 'the file' : `'${source}'`}: ${(cause as Error).message}`,
      { cause },
    );
  }
}

/** An ONNX or TFLite model on an engine. */
export class Network extends Resource {
  readonly inputs: readonly Port[] = this.runtime.native.inputs(this.handle);
  readonly outputs: readonly Port[] = this.runtime.native.outputs(this.handle);

  /** Applies it as one more op, as in a plan. */
  apply(...inputs: TensorLike[]): Tensor[] {
    const { runtime } = this;
    return runtime.call((native) =>
      tensorsOf(
        runtime,
        native.applyNetwork(
          this.handle,
          inputs.map((input) => handleOf(runtime, input)),
        ),
      ),
    );
  }

  /**
   * Runs it on inputs by name, and gives its outputs in order. A typed array takes the shape that the model
   * declares, if that is fixed. The page waits while it compiles for new shapes, and where a shape or a branch
   * depends on what the GPU computes.
   */
  async run(inputs: Readonly<Record<string, TensorLike>>): Promise<ShapedData[]> {
    const { runtime } = this;
    const names = this.inputs.map(({ name }) => name);
    const given = Object.keys(inputs ?? {});
    check(
      given.length === names.length && names.every((name) => given.includes(name)),
      `the model takes ${JSON.stringify(names)}, but was given ${JSON.stringify(given)}`,
    );
    const handleFor = ({ name, shape }: Port) => {
      const value = inputs[name];
      const takesShape = ArrayBuffer.isView(value) && shape?.every((size) => typeof size === 'number');
      return takesShape
        ? runtime.temporary(copyOf(runtime, value, shape as number[]))
        : handleOf(runtime, value);
    };
    const outputs = runtime.call((native) =>
      tensorsOf(runtime, native.runNetwork(this.handle, this.inputs.map(handleFor))),
    );
    const results = outputs.map(async (output) => ({ shape: output.shape, data: await output.read() }));
    for (const output of outputs) output.dispose();
    return Promise.all(results);
  }
}
