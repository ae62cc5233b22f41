import assert from 'node:assert/strict';
import { launch } from './browser.js';

const test = await launch();

test(
  'each mistake has its code and says what is wrong, and the engine goes on',
  async (page) => {
    const { failures, after } = await page.evaluate(async () => {
      const engine = await Engine.create({ ...ON_GPU, memoryBudget: 1 << 20 });
      const other = await Engine.create();
      const x = engine.tensor([1, 2]);
      const gone = engine.tensor([1]);
      gone.dispose();
      gone.dispose();
      const input = engine.input([2]);
      const plan = await engine.compile([input], [input.abs()]);
      const net = await engine.network('/net.onnx');
      const file = await (await fetch('/net.onnx')).arrayBuffer();
      const kernel = (body) =>
        engine.kernel(`#pragma tessera version 1\n#pragma tessera output float y\nvoid main() {\n${body} }`);
      const cases = [
        ['InvalidArgument.*got null', () => x.add(null)],
        ['InvalidArgument.*got null', () => engine.compile([null], [x])],
        ['InvalidArgument.*got undefined', () => plan.run([undefined])],
        ['InvalidArgument.*not null', () => engine.snapshot(null)],
        ['InvalidArgument.*not null', () => engine.network(null)],
        ['InvalidArgument.*cannot be null', () => engine.input(null)],
        ['InvalidArgument.*not a WebGL 2 context', () => Engine.attach(null)],
        ['InvalidArgument.*not a canvas', () => Engine.create({ canvas: null })],
        ['InvalidArgument.*disposed', () => x.add(gone)],
        ['InvalidArgument.*another engine', () => x.add(other.tensor(1))],
        ['InvalidArgument.*int32', () => plan.run([new Int32Array(2)])],
        ['InvalidArgument.*uint8', () => net.run({ x: new Uint8Array(4) })],
        ['InvalidArgument.*float32', () => x.bitwiseAnd(x)],
        ['InvalidArgument.*Uint32Array', () => engine.tensor(new Uint32Array(1))],
        ['InvalidArgument.*float64', () => engine.input([1], 'float64')],
        ['InvalidArgument.*one length', () => engine.tensor([[1], [1, 2]])],
        ['InvalidArgument.*\\[3\\]', () => engine.tensor([1, 2], [3])],
        ['InvalidArgument.*cannot be 1.5', () => engine.input([1.5])],
        ['InvalidArgument.*\\[3\\]', () => x.add([1, 2, 3])],
        ['InvalidArgument.*is missing', () => x.add()],
        ['InvalidArgument.*takes 0 argument', () => x.abs(1)],
        ['InvalidArgument.*keepdims', () => x.sum({ keepdims: true })],
        ['InvalidArgument.*axes is empty', () => x.sum([])],
        ['InvalidArgument.*one of', () => x.pad(1, 1, { mode: 'mirror' })],
        ['InvalidArgument.*precison', () => Engine.create({ precison: 'float16' })],
        ['InvalidArgument.*takes \\["x"\\]', () => net.run({ y: x })],
        ['InvalidArgument.*no pixels', () => engine.snapshot(document.createElement('video'))],
        ['InvalidArgument.*target', () => engine.zeros(2, 2).draw(other.canvas)],
        ['InvalidArgument.*target is null', () => engine.zeros(2, 2).draw(null)],
        ['InvalidArgument.*targets come in an array', () => plan.run([x], { targets: engine.canvas })],
        ['InvalidArgument.*a range is', () => x.slice([0, 1, 1, 5])],
        ['InvalidArgument.*low or a high', () => x.clip()],
        ['LimitExceeded.*', () => engine.snapshot(new ImageData(70_000, 1))],
        ['Io.*404', () => engine.network('/missing.onnx')],
        ['BadFormat', () => engine.network(file.slice(0, 30))],
        ['BadFormat', () => engine.network('/index.html')],
        ['BadFormat', () => engine.network(new Blob([]))],
        ['ShaderCompile.*:4.*nothing', () => kernel('y = nothing;').apply([], {}, [4])[0].read()],
        ['ShaderCompile', () => engine.compile([], kernel('y = nothing;').apply([], {}, [4]))],
        ['OutOfMemory.*budget', () => engine.randomUniform(1024, 1024).read()],
        ['NoDevice', () => Engine.create({ canvas: canvasOf(pattern(1, 1)) })],
      ];
      const failures = [];
      for (const [expected, work] of cases) failures.push([expected, `${await failure(work)} <- ${work}`]);
      return { failures, after: await read(plan.run([x.negative()])[0]) };
    });
    assert.deepEqual(
      failures.filter(([expected, found]) => !new RegExp(`^${expected}.* <- `, 's').test(found)),
      [],
    );
    assert.deepEqual(after, [1, 2]);
  },
  { expectedLog: /status of 404/ },
);

test('failures use up neither the stack nor the heap', async (page) => {
  const { failed, grown } = await page.evaluate(async () => {
    const engine = await Engine.create();
    const x = engine.tensor([1, 2]);
    const before = engine.statistics.heapBytes;
    let failed = 0;
    for (let i = 0; i < 10_000; i++)
      failed += (await failure(() => x.add([1, 2, 3]))).startsWith('InvalidArgument');
    return { failed, grown: engine.statistics.heapBytes - before };
  });
  assert.deepEqual({ failed, grown }, { failed: 10_000, grown: 0 });
});

for (const code of ['EngineClosed', 'ContextLost']) {
  test(
    `after ${code} every use fails with it, a read under way too`,
    async (page) => {
      const { failures, fresh } = await page.evaluate(async (code) => {
        const canvas = document.createElement('canvas');
        const gl = canvas.getContext('webgl2');
        const losing = gl.getExtension('WEBGL_lose_context');
        const event = (type) =>
          new Promise((resolve) =>
            canvas.addEventListener(type, (it) => setTimeout(resolve, 0, it.preventDefault())),
          );
        const engine = await Engine.attach(gl, ON_GPU);
        const x = engine
          .tensor([
            [1, 2],
            [3, 4],
          ])
          .square()
          .eval();
        const frame = engine.imageInput(2, 2);
        const plan = await engine.compile([frame], [frame.drawing()]);
        const net = await engine.network('/net.onnx');
        const uses = [
          () => x.read(),
          () => x.abs(),
          () => x.draw(),
          () => plan.run([pattern(2, 2)]),
          () => net.run({ x }),
          () => engine.finish(),
          () => engine.compile([], [x]),
        ];
        const failures = [failure(() => x.read())];
        if (code === 'EngineClosed') {
          engine.close();
        } else {
          const lost = event('webglcontextlost');
          losing.loseContext();
          failures.push(
            ...uses.map(failure),
            failure(() => Engine.attach(gl)),
          );
          await Promise.all([lost, ...failures]);
          losing.restoreContext();
          await event('webglcontextrestored');
        }
        failures.push(...uses.map(failure));
        await Promise.all(failures);
        for (const each of [x, plan, net]) each.dispose();
        engine.close();
        const fresh = await read((await Engine.attach(gl, ON_GPU)).tensor([3]).square());
        return { failures: await Promise.all(failures), fresh };
      }, code);
      assert.deepEqual(
        failures.filter((found) => !found.startsWith(code)),
        [],
      );
      assert.deepEqual(fresh, [9]);
    },
    { expectedLog: /CONTEXT_LOST_WEBGL/ },
  );
}

test(
  'a context that is lost in the middle of a call is reported',
  async (page) => {
    const failures = await page.evaluate(async () => {
      let lose;
      watchGl((name) => lose?.(name));
      const failures = [];
      for (const moment of [
        'texImage2D',
        'createShader',
        'linkProgram',
        'texStorage2D',
        'drawArrays',
        'readPixels',
        'getBufferSubData',
      ]) {
        const gl = new OffscreenCanvas(1, 1).getContext('webgl2');
        const engine = await Engine.attach(gl, ON_GPU);
        const losing = gl.getExtension('WEBGL_lose_context');
        lose = (name) => name === moment && !gl.isContextLost() && losing.loseContext();
        failures.push(
          `${await failure(() => engine.snapshot(pattern(4, 4)).fromImage().read())} at ${moment}`,
        );
        lose = null;
        engine.close();
      }
      return failures;
    });
    assert.deepEqual(
      failures.filter((found) => !found.startsWith('ContextLost')),
      [],
    );
  },
  { expectedLog: /CONTEXT_LOST_WEBGL/ },
);
