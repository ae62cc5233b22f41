#!/usr/bin/env python3
"""Times the cases of `tessera bench --large` and four networks in PyTorch, and prints both side by side.

All is float32 with TF32 off, timed by the rules in measure.hpp. The networks have random weights. They are
exported with PyTorch's output, and Tessera must reproduce that before it is timed.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import onnx  # type: ignore
import torch  # type: ignore
import torch.fx.experimental.optimization  # type: ignore
import torchvision  # type: ignore

Result = dict[str, Any]
Work = Callable[[], object]

MIN_SAMPLES, MAX_SAMPLES, BUDGET_SECONDS = 5, 50, 2.0
QUEUE_MS, MAX_QUEUED_RUNS = 20.0, 100
CHAIN_LAYERS = 8
SIDE = 8192
# These are held against the faster of the two copies.
BANDWIDTH_CASES = ("copy_8192", "transpose_8192", "add_8192", "row_sum_8192", "nhwc_to_nchw_256mb")


def median_ms(work: Work) -> float:
    def sample(runs: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(runs):
            work()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3 / runs

    sample(1)
    runs = int(min(max(QUEUE_MS / sample(1), 1), MAX_QUEUED_RUNS))
    times: list[float] = []
    deadline = time.perf_counter() + BUDGET_SECONDS
    while len(times) < MIN_SAMPLES or (len(times) < MAX_SAMPLES and time.perf_counter() < deadline):
        times.append(sample(runs))
    return sorted(times)[len(times) // 2]


def random(*shape: int) -> Any:
    return torch.rand(*shape).cuda() * 2 - 1


def op_cases() -> dict[str, Work]:
    a, b, c, copy = (random(SIDE, SIDE) for _ in range(4))
    small, nhwc, image = random(1024, 1024), random(1, 2048, 2048, 16), random(1, 32, 1024, 1024)
    left, right = random(4096, 4096), random(4096, 4096)
    weights = [random(32, 32, 3, 3) * 0.1 for _ in range(CHAIN_LAYERS)]

    def convolve(layers: int) -> object:
        x = image
        for layer in weights[:layers]:
            x = torch.nn.functional.conv2d(x, layer, padding=1)
        return x

    return {
        "copy_8192": lambda: copy.copy_(a),
        "transpose_8192": lambda: a.t().contiguous(),
        "tile_1024": lambda: small.repeat(8, 8),
        "add_8192": lambda: a + b,
        "row_sum_8192": lambda: a.sum(-1),
        "nhwc_to_nchw_256mb": lambda: nhwc.permute(0, 3, 1, 2).contiguous(),
        "chain_8192": lambda: torch.relu(a * b + c).sigmoid().tanh(),
        "softmax_8192": lambda: a.softmax(-1),
        "matmul_4096": lambda: left @ right,
        "conv3x3_1024": lambda: convolve(1),
        "conv3x3_1024_per_layer": lambda: convolve(CHAIN_LAYERS),
    }


def espcn() -> Any:
    nn = torch.nn
    layers = []
    for inputs, outputs, window in ((1, 64, 5), (64, 64, 3), (64, 32, 3)):
        layers += [nn.Conv2d(inputs, outputs, window, padding=window // 2), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv2d(32, 9, 3, padding=1), nn.PixelShuffle(3))


class RealEsrAnimeVideo(torch.nn.Module):  # type: ignore
    """The layers of realesr_animevideov3_x4."""

    def __init__(self) -> None:
        super().__init__()
        nn = torch.nn
        layers = []
        for inputs in [3] + [64] * 16:
            layers += [nn.Conv2d(inputs, 64, 3, padding=1), nn.PReLU(64)]
        self.detail = nn.Sequential(*layers, nn.Conv2d(64, 48, 3, padding=1), nn.PixelShuffle(4))

    def forward(self, x: Any) -> Any:
        return self.detail(x) + torch.nn.functional.interpolate(x, scale_factor=4.0, mode="nearest")


NETWORKS: dict[str, tuple[Callable[[], Any], tuple[int, ...]]] = {
    "mobilenet_v2": (torchvision.models.mobilenet_v2, (1, 3, 224, 224)),
    "resnet18": (torchvision.models.resnet18, (1, 3, 224, 224)),
    "espcn_640x360": (espcn, (1, 1, 360, 640)),
    "realesr_640x360": (RealEsrAnimeVideo, (1, 3, 360, 640)),
}


def make_network(name: str) -> tuple[Any, Any]:
    """A network and an input for it, on the CPU."""
    make, shape = NETWORKS[name]
    network = make()
    # Without statistics that suit the random weights, activations would dwindle to nothing.
    norms = [module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
    if norms:
        network.train()(torch.rand(4, *shape[1:]) * 2 - 1)
    return network.eval(), torch.rand(*shape) * 2 - 1


def export(network: Any, frame: Any, folder: Path) -> None:
    """Writes model.onnx and an input in the layout that `tessera check` reads."""
    (folder / "test_data_set_0").mkdir(parents=True, exist_ok=True)
    # Left to fold batch normalisation itself, the exporter writes a ResNet that gives other results.
    folded = torch.fx.experimental.optimization.fuse(network).eval()
    with contextlib.redirect_stdout(sys.stderr):
        torch.onnx.export(
            folded,
            (frame,),
            str(folder / "model.onnx"),
            input_names=["input"],
            output_names=["output"],
            opset_version=18,
            dynamo=True,
            external_data=False,
            verbose=False,
        )
    save_tensor(frame, "input", folder)


def save_tensor(tensor: Any, name: str, folder: Path) -> None:
    message = onnx.numpy_helper.from_array(tensor.cpu().numpy(), name)
    (folder / "test_data_set_0" / f"{name}_0.pb").write_bytes(message.SerializeToString())


def time_network(name: str, folder: Path) -> Result:
    network, frame = make_network(name)
    export(network, frame, folder)
    network, frame = network.cuda(), frame.cuda()
    save_tensor(network(frame), "output", folder)
    eager_ms = median_ms(lambda: network(frame))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        network(frame)
    graph_ms = median_ms(graph.replay)
    return {"name": name, "medianMs": min(eager_ms, graph_ms), "eagerMs": eager_ms, "graphMs": graph_ms}


def pytorch_results(only: list[str], models: Path) -> Iterator[Result]:
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    for name, work in op_cases().items():
        if not only or name in only:
            layers = CHAIN_LAYERS if name.endswith("_per_layer") else 1
            yield {"name": name, "medianMs": median_ms(work) / layers}
    for name in NETWORKS:
        if not only or name in only:
            yield time_network(name, models / name)


def tessera_results(
    tessera: str, flags: list[str], name: str, models: Path, portrait: Path | None
) -> list[Result]:
    def run(command: str, *arguments: str) -> "subprocess.CompletedProcess[str]":
        line = [tessera, command, *arguments, *flags]
        return subprocess.run(line, capture_output=True, text=True, check=False)

    def failure(process: "subprocess.CompletedProcess[str]") -> list[Result]:
        return [{"name": name, "error": (process.stdout + process.stderr).strip() or "no output"}]

    if name not in NETWORKS:
        process = run(
            "bench", "--json", "--only", name, *([f"--portrait-model={portrait}"] if portrait else [])
        )
    elif (checked := run("check", "--relative-to-max", str(models / name))).returncode != 0:
        return failure(checked)
    else:
        process = run(
            "bench", "--json", "--only", "model_resident", "--model", str(models / name / "model.onnx")
        )
    if not process.stdout:
        return failure(process)
    results: list[Result] = json.loads(process.stdout)
    return [{**results[0], "name": name}] if name in NETWORKS else results


def print_table(ours: list[Result], theirs: dict[str, Result]) -> None:
    copy_rates = [result.get("gigabytesPerSecond", 0.0) for result in ours if result["name"] == "copy_8192"]
    if "copy_8192" in theirs:
        copy_rates.append(2 * 4 * SIDE * SIDE / theirs["copy_8192"]["medianMs"] / 1e6)
    print(f"{'median':24}{'Tessera ms':>12}{'PyTorch ms':>12}{'speed-up':>10}")
    for result in ours:
        name = result["name"]
        if "error" in result:
            print(f"{name:24}FAILED: {result['error']}")
            continue
        row = f"{name:24}{result['medianMs']:12.4f}"
        if peer := theirs.get(name):
            row += f"{peer['medianMs']:12.4f}{peer['medianMs'] / result['medianMs']:9.2f}x"
            if "graphMs" in peer:
                row += f"  eager {peer['eagerMs']:.3f} ms, CUDA graph {peer['graphMs']:.3f} ms"
        if name in BANDWIDTH_CASES and copy_rates:
            row += f"  {result['gigabytesPerSecond'] / max(copy_rates):.0%} of copy bandwidth"
        print(row)
    print(f"\nPyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    for renderer in sorted({result["renderer"] for result in ours if "renderer" in result}):
        print(f"Tessera on {renderer}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags go to tessera.", allow_abbrev=False
    )
    parser.add_argument("--tessera", help="the tessera program; without it, prints PyTorch's times as JSON")
    parser.add_argument("--only", type=lambda text: text.split(","), default=[], metavar="A,B")
    parser.add_argument("--models", type=Path, help="a folder that keeps the exported networks")
    parser.add_argument("--portrait-model", type=Path, help="sinet_portrait, for the case background_blur")
    options, flags = parser.parse_known_args()
    if flags and not options.tessera:
        parser.error(f"{' '.join(flags)} needs --tessera")

    with tempfile.TemporaryDirectory() as scratch:
        models = options.models or Path(scratch)
        theirs = {result["name"]: result for result in pytorch_results(options.only, models)}
        if not options.tessera:
            print(json.dumps(list(theirs.values()), indent=2))
            return 0
        torch.cuda.empty_cache()
        ours: list[Result] = []
        for name in options.only or [
            *theirs,
            "plan_run",
            *(["background_blur"] if options.portrait_model else []),
        ]:
            ours += tessera_results(options.tessera, flags, name, models, options.portrait_model)
    print_table(ours, theirs)
    return 1 if any("error" in result for result in ours) else 0


if __name__ == "__main__":
    sys.exit(main())
