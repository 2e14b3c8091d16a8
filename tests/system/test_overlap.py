"""The daemon with a device that, like a GPU, takes a second frame before the first is done."""

import pytest
from daemons import LOSE_DEVICE, NO_MEMORY, taking, wait_until
from programs import SANITIZED, THREAD_SANITIZED, noise
from wire import Client

pytestmark = pytest.mark.sanitized

PIXELS = noise(8 * 8 * 4)
SLOW_MS = 300
SLOW, INSTANT = taking(SLOW_MS / 1000), taking(0)


@pytest.fixture(params=[SANITIZED, THREAD_SANITIZED], ids=["sanitized", "thread-sanitized"])
def daemon(request, start_daemon):
    return start_daemon("--device", "pipelined", build=request.param, mock=True)


def test_replies_keep_their_order_whatever_fails_or_comes_between(daemon):
    pictures = [noise(len(PIXELS), seed=index) for index in range(6)]
    with Client.unix(daemon.socket) as client:
        client.open(0, 8, 8, credits=8)
        for index, controls in enumerate([SLOW, INSTANT, NO_MEMORY, {}, {}]):
            client.send_frame(0, index, pictures[index], controls=controls)
        client.send_frame(0, 9, b"short")
        client.send("save", session=0)
        client.send_frame(0, 5, pictures[5])
        client.send("close", session=0)
        replies = [client.receive() for _ in range(9)]
    kinds = "picture picture error picture picture error state picture closed"
    assert [reply["type"] for reply in replies] == kinds.split()
    shown = [reply for reply in replies if reply["type"] == "picture"]
    assert [reply.payload for reply in shown] == pictures[:2] + pictures[3:]
    assert [reply["reset"] for reply in shown] == ["first-frame", "none", "index", "none", "none"]


@pytest.mark.parametrize("live_open", [False, True])
def test_a_frame_starts_early_unless_that_could_hold_up_a_live_session(daemon, live_open):
    with Client.unix(daemon.socket) as client:
        client.open(0, 8, 8, credits=8, **{"class": "batch"})
        client.open(1, 8, 8, **{"class": "live" if live_open else "batch"})
        for index, controls in enumerate([SLOW, SLOW, INSTANT]):
            client.send_frame(0, index, PIXELS, controls=controls)
        _, second, third = (client.receive() for _ in range(3))
    second_ended = second["wait_ms"] + second["render_ms"]
    assert (third["wait_ms"] < second_ended - SLOW_MS / 2) != live_open


def test_a_client_may_die_with_frames_in_flight(daemon):
    with Client.unix(daemon.socket) as client:
        client.open(0, 8, 8, credits=8)
        for index in range(6):
            client.send_frame(0, index, PIXELS, controls=SLOW)
        client.receive()
    wait_until(lambda: not daemon.status()["sessions"])
    assert daemon.status()["queued_bytes"] == 0


def test_a_lost_device_answers_every_frame(daemon):
    with Client.unix(daemon.socket) as client:
        client.open(0, 8, 8, credits=8)
        for index, controls in enumerate([SLOW, LOSE_DEVICE, {}, {}]):
            client.send_frame(0, index, PIXELS, controls=controls)
        replies = [(reply.get("code"), reply.get("index")) for reply in iter(client.receive, None)]
    assert replies == [(None, 0), *(("device-lost", index) for index in (1, 2, 3, None))]
    assert daemon.wait() == 75
