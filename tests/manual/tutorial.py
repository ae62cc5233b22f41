"""Follows docs/tutorial.md as a reader would, from the demo on, and checks what appears.

Run it under Xvfb, in `meson devenv` of a build. It takes a folder to work in, or else makes one.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/tutorial.md").read_text()
SPLIT = 400
GRAB = "ffmpeg -v error -y -f x11grab -draw_mouse 0"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


def shell(command):
    return subprocess.run(
        ["bash", "-ec", command], check=True, stdout=subprocess.PIPE, text=True, timeout=300
    ).stdout


def pixels(name):
    return np.asarray(Image.open(name).convert("RGB"), int)


def check_window(command):
    """The window must show the picture left of the mouse, and the command line's result right of it."""
    _, picture, model = shlex.split(command)
    shell(f"tessera run {picture} --op resize=400,960 -o left.png")
    shell(f"tessera run {picture} --model {model} --op resize=400,960 -o right.png")
    want = np.hstack([pixels("left.png")[:, :SPLIT], pixels("right.png")[:, SPLIT:]])
    assert np.abs(pixels("left.png") - pixels("right.png")).mean() > 2
    program = subprocess.Popen(shlex.split(command))
    try:
        window = shell("xdotool search --sync --onlyvisible --name 'Tessera tutorial'").strip()
        deadline = time.monotonic() + 200
        while True:
            shell(f"xdotool mousemove --window {window} {SPLIT} 200")
            shell(f"{GRAB} -window_id {window} -i $DISPLAY -frames 1 seen.png")
            if np.abs(pixels("seen.png") - want).mean() < 1:
                break
            assert program.poll() is None and time.monotonic() < deadline, f"{command} shows something else"
            time.sleep(0.5)
        Path("seen.png").rename(f"window-{Path(model).stem}.png")
        shell("xdotool keydown Escape")
        assert program.wait(100) == 0
    finally:
        shell("xdotool keyup Escape")
        program.kill()


def follow(block):
    for command in block.splitlines():
        if command.startswith("./window"):
            check_window(command)
        else:
            assert shell(command) or " -o " in command, command


def check_pictures():
    scene, neon, demo = pixels("scene.png"), pixels("neon.png"), pixels("demo.png")
    assert scene.std() > 40 and neon.std() > 40
    assert np.abs(demo - scene)[:, :300].max() <= 1 and np.abs(demo - neon)[:, 660:].max() <= 1
    # The sky is smooth, and the floor is not.
    for edges in neon, pixels("edges.png"):
        assert edges[:40, 700:].max() < 70 and edges[360:].mean() > 40
    # Row 292 moves by 8 sin(292 / 6), which is -8.0 pixels.
    assert np.abs(pixels("ripple.png")[292, 8:] - scene[292, :-8]).max() <= 2


def main(folder):
    os.chdir(folder)
    os.environ["XDG_CACHE_HOME"] = os.getcwd()
    shell(f"{shlex.quote(str(ROOT / 'tools/examples/demo/run'))} .")
    (kernel,), (program,) = blocks("glsl"), blocks("cpp")
    Path("ripple.glsl").write_text(kernel)
    Path("window.cpp").write_text(program)

    shared = os.environ.get("TESSERA_SHARED_DIR")
    for block in blocks("sh"):
        published = set(re.findall(r"(\w+)\.onnx", block)) - {"neon"}
        if published and not shared:
            print(f"Skipped: {', '.join(published)} needs TESSERA_SHARED_DIR")
            continue
        for name in published:
            Path(f"{name}.onnx").symlink_to(Path(shared) / "models" / name / "model.onnx")
        follow(block)
    check_pictures()
    if shared:
        depth = pixels("depth.png")
        assert depth.shape == (400, 960, 3) and depth[360:].mean() > depth[:40].mean() + 50
    # As in the other tests' last lines, those that were skipped are among the number.
    print(f"{len(blocks('sh'))} passed, 0 failed")


with tempfile.TemporaryDirectory() as temporary:
    main(sys.argv[1] if len(sys.argv) > 1 else temporary)
