"""Measures a model through nr-server --stdio, beside FFmpeg's filters at their best for each clip."""

import argparse
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint8]

CLIPS = [
    Path(__file__).resolve().parents[1] / "samples/dog.mp4",
    Path("/usr/lib/python3/dist-packages/imageio/resources/images/cockatoo.mp4"),
]
FFMPEG = ["ffmpeg", "-v", "error"]
EXACTLY = ["-sws_flags", "bicubic+accurate_rnd+full_chroma_int+full_chroma_inp"]
SIGMA = 15

# Each is tried on RGB planes and on YUV ones. The spatial filters are tuned on two frames.
HQDN3D = [
    f"hqdn3d={luma}:{luma * more}:{luma * time}:{luma * more * time}"
    for luma in (8, 14, 20, 28, 40)
    for more in (1, 2.5)
    for time in (0.4, 0.8, 1.5)
]
NLMEANS = [f"nlmeans=s={s}:p={patch}:r=15" for s in (3, 4, 5, 6, 8, 11, 15) for patch in (5, 7)]
BM3D = [
    f"split[a][b];[a]bm3d=sigma={first}[c];[b][c]bm3d=sigma={second}:group=16:estim=final:ref=1"
    for first in (50, 80, 130)
    for second in (90, 180, 360)
]


def through(command: Sequence[object], data: bytes = b"") -> bytes:
    return subprocess.run(list(map(str, command)), input=data, stdout=subprocess.PIPE, check=True).stdout


def psnr(found: Codes, wanted: Codes) -> float:
    error = float(np.mean((found.astype(np.float32) - wanted) ** 2))
    return float(10 * np.log10(255**2 / max(error, 1e-10)))


def with_noise(frames: Codes, sigma: float = SIGMA, seed: int = 1) -> Codes:
    noise = np.random.default_rng(seed).normal(0, sigma, frames.shape)
    return np.asarray((frames + noise).round().clip(0, 255), np.uint8)


def size_of(frames: Codes) -> str:
    return f"{frames.shape[2]}x{frames.shape[1]}"


def filtered(frames: Codes, graph: str) -> Codes:
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24"]
    command = [*FFMPEG, *raw, "-s", size_of(frames), "-i", "-", *EXACTLY, "-vf", graph, *raw, "-"]
    return np.frombuffer(through(command, frames.tobytes()), np.uint8).reshape(frames.shape)


def at_best(graphs: list[str], noisy: Codes, clean: Codes, tried: slice) -> str:
    graphs = [f"format={planes},{graph}" for planes in ("gbrp", "yuvj444p") for graph in graphs]
    best = max(graphs, key=lambda graph: psnr(filtered(noisy[tried], graph), clean[tried]))
    return f"{psnr(filtered(noisy, best), clean):.2f}  {best}"


@dataclass
class Footage:
    """The start of a clip, scaled to 4:2:0 frames of one size."""

    path: Path
    width: int = 640
    height: int = 360
    count: int = 45

    def y4m(self) -> bytes:
        scaling = ["-vf", f"scale={self.width}:{self.height}", *EXACTLY, "-pix_fmt", "yuv420p"]
        return through(
            [*FFMPEG, "-i", self.path, "-frames:v", self.count, *scaling, "-f", "yuv4mpegpipe", "-"]
        )

    def rgb(self) -> Codes:
        data = through([*FFMPEG, "-i", "-", *EXACTLY, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"], self.y4m())
        return np.frombuffer(data, np.uint8).reshape(-1, self.height, self.width, 3)

    def compressed(self) -> bytes:
        coded = through([*FFMPEG, "-i", "-", "-threads", 1, "-crf", 35, "-f", "h264", "-"], self.y4m())
        return through([*FFMPEG, "-i", "-", "-f", "yuv4mpegpipe", "-"], coded)


def samples(y4m: bytes) -> Codes:
    return np.frombuffer(through([*FFMPEG, "-i", "-", "-f", "rawvideo", "-"], y4m), np.uint8)


@dataclass
class Server:
    build: Path
    model: str = "builtin"

    def pipe(self, data: bytes, *options: object) -> bytes:
        return through(
            [self.build / "nr-server", "--stdio", "--quiet", "--model", self.model, *options], data
        )

    def render(self, frames: Codes, *options: object) -> Codes:
        data = self.pipe(frames.tobytes(), "--raw", "rgb24", "--size", size_of(frames), *options)
        return np.frombuffer(data, np.uint8).reshape(frames.shape)

    def without_history(self, frames: Codes) -> Codes:
        return self.render(frames, "--confidence", "/dev/zero", "--warmup", 0)

    def drift(self, still: Codes, count: int = 300) -> float:
        """How far any channel's mean strays from the first frame's, in codes."""
        means = self.render(np.repeat(still[None], count, 0)).mean((1, 2))
        return float(np.abs(means - means[0]).max())


def row(name: str, value: float | str) -> None:
    print(f"  {name:44}{value if isinstance(value, str) else f'{value:.2f}'}", flush=True)


def report(server: Server, footage: Footage, with_filters: bool) -> None:
    clean, source, damaged = footage.rgb(), samples(footage.y4m()), footage.compressed()
    noisy = with_noise(clean)
    print(f"{footage.path.name}, {len(clean)} frames of {size_of(clean)}, PSNR in dB")
    row(f"RGB noise of sigma {SIGMA}", psnr(noisy, clean))
    row("  restored", psnr(server.render(noisy), clean))
    row("  with --motion zero", psnr(server.render(noisy, "--motion", "zero"), clean))
    row("  with no history", psnr(server.without_history(noisy), clean))
    if with_filters:
        two_frames = slice(len(clean) // 4, None, len(clean) // 2)
        row("  hqdn3d", at_best(HQDN3D, noisy, clean, slice(None)))
        row("  nlmeans", at_best(NLMEANS, noisy, clean, two_frames))
        row("  bm3d", at_best(BM3D, noisy, clean, two_frames))
    row("H.264 at CRF 35, over all YUV samples", psnr(samples(damaged), source))
    row("  restored", psnr(samples(server.pipe(damaged)), source))
    row("clean RGB, against itself", psnr(server.render(clean), clean))
    middle = np.s_[footage.height // 3 : footage.height * 2 // 3, footage.width // 3 : footage.width * 2 // 3]
    row("drift over 300 frames of a still, in codes", server.drift(clean[0][middle]))
    row("  of a noisy still", server.drift(noisy[0][middle]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("clips", type=Path, nargs="*", default=CLIPS)
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--no-filters", action="store_true")
    given = parser.parse_args()
    for clip in given.clips:
        report(Server(given.build, given.model), Footage(clip), not given.no_filters)


if __name__ == "__main__":
    main()
