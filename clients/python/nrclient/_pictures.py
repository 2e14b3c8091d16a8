"""One picture, in one call."""

from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from ._library import library
from ._session import Session

if TYPE_CHECKING:
    from PIL.Image import Image

_Sample = TypeVar("_Sample", bound=np.generic)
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


def _render_array(picture: NDArray[Any], options: dict[str, Any]) -> NDArray[Any]:
    _check_array(picture, options.get("transfer", "srgb"))
    height, width = picture.shape[:2]
    channels = picture.size // (height * width)
    dtype = picture.dtype.newbyteorder("=")
    frame = picture.reshape(height, width, channels).astype(np.float32 if dtype == np.float64 else dtype)
    if channels < 3:
        frame = frame[..., [0, 0, 0, 1][: channels + 2]]

    per_frame = {
        key: options.pop(key)
        for key in list(options)
        if key in _GUIDES or library.nrc_is_control(key.encode())
    }
    per_frame |= {key: _as_guide(per_frame[key]) for key in _GUIDES if per_frame.get(key) is not None}
    with Session(
        width, height, dtype=frame.dtype, alpha=channels % 2 == 0, **{"live": False, **options}
    ) as session:
        result = session.process(frame, **per_frame)
    # Grey takes the green, as in nr-client batch.
    result = result[..., [1, 3][:channels]] if channels < 3 else result
    return np.ascontiguousarray(result.reshape(picture.shape), picture.dtype)


def _as_guide(guide: "NDArray[Any] | Image") -> NDArray[Any]:
    if isinstance(guide, np.ndarray):
        return guide
    return np.asarray(guide if guide.mode in ("L", "I;16", "F") else guide.convert("RGB"))


def _render_image(image: "Image", options: dict[str, Any]) -> "Image":
    from PIL.Image import fromarray

    if image.mode not in (*_PLAIN_MODES, "1", "P", "PA"):
        raise ValueError(f"an image of the mode {image.mode} must be converted first, as to RGB")
    if "transparency" in image.info and image.mode in ("1", "L", "P", "RGB") or image.mode == "PA":
        image = image.convert("RGBA")
    elif image.mode == "P":
        image = image.convert(image.palette.mode if image.palette else "RGB")
    elif image.mode == "1":
        image = image.convert("L")
    result = fromarray(_render_array(np.asarray(image), options))
    result.info.update(image.info)
    return result


@overload
def render(picture: NDArray[_Sample], **options: Any) -> NDArray[_Sample]: ...
@overload
def render(picture: "Image", **options: Any) -> "Image": ...
def render(picture: "NDArray[Any] | Image", **options: Any) -> "NDArray[Any] | Image":
    """Renders one array or PIL image, and returns a new one of the same kind, as nr-client video would.

    An array is grey or RGB, with or without alpha, of uint8, uint16 or floats. A palette becomes RGB or RGBA.
    The options are the keywords of Session and of Session.process, such as model, intensity and mask.
    """
    if isinstance(picture, np.ndarray):
        return _render_array(picture, options)
    if not hasattr(picture, "getbands"):
        raise TypeError(f"the picture must be a NumPy array or a PIL image, not {type(picture).__name__}")
    return _render_image(picture, options)
