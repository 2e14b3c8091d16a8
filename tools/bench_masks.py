"""Measures what --mask-from adds to a 720p frame of the built-in model on the CPU."""

import argparse
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

# It shows no face, so the search for people goes on to look for a body. Only a crowd takes longer.
SAMPLE = Path(__file__).resolve().parent.parent / "samples/dog.mp4"
KINDS = ("people", "faces")
FEW_FRAMES, MANY_FRAMES = 2, 14


def processor_seconds(build: Path, clip: Path, kind: str) -> float:
    """Of nr-client, its server and nr-masks. Time on the clock would hide work on a core that is idle."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    options = f"--quiet --overwrite --model builtin --backend cpu --warmup 0 --mask-from {kind}".split()
    subprocess.run([build / "nr-client", "video", clip, clip.with_name("out.y4m"), *options], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def bench_masks(build: Path, source: Path = SAMPLE, rounds: int = 3) -> dict[str, float]:
    """In percent, for each kind. A short run is taken from a long one, to leave the start out."""
    if not (build / "nr-masks").exists():
        print("Masks are left out: make masks sets them up.")
        return {}
    times: dict[str, list[float]] = {kind: [] for kind in ("none", *KINDS)}
    with tempfile.TemporaryDirectory() as folder:
        few, many = Path(folder, "few.y4m"), Path(folder, "many.y4m")
        for clip, count in ((few, FEW_FRAMES), (many, MANY_FRAMES)):
            shape = f"-vf scale=1280:720 -pix_fmt yuv420p -frames:v {count}".split()
            subprocess.run(
                ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", source, *shape, clip], check=True
            )
        for _ in range(rounds):
            for kind, each in times.items():
                seconds = processor_seconds(build, many, kind) - processor_seconds(build, few, kind)
                each.append(seconds / (MANY_FRAMES - FEW_FRAMES))
    frame = {kind: statistics.median(each) for kind, each in times.items()}
    print("720p, processor time a frame: " + ", ".join(f"{k} {s * 1e3:.0f} ms" for k, s in frame.items()))
    return {kind: 100 * (frame[kind] / frame["none"] - 1) for kind in KINDS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--clip", type=Path, default=SAMPLE, help="any video or still")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    for kind, percent in bench_masks(given.build.resolve(), given.clip, given.rounds).items():
        print(f"{kind}: {percent:.1f}% more")


if __name__ == "__main__":
    main()
