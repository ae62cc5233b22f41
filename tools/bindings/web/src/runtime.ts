import { ErrorCode, TesseraError } from './errors.js';
import { Gl } from './gl.js';
import type { Handle, Memory, Native } from './native.js';
import { Pictures } from './pictures.js';
import type { Resource } from './resource.js';

/** Lets the page go on. WebGL only tells of progress between tasks. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve));
}

/** What an engine and its objects share: an instance of the module, and a context. */
export class Runtime {
  readonly native: Native;
  readonly gl: Gl;
  readonly pictures: Pictures;
  readonly engine: Handle;
  /** Collects the tensors of the innermost scope. */
  scope: Resource[] | null = null;
  #temporaries: Handle[] = [];
  #depth = 0;
  #isClosed = false;

  constructor(
    native: Native,
    memory: Memory,
    context: WebGL2RenderingContext,
    isShared: boolean,
    options: object,
  ) {
    this.native = native;
    this.gl = new Gl(context, memory, isShared);
    this.pictures = new Pictures(this.gl, native);
    try {
      this.engine = this.call(() => native.attach(this.gl.load, options));
    } catch (error) {
      this.gl.close();
      throw error;
    }
  }

  /** All use of the module goes through this. Calls nest. */
  call<T>(work: (native: Native) => T): T {
    this.#requireUsable();
    this.#depth++;
    try {
      return work(this.native);
    } finally {
      if (--this.#depth === 0) {
        for (const handle of this.#temporaries.splice(0)) handle.delete();
        this.pictures.endCall();
        this.gl.endCall();
      }
    }
  }

  /** Frees it when the call ends. */
  temporary(handle: Handle): Handle {
    this.#temporaries.push(handle);
    return handle;
  }

  /** Resolves once the GPU has done all that was started before. */
  async finish(): Promise<void> {
    this.#requireUsable();
    const gl = this.gl.context;
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0) as WebGLSync;
    gl.flush();
    try {
      do {
        await nextTask();
        this.#requireUsable();
      } while (gl.getSyncParameter(fence, gl.SYNC_STATUS) !== gl.SIGNALED);
    } finally {
      if (!this.gl.isLost) gl.deleteSync(fence);
    }
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.native.close(this.engine);
    if (!this.gl.isLost) this.pictures.close();
    this.gl.endCall();
    this.gl.close();
  }

  #requireUsable(): void {
    if (this.#isClosed) throw new TesseraError(ErrorCode.EngineClosed, 'the engine has been closed');
    if (this.gl.isLost)
      throw new TesseraError(ErrorCode.ContextLost, 'the WebGL context was lost; make a new engine');
  }
}
