"""Starting, reloading and stopping the daemon, on its own and under systemd."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import stat
import subprocess

import pytest
from daemons import KEY, taking, wait_until, write_key
from programs import BUILD, ROOT, SANITIZED, THREAD_SANITIZED, noise, only_line, run, searching
from wire import Client

pytestmark = pytest.mark.sanitized

PIXELS = noise(8 * 8 * 4)
MOCK = SANITIZED / "tests/nr-server-mock"
DEFAULTS = ROOT / "config/nr-server.jsonc"


def refusal(*arguments, status=1):
    return only_line(run(MOCK, *arguments, status=status).log)


@pytest.mark.parametrize("folder", [SANITIZED, THREAD_SANITIZED], ids=["address", "thread"])
def test_sigterm_under_load_loses_no_accepted_frame(start_daemon, folder):
    daemon = start_daemon(build=folder, mock=True, tcp=True)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Client.unix(daemon.socket)) for _ in range(5)]
        clients.append(stack.enter_context(Client.tls(daemon.port, KEY)))
        for client in clients:
            client.open(0, 8, 8, credits=6)
        for client in clients:
            for index in range(6):
                client.send_frame(0, index, noise(256, seed=index), controls=taking(0.05))
        # More than its credits allow, so this one may or may not be accepted.
        for client in clients:
            client.send("status")
            client.send_frame(0, 6, noise(256, seed=6))
        seen = [[] for _ in clients]
        for client, replies in zip(clients, seen, strict=True):
            replies.extend(iter(lambda c=client: (reply := c.receive())["type"] != "status" and reply, False))
        daemon.process.terminate()

        for client, replies in zip(clients, seen, strict=True):
            *pictures, last = replies + list(iter(client.receive, None))
            assert len(pictures) >= 6 and (last["code"], last["ends"]) == ("stopping", "connection")
            assert [picture.payload for picture in pictures] == [
                noise(256, seed=i) for i in range(len(pictures))
            ]
    assert daemon.wait() == 0 and not daemon.socket.exists()


def test_after_the_deadline_frames_are_cancelled_by_name(start_daemon):
    daemon = start_daemon(mock=True, limits={"drain_seconds": 0.2})
    with Client.unix(daemon.socket) as client, Client.unix(daemon.socket) as deaf:
        deaf.open(0, 2048, 1024)
        deaf.send_frame(0, 0, bytes(8 << 20))
        wait_until(lambda: daemon.status()["devices"][0]["frames"] == 1)
        client.open(0, 8, 8)
        for index in range(3):
            client.send_frame(0, index, PIXELS, controls=taking(1.6))
        client.request("status")
        daemon.process.terminate()
        replies = list(iter(client.receive, None))
        assert daemon.wait() == 1 and "drain_seconds" in daemon.log
    assert [reply.get("index") for reply in replies] == [0, 1, 2, None]
    assert (replies[2]["code"], replies[2]["limit"]) == ("stopping", "drain_seconds")


@pytest.mark.parametrize("folder", [SANITIZED, THREAD_SANITIZED], ids=["address", "thread"])
def test_sighup_reloads_limits_and_models_and_keeps_sessions(start_daemon, weights, folder):
    tiny, tame = ({"path": str(weights(name))} for name in ["tiny", "tame"])
    daemon = start_daemon(build=folder, mock=True, models={"kept": tiny, "changed": tiny, "gone": tiny})

    def models():
        return sorted((model["name"], model["retired"]) for model in daemon.status()["models"])

    with Client.unix(daemon.socket) as client:
        old = [client.open(i, 8, 8, model=name) for i, name in enumerate(["kept", "changed", "gone"])]
        for session in range(3):
            client.frame(session, 0, PIXELS)
        daemon.reload(models={"new": tame, "kept": tiny, "changed": tame}, limits={"max_sessions": 5})

        assert [client.frame(session, 1, PIXELS)["reset"] for session in range(3)] == ["none"] * 3
        assert client.open(3, 8, 8, model="gone")["code"] == "not-found"
        assert client.open(3, 8, 8, model="changed")["model_sha256"] != old[1]["model_sha256"]
        assert client.open(4, 8, 8)["model"] == "new"
        assert client.open(5, 8, 8)["limit"] == "max_sessions"
        assert ("gone", True) in models() and ("changed", True) in models()
    wait_until(lambda: models() == [("changed", False), ("kept", False), ("new", False)])


def test_a_faulty_reload_keeps_what_works(start_daemon, weights, tmp_path):
    shutil.copy(weights("tiny"), tmp_path / "model")
    daemon = start_daemon(mock=True, models={"only": {"path": str(tmp_path / "model")}})
    (tmp_path / "model").write_bytes(b"MZ")
    daemon.reload()
    daemon.reload("keeping the settings", limits={"max_sessions": "many"})
    assert "cut short" in daemon.log and '"limits.max_sessions" must be' in daemon.log
    with Client.unix(daemon.socket) as client:
        assert client.open(0, 8, 8)["model"] == "only"


def test_a_stale_socket_is_cleared_and_a_live_one_is_never_taken(start_daemon):
    first = start_daemon(mock=True)
    assert stat.S_IMODE(first.socket.stat().st_mode) == 0o660
    assert "another daemon is listening" in refusal("--listen", first.address)
    assert first.status()["connections"] == 1

    first.process.kill()
    first.wait()
    assert first.socket.exists()
    start_daemon("--listen", first.address, mock=True)
    assert first.status()["connections"] == 1


def test_what_cannot_be_listened_on(tmp_path):
    (tmp_path / "file").write_text("precious")
    assert "not a socket" in refusal("--listen", f"unix:{tmp_path}/file")
    assert (tmp_path / "file").read_text() == "precious"
    assert "No such file" in refusal("--listen", "unix:/nonexistent/socket")
    assert "107 bytes" in refusal("--listen", "unix:/" + "x" * 107, status=2)
    assert "tcp:HOST:PORT" in refusal("--listen", "127.0.0.1:7000", status=2)
    assert "cannot open the model" in refusal(
        "--listen", f"unix:{tmp_path}/s", "--model", tmp_path / "absent"
    )
    assert not (tmp_path / "s").exists()


def test_tcp_needs_a_private_key_of_the_right_form(tmp_path):
    listen = ["--listen", "tcp:127.0.0.1:0"]
    assert "openssl rand -hex 32" in refusal(*listen)
    assert "64 hexadecimal digits" in refusal(*listen, "--key-file", write_key(tmp_path / "key", "secret"))
    write_key(tmp_path / "key").chmod(0o644)
    assert "chmod" in refusal(*listen, "--key-file", tmp_path / "key")


def test_the_default_file_holds_the_defaults_even_from_windows(start_daemon, tmp_path):
    text = DEFAULTS.read_text()
    (tmp_path / "settings").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    plain = start_daemon(mock=True)
    documented = json.loads(re.sub(r"^\s*//.*", "", text, flags=re.MULTILINE))
    assert plain.status()["limits"] == documented["limits"]

    start_daemon("--config", tmp_path / "settings", mock=True, env={"XDG_RUNTIME_DIR": str(tmp_path)})
    status = run(BUILD / "nr-client", "status", "--json", env=searching(tmp_path)).stdout
    assert json.loads(status)["limits"] == documented["limits"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"limit": {}}', '"limit" is not a known key'),
        ('{"limits": {"max_session": 1}}', '"limits.max_session" is not a known key'),
        ('{"limits": {"max_sessions": 0}}', '"limits.max_sessions" must be a whole number from 1'),
        ('{"limits": {"idle_seconds": "1h"}}', '"limits.idle_seconds" must be a number'),
        ('{"limits": {}, "limits": {}}', '"limits" is given twice'),
        ('{"listen": "unix:/tmp/x"}', '"listen" must be an array'),
        ('{"listen": ["http://x"]}', "\"listen\": 'http://x' is not an address"),
        ('{"models": {"a": {}}}', '"models.a.path" must be given'),
        ('{"models": {"a": "x.dll"}}', '"models.a" must be an object'),
        ('{"models": {"a b": {"path": "x"}}}', '"models.a b" must be a name'),
        ('{"models": {"a": {"path": "x"}, "a": {"path": "y"}}}', '"models.a" is given twice'),
        ('{"devices": {"a": {"precision": "high"}}}', '"devices.a.precision" must be one of "fast", "exact"'),
        ('// a comment\n{\n"limits": {}\n"models": {}}', "settings:4: this is not JSON"),
        ("", "is empty"),
        ("[]", "one JSON object"),
        ("{\0}\0", "UTF-16"),
    ],
)
def test_a_fault_in_the_settings_is_named(tmp_path, text, words):
    (tmp_path / "settings").write_text(text)
    assert words in refusal("--config", tmp_path / "settings", "--listen", f"unix:{tmp_path}/s")


def test_socket_activation_readiness_and_the_watchdog(tmp_path):
    (tmp_path / "settings").write_text('{"limits": {"hang_seconds": 0.1}}')
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(60)
        variables = [f"--setenv=NOTIFY_SOCKET={tmp_path}/notify", "--setenv=WATCHDOG_USEC=200000"]
        command = [
            "systemd-socket-activate",
            "-l",
            tmp_path / "s",
            *variables,
            MOCK,
            "--config",
            tmp_path / "settings",
        ]

        def hear(word):
            while not manager.recv(256).startswith(word):
                pass

        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            try:
                assert b"Listening on" in process.stderr.readline()
                with Client.unix(tmp_path / "s") as client:
                    hear(b"READY=1")
                    hear(b"WATCHDOG=1")
                    process.send_signal(signal.SIGHUP)
                    hear(b"RELOADING=1")
                    hear(b"READY=1")

                    client.open(0, 8, 8)
                    client.send_frame(0, 0, PIXELS, controls=taking(1.6))
                    manager.settimeout(0.7)
                    with pytest.raises(TimeoutError):
                        for _ in range(30):
                            hear(b"WATCHDOG=1")
                    manager.settimeout(60)
                    hear(b"WATCHDOG=1")
            finally:
                process.terminate()
            hear(b"STOPPING=1")
    assert process.returncode == 0 and os.path.exists(tmp_path / "s")
