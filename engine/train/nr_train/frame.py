"""What surrounds the network, as in docs/frame.md. Pictures are [batch, row, column, RGB]."""

import functools
import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from . import levels, wiener
from .network import Network
from .numbers import half, half_toward_zero

WORD = 0xFFFFFFFF
HISTORY_LIMIT = 16


@dataclass
class Controls:
    """A tensor among these is [batch, row, column, 1], or broadcasts to that. Multiply a mask in first."""

    style: float = 0
    tone: Tensor | float = 1
    structure: Tensor | float = 1
    skin: float = -1
    auto_mask: bool = False
    # Those of levels.py, for a conditioned model: [batch, row of tiles, column of tiles, condition].
    conditions: Tensor | None = None


def _scramble(v: Tensor) -> Tensor:
    v = v & WORD
    return (v ^ (v >> ((v >> 28) + 4))) * 0x108EF2D9 & WORD


def pixel_hashes(width: int, height: int, index: int) -> Tensor:
    x, y = torch.arange(width), torch.arange(height)[:, None]
    s = _scramble(x * 0x8DA6B343 ^ y * 0xD8163841 ^ (index * 0x9E3779B9 & WORD) ^ 0x243F6A88)
    return s ^ (s >> 22)


@functools.lru_cache(2)
def noise(width: int, height: int, index: int, device: torch.device | None = None) -> Tensor:
    pixel_hash = pixel_hashes(width, height, index)

    def unit(factor: int, term: int) -> Tensor:
        s = _scramble(pixel_hash * factor + term)
        return (((s >> 30) ^ (s >> 8)) + 1).double() / 2**24

    r0, r1 = ((-2 * unit(*key).log()).sqrt() for key in [(0x2C9277B5, 0xAC564B05), (0xCAA5B80D, 0x21DD796B)])
    a0, a1 = (2 * math.pi * unit(*key) for key in [(0xFA6DC5F9, 0x4712A88E), (0x83232C31, 0x3463E0AC)])
    return torch.stack([r0 * a0.cos(), r0 * a0.sin(), r1 * a1.cos()], -1).to(device, torch.float32)


def _mirrored(side: int, padded_side: int) -> Tensor:
    i = torch.arange(padded_side)
    return torch.where(i < side, i, (2 * side - 2 - i).clamp(min=0))


def _centre(colour: Tensor) -> Tensor:
    return half(half(colour) - 0.5) * 0.125


def _conditioned_planes(colour: Tensor, past: Tensor, trust: Tensor, conditions: Tensor) -> Tensor:
    """Features 0 to 2 and 10 to 15. Each tile of a mosaic is filtered as a picture of its own."""
    batch, down, across, _ = conditions.shape
    tiled = (batch, down, colour.shape[1] // down, across, colour.shape[2] // across, -1)
    tiles = [one.reshape(tiled).transpose(2, 3).flatten(0, 2) for one in (colour, past, trust)]
    tiles.append(conditions[..., levels.FEATURES :].reshape(batch * down * across, 3, -1))
    change = torch.unflatten(wiener.change(*tiles), 0, (batch, down, across)).transpose(2, 3)
    uniform = conditions[:, :, None, :, None, : levels.FEATURES].expand(tiled)
    return torch.cat([change, uniform], -1).reshape(*colour.shape[:3], -1)


def features(
    colour: Tensor, past: Tensor, trust: Tensor, controls: Controls, index: int, padded: tuple[int, int]
) -> Tensor:
    batch, height, width, _ = colour.shape
    ones = colour.new_ones(batch, height, width, 1)
    picture = [ones, _centre(colour), _centre(past)]
    if controls.conditions is None:
        skin = controls.structure if controls.skin < 0 else controls.skin
        last = [1, skin, controls.structure] if controls.auto_mask else [controls.structure, -1, -1]
        planes = [*picture, *(ones * value for value in [controls.style / 128, controls.tone, *last, 0])]
    else:
        made = _conditioned_planes(colour, past, trust, controls.conditions)
        planes = [made[..., :3], *picture, made[..., 3:]]
    inside = torch.cat(planes, -1)
    if padded != (width, height):
        inside = inside[:, _mirrored(height, padded[1])][:, :, _mirrored(width, padded[0])]
    if controls.conditions is None:
        inside = torch.cat([noise(*padded, index, colour.device).expand(batch, -1, -1, -1), inside], -1)
    return half(inside)


@functools.cache
def _size(width: int, height: int, device: torch.device) -> Tensor:
    """Kept, since a CUDA graph cannot copy it to the device."""
    return torch.tensor([width, height], device=device)


def sample(picture: Tensor, position: Tensor) -> Tensor:
    """Bilinear, at (x, y) positions whose texel centres are at k + 0.5, and clamped at the edge."""
    grid = position * 2 / _size(picture.shape[2], picture.shape[1], picture.device) - 1
    found = grid_sample(picture.permute(0, 3, 1, 2), grid, padding_mode="border", align_corners=False)
    return found.permute(0, 2, 3, 1)


def pixel_centres(width: int, height: int, device: torch.device | None = None) -> Tensor:
    axes = [torch.arange(side, device=device) for side in (width, height)]
    return torch.stack(torch.meshgrid(*axes, indexing="xy"), -1) + 0.5


def reproject(history: Tensor, motion: Tensor) -> Tensor:
    """`motion` is in pixels, as [batch, row, column, (x, y)]."""
    position = pixel_centres(history.shape[2], history.shape[1], history.device) + motion
    base = (position - 0.5).floor() + 0.5
    t = position - base
    before, after = t**2 - (t + t**3) / 2, (t**3 - t**2) / 2
    middle = 1 - before - after
    weights = [before, middle, after]
    places = [base - 1, base + (middle - (1.5 * t**3 - 2.5 * t**2 + 1)) / middle, base + 2]

    total, total_weight = torch.zeros_like(history), torch.zeros_like(history[..., :1])
    for across, down in [(1, 1), (0, 1), (2, 1), (1, 0), (1, 2)]:
        weight = weights[across][..., :1] * weights[down][..., 1:]
        total = total + weight * sample(
            history, torch.stack([places[across][..., 0], places[down][..., 1]], -1)
        )
        total_weight = total_weight + weight
    return total / total_weight


def render(
    network: Network,
    colour: Tensor,
    history: Tensor | None = None,
    motion: Tensor | None = None,
    *,
    confidence: Tensor | float = 1,
    controls: Controls | None = None,
    index: int = 0,
) -> tuple[Tensor, Tensor]:
    """Returns the picture at intensity 1 with no grade, and the next history. Confidence 0 is no history."""
    _, height, width, _ = colour.shape
    colour = past = colour.clamp(0, 1)
    if history is not None:
        past = colour + confidence * ((history if motion is None else reproject(history, motion)) - colour)
    if (controls is None or controls.conditions is None) and network.is_conditioned:
        controls = Controls(conditions=levels.as_conditions(levels.measure(colour.detach()))[:, None, None])
    padded = network.depths.padded_size(width, height)
    trust = torch.ones_like(colour[..., :1]) * (0 if history is None else confidence)
    head = network(features(colour, past, trust, controls or Controls(), index, padded))[:, :height, :width]

    picture = (colour + head[..., :3] / 4).clamp(0, 1)
    if history is not None:
        blend = (head[..., 3:].sigmoid() * network.blocks[-1].part("blend_scale")).clamp(0, 1)
        picture = picture + trust * blend * (past - picture)
    return picture.clamp(0, 1), half_toward_zero(picture.clamp(-HISTORY_LIMIT, HISTORY_LIMIT))
