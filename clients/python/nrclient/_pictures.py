"""A picture, or those between two, in one call."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from ._library import library
from ._session import Session

if TYPE_CHECKING:
    from PIL.Image import Image

_Sample = TypeVar("_Sample", bound=np.generic)
_Picture = TypeVar("_Picture", bound="NDArray[Any] | Image")
_MOST_PHASES = 15
_EXIF_ORIENTATION = 0x112
_GUIDES = ("mask", "confidence", "depth")

# Resampling overshoots 1 a little. Floats from 0 to 255 would come out white.
_LARGEST_SIGNAL = 2

# The modes of PIL that NumPy reads as they are meant.
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I;16", "I;16L", "I;16B", "F")


def _check_array(picture: NDArray[Any], transfer: str) -> None:
    if not (picture.ndim == 2 or (picture.ndim == 3 and picture.shape[2] <= 4)) or not picture.size:
        raise ValueError(
            f"the picture has the shape {picture.shape}, not (height, width) or (height, width, channels) "
            "with 1 to 4 channels"
        )
    if (
        picture.dtype.kind == "f"
        and transfer != "linear"
        and (largest := np.nanmax(picture)) > _LARGEST_SIGNAL
    ):
        raise ValueError(
            f"the picture reaches {largest:g}, but floats run from 0 to 1; "
            'scale it, or give transfer="linear"'
        )


def _in_plain_mode(image: "Image") -> "Image":
    if image.mode not in (*_PLAIN_MODES, "1", "P", "PA"):
        raise ValueError(f"an image of the mode {image.mode} must be converted first, as to RGB")
    if "transparency" in image.info and image.mode in ("1", "L", "P", "RGB") or image.mode == "PA":
        return image.convert("RGBA")
    if image.mode == "P":
        return image.convert(image.palette.mode if image.palette else "RGB")
    return image.convert("L") if image.mode == "1" else image


class _Frame:
    """A caller's picture as the RGB or RGBA that a session takes, and the way back."""

    def __init__(self, picture: "NDArray[Any] | Image", options: dict[str, Any]) -> None:
        if not isinstance(picture, np.ndarray) and not hasattr(picture, "getbands"):
            raise TypeError(f"the picture must be a NumPy array or a PIL image, not {type(picture).__name__}")
        self.image = None if isinstance(picture, np.ndarray) else _in_plain_mode(picture)
        self.array = np.asarray(picture if self.image is None else self.image)
        _check_array(self.array, options.get("transfer", "srgb"))
        self.height, self.width = self.array.shape[:2]
        self.channels = self.array.size // (self.height * self.width)
        dtype = self.array.dtype.newbyteorder("=")
        pixels = self.array.reshape(self.height, self.width, self.channels)
        pixels = pixels.astype(np.float32 if dtype == np.float64 else dtype)
        self.pixels = pixels[..., [0, 0, 0, 1][: self.channels + 2]] if self.channels < 3 else pixels

    def open_session(self, options: dict[str, Any]) -> Session:
        return Session(
            self.width,
            self.height,
            dtype=self.pixels.dtype,
            alpha=self.channels % 2 == 0,
            **{"live": False, **options},
        )

    def like_the_picture(self, result: NDArray[Any]) -> "NDArray[Any] | Image":
        # Grey takes the green, as in nr-client batch.
        result = result[..., [1, 3][: self.channels]] if self.channels < 3 else result
        array = np.ascontiguousarray(result.reshape(self.array.shape), self.array.dtype)
        if self.image is None:
            return array
        from PIL.Image import fromarray

        image = fromarray(array)
        image.info.update(self.image.info)
        return image


def _as_guide(guide: "NDArray[Any] | Image") -> NDArray[Any]:
    if isinstance(guide, np.ndarray):
        return guide
    return np.asarray(guide if guide.mode in ("L", "I;16", "F") else guide.convert("RGB"))


@overload
def render(picture: NDArray[_Sample], **options: Any) -> NDArray[_Sample]: ...
@overload
def render(picture: "Image", **options: Any) -> "Image": ...
def render(picture: "NDArray[Any] | Image", **options: Any) -> "NDArray[Any] | Image":
    """Renders one array or PIL image, and returns a new one of the same kind, as nr-client video would.

    An array is grey or RGB, with or without alpha, of uint8, uint16 or floats. A palette becomes RGB or RGBA.
    The options are the keywords of Session and of Session.process, such as model, intensity and mask_from.
    """
    if options.get("interpolate") not in (None, 1):
        raise ValueError(
            "render gives one picture, so it cannot interpolate; see nrclient.interpolate and Session"
        )
    frame = _Frame(picture, options)
    if options.get("mask_from") and not isinstance(picture, np.ndarray):
        options.setdefault("orientation", picture.getexif().get(_EXIF_ORIENTATION, 1))
    per_frame = {
        key: options.pop(key)
        for key in list(options)
        if key in _GUIDES or library.nrc_is_control(key.encode())
    }
    per_frame |= {key: _as_guide(per_frame[key]) for key in _GUIDES if per_frame.get(key) is not None}
    with frame.open_session(options) as session:
        return frame.like_the_picture(session.process(frame.pixels, **per_frame))


@overload
def interpolate(a: _Picture, b: _Picture, phase: float = 0.5, **options: Any) -> _Picture: ...
@overload
def interpolate(a: _Picture, b: _Picture, phase: Iterable[float], **options: Any) -> list[_Picture]: ...
def interpolate(a: Any, b: Any, phase: float | Iterable[float] = 0.5, **options: Any) -> Any:
    """Makes the picture between two frames at a phase, where 0 would be `a` and 1 `b`.

    Several phases give a list. The frames are of one size and kind, as for render, and are not rendered. If
    they are too unlike to be of one shot, the nearer is repeated, unless scene_cut is 0. The options are the
    keywords of Session, such as interpolation_model.
    """
    first, second = _Frame(a, options), _Frame(b, options)
    if (first.pixels.shape, first.pixels.dtype, first.channels) != (
        second.pixels.shape,
        second.pixels.dtype,
        second.channels,
    ):
        raise ValueError(
            f"the frames differ: one is {first.array.dtype} {first.array.shape}, "
            f"and the other {second.array.dtype} {second.array.shape}"
        )
    if "interpolate" in options:
        raise TypeError("give the phases, as in [0.25, 0.5, 0.75], in place of interpolate")
    phases = list(phase) if isinstance(phase, Iterable) else [phase]
    made: list[NDArray[Any]] = []
    factor = min(len(phases), _MOST_PHASES) + 1
    with first.open_session({"no_render": True, "interpolate": factor, **options}) as session:
        for start in range(0, len(phases), _MOST_PHASES):
            session.index = 0
            session.interpolate(first.pixels, [])
            made += session.interpolate(second.pixels, phases[start : start + _MOST_PHASES])[:-1]
    pictures = [first.like_the_picture(each) for each in made]
    return pictures if isinstance(phase, Iterable) else pictures[0]
