"""Programs that others wrote, judged by screenshots."""

import functools
import os
import re
import subprocess

import numpy as np
import pytest
from daemons import Daemon, wait_until
from games import DISPLAY, VALIDATION, Program, adjust, games, on_lavapipe, playing, rendered, swapchain
from programs import BUILD, CLIP, ffmpeg, run

WIDTH, HEIGHT = 160, 96

# vkcube puts its window at 100,100 and clears it to this. The view "difference" shows no change as 128.
CUBE = ["vkcube", "--width", WIDTH, "--height", HEIGHT]
CUBE_AT, CUBE_GREY, NO_CHANGE = 100, 51, 128


class Screen:
    def __init__(self, number):
        self.name = f":{number}"

    def variables(self, *layers, **others):
        return on_lavapipe(*layers, DISPLAY=self.name, **others)

    def shot(self, at=0, width=WIDTH, height=HEIGHT):
        source = [
            "-f",
            "x11grab",
            "-draw_mouse",
            0,
            "-video_size",
            f"{width}x{height}",
            "-i",
            f"{self.name}+{at},{at}",
        ]
        pixels = ffmpeg(*source, "-frames:v", 1, "-f", "rawvideo", "-pix_fmt", "rgba", "-")
        return np.frombuffer(pixels, "u1").reshape(height, width, 4)

    def corner_turns(self, level, at):
        return wait_until(lambda: (abs(self.shot(at, 2, 2)[0, 0, :3].astype(int) - level) <= 4).all())


@pytest.fixture
def screen():
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", writer, "-screen", 0, "400x300x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(list(map(str, command)), pass_fds=[writer], stderr=subprocess.DEVNULL) as server:
        try:
            os.close(writer)
            with open(reader) as numbers:
                yield Screen(int(numbers.readline()))
        finally:
            server.terminate()


@pytest.mark.xdist_group("vulkan-server")
def test_vkcubes_frames_stay_on_the_gpu_and_validation_is_silent(server, screen):
    with Program(*playing(server, "--view", "difference"), *CUBE, env=screen.variables(VALIDATION)) as cube:
        screen.corner_turns(NO_CHANGE, CUBE_AT)
        assert swapchain()["memory"] == "gpu" and "Validation" not in cube.log


def test_vkcube_shows_the_rendered_picture_and_at_intensity_0_its_own(daemon, screen):
    def await_frame(number, is_wanted, *prefix):
        # It asks for Vulkan 1.0, where the layer must import memory all the same.
        variables = screen.variables(DISPLAY, NR_DISPLAY_FRAMES=str(number), NR_DISPLAY_FAULT="staging")
        with Program(*prefix, *CUBE, env=variables):
            (picture,) = wait_until(lambda: [shot] if is_wanted(shot := screen.shot(CUBE_AT)) else None)
        screen.corner_turns(0, CUBE_AT)
        return picture

    def is_new(picture):
        return picture[-1, -1, 0] == CUBE_GREY and not any(np.array_equal(picture, each) for each in own)

    own = []
    for number in 1, 2:
        own.append(await_frame(number, is_new))
    results = rendered(daemon, np.array(own), controls={"profile": "cinematic"})
    assert not any(map(np.array_equal, results, own))
    for options, expected in [
        (["--profile", "cinematic"], results[1]),
        (["--profile", "cinematic", "--behind"], results[0]),
        (["--intensity", 0], own[1]),
    ]:
        await_frame(2, functools.partial(np.array_equal, expected), *playing(daemon, *options))


@pytest.mark.parametrize("options", [[], ["--behind"]])
def test_vkcube_is_resized_and_outlives_its_server_and_validation_is_silent(screen, options):
    with (
        Daemon("--backend", "cpu", "--threads", 1, build=BUILD) as doomed,
        Program(
            *playing(doomed, "--view", "difference", *options), *CUBE, env=screen.variables(VALIDATION)
        ) as cube,
    ):
        assert screen.corner_turns(NO_CHANGE, CUBE_AT)
        with_display = {"env": {**os.environ, "DISPLAY": screen.name}}
        window = run("xdotool", "search", "--onlyvisible", "--name", "", **with_display).stdout.split()[-1]
        run("xdotool", "windowsize", window.decode(), 200, 120, **with_display)
        wait_until(
            lambda: (
                [(each["width"], each["frames"] > 5) for each in games()[0]["swapchains"]] == [(200, True)]
            )
        )
        assert "Validation" not in cube.log

        # vkcube reuses its own semaphores too soon, which is reported from here on.
        doomed.process.kill()
        doomed.wait()
        assert screen.corner_turns(CUBE_GREY, CUBE_AT)
        picture = screen.shot(CUBE_AT)
        wait_until(lambda: not np.array_equal(screen.shot(CUBE_AT), picture))
        assert cube.log.count("nr-client:") == 1 and "shows its own frames" in cube.log


def test_mpv_shows_a_restored_picture_and_at_intensity_0_its_own(daemon, screen, tmp_path):
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24"]
    clean = np.frombuffer(ffmpeg("-i", CLIP, "-frames:v", 1, "-s", f"{WIDTH}x{HEIGHT}", *raw, "-"), "u1")
    noisy = (clean + np.random.default_rng(0).normal(0, 15, clean.shape)).round().clip(0, 255).astype("u1")
    ffmpeg(*raw, "-s", f"{WIDTH}x{HEIGHT}", "-i", "-", tmp_path / "noisy.png", data=noisy.tobytes())

    def error_of(picture):
        return np.sqrt(np.mean((picture.ravel() - clean.astype(float)) ** 2))

    def shown():
        return screen.shot()[..., :3].ravel()

    # It takes a device that is no GPU only by its name.
    listed = run("mpv", "--no-config", "--vulkan-device=help", env=screen.variables()).stdout.decode()
    device = re.search(r"'(llvmpipe.*?)'", listed)[1]
    mpv = [
        "mpv",
        "--no-config",
        "--really-quiet",
        "--vo=gpu",
        "--gpu-api=vulkan",
        f"--vulkan-device={device}",
    ]
    mpv += ["--geometry=+0+0", "--osc=no", "--loop", "--mf-fps=10", f"mf://{tmp_path}/noisy.png"]
    with Program(*playing(daemon), *mpv, env=screen.variables()) as player:
        wait_until(lambda: error_of(shown()) < 0.6 * error_of(noisy))
        adjust("--intensity", 0)
        wait_until(lambda: np.array_equal(shown(), noisy))
        assert not player.log


def test_opengl_through_zink(daemon, screen):
    variables = screen.variables(LIBGL_ALWAYS_SOFTWARE="1")
    gears = ["glxgears", "-geometry", f"{WIDTH}x{HEIGHT}+0+0"]
    with Program(*playing(daemon, "--opengl", "--view", "difference"), *gears, env=variables):
        assert screen.corner_turns(NO_CHANGE, 0) and swapchain()["width"] == WIDTH
        adjust("--effect", "off")
        assert screen.corner_turns(0, 0) and screen.shot()[..., :3].max() > 100
