// The plain values that the API takes and gives.

export type DType = 'float32' | 'float16' | 'int32' | 'int64' | 'uint8' | 'bool' | 'complex64';
export type Precision = 'float32' | 'float16';

/** Row-major values. Float16 is read as float32, a bool as a byte, and a complex number as two floats. */
export type Data = Float32Array | Int32Array | BigInt64Array | Uint8Array;

export interface ShapedData {
  data: Data;
  shape: readonly number[];
}

/** Nested arrays of them become float32. */
export type Numbers = number | readonly Numbers[];

/** Doubles become float32, and the narrower integers but uint8 become int32. */
export type Values =
  Numbers | ShapedData | Data | Float64Array | Uint8ClampedArray | Int8Array | Int16Array | Uint16Array;

/** As Python's `start:stop:step`. `[]` is a whole axis. */
export type Range = readonly [start?: number | null, stop?: number | null, step?: number];

type Channels = 'r' | 'rg' | 'rgb' | 'rgba';
export type PixelFormat =
  `${Channels}${'8' | '16f' | '32f'}` | 'srgb8' | 'srgb8_alpha8' | 'rgb10_a2' | 'r11f_g11f_b10f' | 'depth';

/** A 2D texture of yours, in the engine's context. A call only borrows it. */
export interface Texture {
  texture: WebGLTexture;
  width: number;
  height: number;
  /** By default 'rgba8'. */
  format?: PixelFormat;
  /** By default 'top_left', as an image is uploaded. What WebGL renders is 'bottom_left'. */
  origin?: 'top_left' | 'bottom_left';
  /** The part that is read or written. */
  rect?: readonly [x: number, y: number, width: number, height: number];
}

export type Canvas = HTMLCanvasElement | OffscreenCanvas;

/** A video's present frame, an image, a canvas and the like, all as 'rgba8', or a texture. */
export type Picture = TexImageSource | Texture;

/** The engine's canvas or a texture. A picture is scaled to fill it. */
export type Target = Canvas | Texture;

export interface DrawOptions {
  /** Interpolates when it scales. */
  smooth?: boolean;
  /** Lays the picture over what the target holds. */
  blend?: boolean;
  /** Multiplies the colour by alpha, as a context with `premultipliedAlpha` expects. */
  premultiply?: boolean;
  /** The colours are linear light, and are written with the sRGB encoding. */
  linearLight?: boolean;
  /** Of the targets that a plan will get. */
  format?: PixelFormat;
}

export interface EngineOptions {
  /** How floats are stored. */
  precision?: Precision;
  /** 'float16' lets large products and convolutions multiply halves. */
  arithmetic?: Precision;
  /** The most bytes that textures may take. By default 2 GiB. */
  memoryBudget?: number;
  /** An op on fewer elements than this runs on the CPU. By default 128. */
  hostThreshold?: number;
}

export interface Statistics {
  /** Run on the GPU so far. */
  passes: number;
  /** Compiled so far. */
  programs: number;
  /** Idle textures included. */
  textureBytes: number;
  /** In use in the WebAssembly heap. */
  heapBytes: number;
}

/** An input or an output, as a model declares it. A free axis has a name, or is null. */
export interface Port {
  name: string;
  dtype: DType;
  shape: (number | string | null)[] | null;
}
