"""Times what the layer adds to its two copies of a 1080p frame, on lavapipe and the pass-through device."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from compare import mock_daemon

ROUNDS, FRAMES = 21, 100

# Vulkan's codes.
FORMATS = {"RGBA": 37, "BGRA": 44}


def frame_ms(game: "subprocess.Popen[str]", copies: bool) -> float:
    assert game.stdin and game.stdout
    print(f"time {FRAMES} {copies:d}", file=game.stdin, flush=True)
    return float(game.stdout.readline())


def bench_format(build: Path, name: str, address: str, variables: dict[str, str]) -> float:
    """The same game runs by turns under the layer, and alone with two copies of its own."""
    client, game = str(build / "nr-client"), str(build / "tests/game")

    def start(*command: str) -> "subprocess.Popen[str]":
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=variables
        )
        print(f"open 0 1920 1080 {FORMATS[name]} 0", file=process.stdin)
        return process

    def device_ms() -> float:
        status = subprocess.check_output([client, "status", "--json", "--server", address], env=variables)
        (swapchain,) = json.loads(status)["games"][0]["swapchains"]
        if swapchain["late"] or swapchain["frames"] < FRAMES:
            raise SystemExit(f"the layer did not render every frame: {swapchain}")
        return float(swapchain["server_ms"])

    play = [client, "play", "--quiet", "--server", address, "--deadline", "10000", "--"]
    with start(game) as alone, start(*play, game) as layered:
        rounds = [(frame_ms(layered, False), frame_ms(alone, True), device_ms()) for _ in range(ROUNDS)]
    whole, copies, device = (statistics.median(column) for column in zip(*rounds, strict=True))
    added = statistics.median(whole - copies - device for whole, copies, device in rounds)
    print(
        f"1080p {name} under the layer: {whole:.2f} ms a frame; two copies and the present {copies:.2f}, "
        f"the device {device:.2f}, added {added:.2f}"
    )
    return added


def bench_layer(build: Path) -> dict[str, float]:
    """The milliseconds added, by format. It is empty without the layer, or the lavapipe of the tests."""
    drivers = ":".join(map(str, build.glob("lavapipe/share/vulkan/icd.d/lvp_icd*.json")))
    if not drivers or not (build / "tests/game").exists():
        print("The layer is left out: make test-layer sets up what it needs.")
        return {}
    with mock_daemon(build) as address, tempfile.TemporaryDirectory() as folder:
        lavapipe = {"VK_DRIVER_FILES": drivers, "VK_ICD_FILENAMES": drivers}
        return {
            name: bench_format(
                build, name, address, {**os.environ, **lavapipe, "NR_PLAY_FOLDER": f"{folder}/{name}"}
            )
            for name in FORMATS
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("build", type=Path)
    bench_layer(parser.parse_args().build.resolve())
