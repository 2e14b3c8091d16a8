"""The CUDA backend's host side, on the simulator: devices, failures, and what crosses the bus."""

import json
import re
from collections import Counter
from itertools import dropwhile

import pytest
from daemons import wait_until
from gpus import CUT_FLAG_BYTES, PARAMETER_BYTES, announcement, events, held, needs_cuda, simulating
from programs import BUILD, ROOT, SANITIZED, noise, only_line, run, small_video
from wire import Client

pytestmark = [pytest.mark.gpu, needs_cuda]

CUDA = ["--backend", "cuda"]


def test_kernels_follow_the_capability(build):
    listed = json.loads(build.model("devices", "--json", env=simulating("70,75,86,89,90,100,121")).stdout)
    assert [device["kernels"] for device in listed if device["backend"] == "cuda"] == [
        [], ["half"], ["half"], ["fp8", "half"], ["half", "wgmma"], ["half"], ["fp8", "half"]
    ]  # fmt: skip


@pytest.mark.parametrize(
    "name", ["1", "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1", "A1A1A1A1-A1A1-A1A1-A1A1-A1A1A1A1A1A1"]
)
def test_a_device_is_named_by_index_or_uuid(release, name):
    assert "on cuda (Simulated sm_120, fp8 kernels)" in announcement(
        release, "--device", name, env=simulating("90,120")
    )


def test_later_chips_get_the_ptx(release, tmp_path):
    assert "sm_100, half kernels" in announcement(release, env=simulating(100, log=tmp_path / "log"))
    assert ("module", 90) in events(tmp_path / "log")


@pytest.mark.parametrize(
    ("environment", "arguments", "words"),
    [
        (simulating(""), [], "finds no GPU; check nvidia-smi"),
        (simulating(90, driver=11040), [], "is for CUDA 11.4, too old .* update the driver"),
        (simulating(70), [], "sm_70 is too old .* use another backend"),
        (simulating(90), ["--device", "1"], "no device '1'; nr-model devices"),
        (simulating(90), ["--kernels", "fp8"], "no kernels called 'fp8'"),
        (simulating(90, memory_mib=8), [], "out of memory, with . of 8 MiB free; close other programs"),
        (
            simulating(120, memory_mib=60),
            ["--size", "4000x3000", "--raw", "rgba"],
            "4000x3000 frames need .* MiB",
        ),
    ],
)
def test_each_failure_says_what_to_do(build, environment, arguments, words):
    result = build.pipe(small_video(1), *CUDA, *arguments, env=environment, status=1)
    assert re.search(words, only_line(result.log)) and not result.stdout


def test_auto_warns_of_a_gpu_that_it_cannot_use_but_not_of_having_none(release):
    assert re.search(
        "warning: .* update the driver\n.* on cpu", announcement(release, env=simulating(90, driver=11040))
    )
    assert "warning" not in announcement(release, env=simulating(""))


def test_kernels_that_fail_their_self_test_are_never_used(release):
    environment = simulating(120, broken="mma_e4m3")
    assert re.search(
        "fp8 kernels .* failed their trial.*\n.* half kernels", announcement(release, env=environment)
    )
    assert "a product misses" in announcement(release, "--kernels", "fp8", env=environment, status=1)

    environment = simulating(86, broken="window128_half")
    assert "block-3 is off by" in announcement(release, *CUDA, env=environment, status=1)
    assert re.search("failed their trial.*\n.* on cpu", announcement(release, env=environment))


def test_check_begins_with_the_instructions_and_reports_each_failure(release):
    def check(status=0, **settings):
        arguments = ["check", *CUDA, "--kernels", "fp8", "--quick"]
        return (
            release.model(*arguments, env=simulating(89, **settings), status=status)
            .stdout.decode()
            .splitlines()
        )

    _, first, *_, total = check()
    assert re.match(" +ok +instructions .* 100.0% equal `dot`", first) and total == "3 passed, 0 failed"
    outcomes = [line.split()[:2] for line in check(1, broken="global_attention_fp8")[1:-1]]
    assert outcomes == [["ok", "instructions"], ["FAILED", "trial"], ["FAILED", "quick"]]


@pytest.mark.parametrize(("kernels", "capability"), [("wgmma", 90), ("fp8", 120)])
def test_the_division_of_the_work_does_not_change_the_result(release, weights, kernels, capability):
    def digests(multiprocessors):
        chosen = ["--size", "90x70", *CUDA, "--kernels", kernels, "--precision", "fast"]
        chip = simulating(capability, multiprocessors=multiprocessors)
        return release.model("digests", weights("quick"), *chosen, env=chip).stdout

    assert b"head" in (few := digests(1)) and few == digests(132)


def test_pipe_mode_writes_the_frames_before_a_lost_device(release, weights, tmp_path):
    (tmp_path / "in").write_bytes(small_video(3))
    with open(tmp_path / "in") as video:
        environment = simulating(120, frames_until_lost=1, log=tmp_path / "log")
        result = release.pipe(
            None, *CUDA, "--model", weights("shallow"), "--warmup", 0, stdin=video, env=environment, status=75
        )
    assert result.stdout.count(b"FRAME\n") == 1 and "the GPU is lost" in only_line(result.log)

    order = [event for event, _ in events(tmp_path / "log") if event in ("up", "wait")]
    assert ("up", "up") in zip(order, order[1:], strict=False), "no upload overlapped a frame"


def test_the_large_network_is_one_graph_of_at_most_250_launches(release, weights, tmp_path):
    arguments = ["--model", weights("large"), "--raw", "rgba", "--size", "1920x1080"]
    release.pipe(b"", *CUDA, *arguments, env=simulating(90, log=tmp_path / "log", memory_mib=1024))
    (launches,) = (amount for event, amount in events(tmp_path / "log") if event == "instantiate")
    assert 71 < launches <= 250


def test_through_the_daemon_only_planes_and_pictures_cross_the_bus(start_daemon, weights, tmp_path):
    log, pixels, motion = tmp_path / "log", noise(40 * 24 * 4), bytes(40 * 24 * 8)
    daemon = start_daemon(*CUDA, "--model", weights("shallow"), build=SANITIZED, env=simulating(120, log=log))
    baseline = held(log)
    guides = {"motion": {}}
    with Client.unix(daemon.socket) as client:
        client.open(0, 40, 24, credits=4)
        assert client.frame(0, 0, pixels + motion, **guides)["reset"] == "first-frame"
        start = len(events(log))
        for index in (1, 2, 3):
            client.send_frame(0, index, pixels + motion, **guides)
        assert [client.receive()["reset"] for _ in range(3)] == ["none"] * 3
        during = events(log)[start:]
        assert held(log) > baseline

    assert Counter(event for event, _ in during) == {"up": 3, "graph": 3, "down": 3, "wait": 3}
    assert all(size == len(pixels + motion) + PARAMETER_BYTES for event, size in during if event == "up")
    assert all(size == len(pixels) + CUT_FLAG_BYTES for event, size in during if event == "down")
    wait_until(lambda: held(log) == baseline and held(log, "pin", "unpin") == 0)


def test_a_rendered_frame_stays_on_the_device_to_be_interpolated(release, weights, tmp_path):
    log, frame_bytes = tmp_path / "log", 64 * 32 * 4
    frames = ["--raw", "rgba", "--size", "64x32", "--warmup", 0, "--scene-cut", 0]
    between = ["--interpolate", 3, "--interpolation-model", weights("generation")]
    result = release.pipe(noise(2 * frame_bytes), *CUDA, *frames, *between, env=simulating(120, log=log))
    during = list(dropwhile(lambda each: each[0] != "instantiate", events(log)))
    up, down = (sum(size for event, size in during if event.endswith(way)) for way in ("up", "down"))
    assert (up // frame_bytes, down // frame_bytes) == (2, 4) and len(result.stdout) >= 4 * frame_bytes


def test_a_convolution_that_fails_its_test_is_never_used(release, weights):
    arguments = [*CUDA, "--interpolate", 2, "--interpolation-model", weights("generation")]
    log = announcement(release, *arguments, env=simulating(120, broken="convolve32_common"), status=1)
    assert "a convolution on the GPU misses" in only_line(log)


def test_the_bundle_is_small_and_times_a_gpu(weights, tmp_path):
    run(ROOT / "packaging/gpu-bundle", BUILD / "nr-model", tmp_path / "bundle")
    assert sum(file.stat().st_size for file in (tmp_path / "bundle").rglob("*")) < 60 << 20
    arguments = ["bench", weights("shallow"), "--size", "8x8", "--frames", 1, "--json"]
    report = json.loads(run(tmp_path / "bundle/nr-model", *arguments, env=simulating(120), cwd="/").stdout)
    assert report["kernels"] == "fp8" and 0 < report["device_seconds"] <= report["frame_seconds"]
    assert report["streamed_seconds"] > 0 and report["device_memory_mib"] > 0
    assert all(stage["seconds"] > 0 for stage in report["stages"] if stage["gflop"])


@pytest.mark.parametrize(
    ("module", "count", "targets"),
    [
        ("fp8", 14, {"89", "120"}),
        ("half", 14, {"75", "80", "86", "90"}),
        ("common", 16, {"75", "80", "86", "90", "120"}),
    ],
)
def test_no_fast_kernel_spills_or_has_local_memory(module, count, targets):
    report = (BUILD / "fatbins" / f"{module}.report").read_text()
    kernels = re.findall(r"entry function '(\w+)' for 'sm_(\d+)'\n.*\n +(.*)", report)
    assert {target for _, target, _ in kernels} == targets and len(kernels) == count * len(targets)
    for name, target, memory in kernels:
        assert memory == "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads", (name, target)


def test_without_nvcc_the_build_says_so_and_leaves_cuda_out(tmp_path):
    plan = run("make", "-n", f"BUILD={tmp_path}", "NVCC=", cwd=ROOT).stdout.decode()
    assert "CUDA is left out" in plan and "engine/cuda" not in plan and "NR_WITH_CUDA" not in plan
