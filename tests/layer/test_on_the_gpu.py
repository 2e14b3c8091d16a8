"""A server on the game's own device takes its frames with no trip through the host."""

import numpy as np
import pytest
from daemons import wait_until
from games import BGRA, FORMATS, VALIDATION, Game, adjust, on_lavapipe, playing, rendered, swapchain
from gpus import CUT_FLAG_BYTES, PARAMETER_BYTES, events, held
from programs import BUILD, run
from test_presents import held_by
from wire import Client, memfd

pytestmark = pytest.mark.xdist_group("vulkan-server")


class Watch:
    """Afterwards, nothing but each frame's parameters and cut flag must have crossed the bus."""

    def __init__(self, server):
        self.log = server.events

    def __enter__(self):
        self.start = len(events(self.log))

    def __exit__(self, failure, *rest):
        if not failure:
            moved = events(self.log)[self.start :]
            assert {amount for event, amount in moved if event.endswith("down")} == {CUT_FLAG_BYTES}
            assert {amount for event, amount in moved if event.endswith("up")} == {PARAMETER_BYTES}
            wait_until(lambda: held(self.log, "import", "release") == 0)


@pytest.mark.parametrize(("name", "behind"), [("bgra8-srgb", False), ("half", False), ("argb10", True)])
def test_the_game_shows_the_same_bytes_and_no_frame_reaches_the_host(server, name, behind):
    form = FORMATS[name]
    pictures = form.pictures(3)
    results = rendered(server, pictures, form)
    assert not np.array_equal(pictures, results)
    with Client.unix(server.socket) as keeper:
        keeper.open(0, 45, 23, **{"class": "live"})
        keeper.request("save", session=0)
        with Watch(server), Game(*playing(server, *["--behind"] * behind)) as game:
            game.open(pictures, form)
            assert game.shows_all(pictures, [pictures[0], *results[:-1]] if behind else results)
            assert swapchain()["memory"] == "gpu"


@pytest.mark.parametrize(("name", "options"), [("abgr10", []), ("bgra8", ["--through-host"])])
def test_ten_bits_that_cannot_be_widened_and_an_option_go_through_the_host(server, name, options):
    form = FORMATS[name]
    pictures = form.pictures(2)
    with Game(*playing(server, *options), NR_DISPLAY_FAULT="widening") as game:
        game.open(pictures, form)
        assert game.shows_all(pictures, rendered(server, pictures, form))
        assert swapchain()["memory"] == "host"


def test_each_new_session_attaches_again_and_nothing_leaks(server):
    pictures = BGRA.pictures(1)
    results = rendered(server, pictures)
    with Game(*playing(server)) as game:

        def use(count):
            for _ in range(count):
                game.open(pictures)
                assert game.shows_all(pictures, results)
            wait_until(lambda: len(server.status()["sessions"]) == 1)
            return (
                held_by(game.process.pid),
                held_by(server.process.pid),
                held(server.events, "import", "release"),
            )

        before = use(2)
        use(5)
        wait_until(lambda: use(0) == before)
        for effect, wanted in ("off", pictures), ("on", results):
            adjust("--effect", effect)
            wait_until(lambda wanted=wanted: game.shows_all(pictures, wanted))
        assert swapchain()["memory"] == "gpu"
    wait_until(lambda: not server.status()["sessions"] and held(server.events, "import", "release") == 0)


def test_memory_of_another_driver_or_type_or_that_was_never_exported_is_refused(server):
    with Client.unix(server.socket) as client, memfd(bytes(1 << 16)) as memory:
        opened = client.open(0, 45, 23)
        export = {
            "bytes": 1 << 15,
            "memory_type": 0,
            **{key: opened[key] for key in ("device_uuid", "driver_uuid")},
        }
        before = server.descriptors()
        for changes, words in [
            ({"driver_uuid": 36 * "0"}, "another driver"),
            ({"memory_type": 99}, "does not import"),
            ({}, "does not import"),
        ]:
            assert words in client.request("attach", session=0, gpu=export | changes, fd=memory)["message"]
        assert server.descriptors() <= before
        assert client.frame(0, 0, BGRA.pictures(1).tobytes())["type"] == "picture"


def test_the_example_renders_with_its_motion_and_depth_on_the_gpu(server, daemon):
    example, variables = BUILD / "tests/engine-example", on_lavapipe(VALIDATION)
    with Client.unix(server.socket) as client:
        client.open(0, 160, 96, **{"class": "live"})
        guides = {"motion": {"sample": "f16"}, "depth": {"mode": "closest-depth"}}
        frames = (bytes([16 * (6 + i)] * 3 + [255]) * 160 * 96 + bytes(8 * 160 * 96) for i in range(3))
        wanted = [client.frame(0, i, frame, **guides).payload[0] for i, frame in enumerate(frames)]
        with Watch(server):
            result = run(example, server.address, env=variables)
    assert result.stdout.decode() == "".join(f"frame {i}: red {red}\n" for i, red in enumerate(wanted))
    assert not result.log
    assert "imports no GPU memory" in run(example, daemon.address, env=variables, status=1).log
