import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { assertClose, launch, PACKAGE, ROOT, SITE, TOOLS } from './browser.js';

const testInPage = await launch();
const manual = [...readFileSync(`${ROOT}/docs/web.md`, 'utf8').matchAll(/```js\n(.*?)```/gs)]
  .map(([, code]) => code)
  .join('\n');

test('all that a page loads is at most 1 MB gzipped', (context) => {
  const files = readdirSync(`${PACKAGE}/dist`).filter((name) => /\.(js|wasm)$/.test(name));
  const bytes = files.reduce(
    (sum, name) => sum + gzipSync(readFileSync(`${PACKAGE}/dist/${name}`)).length,
    0,
  );
  context.diagnostic(`${bytes} bytes`);
  assert.ok(files.includes('tessera.wasm') && bytes <= 1e6, `${bytes} bytes`);
});

test('the package does not name the folder that it was built in', () => {
  const naming = readdirSync(`${PACKAGE}/dist`).filter((name) =>
    readFileSync(`${PACKAGE}/dist/${name}`).includes(`${ROOT}build-web`),
  );
  assert.deepEqual(naming, []);
});

test("the package has the project's version", () => {
  const { version } = JSON.parse(readFileSync(`${PACKAGE}/package.json`));
  assert.ok(readFileSync(`${ROOT}/meson.build`, 'utf8').includes(`\n  version: '${version}'`));
});

test('the manual fits the types, and mistakes do not', () => {
  const mistakes = [
    'x.gaussianBlur()',
    'x.sum({ keepdims: true })',
    "x.cast('float64')",
    'x.topK(1).shape',
    'x.handle',
    'engine.arange()',
  ];
  const shortForms = 'x.clip(0).clip({ high: 1 }); engine.arange(3); engine.arange(1, 6, 2);\n';
  writeFileSync(
    `${SITE}/globals.d.ts`,
    "declare module 'three'; declare const video: HTMLVideoElement, canvas: HTMLCanvasElement;",
  );
  writeFileSync(
    `${SITE}/manual.mts`,
    manual.replace('viewOf(target)', 'viewOf(target: any)') +
      shortForms +
      mistakes.map((line) => `// @ts-expect-error\n${line};\n`).join(''),
  );
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--target', 'es2022', '--module', 'nodenext'];
  const { status, stdout } = spawnSync(`${TOOLS}/.bin/tsc`, [...flags, 'globals.d.ts', 'manual.mts'], {
    cwd: SITE,
    encoding: 'utf8',
  });
  assert.deepEqual({ status, stdout }, { status: 0, stdout: '' });
});

testInPage('the manual runs, and gives what it should', async (page) => {
  writeFileSync(
    `${SITE}/manual.js`,
    `${manual}\nexport { colour, scores, small, values, ramp, warm, show, renderer, filtered };`,
  );
  const found = await page.evaluate(async () => {
    const grey = new ImageData(
      new Uint8ClampedArray(64 * 48 * 4).map((_, i) => (i % 4 === 3 ? 255 : 102)),
      64,
    );
    Object.assign(window, { video: await videoOf(grey), canvas: document.createElement('canvas') });
    const manual = await import('/site/manual.js');
    const inverted = new Uint8Array(4);
    await manual.renderer.readRenderTargetPixelsAsync(manual.filtered, 5, 5, 1, 1, inverted);
    return {
      greys: [...manual.colour, ...(await read(manual.values)), ...(await read(manual.small.mean()))],
      scores: [...manual.scores.data],
      ramp: await read(manual.ramp),
      warm: await read(manual.warm.mean(0, 1)),
      trail: [...(await manual.show()), ...(await manual.show())],
      inverted: [...inverted],
    };
  });
  // A video's colours pass through 8-bit YUV.
  const oneLevel = 1 / 102;
  assertClose(found.greys, Array(9).fill(0.4), oneLevel);
  assertClose(found.warm, [0.4, 0.36, 0.28], oneLevel);
  assertClose(found.trail, [0.55 / 2, (0.55 * 3) / 4], oneLevel);
  assert.deepEqual(
    [found.scores, found.ramp, found.inverted],
    [
      [2, 0, 6, 0],
      [0, 1, 3],
      [0, 255, 255, 255],
    ],
  );
});
