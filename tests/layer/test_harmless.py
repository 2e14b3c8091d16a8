"""Whatever happens to the server, the game goes on with its own frames, and the log says so once."""

import os
import random
import signal
import socket
from pathlib import Path

import pytest
from daemons import Daemon, taking, wait_until
from games import (
    ADJUSTMENT,
    BGRA,
    GAME,
    OPENING,
    PASS_THROUGH,
    Game,
    games,
    on_lavapipe,
    playing,
    rendered,
    sender_on,
    swapchain,
)
from programs import BUILD, run

PICTURES = BGRA.pictures(3)
STILL = PICTURES[0]
OWN_FRAMES = "the game shows its own frames"


def cpu_daemon(**settings):
    return Daemon("--backend", "cpu", "--threads", 1, build=BUILD, **settings)


def gets_the_effect(game):
    return wait_until(lambda: not game.shows(STILL, STILL))


def loses_the_effect(game):
    """One frame behind, a result may still be due."""
    game.shows(STILL, STILL)
    return game.shows_all(PICTURES, PICTURES)


@pytest.mark.parametrize("options", [[], ["--behind"]])
def test_a_server_that_hangs_and_recovers(options):
    with (
        cpu_daemon() as daemon,
        Game(*playing(daemon, "--deadline", 300, *options), says=["missed the deadline of 300 ms"]) as game,
    ):
        game.open(PICTURES)
        for _ in range(2):
            assert gets_the_effect(game)
            daemon.process.send_signal(signal.SIGSTOP)
            try:
                os.waitpid(daemon.process.pid, os.WUNTRACED)
                assert loses_the_effect(game)
            finally:
                daemon.process.send_signal(signal.SIGCONT)
        assert gets_the_effect(game) and swapchain()["late"] >= 6


def test_a_server_that_is_always_slow_is_told_once_and_shows_as_late():
    slow = ["--local-tone", taking(0.1)["local_tone"], "--deadline", 50]
    with (
        Daemon(build=BUILD, mock=True) as mock,
        Game(*playing(mock, *slow), says=["ignores --local-tone", "missed the deadline of 50 ms"]) as game,
    ):
        game.open(PICTURES)
        wait_until(
            lambda: game.shows(STILL, STILL) and "missed" in game.log and swapchain()["effect"] == "late"
        )


def test_a_game_can_replace_its_swapchain_and_end_while_the_server_hangs():
    with cpu_daemon() as daemon:
        try:
            with Game(*playing(daemon, "--deadline", 300), says=["missed the deadline"]) as game:
                game.open(PICTURES)
                assert gets_the_effect(game)
                daemon.process.send_signal(signal.SIGSTOP)
                os.waitpid(daemon.process.pid, os.WUNTRACED)
                assert loses_the_effect(game)
                game.open(PICTURES)
                assert game.shows_all(PICTURES, PICTURES)
        finally:
            daemon.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("options", [[], ["--behind"]])
def test_a_daemon_that_is_killed_and_restarted(daemon, play_folder, options):
    with cpu_daemon() as first, Game(*playing(first, *options), says=[OWN_FRAMES]) as game:
        game.open(PICTURES)
        assert gets_the_effect(game)
        first.process.kill()
        first.wait()
        assert loses_the_effect(game)
        game.open(PICTURES)
        assert game.shows_all(PICTURES, PICTURES) and swapchain()["effect"] == "waiting"
        with cpu_daemon(listen=[first.address]):
            assert gets_the_effect(game)
            game.open(PICTURES)
            results = rendered(daemon, PICTURES)
            assert game.shows_all(PICTURES, [STILL, *results[:-1]] if options else results)
            game.process.stdin.close()
            game.process.wait()
            wait_until(lambda: not any(play_folder.iterdir()))


def test_a_private_server_that_is_killed_is_replaced(play_folder):
    with Game(*playing(None), says=[OWN_FRAMES]) as game:
        game.open(PICTURES)
        assert gets_the_effect(game)
        relay = sender_on(*play_folder.glob("*/socket"))
        (server,) = Path(f"/proc/{relay}/task/{relay}/children").read_text().split()
        os.kill(int(server), signal.SIGKILL)
        wait_until(lambda: game.log)
        assert gets_the_effect(game)


def test_the_game_outlives_play_and_the_next_run_clears_up(daemon, play_folder):
    with Game(*playing(daemon), says=["play has ended", "cannot reach nr-client play"]) as game:
        game.open(PICTURES)
        assert gets_the_effect(game)
        os.kill(sender_on(*play_folder.glob("*/socket")), signal.SIGKILL)
        wait_until(lambda: game.log)
        assert game.shows_all(PICTURES, PICTURES)
        game.open(PICTURES)
        assert game.shows_all(PICTURES, PICTURES)
    with Game(*playing(daemon)) as game:
        game.ask("heap")
        assert len(list(play_folder.iterdir())) == 1


def test_a_frame_that_the_server_fails_or_a_size_that_it_refuses():
    for limits, options, words in [
        ({}, ["--style-index", 201], "not enough memory"),
        ({"max_pixels": 64 * 64}, [], "max_pixels"),
    ]:
        pictures = BGRA.pictures(3, 65, 64)
        with (
            Daemon(build=BUILD, mock=True, limits=limits) as mock,
            Game(*playing(mock, *options), says=["ignores"] * bool(options) + [words]) as game,
        ):
            game.open(pictures)
            assert game.shows_all(pictures, pictures)


def test_a_device_with_no_memory_left(daemon):
    with Game(*playing(daemon), says=["cannot get memory"], NR_DISPLAY_FAULT="memory") as game:
        game.open(PICTURES)
        assert game.shows_all(PICTURES, PICTURES)


def test_a_log_that_nobody_reads(daemon):
    reader, writer = os.pipe()
    os.close(reader)
    order = f"open 0 8 8 {BGRA.code} {PASS_THROUGH}\nheap\n".encode()
    with open(writer, "wb") as log:
        assert int(run(*playing(daemon), GAME, data=order, stderr=log, env=on_lavapipe()).stdout) > 0


def test_damaged_messages_end_only_their_own_connections(daemon, play_folder):
    chance = random.Random(0)

    def damaged(message):
        data = bytearray(message)
        for _ in range(chance.randrange(4)):
            data[chance.randrange(min(len(data), 48))] = chance.choice(
                [0, 1, 2, 5, 255, chance.randrange(256)]
            )
        return data if chance.random() < 0.9 else data[: chance.randrange(len(data))] + b"x"

    with Game(*playing(daemon, "--off")) as game:
        game.open(PICTURES)
        assert game.shows_all(PICTURES, PICTURES)
        (path,) = play_folder.glob("*/socket")
        for _ in range(1000):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
                connection.connect(str(path))
                # Its effect is "off", so that no size is ever opened.
                message = damaged(chance.choice([OPENING, ADJUSTMENT]))
                if len(message) > len(OPENING):
                    message[8:12] = b"\2\0\0\0"
                connection.send(message)
                connection.recv(1 << 16)
        wait_until(lambda: len(games()[0]["swapchains"]) == 1)
        assert game.shows_all(PICTURES, PICTURES)
