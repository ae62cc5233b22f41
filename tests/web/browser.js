// Runs tests in Chromium on the system's EGL driver, against the package that `tools/dev web` has installed.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import path from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { doublingModel } from './onnx.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const TOOLS = path.join(ROOT, 'tools/bindings/web/node_modules');
export const SITE = process.env.TESSERA_WEB_SITE;
export const PACKAGE = path.join(SITE, 'node_modules/tessera');
export const SHARED = process.env.TESSERA_SHARED_DIR;
export const needsShared = { skip: !SHARED && 'needs TESSERA_SHARED_DIR' };

const { chromium } = createRequire(`${TOOLS}/`)('playwright-core');
const FOLDERS = {
  tessera: PACKAGE,
  three: `${TOOLS}/three/build`,
  tests: `${ROOT}/tests/web`,
  site: SITE,
  shared: SHARED,
};
const TYPES = { '.js': 'text/javascript', '.wasm': 'application/wasm', '.html': 'text/html' };
const imports = { tessera: '/tessera/dist/index.js', three: '/three/three.module.js' };
const PAGES = {
  '/index.html': `<!doctype html><link rel="icon" href="data:,"><script type="importmap">${JSON.stringify({ imports })}</script>
    <script type="module" src="/tests/page.js"></script>`,
  '/net.onnx': doublingModel(),
};

function contentOf(address) {
  const [, folder, ...rest] = address.split('/');
  const file = FOLDERS[folder] && path.join(FOLDERS[folder], ...rest);
  return PAGES[address] ?? (file && existsSync(file) ? readFileSync(file) : null);
}

const server = createServer((request, response) => {
  const { pathname } = new URL(request.url, 'http://localhost');
  const content = contentOf(pathname);
  response.writeHead(content ? 200 : 404, {
    'Content-Type': TYPES[path.extname(pathname)] ?? 'application/octet-stream',
  });
  response.end(content);
});
await once(server.listen(0, '127.0.0.1'), 'listening');

/** `flags` are Chromium's. Gives a function that declares a test, which fails if the page logs a warning. */
export async function launch(flags = []) {
  const onPath = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, 'chromium'));
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
    args: [
      '--use-gl=angle',
      '--use-angle=gles-egl',
      '--ignore-gpu-blocklist',
      '--disable-gpu-watchdog',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-quic',
      '--disable-sync',
      '--no-first-run',
      ...flags,
    ],
    // Chromium cannot sandbox itself as root. Left alone, Playwright turns the sandbox off for everyone.
    chromiumSandbox: process.getuid?.() !== 0,
    env: { EGL_PLATFORM: 'surfaceless', ...process.env },
  });
  after(async () => {
    await browser.close();
    server.close();
  });

  return (name, work, { start = '/index.html', expectedLog = /^$/, ...options } = {}) =>
    test(name, { timeout: 600_000, ...options }, async (context) => {
      const page = await browser.newPage();
      context.after(() => page.close());
      page.setDefaultTimeout(300_000);
      const logged = [];
      page.on('console', (message) => expectedLog.test(message.text()) || logged.push(message.text()));
      page.on('pageerror', (error) => logged.push(error.message));
      await page.goto(`http://127.0.0.1:${server.address().port}${start}`);
      await work(page, context);
      assert.deepEqual([...new Set(logged)], []);
    });
}

/** The greatest difference may be `tolerance` times the greatest expected magnitude. */
export function assertClose(actual, expected, tolerance = 1e-5) {
  assert.equal(actual.length, expected.length);
  let error = 0;
  let largest = 0;
  for (let i = 0; i < expected.length; i++) {
    error = Math.max(error, Math.abs(actual[i] - expected[i]));
    largest = Math.max(largest, Math.abs(expected[i]));
  }
  assert.ok(
    error <= tolerance * largest,
    `differs by ${error} of ${largest}: ${actual.slice(0, 8)} for ${expected.slice(0, 8)}`,
  );
  return error / largest;
}
