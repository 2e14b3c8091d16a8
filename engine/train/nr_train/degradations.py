"""What the built-in model learns to undo. A clip is [frame, row, column, RGB]."""

import subprocess

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate


def to_codes(clip: Tensor) -> Tensor:
    return (clip * 255).round().clamp(0, 255).to(torch.uint8)


def _normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Tensor:
    return torch.from_numpy(rng.standard_normal(shape, np.float32))


def _softened(noise: Tensor) -> Tensor:
    small = avg_pool2d(noise.permute(0, 3, 1, 2), 2) * 2
    return Tensor(interpolate(small, scale_factor=2, mode="bilinear").permute(0, 2, 3, 1))


def _sigma(rng: np.random.Generator) -> float:
    return float(rng.uniform(2, 28)) / 255


def gaussian_noise(rng: np.random.Generator, clip: Tensor) -> Tensor:
    return clip + _normal(rng, clip.shape) * _sigma(rng)


def sensor_noise(rng: np.random.Generator, clip: Tensor) -> Tensor:
    """Partly grey, partly smeared as by demosaicing or 4:2:0, and depending on the brightness."""
    grey, coloured = _normal(rng, (*clip.shape[:3], 1)), _normal(rng, clip.shape)
    coloured = torch.lerp(coloured, _softened(coloured), min(1.0, rng.uniform(0, 1.5)))
    angle = rng.uniform(0, np.pi / 2)
    level = (1 + rng.uniform(-1, 1.5) * (clip - 0.5)).clamp(min=0.1)
    return clip + (grey * float(np.cos(angle)) + coloured * float(np.sin(angle))) * level * _sigma(rng) * 0.8


def render_noise(rng: np.random.Generator, clip: Tensor) -> Tensor:
    """The light varies about its mean, with a long tail and fireflies, as with few samples a pixel."""
    samples = np.exp(rng.uniform(np.log(4), np.log(200)))
    light = rng.gamma(samples, 1 / samples, (*clip.shape[:3], 1)) * rng.gamma(
        8 * samples, 1 / (8 * samples), clip.shape
    )
    fireflies = (
        rng.exponential(1, light.shape[:3])[..., None]
        * (rng.random(light.shape[:3]) < rng.random() ** 3 / 200)[..., None]
    )
    return (clip**2.2 * torch.from_numpy(light).float() + torch.from_numpy(fireflies).float()) ** (1 / 2.2)


def compressed(clip: Tensor, crf: float) -> Tensor:
    """Through H.264 in 4:2:0, and back."""
    ffmpeg, raw = ["ffmpeg", "-v", "error", "-threads", "1"], ["-f", "rawvideo", "-pix_fmt", "rgb24"]
    exactly = ["-sws_flags", "bicubic+accurate_rnd+full_chroma_int+full_chroma_inp"]
    encode = [
        *ffmpeg,
        *raw,
        "-s",
        f"{clip.shape[2]}x{clip.shape[1]}",
        "-i",
        "-",
        *exactly,
        "-pix_fmt",
        "yuv420p",
    ]
    encode += ["-threads", "1", "-crf", f"{crf:.1f}", "-f", "h264", "-"]
    data = to_codes(clip).numpy().tobytes()
    for command in (encode, [*ffmpeg, "-f", "h264", "-i", "-", *exactly, *raw, "-"]):
        data = subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout
    return torch.frombuffer(bytearray(data), dtype=torch.uint8).reshape(clip.shape) / 255
