"""From a stream's pictures to its masks."""

import hashlib
import os
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import weights
from .default_models import Faces, People
from .errors import optional_import
from .onnx_model import OnnxModel
from .pictures import from_rgb
from .regions import Scene, ramp
from .steadying import Steadier

with optional_import():
    from PIL import Image, ImageFilter

KINDS = ("people", "faces", "background")

# Raise this with any change to the masks, so that no job goes on with others than it began with.
_METHOD = 1

# The deviation of the edge's blur, in cells of the grid.
_SOFTNESS = 1.5

# By EXIF's number, what sets a picture upright, and what undoes that.
_TURN = Image.Transpose
_ORIENTATIONS = {
    2: (_TURN.FLIP_LEFT_RIGHT,) * 2,
    3: (_TURN.ROTATE_180,) * 2,
    4: (_TURN.FLIP_TOP_BOTTOM,) * 2,
    5: (_TURN.TRANSPOSE,) * 2,
    6: (_TURN.ROTATE_270, _TURN.ROTATE_90),
    7: (_TURN.TRANSVERSE,) * 2,
    8: (_TURN.ROTATE_90, _TURN.ROTATE_270),
}


class Finder:
    """Finds "people", "faces" or the "background" in the frames of a video, which it takes in order.

    `model` is an ONNX file, a folder with one, or a name on Hugging Face. `classes` are those of its labels
    or numbers that count, with commas between them.
    """

    def __init__(
        self, kind: str, model: str | os.PathLike[str] | None = None, classes: str | None = None
    ) -> None:
        if kind not in KINDS:
            raise ValueError(f"a mask comes from {', '.join(KINDS[:-1])} or {KINDS[-1]}, not {kind!r}")
        if classes and model is None:
            raise ValueError("the mask's classes need a model of your own")
        self._inverts = kind == "background"
        self._steadiers: dict[int, Steadier] = defaultdict(Steadier)
        self._model: OnnxModel | Faces | People
        if model is None:
            self._model = (Faces if kind == "faces" else People)(weights.load())
        else:
            self._model = OnnxModel(model, "faces" if kind == "faces" else "people", classes)
        identity = self._model.identity if isinstance(self._model, OnnxModel) else "default"
        self.digest = hashlib.sha256(f"{_METHOD} {identity}".encode()).hexdigest()
        """Of the model and of the way that it is used."""

    def reset(self) -> None:
        """Forgets the earlier frames. A cut does that by itself."""
        self._steadiers.clear()

    def find(self, frame: NDArray[Any], transfer: str = "srgb", orientation: int = 1) -> NDArray[np.uint8]:
        """Takes RGB or RGBA as a Session does, and gives (height, width) from 0 to 255.

        `orientation` is as in EXIF.
        """
        if frame.ndim != 3 or frame.shape[2] not in (3, 4) or not frame.size:
            raise ValueError(f"the frame has the shape {frame.shape}, not (height, width, 3 or 4)")
        if frame.dtype.kind != "f" and frame.dtype not in (np.uint8, np.uint16):
            raise TypeError(f"the frame must be of uint8, uint16 or floats, not {frame.dtype}")
        return np.array(
            self.find_in_image(from_rgb(frame, transfer), (frame.shape[1], frame.shape[0]), orientation)
        )

    def find_in_image(
        self,
        image: Image.Image,
        size: tuple[int, int],
        orientation: int = 1,
        view: int = 0,
        reset: bool = False,
    ) -> Image.Image:
        """From 8-bit RGB to grey of that size. Each view of a stereo picture has its own earlier frames."""
        turns = _ORIENTATIONS.get(orientation)
        scene = Scene(image.transpose(turns[0]) if turns else image)
        if reset:
            self._steadiers[view].reset()
        share = ramp(self._steadiers[view].steady(scene, self._model.segment(scene)), 0.25, 0.75)
        mask = Image.fromarray((share * 255 + 0.5).astype(np.uint8)).filter(
            ImageFilter.GaussianBlur(_SOFTNESS)
        )
        mask = mask.resize(size[::-1] if orientation in range(5, 9) else size, Image.Resampling.BILINEAR)
        mask = mask.transpose(turns[1]) if turns else mask
        return mask.point(range(255, -1, -1)) if self._inverts else mask
