"""Features 0 to 2 of a conditioned model: the change that a Wiener filter would make. See docs/frame.md."""

import torch
from torch import Tensor

from .dct import SIDE, from_blocks, reflected, tables, to_blocks, to_planes

# A coefficient counts as signal by its own size above this many variances: with no history, and with one.
LONE_THRESHOLD, GUIDED_THRESHOLD = 5, 12
LEAST_VARIANCE = 1e-10


@torch.no_grad()
def change(colour: Tensor, past: Tensor, confidence: Tensor, spectrum: Tensor) -> Tensor:
    """The first three are [batch, row, column, channel], and `spectrum` is variances, [batch, axis, ring]."""
    _, height, width, _ = colour.shape
    dct = tables(colour.device)
    planes = torch.cat([to_planes(colour), to_planes(past), confidence.permute(0, 3, 1, 2)], 1)
    down, across = (
        reflected(torch.arange(-SIDE, n + 2 * SIDE, device=colour.device), n) for n in (height, width)
    )
    planes = planes[:, :, down][..., across]
    variance = spectrum[:, :, None, None, dct.rings] + LEAST_VARIANCE
    total = torch.zeros_like(planes[:, :3])
    for grid in range(SIDE):
        left, top = grid, (3 * grid + 4) % SIDE
        rows = slice(SIDE - top, SIDE + height + -(height + top) % SIDE)
        columns = slice(SIDE - left, SIDE + width + -(width + left) % SIDE)
        blocks = to_blocks(planes[..., rows, columns])
        own, pilot = (blocks[:, :6] @ dct.basis.T).chunk(2, 1)
        trust = blocks[:, 6:].mean(-1, keepdim=True)
        own[..., 0] -= pilot[..., 0]
        pilot[..., 0] = 0
        threshold = LONE_THRESHOLD + (GUIDED_THRESHOLD - LONE_THRESHOLD) * trust
        signal = trust * pilot.square() + (own.square() - threshold * variance).clamp(min=0)
        total[..., rows, columns] -= from_blocks((own * variance / (signal + variance)) @ dct.basis)
    return total[..., SIDE : SIDE + height, SIDE : SIDE + width].permute(0, 2, 3, 1) / SIDE
