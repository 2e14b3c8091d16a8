"""Counts the cuts that the engine finds, beside FFmpeg's scdet, in pans, zooms and fades over photographs."""

import argparse
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from quality import FFMPEG, Codes, Server, row, size_of, through

Floats = NDArray[np.float32]

WIDTH, HEIGHT = 320, 180
SCDET_THRESHOLD = 10  # its default
SHOT_FRAMES = 3


@dataclass
class Edit:
    name: str
    frames: Codes
    cuts: set[int]  # the first frames of all shots but the first


def view(photo: Codes, middle: NDArray[np.float64], zoom: float) -> Floats:
    left, top = middle - np.array([WIDTH, HEIGHT]) / (2 * zoom)
    to_photo = np.array([[1 / zoom, 0, left], [0, 1 / zoom, top]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    seen = cv2.warpAffine(photo, to_photo, (WIDTH, HEIGHT), flags=flags, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(seen, np.float32)


def shot(rng: np.random.Generator, photo: Codes, place: tuple[float, float], zoom: float) -> list[Floats]:
    """It pans by up to a tenth of its width in each frame, and may zoom by up to a twentieth."""
    middle, angle = np.array(place) * photo.shape[1::-1], rng.uniform(0, 2 * np.pi)
    step = np.array([np.cos(angle), np.sin(angle) / 2]) * 0.1 * WIDTH * rng.random() ** 3 / zoom
    growth = 1 + rng.uniform(-0.05, 0.05) * (rng.random() < 0.5)
    return [view(photo, middle + (at - 1) * step, zoom * growth**at) for at in range(SHOT_FRAMES)]


def edits(photos: list[Codes], seed: int = 1) -> Iterator[Edit]:
    rng = np.random.default_rng(seed)

    def joined(name: str, shots: list[list[Floats]], gain: float, sigma: float) -> Edit:
        frames = np.concatenate(shots) * gain
        frames = frames + rng.standard_normal(frames.shape, np.float32) * sigma
        starts = np.cumsum([len(one) for one in shots[:-1]])
        return Edit(name, frames.round().clip(0, 255).astype(np.uint8), set(starts.tolist()))

    def whole(photo: Codes) -> list[Floats]:
        return shot(rng, photo, (0.5, 0.5), 1.3 * WIDTH / photo.shape[1])

    def twice(photo: Codes) -> list[list[Floats]]:
        return [shot(rng, photo, place, 1.7 * WIDTH / photo.shape[1]) for place in [(0.35, 0.3), (0.65, 0.7)]]

    def faded(photo: Codes) -> list[Floats]:
        """In from black and out again, so that photographs follow each other with no cut."""
        first, middle, last = whole(photo)
        return [first * 0, first * 0.15, first * 0.4, middle * 0.7, last * 0.4, last * 0.15]

    kinds: dict[str, Callable[[], list[list[Floats]]]] = {
        "between photographs": lambda: [whole(photo) for photo in photos],
        "within a photograph": lambda: [one for photo in photos[::2] for one in twice(photo)],
        "fades": lambda: [[frame for photo in photos[::2] for frame in faded(photo)]],
    }
    for name, make in kinds.items():
        for light, gain, sigma in [("", 1, 0), (", noisy", 1, 25), (", dim and noisy", 0.25, 10)]:
            yield joined(name + light, make(), gain, sigma)


def engine_cuts(build: Path, frames: Codes) -> set[int]:
    """A cut shows as no confidence and no motion at all. The model does not matter, so it is the least."""
    with tempfile.TemporaryDirectory() as folder:
        server = Server(build, f"{folder}/model")
        through([build / "nr-model", "synth", "--seed", 1, "--depths", "1,1", "-o", server.model])
        confidence = server.render(frames, "--warmup", 0, "--view", "confidence")
        return {
            at
            for at in range(1, len(frames))
            if not confidence[at].any()
            and np.ptp(server.render(frames[at - 1 : at + 1], "--warmup", 0, "--view", "flow")) == 0
        }


def scdet_scores(frames: Codes) -> Floats:
    command = [*FFMPEG, "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size_of(frames), "-i", "-", "-vf"]
    command += ["format=yuv420p,scdet,metadata=print:file=-", "-f", "null", "-"]
    return np.array(re.findall(rb"scd.score=(\S+)", through(command, frames.tobytes())), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("pictures", type=Path)
    given = parser.parse_args()
    photos = [np.asarray(cv2.imread(str(path))[..., ::-1]) for path in sorted(given.pictures.iterdir())]
    print("Cuts found, and false ones: the engine's, scdet's, and scdet's at its best threshold for the row")
    for edit in edits(photos):
        scores = scdet_scores(edit.frames)
        at = {limit: set(np.flatnonzero(scores >= limit).tolist()) for limit in [*np.arange(0.25, 40, 0.25)]}
        best = at[min(at, key=lambda limit: len(at[limit] ^ edit.cuts))]
        found = [engine_cuts(given.build, edit.frames), at[SCDET_THRESHOLD], best]
        counts = [f"{len(one & edit.cuts)} and {len(one - edit.cuts)}" for one in found]
        row(f"{edit.name} ({len(edit.cuts)})", ", ".join(counts))


if __name__ == "__main__":
    main()
