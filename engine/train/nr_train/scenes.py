"""Short clean clips with known motion, occlusions and cuts. A clip is [frame, row, column, channel]."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from .canvases import SIDE
from .frame import pixel_centres


def _floats(values: object) -> Tensor:
    return torch.tensor(np.asarray(values), dtype=torch.float32)


def _velocity(rng: np.random.Generator, still: float) -> Tensor:
    return _floats(rng.normal(0, 1, 2) * np.exp(rng.uniform(np.log(0.1), np.log(5))) * (rng.random() > still))


def _recoloured(rng: np.random.Generator, picture: Tensor) -> Tensor:
    picture = picture[..., rng.permutation(3)]
    grey = picture.mean(-1, keepdim=True)
    picture = grey + (picture - grey) * rng.uniform(0, 1.4)
    contrast = rng.uniform(0.15, 1) if rng.random() < 0.35 else rng.uniform(0.9, 1.3)
    tint = _floats(rng.normal(0, 0.06, 3) + rng.normal(0, 0.15))
    return ((picture - 0.45) * contrast + 0.45 + tint).clamp(0, 1)


def _layer(rng: np.random.Generator, canvases: Tensor, positions: Tensor) -> Tensor:
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    zoom = np.exp(rng.uniform(np.log(0.3), np.log(1.25))) * 2 / SIDE
    turn = _floats([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * zoom
    grid = (positions @ turn + _floats(rng.uniform(-0.85, 0.65, 2))).flatten(0, 1)[None]
    found = grid_sample(canvases[rng.integers(len(canvases))][None], grid, "bicubic", "reflection", False)
    return _recoloured(rng, found[0].permute(1, 2, 0).reshape(*positions.shape[:3], 3))


def _shot(rng: np.random.Generator, canvases: Tensor, frames: int, side: int) -> tuple[Tensor, Tensor]:
    time, centres = torch.arange(frames)[:, None, None, None], pixel_centres(side, side)
    velocity = _velocity(rng, still=0.3)
    clip = _layer(rng, canvases, centres + time * velocity)
    motion = velocity.expand(frames, side, side, 2)
    if rng.random() < 0.5:
        velocity = _velocity(rng, still=0.1)
        positions = centres + (time - frames / 2) * velocity
        radii = _floats(rng.uniform(0.1, 0.6, 2) * side)
        distance = ((positions - _floats(rng.random(2) * side)) / radii).norm(dim=-1, keepdim=True)
        cover = ((1 - distance) * radii.mean() / rng.uniform(1, 3) + 0.5).clamp(0, 1)
        clip = clip + cover * (_layer(rng, canvases, positions) - clip)
        motion = torch.where(cover > 0.5, velocity, motion)
    if rng.random() < 0.15:
        clip = (clip * (1 + rng.normal(0, 0.01) * time)).clamp(0, 1)
    return clip, motion


def make_clip(rng: np.random.Generator, canvases: Tensor, frames: int, side: int) -> tuple[Tensor, Tensor]:
    """Returns the clip and its motion."""
    clip, motion = _shot(rng, canvases, frames, side)
    if rng.random() < 0.2:
        cut = int(rng.integers(1, frames))
        later_clip, later_motion = _shot(rng, canvases, frames - cut, side)
        return torch.cat([clip[:cut], later_clip]), torch.cat([motion[:cut], later_motion])
    return clip, motion
