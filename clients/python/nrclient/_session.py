"""A stream of frames."""

import ctypes
import errno
import logging
import math
import os
import weakref
from ctypes import byref, sizeof
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._library import UNSET_OPTIONS, Controls, Format, Frame, Guide, Options, Result, Server, free, library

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


class Session:
    """One stream of frames, with its history. One thread at a time may use it.

    `model` is a path, or a name in the server's settings. `server` is a daemon's address, or "private". The
    default is $NR_SERVER, or else a daemon if one is running, or else a private server.

    Other keywords are the look options of nr-client that hold for a whole stream, with underscores: motion,
    scene_cut, warmup, passes, processing_scale, detail_strength, colour_strength, transfer_strength,
    paper_white, black_bars, view, and any that a later library adds. None takes the default.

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

        colour = Format(b"rgba" if alpha else b"rgb", _SAMPLES[self.dtype.name], 0, premultiplied)
        colour.transfer = _word(transfer)
        colour.primaries = _word(primaries or ("bt2020" if transfer in ("pq", "hlg") else "bt709"))
        address = Server(_word(server or "auto"), _word(key_file))
        options = Options(sizeof(Options), address, width, height, colour, _model(model), _word(device))
        options.live, options.late_ms, options.credits = live, -1, 1
        for name in UNSET_OPTIONS:
            setattr(options, name, -1)
        options.settings = _settings(settings)
        self._pointer = ctypes.c_void_p()
        _check(library.nrc_open(byref(options), byref(self._pointer)))
        self._closer = weakref.finalize(self, library.nrc_close, self._pointer)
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
        if frame.shape != self.shape or frame.dtype != self.dtype:
            raise ValueError(
                f"the frame is {frame.dtype} {frame.shape}, and the session {self.dtype} {self.shape}"
            )
        keep: list[NDArray[Any]] = [np.ascontiguousarray(frame)]
        unchanged = Controls(None, -1, -1, *[math.nan] * 4)
        request = Frame(sizeof(Frame), self.index, reset, unchanged, (keep[0].ctypes.data,))
        request.settings = _settings(controls)
        request.motion, request.motion_scale = _guide("motion", motion, 2, keep), (1, 1)
        request.mask = _guide("mask", mask, 3, keep)
        request.confidence = _guide("confidence", confidence, 1, keep)
        request.depth, request.closest_depth = _guide("depth", depth, 1, keep), depth is not None

        self._receive()  # whatever an interrupted call left in flight
        _check(library.nrc_send(self._open(), byref(request)))
        self._log_notices()
        status, result = self._receive()
        _check(status)
        self.index += 1
        self.last_reset = result.reset and result.reset.decode()
        picture = np.empty(self.shape, frame.dtype)
        ctypes.memmove(picture.ctypes.data, result.pixels, picture.nbytes)
        return picture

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
        self._receive()
        _check(library.nrc_restore(self._open(), state, len(state)))
        self.index = index

    def close(self) -> None:
        self._closer()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
