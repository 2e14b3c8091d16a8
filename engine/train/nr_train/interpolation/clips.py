"""Short grey clips to withhold frames from: generated ones, and excerpts of real videos.

A clip is [frame, row, column], in 8-bit codes. Places and motions are complex numbers."""

from pathlib import Path

import av
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample, interpolate

from ..canvases import Canvases
from ..scenes import backdrop, log_uniform, smooth_field
from ..yuv import round_trip

FRAMES, SIDE = 9, 160
LARGEST_SIDE = 960
Random = np.random.Generator


def _path(rng: Random, times: Tensor, speed: float, unevenness: float) -> Tensor:
    """A steady motion, and sways of several periods whose speed is about `unevenness` of that."""
    steady, *sways = (complex(*rng.normal(0, speed, 2)) for _ in range(4))
    path = steady * times
    for sway in sways:
        pace = log_uniform(rng, 0.2, 2.2)
        path = path + sway * unevenness / pace * torch.sin(pace * times + rng.uniform(0, 7))
    return path - path.mean()


def _painted(rng: Random, canvases: Canvases, places: Tensor) -> Tensor:
    side = SIDE + 64
    grid = torch.view_as_real(places).flatten(0, 1)[None] * (2 / side)
    picture = backdrop(rng, canvases, side, 0.35).mean(0)[None, None]
    return grid_sample(picture, grid, "bicubic", "reflection", False).reshape(places.shape)


def _seen_by_camera(rng: Random, times: Tensor, fast: float) -> Tensor:
    axis = torch.arange(SIDE) + (0.5 - SIDE / 2)
    places = torch.complex(axis[None], axis[:, None]).expand(len(times), SIDE, SIDE)
    if rng.random() < 0.3:
        return places
    speed, unevenness = log_uniform(rng, 0.03, 10) * fast, log_uniform(rng, 0.01, 0.6)
    turn = _path(rng, times, log_uniform(rng, 0.01, 0.5) * speed / SIDE, unevenness)
    places = places * turn.exp() + _path(rng, times, speed, unevenness)
    if rng.random() < 0.5:
        bend = torch.view_as_complex(smooth_field(rng, 2, SIDE, SIDE).contiguous())
        places = places + bend * _path(rng, times, speed * rng.uniform(0, 0.3), unevenness)
    return places


def _with_figure(rng: Random, canvases: Canvases, clip: Tensor, places: Tensor, times: Tensor) -> Tensor:
    """A body, with limbs that swing from its ends."""
    size, speed = log_uniform(rng, 4, 60), log_uniform(rng, 0.4, 11)
    # What crosses its own width in a frame or two has time to turn, too, unless it is thrown or driven.
    unevenness = log_uniform(rng, 0.03, 0.5) + min(speed / size, 1) * rng.uniform(0, 0.5)
    if rng.random() < 0.3:
        speed, unevenness = log_uniform(rng, 2, 14), log_uniform(rng, 0.005, 0.1)
    softness = log_uniform(rng, 0.8, 2 + speed)
    body = places - complex(*rng.uniform(-0.45, 0.45, 2)) * SIDE - _path(rng, times, speed, unevenness)
    body = body * (1j * rng.uniform(0, 7) + _path(rng, times, speed / 150, unevenness)).exp()
    body = body + torch.view_as_complex(smooth_field(rng, 2, SIDE, SIDE).contiguous()) * size / 5
    own, distance = body, torch.full(places.shape, 1e3)
    for part in range(rng.integers(1, 5)):
        length, radius, local = size * rng.random(), size * rng.uniform(0.3, 0.7), body
        if part:
            length, radius = size * rng.uniform(1, 2.5), size * rng.uniform(0.1, 0.3)
            swing = _path(rng, times, 0.4 * speed / length, rng.uniform(0.5, 2)).real + rng.uniform(0, 7)
            local = (body - size * rng.uniform(-0.5, 1)) * (1j * swing).exp()
        apart = torch.hypot(local.real - local.real.clamp(0, length), local.imag) - radius
        own, distance = torch.where(apart < distance, local + 9j * part, own), distance.minimum(apart)
    surface = _painted(rng, canvases, own).lerp(torch.tensor(rng.random() ** 1.5), rng.random() ** 2)
    return clip.lerp(surface, (0.5 - distance / softness).clamp(0, 1))


def _frame_times(rng: Random, uneven: float) -> Tensor:
    """Some cameras and converters miss their nominal times, or drop frames."""
    times = np.arange(FRAMES, dtype=np.float32)
    if rng.random() < uneven / 2:
        times += rng.normal(0, log_uniform(rng, 0.06, 0.3), FRAMES)
    elif rng.random() < uneven:
        times += np.cumsum(rng.random(FRAMES) < 0.3)
    return torch.from_numpy(times)


def generated(rng: Random, canvases: Canvases) -> Tensor:
    exposures = 3 if rng.random() < 0.2 else 1
    times = (_frame_times(rng, 0.15)[:, None] + torch.arange(exposures) * rng.uniform(0.1, 0.3)).view(
        -1, 1, 1
    )
    slow = log_uniform(rng, 0.05, 0.5) if rng.random() < 0.25 else 1
    places = _seen_by_camera(rng, times, slow)
    clip = _painted(rng, canvases, places)
    for _ in range(rng.integers(4)):
        clip = _with_figure(rng, canvases, clip, places, times * slow)
    if rng.random() < 0.3:
        light = smooth_field(rng, 1, SIDE, SIDE)[..., 0] * _path(rng, times, 0.01 * rng.random(), 0.5).real
        clip = clip * (1 + light)
    clip = 255 * clip.view(FRAMES, exposures, SIDE, SIDE).mean(1)
    if rng.random() < 0.6:
        clip += torch.from_numpy(rng.standard_normal(clip.shape, np.float32)) * log_uniform(rng, 0.3, 3)
    return as_codes(clip)


def as_codes(clip: Tensor) -> Tensor:
    return clip.round().clamp(0, 255).byte()


def compressed(rng: Random, clip: Tensor) -> Tensor:
    """Through H.264 or MPEG-4, whose skipped blocks stand still while their subject creeps."""
    count, height, width = clip.shape
    packed = torch.cat([clip, torch.full((count, height // 2, width), 128, dtype=torch.uint8)], 1)
    b_frames, step = str(rng.integers(4)), str(rng.integers(2, 8))
    if rng.random() < 1 / 3:
        return round_trip(packed, width, height, "mpeg4", bf=b_frames, qmin=step, qmax=step)[:, :height]
    return round_trip(packed, width, height, "h264", bf=b_frames, crf=str(rng.integers(14, 31)))[:, :height]


def read_video(path: Path) -> Tensor:
    with av.open(path) as file:
        stream = file.streams.video[0]
        shrink = -(-max(stream.width, stream.height) // LARGEST_SIDE)
        width, height = stream.width // shrink // 2 * 2, stream.height // shrink // 2 * 2
        frames = [
            frame.reformat(width, height, "yuv420p").to_ndarray()[:height] for frame in file.decode(stream)
        ]
    return torch.from_numpy(np.stack(frames))


def excerpt(rng: Random, video: Tensor) -> Tensor:
    """A square with motion in it, perhaps reduced and sped up."""
    step = min(round(log_uniform(rng, 0.7, 12)), (len(video) - 1) // (2 * FRAMES))
    indices = (step * _frame_times(rng, 0.15 if step < 4 else 0.4)).round().long().clamp(min=0)
    frames = video[indices + int(rng.integers(len(video) - int(indices.max())))]
    side = min(round(SIDE * (1 if rng.random() < 0.25 else log_uniform(rng, 1, 4))), *video.shape[1:])
    change = (frames[1, ::8, ::8].float() - frames[-2, ::8, ::8]).abs()
    interest = avg_pool2d(change[None], max(side // 16, 1), 1)[0].double() + 1e-3
    place = rng.choice(interest.numel(), p=(interest / interest.sum()).flatten().numpy())
    top, left = (
        min(max(8 * int(index) - side // 4, 0), size - side)
        for index, size in zip(divmod(place, interest.shape[1]), video.shape[1:], strict=True)
    )
    square = frames[None, :, top : top + side, left : left + side].float()
    square = interpolate(square, (SIDE, SIDE), mode="bicubic", antialias=True)[0]
    return as_codes((square - 128) * rng.uniform(0.6, 1.2) + 128)
