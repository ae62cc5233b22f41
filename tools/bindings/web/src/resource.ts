import { check } from './errors.js';
import type { Handle } from './native.js';
import type { Runtime } from './runtime.js';

const forgotten = new FinalizationRegistry<Handle>((handle) => handle.delete());

/** Holds memory that the garbage collector does not see, and so may be slow to free. */
export class Resource {
  /** @internal */
  readonly runtime: Runtime;
  #handle: Handle | null;

  /** @internal */
  constructor(runtime: Runtime, handle: Handle) {
    this.runtime = runtime;
    this.#handle = handle;
    forgotten.register(this, handle, this);
  }

  /** Frees it now. What was made from it stays valid. */
  dispose(): void {
    forgotten.unregister(this);
    this.#handle?.delete();
    this.#handle = null;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  get handle(): Handle {
    check(this.#handle, 'this tensor, plan, kernel or network has been disposed');
    return this.#handle;
  }
}
