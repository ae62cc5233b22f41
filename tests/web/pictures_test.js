import assert from 'node:assert/strict';
import { assertClose, launch } from './browser.js';

const test = await launch();

test('images, canvases, bitmaps, frames and videos arrive as the page shows them', async (page) => {
  const { results, expected, video } = await page.evaluate(async () => {
    const engine = await Engine.create(ON_GPU);
    const pixels = pattern(33, 18);
    const canvas = canvasOf(pixels);
    const image = Object.assign(new Image(5, 5), { src: canvas.toDataURL() });
    const dense = Object.assign(new Image(), { srcset: `${image.src} 3x` });
    await Promise.all([image.decode(), dense.decode()]);
    const frame = new VideoFrame(canvas, { timestamp: 0 });
    const tensors = [pixels, canvas, image, dense, await createImageBitmap(pixels), frame].map((each) =>
      engine.snapshot(each),
    );
    frame.close();
    const video = await videoOf(pattern(32, 18));
    return {
      results: await Promise.all(tensors.map(async (x) => [x.dtype, x.shape, await read(x)])),
      expected: [...pixels.data],
      video: [await read(engine.snapshot(video)), pixelsOf(video, 32, 18)],
    };
  });
  assert.deepEqual(results, Array(6).fill(['uint8', [18, 33, 4], expected]));
  // Each path rounds its own conversion from YUV.
  assertClose(...video, 2 / 255);
});

test('a tensor and a plan draw on the canvas, the right way up', async (page) => {
  const { drawn, planned, source } = await page.evaluate(async () => {
    const pixels = pattern(33, 18);
    const canvas = Object.assign(document.createElement('canvas'), { width: 33, height: 18 });
    const engine = await Engine.create({ canvas, ...ON_GPU });
    engine.snapshot(pixels).draw();
    const drawn = pixelsOf(canvas);
    const inputs = [engine.imageInput(33, 18), engine.imageInput(33, 18)];
    const [a, b] = inputs.map((input) => input.fromImage({ order: 'rgb' }));
    const plan = await engine.compile(inputs, [a.subtract(b).drawing()]);
    plan.run([new ImageData(new Uint8ClampedArray(pixels.data.length).fill(255), 33), pixels]);
    return { drawn, planned: pixelsOf(canvas), source: [...pixels.data] };
  });
  assert.deepEqual(drawn, source);
  assert.deepEqual(
    planned,
    source.map((value, i) => (i % 4 === 3 ? 255 : 255 - value)),
  );
});

test('textures are read and written in place, and a wrong view is refused', async (page) => {
  const { part, written, failures } = await page.evaluate(async () => {
    const gl = new OffscreenCanvas(1, 1).getContext('webgl2');
    const engine = await Engine.attach(gl, ON_GPU);
    const make = (sized, format, type, values) => {
      const texture = gl.createTexture();
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texImage2D(gl.TEXTURE_2D, 0, sized, 4, 2, 0, format, type, values);
      return { texture, width: 4, height: 2 };
    };
    const floats = {
      ...make(gl.R32F, gl.RED, gl.FLOAT, new Float32Array([0, 1, 2, 3, 4, 5, 6, 7])),
      format: 'r32f',
    };
    const bytes = make(gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, null);
    const part = await read(engine.snapshot({ ...floats, origin: 'bottom_left', rect: [1, 0, 2, 2] }));
    engine.snapshot(floats).divide(255).draw(bytes);
    const written = await read(engine.snapshot(bytes).slice([], [], [0, 1]));
    const deleted = make(gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, null);
    engine.snapshot(deleted);
    gl.deleteTexture(deleted.texture);
    const empty = { texture: gl.createTexture(), width: 4, height: 2 };
    gl.bindTexture(gl.TEXTURE_2D, empty.texture);
    const views = [
      { ...bytes, width: 5 },
      { ...bytes, format: 'rgba16f' },
      deleted,
      { ...bytes, texture: null },
      empty,
    ];
    return {
      part,
      written,
      failures: await Promise.all(views.map((view) => failure(() => engine.snapshot(view)))),
    };
  });
  assert.deepEqual(part, [5, 6, 1, 2]);
  assert.deepEqual(written, [0, 1, 2, 3, 4, 5, 6, 7]);
  const messages = [
    /is 4x2, but its view says 5x2/,
    /does not have the format/,
    /does not exist/,
    /does not exist/,
    /no storage/,
  ];
  for (const [i, message] of messages.entries())
    assert.match(failures[i], new RegExp(`^InvalidArgument.*${message.source}`));
});

test('textures that WebGL cannot render to are read too', async (page) => {
  const results = await page.evaluate(async () => {
    const gl = new OffscreenCanvas(1, 1).getContext('webgl2');
    const engine = await Engine.attach(gl, ON_GPU);
    const snapshot = (format, sized, layout, values) => {
      const texture = gl.createTexture();
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texImage2D(gl.TEXTURE_2D, 0, sized, 1, 1, 0, layout, gl.FLOAT, new Float32Array(values));
      return read(engine.snapshot({ texture, width: 1, height: 1, format }));
    };
    return Promise.all([
      snapshot('rgb32f', gl.RGB32F, gl.RGB, [1, 2, 3]),
      snapshot('depth', gl.DEPTH_COMPONENT32F, gl.DEPTH_COMPONENT, [0.25]),
    ]);
  });
  assert.deepEqual(results, [[1, 2, 3], [0.25]]);
});
