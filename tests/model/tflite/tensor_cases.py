"""Builtin operators that compute on each element, reduce, or move elements."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from model_writer import Case, Tensor, case, fixed, floats, given, integers, one, op, ops, truths, weights


def elementwise() -> Iterator[Case]:
    for name in (
        "ABS",
        "CEIL",
        "COS",
        "ELU",
        "EXP",
        "FLOOR",
        "GELU",
        "HARD_SWISH",
        "LOGISTIC",
        "NEG",
        "RELU",
    ):
        yield one(name, floats(2, 7, low=-4, high=4))
    for name in ("RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "ROUND", "SIGN", "SIN", "SQUARE", "TANH"):
        yield one(name, given([-7, -2.5, -1.5, -0.5, 0, 0.25, 0.5, 1.5, 2.5, 6.5]))
    for name in ("LOG", "RSQRT", "SQRT"):
        yield one(name, floats(9, low=0.1, high=9))
    for name in ("ABS", "NEG", "SIGN", "ZEROS_LIKE"):
        yield one(name, integers(7))
    yield one("ZEROS_LIKE", floats(2, 3))
    yield one("GELU", floats(9), approximate=True)
    yield one("LEAKY_RELU", floats(9), alpha=0.3)
    yield one("LEAKY_RELU", floats(9), alpha=0.0)
    yield one("PRELU", floats(1, 2, 3, 4), weights(1, 1, 4))
    yield one("BUCKETIZE", given([-3, -1, 0, 0.5, 2, 9]), out="int32", boundaries=[-1, 0.5, 2])
    yield one("FAKE_QUANT", floats(16), min=-1.1, max=1.3, numBits=4)
    yield one("LOGICAL_NOT", truths(7))

    divisors = given([3, -4, 5, -2])
    for name in ("ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV"):
        yield one(name, floats(2, 1, 3), floats(4, 1))
        yield one(name, integers(3, 4), divisors)
    yield one("FLOOR_MOD", floats(3, 4, low=-9, high=9), given([1.5, -2, 3, -0.7]))
    yield one("FLOOR_MOD", integers(3, 4), divisors)
    for name, activation in (("ADD", 1), ("SUB", 2), ("MUL", 3), ("DIV", 1)):
        yield one(name, floats(12, low=-5, high=5), floats(12), fusedActivationFunction=activation)
    yield one("ADD", integers(9), integers(9), fusedActivationFunction=3)
    yield one("MUL", integers(5, dtype="int64"), integers(5, dtype="int64"))
    yield one("ADD", floats(), 2.5)
    yield one("ADD_N", floats(5), floats(5), floats(5))
    yield one("POW", floats(2, 3, low=0.2), floats(3))
    yield one("POW", floats(6), 3.0, note="of negative numbers")
    yield one("POW", integers(6), integers(6, low=0, high=4))
    yield one("ATAN2", floats(9), floats(9))
    yield one("BITWISE_XOR", integers(7), integers(7))
    yield one("RIGHT_SHIFT", integers(9, low=-99, high=99), integers(9, low=0, high=5))
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        yield one(name, given([[0.5], [1], [2]]), given([1, 0.5, 3]), out="bool")
    yield one("EQUAL", integers(9, low=0, high=2), 1, out="bool")
    for name in ("LOGICAL_AND", "LOGICAL_OR"):
        yield one(name, given([[True], [False]]), given([True, False]))
    yield one("SELECT", truths(2, 3), floats(2, 3), floats(2, 3), out="float32")
    yield one("SELECT", given([True, False, True]), floats(3, 3), floats(3, 3), out="float32")
    yield one("SELECT_V2", truths(3, 1), integers(4), 7, out="int32")
    for source, target in (
        (floats(8, low=-9, high=9), "int32"),
        (floats(8, low=0, high=255), "uint8"),
        (floats(8, low=-99, high=99), "int8"),
        (given([0, 0.5, -1]), "bool"),
        (integers(8, low=0, high=255, dtype="uint8"), "float32"),
        (integers(8, dtype="int8"), "float32"),
        (integers(8, dtype="int64"), "int32"),
        (integers(8), "int64"),
        (truths(8), "float32"),
    ):
        yield one("CAST", source, out=target, note="to " + target)


def along_axes() -> Iterator[Case]:
    for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
        yield one(name, floats(1, 3, 2, 4), [1, 2], keepDims=True)
        yield one(name, integers(3, 4), -1)
    yield one("SUM", floats(2, 3, 2), [0, -1, 2], note="with an axis twice")
    yield one("SUM", floats(2, 3), fixed(np.zeros(0), "int32"), note="along no axis")
    yield one("MEAN", floats(2, 3, 2), given([0, 2]), note="along given axes")
    for name in ("REDUCE_ANY", "REDUCE_ALL"):
        yield one(name, given([[True, True], [True, False], [False, False]]), [1])
    for name in ("ARG_MAX", "ARG_MIN"):
        yield one(name, floats(2, 5, 3), 1, out="int32", outputType=2)
        yield one(name, integers(4, 9, low=0, high=2), given([-1]), out="int64", outputType=4)
    yield one("SOFTMAX", floats(2, 2, 5), beta=1.0)
    yield one("SOFTMAX", floats(2, 5), beta=0.4)
    yield one("LOG_SOFTMAX", floats(2, 5))
    yield one("L2_NORMALIZATION", given([[1, -2, 3.0], [0, 0, 0]]))
    yield one("CUMSUM", floats(3, 4), 1)
    yield one("CUMSUM", integers(3, 4), 0, exclusive=True, reverse=True)
    pair = [Tensor(), Tensor("int32")]
    yield case("TOPK_V2", *ops("TOPK_V2", given([[1, 5, 2, 5, 0.5], [3, 3, 3, 4, 1]]), 3, out=pair))
    yield case("UNIQUE", *ops("UNIQUE", given([4, 1, 4, 2.5, 1, 0]), out=pair))
    yield one("SEGMENT_SUM", floats(5, 2), [0, 0, 1, 2, 2])
    for kind in ("SUM", "PROD", "MAX", "MIN"):
        yield one("UNSORTED_SEGMENT_" + kind, floats(6, 2), given([2, 0, -1, 2, 1, 0]), 3)
    yield one("UNSORTED_SEGMENT_MAX", integers(3), given([2, 0, 2]), 3, note="with an empty segment")
    spectrum = op("RFFT2D", floats(2, 3, 7), [4, 8], out="complex64")
    yield case("RFFT2D", *(op(name, spectrum, out="float32") for name in ("REAL", "IMAG", "COMPLEX_ABS")))
    for name in ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"):
        noise = op(name, [64, 64], out="float32", seed=1, seed2=2)
        moments = [op("MEAN", x, [0, 1]) for x in (noise, op("SQUARE", noise))]
        yield case(name + " by its moments", *(op("ROUND", op("MUL", x, 6.0)) for x in moments))


def shapes() -> Iterator[Case]:
    x = floats(2, 3, 4)
    yield one("RESHAPE", x, [4, -1])
    yield one("RESHAPE", x, newShape=[-1, 2, 2])
    yield one("RESHAPE", x, given([6, 4]), note="to a given shape")
    yield one("RESHAPE", floats(1, 1), fixed(np.zeros(0), "int32"), note="to a scalar")
    yield one("SQUEEZE", floats(1, 3, 1, 2))
    yield one("SQUEEZE", floats(1, 3, 1, 2), squeezeDims=[-2])
    yield one("EXPAND_DIMS", floats(2, 3), -1)
    yield one("EXPAND_DIMS", floats(3, 2), [1])
    yield one("SHAPE", x, out="int32", outType=2)
    yield one("SHAPE", x, out="int64", outType=4)
    yield one("RANK", x, out="int32")
    yield one("FILL", [2, 3], floats(), out="float32")
    yield one("RANGE", given(7), -2, -3)
    yield one("RANGE", given(0.5), 2.1, 0.25)
    yield one("BROADCAST_TO", floats(3, 1), [2, 3, 2], version=2)
    yield one("BROADCAST_ARGS", given([3, 1]), [2, 1, 4])
    yield one("TILE", floats(2, 3), [2, 2])
    yield one("TRANSPOSE", x, [2, 0, 1])
    yield one("TRANSPOSE", x, [-1, 1, 0], note="with a negative axis")
    yield one("TRANSPOSE", x, given([1, 2, 0]), note="in a given order")
    yield one("REVERSE_V2", x, [1])
    yield one("REVERSE_SEQUENCE", x, given([3, 2]), seqDim=1, batchDim=0)
    yield one("REVERSE_SEQUENCE", x, given([3, 1, 4]), seqDim=2, batchDim=1)
    yield one("CONCATENATION", floats(2, 1), floats(2, 3), weights(2, 2), axis=-1)
    yield one("CONCATENATION", integers(1, 2), integers(2, 2))
    yield one("PACK", floats(2, 3), floats(2, 3), valuesCount=2, axis=-1)
    yield one("PACK", integers(), 4, integers(), valuesCount=3)
    yield case("UNPACK", *ops("UNPACK", x, out=[x] * 3, num=3, axis=-2))
    yield case("SPLIT", *ops("SPLIT", -1, x, out=[x] * 2, numSplits=2))
    yield case("SPLIT_V", *ops("SPLIT_V", x, [1, -1, 1], 2, out=[x] * 3, numSplits=3))
    yield one("PAD", floats(1, 2, 2, 3), [[0, 0], [1, 0], [0, 2], [0, 1]])
    yield one("PAD", integers(3), fixed([[1, 2]], "int64"))
    yield one("PADV2", floats(2, 3), [[1, 0], [1, 2]], -1.5)
    for mode in (0, 1):
        yield one("MIRROR_PAD", floats(3, 4), [[2, 1], [0, 3]], mode=mode)
    yield one("SPACE_TO_BATCH_ND", floats(2, 3, 4, 1), [2, 3], [[0, 1], [1, 1]])
    yield one("SPACE_TO_BATCH_ND", floats(1, 5, 2), [3], [[1, 0]])
    yield one("BATCH_TO_SPACE_ND", floats(12, 2, 2, 1), [2, 3], [[0, 1], [1, 1]])
    yield one("SPACE_TO_DEPTH", floats(1, 4, 2, 3), blockSize=2)
    yield one("DEPTH_TO_SPACE", floats(1, 2, 1, 12), blockSize=2)
    yield one("MATRIX_DIAG", floats(2, 3))
    yield one("MATRIX_SET_DIAG", floats(2, 4, 3), floats(2, 3))


def indices() -> Iterator[Case]:
    x = floats(3, 4, 2)
    yield one("SLICE", x, [1, 0, 1], [2, -1, 1])
    yield one("SLICE", x, given([0, 1, 0]), [1, 2, -1], note="from a given start")
    slices: list[tuple[list[int], list[int], list[int], dict[str, Any]]] = [
        ([0, 1, 0], [9, -1, 2], [2, 1, 1], {}),
        ([-1, 3, 0], [0, -9, 1], [-1, -2, 1], {}),
        ([1, 1, 1], [2, 2, 0], [1, -1, 1], {"beginMask": 3, "endMask": 6}),
        ([-1, 2], [0, 3], [1, 1], {"shrinkAxisMask": 3}),
        ([0, 1], [0, 2], [1, 1], {"ellipsisMask": 1, "shrinkAxisMask": 2}),
        ([1, 0, 0, 0], [3, 0, 0, 0], [1, 1, 1, 1], {"ellipsisMask": 4, "newAxisMask": 10}),
        ([1, 1, 0], [2, 2, 1], [1, 1, 1], {"offset": True}),
        ([2, 0, 0], [1, 4, 2], [1, 1, 1], {}),
    ]
    for begin, end, strides, masks in slices:
        yield one("STRIDED_SLICE", x, begin, end, strides, note=f"{begin} {end} {strides}", **masks)
    yield one("GATHER", x, given([[3, 0], [1, 1]]), axis=1)
    yield one("GATHER", x, fixed(1, "int64"), axis=-1)
    yield one("GATHER", x, integers(3, 2, low=0, high=3), axis=1, batchDims=1)
    yield one("GATHER", x, integers(3, 3, low=0, high=1), axis=2, batchDims=-1)
    yield one("GATHER_ND", x, given([[2, 1], [0, 3]]))
    yield one("EMBEDDING_LOOKUP", given([2, 0, 2]), weights(3, 4), out="float32")
    yield one("SCATTER_ND", given([[2], [0], [2]]), floats(3, 2), [4, 2], out="float32")
    yield one("SPARSE_TO_DENSE", given([[0, 1], [2, 0]]), [3, 2], floats(2), -1.0, out="float32")
    yield one("SPARSE_TO_DENSE", given([1, 3]), [5], [7, 8], 0)
    yield one("ONE_HOT", given([2, -1, 0, 5]), 3, 1.5, -1.0, out="float32", axis=-1)
    yield one("ONE_HOT", given([[2, 1]]), 3, 1, 0, axis=1)
    yield one("WHERE", truths(3, 4), out="int64")
    yield one("DYNAMIC_UPDATE_SLICE", x, floats(2, 1, 2), given([2, 1, 0]))


def all_cases() -> Iterator[Case]:
    for family in (elementwise, along_axes, shapes, indices):
        yield from family()
