import { Engine } from '../dist/index.js';

/** tensor = pixel / scale + bias */
const PIXELS = {
  unit: { order: 'rgb' },
  signed: { order: 'rgb', scale: 127.5, bias: -1 },
  sinet: {
    order: 'bgr',
    scale: [16922, 16019, 16047],
    bias: [-126.91 / 16922, -111.25 / 16019, -102.89 / 16047],
  },
};
/** For a model that takes any size. */
const USUAL_SIZE = 256;

const [video, canvas, status, model, pixels, file, camera] = [
  'video',
  'canvas',
  '#status',
  '#model',
  '#pixels',
  '#file',
  '#camera',
].map((selector) => document.querySelector(selector));

function report(error) {
  status.textContent = error.message;
}

/** A mask [H, W] of the people in a frame of bytes. */
function findPeople(network, frame) {
  const shape = (network.inputs[0]?.shape ?? []).map((size) =>
    typeof size === 'number' ? size : USUAL_SIZE,
  );
  if (shape.length !== 4) throw new Error('This model does not take a picture.');
  const channelsLast = shape[3] === 3;
  const size = channelsLast ? shape.slice(1, 3) : shape.slice(2);
  const small = frame.cast('float32').divide(255).resize(size, { antialias: true });
  const [scores] = network.apply(
    small.fromImage({ layout: channelsLast ? 'nhwc' : 'nchw', ...PIXELS[pixels.value] }),
  );
  if (scores.shape.length !== 4) throw new Error('This model does not give a mask.');
  const mask = channelsLast ? scores.slice([], [], [], [-1]) : scores.slice([], [-1]);
  return mask.squeeze().resize(frame.shape.slice(0, 2)).clip(0, 1);
}

function compileBlur(engine, network, width, height) {
  return engine.scope(() => {
    const frame = engine.imageInput(width, height);
    const picture = frame.fromImage({ order: 'rgb' });
    const person = findPeople(network, frame);
    // People are cut out before the blur, so that their colours make no halo. A small picture blurs faster.
    const blurred = picture
      .withAlpha(person.negative().add(1.001))
      .resize({ scale: 160 / Math.max(width, height), antialias: true, alphaAxis: -1 })
      .gaussianBlur(3, { alphaAxis: -1 })
      .slice([], [], [0, 3])
      .resize(height, width);
    return engine.compile([frame], [blurred.mix(picture, person.unsqueeze(-1)).drawing()]);
  });
}

async function main() {
  const engine = await Engine.create({ canvas });
  let network;
  let plan;
  let isStale = true;

  async function showFrame() {
    const { videoWidth: width, videoHeight: height } = video;
    if (!network || video.readyState < video.HAVE_CURRENT_DATA) return;
    if (isStale || width !== canvas.width || height !== canvas.height) {
      isStale = false;
      Object.assign(canvas, { width, height });
      status.textContent = 'Compiling…';
      plan?.dispose();
      plan = undefined;
      plan = await compileBlur(engine, network, width, height);
    } else if (plan) {
      plan.run([video]);
      // Frames are dropped, rather than queued, while the GPU is behind.
      await engine.finish();
      const text = `Blurring ${width} x ${height} on ${engine.renderer}`;
      if (status.textContent !== text) status.textContent = text;
    }
  }

  async function loadModel() {
    network?.dispose();
    network = undefined;
    if (model.files.length === 0) return;
    network = await engine.network(model.files[0]);
    isStale = true;
    status.textContent = 'Waiting for a video.';
  }

  function play(stream, address = '') {
    for (const track of video.srcObject?.getTracks() ?? []) track.stop();
    URL.revokeObjectURL(video.src);
    Object.assign(video, { src: address, srcObject: stream });
    return video.play();
  }

  const on = (element, type, act) => element.addEventListener(type, () => act().catch(report));
  on(model, 'change', loadModel);
  on(pixels, 'change', loadModel);
  on(file, 'change', async () => file.files[0] && play(null, URL.createObjectURL(file.files[0])));
  on(camera, 'click', async () => play(await navigator.mediaDevices.getUserMedia({ video: true })));
  status.textContent = 'Waiting for a model and a video.';
  while (true) {
    await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    await showFrame().catch(report);
  }
}

main().catch(report);
