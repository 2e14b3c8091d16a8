"""libnrclient, as nrclient.h declares it."""

import ctypes
from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_size_t,
    c_uint32,
    c_void_p,
)
from pathlib import Path

NAME = "libnrclient.so.1"
_STRENGTHS = "scene_cut processing_scale detail_strength colour_strength transfer_strength paper_white"

# The members of nrc_options that NRC_OPTIONS_INIT sets to -1, so that `settings` alone speaks.
UNSET_OPTIONS = ["warmup", "passes", *_STRENGTHS.split()]


def _fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class Server(Structure):
    _fields_ = (*_fields(c_char_p, "address key_file"), ("timeout_ms", c_int))


class Format(Structure):
    _fields_ = (
        *_fields(c_char_p, "layout sample"),
        ("bits", c_uint32),
        ("premultiplied", c_bool),
        *_fields(c_char_p, "subsampling siting matrix range transfer primaries"),
    )


class Options(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("server", Server),
        *_fields(c_uint32, "width height"),
        ("format", Format),
        *_fields(c_char_p, "model device"),
        ("live", c_bool),
        ("late_ms", c_double),
        ("credits", c_uint32),
        ("transport", c_int),
        *_fields(c_char_p, "motion black_bars view"),
        *_fields(c_int, "warmup passes"),
        *_fields(c_float, _STRENGTHS),
        *_fields(c_char_p, "settings interpolation_model"),
    )


class Controls(Structure):
    _fields_ = (
        ("profile", c_char_p),
        *_fields(c_int, "style_index auto_mask"),
        *_fields(c_float, "local_tone local_structure skin_structure intensity"),
    )


class Guide(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("sample", c_char_p),
        *_fields(c_uint32, "channels width height"),
        ("stride", c_size_t),
        ("rect", c_uint32 * 4),
    )


class Frame(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("index", c_uint32),
        ("reset", c_bool),
        ("controls", Controls),
        ("planes", c_void_p * 4),
        ("strides", c_size_t * 4),
        *_fields(Guide, "motion depth mask confidence"),
        ("motion_units", c_char_p),
        *_fields(c_float * 2, "motion_scale jitter"),
        *_fields(c_bool, "closest_depth depth_inverted"),
        ("settings", c_char_p),
        ("phases", POINTER(c_float)),
        ("phase_count", c_size_t),
    )


class Result(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("index", c_uint32),
        ("dropped", c_bool),
        ("pixels", c_void_p),
        ("reset", c_char_p),
        *_fields(c_double, "wait_ms render_ms"),
        ("waited_for", c_uint32),
        ("between", c_void_p),
        ("between_count", c_size_t),
    )


def _load() -> ctypes.CDLL:
    bundled = Path(__file__).with_name(NAME)
    try:
        loaded = ctypes.CDLL(str(bundled) if bundled.exists() else NAME)
    except OSError as error:
        raise ImportError(f"{error}; install nr-server, or this package from its checkout") from error
    loaded.nrc_error.restype = loaded.nrc_version.restype = loaded.nrc_notice.restype = c_char_p
    loaded.nrc_notice.argtypes = [c_void_p]
    loaded.nrc_is_control.restype = c_bool
    loaded.nrc_open.argtypes = [POINTER(Options), POINTER(c_void_p)]
    loaded.nrc_close.argtypes = [c_void_p]
    loaded.nrc_send.argtypes = [c_void_p, POINTER(Frame)]
    loaded.nrc_receive.argtypes = [c_void_p, POINTER(Result), c_int]
    loaded.nrc_save.argtypes = [c_void_p, POINTER(c_void_p), POINTER(c_size_t)]
    loaded.nrc_restore.argtypes = [c_void_p, c_char_p, c_size_t]
    return loaded


library = _load()
free = ctypes.CDLL(None).free
free.argtypes = [c_void_p]
