"""Scheduling, limits, and clients that misbehave. The mock device makes the order of events certain."""

import contextlib
import ctypes
import fcntl
import os
import shutil
import socket
import threading
import time

import pytest
from daemons import KEY, LOSE_DEVICE, NO_MEMORY, UNLUCKY_WIDTH, taking, wait_until
from programs import BUILD, SANITIZED, THREAD_SANITIZED, noise
from wire import Client, encode

pytestmark = pytest.mark.sanitized

PIXELS = noise(8 * 8 * 4)
BIG = {"width": 2048, "height": 1024}  # more than a socket holds
BIG_PIXELS = bytes(2048 * 1024 * 4)
INSTANT = taking(0)


def frame_message(session, index, pixels):
    return encode({"type": "frame", "session": session, "index": index, "colour": {"layout": "rgba"}}, pixels)


def order_behind_a_slow_frame(client, sessions):
    """Queues a frame for each of `sessions` while session 0 holds the device, and lists the replies."""
    client.send_frame(0, 0, PIXELS, controls=taking(1))
    for index, session in enumerate(sessions):
        client.send_frame(session, index, PIXELS)
    return [client.receive() for _ in range(len(sessions) + 1)][1:]


def open_all(client, classes, **options):
    """With no warm-up, so that a frame is one turn."""
    for session, name in enumerate(classes):
        assert (
            client.open(session, 8, 8, credits=8, warmup=0, **{"class": name}, **options)["type"] == "opened"
        )


def test_live_goes_first_and_sessions_of_a_class_take_turns(start_daemon):
    with Client.unix(start_daemon(mock=True).socket) as client:
        open_all(client, ["batch", "batch", "batch", "live", "live"])
        replies = order_behind_a_slow_frame(client, [1, 1, 1, 2, 2, 3, 3, 4, 4])
    assert [reply["session"] for reply in replies] == [3, 4, 3, 4, 1, 2, 1, 2, 1]
    assert replies[0]["waited_for"] == 1


def test_batch_work_never_starves(start_daemon):
    with Client.unix(start_daemon(mock=True, limits={"live_burst": 3}).socket) as client:
        open_all(client, ["batch", "batch", "live"])
        replies = order_behind_a_slow_frame(client, [1, 1] + [2] * 8)
    assert [reply["session"] for reply in replies] == [2, 2, 2, 1, 2, 2, 2, 1, 2, 2]


def test_late_frames_are_dropped_and_reported_but_never_the_newest(start_daemon):
    daemon = start_daemon(mock=True)
    with Client.unix(daemon.socket) as client:
        open_all(client, ["batch"])
        client.open(1, 8, 8, late_ms=100, motion="zero", **{"class": "live"})
        client.open(2, 8, 8, late_ms=1e6, **{"class": "live"})
        assert client.frame(1, 2**32 - 1, PIXELS)["reset"] == "first-frame"
        replies = order_behind_a_slow_frame(client, [1, 1, 1, 2, 2])
    outcomes = [(reply["session"], reply["type"], reply.get("reset")) for reply in replies]
    assert outcomes[:3] == [(1, "dropped", None), (1, "dropped", None), (1, "picture", "index")]
    assert outcomes[3:] == [(2, "picture", "first-frame"), (2, "picture", "none")]
    assert daemon.status()["devices"][0]["dropped"] == 2


def test_devices_work_at_once_and_opening_waits_for_none(start_daemon):
    daemon = start_daemon(mock=True, devices={"one": {}, "two": {"precision": "exact"}})
    with Client.unix(daemon.socket) as client:
        assert client.open(0, 8, 8)["device"] == "one"
        client.send_frame(0, 0, PIXELS, controls=taking(1.5))
        assert client.open(1, 8, 8)["precision"] == "exact"
        assert client.open(2, 8, 8, device="one")["type"] == "opened"
        assert client.frame(1, 0, PIXELS)["session"] == 1
        assert client.receive()["session"] == 0


def test_models_are_chosen_by_name(start_daemon, weights):
    models = {name: {"path": str(weights(name))} for name in ["tiny", "tame"]}
    with Client.unix(start_daemon(build=BUILD, models=models).socket) as client:
        assert client.open(0, 8, 8)["model"] == "tiny"
        assert client.open(1, 8, 8, model="tame")["model_sha256"].startswith("b1f7f3b1")
        assert client.frame(0, 0, PIXELS).payload != client.frame(1, 0, PIXELS).payload


def test_with_no_credit_nothing_is_read(start_daemon):
    with Client.unix(start_daemon(mock=True, limits={"max_credits": 2}).socket) as client:
        assert client.open(0, 8, 8, credits=100)["credits"] == 2
        for index in range(3):
            client.send_frame(0, index, PIXELS, controls=taking(0.3))
        client.send("status")
        replies = [client.receive() for _ in range(4)]
    assert replies[0]["type"] == "picture"
    assert [reply["index"] for reply in replies if reply["type"] == "picture"] == [0, 1, 2]


def expect_refusal(reply, code, limit):
    assert (reply["type"], reply["code"], reply["limit"]) == ("error", code, limit)
    assert limit in reply["message"]


def test_each_refusal_names_its_limit(start_daemon):
    limits = {"max_connections": 1, "max_sessions": 2, "max_pixels": 100 * 100, "max_shared_bytes": 4096}
    daemon = start_daemon(mock=True, limits={**limits, "max_queued_bytes": 39_000})
    with Client.unix(daemon.socket) as client, Client.unix(daemon.socket, hello=False) as second:
        expect_refusal(second.request("hello", version=1), "busy", "max_connections")
        assert second.receive() is None
        expect_refusal(client.open(0, 101, 100), "too-large", "max_pixels")
        assert client.open(0, 100, 100)["type"] == client.open(1, 8, 8)["type"] == "opened"
        expect_refusal(client.open(2, 8, 8), "busy", "max_sessions")
        expect_refusal(client.frame(0, 0, bytes(40_000)), "too-large", "max_queued_bytes")

        with open(os.memfd_create("large", os.MFD_ALLOW_SEALING), "wb") as memory:
            memory.truncate(8192)
            fcntl.fcntl(memory, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
            client.send("attach", fd=memory.fileno(), session=1)
        expect_refusal(client.receive(), "too-large", "max_shared_bytes")
        assert client.request("close", session=0)["type"] == "closed"
        assert client.open(2, 8, 8)["type"] == "opened"


def test_device_memory_counts_a_shared_size_once(start_daemon):
    """The mock's weights take 1 MB, a 100x100 size 1.9 MB, and each session of it 240 kB."""
    daemon = start_daemon(mock=True, limits={"max_device_bytes": 3_600_000})
    with Client.unix(daemon.socket) as client:
        expect_refusal(client.open(0, 200, 200), "too-large", "max_device_bytes")
        assert client.open(0, 100, 100)["type"] == "opened"
        with_one = daemon.status()["devices"][0]["bytes"]
        expect_refusal(client.open(1, 100, 100, detail_strength=2), "busy", "max_device_bytes")
        assert client.open(1, 100, 100, motion="zero")["type"] == "opened"
        expect_refusal(client.open(2, 100, 100), "busy", "max_device_bytes")
        assert daemon.status()["devices"][0]["bytes"] == with_one + 240_000


@pytest.mark.parametrize("limit", ["max_queued_bytes", "max_connection_bytes", "max_requests"])
def test_requests_wait_for_room_and_none_is_lost(start_daemon, limit):
    daemon = start_daemon(mock=True, limits={limit: 1 if limit == "max_requests" else 300})
    with Client.unix(daemon.socket) as first, Client.unix(daemon.socket) as second:
        for client in (first, second):
            open_all(client, ["batch"])
            for index in range(8):
                client.send_frame(0, index, PIXELS, controls=taking(0.02))
        assert daemon.status()["queued_bytes"] <= (300 if limit == "max_queued_bytes" else 600)
        for client in (first, second):
            assert [client.receive().payload for _ in range(8)] == [PIXELS] * 8


@pytest.mark.parametrize(
    ("limit", "hello", "data"),
    [("handshake_seconds", False, b""), ("message_seconds", True, b"NRMS"), ("idle_seconds", True, b"")],
)
def test_each_time_limit_ends_a_connection_by_name(start_daemon, limit, hello, data):
    with Client.unix(start_daemon(mock=True, limits={limit: 0.3}).socket, hello=hello) as client:
        client.write(data)
        expect_refusal(client.receive(), "timeout", limit)
        assert client.receive() is None


def test_silent_strangers_cannot_lock_others_out(start_daemon):
    daemon = start_daemon(mock=True, tcp=True, limits={"max_handshakes": 3, "handshake_seconds": 1000})
    with contextlib.ExitStack() as stack:
        silent = [
            stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), 60)) for _ in range(8)
        ]
        assert all(each.recv(1) == b"" for each in silent[:5])
        assert daemon.status()["connections"] == 3


def test_a_paused_reader_is_borne_until_others_need_its_memory(start_daemon):
    daemon = start_daemon(mock=True, limits={"message_seconds": 0.3, "max_queued_bytes": 20 << 20})
    with Client.unix(daemon.socket) as paused, Client.unix(daemon.socket) as other:
        paused.open(0, **BIG)
        other.open(0, **BIG)
        paused.send_frame(0, 0, BIG_PIXELS)
        time.sleep(1)
        assert paused.receive().payload == BIG_PIXELS

        paused.send_frame(0, 1, BIG_PIXELS)
        paused.send_frame(0, 2, BIG_PIXELS)
        assert other.frame(0, 0, BIG_PIXELS).payload == BIG_PIXELS
        assert len(daemon.status()["sessions"]) == 1


def never_read(daemon):
    client = Client.unix(daemon.socket)
    client.open(0, **BIG)
    client.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        for index in range(50):
            client.socket.sendall(frame_message(0, index, BIG_PIXELS))
    assert daemon.status()["queued_bytes"] <= 3 * len(BIG_PIXELS)
    return client


def trickle(daemon):
    with Client.unix(daemon.socket) as client, pytest.raises(BrokenPipeError):
        client.open(0, **BIG)
        for byte in frame_message(0, 0, BIG_PIXELS)[:6000]:
            client.socket.sendall(bytes([byte]))
            time.sleep(0.01)


def die_mid_frame(daemon, count):
    message = frame_message(0, 1, bytes(128 * 128 * 4))
    for number in range(count):
        with Client.unix(daemon.socket) as client:
            client.open(0, 128, 128)
            client.write(message + message[: 1 + number * 61 % (len(message) - 1)])


@pytest.mark.parametrize("folder", [BUILD, SANITIZED], ids=["release", "sanitized"])
def test_misbehaving_clients_leave_nothing_behind(start_daemon, folder):
    daemon = start_daemon(build=folder, mock=True, limits={"message_seconds": 2, "idle_seconds": 4})

    def settle():
        """The one connection is that of the status request itself."""
        status = wait_until(
            lambda: (found := daemon.status())["connections"] == 1 and not found["sessions"] and found
        )
        return status["queued_bytes"], status["devices"][0]["bytes"], status["resident_bytes"]

    descriptors = daemon.descriptors()
    die_mid_frame(daemon, 20)
    *before, resident_before = settle()
    with never_read(daemon):
        trickle(daemon)
        die_mid_frame(daemon, 1000)
        *after, resident_after = settle()

    # The mock counts a million bytes for a renderer, and 256 for each layer of the built-in interpolation.
    assert after == before == [0, 1_000_000 + 12 * 256]
    wait_until(lambda: daemon.descriptors() == descriptors)
    if folder == BUILD:  # AddressSanitizer holds freed memory back, and checks for leaks at exit instead
        assert resident_after - resident_before < 1 << 20


def test_a_failed_allocation_reaches_only_its_session(start_daemon):
    with Client.unix(start_daemon(mock=True).socket) as client:
        client.open(0, 8, 8)
        client.open(1, UNLUCKY_WIDTH, 1)
        client.frame(0, 0, PIXELS)
        reply = client.frame(1, 0, bytes(4 * UNLUCKY_WIDTH))
        assert (reply["code"], reply["session"], reply["index"]) == ("no-memory", 1, 0)
        assert client.frame(0, 1, PIXELS, controls=NO_MEMORY)["code"] == "no-memory"
        assert client.frame(0, 1, PIXELS)["reset"] == "none"


@pytest.mark.parametrize("folder", [SANITIZED, THREAD_SANITIZED], ids=["address", "thread"])
def test_a_lost_device_fails_its_sessions_and_ends_the_daemon(start_daemon, folder):
    daemon = start_daemon(build=folder, mock=True, devices={"doomed": {}, "sound": {}})
    with (
        Client.unix(daemon.socket) as victim,
        Client.unix(daemon.socket) as idle,
        Client.unix(daemon.socket) as other,
    ):
        victim.open(0, 8, 8, device="doomed")
        idle.open(0, 8, 8, device="doomed")
        other.open(0, 8, 8, device="sound")
        other.send_frame(0, 0, PIXELS, controls=taking(1.5))
        other.send_frame(0, 1, PIXELS, controls=INSTANT)
        other.request("status")
        victim.send_frame(0, 0, PIXELS, controls={**LOSE_DEVICE, **taking(0.5)})
        victim.send_frame(0, 1, PIXELS)

        assert [(reply["code"], reply.get("index")) for reply in iter(victim.receive, None)] == [
            ("device-lost", 0),
            ("device-lost", 1),
            ("device-lost", None),
        ]
        assert idle.receive()["code"] == "device-lost"
        assert [reply["type"] for reply in iter(other.receive, None)] == ["picture", "picture", "error"]
    assert daemon.wait() == 75 and "doomed is lost" in daemon.log


def test_a_dead_clients_queued_frames_are_not_rendered(start_daemon):
    daemon = start_daemon(mock=True)
    with Client.unix(daemon.socket) as client:
        open_all(client, ["batch"])
        for index in range(8):
            client.send_frame(0, index, PIXELS, controls=taking(1))
        client.request("status")
    wait_until(lambda: not daemon.status()["sessions"])
    assert daemon.status()["devices"][0]["frames"] == 1


SLOW_RUNS = {"local_structure": -1}  # a tenth of a second each


def test_a_live_frame_overtakes_a_warm_up(start_daemon):
    with Client.unix(start_daemon(mock=True).socket) as client:
        client.open(0, 8, 8, warmup=16, passes=8)
        client.open(1, 8, 8, **{"class": "live"})
        client.send_frame(0, 0, PIXELS, controls=SLOW_RUNS)
        assert [client.frame(1, index, PIXELS)["session"] for index in range(3)] == [1, 1, 1]


@pytest.mark.parametrize("transport", ["unix", "tls"])
def test_a_dead_clients_warm_up_is_dropped(start_daemon, transport):
    daemon = start_daemon(mock=True, tcp=True)
    with Client.unix(daemon.socket) if transport == "unix" else Client.tls(daemon.port, KEY) as client:
        client.open(0, 8, 8, warmup=16, passes=8)
        client.send_frame(0, 0, PIXELS, controls=SLOW_RUNS)
        client.request("status")
    wait_until(lambda: not daemon.status()["sessions"])
    assert daemon.status()["devices"][0]["frames"] == 0


def test_a_tls_client_that_has_only_finished_sending_gets_its_replies(start_daemon):
    """The tunnel passes the end of its input on to the daemon, and goes on reading."""
    daemon = start_daemon(mock=True, tcp=True)
    with (
        socket.create_server(("127.0.0.1", 0)) as tunnel,
        socket.create_connection(("127.0.0.1", daemon.port)) as far,
    ):

        def copy(source, target):
            with contextlib.suppress(OSError):
                while data := source.recv(65536):
                    target.sendall(data)

        with Client.tls(tunnel.getsockname()[1], KEY, hello=False) as client, tunnel.accept()[0] as near:
            for ends in [(near, far), (far, near)]:
                threading.Thread(target=copy, args=ends, daemon=True).start()
            client.greet().open(0, 8, 8, warmup=7)
            client.send_frame(0, 0, PIXELS, controls=SLOW_RUNS)
            client.request("status")
            far.shutdown(socket.SHUT_WR)
            assert client.receive().payload == PIXELS


def test_devices_share_one_opening_of_a_model(start_daemon, weights, tmp_path):
    def openings(devices):
        model = shutil.copy(weights("least"), tmp_path / f"model-{devices}")
        libc, opened = ctypes.CDLL(None), 0x20
        with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
            # Two watches take turns, so that like events are not merged.
            for watched in (model, tmp_path):
                libc.inotify_add_watch(events.fileno(), bytes(watched), opened)
            named = {f"cpu-{i}": {"backend": "cpu", "threads": 1} for i in range(devices)}
            start_daemon(build=THREAD_SANITIZED, devices=named, models={"look": {"path": str(model)}})
            return len(events.read())

    assert (once := openings(1)) and openings(4) == once
