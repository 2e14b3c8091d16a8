"""Withheld frames with what the engine makes in their place, as squares in a file."""

import multiprocessing
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from ..canvases import Canvases
from . import clips
from .engine import NOTES, Engine
from .network import INPUTS

SIDE, STEP, SQUARES_PER_FRAME = 80, 8, 3
REAL_SHARE = 0.4

# The pictures are the overlapped one less the withheld, which halves hold closely; then the earlier, the
# later and the withheld.
EXAMPLE = np.dtype(
    [("places", "f2", (SIDE // 2, SIDE // 2, INPUTS + len(NOTES))), ("pictures", "f2", (4, SIDE, SIDE))]
)

# The channels of a place: the corners of 2x2 texels, the x of vectors whose y follows, and x * x - y * y.
CORNERS, VECTORS, ANISOTROPY = np.arange(16), np.r_[16:24:2, INPUTS : INPUTS + 6 : 2], 38


@dataclass
class Sources:
    pictures: str
    videos: list[Path]


def _squares(rng: clips.Random, engine: Engine, clip: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    gap = 2 if rng.random() < 0.8 else int(rng.integers(3, 5))
    earlier, step = int(rng.integers(gap, clips.FRAMES - gap)), int(rng.integers(1, gap))
    # A shot's first pair has no frame before it, and a variable rate puts that frame anywhere.
    kind = rng.random()
    before = [] if kind < 0.08 else [int(rng.integers(earlier))] if kind < 0.11 else [earlier - gap]
    places, made, _ = engine.run(clip[[*before, earlier, earlier + gap]], step / gap)
    pictures = torch.cat([made[None] - clip[earlier + step], clip[[earlier, earlier + gap, earlier + step]]])
    errors = avg_pool2d(pictures[:1].square(), SIDE, STEP)[0].double()
    # Nothing can be learnt from what is already right, or from a cut.
    if errors.max() < 0.05 or errors.mean() > 900:
        return
    odds = errors.flatten().pow(0.7).numpy()
    for choice in rng.choice(len(odds), SQUARES_PER_FRAME, p=odds / odds.sum()):
        top, left = (STEP * index for index in divmod(choice, len(errors)))
        yield (
            places[top // 2 :, left // 2 :][: SIDE // 2, : SIDE // 2],
            pictures[:, top:, left:][:, :SIDE, :SIDE],
        )


def _endless(sources: Sources, seed: int) -> Iterator[tuple[Tensor, Tensor]]:
    rng, canvases = np.random.default_rng(seed), Canvases(seed, sources.pictures, 8)
    engine, videos = Engine(clips.SIDE, clips.SIDE), [clips.read_video(path) for path in sources.videos]
    sizes = np.sqrt([video.numel() for video in videos])
    while True:
        is_real = bool(videos) and rng.random() < REAL_SHARE
        if is_real:
            clip = clips.excerpt(rng, videos[rng.choice(len(videos), p=sizes / sizes.sum())])
        else:
            clip = clips.generated(rng, canvases)
        if rng.random() < (0.35 if is_real else 0.7):
            clip = clips.compressed(rng, clip)
        for _ in range(2):
            yield from _squares(rng, engine, clip)


def _write_part(path: Path, sources: Sources, seed: int, count: int) -> None:
    torch.set_num_threads(1)
    unfinished = path.with_suffix(".part")
    with unfinished.open("wb") as file:
        for places, pictures in islice(_endless(sources, seed), count):
            file.write(np.array((places.numpy(), pictures.numpy()), EXAMPLE).tobytes())
    unfinished.rename(path)


def write(folder: Path, sources: Sources, seed: int, count: int, processes: int) -> None:
    """Adds `count` examples to the folder, in a file for each process."""
    folder.mkdir(parents=True, exist_ok=True)
    seeds = range(seed * processes, (seed + 1) * processes)
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        pool.starmap(
            _write_part, [(folder / f"{each}.examples", sources, each, count // processes) for each in seeds]
        )


def mirrored(places: Tensor, pictures: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """Along x for axis 0, along y for 1, and in the diagonal for 2."""
    order, signs = np.arange(places.shape[1]), torch.ones(places.shape[1], 1, 1)
    if axis < 2:
        order[CORNERS], signs[VECTORS + axis] = CORNERS ^ (1 << axis), -1
        return places.flip(3 - axis)[:, order] * signs, pictures.flip(3 - axis)
    order[CORNERS] = CORNERS.reshape(-1, 2, 2).swapaxes(1, 2).ravel()
    order[VECTORS], order[VECTORS + 1], signs[ANISOTROPY] = VECTORS + 1, VECTORS, -1
    return places.mT[:, order] * signs, pictures.mT


class Examples:
    def __init__(self, folder: Path) -> None:
        self.parts = [np.memmap(path, EXAMPLE, "r") for path in sorted(folder.glob("*.examples"))]
        if not self.parts:
            raise ValueError(f"{folder} holds no examples")
        self.shares = np.array([len(part) for part in self.parts]) / sum(map(len, self.parts))

    def batch(self, rng: clips.Random, count: int) -> tuple[Tensor, Tensor]:
        """The places, and the overlapped, earlier, later and withheld pictures."""
        parts = [self.parts[index] for index in rng.choice(len(self.parts), count, p=self.shares)]
        chosen = [part[rng.integers(len(part))] for part in parts]
        places, pictures = (
            torch.from_numpy(np.stack([each[name] for each in chosen])).float()
            for name in ("places", "pictures")
        )
        places = places.permute(0, 3, 1, 2)
        pictures[:, 0] += pictures[:, 3]
        for axis in np.flatnonzero(rng.random(3) < 0.5):
            places, pictures = mirrored(places, pictures, int(axis))
        return places, pictures
