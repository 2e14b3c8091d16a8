"""nr-client submit, on a real Slurm."""

import json
import os
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from cluster import Cluster
from daemons import wait_until
from footage import noisy, photo
from programs import BUILD, TIMEOUT, only_line, run
from recipes import blocks, follow
from sequences import ROOM, Running, batch, command, contents, grain, record, rgb, write_all

pytestmark = [pytest.mark.slurm, pytest.mark.usefixtures("in_tmp_path"), pytest.mark.xdist_group("slurm")]
FILES = ["in_#.exr", "out/#.exr"]


@pytest.fixture(scope="module")
def running_cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def slurm(running_cluster):
    yield running_cluster
    running_cluster.cancel_all()


def submit(build, slurm, *arguments, **options):
    return run(*command(build, *arguments, verb="submit"), env=slurm and slurm.env, **options)


def shots(*lengths):
    levels = np.repeat([(1, 0.02)[number % 2] for number in range(len(lengths))], lengths)
    write_all("in_%d.exr", grain(len(levels)) * levels[:, None, None, None])


def tasks(script):
    return re.findall(r"^\d+\) set -- --frames (.*) ;;$", script.decode(), re.M)


def test_chunks_end_at_cuts_where_they_can(build):
    shots(3, 9, 2)
    script = submit(build, None, *FILES, "--chunk", 4, "--lead-in", 6, "--dry-run").stdout
    assert tasks(script) == [
        "1-3 --lead-in 0",
        "4-7 --lead-in 0 --after-cut",
        "8-11 --lead-in 4 --after-cut",
        "12-14 --lead-in 6",
    ]
    assert b"#SBATCH --array=0-3\n" in script and b"#SBATCH --requeue\n" in script
    blind = submit(build, None, *FILES, "--chunk", 7, "--no-cut-search", "--dry-run").stdout
    assert tasks(blind) == ["1-7 --lead-in 0", "8-14 --lead-in 7"]
    chained = submit(build, None, *FILES, "--chunk", 4, "--chain", "--dry-run").stdout
    assert b"--array=0-1\n" in chained and b"--array=3 --dependency=afterok:JOB_2" in chained
    assert not Path("out").exists()


def test_a_change_that_the_engine_takes_for_no_cut_is_none(release):
    write_all("in_%d.exr", grain(5) * np.array([1, 1, 0.5, 0.5, 0.5])[:, None, None, None])
    for threshold, first in ((0.3, "1-4"), (0.1, "1-2")):
        options = ["--motion", "zero", "--scene-cut", threshold, "--chunk", 4, "--dry-run"]
        assert tasks(submit(release, None, *FILES, *options).stdout)[0].startswith(first)


def test_wrong_usage_and_no_slurm(build):
    shots(2)
    for arguments in (
        ["--chain", "--lead-in", 2],
        ["--sbatch", "--array=1"],
        ["--sbatch", "-p x"],
        ["--chunk", 0],
    ):
        only_line(submit(build, None, *FILES, *arguments, status=2).log)
    words = command(build, *FILES, verb="submit")
    assert "without Slurm, use nr-client batch" in run(*words, env={**os.environ, "PATH": ""}, status=1).log


def test_a_chained_job_equals_a_single_run_though_a_task_is_killed_and_a_node_goes_down(release, slurm):
    shots(12)
    batch(release, FILES[0], "single/#.exr", "--precision", "exact")
    for number in (3, 7):
        os.rename(f"in_{number}.exr", f"held_{number}")
    options = ["--frames", "1-12", "--chunk", 4, "--chain", "--wait-for-frames", TIMEOUT, "--checkpoint", 0]
    words = command(release, *FILES, *options, "--precision", "exact", "--wait", verb="submit")
    with Running(words, env=slurm.env) as running:
        wait_until(Path("out/2.exr").exists)
        assert slurm.queue() == ["0 RUNNING", "1 PENDING", "2 PENDING"]
        for pid in slurm.processes_of(0)[1:]:
            os.kill(pid, signal.SIGKILL)
        os.rename("held_3", "in_3.exr")

        wait_until(Path("out/6.exr").exists)
        (node,) = (line.split()[1] for line in slurm.queue("%K %N") if line.startswith("1 "))
        frozen = slurm.processes_of(1)
        for pid in frozen:
            os.kill(pid, signal.SIGSTOP)
        slurm.processes[node].kill()
        slurm.processes[node].wait()
        slurm.ask("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
        for pid in frozen:
            os.kill(pid, signal.SIGKILL)
        os.rename("held_7", "in_7.exr")
        assert running.process.wait(TIMEOUT) == 0, running.log
    slurm.start_node(node)
    wait_until(slurm.is_idle)

    assert contents("out") == contents("single") and "all there, and match the job" in running.log
    for task in (0, 1):
        log = Path(f"out/.nr-1.exr/task-{task}.log").read_text()
        assert "2 of 4 frames are finished already" in log and "history alone" not in log


def test_joins_at_cuts_are_exact_and_submitting_again_does_only_what_is_missing(build, slurm):
    shots(3, 4, 2)
    files = [FILES[0], 'it\'s 100%a "out"/#.exr']
    folder = Path(files[1]).parent
    batch(build, FILES[0], "single/#.exr")
    done = submit(build, slurm, *files, "--chunk", 4, "--wait", "--json")
    assert "9 frames are queued" in done.log and contents(folder) == contents("single")
    assert json.loads(done.stdout.splitlines()[-1])["frames"] == 9
    assert len(list(folder.glob(".nr-1.exr/task-*.log"))) == 3

    assert "all there" in only_line(submit(build, slurm, *files, "--chunk", 4).log) and not slurm.queue()
    for changed in (["--intensity", 0.5], ["--model", "builtin"]):
        assert "never mixed" in submit(build, slurm, *files, "--chunk", 4, *changed, status=1).log
    os.remove(folder / "5.exr")
    assert "in 1 of 3 tasks" in submit(build, slurm, *files, "--chunk", 4, "--wait").log
    assert contents(folder) == contents("single")


def test_options_reach_sbatch_and_queued_tasks_are_not_submitted_twice(release, slurm):
    shots(4)
    options = [*FILES, "--chunk", 2, "--chain", "--partition", "closed", "--gpus", 1, "--sbatch", "--time=7"]
    submit(release, slurm, *options)
    queued = slurm.queue("%K %F %P %l")
    assert [line.split()[2:] for line in queued] == [["closed", "7:00"]] * 2
    assert "TresPerJob=gres:gpu:1" in slurm.ask("scontrol", "show", "job").replace("gres/", "gres:")
    submit(release, slurm, *options)
    assert "with other options" in submit(release, slurm, *options, "--passes", 2, status=1).log
    assert slurm.queue("%K %F %P %l") == queued
    assert "sbatch failed" in submit(release, slurm, FILES[0], "b/#.exr", "--partition", "none", status=1).log


def test_a_failed_task_ends_its_chain_and_the_missing_frames_are_named(release, slurm):
    shots(6)
    os.truncate("in_4.exr", 100)
    options = ["--chunk", 2, "--chain", "--no-cut-search", "--retries", 0, "--wait"]
    assert "ended without frames 4-6" in submit(release, slurm, *FILES, *options, status=1).log
    assert "in_4.exr is still being written" in Path("out/.nr-1.exr/task-1.log").read_text()


def test_a_task_uses_the_gpu_that_slurm_gave_it_on_its_nodes_daemon(release, slurm, start_daemon):
    shots(4)
    devices = {name: {"backend": "cpu", "threads": 1} for name in ("first", "second")}
    daemon = start_daemon(build=BUILD, mock=True, devices=devices)
    slurm.ask("sbatch", "--gpus=1", "--output=/dev/null", "--wrap", f"sleep {TIMEOUT}")
    wait_until(lambda: slurm.queue("%T") == ["RUNNING"])
    submit(release, slurm, *FILES, "--server", daemon.address, "--gpus", 1, "--chunk", 2, "--wait")
    assert {one["name"]: one["frames"] for one in daemon.status()["devices"]} == {"first": 0, "second": 6}


def test_a_gpu_that_the_server_lacks_is_not_replaced_by_another(release, start_daemon):
    shots(1)
    given = {**os.environ, "SLURM_JOB_GPUS": "1"}
    address = start_daemon(build=BUILD, mock=True).address
    assert "lists fewer devices" in batch(release, *FILES, "--server", address, env=given, status=1).log


def test_the_default_lead_in_hides_the_joins(release, slurm):
    write_all("in_%d.png", noisy(np.repeat(photo()[None, 80:144, 180:244], 60, 0)), types="uint8")

    def changes(folder):
        frames = np.array([rgb(f"{folder}/{number}.png") for number in range(1, 61)])
        steps = np.abs(np.diff(frames, axis=0)).mean((1, 2, 3))
        return steps[[19, 39]].max(), np.delete(steps, [19, 39]).max()

    for folder, options in (("hidden", []), ("bare", ["--lead-in", 0])):
        submit(
            release,
            slurm,
            "in_#.png",
            f"{folder}/#.png",
            "--model",
            "builtin",
            "--chunk",
            20,
            *options,
            "--wait",
        )
    assert [record(f"hidden/{number}.png")["since"] for number in (20, 21, 41)] == [1, 5, 25]
    (join, inside), (bare_join, bare_inside) = changes("hidden"), changes("bare")
    assert join <= inside and bare_join > bare_inside


def test_the_manuals_recipes(slurm):
    os.mkdir("render")
    for number in range(1, 5):
        os.symlink(ROOM / f"noisy_{number:04}.exr", f"render/shot_{number:04}.exr")
    environment = {**slurm.env, "PATH": f"{BUILD}:{slurm.env['PATH']}", "START": "3", "END": "4"}
    for script in blocks("farm.md", "sh"):
        follow(script.replace("1-250", "1-4"), Path.cwd(), environment)
    assert contents("final") == contents("chained") and len(contents("final")) == len(contents("farm")) == 4
    assert contents("queued")["shot_0004.exr"] == contents("final")["shot_0004.exr"]
