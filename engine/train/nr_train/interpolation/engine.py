"""The engine's own interpolation, through engine/train/examples.c."""

import ctypes
import os
import weakref

import torch
from torch import Tensor

from .network import INPUTS

# Of a place's notes, training needs the three accelerations, and how far it may be corrected.
NOTES = [0, 1, 2, 3, 4, 5, 12, 13]


class Engine:
    def __init__(self, width: int, height: int) -> None:
        self.library = ctypes.CDLL(os.environ.get("NR_EXAMPLES", "build/libnr-examples.so"))
        self.library.nr_examples_open.restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(self.library.nr_examples_open(width, height))
        if not self.handle:
            raise ValueError(f"the engine gives no examples of {width}x{height}")
        weakref.finalize(self, self.library.nr_examples_close, self.handle)
        self.size = (height, width)

    def run(self, frames: Tensor, phase: float) -> tuple[Tensor, Tensor, Tensor]:
        """Makes the picture between the last two of some 8-bit frames. Returns the inputs and then the notes
        as [row, column, channel], and the picture before and after the shipped network has corrected it."""
        if frames.dtype != torch.uint8 or frames.shape[1:] != self.size:
            raise ValueError(f"the frames must be 8-bit, of shape {self.size}")
        frames, places = frames.contiguous(), (self.size[0] // 2, self.size[1] // 2)
        inputs, notes = torch.empty(*places, INPUTS), torch.empty(*places, 16)
        results = [inputs, notes, torch.empty(self.size), torch.empty(self.size, dtype=torch.uint8)]
        pointers = (ctypes.c_void_p * len(results))(*(each.data_ptr() for each in results))
        arguments = (ctypes.c_void_p(frames.data_ptr()), len(frames), ctypes.c_float(phase), pointers)
        if status := self.library.nr_examples_make(self.handle, *arguments):
            raise OSError(-status, os.strerror(-status))
        return torch.cat([inputs, notes[..., NOTES]], -1), results[2], results[3]
