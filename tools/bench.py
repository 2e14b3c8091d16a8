"""Runs the benchmarks of docs/performance.md on the large synthetic network, and sets them by the targets."""

import argparse
import json
import subprocess
from pathlib import Path

from checkpoints import bench_checkpoints
from compare import compare, mock_daemon


def bench(build: Path, model: Path, size: str, *options: str) -> dict[str, float]:
    command = [str(build / "nr-model"), "bench", str(model), "--size", size, "--json", *options]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(
        f"{size} {result['precision']} on {result['device']}, {result['threads']} threads: "
        f"{result['frame_seconds'] * 1e3:.0f} ms a frame, {result['gflops']:.0f} GFLOP/s, "
        f"sgemm {result['sgemm_gflops']:.0f} GFLOP/s, {result['peak_memory_mib']:.0f} MiB"
    )
    print(
        "    " + ", ".join(f"{stage['name']} {stage['seconds'] * 1e3:.0f} ms" for stage in result["stages"])
    )
    return {name: value for name, value in result.items() if isinstance(value, (int, float))}


def bench_serving(build: Path) -> dict[str, float]:
    with mock_daemon(build) as address:
        output = subprocess.check_output([str(build / "tests/serving"), address])
    result: dict[str, float] = json.loads(output)
    print(
        f"1080p RGBA: {result['socket_fps']:.0f} frames/s on a socket, a bare echo {result['echo_fps']:.0f}"
    )
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("build", type=Path)
    parser.add_argument(
        "--beside", type=Path, help="the build folder of another version, to time by turns with this"
    )
    given, options = parser.parse_known_args()
    build = given.build
    model = build / "bench-large.bin"
    if not model.exists():
        subprocess.run([str(build / "nr-model"), "synth", "--seed", "1", "-o", str(model)], check=True)

    fast = bench(build, model, "512x512", "--frames", "15", *options)
    exact = bench(build, model, "512x512", "--frames", "5", "--precision", "exact", *options)
    full = bench(build, model, "1920x1080", "--frames", "5", *options)
    serving = bench_serving(build)
    checkpoints = bench_checkpoints(build.resolve())
    share = fast["share_of_sgemm"]
    rows = [
        ("fast at 512x512, share of sgemm", share, "at least 0.70, aim 1.0"),
        ("the share at 1080p, relative to that", full["share_of_sgemm"] / share, "at least 0.90"),
        ("exact, time relative to fast", exact["frame_seconds"] / fast["frame_seconds"], "at most 10, aim 5"),
        ("peak memory at 1080p, MiB", full["peak_memory_mib"], "at most 900, aim 500"),
        ("start to first computation, s", full["startup_seconds"], "at most 1, aim 0.3"),
        ("1080p RGBA on a socket, share of an echo", serving["share_of_echo"], "at least 0.7"),
        ("added a frame in shared memory, ms", serving["shared_added_ms"], "under 1"),
        ("the same, 99th percentile", serving["shared_added_p99_ms"], ""),
        ("most frames that a live one waited for", serving["live_waited_for"], "at most 1"),
        ("slowest opening under that flood, ms", serving["open_ms"], "under 50"),
        ("growth over 10,000 frames, KiB", serving["growth_kib"], "flat"),
        ("checkpoints' share of a video's time, %", checkpoints["percent"], "at most 3"),
        ("growth over a video ten times as long, MiB", checkpoints["growth_mib"], "flat"),
    ]
    print()
    for name, value, target in rows:
        print(f"{name:<44}{value:>8.2f}   {target}")
    if given.beside:
        compare(build.resolve(), given.beside.resolve(), model.resolve())


if __name__ == "__main__":
    main()
