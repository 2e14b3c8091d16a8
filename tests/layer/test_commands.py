"""nr-client play, adjust and status, and the layer in a container and in an installation."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from daemons import wait_until
from games import BGRA, CLIENT, GAME, LAVAPIPE, Game, adjust, games, playing, rendered, swapchain
from programs import BUILD, ROOT, only_line, outside_make, run

PICTURES = BGRA.pictures(3)
STILL = PICTURES[0]


def test_the_command_keeps_its_arguments_streams_signals_and_status(daemon):
    script = 'cat; printf "%s|" "$@"; grep SigIgn /proc/$$/status; ps --ppid $$ -o comm=; exit 7'
    command = ["sh", "-c", script, "sh", "--help", "a b", "--", "$HOME"]
    plain = run(*command, data=b"input", status=7)
    played = run(*playing(daemon), *command, data=b"input", status=7)
    assert played.stdout == plain.stdout and b"input--help|a b|--|$HOME|" in plain.stdout and not played.log
    run(*playing(daemon), "sh", "-c", "kill $$", status=-signal.SIGTERM)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("play", 2, "the command is missing"),
        ("play --", 2, "the command is missing"),
        ("play vkcube", 2, "goes after --"),
        ("play --deadline 0 -- true", 2, "from 1 to 60000"),
        ("play --interpolate 2 -- true", 2, "there is no option --interpolate"),
        ("play --quiet --model ./none.dll -- echo started", 1, "none.dll"),
        ("play --quiet -- ./none", 127, "cannot start ./none"),
        ("play --quiet -- /", 126, "cannot start /"),
        ("play --server unix:none -- true", 0, "no daemon answers at unix:none"),
        ("adjust --effect sideways", 2, "on|off|toggle"),
        ("adjust --effect on", 1, "no game is running"),
        ("adjust --pid 1", 1, "no game has the id 1"),
    ],
)
def test_what_is_wrong_is_one_sentence(line, status, words, tmp_path):
    result = run(CLIENT, *line.split(), status=status, cwd=tmp_path)
    assert words in only_line(result.log) and not result.stdout


def test_only_this_user_can_enter_the_folder(daemon, tmp_path):
    folder, link = tmp_path / "f", tmp_path / "link"
    run(*playing(daemon), "true", env={**os.environ, "NR_PLAY_FOLDER": str(folder)})
    assert folder.stat().st_mode & 0o777 == 0o700
    link.symlink_to(folder)
    for named, mode in (link, 0o700), (folder, 0o750):
        folder.chmod(mode)
        result = run(*playing(daemon), "true", env={**os.environ, "NR_PLAY_FOLDER": str(named)}, status=1)
        assert "only you can enter" in only_line(result.log)


def test_a_launcher_may_end_before_its_game_begins(daemon):
    launcher = 'exec 9<&0; (while kill -0 $$ 2>/dev/null; do sleep 0.05; done; sleep 0.3; exec "$0" <&9) &'
    with Game(*playing(daemon), "sh", "-c", launcher) as game:
        assert game.process.wait() == 0
        game.open(PICTURES)
        assert game.shows_all(PICTURES, rendered(daemon, PICTURES))


def test_the_inner_of_two_runs_has_the_game(daemon):
    with Game(*playing(daemon, "--intensity", 0), *playing(daemon)) as game:
        game.open(PICTURES)
        assert game.shows_all(PICTURES, rendered(daemon, PICTURES))


def test_the_layer_is_off_without_play_or_when_it_is_disabled(daemon):
    for prefix, variables in [
        ([], {"XDG_DATA_DIRS": str(BUILD / "layer")}),
        (playing(daemon), {"NR_PLAY_DISABLE": "1"}),
    ]:
        with Game(*prefix, **variables) as game:
            game.open(PICTURES)
            assert game.shows_all(PICTURES, PICTURES)


def test_adjusting_a_running_game(daemon):
    def after(*options):
        """A change of the stream's settings starts a session afresh."""
        before = {session["number"] for session in daemon.status()["sessions"]}
        said = adjust(*options)
        wait_until(lambda: {session["number"] for session in daemon.status()["sessions"]} - before)
        return said

    def first_result(**settings):
        """The layer hears of the new session a little after the daemon does."""
        (result,) = rendered(daemon, PICTURES[:1], **settings)
        return wait_until(lambda: game.shows(STILL, result), 20)

    with Game(*playing(daemon, "--off")) as game:
        game.open(PICTURES)
        assert game.shows_all(PICTURES, PICTURES) and swapchain()["effect"] == "off"
        assert after("--effect", "toggle") == f"{GAME}: effect on, intensity 1, view result\n"
        assert first_result()
        assert "view split" in after("--split", "toggle") and first_result(view="split")
        assert "view result" in after("--split", "toggle", "--intensity-by", -0.25, "--processing-scale", 0.5)
        assert first_result(controls={"intensity": 0.75}, processing_scale=0.5)

        assert "intensity 0," in adjust("--intensity-by", -1, "--pid", game.process.pid)
        assert game.shows_all(PICTURES, PICTURES)
        assert "intensity 0.5," in adjust("--intensity", 0.5) and not game.shows(STILL, STILL)
        assert "effect off" in adjust("--effect", "toggle")
        wait_until(lambda: swapchain()["effect"] == "off")
        assert game.shows_all(PICTURES, PICTURES)


def test_status_shows_the_time_added(daemon):
    with Game(*playing(daemon)) as game:
        game.ask("heap")
        assert games()[0]["swapchains"] == []
        assert run(CLIENT, "status").stdout.split()[-11:-9] == [str(game.process.pid).encode(), b"-"]
        game.open(PICTURES)
        assert game.shows_all(PICTURES, rendered(daemon, PICTURES))
        status = json.loads(run(CLIENT, "status", "--json", "--server", daemon.address).stdout)
        ((chain,),) = (each["swapchains"] for each in status["games"])
        assert status["devices"] and (chain["frames"], chain["late"]) == (3, 0)
        assert 0 < chain["added_ms"] <= chain["added_p99_ms"] and chain["server_ms"] > 0
        titles, row = run(CLIENT, "status", "--server", daemon.address).stdout.decode().splitlines()[-2:]
        assert "ADDED MS" in titles
        assert row.split()[:7] == f"{game.process.pid} on 45 23 3 0 {chain['added_ms']:.1f}".split()


def test_a_container_that_hides_the_daemon_the_build_and_its_libraries(daemon, play_folder):
    linked = run("ldd", CLIENT).stdout.decode()
    hidden = [
        Path(path).resolve() for path in re.findall(r"=> (\S+/lib(?:cjson|crypto|ssl|zstd)\S+)", linked)
    ]
    container = ["bwrap", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
    container += ["--tmpfs", "/run", "--setenv", "XDG_RUNTIME_DIR", "/run"]
    for path in "/usr", "/lib", "/lib64", "/sys", LAVAPIPE, GAME, play_folder:
        container += ["--ro-bind-try", path, path]
    for path in hidden:
        container += ["--ro-bind", "/dev/null", path]
    assert len(hidden) == 4 and subprocess.call([*container, "/usr/bin/test", "-e", daemon.socket]) == 1
    with Game(*playing(daemon), *container, layers=[]) as game:
        game.open(PICTURES)
        assert game.shows_all(PICTURES, rendered(daemon, PICTURES))


def test_the_layer_needs_only_the_c_library_and_exports_one_name():
    layer = BUILD / "layer/libVkLayer_nr_server.so"
    assert re.findall(r"NEEDED +(\S+)", run("objdump", "-p", layer).stdout.decode()) == ["libc.so.6"]
    assert run("nm", "-Dj", "--defined-only", layer).stdout == b"vkNegotiateLoaderLayerInterfaceVersion\n"


def test_an_installed_layer(daemon, tmp_path):
    client = tmp_path / "bin/nr-client"
    client.parent.mkdir()
    shutil.copy(CLIENT, client)
    command = [client, *playing(daemon)[1:]]
    assert "no Vulkan layer" in only_line(run(*command, "true", status=1).log)
    places = [f"BUILD={os.path.relpath(BUILD, ROOT)}", f"PREFIX={tmp_path}"]
    run("make", "-C", ROOT, "install-layer", *places, env=outside_make(os.environ))
    with Game(*command) as game:
        game.open(PICTURES)
        assert game.shows_all(PICTURES, rendered(daemon, PICTURES))
