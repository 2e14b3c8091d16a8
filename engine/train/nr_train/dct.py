"""The 8x8 DCT and the colour axes that noise is measured and filtered in, as in shaders/common/dct.h."""

import functools
import math
from dataclasses import dataclass

import torch
from torch import Tensor

SIDE = 8
RINGS = 8


@dataclass
class Tables:
    axes: Tensor  # [axis, RGB]: brightness and two colour differences
    basis: Tensor  # [coefficient, pixel]
    rings: Tensor  # of each coefficient, from 0: its rounded frequency, less one


@functools.cache
def tables(device: torch.device) -> Tables:
    """Kept, since a CUDA graph cannot copy them to the device."""
    axes = torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]])
    steps = torch.arange(float(SIDE))
    waves = torch.cos((2 * steps + 1) * steps[:, None] * math.pi / (2 * SIDE))
    axes, waves = (rows / rows.norm(dim=1, keepdim=True) for rows in (axes, waves))
    rings = torch.hypot(steps, steps[:, None]).round().clamp(1, RINGS).long().flatten() - 1
    return Tables(axes.to(device), torch.kron(waves, waves).to(device), rings.to(device))


def reflected(places: Tensor, side: int) -> Tensor:
    places = torch.where(places < 0, (-1 - places).clamp(max=side - 1), places)
    return torch.where(places < side, places, 2 * side - 1 - places).clamp(min=0)


def to_planes(colour: Tensor) -> Tensor:
    """From [batch, row, column, RGB] to [batch, axis, row, column]."""
    return (colour @ tables(colour.device).axes.T).permute(0, 3, 1, 2)


def to_blocks(planes: Tensor) -> Tensor:
    """From [..., row, column] to [..., row of blocks, column of blocks, pixel]."""
    *rest, height, width = planes.shape
    return planes.reshape(*rest, height // SIDE, SIDE, width // SIDE, SIDE).transpose(-3, -2).flatten(-2)


def from_blocks(blocks: Tensor) -> Tensor:
    *rest, rows, columns, _ = blocks.shape
    squares = blocks.reshape(*rest, rows, columns, SIDE, SIDE).transpose(-3, -2)
    return squares.reshape(*rest, rows * SIDE, columns * SIDE)
