"""Times nr-client batch on 1080p multilayer EXR through a daemon over TLS, and counts the bytes sent."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

ROOM = Path(__file__).resolve().parents[1] / "tests/data/blender/room/noisy_0008.exr"
WIDTH, HEIGHT = 1920, 1080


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


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def measure(build: Path, folder: Path, name: str, daemon: list[str | Path], frames: int) -> None:
    key: list[str | Path] = ["--key-file", folder / "key"]
    command = [*daemon, "--listen", "tcp:127.0.0.1:0", *key]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr or [] if "listening on" in line)
            files = [folder / "#.exr", folder / name / "#.exr"]
            options = ["--frames", f"1-{frames}", "--warmup", "0", "--json", "--quiet"]
            address = next(word for word in line.split() if word.startswith("tcp:"))
            before = loopback_bytes()
            output = subprocess.check_output(
                [build / "nr-client", "batch", *files, *options, "--server", address, *key]
            )
        finally:
            server.terminate()
    first, *_, last = (
        event for event in map(json.loads, output.splitlines()) if event["event"] == "progress"
    )
    seconds = (last["seconds"] - first["seconds"]) / (last["frames"] - first["frames"])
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
        write_frame(folder / "1.exr")
        for number in range(2, 21):
            os.link(folder / "1.exr", folder / f"{number}.exr")
        print(f"a frame's file has {(folder / '1.exr').stat().st_size / 1e6:.1f} MB")
        measure(build, folder, "no engine", [build / "tests/nr-server-mock"], 20)
        measure(build, folder, "built-in", [build / "nr-server"], 10)
        measure(build, folder, "large", [build / "nr-server", "--model", folder / "model"], 6)


if __name__ == "__main__":
    main()
