// Finds the size and format of a texture, which WebGL has no query for.

import { check } from './errors.js';
import type { Gl } from './gl.js';

/** Runs `work` with these settings, and then puts back the host's. */
export function withState<T>(
  owner: Gl,
  [buffer, binding]: [number, number],
  pixelStore: Record<number, number>,
  work: () => T,
): T {
  const gl = owner.context;
  const settings = Object.entries(pixelStore).map(([name, value]) => [
    Number(name),
    value,
    owner.state(Number(name)) as number,
  ]);
  const [bound, texture, framebuffer] = [binding, gl.TEXTURE_BINDING_2D, gl.READ_FRAMEBUFFER_BINDING].map(
    (name) => gl.getParameter(name),
  );
  gl.bindBuffer(buffer, null);
  for (const [name, value] of settings) gl.pixelStorei(name, value);
  try {
    return work();
  } finally {
    for (const [name, , found] of settings) gl.pixelStorei(name, found);
    gl.bindBuffer(buffer, bound);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, framebuffer);
  }
}

/** Of the texture that is attached to the read framebuffer. Null if it cannot be rendered to. */
function measureAttachment(gl: WebGL2RenderingContext) {
  const ask = (name: number) =>
    gl.getFramebufferAttachmentParameter(gl.READ_FRAMEBUFFER, gl.COLOR_ATTACHMENT0, name);
  const type = ask(gl.FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE);
  check(type !== gl.NONE, 'the texture has no storage yet');
  if (gl.checkFramebufferStatus(gl.READ_FRAMEBUFFER) !== gl.FRAMEBUFFER_COMPLETE) return null;
  const isFloat = type === gl.FLOAT;
  check(isFloat || type === gl.UNSIGNED_NORMALIZED, 'a texture of integers cannot be used');
  const bits = [0, 1, 2, 3]
    .map((channel) => ask(gl.FRAMEBUFFER_ATTACHMENT_RED_SIZE + channel))
    .filter(Boolean);
  const isSrgb = ask(gl.FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) === gl.SRGB;
  const packed = { 10: 'rgb10_a2', 11: 'r11f_g11f_b10f' }[bits[0] as number];
  const format = isSrgb
    ? 'srgb8_alpha8'
    : (packed ?? `${'rgba'.slice(0, bits.length)}${bits[0]}${isFloat ? 'f' : ''}`);

  // A read leaves the pixels outside the texture as they were, so two reads agree only inside it.
  const most = gl.getParameter(gl.MAX_TEXTURE_SIZE) + 1;
  const length = (width: number, height: number) => {
    const [first, second] = [0, 1].map((before) => {
      const pixels = new (isFloat ? Float32Array : Uint8Array)(4 * most).fill(before);
      gl.readPixels(0, 0, width, height, gl.RGBA, isFloat ? gl.FLOAT : gl.UNSIGNED_BYTE, pixels);
      return pixels;
    });
    return first.findIndex((value, index) => !Object.is(value, second[index])) / 4;
  };
  return { width: length(most, 1), height: length(1, most), format };
}

/** Waits for the GPU. Null for a texture that cannot be rendered to, of which WebGL tells nothing. */
export function measure(owner: Gl, texture: WebGLTexture) {
  const gl = owner.context;
  const pixelStore = {
    [gl.PACK_ALIGNMENT]: 1,
    [gl.PACK_ROW_LENGTH]: 0,
    [gl.PACK_SKIP_ROWS]: 0,
    [gl.PACK_SKIP_PIXELS]: 0,
  };
  return withState(owner, [gl.PIXEL_PACK_BUFFER, gl.PIXEL_PACK_BUFFER_BINDING], pixelStore, () => {
    gl.bindTexture(gl.TEXTURE_2D, texture);
    check(gl.getParameter(gl.TEXTURE_BINDING_2D) === texture, 'the texture is not a TEXTURE_2D');
    const framebuffer = gl.createFramebuffer();
    try {
      gl.bindFramebuffer(gl.READ_FRAMEBUFFER, framebuffer);
      gl.framebufferTexture2D(gl.READ_FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
      return measureAttachment(gl);
    } finally {
      gl.deleteFramebuffer(framebuffer);
    }
  });
}
