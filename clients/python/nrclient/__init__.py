"""Renders NumPy arrays through the nr-server daemon.

with nrclient.Session(1280, 720) as session:
    for frame in frames:
        show(session.process(frame))
"""

import ctypes
import errno
import math
import os
import weakref
from ctypes import byref, sizeof
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._library import Controls, Format, Frame, Guide, Options, Result, Server, free, library

__all__ = ["Error", "Session"]

_Sample = TypeVar("_Sample", np.uint8, np.uint16, np.float16, np.float32)
_SAMPLES = {"uint8": b"u8", "uint16": b"u16", "float16": b"f16", "float32": b"f32"}

# Waiting in slices lets Ctrl-C through.
_SLICE_MS = 100


class Error(OSError):
    """The daemon's or the library's sentence, with an errno from nrclient.h."""


def _check(status: int) -> None:
    if status:
        raise Error(-status, library.nrc_error().decode(errors="replace"))


def _word(text: str | os.PathLike[str] | None) -> bytes | None:
    return None if text is None else os.fsencode(text)


def _or(value: float | None, unset: float) -> float:
    return unset if value is None else value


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

    The keywords are the options of nr-client, and None takes the daemon's default. Floats run from 0 to 1,
    unless the transfer is linear.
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
        primaries: Literal["bt709", "bt2020", "p3", "acescg"] | None = None,
        server: str | None = None,
        key_file: str | os.PathLike[str] | None = None,
        model: str | None = None,
        device: str | None = None,
        live: bool = True,
        motion: Literal["auto", "zero"] = "auto",
        scene_cut: float | None = None,
        warmup: int | None = None,
        passes: int | None = None,
        processing_scale: float | None = None,
        detail_strength: float | None = None,
        colour_strength: float | None = None,
        transfer_strength: float | None = None,
        paper_white: float | None = None,
        black_bars: Literal["keep", "render"] = "keep",
        view: Literal["result", "side-by-side", "split", "difference", "flow", "confidence"] = "result",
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
        options = Options(sizeof(Options), Server(_word(server), _word(key_file)), width, height, colour)
        options.live, options.late_ms, options.credits = live, -1, 1
        words = {"model": model, "device": device, "motion": motion, "black_bars": black_bars, "view": view}
        numbers = {
            "scene_cut": scene_cut,
            "warmup": warmup,
            "passes": passes,
            "processing_scale": processing_scale,
            "detail_strength": detail_strength,
            "colour_strength": colour_strength,
            "transfer_strength": transfer_strength,
            "paper_white": paper_white,
        }
        for name, word in words.items():
            setattr(options, name, _word(word))
        for name, number in numbers.items():
            setattr(options, name, _or(number, -1))
        self._pointer = ctypes.c_void_p()
        _check(library.nrc_open(byref(options), byref(self._pointer)))
        self._closer = weakref.finalize(self, library.nrc_close, self._pointer)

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
        profile: Literal["standard", "natural", "cinematic", "neutral"] | None = None,
        style_index: int | None = None,
        auto_mask: bool | None = None,
        local_tone: float | None = None,
        local_structure: float | None = None,
        skin_structure: float | None = None,
        intensity: float | None = None,
    ) -> NDArray[_Sample]:
        """Returns a new array like `frame`. The controls, from `profile` on, stay until they are changed.

        `motion` is in pixels, from each to where it was. With `depth`, an edge moves with its foreground.
        """
        if frame.shape != self.shape or frame.dtype != self.dtype:
            raise ValueError(
                f"the frame is {frame.dtype} {frame.shape}, and the session {self.dtype} {self.shape}"
            )
        keep: list[NDArray[Any]] = [np.ascontiguousarray(frame)]
        strengths = (
            _or(value, math.nan) for value in (local_tone, local_structure, skin_structure, intensity)
        )
        controls = Controls(_word(profile), _or(style_index, -1), _or(auto_mask, -1), *strengths)
        request = Frame(sizeof(Frame), self.index, reset, controls, (keep[0].ctypes.data,))
        request.motion, request.motion_scale = _guide("motion", motion, 2, keep), (1, 1)
        request.mask = _guide("mask", mask, 3, keep)
        request.confidence = _guide("confidence", confidence, 1, keep)
        request.depth, request.closest_depth = _guide("depth", depth, 1, keep), depth is not None

        self._receive()  # whatever an interrupted call left in flight
        _check(library.nrc_send(self._open(), byref(request)))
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
