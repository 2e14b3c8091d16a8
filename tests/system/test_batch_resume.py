"""Whatever stops nr-client batch, running it again gives the bytes of an unbroken run."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from daemons import wait_until
from programs import BUILD, TIMEOUT, only_line, preloading, run, searching
from sequences import Running, batch, command, contents, grain, part, record, write, write_all

pytestmark = pytest.mark.usefixtures("in_tmp_path")
FILES = ["in_#.exr", "out/#.exr"]
STORE = Path("out/.nr-1.exr")
WAITING = [*FILES, "--frames", "1-9", "--wait-for-frames", TIMEOUT]


@pytest.fixture
def unbroken(release, in_tmp_path):
    """Nine frames, with a cut at the seventh."""
    write_all("in_%d.exr", grain(9) * np.where(np.arange(9) < 6, 1, 0.02)[:, None, None, None])
    batch(release, FILES[0], "unbroken/#.exr")
    assert [record(f"unbroken/{number}.exr")["since"] for number in (6, 7, 9)] == [1, 7, 7]
    return contents("unbroken")


def hold_back(number):
    os.rename(f"in_{number}.exr", "held")
    return lambda: os.rename("held", f"in_{number}.exr")


def written(number):
    wait_until(Path(f"out/{number}.exr").exists)


def said(build, *arguments, **options):
    return run(*command(build, *arguments), **options).log


def stamps():
    return {file.name: file.stat().st_ino for file in Path("out").glob("[!.]*")}


@pytest.mark.parametrize("seconds", [0, 1000])
@pytest.mark.quick
def test_after_sigkill(build, unbroken, seconds):
    give = hold_back(5)
    with Running(command(build, *WAITING, "--checkpoint", seconds)):
        written(4)
    before = stamps()
    (STORE / "5.draft-1f").write_bytes(b"half a frame")
    give()
    log = said(build, *FILES)
    assert "4 of 9 frames are finished" in log and ("frames 1-4 are rendered for" in log) == (seconds > 0)
    assert contents("out") == unbroken and before.items() < stamps().items()
    assert os.listdir(STORE) == ["9.state"]


def test_sigkill_at_any_moment(release, unbroken):
    chance = random.Random(1)
    for _ in range(12):
        with Running(command(release, *FILES, "--checkpoint", 0)) as running:
            try:
                assert running.process.wait(chance.uniform(0.03, 0.2)) == 0, running.log
                break
            except subprocess.TimeoutExpired:
                pass
        assert contents("out").items() <= unbroken.items()
    batch(release, *FILES)
    assert contents("out") == unbroken


def test_any_frames_and_checkpoints_may_go_missing(release, unbroken):
    chance = random.Random(2)
    for _ in range(6):
        batch(release, *FILES, "--frames", f"1-{chance.randint(1, 9)}")
        for file in sorted([*Path("out").glob("[!.]*"), *STORE.iterdir()]):
            if chance.random() < 0.3:
                file.unlink()
        batch(release, *FILES)
        assert contents("out") == unbroken
        shutil.rmtree("out")


def test_a_damaged_checkpoint_is_not_used(build, unbroken):
    batch(build, *FILES, "--frames", "1-3")
    state = bytearray((STORE / "3.state").read_bytes())
    state[-100] ^= 1
    (STORE / "3.state").write_bytes(state)
    assert "the checkpoint of frame 3 is not used" in batch(build, *FILES).log
    assert contents("out") == unbroken


def test_after_a_full_disk(release, unbroken):
    full = {**os.environ, **preloading("full_disk", Path.cwd()), "NR_FILES_UNTIL_FULL": "5"}
    log = batch(release, *FILES, "--checkpoint", 0, env=full, status=75).log
    assert "cannot write out/3.exr: No space left" in only_line(log)
    assert list(contents("out")) == ["1.exr", "2.exr"] and not list(STORE.glob("*draft*"))
    assert "history alone" not in said(release, *FILES)
    assert contents("out") == unbroken


def test_it_waits_for_frames_that_come_late_and_in_pieces(build, unbroken):
    whole = Path("in_1.exr").read_bytes()
    os.remove("in_1.exr")
    give = hold_back(4)
    with Running(command(build, *WAITING)) as running:
        wait_until(lambda: "waiting for frame 1" in running.log)
        Path("in_1.exr").write_bytes(whole)
        written(3)
        Path("in_4.exr").write_bytes(whole[:-50])
        impatient = [FILES[0], "other/#.exr", *WAITING[2:], "--wait-for-frames", 0.3]
        assert "waited 0.3 s in vain" in batch(build, *impatient, status=75).log
        give()
        assert running.process.wait(TIMEOUT) == 0, running.log
    assert contents("out") == unbroken


@pytest.mark.parametrize("address", ["named", "default"])
def test_it_outlasts_a_daemons_restart(build, unbroken, start_daemon, address):
    daemon = start_daemon("--model", build.shallow, "--threads", 1, build=BUILD)
    words = [build.folder / "nr-client", "batch", *map(str, WAITING), "--checkpoint", "0"]
    words += ["--server", daemon.address] * (address == "named")
    give = hold_back(5)
    with Running(words, env=searching(daemon.folder)) as running:
        written(4)
        daemon.process.kill()
        daemon.wait()
        give()
        wait_until(lambda: "trying again in 0.2 s" in running.log)
        start_daemon("--model", build.shallow, "--threads", 1, build=BUILD, listen=[daemon.address])
        assert running.process.wait(TIMEOUT) == 0, running.log
    assert contents("out") == unbroken


def test_a_daemon_that_returns_with_another_model_is_refused(release, unbroken, start_daemon, weights):
    daemon = start_daemon("--model", release.shallow, build=BUILD)
    give = hold_back(3)
    with Running(command(release, *WAITING, "--server", daemon.address)) as running:
        written(2)
        daemon.process.terminate()
        daemon.wait()
        start_daemon("--model", weights("least"), build=BUILD, listen=[daemon.address])
        give()
        assert running.process.wait(TIMEOUT) == 1 and "another model" in running.log
    assert list(contents("out")) == ["1.exr", "2.exr"]


def test_a_private_server_that_dies_is_started_again(build, unbroken):
    give = hold_back(5)
    with Running(command(build, *WAITING)) as running:
        written(4)
        pid = running.process.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), 9)
        give()
        assert running.process.wait(TIMEOUT) == 0 and "trying again" in running.log
    assert contents("out") == unbroken


def test_a_job_over_tls_equals_the_local_one_even_if_its_connection_is_dropped(build, unbroken, start_daemon):
    daemon = start_daemon("--model", build.shallow, build=BUILD, tcp=True, limits={"idle_seconds": 1})
    remote = ["--server", f"tcp:127.0.0.1:{daemon.port}", "--key-file", daemon.key_file]
    give = hold_back(5)
    with Running(command(build, *WAITING, *remote)) as running:
        written(4)
        wait_until(lambda: not daemon.status()["sessions"])
        give()
        assert running.process.wait(TIMEOUT) == 0 and "trying again" in running.log
    assert contents("out") == unbroken


def test_no_daemon_is_worth_a_later_try_and_a_wrong_model_is_not(build, unbroken):
    log = batch(build, *FILES, "--server", "unix:nothing", "--retry-for", 0.2, status=75).log
    assert "trying again in 0.1 s" in log
    assert "nothing" in only_line(batch(build, *FILES, "--model", "nothing", status=1).log)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "options, words",
    [
        (["--intensity", 0.5], "out/1.exr was made with intensity 1, not 0.5"),
        (["--colour-pass", "B,G,R"], 'colour-pass unset, not "B,G,R"'),
        (["--precision", "exact"], 'precision "fast", not "exact"'),
        (["--model", "builtin"], "out/1.exr was made with model"),
        (["--frames", "3-9"], "out/3.exr has its history from frame 1, not from 3"),
        (["--frames", "5-9", "--passes", 2], "out/4.exr was made with passes 1, not 2"),
    ],
)
def test_other_settings_are_refused(release, options, words):
    write_all("in_%d.exr", grain(9))
    batch(release, *FILES, "--frames", "1-4")
    before = contents("out")
    assert words in only_line(batch(release, *FILES, *options, status=1).log)
    assert contents("out") == before


def test_a_changed_input_spoils_the_rest_of_its_shot_and_no_more(build, unbroken):
    batch(build, *FILES)
    write("in_3.exr", part(grain(1)[0]))
    os.remove("out/3.exr")
    assert "out/4.exr was made from other inputs" in only_line(batch(build, *FILES, status=1).log)
    before = stamps()
    batch(build, *FILES, "--overwrite")
    assert sorted(name[0] for name, _ in stamps().items() & before.items()) == list("12789")
    batch(build, FILES[0], "anew/#.exr")
    assert contents("out") == contents("anew") != unbroken


def test_what_is_not_a_whole_result_is_neither_trusted_nor_replaced(build, unbroken):
    os.mkdir("out")
    for content, words in (
        (Path("in_2.exr").read_bytes(), "was not made by nr-client batch"),
        (unbroken["2.exr"][:-20], "is damaged"),
        (unbroken["3.exr"], "was made from frame 3"),
        (unbroken["2.exr"].replace(b'"version":1', b'"version":2'), "was made by a later version"),
    ):
        Path("out/2.exr").write_bytes(content)
        assert f"out/2.exr {words}" in only_line(batch(build, *FILES, status=1).log)
        assert contents("out") == {"2.exr": content}
    assert "is an input itself" in batch(build, FILES[0], "./in_%d.exr", "--overwrite", status=1).log


def test_a_job_may_move_and_its_results_may_be_inputs(release, unbroken):
    batch(release, *FILES, "--frames", "1-4")
    os.rename("out", "moved")
    assert "history alone" not in said(release, Path.cwd() / "in_%d.exr", "moved/%d.exr")
    assert contents("moved") == unbroken
    batch(release, "moved/#.exr", "twice/#.exr", "--intensity", 0.5)
    assert record("twice/1.exr")["settings"]["intensity"] == 0.5


def test_chunks_of_another_queue_manager(release, unbroken):
    for frames in ("1-2", "3-5"):
        assert "history alone" not in said(release, *FILES, "--frames", frames, "--chain")
    shutil.rmtree(STORE)
    assert "frames 1-5 are rendered for" in said(release, *FILES, "--frames", "6-9", "--chain")
    assert contents("out") == unbroken

    batch(release, FILES[0], "lead/#.exr", "--frames", "5-8", "--lead-in", 2)
    batch(release, FILES[0], "short/#.exr", "--frames", "3-5")
    assert list(contents("lead")) == ["5.exr", "6.exr", "7.exr", "8.exr"]
    assert contents("lead")["5.exr"] == contents("short")["5.exr"] != unbroken["5.exr"]
    assert contents("lead")["8.exr"] == unbroken["8.exr"]


def test_a_checkpoint_that_outlived_its_results_is_not_chained_to(release, unbroken):
    batch(release, *FILES, "--frames", "1-3")
    os.remove("out/3.exr")
    write("in_2.exr", part(grain(1)[0]))
    batch(release, *FILES, "--frames", "4-5", "--chain")
    batch(release, FILES[0], "anew/#.exr")
    assert contents("out")["5.exr"] == contents("anew")["5.exr"]


def test_progress_as_json(release, unbroken):
    batch(release, *FILES, "--frames", "1-2")
    events = [json.loads(line) for line in batch(release, *FILES, "--json").stdout.splitlines()]
    assert (events[0]["event"], events[0]["expected_frames"]) == ("progress", 7)
    assert (events[-1]["event"], events[-1]["frames"], events[-1]["output"]) == ("done", 7, FILES[1])


def test_memory_does_not_grow_with_the_sequence(release, start_daemon):
    daemon = start_daemon(mock=True, build=BUILD)
    write("frame.exr", part(grain(1, 4, (256, 256))[0], "RGBA", attributes={"compression": "none"}))
    for number in range(1, 201):
        os.link("frame.exr", f"in_{number}.exr")

    def peak_kib(count):
        words = command(
            release, FILES[0], f"{count}/#.exr", "--frames", f"1-{count}", "--server", daemon.address
        )
        return int(run("time", "-f", "%M", *words).log.split()[-1])

    # Each frame has 512 KiB, and is held about four times over.
    assert peak_kib(200) - peak_kib(20) < 16 * 1024


def test_jobs_at_once_never_mix_and_never_remove_each_others_files(release, unbroken):
    give = hold_back(3)
    with Running(command(release, *FILES, "--frames", "1-4", "--wait-for-frames", TIMEOUT)) as running:
        written(2)
        (STORE / "3.draft-1f").write_bytes(b"half a frame")
        assert "other settings" in batch(release, *FILES, "--frames", "7-9", "--intensity", 0.5, status=1).log
        assert (
            "another job is writing"
            in batch(release, *FILES, "--frames", "4-5", "--retry-for", 0, status=75).log
        )
        batch(release, *FILES, "--frames", "7-9", "--after-cut")
        assert (STORE / "3.draft-1f").exists()
        give()
        assert running.process.wait(TIMEOUT) == 0
    assert contents("out").items() < unbroken.items()


def test_chunks_far_apart_are_never_mixed(release, unbroken):
    batch(release, *FILES, "--frames", "1-2")
    assert (
        "out/2.exr was made with intensity 1"
        in batch(release, *FILES, "--frames", "8-9", "--intensity", 0.5, status=1).log
    )


def test_no_guide_is_replaced_and_a_result_keeps_its_permissions(release, unbroken):
    assert (
        "is an input itself"
        in batch(release, FILES[0], "unbroken/#.exr", "--mask", "unbroken/3.exr", "--overwrite", status=1).log
    )
    assert contents("unbroken") == unbroken
    os.chmod("unbroken/2.exr", 0o600)
    batch(release, FILES[0], "unbroken/#.exr", "--intensity", 0.5, "--overwrite", umask=0o022)
    assert os.stat("unbroken/2.exr").st_mode & 0o777 == 0o600
