"""Each plugin in its real host, by the recipes of the manual, against nr-client stream."""

import contextlib
import ctypes
import json
import os
import random
import re
import socket
import subprocess
import sys

import numpy as np
import pytest
from daemons import wait_until
from footage import panning, photo
from programs import BUILD, CLIP, ROOT, TIMEOUT, body, ffmpeg, preloading, run, searching, with_settings, y4m
from recipes import follow, recipe

pytestmark = pytest.mark.players

WIDTH, PADDED, HEIGHT, COUNT = 854, 864, 32, 6
VAPOURSYNTH = BUILD / "vapoursynth-host"
needs_vapoursynth = pytest.mark.skipif(
    not (VAPOURSYNTH / "ready").exists(), reason="VapourSynth comes from conda-forge; install micromamba"
)


class Studio:
    """A folder with a clip, and a daemon that NR_SERVER names."""

    def __init__(self, folder, daemon):
        self.folder, self.daemon = folder, daemon
        self.env = {
            **os.environ,
            "NR_SERVER": daemon.address,
            "FREI0R_PATH": str(BUILD / "frei0r-1"),
            "GST_REGISTRY": str(folder / "registry"),
            "MPV_HOME": str(folder),
            **with_settings(folder),
            "PATH": f"{BUILD}:{os.environ['PATH']}:{VAPOURSYNTH / 'bin'}",
        }
        ffmpeg(
            "-ss",
            0.5,
            "-i",
            CLIP,
            "-vf",
            f"scale={WIDTH}:480,crop=iw:{HEIGHT}",
            "-frames:v",
            COUNT,
            "-g",
            1,
            folder / "in.mp4",
        )
        self.frames = self.decoded("in.mp4")
        self.frames.tofile(folder / "in.rgba")

    def decoded(self, name):
        data = ffmpeg("-i", self.folder / name, "-pix_fmt", "rgba", "-f", "rawvideo", "-")
        return np.frombuffer(data, "u1").reshape(-1, HEIGHT, WIDTH, 4)

    def follow(self, start, prelude=""):
        return follow(prelude + recipe("players.md", "sh", start), self.folder, self.env)

    def without_daemon(self, model):
        """From now on the plugins find no daemon, and the settings name `model`."""
        del self.env["NR_SERVER"]
        self.env.update(
            searching(self.folder),
            PATH=self.env["PATH"],
            **with_settings(self.folder, models={"mine": {"path": model}}),
        )

    def stream(self, data, *arguments):
        return run(
            BUILD / "nr-client", "stream", "--live", "--server", self.daemon.address, *arguments, data=data
        ).stdout

    def streamed(self, frames, *arguments, width=WIDTH):
        padded = np.pad(frames, [(0, 0), (0, 0), (0, width - WIDTH), (0, 0)])
        data = self.stream(
            padded.tobytes(), "--raw", "rgba", "--size", f"{width}x{HEIGHT}", "--intensity", 0.8, *arguments
        )
        return np.frombuffer(data, "u1").reshape(padded.shape)[:, :, :WIDTH]


@pytest.fixture
def studio(tmp_path, start_daemon, release):
    return Studio(tmp_path, start_daemon("--model", release.shallow, build=BUILD))


def test_ffmpeg(studio):
    studio.follow("ffmpeg")
    assert (studio.decoded("out.mkv") == studio.streamed(studio.frames, width=PADDED)).all()


@pytest.mark.parametrize("width", [1280, 321, 8])
def test_ffmpegs_line_keeps_any_width_and_alpha_with_no_daemon(studio, release, width):
    studio.without_daemon(release.shallow)
    frames = np.random.default_rng(0).integers(100, 156, (3, 8, width, 4), "u1")
    raw = ["-f", "rawvideo", "-pix_fmt", "rgba"]
    ffmpeg(
        *raw,
        "-s",
        f"{width}x8",
        "-i",
        "-",
        "-c:v",
        "png",
        "-y",
        studio.folder / "in.mp4",
        data=frames.tobytes(),
    )
    assert studio.follow("ffmpeg").log.count("started a private server") == 1
    padded = np.pad(frames, [(0, 0), (0, 0), (0, -width % 16), (0, 0)])
    padded[:, :, width:, 3] = 255
    wanted = studio.stream(
        padded.tobytes(), "--raw", "rgba", "--size", f"{padded.shape[2]}x8", "--intensity", 0.8
    )
    found = ffmpeg("-i", studio.folder / "out.mkv", *raw, "-")
    assert found == np.frombuffer(wanted, "u1").reshape(padded.shape)[:, :, :width].tobytes()


def is_striped(frames):
    colours, counts = np.unique(frames[..., :3].reshape(-1, 3), axis=0, return_counts=True)
    return colours.tolist() == [[0, 0, 0], [255, 0, 255]] and counts.min() > 0.4 * counts.sum()


@pytest.mark.parametrize("host", ["ffmpeg", "gst-launch"])
def test_a_host_that_could_not_render_fails_and_shows_stripes(studio, host):
    studio.without_daemon("gone.dll")
    result = run("bash", "-c", recipe("players.md", "sh", host), cwd=studio.folder, env=studio.env, status=1)
    assert result.log.count("gone.dll") == 1 and f"{COUNT} frames were not rendered" in result.log
    made = (
        studio.decoded("out.mkv")
        if host == "ffmpeg"
        else np.fromfile(studio.folder / "out.rgba", "u1").reshape(-1, 4)
    )
    assert is_striped(made)


@pytest.mark.parametrize("daemon", [True, False])
def test_gstreamer(studio, release, daemon):
    if not daemon:
        studio.without_daemon(release.shallow)
    studio.follow("gst-launch")
    assert (studio.folder / "out.rgba").read_bytes() == studio.streamed(studio.frames).tobytes()


def test_mpv_is_one_command_from_a_checkout(studio, release):
    studio.without_daemon(release.shallow)
    del studio.env["FREI0R_PATH"]
    studio.follow("nr-mpv", 'nr-mpv() { command nr-mpv --o=out.nut --ovc=rawvideo "$@"; }; ')
    assert (studio.decoded("out.nut") == studio.streamed(studio.frames, width=PADDED)).all()


@contextlib.contextmanager
def playing(studio):
    """Yields a function that gives a paused mpv an order, and one that reads what it has said."""
    script = f"--script={ROOT}/clients/mpv/nr-server.lua"
    command = [
        "mpv",
        script,
        "--vo=null",
        "--pause",
        "--quiet",
        "--input-ipc-server=ipc",
        "in.mp4",
    ]
    with (
        open(studio.folder / "said", "w") as said,
        subprocess.Popen(command, cwd=studio.folder, env=studio.env, stdout=said, stderr=said) as player,
        socket.socket(socket.AF_UNIX) as link,
    ):
        try:
            wait_until(lambda: link.connect_ex(str(studio.folder / "ipc")) == 0)
            link.settimeout(TIMEOUT)
            messages = map(json.loads, link.makefile())

            def order(*words, until=None):
                """The reply comes first, since an earlier order may have left the same event unread."""
                link.sendall(json.dumps({"command": words}).encode() + b"\n")
                reply = next(message for message in messages if "event" not in message)
                if until:
                    next(message for message in messages if message.get("event") == until)
                return reply

            wait_until(lambda: order("get_property", "video-out-params/w").get("data"))
            yield order, (studio.folder / "said").read_text
        finally:
            player.kill()


@pytest.mark.parametrize("daemon", [True, False])
def test_mpv_seeks_toggles_and_changes_the_intensity(studio, release, daemon):
    if not daemon:
        studio.without_daemon(release.shallow)
    with playing(studio) as (order, said):

        def press(key, wanted):
            order("keypress", key)
            wait_until(lambda: wanted(str(order("get_property", "vf")["data"])))

        def shows(frame):
            """Every frame is a key frame, and a seek makes a new instance."""
            order("seek", frame / 30, "absolute+exact", until="playback-restart")
            order("screenshot-to-file", "shot.png", "video")
            wanted = studio.streamed(studio.frames[frame:][:1], width=PADDED)
            return (studio.decoded("shot.png") == wanted)[..., :3].all()

        press("ctrl+n", lambda filters: "0.90" in filters)
        press("ctrl+n", lambda filters: "0.80" in filters)
        wait_until(lambda: shows(4))
        wait_until(lambda: shows(1))
        wait_until(lambda: "] 80%" in said())
        press("n", lambda filters: filters == "[]")
        wait_until(lambda: not studio.daemon.status()["sessions"])
        assert said().count("started a private server") == (not daemon)


@pytest.mark.parametrize(
    ("variable", "words"), [("NR_SERVER", "no daemon answers"), ("FREI0R_PATH", "cannot run the filter")]
)
def test_mpv_never_shows_a_strength_while_nothing_is_rendered(studio, variable, words):
    studio.env[variable] = "unix:absent"
    with playing(studio) as (order, said):
        order("keypress", "n")
        wait_until(lambda: re.search(f"not rendering: .*{words}", said()))
        assert "%" not in said()


HOST = """
import ctypes, sys
plugin = ctypes.CDLL(sys.argv[1])
plugin.f0r_construct.restype = ctypes.c_void_p
instance = ctypes.c_void_p(plugin.f0r_construct(854, 32))
plugin.f0r_set_param_value(instance, ctypes.byref(ctypes.c_double(0.8)), 0)
while time := sys.stdin.buffer.read(8):
    frame = ctypes.create_string_buffer(sys.stdin.buffer.read(854 * 32 * 4), 854 * 32 * 4)
    plugin.f0r_update(instance, ctypes.c_double.from_buffer_copy(time), frame, frame)
    sys.stdout.buffer.write(frame.raw)
    sys.stdout.flush()
"""
RUN_HOST = [sys.executable, "-c", HOST, BUILD / "frei0r-1/nr_server.so"]


def test_frei0r_keeps_its_history_when_ffmpeg_has_lost_the_time(studio):
    no_time = bytes(ctypes.c_double(-(2.0**63) / 15360 * 1000))
    data = b"".join(no_time + frame.tobytes() for frame in studio.frames)
    shown = run(*RUN_HOST, data=data, env=studio.env)
    assert shown.stdout == studio.streamed(studio.frames).tobytes()


def test_frei0r_resets_at_a_seek_and_outlives_the_daemon(studio, start_daemon, release):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    frames = studio.frames
    wanted = [*studio.streamed(frames[:2]), *studio.streamed(frames[2:4], "--first-index", 2)]
    wanted += [*studio.streamed(frames[4:5], "--first-index", 4)]
    with subprocess.Popen(RUN_HOST, env={**os.environ, "NR_SERVER": studio.daemon.address}, **pipes) as host:

        def shown(time, frame):
            host.stdin.write(bytes(ctypes.c_double(time)) + frame.tobytes())
            host.stdin.flush()
            return np.frombuffer(host.stdout.read(frame.size), "u1").reshape(frame.shape)

        for time, frame, picture in zip([0, 40, 9000, 9040, 80], frames, wanted, strict=False):
            assert (shown(time, frame) == picture).all()
        studio.daemon.process.kill()
        studio.daemon.wait()
        assert all(is_striped(shown(time, frames[0])) for time in (120, 160, 200))
        start_daemon("--model", release.shallow, "--listen", studio.daemon.address, build=BUILD)
        wait_until(lambda: not is_striped(shown(240, frames[0])))
        log = host.communicate()[1].decode()
    assert log.count("\n") == 2 and "frames become stripes" in log and host.returncode == 1


@pytest.mark.parametrize("same_model", [True, False])
def test_frei0r_goes_on_without_its_daemon_only_with_the_same_model(
    studio, start_daemon, release, same_model
):
    studio.without_daemon(release.shallow if same_model else "builtin")
    daemon = start_daemon(
        "--model", release.shallow, "--listen", f"unix:{studio.folder}/nr-server.sock", build=BUILD
    )
    frame = studio.frames[0]
    with subprocess.Popen(RUN_HOST, env=studio.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        host.stdin.write(bytes(ctypes.c_double(0)) + frame.tobytes())
        host.stdin.flush()
        host.stdout.read(frame.size)
        daemon.process.kill()
        daemon.wait()
        after = np.frombuffer(
            host.communicate(bytes(ctypes.c_double(40)) + frame.tobytes())[0], "u1"
        ).reshape(frame.shape)
    assert host.returncode == (not same_model)
    assert (
        (after == studio.streamed(frame[None], "--first-index", 1)).all() if same_model else is_striped(after)
    )


SOURCES = """
import ctypes, threading, time
import vapoursynth as vs
from vapoursynth import core

core.num_threads = 6

def source(name, format, width=64, height=48, count=20):
    blank = core.std.BlankClip(width=width, height=height, format=format, length=count)
    data = open(name, "rb").read()

    def fill(n, f):
        made, at = f.copy(), n * len(data) // count
        for plane in range(f.format.num_planes):
            row = (width >> f.format.subsampling_w * (plane > 0)) * f.format.bytes_per_sample
            for y in range(height >> f.format.subsampling_h * (plane > 0)):
                line = made.get_write_ptr(plane).value + y * made.get_stride(plane)
                ctypes.memmove(line, data[at : at + row], row)
                at += row
        return made

    return core.std.ModifyFrame(blank, blank, fill)

def late(clip, number):
    # The frames after this one come as soon as it is asked for, and before it.
    asked = threading.Event()

    def slowly(n, f):
        asked.set()
        time.sleep(0.3)
        return f

    def once_asked(n, f):
        asked.wait()
        return f

    own, after = clip[number], clip[number + 1 :]
    return clip[:number] + own.std.ModifyFrame(own, slowly) + after.std.ModifyFrame(after, once_asked)
"""
PAN = panning(photo(), (2, 1), 20, (64, 48))


def vspipe(studio, expression, *arguments, before="", **options):
    load = f"core.std.LoadPlugin({str(BUILD / 'vapoursynth/nr_server.so')!r})"
    (studio.folder / "test.vpy").write_text(f"{SOURCES}\n{load}\n{before}\n({expression}).set_output()")
    return run("vspipe", *arguments, "test.vpy", "-", cwd=studio.folder, env=studio.env, **options)


@needs_vapoursynth
def test_vapoursynths_recipe_with_no_daemon(studio, release):
    studio.without_daemon(release.shallow)
    (studio.folder / "vapoursynth").mkdir()
    (studio.folder / "vapoursynth/vapoursynth.conf").write_text(f"UserPluginDir={BUILD}/vapoursynth\n")
    (studio.folder / "script.vpy").write_text(recipe("players.md", "python", "# script.vpy"))
    assert studio.follow("vspipe").log.count("started a private server") == 1
    frame = np.repeat([30000, 28000, 36000], [3072, 768, 768]).astype("<u2").tobytes()
    wanted = studio.stream(y4m("W64 H48 C420p16", [frame] * 3), "--intensity", 0.8)
    assert body((studio.folder / "out.y4m").read_bytes()) == body(wanted)


@needs_vapoursynth
def test_vapoursynth_renders_deep_hdr_in_order_on_many_threads_and_after_a_seek(studio):
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb48le", "-s", "64x48", "-i", "-", "-pix_fmt", "yuv420p10le"]
    data = ffmpeg(*raw, "-f", "rawvideo", "-", data=(PAN * 50000).astype("<u2").tobytes())
    (studio.folder / "in.yuv").write_bytes(data)
    frames = [one.tobytes() for one in np.frombuffer(data, "u1").reshape(20, -1)]
    hdr = "source('in.yuv', vs.YUV420P10).std.SetFrameProps(_Transfer=16, _Matrix=9)"
    overtaken = f"clip = core.nr.Render(late({hdr}, 14), passes=2); clip.get_frame_async(15)"
    for first, before in [(0, f"clip = core.nr.Render({hdr}, passes=2)"), (14, overtaken)]:
        wanted = studio.stream(
            y4m("W64 H48 C420p10", frames[first:]), "--transfer", "pq", "--passes", 2, "--first-index", first
        )
        assert body(vspipe(studio, "clip", "-c", "y4m", "-s", first, before=before).stdout) == body(wanted)


@needs_vapoursynth
def test_vapoursynth_renders_the_same_though_a_thread_stalls(studio):
    PAN.transpose(0, 3, 1, 2).tofile(studio.folder / "colour")
    clip = "core.nr.Render(source('colour', vs.RGBS))"
    wanted = vspipe(studio, clip).stdout
    studio.env.update(preloading("stalled_thread", studio.folder))
    for turn in (4, 5, 6):
        studio.env["STALLED_TURN"] = str(turn)
        assert vspipe(studio, clip).stdout == wanted


@needs_vapoursynth
def test_vapoursynth_takes_floats_with_motion_and_a_mask(studio):
    motion = np.broadcast_to(np.array([1, 0.5, 0], "<f4"), (20, 24, 32, 3))
    mask = PAN[..., :1].repeat(3, -1)
    for name, planar in [("colour", PAN), ("vectors", motion), ("grey", mask[..., :1])]:
        planar.transpose(0, 3, 1, 2).tofile(studio.folder / name)
    motion[..., :2].tofile(studio.folder / "motion")
    mask.tofile(studio.folder / "mask")
    clips = "source('colour', vs.RGBS), source('vectors', vs.RGBS, 32, 24), source('grey', vs.GRAYS)"
    found = np.frombuffer(vspipe(studio, f"core.nr.Render({clips})").stdout, "<f4").reshape(20, 3, 48, 64)
    guides = [
        "--motion",
        studio.folder / "motion",
        "--motion-size",
        "32x24",
        "--mask",
        studio.folder / "mask",
    ]
    wanted = studio.stream(PAN.tobytes(), "--raw", "rgbf32le", "--size", "64x48", *guides)
    # vspipe writes green, blue, red.
    assert found[:, [2, 0, 1]].transpose(0, 2, 3, 1).tobytes() == wanted


@needs_vapoursynth
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("core.std.BlankClip(format=vs.YUV444PS)", "integer samples"),
        ("core.std.BlankClip(), motion=core.std.BlankClip()", "must be RGBS"),
        ("core.std.BlankClip(), profile='vivid'", "profile"),
        ("core.std.BlankClip(), server='unix:absent'", "absent"),
    ],
)
def test_vapoursynth_says_what_is_wrong(studio, arguments, words):
    assert words in vspipe(studio, f"core.nr.Render({arguments})", status=1).log


PYTHON_CHECKS = """
import errno, pathlib, nrclient, numpy as np

def fails(call, kind):
    try:
        call()
    except kind as error:
        return error
    raise AssertionError(call)

assert pathlib.Path(nrclient.__file__).with_name("py.typed").exists()
frames, motion, mask = (np.load(f"{name}.npy") for name in ("frames", "motion", "mask"))
settings = dict(dtype=np.float32, transfer="linear", primaries="p3", passes=2, paper_white=100, warmup=1)
with nrclient.Session(64, 48, **settings) as first, nrclient.Session(64, 48, **settings) as second:
    by_columns = np.asfortranarray(frames[0])
    out = [first.process(by_columns, motion=motion, mask=mask, profile="natural", local_tone=0.5)]
    assert first.last_reset == "first-frame"
    second.restore(first.save(), first.index)
    assert "shape" in str(fails(lambda: second.process(frames[1], motion=mask), ValueError))
    assert fails(lambda: second.process(frames[1], intensity=99), nrclient.Error).errno == errno.EINVAL
    out.append(second.process(frames[1], motion=motion, mask=mask))
    assert second.last_reset is None and out[1].dtype == np.float32
    fails(lambda: second.process(frames[1].astype(float)), ValueError)
fails(lambda: first.process(frames[0]), ValueError)
assert fails(lambda: nrclient.Session(8, 8, server="unix:absent"), nrclient.Error).errno == errno.ECONNREFUSED
np.stack(out).tofile("checked")
"""


def test_pythons_sessions(studio):
    folder = studio.folder
    environment = {**studio.env, "PYTHONPATH": str(ROOT / "clients/python"), "LD_LIBRARY_PATH": str(BUILD)}

    def python(script):
        run(sys.executable, "-c", script, cwd=folder, env=environment)

    python(recipe("players.md", "python", "# example.py"))
    assert (folder / "out.rgba").read_bytes() == studio.streamed(studio.frames).tobytes()

    motion, mask = np.full((48, 64, 2), (2.0, 1)), PAN[5, ..., 0]
    for name, array in [("frames", PAN[:2]), ("motion", motion), ("mask", mask)]:
        np.save(folder / name, array)
    np.stack([motion] * 2).astype("<f4").tofile(folder / "motion")
    mask.repeat(3).tofile(folder / "mask")
    python(PYTHON_CHECKS)
    options = "--transfer linear --primaries p3 --passes 2 --paper-white 100 --warmup 1"
    options += " --profile natural --local-tone 0.5"
    guides = [
        "--raw",
        "rgbf32le",
        "--size",
        "64x48",
        "--motion",
        folder / "motion",
        "--mask",
        folder / "mask",
    ]
    assert (folder / "checked").read_bytes() == studio.stream(PAN[:2].tobytes(), *guides, *options.split())


# Frames between frames


def between_frames(weights, frames, factor):
    """What nr-client mlxdlss makes from RGB floats, with the frames themselves and the last one held."""
    size = ["--width", 64, "--height", 48, "--format", "f32", "--factor", factor]
    command = [BUILD / "nr-client", "mlxdlss", "framegen-stream", "--weights", weights("generation"), *size]
    made = np.frombuffer(run(*command, data=frames.tobytes()).stdout, "<f4").reshape(
        -1, factor - 1, 48, 64, 3
    )
    pairs = np.concatenate([frames[:-1, None], made], 1).reshape(-1, 48, 64, 3)
    return np.concatenate([pairs, frames[-1:].repeat(factor, 0)])


VAPOURSYNTH_CHECKS = """
import random
clip = source("colour", vs.RGBS).std.AssumeFPS(fpsnum=24000, fpsden=1001)
clip = clip[:10] + clip[10:].std.SetFrameProps(_DurationNum=3, _DurationDen=50, _AbsoluteTime=7.0)
smooth = core.nr.Render(clip, interpolate=3, no_render=True, interpolation_model=MODEL)
assert (len(smooth), str(smooth.fps)) == (60, "72000/1001")
for n in (0, 29, 30, 32, 59):
    props = smooth.get_frame(n).props
    assert (props._DurationNum, props._DurationDen) == ((1001, 72000) if n < 30 else (1, 50))
    assert n < 30 or abs(props._AbsoluteTime - 7 - n % 3 / 50) < 1e-9
smooth.std.SetVideoCache(0)
order = [*range(60), *range(59, -1, -1), *random.Random(1).sample(range(60), 60)]
"""


@needs_vapoursynth
def test_vapoursynth_multiplies_the_rate_and_gives_the_same_frames_in_any_order(studio, weights):
    PAN.transpose(0, 3, 1, 2).tofile(studio.folder / "colour")
    script = VAPOURSYNTH_CHECKS.replace("MODEL", repr(str(weights("generation"))))
    found = vspipe(studio, "core.std.Splice([smooth[n] for n in order])", before=script).stdout
    order = [*range(60), *range(59, -1, -1), *random.Random(1).sample(range(60), 60)]
    found = np.frombuffer(found, "<f4").reshape(-1, 3, 48, 64)[:, [2, 0, 1]].transpose(0, 2, 3, 1)
    assert np.array_equal(found, between_frames(weights, PAN, 3)[order])


@needs_vapoursynth
def test_vapoursynth_gives_the_builtin_method_the_frame_before_after_any_seek(studio):
    frames = PAN[[0, 1, 3, 4, 7, 8, 9, 12]]
    frames.transpose(0, 3, 1, 2).tofile(studio.folder / "colour")
    order = [*random.Random(2).sample(range(15), 15), *range(14, -1, -1), *range(6, 15)]
    script = "clip = source('colour', vs.RGBS, count=8)\n"
    script += "smooth = core.nr.Render(clip, interpolate=2, no_render=True, scene_cut=0)\n"
    script += "smooth.std.SetVideoCache(0)\n"
    found = vspipe(studio, f"core.std.Splice([smooth[n] for n in {order}])", before=script).stdout
    found = np.frombuffer(found, "<f4").reshape(-1, 3, 48, 64)[:, [2, 0, 1]].transpose(0, 2, 3, 1)
    options = ["--raw", "rgbf32le", "--size", "64x48", "--interpolate", 2, "--no-render", "--scene-cut", 0]
    wanted = np.frombuffer(studio.stream(frames.tobytes(), *options), "<f4").reshape(-1, 48, 64, 3)
    assert np.array_equal(found, wanted[order])


@needs_vapoursynth
@pytest.mark.parametrize("factor", [2, 16])
def test_vapoursynth_renders_each_frame_once_while_it_interpolates(studio, factor):
    PAN.transpose(0, 3, 1, 2).tofile(studio.folder / "colour")
    found = vspipe(studio, f"core.nr.Render(source('colour', vs.RGBS)[:5], interpolate={factor})").stdout
    assert studio.daemon.status()["devices"][0]["frames"] == 5
    found = np.frombuffer(found, "<f4").reshape(5, factor, 3, 48, 64)[:, 0, [2, 0, 1]].transpose(0, 2, 3, 1)
    assert found.tobytes() == studio.stream(PAN[:5].tobytes(), "--raw", "rgbf32le", "--size", "64x48")


PYTHON_INTERPOLATION = """
import sys, nrclient, numpy as np, pytest
from PIL import Image

frames, wanted, model = np.load("frames.npy"), np.load("wanted.npy"), {"interpolation_model": sys.argv[1]}
with nrclient.Session(64, 48, dtype="f", interpolate=4, no_render=True, **model) as session:
    assert np.array_equal([each for frame in frames for each in session.interpolate(frame)], wanted[:-3])
    assert np.array_equal(session.interpolate(frames[0], [0.25, 0.5], reset=True), frames[[2, 0, 0]])
    pytest.raises(ValueError, session.process, frames[0]).match("call interpolate")
    pytest.raises(nrclient.Error, session.interpolate, frames[0], [0.5] * 4).match("at least 5")

a, b = frames[:2]
assert np.array_equal(nrclient.interpolate(a, b, **model), wanted[2])
assert np.array_equal(nrclient.interpolate(a, b, np.tile([0.75, 0.25], 9), **model), wanted[[3, 1] * 9])
grey = [Image.fromarray((255 * frame[..., 1]).astype("u1")) for frame in (a, b)]
assert nrclient.interpolate(*grey).mode == "L" and nrclient.interpolate(a, b, []) == []
pytest.raises(ValueError, nrclient.interpolate, a, b[1:]).match("differ")
pytest.raises(nrclient.Error, nrclient.interpolate, a, b, 1).match("phase 1 is not between")
pytest.raises(ValueError, nrclient.render, a, interpolate=2).match("cannot interpolate")
"""


def test_python_interpolates(studio, weights):
    np.save(studio.folder / "frames", PAN[:3])
    np.save(studio.folder / "wanted", between_frames(weights, PAN[:3], 4))
    environment = {**studio.env, "PYTHONPATH": str(ROOT / "clients/python"), "LD_LIBRARY_PATH": str(BUILD)}
    example = recipe("players.md", "python", "# smooth.py") + "assert np.array_equal(doubled[1], halfway)"
    run(sys.executable, "-c", example, cwd=studio.folder, env=environment)
    run(sys.executable, "-c", PYTHON_INTERPOLATION, weights("generation"), cwd=studio.folder, env=environment)


def test_mpv_refuses_to_interpolate(studio):
    command = ["nr-mpv", "--vo=null", "--script-opts=nr-server-interpolate=2", "in.mp4"]
    assert "cannot interpolate" in run(*command, cwd=studio.folder, env=studio.env, status=2).stdout.decode()
