"""The Vulkan backend's host side, on lavapipe: devices, limits, failures, and what crosses the bus."""

import json
import os
import re
from collections import Counter

import pytest
from daemons import Daemon, wait_until
from gpus import (
    CHIPS,
    CUT_FLAG_BYTES,
    LAVAPIPE,
    PARAMETER_BYTES,
    SHAPES,
    announcement,
    events,
    held,
    needs_matrices,
    needs_vulkan,
    watching,
)
from programs import BUILD, ROOT, SANITIZED, THOROUGH, noise, only_line, run, small_video
from test_network import digests
from wire import Client

pytestmark = [pytest.mark.gpu, needs_vulkan]

VULKAN = ["--backend", "vulkan"]
PLAIN = [*VULKAN, "--kernels", "plain"]
EXACT = [*VULKAN, "--precision", "exact"]

# See gpus.on_lavapipe.
with_plain, with_exact, with_matrix = map(pytest.mark.xdist_group, ["plain", "exact", "matrix"])


def amounts(log, wanted):
    return [amount for event, amount in events(log) if event == wanted]


def test_lavapipe_is_listed_as_software(release):
    device = json.loads(release.model("devices", "--json", env=watching()).stdout)[0]
    assert (device["backend"], device["device"], device["software"]) == ("vulkan", "0", True)
    assert device["kernels"][-1] == "plain" and device["memory_bytes"] > 0 and len(device["uuid"]) == 36


def test_only_naming_the_backend_allows_a_software_device(release):
    assert " on cpu" in only_line(announcement(release, env=watching()).split("\n")[0])
    assert "no GPU has kernels" in announcement(release, "--kernels", "plain", env=watching(), status=1)
    checked = release.model("check", "--quick", "--kernels", "fast", env=watching()).stdout
    assert b"is software; name its backend" in checked


def test_auto_warns_of_hardware_that_it_cannot_use(release):
    log = announcement(release, env=watching(as_hardware=1, shared_bytes=16384))
    assert re.search("warning: llvmpipe.* is too old .*\n.* on cpu", log)


@with_plain
@pytest.mark.parametrize(
    ("settings", "arguments", "words"),
    [
        ({}, ["--device", "1"], "no device '1'; nr-model devices"),
        ({"memory_mib": 8}, [], "out of memory; close other programs"),
        ({"allocations": 6}, [], "allows only 6 allocations"),
        (
            {"buffer_mib": 128},
            ["--size", "3840x2160", "--raw", "rgba"],
            "3840x2160 frames need .* MiB: a buffer of .* more than the 128 MiB that this GPU allows",
        ),
    ],
)
def test_each_failure_says_what_to_do(release, settings, arguments, words):
    result = release.pipe(small_video(1), *PLAIN, *arguments, env=watching(**settings), status=1)
    assert re.search(words, only_line(result.log)) and not result.stdout


def test_with_no_driver_the_backend_says_so(build):
    assert re.search("there is no Vulkan (driver|loader)", announcement(build, *VULKAN, status=1))


@with_plain
def test_pipe_mode_writes_the_frames_before_a_lost_device(release, weights, tmp_path):
    (tmp_path / "in").write_bytes(small_video(3))
    with open(tmp_path / "in") as video:
        environment = watching(frames_until_lost=1, log=tmp_path / "log")
        result = release.pipe(
            None,
            *PLAIN,
            "--model",
            weights("shallow"),
            "--warmup",
            0,
            stdin=video,
            env=environment,
            status=75,
        )
    assert result.stdout.count(b"FRAME\n") == 1 and "the GPU is lost" in only_line(result.log)

    order = [event for event, _ in events(tmp_path / "log") if event in ("up", "wait")]
    assert ("up", "up") in zip(order, order[1:], strict=False), "no upload overlapped a frame"


@with_exact
def test_a_launch_cut_into_dispatches_gives_the_same_bytes(release, weights):
    pattern = [weights("tame"), "--size", "90x70", "--field", "96x80"]
    cut = release.model("digests", *pattern, *EXACT, env=watching(workgroups=5)).stdout
    assert cut.decode().splitlines() == digests(release, *pattern)


def recorded(release, weights, log, size, *arguments):
    """The dispatches in each submission of a frame of the large network."""
    model = ["--model", weights("large"), "--raw", "rgba", "--size", size]
    release.pipe(b"", *VULKAN, *arguments, *model, env=watching(log=log))
    everything = events(log)
    start = max(i for i, (event, _) in enumerate(everything) if event == "work") + 1
    both_slots = [amount for event, amount in everything[start:] if event == "record"]
    return both_slots[: len(both_slots) // 2]


@with_matrix
@needs_matrices
def test_the_large_network_is_at_most_300_dispatches(release, weights, tmp_path):
    assert 71 < sum(recorded(release, weights, tmp_path / "log", "1920x1080")) <= 300


@with_plain
def test_a_slow_path_at_4k_is_cut_into_many_submissions(release, weights, tmp_path):
    """The frame is over 1,500 billion multiply-adds, and a submission may have 10."""
    assert len(recorded(release, weights, tmp_path / "log", "3840x2160", "--kernels", "plain")) > 150


@with_plain
def test_the_pipeline_cache_is_reused_unless_it_is_damaged(tmp_path):
    def reads():
        log = tmp_path / "log"
        log.write_text("")
        # This has no self-test, and so few kernels. Lavapipe's own cache stays where it is.
        variables = {
            "NR_TEST_BACKEND": "vulkan",
            "NR_TEST_KERNELS": "plain",
            "XDG_CACHE_HOME": str(tmp_path / "new/cache"),
            "MESA_SHADER_CACHE_DIR": os.environ["XDG_CACHE_HOME"],
        }
        command = [BUILD / "tests/test_interpolation", "the_network_takes_the_smallest_frames"]
        run(*command, cwd=ROOT, env={**watching(log=log), **variables})
        return len(amounts(log, "cached"))

    of_its_own_writing = reads()
    (file,) = (tmp_path / "new/cache/nr-server").iterdir()
    whole = file.read_bytes()
    assert reads() == of_its_own_writing + 1
    file.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert reads() == of_its_own_writing and file.read_bytes() == whole


WIDTH, HEIGHT = 40, 24
MOTION = bytes(WIDTH * HEIGHT * 8)


def payload(seed):
    return noise(WIDTH * HEIGHT * 4, seed=seed) + MOTION


def picture(client, session, index, seed):
    return client.frame(session, index, payload(seed), motion={}).payload


@pytest.fixture(scope="module")
def on_both(weights, tmp_path_factory):
    """Exact daemons on Vulkan and on the CPU, and the watcher's log. Lavapipe is slow to start."""
    folder = tmp_path_factory.mktemp("on_both")
    model = ["--model", weights("shallow")]
    environment = watching(log=folder / "log")
    # The sanitizers load the system's C++ library, which may be too old for this lavapipe.
    for library in LAVAPIPE.glob("lib/libstdc++.so.6"):
        (folder / library.name).symlink_to(library)
        environment["LD_LIBRARY_PATH"] += f":{folder}"
    # Lavapipe's own leaks. The backend calls reallocarray, never realloc.
    (folder / "leaks").write_text("leak:libLLVM\nleak:^__interceptor_realloc$\nleak:^realloc$\n")
    environment["LSAN_OPTIONS"] = f"suppressions={folder / 'leaks'}:print_suppressions=0"
    with (
        Daemon(*EXACT, *model, build=SANITIZED, env=environment) as gpu,
        Daemon("--precision", "exact", *model, build=BUILD) as cpu,
    ):
        yield gpu, cpu, folder / "log"


@with_exact
def test_sessions_stay_separate_and_only_planes_and_pictures_cross_the_bus(on_both):
    gpu, cpu, log = on_both
    frames = [(session, index) for index in (1, 2) for session in (0, 1)]
    baseline = held(log)

    def play(daemon):
        with Client.unix(daemon.socket) as client:
            for session in (0, 1):
                client.open(session, WIDTH, HEIGHT, credits=4)
                picture(client, session, 0, seed=session)
            start = len(events(log))
            for session, index in frames:
                client.send_frame(session, index, payload(2 * index + session), motion={})
            replies = [client.receive() for _ in frames]
            assert all(reply["reset"] == "none" for reply in replies)
            return {(reply["session"], reply["index"]): reply.payload for reply in replies}, events(log)[
                start:
            ]

    pictures, during = play(gpu)
    counts = Counter(event for event, _ in during)
    assert counts.pop("work") >= len(frames) and counts == dict.fromkeys(["up", "down", "wait"], len(frames))
    assert all(size == len(payload(0)) + PARAMETER_BYTES for event, size in during if event == "up")
    assert all(size == WIDTH * HEIGHT * 4 + CUT_FLAG_BYTES for event, size in during if event == "down")
    wait_until(lambda: held(log) == baseline)
    assert pictures == play(cpu)[0] and len(set(pictures.values())) == len(frames)


@with_exact
def test_a_state_saved_on_one_backend_continues_on_the_other(on_both):
    on_gpu, on_cpu, _ = on_both
    with Client.unix(on_gpu.socket) as gpu, Client.unix(on_cpu.socket) as cpu:
        for session, (first, second) in enumerate([(gpu, cpu), (cpu, gpu)]):
            first.open(session, WIDTH, HEIGHT)
            second.open(session, WIDTH, HEIGHT)
            picture(first, session, 0, seed=0)
            state = first.request("save", session=session).payload
            assert second.request("restore", state, session=session)["type"] == "restored"
            reply = second.frame(session, 1, payload(1), motion={})
            assert reply["reset"] == "none" and reply.payload == picture(first, session, 1, seed=1)


@with_plain
def test_bench_times_each_stage(release, weights):
    arguments = ["bench", weights("shallow"), *PLAIN, "--size", "8x8", "--frames", 1, "--json"]
    report = json.loads(release.model(*arguments, env=watching()).stdout)
    assert report["kernels"] == "plain" and 0 < report["device_seconds"] <= report["frame_seconds"]
    assert all(stage["seconds"] > 0 for stage in report["stages"] if stage["gflop"])


def first_check(release, kernels, **settings):
    """The device has no room for the checks that follow, which would take a minute to compile."""
    arguments = ["check", *VULKAN, "--kernels", kernels, "--quick"]
    return (
        release.model(*arguments, env=watching(memory_mib=8, **settings), status=1)
        .stdout.decode()
        .splitlines()[1]
    )


@with_matrix
@needs_matrices
@pytest.mark.parametrize("shape", SHAPES if THOROUGH else SHAPES[1:2], ids=str)
def test_the_instructions_work_in_the_shapes_of_real_gpus(release, shape):
    """Only Intel's GPUs get these kernels first."""
    assert first_check(release, "matrix", **shape).split()[:2] == ["ok", "instructions"]


@needs_matrices
@pytest.mark.parametrize(("kernels", "chip"), CHIPS)
def test_the_lane_layout_of_each_chip_is_found(release, kernels, chip):
    assert first_check(release, kernels, chip=chip, fp8=1).split()[:2] == ["ok", "instructions"]


@needs_matrices
def test_an_unknown_lane_layout_is_refused(release):
    assert re.search("FAILED open .* know no lane layout", first_check(release, "half", chip="other"))


@needs_matrices
@pytest.mark.parametrize(
    ("settings", "kernels"),
    [
        ({"chip": "rdna4", "fp8": 1}, ["fp8", "half", "matrix", "plain"]),
        ({"chip": "rdna3"}, ["half", "matrix", "plain"]),
        ({"sums_only": 32}, ["matrix", "plain"]),
        ({"sums_only": 16}, ["plain"]),
    ],
    ids=str,
)
def test_a_device_lists_the_kernels_that_its_matrices_allow(release, settings, kernels):
    assert (
        json.loads(release.model("devices", "--json", env=watching(**settings)).stdout)[0]["kernels"]
        == kernels
    )


def plan_of_build(tmp_path, *settings):
    return run("make", "-n", f"BUILD={tmp_path}", *settings, cwd=ROOT).stdout.decode()


def test_without_glslang_the_build_says_so_and_leaves_vulkan_out(tmp_path):
    plan = plan_of_build(tmp_path, "GLSLANG=")
    assert "Vulkan is left out" in plan and "engine/vulkan" not in plan and "NR_WITH_VULKAN" not in plan


def test_with_an_old_glslang_the_build_says_how_to_get_matrices(tmp_path):
    plan = plan_of_build(tmp_path, "GLSLANG=false")
    assert re.search("matrices are left out.*micromamba", plan) and "spirv/matrix" not in plan
    assert "spirv/plain" in plan
