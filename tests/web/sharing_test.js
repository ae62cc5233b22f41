import assert from 'node:assert/strict';
import { launch } from './browser.js';

const test = await launch();

test("a host's odd state neither changes nor alters a result", async (page) => {
  const { changes, results, expected, error, checked } = await page.evaluate(async () => {
    const gl = new OffscreenCanvas(8, 8).getContext('webgl2');
    const pixels = pattern(6, 4);
    const target = { texture: gl.createTexture(), width: 6, height: 4 };
    gl.bindTexture(gl.TEXTURE_2D, target.texture);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.RGBA8, 6, 4);

    const program = gl.createProgram();
    for (const stage of [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER]) {
      const shader = gl.createShader(stage);
      gl.shaderSource(shader, 'void main() {}');
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    const units = [0, 1, 2, 3];
    for (const unit of units) {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
      gl.bindTexture(gl.TEXTURE_2D_ARRAY, gl.createTexture());
      gl.bindSampler(unit, gl.createSampler());
    }
    for (const name of ['DRAW_FRAMEBUFFER', 'READ_FRAMEBUFFER'])
      gl.bindFramebuffer(gl[name], gl.createFramebuffer());
    for (const name of ['PIXEL_PACK_BUFFER', 'PIXEL_UNPACK_BUFFER'])
      gl.bindBuffer(gl[name], gl.createBuffer());
    gl.bindVertexArray(gl.createVertexArray());
    const switches = [
      'BLEND',
      'CULL_FACE',
      'DEPTH_TEST',
      'RASTERIZER_DISCARD',
      'SCISSOR_TEST',
      'STENCIL_TEST',
    ];
    for (const name of switches) gl.enable(gl[name]);
    for (const way of ['PACK', 'UNPACK']) {
      for (const name of ['ALIGNMENT', 'ROW_LENGTH', 'SKIP_ROWS', 'SKIP_PIXELS'])
        gl.pixelStorei(gl[`${way}_${name}`], 8);
    }
    gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, true);
    gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, true);
    gl.pixelStorei(gl.UNPACK_COLORSPACE_CONVERSION_WEBGL, gl.NONE);
    gl.cullFace(gl.FRONT_AND_BACK);
    gl.colorMask(false, true, false, true);
    gl.blendFuncSeparate(gl.ZERO, gl.SRC_COLOR, gl.DST_ALPHA, gl.ONE);
    gl.blendEquationSeparate(gl.MIN, gl.MAX);
    gl.scissor(1, 2, 1, 1);
    gl.viewport(3, 2, 1, 4);

    const names = Object.keys(WebGL2RenderingContext).filter(
      (name) =>
        /^(UN)?PACK_|^BLEND_|^(CURRENT_PROGRAM|ACTIVE_TEXTURE|VIEWPORT|SCISSOR_BOX|COLOR_WRITEMASK|DITHER)$|(BUFFER|VERTEX_ARRAY)_BINDING$/.test(
          name,
        ) && !name.includes('ATTRIB'),
    );
    const state = () => {
      const values = [...names, ...switches].map((name) => [name, gl.getParameter(gl[name])]);
      const active = gl.getParameter(gl.ACTIVE_TEXTURE);
      for (const unit of units) {
        gl.activeTexture(gl.TEXTURE0 + unit);
        for (const name of ['TEXTURE_BINDING_2D', 'TEXTURE_BINDING_2D_ARRAY', 'SAMPLER_BINDING'])
          values.push([`${name} ${unit}`, gl.getParameter(gl[name])]);
      }
      gl.activeTexture(active);
      return values.map(([name, value]) => [name, value?.length ? `${value}` : value]);
    };
    const before = state();
    const changes = [];
    const step = async (work) => {
      const result = await work();
      changes.push(
        ...state()
          .filter(([, value], i) => value !== before[i][1])
          .map(([name]) => `${name} after ${work}`),
      );
      return result;
    };

    const engine = await step(() => Engine.attach(gl, ON_GPU));
    const frame = engine.imageInput(6, 4);
    const weights = engine.tensor(
      Float32Array.from({ length: 96 }, (_, i) => i / 128),
      [4, 6, 4],
    );
    const plan = await step(() =>
      engine.compile([frame], [frame.drawing({ blend: true }), frame.add(weights)]),
    );
    const [sum] = await step(() => plan.run([pixels], { targets: [target] }));
    const results = [await step(() => read(sum)), await step(() => read(engine.snapshot(target)))];
    await step(() => failure(() => plan.run([pattern(2, 2)], { targets: [target] })));
    await step(() => sum.draw());
    await step(() => engine.close());
    const expected = [[...pixels.data].map((value, i) => value + i / 128), [...pixels.data]];
    return { changes, results, expected, error: gl.getError(), checked: before.length };
  });
  assert.deepEqual(changes, []);
  assert.deepEqual(results, expected);
  assert.equal(error, 0);
  assert.ok(checked > 50);
});

test('three.js renders, the engine filters, and three.js shows the result', async (page) => {
  const { alone, frames } = await page.evaluate(async () => {
    const THREE = await import('three');
    const renderer = new THREE.WebGLRenderer();
    renderer.outputColorSpace = THREE.LinearSRGBColorSpace;
    renderer.setSize(32, 32);
    const camera = new THREE.OrthographicCamera(-1, 1, 1, -1, -1, 1);
    const quad = (map, side) =>
      new THREE.Mesh(new THREE.PlaneGeometry(side, side), new THREE.MeshBasicMaterial({ map }));
    const scene = quad(new THREE.CanvasTexture(canvasOf(pattern(40, 40))), 1.3);
    renderer.setClearColor(0x0000ff);
    const angles = [0.2, 0.9, 2];
    const render = (object, target) => {
      renderer.setRenderTarget(target);
      renderer.render(object, camera);
    };
    const alone = angles.map((angle) => {
      scene.rotation.z = angle;
      render(scene, null);
      return pixelsOf(renderer.domElement);
    });

    const engine = await Engine.attach(renderer.getContext(), ON_GPU);
    const [rendered, filtered] = [0, 1].map(() => new THREE.WebGLRenderTarget(32, 32));
    const [source, target] = [rendered, filtered].map((each) => {
      renderer.initRenderTarget(each);
      return {
        texture: renderer.properties.get(each.texture).__webglTexture,
        width: 32,
        height: 32,
        origin: 'bottom_left',
      };
    });
    const frame = engine.imageInput(32, 32);
    const plan = await engine.compile(
      [frame],
      [frame.fromImage({ order: 'rgb' }).negative().add(1).drawing(), frame.flip(2)],
    );
    const screen = quad(filtered.texture, 2);
    const frames = [];
    for (const angle of angles) {
      scene.rotation.z = angle;
      render(scene, rendered);
      const [flipped] = plan.run([source], { targets: [target] });
      render(screen, null);
      frames.push({ shown: pixelsOf(renderer.domElement), read: await read(flipped.flip(2)) });
    }
    return { alone, frames };
  });
  assert.notDeepEqual(alone[0], alone[1]);
  for (const [i, { shown, read }] of frames.entries()) {
    assert.deepEqual(read, alone[i]);
    assert.deepEqual(
      shown,
      alone[i].map((value, at) => (at % 4 === 3 ? 255 : 255 - value)),
    );
  }
});
