"""Small networks in the manner of published ones, as TensorFlow's converter writes them."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from model_writer import Array, Case, packed, schema

tf: Any = importlib.import_module("tensorflow")
random = np.random.default_rng(1)


def noise(*shape: int) -> Array:
    return random.uniform(-1, 1, shape).astype("float32")


def converted(name: str, function: Callable[[Any], Any], x: Array, free: int = 0, storage: str = "") -> Case:
    """The first `free` axes of the input have no declared size."""
    traced = tf.function(function, autograph=False)
    signature = tf.TensorSpec([None] * free + list(x.shape[free:]), x.dtype)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced.get_concrete_function(signature)])
    if storage:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if storage == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if storage == "uint8":
        converter.representative_dataset = lambda: ([noise(*x.shape)] for _ in range(8))
        converter.inference_input_type = converter.inference_output_type = tf.uint8
    model = schema.ModelT.InitFromPackedBuf(converter.convert(), 0)
    for graph in model.subgraphs:
        for tensor in graph.tensors:
            tensor.name = None
    model.signatureDefs = None
    inputs = [((x + 1) * 127).astype("uint8") if storage == "uint8" else x]
    return Case(f"converted {name} {storage}".strip(), packed(model), inputs, steps=int(storage == "uint8"))


def segmenter() -> Callable[[Any], Any]:
    first, spread, gate, last = noise(3, 3, 3, 4) / 3, noise(3, 3, 4, 1), noise(1, 1, 4, 4), noise(1, 1, 8, 2)

    def run(x: Any) -> Any:
        y = tf.nn.relu6(tf.nn.conv2d(x, first, 2, "SAME") + 0.25)
        z = tf.nn.depthwise_conv2d(y, spread, [1] * 4, "SAME", dilations=[2, 2])
        z *= tf.sigmoid(tf.nn.conv2d(tf.reduce_mean(z, [1, 2], keepdims=True), gate, 1, "SAME"))
        return tf.image.resize(tf.nn.conv2d(tf.concat([y, z], 3), last, 1, "SAME"), tf.shape(x)[1:3])

    return run


def keypoints(x: Any) -> Any:
    maps = tf.sigmoid(tf.cast(x, tf.float32) / 64 - 2)
    best = tf.argmax(tf.reshape(maps, [-1, 3]), 0, tf.int32)
    rows = best // 5
    places = tf.stack([rows, best - rows * 5, tf.range(3)], 1)
    y, _, _ = tf.unstack(tf.cast(places, tf.float32), axis=1)
    return tf.stack([y / 4, tf.gather_nd(maps[0], places)], -1)[None, None]


def log_mel(x: Any) -> Any:
    spectrum = tf.abs(tf.signal.stft(x, frame_length=12, frame_step=5, fft_length=16))
    return tf.math.log(spectrum @ tf.signal.linear_to_mel_weight_matrix(3, 9) + 0.001)


def attention(x: Any) -> Any:
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    heads = tf.reshape((x - mean) * tf.math.rsqrt(variance + 1e-5), [tf.shape(x)[0], -1, 2, 3])
    shares = tf.nn.softmax(tf.einsum("bqhc,bkhc->bhqk", heads, heads))
    return tf.nn.gelu(tf.reshape(tf.einsum("bhqk,bkhc->bqhc", shares, heads), tf.shape(x)))


def recurrence(x: Any) -> Any:
    return tf.scan(lambda state, row: tf.tanh(state * 0.5 + row), x, tf.zeros([3]))


def best_boxes(x: Any) -> Any:
    kept = tf.boolean_mask(x, x[:, 4] > -0.5)
    boxes = tf.concat([kept[:, :2], kept[:, :2] + 1.5], 1)
    return tf.gather(kept, tf.image.non_max_suppression(boxes, kept[:, 4], 4, 0.3))


def all_cases() -> Iterator[Case]:
    network = segmenter()
    yield converted("segmenter of any size", network, noise(1, 7, 6, 3), free=3)
    for storage in ("float16", "uint8"):
        yield converted("segmenter", network, noise(1, 6, 6, 3), storage=storage)
    yield converted("keypoints", keypoints, random.integers(0, 256, (1, 4, 5, 3)).astype(np.uint8))
    yield converted("spectrogram", log_mel, noise(40))
    yield converted("spectrogram of any length", log_mel, noise(33), free=1)
    yield converted("attention", attention, noise(2, 3, 6), free=2)
    yield converted("recurrence", recurrence, noise(4, 3))
    yield converted("boxes", best_boxes, noise(10, 5))
