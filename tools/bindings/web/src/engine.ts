import { check, checkOptions, ErrorCode, TesseraError } from './errors.js';
import { Kernel } from './kernel.js';
import { type Handle, loadModule, type Native } from './native.js';
import { bytesOf, type ModelSource, Network } from './network.js';
import type { EngineOps } from './ops.js';
import { Plan } from './plan.js';
import { defineOps } from './registry.js';
import type { Resource } from './resource.js';
import { nextTask, Runtime } from './runtime.js';
import { copyOf, type Drawing, handleOf, Tensor, type TensorLike } from './tensor.js';
import type { Canvas, DType, EngineOptions, Picture, PixelFormat, Statistics, Values } from './types.js';

/** Half a frame. */
const COMPILE_SLICE_MS = 8;

/** The value, and the objects that its arrays and plain objects hold at any depth. */
function contentsOf(value: unknown): Set<unknown> {
  const found = new Set([value]);
  for (const each of found) {
    if (!Array.isArray(each) && each?.constructor !== Object) continue;
    for (const inner of Object.values(each as object)) if (inner instanceof Object) found.add(inner);
  }
  return found;
}

export interface Engine extends EngineOps {}

/** Owns textures and programs in one WebGL 2 context. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: `defineOps` adds the methods.
export class Engine {
  /** @internal */
  readonly runtime: Runtime;
  /** The scalar and vector inputs, with their names. */
  readonly #uniforms = new WeakMap<Tensor, string>();
  #closeContext = () => {};

  private constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  /** Makes a context, on your canvas or on a hidden one. Nothing else may use it. */
  static async create({ canvas, ...options }: EngineOptions & { canvas?: Canvas } = {}): Promise<Engine> {
    check(canvas === undefined || canvas?.getContext, `${canvas} is not a canvas`);
    const attributes = { antialias: false, depth: false, premultipliedAlpha: false };
    const context = ((canvas ?? new OffscreenCanvas(1, 1)) as OffscreenCanvas).getContext(
      'webgl2',
      attributes,
    );
    if (!context) throw new TesseraError(ErrorCode.NoDevice, 'the browser gave no WebGL 2 context');
    // A page may only have a few.
    const closeContext = () => {
      if (!canvas) context.getExtension('WEBGL_lose_context')?.loseContext();
    };
    try {
      const engine = await Engine.#open(context, false, options);
      engine.#closeContext = closeContext;
      return engine;
    } catch (error) {
      closeContext();
      throw error;
    }
  }

  /** Shares a context, as that of three.js. Its state is the same after every call. */
  static async attach(context: WebGL2RenderingContext, options: EngineOptions = {}): Promise<Engine> {
    check(context instanceof WebGL2RenderingContext, `${context} is not a WebGL 2 context`);
    return Engine.#open(context, true, options);
  }

  static async #open(
    context: WebGL2RenderingContext,
    isShared: boolean,
    options: EngineOptions,
  ): Promise<Engine> {
    checkOptions(options, ['precision', 'arithmetic', 'memoryBudget', 'hostThreshold']);
    const { native, memory } = await loadModule();
    if (!('add' in Tensor.prototype)) defineOps(native.ops(), Engine.prototype);
    return new Engine(new Runtime(native, memory, context, isShared, options));
  }

  get canvas(): Canvas {
    return this.runtime.gl.context.canvas;
  }

  get renderer(): string {
    return this.runtime.native.renderer(this.runtime.engine);
  }

  get statistics(): Statistics {
    return this.runtime.call((native) => native.statistics(this.runtime.engine));
  }

  /** A copy of the values. A typed array has one axis, unless it is given a shape. */
  tensor(values: Values, shape?: readonly number[]): Tensor {
    return this.#make(() => copyOf(this.runtime, values, shape));
  }

  /** A copy of a picture as it is now, [H, W, C]. Bytes stay uint8; `fromImage` makes floats of them. */
  snapshot(picture: Picture): Tensor {
    return this.#make((native, engine) => native.snapshot(engine, this.runtime.pictures.source(picture)));
  }

  /** Stands for a tensor or an array that a plan gets in each run. */
  input(shape: readonly number[], dtype: DType = 'float32', name = ''): Tensor {
    return this.#make((native, engine) => native.input(engine, shape, dtype, name));
  }

  /** Stands for a picture that a plan gets, with the shape and dtype that `snapshot` gives. */
  imageInput(width: number, height: number, format: PixelFormat = 'rgba8', name = ''): Tensor {
    return this.#make((native, engine) => native.imageInput(engine, width, height, format, name));
  }

  /** Stands for a number, which a plan gets as a uniform. */
  scalarInput(name = ''): Tensor {
    const input = this.#make((native, engine) => native.scalarInput(engine, name));
    this.#uniforms.set(input, name);
    return input;
  }

  /** The same for an array of up to 16. */
  vectorInput(size: number, name = ''): Tensor {
    const input = this.#make((native, engine) => native.vectorInput(engine, size, name));
    this.#uniforms.set(input, name);
    return input;
  }

  /** Stands for a value that a plan carries from run to run. */
  state(initial: TensorLike): Tensor {
    return this.#make((native, engine) => native.state(engine, handleOf(this.runtime, initial)));
  }

  /**
   * A plan from `inputs` to `outputs`. `updates` pairs each state with its next value. The page goes on
   * between shaders, and the tensors can be disposed meanwhile.
   */
  async compile(
    inputs: readonly Tensor[],
    outputs: readonly (Tensor | Drawing)[],
    options: { updates?: readonly (readonly [state: Tensor, next: Tensor])[] } = {},
  ): Promise<Plan> {
    const { runtime } = this;
    checkOptions(options, ['updates']);
    const { updates = [] } = options;
    check(
      [inputs, outputs, updates].every(Array.isArray) && updates.every((pair) => pair?.length === 2),
      'a plan takes arrays of inputs, of outputs, and of pairs of a state and its next value',
    );
    const isDrawing = (output: unknown): output is Drawing => output instanceof Object && 'picture' in output;
    const handle = (tensor: Tensor) => handleOf(runtime, tensor);
    const compiled = runtime.call((native) =>
      native.compile(
        runtime.engine,
        inputs.map(handle),
        outputs.map((output) =>
          isDrawing(output) ? [handle(output.picture), { ...output.options }] : handle(output),
        ),
        updates.map((pair) => pair.map(handle)),
      ),
    );
    const uniforms = inputs.flatMap((input, position) => {
      const name = this.#uniforms.get(input);
      return name === undefined ? [] : [position, name];
    });
    const plan = new Plan(runtime, compiled, outputs.filter(isDrawing).length, uniforms);
    try {
      while (!runtime.call((native) => native.prepare(compiled, COMPILE_SLICE_MS))) await nextTask();
      return plan;
    } catch (error) {
      plan.dispose();
      throw error;
    }
  }

  /** From the text of a kernel file. */
  kernel(text: string): Kernel {
    return this.runtime.call((native) => new Kernel(this.runtime, native.kernel(text)));
  }

  /** Loads an ONNX or TFLite model. With `anySize`, inputs need not have the sizes that it declares. */
  async network(source: ModelSource, options: { anySize?: boolean } = {}): Promise<Network> {
    const { runtime } = this;
    checkOptions(options, ['anySize']);
    const file = await bytesOf(source);
    return runtime.call(
      (native) => new Network(runtime, native.network(runtime.engine, file, options.anySize)),
    );
  }

  /**
   * Disposes the tensors that `work` makes before it returns or awaits, but for those that it returns, alone or
   * in arrays and plain objects.
   */
  scope<T>(work: () => T): T {
    const { runtime } = this;
    const outer = runtime.scope;
    const made: Resource[] = [];
    let kept = new Set<unknown>();
    runtime.scope = made;
    try {
      const result = work();
      kept = contentsOf(result);
      return result;
    } finally {
      runtime.scope = outer;
      for (const tensor of made) kept.has(tensor) ? outer?.push(tensor) : tensor.dispose();
    }
  }

  /** Resolves once the GPU has done all that was started. */
  finish(): Promise<void> {
    return this.runtime.finish();
  }

  /** Frees every GL object. Its tensors and plans then throw when used. */
  close(): void {
    this.runtime.close();
    this.#closeContext();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #make(make: (native: Native, engine: Handle) => Handle): Tensor {
    return new Tensor(
      this.runtime,
      this.runtime.call((native) => make(native, this.runtime.engine)),
    );
  }
}
