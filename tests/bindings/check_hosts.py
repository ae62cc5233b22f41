"""check_hosts.py c EXAMPLE | gstreamer: runs a pretrained model as users would, against its reference."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper


def run(*words):
    return subprocess.run(
        [str(word) for word in words], check=True, timeout=100, stdout=subprocess.PIPE, text=True
    ).stdout


def check_upscaler(upscale):
    if "TESSERA_SHARED_DIR" not in os.environ:
        print("Skipped: a pretrained model (TESSERA_SHARED_DIR is not set)")
        return
    case = Path(os.environ["TESSERA_SHARED_DIR"], "models/realesr_animevideov3_x4")
    given, want = (
        numpy_helper.to_array(onnx.load_tensor(case / f"test_data_set_0/{name}_0.pb"))[0].transpose(1, 2, 0)
        * 255
        for name in ("input", "output")
    )
    assert np.abs(given - given.round()).max() < 1e-3
    height, width, _ = given.shape
    np.dstack([given.round(), np.full((height, width), 255)]).astype(np.uint8).tofile("in.rgba")
    upscale(case / "model.onnx", width, height)
    got = np.fromfile("out.rgba", np.uint8).reshape(4 * height, 4 * width, 4)
    # Rounding to bytes, and the models' tolerance.
    assert np.abs(got[..., :3] - want.clip(0, 255)).max() <= 0.5 + 0.255


def launch(model, width, height):
    pipeline = (
        f"filesrc location=in.rgba ! rawvideoparse format=rgba width={width} height={height} ! glupload"
    )
    rest = "! gldownload ! video/x-raw ! filesink location=out.rgba"
    run("gst-launch-1.0", *pipeline.split(), "!", "tesserafilter", f"steps=--model '{model}'", *rest.split())


def check_pixel_aspect(op, wanted, asked=""):
    caps = "video/x-raw,format=RGBA,width=32,height=24,pixel-aspect-ratio=4/3"
    pipeline = f"videotestsrc num-buffers=1 ! {caps} ! glupload ! tesserafilter"
    rest = f"! gldownload ! video/x-raw{asked} ! fakesink"
    log = run("gst-launch-1.0", "-v", *pipeline.split(), f"steps=--op {op}", *rest.split())
    assert re.search(rf"fakesink0.*pixel-aspect-ratio=\(fraction\){wanted}\b", log)


def check_manual():
    sources = "-v error -f lavfi -i testsrc2=s=64x48:r=10:d=1 -f lavfi -i sine=d=1:r=32000"
    # GStreamer's demuxer drops the sound that an edit list cuts off.
    options = r"-vf select=not(eq(n\,4)) -vsync vfr -bf 0 -use_editlist 0"
    run("ffmpeg", *sources.split(), *options.split(), "in.mp4")
    run("bash", "-c", re.search(r"```sh\n(.*?)```", manual, re.S)[1])

    def probe(name, streams, entries):
        options = (
            f"-v error -select_streams {streams} -show_entries {entries} -show_data_hash md5 -of default=nw=1"
        )
        return run("ffprobe", *options.split(), name)

    def sharpness(name):
        run("ffmpeg", "-v", "error", "-y", "-i", name, "-pix_fmt", "gray", "-f", "rawvideo", "frames")
        return np.abs(np.diff(np.fromfile("frames", np.uint8).reshape(-1, 64).astype(int))).max()

    # Matroska counts milliseconds.
    got, want = (
        re.findall(r"=(\d+\.\d{3})", probe(name, "v", "frame=pts_time")) for name in ("out.mkv", "in.mp4")
    )
    assert got == want and len(want) == 9
    assert probe("out.mkv", "a", "packet=data_hash") == probe("in.mp4", "a", "packet=data_hash") != ""
    assert sharpness("out.mkv") < sharpness("in.mp4") / 2


manual = (Path(__file__).parent / "../../docs/gstreamer.md").read_text()
example = Path(sys.argv[-1]).absolute()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    if sys.argv[1] == "c":
        check_upscaler(lambda *model_and_size: run(example, *model_and_size, "in.rgba", "out.rgba"))
    else:
        check_manual()
        for op, wanted in ("neg", "4/3"), ("transpose=1,0,2", "3/4"), ("resize=24,16", "8/3"):
            check_pixel_aspect(op, wanted)
        check_pixel_aspect("rotate=90,32,24", "4/3")
        check_pixel_aspect("neg", "2/3", ",width=64,height=24")
        check_upscaler(launch)
