"""Which server a client gets, and the life of a private one."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from daemons import KEY, wait_until, write_key
from programs import BUILD, ROOT, SANITIZED, only_line, run, searching, small_video, with_settings

pytestmark = pytest.mark.sanitized
VIDEO = small_video(2)


def stream(*arguments, **options):
    return run(SANITIZED / "nr-client", "stream", *arguments, data=VIDEO, **options)


def test_the_model_is_that_of_the_settings_whether_or_not_a_daemon_is_up(release, start_daemon, tmp_path):
    models = {"look": {"path": release.shallow}, "other": {"path": "builtin"}}
    settings = {"models": models, "devices": {"slow": {"precision": "exact"}}, "listen": ["tcp:127.0.0.1:0"]}
    environment = {**searching(tmp_path), **with_settings(tmp_path, **settings)}
    wanted = release.pipe(VIDEO, "--precision", "exact").stdout
    for arguments in ([], ["--threads", 1], ["--model", "look", "--device", "slow"]):
        alone = stream(*arguments, env=environment)
        assert alone.stdout == wanted and "through a private server" in alone.log
    assert "built-in" in stream("--model", "other", env=environment).log

    daemon = start_daemon(settings_file=False, env=environment)
    served = stream(env=environment)
    assert served.stdout == wanted and "through the daemon" in served.log and "tcp:" not in daemon.log


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"models": {"look": {"path": "gone.dll"}}}, "gone.dll"), ({"modles": {}}, "nr-server.jsonc")],
)
def test_faulty_settings_are_an_error_and_not_the_built_in_model(tmp_path, settings, words):
    result = stream(env={**os.environ, **with_settings(tmp_path, **settings)}, status=1)
    assert words in only_line(result.log) and not result.stdout


@pytest.mark.parametrize("name", ["nr-server.sock", "system.sock"])
def test_a_daemon_that_refuses_is_an_error_and_one_that_has_died_is_none(start_daemon, tmp_path, name):
    environment = searching(tmp_path)
    daemon = start_daemon("--listen", f"unix:{tmp_path / name}", mock=True)
    assert "through the daemon" in stream(env=environment).log
    (tmp_path / name).chmod(0)
    assert "only the owner and the group" in only_line(stream(env=environment, status=1).log)
    (tmp_path / name).chmod(0o600)
    daemon.process.kill()
    daemon.wait()
    assert "through a private server" in stream(env=environment).log


def test_the_variables_name_the_daemon_and_it_never_falls_back(start_daemon, tmp_path):
    daemon = start_daemon(mock=True, tcp=True, models={"look": {"path": "builtin"}})
    named = {
        **os.environ,
        "NR_SERVER": f"tcp:127.0.0.1:{daemon.port}",
        "NR_SERVER_KEY_FILE": str(daemon.key_file),
    }
    assert "through the daemon" in stream("--model", "look", env=named).log
    assert (
        json.loads(run(BUILD / "nr-client", "status", "--json", env=named).stdout)["default_model"] == "look"
    )
    assert "a private server" in stream("--model", "builtin", env=named).log
    wrong = {**named, "NR_SERVER_KEY_FILE": str(write_key(tmp_path / "key", KEY[::-1]))}
    assert "same key file" in only_line(stream(env=wrong, status=1).log)
    assert "no daemon answers" in stream(env={**named, "NR_SERVER": f"unix:{tmp_path}/none"}, status=75).log


def test_a_server_that_cannot_start_is_named(tmp_path):
    for program, words in [
        (tmp_path / "absent", "NR_SERVER_PROGRAM"),
        (shutil.which("false"), "ended before"),
    ]:
        assert words in only_line(stream(env={**os.environ, "NR_SERVER_PROGRAM": str(program)}, status=1).log)


PRELUDE = """
import os, pathlib, shutil, signal, sys, time
import nrclient, numpy as np

picture = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)

def servers():
    tasks = pathlib.Path("/proc/self/task").iterdir()
    return {int(pid) for task in tasks for pid in (task / "children").read_text().split()}
"""


def python(script, *arguments, **options):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "clients/python"), "LD_LIBRARY_PATH": str(BUILD)}
    environment.update(options.pop("env", {}), NR_SERVER_PROGRAM=str(SANITIZED / "nr-server"))
    return run(sys.executable, "-c", PRELUDE + script, *arguments, env=environment, **options)


def test_a_process_has_one_server_for_each_model(release, tmp_path):
    script = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    results = list(pool.map(nrclient.render, [picture] * 8))
assert len(servers()) == 1 and all((one == results[0]).all() for one in results)

shutil.copy(sys.argv[1], "model")
first = nrclient.render(picture, model="model")
assert (nrclient.render(picture, model="model") == first).all() and len(servers()) == 2
shutil.copy(sys.argv[2], "next")
os.rename("next", "model")
assert (nrclient.render(picture, model=pathlib.Path("model")) != first).any()

for pid in servers():
    os.kill(pid, signal.SIGKILL)
assert (nrclient.render(picture) == results[0]).all()
"""
    log = python(script, release.shallow, release.tame, cwd=tmp_path).log
    assert log.count("started a private server") == log.count("\n") == 4


def test_a_server_outlives_ctrl_c_holds_no_pipe_and_ends_with_its_killed_parent():
    script = """
reader, writer = os.pipe()
os.set_inheritable(writer, True)
with nrclient.Session(12, 8) as session:
    os.close(writer)
    assert os.read(reader, 1) == b""
    session.process(picture)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.killpg(0, signal.SIGINT)
    session.process(picture)
    assert session.last_reset is None
    print(*servers(), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""
    result = python(script, status=-signal.SIGKILL, start_new_session=True)
    state = Path(f"/proc/{int(result.stdout)}/stat")
    wait_until(lambda: not state.exists() or ") Z " in state.read_text())
    assert "started" in only_line(result.log)


def test_a_path_goes_to_a_private_server_and_a_name_to_the_daemon(release, start_daemon, tmp_path):
    daemon = start_daemon(build=BUILD, models={"look": {"path": str(release.shallow)}})
    shutil.copy(release.shallow, tmp_path / "mine.dll")
    script = """
served = nrclient.render(picture, model="look")
assert not servers()
assert (nrclient.render(picture, model="mine.dll") == served).all() and servers()
for model, words in [("absent", "no model called"), ("./absent.dll", "No such file")]:
    try:
        nrclient.render(picture, model=model)
    except nrclient.Error as error:
        assert words in str(error), error
    else:
        raise AssertionError(model)
"""
    python(script, cwd=tmp_path, env={"NR_SERVER": daemon.address})


def test_render_takes_every_kind_of_picture():
    script = """
from PIL import Image
rgb = nrclient.render(picture)
assert rgb.dtype == np.uint8 and (rgb != picture).any()
assert (nrclient.render(picture, intensity=0, passes=2, warmup=None) == picture).all()
assert (nrclient.render(picture, mask=Image.new("L", (3, 2))) == picture).all()
assert (nrclient.render(picture[:, ::-1][:, ::-1].copy("F")) == rgb).all()
for scaled, top in [(picture / 255, 1), ((picture * np.uint16(257)).astype(">u2"), 65535)]:
    result = nrclient.render(scaled)
    assert result.dtype == scaled.dtype and np.abs(result / top * 255 - rgb).mean() < 1

image = Image.fromarray(picture)
image.info["icc_profile"] = b"kept"
result = nrclient.render(image)
assert (np.asarray(result) == rgb).all() and result.info == image.info
image.putalpha(Image.fromarray(picture[..., 0]))
for mode, wanted in [("RGBA", "RGBA"), ("LA", "LA"), ("L", "L"), ("1", "L"), ("P", "RGBA")]:
    result = nrclient.render(image.convert(mode))
    assert result.mode == wanted and result.size == image.size, mode
    assert mode[-1] != "A" or result.getchannel("A") == image.getchannel("A")
assert nrclient.render(Image.fromarray(picture[..., 0] * np.uint16(257))).mode == "I;16"

for given, options, words in [
    (picture.astype(float), {}, "floats run from 0 to 1"),
    (picture.transpose(2, 0, 1), {}, "(height, width, channels)"),
    (picture.astype(int), {}, "dtype"),
    (image.convert("CMYK"), {}, "converted"),
    ("photo.png", {}, "NumPy array or a PIL image"),
    (picture, {"intensty": 1}, "no setting called 'intensty'"),
    (picture, {"view": "split passes=8"}, "one word"),
]:
    try:
        nrclient.render(given, **options)
    except (ValueError, TypeError, nrclient.Error) as error:
        assert words in str(error), error
    else:
        raise AssertionError(words)
for _ in range(2):
    nrclient.render(picture, skin_structure=0.5)
"""
    assert python(script).log.count("ignores skin_structure") == 1
