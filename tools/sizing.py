"""Times nr-client batch on 1080p multilayer EXR: beside OpenEXR alone, and through a daemon over TLS."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
from compare import mock_daemon

ROOM = Path(__file__).resolve().parents[1] / "tests/data/blender/room/noisy_0008.exr"
WIDTH, HEIGHT = 1920, 1080
ROUNDS = 5


def write_frame(path: Path) -> None:
    """Tiles of a real render, each scaled a little, so that it compresses as one does."""
    source = oiio.ImageInput.open(str(ROOM))
    spec, tile = oiio.ImageSpec(source.spec()), source.read_image("float")
    scales = np.random.default_rng(1).uniform(0.9, 1, (HEIGHT // spec.height + 1, WIDTH // spec.width + 1, 1))
    spec.width, spec.height = spec.full_width, spec.full_height = WIDTH, HEIGHT
    pixels = np.vstack([np.hstack([tile * scale for scale in row]) for row in scales])[:HEIGHT, :WIDTH]
    target = oiio.ImageOutput.create(str(path))
    target.open(str(path), spec)
    target.write_image(np.ascontiguousarray(pixels, np.float32))
    target.close()


def write_frames(folder: Path, count: int) -> None:
    write_frame(folder / "1.exr")
    for number in range(2, count + 1):
        os.link(folder / "1.exr", folder / f"{number}.exr")


def batch_seconds(build: Path, folder: Path, name: str, frames: int, *server: str | Path) -> float:
    """Of one frame, without the start."""
    files = [folder / "#.exr", folder / name / "#.exr"]
    options = ["--frames", f"1-{frames}", "--warmup", "0", "--json", "--quiet"]
    output = subprocess.check_output([build / "nr-client", "batch", *files, *options, *server])
    first, *_, last = (
        event for event in map(json.loads, output.splitlines()) if event["event"] == "progress"
    )
    return float((last["seconds"] - first["seconds"]) / (last["frames"] - first["frames"]))


def bench_exr(build: Path, frames: int = 8) -> float:
    """The time of batch with no network, relative to OpenEXR's own read and write."""
    with tempfile.TemporaryDirectory() as name, mock_daemon(build) as address:
        folder = Path(name)
        write_frames(folder, frames)
        copy: list[str | Path] = [build / "tests/exr_copy", folder / "1.exr", folder / "copy", str(frames)]
        rounds = [
            (
                batch_seconds(build, folder, f"round {number}", frames, "--server", address),
                float(subprocess.check_output(copy)),
            )
            for number in range(ROUNDS)
        ]
    ours, theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"1080p multilayer EXR: {ours:.2f} s a frame through batch, and {theirs:.2f} in OpenEXR alone")
    return statistics.median(ours / theirs for ours, theirs in rounds)


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def measure(build: Path, folder: Path, name: str, daemon: list[str | Path], frames: int) -> None:
    key: list[str | Path] = ["--key-file", folder / "key"]
    command = [*daemon, "--listen", "tcp:127.0.0.1:0", *key]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr or [] if "listening on" in line)
            address = next(word for word in line.split() if word.startswith("tcp:"))
            before = loopback_bytes()
            seconds = batch_seconds(build, folder, name, frames, "--server", address, *key)
        finally:
            server.terminate()
    megabytes = (loopback_bytes() - before) / frames / 1e6
    print(f"{name}: {seconds:.2f} s a frame, {megabytes:.1f} MB a frame with its state")


def main() -> None:
    build = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "key").write_text(os.urandom(32).hex())
        (folder / "key").chmod(0o600)
        subprocess.run(
            [build / "nr-model", "synth", "--seed", "1", "--tame", "-o", folder / "model"], check=True
        )
        write_frames(folder, 20)
        print(f"a frame's file has {(folder / '1.exr').stat().st_size / 1e6:.1f} MB")
        measure(build, folder, "no engine", [build / "tests/nr-server-mock"], 20)
        measure(build, folder, "built-in", [build / "nr-server"], 10)
        measure(build, folder, "large", [build / "nr-server", "--model", folder / "model"], 6)


if __name__ == "__main__":
    main()
