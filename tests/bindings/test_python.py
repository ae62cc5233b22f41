import ctypes
import io
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
import tessera
from onnx import numpy_helper, parser
from PIL import Image

MANUAL = "\n".join(
    re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/python.md").read_text(), re.S)
)
# Large enough to run on the GPU.
A = np.random.default_rng(1).uniform(0.5, 2, (6, 8, 5)).astype(np.float32)
WHOLE = (A * 100).astype(np.int32) - 120


def model(graph):
    return parser.parse_model('<ir_version: 8, opset_import: ["": 16]> test ' + graph).SerializeToString()


@pytest.mark.parametrize(
    "expression",
    [
        "2 - x / 3 + x**2 * A",
        "A - x",
        "2**x // 1",
        "np.float32(2) * -abs(x)",
        "(x > 1) & ~(A <= x * x)",
        "x @ x[0].T",
        "x[1]",
        "x[-1, 2:, ::-2]",
        "x[..., None, 1]",
        "x[None, :, 3]",
        "x[:, [3, -1, 0]]",
        "x[4:2]",
        "x[-99:99]",
        "x.sum()",
        "x.max(axis=(0, 2), keepdims=True)",
        "x.mean(1)",
        "x.argmax(axis=2)",
        "x.argmax()",
        "x.argmin(axis=None, keepdims=True)",
        "x.cumsum(1)",
        "x.cumsum()",
        "lib.roll(x, 7)",
        "x.clip(0.7, None)",
        "x.clip(None, 1.5)",
        "lib.arange(5)",
        "lib.arange(9, 2, -2)",
        "x.reshape(-1, 4)",
        "x.transpose((2, 0, 1))",
        "x.astype(np.int32)",
        "x.clip(0.7, 1.5)",
        "lib.concat([x, A], axis=1)",
        "lib.stack((x, x))",
        "lib.where(x > 1, x, 0)",
        "lib.einsum('abc,abd->cd', x, A)",
        "lib.zeros((3, 2), dtype='int64')",
        "lib.arange(2, 9, step=3)",
        "lib.exp(x)",
        "lib.sort(x, axis=1)",
        "7 % (n | 1) + n // 7 - (n ^ 5) + (n << 2)",
        "1.5 * n",
        "3 / (n | 1)",
        "n == 3",
        "lib.full((2, 2), 7.0)",
        "(n > 0).astype('u1') * 200 * np.int64(2)",
        "lib.subtract(1, abs(n).astype('u1'))",
        "300 / (n | 1).astype('u1')",
        "np.sum(+x, axis=1)",
        "(x * np.array([1j])).imag",
    ],
)
def test_reads_like_numpy(expression):
    got = eval(
        expression, {"x": tessera.tensor(A), "n": tessera.tensor(WHOLE), "lib": tessera, "A": A, "np": np}
    )
    want = eval(expression, {"x": A, "n": WHOLE, "lib": np, "A": A, "np": np})
    assert isinstance(got, tessera.Tensor) and got.shape == want.shape and got.dtype.kind == want.dtype.kind
    np.testing.assert_allclose(got.numpy(), want, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "array",
    [
        A.T,
        A[::-1, ::2],
        np.broadcast_to(A[0], A.shape),
        A.astype(">f8"),
        A.astype("f2"),
        WHOLE.astype("i2"),
        WHOLE.astype("i8") << 40,
        A > 1,
        A[:0],
        np.float32(3),
        np.frombuffer(bytes(range(200)), np.uint8),
    ],
)
def test_takes_any_array(array):
    np.testing.assert_array_equal(tessera.tensor(array).eval(), array)


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("tessera.tensor(['a'])", TypeError),
        ("tessera.tensor(None)", TypeError),
        ("x + None", TypeError),
        ("tessera.tensor(np.array([2**63], 'u8'))", ValueError),
        ("x + A.T", ValueError),
        ("x.sum(9)", ValueError),
        ("x.sum(axis=())", ValueError),
        ("x.sum(1.5)", TypeError),
        ("x.sum(2**32)", TypeError),
        ("x.relu(1)", TypeError),
        ("x.resize(2, 2, mode='best')", TypeError),
        ("x.softmax(nonsense=1)", TypeError),
        ("tessera.add()", TypeError),
        ("x.argsort(None)", TypeError),
        ("x.clip()", ValueError),
        ("x.astype('int8')", TypeError),
        ("x[..., ...]", IndexError),
        ("x[6]", IndexError),
        ("x[0, 0, 0, 0]", IndexError),
        ("x[[9]]", IndexError),
        ("x[A > 1]", IndexError),
        ("x[[0], [1]]", IndexError),
        ("bool(x)", ValueError),
        ("tessera.Kernel('void main')", ValueError),
        ("tessera.Network('missing.onnx')", FileNotFoundError),
        ("tessera.Network(b'\\xff\\xff')", ValueError),
        ("x + tessera.Engine().tensor(A)", ValueError),
        ("tessera.Engine.attach()", RuntimeError),
        ("(tessera.Engine(memory_budget=64).tensor(A) * 2).numpy()", MemoryError),
    ],
)
def test_mistakes_raise_the_usual_errors(expression, error):
    x = tessera.tensor(A)
    with pytest.raises(error):
        eval(expression)
    np.testing.assert_array_equal((x * 2).numpy(), A * 2)


def test_tensors_keep_their_engine_until_it_is_closed():
    x = tessera.Engine().tensor(A) * 2
    np.testing.assert_array_equal(x, A * 2)
    x.engine.close()
    with pytest.raises(RuntimeError) as raised:
        (x + 1).numpy()
    assert raised.value.code == 9


def test_a_network_checks_its_inputs_and_serves_many_threads():
    net = tessera.Network(model("(float[N, 8, 5] x) => (float[N, 8, 5] y) { y = Mul(x, x) }"))
    assert (net.inputs[0].name, net.inputs[0].shape, net.outputs[0].dtype) == ("x", ("N", 8, 5), np.float32)
    for wrong in {}, {"z": A}, {"x": WHOLE}, {"x": A.T}:
        with pytest.raises(ValueError):
            net.run(wrong)
    with ThreadPoolExecutor(4) as pool:
        for i, (got,) in enumerate(pool.map(lambda i: net.run({"x": A + i}), range(40))):
            np.testing.assert_allclose(got, (A + i) ** 2, rtol=1e-6)


@pytest.mark.skipif("TESSERA_SHARED_DIR" not in os.environ, reason="the pretrained models are not there")
@pytest.mark.parametrize("name", ["models/ultraface_rfb320", "models/mnist"])
def test_a_pretrained_model_matches_its_reference(name):
    case = Path(os.environ["TESSERA_SHARED_DIR"], name)
    net = tessera.Network(case / "model.onnx")

    def stored(file):
        return numpy_helper.to_array(onnx.load_tensor(case / "test_data_set_0" / file))

    results = net.run({net.inputs[0].name: stored("input_0.pb")})
    assert len(results) == len(net.outputs)
    for i, got in enumerate(results):
        want = stored(f"output_{i}.pb")
        assert np.abs(got - want).max() <= 1e-3 * np.abs(want).max()


def test_other_threads_run_while_it_waits():
    x = tessera.tensor(np.ones((700, 700), np.float32))
    product, turns = x @ x @ x, []
    interval = sys.getswitchinterval()
    # Now only a call that gives up the GIL lets the main thread go on.
    sys.setswitchinterval(1000)
    try:
        reader = threading.Thread(target=lambda: turns.append(product[0, 0].item()))
        reader.start()
        turns.append("main")
        reader.join()
    finally:
        sys.setswitchinterval(interval)
    assert turns == ["main", 490000]


def test_threads_share_a_plan_and_may_outlive_the_interpreter():
    engine = tessera.Engine()
    x = engine.input(A.shape)
    plan = engine.compile([x], [x * 2])
    with ThreadPoolExecutor(3) as pool:
        for i, (got,) in enumerate(list(pool.map(lambda i: plan.run(A + i), range(60)))):
            np.testing.assert_array_equal(got, (A + i) * 2)
    assert got.engine == engine
    script = """
import tessera, threading, time
x = tessera.tensor([1.0])
def work():
    while True: (x + 1).numpy()
for _ in range(2): threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0


def test_a_forked_process_gets_an_error_and_can_exit():
    script = """
import tessera, os, sys, threading, time
x = tessera.tensor([1.0] * 999).eval()
def work():
    while True: (x + 1).numpy()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
if os.fork() == 0:
    for use in lambda: (x * 3).numpy(), tessera.Engine:
        try: use()
        except RuntimeError as error: print(error)
    sys.exit()
print(os.wait()[1], (x * 2).numpy()[0])"""
    ran = subprocess.run([sys.executable, "-c", script], timeout=60, capture_output=True, text=True)
    old_engine, new_engine, parent = ran.stdout.splitlines()
    assert "fork" in old_engine and "fork" in new_engine and parent == "0 2.0"


def test_frames_leak_nothing():
    class Heap(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]

    engine = tessera.Engine()
    frame, gain = engine.input(A.shape), engine.scalar_input()
    plan = engine.compile([frame, gain], [frame * gain])
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Heap
    sizes = []
    for count in 500, 10000:
        for i in range(count):
            assert tessera.Readback(plan.run(A, i)[0]).numpy()[0, 0, 0] == A[0, 0, 0] * i
        sizes.append(np.array([mallinfo().counts[7], sys.getallocatedblocks(), engine.texture_bytes]))
    assert (sizes[1] - sizes[0] <= [10000 * 16, 1000, 0]).all()


def test_a_notebook_shows_pictures():
    pixels = (A[..., :3] * 100).astype(np.uint8)
    np.testing.assert_array_equal(
        Image.open(io.BytesIO(tessera.tensor(pixels)._repr_png_())).convert("RGB"), pixels
    )
    assert tessera.tensor(A)._repr_png_() is None
    assert tessera.softmax.__doc__.startswith("softmax(x: ")


def test_the_manual_runs_and_fits_the_stub(tmp_path):
    (tmp_path / "net.onnx").write_bytes(model("(float[1, 3, H, W] x) => (float[] y) { y = Neg(x) }"))
    checks = """
assert np.array_equal(scores[0].transpose(1, 2, 0), -photo)
assert np.allclose(smooth, photo * 0.875) and np.allclose(warm, photo * [1, 0.9, 0.7])
assert result.shape == photo.shape and small.shape == (60, 80, 3) and pair.shape == (240, 640, 3)
assert np.allclose(values, np.sort(photo.mean(-1), None)[:-6:-1])
"""
    # The headless engine has its turn first, since it takes the thread's context.
    first, last = MANUAL.split("import moderngl")
    (tmp_path / "manual.py").write_text(
        first + checks + "import moderngl" + last + "assert target.read()[:4] == bytes([204] * 3 + [255])"
    )
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\n[mypy-moderngl]\nfollow_imports=skip\nfollow_imports_for_stubs=True"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(tessera.__file__).parents[1])}
    for command in (
        ["manual.py"],
        ["-m", "mypy", "--allow-redefinition", "--config-file=mypy.ini", "manual.py"],
    ):
        ran = subprocess.run(
            [sys.executable, *command], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert ran.returncode == 0 and not ran.stderr, ran.stdout + ran.stderr
