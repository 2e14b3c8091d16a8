"""Times the same commands on two builds by turns, so that a busy machine slows both."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

CLIP = Path(__file__).resolve().parent.parent / "samples/dog.mp4"
# The built-in model may differ between the builds.
SMALL = CLIP.parent.parent / "tests/data/release-0.1.0/builtin.bin"
ROUNDS = 7

INPUTS = f"""
ffmpeg -v error -i {CLIP} -frames:v 20 -s 640x360 in.y4m
ffmpeg -v error -i {CLIP} -frames:v 3 -s 512x512 few.y4m
ffmpeg -v error -i in.y4m -frames:v 10 -pix_fmt rgb24 in_%d.png
ffmpeg -v error -i in.y4m in.mp4
ffmpeg -v error -stream_loop 1 -i {CLIP} -frames:v 60 -s 1920x1080 large.mp4
ffmpeg -v error -i large.mp4 large.y4m
ffmpeg -v error -i large.mp4 -frames:v 8 -pix_fmt gbrpf32le large_%d.exr
"""

# The mock device leaves only the way to and from the engine.
COMMANDS = {
    "pipe mode, large network": "$B/nr-server --stdio --quiet --model $LARGE <few.y4m >/dev/null",
    "pipe mode, small model": "$B/nr-server --stdio --quiet --model $SMALL <in.y4m >/dev/null",
    "stream, two passes": "$B/nr-client stream --quiet --model $SMALL --passes 2 <few.y4m >/dev/null",
    "video": "$B/nr-client video --quiet --model $SMALL --overwrite in.mp4 out.mp4",
    "batch": "rm -rf out; $B/nr-client batch --quiet --model $SMALL in_#.png out/#.png",
    "stream, 1080p, mock device": "$B/nr-client stream --quiet --server $MOCK <large.y4m >/dev/null",
    "video, 1080p, mock device": "$B/nr-client video --quiet --server $MOCK --overwrite large.mp4 out.mp4"
    " --encoder-option preset=ultrafast",
    "batch, 1080p, mock device": "rm -rf out; $B/nr-client batch --quiet --server $MOCK"
    " large_#.exr out/#.exr",
}


@contextlib.contextmanager
def mock_daemon(build: Path) -> Iterator[str]:
    """Yields its address."""
    with tempfile.TemporaryDirectory() as folder:
        address = f"unix:{folder}/socket"
        command = [str(build / "tests/nr-server-mock"), "--listen", address]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                next(line for line in daemon.stderr or [] if "listening on" in line)
                yield address
            finally:
                daemon.terminate()


def seconds(command: str, folder: str, variables: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(["sh", "-ec", command], cwd=folder, env={**os.environ, **variables}, check=True)
    return time.perf_counter() - start


def compare(build: Path, other: Path, large: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, mock_daemon(build) as own, mock_daemon(other) as theirs:
        sides = [
            {"B": str(one), "MOCK": mock, "LARGE": str(large), "SMALL": str(SMALL)}
            for one, mock in [(build, own), (other, theirs)]
        ]
        seconds(INPUTS, folder, {})
        print(f"\n{f'Median of {ROUNDS} rounds, seconds':<36}{'this':>8}{'other':>8}   ratio (range)")
        for name, command in COMMANDS.items():
            times: list[list[float]] = [[], []]
            for turn in range(2 * ROUNDS):
                side = (turn + turn // 2) % 2
                times[side].append(seconds(command, folder, sides[side]))
            ratios = [mine / others for mine, others in zip(*times, strict=True)]
            medians = "".join(f"{statistics.median(side):8.2f}" for side in times)
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            print(f"{name:<36}{medians}{statistics.median(ratios):8.2f} ({spread})")
