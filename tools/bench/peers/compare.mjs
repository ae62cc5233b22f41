// Runs `tessera bench` and bench.mjs back to back, case by case, and prints their times side by side.

import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { opCaseNames, tfjsCaseNames } from './page.js';

const USAGE = `usage: node compare.mjs TESSERA [--only NAME,...] [-- TESSERA_FLAG...]
       node compare.mjs TESSERA --model FILE.onnx --input NAME=1x3x224x224... [-- TESSERA_FLAG...]
TESSERA is the program, or the browser module's dist folder.`;

const PEER_HARNESS = fileURLToPath(new URL('bench.mjs', import.meta.url));
// Settings of TensorFlow.js to try besides its defaults. The fastest counts.
const PEER_SETTINGS = { conv3x3: [['--tf-flag', 'WEBGL_EXP_CONV=true']] };

/** Runs a benchmark, and returns its JSON. Status 1 only says that a case failed. */
function runJson(command, args, env = {}) {
  const child = spawnSync(command, [...args, '--json'], {
    encoding: 'utf8',
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  if (child.error) throw child.error;
  if (child.status > 1 || !child.stdout) throw new Error(`${command} ${args.join(' ')} failed`);
  return JSON.parse(child.stdout);
}

const runPeer = (args) => runJson(process.execPath, [PEER_HARNESS, ...args]);

/** Calls `use` with a function that runs `tessera bench`. Its caches, and Mesa's, start empty. */
function withEmptyCaches({ tessera, flags }, use) {
  const folder = mkdtempSync(path.join(tmpdir(), 'tessera-compare-'));
  const env = { MESA_SHADER_CACHE_DIR: path.join(folder, 'mesa') };
  const bench = ['bench', '--cache-dir', path.join(folder, 'programs'), ...flags];
  try {
    return use((args) => runJson(tessera, [...bench, ...args], env)[0]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function fastest(results) {
  const sound = results.filter((result) => !result.error);
  return sound.toSorted((a, b) => a.medianMs - b.medianMs)[0] ?? results[0];
}

const renderers = new Set();

function printCells(name, ...cells) {
  console.log(name.padEnd(34) + cells.map((cell) => cell.padStart(12)).join(''));
}

/** Prints one comparison, and returns how many times faster Tessera is. */
function printRow(name, ours, peer, field = 'medianMs') {
  if (ours.error || peer.error) {
    process.exitCode = 1;
    printCells(name, `FAILED in ${ours.error ? 'Tessera' : 'the peer'}: ${ours.error ?? peer.error}`);
    return NaN;
  }
  renderers.add(ours.renderer).add(peer.renderer);
  const ratio = peer[field] / ours[field];
  printCells(name, ours[field].toFixed(2), peer[field].toFixed(2), `${ratio.toFixed(2)}x`);
  return ratio;
}

function compareCases(options) {
  printCells('median', 'Tessera ms', 'TF.js ms', 'speed-up');
  const ratios = [];
  for (const name of options.only?.split(',') ?? (options.inBrowser ? opCaseNames : tfjsCaseNames)) {
    const ours = options.inBrowser
      ? runPeer(['--tessera', options.tessera, '--only', name])[0]
      : withEmptyCaches(options, (bench) => bench(['--only', name]));
    const settings = [[], ...(PEER_SETTINGS[name] ?? [])];
    const peer = fastest(settings.flatMap((setting) => runPeer(['--only', name, ...setting])));
    const ratio = printRow(name, ours, peer);
    if (opCaseNames.includes(name)) ratios.push(ratio);
  }
  if (ratios.length > 1) {
    const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
    printCells(`geometric mean of ${ratios.length} ops`, '', '', `${mean.toFixed(2)}x`);
  }
}

function compareModel(options) {
  const args = ['--model', options.model, ...options.input.flatMap((input) => ['--input', input])];
  const native = options.inBrowser
    ? []
    : withEmptyCaches(options, (bench) => [1, 2].map(() => bench([...args, '--only', 'model_host_to_host'])));
  // A first result includes loading the model.
  const results = runPeer(options.inBrowser ? [...args, '--tessera', options.tessera] : args).map(
    (result) => ({ ...result, firstMs: result.loadMs + result.firstMs }),
  );
  const [cold, cached] = options.inBrowser ? [results.pop()] : native;
  const [wasm, ...webgl] = results;
  const peer = fastest(webgl);
  printCells(path.basename(options.model), 'Tessera ms', 'ORT ms', 'speed-up');
  printRow(`median, ${peer.name}`, cold, peer);
  printRow('first result, no caches', cold, peer, 'firstMs');
  if (cached) printRow('first result, second process', cached, peer, 'firstMs');
  printRow('median, ort_wasm on the CPU', cold, wasm);
}

try {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      only: { type: 'string' },
      model: { type: 'string' },
      input: { type: 'string', multiple: true, default: [] },
    },
  });
  const [tessera, ...flags] = positionals;
  if (!tessera) throw new Error(USAGE);
  const inBrowser = statSync(tessera, { throwIfNoEntry: false })?.isDirectory();
  (values.model ? compareModel : compareCases)({ ...values, tessera, flags, inBrowser });
  console.log(`\n${[...renderers].join('\n')}`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}
