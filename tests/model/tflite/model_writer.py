"""Writes TFLite files from expressions, with TensorFlow's own schema, so that any option can be set."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import numpy.typing as npt

flatbuffers: Any = importlib.import_module("flatbuffers")
schema: Any = importlib.import_module("tensorflow.lite.python.schema_py_generated")

Array = npt.NDArray[Any]
random = np.random.default_rng(1)
BLOCK_SIZE = 32

# The tables of options that are not named after their operators.
OPTION_TABLES = {
    "Pool2D": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "Reducer": "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL",
    "Conv3D": "CONV_3D_TRANSPOSE",
    "L2Norm": "L2_NORMALIZATION",
    "SequenceRNN": "UNIDIRECTIONAL_SEQUENCE_RNN",
    "Random": "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL",
}


@dataclass(eq=False)
class Tensor:
    """An input if it has values and is not constant. The interpreter finds the shapes of results."""

    dtype: str = "float32"
    shape: Sequence[int] = ()
    values: Array | None = None
    is_constant: bool = False
    is_variable: bool = False
    scale: Sequence[float] = ()
    zero_point: int = 0
    axis: int = 0
    block_scales: "Tensor | None" = None
    sparsity: Any = None
    source: "Operator | None" = None


@dataclass(eq=False)
class Operator:
    name: str
    inputs: list[Tensor | None]
    options: dict[str, Any]
    custom: bytes | None
    version: int
    outputs: list[Tensor] = field(default_factory=list)


@dataclass(eq=False)
class Subgraph:
    inputs: list[Tensor]
    outputs: list[Tensor]


@dataclass
class Case:
    """`expected` is the interpreter's unless it is given. Integers may be off by `steps`."""

    name: str
    model: bytes
    inputs: list[Array]
    steps: int = 0
    expected: list[Array] | None = None


def given(values: Any, dtype: str = "") -> Tensor:
    array = np.asarray(values)
    own = array.dtype.name
    array = array.astype(dtype or {"float64": "float32", "int64": "int32"}.get(own, own))
    return Tensor(array.dtype.name, array.shape, array)


def fixed(values: Any, dtype: str = "") -> Tensor:
    return replace(values if isinstance(values, Tensor) else given(values, dtype), is_constant=True)


def floats(*shape: int, low: float = -2, high: float = 2) -> Tensor:
    return given(random.uniform(low, high, shape))


def weights(*shape: int) -> Tensor:
    return fixed(floats(*shape, low=-1, high=1))


def integers(*shape: int, low: int = -9, high: int = 9, dtype: str = "int32") -> Tensor:
    return given(random.integers(low, high + 1, shape), dtype)


def truths(*shape: int) -> Tensor:
    return integers(*shape, low=0, high=1, dtype="bool")


def ops(
    name: str,
    /,
    *inputs: Any,
    out: Sequence[Tensor],
    custom: bytes | None = None,
    version: int = 1,
    **options: Any,
) -> list[Tensor]:
    """Numbers and lists become constants. The results have the types of `out`."""
    tensors = [x if x is None or isinstance(x, Tensor) else fixed(x) for x in inputs]
    node = Operator(name, tensors, options, custom, version)
    node.outputs = [Tensor(x.dtype, scale=x.scale, zero_point=x.zero_point, source=node) for x in out]
    return node.outputs


def op(name: str, /, *inputs: Any, out: Tensor | str | None = None, **options: Any) -> Tensor:
    """Its one result has the type of `out`, or else of the first input."""
    return ops(name, *inputs, out=[Tensor(out) if isinstance(out, str) else out or inputs[0]], **options)[0]


def shaped(tensor: Tensor, *shape: int) -> Tensor:
    tensor.shape = shape
    return tensor


class Writer:
    def __init__(self) -> None:
        self.model = schema.ModelT()
        self.model.version = 3
        self.model.operatorCodes, self.model.subgraphs = [], []
        self.model.buffers = [schema.BufferT()]
        self.codes: list[tuple[str, int]] = []

    def code(self, node: Operator) -> int:
        if (node.name, node.version) not in self.codes:
            self.codes.append((node.name, node.version))
            code = schema.OperatorCodeT()
            code.builtinCode = getattr(schema.BuiltinOperator, node.name if node.custom is None else "CUSTOM")
            code.deprecatedBuiltinCode = min(code.builtinCode, 127)
            code.customCode = None if node.custom is None else node.name
            code.version = node.version
            self.model.operatorCodes.append(code)
        return self.codes.index((node.name, node.version))

    def tensor(self, tensor: Tensor) -> Any:
        table = schema.TensorT()
        table.type = getattr(schema.TensorType, tensor.dtype.upper())
        table.shape, table.isVariable, table.sparsity = (
            list(tensor.shape),
            tensor.is_variable,
            tensor.sparsity,
        )
        if tensor.scale:
            table.quantization = schema.QuantizationParametersT()
            table.quantization.scale = list(tensor.scale)
            table.quantization.zeroPoint = [tensor.zero_point] * len(tensor.scale)
            table.quantization.quantizedDimension = tensor.axis
        if tensor.is_constant and tensor.values is not None:
            table.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(tensor.values.tobytes(), np.uint8)
        return table

    def operator(self, node: Operator) -> Any:
        table = schema.OperatorT()
        table.opcodeIndex = self.code(node)
        if node.custom is not None:
            table.customOptions = list(node.custom)
            return table
        plain = node.name.replace("_", "").lower()
        wanted = next((k.lower() for k, names in OPTION_TABLES.items() if node.name in names.split()), plain)
        for suffix in ("", "2"):
            for kind, number in vars(getattr(schema, "BuiltinOptions" + suffix)).items():
                if kind.lower() == wanted + "options":
                    options = getattr(schema, kind + "T")()
                    for key, value in node.options.items():
                        getattr(options, key)
                        setattr(options, key, self.subgraph(value) if isinstance(value, Subgraph) else value)
                    setattr(table, f"builtinOptions{suffix}Type", number)
                    setattr(table, f"builtinOptions{suffix}", options)
                    return table
        assert not node.options, node.name
        return table

    def subgraph(self, graph: Subgraph) -> int:
        """Adds to the graph's inputs those that it does not list."""
        table = schema.SubGraphT()
        table.operators = []
        index = len(self.model.subgraphs)
        self.model.subgraphs.append(table)
        tensors = list(graph.inputs)

        def place(tensor: Tensor | None) -> int:
            if tensor is None:
                return -1
            if tensor not in tensors and tensor.source:
                inputs = [place(x) for x in tensor.source.inputs]
                node = self.operator(tensor.source)
                node.inputs = inputs
                node.outputs = [len(tensors) + i for i in range(len(tensor.source.outputs))]
                tensors.extend(tensor.source.outputs)
                table.operators.append(node)
            elif tensor not in tensors:
                tensors.append(tensor)
                if not tensor.is_constant and not tensor.is_variable:
                    graph.inputs.append(tensor)
            return tensors.index(tensor)

        table.outputs = [place(x) for x in graph.outputs]
        table.inputs = [place(x) for x in graph.inputs]
        blocks = {x: place(x.block_scales) for x in list(tensors)}
        table.tensors = [self.tensor(x) for x in tensors]
        for tensor, stored in zip(tensors, table.tensors, strict=True):
            if tensor.block_scales:
                details = schema.BlockwiseQuantizationT()
                details.scales, details.zeroPoints, details.blockSize = blocks[tensor], -1, BLOCK_SIZE
                stored.quantization.detailsType, stored.quantization.details = 2, details
        return index


def packed(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def case(name: str, *outputs: Tensor, steps: int = 0, expected: Sequence[Any] = ()) -> Case:
    writer = Writer()
    graph = Subgraph([], list(outputs))
    writer.subgraph(graph)
    inputs = [np.zeros(0) if x.values is None else x.values for x in graph.inputs]
    results = [np.asarray(want, x.dtype) for want, x in zip(expected, outputs, strict=False)]
    return Case(name, packed(writer.model), inputs, steps, results or None)


def one(name: str, *inputs: Any, note: str = "", steps: int = 0, **options: Any) -> Case:
    """The case of a single operator, named after its first input and its options."""
    first = next(x for x in inputs if isinstance(x, Tensor))
    settings = [f"{key}={value}" for key, value in options.items() if key != "out"]
    words = [name, first.dtype, str(list(first.shape)), note, *settings]
    return case(" ".join(filter(None, words)), op(name, *inputs, **options), steps=steps)
