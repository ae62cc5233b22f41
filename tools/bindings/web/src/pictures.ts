// Videos, images, canvases and the host's textures, as the engine's views of textures.

import { check, checkOptions, ErrorCode, TesseraError } from './errors.js';
import type { Gl } from './gl.js';
import { measure, withState } from './measure.js';
import type { Native, View } from './native.js';
import type { Picture, Target, Texture } from './types.js';

interface Size {
  width: number;
  height: number;
}

/** An element's `width` is only how large it is shown. */
function sizeOf(source: TexImageSource): [number, number] {
  if ('videoWidth' in source) {
    return source.readyState >= source.HAVE_CURRENT_DATA ? [source.videoWidth, source.videoHeight] : [0, 0];
  }
  if ('naturalWidth' in source) return source.complete ? [source.naturalWidth, source.naturalHeight] : [0, 0];
  return 'displayWidth' in source
    ? [source.displayWidth, source.displayHeight]
    : [source.width, source.height];
}

export function isPicture(value: unknown): value is Picture {
  return value instanceof Object && ('width' in value || 'displayWidth' in value || 'texture' in value);
}

export class Pictures {
  readonly #gl: Gl;
  readonly #native: Native;
  /** One for each picture of a call. They serve every call. */
  readonly #uploads: WebGLTexture[] = [];
  readonly #longestSide: number;
  readonly #measured = new WeakMap<Element, { address: string; sizes: string; size: Size }>();
  #used = 0;

  constructor(gl: Gl, native: Native) {
    this.#gl = gl;
    this.#native = native;
    this.#longestSide = gl.context.getParameter(gl.context.MAX_TEXTURE_SIZE);
  }

  /** Valid until `endCall`, as is the next. */
  source(picture: Picture): View {
    check(
      isPicture(picture),
      `a picture is a video, an image, a canvas or {texture, width, height}, not ${picture}`,
    );
    return 'texture' in picture ? this.#borrow(picture) : this.#upload(picture);
  }

  target(target: Target | null): View | null {
    const gl = this.#gl.context;
    if (target === null) return null;
    if (target === gl.canvas)
      return { glName: 0, width: gl.drawingBufferWidth, height: gl.drawingBufferHeight };
    check(
      isPicture(target) && 'texture' in target,
      "a target is the engine's canvas or {texture, width, height}",
    );
    return this.#borrow(target);
  }

  endCall(): void {
    this.#used = 0;
  }

  close(): void {
    for (const texture of this.#uploads.splice(0)) this.#gl.context.deleteTexture(texture);
  }

  /** A texture is measured when it is first seen, and again when it is said to have changed. */
  #borrow(view: Texture): View {
    const { context: gl, facts, names } = this.#gl;
    checkOptions(view, ['texture', 'width', 'height', 'format', 'origin', 'rect']);
    const { texture, width, height } = view;
    check(
      texture instanceof WebGLTexture && gl.isTexture(texture),
      'the texture does not exist in this context',
    );
    const known = facts.get(texture);
    if (
      !known ||
      known.width !== width ||
      known.height !== height ||
      known.format !== this.#native.glFormat(view.format)
    ) {
      const found = measure(this.#gl, texture) ?? view;
      facts.set(texture, {
        width: found.width,
        height: found.height,
        format: this.#native.glFormat(found.format),
      });
    }
    return { ...view, glName: names.borrow(texture) };
  }

  #upload(source: TexImageSource): View {
    const { context: gl, facts, names } = this.#gl;
    const [width, height] = sizeOf(source);
    check(width > 0 && height > 0, 'the picture has no pixels; wait until it has loaded');
    if (Math.max(width, height) > this.#longestSide) {
      throw new TesseraError(
        ErrorCode.LimitExceeded,
        `the picture is ${width}x${height}, but a side can be at most ${this.#longestSide}`,
      );
    }
    this.#uploads[this.#used] ??= gl.createTexture();
    const texture = this.#uploads[this.#used++];
    const pixelStore = {
      [gl.UNPACK_FLIP_Y_WEBGL]: 0,
      [gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL]: 0,
      [gl.UNPACK_COLORSPACE_CONVERSION_WEBGL]: gl.BROWSER_DEFAULT_WEBGL,
      [gl.UNPACK_ROW_LENGTH]: 0,
      [gl.UNPACK_SKIP_ROWS]: 0,
      [gl.UNPACK_SKIP_PIXELS]: 0,
    };
    withState(this.#gl, [gl.PIXEL_UNPACK_BUFFER, gl.PIXEL_UNPACK_BUFFER_BINDING], pixelStore, () => {
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE, source);
    });
    const size = 'currentSrc' in source ? this.#sizeAsUploaded(source, texture) : { width, height };
    facts.set(texture, { ...size, format: gl.RGBA8 });
    return { glName: names.borrow(texture), width: size.width, height: size.height };
  }

  /** An element may upload another size than it tells, as with `srcset` or SVG. So it is measured when it changes. */
  #sizeAsUploaded(element: HTMLImageElement | HTMLVideoElement, texture: WebGLTexture): Size {
    const address = element.currentSrc;
    const sizes = `${sizeOf(element)} ${element.width} ${element.height}`;
    const known = this.#measured.get(element);
    if (known?.address === address && known.sizes === sizes) return known.size;
    const size = measure(this.#gl, texture) ?? { width: 0, height: 0 };
    this.#measured.set(element, { address, sizes, size });
    return size;
  }
}
