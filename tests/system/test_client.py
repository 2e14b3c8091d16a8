"""nr-client and libnrclient."""

import json
import os
import re
import subprocess

import numpy as np
import pytest
from daemons import KEY, wait_until, write_key
from programs import (
    BUILD,
    SANITIZED,
    THREAD_SANITIZED,
    TIMEOUT,
    VECTORS,
    noise,
    only_line,
    run,
    searching,
    small_video,
    y4m,
)
from wire import Client

pytestmark = pytest.mark.sanitized

CLIENT = SANITIZED / "nr-client"
FRAMES = VECTORS / "frames"


def stream(data, *arguments, client=CLIENT, **options):
    return run(client, "stream", "--quiet", *arguments, data=data, **options)


@pytest.fixture
def real(start_daemon, weights):
    return start_daemon(build=BUILD, tcp=True, models={"shallow": {"path": str(weights("shallow"))}})


@pytest.mark.parametrize("name", run(BUILD / "tests/library", "--list").stdout.decode().split())
def test_library(start_daemon, real, name):
    servers = {"NR_MOCK_SERVER": start_daemon(mock=True).address, "NR_REAL_SERVER": real.address}
    assert (
        f"OK ] {name}"
        in run(SANITIZED / "tests/library", name, env={**os.environ, **servers}).stdout.decode()
    )


def test_stream_gives_the_bytes_of_pipe_mode_on_every_transport(real, release, tmp_path):
    generator = np.random.default_rng(0)
    for name, count in [("depth", 4 * 28 * 20), ("confidence", 56 * 40), ("jitter", 8)]:
        generator.random(count, "<f4").tofile(tmp_path / name)
    options = [
        *[
            "--raw",
            "rgbf32le",
            "--size",
            "56x40",
            "--profile",
            "natural",
            "--intensity",
            0.8,
            "--first-index",
            7,
        ],
        *["--motion", FRAMES / "motion.f32", "--motion-scale", "0.7,-1", "--motion-rect", "1,2,50x30"],
        *[
            "--mask",
            FRAMES / "mask.f32",
            "--confidence",
            tmp_path / "confidence",
            "--jitter",
            tmp_path / "jitter",
        ],
        *["--depth", tmp_path / "depth", "--depth-size", "28x20", "--depth-mode", "closest-depth"],
    ]
    data = (FRAMES / "colour.f32").read_bytes()
    wanted = release.pipe(data, *options).stdout

    tcp = ["--server", f"tcp:127.0.0.1:{real.port}", "--key-file", real.key_file]
    local = [["--server", real.address, "--transport", name] for name in ["shared", "plain", "zstd"]]
    for route in [*local, tcp, [*tcp, "--transport", "zstd", "--live", "--warmup", 4, "--model", "shallow"]]:
        assert stream(data, *options, *route).stdout == wanted
    assert stream(data, *options, *tcp, client=THREAD_SANITIZED / "nr-client").stdout == wanted


@pytest.mark.parametrize(
    "tags", ["C420jpeg", "C420paldv XCOLORRANGE=FULL", "C422p10", "C411", "C444alpha", "Cmono"]
)
def test_stream_gives_the_bytes_of_pipe_mode_for_y4m(real, release, tags):
    samples = {"C420": 192, "C422": 256, "C411": 192, "C444": 512, "Cmon": 128}[tags[:4]]
    data = y4m(f"W16 H8 {tags}", [noise(samples, 10 if "p10" in tags else 8, seed) for seed in range(2)])
    assert stream(data, "--server", real.address).stdout == release.pipe(data).stdout


def test_large_frames_cross_tls_whole(start_daemon):
    daemon, data = start_daemon(mock=True, tcp=True), noise(6 * 1280 * 720 * 4)
    tcp = ["--server", f"tcp:localhost:{daemon.port}", "--key-file", daemon.key_file]
    assert stream(data, "--raw", "rgba", "--size", "1280x720", *tcp).stdout == data


def test_the_default_daemon_is_used_unless_an_engine_option_is_given(real, release, weights):
    wanted = release.pipe(small_video(1)).stdout
    environment = searching(real.folder)
    for arguments, words in [([], "the daemon"), (["--model", weights("shallow")], "a private server")]:
        result = run(CLIENT, "stream", *arguments, data=small_video(1), env=environment)
        assert result.stdout == wanted and f"through {words}" in result.log
    assert real.status()["devices"][0]["frames"] == 1


def test_a_private_server_reports_its_own_failure_once(tmp_path):
    assert "No such file" in only_line(stream(small_video(1), "--model", tmp_path / "absent", status=1).log)
    assert "fast|exact" in only_line(stream(small_video(1), "--precision", "high", status=2).log)


def test_failures_that_may_pass_exit_with_75(start_daemon, tmp_path):
    assert "no daemon answers" in stream(small_video(1), "--server", f"unix:{tmp_path}/none", status=75).log
    daemon = start_daemon(mock=True, limits={"max_sessions": 1, "max_pixels": 128})
    assert "max_pixels" in stream(y4m("W16 H9", []), "--server", daemon.address, status=1).log
    with Client.unix(daemon.socket) as client:
        client.open(0, 8, 8)
        assert "max_sessions" in only_line(stream(small_video(1), "--server", daemon.address, status=75).log)


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_daemon_that_goes_away_is_worth_another_try(start_daemon, ending):
    daemon, frame = start_daemon(mock=True), noise(256)
    command = [CLIENT, "stream", "--quiet", "--server", daemon.address, "--raw", "rgba", "--size", "8x8"]
    with subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as client:
        client.stdin.write(frame)
        assert client.stdout.read(256) == frame
        getattr(daemon.process, ending)()
        daemon.wait()
        rest, log = client.communicate(frame, timeout=TIMEOUT)
    assert client.returncode == 75 and not rest, log


def test_whole_frames_are_delivered_before_a_broken_one(start_daemon):
    arguments = ["--server", start_daemon(mock=True).address, "--raw", "rgba", "--size", "8x8"]
    result = stream(noise(9 * 256 + 100), *arguments, status=1)
    assert result.stdout == noise(9 * 256 + 100)[: 9 * 256] and "middle of a frame" in result.log


def test_a_private_server_ends_with_a_reader_that_quits(weights):
    command = [BUILD / "nr-client", "stream", "--quiet", "--model", weights("large"), "--precision", "exact"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as client:
        try:
            client.stdin.write(y4m("W1920 H1080 Cmono", [bytes(1920 * 1080)] * 3))
            client.stdin.flush()
            client.stdout.close()
            assert client.wait(timeout=1) == 1 and "has quit" in only_line(client.stderr.read().decode())
        finally:
            client.kill()


def test_a_wrong_key_or_none_is_explained(real, tmp_path):
    server = ["--server", f"tcp:127.0.0.1:{real.port}"]
    wrong = write_key(tmp_path / "key", KEY[::-1])
    assert "same key file" in only_line(run(CLIENT, "status", *server, "--key-file", wrong, status=1).log)
    assert "key file" in only_line(run(CLIENT, "status", *server, status=1).log)
    wrong.write_bytes(b"\xef\xbb\xbf " + KEY.upper().encode() + b"\r\n\r\n")
    assert b"DEVICE" in run(CLIENT, "status", *server, "--key-file", wrong).stdout


def test_status_in_its_three_forms(start_daemon):
    daemon = start_daemon(mock=True, devices={"gpu-0": {}}, models={"look": {"path": "builtin"}})
    with Client.unix(daemon.socket) as client:
        client.open(0, 8, 4, **{"class": "live"})
        client.frame(0, 0, bytes(128), controls={"local_tone": -0.5})
        table, text, metrics = (
            run(CLIENT, "status", "--server", daemon.address, *form).stdout.decode()
            for form in [[], ["--json"], ["--prometheus"]]
        )
    assert ["1", "gpu-0", "look", "live", "8", "4", "0", "1", "0"] in [
        line.split() for line in table.splitlines()
    ]
    (device,) = json.loads(text)["devices"]
    assert device["frames"] == 1 and 50 <= device["p50_ms"] <= device["p99_ms"]

    samples = dict(line.rsplit(" ", 1) for line in metrics.splitlines() if not line.startswith("#"))
    assert all(re.fullmatch(r'nr_\w+(\{\w+="[^"]*"(,\w+="[^"]*")*\})?', name) for name in samples)
    assert {name.split("{")[0] for name in samples} == set(re.findall(r"# TYPE (\w+)", metrics))
    assert samples['nr_frames_total{device="gpu-0",outcome="rendered"}'] == "1"
    assert float(samples['nr_latency_seconds{device="gpu-0",quantile="0.5"}']) == pytest.approx(
        device["p50_ms"] / 1e3
    )
    wait_until(lambda: not daemon.status()["sessions"])
