"""The Debian and Python packages, installed outside the checkout, and what they hold."""

import json
import os
import re
import shutil
import sys

import numpy as np
import pytest
from programs import BUILD, CLIP, ROOT, body, ffmpeg, only_line, outside_make, run, searching, small_video
from recipes import follow, recipe
from skimage.metrics import peak_signal_noise_ratio
from webs import Web


def make(*arguments):
    return run(
        "make", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments, env=outside_make(os.environ)
    )


# They share one package, in the build folder.
pytestmark = [pytest.mark.install, pytest.mark.xdist_group("install")]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    make("deb")
    package = max(BUILD.glob("nr-server_*.deb"), key=os.path.getmtime)
    for part in ["updates", "info"]:
        (folder / "var/lib/dpkg" / part).mkdir(parents=True)
    (folder / "var/lib/dpkg/status").touch()
    forced = "--force-depends,not-root,script-chrootless,bad-path"
    run("dpkg", f"--root={folder}", "--log=/dev/null", forced, "--install", package)
    assert b"libuv1" in run("dpkg-deb", "--field", package, "Depends").stdout
    return folder


def test_a_clip_runs_through_the_installed_daemon_and_a_private_server(root, start_daemon, tmp_path):
    clip = ffmpeg("-i", CLIP, "-frames:v", 3, "-vf", "scale=160:90,noise=alls=20", "-f", "yuv4mpegpipe", "-")
    settings = root / "etc/nr-server/nr-server.jsonc"
    environment = searching(tmp_path)
    private = run(root / "usr/bin/nr-client", "stream", "--threads", 2, data=clip, cwd="/", env=environment)

    start_daemon("--config", settings, build=root / "usr/bin", env=environment)
    served = run(root / "usr/bin/nr-client", "stream", data=clip, cwd="/", env=environment)
    assert "through the daemon" in served.log and served.stdout == private.stdout
    assert len(body(served.stdout)) == len(body(clip)) and body(served.stdout) != body(clip)


def test_the_file_commands_and_the_plugins_are_installed(root, tmp_path):
    ffmpeg("-i", CLIP, "-frames:v", 1, "-s", "64x36", tmp_path / "in.png")
    run(root / "usr/bin/nr-client", "video", "in.png", "out.png", "--threads", 1, cwd=tmp_path)
    (tmp_path / "out.png").rename(tmp_path / "1.png")
    run(root / "usr/bin/nr-client", "batch", "#.png", "out/#.png", "--threads", 1, cwd=tmp_path)
    assert (tmp_path / "out/1.png").read_bytes().startswith(b"\x89PNG")
    layer = ("lib/nr-server/libVkLayer_nr_server.so", "lib/nr-server/vulkan/implicit_layer.d/nr_server.json")
    for file in ("lib/frei0r-1/nr_server.so", "share/nr-server/nr-server.lua", *layer):
        assert (root / "usr" / file).exists()


def test_the_installed_page_renders_its_sample_with_nothing_else_running(root, tmp_path):
    environment = {**searching(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    with Web(None, build=root / "usr/bin", env=environment) as web:
        sample = web.json("POST", "/api/files/sample", status=201)
        job = web.json("POST", f"/api/files/{sample['id']}/jobs?duration=0.01&warmup=0", status=201)
        assert web.finish(job)["frames"] == 1 and b"main.js" in web.request("GET", "/").body
    assert (tmp_path / "nr-server/web/jobs" / job["id"] / "output.mp4").exists()


def test_the_example_builds_with_pkg_config_and_runs(root, start_daemon, tmp_path):
    search = {**os.environ, "PKG_CONFIG_PATH": str(root / "usr/lib/pkgconfig")}
    flags = run("pkg-config", "--define-prefix", "--cflags", "--libs", "nrclient", env=search).stdout.decode()
    source = root / "usr/share/doc/nr-server/fade.c"
    run(
        "cc",
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        source,
        *flags.split(),
        "-o",
        tmp_path / "fade",
    )
    output = run(
        tmp_path / "fade", start_daemon(mock=True).address, env={"LD_LIBRARY_PATH": str(root / "usr/lib")}
    )
    assert re.findall(r"red (\d+)", output.stdout.decode()) == [str(25 * i) for i in range(10)]


def test_the_library_exports_its_header_and_nothing_else(root):
    declared = set(re.findall(r"\b(nrc_\w+)\(", (root / "usr/include/nrclient.h").read_text()))
    symbols = run("nm", "-D", "--defined-only", root / "usr/lib/libnrclient.so").stdout.decode()
    assert set(re.findall(r" [TDB] (\w+)", symbols)) == declared


def test_the_man_pages_hold_every_command(root):
    for name, words in [
        ("nr-server", "SIGHUP"),
        ("nr-client", "prometheus"),
        ("nr-model", "nr-model digests"),
    ]:
        page = run("gzip", "-dc", root / f"usr/share/man/man1/{name}.1.gz").stdout.decode()
        assert page.startswith(f".TH {name.upper()} 1") and words in page


DROP_CAPABILITIES = [
    "CapabilityBoundingSet=",
    "ProtectClock=yes",
    "ProtectKernelLogs=yes",
    "ProtectKernelModules=yes",
]


@pytest.mark.parametrize("scope", ["system", "user"])
def test_the_units_are_valid_and_hardened(scope, tmp_path):
    make("install", f"PREFIX={tmp_path}")
    service = tmp_path / "lib/systemd" / scope / "nr-server.service"
    options = {"env": {**os.environ, "XDG_RUNTIME_DIR": str(tmp_path)}}
    analyze = ["systemd-analyze", f"--{scope}"]
    units = [service, service.with_suffix(".socket")]
    assert (
        "nr-server" not in run(*analyze, "verify", "--recursive-errors=no", "--man=no", *units, **options).log
    )
    text = service.read_text()
    assert "CUDA_CACHE_PATH=%C/nr-server/" in text and "ExecStartPre=-+nvidia-modprobe -u" in text
    if scope == "system":
        for order in ("Wants", "After"):
            assert f"\n{order}=modprobe@drm.service modprobe@nvidia_uvm.service\n" in text
    else:
        # The analyser takes any service for root's. A user's has no capabilities, and must not drop any.
        assert not any(f"\n{line.split('=')[0]}=" in text for line in DROP_CAPABILITIES)
        service.write_text("\n".join([text, "[Service]", *DROP_CAPABILITIES]))
    report = run(*analyze, "security", "--offline=true", service, **options).stdout.decode()
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 2.5


def test_installing_again_keeps_edited_settings(tmp_path):
    make("install", f"DESTDIR={tmp_path}")
    settings = tmp_path / "etc/nr-server/nr-server.jsonc"
    settings.write_text("{}")
    make("install", f"DESTDIR={tmp_path}")
    assert settings.read_text() == "{}" and (tmp_path / "usr/local/bin/nr-server").exists()


def noisy_clip(folder):
    """Writes part of the sample clip with noise as in.mp4, and returns its frames without and with."""
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24"]
    clean = np.frombuffer(ffmpeg("-i", CLIP, "-frames:v", 4, "-vf", "crop=200:120", *raw, "-"), "u1").reshape(
        4, 120, 200, 3
    )
    noisy = (clean + np.random.default_rng(0).normal(0, 15, clean.shape)).round().clip(0, 255).astype("u1")
    ffmpeg(*raw, "-s", "200x120", "-i", "-", "-c:v", "png", folder / "in.mp4", data=noisy.tobytes())
    return clean, noisy


def gain(clean, noisy, restored):
    return peak_signal_noise_ratio(clean, restored) - peak_signal_noise_ratio(clean, noisy)


def test_the_unpacked_package_restores_a_clip_in_ffmpeg_and_mpv_with_no_daemon(root, tmp_path):
    clean, noisy = noisy_clip(tmp_path)
    environment = searching(tmp_path)
    script = recipe("players.md", "sh", "ffmpeg").replace("nr_server:0.8", "nr_server")
    follow(script, tmp_path, {**environment, "FREI0R_PATH": str(root / "usr/lib/frei0r-1")})
    run(
        root / "usr/bin/nr-mpv",
        "--no-config",
        "--o=out.nut",
        "--ovc=rawvideo",
        "in.mp4",
        cwd=tmp_path,
        env=environment,
    )
    for name in ("out.mkv", "out.nut"):
        restored = ffmpeg("-i", tmp_path / name, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
        assert gain(clean, noisy, np.frombuffer(restored, "u1").reshape(clean.shape)) > 8


RESTORE = """
import nrclient, numpy as np
noisy = np.load("noisy.npy")
with nrclient.Session(200, 120) as session:
    np.save("restored.npy", [nrclient.render(noisy[0]), *(session.process(frame) for frame in noisy[1:])])
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, as one commit."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(
        ROOT,
        folder,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("build", ".git", "tests", "*.egg-info"),
    )
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "-m", "all"]):
        run("git", *author, *words, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["git+file://{}", "{}/clients/python"])
def test_the_python_package_restores_a_clip_in_a_fresh_environment_with_no_daemon(
    release, repository, tmp_path, source
):
    """CUDA is left out, since its kernels take a minute to compile. Vulkan stands for both. The two
    builds have most of their objects in common, which ccache compiles once, and -Og spares most of that."""
    environment = {
        **outside_make(searching(tmp_path)),
        "CC": "ccache cc",
        "CCACHE_DIR": str(BUILD / "cache/ccache"),
        "NVCC": "",
        "VARIANT": "-Og",
        **({} if "git" in source else {"GLSLANG": ""}),
    }
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--no-compile", source.format(repository), env=environment)

    clean, noisy = noisy_clip(tmp_path)
    np.save(tmp_path / "noisy.npy", noisy)
    log = run(tmp_path / "venv/bin/python", "-c", RESTORE, cwd=tmp_path, env=environment).log
    assert gain(clean, noisy, np.load(tmp_path / "restored.npy")) > 8
    best = json.loads(release.model("devices", "--json").stdout)[0]["device"]
    assert f"private server on cpu ({best}," in only_line(log)
    (server,) = tmp_path.glob("venv/lib/*/site-packages/nrclient/nr-server")
    refusal = run(server, "--stdio", "--backend", "vulkan", data=small_video(1), status=1).log
    assert ("this build has no Vulkan" in refusal) != ("git" in source)
