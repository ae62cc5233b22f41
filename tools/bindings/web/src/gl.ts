// The part of OpenGL ES 3.0 that the engine calls, on a WebGL 2 context.
//
// Emscripten's own would not do: it cannot name objects that other libraries made, so their bindings could
// not be put back, and it cannot map a buffer for reading. Also, each query and each `getError` makes the page
// wait for the browser's GPU process, so this asks as few as it can.

import { Names } from './names.js';
import type { Memory } from './native.js';

/** What OpenGL has and WebGL lacks. */
const GL = {
  NUM_EXTENSIONS: 0x821d,
  MAJOR_VERSION: 0x821b,
  MINOR_VERSION: 0x821c,
  INFO_LOG_LENGTH: 0x8b84,
  TEXTURE_WIDTH: 0x1000,
  TEXTURE_HEIGHT: 0x1001,
  TEXTURE_DEPTH_SIZE: 0x884a,
  CONTEXT_LOST: 0x0507,
  UNKNOWN_CONTEXT_RESET: 0x8255,
};
const EXTENSIONS = [
  'EXT_color_buffer_float',
  'EXT_color_buffer_half_float',
  'EXT_float_blend',
  'KHR_parallel_shader_compile',
];
/** These mean the same in WebGL, and take so many numbers. */
const UNCHANGED = {
  ActiveTexture: 1,
  BlendEquation: 1,
  BlendEquationSeparate: 2,
  BlendFuncSeparate: 4,
  ColorMask: 4,
  Disable: 1,
  Enable: 1,
  Flush: 0,
  PauseTransformFeedback: 0,
  PixelStorei: 2,
  ResumeTransformFeedback: 0,
  Scissor: 4,
  TexParameteri: 3,
  Viewport: 4,
};
const KINDS = ['Buffer', 'Framebuffer', 'Sampler', 'Texture', 'VertexArray'] as const;

/** Each must declare all its parameters, since their count gives its signature. */
type Functions<Result> = Record<string, (...values: number[]) => Result>;

export interface TextureFacts {
  width: number;
  height: number;
  /** The sized internal format. */
  format: number;
}

export class Gl {
  readonly names = new Names();
  /** Of the textures that the engine is given, since WebGL cannot tell. */
  readonly facts = new WeakMap<object, TextureFacts>();
  readonly context: WebGL2RenderingContext;
  readonly #memory: Memory;
  readonly #commands: Functions<void>;
  readonly #queries: Functions<number | boolean>;
  /** A context that no one else uses has the same state before every call, so it is asked once. */
  readonly #known: Map<number, unknown> | null;
  readonly #uniforms = new WeakMap<object, WebGLUniformLocation[]>();
  readonly #untried = new WeakSet<object>();
  #mapped = 0;
  #wasLost = false;
  #errorsAreOurs = false;
  #mayHaveFailed = false;

  constructor(context: WebGL2RenderingContext, memory: Memory, isShared: boolean) {
    this.context = context;
    this.#memory = memory;
    this.#known = isShared ? null : new Map();
    this.#commands = { ...this.#objectCommands(), ...this.#dataCommands(), ...this.#programCommands() };
    this.#queries = { ...this.#descriptionQueries(), ...this.#workQueries() };
    context.canvas.addEventListener('webglcontextlost', this.#noteLoss);
  }

  /** Also once the context has been restored, since that brings back no object. */
  get isLost(): boolean {
    return this.#wasLost || this.context.isContextLost();
  }

  /** The pointer to a function such as 'glEnable', or 0. */
  readonly load = (name: string): number => {
    const key = name.slice('gl'.length);
    const body = this.#queries[key] ?? this.#commands[key];
    if (!body) return 0;
    const parameters = name === 'glClientWaitSync' ? 'iij' : 'i'.repeat(body.length);
    return this.#memory.addFunction(body, (key in this.#queries ? 'i' : 'v') + parameters);
  };

  /** Comes after each call of the engine. */
  endCall(): void {
    this.names.giveBack();
    this.#errorsAreOurs = this.#mayHaveFailed = false;
  }

  close(): void {
    this.context.canvas.removeEventListener('webglcontextlost', this.#noteLoss);
  }

  readonly #noteLoss = () => {
    this.#wasLost = true;
  };

  /** Comes before an allocation and a program's first draw. Only then is WebGL asked for its errors. */
  #mayFail(): void {
    const gl = this.context;
    while (!this.#errorsAreOurs && gl.getError() !== gl.NO_ERROR && !this.isLost);
    this.#errorsAreOurs = this.#mayHaveFailed = true;
  }

  /** As `getParameter`. */
  state(name: number): unknown {
    const gl = this.context;
    if (name === GL.MAJOR_VERSION) return 3;
    if (name === GL.MINOR_VERSION) return 0;
    if (this.#known?.has(name)) return this.#known.get(name);
    const value = gl.getParameter(name);
    // A program that the host has deleted cannot be made current again.
    const isHostsProgram = value instanceof WebGLProgram && !this.#uniforms.has(value);
    if (isHostsProgram && gl.getProgramParameter(value, gl.DELETE_STATUS)) return null;
    if (value !== null && (typeof value !== 'object' || 'length' in value)) this.#known?.set(name, value);
    return value;
  }

  /** The view and the index that WebGL wants for pixels of this type. */
  #pixels(type: number, address: number): [ArrayBufferView, number] {
    const { HEAPU8, HEAPU16, HEAP32, HEAPU32, HEAPF32 } = this.#memory;
    const { FLOAT, HALF_FLOAT, INT, UNSIGNED_INT } = this.context;
    const view =
      { [FLOAT]: HEAPF32, [HALF_FLOAT]: HEAPU16, [INT]: HEAP32, [UNSIGNED_INT]: HEAPU32 }[type] ?? HEAPU8;
    return [view, address / view.BYTES_PER_ELEMENT];
  }

  #words(address: number, count: number): Int32Array {
    return this.#memory.HEAP32.subarray(address / 4, address / 4 + count);
  }

  #store(address: number, value: unknown): void {
    const isObject = value instanceof Object;
    const words = !isObject
      ? [value]
      : 'length' in value
        ? (value as ArrayLike<unknown>)
        : [this.names.borrow(value)];
    this.#memory.HEAP32.set(words as ArrayLike<number>, address / 4);
  }

  #objectCommands(): Functions<void> {
    const { context: gl, names } = this;
    const commands: Functions<void> = {
      BindBuffer: (target, name) => gl.bindBuffer(target, names.get(name)),
      BindFramebuffer: (target, name) => gl.bindFramebuffer(target, names.get(name)),
      BindSampler: (unit, name) => gl.bindSampler(unit, names.get(name)),
      BindTexture: (target, name) => gl.bindTexture(target, names.get(name)),
      BindVertexArray: (name) => gl.bindVertexArray(names.get(name)),
      DeleteSync: (name) => gl.deleteSync(names.remove(name)),
      DrawBuffers: (count, list) => gl.drawBuffers([...this.#words(list, count)]),
      FramebufferTexture2D: (target, point, kind, name, level) =>
        gl.framebufferTexture2D(target, point, kind, names.get(name), level),
      FramebufferTextureLayer: (target, point, name, level, layer) =>
        gl.framebufferTextureLayer(target, point, names.get(name), level, layer),
      GetIntegerv: (name, out) =>
        this.#store(out, name === GL.NUM_EXTENSIONS ? this.#extensions().length : this.state(name)),
      GetTexLevelParameteriv: (_target, _level, name, out) => {
        const { width, height, format } = this.facts.get(gl.getParameter(gl.TEXTURE_BINDING_2D)) ?? {};
        const answers = {
          [GL.TEXTURE_WIDTH]: width,
          [GL.TEXTURE_HEIGHT]: height,
          [GL.TEXTURE_DEPTH_SIZE]: Number(format === gl.DEPTH_COMPONENT),
        };
        this.#store(out, answers[name] ?? format);
      },
      // It is only asked for the base level, which no one changes in a context that is not shared.
      GetTexParameteriv: (target, name, out) =>
        this.#store(out, this.#known ? 0 : gl.getTexParameter(target, name)),
      InvalidateFramebuffer: (target, count, list) =>
        gl.invalidateFramebuffer(target, [...this.#words(list, count)]),
      SamplerParameteri: (name, which, value) =>
        gl.samplerParameteri(names.get(name) as WebGLSampler, which, value),
    };
    for (const [name, count] of Object.entries(UNCHANGED)) {
      const method = Reflect.get(gl, name[0].toLowerCase() + name.slice(1));
      commands[name] = Object.defineProperty(method.bind(gl), 'length', { value: count });
    }
    for (const kind of KINDS) {
      commands[`Gen${kind}s`] = (count, out) =>
        this.#store(
          out,
          Array.from({ length: count }, () => names.add(gl[`create${kind}`]())),
        );
      commands[`Delete${kind}s`] = (count, list) => {
        for (const name of this.#words(list, count)) gl[`delete${kind}`](names.remove(name));
      };
    }
    return commands;
  }

  #dataCommands(): Functions<void> {
    const gl = this.context;
    const sizes = new WeakMap<WebGLBuffer, number>();
    return {
      // The engine only makes buffers for downloads.
      BufferData: (target, bytes, _data, usage) => {
        this.#mayFail();
        gl.bufferData(target, bytes, usage);
        sizes.set(gl.getParameter(gl.PIXEL_PACK_BUFFER_BINDING), bytes);
      },
      ClearBufferfv: (buffer, index, values) =>
        gl.clearBufferfv(buffer, index, this.#memory.HEAPF32, values / 4),
      ReadPixels: (x, y, width, height, format, type, out) => {
        const bytes = sizes.get(gl.getParameter(gl.PIXEL_PACK_BUFFER_BINDING));
        if (!bytes) return gl.readPixels(x, y, width, height, format, type, ...this.#pixels(type, out));
        // Chromium warns of a second download into the same storage.
        if (out === 0) gl.bufferData(gl.PIXEL_PACK_BUFFER, bytes, gl.STREAM_READ);
        gl.readPixels(x, y, width, height, format, type, out);
      },
      // The engine gives no pixels here.
      TexImage2D: (target, level, sized, width, height, border, format, type, _pixels) => {
        this.#mayFail();
        gl.texImage2D(target, level, sized, width, height, border, format, type, null);
      },
      TexStorage2D: (target, levels, format, width, height) => {
        this.#mayFail();
        gl.texStorage2D(target, levels, format, width, height);
      },
      TexStorage3D: (target, levels, format, width, height, layers) => {
        this.#mayFail();
        gl.texStorage3D(target, levels, format, width, height, layers);
      },
      TexSubImage2D: (target, level, x, y, width, height, format, type, pixels) =>
        gl.texSubImage2D(target, level, x, y, width, height, format, type, ...this.#pixels(type, pixels)),
      TexSubImage3D: (target, level, x, y, z, width, height, layers, format, type, pixels) =>
        gl.texSubImage3D(
          target,
          level,
          x,
          y,
          z,
          width,
          height,
          layers,
          format,
          type,
          ...this.#pixels(type, pixels),
        ),
    };
  }

  #programCommands(): Functions<void> {
    const { context: gl, names } = this;
    const memory = this.#memory;
    const object = (name: number) => names.get(name) as WebGLProgram & WebGLShader;
    const uniform = (index: number) =>
      this.#uniforms.get(gl.getParameter(gl.CURRENT_PROGRAM))?.[index] ?? null;
    const commands: Functions<void> = {
      AttachShader: (program, shader) => gl.attachShader(object(program), object(shader)),
      CompileShader: (shader) => gl.compileShader(object(shader)),
      DetachShader: (program, shader) => gl.detachShader(object(program), object(shader)),
      DrawArrays: (mode, first, count) => {
        if (this.#untried.delete(gl.getParameter(gl.CURRENT_PROGRAM))) this.#mayFail();
        gl.drawArrays(mode, first, count);
      },
      LinkProgram: (program) => {
        gl.linkProgram(object(program));
        this.#uniforms.set(object(program), []);
        this.#untried.add(object(program));
      },
      // The engine gives one string, which ends in 0.
      ShaderSource: (shader, _count, strings, _lengths) =>
        gl.shaderSource(object(shader), memory.UTF8ToString(memory.HEAPU32[strings / 4])),
      Uniform1i: (index, value) => gl.uniform1i(uniform(index), value),
      Uniform4iv: (index, count, values) => gl.uniform4iv(uniform(index), this.#words(values, 4 * count)),
      UseProgram: (program) => gl.useProgram(names.get(program)),
    };
    for (const kind of ['Program', 'Shader'] as const) {
      const log = (name: number) => gl[`get${kind}InfoLog`](object(name)) ?? '';
      commands[`Delete${kind}`] = (name) => gl[`delete${kind}`](names.remove(name));
      commands[`Get${kind}InfoLog`] = (name, room, length, out) =>
        this.#store(length, memory.stringToUTF8(log(name), out, room));
      commands[`Get${kind}iv`] = (name, which, out) =>
        this.#store(
          out,
          which === GL.INFO_LOG_LENGTH
            ? log(name).length + 1
            : gl[`get${kind}Parameter`](object(name), which),
        );
    }
    return commands;
  }

  /** Turns them on. Robustness is how the engine learns of a lost context. */
  #extensions(): string[] {
    return [...EXTENSIONS.filter((name) => this.context.getExtension(name)), 'EXT_robustness'];
  }

  #descriptionQueries(): Functions<number> {
    const gl = this.context;
    const addresses = new Map<string, number>();
    const kept = (text: string) => {
      const address = addresses.get(text) ?? this.#memory.stringToNewUTF8(text);
      addresses.set(text, address);
      return address;
    };
    const unmasked = gl.getExtension('WEBGL_debug_renderer_info');
    const texts: Record<number, string> = {
      [gl.VERSION]: 'OpenGL ES 3.0 (WebGL 2.0)',
      [gl.VENDOR]: gl.getParameter(unmasked?.UNMASKED_VENDOR_WEBGL ?? gl.VENDOR),
      [gl.RENDERER]: gl.getParameter(unmasked?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER),
    };
    return {
      GetString: (name) => kept(texts[name] ?? ''),
      GetStringi: (_name, index) => kept(`GL_${this.#extensions()[index]}`),
    };
  }

  #workQueries(): Functions<number | boolean> {
    const { context: gl, names } = this;
    const memory = this.#memory;
    return {
      CheckFramebufferStatus: (target) =>
        gl.getParameter(gl.DRAW_FRAMEBUFFER_BINDING)
          ? gl.checkFramebufferStatus(target)
          : gl.FRAMEBUFFER_COMPLETE,
      // A page cannot wait for a fence. Reading the buffer waits instead, if it must.
      ClientWaitSync: (_fence, _flags, _timeout) => gl.CONDITION_SATISFIED,
      CreateProgram: () => names.add(gl.createProgram()),
      CreateShader: (stage) => names.add(gl.createShader(stage)),
      FenceSync: (condition, flags) => names.add(gl.fenceSync(condition, flags)),
      GetError: () => {
        if (this.isLost) return GL.CONTEXT_LOST;
        const error = this.#mayHaveFailed ? gl.getError() : gl.NO_ERROR;
        this.#mayHaveFailed = error !== gl.NO_ERROR;
        return error;
      },
      GetGraphicsResetStatusEXT: () => (this.isLost ? GL.UNKNOWN_CONTEXT_RESET : gl.NO_ERROR),
      GetUniformLocation: (name, uniform) => {
        const program = names.get(name) as WebGLProgram;
        const location = gl.getUniformLocation(program, memory.UTF8ToString(uniform));
        return ((location && this.#uniforms.get(program)?.push(location)) ?? 0) - 1;
      },
      IsEnabled: (name) => gl.isEnabled(name),
      IsProgram: (name) => names.get(name) !== null,
      IsTexture: (name) => names.get(name) !== null,
      // The engine only maps to read.
      MapBufferRange: (target, offset, bytes, _access) => {
        this.#mapped = memory._malloc(bytes);
        if (this.#mapped !== 0) gl.getBufferSubData(target, offset, memory.HEAPU8, this.#mapped, bytes);
        return this.#mapped;
      },
      UnmapBuffer: (_target) => {
        memory._free(this.#mapped);
        return true;
      },
    };
  }
}
