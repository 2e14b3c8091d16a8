"""What the built-in model learns to undo, and to leave alone. A clip is [frame, row, column, RGB]."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv2d, interpolate

from . import yuv
from .levels import log_encoded
from .scenes import log_uniform, smooth_field

# In 8-bit codes. Fainter grain belongs to the picture, as a film scan's does, and stronger grain is noise.
MOST_OWN_GRAIN = 3.0
LEAST_NOISE = 4.5


@dataclass
class Pair:
    damaged: Tensor
    target: Tensor
    is_log: bool = False


def _normal(rng: np.random.Generator, *shape: int) -> Tensor:
    return torch.from_numpy(rng.standard_normal(shape, np.float32))


def _rounded(clip: Tensor) -> Tensor:
    return (clip * 255).round().clamp(0, 255) / 255


def _grain(rng: np.random.Generator, clip: Tensor, channels: int, kind: str) -> Tensor:
    """Of unit variance, and white, blurred or resized."""
    frames, height, width, _ = clip.shape
    zoom = rng.choice([2, log_uniform(rng, 0.8, 2.6)], p=[0.35, 0.65]) if kind == "resized" else 1
    field = _normal(rng, frames * channels, 1, int(height / zoom) + 6, int(width / zoom) + 6)
    if kind == "resized":
        mode = rng.choice(["nearest", "bilinear", "bicubic"], p=[0.2, 0.3, 0.5])
        field = interpolate(field, scale_factor=float(zoom), mode=str(mode))
    elif kind == "blurred":
        taps = torch.exp(-0.5 * (torch.arange(-2, 3) / rng.uniform(0.4, 1.1)) ** 2)
        field = conv2d(conv2d(field, taps.reshape(1, 1, 1, -1)), taps.reshape(1, 1, -1, 1))
    top, left = rng.integers(2, size=2) * rng.integers(2)
    field = field[..., top : top + height, left : left + width] / field[0].std()
    return field.reshape(frames, channels, height, width).permute(0, 2, 3, 1)


def _camera_noise(rng: np.random.Generator, clip: Tensor) -> Tensor:
    """Of about unit variance: grey or coloured, in RGB or in 4:2:0."""
    frames, height, width, _ = clip.shape
    kind = str(rng.choice(["white", "blurred", "resized"], p=[0.4, 0.15, 0.45]))
    colouring = rng.random()
    if colouring < 0.15:
        return _grain(rng, clip, 1, kind).expand(clip.shape)
    if colouring < 0.58:
        noise = _grain(rng, clip, 3, kind)
        noise = torch.lerp(noise, noise.mean(-1, keepdim=True), max(0.0, rng.uniform(-1, 0.8)))
    else:
        chroma = _normal(rng, frames, 2, height // 2, width // 2) * min(1.0, rng.uniform(0.1, 1.6))
        mode = str(rng.choice(["bilinear", "bicubic", "nearest"], p=[0.4, 0.45, 0.15]))
        noise = yuv.from_planes(_grain(rng, clip, 1, kind).permute(0, 3, 1, 2), chroma, mode)
    return noise / noise[0].std()


def _as_shot(rng: np.random.Generator, clip: Tensor, grainy: float = 0.2) -> Tensor:
    """Clean footage often has faint grain, and video is seldom 4:4:4."""
    if rng.random() < grainy:
        strength = rng.uniform(0.3, MOST_OWN_GRAIN) / 255
        clip = (clip + _camera_noise(rng, clip) * strength).clamp(0, 1)
    return yuv.subsampled(clip) if rng.random() < (0.5 if len(clip) > 1 else 0.1) else clip


def _compressed(rng: np.random.Generator, clip: Tensor, quality: float, crf: float) -> Tensor:
    if len(clip) > 1:
        return yuv.through_h264(clip, crf)
    return yuv.through_jpeg(clip, int(quality), "4:2:0" if rng.random() < 0.85 else "4:4:4")


def no_damage(rng: np.random.Generator, clip: Tensor) -> Pair:
    clip = _as_shot(rng, clip, grainy=0.5)
    clip = _compressed(rng, clip, rng.uniform(88, 100), rng.uniform(10, 18)) if rng.random() < 0.2 else clip
    clip = _rounded(clip)
    return Pair(clip, clip)


def gaussian_noise(rng: np.random.Generator, clip: Tensor) -> Pair:
    clip = _as_shot(rng, clip)
    is_heavy = rng.random() < (0.5 if len(clip) == 1 else 0.2)
    sigma = rng.uniform(12, 58) if is_heavy else log_uniform(rng, 5, 30)
    return Pair(_rounded(clip + _normal(rng, *clip.shape) * (sigma / 255)), clip)


def camera_noise(rng: np.random.Generator, clip: Tensor) -> Pair:
    """It may depend on the brightness, and may have been compressed since."""
    clip = yuv.subsampled(clip) if rng.random() < 0.3 else clip
    strength = log_uniform(rng, LEAST_NOISE, 30) if rng.random() < 0.6 else rng.uniform(7, 24)
    noise = _camera_noise(rng, clip) * (strength / 255)
    if rng.random() < 0.35:
        noise = noise * (1 + rng.uniform(-1.2, 1.5) * (clip - 0.5)).clamp(min=0.1)
    if rng.random() < 0.3:
        return Pair(_compressed(rng, clip + noise, rng.uniform(40, 95), rng.uniform(16, 30)), clip)
    return Pair(_rounded(clip + noise), clip)


def film_grain(rng: np.random.Generator, clip: Tensor) -> Pair:
    """Grey and wide. It is so like a texture that a model which seldom sees it leaves it alone."""
    clip = yuv.subsampled(clip) if rng.random() < 0.3 else clip
    grain = _grain(rng, clip, 1, "resized" if rng.random() < 0.75 else "blurred")
    grain = grain + _normal(rng, *clip.shape) * max(0.0, rng.uniform(-0.3, 0.2))
    return Pair(_rounded(clip + grain * (log_uniform(rng, 6.5, 20) / 255)), clip)


def compression(rng: np.random.Generator, clip: Tensor) -> Pair:
    """JPEG for a still, and H.264 for a clip."""
    damaged = _compressed(rng, clip, log_uniform(rng, 7, 70), rng.uniform(27, 40))
    target = yuv.subsampled(clip) if len(clip) > 1 else clip
    # A picture that was cropped or turned has its blocks elsewhere.
    top, left = rng.integers(8, size=2) * (rng.random() < 0.12)
    return Pair(damaged[:, top:, left:], target[:, top:, left:])


def render_noise(rng: np.random.Generator, clip: Tensor) -> Pair:
    """Linear light at any exposure, which varies about its mean with a long tail and fireflies."""
    contrast = rng.uniform(1.5, 3) if rng.random() < 0.8 else rng.uniform(0, 1)
    lighting = (smooth_field(rng, 1, *clip.shape[1:3]) * rng.uniform(0, 0.8)).exp()
    exposure = log_uniform(rng, 0.4, 2) if rng.random() < 0.5 else log_uniform(rng, 0.04, 250)
    light = (clip * 0.98 + 0.02) ** contrast * lighting * exposure
    if rng.random() < 0.12:
        return Pair(log_encoded(light), log_encoded(light), is_log=True)
    spread = log_uniform(rng, 0.06, 0.45)
    noise = _normal(rng, *clip.shape)
    colouring = rng.uniform(0.1, 0.6) if rng.random() < 0.5 else min(rng.uniform(0, 2), 1)
    noise = (noise * colouring + _normal(rng, *clip.shape[:3], 1) * (1 - colouring**2) ** 0.5) * spread
    if spread < 0.3 and rng.random() < 0.35:
        noisy = light * (1 + noise)
    else:
        # Shadows, which few paths reach, are the noisiest.
        shade = (light.mean() / light.mean(-1, keepdim=True)) ** rng.uniform(0, 0.5)
        unevenness = (smooth_field(rng, 1, *clip.shape[1:3]) * rng.uniform(0, 0.5)).exp() * shade.clamp(max=3)
        noisy = light * (noise * unevenness - (spread * unevenness) ** 2 / 2).exp()
    if rng.random() < 0.4:
        hits = torch.from_numpy(rng.random((*clip.shape[:3], 1), np.float32) < log_uniform(rng, 2e-4, 5e-3))
        noisy = noisy * (1 + hits * (3 + 1.3 * _normal(rng, *clip.shape[:3], 1)).exp())
    return Pair(log_encoded(noisy), log_encoded(light), is_log=True)
