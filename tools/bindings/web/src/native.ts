// The WebAssembly module, whose functions module.cpp defines.

import { type ErrorCode, TesseraError } from './errors.js';
import instantiate from './tessera.js';
import type { DType, Port, Statistics } from './types.js';

/** A C++ object. */
export interface Handle {
  delete(): void;
}

export interface Parameter {
  name: string;
  kind: 'integer' | 'real' | 'value' | 'count' | 'tensor' | 'choice' | 'range' | 'text' | 'switch';
  use: 'required' | 'optional' | 'named';
  isList: boolean;
  choices: string[];
}

export interface Op {
  name: string;
  summary: string;
  parameters: Parameter[];
  creates: boolean;
  givesSeveral: boolean;
}

/** A texture or, with the name 0, the canvas. */
export interface View {
  glName: number;
  width: number;
  height: number;
  format?: string;
}

/** A value with its name, which is empty if it goes by position. */
export type Argument = [string, number | readonly number[] | Handle | View];

/** What is `unknown` here is checked there. */
export interface Native {
  attach(load: (name: string) => number, options: object): Handle;
  renderer(engine: Handle): string;
  statistics(engine: Handle): Statistics;
  close(engine: Handle): void;
  glFormat(name: unknown): number;
  tensor(engine: Handle, bytes: Uint8Array, shape: unknown, dtype: unknown): Handle;
  snapshot(engine: Handle, view: View): Handle;
  input(engine: Handle, shape: unknown, dtype: unknown, name: unknown): Handle;
  imageInput(engine: Handle, width: unknown, height: unknown, format: unknown, name: unknown): Handle;
  scalarInput(engine: Handle, name: unknown): Handle;
  vectorInput(engine: Handle, size: unknown, name: unknown): Handle;
  state(engine: Handle, initial: Handle): Handle;

  shape(x: Handle): number[];
  dtype(x: Handle): DType;
  evaluate(x: Handle): void;
  draw(x: Handle, target: View | null, options: object): void;
  startRead(x: Handle): Handle;
  finishRead(reading: Handle): Uint8Array<ArrayBuffer>;
  ops(): Op[];
  op(name: string, x: Handle, values: [string, unknown[]][]): Handle[];
  kernel(text: unknown): Handle;
  applyKernel(
    kernel: Handle,
    engine: Handle,
    inputs: Handle[],
    uniforms: Argument[],
    shape: unknown,
  ): Handle[];

  compile(
    engine: Handle,
    inputs: Handle[],
    outputs: (Handle | [Handle, object])[],
    updates: Handle[][],
  ): Handle;
  prepare(plan: Handle, milliseconds: number): boolean;
  run(plan: Handle, values: Argument[], targets: (View | null)[], steps: unknown): Handle[];
  planState(plan: Handle, state: Handle): Handle;
  setState(plan: Handle, state: Handle, value: Handle): void;
  reset(plan: Handle): void;

  network(engine: Handle, file: Uint8Array, anySize: unknown): Handle;
  inputs(network: Handle): Port[];
  outputs(network: Handle): Port[];
  applyNetwork(network: Handle, inputs: Handle[]): Handle[];
  runNetwork(network: Handle, inputs: Handle[]): Handle[];
}

/** Emscripten's own exports. It replaces the views when the memory grows. */
export interface Memory {
  HEAPU8: Uint8Array;
  HEAPU16: Uint16Array;
  HEAP32: Int32Array;
  HEAPU32: Uint32Array;
  HEAPF32: Float32Array;
  _malloc(bytes: number): number;
  _free(address: number): void;
  addFunction(body: unknown, signature: string): number;
  UTF8ToString(address: number): string;
  stringToUTF8(text: string, address: number, room: number): number;
  stringToNewUTF8(text: string): number;
}

/** A new instance, whose functions throw the failures that C++ returns. */
export async function loadModule(): Promise<{ native: Native; memory: Memory }> {
  const failure = (code: ErrorCode, message: string) => new TesseraError(code, message);
  const module = (await instantiate({ failure })) as Record<string, (...values: unknown[]) => unknown>;
  const throwing = Object.entries(module).map(([name, body]) => [
    name,
    (...values: unknown[]) => {
      const result = body(...values);
      if (result instanceof TesseraError) throw result;
      return result;
    },
  ]);
  return { native: Object.fromEntries(throwing), memory: module as unknown as Memory };
}
