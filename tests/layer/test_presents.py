"""A game shows what the server makes of its frames, byte for byte, and the validation layer is silent."""

import os

import numpy as np
import pytest
from daemons import Daemon, wait_until
from games import (
    BGRA,
    CLIENT,
    DISPLAY,
    FORMATS,
    HDR10,
    PASS_THROUGH,
    SCRGB,
    SRGB,
    Format,
    Game,
    playing,
    rendered,
    sender_on,
)
from programs import BUILD

OUT_OF_DATE = -1000001004

KINDS = [*((name, SRGB) for name in FORMATS), ("abgr10", HDR10), ("argb10", HDR10), ("half", SCRGB)]


@pytest.mark.parametrize("fault", ["", "import", "widening"])
def test_each_format_with_and_without_the_devices_help(daemon, fault):
    with Game(*playing(daemon), NR_DISPLAY_FAULT=fault) as game:
        for name, space in KINDS:
            form = FORMATS[name]
            pictures = form.pictures(3) * (4 if space == SCRGB else 1)
            # 1 is 80 nits in scRGB, and 203 in the protocol.
            white = {"paper_white": 203 * 203 / 80} if space == SCRGB else {}
            results = rendered(daemon, pictures, form, space, **white)
            game.open(pictures, form, space)
            assert game.shows_all(pictures, results) and not np.array_equal(pictures, results), (name, space)


def test_intensity_0_shows_the_games_own_bytes(daemon):
    with Game(*playing(daemon, "--intensity", 0)) as game:
        for name, space in KINDS:
            pictures = FORMATS[name].pictures(2)
            game.open(pictures, FORMATS[name], space)
            assert game.shows_all(pictures, pictures), (name, space)


def test_the_look_options_apply(daemon):
    pictures = BGRA.pictures(3)
    results = rendered(
        daemon, pictures, controls={"profile": "cinematic", "intensity": 0.5}, processing_scale=0.5
    )
    with Game(
        *playing(daemon, "--profile", "cinematic", "--intensity", 0.5, "--processing-scale", 0.5)
    ) as game:
        game.open(pictures)
        assert game.shows_all(pictures, results)


@pytest.mark.parametrize("fault", ["staging", "import"])
def test_one_frame_behind(daemon, fault):
    pictures = BGRA.pictures(6)
    with Game(*playing(daemon, "--behind"), NR_DISPLAY_FAULT=fault) as game:
        game.open(pictures)
        assert game.shows_all(pictures, [pictures[0], *rendered(daemon, pictures)[:-1]])


def test_a_private_server_and_a_daemon_over_tcp(daemon):
    pictures = BGRA.pictures(3)
    remote = [CLIENT, "play", "--quiet", "--deadline", 60000, "--server", f"tcp:127.0.0.1:{daemon.port}"]
    for command in playing(None), [*remote, "--key-file", daemon.key_file, "--"]:
        with Game(*command) as game:
            game.open(pictures)
            assert game.shows_all(pictures, rendered(daemon, pictures))


def test_several_swapchains_in_one_present_of_which_one_is_resized_and_one_unknown(daemon):
    ten = FORMATS["abgr10"]
    steady, small, large = ten.pictures(4), BGRA.pictures(2, 1, 1), BGRA.pictures(2, 70, 33)
    other = BGRA.pictures(1, 8, 8)
    results = zip(
        rendered(daemon, steady, ten), [*rendered(daemon, small), *rendered(daemon, large)], strict=True
    )
    with Game(*playing(daemon), says=["format 122 in colour space 0 is left alone"]) as game:
        game.open(other, Format(122, "u8"))
        game.open(steady, ten, window=1)
        for i, (resized, result) in enumerate(zip([*small, *large], results, strict=True)):
            if i % 2 == 0:
                game.open([resized], window=2)
            assert game.shows([other[0], steady[i], resized], [other[0], *result])


def test_an_unknown_colour_space_is_left_alone_and_told_once(daemon):
    pictures = BGRA.pictures(1)
    with Game(*playing(daemon), says=["does not know its format or its colour space"]) as game:
        for _ in range(2):
            game.open(pictures, space=PASS_THROUGH)
            assert game.shows_all(pictures, pictures)


@pytest.mark.parametrize("behind", [False, True])
def test_a_swapchain_that_is_out_of_date_is_told_and_replaced(daemon, behind):
    pictures = BGRA.pictures(2)
    results = rendered(daemon, pictures)
    first, second = [pictures[0], results[0]] if behind else results
    with Game(*playing(daemon, *["--behind"] * behind), NR_DISPLAY_FAULT="out-of-date") as game:
        game.open(pictures)
        assert game.shows(pictures[0], first) and game.shows(pictures[1], second, OUT_OF_DATE)
        game.open(pictures)
        assert game.shows_all(pictures, [first, second])


def held_by(pid):
    with open(f"/proc/{pid}/maps") as maps:
        shared = maps.read().count("memfd:")
    return len(os.listdir(f"/proc/{pid}/fd")), len(os.listdir(f"/proc/{pid}/task")), shared


def test_nothing_leaks_over_1000_swapchains(play_folder):
    """Without the validation layer, whose own memory grows. Lavapipe's objects all lie on the heap."""
    pictures = BGRA.pictures(1, 8, 8)
    with Daemon(build=BUILD, mock=True) as mock, Game(*playing(mock), layers=[DISPLAY]) as game:

        def use(count):
            for _ in range(count):
                game.open(pictures)
                assert game.shows_all(pictures, pictures)
            wait_until(lambda: len(mock.status()["sessions"]) == 1)
            return int(game.ask("heap")), held_by(game.process.pid)

        heap, held = use(100)
        relay = sender_on(*play_folder.glob("*/socket"))
        relays = held_by(relay)
        later_heap, later_held = use(1000)
        assert later_held == held and later_heap - heap < 16 * 1000
        wait_until(lambda: all(now <= before for now, before in zip(held_by(relay), relays, strict=True)))
        assert mock.status()["devices"][0]["frames"] == 1100
