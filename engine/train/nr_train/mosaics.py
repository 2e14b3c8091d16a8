"""A mosaic of degraded clips, which training plays a frame at a time.

In a batch of small clips every deep window would reach past an edge. A model learns to count on that, and
then fails on large pictures. This mosaic has inner windows at every level, and comes in two shapes, so that
every edge has both whole and partial ones.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from . import degradations
from .scenes import make_clip

SIDE = 64
CROPS = [(52, SIDE), (SIDE, 52)]  # of a clip, in the mosaic
GRID = 3
COMPRESSED_CLIPS = 3
NOISES = [
    degradations.gaussian_noise,
    degradations.gaussian_noise,
    degradations.gaussian_noise,
    degradations.sensor_noise,
    degradations.render_noise,
]
CLEAN_CLIPS = 1


@dataclass
class ClipMosaic:
    """Each is [frame, 1, row, column, channel]. The strength is the same for every frame."""

    colour: Tensor
    target: Tensor
    motion: Tensor
    confidence: Tensor
    strength: Tensor
    auto_mask: bool
    order: list[int]  # of the clips

    def clip_means(self, values: Tensor) -> Tensor:
        means = values.reshape(GRID, values.shape[1] // GRID, GRID, -1, 3).mean((1, 3, 4)).flatten()
        return means[np.argsort(self.order)]


def _tiled(clips: Tensor, order: list[int], rows: int, columns: int) -> Tensor:
    """From [frame, clip, row, column, channel]."""
    tiles = clips[:, order, :rows, :columns].reshape(len(clips), GRID, GRID, rows, columns, -1)
    return tiles.transpose(2, 3).reshape(len(clips), 1, GRID * rows, GRID * columns, -1)


def _smooth_field(rng: np.random.Generator, channels: int) -> Tensor:
    coarse = torch.from_numpy(rng.standard_normal((1, channels, 4, 4), np.float32))
    return Tensor(interpolate(coarse, (SIDE, SIDE), mode="bilinear")[0].permute(1, 2, 0))


def _given_motion(rng: np.random.Generator, motion: Tensor) -> Tensor:
    """A renderer's is true, an estimate is near, and plain video has none."""
    kind = rng.random()
    return (
        motion
        if kind < 0.35
        else motion + _smooth_field(rng, 2) * rng.uniform(0, 0.6)
        if kind < 0.7
        else motion * 0
    )


def _strength(rng: np.random.Generator) -> Tensor:
    """Mostly full; sometimes less, and sometimes a mask."""
    kind = rng.random()
    if 0.84 <= kind < 0.9:
        return (0.5 + _smooth_field(rng, 1) * rng.uniform(0.3, 3)).clamp(0, 1)
    return torch.full((SIDE, SIDE, 1), max(0.0, rng.uniform(-0.3, 1)) if 0.76 <= kind < 0.84 else 1.0)


def _trusted_part(rng: np.random.Generator) -> Tensor:
    """Estimated motion comes with holes in its confidence."""
    holes = (1 + rng.uniform(0, 4) + 4 * _smooth_field(rng, 1)).clamp(0, 1)
    return holes if rng.random() < 0.2 else torch.ones_like(holes)


def _with_warmup(mosaic: ClipMosaic, repeats: int) -> ClipMosaic:
    """The first frame comes again, with the same noise and no motion."""
    order = [0] * repeats + list(range(len(mosaic.colour)))
    motion, confidence = mosaic.motion[order], mosaic.confidence[order]
    motion[: repeats + 1], confidence[1 : repeats + 1] = 0, 1
    return replace(
        mosaic, colour=mosaic.colour[order], target=mosaic.target[order], motion=motion, confidence=confidence
    )


def make_mosaic(canvases: Tensor, seed: int, number: int) -> ClipMosaic:
    rng = np.random.default_rng([seed, number])
    # A few are long, so that a history that drifts gets corrected.
    frames = 32 if rng.random() < 0.06 else int(rng.integers(4, 11))
    count = COMPRESSED_CLIPS + len(NOISES) + CLEAN_CLIPS
    clips, motions = zip(*(make_clip(rng, canvases, frames, SIDE) for _ in range(count)), strict=True)

    side_by_side = degradations.compressed(torch.cat(clips[:COMPRESSED_CLIPS], 2), rng.uniform(26, 42))
    degraded = list(side_by_side.chunk(COMPRESSED_CLIPS, 2))
    degraded += [noise(rng, clip) for noise, clip in zip(NOISES, clips[COMPRESSED_CLIPS:], strict=False)]
    colour = degradations.to_codes(torch.stack([*degraded, *clips[-CLEAN_CLIPS:]], 1)) / 255

    strength = torch.stack([_strength(rng) for _ in clips])
    confidence = torch.from_numpy(rng.random((frames, count, 1, 1, 1)) > 0.04).float()
    confidence = confidence * torch.stack([torch.stack([_trusted_part(rng) for _ in clips]) for _ in colour])
    confidence[0] = 0
    motion = torch.stack([_given_motion(rng, motion) for motion in motions], 1)
    target = torch.lerp(colour, torch.stack(clips, 1), strength)
    order = rng.permutation(count).tolist()
    colour, target, motion, confidence, strength = (
        _tiled(part, order, *CROPS[number % 2])
        for part in (colour, target, motion, confidence, strength[None])
    )
    mosaic = ClipMosaic(colour, target, motion, confidence, strength[0], rng.random() < 0.06, order)
    return _with_warmup(mosaic, int(rng.integers(1, 5)) if rng.random() < 0.25 else 0)
