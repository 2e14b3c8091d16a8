"""Window blocks through fused_block.c, which trains several times as fast as PyTorch's operators do."""

import ctypes
import functools
import os
import platform
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .attention import WINDOW_SIDE, grid_shift

PARTS = ["w1", "w2", "w3", "wqkv", "wproj", "ffn_skip", "attn_skip", "bias", "temperature"]
MATRICES = 5
FLAGS = ["-O3", "-march=native", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd", "-shared", "-fPIC"]
# GCC's tuning for AMD's processors makes the gradients take twice as long.
FLAGS += ["-mtune=skylake-avx512", "-mprefer-vector-width=512"] * (platform.machine() == "x86_64")


@functools.cache
def _library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("fused_block.c"), f"{folder}/fused_block.so"
        subprocess.run([os.environ.get("CC", "cc"), *FLAGS, source, "-o", built], check=True)
        return ctypes.CDLL(built)


@functools.cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor()


def _run(r: Tensor, phase: int, tensors: list[list[Tensor | None]]) -> None:
    """Shares the windows out among threads. Each gets the tensors of a C `job`, in its order."""
    batch, height, width, channels = r.shape
    left, top = grid_shift(phase)
    windows = batch * -(-(height + top) // WINDOW_SIDE) * -(-(width + left) // WINDOW_SIDE)

    def run_share(share: int) -> None:
        first, last = (windows * n // len(tensors) for n in (share, share + 1))
        words = [height, width, channels, left, top, first, last]
        words += [0 if tensor is None else tensor.data_ptr() for tensor in tensors[share]]
        if _library().run((ctypes.c_long * len(words))(*words)):
            raise MemoryError

    _library()
    others = _threads().map(run_share, range(1, len(tensors)))
    run_share(0)
    list(others)


class _Block(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, r: Tensor, phase: int, *weights: Tensor) -> Tensor:
        context.phase = phase
        context.save_for_backward(r, *weights)
        raw = torch.empty_like(r)
        _run(r, phase, [[*weights, *[None] * (2 * len(PARTS)), r, raw, None, None]] * torch.get_num_threads())
        return raw

    @staticmethod
    def backward(context: Any, *outputs: Tensor) -> tuple[Tensor | None, ...]:
        r, *weights = context.saved_tensors
        transposed = [matrix.mT.contiguous() for matrix in weights[:MATRICES]] + weights[MATRICES:]
        shares = [[torch.zeros_like(part) for part in weights] for _ in range(torch.get_num_threads())]
        d_r, d_raw = torch.empty_like(r), outputs[0].contiguous()
        _run(r, context.phase, [[*weights, *transposed, *share, r, None, d_r, d_raw] for share in shares])
        return d_r, None, *(functools.reduce(torch.add, part) for part in zip(*shares, strict=True))


class _Quantise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        rounded = torch.empty_like(x)
        _library().quantise(*map(ctypes.c_long, (rounded.data_ptr(), x.data_ptr(), x.numel())))
        return rounded

    @staticmethod
    def backward(context: Any, *outputs: Tensor) -> Tensor:
        return outputs[0]


def quantise(x: Tensor) -> Tensor:
    rounded: Tensor = _Quantise.apply(x.contiguous())
    return rounded


def window_block(r: Tensor, phase: int, parts: dict[str, Tensor]) -> Tensor:
    weights = [parts.get(name, torch.empty(0, 0)).contiguous() for name in PARTS]
    raw: Tensor = _Block.apply(r.contiguous(), phase, *weights)
    return raw
