"""A stream of frames."""

import ctypes
import errno
import logging
import math
import os
import weakref
from collections.abc import Iterable
from ctypes import byref, sizeof
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._library import UNSET_OPTIONS, Controls, Format, Frame, Guide, Options, Result, Server, free, library

if TYPE_CHECKING:
    from nr_masks.finder import Finder

_Sample = TypeVar("_Sample", np.uint8, np.uint16, np.float16, np.float32)
_SAMPLES = {"uint8": b"u8", "uint16": b"u16", "float16": b"f16", "float32": b"f32"}

# Waiting in slices lets Ctrl-C through.
_SLICE_MS = 100


class Error(OSError):
    """The server's or the library's sentence, with an errno from nrclient.h."""


def _check(status: int) -> None:
    if status:
        raise Error(-status, library.nrc_error().decode(errors="replace"))


def _word(text: str | os.PathLike[str] | None) -> bytes | None:
    return None if text is None else os.fsencode(text)


def _settings(given: dict[str, Any]) -> bytes:
    """The library checks the keys and the values."""
    pairs = [f"{key}={value}" for key, value in given.items() if value is not None]
    for pair in pairs:
        if len(pair.split()) > 1:
            raise ValueError(f"{pair} is not a number or one word")
    return " ".join(pairs).encode()


def _model(given: str | os.PathLike[str] | None) -> bytes | None:
    """A path object is never the name of a daemon's model."""
    if given is None:
        return None
    path = os.path.expanduser(given)
    return _word(path if isinstance(given, str) else os.path.abspath(path))


def _guide(name: str, given: NDArray[Any] | None, channels: int, keep: list[NDArray[Any]]) -> Guide:
    if given is None:
        return Guide()
    if given.ndim == 2 and name != "motion":
        given = np.repeat(given[..., None], channels, 2)
    if given.ndim != 3 or given.shape[2] != channels or not given.size:
        raise ValueError(f"the {name} has the shape {given.shape}, not (height, width, {channels})")
    is_fraction = given.dtype in (np.uint8, np.uint16) and name != "motion"
    array = np.ascontiguousarray(given, given.dtype if is_fraction else np.float32)
    keep.append(array)
    return Guide(array.ctypes.data, _SAMPLES[array.dtype.name], channels, array.shape[1], array.shape[0])


def _finder(kind: str | None, model: str | os.PathLike[str] | None, classes: str | None) -> "Finder | None":
    if kind in (None, "none"):
        if model is not None or classes is not None:
            raise ValueError("mask_model and mask_classes need mask_from, to know what to find")
        return None
    from nr_masks.errors import MaskError

    try:
        from nr_masks.finder import Finder

        return Finder(str(kind), model, classes)
    except MaskError as error:
        raise Error(errno.ENOTSUP, str(error)) from error


class Session:
    """One stream of frames, with its history. One thread at a time may use it.

    `model` is a path, or a name in the server's settings. `server` is a daemon's address, or "private". The
    default is $NR_SERVER, or else a daemon if one is running, or else a private server.

    Other keywords are the look options of nr-client that hold for a whole stream, with underscores: motion,
    scene_cut, warmup, passes, processing_scale, detail_strength, colour_strength, transfer_strength,
    paper_white, black_bars, view, and any that a later library adds. None takes the default.

    With `interpolate` N, from 2 to 16, frames go to the method of that name, which makes up to N - 1 pictures
    before each. `interpolation_model` is a path or a name too. With no_render=True, the frames themselves
    stay as they are.

    `mask_from` applies the effect only to the "people", "faces" or "background" that it finds, and needs the
    package's extra, masks. `mask_model` and `mask_classes` are as in nr-client. `orientation`, as in EXIF,
    tells it which way is up.

    Floats run from 0 to 1, unless the transfer is linear.
    """

    def __init__(
        self,
        width: int,
        height: int,
        *,
        dtype: DTypeLike = np.uint8,
        alpha: bool = False,
        premultiplied: bool = False,
        transfer: Literal["srgb", "linear", "pq", "hlg"] = "srgb",
        primaries: Literal["bt709", "bt2020", "p3", "acescg", "aces"] | None = None,
        server: str | None = None,
        key_file: str | os.PathLike[str] | None = None,
        model: str | os.PathLike[str] | None = None,
        device: str | None = None,
        live: bool = True,
        interpolate: int | None = None,
        interpolation_model: str | os.PathLike[str] | None = None,
        mask_from: Literal["people", "faces", "background", "none"] | None = None,
        mask_model: str | os.PathLike[str] | None = None,
        mask_classes: str | None = None,
        orientation: int = 1,
        **settings: float | str | None,
    ) -> None:
        self.shape = (height, width, 4 if alpha else 3)
        self.dtype = np.dtype(dtype)
        if self.dtype.name not in _SAMPLES or not self.dtype.isnative:
            raise TypeError(f"the dtype must be one of {', '.join(_SAMPLES)}, not {self.dtype}")
        self.index = 0
        """Of the next frame. It seeds the noise, and a jump in it drops the history."""
        self.last_reset: str | None = None
        """Why the last frame had no history, such as "scene-cut"."""
        self.finder = _finder(mask_from, mask_model, mask_classes)
        self.last_mask: NDArray[np.uint8] | None = None
        """The mask that was found in the last frame, from 0 to 255."""
        self._transfer, self._orientation = transfer, orientation
        self._next_masked: int | None = None
        if self.finder and settings.get("no_render"):
            raise ValueError("mask_from is for rendering, so it cannot go with no_render")
        if self.finder:
            settings["strict_mask"] = settings["mask_is_skin"] = True

        colour = Format(b"rgba" if alpha else b"rgb", _SAMPLES[self.dtype.name], 0, premultiplied)
        colour.transfer = _word(transfer)
        colour.primaries = _word(primaries or ("bt2020" if transfer in ("pq", "hlg") else "bt709"))
        address = Server(_word(server or "auto"), _word(key_file))
        options = Options(sizeof(Options), address, width, height, colour, _model(model), _word(device))
        options.live, options.late_ms, options.credits = live, -1, 1
        for name in UNSET_OPTIONS:
            setattr(options, name, -1)
        options.settings = _settings({**settings, "interpolate": interpolate})
        options.interpolation_model = _model(interpolation_model)
        self._pointer = ctypes.c_void_p()
        _check(library.nrc_open(byref(options), byref(self._pointer)))
        self._closer = weakref.finalize(self, library.nrc_close, self._pointer)
        self._factor = int(interpolate or 1)
        self._log_notices()

    def _log_notices(self) -> None:
        while notice := library.nrc_notice(self._pointer):
            logging.getLogger("nrclient").warning("nrclient: %s", notice.decode(errors="replace"))

    def _open(self) -> ctypes.c_void_p:
        if not self._closer.alive:
            raise ValueError("the session is closed")
        return self._pointer

    def _receive(self) -> tuple[int, Result]:
        result = Result(sizeof(Result))
        while (status := library.nrc_receive(self._open(), byref(result), _SLICE_MS)) == -errno.EAGAIN:
            pass
        return status, result

    def process(
        self,
        frame: NDArray[_Sample],
        *,
        motion: NDArray[Any] | None = None,
        mask: NDArray[Any] | None = None,
        confidence: NDArray[Any] | None = None,
        depth: NDArray[Any] | None = None,
        reset: bool = False,
        **controls: float | str | None,
    ) -> NDArray[_Sample]:
        """Returns a new array like `frame`.

        Other keywords are controls, which stay until they are changed: profile, style_index, local_tone,
        local_structure, auto_mask, skin_structure, intensity, and any that a later library adds.

        `motion` is in pixels, from each to where it was. With `depth`, an edge moves with its foreground.
        """
        if self._factor > 1:
            raise ValueError(
                "this session gives several pictures for a frame, so call interpolate, not process"
            )
        guides = {"motion": motion, "mask": mask, "confidence": confidence, "depth": depth}
        return self._exchange(frame, [], guides, reset, controls)[0]

    def interpolate(
        self,
        frame: NDArray[_Sample],
        phases: Iterable[float] | None = None,
        *,
        motion: NDArray[Any] | None = None,
        mask: NDArray[Any] | None = None,
        confidence: NDArray[Any] | None = None,
        depth: NDArray[Any] | None = None,
        reset: bool = False,
        **controls: float | str | None,
    ) -> list[NDArray[_Sample]]:
        """As process, but returns the pictures between the last frame and this one, and then this one's own.

        A phase of 0 would be the last frame, and 1 this one. By default the phases divide that time evenly,
        and the first frame has none. Across a cut or a reset, each picture repeats the nearer frame.
        """
        guides = {"motion": motion, "mask": mask, "confidence": confidence, "depth": depth}
        evenly = [step / self._factor for step in range(1, self._factor)]
        pictures = self._exchange(frame, evenly if phases is None else list(phases), guides, reset, controls)
        return pictures[-1:] if phases is None and self.last_reset == "first-frame" else pictures

    def _find_mask(self, finder: "Finder", frame: NDArray[Any], reset: bool) -> NDArray[np.uint8]:
        if reset or self._next_masked != self.index:
            finder.reset()
        self._next_masked = self.index + 1
        self.last_mask = finder.find(frame, self._transfer, self._orientation)
        return self.last_mask

    def _exchange(
        self,
        frame: NDArray[_Sample],
        phases: list[float],
        guides: dict[str, NDArray[Any] | None],
        reset: bool,
        controls: dict[str, Any],
    ) -> list[NDArray[_Sample]]:
        if frame.shape != self.shape or frame.dtype != self.dtype:
            raise ValueError(
                f"the frame is {frame.dtype} {frame.shape}, and the session {self.dtype} {self.shape}"
            )
        if self.finder:
            if guides["mask"] is not None:
                raise ValueError("give mask or mask_from, not both")
            guides["mask"] = self._find_mask(self.finder, frame, reset)
        keep: list[NDArray[Any]] = [np.ascontiguousarray(frame)]
        unchanged = Controls(None, -1, -1, *[math.nan] * 4)
        request = Frame(sizeof(Frame), self.index, reset, unchanged, (keep[0].ctypes.data,))
        request.settings = _settings(controls)
        request.motion, request.motion_scale = _guide("motion", guides["motion"], 2, keep), (1, 1)
        request.mask = _guide("mask", guides["mask"], 3, keep)
        request.confidence = _guide("confidence", guides["confidence"], 1, keep)
        request.depth = _guide("depth", guides["depth"], 1, keep)
        request.closest_depth = guides["depth"] is not None
        request.phases, request.phase_count = (ctypes.c_float * len(phases))(*phases), len(phases)

        self._receive()  # whatever an interrupted call left in flight
        _check(library.nrc_send(self._open(), byref(request)))
        self._log_notices()
        status, result = self._receive()
        _check(status)
        self.index += 1
        self.last_reset = result.reset and result.reset.decode()
        pictures = [np.empty(self.shape, frame.dtype) for _ in range(len(phases) + 1)]
        for place, picture in enumerate(pictures):
            ctypes.memmove(picture.ctypes.data, result.between + place * picture.nbytes, picture.nbytes)
        return pictures

    def save(self) -> bytes:
        """The history and the controls. Going on from them needs `index` too."""
        state, count = ctypes.c_void_p(), ctypes.c_size_t()
        self._receive()
        _check(library.nrc_save(self._open(), byref(state), byref(count)))
        try:
            return ctypes.string_at(state, count.value)
        finally:
            free(state)

    def restore(self, state: bytes, index: int) -> None:
        """With mask_from, give the five frames before `index` to `finder.find` next, for the same masks."""
        self._receive()
        _check(library.nrc_restore(self._open(), state, len(state)))
        self.index = self._next_masked = index
        if self.finder:
            self.finder.reset()

    def close(self) -> None:
        self._closer()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
