"""A frame's noise levels, and the curve for linear light, as in docs/frame.md's "Conditioned models"."""

import math

import torch
from torch import Tensor

PATCH = 16
GRID = 24
LUMA = torch.tensor([0.2126, 0.7152, 0.0722])
QUANTILES = torch.tensor([1, 1, 1, 4])  # in eighths
LOG_GAIN = 256
LOG_RANGE = math.log(1 + 256 * LOG_GAIN)


def log_encoded(light: Tensor) -> Tensor:
    return (torch.log1p(light.clamp(min=0) * LOG_GAIN) / LOG_RANGE).clamp(max=1)


def _places(side: int) -> Tensor:
    """[patch, pixel] along one axis."""
    count = min(max(side // PATCH, 1), GRID)
    starts = max(side - PATCH, 0) * torch.arange(count) // max(count - 1, 1) // 8 * 8
    return (starts[:, None] + torch.arange(PATCH)).clamp(max=side - 1)


def _diagonal(x: Tensor, step: int) -> Tensor:
    """The mean size of the diagonal detail in the last two axes."""
    across = x[..., :-1:step] - x[..., 1::step]
    return (across[..., :-1:step, :] - across[..., 1::step, :]).abs().mean((-1, -2)) / 2


def _halved(x: Tensor) -> Tensor:
    x = x[..., ::2, :] + x[..., 1::2, :]
    return (x[..., ::2] + x[..., 1::2]) / 2


def _steps(luma: Tensor, at: int) -> Tensor:
    """Across one column and one row."""
    sideways, downwards = luma[..., at] - luma[..., at - 1], luma[..., at, :] - luma[..., at - 1, :]
    return (sideways.abs() + downwards.abs()).mean(-1)


def measure(colour: Tensor) -> Tensor:
    """From [batch, row, column, RGB] to [batch, 4]: fine, coarse and colour noise, and blockiness."""
    rows, columns = _places(colour.shape[1]), _places(colour.shape[2])
    picked = colour.index_select(1, rows.flatten()).index_select(2, columns.flatten())
    planes = torch.stack([picked @ LUMA, picked[..., 0], picked[..., 2]])
    patches = planes.reshape(3, len(colour), len(rows), PATCH, len(columns), PATCH).transpose(3, 4)
    luma, halves = patches[0], _halved(patches)
    fine, coarse, mean = _diagonal(luma, 2), _diagonal(halves[0], 1), luma.mean((-1, -2))
    chroma = _diagonal(halves[1:] - halves[0], 1).mean(0)
    edges, middles = _steps(luma, 8), (_steps(luma, 4) + _steps(luma, 12)) / 2
    values = torch.stack([fine, coarse, chroma, (edges - middles) / (edges + middles + 1 / 255)], -1)

    blank = ((fine + coarse < 1e-5) | (mean < 0.01) | (mean > 0.98)).flatten(1)[..., None]
    ordered = values.flatten(1, 2).masked_fill(blank, math.inf).sort(1).values
    counted = (~blank).sum(1, keepdim=True)
    found = ordered.gather(1, counted * QUANTILES // 8)
    return torch.where(3 * counted < blank.shape[1], 0, found)[:, 0]


def as_features(levels: Tensor, repeats: Tensor | bool = False, is_log: bool = False) -> Tensor:
    """Features 10 to 15."""
    ones = torch.ones_like(levels[..., :1])
    return torch.cat([4 * levels[..., :3].sqrt(), 2 * levels[..., 3:], ones * repeats, ones * is_log], -1)
