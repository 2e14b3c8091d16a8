"""Gets the default models out of Google's mediapipe wheel.

The wheel is downloaded and not installed, since it would bring JAX and OpenCV, and hold NumPy at version 1.
"""

import hashlib
import logging
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from .errors import MaskError, explained

_WHEEL = "mediapipe==0.10.21"
_FILES = {
    "selfie_segmentation/selfie_segmentation.tflite": (
        "9ee168ec7c8f2a16c56fe8e1cfbc514974cbbb7e434051b455635f1bd1462f5c"
    ),
    "pose_detection/pose_detection.tflite": (
        "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c"
    ),
    "face_detection/face_detection_full_range_sparse.tflite": (
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1"
    ),
    "face_detection/face_detection_short_range.tflite": (
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
    ),
    "face_landmark/face_landmark.tflite": "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
}

Weights = dict[str, bytes]


def _read(folder: Path) -> Weights | None:
    """By the files' stems, if all are there and whole."""
    weights = {}
    for member, digest in _FILES.items():
        file = folder / Path(member).name
        try:
            weights[file.stem] = file.read_bytes()
        except OSError:
            return None
        if hashlib.sha256(weights[file.stem]).hexdigest() != digest:
            return None
    return weights


def fetch(folder: Path) -> Weights:
    """Downloads them, unless the folder has them. Several processes may do that at once."""
    if weights := _read(folder):
        return weights
    logging.getLogger("nr_masks").warning("downloading the models of %s (36 MB) into %s", _WHEEL, folder)
    with explained(f"cannot put the models of {_WHEEL} into {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            # The models suit any machine, and this is one that has a wheel.
            machine = ["--platform=manylinux_2_28_x86_64", "--python-version=3.11", "--only-binary=:all:"]
            command = [sys.executable, "-m", "pip", "download", "--no-deps", *machine, "-d", scratch, _WHEEL]
            pip = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            if pip.returncode:
                reason = pip.stderr.partition("ERROR: ")[2] or pip.stderr
                raise OSError(f"pip failed: {reason}")
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                for member in _FILES:
                    os.replace(
                        wheel.extract(f"mediapipe/modules/{member}", scratch), folder / Path(member).name
                    )
    if weights := _read(folder):
        return weights
    raise MaskError(f"the models that were downloaded into {folder} are not those of {_WHEEL}")


def load() -> Weights:
    """From where make masks has put them, or else from the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return _read(Path(__file__).parent.parent / "mask-models") or fetch(cache / "nr-server/mask-models")
