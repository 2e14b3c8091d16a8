"""Measures the engine's flow beside OpenCV's DIS at its FAST preset, on pairs with known motion."""

import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from numpy.typing import NDArray

Codes = NDArray[np.uint8]
Floats = NDArray[np.float32]

PHOTOS = ["astronaut", "coffee", "chelsea", "rocket"]
MARGIN = 24
FLOW_GAIN = 32


@dataclass
class Pair:
    kind: str
    previous: Codes
    current: Codes
    motion: Floats  # from each pixel of `current` to where it was; not finite where that is unknown


def positions(picture: Codes) -> Floats:
    rows, columns = np.indices(picture.shape[:2], np.float32)
    return np.stack([columns, rows], -1)


def seen_at(picture: Codes, where: Floats) -> Codes:
    return np.asarray(cv2.remap(picture, where, None, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT))


def cropped(kind: str, previous: Codes, current: Codes, motion: Floats) -> Pair:
    inside = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    return Pair(kind, previous[inside], current[inside], motion[inside])


def warped(kind: str, photo: Codes, motion: Floats) -> Pair:
    return cropped(kind, photo, seen_at(photo, positions(photo) + motion), motion)


def occluded(photo: Codes, other: Codes, rng: np.random.Generator) -> Pair:
    """A disc of one photo moves over another, which moves too."""
    at = positions(photo)
    behind, in_front = (rng.normal(0, spread, 2).astype(np.float32) for spread in (2, 6))
    centre, radius = at[-1, -1] / 2, min(photo.shape[:2]) / 4
    was_disc, is_disc = (
        np.linalg.norm(where - centre, axis=-1, keepdims=True) < radius for where in (at, at + in_front)
    )
    previous = np.where(was_disc, seen_at(other, at), photo)
    current = np.where(is_disc, seen_at(other, at + in_front), seen_at(photo, at + behind))
    return cropped("occlusions", previous, current, np.where(is_disc, in_front, behind))


def stereo_pair() -> Pair:
    left, right, disparity = skimage.data.stereo_motorcycle()
    return Pair("stereo", right, left, np.stack([-disparity, np.zeros_like(disparity)], -1))


def pairs(seed: int = 1) -> Iterator[Pair]:
    rng = np.random.default_rng(seed)
    photos = [getattr(skimage.data, name)() for name in PHOTOS]
    for photo, other in zip(photos, photos[1:] + photos[:1], strict=True):
        at = positions(photo)
        for spread in (0.7, 6):
            yield warped("shifts", photo, np.zeros_like(at) + rng.normal(0, spread, 2).astype(np.float32))
        for zoom in (0.015, -0.05):
            yield warped("zooms", photo, (at - at[-1, -1] / 2) * np.float32(zoom))
        yield occluded(photo, other, rng)
    yield stereo_pair()


def ours(build: Path, pair: Pair, runs: int) -> tuple[Floats, float]:
    height, width, _ = pair.current.shape
    command = [str(build / "tests/flow"), f"{width}x{height}", str(runs)]
    output = subprocess.check_output(command, input=pair.previous.tobytes() + pair.current.tobytes())
    view = np.frombuffer(output[:-8], "<f4").reshape(height, width, 3)
    return np.asarray((view[..., :2] - 0.5) * FLOW_GAIN, np.float32), struct.unpack("<d", output[-8:])[0]


def opencvs(pair: Pair, runs: int) -> tuple[Floats, float]:
    """It is timed both ways too, and from 8-bit luma too."""
    cv2.setNumThreads(1)
    search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    previous, current = (cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in (pair.previous, pair.current))
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        search.calc(previous, current, None)
        motion = search.calc(current, previous, None)
        seconds.append(time.perf_counter() - start)
    return motion, float(np.median(seconds))


def endpoint_error(found: Floats, pair: Pair) -> float:
    distances = np.linalg.norm(found - pair.motion, axis=-1)
    return float(distances[np.isfinite(distances)].mean())


def compare(build: Path, every: list[Pair], runs: int) -> dict[str, NDArray[np.float64]]:
    """For each kind of pair, the means of our error, OpenCV's, our seconds and OpenCV's."""
    rows: dict[str, list[list[float]]] = {}
    for pair in every:
        (own, own_seconds), (other, other_seconds) = ours(build, pair, runs), opencvs(pair, runs)
        errors = [endpoint_error(found, pair) for found in (own, other)]
        rows.setdefault(pair.kind, []).append([*errors, own_seconds, other_seconds])
    return {kind: np.mean(found, 0) for kind, found in rows.items()}


def main() -> None:
    large = cv2.resize(
        skimage.data.rocket(), (1920 + 2 * MARGIN, 1080 + 2 * MARGIN), None, 0, 0, cv2.INTER_CUBIC
    )
    at = positions(large)
    every = [*pairs(), warped("1080p zoom", large, (at - at[-1, -1] / 2) * np.float32(0.01))]
    print(f"{'':12}{'error':>8}{'OpenCV':>8}{'ratio':>7}{'ms':>9}{'OpenCV':>8}{'ratio':>7}")
    for kind, (own, other, own_time, other_time) in compare(Path(sys.argv[1]), every, runs=5).items():
        times = f"{own_time * 1e3:9.2f}{other_time * 1e3:8.2f}{own_time / other_time:7.2f}"
        print(f"{kind:12}{own:8.3f}{other:8.3f}{own / other:7.2f}{times}")
    print("The ratios must be at most 1.25 and 2.")


if __name__ == "__main__":
    main()
