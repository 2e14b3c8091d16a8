"""Small moving pictures with known motion, and what pipe mode makes of them. All are floats from 0 to 1."""

import numpy as np
import skimage.data


def photo(name="astronaut"):
    return getattr(skimage.data, name)().astype("<f4") / 255


def panning(picture, step, count, size=(160, 128), origin=(150, 60)):
    """The content moves by -step each frame, so its motion is +step."""
    corners = [np.add(origin, np.multiply(step, index)) for index in range(count)]
    return np.stack([picture[y : y + size[1], x : x + size[0]] for x, y in corners])


def noisy(frames, sigma=15 / 255):
    return (frames + np.random.default_rng(0).normal(0, sigma, frames.shape)).clip(0, 1).astype("<f4")


def raw_floats(frames):
    return ["--raw", "rgbf32le", "--size", f"{frames.shape[2]}x{frames.shape[1]}"]


def rendered(build, frames, *arguments, **options):
    data = np.asarray(frames, "<f4").tobytes()
    output = build.pipe(data, *raw_floats(frames), *arguments, **options).stdout
    return np.frombuffer(output, "<f4").reshape(frames.shape)


def flow(build, frames, *arguments):
    return (rendered(build, frames, "--view", "flow", "--warmup", 0, *arguments)[..., :2] - 0.5) * 32


def confidence(build, frames, *arguments):
    return rendered(build, frames, "--view", "confidence", "--warmup", 0, *arguments)[..., 0]


def with_cuts(size=(96, 64)):
    """Three shots, which begin at frames 0, 2 and 7."""
    shots = [("astronaut", 2), ("rocket", 5), ("coffee", 2)]
    return np.concatenate([panning(photo(name), (2, 1), count, size, (260, 120)) for name, count in shots])
