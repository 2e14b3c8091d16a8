"""A frame's noise spectrum and levels, and the curve for linear light, as in docs/frame.md."""

import math

import torch
from torch import Tensor

from .dct import RINGS, SIDE, reflected, tables, to_blocks, to_planes

SQUARE, SPACING, GRID = 20, 16, 24
BLOCK_STARTS = (3, 12)
MIDDLE_RING, FINE_RINGS = 2, slice(5, RINGS)
LEVELS = 5  # fine, coarse and colour noise, texture and blockiness
FEATURES = 6
CONDITIONS = FEATURES + 3 * RINGS
LINEAR = -1  # in place of the blockiness
RENDER_GAIN = 2
LOG_GAIN = 256
LOG_RANGE = math.log(1 + 256 * LOG_GAIN)


def log_encoded(light: Tensor) -> Tensor:
    return (torch.log1p(light.clamp(min=0) * LOG_GAIN) / LOG_RANGE).clamp(max=1)


def _places(side: int) -> Tensor:
    """[square, pixel] along one axis."""
    count = min(max(side // SPACING, 1), GRID)
    starts = max(side - SQUARE, 0) * torch.arange(count) // max(count - 1, 1) // SIDE * SIDE
    return reflected(starts[:, None] + torch.arange(SQUARE), side)


def _squares(colour: Tensor) -> Tensor:
    """From [row, column, RGB] to [square, row, column, RGB]."""
    rows, columns = _places(colour.shape[0]), _places(colour.shape[1])
    picked = colour.index_select(0, rows.flatten()).index_select(1, columns.flatten())
    return picked.reshape(len(rows), SQUARE, len(columns), SQUARE, 3).transpose(1, 2).flatten(0, 1)


def _steps(brightness: Tensor, at: int) -> Tensor:
    """Across one column and one row."""
    sideways = brightness[..., at] - brightness[..., at - 1]
    downwards = brightness[..., at, :] - brightness[..., at - 1, :]
    return (sideways.abs() + downwards.abs()).mean(-1)


def _ring_variances(planes: Tensor) -> Tensor:
    """From [square, axis, row, column] to [square, axis, ring]."""
    dct = tables(planes.device)
    members = (dct.rings[:, None] == torch.arange(RINGS)).float()
    members[0] = 0
    return (to_blocks(planes) @ dct.basis.T).square().mean((2, 3)) @ (members / members.sum(0))


def _measure_frame(colour: Tensor) -> Tensor:
    squares = _squares(colour)
    inside = torch.cat([torch.arange(start, start + SIDE) for start in BLOCK_STARTS])
    blocks = squares.index_select(1, inside).index_select(2, inside)
    variances, mean = _ring_variances(to_planes(blocks)), blocks.mean((1, 2, 3))
    detail = variances[:, 0, MIDDLE_RING:].mean(1)
    is_counted = (detail >= 1e-9) & (mean >= 0.01) & (mean <= 0.98)
    counted = int(is_counted.sum())
    if 3 * counted < len(squares):
        return torch.zeros(LEVELS + 3 * RINGS)

    clipped = ((blocks < 0.05) | (blocks > 0.97)).float().mean((1, 2, 3))
    order = (detail * (1 + 16 * clipped))[is_counted].argsort(stable=True)
    noise = variances[is_counted][order[: counted // 32 + 1]].mean(0)
    texture = variances[is_counted, 0, :MIDDLE_RING].mean(1).sort().values[counted // 16]
    brightness = to_planes(squares[is_counted])[:, 0]
    excess = _steps(brightness, 8) + _steps(brightness, 16) - _steps(brightness, 4) - _steps(brightness, 12)
    blockiness = (excess.sort().values[counted // 2].clamp(min=0) / 2).square()

    levels = [noise[0, FINE_RINGS].mean(), noise[0, MIDDLE_RING], noise[1:, MIDDLE_RING].mean()]
    spectrum = 1.5 * torch.minimum(noise, 2 * noise[:, MIDDLE_RING, None])
    spectrum[0] += blockiness
    return torch.cat([torch.stack([*levels, texture, blockiness]), spectrum.flatten()])


def measure(colour: Tensor) -> Tensor:
    """From [batch, row, column, RGB] to variances: the five levels, and then the spectrum."""
    return torch.stack([_measure_frame(one) for one in colour])


def as_conditions(measured: Tensor, repeats: Tensor | bool = False, is_log: bool = False) -> Tensor:
    """Features 10 to 15, and then the spectrum."""
    measured = measured * (RENDER_GAIN**2 if is_log else 1)
    levels, ones = 4 * (measured[..., :LEVELS] / 3) ** 0.25, torch.ones_like(measured[..., :1])
    last = ones * LINEAR if is_log else levels[..., -1:]
    return torch.cat([levels[..., :-1], ones * repeats, last, measured[..., LEVELS:]], -1)
