"""Frames in a client's GPU memory, and fences. A memfd stands for an export on the simulator."""

import os
from contextlib import ExitStack

import numpy as np
import pytest
from daemons import Daemon, wait_until
from gpus import CUT_FLAG_BYTES, PARAMETER_BYTES, events, held, needs_cuda, simulating
from programs import BUILD, noise
from wire import Client, memfd

WIDTH, HEIGHT = 18, 10
PICTURE = 4 * WIDTH * HEIGHT
BYTES = 1 << 15
UUID = "a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0"
EXPORT = {"bytes": BYTES, "memory_type": 0, "device_uuid": UUID.upper(), "driver_uuid": UUID}


def at(offset, **more):
    return {"gpu": True, "offset": offset, **more}


def assert_refused(reply, code, words):
    assert (reply["type"], reply["code"]) == ("error", code) and words in reply["message"], reply


@pytest.fixture(scope="module")
def simulated(weights, tmp_path_factory):
    log = tmp_path_factory.mktemp("simulator") / "log"
    arguments = ["--model", weights("least"), "--backend", "cuda", "--precision", "exact"]
    limits = {"max_shared_bytes": 2 * BYTES}
    with Daemon(*arguments, build=BUILD, env=simulating(90, log=log), limits=limits) as daemon:
        daemon.events = log
        yield daemon


@pytest.fixture
def client(simulated):
    with Client.unix(simulated.socket) as client:
        yield client
    wait_until(
        lambda: not simulated.status()["sessions"] and held(simulated.events, "import", "release") == 0
    )


@needs_cuda
@pytest.mark.gpu
def test_planes_on_the_gpu_give_the_hosts_bytes_and_never_cross_the_bus(simulated, client):
    random = np.random.default_rng(0)
    motion = random.normal(0, 2, (HEIGHT, WIDTH, 2)).astype("<f4").tobytes()
    depth = random.random((HEIGHT, 64), "f4").tobytes()
    frames = [noise(PICTURE, seed=seed) for seed in range(3)]
    by_depth = {"mode": "closest-depth", "stride": 256}
    for session in 0, 1:
        assert (
            client.open(session, WIDTH, HEIGHT, warmup=1, scene_cut=0, interpolate=2)["device_uuid"] == UUID
        )
    wanted = [
        client.frame(0, i, frame + motion + depth, motion={}, depth=by_depth, phases=[0.5]).payload
        for i, frame in enumerate(frames)
    ]

    with memfd(bytes(BYTES)) as memory:
        assert client.request("attach", session=1, gpu=EXPORT, fd=memory)["type"] == "attached"
        assert sorted(each["gpu_bytes"] for each in simulated.status()["sessions"]) == [0, BYTES]
        start = len(events(simulated.events))
        os.pwrite(memory.fileno(), b"".join(frames) + motion + depth, 1)
        guides = {"motion": at(1 + 3 * PICTURE), "depth": at(1 + 5 * PICTURE, **by_depth)}
        outputs = [BYTES - 2 * PICTURE * (i + 1) for i in range(3)]
        for i, output in enumerate(outputs):
            colour = {"layout": "rgba", "planes": [at(1 + i * PICTURE)]}
            client.send_frame(1, i, b"", colour=colour, output=at(output), phases=[0.5], **guides)
        assert [client.receive().payload for _ in frames] == [b""] * 3
        assert [os.pread(memory.fileno(), 2 * PICTURE, output) for output in outputs] == wanted

        moved = events(simulated.events)[start:]
        assert {amount for event, amount in moved if event.endswith("down")} == {CUT_FLAG_BYTES}
        assert {amount for event, amount in moved if event.endswith("up")} == {PARAMETER_BYTES}

        mixed = client.frame(1, 3, frames[0], **guides).payload
        assert mixed == client.frame(0, 3, frames[0] + motion + depth, motion={}, depth=by_depth).payload


@needs_cuda
@pytest.mark.gpu
def test_wrong_memory_fails_only_its_request(simulated, client):
    client.open(0, WIDTH, HEIGHT, warmup=0)
    on_gpu = {"colour": {"layout": "rgba", "planes": [at(0)]}, "output": at(PICTURE)}
    with ExitStack() as files:
        good, small, large = (files.enter_context(memfd(bytes(n * BYTES // 2))) for n in (2, 1, 3))
        unsealed = files.enter_context(memfd(bytes(BYTES), seals=0))
        pipe = [
            files.enter_context(open(end, mode)) for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True)
        ]
        before = simulated.descriptors()
        for descriptor, changes, code, words in [
            (None, {}, "bad-request", "no descriptor"),
            (pipe[0], {}, "bad-request", "not exported GPU memory"),
            (unsealed, {}, "bad-request", "not exported GPU memory"),
            (small, {}, "bad-request", "fewer than"),
            (large, {}, "bad-request", "driver does not import"),
            (good, {"bytes": 0}, "bad-request", "gpu.bytes"),
            (good, {"bytes": 3 * BYTES}, "too-large", "max_shared_bytes"),
            (good, {"device_uuid": "a0"}, "bad-request", "gpu.device_uuid"),
            (good, {"device_uuid": UUID.replace("a", "b")}, "not-found", "another GPU"),
        ]:
            assert_refused(
                client.request("attach", session=0, gpu=EXPORT | changes, fd=descriptor), code, words
            )
        assert simulated.descriptors() == before

        client.send("attach", session=0, gpu=EXPORT, fd=large)
        client.send_frame(0, 0, b"", **on_gpu)
        assert_refused(client.receive(), "bad-request", "driver does not import")
        assert_refused(client.receive(), "bad-request", "GPU memory")

        assert client.request("attach", session=0, gpu=EXPORT, fd=good)["type"] == "attached"
        assert_refused(client.request("attach", session=0, gpu=EXPORT, fd=good), "bad-request", "already")
    for changes, words in [
        ({"output": at(BYTES - PICTURE + 1)}, "of GPU memory, but"),
        ({"output": at(PICTURE - 1)}, "overlaps"),
        ({"output": at(PICTURE, shared=True)}, "output.gpu"),
        ({"motion": at(2 * PICTURE, stride=8 * WIDTH + 1)}, "multiple of 16"),
        ({"motion": at(2 * PICTURE, zstd=9)}, "motion.zstd"),
    ]:
        assert_refused(client.frame(0, 0, b"", **on_gpu | changes), "bad-request", words)
    assert client.frame(0, 0, b"", **on_gpu)["type"] == "picture"

    # The client goes with its frames in flight.
    for index in 1, 2, 3:
        client.send_frame(0, index, b"", **on_gpu)


@pytest.fixture
def fence():
    with open(os.eventfd(0), "wb", buffering=0) as file:
        yield file


@pytest.mark.quick
@pytest.mark.parametrize("device", ["plain", "pipelined"])
def test_a_fence_holds_up_its_own_session_alone(fence, device):
    picture = noise(PICTURE)
    with (
        Daemon(mock=True, devices={"mock": {"device": device}}) as daemon,
        Client.unix(daemon.socket) as client,
    ):
        assert "device_uuid" not in client.open(0, WIDTH, HEIGHT, credits=4)
        client.open(1, WIDTH, HEIGHT)
        with memfd(bytes(BYTES)) as memory:
            assert_refused(
                client.request("attach", session=0, gpu=EXPORT, fd=memory), "not-found", "imports no"
            )
            for wrong in None, memory:
                assert_refused(client.frame(0, 0, picture, wait=True, fd=wrong), "bad-request", "sync file")

            client.request("attach", session=0, fd=memory)
            shared = {"layout": "rgba", "planes": [{"shared": True, "offset": 0}]}
            client.send_frame(0, 0, picture)
            for index in 1, 2:
                client.send_frame(0, index, b"", colour=shared, wait=True, fd=fence)
            client.send_frame(0, 3, picture)
            assert client.receive()["index"] == 0
            assert [client.frame(1, index, picture)["session"] for index in range(3)] == [1] * 3

            os.pwrite(memory.fileno(), picture, 0)
            os.eventfd_write(fence.fileno(), 1)
            replies = [client.receive() for _ in range(3)]
            assert [(reply["index"], reply.payload) for reply in replies] == [(i, picture) for i in (1, 2, 3)]
        assert client.frame(0, 4, picture, wait=True, fd=fence).payload == picture


@pytest.mark.quick
def test_a_fence_that_is_never_signalled_fails_its_frame_or_goes_with_its_client(fence):
    picture = noise(PICTURE)
    with Daemon(mock=True) as daemon:
        before = daemon.descriptors()
        with Client.unix(daemon.socket) as client:
            client.open(0, WIDTH, HEIGHT)
            client.send_frame(0, 0, picture, wait=True, fd=fence)
            assert client.request("status")["sessions"][0]["queued"] == 1
        wait_until(lambda: daemon.descriptors() == before)

        daemon.reload(limits={"message_seconds": 0.5})
        with Client.unix(daemon.socket) as client:
            client.open(0, WIDTH, HEIGHT)
            assert_refused(client.frame(0, 0, picture, wait=True, fd=fence), "timeout", "message_seconds")
            assert client.frame(0, 0, picture).payload == picture
