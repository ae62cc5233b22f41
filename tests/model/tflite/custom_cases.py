"""Suppression of boxes, and MediaPipe's operators. TensorFlow lacks those, so they are computed here."""

import importlib
import itertools
import math
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from model_writer import Array, Case, Tensor, case, fixed, floats, given, op, ops, random, weights
from storage_cases import spanning, steps_of

flexbuffers: Any = importlib.import_module("flatbuffers.flexbuffers")

# As TFLite's C structs have them.
SAME, VALID = 1, 2


def mapping(**options: Any) -> bytes:
    builder = flexbuffers.Builder()
    with builder.Map():
        for key, value in options.items():
            builder.Key(key)
            (builder.TypedVectorFromElements if isinstance(value, list) else builder.Add)(value)
    return bytes(builder.Finish())


def values(tensor: Tensor) -> Array:
    return np.asarray(tensor.values, "float64")


def detections(inputs: list[Tensor], **options: Any) -> list[Tensor]:
    defaults = {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0, "num_classes": 3}
    defaults |= {"nms_score_threshold": 0.3, "nms_iou_threshold": 0.3, "max_classes_per_detection": 1}
    return ops(
        "TFLite_Detection_PostProcess", *inputs, out=[Tensor()] * 4, custom=mapping(**defaults | options)
    )


def suppression() -> Iterator[Case]:
    corners = random.uniform(0, 1, (12, 2))
    boxes, scores = given(np.hstack([corners, corners + 0.6])), floats(12, low=0, high=1)
    whole = Tensor("int32")
    for most in (2, 14):
        inputs = (boxes, scores, most, 0.3, 0.2)
        yield case(f"suppression of {most}", *ops("NON_MAX_SUPPRESSION_V4", *inputs, out=[whole, whole]))
        results = ops("NON_MAX_SUPPRESSION_V5", *inputs, 0.0, out=[whole, scores, whole])
        yield case(f"suppression of {most} with scores", *results)

    anchors = fixed(np.hstack([random.uniform(0.2, 0.8, (16, 2)), random.uniform(0.4, 0.6, (16, 2))]))
    plain = [floats(1, 16, 4), floats(1, 16, 4, low=0, high=1), anchors]
    settings: list[dict[str, Any]] = [
        {"max_detections": 3},
        {"max_detections": 20},
        {"max_detections": 3, "num_classes": 4},
        {"max_detections": 3, "max_classes_per_detection": 2},
        {"max_detections": 3, "nms_score_threshold": 2.0},
        {"max_detections": 5, "use_regular_nms": True, "detections_per_class": 2},
        {"max_detections": 20, "use_regular_nms": True},
    ]
    for options in settings:
        yield case(f"detections {options}", *detections(plain, **options))
    keypoints = [floats(1, 16, 6), *plain[1:]]
    yield case("detections with keypoints", *detections(keypoints, max_detections=4))
    unit = spanning("uint8", 0, 1)
    stored = [
        steps_of(spanning("uint8", -2, 2), 1, 16, 4),
        steps_of(unit, 1, 16, 4),
        fixed(steps_of(unit, 16, 4)),
    ]
    yield case("detections in uint8", *detections(stored, max_detections=6))


def upsampled(x: Array, w: Array, bias: Array, padding: int, rows: int, columns: int) -> Array:
    _, height, width, _ = x.shape
    whole = np.zeros((1, (height - 1) * rows + w.shape[1], (width - 1) * columns + w.shape[2], len(bias)))
    for i, j in itertools.product(range(height), range(width)):
        whole[0, i * rows :, j * columns :][: w.shape[1], : w.shape[2]] += np.einsum(
            "ohwc,c->hwo", w, x[0, i, j]
        )
    for axis, stride in ((1, rows), (2, columns)) if padding == SAME else ():
        cut = max(0, w.shape[axis] - 1 - (x.shape[axis] - 1) % stride)
        whole = whole.take(np.arange(whole.shape[axis] - cut) + cut // 2, axis)
    return np.asarray(whole + bias)


def pooled(x: Array, padding: int, stride: int, rows: int, columns: int) -> tuple[Array, Array]:
    """The maxima, and their places in the windows."""
    margins = [(0, 0)] * 4
    for axis, window in ((1, rows), (2, columns)) if padding == SAME else ():
        total = max(0, (math.ceil(x.shape[axis] / stride) - 1) * stride + window - x.shape[axis])
        margins[axis] = (total // 2, total - total // 2)
    padded = np.pad(x, margins, constant_values=-np.inf)
    view = np.lib.stride_tricks.sliding_window_view
    flat = view(padded, (1, rows, columns, 1))[:, ::stride, ::stride]
    flat = flat.reshape(*flat.shape[:4], -1)
    return flat.max(-1), flat.argmax(-1) + 0.1


def windows() -> Iterator[Case]:
    for padding, size, rows, columns in ((SAME, 2, 2, 2), (SAME, 3, 2, 1), (VALID, 3, 1, 2)):
        x, w, bias = floats(1, 4, 2, 3), weights(2, size, size, 3), weights(2)
        y = op("Convolution2DTransposeBias", x, w, bias, custom=struct.pack("<3i", padding, columns, rows))
        want = upsampled(values(x), values(w), values(bias), padding, rows, columns)
        yield case(f"Convolution2DTransposeBias {padding} {size} {rows} {columns}", y, expected=[want])
    for padding, stride, rows, columns in ((SAME, 2, 2, 2), (SAME, 2, 3, 3), (VALID, 1, 2, 3)):
        x = floats(1, 5, 4, 2)
        options = struct.pack("<10i", padding, stride, stride, columns, rows, *[0] * 5)
        yield case(
            f"MaxPoolingWithArgmax2D {padding} {stride} {rows} {columns}",
            *ops("MaxPoolingWithArgmax2D", x, out=[x, x], custom=options),
            expected=pooled(values(x), padding, stride, rows, columns),
        )
    x, places = floats(1, 2, 2, 2), random.integers(0, 6, (1, 2, 2, 2))
    want = np.zeros((1, 4, 6, 2))
    for (n, i, j, c), place in np.ndenumerate(places):
        want[n, 2 * i + place // 3, 3 * j + place % 3, c] = values(x)[n, i, j, c]
    y = op("MaxUnpooling2D", x, given(places + 0.1), custom=struct.pack("<10i", SAME, 3, 2, 3, 2, *[0] * 5))
    yield case("MaxUnpooling2D", y, expected=[want])


def normalisation() -> Iterator[Case]:
    inputs = [floats(2, 2, 3, 2), *(weights(2) for _ in range(4))]
    x, scale, shift, mean, variance = map(values, inputs)
    rows = x.reshape(-1, 2)
    want = [(x - rows.mean(0)) / np.sqrt(rows.var(0) + 0.001) * scale + shift]
    want += [0.999 * mean + 0.001 * rows.mean(0), 0.999 * variance + 0.001 * rows.var(0, ddof=1)]
    results = ops("FusedBatchNormV3", *inputs, out=[Tensor()] * 6, custom=b"")
    yield case("FusedBatchNormV3", *results[:5], expected=[*want, rows.mean(0), rows.var(0)])


def sample(picture: Array, x: float, y: float) -> Array:
    """Each pixel counts by how near it is."""
    near_y, near_x = (
        np.maximum(0, 1 - abs(np.arange(n) - at)) for n, at in zip(picture.shape, (y, x), strict=False)
    )
    return np.asarray(np.einsum("h,w,hwc->c", near_y, near_x, picture))


def crop_matrix(points: Array, angle: float, zoom: complex, size: complex, to_pixels: complex) -> Array:
    """Points and pairs of factors are complex numbers here."""
    turn = np.exp(1j * angle)
    upright = points / turn
    low, high = (
        complex(upright.real.min(), upright.imag.min()),
        complex(upright.real.max(), upright.imag.max()),
    )
    across = turn * (high - low).real * zoom.real
    down = turn * 1j * (high - low).imag * zoom.imag
    corner = turn * (low + high) / 2 - (across + down) / 2
    columns = np.array([across / size.real, down / size.imag, 0, corner])
    return np.array([[columns.real * to_pixels.real, columns.imag * to_pixels.imag, *np.eye(4)[2:]]])


def warps() -> Iterator[Case]:
    picture = floats(1, 4, 5, 2)
    pixels = values(picture)[0]
    points = floats(1, 4, 5, 2, low=-1.5, high=5)
    want = np.array([sample(pixels, x, y) for x, y in values(points).reshape(-1, 2)]).reshape(1, 4, 5, 2)
    yield case("Resampler", op("Resampler", picture, points, custom=b""), expected=[want])

    matrix = given([[[0.93, -0.31, 0, 0.77], [0.27, 1.13, 0, -0.41], [0, 0, 1, 0], [0, 0, 0, 1]]])
    top = values(matrix)[0, :2]
    for name, version, options in (
        ("TransformTensor", 1, mapping(mode="bilinear", output_size=[3, 5])),
        ("TransformTensorBilinear", 2, mapping(output_height=3, output_width=5)),
    ):
        centre = (version - 1) / 2
        want = np.zeros((1, 3, 5, 2))
        for i, j in itertools.product(range(3), range(5)):
            x, y = top @ [j + centre, i + centre, 0, 1] - centre
            want[0, i, j] = sample(pixels, x, y) * (0 <= x <= 4 and 0 <= y <= 3)
        yield case(name, op(name, picture, matrix, custom=options, version=version), expected=[want])

    for version, marks, axes, scale, options in (
        (1, floats(1, 1, 1, 8), 2, 0.5, mapping(dimensions=2, scale=0.5)),
        (2, floats(1, 4, 3), 3, 1, b""),
        (2, floats(1, 4, 2), 2, 1, b""),
    ):
        want = values(marks).reshape(-1, axes)
        want[:, :2] = want[:, :2] @ top[:, :2].T + top[:, 3] * scale
        moved = op("TransformLandmarks", marks, matrix, custom=options, version=version)
        yield case(f"TransformLandmarks {version} in {axes}D", moved, expected=[want.reshape(marks.shape)])

    marks = floats(1, 6, 3, low=0, high=20)
    spots = values(marks)[0, :, 0] + 1j * values(marks)[0, :, 1]
    subset, line = [0, 2, 3, 5], spots[4] - spots[1]
    ends = {"left_rotation_idx": 1, "right_rotation_idx": 4}
    first = {"dimensions": 3, "landmarks_range": 20, "bbox_size_multiplier": 1.5, "subset": subset}
    options = mapping(**ends, **first, input_hw=[9, 13], output_hw=[4, 6])
    want = crop_matrix(spots[subset], math.atan(line.imag / line.real), 1.5 + 1.5j, 5 + 3j, (12 + 8j) / 20)
    flat = given(values(marks).reshape(1, 1, 1, 18))
    yield case(
        "Landmarks2TransformMatrix 1", op("Landmarks2TransformMatrix", flat, custom=options), expected=[want]
    )
    second = {"subset_idxs": subset, "target_rotation_radians": 0.25, "scale_x": 1.5, "scale_y": 1.25}
    options = mapping(**ends, **second, output_height=4, output_width=6)
    want = crop_matrix(spots[subset], float(np.angle(line)) - 0.25, 1.5 + 1.25j, 6 + 4j, 1 + 1j)
    result = op("Landmarks2TransformMatrix", marks, custom=options, version=2)
    yield case("Landmarks2TransformMatrix 2", result, expected=[want])


def all_cases() -> Iterator[Case]:
    for family in (suppression, windows, normalisation, warps):
        yield from family()
