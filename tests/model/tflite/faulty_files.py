"""Files that must be refused, and others for the tests of loading."""

import copy
import math
from dataclasses import replace

import numpy as np
from custom_cases import mapping
from layer_cases import VALID, branching, sliding
from model_writer import Subgraph, Tensor, case, fixed, floats, given, op, ops, packed, schema, weights
from storage_cases import sparse

# The weights of `with_appended_weights` start here.
APPENDED_OFFSET = 4096


def with_gaps() -> bytes:
    x = Tensor(shape=[3])
    inner = branching(fixed(True), x, "SVDF", "SKIP_GRAM")
    condition = op("Mystery", x, custom=b"?", out="bool")
    graphs = {"condSubgraphIndex": Subgraph([x], [condition]), "bodySubgraphIndex": Subgraph([x], [inner])}
    looped = ops("WHILE", floats(3), out=[x], custom=None, version=1, **graphs)[0]
    shuffled = op("FULLY_CONNECTED", looped, weights(2, 3), None, weightsFormat=1)
    signs = op("ADD", op("Relu", shuffled, custom=b""), 1.0, fusedActivationFunction=5)
    moved = op("TransformLandmarks", signs, x, custom=b"", version=3)
    soft = op("NON_MAX_SUPPRESSION_V5", moved, x, 3, 0.5, 0.5, 0.5)
    return case("", soft, op("LSH_PROJECTION", Tensor("string"), out="int32")).model


def with_appended_weights(name: str, dtype: str, *shape: int) -> bytes:
    """Only the start of a file, to which a test adds the weights."""
    w = replace(fixed([1], dtype), shape=shape, scale=[0.5] * (dtype == "int8"))
    w = op("DEQUANTIZE", w, out="float32") if dtype == "float16" else w
    options = sliding(VALID, 1, 1) if name == "CONV_2D" else {}
    x = Tensor(shape=(1, *shape[1:]))
    model = schema.ModelT.InitFromPackedBuf(case("", op(name, x, w, **options)).model, 0)
    buffer = model.buffers[1]
    buffer.data, buffer.offset = None, APPENDED_OFFSET
    buffer.size = np.dtype(dtype).itemsize * math.prod(shape)
    return packed(model)


def calling_on(levels: int) -> bytes:
    """Each subgraph uses the next twice, and the last uses itself if there is no other."""
    sound = case("", branching(given(True), floats(3), "NEG", "NEG")).model
    model = schema.ModelT.InitFromPackedBuf(sound, 0)
    caller, leaf, _ = model.subgraphs
    caller.operators[0].inputs = [0, 0, 1]
    leaf.tensors.append(caller.tensors[0])
    leaf.inputs = [len(leaf.tensors) - 1, 0]
    model.subgraphs = [copy.deepcopy(caller) for _ in range(levels)] + [leaf]
    for level, graph in enumerate(model.subgraphs[:-1]):
        options = graph.operators[0].builtinOptions
        options.thenSubgraphIndex = options.elseSubgraphIndex = level + 1 if levels > 1 else 0
    return packed(model)


def all_files() -> dict[str, bytes]:
    sound = case("", op("ADD", floats(3), weights(3))).model
    files = {"gaps": with_gaps()}
    files |= {"recursion": calling_on(1), "doubling": calling_on(30)}
    files["large CONV_2D"] = with_appended_weights("CONV_2D", "float32", 2048, 2, 2, 2048)
    files["large FULLY_CONNECTED"] = with_appended_weights("FULLY_CONNECTED", "float32", 2048, 8192)
    for dtype in ("int8", "float16"):
        files["CONV_2D " + dtype] = with_appended_weights("CONV_2D", dtype, 64, 4, 4, 64)
        files["FULLY_CONNECTED " + dtype] = with_appended_weights("FULLY_CONNECTED", dtype, 64, 1024)
    for name in ("version", "tensor", "buffer", "code", "size", "order", "newer operator"):
        model = schema.ModelT.InitFromPackedBuf(sound, 0)
        graph = model.subgraphs[0]
        table, key, value = {
            "version": (model, "version", 4),
            "tensor": (graph.operators[0], "inputs", [0, 77]),
            "buffer": (graph.tensors[1], "buffer", 77),
            "code": (graph.operators[0], "opcodeIndex", 77),
            "size": (graph.tensors[1], "shape", [4]),
            "order": (graph.operators[0], "inputs", [0, 2]),
            "newer operator": (model.operatorCodes[0], "builtinCode", 777),
        }[name]
        setattr(table, key, value)
        files[name] = packed(model)

    w = sparse("float32", (3, 12), {}, [1])
    w.sparsity.dimMetadata[1].arrayIndices.values[0] = 12
    files["sparse"] = case("", op("FULLY_CONNECTED", floats(1, 12), w, None)).model
    cut = mapping(num_classes=3)[4:]
    files["options"] = case("", op("TFLite_Detection_PostProcess", floats(1), custom=cut)).model
    return files
