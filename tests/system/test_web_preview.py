"""The previews of nr-client web."""

import io
from pathlib import Path

import numpy as np
import pytest
from daemons import taking, wait_until
from PIL import Image, ImageCms
from programs import BUILD, CLIP, ffmpeg, run, small_video
from videos import make, psnr
from webs import MOCK, Web, children

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture(scope="module")
def web(build, tmp_path_factory):
    with Web(tmp_path_factory.mktemp("web"), "--threads", 1, build=build.folder) as started:
        yield started


def video(*arguments):
    run(BUILD / "nr-client", "video", "--threads", 1, *arguments)


def test_a_frame_is_as_a_job_would_render_it(web):
    ffmpeg("-i", CLIP, "-frames:v", 14, "-vf", "crop=64:48,noise=alls=30:allf=t", "-c:v", "png", "in.mov")
    video("in.mov", "out_%d.png", "--profile", "cinematic", "--detail-strength", 0.9)
    file = web.upload("files", "in.mov")
    assert (file["frames"], file["width"], file["rate"]) == (14, 64, 30)

    def likeness(frame, **query):
        preview = web.picture(file, frame=frame, profile="cinematic", detail_strength=0.9, **query)
        return psnr(preview, Image.open(f"out_{frame + 1}.png"))

    assert likeness(3) > 100
    assert likeness(13) > likeness(13, history=0, warmup=0) + 3
    assert "from 0 to 13" in web.error("GET", f"/api/files/{file['id']}/preview?frame=14", status=400)


@pytest.mark.parametrize("name", ["in.mp4", "in.ts", "in.gif", "in.h264"])
def test_the_timeline_finds_each_frame(web, name):
    ramp = "color=s=32x32:r=25:d=1.6,format=gray,geq=lum=6*N"
    ffmpeg("-f", "lavfi", "-i", ramp, *["-pix_fmt", "gray" if "gif" in name else "yuv420p"], "-g", 12, name)
    file = web.upload("files", name)
    assert file["frames"] == 40
    for frame in (39, 0, 9, 25):
        assert round(web.picture(file, "original", frame=frame)[..., :3].mean() / 6) == frame


def test_a_gap_in_a_variable_rate_shows_the_frame_before_it(web):
    ramp = "color=s=32x32:r=25:d=2,format=gray,geq=lum=5*N,select='lt(n,10)+gt(n,40)'"
    ffmpeg("-f", "lavfi", "-i", ramp, "-fps_mode", "vfr", "-c:v", "ffv1", "in.mkv")
    file = web.upload("files", "in.mkv")
    assert [web.picture(file, "original", frame=n).max() // 5 for n in (9, 30, 41, 49)] == [9, 9, 41, 49]


def test_a_still_is_upright_and_keeps_its_alpha_and_its_profile(web):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 4), "u1")
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(pixels).save("in.png", exif=exif, icc_profile=profile)
    video("in.png", "out.png")
    file = web.upload("files", "in.png")
    assert np.array_equal(web.picture(file, "original"), np.rot90(pixels, -1))
    shown = Image.open(io.BytesIO(web.request("GET", f"/api/files/{file['id']}/preview").body))
    assert np.array_equal(shown, Image.open("out.png")) and shown.info["icc_profile"] == profile


def test_hdr_is_tagged_for_the_browser_and_floats_become_srgb(web):
    make("pq.mkv", "-pix_fmt", "yuv420p10le", "-c:v", "ffv1", "-color_trc", "smpte2084", seconds=0.04)
    file = web.upload("files", "pq.mkv")
    assert file["hdr"] and b"cICP\x09\x10" in web.request("GET", f"/api/files/{file['id']}/preview").body
    ffmpeg(
        "-f",
        "rawvideo",
        "-pix_fmt",
        "gbrpf32le",
        "-s",
        "8x8",
        "-i",
        "-",
        "in.exr",
        data=np.full(192, 0.214, "f4").tobytes(),
    )
    assert np.abs(web.picture(web.upload("files", "in.exr")).astype(int) - 128).max() <= 2


def test_files_outlast_a_restart_and_a_job_outlasts_its_file(tmp_path):
    Path("notes.txt").write_text("no picture")
    with Web(tmp_path / "web", env=MOCK) as web:
        refusal = web.upload("files", "notes.txt", status=415)["error"]
        assert "notes.txt" in refusal and "choose a still or a video" in refusal
        clean, noisy = (web.json("POST", f"/api/files/sample?noisy={n}", status=201) for n in (0, 1))
        assert 20 < psnr(*(web.picture(file, "original", frame=44) for file in (clean, noisy))) < 30
    with Web(tmp_path / "web", env=MOCK) as web:
        assert web.json("GET", "/api/files") == [clean, noisy]
        job = web.json("POST", f"/api/files/{clean['id']}/jobs?duration=0.1", status=201)
        web.request("DELETE", f"/api/files/{clean['id']}", status=204)
        web.request("GET", f"/api/files/{clean['id']}/preview", status=404)
        assert web.finish(job)["frames"] == 3


def test_only_the_newest_request_is_rendered_and_it_is_live(start_daemon, tmp_path):
    def classes():
        return sorted(session["class"] for session in daemon.status()["sessions"])

    daemon = start_daemon(mock=True, build=BUILD)
    with Web(tmp_path / "web", "--server", daemon.address) as web:
        file = web.json("POST", "/api/files?name=a.y4m", small_video(1000), status=201)
        slow = f"local_tone={taking(0.1)['local_tone']}"
        job = web.json("POST", f"/api/files/{file['id']}/jobs?{slow}", status=201)
        wait_until(lambda: web.job(job)["frames"])
        old = web.begin(
            "GET", f"/api/files/{file['id']}/preview?frame=8&history=8&warmup=16&local_structure=-5"
        )
        wait_until(lambda: classes() == ["batch", "live"])
        assert web.picture(file, frame=1).shape == (8, 16, 3)
        refused = web.reply(old)
        assert refused.status == 409 and b"a newer request" in refused.body
        assert web.job(job)["state"] == "running"


def test_previews_and_jobs_share_one_private_server(tmp_path):
    with Web(tmp_path / "web", env=MOCK) as web:
        file = web.json("POST", "/api/files?name=a.y4m", small_video(1000), status=201)
        job = web.json(
            "POST", f"/api/files/{file['id']}/jobs?local_tone={taking(0.1)['local_tone']}", status=201
        )
        wait_until(lambda: web.job(job)["frames"])
        web.picture(file)
        started = children(web.process.pid)
        assert sorted(started.values()) == ["nr-client-video", "nr-server-mock"]
        assert not any(children(pid) for pid in started)


def test_a_preview_survives_a_restart_of_the_daemon(start_daemon, tmp_path):
    address = f"unix:{tmp_path}/s"
    first = start_daemon(mock=True, build=BUILD, listen=[address])
    with Web(tmp_path / "web", "--server", address) as web:
        file = web.json("POST", "/api/files?name=a.y4m", small_video(1), status=201)
        before = web.picture(file)
        first.process.terminate()
        first.wait()
        assert address in web.error("GET", f"/api/files/{file['id']}/preview", status=503)
        assert address in web.json("GET", "/api/model")["message"]
        start_daemon(mock=True, build=BUILD, listen=[address])
        assert np.array_equal(web.picture(file), before)
