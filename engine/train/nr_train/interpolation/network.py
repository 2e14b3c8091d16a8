"""The refinement network of engine/families/flow/refinement.c, and what shaders/common/correction.h does
with its outputs. Tensors are [example, channel, row, column]."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, hardtanh, interpolate, leaky_relu, pad

INPUTS, PHASE_INPUT, MISS_INPUT = 40, 39, 31
GRIDS, LARGEST_ACCELERATION = 3, 32
TAPS = [(1, 0), (0, 1), (2, 0), (0, 2), (2, 2), (2, -2), (4, 0), (0, 4)]

# The outputs are a belief in each grid's acceleration, each picture's share, and the taps' weights, with
# spares up to the next four. They train in these units, which the file's weights include.
OUTPUT_UNITS = torch.tensor([0.6] * 4 + [0.15] * 4 + [0.075] * len(TAPS))
SOFTENING_OUTPUTS = [4, 5, *range(8, 8 + len(TAPS))]

# Inputs, outputs, and the size of the first weights, which is small where a layer adds to a trunk.
LAYERS = [
    *[(INPUTS, 32, 0.8), (32, 32, 0.8), (32, 32, 0.8), (32, 32, 0.3)],
    *[(32, 64, 0.8), (64, 64, 0.8), (64, 64, 0.3)],
    *[(64, 32, 0.5), (32, 32, 0.8), (32, 32, 0.3), (32, 32, 0.5), (32, len(OUTPUT_UNITS), 0.02)],
]


def _doubled(x: Tensor) -> Tensor:
    doubled: Tensor = interpolate(x, scale_factor=2, mode="bilinear")
    return doubled


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = [nn.Conv2d(inputs, outputs, 3, padding=1) for inputs, outputs, _ in LAYERS]
        self.registered = nn.ModuleList(self.layers)
        for layer, (*_, size) in zip(self.layers, LAYERS, strict=True):
            nn.init.kaiming_normal_(layer.weight).data.mul_(size)
            nn.init.zeros_(layer.get_parameter("bias"))
        self.to(memory_format=torch.channels_last)

    def forward(self, inputs: Tensor) -> Tensor:
        def layer(index: int, x: Tensor) -> Tensor:
            return hardtanh(leaky_relu(self.layers[index](x), 0.01, inplace=True), -6, 6)

        half = layer(0, inputs)
        quarter = avg_pool2d(layer(1, half), 2)
        quarter = quarter + layer(3, layer(2, quarter))
        eighth = avg_pool2d(layer(4, quarter), 2)
        eighth = eighth + layer(6, layer(5, eighth))
        quarter = quarter + layer(7, _doubled(eighth))
        quarter = quarter + layer(9, layer(8, quarter))
        outputs: Tensor = self.layers[-1](half + layer(10, _doubled(quarter)))
        return outputs * OUTPUT_UNITS[:, None, None]

    def _stored_parts(self) -> list[tuple[Tensor, Tensor]]:
        """Views of the weights in the file's order, each with its unit."""
        parts = []
        for layer in self.layers:
            units = OUTPUT_UNITS if layer is self.layers[-1] else torch.ones(layer.out_channels)
            parts.append((layer.weight.data.permute(0, 2, 3, 1), units.view(-1, 1, 1, 1)))
            parts.append((layer.get_parameter("bias").data, units))
        return parts

    def save(self, path: Path) -> None:
        values = torch.cat([(part * unit).flatten() for part, unit in self._stored_parts()])
        values.numpy().astype("<f2").tofile(path)

    def load(self, path: Path) -> None:
        parts = self._stored_parts()
        values = torch.split(torch.from_numpy(np.fromfile(path, "<f2")), [part.numel() for part, _ in parts])
        for (part, unit), stored in zip(parts, values, strict=True):
            part.copy_(stored.view(part.shape) / unit)


def _displaced(picture: Tensor, by: Tensor) -> Tensor:
    """By Catmull-Rom's spline. PyTorch's own cubic is another, which overshoots small displacements."""
    count, _, height, width = picture.shape
    whole = by.detach().floor()
    f, g = by - whole, 1 - (by - whole)
    weights = torch.stack(
        [-0.5 * f * g * g, g + f * g * (1 - 1.5 * f), f + f * g * (1 - 1.5 * g), -0.5 * f * f * g], 1
    )
    left = (whole[:, :1].long() + torch.arange(width)).clamp(-2, width) + 2
    top = (whole[:, 1:].long() + torch.arange(height)[:, None]).clamp(-2, height) + 2
    taps = (torch.arange(4)[:, None] * (width + 6) + torch.arange(4)).view(16, 1, 1)
    padded = pad(picture, (3, 3, 3, 3), mode="replicate").flatten(1)
    samples = padded.gather(1, (top * (width + 6) + left + taps).flatten(1)).view(count, 4, 4, height, width)
    return ((samples * weights[:, None, :, 0]).sum(2) * weights[:, :, 1]).sum(1, keepdim=True)


def corrected(network: Network, places: Tensor, pictures: Tensor) -> Tensor:
    """`places` has the inputs and the notes. `pictures` begin with the overlapped, earlier and later."""
    inputs, accelerations, allowed = torch.split(places, [INPUTS, 2 * GRIDS, 2], 1)
    allowed = allowed * (1 - inputs[:, PHASE_INPUT, None].square() / 4)
    outputs = network(inputs.contiguous(memory_format=torch.channels_last))

    steps = torch.unflatten(accelerations, 1, (GRIDS, 2))
    lengths = steps.square().sum(2, keepdim=True)
    limit = (4 * lengths.amin(1, keepdim=True) + 1).clamp(max=LARGEST_ACCELERATION**2)
    by = (steps * (1 + lengths / limit).rsqrt() * outputs[:, :GRIDS, None]).sum(1) * allowed[:, :1] / 8

    made, padded = pictures[:, :1], pad(pictures[:, :1], (4, 4, 4, 4), mode="replicate")
    height, width = made.shape[2:]
    moved = [[padded[..., 4 + s * y :, 4 + s * x :][..., :height, :width] for s in (-1, 1)] for x, y in TAPS]
    differences = torch.cat([pictures[:, 1:3] - made, *(a + b - 2 * made for a, b in moved)], 1)
    weights = _doubled(
        (outputs[:, SOFTENING_OUTPUTS] * allowed[:, 1:]).contiguous(memory_format=torch.channels_last)
    )
    softening = (differences.contiguous(memory_format=torch.channels_last) * weights).sum(1, keepdim=True)
    return _displaced(made + softening, _doubled(by.contiguous()))
