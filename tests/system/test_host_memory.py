"""Frames go between a GPU and the memory that they lie in, and are staged only where the driver refuses."""

import ctypes
import json
import os
from collections import Counter

import numpy as np
import pytest
from daemons import Daemon, wait_until
from gpus import CUT_FLAG_BYTES, EXACT, PARAMETER_BYTES, events, held
from programs import BUILD, noise, run, y4m
from wire import Client, memfd

pytestmark = pytest.mark.gpu

WIDTH, HEIGHT = 32, 16
PICTURE = WIDTH * HEIGHT * 4
CHUNK = 4 << 20


def with_setting(gpu, **settings):
    """Both stand-ins have these."""
    prefix = {"cuda": "NR_SIM", "vulkan": "NR_WATCH"}[gpu.backend]
    return {**gpu.env, **{f"{prefix}_{name.upper()}": str(value) for name, value in settings.items()}}


def totals(lines):
    sums = Counter()
    for event, amount in lines:
        sums[event] += amount
    return sums


def unit_test(gpu, *names, mistake="", status=0):
    environment = {**gpu.env, "NR_TEST_BACKEND": gpu.backend, "NR_TEST_MISTAKE": mistake}
    return run(BUILD / "tests/test_host_memory", *names, env=environment, status=status).log


@pytest.mark.parametrize("gpu", EXACT)
def test_frames_anywhere_in_registered_memory_give_the_cpus_bytes(gpu):
    assert "PASSED" in unit_test(gpu)


@pytest.mark.parametrize(("mistake", "words"), [("reuse", "written while"), ("unmap", "been unmapped")])
@pytest.mark.parametrize("gpu", EXACT)
def test_the_stand_ins_catch_misuse(gpu, mistake, words):
    assert words in unit_test(gpu, "only_the_chunks*", mistake=mistake, status=97)


@pytest.mark.parametrize("gpu", EXACT)
def test_pipe_mode_stages_no_pixel(release, weights, gpu, tmp_path):
    frames = [noise(WIDTH * HEIGHT * 3, seed=seed) for seed in range(6)]
    video, log = y4m(f"W{WIDTH} H{HEIGHT} C444", frames), tmp_path / "log"
    arguments = ["--model", weights("least"), "--warmup", 0, "--scene-cut", 0]
    mask = np.random.default_rng(0).random(WIDTH * HEIGHT * 3, "f4").tobytes()
    (tmp_path / "one").write_bytes(mask)
    (tmp_path / "each").write_bytes(mask * len(frames))
    result = release.pipe(
        video, *arguments, "--mask", tmp_path / "one", *gpu.arguments, env=with_setting(gpu, log=log)
    )
    assert (
        result.stdout
        == release.pipe(video, *arguments, "--mask", tmp_path / "each", "--precision", "exact").stdout
    )

    first = [event for event, _ in events(log)].index("register")
    sums = totals(events(log)[first:])
    assert sums["direct_up"] - len(mask) * len(frames) == sums["direct_down"] == sum(map(len, frames))
    assert sums["up"] == PARAMETER_BYTES * len(frames) and sums["down"] == CUT_FLAG_BYTES * len(frames)
    assert sums["register"] == sums["unregister"]


class Session:
    """Has 100 MiB of shared memory, which is mostly holes."""

    def __init__(self, daemon):
        self.client, self.memory, self.index = Client.unix(daemon.socket), memfd(b""), 0
        self.memory.truncate(25 * CHUNK)
        self.client.open(0, WIDTH, HEIGHT, warmup=0, scene_cut=0)
        assert self.client.request("attach", session=0, fd=self.memory)["type"] == "attached"

    def send(self, chunk):
        at = chunk * CHUNK + 2 * self.index * PICTURE
        os.pwrite(self.memory.fileno(), noise(PICTURE, seed=self.index), at)
        colour = {"layout": "rgba", "planes": [{"shared": True, "offset": at}]}
        self.client.send_frame(
            0, self.index, b"", colour=colour, output={"shared": True, "offset": at + PICTURE}
        )
        self.index += 1
        return at + PICTURE

    def render(self, chunk):
        at = self.send(chunk)
        assert self.client.receive()["type"] == "picture"
        return os.pread(self.memory.fileno(), PICTURE, at)

    def punch_holes(self):
        keep_size, punch_hole, length = 1, 2, ctypes.c_long(25 * CHUNK)
        fallocate = ctypes.CDLL(None).fallocate
        assert fallocate(self.memory.fileno(), keep_size | punch_hole, ctypes.c_long(0), length) == 0

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.client.close()
        self.memory.close()


@pytest.mark.parametrize("gpu", EXACT)
def test_a_daemon_pins_the_shared_memory_in_use_and_outlives_careless_clients(weights, gpu, tmp_path):
    """The driver has room for two chunks, so the third is staged."""
    log, model, chunks = tmp_path / "log", ["--model", weights("least")], [3, 20, 3, 9, 9]
    with Daemon(*model, "--precision", "exact", build=BUILD) as daemon, Session(daemon) as session:
        wanted = [session.render(chunk) for chunk in chunks]

    environment = with_setting(gpu, log=log, registrable_mib=8)
    with Daemon(*model, *gpu.arguments, build=BUILD, env=environment) as daemon:
        with Session(daemon) as session:
            session.render(3)
            with pytest.raises(PermissionError):
                session.memory.truncate(0)
            session.punch_holes()
            session.render(3)
            for chunk in (3, 4, 5):
                session.send(chunk)
        wait_until(lambda: not daemon.status()["sessions"] and held(log, "register", "unregister") == 0)

        with Session(daemon) as session:
            start = len(events(log))
            assert [session.render(chunk) for chunk in chunks] == wanted
            assert [entry["pinned_bytes"] for entry in daemon.status()["sessions"]] == [2 * CHUNK]
            assert os.fstat(session.memory.fileno()).st_blocks * 512 <= 3 * CHUNK
            sums = totals(events(log)[start:])
    assert (sums["register"], sums["refuse"]) == (2 * CHUNK, CHUNK)
    assert sums["direct_up"] == sums["direct_down"] == 3 * PICTURE
    assert sums["down"] == 2 * PICTURE + CUT_FLAG_BYTES * len(chunks)


@pytest.mark.parametrize("gpu", EXACT[:1])
def test_bench_pins_as_pipe_mode_does_unless_that_is_turned_off(release, weights, gpu):
    def pinned(**variables):
        arguments = ["bench", weights("least"), *gpu.arguments, "--size", "8x8", "--frames", 2, "--json"]
        return json.loads(release.model(*arguments, env={**gpu.env, **variables}).stdout)["pinned_memory_mib"]

    assert pinned() > 0 and pinned(NR_PINNED_MIB="0") == 0


@pytest.mark.parametrize("limit", ["2G", "none", "-1"])
def test_a_pinning_limit_that_is_no_number_is_refused(release, limit):
    result = release.model("bench", "builtin", "--size", "8x8", env={"NR_PINNED_MIB": limit}, status=1)
    assert f"NR_PINNED_MIB takes a whole number of MiB, not '{limit}'" in result.log
