"""What each GPU backend computes, held to the same vectors and limits as the CPU."""

import json

import pytest
from footage import noisy, panning, photo, raw_floats, rendered, with_cuts
from gpus import ALL_EXACT, ALL_FAST, EACH_BACKEND, EXACT, FAST
from programs import BUILD, ROOT, THOROUGH, UNHIDDEN, run
from test_frames import CASES, COLOUR, MOTION, render, score
from test_network import CARDS, digests, head_drift_after_checking_each_block, published


@pytest.mark.parametrize("gpu", ALL_EXACT)
def test_exact_reproduces_the_quick_vector(release, weights, gpu):
    assert digests(release, weights("quick"), *CARDS["quick"], gpu=gpu) == published("quick")


@pytest.mark.parametrize("gpu", EXACT)
def test_exact_equals_the_cpu_over_several_runs_of_keys(release, weights, gpu):
    """Level 5 has 144 tokens, and every level an odd count of tiles."""
    card = [weights("tame"), "--size", "2060x4", "--field", "2060x4"]
    assert digests(release, *card, gpu=gpu) == digests(release, *card)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("gpu", EXACT)
def test_exact_gives_the_cpus_bytes_on_the_frame_vectors(release, gpu, case):
    """A stand-in takes ten seconds for a frame, so the other cases end with the first that has a history."""
    colour = COLOUR if case == "plain" or THOROUGH else COLOUR[:2]
    arguments, options = [*MOTION, *CASES[case]], {"colour": colour, "model": release.tame}
    wanted = render(release, *arguments, "--precision", "exact", **options)
    assert render(release, *arguments, *gpu.arguments, env=gpu.env, **options).tobytes() == wanted.tobytes()


TREATMENTS = {
    "default": "",
    "everything": "--passes 2 --warmup 1 --processing-scale 0.7 --detail-strength 2 --transfer pq --view split",
    "hlg": "--warmup 0 --processing-scale 0.5 --transfer hlg --view side-by-side",
    "linear": "--warmup 0 --transfer linear --primaries acescg --view difference --model builtin",
}


@pytest.mark.parametrize("treatment", TREATMENTS.values(), ids=TREATMENTS)
@pytest.mark.parametrize("gpu", EXACT)
def test_exact_gives_the_cpus_bytes_with_flow_a_cut_and_bars(release, gpu, treatment, tmp_path):
    """From a file the frames overlap, so one is in flight behind the cut."""
    frames = with_cuts((40, 24))[:4].copy()
    frames[:, :3] = frames[:, :, -2:] = 0
    frames.tofile(tmp_path / "in")
    arguments = [*raw_floats(frames), "--scene-cut", 0.1, *treatment.split()]
    wanted = release.pipe(frames.tobytes(), *arguments, "--precision", "exact").stdout
    with open(tmp_path / "in") as video:
        assert release.pipe(None, *arguments, *gpu.arguments, env=gpu.env, stdin=video).stdout == wanted


@pytest.mark.parametrize("view", ["flow", "confidence"])
@pytest.mark.parametrize("gpu", EACH_BACKEND)
def test_the_flow_of_a_whole_pyramid_is_the_cpus(release, weights, gpu, view):
    frames = noisy(panning(photo(), (5, -3), 2, (131, 129)))
    arguments = ["--view", view, "--warmup", 0, "--model", weights("least")]
    assert (
        rendered(release, frames, *arguments, *gpu.arguments, env=gpu.env)
        == rendered(release, frames, *arguments)
    ).all()


@pytest.mark.parametrize("gpu", FAST)
def test_the_built_in_model_restores_as_on_the_cpu(release, gpu):
    clean = panning(photo(), (2, 1), 2, (64, 32))
    arguments = [release, noisy(clean), "--model", "builtin", "--warmup", 0]
    on_gpu, on_cpu = rendered(*arguments, *gpu.arguments, env=gpu.env), rendered(*arguments)
    assert (on_gpu - clean).std() < 1.05 * (on_cpu - clean).std() < 0.6 * (noisy(clean) - clean).std()


@pytest.mark.parametrize("gpu", ALL_FAST)
def test_fast_keeps_its_limits(release, weights, gpu):
    """This vector has partial windows, and all four phases."""
    assert head_drift_after_checking_each_block(release, weights("quick"), *CARDS["quick"], gpu=gpu) <= 0.08


@pytest.mark.parametrize("gpu", FAST)
def test_fast_keeps_its_block_limits_over_several_runs_of_keys(release, weights, gpu):
    head_drift_after_checking_each_block(
        release, weights("tame"), "--size", "1028x68", "--field", "1028x68", gpu=gpu
    )


@pytest.mark.parametrize("gpu", EACH_BACKEND)
def test_fast_meets_the_frame_vectors(release, gpu):
    assert score(render(release, *MOTION, *gpu.arguments, model=release.tame, env=gpu.env), "plain") <= 0.10


@pytest.mark.parametrize("program", ["test_stages", "test_formats", "test_reprojection"])
@pytest.mark.parametrize("gpu", EACH_BACKEND)
def test_every_pass_around_the_network_gives_the_cpus_bytes(gpu, program):
    result = run(BUILD / "tests" / program, cwd=ROOT, env={**gpu.env, "NR_TEST_BACKEND": gpu.backend})
    assert "PASSED" in result.log


def test_real_gpus_pass_the_check(release):
    listed = json.loads(release.model("devices", "--json", env=UNHIDDEN).stdout)
    if not any(device["kernels"] and not device["software"] for device in listed):
        pytest.skip("this needs GPU hardware")
    assert release.model("check", env=UNHIDDEN).stdout.endswith(b" 0 failed\n")
