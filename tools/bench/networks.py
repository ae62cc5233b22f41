#!/usr/bin/env python3
"""Usage: networks.py FOLDER [NAME...]

Exports the benchmark's networks as users export theirs, in the layout that `tessera check` reads. The weights
are random, and such that every layer shows in the output. The stored output is PyTorch's, from the CPU.
"""

import contextlib
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import onnx  # type: ignore
import torch  # type: ignore
import torch.fx.experimental.optimization  # type: ignore
from torch import nn
from torchvision import models  # type: ignore


def espcn() -> Any:
    layers = []
    for inputs, outputs, window in ((1, 64, 5), (64, 64, 3), (64, 32, 3)):
        layers += [nn.Conv2d(inputs, outputs, window, padding=window // 2), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv2d(32, 9, 3, padding=1), nn.PixelShuffle(3))


class RealEsrAnimeVideo(nn.Module):  # type: ignore
    """The layers of realesr_animevideov3_x4."""

    def __init__(self) -> None:
        super().__init__()
        layers = []
        for inputs in [3] + [64] * 16:
            layers += [nn.Conv2d(inputs, 64, 3, padding=1), nn.PReLU(64)]
        self.detail = nn.Sequential(*layers, nn.Conv2d(64, 48, 3, padding=1), nn.PixelShuffle(4))

    def forward(self, x: Any) -> Any:
        return self.detail(x) + nn.functional.interpolate(x, scale_factor=4.0, mode="nearest")


class UNet(nn.Module):  # type: ignore
    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256)) -> None:
        super().__init__()

        def twice(inputs: int, outputs: int) -> Any:
            first, second = (nn.Conv2d(width, outputs, 3, padding=1) for width in (inputs, outputs))
            return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())

        self.down = nn.ModuleList(twice(*pair) for pair in pairwise((3, *widths)))
        self.lift = nn.ModuleList(nn.ConvTranspose2d(wide, narrow, 2, 2) for narrow, wide in pairwise(widths))
        self.up = nn.ModuleList(twice(2 * width, width) for width in widths[:-1])
        self.last = nn.Conv2d(widths[0], 3, 1)

    def forward(self, x: Any) -> Any:
        levels = [self.down[0](x)]
        for block in self.down[1:]:
            levels.append(block(torch.max_pool2d(levels[-1], 2)))
        x = levels.pop()
        for lift, block in zip(self.lift[::-1], self.up[::-1], strict=True):
            x = block(torch.cat([lift(x), levels.pop()], 1))
        return self.last(x)


class DepthAnything(nn.Module):  # type: ignore
    def __init__(self) -> None:
        super().__init__()
        import transformers  # type: ignore

        config = transformers.DepthAnythingConfig(initializer_range=0.05)
        self.network = transformers.DepthAnythingForDepthEstimation(config)

    def forward(self, x: Any) -> Any:
        return self.network(x).predicted_depth


def vit() -> Any:
    network = models.vit_b_16()
    nn.init.normal_(network.heads.head.weight, std=0.02)  # It starts as zeros.
    return network


PICTURE = (1, 3, 224, 224)
NETWORKS: dict[str, tuple[Callable[[], Any], tuple[int, ...]]] = {
    "vit_b_16": (vit, PICTURE),
    "swin_t": (models.swin_t, PICTURE),
    "convnext_tiny": (lambda: models.convnext_tiny(layer_scale=0.3), PICTURE),
    "depth_anything_s": (DepthAnything, (1, 3, 518, 518)),
    "resnet50_batch16": (models.resnet50, (16, 3, 224, 224)),
    "resnet50": (models.resnet50, PICTURE),
    "efficientnet_b0": (models.efficientnet_b0, PICTURE),
    "unet_720p": (UNet, (1, 3, 720, 1280)),
    "mobilenet_v2": (models.mobilenet_v2, PICTURE),
    "resnet18": (models.resnet18, PICTURE),
    "espcn_640x360": (espcn, (1, 1, 360, 640)),
    "realesr_640x360": (RealEsrAnimeVideo, (1, 3, 360, 640)),
}


def batch_norms(network: Any) -> list[Any]:
    return [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]


def make_network(name: str) -> tuple[Any, Any]:
    """A network and an input for it, on the CPU."""
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    make, shape = NETWORKS[name]
    network = make()
    # Without statistics that suit the random weights, activations would dwindle to nothing.
    if norms := batch_norms(network):
        for norm in norms:
            norm.momentum = 1.0
        network.train()(torch.rand(4, *shape[1:]))
    return network.eval(), torch.rand(*shape)


def export(folder: Path) -> None:
    """The folder's name is the network's."""
    torch.set_num_threads(2)
    network, frame = make_network(folder.name)
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    for name, tensor in {"input": frame, "output": network(frame)}.items():
        onnx.save_tensor(onnx.numpy_helper.from_array(tensor.numpy(), name), data / f"{name}_0.pb")
    if batch_norms(network):
        # Left to fold batch normalisation itself, the exporter writes a ResNet that gives other results.
        network = torch.fx.experimental.optimization.fuse(network).eval()
    with contextlib.redirect_stdout(sys.stderr):
        path = str(folder / "model.onnx")
        torch.onnx.export(network, (frame,), path, input_names=["input"], external_data=False, verbose=False)


def export_missing(folder: Path, names: Iterable[str]) -> None:
    missing = [folder / name for name in names if not (folder / name / "model.onnx").exists()]
    if missing:
        with multiprocessing.get_context("spawn").Pool(min(len(missing), os.cpu_count() or 1)) as pool:
            pool.map(export, missing, chunksize=1)


if __name__ == "__main__":
    export_missing(Path(sys.argv[1]), sys.argv[2:] or NETWORKS)
