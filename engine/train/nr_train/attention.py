"""Both kinds of attention. Tensors are [batch, row, column, channel]."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from .numbers import gexp, normalised, quantise, wexp
from .topology import HEAD_CHANNELS

WINDOW_SIDE = 8
WINDOW_TOKENS = 64
ROOT_OF_32 = 5.65625


def _heads(qkv: Tensor, temperature: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """From [batch, token, 3C], as all queries, then keys, then values, to three [batch, head, token, 32]."""
    q, k, v = torch.unflatten(qkv, -1, (3, -1, HEAD_CHANNELS)).permute(2, 0, 3, 1, 4).unbind()
    return quantise(normalised(q) * temperature[:, None, None]), quantise(normalised(k)), quantise(v)


def grid_shift(phase: int) -> tuple[int, int]:
    """How far the windows begin to the left of a tensor, and above it."""
    return 4 * (phase in (1, 2)), 4 * (phase in (1, 3))


def window_attention(qkv: Tensor, bias: Tensor, temperature: Tensor, phase: int) -> Tensor:
    """`bias` is [head, query, key], with tokens in row order."""
    batch, height, width, _ = qkv.shape
    left, top = grid_shift(phase)
    qkv = pad(qkv, (0, 0, left, -(width + left) % WINDOW_SIDE, top, -(height + top) % WINDOW_SIDE))
    rows, columns = qkv.shape[1] // WINDOW_SIDE, qkv.shape[2] // WINDOW_SIDE
    windows = qkv.reshape(batch, rows, WINDOW_SIDE, columns, WINDOW_SIDE, -1).transpose(2, 3)

    q, k, v = _heads(windows.reshape(batch * rows * columns, WINDOW_TOKENS, -1), temperature)
    e = wexp(q @ k.mT + bias)
    mixed = quantise(quantise(e / e.sum(-1, keepdim=True)) @ v).transpose(1, 2)

    mixed = mixed.reshape(batch, rows, columns, WINDOW_SIDE, WINDOW_SIDE, -1).transpose(2, 3)
    mixed = mixed.reshape(batch, rows * WINDOW_SIDE, columns * WINDOW_SIDE, -1)
    return mixed[:, top : top + height, left : left + width]


def global_attention(qkv: Tensor, temperature: Tensor) -> Tensor:
    q, k, v = _heads(qkv.flatten(1, 2), temperature * ROOT_OF_32)
    e = gexp(q @ k.mT)
    mixed = quantise(torch.matmul(quantise(e), v) / e.sum(-1, keepdim=True))
    return mixed.transpose(1, 2).reshape(*qkv.shape[:3], -1)
