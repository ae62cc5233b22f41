"""Builtin layers in floats: windows, products, recurrent cells and subgraphs."""

from collections.abc import Iterator
from typing import Any

from model_writer import Case, Subgraph, Tensor, case, floats, given, one, op, ops, shaped, weights

SAME, VALID = 0, 1


def sliding(padding: int, rows: int, columns: int, **more: int) -> dict[str, Any]:
    return {"padding": padding, "strideH": rows, "strideW": columns, **more}


def windows() -> Iterator[Case]:
    x = floats(1, 5, 6, 2)
    for options in (
        sliding(SAME, 1, 1, fusedActivationFunction=3),
        sliding(SAME, 2, 2, fusedActivationFunction=1),
        sliding(VALID, 1, 2, fusedActivationFunction=2),
        sliding(SAME, 2, 1, dilationHFactor=2, dilationWFactor=3),
        sliding(VALID, 1, 1, dilationHFactor=2),
    ):
        yield one("CONV_2D", x, weights(3, 3, 2, 2), weights(3), **options)
        yield one("DEPTHWISE_CONV_2D", x, weights(1, 2, 3, 4), weights(4), depthMultiplier=2, **options)
    unit = sliding(SAME, 1, 1)
    yield one("CONV_2D", floats(2, 2, 2, 4), weights(6, 1, 2, 2), weights(6), note="in groups", **unit)
    yield one("CONV_2D", x, floats(1, 2, 2, 2), floats(1), note="with given weights", **unit)
    yield one(
        "DEPTHWISE_CONV_2D", floats(1, 3, 3, 5), weights(1, 3, 3, 5), weights(5), depthMultiplier=1, **unit
    )
    small = floats(1, 2, 3, 2)
    for name, channels, padding in (
        ("rows and columns", 0, VALID),
        ("channels", 1, VALID),
        ("SAME", 0, SAME),
    ):
        padded = op("PAD", small, [[0, 0], [1, 3], [0, 2], [0, channels]])
        y = op("CONV_2D", padded, weights(2, 2, 3, 2 + channels), weights(2), **sliding(padding, 2, 1))
        yield case(f"PAD and CONV_2D, {name}", y)
    for rows, columns, options in (
        (4, 6, sliding(SAME, 2, 2)),
        (3, 5, sliding(SAME, 2, 2, fusedActivationFunction=1)),
        (5, 4, sliding(VALID, 2, 1)),
        (6, 9, sliding(VALID, 2, 3)),
        (8, 9, sliding(SAME, 4, 3)),
    ):
        inputs = ([1, rows, columns, 2], weights(2, 3, 2, 2), small, weights(2))
        yield one("TRANSPOSE_CONV", *inputs, out=small, note=f"to {rows}x{columns}", **options)
    yield one("TRANSPOSE_CONV", [1, 2, 3, 1], weights(1, 3, 3, 2), small, out=small, **unit)
    volume = floats(1, 3, 3, 4, 2)
    for options in (sliding(SAME, 1, 2, strideD=2), sliding(VALID, 1, 1, strideD=1, dilationDFactor=2)):
        yield one("CONV_3D", volume, weights(2, 1, 3, 2, 3), weights(3), **options)
    inputs = ([1, 4, 2, 4, 3], weights(3, 1, 2, 3, 2), floats(1, 2, 2, 2, 2), weights(3))
    yield one("CONV_3D_TRANSPOSE", *inputs, out=small, **sliding(SAME, 1, 2, strideD=2))
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"):
        yield one(name, x, filterHeight=3, filterWidth=3, **sliding(SAME, 2, 2))
        yield one(name, x, filterHeight=2, filterWidth=3, **sliding(VALID, 2, 1, fusedActivationFunction=2))
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        yield one(name, small, filterHeight=7, filterWidth=8, **unit)
    for name in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        modes: list[dict[str, Any]] = [{}, {"alignCorners": True}, {"halfPixelCenters": True}]
        for settings in modes:
            for size in ([5, 8], [2, 1], [6, 3]):
                yield one(name, floats(1, 3, 4, 1), size, note=f"to {size}", **settings)
        yield one(name, floats(1, 1, 1, 2), given([2, 3]), alignCorners=True)
    yield one("LOCAL_RESPONSE_NORMALIZATION", floats(1, 1, 2, 7), radius=2, bias=1.5, alpha=0.3, beta=0.75)


def products() -> Iterator[Case]:
    yield one("FULLY_CONNECTED", floats(2, 5), weights(3, 5), weights(3), fusedActivationFunction=1)
    yield one("FULLY_CONNECTED", floats(1, 2, 2, 3), weights(3, 6), None)
    yield one("FULLY_CONNECTED", floats(2, 2, 3), floats(4, 3), weights(4), keepNumDims=True)
    yield one("BATCH_MATMUL", floats(2, 1, 2, 3), floats(2, 3, 4))
    yield one("BATCH_MATMUL", floats(2, 3, 2), weights(3, 4), adjX=True)
    yield one("BATCH_MATMUL", floats(2, 3), floats(2, 4, 3), adjY=True)


def state(*shape: int) -> Tensor:
    return Tensor(shape=shape, is_variable=True)


def lstm_parameters(*features: str) -> list[Tensor | None]:
    """For a batch of 2, with 3 inputs and 4 cells."""
    size = 2 if "projection" in features else 4

    def gates(count: int, *shape: int, present: bool = True) -> list[Tensor | None]:
        first = 1 if "coupling" in features else 0
        return [weights(*shape) if present and i >= first else None for i in range(count)]

    return [
        *gates(4, 4, 3),
        *gates(4, 4, size),
        *gates(3, 4, present="peepholes" in features),
        *gates(4, 4),
        *(weights(*shape) if "projection" in features else None for shape in ((size, 4), (size,))),
        state(2, size),
        state(2, 4),
        *gates(4, 4, present="norms" in features),
    ]


def recurrent() -> Iterator[Case]:
    tanh: dict[str, Any] = {"fusedActivationFunction": 4}
    yield one("RNN", floats(2, 3), weights(4, 3), weights(4, 4), weights(4), state(2, 4), **tanh)
    for x, is_time_major in ((floats(2, 4, 3), False), (floats(4, 2, 3), True)):
        inputs = (x, weights(4, 3), weights(4, 4), weights(4), state(2, 4))
        yield one("UNIDIRECTIONAL_SEQUENCE_RNN", *inputs, timeMajor=is_time_major, fusedActivationFunction=1)
        yield one("UNIDIRECTIONAL_SEQUENCE_LSTM", x, *lstm_parameters(), timeMajor=is_time_major, **tanh)
    for features in (("coupling", "peepholes"), ("peepholes", "projection"), ("norms",)):
        parameters = lstm_parameters(*features)
        options: dict[str, Any] = {"note": " ".join(features), "cellClip": 0.8, "projClip": 0.7, **tanh}
        yield one("UNIDIRECTIONAL_SEQUENCE_LSTM", floats(2, 3, 3), *parameters, **options)
    parameters = lstm_parameters("peepholes")
    steps = [op("LSTM", floats(2, 3), *parameters, **tanh) for _ in range(2)]
    yield case("LSTM twice on one state", *steps)
    basic = (floats(1, 3), floats(1, 2), weights(8, 5), weights(8), floats(1, 2))
    yield case("LSTM basic", *ops("LSTM", *basic, out=[Tensor()] * 4, kernelType=1, **tanh)[:2])


def branching(condition: Tensor, x: Tensor, first: str, second: str) -> Tensor:
    a, b = Tensor(shape=x.shape), Tensor(shape=x.shape)
    return op(
        "IF",
        condition,
        x,
        out=x,
        thenSubgraphIndex=Subgraph([a], [op(first, op("MUL", a, 0.75))]),
        elseSubgraphIndex=Subgraph([b], [op(second, b)]),
    )


def subgraphs() -> Iterator[Case]:
    for sign in (1, -1):
        x = given([sign * 2.0, 0.5, -1])
        is_positive = op("GREATER", op("SUM", x, [0]), 0.0, out="bool")
        yield case(f"IF with a sum of sign {sign}", branching(is_positive, x, "TANH", "NEG"))
    turn, x = Tensor("int32"), Tensor(shape=[3])
    step = op("ADD", turn, 1)
    is_odd = op("EQUAL", op("FLOOR_MOD", turn, 2), 1, out="bool")
    for name, start, condition, body in (
        ("for four turns", 0, op("LESS", turn, 4, out="bool"), op("MUL", x, weights(3))),
        ("for no turn", 5, op("LESS", turn, 4, out="bool"), op("NEG", x)),
        ("until the data says", 0, op("LESS", op("SUM", x, [0]), 40.0, out="bool"), op("ADD", x, x)),
        ("around IF", 0, op("LESS", turn, 3, out="bool"), branching(is_odd, x, "SIN", "NEG")),
    ):
        results = ops(
            "WHILE",
            start,
            floats(3, low=1),
            out=[turn, x],
            condSubgraphIndex=Subgraph([turn, x], [condition]),
            bodySubgraphIndex=Subgraph([turn, x], [step, shaped(body, 3)]),
        )
        yield case("WHILE " + name, *results)
    options: dict[str, Any] = {"decompositionSubgraphIndex": Subgraph([x], [op("EXP", op("NEG", x))])}
    options |= {"compositeAttributes": [0], "name": "decay"}
    yield case("STABLEHLO_COMPOSITE", op("STABLEHLO_COMPOSITE", floats(3), **options))


def all_cases() -> Iterator[Case]:
    for family in (windows, products, recurrent, subgraphs):
        yield from family()
