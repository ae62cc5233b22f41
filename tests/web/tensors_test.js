import assert from 'node:assert/strict';
import { assertClose, launch } from './browser.js';

const test = await launch();

test('every dtype goes through the GPU and back', async (page) => {
  const { results, passes } = await page.evaluate(async () => {
    const engine = await Engine.create(ON_GPU);
    const tensors = [
      engine.tensor([
        [1.5, -2],
        [3, 4],
      ]),
      engine.tensor(new Float64Array([0.25, 0.5])),
      engine.tensor(new Int32Array([9, 2 ** 31 - 1, -7]).subarray(1)),
      engine.tensor(new Int16Array([-300, 300])),
      engine.tensor(new Uint8ClampedArray([0, 255])),
      engine.tensor(new BigInt64Array([1n, 2n])).add(2n ** 60n),
      engine.tensor([1, 2.5]).cast('float16'),
      engine.tensor([1, 2]).greater(1),
      engine.tensor([1, 2]).complex([3, 4]),
    ].map((x) => x.flip());
    const describe = async (x) =>
      `${x.dtype} [${x.shape}] ${(await x.read()).constructor.name} ${await read(x)}`;
    return { results: await Promise.all(tensors.map(describe)), passes: engine.statistics.passes };
  });
  assert.deepEqual(results, [
    'float32 [2,2] Float32Array 4,3,-2,1.5',
    'float32 [2] Float32Array 0.5,0.25',
    'int32 [2] Int32Array -7,2147483647',
    'int32 [2] Int32Array 300,-300',
    'uint8 [2] Uint8Array 255,0',
    'int64 [2] BigInt64Array 1152921504606846978,1152921504606846977',
    'float16 [2] Float32Array 2.5,1',
    'bool [2] Uint8Array 1,0',
    'complex64 [2] Float32Array 2,4,1,3',
  ]);
  assert.ok(passes >= results.length);
});

for (const precision of ['float32', 'float16']) {
  test(`ops take every kind of argument, in ${precision}`, async (page) => {
    const { results, passes } = await page.evaluate(async (precision) => {
      const engine = await Engine.create({ ...ON_GPU, precision });
      const x = engine.tensor(new Float32Array([1, 2, 3, 4, 5, 6]), [2, 3]);
      const tensors = [
        x.multiply([1, 0, -1]).add(0.5),
        x.sum(1, { keepDims: true }),
        x.sum([0, 1], { keepDims: false }),
        x.slice([], [null, null, -2]),
        x.matmul(x, { transposeB: true }),
        x.einsum('ij,ij->j', x),
        x.concat([x], [[7], [8]], { axis: 1 }),
        x.gather(new Int32Array([2, 0]), { axis: 1 }),
        x.pad(0, 0, 1, 0, { mode: 'edge' }),
        ...x.topK(1),
        ...x.splitEvenly(1),
        engine.eye(2, 2).add(1),
        x.clip(5),
        x.clip({ high: 2 }),
        engine.arange(3),
        engine.arange(1, 6, 2),
        x.ones([]),
        engine.zeros(2).scatterElements(new Int32Array([1, 1, 0]), [1, 2, 4], { mode: 'add_in_any_order' }),
      ];
      const results = await Promise.all(tensors.map(async (y) => `[${y.shape}] ${await read(y)}`));
      return { results, passes: engine.statistics.passes };
    }, precision);
    assert.deepEqual(results, [
      '[2,3] 1.5,0.5,-2.5,4.5,0.5,-5.5',
      '[2,1] 6,15',
      '[] 21',
      '[2,2] 3,1,6,4',
      '[2,2] 14,32,32,77',
      '[3] 17,29,45',
      '[2,7] 1,2,3,1,2,3,7,4,5,6,4,5,6,8',
      '[2,2] 3,1,6,4',
      '[2,4] 1,1,2,3,4,4,5,6',
      '[2,1] 3,6',
      '[2,1] 2,2',
      '[2,3] 1,2,3,4,5,6',
      '[2,2] 2,1,1,2',
      '[2,3] 5,5,5,5,5,6',
      '[2,3] 1,2,2,2,2,2',
      '[3] 0,1,2',
      '[3] 1,3,5',
      '[] 1',
      '[2] 4,3',
    ]);
    assert.ok(passes >= 12);
  });
}

test('a tensor too long for one layer of a texture comes back whole', async (page) => {
  const wrong = await page.evaluate(async () => {
    const gl = new OffscreenCanvas(1, 1).getContext('webgl2');
    const ask = gl.getParameter.bind(gl);
    gl.getParameter = (name) => (name === gl.MAX_TEXTURE_SIZE ? 32 : ask(name));
    const engine = await Engine.attach(gl, ON_GPU);
    const values = Float32Array.from({ length: 20_000 }, (_, i) => i);
    const result = await engine.tensor(values).flip().read();
    return [result.length, result.filter((value, i) => value !== 19_999 - i).length];
  });
  assert.deepEqual(wrong, [20_000, 0]);
});

test("a phone's GPU, which renders in tiles and only to halves, gets plans of its own", async (page) => {
  const { refused, result, calls } = await page.evaluate(async () => {
    const calls = new Set();
    watchGl((name) => calls.add(name));
    const gl = new OffscreenCanvas(1, 1).getContext('webgl2');
    const [ask, extend] = [gl.getParameter.bind(gl), gl.getExtension.bind(gl)];
    const { UNMASKED_RENDERER_WEBGL } = extend('WEBGL_debug_renderer_info');
    gl.getParameter = (name) => (name === UNMASKED_RENDERER_WEBGL ? 'Apple GPU' : ask(name));
    gl.getExtension = (name) => (/EXT_color_buffer_float|EXT_float_blend/.test(name) ? null : extend(name));
    const refused = await failure(() => Engine.attach(gl));
    const engine = await Engine.attach(gl, { ...ON_GPU, precision: 'float16' });
    const x = engine.input([2, 2]);
    const plan = await engine.compile([x], [x.matmul(x).add(0.5)]);
    const result = await read(
      plan.run([
        [
          [1, 2],
          [3, 4],
        ],
      ])[0],
    );
    return { refused, result, calls: [...calls] };
  });
  assert.match(refused, /^Unsupported.*no float32 targets/);
  assert.deepEqual(result, [7.5, 10.5, 15.5, 22.5]);
  assert.ok(calls.includes('invalidateFramebuffer'));
});

test('a kernel takes inputs and uniforms, or only a shape', async (page) => {
  const [scaled, counted] = await page.evaluate(async () => {
    const engine = await Engine.create(ON_GPU);
    const kernel = (text) =>
      engine.kernel(`#pragma tessera version 1\n#pragma tessera output float y\n${text}`);
    const scale = kernel(`#pragma tessera input float x
      #pragma tessera uniform vec2 line
      #pragma tessera uniform float extra = 2.5e-1f
      void main() { y = x * line.x + line.y + extra + 0.1234567890123 + float(0x1E); }`);
    const count = kernel('void main() { y = float(position(0)); }');
    return Promise.all([...scale.apply([[1, 2]], { line: [10, 1] }), ...count.apply([], {}, [3])].map(read));
  });
  assertClose(scaled, [41.37345679, 51.37345679], 1e-6);
  assert.deepEqual(counted, [0, 1, 2]);
});

test('a plan takes arguments by position and by name, and carries state', async (page) => {
  const { totals, compiled } = await page.evaluate(async () => {
    const engine = await Engine.create(ON_GPU);
    const inputs = [
      engine.input([2], 'int32', 'x'),
      engine.scalarInput('gain'),
      engine.vectorInput(2, 'offset'),
    ];
    const total = engine.state([0, 100]);
    const next = total.add(inputs[0].multiply(inputs[1])).add(inputs[2]);
    const plan = await engine.compile(inputs, [next], { updates: [[total, next]] });
    const { programs } = engine.statistics;
    const x = new Int32Array([1, 2]);
    const totals = [
      ...plan.run([x, 2, [0, 1]]),
      ...plan.run({ offset: [0, 0], x: engine.tensor(x), gain: 1 }, { steps: 3 }),
    ];
    const compiled = engine.statistics.programs - programs;
    totals.push(plan.state(total));
    plan.setState(total, [7, 7]);
    totals.push(...plan.run([x, 0, [1, 0]]));
    plan.reset();
    totals.push(...plan.run([x, 0, [0, 0]]));
    return { totals: await Promise.all(totals.map(read)), compiled };
  });
  assert.deepEqual(totals, [
    [2, 105],
    [5, 111],
    [5, 111],
    [8, 7],
    [0, 100],
  ]);
  assert.equal(compiled, 0);
});

test("a plan's tensors and vectors each take plain and typed arrays", async (page) => {
  const results = await page.evaluate(async () => {
    const engine = await Engine.create(ON_GPU);
    const inputs = [
      engine.input([2], 'float32', 'x'),
      engine.input([], 'float32', 'gain'),
      engine.vectorInput(2, 'offset'),
    ];
    const plan = await engine.compile(inputs, [inputs[0].multiply(inputs[1]).add(inputs[2])]);
    const calls = [
      [[1, 2], 3, new Float32Array([10, 20])],
      { offset: new Float32Array([10, 20]), gain: 3, x: [1, 2] },
      [new Float32Array([1, 2]), engine.tensor(3), [10, 20]],
    ];
    return Promise.all(calls.map((values) => read(plan.run(values)[0])));
  });
  assert.deepEqual(results, Array(3).fill([13, 26]));
});

test('a scope keeps what it returns inside arrays and objects', async (page) => {
  const results = await page.evaluate(async () => {
    const engine = await Engine.create(ON_GPU);
    const { best, more } = engine.scope(() => {
      const x = engine.tensor([1, 5, 2]);
      const result = { best: x.topK(1), more: [[x.sum()], null] };
      result.self = result;
      return result;
    });
    return Promise.all([...best, more[0][0]].map(read));
  });
  assert.deepEqual(results, [[5], [1], [8]]);
});

test('a scope frees what it does not return', async (page) => {
  const [lost, kept, arrived, outerLost] = await page.evaluate(async () => {
    const engine = await Engine.create(ON_GPU);
    let inner;
    let passedOn;
    const [kept] = engine.scope(() => {
      inner = engine.tensor([1, 2]);
      passedOn = engine.scope(() => inner.add(1));
      return [passedOn.multiply(2)];
    });
    const arriving = engine.scope(() => read(kept.add(1)));
    return Promise.all([failure(() => inner.abs()), read(kept), arriving, failure(() => passedOn.read())]);
  });
  assert.match(lost, /^InvalidArgument.*disposed/);
  assert.match(outerLost, /^InvalidArgument.*disposed/);
  assert.deepEqual(
    [kept, arrived],
    [
      [4, 6],
      [5, 7],
    ],
  );
});

test('an engine runs in a worker', async (page) => {
  const result = await page.evaluate(() => {
    const text = `import { Engine } from '${location.origin}/tessera/dist/index.js';
      const engine = await Engine.create({ hostThreshold: 0 });
      postMessage([...(await engine.tensor([1, 2]).square().read()), engine.statistics.passes]);`;
    const worker = new Worker(URL.createObjectURL(new Blob([text], { type: 'text/javascript' })), {
      type: 'module',
    });
    return new Promise((resolve, reject) =>
      Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: reject }),
    );
  });
  assert.deepEqual(result, [1, 4, 1]);
});
