"""Runs the built programs, and makes small streams for them."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("NR_BUILD", "build")
SANITIZED = BUILD / "sanitized"
THREAD_SANITIZED = BUILD / "thread-sanitized"
VECTORS = ROOT / "tests/data/vectors"
CLIP = ROOT / "samples/dog.mp4"
THOROUGH = bool(os.environ.get("THOROUGH"))
TIMEOUT = 7200 if THOROUGH else 300

# A sanitizer's report must never pass for the program's own status 1.
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = os.environ["TSAN_OPTIONS"] = "exitcode=99"

# Tests expect the CPU from --backend auto, on any machine.
UNHIDDEN = dict(os.environ)
os.environ.update(CUDA_VISIBLE_DEVICES="", VK_ICD_FILENAMES="/dev/null", VK_DRIVER_FILES="/dev/null")
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")


def run(*command, data=None, status=0, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    if "stdin" not in options:
        options["input"] = data or b""
    result = subprocess.run([str(word) for word in command], timeout=TIMEOUT, **options)
    result.log = (result.stderr or b"").decode(errors="replace")
    assert result.returncode == status, result.log
    return result


def ffmpeg(*arguments, **options):
    return run("ffmpeg", "-v", "error", *arguments, **options).stdout


def preloading(name, folder):
    """The variable that puts one of tests/preload in place of the C library's function."""
    run("cc", "-shared", "-fPIC", "-o", folder / f"{name}.so", ROOT / f"tests/preload/{name}.c")
    return {"LD_PRELOAD": str(folder / f"{name}.so")}


def only_line(log):
    lines = log.splitlines()
    assert len(lines) == 1, log
    return lines[0]


@dataclass
class Build:
    folder: Path
    tame: Path
    shallow: Path

    def model(self, *arguments, **options):
        return run(self.folder / "nr-model", *arguments, **options)

    def pipe_command(self, *arguments):
        words = [self.folder / "nr-server", "--stdio", "--quiet", "--model", self.shallow, *arguments]
        return [str(word) for word in words]

    def pipe(self, data, *arguments, **options):
        return run(*self.pipe_command(*arguments), data=data, **options)


def noise(count, bits=8, seed=0):
    values = np.random.default_rng(seed).integers(0, 1 << bits, count)
    return values.astype("<u2" if bits > 8 else "u1").tobytes()


def y4m(tags, frames):
    return f"YUV4MPEG2 {tags}\n".encode() + b"".join(b"FRAME\n" + frame for frame in frames)


def small_video(count):
    """4:2:0 frames of 16x8, which have 192 bytes each."""
    return y4m("W16 H8 F25:1 A1:1", [noise(192, seed=i) for i in range(count)])


def body(stream):
    return stream.split(b"\n", 1)[1]
