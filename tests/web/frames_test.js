import assert from 'node:assert/strict';
import { launch } from './browser.js';

const test = await launch(['--js-flags=--expose-gc']);

test('10,000 frames leak nothing, and closing frees every GL object', async (page, context) => {
  const { before, after, passes, total, left } = await page.evaluate(async () => {
    const live = new Set();
    watchGl((name, [object], result) => {
      if (/^create|^fenceSync/.test(name)) live.add(result);
      if (name.startsWith('delete')) live.delete(object);
    });
    const engine = await Engine.attach(new OffscreenCanvas(8, 8).getContext('webgl2'), ON_GPU);
    const net = await engine.network('/net.onnx');
    const inputs = [engine.imageInput(8, 8), engine.scalarInput(), engine.input([2, 2])];
    const count = engine.state([
      [0, 0],
      [0, 0],
    ]);
    const next = count.add(net.apply(inputs[2])[0]);
    const picture = inputs[0].fromImage().multiply(inputs[1]);
    const plan = await engine.compile(inputs, [picture.drawing(), next], { updates: [[count, next]] });
    const pixels = pattern(8, 8);
    const frame = () =>
      engine.scope(() =>
        plan
          .run([
            pixels,
            0.5,
            [
              [0.5, 0],
              [0, 0],
            ],
          ])[0]
          .sum()
          .read(),
      );
    let total;
    const runFrames = async (frames) => {
      for (let done = 0; done < frames; done += 8)
        [total] = (await Promise.all(Array.from({ length: 8 }, frame))).at(-1);
      const { passes, ...memory } = engine.statistics;
      return { passes, memory: { ...memory, objects: live.size } };
    };
    const first = await runFrames(200);
    const second = await runFrames(10_000);
    engine.close();
    return {
      before: first.memory,
      after: second.memory,
      passes: second.passes - first.passes,
      total,
      left: live.size,
    };
  });
  context.diagnostic(JSON.stringify(after));
  assert.deepEqual(after, before);
  assert.equal(total, 10_200);
  assert.ok(passes >= 30_000);
  assert.equal(left, 0);
});

test('the garbage collector frees what was not disposed', async (page) => {
  const { held, left } = await page.evaluate(async () => {
    const engine = await Engine.create();
    const before = engine.statistics.heapBytes;
    const grown = () => engine.statistics.heapBytes - before;
    for (let i = 0; i < 100; i++) engine.tensor(new Float32Array(1000)).abs();
    const held = grown();
    for (let turn = 0; turn < 100 && grown() > 0; turn++) await gc({ type: 'major', execution: 'async' });
    return { held, left: grown() };
  });
  assert.ok(held > 400_000);
  assert.equal(left, 0);
});

test(
  'engines that were closed or refused do not use up the contexts of a page',
  async (page) => {
    const result = await page.evaluate(async () => {
      const first = await Engine.create(ON_GPU);
      const closed = [];
      // Held, so that the garbage collector does not help.
      const contexts = [];
      const { getContext } = OffscreenCanvas.prototype;
      OffscreenCanvas.prototype.getContext = function (...values) {
        contexts.push(getContext.apply(this, values));
        return contexts.at(-1);
      };
      for (let i = 0; i < 20; i++) {
        closed.push(await Engine.create());
        closed[i].close();
        await failure(() => Engine.create({ precison: 'float16' }));
      }
      return read(first.tensor([3]).square());
    });
    assert.deepEqual(result, [9]);
  },
  { expectedLog: /CONTEXT_LOST_WEBGL: loseContext/ },
);

test('a frame and its read make no call that waits', async (page) => {
  const { calls, result } = await page.evaluate(async () => {
    let calls = [];
    watchGl((name, values, result) => {
      const GL = WebGL2RenderingContext;
      // The page itself knows what is bound and enabled.
      const isBinding = Object.keys(GL).some(
        (key) => GL[key] === values[0] && /BINDING|CURRENT_PROGRAM/.test(key),
      );
      if (name === 'getSyncParameter') calls.push(result === GL.SIGNALED ? 'signalled' : 'polled');
      else if (name === 'readPixels') calls.push(typeof values[6] === 'number' ? 'read into a buffer' : name);
      else if (name === 'getParameter') isBinding || calls.push(`${name} ${values[0]}`);
      else if (/^(get|is(?!Enabled|ContextLost)|check|finish|clientWait)/.test(name)) calls.push(name);
    });
    const engine = await Engine.create(ON_GPU);
    const video = await videoOf(pattern(8, 8));
    const frame = engine.imageInput(8, 8);
    const plan = await engine.compile([frame], [frame.drawing(), frame.max()]);
    let result;
    for (let i = 0; i < 3; i++) {
      calls = [];
      result = await engine.scope(() => read(plan.run([video])[0]));
    }
    return { calls: calls.filter((call) => call !== 'polled'), result };
  });
  assert.deepEqual(calls, ['read into a buffer', 'signalled', 'getBufferSubData']);
  assert.deepEqual(result, [255]);
});
