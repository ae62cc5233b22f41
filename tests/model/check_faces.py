"""Holds the boxes of the face example to those of ONNX Runtime and NumPy.

usage: check_faces.py TESSERA FACES SHARED_DIR
"""

import subprocess
import sys
import tempfile

import numpy as np
import onnxruntime as ort


def expected_faces(model, picture):
    session = ort.InferenceSession(model)
    outputs = [
        output[0]
        for output in session.run(None, {"input": picture[..., ::-1].transpose(2, 0, 1)[None] * 255})
    ]
    candidates = []
    for level, stride in enumerate((8, 16, 32)):
        scores, offsets = np.sqrt(outputs[level] * outputs[3 + level])[:, 0], outputs[6 + level]
        for cell in np.flatnonzero(scores > 0.6):
            centre = (divmod(cell, picture.shape[1] // stride)[::-1] + offsets[cell, :2]) * stride
            half = np.exp(offsets[cell, 2:]) * stride / 2
            candidates.append(np.array([*centre - half, *centre + half, scores[cell]]))

    def overlap(a, b):
        shared = (np.minimum(a[2:4], b[2:4]) - np.maximum(a[:2], b[:2])).clip(0).prod()
        return shared / ((a[2:4] - a[:2]).prod() + (b[2:4] - b[:2]).prod() - shared)

    kept = []
    for box in sorted(candidates, key=lambda box: -box[4]):
        if all(overlap(box, better) <= 0.3 for better in kept):
            kept.append(box)
    return np.array(kept)


tessera, faces, shared = sys.argv[1:]
yunet, photo = f"{shared}/models/yunet_n/model.onnx", f"{shared}/images/astronaut.png"
with tempfile.TemporaryDirectory() as folder:
    subprocess.run([tessera, "run", photo, "-o", f"{folder}/photo.npy"], check=True)
    want = expected_faces(yunet, np.load(f"{folder}/photo.npy"))
    second = f"{shared}/more-models/openseeface_lm0_opt/model.onnx"
    got = np.loadtxt(
        subprocess.check_output(
            [faces, yunet, second, photo, f"{folder}/marked.png"], text=True
        ).splitlines(),
        ndmin=2,
    )
agrees = len(want) > 0 and got.shape == want.shape and np.allclose(got, want, rtol=1e-5)
print(f"faces: {got}, and ONNX Runtime's: {want}\n{int(agrees)} passed, {int(not agrees)} failed")
sys.exit(not agrees)
