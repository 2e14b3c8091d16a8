"""Any picture that a session takes, as a small one in the 8-bit RGB that the models were trained on."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import optional_import

with optional_import():
    from PIL import Image

# The shares of red and of blue in luma.
_MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
_WHITE_NITS = 203
_HLG_WHITE = 0.75

# A picture is halved for as long as its longer side keeps this many pixels. The models gain little from more.
_LEAST_SIDE = 640


def _shrinkage(shape: tuple[int, ...]) -> int:
    return 1 << max((max(shape[:2]) // _LEAST_SIDE).bit_length() - 1, 0)


def _shown(signal: NDArray[Any], transfer: str) -> NDArray[np.uint8]:
    """Light above white is rolled off. Only the models see the result, so it need be no better."""
    signal = np.nan_to_num(signal.astype(np.float32)).clip(0, 1e4 if transfer == "linear" else 1)
    if transfer == "pq":
        power = signal ** (32 / 2523)
        ratio = (power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)
        signal = ratio ** (8192 / 1305) * (10000 / _WHITE_NITS)
    elif transfer == "hlg":
        signal = (signal / _HLG_WHITE) ** 2.4
    if transfer != "srgb":
        signal = (signal / np.sqrt(1 + signal * signal)) ** (1 / 2.2)
    return np.asarray(signal * 255 + 0.5).astype(np.uint8)


@functools.lru_cache(4)
def _table(dtype: str, bits: int, transfer: str) -> NDArray[np.uint8]:
    codes = np.arange(1 << 8 * np.dtype(dtype).itemsize)
    signal = codes.astype(np.uint16).view(np.float16) if dtype == "float16" else codes / ((1 << bits) - 1)
    return _shown(signal, transfer)


def from_rgb(pixels: NDArray[Any], transfer: str, bits: int = 0) -> Image.Image:
    """The pixels may have alpha. `bits` are those in use of an integer."""
    pixels = pixels[..., :3]
    if pixels.dtype.kind == "f":
        with np.errstate(over="ignore"):
            pixels = _table("float16", 16, transfer)[pixels.astype(np.float16).view(np.uint16)]
    elif pixels.dtype != np.uint8 or transfer != "srgb":
        pixels = _table(pixels.dtype.name, bits or 8 * pixels.itemsize, transfer)[pixels]
    return Image.fromarray(pixels).reduce(_shrinkage(pixels.shape))


def from_planes(
    planes: list[NDArray[Any]], bits: int, matrix: str, is_full: bool, transfer: str
) -> Image.Image:
    """Y, or Y, Cb and Cr."""
    bands = [
        Image.fromarray((plane >> (bits - 8)).astype(np.uint8) if bits > 8 else plane) for plane in planes[:3]
    ]
    bands[0] = bands[0].reduce(_shrinkage(planes[0].shape))
    bands += [Image.new("L", (1, 1), 128)] * (3 - len(bands))
    coded = Image.merge("RGB", [band.resize(bands[0].size, Image.Resampling.BOX) for band in bands])
    red, blue = _MATRICES[matrix]
    luma = [red, 1 - red - blue, blue]
    coding = np.array(
        [luma, np.subtract([0, 0, 1], luma) / (2 - 2 * blue), np.subtract([1, 0, 0], luma) / (2 - 2 * red)]
    )
    decoding = np.linalg.inv(coding) * (1 if is_full else 255 / np.array([219, 224, 224]))
    offset = -decoding @ [0 if is_full else 16, 128, 128]
    image = coded.convert("RGB", tuple(np.column_stack([decoding, offset]).ravel().tolist()))
    return image if transfer == "srgb" else image.point(_table("uint8", 8, transfer).tolist() * 3)
