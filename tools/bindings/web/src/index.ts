/// <reference lib="esnext.disposable" preserve="true" />

export { Engine } from './engine.js';
export { ErrorCode, TesseraError } from './errors.js';
export type { Kernel } from './kernel.js';
export type { ModelSource, Network } from './network.js';
export type { Arguments, Plan, RunOptions } from './plan.js';
export { type Drawing, Tensor, type TensorLike } from './tensor.js';
export type * from './types.js';
