import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { launch, needsShared, SHARED, SITE } from './browser.js';

const start = '/tessera/demo/index.html';
const [movie, camera] = [`${SITE}/astronaut.webm`, `${SITE}/astronaut.y4m`];
for (const file of SHARED ? [movie, camera] : []) {
  const still = [
    '-loop',
    '1',
    '-i',
    `${SHARED}/images/astronaut.png`,
    '-t',
    '1',
    '-r',
    '5',
    '-pix_fmt',
    'yuv420p',
  ];
  execFileSync('ffmpeg', ['-v', 'error', '-y', ...still, '-crf', '10', file], { timeout: 120_000 });
}
const test = await launch([
  '--use-fake-ui-for-media-stream',
  '--use-fake-device-for-media-stream',
  `--use-file-for-fake-video-capture=${camera}`,
]);

/** How much neighbouring pixels differ in the result, relative to the video, in each part of a screenshot. */
async function keptDetail(page, parts) {
  const shots = [];
  for (const element of ['video', 'canvas'])
    shots.push((await page.locator(element).screenshot()).toString('base64'));
  return page.evaluate(
    async ([shots, parts]) => {
      const [before, after] = await Promise.all(
        shots.map(async (shot) =>
          createImageBitmap(await (await fetch(`data:image/png;base64,${shot}`)).blob()),
        ),
      );
      const detail = (image, part) => {
        const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
        context.drawImage(image, 0, 0);
        const { data } = context.getImageData(...part.map((share) => share * image.width));
        return data.subarray(4).reduce((sum, value, i) => sum + (value - data[i]) ** 2, 0);
      };
      return parts.map((part) => detail(after, part) / detail(before, part));
    },
    [shots, parts],
  );
}

for (const [source, model, pixels] of [
  ['video', 'more-models/tflite_selfie_segmentation/model.tflite', 'unit'],
  ['camera', 'models/sinet_portrait/model.onnx', 'sinet'],
]) {
  test(
    `the demo blurs all but the person in a ${source}`,
    async (page, context) => {
      await page.getByText('Waiting for a model').waitFor();
      await page.selectOption('#pixels', pixels);
      await page.setInputFiles('#model', `${SHARED}/${model}`);
      await (source === 'video' ? page.setInputFiles('#file', movie) : page.click('#camera'));
      await page
        .getByText(/^(?!Waiting|Compiling)/)
        .and(page.getByRole('status'))
        .waitFor();
      assert.match(await page.getByRole('status').textContent(), /^Blurring 512 x 512/);
      await page.screenshot({ path: `${SITE}/demo-${source}.png`, fullPage: true });
      const [face, shuttle] = await keptDetail(page, [
        [0.37, 0.17, 0.14, 0.14],
        [0.72, 0.05, 0.2, 0.3],
      ]);
      context.diagnostic(`detail kept: ${face.toFixed(2)} in the face, ${shuttle.toFixed(2)} behind it`);
      assert.ok(face > 0.8 && shuttle < 0.2);
    },
    { start, ...needsShared },
  );
}

test(
  'the demo says why a file is no model',
  async (page) => {
    await page.getByText('Waiting for a model').waitFor();
    await page.setInputFiles('#model', {
      name: 'notes.onnx',
      mimeType: 'text/plain',
      buffer: Buffer.from('<b>no model</b>'),
    });
    await page.getByText('Waiting for a model').waitFor({ state: 'detached' });
    assert.match(await page.getByRole('status').textContent(), /ONNX/);
  },
  { start },
);
