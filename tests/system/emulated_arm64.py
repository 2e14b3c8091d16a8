"""The cross build for Arm, under qemu. Its name keeps it out of make test; make test-arm64 runs it."""

import pytest
from programs import BUILD, CLIP, ROOT, ffmpeg, run, small_video
from test_network import PATTERNS, digests, published

ARM64 = BUILD / "arm64"


def emulate(program, *arguments, **options):
    return run("qemu-aarch64", ARM64 / program, *arguments, cwd=ROOT, **options)


@pytest.mark.parametrize("program", ["test_kernels", "test_rows"])
def test_neon_passes_the_unit_tests(program):
    assert "PASSED" in emulate(f"tests/{program}").log


def emulated_digests(*arguments):
    return emulate("nr-model", "digests", *arguments, "--device", "neon").stdout.decode().splitlines()


def test_exact_reproduces_the_quick_vector(weights):
    assert emulated_digests(weights("quick"), *PATTERNS["quick"]) == published("quick")


def test_fast_gives_this_processors_bytes(release, weights):
    arguments = [weights("quick"), *PATTERNS["quick"], "--precision", "fast"]
    assert emulated_digests(*arguments) == digests(release, *arguments)


def test_a_core_without_dot_products_gets_the_portable_kernels():
    def sets(core):
        listed = run("qemu-aarch64", "-cpu", core, ARM64 / "nr-model", "devices").stdout.decode()
        return [line.split()[1] for line in listed.splitlines() if line.startswith("cpu")]

    assert sets("neoverse-n1") == ["neon", "portable"] and sets("cortex-a72") == ["portable"]


def test_the_server_gives_this_processors_bytes_for_a_real_clip():
    clip = ffmpeg("-i", CLIP, "-frames:v", 3, "-vf", "scale=80:46,noise=alls=20", "-f", "yuv4mpegpipe", "-")
    arguments = ["--stdio", "--warmup", 1, "--interpolate", 2]
    emulated = emulate("nr-server", *arguments, data=clip)
    assert "(neon," in emulated.log
    assert emulated.stdout == run(BUILD / "nr-server", *arguments, data=clip).stdout


@pytest.mark.parametrize(("backend", "words"), [("cuda", "libcuda"), ("vulkan", "there is no Vulkan")])
def test_each_gpu_backend_is_built_and_looks_for_its_driver(backend, words):
    assert words in emulate("nr-server", "--stdio", "--backend", backend, data=small_video(1), status=1).log


def test_video_and_batch_give_this_processors_pictures(start_daemon, tmp_path):
    ffmpeg("-i", CLIP, "-frames:v", 1, "-vf", "scale=64:36,noise=alls=30", tmp_path / "1.png")
    server = ["--server", start_daemon(build=BUILD).address]
    emulate("nr-client-video", tmp_path / "1.png", tmp_path / "video.png", *server)
    emulate("nr-client-farm", "batch", tmp_path / "#.png", tmp_path / "batch/#.png", *server)
    run(BUILD / "nr-client", "video", tmp_path / "1.png", tmp_path / "here.png", *server)
    source, here, *emulated = (
        ffmpeg("-i", tmp_path / name, "-f", "rawvideo", "-")
        for name in ("1.png", "here.png", "video.png", "batch/1.png")
    )
    assert emulated == [here, here] and here != source
