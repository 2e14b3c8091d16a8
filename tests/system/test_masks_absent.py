"""--mask-from without its models: wrong usage, and nr-masks missing or failing. tests/masks has the rest."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image
from programs import only_line, run

pytestmark = pytest.mark.usefixtures("in_tmp_path")

FILES = {"video": ["in1.png", "out1.png"], "batch": ["in#.png", "out#.png"]}
GREETING = f"echo ok 5 {'0' * 64}"


@pytest.mark.parametrize("command", FILES)
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--mask-from cats", "people"),
        ("--mask-from faces --mask in1.png", "--mask"),
        ("--mask-model x.onnx", "needs --mask-from"),
        ("--mask-from faces --mask-classes 1", "needs --mask-model"),
        ("--mask-from faces --interpolate 2 --no-render", "--mask-from is for rendering"),
    ],
)
def test_wrong_usage(release, command, options, words):
    assert (
        words in run(release.folder / "nr-client", command, *FILES[command], *options.split(), status=2).log
    )


@pytest.mark.parametrize("command", FILES)
@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "run make masks"),
        ("exit 1", "ended unexpectedly"),
        (f"echo ok 99 {'0' * 64}", "wrong answer"),
        ("echo ok 5", "wrong answer"),
        ("printf 'error %09000d\\n' 7", "00000"),
        (f"{GREETING}; read -r line; echo ok; echo short", "ended unexpectedly"),
    ],
)
def test_a_finder_that_is_missing_or_fails(build, command, script, words):
    """The programs are copied away from any real one."""
    Image.new("RGB", (16, 16)).save("in1.png")
    Path("bin").mkdir()
    for name in ("nr-client", "nr-client-video" if command == "video" else "nr-client-farm"):
        shutil.copy(build.folder / name, "bin")
    if script:
        Path("bin/nr-masks").write_text(f"#!/bin/sh\n{script}\n")
        Path("bin/nr-masks").chmod(0o755)
    env = {**os.environ, "PATH": os.devnull, "NR_SERVER_PROGRAM": str(build.folder / "nr-server")}
    options = ["--quiet", "--model", build.shallow, "--mask-from", "people"]
    result = run("bin/nr-client", command, *FILES[command], *options, env=env, status=1)
    assert words in only_line(result.log) and not Path("out1.png").exists()
