#!/usr/bin/env python3
"""Times the cases of `tessera bench --large` and the networks of networks.py in PyTorch, beside Tessera.

PyTorch computes in float32 with TF32 off, and is timed by the rules in measure.hpp. Tessera must reproduce a
network's output before it is timed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch  # type: ignore
import torchvision  # type: ignore
from networks import NETWORKS, export_missing, make_network

Result = dict[str, Any]
Work = Callable[[], object]

MIN_SAMPLES, MAX_SAMPLES, BUDGET_SECONDS = 5, 50, 0.5
QUEUE_MS, MAX_QUEUED_RUNS = 20.0, 100
CHAIN_LAYERS = 8
SIDE = 8192
# Rows, columns and depth, as vision transformers have them.
PRODUCTS = ((197, 3072, 768), (197, 768, 3072), (1370, 1536, 384), (1370, 384, 1536))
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
    weights = [random(32, 32, 3, 3) * 0.1 for _ in range(CHAIN_LAYERS)]

    def convolve(layers: int) -> object:
        x = image
        for layer in weights[:layers]:
            x = torch.nn.functional.conv2d(x, layer, padding=1)
        return x

    def product(rows: int, columns: int, depth: int) -> Work:
        first, second = random(rows, depth), random(depth, columns)
        return lambda: first @ second

    heads = [random(1, 6, 1370, 64) for _ in range(3)]
    return {
        "copy_8192": lambda: copy.copy_(a),
        "transpose_8192": lambda: a.t().contiguous(),
        "tile_1024": lambda: small.repeat(8, 8),
        "add_8192": lambda: a + b,
        "row_sum_8192": lambda: a.sum(-1),
        "nhwc_to_nchw_256mb": lambda: nhwc.permute(0, 3, 1, 2).contiguous(),
        "chain_8192": lambda: torch.relu(a * b + c).sigmoid().tanh(),
        "softmax_8192": lambda: a.softmax(-1),
        "matmul_4096": product(4096, 4096, 4096),
        **{f"matmul_{m}x{n}x{k}": product(m, n, k) for m, n, k in PRODUCTS},
        "attention_6x1370x64": lambda: torch.nn.functional.scaled_dot_product_attention(*heads),
        "conv3x3_1024": lambda: convolve(1),
        "conv3x3_1024_per_layer": lambda: convolve(CHAIN_LAYERS),
    }


def pipeline_cases() -> dict[str, Work]:
    corners, sides, scores = random(8400, 2), random(8400, 2), random(8400)
    boxes = torch.cat([corners, corners + 0.3 + 0.1 * sides], 1)

    def suppress() -> object:
        passing = (scores > 1 - 2 / 28).nonzero()[:, 0]
        return torchvision.ops.nms(boxes[passing], scores[passing], 0.5)

    frame = random(1, 3, 1080, 1920)
    places = [(box * 53 % 1696, box * 101 % 856) for box in range(32)]
    regions = torch.tensor([[0.0, x, y, x + 224, y + 224] for x, y in places]).cuda()
    signal, values = torch.complex(random(2048, 2048), random(2048, 2048)), random(1 << 20)
    cells, amounts = torch.arange(16384).cuda() * 1597 % 4096, random(16384)
    return {
        "nms_8400": suppress,
        "crops_32": lambda: torchvision.ops.roi_align(frame, regions, 112, sampling_ratio=1, aligned=True),
        "fft_2048": lambda: torch.fft.fft2(signal),
        "sort_1m": lambda: values.sort(),
        "argsort_1m": lambda: values.sort(),
        "scatter_add_16384": lambda: amounts.new_zeros(4096).index_add_(0, cells, amounts),
    }


def graph_ms(work: Work) -> float:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return median_ms(graph.replay)


def allow_tf32(allowed: bool) -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allowed


def time_network(name: str) -> Result:
    network, frame = (part.cuda() for part in make_network(name))
    times = {"eagerMs": median_ms(lambda: network(frame)), "graphMs": graph_ms(lambda: network(frame))}
    times["medianMs"] = min(times.values())
    allow_tf32(True)
    times["tf32Ms"] = graph_ms(lambda: network(frame))
    allow_tf32(False)
    network, frame = network.half(), frame.half()
    return {"name": name, **times, "halfMs": graph_ms(lambda: network(frame))}


def pytorch_results(only: list[str]) -> Iterator[Result]:
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    allow_tf32(False)
    for name, work in (op_cases() | pipeline_cases()).items():
        if not only or name in only:
            layers = CHAIN_LAYERS if name.endswith("_per_layer") else 1
            # A graph cannot hold a wait for a count.
            timers = [median_ms] if name == "nms_8400" else [median_ms, graph_ms]
            yield {"name": name, "medianMs": min(timer(work) for timer in timers) / layers}
    for name in NETWORKS:
        if not only or name in only:
            yield time_network(name)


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
        return list(json.loads(process.stdout)) if process.stdout else failure(process)
    # The bounds of measure.hpp.
    tolerance = "2e-2" if any(flag.endswith("f16") for flag in flags) else "1e-3"
    checked = run("check", "--relative-to-max", "--rtol", tolerance, str(models / name))
    if checked.returncode != 0:
        return failure(checked)
    process = run("bench", "--json", "--only", "model_resident", "--model", str(models / name / "model.onnx"))
    return [{**json.loads(process.stdout)[0], "name": name}] if process.stdout else failure(process)


def print_table(ours: list[Result], theirs: dict[str, Result]) -> None:
    copy_rates = [result.get("gigabytesPerSecond", 0.0) for result in ours if result["name"] == "copy_8192"]
    if "copy_8192" in theirs:
        copy_rates.append(2 * 4 * SIDE * SIDE / theirs["copy_8192"]["medianMs"] / 1e6)
    print(f"{'median':24}{'Tessera ms':>12}{'PyTorch ms':>12}{'speed-up':>10}")
    gains = []
    for result in ours:
        name = result["name"]
        if "error" in result:
            print(f"{name:24}FAILED: {result['error']}")
            continue
        row = f"{name:24}{result['medianMs']:12.4f}"
        if peer := theirs.get(name):
            row += f"{peer['medianMs']:12.4f}{peer['medianMs'] / result['medianMs']:9.2f}x"
            if "graphMs" in peer:
                row += f"  with tensor cores: TF32 {peer['tf32Ms']:.3f} ms, float16 {peer['halfMs']:.3f} ms"
                gains.append(peer["medianMs"] / result["medianMs"])
        if name in BANDWIDTH_CASES and copy_rates:
            row += f"  {result['gigabytesPerSecond'] / max(copy_rates):.0%} of copy bandwidth"
        print(row)
    if gains:
        print(f"{f'geometric mean of {len(gains)} networks':48}{statistics.geometric_mean(gains):9.2f}x")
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
        theirs = {result["name"]: result for result in pytorch_results(options.only)}
        if not options.tessera:
            print(json.dumps(list(theirs.values()), indent=2))
            return 0
        torch.cuda.empty_cache()
        export_missing(models, [name for name in theirs if name in NETWORKS])
        ours: list[Result] = []
        for name in options.only or [
            *theirs,
            *(f"{kind}_radius_{radius}" for kind in ("box", "guided") for radius in (4, 64)),
            "plan_run",
            *(["background_blur"] if options.portrait_model else []),
        ]:
            ours += tessera_results(options.tessera, flags, name, models, options.portrait_model)
    print_table(ours, theirs)
    return 1 if any("error" in result for result in ours) else 0


if __name__ == "__main__":
    sys.exit(main())
