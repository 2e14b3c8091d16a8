"""Runs the built programs, and makes small streams for them."""

import functools
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("NR_BUILD", "build")
SANITIZED = ROOT / os.environ.get("NR_SANITIZED", BUILD / "sanitized")
THREAD_SANITIZED = BUILD / "thread-sanitized"
VECTORS = ROOT / "tests/data/vectors"
CLIP = ROOT / "samples/dog.mp4"
THOROUGH = bool(os.environ.get("THOROUGH"))
TIMEOUT = 7200 if THOROUGH else 300

# A sanitizer's report must never pass for the program's own status 1.
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = os.environ["TSAN_OPTIONS"] = "exitcode=99"
os.environ["LSAN_OPTIONS"] = f"suppressions={ROOT / 'tests/data/library-leaks'}:print_suppressions=0"

# No test may reach a daemon that it did not start, or read the settings of this user or this machine.
for name in ("NR_SERVER_KEY_FILE", "NR_SERVER_MODEL", "NR_SERVER_PROGRAM"):
    os.environ.pop(name, None)
os.environ.update(NR_SERVER="private", XDG_CONFIG_HOME=str(ROOT / "tests/data/no-settings"))
os.environ["NR_PLAY_FOLDER"] = os.devnull

# Tests expect the CPU from --backend auto, on any machine.
UNHIDDEN = dict(os.environ)
os.environ.update(CUDA_VISIBLE_DEVICES="", VK_ICD_FILENAMES="/dev/null", VK_DRIVER_FILES="/dev/null")
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")


@functools.cache
def quick_start(program):
    """Debian's FFmpeg spends most of a short run looking for symbols in 200 libraries. It starts twice as
    fast with those that have the most at the front."""
    linked = run("ldd", shutil.which(program)).stdout.decode()
    names = r"c|m|openblas|crypto|epoxy|stdc\+\+|glib|gio|avutil|srt|asound|nettle|gnutls|flite|mbedcrypto"
    first = re.findall(rf"=> (\S*/lib(?:{names})[-.]\S*)", linked)
    return {"LD_PRELOAD": " ".join(first), "OPENBLAS_NUM_THREADS": "1"}


def run(*command, data=None, status=0, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    if command[0] in ("ffmpeg", "ffprobe") and "env" not in options:
        options["env"] = {**os.environ, **quick_start(command[0])}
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


def searching(folder):
    """The variables with which a client looks for the default daemons, and finds both in `folder`."""
    return {
        **{name: value for name, value in os.environ.items() if name != "NR_SERVER"},
        **preloading("system_socket", folder),
        "XDG_RUNTIME_DIR": str(folder),
        "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0",
    }


def with_settings(folder, **settings):
    """The variable that makes these the user's settings."""
    (folder / "nr-server").mkdir(exist_ok=True)
    (folder / "nr-server/nr-server.jsonc").write_text(json.dumps(settings, default=str))
    return {"XDG_CONFIG_HOME": str(folder)}


def outside_make(environment):
    """For a make that is no child of the one that runs the tests, whose job slots are not ours."""
    return {name: value for name, value in environment.items() if not name.startswith(("MAKE", "MFLAGS"))}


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
