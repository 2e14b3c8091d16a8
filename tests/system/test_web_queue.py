"""The queue of nr-client web."""

import json
import os
import signal
from pathlib import Path

import pytest
from binaries import LARGE, dll
from daemons import LOSE_DEVICE, taking, wait_until
from programs import BUILD, run, small_video
from recipes import follow, recipe
from videos import make, pixels
from webs import MOCK, Web, children

pytestmark = pytest.mark.usefixtures("in_tmp_path")

ON_PATH = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}


def clip(frames):
    Path("in.y4m").write_bytes(small_video(frames))
    return "in.y4m"


def running(web, job):
    return wait_until(lambda: (now := web.job(job)).get("seconds_left") and now)


def test_a_result_is_that_of_its_command_line_and_has_ranges(build, tmp_path):
    make("a clip.mp4", seconds=0.2, sound="")
    look = {
        "profile": "natural",
        "local-structure": 1.5,
        "motion": "zero",
        "auto_mask": "false",
        "start": 0.04,
    }
    with Web(tmp_path / "#%d", "--threads", 1, build=build.folder) as web:
        job = web.upload("jobs", "a clip.mp4", **look, quality="lossless", extension="mov")
        result, done = web.output(job), web.job(job)
        run("sh", "-c", done["command"], env=ON_PATH)
        assert result == Path("a clip-nr.mov").read_bytes() and done["frames"] == 4
        assert web.json("GET", "/api/jobs") == [done]

        path, size = f"/api/jobs/{job['id']}/output", len(result)
        for wanted, first, last in [("0-0", 0, 0), ("9-", 9, size - 1), ("-5", size - 5, size - 1)]:
            reply = web.request("GET", path, status=206, Range=f"bytes={wanted}")
            assert reply.body == result[first : last + 1]
            assert reply.getheader("Content-Range") == f"bytes {first}-{last}/{size}"
        past = web.request("GET", path, status=416, Range=f"bytes={size}-")
        assert past.getheader("Content-Range") == f"bytes */{size}"
        head = web.request("HEAD", path)
        assert (head.getheader("Content-Length"), head.getheader("Content-Type")) == (
            str(size),
            "video/quicktime",
        )
        web.request("GET", path, status=206, Range="bytes=1-", If_Range=head.getheader("ETag"))
        assert web.request("GET", path, Range="bytes=1-", If_Range='"other"').body == result


def test_a_job_makes_frames(tmp_path):
    make("in.mkv", "-c:v", "ffv1", seconds=0.12, size="32x32")
    with Web(tmp_path / "web", "--threads", 1, "--interpolation-model", "builtin") as web:
        job = web.upload("jobs", "in.mkv", fps="100/2", quality="lossless")
        Path("out.mkv").write_bytes(web.output(job))
        done = web.job(job)
    run("sh", "-c", done["command"], env=ON_PATH)
    assert done["frames"] == 5 and pixels("out.mkv") == pixels("in-nr.mkv")


def test_cancel_retry_and_delete(build, tmp_path):
    with Web(tmp_path / "web", build=build.folder, env=MOCK) as web:
        slow = web.upload("jobs", clip(1000), warmup=0, **taking(0.1))
        second, third = (web.upload("jobs", clip(2)) for _ in range(2))
        assert running(web, slow)["expected_frames"] == 1000 and web.job(second)["state"] == "queued"
        assert "not done" in web.error("GET", f"/api/jobs/{slow['id']}/output", status=409)
        web.request("POST", f"/api/jobs/{slow['id']}/retry", status=409)
        for job in (second, slow):
            assert web.json("POST", f"/api/jobs/{job['id']}/cancel")["state"] == "cancelled"
        web.finish(third)
        web.request("POST", f"/api/jobs/{third['id']}/cancel", status=409)
        assert web.finish(web.json("POST", f"/api/jobs/{second['id']}/retry"))["frames"] == 2
        running(web, web.json("POST", f"/api/jobs/{slow['id']}/retry"))
        for job in (slow, second, third):
            web.request("DELETE", f"/api/jobs/{job['id']}", status=204)
        assert [path.name for path in web.folder.glob("*/*")] == ["lock"]
        assert "nr-client-video" not in children(web.process.pid).values()


def test_failures_are_told_in_the_users_names_and_stop_no_other_job(tmp_path):
    Path("notes.mp4").write_text("no video")
    Path("cut.y4m").write_bytes(small_video(3)[:-9])
    with Web(tmp_path / "web", env=MOCK) as web:
        failed = web.finish(web.upload("jobs", "notes.mp4"), "failed")
        assert failed["message"].startswith("cannot read notes.mp4") and "output" not in failed
        assert (
            "the range is empty"
            in web.finish(web.upload("jobs", clip(2), start=2, end=1), "failed")["message"]
        )
        cut = web.finish(web.upload("jobs", "cut.y4m"), "failed")
        assert cut["message"].endswith("the 2 readable frames are in cut-nr.partial.y4m")
        assert web.request("GET", f"/api/jobs/{cut['id']}/output").body.count(b"FRAME") == 2
        assert (
            "a retry goes on" in web.finish(web.upload("jobs", clip(2), **LOSE_DEVICE), "failed")["message"]
        )

        crashing = web.upload("jobs", clip(1000), warmup=0, **taking(0.1))
        running(web, crashing)
        (child,) = (pid for pid, name in children(web.process.pid).items() if name == "nr-client-video")
        os.kill(child, signal.SIGKILL)
        assert "a signal" in web.finish(crashing, "failed")["message"]
        still = web.finish(web.upload("jobs", clip(2), extension="png", drop_unfit=""))
        assert still["warnings"].startswith("in-nr.png is without more than one frame")


@pytest.mark.parametrize("is_killed", [True, False])
def test_jobs_go_on_after_a_restart(start_daemon, tmp_path, is_killed):
    with Web(tmp_path / "web", env=MOCK) as web:
        finished = web.finish(web.upload("jobs", clip(1)))
        job = web.upload("jobs", clip(60), warmup=0, checkpoint=0, extension="nut", **taking(0.04))
        waiting = web.json("POST", "/api/jobs?name=b.y4m", small_video(1), status=201)
        wait_until(lambda: list(web.folder.glob("jobs/*/.nr-*/checkpoint")))
        old_token = web.token
        if is_killed:
            web.kill()
    daemon = start_daemon(mock=True, build=BUILD)
    with Web(tmp_path / "web", "--server", daemon.address) as web:
        assert web.token != old_token and web.job(finished) == finished
        assert [each["id"] for each in web.json("GET", "/api/jobs")] == [
            finished["id"],
            job["id"],
            waiting["id"],
        ]
        Path("out.nut").write_bytes(web.output(job))
        web.finish(waiting)
    assert 1 < daemon.status()["devices"][0]["frames"] < 60 + 1
    run(BUILD / "nr-client", "video", "in.y4m", "whole.y4m", env=MOCK)
    assert pixels("out.nut") == pixels("whole.y4m")


def test_a_record_of_version_1_opens_and_others_are_left_alone(tmp_path):
    record = {
        "version": 1,
        "name": "a.y4m",
        "state": "running",
        "extension": "y4m",
        "options": {"passes": "2"},
    }
    records = [record, {**record, "version": 2}, {**record, "options": {"filter": "null"}}, "damaged"]
    for number, each in enumerate(records):
        entry = tmp_path / "web/jobs" / f"{number:016x}"
        entry.mkdir(parents=True)
        (entry / "record.json").write_text(json.dumps(each))
        (entry / "input.y4m").write_bytes(small_video(1))
    with Web(tmp_path / "web", env=MOCK) as web:
        (job,) = web.json("GET", "/api/jobs")
        assert web.finish(job)["command"].endswith("--passes 2")
        assert web.log.count("is left alone") == 3 and "version 2, and needs a newer" in web.log
    assert len(list(tmp_path.glob("web/jobs/*/input.y4m"))) == 4


def test_a_dll_is_chosen_once(release, tmp_path):
    model = dll({LARGE: release.shallow.read_bytes()})
    with Web(tmp_path / "web") as web:
        assert web.json("GET", "/api/model")["builtin"]
        refusal = web.error("PUT", "/api/model?name=other.dll", dll({}), status=400)
        assert "other.dll" in refusal and str(tmp_path) not in refusal
        chosen = web.json("PUT", "/api/model?name=nvngx_dlssnr.dll", model)
        assert (chosen["source"], chosen["builtin"]) == ("page", False)
    with Web(tmp_path / "web") as web:
        assert web.json("GET", "/api/model") == chosen
        result = web.output(web.upload("jobs", clip(1), warmup=0))
        run(BUILD / "nr-client", "video", "in.y4m", "out.y4m", "--warmup", 0, "--model", release.shallow)
        assert result == Path("out.y4m").read_bytes()
        long = web.upload("jobs", clip(5000))
        assert "cancel them" in web.error("DELETE", "/api/model", status=409)
        web.request("DELETE", f"/api/jobs/{long['id']}", status=204)
        assert web.json("DELETE", "/api/model")["builtin"]
    with Web(tmp_path / "web", "--model", "builtin") as web:
        assert "without --model" in web.error("PUT", "/api/model", b"x", status=409)


def test_the_manuals_script(tmp_path):
    make("clip.mp4", seconds=0.08)
    with Web(tmp_path / "web", env=MOCK) as web:
        follow(recipe("web.md", "sh", "# $address"), tmp_path, {**os.environ, "address": web.address})
    assert len(pixels("result.mp4")) == len(pixels("clip.mp4"))
