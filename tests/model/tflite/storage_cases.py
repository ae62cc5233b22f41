"""Quantised tensors, and weights that are float16, sparse or quantised."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from layer_cases import SAME, VALID, sliding
from model_writer import (
    BLOCK_SIZE,
    Case,
    Tensor,
    case,
    fixed,
    floats,
    given,
    integers,
    one,
    op,
    ops,
    random,
    schema,
    weights,
)


def spanning(dtype: str, low: float, high: float) -> Tensor:
    """The type whose integers cover this range. That of int16 is symmetric."""
    limits = np.iinfo(dtype)
    if dtype == "int16":
        return Tensor(dtype, scale=[max(-low, high) / 32768])
    scale = (high - low) / 256
    return Tensor(dtype, scale=[scale], zero_point=min(limits.min - round(low / scale), limits.max))


def steps_of(kind: Tensor, *shape: int) -> Tensor:
    limits = np.iinfo(kind.dtype)
    values = integers(*shape, low=limits.min, high=limits.max, dtype=kind.dtype).values
    return replace(kind, shape=shape, values=values)


def kernel(dtype: str, axis: int | None, *shape: int) -> Tensor:
    """With a scale for each position along `axis`."""
    if dtype == "uint8":
        return fixed(steps_of(spanning(dtype, -0.9, 1.1), *shape))
    largest = 7 if dtype == "int4" else 127
    values = random.integers(-largest, largest + 1, shape).astype("int8")
    if dtype == "int4":
        halves = values.reshape(-1).view("uint8") & 15
        values = halves[::2] | halves[1::2] << 4
    scale = random.uniform(0.5, 1, 1 if axis is None else shape[axis]) / largest
    return Tensor(dtype, shape, values, is_constant=True, scale=scale.tolist(), axis=axis or 0)


def bias(x: Tensor, w: Tensor, size: int) -> Tensor:
    bound = round(1 / (x.scale[0] * w.scale[0]))
    values = integers(size, low=-bound, high=bound, dtype="int64" if x.dtype == "int16" else "int32")
    return replace(fixed(values), scale=[x.scale[0] * scale for scale in w.scale])


def quantized_layers(dtype: str) -> Iterator[Case]:
    x = steps_of(spanning(dtype, -1.5, 2.1), 1, 4, 5, 3)
    rounded: dict[str, Any] = {"out": spanning(dtype, -5, 7), "steps": 1}
    narrow = "uint8" if dtype == "uint8" else "int8"
    for options in (sliding(SAME, 2, 2, fusedActivationFunction=3), sliding(VALID, 1, 1, dilationWFactor=2)):
        w = kernel(narrow, 0, 4, 3, 2, 3)
        yield one("CONV_2D", x, w, bias(x, w, 4), **rounded, **options)
        w = kernel(narrow, 3, 1, 3, 2, 3)
        yield one("DEPTHWISE_CONV_2D", x, w, bias(x, w, 3), depthMultiplier=1, **rounded, **options)
    padded = op("PAD", x, [[0, 0], [0, 1], [2, 1], [0, 0]])
    y = op(
        "DEPTHWISE_CONV_2D",
        padded,
        w,
        bias(x, w, 3),
        out=rounded["out"],
        **sliding(VALID, 1, 2, depthMultiplier=1),
    )
    yield case(f"PAD and DEPTHWISE_CONV_2D {dtype}", y, steps=1)
    w = kernel(narrow, 0, 2, 2, 3, 3)
    yield one("TRANSPOSE_CONV", [1, 4, 10, 2], w, x, bias(x, w, 2), **rounded, **sliding(SAME, 1, 2))
    for axis in (None, 0) if dtype == "int8" else (None,):
        w = kernel(narrow, axis, 6, 15)
        yield one("FULLY_CONNECTED", x, w, bias(x, w, 6), note=f"with {len(w.scale)} scales", **rounded)
    for name in ("ADD", "SUB", "MUL"):
        yield one(name, x, steps_of(spanning(dtype, -3, 2.3), 3), **rounded)
    mean = spanning(dtype, -1.31, 1.9)
    yield one("MEAN", steps_of(x, 1, 4, 4, 12), [1, 2], out=mean, steps=1)
    # The interpreter rounds twice, which moves a quarter of these short means. So they are computed here.
    exact = (np.asarray(x.values).mean(1) - x.zero_point) * x.scale[0] / mean.scale[0] + mean.zero_point
    want = np.clip(np.round(exact), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    yield case(f"MEAN {dtype} of four", op("MEAN", x, [1], out=mean), expected=[want])
    yield one("AVERAGE_POOL_2D", x, filterHeight=3, filterWidth=3, steps=1, **sliding(SAME, 1, 1))
    yield one("MAX_POOL_2D", x, filterHeight=2, filterWidth=2, **sliding(SAME, 2, 2))
    yield one("PAD", x, [[0, 0], [1, 0], [0, 0], [0, 1]])
    yield one("DEQUANTIZE", x, out="float32")
    yield one("QUANTIZE", floats(24, low=-3, high=3), out=x, note="to " + dtype)


def quantized_bytes(dtype: str) -> Iterator[Case]:
    x = steps_of(spanning(dtype, -4, 5.3), 1, 3, 4, 2)
    other = spanning(dtype, -2, 4.7)
    for name in ("LOGISTIC", "SOFTMAX"):
        options: dict[str, Any] = {"beta": 1.0} if name == "SOFTMAX" else {}
        yield one(name, x, out=spanning(dtype, 0, 1), steps=1, **options)
    for name in ("TANH", "L2_NORMALIZATION"):
        yield one(name, x, out=spanning(dtype, -1, 1), steps=1)
    for name in ("HARD_SWISH", "RELU", "RELU6"):
        yield one(name, x, out=other, steps=1)
    yield one("LEAKY_RELU", x, out=other, steps=1, alpha=0.2)
    yield one("PRELU", x, fixed(steps_of(spanning(dtype, -1, 1), 2)), out=other, steps=1)
    yield one("RESIZE_BILINEAR", x, [4, 6], steps=1, alignCorners=True)
    yield one("RESIZE_NEAREST_NEIGHBOR", x, [6, 4], halfPixelCenters=True)
    yield one("ARG_MAX", x, 2, out="int32", outputType=2)
    yield one("GREATER", x, steps_of(other, 2), out="bool")
    yield one("MAXIMUM", x, steps_of(x, 2))
    yield one("PADV2", x, [[0, 0], [1, 0], [0, 0], [0, 0]], fixed(steps_of(x, 1)))
    yield one("CONCATENATION", x, steps_of(x, 1, 1, 4, 2), axis=1)
    yield one("STRIDED_SLICE", x, [0, 1], [1, 3], [1, 1], shrinkAxisMask=1)
    yield one("GATHER", x, given([3, 0]), axis=2)
    yield one("CAST", x, out="float32", note="of steps")
    flipped = "int8" if dtype == "uint8" else "uint8"
    yield one("QUANTIZE", x, out=spanning(flipped, -4, 5.3), note="to " + flipped)
    yield one("QUANTIZE", x, out=other, steps=1, note="to another scale")
    yield case(f"SPLIT {dtype}", *ops("SPLIT", 2, x, out=[x, x], numSplits=2))


def quantized_rest() -> Iterator[Case]:
    kind = spanning("uint8", -2, 3)
    pieces = (steps_of(kind, 2, 6), steps_of(spanning("uint8", -4, 1.7), 2, 9))
    yield one("CONCATENATION", *pieces, axis=1, steps=1, note="of two scales")
    yield one("RESHAPE", pieces[0], [3, 4], out=spanning("uint8", 0, 1), note="to another scale")
    yield one("TRANSPOSE", pieces[0], [1, 0], out="uint8", note="to no scale")
    x = steps_of(spanning("int8", -2, 3), 2, 4, 6)
    wide: dict[str, Any] = {"out": spanning("int8", -9, 21), "steps": 1}
    yield one("BATCH_MATMUL", x, steps_of(x, 2, 3, 6), adjY=True, **wide)
    yield one("SQUARED_DIFFERENCE", x, steps_of(x, 6), **wide)
    yield one("SUM", x, [1], **wide)
    yield one("EXP", x, **wide)
    w = kernel("int4", None, 4, 6)
    yield one("FULLY_CONNECTED", x, w, bias(x, w, 4), note="with int4", **wide)


def on_grid(*shape: int) -> Tensor:
    """With quantised weights the interpreter also quantises the input, which leaves this one as it is."""
    values = random.integers(-127, 128, shape)
    values.reshape(shape[0], -1)[:, 0] = 127
    values.reshape(shape[0], -1)[:, 1] = -127
    return given(values / 64)


def dynamic_range() -> Iterator[Case]:
    unit = sliding(SAME, 1, 1)
    note = "with int8 weights"
    yield one("FULLY_CONNECTED", on_grid(2, 8), kernel("int8", None, 3, 8), weights(3), note=note)
    yield one("FULLY_CONNECTED", on_grid(1, 8), kernel("int8", 0, 3, 8), weights(3), note="with 3 scales")
    # Weights of this size stay in bytes on the GPU.
    yield one("FULLY_CONNECTED", on_grid(1, 96), kernel("int8", 0, 48, 96), None, note=note)
    yield one("CONV_2D", on_grid(1, 3, 3, 4), kernel("int8", None, 2, 2, 2, 4), weights(2), note=note, **unit)
    x = on_grid(1, 3, 3, 4)
    x = given(np.where(np.asarray(x.values) == -127 / 64, -2, np.asarray(x.values)))
    yield one("CONV_2D", x, kernel("int8", 0, 2, 2, 2, 4), weights(2), note="with 2 scales", **unit)
    w = kernel("int8", 3, 1, 2, 2, 4)
    yield one("DEPTHWISE_CONV_2D", x, w, weights(4), depthMultiplier=1, note=note, **unit)
    yield one("BATCH_MATMUL", on_grid(2, 8), kernel("int8", None, 8, 3), note=note)
    for dtype, axis in (("int8", None), ("int8", 0), ("int4", 0)):
        table = kernel(dtype, axis, 3, 4)
        yield one("EMBEDDING_LOOKUP", given([2, 0]), table, out="float32", note=f"in {dtype}, axis {axis}")
    w = op("DEQUANTIZE", kernel("int8", 0, 2, 1, 2, 4), out="float32")
    yield one("CONV_2D", x, w, weights(2), note="with dequantised weights", **unit)


def in_blocks() -> Iterator[Case]:
    """This interpreter cannot run them, so the results are computed here."""
    x, w = floats(2, 2 * BLOCK_SIZE), kernel("int4", None, 3, 2 * BLOCK_SIZE)
    pairs = np.asarray(w.values).view("int8")
    steps = np.stack([pairs << 4, pairs], -1).reshape(3, -1) >> 4
    scales = random.uniform(0.05, 0.1, (3, 2)).astype("float16")
    want = np.asarray(x.values, "float64") @ (steps * scales.astype("float64").repeat(BLOCK_SIZE, 1)).T
    for stored in (scales, scales.reshape(-1)):
        y = op("FULLY_CONNECTED", x, replace(w, block_scales=fixed(stored)), None)
        yield case(f"FULLY_CONNECTED with scales {stored.shape} for blocks", y, expected=[want])


def widened(*shape: int) -> Tensor:
    return op("DEQUANTIZE", fixed(random.uniform(-1, 1, shape), "float16"), out="float32")


def sparse(dtype: str, shape: Sequence[int], blocks: dict[int, int], compressed: Sequence[int]) -> Tensor:
    """`blocks` cuts some axes, and the levels in `compressed` list only what is not zero."""
    rank = len(shape)
    extents = [size // blocks.get(axis, 1) for axis, size in enumerate(shape)] + list(blocks.values())
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap = list(range(rank + len(blocks))), list(blocks)
    sparsity.dimMetadata = []
    count = 1
    for depth, extent in enumerate(extents):
        level = schema.DimensionMetadataT()
        sparsity.dimMetadata.append(level)
        if depth not in compressed:
            level.denseSize = extent
            count *= extent
            continue
        is_kept = random.random((count, extent)) < 0.6
        level.format = 1
        kind = {"float32": "Int32Vector", "float16": "Uint16Vector", "int8": "Uint8Vector"}[dtype]
        level.arraySegmentsType = level.arrayIndicesType = getattr(schema.SparseIndexVector, kind)
        level.arraySegments, level.arrayIndices = (getattr(schema, kind + "T")() for _ in range(2))
        level.arraySegments.values = [0, *np.cumsum(is_kept.sum(1)).tolist()]
        level.arrayIndices.values = np.nonzero(is_kept)[1].tolist()
        count = int(is_kept.sum())
    assert count < math.prod(shape)
    values = random.uniform(-1, 1, count) * (127 if dtype == "int8" else 1)
    return replace(fixed(values, dtype), shape=shape, sparsity=sparsity, scale=[0.01] * (dtype == "int8"))


def narrow_weights() -> Iterator[Case]:
    x = floats(1, 2, 3, 4)
    unit = sliding(SAME, 1, 1)
    yield one("CONV_2D", x, widened(3, 2, 2, 4), widened(3), note="in float16", **unit)
    yield one("FULLY_CONNECTED", x, widened(5, 12), widened(5), note="in float16")
    yield one("PRELU", x, widened(1, 1, 4), note="in float16")
    yield case("float16 weights as an output", widened(5))
    layouts: list[tuple[str, dict[int, int], list[int]]] = [
        ("float32", {}, [3]),
        ("float32", {}, [0, 3]),
        ("float16", {0: 2, 3: 2}, [3]),
        ("int8", {3: 2}, [3]),
    ]
    for dtype, blocks, compressed in layouts:
        w = op("DENSIFY", sparse(dtype, (4, 1, 2, 4), blocks, compressed))
        w = w if dtype == "float32" else op("DEQUANTIZE", w, out="float32")
        yield one("CONV_2D", x, w, weights(4), note=f"sparse in {dtype} {blocks} {compressed}", **unit)
    row_blocks: list[dict[int, int]] = [{}, {1: 4}]
    for blocks in row_blocks:
        w = sparse("float32", (3, 12), blocks, [1])
        yield one("FULLY_CONNECTED", x, w, weights(3), note=f"sparse {blocks}", version=8)


def all_cases() -> Iterator[Case]:
    for dtype in ("uint8", "int8", "int16"):
        yield from quantized_layers(dtype)
    for dtype in ("uint8", "int8"):
        yield from quantized_bytes(dtype)
    for family in (quantized_rest, dynamic_range, in_blocks, narrow_weights):
        yield from family()
