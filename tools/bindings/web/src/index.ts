/// <reference lib="esnext.disposable" preserve="true" />

export type { Arguments } from './arguments.js';
export { Engine } from './engine.js';
export { ErrorCode, TesseraError } from './errors.js';
export type { Kernel } from './kernel.js';
export type { ModelSource, Network } from './network.js';
export type { Plan, RunOptions } from './plan.js';
export { type Drawing, Tensor, type TensorLike } from './tensor.js';
export type * from './types.js';
