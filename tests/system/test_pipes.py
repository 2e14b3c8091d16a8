"""Pipe mode's two ends: what stdin and stdout may be, and what happens when they fail."""

import os
import pty
import re
import resource
import select
import subprocess

import pytest
from programs import CLIP, ROOT, TIMEOUT, body, ffmpeg, noise, only_line, run, small_video, y4m


@pytest.fixture
def start():
    """Starts a server on pipes, and ends it after the test if it is still there."""
    servers = []

    def start_server(command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        servers.append(subprocess.Popen(command, **{**pipes, **options}))
        return servers[-1]

    yield start_server
    for server in servers:
        with server:
            server.kill()


def send(server, data):
    server.stdin.write(data)
    server.stdin.flush()


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


@pytest.mark.quick
def test_stdin_and_stdout_may_be_files(build, tmp_path):
    (tmp_path / "in").write_bytes(small_video(2))
    with open(tmp_path / "in", "rb") as source, open(tmp_path / "out", "wb") as sink:
        build.pipe(None, "--intensity", 0, stdin=source, stdout=sink)
    assert (tmp_path / "out").read_bytes() == small_video(2)


def test_stdin_and_stdout_may_be_non_blocking(release):
    def unblock():
        os.set_blocking(0, False)
        os.set_blocking(1, False)

    data = noise(640 * 360 * 3, bits=16) * 2
    result = release.pipe(data, "--raw", "rgb48le", "--size", "640x360", "--intensity", 0, preexec_fn=unblock)
    assert result.stdout == data


def test_useless_ends_say_what_to_type(build, terminal):
    cases = [
        ("input is empty", 1, {"stdin": subprocess.DEVNULL}),
        ("standard input is closed", 2, {"preexec_fn": lambda: os.close(0)}),
        ("standard output is closed", 2, {"preexec_fn": lambda: os.close(1)}),
        ("standard input is a terminal", 2, {"stdin": terminal[1]}),
        ("standard output is a terminal", 2, {"stdout": terminal[1]}),
    ]
    for words, status, options in cases:
        line = only_line(build.pipe(None, status=status, **options).log)
        assert words in line and "-f yuv4mpegpipe" in line


def test_other_input_says_what_to_type(build):
    line = only_line(build.pipe(CLIP.read_bytes(), status=1).log)
    assert "MP4" in line and "-f yuv4mpegpipe" in line
    assert "--raw" in only_line(build.pipe(noise(99), status=1).log)


def test_a_closed_stderr_leaves_the_output_clean(build):
    command = [word for word in build.pipe_command("--intensity", 0) if word != "--quiet"]
    assert run(*command, data=small_video(1), preexec_fn=lambda: os.close(2)).stdout == small_video(1)


def test_each_frame_comes_back_without_waiting_for_the_next(build, start):
    server = start(build.pipe_command("--raw", "rgb24", "--size", "8x8", "--intensity", 0))
    for seed in range(4):
        send(server, noise(192, seed=seed))
        assert select.select([server.stdout], [], [], TIMEOUT)[0]
        assert server.stdout.read(192) == noise(192, seed=seed)


@pytest.mark.quick
def test_a_reader_that_quits_is_noticed_while_the_input_is_idle(build, start):
    server = start(build.pipe_command())
    send(server, small_video(1))
    server.stdout.read(len(small_video(1)))
    server.stdout.close()
    assert server.wait(timeout=TIMEOUT) == 1 and "has quit" in only_line(server.stderr.read().decode())


def test_a_reader_that_quits_is_noticed_within_a_second_in_the_middle_of_a_frame(release, weights, start):
    server = start(release.pipe_command("--model", weights("large"), "--precision", "exact", "--threads", 1))
    send(server, y4m("W1920 H1080 Cmono", [bytes(1920 * 1080)] * 2))
    server.stdout.close()
    assert server.wait(timeout=1) == 1 and "has quit" in only_line(server.stderr.read().decode())


def test_a_full_disk_is_one_message(build, start, tmp_path):
    with open("/dev/full", "wb") as full:
        server = start(build.pipe_command(), stdout=full)
    send(server, small_video(1))
    assert server.wait(timeout=TIMEOUT) == 1 and "No space left" in only_line(server.stderr.read().decode())

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    with open(tmp_path / "out", "wb") as sink:
        server = start(build.pipe_command(), stdout=sink, preexec_fn=limit_file_size)
    send(server, small_video(3))
    assert server.wait(timeout=TIMEOUT) == 1 and "too large" in only_line(server.stderr.read().decode())


def test_a_frame_that_does_not_fit_in_memory_is_one_message(release):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    result = release.pipe(b"YUV4MPEG2 W8192 H8192\n", "--threads", 2, status=1, preexec_fn=limit_memory)
    assert re.search(r"8192x8192 frames need \d+ MiB: there is not enough memory", only_line(result.log))


def test_only_a_terminal_gets_a_progress_line(build, terminal):
    command = [word for word in build.pipe_command() if word != "--quiet"]
    data = y4m("W16 H8 XLENGTH=3", [noise(192)] * 2)
    run(*command, data=data, stderr=terminal[1])
    shown = b""
    while b"frame 2, " not in shown and select.select([terminal[0]], [], [], 10)[0]:
        shown += os.read(terminal[0], 4096)
    assert b"frame 1 of 3" in shown and b"frame 2, " in shown and b"fps" in shown
    assert "fps" not in run(*command, data=data).log


def test_the_default_model_says_what_it_is_for(build):
    log = run(build.folder / "nr-server", "--stdio", data=small_video(0)).log
    assert "removes noise; NVIDIA's look needs your own" in log and "on cpu" in log


def test_a_real_clip_goes_through_the_large_network_between_two_ffmpegs(release, weights, tmp_path):
    script = (
        'ffmpeg -i "$1" -t 0.1 -f yuv4mpegpipe - | "$2" --stdio --model "$3" --warmup 0 | ffmpeg -i - "$4"'
    )
    run(
        "bash",
        "-o",
        "pipefail",
        "-c",
        script,
        "-",
        CLIP,
        release.folder / "nr-server",
        weights("large"),
        tmp_path / "out.mp4",
    )
    decoded = ffmpeg("-i", tmp_path / "out.mp4", "-f", "yuv4mpegpipe", "-")
    assert decoded.startswith(b"YUV4MPEG2 W640 H360 F30:1") and len(body(decoded)) == 3 * (
        6 + 640 * 360 * 3 // 2
    )


def test_the_demo_leaves_its_results_and_says_where(release):
    said = run(ROOT / "tools/demo", release.folder).stdout.decode()
    assert "listening on unix:" in (release.folder / "demo/daemon.log").read_text()
    degraded, restored = map(float, re.findall(r"PSNR (\S+) dB", said))
    assert restored > degraded + 6
    video, picture = re.findall(r"/\S+", said)
    assert len(ffmpeg("-i", video, "-f", "rawvideo", "-pix_fmt", "gray", "-")) == 45 * 2 * 640 * 360
    assert len(ffmpeg("-i", picture, "-f", "rawvideo", "-pix_fmt", "gray", "-")) == 2 * 640 * 360
