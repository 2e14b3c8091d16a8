"""The still pictures that training scenes are cut from: generated dead leaves, and six CC0 photographs."""

import numpy as np
import skimage.data
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter
from torch import Tensor

Floats = NDArray[np.float64]

# scikit-image ships these. In order, they are by Rachel Michetti, Stefan van der Walt, Lav Varshney,
# CC0Textures, linolafett and CC0Textures.
COLOUR_PHOTOS = ["coffee", "chelsea"]
GREY_PHOTOS = ["camera", "brick", "grass", "gravel"]
SIDE = 384


def _photo(name: str) -> Floats:
    return np.asarray(getattr(skimage.data, name)(), np.float64) / 255


def _fractal(rng: np.random.Generator, exponent: float) -> Floats:
    """Noise of unit variance whose amplitude falls as frequency to the -exponent."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE))
    frequency[0, 0] = np.inf
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((SIDE, SIDE))) / frequency**exponent)
    return np.asarray(field / field.std())[..., None]


def _leaves(rng: np.random.Generator) -> Floats:
    """Shapes of all sizes that hide each other, which gives the edges and the spectrum of real pictures."""
    side, count = 2 * SIDE, 6000
    least = np.exp(rng.uniform(np.log(2), np.log(24)))
    radii = np.minimum(least / np.sqrt(rng.random(count)), side / 3)
    colours = rng.uniform(0.2, 0.7) + rng.normal(0, rng.uniform(0.05, 0.28), (count, 1))
    colours = colours * (1 + rng.normal(0, rng.uniform(0.02, 0.3), (count, 3)))
    image = Image.new("RGB", (side, side), (128, 128, 128))
    draw = ImageDraw.Draw(image)
    for (x, y), radius, colour in zip(rng.random((count, 2)) * side, radii, colours.clip(0, 1), strict=True):
        fill, kind, angle = tuple((colour * 255).astype(int)), rng.random(), rng.uniform(0, np.pi)
        if kind < 0.5:
            draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill)
        elif kind < 0.85:
            draw.regular_polygon((x, y, radius), int(rng.integers(3, 6)), np.degrees(angle), fill)
        else:
            reach = 4 * radius * np.array([np.cos(angle), np.sin(angle)])
            draw.line((x, y, x + reach[0], y + reach[1]), fill, int(1 + rng.random() ** 2 * radius / 2))

    # Part of it is out of focus.
    sharp, soft = (
        np.asarray(
            image.filter(ImageFilter.GaussianBlur(blur)).resize((SIDE, SIDE), Image.Resampling.LANCZOS)
        )
        / 255
        for blur in (rng.uniform(0, 1.5), rng.uniform(2, 12))
    )
    focus = (0.6 + _fractal(rng, 2.5)).clip(0, 1)
    grain = _fractal(rng, rng.uniform(0.3, 1.3)) * (0.05 * _fractal(rng, 2.5)).clip(0) * rng.random()
    return np.asarray((soft + focus * (sharp - soft)) * (1 + 0.12 * _fractal(rng, 2) + grain))


def _cropped_photo(rng: np.random.Generator, name: str) -> Floats:
    photo = _photo(name)
    photo = np.pad(photo.reshape(*photo.shape[:2], -1), ((0, SIDE), (0, 0), (0, 0)), "symmetric")
    top, left = rng.integers(0, 128), rng.integers(0, photo.shape[1] - SIDE)
    return photo[top : top + SIDE, left : left + SIDE] * np.ones(3)


def make_canvases(seed: int, leaves: int = 48) -> Tensor:
    """As [canvas, RGB, row, column]."""
    rng = np.random.default_rng(seed)
    pictures = [_leaves(rng) for _ in range(leaves)]
    pictures += [_cropped_photo(rng, name) for name in COLOUR_PHOTOS * 8 + GREY_PHOTOS + ["camera"] * 4]
    return torch.tensor(np.stack(pictures)).float().clamp(0, 1).permute(0, 3, 1, 2).contiguous()
