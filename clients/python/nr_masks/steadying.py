"""Steadies a mask over time.

A frame's mask depends on that frame and on the few before it, and on nothing else. So a job that resumes,
or one task of many, needs only to look at those again.
"""

from collections import deque

import numpy as np

from .regions import Floats, Scene, ramp

EARLIER_FRAMES = 5

_CELLS_A_THUMBNAIL_PIXEL = 4

# A change of colour, in 8-bit codes, from which a place starts to count as another, and at which it is one.
_SAME_COLOUR, _OTHER_COLOUR = 6, 20


def _is_cut(before: Floats, after: Floats) -> bool:
    """Much has changed, or in a dim shot, little is alike. Fast motion may count too, and does no harm."""
    if before.shape != after.shape or np.abs(after - before).mean() > 1.5 * _OTHER_COLOUR:
        return True
    first, second = (each - each.mean((1, 2), keepdims=True) for each in (before, after))
    return bool((first * second).sum() < 0.5 * np.sqrt(np.square(first).sum() * np.square(second).sum()))


def _enlarged(values: Floats, shape: tuple[int, ...]) -> Floats:
    """Its steps go with the blur of the mask's edge."""
    return values.repeat(_CELLS_A_THUMBNAIL_PIXEL, 1).repeat(_CELLS_A_THUMBNAIL_PIXEL, 0)[
        : shape[0], : shape[1]
    ]


class Steadier:
    def __init__(self) -> None:
        self._earlier: deque[tuple[Floats, Floats]] = deque(maxlen=EARLIER_FRAMES)

    def reset(self) -> None:
        self._earlier.clear()

    def steady(self, scene: Scene, mask: Floats) -> Floats:
        """The mean of the shot's last masks, each only where its picture is like this, lest it trail."""
        width, height = (-(-side // _CELLS_A_THUMBNAIL_PIXEL) for side in scene.grid)
        thumbnail = np.asarray(scene.shrunk((width, height))).transpose(2, 0, 1).astype(np.float32, "C")
        if self._earlier and (
            self._earlier[-1][1].shape != mask.shape or _is_cut(self._earlier[-1][0], thumbnail)
        ):
            self.reset()
        weights = [
            1 - ramp(np.abs(picture - thumbnail).max(0), _SAME_COLOUR, _OTHER_COLOUR)
            for picture, _ in self._earlier
        ]
        total = 1 + sum(weights)
        result = mask.copy()
        for weight, (_, earlier) in zip(weights, self._earlier, strict=True):
            result += _enlarged(weight / total, mask.shape) * (earlier - mask)
        self._earlier.append((thumbnail, mask))
        return result
