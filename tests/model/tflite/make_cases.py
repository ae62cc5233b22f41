"""Writes cases.bin, which holds small TFLite models with their inputs and results, and the fuzzer's seeds.

usage: python make_cases.py    (with conda-forge's tensorflow; the stored cases are from 2.19.1)

The file is a FlexBuffer: {cases: [{name, model, operators, inputs, outputs, steps}], files: {name: bytes}}.
"""

import re
from pathlib import Path
from typing import Any

import converted_cases
import custom_cases
import faulty_files
import layer_cases
import numpy as np
import storage_cases
import tensor_cases
from converted_cases import tf
from custom_cases import flexbuffers
from model_writer import Array, Case, schema

FOLDER = Path(__file__).resolve().parent
BUILTIN_NAMES = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}
SEEDS = {
    "branch_in_loop": "WHILE around IF",
    "detections": "detections in uint8",
    "keypoints": "converted keypoints",
    "landmarks": "Landmarks2TransformMatrix 2",
    "lstm": "UNIDIRECTIONAL_SEQUENCE_LSTM .* peepholes projection",
    "quantized": "DEPTHWISE_CONV_2D int8",
    "slice": "STRIDED_SLICE .* newAxisMask",
    "sparse": "CONV_2D .* sparse in float16",
    "upsampling": "Convolution2DTransposeBias",
}


def interpreted(case: Case) -> list[Array]:
    kernels = tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = tf.lite.Interpreter(model_content=case.model, experimental_op_resolver_type=kernels)
    ports = [port["index"] for port in interpreter.get_input_details()]
    for port, x in zip(ports, case.inputs, strict=True):
        interpreter.resize_tensor_input(port, x.shape)
    interpreter.allocate_tensors()
    for port, x in zip(ports, case.inputs, strict=True):
        interpreter.set_tensor(port, x)
    interpreter.invoke()
    outputs = [
        np.zeros(port["shape"], port["dtype"])
        if 0 in port["shape"]
        else interpreter.get_tensor(port["index"])
        for port in interpreter.get_output_details()
    ]
    if case.name.startswith("detections"):
        # The interpreter does not write the rows after the last detection.
        rows = int(outputs[3][0]) * (2 if "max_classes_per_detection" in case.name else 1)
        for output in outputs[:3]:
            output[:, rows:] = 0
    return outputs


def stored(array: Array) -> list[Any]:
    """In the dtype that Tessera's ports have."""
    wide = array.astype("int32") if array.dtype.name in ("int8", "int16") else array
    return [wide.dtype.name, list(wide.shape), wide.tobytes()]


def record(case: Case) -> dict[str, Any]:
    codes = schema.ModelT.InitFromPackedBuf(case.model, 0).operatorCodes
    return {
        "name": case.name,
        "model": case.model,
        "operators": [c.customCode.decode() if c.customCode else BUILTIN_NAMES[c.builtinCode] for c in codes],
        "inputs": [stored(x) for x in case.inputs],
        "outputs": [stored(x) for x in case.expected or interpreted(case)],
        "steps": case.steps,
    }


def main() -> None:
    families = (tensor_cases, layer_cases, storage_cases, custom_cases, converted_cases)
    cases = [case for family in families for case in family.all_cases()]
    records = []
    for case in cases:
        try:
            records.append(record(case))
        except (RuntimeError, ValueError) as error:
            print(f"{case.name}: {error}")
    (FOLDER / "cases.bin").write_bytes(
        flexbuffers.Dumps({"cases": records, "files": faulty_files.all_files()})
    )
    corpus = FOLDER.parents[1] / "fuzz/corpus/tflite"
    corpus.mkdir(exist_ok=True)
    for name, pattern in SEEDS.items():
        (corpus / name).write_bytes(next(case.model for case in cases if re.match(pattern, case.name)))
    if len(records) < len(cases):
        raise SystemExit("The interpreter refused some cases.")


if __name__ == "__main__":
    main()
