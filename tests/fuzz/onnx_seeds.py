"""Usage: onnx_seeds.py FOLDER. Writes seeds for the ONNX fuzzer.

Most are ONNX's backend tests with their inputs as weights: all of them, or all but the first. An operator
such as Slice gets no further than its settings while those have no values.
"""

import sys
from pathlib import Path

import onnx  # type: ignore
from onnx import helper, numpy_helper, parser

CASES = Path("/usr/share/libonnx-testdata/data")
MAX_BYTES = 2048

# What the backend tests lack: functions, the folding of layers, newer operators, sparse and external weights.
NETWORK = """
<ir_version: 8, opset_import: ["": 17]>
network (float[1, 2, 4, 4] x) => (float[] y)
<float[2, 1, 1, 2] w = {1.0, 2.0, 3.0, 4.0}, float[2] c = {1.0, 2.0}> {
  same = Identity(w)
  a = Conv<group = 2, pads = [0, 0, 0, 1], strides = [1, 1], dilations = [1, 1]>(x, same, c)
  b = BatchNormalization(a, c, c, c, c)
  d = ConvTranspose<group = 2, pads = [0, 0, 0, 0], strides = [1, 2], dilations = [1, 1]>(b, w)
  e = Mul(d, sparse)
  f = own.Block<slope = 0.5>(e)
  g = MaxPool<kernel_shape = [2, 2], strides = [2, 2], pads = [0, 0, 0, 0]>(f)
  h = GroupNormalization<num_groups = 2>(g, c, external)
  i = RMSNormalization<axis = 2>(h, h)
  j = Swish<alpha = 2.0>(i)
  y = Concat<axis = 1>(g, j)
}
<domain: "own", opset_import: ["": 17]>
Block <slope> (in) => (out) { t = own.Inner(in) out = LeakyRelu<alpha: float = @slope>(t) }
<domain: "own", opset_import: ["": 17]>
Inner (in) => (out) { two = Constant<value_float = 2.0>() out = Pow(in, two) }
"""


def network() -> bytes:
    model = parser.parse_model(NETWORK)
    values = helper.make_tensor("sparse", onnx.TensorProto.FLOAT, [1], [3])
    places = helper.make_tensor("", onnx.TensorProto.INT64, [1], [1])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2, 1, 1]))
    external = model.graph.initializer.add(name="external", data_type=onnx.TensorProto.FLOAT, dims=[2])
    external.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": "weights", "offset": "4", "length": "8"}.items():
        external.external_data.add(key=key, value=value)
    return bytes(model.SerializeToString())


def with_weights(case: Path, first: int) -> bytes:
    model = onnx.load(str(case / "model.onnx"))
    for path in sorted(case.glob("test_data_set_0/input_*.pb"))[first:]:
        port = model.graph.input[int(path.stem.removeprefix("input_"))]
        if not port.type.HasField("tensor_type") or path.stat().st_size > MAX_BYTES:
            continue
        tensor = onnx.load_tensor(str(path))
        if tensor.data_type in (onnx.TensorProto.FLOAT, onnx.TensorProto.INT64):
            # The mutator changes numbers in typed fields, not in raw data.
            values = numpy_helper.to_array(tensor).flatten().tolist()
            tensor = helper.make_tensor("", tensor.data_type, tensor.dims, values)
        tensor.name = port.name
        model.graph.initializer.append(tensor)
    return bytes(model.SerializeToString())


def main() -> None:
    seeds = {"network": network()}
    for path in CASES.glob("*/*/model.onnx"):
        for first in (0, 1):
            seeds[f"{path.parent.name}-{first}"] = with_weights(path.parent, first)
    for name, seed in seeds.items():
        if len(seed) <= MAX_BYTES:
            (Path(sys.argv[1]) / name).write_bytes(seed)


main()
