import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { assertClose, launch, needsShared, SHARED } from './browser.js';
import { readTensor } from './onnx.js';

const test = await launch();

test('a model loads from an address, a file and bytes, and runs or is applied', async (page) => {
  const { ports, results, applied, passes } = await page.evaluate(async () => {
    const engine = await Engine.create(ON_GPU);
    const bytes = await (await fetch('/net.onnx')).bytes();
    const padded = Uint8Array.of(0, ...bytes).subarray(1);
    const sources = ['/net.onnx', new File([bytes], 'net.onnx'), bytes.buffer, padded];
    const nets = await Promise.all(sources.map((source) => engine.network(source)));
    const data = new Float32Array([1, -2, 3, -4]);
    const inputs = [
      data,
      { data, shape: [2, 2] },
      [
        [1, -2],
        [3, -4],
      ],
      engine.tensor(data, [2, 2]),
    ];
    const outputs = await Promise.all(nets.map((net, i) => net.run({ x: inputs[i] })));
    const anySize = await engine.network(bytes, { anySize: true });
    return {
      ports: [nets[0].inputs, nets[0].outputs],
      results: outputs.map(([{ data, shape }]) => [shape, [...data]]),
      applied: await read(anySize.apply([[5, -5, 1]])[0]),
      passes: engine.statistics.passes,
    };
  });
  assert.deepEqual(
    ports,
    ['x', 'y'].map((name) => [{ name, dtype: 'float32', shape: [2, 2] }]),
  );
  assert.deepEqual(
    results,
    Array(4).fill([
      [2, 2],
      [2, 0, 6, 0],
    ]),
  );
  assert.deepEqual(applied, [10, 0, 2]);
  assert.ok(passes >= 5);
});

// The last two wait for the GPU: for the shapes after a selection, and for a branch.
for (const file of [
  'models/ultraface_rfb320/model.onnx',
  'models/tcmonodepth_small/model.onnx',
  'more-models/tflite_selfie_segmentation/model.tflite',
  'more-models/yolox_nano_nms/model.onnx',
  'more-models/silero_vad/model.onnx',
]) {
  test(
    `${file} matches its reference`,
    async (page, context) => {
      const folder = file.replace(/[^/]*$/, 'test_data_set_0');
      const { outputs, passes, draws, withPlanes } = await page.evaluate(
        async ([file, folder]) => {
          const { readTensor } = await import('/tests/onnx.js');
          let draws = 0;
          let withPlanes = 0;
          watchGl((name, [buffers]) => {
            draws += name === 'drawArrays';
            withPlanes += name === 'drawBuffers' && buffers.length > 1;
          });
          const engine = await Engine.create();
          const net = await engine.network(`/shared/${file}`);
          const inputs = {};
          for (const [i, { name }] of net.inputs.entries())
            inputs[name] = readTensor(await (await fetch(`/shared/${folder}/input_${i}.pb`)).bytes());
          // The first run also prepares the weights.
          await net.run(inputs);
          draws = 0;
          const { passes } = engine.statistics;
          const outputs = (await net.run(inputs)).map(({ data, shape }) => ({
            data: Array.from(data, Number),
            shape,
          }));
          return { outputs, passes: engine.statistics.passes - passes, draws, withPlanes };
        },
        [file, folder],
      );
      assert.equal(
        outputs.length,
        readdirSync(`${SHARED}/${folder}`).filter((name) => name.startsWith('output')).length,
      );
      const errors = outputs.map(({ data, shape }, i) => {
        const expected = readTensor(readFileSync(`${SHARED}/${folder}/output_${i}.pb`));
        assert.deepEqual(shape, expected.shape);
        return assertClose(data, Array.from(expected.data, Number), 1e-3);
      });
      context.diagnostic(`${passes} passes, ${draws} draws, error ${Math.max(...errors).toExponential(1)}`);
      assert.ok(passes >= 10 && draws >= passes);
      // These keep their planes only because plans for WebGL may take more memory.
      if (file.startsWith('models/')) assert.ok(withPlanes >= 5);
    },
    needsShared,
  );
}
