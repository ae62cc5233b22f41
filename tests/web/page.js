// What every test's page has as globals.

import * as tessera from 'tessera';

/** Small work would otherwise stay on the CPU. */
const ON_GPU = { hostThreshold: 0 };

/** A different opaque colour for each pixel. */
function pattern(width, height) {
  const bytes = Array.from({ length: width * height }, (_, i) => [
    (i % width) * 3,
    Math.floor(i / width) * 5,
    (i * 7) % 256,
    255,
  ]);
  return new ImageData(new Uint8ClampedArray(bytes.flat()), width, height);
}

function canvasOf(pixels) {
  const canvas = Object.assign(document.createElement('canvas'), {
    width: pixels.width,
    height: pixels.height,
  });
  canvas.getContext('2d').putImageData(pixels, 0, 0);
  return canvas;
}

/** As the page shows them, from the top. */
function pixelsOf(source, width = source.width, height = source.height) {
  const context = new OffscreenCanvas(width, height).getContext('2d');
  context.drawImage(source, 0, 0);
  return [...context.getImageData(0, 0, width, height).data];
}

async function videoOf(pixels) {
  const canvas = canvasOf(pixels);
  const video = Object.assign(document.createElement('video'), {
    muted: true,
    srcObject: canvas.captureStream(),
  });
  setInterval(() => canvas.getContext('2d').putImageData(pixels, 0, 0), 100);
  await video.play();
  await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
  return video;
}

/** Calls `see(name, values, result)` after every WebGL call. */
function watchGl(see) {
  const { prototype } = WebGL2RenderingContext;
  for (const [name, { value: original }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (typeof original !== 'function' || name === 'constructor') continue;
    prototype[name] = function (...values) {
      const result = original.apply(this, values);
      see(name, values, result);
      return result;
    };
  }
}

/** The name of the code that `work` fails with, and the message. */
async function failure(work) {
  try {
    await work();
    return 'no error';
  } catch (error) {
    const [name] = Object.entries(tessera.ErrorCode).find(([, code]) => code === error.code) ?? [];
    return error instanceof tessera.TesseraError ? `${name}: ${error.message}` : String(error);
  }
}

const read = async (tensor) => [...(await tensor.read())];

Object.assign(window, { ...tessera, ON_GPU, pattern, canvasOf, pixelsOf, videoOf, watchGl, failure, read });
