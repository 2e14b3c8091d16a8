"""Withholds every second frame of a clip, and measures the frames that nr-server --stdio makes in their
place, beside FFmpeg's minterpolate at its best for that clip."""

import argparse
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from quality import CLIPS, FFMPEG, Codes, Server, psnr, samples, through

OPENCV = Path("/usr/share/doc/opencv-doc/examples/data")
EXCERPTS = [f"{CLIPS[0]}@0", f"{CLIPS[1]}@20", f"{OPENCV}/vtest.avi@100", f"{OPENCV}/Megamind.avi@30"]

BLEND = "mi_mode=blend"
SEARCHES = [f"me_mode={mode}:mb_size={side}" for mode in ("bidir", "bilat") for side in (8, 16)]
REFINEMENTS = ["mc_mode=aobmc", "vsbmc=1", "me=umh"]


@dataclass
class Excerpt:
    """An odd number of 4:2:0 frames, as a row of samples each."""

    frames: Codes
    width: int
    height: int

    @classmethod
    def read(cls, path: Path, start: int = 0, withheld: int = 8, widest: int = 640) -> "Excerpt":
        probe = ["ffprobe", "-v", "error", "-select_streams", "v", "-show_streams", "-of", "json", path]
        stream = json.loads(through(probe))["streams"][0]
        width = min(widest, stream["width"]) // 2 * 2
        height = round(stream["height"] * width / stream["width"] / 2) * 2
        chosen = ["-vf", f"trim=start_frame={start},scale={width}:{height}", "-frames:v", 2 * withheld + 1]
        raw = ["-fps_mode", "passthrough", "-pix_fmt", "yuv420p", "-f", "rawvideo", "-"]
        data = through([*FFMPEG, "-i", path, *chosen, *raw])
        frames = np.frombuffer(data, np.uint8).reshape(-1, width * height * 3 // 2)
        if len(frames) <= 2 * withheld:
            raise SystemExit(f"{path} has fewer than {2 * withheld + 1} frames from frame {start} on")
        return cls(frames, width, height)

    def y4m(self, frames: Codes) -> bytes:
        header = f"YUV4MPEG2 W{self.width} H{self.height} F10:1 Ip C420mpeg2\n".encode()
        return header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames)

    def score(self, y4m: bytes, factor: int = 2) -> float:
        """The PSNR over all samples of the withheld frames."""
        made = samples(y4m).reshape(-1, self.frames.shape[1])[: len(self.frames)]
        withheld = np.arange(len(self.frames)) % factor != 0
        return psnr(made[withheld], self.frames[withheld])

    def by_server(self, server: Server, factor: int = 2) -> float:
        kept = self.y4m(self.frames[::factor])
        return self.score(server.pipe(kept, "--interpolate", factor, "--no-render"), factor)

    def by_minterpolate(self, settings: str) -> float:
        # It holds back its last two frames.
        kept = self.y4m(np.concatenate([self.frames[::2], self.frames[-1:], self.frames[-1:]]))
        graph = f"minterpolate=fps=20:scd=none:{settings}"
        return self.score(through([*FFMPEG, "-i", "-", "-vf", graph, "-f", "yuv4mpegpipe", "-"], kept))


def best_of_minterpolate(excerpt: Excerpt, exhaustive: bool) -> tuple[float, str]:
    """Unless it is exhaustive, each refinement is tried once, on the best settings so far."""
    scores: dict[str, float] = {}

    def best(choices: Sequence[str]) -> str:
        scores.update({each: excerpt.by_minterpolate(each) for each in choices if each not in scores})
        return max(choices, key=scores.__getitem__)

    found = best(SEARCHES)
    for refinement in REFINEMENTS:
        found = best([found, f"{found}:{refinement}"])
    if exhaustive:
        endings = [("", f":{refinement}") for refinement in REFINEMENTS]
        found = best(["".join(parts) for parts in itertools.product(SEARCHES, *endings)])
    found = best([found, BLEND])
    return scores[found], found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("clips", nargs="*", default=EXCERPTS, metavar="CLIP[@FIRST_FRAME]")
    parser.add_argument("--width", type=int, default=640, help="that wider clips are scaled to")
    parser.add_argument("--withheld", type=int, default=8, help="frames of each clip")
    parser.add_argument("--exhaustive", action="store_true", help="try all 32 of minterpolate's settings")
    given = parser.parse_args()
    print(f"PSNR in dB of {given.withheld} withheld frames: nr-server, minterpolate, and the gain")
    for clip in given.clips:
        name, _, start = clip.rpartition("@")
        path, first = (Path(name), int(start)) if name and start.isdigit() else (Path(clip), 0)
        if not path.exists():
            print(f"  {path} is left out: there is no such file")
            continue
        excerpt = Excerpt.read(path, first, given.withheld, given.width)
        ours = excerpt.by_server(Server(given.build))
        theirs, settings = best_of_minterpolate(excerpt, given.exhaustive)
        label = f"{path.name}@{first}, {excerpt.width}x{excerpt.height}"
        print(f"  {label:36}{ours:6.2f}{theirs:7.2f}{ours - theirs:+7.2f}  {settings}", flush=True)


if __name__ == "__main__":
    main()
