"""Parts of a picture, as a network takes them, and the way back onto a mask."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .errors import optional_import

with optional_import():
    from PIL import Image

Floats = NDArray[np.float32]

# A mask is worked out with this many cells along its longer side.
_GRID_SIDE = 384


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-30, 30))), np.float32)


def ramp(values: Floats, low: float, high: float) -> Floats:
    """Exactly 0 up to `low` and 1 from `high`, and smooth between."""
    share = ((values - low) * (1 / (high - low))).clip(0, 1)
    return np.asarray(share * share * (3 - 2 * share), np.float32)


def resized(values: Floats, size: tuple[int, int]) -> Floats:
    return np.asarray(Image.fromarray(values).resize(size, Image.Resampling.BILINEAR))


@dataclass(frozen=True)
class Square:
    """In pixels of the picture. Its angle runs clockwise."""

    x: float
    y: float
    side: float
    angle: float = 0

    def place(self, points: Floats) -> Floats:
        """From fractions of the square to pixels of the picture."""
        cos, sin = self.side * math.cos(self.angle), self.side * math.sin(self.angle)
        return np.asarray((points - 0.5) @ [[cos, sin], [-sin, cos]] + [self.x, self.y], np.float32)


class Scene:
    """An RGB picture, and the grid of its mask."""

    def __init__(self, image: Image.Image) -> None:
        self.width, self.height = image.size
        self.scale = _GRID_SIDE / max(image.size)
        self.grid = (max(round(self.width * self.scale), 1), max(round(self.height * self.scale), 1))
        self._levels = [image]

    def empty_mask(self) -> Floats:
        return np.zeros(self.grid[::-1], np.float32)

    def whole(self) -> Square:
        return Square(self.width / 2, self.height / 2, max(self.width, self.height))

    def value_at(self, mask: Floats, x: float, y: float) -> float:
        column, row = np.clip([x * self.scale, y * self.scale], 0, np.subtract(self.grid, 1)).astype(int)
        return float(mask[row, column])

    def _level(self, shrinkage: float) -> tuple[Image.Image, int]:
        """The smallest halving that has enough pixels, since sampling a larger one would alias."""
        number = max(int(math.log2(shrinkage)), 0)
        while len(self._levels) <= number:
            self._levels.append(self._levels[-1].reduce(2))
        return self._levels[number], 1 << number

    def shrunk(self, size: tuple[int, int]) -> Image.Image:
        level, step = self._level(min(self.width / size[0], self.height / size[1]))
        return level.resize(size, Image.Resampling.BILINEAR, (0, 0, self.width / step, self.height / step))

    def cut_out(self, square: Square, side: int) -> Image.Image:
        """It is black beyond the picture."""
        level, step = self._level(1.4 * square.side / side)
        corner, right, below = square.place(np.array([[0, 0], [1, 0], [0, 1]], np.float32)) / step
        matrix = np.stack([(right - corner) / side, (below - corner) / side, corner], 1)
        return level.transform(
            (side, side), Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BILINEAR
        )

    def paste(self, mask: Floats, square: Square, values: Floats) -> None:
        """Raises the mask to the values, which cover the square."""
        corners = square.place(np.array([[0, 0], [1, 0], [0, 1], [1, 1]], np.float32)) * self.scale
        left, top = np.floor(corners.min(0)).clip(0, self.grid).astype(int).tolist()
        right, bottom = np.ceil(corners.max(0)).clip(0, self.grid).astype(int).tolist()
        if left == right or top == bottom:
            return
        image = Image.fromarray(values).reduce(max(int(len(values) / (square.side * self.scale)), 1))
        axes = (corners[1:3] - corners[0]) * (image.width / (square.side * self.scale) ** 2)
        matrix = np.column_stack([axes, axes @ ([left, top] - corners[0])])
        moved = image.transform(
            (right - left, bottom - top),
            Image.Transform.AFFINE,
            matrix.ravel().tolist(),
            Image.Resampling.BILINEAR,
        )
        part = mask[top:bottom, left:right]
        np.maximum(part, np.asarray(moved), out=part)
