"""Sessions that give several pictures for a frame, against docs/protocol.md."""

import hashlib
import json
import mmap
import socket
import struct
import threading

import numpy as np
import pytest
from daemons import Daemon, wait_until
from programs import BUILD, ROOT, SANITIZED, VECTORS, only_line, run, small_video
from wire import Client, decode, encode, memfd

pytestmark = pytest.mark.quick

SIZE = (64, 48)
FLOATS = {"colour": {"layout": "rgb", "sample": "f32"}}
A, B, HALF, QUARTER = (
    (VECTORS / f"interpolation/64x48/{name}.f32").read_bytes() for name in ("a", "b", "out-0.5", "out-0.25")
)
ONLY_BETWEEN = {"interpolate": 3, "no_render": True, "scene_cut": 0}
RELEASED = ROOT / "tests/data/release-0.1.0"


@pytest.fixture(scope="module")
def models(weights):
    return {"default": {"path": str(weights("generation"))}, "flow": {"path": "builtin"}}


@pytest.fixture(scope="module")
def daemon(models):
    with Daemon(interpolation_models=models, devices={"cpu": {"precision": "exact", "threads": 1}}) as daemon:
        yield daemon


@pytest.fixture
def client(daemon):
    with Client.unix(daemon.socket) as client:
        yield client


def assert_vectors(pictures):
    made = np.frombuffer(pictures[: -len(B)], "<f4")
    assert np.abs(made - np.frombuffer(HALF + QUARTER, "<f4")).max() <= 2e-5
    assert pictures[-len(B) :] == B


def assert_refused(reply, code, words, limit=None):
    assert (reply["type"], reply["code"], reply.get("limit")) == ("error", code, limit), reply
    assert words in reply["message"]


@pytest.mark.parametrize("settings", [{}, {"interpolation_model": "flow", "no_render": True}])
@pytest.mark.parametrize("sample", ["u8", "f16"])
def test_bgra_gives_the_bytes_of_rgba_in_its_own_order_and_across_a_saved_state(client, settings, sample):
    frames = [np.frombuffer(each, "<f4").reshape(-1, 3)[:, [0, 1, 2, 1]] for each in (A, B, A)]
    frames = [(255 * each).astype("u1") if sample == "u8" else each.astype("<f2") for each in frames]

    def pictures(layout, order):
        made, state, colour = [], None, {"layout": layout, "sample": sample, "premultiplied": sample == "f16"}
        for index, frame in enumerate(frames):
            client.open(0, *SIZE, interpolate=2, warmup=0, scene_cut=0, **settings)
            assert not state or client.request("restore", state, session=0)["type"] == "restored"
            reply = client.frame(0, index, frame[:, order].tobytes(), colour=colour, phases=[0.5])
            made.append(np.frombuffer(reply.payload, frame.dtype).reshape(-1, 4)[:, order])
            state = client.request("save", session=0).payload
            client.request("close", session=0)
        return made

    assert client.hello["bgra"]
    assert np.array_equal(pictures("bgra", [2, 1, 0, 3]), pictures("rgba", [0, 1, 2, 3]))


def test_a_reply_holds_the_pictures_between_and_then_the_frames_own(client):
    assert client.hello["interpolation"]
    assert client.open(1, *SIZE, **ONLY_BETWEEN)["interpolation_model"] == "default"
    assert client.frame(1, 0, A, phases=[0.5], **FLOATS).payload == A * 2
    plain = client.frame(1, 1, B, phases=[0.5, 0.25], **FLOATS).payload
    assert_vectors(plain)

    assert client.frame(1, 2, A, phases=[], **FLOATS).payload == A
    packed = client.frame(1, 3, B, phases=[0.5, 0.25], output={"zstd": True}, **FLOATS)
    assert packed["zstd"] and run("zstd", "-d", data=packed.payload).stdout == plain

    with memfd(B + bytes(len(plain))) as file, mmap.mmap(file.fileno(), 0) as memory:
        client.request("attach", session=1, fd=file)
        client.frame(1, 4, A, **FLOATS)
        shared = {"colour": {**FLOATS["colour"], "planes": [{"shared": True, "offset": 0}]}}
        shared["phases"] = [0.5, 0.25]
        beyond = client.frame(1, 5, b"", output={"shared": True, "offset": len(B) + 1}, **shared)
        assert_refused(beyond, "bad-request", "of shared memory")
        assert client.frame(1, 5, b"", output={"shared": True, "offset": len(B)}, **shared).payload == b""
        assert memory[len(B) :] == plain

        shared["colour"]["planes"][0]["offset"] = 2 * len(B)
        overlapping = client.frame(1, 6, b"", output={"shared": True, "offset": 0}, **shared)
        assert_refused(overlapping, "bad-request", "overlaps")


def test_wrong_phases_fail_their_frame_alone(client):
    client.open(1, *SIZE, **ONLY_BETWEEN)
    client.frame(1, 0, A, **FLOATS)
    for phases in ([0], [1], [1 - 1e-12], [1e300], ["0.5"], 0.5, {"a": 0.5}, [0.5] * 3, [0.5] * 16):
        reply = client.frame(1, 1, B, phases=phases, **FLOATS)
        assert_refused(reply, "bad-request", "at least 4" if phases == [0.5] * 3 else "phase")
    assert_vectors(client.frame(1, 1, B, phases=[0.5, 0.25], **FLOATS).payload)

    assert "interpolation_model" not in client.open(2, *SIZE)
    assert_refused(client.frame(2, 0, A, phases=[0.5], **FLOATS), "bad-request", "interpolate must be")
    assert_refused(client.open(3, *SIZE, interpolate=17), "bad-request", "interpolate")
    assert_refused(client.open(3, *SIZE, interpolation_model="x"), "not-found", "no interpolation model")
    assert_refused(client.open(3, *SIZE, model="flow"), "not-found", "no model")


def test_the_pictures_count_against_the_limits(start_daemon):
    daemon = start_daemon(mock=True, limits={"max_connection_bytes": 5 * len(A), "max_credits": 2})
    with Client.unix(daemon.socket) as client:
        client.open(1, *SIZE, interpolate=16)
        reply = client.frame(1, 0, A, phases=[0.5] * 4, **FLOATS)
        assert_refused(reply, "too-large", "for 5 pictures", "max_connection_bytes")

        # Only one of these fits at a time.
        frames = [
            {"type": "frame", "session": 1, "index": i, "phases": [0.5] * 3, **FLOATS} for i in range(4)
        ]
        sender = threading.Thread(target=client.write, args=[b"".join(encode(each, A) for each in frames)])
        sender.start()
        assert [client.receive().payload for _ in frames] == [A * 4] * 4
        sender.join()

    wait_until(lambda: not daemon.status()["sessions"])
    with Client.unix(daemon.socket) as client:
        client.open(1, *SIZE)
        daemon.reload(limits={"max_device_bytes": daemon.status()["devices"][0]["bytes"]})
        client.request("close", session=1)
        assert_refused(client.open(2, *SIZE, interpolate=2), "too-large", "device", "max_device_bytes")
        assert client.open(2, *SIZE)["type"] == "opened"


def test_a_reload_changes_the_model_for_new_sessions_only(start_daemon, models, weights):
    daemon = start_daemon(interpolation_models=models)
    with Client.unix(daemon.socket) as client:
        digest = client.open(1, *SIZE, **ONLY_BETWEEN)["interpolation_model_sha256"]
        status = daemon.status()
        listed = {model["name"]: model for model in status["interpolation_models"]}
        assert listed["default"]["sha256"] == digest and listed["default"]["bytes"] > 0
        assert listed["flow"]["builtin"] and len(status["models"]) == 1
        assert (status["sessions"][0]["interpolation_model"], status["sessions"][0]["interpolate"]) == (
            "default",
            3,
        )
        assert (
            "INTERPOLATION MODEL"
            in run(BUILD / "nr-client", "status", "--server", daemon.address).stdout.decode()
        )

        daemon.reload(interpolation_models={"default": {"path": str(weights("least"))}})
        assert "nvngx_dlssg.dll" in daemon.log
        assert client.open(2, *SIZE, **ONLY_BETWEEN)["interpolation_model_sha256"] == digest
        daemon.reload(interpolation_models={"other": {"path": "builtin"}})
        assert client.open(3, *SIZE, **ONLY_BETWEEN)["interpolation_model_sha256"] == listed["flow"]["sha256"]
        client.frame(1, 0, A, **FLOATS)
        assert_vectors(client.frame(1, 1, B, phases=[0.5, 0.25], **FLOATS).payload)
    wait_until(lambda: [model["name"] for model in daemon.status()["interpolation_models"]] == ["other"])


def test_the_option_names_the_default_model(weights):
    with Client.stdio(
        [SANITIZED / "nr-server", "--stdio", "--interpolation-model", weights("generation")]
    ) as client:
        client.open(1, *SIZE, **ONLY_BETWEEN)
        client.frame(1, 0, A, **FLOATS)
        assert_vectors(client.frame(1, 1, B, phases=[0.5, 0.25], **FLOATS).payload)


# Saved states


def resealed(state):
    return state[:-32] + hashlib.sha256(state[:-32]).digest()


def test_a_state_holds_the_kept_output_and_its_format(client):
    most = client.open(1, *SIZE, **ONLY_BETWEEN)["state_bytes"]
    empty = client.request("save", session=1).payload
    client.frame(1, 0, A, **FLOATS)
    state = client.request("save", session=1).payload
    unknown_tracks = bytes(6 * (16 * 12 + 8 * 6 + 4 * 3))
    assert len(empty) + len(unknown_tracks + A) == len(state) <= most
    assert struct.unpack_from("<8sII", state) == (b"NRSTATE\0", 3, 1 | 4)
    assert state[48:116] == bytes(68) and state[120 + 4 * 64 * 48 : -32 - 4096] == unknown_tracks + A
    assert FLOATS["colour"].items() <= json.loads(state[-32 - 4096 : -32 - 2048].rstrip(b"\0")).items()

    client.open(2, *SIZE, **ONLY_BETWEEN)
    for damaged in (
        state[:-1],
        resealed(state[:200]),
        resealed(state.replace(b'"rgb"', b'"hsv"')),
        resealed(state.replace(b'"rgb",', b'"rgba",').replace(b"}\0", b"}", 1)),
        resealed(state[:12] + b"\1" + state[13:]),
    ):
        assert_refused(client.request("restore", damaged, session=2), "bad-request", "state")
    assert client.request("restore", state, session=2)["type"] == "restored"
    assert client.request("save", session=2).payload == state
    assert_vectors(client.frame(2, 1, B, phases=[0.5, 0.25], **FLOATS).payload)
    assert client.request("restore", empty, session=2)["type"] == "restored"
    assert client.frame(2, 2, A, phases=[0.25], **FLOATS).payload == A * 2

    client.open(3, *SIZE, interpolate=2)
    assert_refused(client.request("restore", state, session=3), "bad-request", "with no_render")


def test_states_move_between_sessions_that_do_and_do_not_interpolate(weights):
    state, wanted = ((RELEASED / name).read_bytes() for name in ("state", "next-frame.rgba"))
    frame = bytes(i ^ 1 for i in range(256))
    with Client.stdio(
        [SANITIZED / "nr-server", "--stdio", "--model", weights("least"), "--precision", "exact"]
    ) as client:
        client.open(1, 8, 8, passes=2, interpolate=2)
        client.frame(1, 0, bytes(256))
        assert client.request("restore", state, session=1)["type"] == "restored"
        picture = client.frame(1, 7, frame, phases=[0.25])
        assert (picture["reset"], picture.payload) == ("none", wanted * 2)

        client.open(2, 8, 8, passes=2)
        assert (
            client.request("restore", client.request("save", session=1).payload, session=2)["type"]
            == "restored"
        )
        assert client.request("save", session=2).payload[8] == 1
        assert client.frame(2, 8, frame).payload == client.frame(1, 8, frame).payload


# Clients


def test_a_client_says_that_an_old_daemon_cannot_interpolate(tmp_path):
    def greet_as_version_1(listener):
        with listener.accept()[0] as connection, connection.makefile("rb") as reader:
            decode(reader.read)
            connection.sendall(encode({"type": "hello", "version": 1, "server": "nr-server 0.1.0"}))
            reader.read()

    with socket.create_server(str(tmp_path / "old"), family=socket.AF_UNIX) as listener:
        threading.Thread(target=greet_as_version_1, args=[listener], daemon=True).start()
        command = [SANITIZED / "nr-client", "stream", "--server", f"unix:{tmp_path}/old", "--interpolate", 2]
        assert "too old to interpolate" in only_line(run(*command, data=small_video(2), status=1).log)
