"""Short clean clips with known motion, occlusions and cuts. A clip is [frame, row, column, channel]."""

import cmath

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample, interpolate

from .canvases import Canvases


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_field(rng: np.random.Generator, channels: int, height: int, width: int) -> Tensor:
    coarse = torch.from_numpy(rng.standard_normal((1, channels, 4, 4), np.float32))
    return Tensor(interpolate(coarse, (height, width), mode="bilinear")[0].permute(1, 2, 0))


def _recoloured(rng: np.random.Generator, picture: Tensor) -> Tensor:
    if rng.random() < 0.3:
        picture = picture[rng.permutation(3)]
    if rng.random() < 0.4:
        picture = torch.lerp(picture.mean(0, keepdim=True), picture, max(0.0, rng.uniform(-0.2, 1.3)))
    if rng.random() < 0.2:
        picture = picture * rng.uniform(0.3, 1) + rng.uniform(0, 0.2)
    elif rng.random() < 0.3:
        picture = (picture - 0.45) * rng.uniform(1, 1.4) + 0.45 + rng.normal(0, 0.05)
    return picture.clamp(0, 1)


def _square(rng: np.random.Generator, canvas: Tensor, side: int) -> Tensor:
    side = min(side, *canvas.shape[1:])
    top, left = (rng.integers(size - side + 1) for size in canvas.shape[1:])
    return canvas[:, top : top + side, left : left + side]


def backdrop(rng: np.random.Generator, canvases: Canvases, side: int, soft: float) -> Tensor:
    """A square [RGB, row, column] of a canvas: as it is, reduced and perhaps sharpened, or enlarged."""
    kind = rng.random()
    zoom = log_uniform(rng, 1.2, 3) if kind < soft else log_uniform(rng, 0.45, 1) if kind > 0.7 else 1
    # Much of a photograph is flat, and teaches little.
    squares = [_square(rng, canvases.pick(rng), round(side / zoom)) for _ in range(rng.integers(1, 4))]
    picture = max(squares, key=lambda square: float(square[1, ::8].float().diff().abs().mean())) / 255
    if picture.shape[1] != side:
        picture = interpolate(picture[None], (side, side), mode="bicubic", antialias=True)[0]
    if rng.random() < 0.15:
        picture = torch.lerp(picture, avg_pool2d(picture, 3, 1, 1, count_include_pad=False), -rng.random())
    picture = picture.rot90(int(rng.integers(4)), (1, 2))
    return _recoloured(rng, picture.flip(2) if rng.random() < 0.5 else picture)


def _paths(rng: np.random.Generator, frames: int, side: int, still: float) -> tuple[Tensor, Tensor]:
    """Where each pixel lies in a moving layer, about its middle, and its motion. Both are complex."""
    axis = torch.arange(side) + (0.5 - side / 2)
    places = [torch.complex(axis[None], axis[:, None])]
    velocity = complex(*rng.normal(0, 1, 2)) * log_uniform(rng, 0.1, 5) * (rng.random() > still)
    turn = cmath.exp(complex(*rng.normal(0, 0.004, 2))) if rng.random() < 0.5 else 1
    if rng.random() < 0.3:
        # Whole pixels keep the finest texture, which interpolation would soften.
        velocity, turn = complex(round(velocity.real), round(velocity.imag)), 1
    while len(places) < frames:
        places.append(places[-1] * turn + velocity)
    motion = places[0] * (turn - 1) + velocity
    if turn == 1 or rng.random() < 0.3:
        return torch.stack(places), motion
    # Real things bend as they move, which is what a codec finds hard. So slight a sway adds to the motion.
    sway = torch.view_as_complex(smooth_field(rng, 2, side, side).contiguous()) * rng.uniform(0, side / 500)
    return torch.stack(places) + sway * (torch.arange(frames)[:, None, None] - frames / 2), motion + sway


def _layer(rng: np.random.Generator, canvases: Canvases, places: Tensor) -> Tensor:
    side = places.shape[1] + 64
    grid = torch.view_as_real(places).flatten(0, 1)[None] * (2 / side)
    found = grid_sample(backdrop(rng, canvases, side, 0.4)[None], grid, "bicubic", "reflection", False)
    return found[0].permute(1, 2, 0).reshape(*places.shape, 3)


def _shot(rng: np.random.Generator, canvases: Canvases, frames: int, side: int) -> tuple[Tensor, Tensor]:
    places, motion = _paths(rng, frames, side, still=0.25)
    clip, motion = _layer(rng, canvases, places), motion.expand(places.shape)
    if rng.random() < 0.4:
        places, own_motion = _paths(rng, frames, side, still=0.1)
        radius, middle = rng.uniform(0.15, 0.45) * side, complex(*rng.uniform(-0.4, 0.4, 2)) * side
        cover = ((radius - (places - middle).abs()) / rng.uniform(1, 3) + 0.5).clamp(0, 1)
        clip = torch.lerp(clip, _layer(rng, canvases, places), cover[..., None])
        motion = torch.where(cover > 0.5, own_motion, motion)
    if rng.random() < 0.15:
        clip = clip * (1 + rng.normal(0, 0.01) * torch.arange(frames)[:, None, None, None])
    return clip.clamp(0, 1), torch.view_as_real(motion.contiguous())


def make_clip(rng: np.random.Generator, canvases: Canvases, frames: int, side: int) -> tuple[Tensor, Tensor]:
    """Returns the clip and its motion."""
    if frames == 1:
        still = backdrop(rng, canvases, side, 0.15).permute(1, 2, 0).contiguous()
        return still[None], torch.zeros(1, side, side, 2)
    if rng.random() < 0.08:
        cut = int(rng.integers(1, frames))
        first, second = (_shot(rng, canvases, length, side) for length in (cut, frames - cut))
        return torch.cat([first[0], second[0]]), torch.cat([first[1], second[1]])
    return _shot(rng, canvases, frames, side)
