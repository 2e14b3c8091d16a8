"""What each GPU backend computes, held to the same vectors and limits as the CPU."""

import json

import numpy as np
import pytest
from footage import noisy, panning, photo, with_cuts
from gpus import ALL_EXACT, ALL_FAST, EACH_BACKEND, EXACT, FAST, OTHER_CONVOLUTIONS, VULKAN_FAST
from programs import BUILD, ROOT, THOROUGH, UNHIDDEN, run
from test_frames import CASES, MOTION, render, score
from test_network import (
    PATTERNS,
    check_limits_on_the_real_ranges,
    digests,
    head_drift_after_checking_each_block,
    published,
)
from wire import Client

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("gpu", ALL_EXACT)
def test_exact_reproduces_the_quick_vector(release, weights, gpu):
    assert digests(release, weights("quick"), *PATTERNS["quick"], gpu=gpu) == published("quick")


@pytest.mark.parametrize("gpu", EXACT)
def test_exact_reproduces_the_real_ranges_over_several_runs_of_keys(release, weights, gpu):
    """Level 5 has 144 tokens, and most levels an odd count of tiles."""
    assert digests(release, weights("ranges"), *PATTERNS["ranges"], gpu=gpu) == published("ranges")


@pytest.mark.parametrize("case", CASES if THOROUGH else ["masked"])
@pytest.mark.parametrize("gpu", EXACT)
def test_exact_gives_the_cpus_bytes_on_the_frame_vectors(release, gpu, case):
    """A stand-in takes ten seconds to start, and ten for a frame of all levels. The cases differ only around
    the network, where each pass has a test below, and test_fast_meets_the_frame_vectors has all levels."""
    arguments, options = [*MOTION, *CASES[case]], {"model": release.tame} if THOROUGH else {}
    wanted = render(release, *arguments, "--precision", "exact", **options)
    assert render(release, *arguments, *gpu.arguments, env=gpu.env, **options).tobytes() == wanted.tobytes()


def played(clips, *arguments, **options):
    """Each clip is frames, stream settings and a coding. They share a server, since a self-test is slow."""
    results = []
    with Client.stdio([BUILD / "nr-server", "--stdio", *arguments], **options) as client:
        for session, (frames, settings, coding) in enumerate(clips):
            client.open(session, frames.shape[2], frames.shape[1], credits=len(frames), **settings)
            for index, frame in enumerate(frames):
                client.send_frame(
                    session, index, frame.tobytes(), colour={"layout": "rgb", "sample": "f32", **coding}
                )
            client.send("save", session=session)
            results.append([client.receive() for _ in range(len(frames) + 1)])
    return [[(reply.get("reset"), reply.payload) for reply in replies] for replies in results]


@pytest.mark.parametrize("gpu", EXACT)
def test_exact_gives_the_cpus_bytes_and_state_in_every_stream_setting(weights, gpu):
    """On the built-in model, and the proxies on one that is not conditioned too. One frame is in flight
    behind the cut."""
    frames = with_cuts((32, 24))[:4].copy()
    frames[:, :3] = frames[:, :, -2:] = 0
    everything = {"passes": 2, "processing_scale": 0.7, "detail_strength": 2, "view": "split"}
    clips = [
        (frames, {"scene_cut": 0.1, "warmup": 2}, {}),
        (frames, {"scene_cut": 0.1, "warmup": 1, **everything}, {"transfer": "pq", "primaries": "bt2020"}),
        (frames[:3], {"warmup": 0, "processing_scale": 0.5, "view": "side-by-side"}, {"transfer": "hlg"}),
        (frames[:1] * 4, {"warmup": 0, "view": "difference"}, {"transfer": "linear", "primaries": "acescg"}),
    ]
    wanted = played(clips, "--precision", "exact")
    assert [reset for reset, _ in wanted[0]] == ["first-frame", "none", "scene-cut", "none", None]
    assert played(clips, *gpu.arguments, env=gpu.env) == wanted
    bright = [(frames[:1], {"warmup": 0}, coding) for _, _, coding in clips[1:]]
    wanted = played(bright, "--model", weights("least"), "--precision", "exact")
    assert played(bright, "--model", weights("least"), *gpu.arguments, env=gpu.env) == wanted


@pytest.mark.parametrize("gpu", EACH_BACKEND)
def test_a_dim_cut_is_found_as_on_the_cpu(weights, gpu):
    """The frames are large enough for thumbnails, and too alike in brightness for any other rule."""
    clips = [(with_cuts((64, 40))[:3] * 0.1, {"warmup": 0, "view": "flow"}, {})]
    wanted = played(clips, "--model", weights("least"))[0][:3]
    assert [reset for reset, _ in wanted] == ["first-frame", "none", "scene-cut"]
    assert played(clips, "--model", weights("least"), *gpu.arguments, env=gpu.env)[0][:3] == wanted


@pytest.mark.parametrize("gpu", EACH_BACKEND)
def test_sessions_that_take_turns_within_their_frames_get_the_bytes_of_one_alone(gpu):
    frames = with_cuts((24, 16))[1:4]
    colour = {"layout": "rgb", "sample": "f32"}
    with Client.stdio([BUILD / "nr-server", "--stdio", *gpu.arguments], env=gpu.env) as client:
        replies = []
        for together in ({0: frames}, {1: frames, 2: 1 - frames}):
            for session in together:
                client.open(session, 24, 16, scene_cut=0.1, warmup=1, passes=2)
            for index in range(len(frames)):
                for session, clip in together.items():
                    client.send_frame(session, index, clip[index].tobytes(), colour=colour)
            replies += [client.receive() for _ in range(len(frames) * len(together))]
    alone, disturbed = ([(r["reset"], r.payload) for r in replies if r["session"] == one] for one in (0, 1))
    assert [reset for reset, _ in alone] == ["first-frame", "scene-cut", "none"] and disturbed == alone


@pytest.mark.parametrize("gpu", FAST)
def test_fast_finds_the_cpus_flow_and_restores_as_well(gpu):
    clean = panning(photo(), (5, -3), 2, (131, 129))
    clips = [(noisy(clean), {"warmup": 0, "view": view}, {}) for view in ("result", "flow")]
    on_gpu, on_cpu = played(clips, *gpu.arguments, env=gpu.env), played(clips)
    assert on_gpu[1][:2] == on_cpu[1][:2]
    gpu_error, cpu_error = (
        (np.frombuffer(one[0][1][1], "<f4") - clean[1].ravel()).std() for one in (on_gpu, on_cpu)
    )
    assert gpu_error < 1.05 * cpu_error < 0.6 * (noisy(clean) - clean).std()


@pytest.mark.parametrize("gpu", ALL_FAST)
def test_fast_keeps_its_limits(release, weights, gpu):
    """This vector has partial windows, and all four phases."""
    assert (
        head_drift_after_checking_each_block(release, weights("quick"), *PATTERNS["quick"], gpu=gpu) <= 0.08
    )


@pytest.mark.parametrize("gpu", [gpu for gpu in FAST if THOROUGH or gpu not in VULKAN_FAST])
def test_fast_keeps_its_block_limits_over_several_runs_of_keys(release, weights, gpu):
    """Lavapipe takes minutes for this, and the next test has several runs too."""
    head_drift_after_checking_each_block(
        release, weights("tame"), "--size", "1028x68", "--field", "1028x68", gpu=gpu
    )


@pytest.mark.parametrize("gpu", FAST)
def test_fast_keeps_its_limits_on_the_real_ranges(release, weights, gpu):
    check_limits_on_the_real_ranges(release, weights, gpu)


@pytest.mark.parametrize("gpu", EACH_BACKEND)
def test_fast_meets_the_frame_vectors(release, gpu):
    assert score(render(release, *MOTION, *gpu.arguments, model=release.tame, env=gpu.env), "plain") <= 0.10


def passes(gpu, program, *names):
    variables = {**gpu.env, "NR_TEST_BACKEND": gpu.backend, "NR_TEST_KERNELS": gpu.kernels}
    return "PASSED" in run(BUILD / "tests" / program, *names, cwd=ROOT, env=variables).log


@pytest.mark.parametrize("program", ["test_stages", "test_formats", "test_reprojection"])
@pytest.mark.parametrize("gpu", EACH_BACKEND)
def test_every_pass_around_the_network_gives_the_cpus_bytes(gpu, program):
    assert passes(gpu, program)


@pytest.mark.parametrize("gpu", EACH_BACKEND)
def test_pictures_between_frames_are_right(gpu):
    assert passes(gpu, "test_interpolation")


@pytest.mark.parametrize("gpu", OTHER_CONVOLUTIONS)
def test_frame_generation_meets_its_vectors(gpu):
    assert passes(gpu, "test_interpolation", "frame_generation_meets_its_vectors")


def test_real_gpus_pass_the_check(release):
    listed = json.loads(release.model("devices", "--json", env=UNHIDDEN).stdout)
    if not any(device["kernels"] and not device["software"] for device in listed):
        pytest.skip("this needs GPU hardware")
    assert release.model("check", env=UNHIDDEN).stdout.endswith(b" 0 failed\n")
