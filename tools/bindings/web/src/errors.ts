/** Why a call failed. The numbers are those of the C++ library, and never change. */
export const ErrorCode = {
  InvalidArgument: 1,
  Unsupported: 2,
  LimitExceeded: 3,
  OutOfMemory: 4,
  NoDevice: 5,
  ShaderCompile: 6,
  ContextLost: 7,
  EngineClosed: 9,
  Io: 10,
  BadFormat: 11,
  Driver: 13,
} as const;
export type ErrorCode = (typeof ErrorCode)[keyof typeof ErrorCode];

/** The engine stays usable after one, unless its code is `ContextLost` or `EngineClosed`. */
export class TesseraError extends Error {
  override readonly name = 'TesseraError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function check(holds: unknown, message: string): asserts holds {
  if (!holds) throw new TesseraError(ErrorCode.InvalidArgument, message);
}

/** Refuses a misspelt option, which would otherwise do nothing. */
export function checkOptions(options: object, known: readonly string[]): void {
  check(options instanceof Object, `options are an object, not ${options}`);
  for (const name of Object.keys(options)) {
    check(known.includes(name), `there is no option '${name}'; there are ${known.join(', ')}`);
  }
}
