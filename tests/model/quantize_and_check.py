"""Quantises a face detector in ONNX Runtime's three forms, and holds Tessera to ONNX Runtime's results.

usage: quantize_and_check.py TESSERA SHARED_DIR WORK_DIR
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

FORMS = ("qdq", "qoperator", "dynamic")


class OnePicture:
    """Calibration data."""

    def __init__(self, picture: Any) -> None:
        self.feeds = iter([{"input": picture}])

    def get_next(self) -> dict[str, Any] | None:
        return next(self.feeds, None)


def quantize(source: Path, picture: Any, work: Path) -> None:
    model = onnx.load(source)
    weights = {weight.name for weight in model.graph.initializer}
    inputs = [port for port in model.graph.input if port.name not in weights]
    model.graph.ClearField("input")
    model.graph.input.extend(inputs)
    model.ir_version = 8
    # Scales for each channel need opset 13.
    onnx.save(onnx.version_converter.convert_version(model, 13), work / "converted.onnx")
    quantization.quant_pre_process(work / "converted.onnx", work / "float.onnx", skip_symbolic_shape=True)
    # In QOperator, weights by channel are int8, with which ONNX Runtime saturates where there is no VNNI.
    for form, layout, integers in (
        ("qdq", quantization.QuantFormat.QDQ, quantization.QuantType.QInt8),
        ("qoperator", quantization.QuantFormat.QOperator, quantization.QuantType.QUInt8),
    ):
        quantization.quantize_static(
            work / "float.onnx",
            work / f"{form}.onnx",
            OnePicture(picture),
            quant_format=layout,
            activation_type=integers,
            weight_type=integers,
            per_channel=form == "qdq",
        )
    quantization.quantize_dynamic(
        work / "float.onnx", work / "dynamic.onnx", weight_type=quantization.QuantType.QUInt8
    )


def all_results(path: Path, picture: Any) -> dict[str, Any]:
    model = onnx.load(path)
    model.graph.ClearField("output")
    names = [name for node in model.graph.node for name in node.output]
    model.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(model.SerializeToString(), options)
    return dict(zip(names, session.run(None, {"input": picture}), strict=True))


def write_layers(path: Path, picture: Any, folder: Path) -> int:
    """Writes a case where each layer reads ONNX Runtime's integers and gives its own. Returns how many."""
    cuts = {
        name: values
        for name, values in all_results(path, picture).items()
        if values.dtype in (np.int8, np.uint8)
    }
    model = onnx.load(path)
    graph = model.graph
    for node in graph.node:
        node.input[:] = [f"given {name}" if name in cuts else name for name in node.input]
    graph.ClearField("output")
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save_tensor(numpy_helper.from_array(picture), data / "input_0.pb")
    for i, (name, values) in enumerate(cuts.items()):
        given = numpy_helper.from_array(values)
        graph.input.append(helper.make_tensor_value_info(f"given {name}", given.data_type, values.shape))
        graph.node.append(helper.make_node("Cast", [name], [f"steps {name}"], to=TensorProto.FLOAT))
        graph.output.append(helper.make_tensor_value_info(f"steps {name}", TensorProto.FLOAT, values.shape))
        onnx.save_tensor(given, data / f"input_{i + 1}.pb")
        onnx.save_tensor(numpy_helper.from_array(values.astype(np.float32)), data / f"output_{i}.pb")
    onnx.save(model, folder / "model.onnx")
    return len(cuts)


def constant_bytes(tessera: str, path: Path) -> int:
    plans = subprocess.check_output([tessera, "bench", "--plans", "--model", path], text=True)
    return int(re.findall(r"(\d+) constant bytes", plans)[0])


def faces(tessera: str, path: Path, photograph: Path) -> list[dict[str, float]]:
    flags = ["--scale", "1", "--mean", "127", "--std", "128", "--boxes", "scores,boxes"]
    line = subprocess.check_output([tessera, "run", photograph, "--model", path, *flags])
    return list(json.loads(line)["boxes"])


def checks(tessera: str, shared: Path, work: Path) -> Iterator[tuple[bool, str]]:
    source = shared / "models/ultraface_rfb320"
    photograph = shared / "images/astronaut.png"
    picture = numpy_helper.to_array(onnx.load_tensor(source / "test_data_set_0/input_0.pb"))
    work.mkdir(parents=True, exist_ok=True)
    quantize(source / "model.onnx", picture, work)
    (face,) = faces(tessera, work / "float.onnx", photograph)
    weights = [numpy_helper.to_array(weight) for weight in onnx.load(work / "float.onnx").graph.initializer]
    float_bytes = sum(weight.nbytes for weight in weights if weight.ndim == 4)
    # Such as biases, and the boxes' priors. All that quantisation adds, such as scales, counts as weights.
    other_bytes = constant_bytes(tessera, work / "float.onnx") - float_bytes
    for form in FORMS:
        path = work / f"{form}.onnx"
        layers = write_layers(path, picture, work / form)
        status = subprocess.call([tessera, "check", "--atol", "1", "--rtol", "0", work / form])
        yield status == 0 and layers >= 40, f"{form}: {layers} results within one step"
        found = faces(tessera, path, photograph)
        is_near = len(found) == 1 and all(
            abs(found[0][edge] - face[edge]) < 10 for edge in ("x1", "y1", "x2", "y2")
        )
        yield is_near, f"{form}: {found}, for {face}"
        share = (constant_bytes(tessera, path) - other_bytes) / float_bytes
        yield share <= 0.3, f"{form}: weights take {share:.3f} of their float memory"


def main() -> int:
    outcomes = []
    for holds, description in checks(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])):
        print("ok  " if holds else "FAIL", description, flush=True)
        outcomes.append(holds)
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
