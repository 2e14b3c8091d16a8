"""Measures what checkpoints cost nr-client video, and whether its memory grows with a video's length."""

import statistics
import tempfile
from pathlib import Path

from compare import CLIP, mock_daemon, seconds

FRAMES = 8
ROUNDS = 3
DEFAULT_INTERVAL = 60

INPUTS = f"""
ffmpeg -v error -i {CLIP} -frames:v {FRAMES} -s 1920x1080 short.mp4
ffmpeg -v error -stream_loop -1 -i {CLIP} -f lavfi -i sine -frames:v 10000 -t 400 \
    -s 320x180 -preset ultrafast long.mp4
"""
SHORT = "$B/nr-client video --quiet --overwrite --model builtin short.mp4 out.mp4 --checkpoint {}"
LONG = (
    "env time -f %M -o peak $B/nr-client video --quiet --overwrite --server $MOCK long.mp4 out.mkv"
    " --encoder-option preset=ultrafast --checkpoint 1 --duration {}"
)


def bench_checkpoints(build: Path) -> dict[str, float]:
    """A checkpoint after every frame gives the cost of one. The default has one a minute."""
    with tempfile.TemporaryDirectory() as folder, mock_daemon(build) as mock:
        variables = {"B": str(build), "MOCK": mock}
        seconds(INPUTS, folder, variables)
        costs = [
            (seconds(SHORT.format(0), folder, variables) - seconds(SHORT.format(1e6), folder, variables))
            / FRAMES
            for _ in range(ROUNDS)
        ]
        peaks = []
        for length in (30, 300):
            seconds(LONG.format(length), folder, variables)
            peaks.append(int(Path(folder, "peak").read_text()) / 1024)
    cost = statistics.median(costs)
    print(f"a checkpoint at 1080p: {cost * 1e3:.0f} ms")
    print(f"30 s and 300 s of video: {peaks[0]:.0f} and {peaks[1]:.0f} MiB")
    return {"percent": 100 * cost / DEFAULT_INTERVAL, "growth_mib": peaks[1] - peaks[0]}
