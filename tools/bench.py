"""Runs the benchmarks of docs/performance.md on the large synthetic network, and sets them by the targets."""

import argparse
import json
import subprocess
from pathlib import Path

from bench_layer import bench_layer
from bench_masks import bench_masks
from checkpoints import bench_checkpoints
from compare import compare, mock_daemon
from sizing import bench_exr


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


def bench_generation(build: Path, *options: str) -> list[tuple[str, float, str]]:
    """The memory is the whole process's, with frames that are not rendered, so no interpolation adds more."""
    model = build / "bench-generation.safetensors"
    subprocess.run([str(build / "nr-model"), "synth", "--interpolation", "-o", str(model)], check=True)
    small = bench(build, model, "512x512", "--frames", "15", *options)
    full = bench(build, model, "1920x1080", "--frames", "9", *options)
    builtin = bench(build, Path("builtin"), "1920x1080", "--frames", "5", "--interpolation", *options)
    return [
        ("frame generation at 512x512, share of sgemm", small["share_of_sgemm"], "at least 0.8"),
        ("the same at 1080p", full["share_of_sgemm"], "at least 0.8"),
        ("its peak memory at 1080p, MiB", full["peak_memory_mib"], "at most 200"),
        ("the built-in interpolation's, MiB", builtin["peak_memory_mib"], "at most 200"),
    ]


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
    generation = bench_generation(build, *options)
    serving = bench_serving(build)
    layer = bench_layer(build.resolve())
    checkpoints = bench_checkpoints(build.resolve())
    masks = bench_masks(build.resolve())
    exr = bench_exr(build.resolve())
    share = fast["share_of_sgemm"]
    rows = [
        ("fast at 512x512, share of sgemm", share, "at least 1.7 with AVX-512, 1.1 with AVX2"),
        ("the share at 1080p, relative to that", full["share_of_sgemm"] / share, "at least 0.90"),
        ("exact, time relative to fast", exact["frame_seconds"] / fast["frame_seconds"], "at most 5, aim 4"),
        ("peak memory at 1080p, MiB", full["peak_memory_mib"], "under 450"),
        ("start to first computation, s", full["startup_seconds"], "at most 1, aim 0.3"),
        *generation,
        ("an EXR through batch, relative to OpenEXR", exr, "at most 1.3"),
        ("1080p RGBA on a socket, share of an echo", serving["share_of_echo"], "at least 0.7"),
        ("added a frame in shared memory, ms", serving["shared_added_ms"], "under 1"),
        ("the same, 99th percentile", serving["shared_added_p99_ms"], ""),
        ("most frames that a live one waited for", serving["live_waited_for"], "at most 1"),
        ("slowest opening under that flood, ms", serving["open_ms"], "under 50"),
        ("growth over 10,000 frames, KiB", serving["growth_kib"], "flat"),
        *((f"the layer beyond two copies of {name}, ms", ms, "at most 0.5") for name, ms in layer.items()),
        *((f"finding {kind} adds to a 720p frame, %", added, "at most 10") for kind, added in masks.items()),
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
