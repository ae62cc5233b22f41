"""Writes a tiny ONNX model that redraws a picture in neon: make_model.py OUT.onnx

It has a network's usual layers, but its weights are set here and not trained. Like most picture-to-picture
models, it takes and gives RGB in 0..1, as [batch, 3, height, width].
"""

import sys

import numpy as np
import onnx  # type: ignore
from onnx import helper, numpy_helper


def weights() -> list[onnx.TensorProto]:
    across = np.outer([1, 2, 1], [-1, 0, 1])
    bell = np.exp(-(np.arange(-6, 7) ** 2) / 18)
    bell /= bell.sum()
    # Upright edges turn pink and level ones blue, and each keeps some of the colour that it was found in.
    tints = np.tile([[0.3, 0.0], [0.02, 0.2], [0.16, 0.28]], 3) + 0.35 * np.repeat(np.eye(3), 2, axis=1)
    arrays = {
        "sobel": np.tile([across, across.T], (3, 1, 1)).reshape(6, 1, 3, 3),
        "tints": tints.reshape(3, 6, 1, 1),
        "floor": np.full(3, -0.08),
        "bell_across": np.tile(bell, 3).reshape(3, 1, 1, 13),
        "bell_down": np.tile(bell, 3).reshape(3, 1, 13, 1),
        "night": np.array([0.12, 0.08, 0.25]).reshape(3, 1, 1),
    }
    border = numpy_helper.from_array(np.array([0, 0, 1, 1] * 2, np.int64), "border")
    return [border, *(numpy_helper.from_array(a.astype(np.float32), name) for name, a in arrays.items())]


def model() -> onnx.ModelProto:
    nodes = [
        helper.make_node("Pad", ["picture", "border"], ["padded"], mode="edge"),
        helper.make_node("Conv", ["padded", "sobel"], ["slopes"], group=3),
        helper.make_node("Abs", ["slopes"], ["edges"]),
        helper.make_node("Conv", ["edges", "tints", "floor"], ["tinted"]),
        helper.make_node("Relu", ["tinted"], ["lines"]),
        helper.make_node("Conv", ["lines", "bell_across"], ["smear"], group=3, pads=[0, 6, 0, 6]),
        helper.make_node("Conv", ["smear", "bell_down"], ["glow"], group=3, pads=[6, 0, 6, 0]),
        helper.make_node("Mul", ["picture", "night"], ["dimmed"]),
        helper.make_node("Sum", ["lines", "glow", "dimmed"], ["light"]),
        helper.make_node("Tanh", ["light"], ["neon"]),
    ]
    picture, neon = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", 3, "height", "width"])
        for name in ("picture", "neon")
    )
    graph = helper.make_graph(nodes, "neon", [picture], [neon], weights())
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    onnx.save(model(), sys.argv[1])
